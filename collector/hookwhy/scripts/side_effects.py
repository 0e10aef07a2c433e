"""Whether a script changes nothing, so that what it prints is its only purpose."""

import os
import re

from hookwhy.agents.common.closed_sets import names
from hookwhy.scripts.flow.results import followed
from hookwhy.scripts.reading import ScriptText, inline_code, joined
from hookwhy.shell.syntax import PIPE, STDERR, Command

_GIT_READS = "status|diff|log|show|branch|rev-parse|rev-list|ls-files"
_LOOKS = re.compile(
    r"(?:echo|printf|cat|jq|grep|rg|test|\[|exit|true|:|cd|read|set|head|tail|wc|tr|cut|sort|uniq|date|basename|dirname|"
    r"pwd|realpath|ls|stat|du|local|return|continue|break|shift|command -v|sed(?!.* -\w*i)|awk(?!.*(?:>|system))|"
    rf"find(?!.* -(?:exec|delete))|git(?: -C \S+)? (?:{_GIT_READS}))(?: .*)?|",
    re.DOTALL,
)
_NO_FILE = (None, PIPE, STDERR, "/dev/null")
# In Python or Node: a change to a file, a request, or code that is not in view.
_ACTS = re.compile(
    r"(?<!stdout\.)(?<!stderr\.)\b(?:write|append(?=File)|createWrite|mk|makedirs|unlink|rm|rename|copy|touch|"
    r"chmod|symlink|kill)\w*\(|\bos\.(?!path|environ|getenv|getcwd|listdir|walk)|\bjson\.dump\(|"
    r"""\bopen\w*\([^\n]*["'][wax]b?\+?["']|\b(?:fetch|eval|Bun|Deno)\b|\b(?:require|import)\((?!["'][^"']+["']\))"""
)
_STARTS = re.compile(
    rf"""\b(?:run|call|check_\w+|Popen|getoutput|exec\w*|spawn\w*|fork)\((?!\W*git\W+(?:{_GIT_READS})\b)"""
)
_IMPORTS = re.compile(
    r"""(?m)^\s*(?:from (\w*)[\w.]* import|import ([\w, ]+)$)|(?:require\(|from )["'](?:node:|[./]+/)?([\w@-]+)"""
)
_ONLY_COMPUTE = names(
    "__future__ collections dataclasses datetime fnmatch functools glob itertools json os pathlib re subprocess sys",
    "textwrap time typing child_process fs path process readline url",
)


def only_looks(source: ScriptText) -> bool:
    if source.shell:
        return all(_command_only_looks(each, source.shell.functions) for each in source.shell.commands)
    texts = (source, *followed(source).libraries)
    code, own = joined(texts), {os.path.basename(each.path or "").partition(".")[0] for each in texts}
    imported = {name for found in _IMPORTS.findall(code) for name in re.findall(r"[\w@-]+", "".join(found))}
    starts = imported & {"subprocess", "child_process"} and _STARTS.search(code)
    return bool(source.language) and imported <= _ONLY_COMPUTE | own and not (starts or _ACTS.search(code))


def _command_only_looks(command: Command, functions: frozenset[str]) -> bool:
    if command.stdout not in _NO_FILE:
        return False
    if code := inline_code(command):
        return only_looks(code)
    return command.name in functions or _LOOKS.fullmatch(" ".join(command.texts)) is not None
