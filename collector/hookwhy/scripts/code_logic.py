"""Python or JavaScript that cannot do what it is written to do, and a pattern that guards get wrong in any language."""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import islice

from hookwhy.scripts.code_searches import broken_searches
from hookwhy.scripts.flow.modules import parsed
from hookwhy.scripts.reading import ScriptText
from hookwhy.scripts.shell_logic import Clause

_FORCE = re.compile(r"""(?m)^(?=.*(?:grep|=~|\*|re\.|\.test| in )).*push.*--force(?:\\b)?[|)"'*/]""")
_STATE_BY_PID = re.compile(
    r"(?m)^(?:const )?(\w+) ?= ?(?!.*(?:session|\.tmp|\.lock|\|\|| or )).*(?:tmp|temp).*(?:os\.getpid\(\)|process\.pid)"
    r"(?s:.*?)(?:\bexists(?:Sync)?\(\1\)|\b\1\.exists\(\))(?!.*\s*\S*(?:remove|unlink|rm))"
)
_ADVISES_LEASE = re.compile(r"(?i)\b(?:use|using|prefer|consider|try)\b.{0,30}--force-with-lease")


def code_logic(source: ScriptText) -> Iterator[Clause]:
    advice = len(_ADVISES_LEASE.findall(source.text))
    is_suspect = 0 < advice == source.text.count("lease") - source.text.count("please") - source.text.count("release")
    if is_suspect and (
        (found := _FORCE.search(source.text)) and re.search(r"(?i)exit[ (][12]|deny|block", source.text)
    ):
        cause = "looks for `--force`, which also matches the `--force-with-lease` that it recommends"
        yield source.line_at(found.start()), cause, "Require a space or the end of the command after `--force`."
    if source.language and (found := _STATE_BY_PID.search(source.text)):
        cause = "looks for a file with its process id in the name, which is a new number in every run"
        yield source.line_at(found.start()), cause, "Name the file after the payload's `session_id`."
    if tree := parsed(source):
        yield from islice(_undefined(tree), 1) if source.language == "python" else ()
        yield from islice(broken_searches(source, tree), 1)


def _undefined(tree: ast.Module) -> Iterator[Clause]:
    """A name that is bound nowhere in the file. An annotation may never be evaluated."""
    nodes, bound = list(ast.walk(tree)), {*dir(builtins), "WindowsError", "unicode", "_"}
    for node in nodes:
        names = (getattr(node, each, None) for each in ("name", "asname", "arg", "rest"))
        bound |= {name.partition(".")[0] for name in names if isinstance(name, str)}
        bound |= {node.id} if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) else set()
    read = {each.id for each in nodes if isinstance(each, ast.Name)}
    if "*" in bound or read & {"globals", "exec", "NameError", "builtins"}:
        return
    annotations = (getattr(node, each, None) for node in nodes for each in ("annotation", "returns"))
    unused = {inner for each in annotations if each for inner in ast.walk(each)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id not in bound and node not in unused and node.id[:2] != "__":
            fix = {"true": "Write `True`.", "false": "Write `False`.", "null": "Write `None`."}.get(node.id)
            yield node.lineno, f"uses `{node.id}`, which it never imports or defines", fix or "Import or define it."
