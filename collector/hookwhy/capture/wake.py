"""Starting the collector on demand."""

import fcntl
import os
import sys
from contextlib import suppress

from hookwhy.home import Home

# `&` hands the collector to init, so that an agent which kills a hook's whole tree does not take it along.
# The environment is emptied because hooks inherit API keys.
DETACH = 'cd / && /usr/bin/env -i "$0" -I -m hookwhy.ingest "$1" </dev/null >/dev/null 2>&1 &'


def collector_is_running(home: Home) -> bool:
    try:
        with home.collector_lock.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError:
        return False
    return False


def wake_collector(home: Home) -> None:
    """Call this after writing to the spool, not before: a collector looks once more as it leaves."""
    if not collector_is_running(home):
        with suppress(OSError):
            argv = ["sh", "-c", DETACH, sys.executable, str(home.root)]
            os.waitpid(os.posix_spawn("/bin/sh", argv, {}, setsid=True), 0)
