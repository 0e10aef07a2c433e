"""The settings step: find the hook settings that were in force at the time of an observation."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from functools import cached_property, lru_cache
from pathlib import Path

import psutil

from hookwhy.agents.base import Agent
from hookwhy.agents.common.commands import could_run_as, literal_parts
from hookwhy.agents.common.hook_files import recorded_arguments
from hookwhy.capture.spec import SOURCES_VARIABLE, STARTUP_VARIABLE
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.records.masking import MaskedObservation, MaskedRun
from hookwhy.ingest.records.observation import Observation
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.scripts.snapshot import for_snapshot
from hookwhy.store.read.queries import environment, snapshot_entries
from hookwhy.store.records import dump_entries, dump_list
from hookwhy.store.rows import SessionRow
from hookwhy.store.write.sessions import process_environment
from hookwhy.store.write.snapshots import Sighting, recent_sightings, save_sighting, save_snapshot
from hookwhy.util.classes import dataclass
from hookwhy.util.text import make_id, now, well_formed

_PER_RUN = re.compile(rf"PATH$|{STARTUP_VARIABLE}|.*(PLUGIN_ROOT|PLUGIN_DATA|_HOOK_|_PID$|_SESSION_ID$)")


@dataclass(frozen=True)
class EntryMatch:
    snapshot: int | None = None
    index: int | None = None
    entry: HookEntry | None = None
    copies: int = 1
    known: bool = True
    other: HookEntry | None = None  # what the entry became, or was, where it is not known which one ran


@dataclass
class MatchedSettings:
    context: AgentContext
    snapshot: int | None  # the one most likely to have been in force
    match: EntryMatch
    entries: tuple[HookEntry, ...] = ()  # of that snapshot
    file_times: Mapping[str, int] = field(default_factory=dict)  # set if the snapshot may be of a later time


_NO_MATCH = EntryMatch()


@dataclass
class _Sighting(Sighting):
    entries: tuple[HookEntry, ...]
    matches: dict[tuple[str | None, ...], EntryMatch] = field(default_factory=dict)

    @cached_property
    def last_edit(self) -> int:
        return max(self.files.values(), default=0)

    @cached_property
    def last_change(self) -> int:
        """A file that is missing may have been deleted when its folder last changed."""
        return max(map(abs, self.files.values()), default=0)


@dataclass(frozen=True)
class _Loaded:
    files: dict[str, int]
    entries: str
    rules: str | None
    secrets: tuple[str, ...]
    implied_flags: tuple[str, ...]


class SettingsHistory:
    """Reads each place's settings once in a batch."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._places: dict[str, list[_Sighting]] = {}

    def match_settings(self, masked: MaskedObservation, session: SessionRow) -> MatchedSettings:
        """Return the settings at the time of an observation, and the entry that configured its run."""
        seen, run, agent = masked.seen, masked.run, masked.payload.agent
        context = AgentContext(seen.env.get(agent.project_variable or "") or session.cwd or "/", seen.env)
        if seen.imported:
            snapshot, index = (seen.run and seen.run.entry_at) or (None, None)
            return MatchedSettings(context, None, EntryMatch(snapshot, index, seen.run.entry if seen.run else None))
        before, after = self._around(agent, context, seen.at)
        match = self._match(masked, run, context, before, after) if run else _NO_MATCH
        likely = before or after
        return MatchedSettings(context, likely.snapshot, match, likely.entries, {} if before else after.files)

    @staticmethod
    def _match(
        masked: MaskedObservation, run: MaskedRun, context: AgentContext, before: _Sighting | None, after: _Sighting
    ) -> EntryMatch:
        agent, event, at = masked.payload.agent, masked.payload.info, masked.seen.at
        command = well_formed(run.command)
        later = _find(agent, after, event, command, context)
        if later.entry and (before is after or 0 <= after.files.get(later.entry.file, 0) <= at):
            return later
        earlier = _find(agent, before, event, command, context) if before else _NO_MATCH
        if earlier.entry and later.entry and _same_rules(earlier.entry, later.entry):
            return earlier
        if earlier.entry:
            return replace(earlier, known=False, other=later.entry)
        # No file that could have held the entry has changed since, or it never needed one.
        changed = after.last_edit if run.captured.wrapped else after.last_change
        return later if not later.entry and changed <= at else replace(later, known=False)

    def _around(self, agent: Agent, context: AgentContext, at: int) -> tuple[_Sighting | None, _Sighting]:
        """Return the sightings before and after a time, or the same one twice if it covers that time."""
        name = _place_name(agent.name, context.project, tuple(context.env.items()))
        if name not in self._places:
            self._places[name] = self._read_settings(agent, context, name)
        sightings = self._places[name]
        index = len(sightings) - 1
        while index and at <= sightings[index - 1].until:
            index -= 1
        after = sightings[index]
        return after if at >= after.since else sightings[index - 1] if index else None, after

    def _read_settings(self, agent: Agent, context: AgentContext, name: str) -> list[_Sighting]:
        """Record the settings as they are now. Return the recent sightings, ending with this one."""
        batch, seen_at = self._batch, now()
        loaded = _load(batch, agent, context, name)
        snapshot, rows = save_snapshot(batch, loaded.entries, loaded.rules), recent_sightings(batch, name)
        last = rows[-1] if rows else None
        if last and last.snapshot == snapshot and _present(last.files) == _present(loaded.files):
            last.until = max(last.until, seen_at)
        else:
            gone = _present(last.files).keys() - _present(loaded.files).keys() if last else ()
            since = max(*loaded.files.values(), *map(_deleted_by, gone), last.until + 1 if last else 0, 0)
            rows.append(Sighting(since, max(since, seen_at), snapshot, loaded.files))
        save_sighting(batch, name, rows[-1])
        return [_Sighting(**vars(row), entries=snapshot_entries(batch.db, row.snapshot)) for row in rows]


