"""Keys in an agent's settings that are outside its closed sets, and so do nothing."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches

from hookwhy.agents.common.closed_sets import Names
from hookwhy.agents.common.reply import plain_key
from hookwhy.util.text import one_line

# People leave notes under keys of their own, and settings that several agents share have each one's labels.
_NOTE = re.compile(
    r"[_$/#].*|x-.*|.*(?:comment|description|note)s?|name|id|label|title|version|statusMessage|.*Windows"
)
_OF_A_FILE = re.compile(r"/|\.[a-z({]")
_SYNONYMS = {
    **dict.fromkeys(("background", "runinbackground"), "async"),
    **dict.fromkeys(("matchers", "match", "tool", "tools", "pattern", "toolname"), "matcher"),
    **dict.fromkeys(("condition", "conditions", "when", "filter"), "if"),
    **dict.fromkeys(("timeoutms", "timeoutsec", "timeoutseconds"), "timeout"),
    **dict.fromkeys(("workingdirectory", "workingdir", "workdir"), "cwd"),
    **dict.fromkeys(("envvars", "environment"), "env"),
    "disablehooks": "disableAllHooks",
}


def is_note(key: str) -> bool:
    return _NOTE.fullmatch(key) is not None


def nearest_key(key: str, known: Names) -> str | None:
    plain = {plain_key(name): name for name in known}
    close = get_close_matches(plain_key(key), plain, 1, 0.88)
    meant = plain[close[0]] if close else _SYNONYMS.get(plain_key(key))
    return meant if meant in known else None


def ignored_keys(
    members: Mapping[str, object],
    known: Names | None,
    elsewhere: Names,
    move: str,
    wanted: Callable[[str, object, str], str],
) -> Iterator[tuple[str, str, str]]:
    """Yield each key with a message and a fix. `move` says where the keys of `elsewhere` belong.

    `wanted` says what is wrong with a value under the right key, which would then no longer be ignored.
    """
    for key, value in members.items() if known is not None else ():
        is_default = value in (None, "", [], {}) or (key, value) in (("enabled", True), ("disabled", False))
        if known is None or key in known or is_note(str(key)) or is_default:
            continue
        fix = "Remove it, and have the command do what it was meant to."
        if key == "pattern" and _OF_A_FILE.search(str(value)):  # as a matcher it would select no tool
            fix = "Remove it, and have the command check the path in its payload."
        elif meant := nearest_key(str(key), known):
            fix = f'Write "{meant}"{wanted(meant, value, str(key))}.'
        elif meant := nearest_key(str(key), elsewhere):
            fix = f'Put "{meant}" {move}{wanted(meant, value, str(key))}.'
        yield key, f'the key "{one_line(str(key), 40)}" is ignored here', fix
