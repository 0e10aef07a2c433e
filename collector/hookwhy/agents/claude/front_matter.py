"""Parse the YAML front matter of a skill, a slash command or a subagent as Claude Code does."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import yaml

from hookwhy.agents.common.fields import text_at
from hookwhy.util.classes import dataclass

# The agent has YAML 1.2, in which `off`, `yes` and a date are strings and `1e2` is a number.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(?:0|[1-9][0-9]*)|0x[0-9a-fA-F]+",
    "float": r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?",
    "merge": "<<",
}
_TOP_LEVEL = re.compile(r"^([a-zA-Z_-]+): +(\S[^\r\n]*)", re.MULTILINE)
_NEEDS_QUOTES = re.compile(r"""(?!".*"$|'.*'$).*(?:[{}\[\]*&#!|>%@`]|: )""")


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def check_printable(self, data: str) -> None:
        """The agent takes any character."""


for _name, _pattern in _SCALARS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_name}", re.compile(rf"(?:{_pattern})\Z"), None)
_Loader.add_multi_constructor("!", lambda _loader, _tag, node: str(node.value))


@dataclass(frozen=True)
class FrontMatter:
    """Lines are counted from 0."""

    value: Any = None
    tree: Any = None
    error: str | None = None
    error_line: int = 0

    def line(self, path: Sequence[str | int]) -> int:
        node = self.tree
        for step in path:
            if node.id == "mapping":
                children = {key.value: child for key, child in node.value if key.id == "scalar"}
            else:
                children = dict(enumerate(node.value)) if node.id == "sequence" else {}
            if step not in children:
                break
            node = children[step]
        return int(node.start_mark.line)


def parse(text: str) -> FrontMatter:
    """After an error the agent tries once more, with spaces for tabs and the top-level values in quotes."""
    spaced = re.sub("[\x85\u2028\u2029]", " ", text).replace("\t", "  ")
    for attempt in (text, spaced, _quoted(spaced, lambda _: True)):
        found = _load(attempt)
        if not found.error and (attempt in (text, spaced) or not text_at(found.value, "hooks")):
            return found
    # An error that the second try gets past is to blame only if there is no other.
    remaining = _load(_quoted(spaced, lambda line: _load(line).error))
    return remaining if remaining.error else _load(spaced)


def _quoted(text: str, only: Callable[[str], object]) -> str:
    def quote(line: re.Match[str]) -> str:
        return f"{line[1]}: {json.dumps(line[2])}" if _NEEDS_QUOTES.match(line[2]) and only(line[0]) else line[0]

    return _TOP_LEVEL.sub(quote, text)


def _load(text: str) -> FrontMatter:
    try:
        value, tree = yaml.load(text, _Loader), yaml.compose(text, _Loader)
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, RecursionError) as error:
        # An unclosed quote or a line with no key is noticed only further on.
        is_late = "while scanning" in (getattr(error, "context", None) or "")
        line = getattr(getattr(error, "context_mark" if is_late else "problem_mark", None), "line", 0)
        return FrontMatter(error=str(getattr(error, "problem", None) or error), error_line=line)
    lines = text.split("\n")
    for _, node in tree.value if isinstance(tree, yaml.MappingNode) and not tree.flow_style else ():
        is_enclosed = getattr(node, "flow_style", False) or getattr(node, "style", None) in ('"', "'")
        further = lines[node.start_mark.line + 1 : node.end_mark.line + 1] if is_enclosed else ()
        if any(re.match(r"""[^\s\]}"'#]|["']\S""", line) for line in further):  # which PyYAML forgives
            return FrontMatter(error="a value goes on in a line that is not indented", error_line=node.start_mark.line)
    return FrontMatter(value, tree)
