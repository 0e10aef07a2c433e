"""The queries with which rules read the records related to a run, an event or a session."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hookwhy.config.home import Home
from hookwhy.model.hooks import Finding
from hookwhy.store.read.queries import EVENTS, RUNS, meta
from hookwhy.store.records import Event, Run, load_findings

if TYPE_CHECKING:
    from hookwhy.store.read.statistics import EventTally

DROPPED_AT = "dropped at"  # in `meta`: when the collector last counted a record as dropped


class BriefEvent(NamedTuple):
    at: int
    kind: str
    tool: str | None
    summary: str
    call_id: str | None
    subagent: str | None
    effect: str


_BRIEF = ", ".join(BriefEvent._fields)


def is_review_due(db: sqlite3.Connection, at: int) -> bool:
    return db.execute("SELECT 1 FROM reviews WHERE due <= ?", (at,)).fetchone() is not None


def recorded_projects(db: sqlite3.Connection) -> list[str]:
    return [row[0] for row in db.execute("SELECT DISTINCT cwd FROM sessions WHERE cwd IS NOT NULL")]


def event_at(db: sqlite3.Connection, at: int) -> Event | None:
    return next(iter(EVENTS.select(db, "events.at = ?", at)), None)


def first_snapshot(db: sqlite3.Connection, session: int) -> int | None:
    query = "SELECT snapshot FROM events WHERE session = ? AND snapshot NOT NULL ORDER BY at LIMIT 1"
    return next((row[0] for row in db.execute(query, (session,))), None)


def snapshot_at_start(db: sqlite3.Connection, event: Event) -> int | None:
    """Return the settings with which the event's session was last started or resumed."""
    query = """SELECT snapshot FROM events INDEXED BY events_by_session WHERE session = ? AND at <= ?
        AND kind = 'session_start' AND subject IS NOT 'compact' ORDER BY at DESC LIMIT 1"""
    return next((row[0] for row in db.execute(query, (event.session, event.at))), first_snapshot(db, event.session))


def rewrites(db: sqlite3.Connection, event: int) -> list[object]:
    query = "SELECT updated_input FROM runs WHERE event = ? AND json_valid(updated_input)"
    return [json.loads(row[0]) for row in db.execute(query, (event,))]


def events_after(db: sqlite3.Connection, event: Event, limit: int) -> Iterator[BriefEvent]:
    query = f"SELECT {_BRIEF} FROM events WHERE session = ? AND at > ? ORDER BY at LIMIT ?"
    return map(BriefEvent._make, db.execute(query, (event.session, event.at, limit)))


def events_before(db: sqlite3.Connection, event: Event, limit: int) -> list[BriefEvent]:
    """Return the latest earlier events of its session, oldest first."""
    query = f"SELECT {_BRIEF} FROM events WHERE session = ? AND at < ? ORDER BY at DESC LIMIT ?"
    return [BriefEvent(*row) for row in db.execute(query, (event.session, event.at, limit))][::-1]


def call_before(db: sqlite3.Connection, event: Event) -> int | None:
    """Return the key of the latest recent pre-tool event that has this tool and input, and that no hook blocked."""
    query = """SELECT max(at) FROM (SELECT * FROM events WHERE session = ? AND at < ? ORDER BY at DESC LIMIT 20)
        WHERE kind = 'pre_tool' AND tool IS ? AND summary = ? AND (effect != 'blocked' OR decided_by IS NOT 'hook')"""
    at: int | None = db.execute(query, (event.session, event.at, event.tool, event.summary)).fetchone()[0]
    return at


def turn_ends(db: sqlite3.Connection, session: int, limit: int) -> list[BriefEvent]:
    """Return the latest stop events of a session and its subagents, oldest first."""
    query = f"""SELECT {_BRIEF} FROM events INDEXED BY turn_ends
        WHERE session = ? AND kind IN ('stop', 'subagent_stop') ORDER BY at DESC LIMIT ?"""
    return [BriefEvent(*row) for row in db.execute(query, (session, limit))][::-1]


def stop_payloads(db: sqlite3.Connection, event: Event, limit: int) -> list[int | None]:
    """Return the payloads of this stop event and of the same agent's before it, latest first."""
    query = """SELECT payload FROM events INDEXED BY turn_ends WHERE session = ? AND kind IN ('stop', 'subagent_stop')
        AND kind = 'stop' AND subagent IS ? AND at <= ? ORDER BY at DESC LIMIT ?"""
    return [row[0] for row in db.execute(query, (event.session, event.subagent, event.at, limit))]


def has_tool_call_between(db: sqlite3.Connection, session: int, start: int, end: int) -> bool:
    query = "SELECT 1 FROM events WHERE session = ? AND at BETWEEN ? AND ? AND kind = 'pre_tool'"
    return db.execute(query, (session, start, end)).fetchone() is not None


