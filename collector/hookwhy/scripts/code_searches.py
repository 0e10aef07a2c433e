"""Find text that Python or JavaScript searches for in a way that can never match."""

import ast
import re
from collections.abc import Iterator, Mapping

from hookwhy.scripts.python_code import dotted
from hookwhy.scripts.reading import ScriptText
from hookwhy.scripts.shell_logic import Clause

_PATTERN = re.compile(r"\A\*\.\w+\Z|[\w ]\.\* ?[\w|\\-]|\w\\s[+*]")  # a glob, or a regular expression
_READS_PATTERNS = re.compile(r"""["']\*\.?["']|fnmatch|match\(|gitignore|\\\*""")
_BACKSPACE = re.compile(r"\x08[a-zA-Z(]{2}|[a-zA-Z)]{2}\x08(?![\x08 ])")
_LOST_ESCAPE = re.compile(r"""\bRegExp\(\s*(["'`])(?:(?!\1)[^\\\n]|\\[^sdwb])*(\\[sdwb])""")
_NO_LETTERS = re.compile(r"\\[xu][0-9A-Fa-f]+|\\.|\[[^\]]*\]|\(\?P[<=]\w+")  # of the text that a pattern matches
_HAS_CHOICE = re.compile(r"\||\(\?|[A-Z)][?*]")
_SEARCHES = ("re.search", "re.match", "re.findall", "re.finditer", "re.compile")


def broken_searches(source: ScriptText, tree: ast.Module) -> Iterator[Clause]:
    if "RegExp" in source.text and (found := _LOST_ESCAPE.search(source.text)):
        cause = f"has `{found[2]}` in the string of a `RegExp`, which takes the backslash away"
        yield source.line_at(found.end()), cause, "Double the backslash, or write the pattern as `/…/`."
    nodes, values = list(ast.walk(tree)), dict[str, list[ast.expr]]()
    for node in nodes:
        match node:
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                values.setdefault(dotted(target), []).append(value)
    known = {name: each[0] for name, each in values.items() if name and len(each) == 1}
    literals: dict[ast.AST, list[ast.expr]] = {}  # what each use of a loop's variable stands for
    for loop, name, over in _loops(nodes):
        items = getattr(known.get(dotted(over), over), "elts", ())
        firsts = [next(iter(getattr(item, "elts", ())), item) for item in items]
        uses = [each for each in ast.walk(loop) if isinstance(each, ast.Name) and each.id == name]
        literals |= dict.fromkeys(uses, firsts) if name not in values else {}  # or it is changed on the way
    converts = "re.search" in source.text or "RegExp" in source.text or _READS_PATTERNS.search(source.text)
    for node in nodes:
        match node:
            case ast.Call(function, [wanted, *rest], options) if dotted(function) in _SEARCHES:
                is_lower = len(rest) == 1 and not options and _is_lower(rest[0], known)
                for line, each in _texts(literals.get(wanted, [wanted])):
                    yield from _as_expression(line, each, is_lower and dotted(function) != "re.compile")
            case (
                ast.Compare(wanted, [ast.In()], [text])
                | ast.Call(ast.Attribute(text, "includes"), [wanted])
                | ast.Compare(text, [ast.Eq() | ast.NotEq()], [wanted])
            ):
                for line, each in _texts(literals.get(wanted, [wanted])):
                    if _is_lower(text, known) and each != each.lower():
                        cause = f"looks for `{each[:40]}` in text that it has put in lower case, so it never finds it"
                        yield line, cause, "Write it in lower case."
                    elif wanted in literals and _PATTERN.search(each) and not converts:
                        cause = f"looks for the pattern `{each[:40]}` as plain text, so it never finds it"
                        yield line, cause, "Write plain text there, or match the list as patterns."


def _loops(nodes: list[ast.AST]) -> Iterator[tuple[ast.AST, str, ast.expr]]:
    """Yield each loop with its first variable and what it goes through."""
    for node in nodes:
        match node:
            case ast.For(target, over) | ast.GeneratorExp(_, [ast.comprehension(target, over)]):
                yield node, dotted(next(iter(getattr(target, "elts", ())), target)), over
            case ast.Call(ast.Attribute(over, "some" | "find"), [ast.FunctionDef(args=ast.arguments(args=[first]))]):
                yield node, first.arg, over


def _texts(items: list[ast.expr]) -> list[tuple[int, str]]:
    return [
        (each.lineno, each.value) for each in items if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]


def _is_lower(text: ast.expr, known: Mapping[str, ast.expr]) -> bool:
    """Whether it is the result of `lower`, with at most its spaces changed since."""
    match known.get(dotted(text), text):
        case ast.Call(ast.Attribute(inner, "strip" | "trim" | "split"), []) | ast.Call(
            ast.Attribute(ast.Constant(" "), "join"), [inner]
        ):
            return _is_lower(inner, {})
        case ast.Call(ast.Attribute(_, method)):
            return method in ("lower", "toLowerCase")
    return False


def _as_expression(line: int, pattern: str, is_lower: bool) -> Iterator[Clause]:
    if _BACKSPACE.search(pattern):
        yield (
            line,
            "has `\\b` in a pattern that is not a raw string, so it is a backspace",
            "Put `r` before the string.",
        )
    elif pattern.startswith("*"):
        cause = f"gives `re` the pattern `{pattern[:40]}`, which is a glob and raises an error"
        yield line, cause, "Write a regular expression, or use `fnmatch`."
    elif is_lower and not _HAS_CHOICE.search(plain := _NO_LETTERS.sub("", pattern)) and plain != plain.lower():
        cause = f"looks for `{pattern[:40]}` in text that it has put in lower case, so it never finds it"
        yield line, cause, "Write it in lower case, or add `re.IGNORECASE`."
