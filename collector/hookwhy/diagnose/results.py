"""List the hooks configured for one event, each with its run or skip reason and any change made since."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from hookwhy.agents.base import Agent
from hookwhy.agents.common.commands import look_alike
from hookwhy.agents.common.conditions import may_meet_condition
from hookwhy.agents.common.subfolders import hooks_above
from hookwhy.config.options import Config
from hookwhy.diagnose.coverage import (
    is_broken_off,
    is_conclusive,
    is_under_way,
    may_lack_records,
    needs_no_prelude,
    records_every_hook,
)
from hookwhy.diagnose.projects import hooks_here
from hookwhy.diagnose.wording import command_line, quoted, within
from hookwhy.model.hooks import IN_PROCESS, AgentContext, Effect, EventInfo, HookEntry, Json
from hookwhy.model.issue import Issue
from hookwhy.model.payload import parse_payload
from hookwhy.store.read import evidence
from hookwhy.store.read.queries import environment, payload_body, snapshot_entries
from hookwhy.store.records import Event, Run, dump_entries, load_entries
from hookwhy.util.classes import dataclass

NOT_YET = "another hook is still running, and this one may come after it"
CUT_SHORT = "an earlier hook had decided, so {} left the rest out"
DROPPED = "hookwhy has lost records (see `hookwhy status`), so it may have run"
BROKEN_OFF = "the agent's process ended during the event, perhaps before this hook's turn"
CHANGED = "it was added or changed after the session started, so {} may not have loaded it"


class SkipReason(Enum):
    """Why a configured hook has no run for an event."""

    OFF = auto()
    MATCHER = auto()
    CONDITION = auto()
    SOMETIMES = auto()  # it belongs to a skill, or runs once per session
    DUPLICATE = auto()
    CUT_SHORT = auto()  # an earlier hook's verdict ended the sequence
    ADDED_LATER = auto()
    UNSEEN = auto()  # hookwhy cannot record this kind of hook
    NOT_TAPPED = auto()  # hookwhy may not have been recording
    NOT_FIRED = auto()  # it should have run, and hookwhy would have recorded it


@dataclass(frozen=True)
class HookResult:
    command: str
    entry: HookEntry | None  # as configured at the time of the event
    run: Run | None = None
    skip: Issue | None = None  # why there is no run; its kind is a SkipReason
    changed: str | None = None  # how it differs today

    @property
    def reason(self) -> SkipReason | None:
        return SkipReason(self.skip.kind) if self.skip else None

    @property
    def skipped(self) -> str | None:
        return self.skip.message if self.skip else None

    @property
    def may_have_run(self) -> bool:
        """Whether the hook may have run without being recorded."""
        return self.reason in (SkipReason.NOT_TAPPED, SkipReason.UNSEEN)

    def to_json(self) -> Json:
        where = {name: getattr(self.entry, name, None) for name in ("file", "line", "scope", "matcher")}
        return {
            "command": self.command,
            **where,
            "ran": self.run is not None,
            "run": self.run and self.run.id,
            "effect": self.run and self.run.effect,
            "skipped": self.skipped,
            "changed": self.changed,
        }


def hook_results(db: sqlite3.Connection, agent: Agent, event: Event, runs: Sequence[Run]) -> list[HookResult]:
    """Return a result for each hook of the event, starting with those that ran."""
    found = [HookResult(run.command, entry_of(db, run), run) for run in runs]
    ran = [each.entry for each in found if each.entry]
    for entry in snapshot_entries(db, event.snapshot):
        if _is_about(agent, entry, event) and not any(_is_same_line(entry, other) for other in ran):
            why = _ruled_out(db, agent, entry, event)
            if why is None and (index := _further_run(entry, found)) is not None:
                found[index] = replace(found[index], command=command_line(entry), entry=entry)
                continue
            if (why is None or why.kind is SkipReason.UNSEEN) and any(leaves_out(db, agent, r, entry) for r in runs):
                why = Issue(SkipReason.CUT_SHORT, CUT_SHORT.format(agent.title))
            why = why or _why_no_run(db, agent, entry, event, found)
            found.append(HookResult(command_line(entry), entry, skip=why))
    return found


def _ruled_out(db: sqlite3.Connection, agent: Agent, entry: HookEntry, event: Event) -> Issue | None:
    """A condition that may have held explains a missing run only if a run would have been recorded."""
    if entry.lacks_prelude and needs_no_prelude(db, event):
        entry = replace(entry, unseen=None)
    why = skip_reason(agent, entry, whole_info(db, agent, event) if "if" in entry.options else event.info)
    kind = why and why.kind
    is_open = kind is SkipReason.CONDITION and may_meet_condition(str(entry.options.get("if")), event.info)
    if (is_open or kind is SkipReason.SOMETIMES) and (
        entry.unseen or may_lack_records(db, event) or not records_every_hook(db, event)
    ):
        return skip_reason(agent, replace(entry, options={}, scope=""), event.info)
    return why


def whole_info(db: sqlite3.Connection, agent: Agent, event: Event) -> EventInfo:
    """The event with the whole text that a condition is tested on. The stored summary is one short line."""
    payload = parse_payload(payload_body(db, event.payload).data)
    return replace(event.info, summary=agent.read_event(payload, {}, event.name).summary or event.summary)


def skip_reason(agent: Agent, entry: HookEntry, event: EventInfo) -> Issue | None:
    """Return why the entry rules out a recorded run for this event, if it does."""
    from hookwhy.diagnose.rules.matchers import dead_parts

    if entry.off:
        return Issue(SkipReason.OFF, f"{agent.title} skips it: {entry.off}")
    if event.subject is not None and not agent.matches(entry.matcher, event.subject, entry.event):
        meant = any(part.meant == event.subject for part in dead_parts(agent, entry))
        message = f"its matcher {quoted(entry.matcher or '')} does not match {event.subject}"
        return Issue(SkipReason.MATCHER, message + f" (write `{event.subject}`)" * meant)
    if not agent.selects(entry, event):
        message = f"its condition {quoted(str(entry.options.get('if')))} does not cover this call"
        return Issue(SkipReason.CONDITION, message)
    if entry.unseen:
        return Issue(SkipReason.UNSEEN, f"it may have run, but hookwhy cannot see it: {entry.unseen}")
    return Issue(SkipReason.SOMETIMES, when) if (when := only_sometimes(entry)) else None


def only_sometimes(entry: HookEntry) -> str | None:
    if entry.scope == "skill":
        return "it applies only while its skill or subagent is in use"
    return "it runs only once in a session" if entry.options.get("once") else None


def is_newer_than_session(db: sqlite3.Connection, entry: HookEntry, event: Event) -> bool:
    """Whether the settings had no such hook that would run when the session started."""
    start = evidence.snapshot_at_start(db, event)
    same = (each for each in snapshot_entries(db, start) if _is_same_line(each, entry))
    return start not in (None, event.snapshot) and all(each.off for each in same)


def current_entries(
    agent: Agent, context: AgentContext, config: Config | None, stored: Sequence[HookEntry] = (), checkout: bool = False
) -> tuple[HookEntry, ...]:
    """Return today's hooks as a snapshot would store them: masked, and with script hashes."""
    from hookwhy.scripts.snapshot import for_snapshot

    loaded = hooks_here(agent, context) if checkout else agent.load_config(context)
    return _masked(list(for_snapshot(agent, loaded.entries, context)), config, stored)


