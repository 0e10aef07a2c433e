"""List every configured hook with its run statistics, or with the reason that it has no runs."""

import fnmatch
import math
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.hook_files import recorded_arguments
from hookwhy.agents.common.subfolders import hooks_above
from hookwhy.config.options import Config
from hookwhy.diagnose.cost import Cost, cost_of
from hookwhy.diagnose.coverage import needs_no_prelude
from hookwhy.diagnose.no_runs import CountedHook, NoRunReason, latest_tallied, why_no_runs, why_off_now
from hookwhy.diagnose.projects import project_folders, settings_folder
from hookwhy.diagnose.results import current_entries, is_part_of, source_key
from hookwhy.diagnose.wording import command_line, position
from hookwhy.model.hooks import AgentContext, HookEntry, Json
from hookwhy.store.read import evidence, statistics
from hookwhy.store.read.filter import EVERYTHING, Filter, Term, where
from hookwhy.store.read.queries import environment, snapshot_entries
from hookwhy.store.read.statistics import RunTally
from hookwhy.util.classes import dataclass
from hookwhy.util.text import iso, make_id

SAMPLE = 2000  # percentiles are of this many of a hook's newest runs
QUICKLY_COUNTED = 1000
_CHOOSE_HOOKS = ("hook", "event", "plugin")
_Key = tuple[object, ...]
_Latest = tuple[str, str | None, int | None, int | None]  # an agent, a project, its latest snapshot and environment


@dataclass(frozen=True)
class HookStats:
    agent: str
    event: str
    command: str
    entry: HookEntry | None  # None for one that was recorded by hand, or imported
    project: str | None
    configured: bool  # it is in the settings still
    matched: int  # events that it was configured for and that its matcher selects
    runs: int
    blocks: int
    failures: int
    p50_ms: float | None
    p95_ms: float | None
    total_ms: float  # the sum of its durations: nothing, for one in the background
    context_chars: int
    last_at: int | None
    silence: NoRunReason | None
    why: str | None  # a clause
    cost: Cost
    off_now: str | None = None  # for a hook with runs: a clause on why the agent skips it by today's settings

    @property
    def id(self) -> str:
        return make_id(self.agent, self.event, self.command, self.source, self.matcher or "")

    @property
    def matcher(self) -> str | None:
        return self.entry.matcher if self.entry else None

    @property
    def plugin(self) -> str | None:
        return self.entry.plugin if self.entry else None

    @property
    def source(self) -> str:
        if self.entry is None:
            return "not in any settings"
        return f"{self.entry.scope} {position(self.entry, self.project)}" + " (removed)" * (not self.configured)

    @property
    def may_have_run(self) -> bool:
        return self.silence in (NoRunReason.UNSEEN, NoRunReason.NOT_RECORDED)

    @property
    def never_ran(self) -> bool:
        return self.silence not in (None, NoRunReason.FILTERED) and not self.may_have_run

    @property
    def is_problem(self) -> bool:
        return self.silence in (NoRunReason.OFF, NoRunReason.DEAD_MATCHER, NoRunReason.DID_NOT_FIRE)

    @property
    def filter(self) -> Filter:
        found = where("agent", self.agent) & where("hook", self.command[:1000])
        if self.plugin:  # its runs have the plugin's folder in place of the variable
            script = max(re.split(r"""\$\{?\w+\}?|["']""", self.command[:1000]), key=len)
            found = where("agent", self.agent) & where("plugin", self.plugin) & where("hook", script)
        return found & where("event", self.event) if self.event else found

    def to_json(self) -> Json:
        def pick(record: object, names: str) -> Json:
            return {name: getattr(record, name, None) for name in names.split()}

        return {
            **pick(self, "agent event matcher command source"),
            **pick(self.entry, "type scope file line plugin plugin_version"),
            **pick(self, "configured matched runs blocks failures p50_ms p95_ms total_ms context_chars"),
            **self.cost.to_json(),
            "last_at": iso(self.last_at),
            **pick(self, "silence why"),
        }


def context_of(folder: str) -> AgentContext:
    """Return the context for a command typed in `folder`, using the caller's environment in place of the agent's."""
    return AgentContext(settings_folder(folder), dict(os.environ))