def add_implied_flags(batch: Batch, agent: Agent, alike: Sequence[Observation]) -> None:
    """Without `run` an agent's flags are unknown, but its process may show them, or these records prove one."""
    env, folder = alike[0].env, alike[0].cwd
    if not (folder and env) or SOURCES_VARIABLE in env:
        return
    for pid in {seen.agent_pid for seen in alike}:
        flags: Sequence[str] = _flags_of_process(batch, agent, pid) if pid and agent.source_flags else ()
        if agent.project_variable not in env:
            name = _place_name(agent.name, folder, tuple(env.items()))
            flags = flags or _load(batch, agent, AgentContext(folder, env), name).implied_flags
        for seen in alike if flags else ():
            if seen.agent_pid == pid:
                seen.env = {**env, SOURCES_VARIABLE: json.dumps(flags)}


def _flags_of_process(batch: Batch, agent: Agent, pid: int) -> list[str]:
    """A session's last records may be stored after its process has gone. They have the flags of the earlier ones."""
    with suppress(psutil.Error, OverflowError):
        process = psutil.Process(pid)
        if agent.source_flags and (argv := process.cmdline()):
            return agent.source_flags(argv, process.cwd())
    return recorded_arguments(AgentContext("", environment(batch.db, process_environment(batch, agent.name, pid))))


def learn_secrets(batch: Batch, agent: Agent, context: AgentContext) -> None:
    """Have the batch mask the secrets that these settings hand to hooks."""
    name = _place_name(agent.name, context.project, tuple(context.env.items()))
    batch.given_secrets.update(_load(batch, agent, context, name).secrets)


@lru_cache(maxsize=256)
def _place_name(agent: str, project: str, env: tuple[tuple[str, str], ...]) -> str:
    return make_id(agent, project, *(f"{name}={value}" for name, value in sorted(env) if not _PER_RUN.match(name)))


_loaded: dict[tuple[object, ...], _Loaded] = {}


def _load(batch: Batch, agent: Agent, context: AgentContext, name: str) -> _Loaded:
    key = (name, batch.config.patterns)
    if (known := _loaded.get(key)) and all(_changed_at(path) == time for path, time in known.files.items()):
        return known
    started = now()
    config = agent.load_config(context)
    entries = list(for_snapshot(agent, config.entries, context))
    paths = {*config.files, *(path for entry in entries for path in entry.scripts)}
    rules = (text := dump_list(config.rules)) and batch.masker.mask(text)[0]
    secrets = batch.masker.secrets_among(agent.given_values(context))
    times = {path: _changed_at(path) for path in paths}
    loaded = _Loaded(times, batch.masker.mask(dump_entries(entries))[0], rules, secrets, config.implied_flags)
    if len(_loaded) > 256:
        _loaded.clear()
    # File times are coarse: one that changed just now could change again and keep its time.
    if all(time < started - 50_000 for time in loaded.files.values()):
        _loaded[key] = loaded
    return loaded


def _changed_at(path: str) -> int:
    try:
        return max(os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns) // 1000
    except (OSError, ValueError):
        try:
            return -(os.stat(os.path.dirname(path)).st_mtime_ns // 1000)
        except (OSError, ValueError):
            return 0


def _deleted_by(path: str) -> int:
    """The latest time at which it can have been deleted: when the nearest folder that is left last changed."""
    left = next((str(each) for each in (Path(path), *Path(path).parents) if os.path.lexists(each)), path)
    time = _changed_at(left)
    return time if time > 0 else now()  # a link whose target is gone


def _present(files: Mapping[str, int]) -> dict[str, int]:
    return {path: time for path, time in files.items() if time > 0}


def _find(agent: Agent, sighting: _Sighting, event: EventInfo, command: str, context: AgentContext) -> EntryMatch:
    plugin = context.env.get(agent.plugin_variable or "")
    key = (event.name, event.subject, command, plugin)
    if key in sighting.matches:
        return sighting.matches[key]
    found = {
        n: entry
        for n, entry in enumerate(sighting.entries)
        if agent.is_for(entry, event.name) and entry.type == "command" and could_run_as(entry, command)
    }

    def misfit(entry: HookEntry) -> tuple[bool, ...]:
        """Entries that fit equally well may all have run with this command."""
        return (
            agent.plugin_variable in agent.tap.variables and entry.plugin_root != plugin,
            event.subject is not None and not agent.matches(entry.matcher, event.subject, entry.event),
            bool(entry.off),
            entry.command != command and agent.launch(entry, event, context).argv[-1] != command,
        )

    if len(found) > 1:
        misfits = {n: misfit(entry) for n, entry in found.items()}
        found = {n: entry for n, entry in found.items() if misfits[n] == min(misfits.values())}

    def rank(n: int) -> tuple[bool, bool, int]:
        entry = found[n]
        return entry.event != event.name, not agent.selects(entry, event), -len("".join(literal_parts(entry.text)))

    match = EntryMatch(sighting.snapshot)
    if found:
        index = min(found, key=rank)
        match = EntryMatch(sighting.snapshot, index, found[index], len(set(map(agent.hook_key, found.values()))))
    return sighting.matches.setdefault(key, match)


def _same_rules(one: HookEntry, other: HookEntry) -> bool:
    return (one.timeout_seconds, one.options) == (other.timeout_seconds, other.options)
