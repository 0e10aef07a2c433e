"""Whether a rule written as `Tool(pattern)` covers a call. Permission rules and a handler's `if` have that form."""

import os
import re
from collections.abc import Mapping

from hookwhy.model.hooks import EventInfo

_RULE = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)
_WRAPPERS = re.compile(r"(?:(?:nohup|nice|timeout \S+|env(?: \w+=\S*)*) )*")


def meets_condition(
    rule: str, event: EventInfo, aliases: Mapping[str, tuple[str, ...]], wrappers: re.Pattern[str] = _WRAPPERS
) -> bool:
    """Whether a permission rule such as `Bash(git *)` certainly covers this call."""
    parts = _RULE.fullmatch(rule)
    if parts is None or event.tool is None:
        return False
    tool, pattern = parts.groups()
    if tool not in (event.tool, *aliases.get(event.tool, ())):
        return False
    if pattern in (None, "", "*"):
        return True
    if tool in ("Bash", "PowerShell"):
        lines = simple_commands(event.summary)
        forms = (event.summary, *lines, *(wrappers.sub("", line, 1) for line in lines))
        return any(_command_fits(pattern, form) for form in forms[len(lines) != 1 :])
    return _wildcard(pattern, event.summary) or _path_fits(pattern, event.summary, event.cwd or "/")


def may_meet_condition(rule: str, event: EventInfo) -> bool:
    """Whether a stored call, whose summary is one line and may be cut, leaves it open that the rule covered it."""
    is_unclear = re.search("[$`…]", event.summary) is not None
    return rule.partition("(")[0] == event.tool and (is_unclear or has_words_of(rule, event))


def has_words_of(rule: str, event: EventInfo) -> bool:
    return all(word in event.summary for word in re.split(r"[\s*:]+", rule.removesuffix(")").partition("(")[2]))


def simple_commands(text: str) -> list[str]:
    """Each command in a shell text, unquoted, as rules are compared with it."""
    from hookwhy.shell.parser import parse

    return [" ".join(word.text for word in command.words) for command in parse(text).commands]


def _command_fits(pattern: str, command: str) -> bool:
    if pattern.endswith((":*", " *")):
        stem = pattern[:-2]
        return _wildcard(stem, command) or _wildcard(f"{stem} *", command)
    return _wildcard(pattern, command)


def _wildcard(pattern: str, text: str) -> bool:
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), text, re.DOTALL) is not None


def _path_fits(pattern: str, path: str, folder: str) -> bool:
    """As in .gitignore, but ignoring case. `//` is the root of the file system and `~/` the home folder."""
    from pathspec import GitIgnoreSpec

    path = os.path.join(folder, path)
    if pattern.startswith(("//", "~/")):
        folder, pattern = "/" if pattern[0] == "/" else os.path.expanduser("~"), pattern[1:]
    try:
        spec = GitIgnoreSpec.from_lines([pattern.removeprefix("./").lower()])
        relative = os.path.relpath(path, folder)
    except (ValueError, re.error):
        return False
    return not relative.startswith("../") and spec.match_file(relative.lower())
