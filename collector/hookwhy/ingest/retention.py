"""The age and size limits, applied a little at a time so that ingestion never waits long."""

import time
from contextlib import suppress

from hookwhy.ingest.batch import Batch
from hookwhy.ingest.erase import DOCUMENT_TABLES, INDEXES, erase_documents, erase_events, tidy
from hookwhy.ingest.writer import Writer
from hookwhy.text import now

_EVENTS_A_STEP = 400
_PAGES_A_STEP = 2000
_CHECK_SECONDS = 5
_DAY = 86_400_000_000
_AGE_SLACK = 1 / 100  # erase in rounds, not a row a second: each round ends by rewriting the search index
_SIZE_TARGET = 0.9


class Retention:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._check_at = 0.0
        self._erasing = self._compacting = False

    def step(self) -> bool:
        """Do one short piece of work, if any is due. True if there is more."""
        if not (self._erasing or self._compacting) and time.monotonic() < self._check_at:
            return False
        self._check_at = time.monotonic() + _CHECK_SECONDS
        with self._writer.batch() as batch:
            was_erasing, self._erasing = self._erasing, self._erase(batch)
            if was_erasing and not self._erasing:
                tidy(batch)
            worked = self._erasing or was_erasing or self._compacting
            self._compacting = worked and (_compact(batch) or self._erasing)
            _expire_set_aside(batch)
        if worked and not self._compacting:
            with self._writer.locked() as db:
                db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return self._compacting

    def _erase(self, batch: Batch) -> bool:
        """Once a limit is passed, go on to somewhat below it."""
        days, limit = batch.config.retention_days, batch.config.retention_bytes
        tables = ("events", *DOCUMENT_TABLES)
        times = " UNION ALL ".join(f"SELECT ingested FROM {table}" for table in tables)
        oldest = [row[0] for row in batch.db.execute(f"{times} ORDER BY 1 LIMIT {_EVENTS_A_STEP}")]
        cutoff = now() - int(days * _DAY) if days else 0
        if oldest and limit and (excess := _used_bytes(batch) - limit * (_SIZE_TARGET if self._erasing else 1)) > 0:
            cutoff = max(cutoff, _enough(batch, oldest[-1], excess))
        elif not oldest or oldest[0] > cutoff - (
            0 if self._erasing or not days else min(days * _AGE_SLACK, 1 / 24) * _DAY
        ):
            return False
        cutoff = min(cutoff, oldest[-1])
        erase_events(
            batch, [row[0] for row in batch.db.execute("SELECT at FROM events WHERE ingested <= ?", (cutoff,))]
        )
        for table in DOCUMENT_TABLES:
            erase_documents(batch, table, "ingested <= ?", cutoff)
        return True


def _enough(batch: Batch, latest: int, excess: float) -> int:
    """How far to erase to win back about `excess` bytes: a few large records may be enough."""
    query = """SELECT ingested, 1000 + coalesce((SELECT min(size, 4194304) FROM payloads WHERE num = events.payload), 0)
        + (SELECT total(500 + min(stdout_size, 1048576) + min(stderr_size, 1048576)) FROM runs WHERE event = events.at)
        FROM events WHERE ingested <= ? ORDER BY ingested"""
    for ingested, size in batch.db.execute(query, (latest,)).fetchall():
        if (excess := excess - size) <= 0:
            return int(ingested)
    return latest


def _used_bytes(batch: Batch) -> int:
    pages, free, size = (
        batch.db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _compact(batch: Batch) -> bool:
    """Merge the index, which is what frees erased words, and give free pages back. True if there is more to do."""
    db, more = batch.db, False
    for index in INDEXES:
        before = db.total_changes
        db.execute(f"INSERT INTO {index} ({index}, rank) VALUES ('merge', -300)")
        more |= db.total_changes - before > 1
    for _ in range(min(db.execute("PRAGMA freelist_count").fetchone()[0], _PAGES_A_STEP)):
        db.execute("PRAGMA incremental_vacuum(1)").fetchall()
    return more or bool(db.execute("PRAGMA freelist_count").fetchone()[0])


def _expire_set_aside(batch: Batch) -> None:
    """Unreadable spool files were never masked, so they must not outlive the history."""
    if days := batch.config.retention_days:
        with suppress(OSError):
            for path in batch.home.set_aside.iterdir():
                if path.lstat().st_ctime < time.time() - days * 86_400:
                    path.unlink()
