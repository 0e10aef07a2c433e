"""Parsing a Python hook without running it."""

import ast
import warnings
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
