"""One pass over the spool: read, store, commit, and only then delete. A kill at any point repeats harmless work."""

import json
import logging
import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from hookwhy.capture import spool
from hookwhy.capture.backlog import spool_names
from hookwhy.capture.reader import NewerFormatError, Progress, SpoolFile, UnreadableSpoolFileError, read_spool_file
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.pipeline import ingest
from hookwhy.ingest.records.sessions import dead_sessions
from hookwhy.ingest.service import stages
from hookwhy.ingest.service.deleting import Delete, deleting
from hookwhy.ingest.service.writer import Writer
from hookwhy.store.read.evidence import DROPPED_AT
from hookwhy.store.read.queries import meta
from hookwhy.store.write.sessions import mark_lost
from hookwhy.util.errors import HookwhyError
from hookwhy.util.files import make_private_folder
from hookwhy.util.text import make_id, now

log = logging.getLogger("hookwhy.collector")
log.addHandler(logging.NullHandler())

_BATCH_FILES = 2000  # a commit rewrites much of each index of ids, whatever its size
_BATCH_BYTES = 16 << 20
_TURN_SECONDS = 2  # for how long a backlog may keep the writer's lock
_PAYLOAD_WAIT = 500_000  # a run is shown without its payload only after this long


class Drain:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.home = writer, writer.home
        self._folder = str(self.home.spool)
        self._shown: dict[str, object] = {}  # how far each unfinished file had got when it was last stored

    def run(self, names: Iterable[str] | None = None, timeout: float = 60, deadline: float | None = None) -> int:
        """Store these files, or all. Return how many were not reached by `deadline` (on the monotonic clock)."""
        waiting = sorted(spool_names(self.home) if names is None else names, key=self._age, reverse=True)
        self._shown = {name: self._shown[name] for name in waiting if name in self._shown}
        deadline = math.inf if deadline is None else deadline
        while waiting and time.monotonic() < deadline:
            if files := list(self._read(waiting)):
                self._take_turn(files, waiting, timeout, deadline)
        return len(waiting)

    @property
    def unfinished(self) -> int:
        """How many stored records are still being written."""
        return len(self._shown)

    def run_periodic(self, timeout: float = 60) -> None:
        """Mark sessions whose process is gone as lost, and run each stage's periodic work."""
        with self.writer.locked(timeout) as db:
            dead = dead_sessions(db)
        if dead:
            self.run(timeout=timeout)  # their end events may have arrived just now
        with self.writer.batch(timeout) as batch:
            mark_lost(batch, dead)
            stages.after_batch(batch)
            stages.periodic(batch)

    def _age(self, name: str) -> str:
        """Return a sort key by time. A witness's file name has no time in it."""
        if name.startswith("w-"):
            with suppress(OSError):
                return f"{os.lstat(f'{self._folder}/{name}').st_mtime_ns // 1000:016}"
        return name

    def _read(self, waiting: list[str]) -> Iterator[SpoolFile]:
        """The next batch of files that have something new in them."""
        files = size = 0
        while waiting and files < _BATCH_FILES and size < _BATCH_BYTES:
            name = waiting.pop()
            try:
                file = read_spool_file(self._folder, name)
            except (FileNotFoundError, NewerFormatError):
                continue
            except UnreadableSpoolFileError as error:
                self._set_aside(name, str(error))
                continue
            if file.progress is not Progress.WRITING or (_is_showable(file) and self._shown.get(name) != _extent(file)):
                files, size = files + 1, size + file.length
                yield file

    def _take_turn(self, files: list[SpoolFile], waiting: list[str], timeout: float, deadline: float) -> None:
        """Store batches under the lock. Their files are deleted in the background, before the lock is released."""
        with self.writer.locked(timeout), deleting() as delete:
            deadline = min(deadline, time.monotonic() + _TURN_SECONDS)
            # These were read before the lock was taken. If one is gone by now, another writer has stored a later state.
            self._store_or_isolate([each for each in files if os.access(self._path(each), os.F_OK)], delete)
            while waiting and time.monotonic() < deadline:
                self._store_or_isolate(list(self._read(waiting)), delete)

    def _store_or_isolate(self, files: Sequence[SpoolFile], delete: Delete) -> None:
        if not files:
            return
        try:
            self._store(files, delete)
        except HookwhyError:
            raise
        except Exception as error:
            if len(files) == 1:
                # Only the type and the place: an exception's text may quote what was recorded.
                self._set_aside(files[0].name, f"storing it raised {describe(error)}")
                return
            for half in (files[: len(files) // 2], files[len(files) // 2 :]):
                self._store_or_isolate(half, delete)

    def _store(self, files: Sequence[SpoolFile], delete: Delete) -> None:
        with self.writer.batch() as batch:
            ingest(batch, (file for file in files if file.fields.kind in ("run", "witness")))
            for file in files:
                if not file.has_fields:
                    _count_dropped(batch, file.name)
                elif file.document is not None:
                    record = (make_id(file.name), file.fields.at, json.loads(file.document))
                    stages.store_document(batch, file.fields.kind or "", *record, file.progress)
            stages.after_batch(batch)
            batch.after_commit.append(lambda: self._release(files, delete))

    def _release(self, files: Sequence[SpoolFile], delete: Delete) -> None:
        for file in files:
            if file.progress is Progress.WRITING:
                self._shown[file.name] = _extent(file)
            else:
                self._shown.pop(file.name, None)
        delete([self._path(file) for file in files if file.progress is not Progress.WRITING])

    def _path(self, file: SpoolFile) -> str:
        return f"{self._folder}/{file.name}"

    def _set_aside(self, name: str, cause: str) -> None:
        log.warning("set aside spool file %a: %s", name, cause)
        with suppress(OSError):
            make_private_folder(self.home.set_aside)
            os.rename(self.home.spool / name, self.home.set_aside / name)


def describe(error: BaseException) -> str:
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" at {os.path.basename(frame.tb_frame.f_code.co_filename)}:{frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}{f' ({error})' if isinstance(error, sqlite3.Error) else ''}{place}"


def _is_showable(file: SpoolFile) -> bool:
    if file.fields.kind != "run":
        return file.document is not None
    payload = file.stream(spool.PAYLOAD)
    arrived = (payload.tail or payload.head)[-16:].rstrip().endswith(b"}")
    return arrived or abs(now() - file.fields.at) > _PAYLOAD_WAIT


def _extent(file: SpoolFile) -> object:
    return hash(file.document), file.fields.exited, [stream.size for stream in file.streams.values()]


def _count_dropped(batch: Batch, name: str) -> None:
    """Count an empty file as a dropped record. The recent names are kept so that none is counted twice."""
    recent = json.loads(meta(batch.db, "dropped names") or "[]")
    if name not in recent:
        batch.set_meta("dropped", (meta(batch.db, "dropped") or 0) + 1)
        batch.set_meta(DROPPED_AT, now())
        batch.set_meta("dropped names", json.dumps([*recent, name][-_BATCH_FILES:]))
