"""Filling in recorded sessions from their transcripts: tokens, cost, and the hooks that no tap can see."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.transcripts import Tally, TranscriptReader, reader_type
from hookwhy.capture.backlog import spool_names
from hookwhy.home import Home
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.traced import absorb
from hookwhy.ingest.transcript_file import TranscriptFile, size_of
from hookwhy.text import now, well_formed

_SETTLING = 1_500_000
_LINGERING = 120_000_000  # agents go on writing after their last event


def upkeep(batch: Batch) -> None:
    query = """SELECT num, agent, transcript FROM sessions
        WHERE (state = 'live' OR ingested > ?) AND transcript NOT NULL AND NOT imported"""
    sessions = batch.db.execute(query, (now() - _LINGERING,)).fetchall()
    until = settled_until(batch.home) if sessions else 0
    for session, name, transcript in sessions:
        path = Path(transcript)
        if (kind := _reader_type(name)) and path.is_absolute() and size_of(path):
            for file in (path, *kind.companions(path)):
                with suppress(OSError):
                    _catch_up(batch, agents.for_record(name), kind, session, file, until)


def settled_until(home: Home) -> int:
    """Later rows have to wait, so that the tap's record of the same run is stored first."""
    at = now()
    return at - _SETTLING if spool_names(home) else at


@cache
def _reader_type(name: str) -> type[TranscriptReader] | None:
    return reader_type(agents.for_record(name))


def _catch_up(batch: Batch, agent: Agent, kind: type[TranscriptReader], session: int, path: Path, until: int) -> None:
    query = "SELECT seen, restart, tally FROM transcripts WHERE path = ?"
    seen, restart, tally = batch.db.execute(query, (well_formed(str(path)),)).fetchone() or (0, 0, "{}")
    size = size_of(path)
    if size is None or size == seen:
        return
    if size < seen:  # rewritten
        seen, restart, tally = 0, 0, "{}"
    file = TranscriptFile(path, kind(Tally(**json.loads(tally))), restart, seen)
    absorb(batch, agent, file.reader, file.read(until), whole=False)
    file.save(batch, session)