def runs_of_events(db: sqlite3.Connection, events: Sequence[int]) -> list[Run]:
    return RUNS.select(db, "runs.event IN (SELECT value FROM json_each(?))", json.dumps(events))


def hook_times(db: sqlite3.Connection, session: int) -> list[tuple[int, str, int, float]]:
    """Return the identity, event, number of runs and milliseconds waited of each hook in a session."""
    query = "SELECT identity, event, sum(runs), sum(waited_ms) FROM run_tallies WHERE session = ? GROUP BY 1, 2"
    return db.execute(query, (session,)).fetchall()


def latest_runs(db: sqlite3.Connection, session: int, identity: int, event: str, limit: int) -> list[Run]:
    newest = "SELECT at FROM runs WHERE session = ? AND identity = ? ORDER BY at DESC LIMIT ?"
    return RUNS.select(db, f"runs.at IN ({newest}) AND events.name = ?", session, identity, limit, event)


def entries_run(db: sqlite3.Connection, session: int) -> list[tuple[int, int]]:
    """Return the snapshot and the index in it of each settings entry that has a run in the session."""
    query = "SELECT DISTINCT snapshot, entry FROM run_tallies WHERE session = ? AND entry >= 0"
    return db.execute(query, (session,)).fetchall()


def entries_tapped(db: sqlite3.Connection, event: Event) -> Iterator[tuple[int, int]]:
    """The same for the runs that a tap recorded, between the session's start or resumption and its next one."""
    start = "SELECT at FROM events INDEXED BY events_by_session WHERE session = :session AND kind = 'session_start'"
    query = f"""SELECT DISTINCT snapshot, entry FROM runs INDEXED BY runs_by_session
        WHERE session = :session AND entry NOT NULL AND NOT imported
        AND at >= coalesce(({start} AND at <= :at ORDER BY at DESC), 0)
        AND at < coalesce(({start} AND at > :at ORDER BY at), 1 << 62)"""
    return db.execute(query, {"session": event.session, "at": event.at})


def tallied_events(db: sqlite3.Connection, tally: "EventTally", limit: int) -> list[Event]:
    """Return the latest of a tally's events, newest first."""
    query = """SELECT at FROM events INDEXED BY events_by_session WHERE session = ? AND name = ?
        AND coalesce(subject, '') = ? AND coalesce(snapshot, 0) = ? ORDER BY at DESC LIMIT ?"""
    found: list[Event] = []
    for session in tally.sessions:
        if (left := min(limit, tally.events) - len(found)) <= 0:
            break
        events = EVENTS.select(db, f"events.at IN ({query})", session, tally.name, tally.subject, tally.snapshot, left)
        found += sorted(events, key=lambda event: -event.at)
    return found


def last_drop(db: sqlite3.Connection) -> int | None:
    """Return when a record was last lost. A writer that has no room can note that only beside the database."""
    home = Home(Path(db.execute("PRAGMA database_list").fetchone()[2]).parent)
    times = [meta(db, DROPPED_AT) or 0]
    for path in (home.dropped, home.set_aside, home.run_stopped):
        with suppress(OSError):
            times.append(path.stat().st_mtime_ns // 1000)
    return max(times) or None


def event_finding_counts(db: sqlite3.Connection, session: int, code: str) -> list[tuple[str, int, Finding]]:
    """Return the event name, the count and one example of the findings with this code, for each event and hook."""
    query = """SELECT name, count(*), json_array(json(max(value))) FROM events INDEXED BY events_with_findings,
        json_each(findings) WHERE session = ? AND findings NOT NULL AND json_extract(value, '$.code') = ?
        GROUP BY name, json_extract(value, '$.hook')"""
    return [(name, times, load_findings(text)[0]) for name, times, text in db.execute(query, (session, code))]


def has_startup(db: sqlite3.Connection, session: int) -> bool:
    return db.execute("SELECT 1 FROM sessions WHERE num = ? AND startup IS NOT NULL", (session,)).fetchone() is not None


def had_settled_settings(db: sqlite3.Connection, event: Event, delay: int) -> bool:
    """Whether an installed witness saw the event, under settings that predate the session or are `delay` old."""
    query = """SELECT 1 FROM sightings, sessions, events, json_each(events.witnesses) AS witness
        WHERE events.at = ? AND sessions.num = events.session AND sightings.snapshot = events.snapshot
        AND json_extract(witness.value, '$[1]') != '' AND events.at <= until
        AND (since <= sessions.started_at OR since + ? <= events.at)"""
    return db.execute(query, (event.at, delay)).fetchone() is not None


def characters_seen(db: sqlite3.Connection, sessions: Iterable[int]) -> dict[int, int]:
    """Return how much text from hooks reached the model, by session number. Sessions with none are omitted."""
    query = """SELECT session, sum(length(model_saw)) FROM runs
        WHERE model_saw NOT NULL AND session IN (SELECT value FROM json_each(?)) GROUP BY session"""
    return dict(db.execute(query, (json.dumps(list(sessions)),)))
