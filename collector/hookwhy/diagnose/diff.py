"""Choose two sessions or two startups, and list what differs between them."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import median

from hookwhy import agents
from hookwhy.diagnose.projects import project_folders
from hookwhy.diagnose.setups import Setup, Values, changes_between, hook_title, setup_at
from hookwhy.diagnose.startup_changes import AGENT_VERSION, ENTRY, startup_changes
from hookwhy.diagnose.wording import listed, within
from hookwhy.model.changes import Change, ChangeKind
from hookwhy.model.startup import Target
from hookwhy.store.read.evidence import recorded_projects
from hookwhy.store.read.exports import sessions_of_startup
from hookwhy.store.read.filter import where
from hookwhy.store.read.inventories import END, calls_with_mixed_effects, last_recorded_event, latest_session
from hookwhy.store.read.lookup import find_by_id
from hookwhy.store.read.queries import RUNS, payload_body, session_of
from hookwhy.store.read.startup_history import latest_launch
from hookwhy.store.read.startups import STARTUPS, Startup
from hookwhy.store.records import Event, Run, Session
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import SHORT_ID, count, duration

_SAMPLE = 2000  # the latest runs of a session, and the latest calls of two
# A cost is listed when it doubles or halves, and moves by at least this much.
_LEAST_MS, _LEAST_CHARACTERS = 200, 500

Side = Session | Startup


@dataclass(frozen=True)
class Difference:
    before: Side
    after: Side
    changes: Sequence[Change]
    notes: Sequence[str] = ()  # sentences on what could not be compared


def choose_sides(db: sqlite3.Connection, ids: Sequence[str], folder: str) -> tuple[Side, Side]:
    """One id is compared with the latest of its kind, or with the one before if it is the latest."""
    given = [side_of(db, find_by_id(db, [each]), each) for each in ids]
    if len(given) == 2:
        return given[0], given[1]
    side = given[0] if given else latest_session(db, project_folders(db, folder), None)
    if side is None:
        raise HookwhyError(
            "no session has been recorded in this project; give an id from `hookwhy sessions` or `hookwhy startups`"
        )
    latest = _latest_like(db, side, END)
    return (side, latest) if latest and latest.id != side.id else (previous(db, side), side)


def side_of(db: sqlite3.Connection, record: object, name: str) -> Side:
    """For an event or a run, its session is used."""
    if isinstance(record, Run | Event):
        return session_of(db, record.event if isinstance(record, Run) else record)
    if not isinstance(record, Session | Startup):
        raise HookwhyError(f"{name} is not a session or a startup")
    return record


def previous(db: sqlite3.Connection, side: Side) -> Side:
    if found := _latest_like(db, side, side.started_at if isinstance(side, Session) else side.at):
        return found
    what = f"{side.agent} session in its project" if isinstance(side, Session) else f"launch of {side.diagnostic.name}"
    other = (
        latest_session(db, recorded_projects(db), side.agent, side.started_at) if isinstance(side, Session) else None
    )
    id = side.id[:SHORT_ID]
    advice = f"; the one before it was in {other.cwd}: `hookwhy diff {other.id[:SHORT_ID]} {id}`" if other else ""
    raise HookwhyError(f"{id} is the first {what}, so there is nothing to compare it with{advice}")


def _latest_like(db: sqlite3.Connection, side: Side, before: int) -> Side | None:
    if isinstance(side, Session):
        return latest_session(db, [side.cwd or ""], side.agent, before)
    return latest_launch(db, side.diagnostic.identity, before)


def compare(db: sqlite3.Connection, before: Side, after: Side) -> Difference:
    if isinstance(before, Session) and isinstance(after, Session):
        return _of_sessions(db, before, after)
    if not (isinstance(before, Startup) and isinstance(after, Startup)):
        raise HookwhyError("a session cannot be compared with a startup")
    changes = _of_startups(before, after)
    sessions = [found[0] for each in (before, after) if (found := sessions_of_startup(db, each.id))]
    if len(sessions) < 2:
        return Difference(before, after, _ordered(changes))
    inner = _of_sessions(db, *sessions)
    own = [each for each in changes if each.name != AGENT_VERSION]
    return Difference(before, after, _ordered([*own, *inner.changes]), inner.notes)


def _ordered(changes: Sequence[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: list(ChangeKind).index(change.kind))


def _of_startups(before: Startup, after: Startup) -> list[Change]:
    launch = [Change(ChangeKind.LAUNCH, *each) for each in startup_changes(before.diagnostic, after.diagnostic)]
    sides = [{ChangeKind.STATUS: {after.diagnostic.name: str(each.diagnostic.status)}} for each in (before, after)]
    for values, report in zip(sides, (before.diagnostic, after.diagnostic), strict=True):
        if report.tools is not None:
            values[ChangeKind.MCP_TOOL] = dict.fromkeys(report.tools, after.diagnostic.name)
    return [*launch, *changes_between(*sides)]


def _of_sessions(db: sqlite3.Connection, before: Session, after: Session) -> Difference:
    """Each session is compared as of its last event."""
    setups = [_last_setup(db, each) for each in (before, after)]
    changes = changes_between(setups[0].values, setups[1].values)
    old, new = (_servers(db, each) for each in (before, after))
    for name in (name for name in old if name in new):
        for each in _of_startups(old[name], new[name]):
            if each.kind is not ChangeKind.LAUNCH:
                changes.append(each)
            elif each.name not in (ENTRY, AGENT_VERSION):  # these have rows of their own
                changes.append(Change(each.kind, f"{name}: {each.name}", each.before, each.after))
    changes += [*_costs(db, before, after), *_effects(db, before, after)]
    notes = [note for pair in zip((before, after), setups, strict=True) for note in _limits(*pair)]
    return Difference(before, after, _ordered(changes), list(dict.fromkeys(notes)))


def _last_setup(db: sqlite3.Connection, session: Session) -> Setup:
    event = last_recorded_event(db, session.num)
    values: Values = {ChangeKind.AGENT_VERSION: {"agent": session.agent_version}} if session.agent_version else {}
    return setup_at(db, event) if event else Setup(values)


def _limits(session: Session, setup: Setup) -> Iterator[str]:
    name = f"session {session.id[:SHORT_ID]}"
    if ChangeKind.HOOK not in setup.values:
        yield f"The settings of {name} were not recorded, so only versions, costs and effects are compared."
    elif ChangeKind.PLUGIN not in setup.values:
        yield f"The plugins, rule files, permission rules and MCP settings of {name} were not recorded."
    if late := [f"`{path}`" for path in setup.settings_read_late]:
        yield f"{listed(late)} changed before the collector had stored {name}, so changes there may be missing."


def _servers(db: sqlite3.Connection, session: Session) -> dict[str, Startup]:
    found = STARTUPS.page(db, where("session", session.id), limit=_SAMPLE)
    return {each.diagnostic.name: each for each in found if each.diagnostic.target_type == Target.MCP_SERVER}


def _costs(db: sqlite3.Connection, before: Session, after: Session) -> Iterator[Change]:
    old, new = (_runs_by_hook(db, each) for each in (before, after))
    for name in (name for name in old if name in new):
        sides = (old[name], new[name])
        times = [median([r.duration_ms for r in runs if r.duration_ms and not r.background] or [0]) for runs in sides]
        if _moved(times, _LEAST_MS):
            yield Change(ChangeKind.COST, name, *(f"{duration(each)} a run" if each else "no wait" for each in times))
        sizes = [median(len(run.context or "") for run in runs) for runs in sides]
        if _moved(sizes, _LEAST_CHARACTERS):
            yield Change(ChangeKind.COST, name, *(f"{count(int(each), 'character')} of context" for each in sizes))


def _moved(values: Sequence[float], least: float) -> bool:
    return max(values) >= max(2 * min(values), min(values) + least)


def _runs_by_hook(db: sqlite3.Connection, session: Session) -> dict[str, list[Run]]:
    def title(run: Run) -> str:
        return hook_title(run.event.name, run.command, run.plugin)

    runs = sorted(RUNS.page(db, where("session", session.id), limit=_SAMPLE), key=title)
    return {name: list(own) for name, own in groupby(runs, title)}


def _effects(db: sqlite3.Connection, before: Session, after: Session) -> Iterator[Change]:
    calls: dict[tuple[str, str], dict[int, set[str]]] = {}
    for event in calls_with_mixed_effects(db, before.num, after.num, _SAMPLE):
        if (given := _call_input(db, event)) is not None:
            name = " ".join(filter(None, (event.name, event.tool, within(event.summary, event.project))))
            calls.setdefault((name, given), {}).setdefault(event.session, set()).add(event.effect)
    for (name, _), effects in calls.items():
        if len(effects) == 2 and effects[before.num] != effects[after.num]:
            yield Change(ChangeKind.EFFECT, name, *(", ".join(sorted(effects[each.num])) for each in (before, after)))


def _call_input(db: sqlite3.Connection, event: Event) -> str | None:
    """Return what makes two calls the same: the whole command or prompt, or another tool's whole input."""
    body, agent = payload_body(db, event.payload), agents.for_record(event.agent)
    if body.stripped or not isinstance(payload := body.value, dict):
        return None
    given = next((payload[key] for key in agent.payload_keys.tool_input if key in payload), None)
    if given is None or event.tool == agent.shell_tool:  # the model describes the same command in other words
        return agent.read_event(payload, {}, event.name).summary or None
    return json.dumps(given, sort_keys=True)
