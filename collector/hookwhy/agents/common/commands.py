"""Compare a configured command with one that ran, in which the agent may have expanded variables."""

import re
from functools import lru_cache

from hookwhy.model.hooks import HookEntry

_VARIABLE = re.compile(r"\$\{[^}]*\}|\$\w+|(?<!\S)~(?=/)")
_WRAP = re.compile(r"hookwhy\S* wrap .*? -- ", re.DOTALL)
_UNQUOTE = str.maketrans("", "", "'\"\\")


def could_run_as(entry: HookEntry, command: str) -> bool:
    configured = entry.text
    if configured == command:
        return True
    first, *rest = literal_parts(configured)
    command = command.translate(_UNQUOTE).strip()
    if not rest or not "".join([first, *rest]).strip():
        return command == first
    position = len(first) if command.startswith(first) else -1
    for part in rest[:-1]:
        position = position if position < 0 else command.find(part, position)
        position += len(part) if position >= 0 else 0
    return position >= 0 and command[position:].endswith(rest[-1])


def look_alike(one: HookEntry, other: HookEntry) -> bool:
    """Whether a run of one hook could be taken for a run of the other."""
    if one.plugin_root != other.plugin_root and "$" in one.text and "$" in other.text:
        return False  # each names a file in its own folder
    return could_run_as(one, other.text) or could_run_as(other, one.text)


@lru_cache(maxsize=1024)
def literal_parts(configured: str) -> list[str]:
    """Return the parts of a configured command that variable expansion and `wrap` leave unchanged."""
    return _VARIABLE.split(_WRAP.split(configured, 1)[-1].translate(_UNQUOTE).strip())
