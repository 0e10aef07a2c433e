"""The supervisor's end of the handshake file."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass

from hookwhy.model import Json
from hookwhy.text import now

_MEMORY = "/dev/shm"
_LONGEST_LINE = 1 << 20
_REREAD = 4096  # a file up to this size may have been written over with as many bytes


@dataclass(frozen=True)
class Note:
    """One line: a word, then either a JSON object or a message."""

    word: str
    at: int
    details: Json

    def text(self, key: str) -> str | None:
        value = self.details.get(key)
        return value if isinstance(value, str) and value else None

    @property
    def pid(self) -> int | None:
        value = self.details.get("pid")
        return value if isinstance(value, int) and 0 < value < 1 << 31 else None


class Inbox:
    def __init__(self, off_disk: bool) -> None:
        """Raises OSError if there is nowhere to put the file."""
        folder = _MEMORY if off_disk and os.access(_MEMORY, os.W_OK) else None
        self._descriptor, self.path = tempfile.mkstemp(prefix="hookwhy-handshake-", dir=folder)
        self._seen = b""
        self._taken = 0

    def read(self, last: bool = False) -> list[Note]:
        """The lines that are new. The `last` read takes a line with no end too."""
        status = os.fstat(self._descriptor)
        if not last and status.st_size == len(self._seen) > _REREAD:
            return []
        content = os.pread(self._descriptor, status.st_size, 0)
        if not content.startswith(self._seen):  # written with `>`, not `>>`
            self._taken = 0
        self._seen = content
        end = len(content) if last else content.rfind(b"\n") + 1
        lines, self._taken = content[self._taken : end].splitlines(), max(end, self._taken)
        return [_note(line[:_LONGEST_LINE].decode(errors="replace")) for line in lines if line.strip()]

    def close(self) -> None:
        os.close(self._descriptor)
        with suppress(OSError):
            os.unlink(self.path)


def _note(line: str) -> Note:
    word, _, rest = line.strip().partition(" ")
    try:
        details = json.loads(rest)
    except (ValueError, RecursionError):
        details = None
    if not isinstance(details, dict):
        details = {"message": rest.strip()}
    at, read_at = details.get("at"), now()
    return Note(word.rstrip(":"), at if isinstance(at, int) and 0 < at <= read_at else read_at, details)
