"""The two file locks: one for being the collector, one for writing a batch."""

import fcntl
import os
import time
from pathlib import Path


def acquire(path: Path, patience: float) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another still had it after `patience` seconds."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return descriptor
        except BlockingIOError:
            if time.monotonic() >= deadline:
                os.close(descriptor)
                return None
            time.sleep(0.004)


def claim_collector(path: Path) -> int | None:
    # Writers test the lock by taking it for an instant, hence the patience.
    if (descriptor := acquire(path, 0.05)) is not None:
        try:
            os.pwrite(descriptor, f"{os.getpid()} {descriptor}\n".ljust(24).encode(), 0)
        except OSError:
            os.ftruncate(descriptor, 0)  # a full disk: better no pid than an old one
    return descriptor
