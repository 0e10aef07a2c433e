"""Write sessions, and the tombstones of erased ones."""

import sqlite3
from collections.abc import Iterable

from hookwhy.store.rows import SessionRow, select_rows
from hookwhy.store.write.transaction import Transaction


def session_row(tx: Transaction, id: str) -> SessionRow | None:
    return next(iter(select_rows(tx.db, SessionRow, "sessions WHERE id = ?", id)), None)


def erased_at(tx: Transaction, id: str) -> int:
    """Return the time on the tombstone of a session or a startup, or 0 if it has none."""
    return int(tx.value("SELECT at FROM tombstones WHERE session = ?", id) or 0)


def sessions_of_process(tx: Transaction, agent: str, pid: int | None) -> dict[str, tuple[int, float | None]]:
    """Return each session's `started_at` and `pid_started`, by its id."""
    query = "SELECT id, started_at, pid_started FROM sessions WHERE pid = ? AND agent = ?"
    return {row[0]: row[1:] for row in tx.db.execute(query, (pid, agent))}


def process_environment(tx: Transaction, agent: str, pid: int) -> int | None:
    """Return the environment of the latest session of a process."""
    query = "SELECT environment FROM sessions WHERE pid = ? AND agent = ? ORDER BY last_at DESC"
    found: int | None = tx.value(query, pid, agent)
    return found


def has_recorded_runs(tx: Transaction, session: int | None) -> bool:
    return bool(tx.value("SELECT 1 FROM runs WHERE session = ? AND NOT imported", session))


def live_processes(db: sqlite3.Connection) -> list[tuple[int, int, float | None]]:
    """Return `num`, `pid` and `pid_started` of each live session."""
    return db.execute("SELECT num, pid, pid_started FROM sessions WHERE state = 'live'").fetchall()


def mark_lost(tx: Transaction, sessions: Iterable[tuple[int, int]]) -> None:
    """Mark sessions, given as `num` and `pid`, as lost unless they have since ended or changed process."""
    for num, pid in sessions:
        if tx.update("sessions", {"state": "lost", "ingested": tx.stamp()}, num=num, pid=pid, state="live"):
            tx.sessions.add(num)


def revisit_lost(tx: Transaction, startup: str) -> None:
    """Count the lost sessions that a startup launched as changed."""
    query = "SELECT num FROM sessions WHERE startup = ? AND state = 'lost'"
    tx.sessions.update(row[0] for row in tx.db.execute(query, (startup,)))


def newly_lost(tx: Transaction) -> list[tuple[int, str, str | None]]:
    """Return `num`, `agent` and `startup` of the lost sessions that this transaction has changed."""
    query = "SELECT num, agent, startup FROM sessions WHERE num = ? AND state = 'lost'"
    return [row for num in tx.sessions for row in tx.db.execute(query, (num,))]


def delete_empty_sessions(tx: Transaction, sessions: Iterable[int]) -> None:
    tx.db.executemany("DELETE FROM sessions WHERE num = ? AND events = 0", [(num,) for num in sessions])


def sessions_to_reassess(tx: Transaction, waiting_too: bool) -> list[tuple[int, str, int]]:
    """Return `num`, `agent` and `pid` of the live sessions that this transaction has changed or none has assessed."""
    query = """SELECT num, agent, pid FROM sessions
        WHERE state = 'live' AND (ingested > ? OR now IS NULL OR (? AND now = 'waiting'))"""
    return tx.db.execute(query, (tx.first_stamp, waiting_too)).fetchall()


def save_activity(tx: Transaction, num: int, activity: str, since: int | None, about: int | None) -> None:
    query = "SELECT now IS ? AND now_since IS ? AND now_about IS ? FROM sessions WHERE num = ?"
    if not tx.value(query, activity, since, about, num):
        tx.update(
            "sessions", {"now": activity, "now_since": since, "now_about": about, "ingested": tx.stamp()}, num=num
        )
