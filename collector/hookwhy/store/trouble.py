"""The record that someone who names none most likely means: this project's latest block or failure."""

import os
import sqlite3

from hookwhy.store.filter import where
from hookwhy.store.queries import EVENTS, RUNS, SESSIONS
from hookwhy.store.records import Event, Run
from hookwhy.store.startups import STARTUPS, Startup


def latest_trouble(db: sqlite3.Connection, folder: str) -> Run | Event | Startup | None:
    """The project is the nearest folder, from `folder` upwards, in which something was recorded."""
    project = _project(db, folder)
    if project is None:
        return None
    found: list[Run | Event | Startup] = []
    sessions = [session.id for session in SESSIONS.select(db, "sessions.cwd = ? AND blocks + problems > 0", project)]
    if sessions:
        wanted = where("session", *sessions[-50:]) & where("is", "block", "problem")
        found += [*RUNS.page(db, wanted, limit=1), *EVENTS.page(db, wanted, limit=1)]
    found += STARTUPS.select(db, "startups.at = (SELECT max(at) FROM startups WHERE problem AND cwd = ?)", project)
    # A run is later than its event or as early, and comes first here, so it wins over the event that it decided.
    return max(found, key=lambda record: record.at, default=None)


def _project(db: sqlite3.Connection, folder: str) -> str | None:
    known = {row[0] for row in db.execute("SELECT cwd FROM sessions UNION SELECT cwd FROM startups")}
    while folder not in known:
        if folder == (folder := os.path.dirname(folder)):
            return None
    return folder
