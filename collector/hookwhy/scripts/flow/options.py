"""The conditions that hold only when a script is run by hand, or with arguments that its hook does not give."""

import ast
import re
from collections.abc import Sequence

from hookwhy.scripts.python_code import dotted


class Options:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = arguments
        self.holders = {"sys.argv", "process.argv", "argv"}  # the names that hold some of the arguments
        self.unset: set[str] = set()  # those that hold a condition which is ruled out

    def note(self, target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Name) and value:
            is_same = target.id == "argv" and any(dotted(each).endswith("argv") for each in ast.walk(value))
            self.holders = self.holders - {target.id} | (
                {target.id} if is_same or self._are_arguments(value) else set()
            )
            self.unset = self.unset - {target.id} | ({target.id} if self.rule_out(value) else set())

    def rule_out(self, test: ast.expr) -> bool:
        match test:
            case ast.BoolOp(operator, tests):
                return (any if isinstance(operator, ast.And) else all)(map(self.rule_out, tests))
            case (
                ast.Compare(ast.Constant(str(word)), [ast.In()], [given])
                | ast.Compare(given, [ast.Eq()], [ast.Constant(str(word))])
                | ast.Call(ast.Attribute(given, "includes"), [ast.Constant(str(word))])
            ):
                return self._are_arguments(given) and word not in self.arguments
            case ast.Compare(ast.Call(ast.Name("len"), [given]), [ast.Gt()], [ast.Constant(1)]):
                return dotted(given) == "sys.argv" and not self.arguments
            case ast.Call(function):
                return dotted(function) == "sys.stdin.isatty"
        if parsed := re.fullmatch(r"args\.(\w+)", name := dotted(test)):  # as argparse names an option
            return f"--{parsed[1].replace('_', '-')}" not in self.arguments
        return name in self.unset or name == "process.stdin.isTTY"

    def _are_arguments(self, node: ast.expr) -> bool:
        """`argv` or a part of it, with no default."""
        match node:
            case ast.Subscript(whole) | ast.Call(ast.Attribute(whole, "slice")) | ast.Call(ast.Name("set"), [whole]):
                return self._are_arguments(whole)
        return dotted(node) in self.holders