def _masked(
    entries: Sequence[HookEntry], config: Config | None, stored: Sequence[HookEntry] = ()
) -> tuple[HookEntry, ...]:
    """Entries that equal the stored ones need no masking, which is slow to import."""
    if (text := dump_entries(entries)) == dump_entries(stored):
        return tuple(stored)
    from hookwhy.privacy.mask import Masker

    return load_entries(Masker(config.patterns if config else ()).mask(text)[0])


def with_changes(
    db: sqlite3.Connection, agent: Agent, event: Event, found: Sequence[HookResult], config: Config | None
) -> list[HookResult]:
    """Compare the results with today's settings, and append the hooks that have been added since."""
    if not (project := event.project) or not os.path.isdir(project) or (event.snapshot is None and not found):
        return list(found)
    context = AgentContext(project, environment(db, event.environment) or dict(os.environ))
    stored = snapshot_entries(db, event.snapshot)
    today, then = current_entries(agent, context, config, stored), set(map(_name, stored))
    if event.snapshot is None:
        return [replace(each, changed=_written_since(agent, each, event, today)) for each in found]

    def changed(result: HookResult) -> str | None:
        entries = [result.entry] if result.entry else [each for each in stored if is_part_of(each, result.command)]
        return "; ".join(filter(None, (_change(entry, today, project) for entry in entries))) or None

    added = [entry for entry in today if _is_about(agent, entry, event) and _name(entry) not in then]
    above = [entry for entry in _masked(hooks_above(agent, context), config) if _is_about(agent, entry, event)]
    new = Issue(SkipReason.ADDED_LATER, "it was not configured then")
    return [
        *(replace(each, changed=changed(each)) for each in found),
        *(HookResult(command_line(entry), entry, skip=new, changed="it is new") for entry in added),
        *(HookResult(command_line(entry), entry, skip=skip_reason(agent, entry, event.info)) for entry in above),
    ]


def is_part_of(entry: HookEntry, command: str) -> bool:
    """Whether a joint run with this command names the plugin."""
    return entry.event == IN_PROCESS and any(f" {os.path.basename(entry.command)}{end}" in command for end in ",)")


