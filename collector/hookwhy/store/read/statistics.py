"""Totals of runs and events under a filter.

Sessions, projects and agents are answered from the tallies that the database keeps. Any other filter is answered
from the rows that match it, in time proportional to their number.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence

from hookwhy.store.read.filter import Filter, later_than
from hookwhy.store.read.queries import EVENTS, RUNS, environment
from hookwhy.store.read.search import Compiled, compile_events, compile_runs, compile_sessions
from hookwhy.store.read.sql import Sql, all_of
from hookwhy.util.classes import dataclass

ABOUT_SESSIONS = ("agent", "project", "session")
ABOUT_EVENTS = (*ABOUT_SESSIONS, "since", "until", "tool", "mode", "event", "by")
_TOTALS = """sum(t.runs), sum(t.blocks), sum(failures), total(total_ms), sum(context_chars),
    max(t.last_at), total(waited_ms), sum(seen_chars)"""
_FEW_DURATIONS = "iif(count(*) > 10000, '[]', json_group_array(duration_ms) FILTER (WHERE duration_ms NOT NULL))"
_FROM_ROWS = """SELECT runs.session, identity, coalesce(name, '') AS event, coalesce(runs.snapshot, 0) AS snapshot,
    coalesce(entry, -1) AS entry, 1 AS runs, runs.effect IN ('blocked', 'stopped') AS blocks, failed AS failures,
    duration_ms * (NOT background) AS total_ms, coalesce(length(context), 0) AS context_chars,
    runs.at AS last_at, waited_ms, coalesce(length(model_saw), 0) AS seen_chars, duration_ms
    FROM {} CROSS JOIN events ON events.at = runs.event WHERE {}"""


@dataclass(frozen=True)
class RunTally:
    agent: str
    identity: int
    event: str
    snapshot: int  # 0 for none
    entry: int  # -1 for none
    runs: int
    blocks: int
    failures: int
    total_ms: float
    context_chars: int
    last_at: int
    waited_ms: float
    seen_chars: int
    sessions: tuple[int, ...]
    durations: tuple[float, ...] = ()  # all of them, if it was counted row by row and has few runs


@dataclass(frozen=True)
class EventTally:
    agent: str
    name: str
    subject: str
    snapshot: int
    events: int
    sessions: tuple[int, ...]  # the latest first


def only(wanted: Filter, keys: Sequence[str | None], keep: bool = True) -> Filter:
    return Filter(tuple(term for term in wanted.terms if (term.key in keys) == keep))


def session_scope(wanted: Filter, folders: Sequence[str] | None = None) -> Sql:
    """A condition on `sessions`."""
    condition = compile_sessions(only(wanted, ABOUT_SESSIONS)).where
    if folders is None:
        return condition
    return all_of([condition, Sql("sessions.cwd IN (SELECT value FROM json_each(?))", (json.dumps(list(folders)),))])


def run_rows(wanted: Filter) -> Sql:
    """Return a query with the columns of `run_tallies`, without the terms that `session_scope` applies."""
    if not only(wanted, ABOUT_SESSIONS, keep=False):
        return Sql("SELECT *, NULL AS duration_ms FROM run_tallies")
    return _matching("runs", compile_runs(wanted), _FROM_ROWS)


def recent_start(db: sqlite3.Connection, wanted: Filter, most: int) -> int | None:
    """Return the time after which totals read at most `most` runs and events, or None if the whole history does."""
    parts = ((RUNS, wanted), (EVENTS, only(wanted, ABOUT_EVENTS)))
    keys = (each.key_before_newest(db, part, most) for each, part in parts if only(part, ABOUT_SESSIONS, keep=False))
    return max(filter(None, keys), default=None)


def bounded(wanted: Filter, since: int | None) -> Filter:
    """Limit a filter that the tallies cannot answer."""
    return later_than(since) & wanted if since and only(wanted, ABOUT_SESSIONS, keep=False) else wanted


def run_tallies(db: sqlite3.Connection, wanted: Filter, scope: Sql) -> list[RunTally]:
    rows = run_rows(wanted)
    query = f"""SELECT agent, identity, event, snapshot, entry, {_TOTALS}, json_group_array(DISTINCT num),
        {_FEW_DURATIONS}
        FROM ({rows.text}) AS t CROSS JOIN sessions ON num = t.session WHERE {scope.text} GROUP BY 1, 2, 3, 4, 5"""
    found = [list(row) for row in db.execute(query, (*rows.params, *scope.params))]
    for row in found:
        row[-2:] = tuple(sorted(json.loads(row[-2]), reverse=True)), tuple(json.loads(row[-1]))
    return [RunTally(*row) for row in found]


def event_tallies(db: sqlite3.Connection, wanted: Filter, scope: Sql) -> list[EventTally]:
    rows, wanted = Sql("SELECT * FROM event_tallies"), only(wanted, ABOUT_EVENTS)
    if only(wanted, ABOUT_SESSIONS, keep=False):
        columns = "session, coalesce(name, '') AS name, coalesce(subject, '') AS subject, snapshot, 1 AS events"
        rows = _matching("events", compile_events(wanted), f"SELECT {columns} FROM {{}} WHERE {{}}")
    query = f"""SELECT agent, name, subject, coalesce(snapshot, 0), sum(t.events), json_group_array(DISTINCT num)
        FROM ({rows.text}) AS t CROSS JOIN sessions ON num = t.session WHERE {scope.text} GROUP BY 1, 2, 3, 4"""
    found = [list(row) for row in db.execute(query, (*rows.params, *scope.params))]
    for row in found:
        row[-1] = tuple(sorted(json.loads(row[-1]), reverse=True))
    return [EventTally(*row) for row in found]


def durations(db: sqlite3.Connection, wanted: Filter, tallies: Sequence[RunTally], most: int) -> list[float]:
    """Return the sorted durations of the newest `most` runs in these tallies."""
    found: list[float] = []
    for tally in sorted(tallies, key=lambda each: -each.last_at):
        if 0 < len(tally.durations) <= most - len(found):  # or a rare filter would be searched for again
            found += tally.durations
            continue
        which = Sql(
            "identity = ? AND coalesce(runs.snapshot, 0) = ? AND coalesce(entry, -1) = ? AND duration_ms NOT NULL"
            " AND (SELECT coalesce(name, '') FROM events WHERE at = runs.event) = ?",
            (tally.identity, tally.snapshot, tally.entry, tally.event),
        )
        if only(wanted, ABOUT_SESSIONS, keep=False):
            compiled = compile_runs(wanted)
            sessions = Sql("+session IN (SELECT value FROM json_each(?))", (json.dumps(tally.sessions),))
            narrowed = Compiled(all_of([compiled.where, which, sessions]), compiled.match)
            order = "runs_index.rowid" if compiled.match else "at"
            queries = [_matching("runs", narrowed, f"SELECT duration_ms FROM {{}} WHERE {{}} ORDER BY {order} DESC")]
        else:
            text = f"SELECT duration_ms FROM runs WHERE session = ? AND {which.text} ORDER BY at DESC"
            queries = [Sql(text, (session, *which.params)) for session in tally.sessions[:most]]
        for query in queries:
            if len(found) < most:
                found += (row[0] for row in db.execute(f"{query.text} LIMIT {most - len(found):d}", query.params))
    return sorted(found)


def session_lengths(db: sqlite3.Connection, tallies: Iterable[RunTally]) -> dict[int, float]:
    """Return the milliseconds from each session's first event to the end of its last hook run or event, by number.

    With no witness, those may be a small part of the session, so the life of the process that `run` started counts.
    """
    query = """SELECT num, max((last_at - started_at) / 1000.0, coalesce((SELECT (at - started_at) / 1000.0 + span_ms
        FROM runs WHERE session = num ORDER BY at DESC LIMIT 1), 0),
        coalesce((SELECT (coalesce(json_extract(diagnostic, '$.ended_at'), last_at) - at) / 1000.0 FROM startups
            WHERE id = startup AND (SELECT witnesses FROM events WHERE session = num ORDER BY at LIMIT 1) IS NULL), 0))
        FROM sessions WHERE num IN (SELECT value FROM json_each(?))"""
    return dict(db.execute(query, (json.dumps([num for tally in tallies for num in tally.sessions]),)))


def latest_versions(db: sqlite3.Connection) -> dict[str, str]:
    """Return the version of each agent in its latest session that has one."""
    query = "SELECT agent, agent_version, max(last_at) FROM sessions WHERE agent_version NOT NULL GROUP BY agent"
    return {agent: version for agent, version, _ in db.execute(query)}


def tallied_command(db: sqlite3.Connection, tally: RunTally) -> str:
    query = "SELECT command FROM runs WHERE session = ? AND identity = ?"
    return str(next(iter(db.execute(query, (tally.sessions[0], tally.identity))), [""])[0])


def latest_snapshots(db: sqlite3.Connection, scope: Sql) -> list[tuple[str, str | None, int | None, int | None]]:
    """Return the agent, the project and the latest snapshot and environment, for each agent and project in scope."""
    query = f"""SELECT agent, cwd, (SELECT snapshot FROM events WHERE session = num ORDER BY at DESC LIMIT 1),
        environment, max(last_at) FROM sessions WHERE NOT imported AND {scope.text} GROUP BY agent, cwd"""
    return [row[:4] for row in db.execute(query, scope.params)]


def session_place(db: sqlite3.Connection, session: int) -> tuple[str | None, int | None]:
    """Return a session's project and environment."""
    cwd, env = db.execute("SELECT cwd, environment FROM sessions WHERE num = ?", (session,)).fetchone()
    return cwd, env


def latest_environment(db: sqlite3.Connection, scope: Sql) -> dict[str, str]:
    """Return the recorded variables of the latest session in scope."""
    query = f"SELECT environment FROM sessions WHERE NOT imported AND {scope.text} ORDER BY last_at DESC LIMIT 1"
    row = db.execute(query, scope.params).fetchone()
    return environment(db, row[0]) if row else {}


def _matching(table: str, compiled: Compiled, template: str) -> Sql:
    source, condition = table, compiled.where
    if compiled.match:
        source = f"{table}_index CROSS JOIN {table} ON {table}.at = {table}_index.rowid"
        condition = all_of([condition, compiled.match.within(f"{table}_index MATCH ({{}})")])
    return Sql(template.format(source, condition.text), condition.params)
