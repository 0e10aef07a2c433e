"""The queries with which rules read the records related to a run, an event or a session."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from hookwhy.model.hooks import Finding
from hookwhy.store.read.queries import EVENTS, RUNS
from hookwhy.store.records import Event, Run, load_findings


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


def events_after(db: sqlite3.Connection, event: Event, limit: int) -> Iterator[BriefEvent]:
    query = f"SELECT {_BRIEF} FROM events WHERE session = ? AND at > ? ORDER BY at LIMIT ?"
    return map(BriefEvent._make, db.execute(query, (event.session, event.at, limit)))


def call_before(db: sqlite3.Connection, event: Event) -> int | None:
    """Return the key of the latest recent pre-tool event that has the same tool and input."""
    query = """SELECT max(at) FROM (SELECT * FROM events WHERE session = ? AND at < ? ORDER BY at DESC LIMIT 20)
        WHERE kind = 'pre_tool' AND tool IS ? AND summary = ?"""
    at: int | None = db.execute(query, (event.session, event.at, event.tool, event.summary)).fetchone()[0]
    return at


def previous_kind_for_input(db: sqlite3.Connection, event: Event) -> str | None:
    """Return the kind of the latest recent event that has the same tool and input and was not blocked."""
    query = """SELECT kind FROM (SELECT * FROM events WHERE session = ? AND at < ? ORDER BY at DESC LIMIT 20)
        WHERE tool IS ? AND summary = ? AND effect NOT IN ('blocked', 'stopped') ORDER BY at DESC LIMIT 1"""
    row = db.execute(query, (event.session, event.at, event.tool, event.summary)).fetchone()
    return row[0] if row else None


def turn_ends(db: sqlite3.Connection, session: int, limit: int) -> list[BriefEvent]:
    """Return the latest stop events of a session and its subagents, oldest first."""
    query = f"""SELECT {_BRIEF} FROM events INDEXED BY turn_ends
        WHERE session = ? AND kind IN ('stop', 'subagent_stop') ORDER BY at DESC LIMIT ?"""
    return [BriefEvent(*row) for row in db.execute(query, (session, limit))][::-1]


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


def latest_event(db: sqlite3.Connection, session: int, name: str, subject: str) -> Event | None:
    query = (
        "SELECT at FROM events WHERE session = ? AND name = ? AND coalesce(subject, '') = ? ORDER BY at DESC LIMIT 1"
    )
    return next(iter(EVENTS.select(db, f"events.at = ({query})", session, name, subject)), None)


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
