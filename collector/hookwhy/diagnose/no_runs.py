"""Say why a configured hook has no runs, from the events and the other runs that were counted."""

import sqlite3
from collections.abc import Sequence
from dataclasses import field
from enum import StrEnum

from hookwhy.agents.base import Agent
from hookwhy.agents.common.commands import look_alike
from hookwhy.diagnose.coverage import (
    is_broken_off,
    is_under_way,
    may_lack_records,
    needs_no_prelude,
    records_every_hook,
)
from hookwhy.diagnose.results import (
    BROKEN_OFF,
    CHANGED,
    CUT_SHORT,
    DROPPED,
    NOT_YET,
    is_newer_than_session,
    leaves_out,
    only_sometimes,
)
from hookwhy.diagnose.rules.matchers import dead_parts, matches_anything
from hookwhy.diagnose.wording import listed, position, quoted
from hookwhy.model.hooks import HookEntry
from hookwhy.store.read import evidence, statistics
from hookwhy.store.read.filter import Filter
from hookwhy.store.read.queries import runs_of
from hookwhy.store.read.statistics import EventTally, RunTally
from hookwhy.store.records import Event
from hookwhy.util.classes import dataclass
from hookwhy.util.text import count

_SAMPLE = 50  # of a hook's latest events, this many are examined one by one


class NoRunReason(StrEnum):
    """Why a hook has no runs."""

    OFF = "off"  # its file was not loaded, or the agent skips it
    DEAD_MATCHER = "dead_matcher"
    UNSEEN = "unseen"  # hookwhy cannot see this kind
    NO_EVENT = "no_event"
    NO_MATCH = "no_match"
    DID_NOT_FIRE = "did_not_fire"
    NOT_RECORDED = "not_recorded"
    FILTERED = "filtered"  # only this filter leaves its runs out


@dataclass
class CountedHook:
    agent: Agent
    event: str
    command: str
    entry: HookEntry | None
    project: str | None = None
    configured: bool = False
    runs: list[RunTally] = field(default_factory=list)
    events: list[EventTally] = field(default_factory=list)  # of its event, while it was configured
    matched: list[EventTally] = field(default_factory=list)
    is_tapped: bool = False  # it has no prelude, and `hookwhy run` would have recorded it all the same
    was_off: str | None = None  # why a recorded session did not load it
    was_on: bool = False  # a recorded session did load it
    has_run: bool = False  # it has runs that the filter may leave out


def latest_tallied(db: sqlite3.Connection, tallies: Sequence[EventTally], limit: int = 1) -> list[Event]:
    found: list[Event] = []
    for tally in sorted(tallies, key=lambda each: -each.sessions[0]):
        found += evidence.tallied_events(db, tally, limit - len(found))
    return found


def why_off_now(hook: CountedHook, entry: HookEntry) -> str | None:
    """A flag or a variable of the agent's may turn on what the settings alone leave off, hence "may"."""
    if entry.off:
        return f"it has run, but a new session may not load it: {entry.off}"
    subjects = {seen.subject for seen in hook.events}
    if not matches_anything(hook.agent, entry, subjects):
        for part in dead_parts(hook.agent, entry, subjects):
            if part.certain:
                return f"it has run, but its matcher cannot match now: {part.message}"
    return None


