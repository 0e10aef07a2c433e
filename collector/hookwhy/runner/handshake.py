"""The handshake: lines that a worker appends to a file that its supervisor names.

A file, unlike a pipe, is still there after `npm` or `uv` has closed the descriptors, never blocks its writer, and
keeps what a dying process wrote. Workers import this module, so it imports next to nothing.
"""

import json
import os
from contextlib import suppress

HANDSHAKE_VARIABLE = "HOOKWHY_HANDSHAKE"
DEADLINE_VARIABLE = "HOOKWHY_READY_BY"  # seconds since the epoch


def send(path: str | None, word: str, **details: object) -> None:
    """Never raises, and leaves no file behind where the supervisor has gone."""
    if not path:
        return
    with suppress(OSError):
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        try:
            os.write(descriptor, f"{word} {json.dumps(details)}\n".encode())
        finally:
            os.close(descriptor)
