"""Load a record together with everything that its description needs."""

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import asdict, field
from typing import TYPE_CHECKING, TypeAlias

from hookwhy.config.options import Config
from hookwhy.diagnose.calls import call_result
from hookwhy.diagnose.explain import Explanation, explain, most_telling
from hookwhy.diagnose.onset import Onset, find_onset
from hookwhy.diagnose.wording import TURN_ENDS
from hookwhy.model.hooks import Effect, Json, Kind
from hookwhy.store.read.evidence import characters_seen, runs_of_events
from hookwhy.store.read.filter import Filter, where
from hookwhy.store.read.queries import RUNS, event_detail, run_detail
from hookwhy.store.read.replays import Replay, replays_of
from hookwhy.store.read.startups import STARTUPS, Group, Startup, children, group_of
from hookwhy.store.records import Event, EventDetail, Run, RunDetail, Session
from hookwhy.util.classes import dataclass

if TYPE_CHECKING:
    from hookwhy.diagnose.cost import Cost
    from hookwhy.diagnose.hooks import HookStats
    from hookwhy.diagnose.plugin_totals import PluginStats
    from hookwhy.store.read.startup_history import StartupHistory

_LATEST, _SEARCHED = 10, 50

Describable: TypeAlias = "Run | Event | Session | Startup | Replay | HookStats | PluginStats"


@dataclass(frozen=True)
class Details:
    """A record and the records related to it. Only `record` is required."""

    record: "RunDetail | EventDetail | Session | Startup | Replay | HookStats | PluginStats"
    explanation: Explanation | None = None
    runs: Sequence[Run | Event] = ()  # a session's latest blocks and problems, or a hook's latest problem
    loops: Mapping[int, int] = field(default_factory=dict)  # by key: the refusals in a row that one stands for
    later_runs: Sequence[Run] = ()  # on the later events of a tool call
    startups: Sequence[Startup] = ()  # a session's failed startups, or a startup's children
    replays: Sequence[Replay] = ()
    repeats: Group | None = None
    history: "StartupHistory | None" = None
    fixed_since: int | None = None  # when later launches of a startup that had a problem began to work
    cost: "Cost | None" = None  # of a session's hooks
    characters_seen: int = 0  # for a run: all that the hooks of its session told the model
    onset: Onset | None = None

    def to_json(self) -> Json:
        if self.explanation is None:
            return self.record.to_json()
        findings = [asdict(finding) for finding in self.explanation.findings]
        onset = {"onset": self.onset.to_json()} if self.onset else {}
        return self.record.to_json() | self.explanation.to_json() | {"findings": findings} | onset


def load_details(
    db: sqlite3.Connection, record: Describable, compare: bool = False, config: Config | None = None
) -> Details:
    """With `compare`, also read today's settings to find the hooks that have changed."""
    if not isinstance(record, Run | Event | Session):
        return _of_other_record(db, record)
    explanation = explain(db, record, compare, config)
    if isinstance(record, Event):
        detail = event_detail(db, record)
        is_call = record.kind in (Kind.PRE_TOOL, Kind.PERMISSION)
        later = runs_of_events(db, call_result(db, record).later) if is_call else ()
        onset = find_onset(db, most_telling(detail.runs)) if detail.runs else None
        return Details(detail, explanation, later_runs=later, onset=onset)
    if isinstance(record, Run):
        seen = sum(characters_seen(db, [record.event.session]).values()) if record.model_saw else 0
        replays, onset = replays_of(db, record)[-_LATEST:], find_onset(db, record)
        return Details(run_detail(db, record), explanation, replays=replays, characters_seen=seen, onset=onset)
    return _of_session(db, record, explanation)


def _of_other_record(db: sqlite3.Connection, record: "Startup | Replay | HookStats | PluginStats") -> Details:
    from hookwhy.diagnose.hooks import HookStats
    from hookwhy.store.read.inventories import END
    from hookwhy.store.read.startup_history import history_of, latest_launch

    if isinstance(record, Startup):
        latest = latest_launch(db, record.diagnostic.identity, END) if record.is_problem else None
        return Details(
            record,
            startups=children(db, record),
            repeats=group_of(db, record),
            history=history_of(db, record),
            fixed_since=history_of(db, latest).fixed_since if latest and latest.id != record.id else None,
        )
    if isinstance(record, HookStats):
        return Details(record, runs=RUNS.page(db, runs_of_hook(record) & where("is", "problem"), limit=1))
    return Details(record)


def runs_of_hook(hook: "HookStats") -> Filter:
    """Return a filter for a hook's runs. A project's own hook is limited to that project."""
    is_own = hook.entry is not None and hook.entry.scope in ("project", "local")
    return hook.filter & where("project", hook.project) if is_own and hook.project else hook.filter


def _of_session(db: sqlite3.Connection, session: Session, explanation: Explanation) -> Details:
    from hookwhy.diagnose.cost import cost_of
    from hookwhy.store.read.flagged import FLAGGED
    from hookwhy.store.read.statistics import run_tallies, session_lengths, session_scope

    own = where("session", session.id)
    runs, loops = _with_loops_folded(db, FLAGGED.page(db, own & where("is", "block", "problem"), limit=_SEARCHED))
    startups = STARTUPS.page(db, own & where("is", "problem"), limit=_LATEST)
    tallies = run_tallies(db, own, session_scope(own))
    cost = cost_of(tallies, session_lengths(db, tallies))
    return Details(session, explanation, runs, startups=startups, cost=cost, loops=loops)


def _with_loops_folded(
    db: sqlite3.Connection, records: Sequence[Run | Event]
) -> tuple[list[Run | Event], dict[int, int]]:
    """Return the latest records, with only the last of a hook's refusals in a row, and the length of each such row."""
    from hookwhy.store.read.loops import loop_keys

    kept: list[Run | Event] = []
    loops, folded = {}, set[int]()
    for record in reversed(records):
        if record.at in folded or len(kept) == _LATEST:
            continue
        kept.insert(0, record)
        if isinstance(record, Run) and record.event.kind in TURN_ENDS and record.effect is Effect.BLOCKED:
            folded.update(keys := loop_keys(db, record))
            loops[record.at] = len(keys)
    return kept, loops
