"""The two file locks: one for being the collector, one for writing a batch."""

import fcntl
import os
import time
from pathlib import Path

from hookwhy.capture.wake import collector_is_running
from hookwhy.config.home import Home


def acquire(path: Path, timeout: float) -> int | None:
    """Return a descriptor that holds the lock until it is closed, or None after `timeout` seconds."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + timeout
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
    # Writers test the lock by taking it for an instant, hence the short wait.
    if (descriptor := acquire(path, 0.05)) is not None:
        try:
            os.pwrite(descriptor, f"{os.getpid()} {descriptor}\n".ljust(24).encode(), 0)
        except OSError:
            os.ftruncate(descriptor, 0)  # a full disk: better no pid than an old one
    return descriptor


def collector_pid(home: Home) -> int | None:
    """Return the running collector's pid. The lock file may still name an earlier one, so it is checked."""
    for _ in range(50):
        if not collector_is_running(home):
            break
        try:
            pid, descriptor = map(int, home.collector_lock.read_bytes().split())
            if not os.path.isdir("/proc/self") or home.collector_lock.samefile(f"/proc/{pid}/fd/{descriptor}"):
                return pid
        except (OSError, ValueError):
            pass
        time.sleep(0.01)  # it has the lock and is about to write its pid
    return None
