"""Findings about a whole session: a hook that loops, is slow, runs twice or keeps not firing."""

import sqlite3
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.diagnose.results import entry_of
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.duplicates import duplicates, twice
from hookwhy.diagnose.rules.events import DID_NOT_FIRE, about_run
from hookwhy.diagnose.wording import hook_name
from hookwhy.model.hooks import Cause, Effect, Finding, HookEntry, Kind, Severity
from hookwhy.store.read import evidence
from hookwhy.store.read.queries import snapshot_entries
from hookwhy.store.records import Session
from hookwhy.util.text import count, duration

STOP_LOOP = Rule(
    "stop-loop",
    Severity.WARNING,
    "session",
    "A hook refused the end of the turn three times in a row with no tool call between, or five times in any case. "
    "From `doctor`: it has no other way to end.",
)
SLOW_HOOK = Rule(
    "slow-hook", Severity.WARNING, "session", "A hook adds a second or more to most tool calls or prompts."
)

ONE_MORE_TURN = (
    "Have it exit 0 when its input has `stop_hook_active` set to true, so that it asks for one more turn at most."
)
_IDLE_LOOP, _BUSY_LOOP = 3, 5
_SLOW_MS, _ENOUGH_RUNS, _SAMPLE = 1000, 3, 100
_EVERY_CALL = (Kind.PRE_TOOL, Kind.POST_TOOL, Kind.PROMPT, Kind.PRE_MODEL, Kind.POST_MODEL)
_TURNS_READ = 1000
_FETCHERS = ("npx ", "uvx ", "bunx ", " dlx ", "pipx run ")
AGAIN = (Effect.BLOCKED, Effect.CONTINUED)


def session_findings(db: sqlite3.Connection, session: Session) -> list[Finding]:
    agent = agents.for_record(session.agent)
    return [
        *_loops(db, agent, session),
        *_slow(db, agent, session),
        *_duplicated(db, agent, session),
        *_unfired(db, session),
    ]


def _loops(db: sqlite3.Connection, agent: Agent, session: Session) -> Iterator[Finding]:
    streaks: dict[tuple[str, str | None], list[int]] = {}
    found: list[list[int]] = []
    for at, kind, *_, subagent, effect in evidence.turn_ends(db, session.num, _TURNS_READ):
        if effect not in AGAIN:
            streaks.pop((kind, subagent), None)
            continue
        streak = streaks.setdefault((kind, subagent), [])
        streak.append(at)
        if len(streak) == _IDLE_LOOP:
            found.append(streak)
    if not (streak := max((each for each in found if _is_loop(db, session, each)), key=len, default=[])):
        return
    runs = [run for run in evidence.runs_of_events(db, streak[-_SAMPLE:]) if run.effect in AGAIN]
    command, times = next(iter(Counter(run.command for run in runs).most_common(1)), ("", 0))
    if times < _IDLE_LOOP:
        return
    run = next(run for run in reversed(runs) if run.command == command)
    fix = ONE_MORE_TURN
    if run.cause is Cause.ERROR:
        fix = "It is failing, and each failure counts as a refusal: fix the error."
    times = len(streak) if times == min(len(streak), _SAMPLE) else times
    message = (
        f"{hook_name(command)} kept {agent.title} going {times:,} times in a row, by refusing the end of the turn."
    )
    yield about_run(db, run, STOP_LOOP, message, fix)


def _is_loop(db: sqlite3.Connection, session: Session, streak: list[int]) -> bool:
    return len(streak) >= _BUSY_LOOP or not evidence.has_tool_call_between(db, session.num, streak[0], streak[-1])


def _slow(db: sqlite3.Connection, agent: Agent, session: Session) -> Iterator[Finding]:
    tallies = evidence.hook_times(db, session.num)
    everything = sum(row[3] for row in tallies)
    for identity, event, runs, waited_ms in tallies:
        if runs < _ENOUGH_RUNS or waited_ms < runs * _SLOW_MS / 2 or agent.spec(event).kind not in _EVERY_CALL:
            continue
        sample = evidence.latest_runs(db, session.num, identity, event, _SAMPLE)
        durations = [run.duration_ms for run in sample if run.duration_ms is not None and not run.background]
        if len(durations) < _ENOUGH_RUNS or (usual := statistics.median_low(durations)) < _SLOW_MS:
            continue
        run, entry = sample[-1], entry_of(db, sample[-1])
        if entry and entry.options.get("async"):
            continue
        message = (
            f"{hook_name(run.command)} adds about {duration(min(usual, waited_ms / runs))} to each {event} "
            "that it runs on: "
            f"{duration(waited_ms)} in {count(runs, 'run')}, {waited_ms / everything:.0%} of this session's hook time."
        )
        fix = "Narrow its matcher, have it return early, or move the work to the end of the turn."
        if fetcher := next((word.strip() for word in _FETCHERS if word in run.command), None):
            fix = f"`{fetcher}` looks its package up on every call. Install it, and run the program directly."
        yield about_run(db, run, SLOW_HOOK, message, fix)


def _duplicated(db: sqlite3.Connection, agent: Agent, session: Session) -> Iterator[Finding]:
    """Report duplicate hooks that both have recorded runs."""
    ran: dict[int, set[int]] = {}
    for snapshot, index in evidence.entries_run(db, session.num):
        ran.setdefault(snapshot, set()).add(index)
    pairs: dict[tuple[str, str], tuple[HookEntry, HookEntry]] = {}
    for snapshot, indexes in ran.items():
        if len(indexes) > 1:
            entries = [entry for n, entry in enumerate(snapshot_entries(db, snapshot)) if n in indexes]
            pairs |= {(pair[0].event, pair[0].command): pair for pair in duplicates(agent, entries)}
    return (twice(first, second, session.cwd) for first, second in pairs.values())


def _unfired(db: sqlite3.Connection, session: Session) -> Iterator[Finding]:
    for event, times, finding in evidence.event_finding_counts(db, session.num, DID_NOT_FIRE.code):
        name, how_often = hook_name(finding.hook or ""), count(times, "time")
        yield replace(finding, message=f"{name} did not fire, {how_often}: its {event} event came and matched.")
