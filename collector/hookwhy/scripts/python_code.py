"""Parsing a Python hook without running it."""

import ast
import re
import warnings
from collections.abc import Sequence
from functools import lru_cache

_DEEPEST = 100


@lru_cache(maxsize=64)
def parse_python(text: str) -> ast.Module | None:
    """None for text that does not parse, or that is nested too deeply to be walked by recursion."""
    try:
        tree = _parsed(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [tree]
    for _ in range(_DEEPEST):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    return None if level else tree


def python_error(text: str) -> SyntaxError | None:
    """The syntax error that hookwhy's own Python reports."""
    try:
        _ = parse_python(text) or _parsed(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return error if isinstance(error, SyntaxError) else None
    return None


def _parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text.removeprefix("\ufeff"))


def dotted(node: ast.AST) -> str:
    """`a.b.c` for such a name, and an empty string for any other expression."""
    if isinstance(node, ast.Attribute):
        return (owner := dotted(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _code(nodes: Sequence[ast.AST]) -> str:
    return "\n".join(map(ast.unparse, nodes))


def lost_exit(tree: ast.Module) -> tuple[str, str, int] | None:
    """An exit status of 2 that never leaves the script: the clause that says so, the fix and the line."""
    main = next((each for each in tree.body if isinstance(each, ast.FunctionDef) and each.name == "main"), None)
    in_main = _code([each for each in main.body if not isinstance(each, ast.FunctionDef)]) if main else ""
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and ast.unparse(node) == "main()" and re.search(r"return 2\b", in_main):
            return "returns 2 from `main` and does not exit with it", "Write `sys.exit(main())`.", node.lineno
        if not isinstance(node, ast.Try) or "exit(2)" not in _code(node.body).replace("main()", in_main):
            continue
        if node.finalbody and _code(node.finalbody[-1:]) == "sys.exit(0)":
            return "replaces its own `sys.exit(2)` in `finally`", "Exit 0 after that block.", node.finalbody[-1].lineno
        for last in (
            node.handlers[-1:] if not re.search(r"SystemExit|raise|exit\((?![01]?\))", _code(node.handlers)) else ()
        ):
            if last.type is None or dotted(last.type) == "BaseException":
                how = "`except BaseException`" if last.type else "a bare `except:`"
                return f"catches its own `sys.exit(2)` with {how}", "Write `except Exception:`.", last.lineno
    return None