def hook_report(
    db: sqlite3.Connection,
    wanted: Filter = EVERYTHING,
    context: AgentContext | None = None,
    config: Config | None = None,
    since: int | None = None,
) -> list[HookStats]:
    """Report on today's settings for `context` and its project's records, or with none on the latest snapshots.

    `since`, from `quick_report_start`, bounds what is counted row by row. Reasons for no runs are unsure then.
    """
    scope = statistics.session_scope(wanted, project_folders(db, context.project) if context else None)
    counted = statistics.only(wanted, _CHOOSE_HOOKS, keep=False)
    counted, of_events = (
        statistics.bounded(each, since) for each in (counted, statistics.only(counted, statistics.ABOUT_EVENTS))
    )
    snapshot = cache(partial(snapshot_entries, db))
    hooks: dict[_Key, CountedHook] = {}
    latest = statistics.latest_snapshots(db, scope)
    for agent, project, entries in _configured(db, latest, context, config):
        for entry in entries:
            hooks.setdefault(
                _key(agent, entry), CountedHook(agent, entry.event, command_line(entry), entry, project, True)
            )
    by_command = {key[:-1]: hook for key, hook in hooks.items()}  # an edit of the matcher does not make it another hook

    def find(agent: Agent, entry: HookEntry) -> CountedHook | None:
        return hooks.get(key := _key(agent, entry)) or by_command.get(key[:-1])

    def with_command_of(tally: RunTally) -> CountedHook | None:
        """A run with no entry, such as an imported one, belongs to the one hook of this project with its command."""
        wanted = (tally.agent, tally.event, statistics.tallied_command(db, tally))
        same = [h for h in hooks.values() if h.entry and (h.agent.name, h.event, h.entry.text) == wanted]
        same = [hook for hook in same if hook.configured] or same
        return same[0] if context and len(same) == 1 else None

    places = [(agents.for_record(name), AgentContext(cwd, environment(db, env))) for name, cwd, _, env in latest if cwd]

    @cache
    def configured_in(agent: Agent, cwd: str | None, env: int | None) -> set[_Key]:
        """A session may have other settings than this shell finds: a worktree's, or those that a flag turns on."""
        then = AgentContext(cwd or "", environment(db, env))
        entries = current_entries(agent, then, config) if cwd else ()
        return {_key(agent, each) for each in entries if not _is_from_flag(each, then)}

    bare_sessions: dict[str, set[int]] = defaultdict(set)  # by agent: those in which a hook ran with no prelude
    # Runs with no entry come last: an agent may go on running a hook that has been removed from its settings.
    for tally in sorted(statistics.run_tallies(db, counted, scope), key=lambda each: each.entry < 0):
        agent = agents.for_record(tally.agent)
        then = next(iter(snapshot(tally.snapshot)[tally.entry :]), None) if tally.entry >= 0 else None
        key = _key(agent, then) if then else (tally.agent, tally.event, tally.identity)
        if not (hook := find(agent, then) if then else hooks.get(key) or with_command_of(tally)):
            command = command_line(then) if then else statistics.tallied_command(db, tally)
            hook = hooks[key] = CountedHook(agent, tally.event, command, then, context.project if context else None)
            if context and then:
                hook.configured = key in configured_in(agent, *statistics.session_place(db, tally.sessions[0]))
            if tally.event in agent.not_hooks:
                _find_setting(hook, [context] if context else [each for one, each in places if one is agent])
        if then and then.lacks_prelude:
            bare_sessions[agent.name].update(tally.sessions)
        hook.runs.append(tally)
    if since is None and statistics.only(counted, statistics.ABOUT_SESSIONS, keep=False):
        for tally in statistics.run_tallies(db, EVERYTHING, scope):
            for entry in snapshot(tally.snapshot)[tally.entry :][:1] if tally.entry >= 0 else ():
                if hook := find(agents.for_record(tally.agent), entry):
                    hook.has_run = True
    for seen in statistics.event_tallies(db, of_events, scope):
        agent = agents.for_record(seen.agent)
        entries = [entry for entry in snapshot(seen.snapshot) if agent.is_for(entry, seen.name)]
        for entry in {_key(agent, entry): entry for entry in entries}.values():
            if not (hook := find(agent, entry)):
                continue
            if entry.off and hook.entry and not hook.entry.off:
                hook.was_off = entry.off
            else:
                hook.events.append(seen)
                hook.was_on |= not entry.off
                hook.matched += [seen] * (not seen.subject or agent.matches(entry.matcher, seen.subject, entry.event))
    for agent, place in places if context else ():
        for entry in hooks_above(agent, place):
            if hook := find(agent, entry):
                hook.was_off = entry.off
    chosen = [hook for hook in hooks.values() if all(_is_chosen(hook, term) for term in wanted.terms)]
    joint = [hook for hook in hooks.values() if hook.agent.joint_runs and hook.runs]
    chosen = [hook for hook in chosen if not any(_is_part_of(hook, each) for each in joint)]
    for hook in chosen:
        if hook.entry and hook.entry.lacks_prelude and not hook.runs:
            under_run = (evidence.has_startup(db, each) for each in bare_sessions[hook.agent.name])
            last = latest_tallied(db, hook.matched)
            hook.is_tapped = needs_no_prelude(db, *last) if last else any(under_run)
    lengths = statistics.session_lengths(db, (tally for hook in chosen for tally in hook.runs))
    return [_stats(db, hook, counted, [*hooks.values()], lengths) for hook in sorted(chosen, key=_order)]


