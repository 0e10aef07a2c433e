"""Find exports that are not plugins. OpenCode calls every export of a file, unless the default one is an object."""

import re
from pathlib import Path

from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.util.files import read_bounded

_LARGEST = 1 << 18
# A template can hold the text of another module.
_NOT_CODE = re.compile(r"""//.*|/\*(?s:.*?)\*/|(["'])(?:(?!\1)[^\\\n]|\\.)*\1|`(?:[^`\\]|\\(?s:.))*`""")
_MAY_BE_OBJECT = re.compile(r"\bas default\b|\bexport default (?!async\b|function\b|\()")
_VALUE = re.compile(r"""^export (?:const|let|var) (\w+)(?:: [^=\n]+)? = (?:["\d\[]|true\b|false\b|new [SM])""", re.M)
# A plugin is `async`, and takes OpenCode's context.
_HELPER = re.compile(r"^export function ([a-z]\w*)\((?!\s*(?:[{_)]|ctx|context|input))", re.M)


_NESTED_HOOK = re.compile(r"\btool: *\{\s*execute: *\{\s*(?:async +)?(before|after)\b")


def export_issue(path: Path) -> ConfigIssue | None:
    try:
        text = read_bounded(str(path), _LARGEST).decode(errors="replace")
    except (OSError, ValueError):
        return None
    code = _NOT_CODE.sub(lambda found: '""' * (found[0][0] != "/") + "\n" * found[0].count("\n"), text)
    if nested := _NESTED_HOOK.search(code):
        message = f"{path.name} nests `{nested[1]}` in `tool` and `execute`, which OpenCode takes for a new tool"
        fix, line = f'Write one key, "tool.execute.{nested[1]}".', code.count("\n", 0, nested.start()) + 1
        return ConfigIssue(ConfigIssueKind.BAD_SHAPE, message, fix, str(path), line)
    if _MAY_BE_OBJECT.search(code) or len(re.findall(r"^export (?!type|interface)", code, re.M)) < 2:
        return None
    if found := _VALUE.search(code):
        cause, off = "is not a function, and OpenCode loads no file with such an export", 1
    elif found := _HELPER.search(code):
        cause, off = "OpenCode calls as a plugin, and a result that is no object can keep it from starting", 0
    else:
        return None
    message, line = f"{path.name} exports `{found[1]}`, which {cause}", code.count("\n", 0, found.start()) + 1
    return ConfigIssue(ConfigIssueKind.BAD_SHAPE, message, "Export only plugins from this file.", str(path), line, off)
