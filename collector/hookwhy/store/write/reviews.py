"""The queue of events whose findings depend on later records, and the findings columns of every table."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hookwhy.model.hooks import Finding
from hookwhy.store.read.queries import SESSIONS
from hookwhy.store.read.startups import STARTUPS, Startup
from hookwhy.store.records import Event, Session, dump_list, load_findings
from hookwhy.store.write.transaction import Transaction

WHOLE_SESSION = 0  # in place of an event: the review is of the session's own findings
_KEYS = {"runs": "at", "events": "at", "sessions": "num", "startups": "at"}


class ChangedEvent(NamedTuple):
    at: int
    session: int
    agent: str
    name: str | None
    kind: str
    subject: str | None
    snapshot: int | None
    witnessed: bool
    has_findings: bool
    hooks_run: int
    awaits_result: bool


def changed_events(tx: Transaction, since: int) -> Iterator[ChangedEvent]:
    query = """SELECT at, session, agent, name, kind, subject, snapshot, witnesses NOT NULL,
        coalesce(events.findings, events.muted, decision) NOT NULL
            OR EXISTS (SELECT 1 FROM runs WHERE event = events.at AND verdict NOT NULL),
        (SELECT count(DISTINCT entry) FROM runs WHERE event = events.at),
        kind = 'pre_tool' AND (effect IN ('blocked', 'stopped', 'unknown', 'asked') OR EXISTS (SELECT 1 FROM runs
            WHERE event = events.at AND coalesce(runs.findings, runs.muted, updated_input) NOT NULL))
            OR kind = 'stop' AND effect = 'blocked'
        FROM events INDEXED BY events_by_ingestion CROSS JOIN sessions ON num = session WHERE events.ingested > ?"""
    return map(ChangedEvent._make, tx.db.execute(query, (since,)))


def queue_reviews(tx: Transaction, sessions: set[int], events: Iterable[tuple[int, int]]) -> None:
    """Queue these sessions and these (session, event) pairs, and make every review of the sessions due."""
    rows = {*((session, WHOLE_SESSION) for session in sessions), *events}
    tx.db.executemany("INSERT OR IGNORE INTO reviews VALUES (?, ?, 0)", rows)
    tx.db.executemany("UPDATE reviews SET due = 0 WHERE session = ? AND due", [(session,) for session in sessions])


def due_reviews(tx: Transaction, at: int, limit: int) -> tuple[list[tuple[int, int]], dict[int, Session]]:
    """Return the due (session, event) pairs, and their sessions by number."""
    query = "SELECT session, event FROM reviews WHERE due <= ? ORDER BY session, event DESC LIMIT ?"
    due = tx.db.execute(query, (at, limit)).fetchall()
    nums = json.dumps(list({session for session, _ in due}))
    sessions = SESSIONS.select(tx.db, "num IN (SELECT value FROM json_each(?))", nums) if due else ()
    return due, {session.num: session for session in sessions}


def startup_at(tx: Transaction, at: int) -> Startup:
    return STARTUPS.select(tx.db, "startups.at = ?", at)[0]


def reschedule(tx: Transaction, session: int, event: int, due: int | None) -> None:
    """Set when a review is next due. None removes it."""
    if due is None:
        tx.db.execute("DELETE FROM reviews WHERE session = ? AND event = ?", (session, event))
    else:
        tx.update("reviews", {"due": due}, session=session, event=event)


def turn_has_ended(tx: Transaction, event: Event) -> bool:
    query = """SELECT 1 FROM events INDEXED BY turn_ends
        WHERE session = ? AND kind IN ('stop', 'subagent_stop') AND at > ? AND subagent IS ?"""
    return bool(tx.value(query, event.session, event.at, event.subagent))


def runs_with_code(tx: Transaction, session: int, code: str) -> list[tuple[int, int, str]]:
    """Return the key, event and command of the session's runs that have a finding with this code."""
    query = """SELECT at, event, command FROM runs
        WHERE session = ? AND instr(coalesce(findings, '') || coalesce(muted, ''), ?)"""
    return tx.db.execute(query, (session, json.dumps({"code": code})[1:-1])).fetchall()


def latest_run(tx: Transaction, session: int, command: str | None) -> list[tuple[int, int, str]]:
    """Return the key, event and command of the session's latest run of a hook, or nothing."""
    query = "SELECT at, event, command FROM runs WHERE session = ? AND command = ? ORDER BY at DESC LIMIT 1"
    return tx.db.execute(query, (session, command)).fetchall()


def all_findings(tx: Transaction, table: str, key: int) -> list[Finding]:
    """Return a row's findings, including the silenced ones."""
    return [finding for text in _findings(tx, table, key) or () for finding in load_findings(text)]


def save_findings(
    tx: Transaction, table: str, key: int, shown: list[Finding], muted: list[Finding], failed: bool
) -> bool:
    """Return whether the row changed. `failed` makes it a problem whatever its findings are."""
    texts = dump_list(shown), dump_list(muted)
    if _findings(tx, table, key) in (texts, None):
        return False
    problem = failed or any(finding.is_problem for finding in shown)
    changes = {"findings": texts[0], "muted": texts[1], "problem": problem, "ingested": tx.stamp()}
    return tx.update(table, changes, **{_KEYS[table]: key})


def rows_with_findings(tx: Transaction, since: int | None) -> Iterator[tuple[str, int, int | None]]:
    """Yield the table, key and event of each row that has findings. With `since`, only new and unsilenced ones."""
    condition = (
        "muted NOT NULL OR findings NOT NULL" if since is None else f"ingested > {since:d} AND findings NOT NULL"
    )
    for table, key in _KEYS.items():
        event = {"runs": "event", "events": "at"}.get(table, "NULL")
        yield from tx.db.execute(f"SELECT '{table}', {key}, {event} FROM {table} WHERE {condition}").fetchall()


def _findings(tx: Transaction, table: str, key: int) -> tuple[str | None, str | None] | None:
    query = f"SELECT findings, muted FROM {table} WHERE {_KEYS[table]} = ?"
    row: tuple[str | None, str | None] | None = tx.db.execute(query, (key,)).fetchone()
    return row
