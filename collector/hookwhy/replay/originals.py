"""Select the records to replay, and load what a replay needs from each."""

import os
import re
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import replace

from hookwhy import agents
from hookwhy.model.hooks import Effect, HookEntry
from hookwhy.store.read.filter import Filter, parse_words, where
from hookwhy.store.read.lookup import find_by_id
from hookwhy.store.read.queries import EVENTS, RUNS, event_detail, run_detail, runs_of, snapshot_entries
from hookwhy.store.read.replays import Replay, RunResult
from hookwhy.store.records import Body, Event, Run, Session, pick_fields
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError

_SCRIPT = re.compile(r"[^\s'\"/;&|<>]+\.(?:sh|bash|zsh|py|[cm]?js|ts|rb|pl|php|lua)(?![^\s'\";&|<>])")
_EVERY = 1 << 62


@dataclass(frozen=True)
class Original:
    event: Event
    run: Run | None  # None where the event as a whole is compared
    side: RunResult
    payload: Body
    hook: HookEntry | None
    cwd: str | None
    env: dict[str, str]
    others: tuple[RunResult, ...] = ()  # the runs that an added hook is judged together with
    configured: Sequence[HookEntry] = ()  # all hooks, as they stood at the run


@dataclass(frozen=True)
class ReplaySet:
    records: Sequence[Run | Event]
    by_id: bool = False
    note: str | None = None


def select(db: sqlite3.Connection, words: Sequence[str], command: str | None, limit: int | None = None) -> ReplaySet:
    """Select hook runs or, for another command, each event once. Raises HookwhyError if there are none."""
    record = find_by_id(db, words)
    if isinstance(record, Replay):
        record = find_by_id(db, [record.original])
    if isinstance(record, Event) and command is None:
        return ReplaySet(runs_of(db, [record])[record.at] or [record], by_id=True)
    if isinstance(record, Run | Event):
        return ReplaySet([record], by_id=True)
    if record is not None and not isinstance(record, Session):
        raise HookwhyError(f"{words[0]} is not a hook run, an event or a session, so there is nothing to replay")
    wanted = where("session", record.id) if record else parse_words(words)
    if command is None or wanted.asks_for("hook"):
        selection = ReplaySet(RUNS.page(db, wanted, limit=limit or _EVERY))
    else:
        selection = _events(db, wanted, command, limit or _EVERY)
    if selection.records:
        return selection
    if command is None and EVENTS.page(db, wanted, limit=1):
        raise HookwhyError("no hook ran on the events that match; name one to try on them with --command")
    advice = ". For a hook that has not run, give its command with --command, in place of `hook:`."
    if wanted:
        raise HookwhyError(f"nothing recorded matches `{wanted.text}`" + advice * wanted.asks_for("hook"))
    raise HookwhyError("there is nothing to replay")


def _events(db: sqlite3.Connection, wanted: Filter, command: str, limit: int) -> ReplaySet:
    """Limit a hook that has run before to the kinds of event that it ran on, unless the filter names others."""
    if not wanted.asks_for("event"):
        names = {run.event.name for run in RUNS.all(db, wanted) if is_same_hook(run.command, command)}
        if names and None not in names:
            narrowed = wanted & where("event", *sorted(filter(None, names)))
            if EVENTS.count(db, narrowed) < EVENTS.count(db, wanted):
                kinds = " and ".join(sorted(filter(None, names)))
                note = f"Only {kinds} events are taken, since those are what this hook ran on. `event:` picks others."
                return ReplaySet(EVENTS.page(db, narrowed, limit=limit), note=note)
    return ReplaySet(EVENTS.page(db, wanted, limit=limit))


def is_same_hook(one: str, other: str) -> bool:
    """Whether two commands have the same text, or run a script of the same name."""
    return one == other or not _scripts(one).isdisjoint(_scripts(other))


def _scripts(command: str) -> set[str]:
    command = command[:2000].strip()
    is_one_path = "/" in command and len(command.split()) == 1
    return {*_SCRIPT.findall(command), *[os.path.basename(command).strip("'\"")] * is_one_path}


def load_original(
    db: sqlite3.Connection, record: Run | Event, command: str | None, remains: Callable[[Original], bool]
) -> Original:
    """For an event, load the run that `command` replaces, or else the event with the runs that it is added to.

    `remains` tells whether the hook of a run is still configured.
    """
    if isinstance(record, Run):
        return _of_run(db, record)
    detail = event_detail(db, record)
    if same := [run for run in detail.runs if is_same_hook(run.command, command or "")]:
        return _of_run(db, max(same, key=lambda run: run.command == command))
    runs = [_of_run(db, run) for run in detail.runs]
    others = tuple(each.side for each in runs if remains(each))
    if len(runs) == 1 and not others:
        return replace(runs[0], hook=None)  # another hook's timeout and options are not this one's
    effect = agents.for_record(record.agent).combine(record.info, [each.side.effect for each in runs])
    effect = Effect.UNKNOWN if record.effect is Effect.UNKNOWN else effect
    deciding = [each.side for each in runs if each.side.effect is effect]
    side = max(deciding, key=lambda each: bool(each.reason or each.context), default=RunResult(effect))
    return Original(record, None, side, detail.payload, None, record.cwd, detail.env, others)


def _of_run(db: sqlite3.Connection, run: Run) -> Original:
    detail = run_detail(db, run)
    same = "command status exit_code signal cause failed_open reason context updated_input duration_ms findings"
    side = RunResult(run.own_effect, stdout=detail.stdout.text, stderr=detail.stderr.text, **pick_fields(run, same))
    cwd, configured = detail.cwd or run.event.cwd, snapshot_entries(db, run.snapshot)
    return Original(run.event, run, side, detail.payload, detail.hook, cwd, detail.env, configured=configured)