def quick_report_start(db: sqlite3.Connection, wanted: Filter) -> int | None:
    """Return the time from which a report is quick to make, or None if the whole one is."""
    return statistics.recent_start(db, statistics.only(wanted, _CHOOSE_HOOKS, keep=False), QUICKLY_COUNTED)


def _is_part_of(hook: CountedHook, joint: CountedHook) -> bool:
    """A plugin that a joint run names did run, so it is not listed as never fired."""
    return hook.agent is joint.agent and hook.entry is not None and is_part_of(hook.entry, joint.command)


def _configured(
    db: sqlite3.Connection, latest: Sequence[_Latest], context: AgentContext | None, config: Config | None
) -> Iterator[tuple[Agent, str | None, Sequence[HookEntry]]]:
    if context is None:
        yield from ((agents.for_record(name), cwd, snapshot_entries(db, num)) for name, cwd, num, _ in latest)
        return
    for agent in agents.in_use(context):
        yield agent, context.project, current_entries(agent, context, config, checkout=True)
    for name, cwd, num, env in latest:
        then = AgentContext(cwd or "", environment(db, env))
        yield agents.for_record(name), cwd, [each for each in snapshot_entries(db, num) if _is_from_flag(each, then)]


def _find_setting(hook: CountedHook, contexts: Sequence[AgentContext]) -> None:
    """Look in today's settings for a command that no snapshot holds, such as a status line."""
    for each in contexts:
        for entry in hook.agent.other_commands(each):
            if (entry.event, entry.command) == (hook.event, hook.command):
                hook.entry, hook.project, hook.configured = entry, each.project, True
                return


def _is_from_flag(entry: HookEntry, context: AgentContext) -> bool:
    """A flag such as --settings or --plugin-dir adds hooks that no file of the project shows."""
    if not entry.plugin_root:
        return entry.scope == "flag"
    named = {os.path.normpath(os.path.join(context.project, word)) for word in recorded_arguments(context)}
    return not named.isdisjoint((entry.plugin_root, os.path.dirname(entry.plugin_root)))


def _key(agent: Agent, entry: HookEntry) -> _Key:
    return agent.name, source_key(entry), entry.event, entry.command, entry.args, entry.matcher


def _is_chosen(hook: CountedHook, term: Term) -> bool:
    names = {
        "agent": [hook.agent.name],
        "event": [hook.event, hook.agent.spec(hook.event).kind, hook.agent.spec(hook.event).kind.replace("_", "-")],
        "hook": [hook.command],
        "plugin": [hook.entry.plugin] if hook.entry and hook.entry.plugin else [],
    }.get(term.key or "")
    if names is None:
        return True
    patterns = [value.lower().replace("[", "[[]").replace("?", "[?]") for value in term.values]
    patterns = [f"*{pattern}*" for pattern in patterns] if term.key == "hook" else patterns
    return any(fnmatch.fnmatchcase(name.lower(), pattern) for name in names for pattern in patterns) != term.negated


def _order(hook: CountedHook) -> tuple[object, ...]:
    events = list(hook.agent.events)
    return hook.agent.name, not hook.configured, events.index(hook.event) if hook.event in events else len(events)


def _stats(
    db: sqlite3.Connection,
    hook: CountedHook,
    wanted: Filter,
    others: Sequence[CountedHook],
    lengths: Mapping[int, float],
) -> HookStats:
    sample = statistics.durations(db, wanted, hook.runs, SAMPLE)
    runs, entry = sum(tally.runs for tally in hook.runs), hook.entry
    silence, why = why_no_runs(db, hook, entry, wanted, others) if entry and not runs else (None, None)
    if why and entry and entry.off and hook.was_on:
        why += f". A new session may not load it: {entry.off}"
    return HookStats(
        agent=hook.agent.name,
        event=hook.event,
        command=hook.command,
        entry=entry,
        project=hook.project,
        configured=hook.configured,
        matched=max(sum(seen.events for seen in hook.matched), runs),
        runs=runs,
        blocks=sum(tally.blocks for tally in hook.runs),
        failures=sum(tally.failures for tally in hook.runs),
        p50_ms=sample[math.ceil(len(sample) * 0.5) - 1] if sample else None,
        p95_ms=sample[math.ceil(len(sample) * 0.95) - 1] if sample else None,
        total_ms=0 if entry and entry.options.get("async") else round(sum(each.total_ms for each in hook.runs), 2),
        context_chars=sum(tally.context_chars for tally in hook.runs),
        last_at=max((tally.last_at for tally in hook.runs), default=None),
        silence=silence,
        why=why,
        cost=cost_of(hook.runs, lengths, sample),
        off_now=why_off_now(hook, entry) if entry and runs and hook.configured else None,
    )