def _written_since(agent: Agent, result: HookResult, event: Event, today: Sequence[HookEntry]) -> str | None:
    """An imported run has no snapshot to compare with, so the times of its hook's scripts are all there is."""
    same = (entry for entry in today if agent.is_for(entry, event.name) and entry.text == result.command)
    written = []
    for path in dict.fromkeys(path for entry in same for path in entry.scripts):
        with suppress(OSError):
            written += [within(path, event.project)] * (os.stat(path).st_mtime_ns // 1000 > event.at)
    return "; ".join(f"{path} has been saved again" for path in written) or None


def _is_about(agent: Agent, entry: HookEntry, event: Event) -> bool:
    if entry.event in agent.events or entry.event == event.name:
        return agent.is_for(entry, event.name)
    from hookwhy.agents.common.suggest import nearest_event

    return event.name is not None and nearest_event(entry.event, agent.events) == event.name


def source_key(entry: HookEntry) -> tuple[str | None, str]:
    """Identify the file of an entry. A plugin's file stays the same when an update moves it to a new folder."""
    return entry.plugin, within(entry.file, entry.plugin_root) if entry.plugin else entry.file


def _name(entry: HookEntry) -> tuple[object, ...]:
    return source_key(entry), entry.event, entry.command, entry.args


def _is_same_line(one: HookEntry, other: HookEntry) -> bool:
    return _name(one) == _name(other) and one.matcher == other.matcher


def _further_run(entry: HookEntry, found: Sequence[HookResult]) -> int | None:
    """The runs of hooks that look alike are all stored under one of them. Find one that is left for this entry."""
    for index, each in enumerate(found):
        if each.run and each.entry in (e.entry for e in found[:index]) and each.entry and look_alike(entry, each.entry):
            return index
    return None


def entry_of(db: sqlite3.Connection, run: Run) -> HookEntry | None:
    return None if run.entry is None else next(iter(snapshot_entries(db, run.snapshot)[run.entry :]), None)


def leaves_out(db: sqlite3.Connection, agent: Agent, run: Run, entry: HookEntry) -> bool:
    """Whether the verdict of this run kept the agent from starting another hook, which has no run."""
    other = entry_of(db, run)
    is_ahead = other and other.scope == "managed" != entry.scope and run.event.kind in agent.managed_first
    if is_ahead and run.own_effect is Effect.BLOCKED:
        return True
    if not agent.ends_sequence(run.event.info, run.own_effect, run.cause):
        return False
    # A hook that may be unrecorded is known to have been left out only if it stands below the one that decided.
    return (entry.line or 0) >= (other.line or 0) if other and other.file == entry.file else not entry.unseen


def _why_no_run(
    db: sqlite3.Connection, agent: Agent, entry: HookEntry, event: Event, found: Sequence[HookResult]
) -> Issue:
    if any(each.run and each.entry and agent.hook_key(each.entry) == agent.hook_key(entry) for each in found):
        return Issue(SkipReason.DUPLICATE, f"the same command is configured twice, and {agent.title} ran it once")
    if is_under_way(each.run for each in found if each.run):
        return Issue(SkipReason.NOT_TAPPED, NOT_YET)
    if may_lack_records(db, event):
        return Issue(SkipReason.NOT_TAPPED, f"it matched, and {DROPPED}")
    kind = SkipReason.NOT_FIRED if is_conclusive(db, event) else SkipReason.NOT_TAPPED
    if records_every_hook(db, event) and is_newer_than_session(db, entry, event):
        return Issue(kind, CHANGED.format(agent.title))
    if records_every_hook(db, event) and is_broken_off(db, event):
        return Issue(kind, BROKEN_OFF)
    if kind is SkipReason.NOT_FIRED:
        return Issue(kind, "it matched, and no run was recorded")
    message = (
        "it matched, but hookwhy may not have been recording it; `hookwhy run` and `hookwhy install` record them all"
    )
    return Issue(SkipReason.NOT_TAPPED, message)


def _change(entry: HookEntry, today: Sequence[HookEntry], project: str) -> str | None:
    same = [other for other in today if _name(other) == _name(entry)]
    if not same:
        return "it has been removed, or its command has changed"
    now = min(same, key=lambda other: other.matcher != entry.matcher)
    if now.plugin_root != entry.plugin_root:
        return f"the plugin {entry.plugin} has been updated" + f" to {now.plugin_version}" * bool(now.plugin_version)
    changes = [
        f"{within(path, project)} {'has been edited' if path in now.scripts else 'is gone'}"
        for path, digest in entry.scripts.items()
        if now.scripts.get(path) != digest
    ]
    changes += [f"{within(path, project)} has been created" for path in now.scripts if path not in entry.scripts]
    if now.matcher != entry.matcher:
        changes.append(f"its matcher is now {quoted(now.matcher or '*')}")
    if (now.timeout_seconds, now.options) != (entry.timeout_seconds, entry.options):
        changes.append("its timeout or options have changed")
    if bool(now.off) != bool(entry.off):
        changes.append("it is now switched off" if now.off else "it is now switched on")
    return "; ".join(changes) or None
