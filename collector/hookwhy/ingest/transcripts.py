"""Filling in recorded sessions from their transcripts: tokens, cost, and the hooks that no tap can see."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.transcripts import Tally, TranscriptReader, reader_type
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.traced import absorb
from hookwhy.ingest.transcript_file import TranscriptFile, size_of
from hookwhy.model import SessionState
from hookwhy.text import now, well_formed

# A row waits this long, so that the tap's record of the same run is always stored first.
SETTLING = 1_500_000
_LINGERING = 120_000_000  # agents go on writing after their last event


def upkeep(batch: Batch) -> None:
    query = """SELECT num, agent, transcript, state, last_at FROM sessions
        WHERE (state = 'live' OR ingested > ?) AND transcript NOT NULL AND NOT imported"""
    for session, name, transcript, state, last_at in batch.db.execute(query, (now() - _LINGERING,)).fetchall():
        path = Path(transcript)
        if (kind := _reader_type(name)) and path.is_absolute() and size_of(path):
            until = max(last_at, now() - SETTLING) if state == SessionState.LIVE else None
            for file in (path, *kind.companions(path)):
                with suppress(OSError):
                    _catch_up(batch, agents.for_record(name), kind, session, file, until)


@cache
def _reader_type(name: str) -> type[TranscriptReader] | None:
    return reader_type(agents.for_record(name))


def _catch_up(
    batch: Batch, agent: Agent, kind: type[TranscriptReader], session: int, path: Path, until: int | None
) -> None:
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
