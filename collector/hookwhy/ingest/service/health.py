"""The state of recording, as `status` and the console report it."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from hookwhy.capture.backlog import Backlog, measure
from hookwhy.config.home import Home
from hookwhy.config.options import Config, load_config
from hookwhy.ingest.service.locks import collector_pid
from hookwhy.store.read.queries import meta
from hookwhy.util.classes import dataclass
from hookwhy.util.text import count, iso


@dataclass(frozen=True)
class Health:
    home: Home
    config: Config
    collector_pid: int | None  # None is normal: it starts on demand
    store_error: str | None  # why the collector cannot store anything
    unwritable: str | None  # why nothing can be recorded at all
    run_stopped: str | None  # since when, and why, an agent under `hookwhy run` has gone unrecorded
    backlog: Backlog
    spool_full: bool
    dropped: int
    set_aside: int
    damaged: tuple[Path, ...]  # databases that were set aside
    database_bytes: int

    @property
    def warnings(self) -> list[str]:
        """Sentences about what is wrong, the most serious first."""
        found = [
            self.unwritable and f"Not recording: {self.unwritable}. Hooks still run.",
            self.spool_full and "Not recording: the spool is full. Hooks still run.",
            self.run_stopped,
            self.store_error and f"The collector cannot store records: {self.store_error}",
            *self.config.errors,
            self.dropped and f"{count(self.dropped, 'record')} could not be kept, because there was no room to write.",
            self.set_aside and f"{count(self.set_aside, 'unreadable spool file')} set aside in {self.home.set_aside}.",
            *(f"A damaged database was set aside as {path}." for path in self.damaged),
        ]
        return [warning for warning in found if isinstance(warning, str)]


def health(home: Home, db: sqlite3.Connection | None = None) -> Health:
    """Measure the state. Without `db`, the count of dropped records may be too low."""
    store_error, set_aside = None, 0
    with suppress(OSError):
        store_error = home.store_error.read_text("utf-8", errors="replace")
    with suppress(OSError):
        set_aside = len(list(home.set_aside.iterdir()))
    return Health(
        home=home,
        config=load_config(home),
        collector_pid=collector_pid(home),
        store_error=store_error,
        unwritable=_unwritable(home),
        run_stopped=_run_stopped(home),
        backlog=measure(home),
        spool_full=_size(home.spool_full) is not None,
        dropped=(_size(home.dropped) or 0) + ((meta(db, "dropped") or 0) if db else 0),
        set_aside=set_aside,
        damaged=tuple(sorted(home.root.glob("hookwhy.damaged-*.db"))),
        database_bytes=sum(_size(Path(f"{home.database}{suffix}")) or 0 for suffix in ("", "-wal")),
    )


def _unwritable(home: Home) -> str | None:
    folder = next(folder for folder in (home.spool, *home.spool.parents) if os.path.lexists(folder))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        return f"{folder} cannot be written"
    disk = os.statvfs(folder)
    return f"the disk that holds {folder} is full" if disk.f_blocks and not disk.f_bavail else None


def _run_stopped(home: Home) -> str | None:
    try:
        cause, since = (
            home.run_stopped.read_text("utf-8", errors="replace").strip(),
            home.run_stopped.stat().st_mtime_ns // 1000,
        )
    except OSError:
        return None
    return (
        f"An agent under `hookwhy run` is not recording since {iso(since)}: {cause or 'a hook ran unrecorded'}. "
        "Its hooks still run. Start it again with `hookwhy run`."
    )


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None
