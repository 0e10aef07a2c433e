"""How Gemini CLI rewrites a hook's command before bash sees it.

When it loads its settings it puts variables' values into the text, with no regard for quotes. When it runs the
hook it does the same, shell-quoted, for a few names of its own.
"""

import re
from collections.abc import Mapping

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


def _quote(text: str) -> str:
    if re.search(r'["\s\\]', text) and "'" not in text:
        return f"'{text}'"
    if re.search(r"""["'\s]""", text):
        return '"' + re.sub(r'(["\\$`!])', r"\\\1", text) + '"'
    return _SPECIAL.sub(r"\\\1", text) or "''"
