"""What OpenCode's log says of plugins that were imported, and then could not be started."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

_READ = 1 << 18  # from the end
_FAILED = re.compile(r'^timestamp=(\S+) .* message="failed to load plugin" path="?([^\s"]+)"? error="?(.*?)"?$', re.M)


def logged_failures(since: float, until: float) -> Iterator[tuple[str, str]]:
    """Each plugin with its error, between two times in milliseconds. All of a user's OpenCodes share one log."""
    folder = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    with suppress(OSError, ValueError), Path(folder, "opencode", "log", "opencode.log").open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _READ, 0))
        for when, plugin, error in _FAILED.findall(file.read(_READ).decode(errors="replace")):
            if since <= round(datetime.fromisoformat(when).timestamp() * 1000) <= until:
                yield plugin, error.replace('\\"', '"')