def why_no_runs(
    db: sqlite3.Connection, hook: CountedHook, entry: HookEntry, wanted: Filter, others: Sequence[CountedHook]
) -> tuple[NoRunReason, str]:
    agent, matched = hook.agent, sum(seen.events for seen in hook.matched)
    subjects = list(dict.fromkeys(seen.subject for seen in sorted(hook.events, key=lambda seen: -seen.events)))
    noun = "tool" if agent.spec(entry.event).matches_tools else "value"
    missed = f"its matcher {quoted(entry.matcher or '')} matched none of the {noun}s seen ({listed(subjects)})"
    if entry.off and not hook.was_on:
        return NoRunReason.OFF, f"{agent.title} does not load it: {entry.off}"
    if hook.has_run:
        return NoRunReason.FILTERED, "none of its runs matches the filter"
    if hook.was_off and not hook.events:
        return NoRunReason.NO_EVENT, f"{agent.title} did not load it when it was recorded: {hook.was_off}"
    is_blamed = not matched and (subjects or not matches_anything(agent, entry))
    if is_blamed and (dead := [part for part in dead_parts(agent, entry, subjects) if part.certain]):
        return NoRunReason.DEAD_MATCHER, f"{missed if subjects else 'its matcher cannot match'}: {dead[0].message}"
    # With no witness, only the events on which another hook ran are known.
    if (
        entry.unseen
        and not hook.is_tapped
        and (matched or not any(last.witnessed for last in latest_tallied(db, hook.events)))
    ):
        either = f"no {entry.event} event has come, or " * (entry.lacks_prelude and not hook.events)
        return NoRunReason.UNSEEN, f"{either}hookwhy cannot see it run: {entry.unseen}"
    if not hook.events:
        is_narrowed = statistics.only(statistics.only(wanted, statistics.ABOUT_EVENTS), ("agent", "project"), False)
        event = f"{entry.event} event" + " that matches the filter" * bool(is_narrowed)
        return _unless_dropped(db, NoRunReason.NO_EVENT, f"no {event} has been recorded while it was configured")
    if not matched:
        return _unless_dropped(db, NoRunReason.NO_MATCH, missed)
    for other in (each for each in others if each.agent is agent and (each.runs or each.has_run)):
        if other.entry and agent.is_for(other.entry, entry.event) and look_alike(entry, other.entry):
            counted = f"counted under {position(other.entry, other.project)}"
            if agent.hook_key(entry) == agent.hook_key(other.entry):
                return NoRunReason.NO_MATCH, f"{agent.title} runs the same command once, and it is {counted}"
            return NoRunReason.UNSEEN, f"its command is like another hook's, so any runs are {counted}"
    return _why_not_fired(db, agent, entry, latest_tallied(db, hook.matched, _SAMPLE), matched)


def _unless_dropped(db: sqlite3.Connection, reason: NoRunReason, why: str) -> tuple[NoRunReason, str]:
    """An event that was never recorded may be one that was dropped."""
    return (NoRunReason.NOT_RECORDED, f"{why}, but {DROPPED}") if evidence.last_drop(db) else (reason, why)


def _why_not_fired(
    db: sqlite3.Connection, agent: Agent, entry: HookEntry, events: Sequence[Event], matched: int
) -> tuple[NoRunReason, str]:
    """Only the events on which a run would have been recorded count against a hook."""
    is_tapped = needs_no_prelude if entry.lacks_prelude else records_every_hook
    kept = [event for event in events if not may_lack_records(db, event)]
    if not (tapped := [event for event in kept if is_tapped(db, event)]):
        unrecorded = "it did not fire, or hookwhy was recording only events or single hooks"
        cause = DROPPED if len(kept) < len(events) else unrecorded
        return NoRunReason.NOT_RECORDED, f"{count(matched, 'event')} matched and no run was recorded: {cause}"
    if condition := only_sometimes(entry) or ("if" in entry.options and f"its condition is {entry.options['if']}"):
        return NoRunReason.NO_MATCH, condition
    runs = runs_of(db, tapped)
    if not (over := [event for event in tapped if not is_under_way(runs[event.at])]):
        return NoRunReason.NOT_RECORDED, NOT_YET
    if not (due := [each for each in over if not any(leaves_out(db, agent, run, entry) for run in runs[each.at])]):
        return NoRunReason.NO_MATCH, CUT_SHORT.format(agent.title)
    if not (due := [each for each in due if not is_broken_off(db, each)]):
        return NoRunReason.NOT_RECORDED, BROKEN_OFF
    times = "at least " * (matched > len(events)) + count(len(due), "time")
    unknown = len(events) - len(tapped)
    rest = f"; on {count(unknown, 'other event')}, a run may not have been recorded" * bool(unknown)
    cause = f": {CHANGED.format(agent.title)}" * all(is_newer_than_session(db, entry, each) for each in due)
    return NoRunReason.DID_NOT_FIRE, f"it did not fire, {times}, though its event came and matched{cause}{rest}"
