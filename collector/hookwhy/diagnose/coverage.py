"""Whether an event was recorded in full, so that a hook with no run on it did not run."""

import sqlite3
from collections.abc import Iterable, Iterator

from hookwhy.capture.spec import STARTUP_VARIABLE
from hookwhy.diagnose.wording import command_line
from hookwhy.model.hooks import HookEntry, Kind, RunStatus, SessionState
from hookwhy.store.read import evidence
from hookwhy.store.read.queries import environment, session_of, snapshot_entries
from hookwhy.store.records import Event, Run

NOT_FIRED = "did-not-fire"  # the code of that finding
_RELOAD = 2_000_000  # microseconds that an agent may take to notice a change to its settings
_FILE_CLOCK = 1_000_000  # by which the time of a file may be early


def records_every_hook(db: sqlite3.Connection, event: Event) -> bool:
    """Whether all hooks were tapped at the time. `wrap`, a witness or a transcript alone records only some."""
    return _is_under_run(db, event) or any(" wrap " not in command_line(entry) for entry in _entries_tapped(db, event))


def needs_no_prelude(db: sqlite3.Connection, event: Event) -> bool:
    """Whether `hookwhy run` is known to have tapped the hooks as they are written."""
    return _is_under_run(db, event) and any(entry.lacks_prelude for entry in _entries_tapped(db, event))


def _is_under_run(db: sqlite3.Connection, event: Event) -> bool:
    """The event is asked, since a session may be attached in another way when it is resumed."""
    return bool(environment(db, event.environment).get(STARTUP_VARIABLE))


def _entries_tapped(db: sqlite3.Connection, event: Event) -> Iterator[HookEntry]:
    for num, index in evidence.entries_tapped(db, event):
        yield from snapshot_entries(db, num)[index:][:1]


def is_under_way(runs: Iterable[Run]) -> bool:
    return any(run.status is RunStatus.RUNNING and not run.background for run in runs)


def may_lack_records(db: sqlite3.Connection, event: Event) -> bool:
    """Whether a record was lost after the event began. Only the time of the latest loss is known."""
    was_whole = any(finding.code == NOT_FIRED for finding in event.findings)  # when it was reviewed
    return not was_whole and (evidence.last_drop(db) or 0) >= event.at - _FILE_CLOCK


def is_broken_off(db: sqlite3.Connection, event: Event) -> bool:
    """Whether a call's event was the last before the agent's process was lost."""
    if event.kind not in (Kind.PRE_TOOL, Kind.PERMISSION, Kind.POST_TOOL):
        return False
    if following := next(evidence.events_after(db, event, 1), None):
        return (following.kind, following.summary) == (Kind.SESSION_START, "resume")
    return session_of(db, event).state is SessionState.LOST


def is_conclusive(db: sqlite3.Connection, event: Event) -> bool:
    """Whether the agent had loaded these settings and hookwhy was recording, so a missing run is evidence."""
    is_recording = records_every_hook(db, event) and not may_lack_records(db, event)
    return is_recording and evidence.had_settled_settings(db, event, _RELOAD) and not is_broken_off(db, event)
