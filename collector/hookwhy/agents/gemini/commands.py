"""How Gemini CLI rewrites a hook's command before bash sees it.

When it loads its settings it puts variables' values into the text, with no regard for quotes. When it runs the
hook it does the same, shell-quoted, for a few names of its own.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

_VARIABLE = re.compile(r"\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})", re.ASCII)
_SPECIAL = re.compile(r"""([#!"$&'()*,:;<=>?@\[\\\]^`{|}])""")


def expand(command: str, loaded: Mapping[str, str], own: Mapping[str, str]) -> str:
    """A variable that is not in `loaded` is left for bash."""

    def value(match: re.Match[str]) -> str:
        found = loaded.get(match[1] or match[2])
        return match[0] if found is None else found or match[3] or ""

    command = _VARIABLE.sub(value, command)
    for name, text in own.items():
        command = command.replace(f"${name}", _quote(text))
    return command


def could_become(configured: str, ran: str) -> bool:
    """Whether some values of its variables would turn the one text into the other."""
    first, *middle = _fixed_parts(configured)
    if not middle:
        return configured == ran
    last, position = middle.pop(), len(first)
    for part in middle:
        if (position := ran.find(part, position)) < 0:
            return False
        position += len(part)
    return ran.startswith(first) and ran.endswith(last) and position <= len(ran) - len(last)


@lru_cache(maxsize=256)
def _fixed_parts(command: str) -> tuple[str, ...]:
    return tuple(_VARIABLE.split(command)[::4])


def _quote(text: str) -> str:
    if re.search(r'["\s\\]', text) and "'" not in text:
        return f"'{text}'"
    if re.search(r"""["'\s]""", text):
        return '"' + re.sub(r'(["\\$`!])', r"\\\1", text) + '"'
    return _SPECIAL.sub(r"\\\1", text) or "''"
