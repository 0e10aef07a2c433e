"""JavaScript and TypeScript as Python's syntax tree, so that one walk serves all three.

A declaration becomes an `AnnAssign`, a destructuring pattern a `Dict` of targets, and a function a `FunctionDef` even
inside an expression. Syntax that has no counterpart becomes a `Set` of its parts, which has no value.
"""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_DEEPEST = 80
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": ...}
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\\n": ""}
_COMPARISONS = {"===": ast.Eq, "==": ast.Eq, "!==": ast.NotEq, "!=": ast.NotEq, "in": ast.In}
_TRANSPARENT = "parenthesized_expression await_expression as_expression satisfies_expression non_null_expression"
_FUNCTIONS = "function_declaration function_expression arrow_function method_definition"
_NAMES = "identifier this shorthand_property_identifier shorthand_property_identifier_pattern"
_BEYOND_THE_GRAMMAR = re.compile(r"typeof import\(|\bimport\([^()]*\)\.\w+[<\[]|export type \*|\busing \w+ =")
_NO_CODE = ("comment", "hash_bang_line", "interface_declaration", "type_alias_declaration", "type_annotation")


class _TooDeepError(Exception):
    pass


@lru_cache(maxsize=64)
def parse_javascript(text: str) -> ast.Module | None:
    """None for text that does not parse, or that is nested too deeply to be walked by recursion."""
    data = text.encode(errors="replace")
    root = _parser().parse(data).root_node
    try:
        return None if root.has_error else ast.Module(_Translation(data).block(root), [])
    except _TooDeepError:
        return None


def error_line(text: str) -> int | None:
    """The line of the first syntax error. None too for a text with syntax that the grammar is known to lack."""
    node = _parser().parse(text.encode(errors="replace")).root_node
    if not node.has_error or _BEYOND_THE_GRAMMAR.search(text):
        return None
    while inner := next((each for each in node.children if each.has_error), None):
        node = inner
    return node.start_point[0] + 1


def comment_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each comment, in order."""
    data = text.encode(errors="replace")
    left, byte, offset = [_parser().parse(data).root_node], 0, 0
    while left:
        if (node := left.pop()).type == "comment":
            start = offset + len(data[byte : node.start_byte].decode())
            byte, offset = node.end_byte, start + len(data[node.start_byte : node.end_byte].decode())
            yield start, offset
        left += reversed(node.named_children)


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_typescript

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_typescript.language_typescript()))


def _parts(node: "Node | None") -> list["Node"]:
    return [each for each in node.named_children if each.type not in _NO_CODE] if node else []


class _Translation:
    def __init__(self, data: bytes) -> None:
        self.data, self.depth = data, 0
        self.line_starts = [0, *(found.end() for found in re.finditer(b"\n", data))]

    def text(self, node: "Node | None") -> str:
        return self.data[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def block(self, node: "Node | None") -> list[Any]:
        is_list = node is not None and node.type in ("program", "statement_block", "else_clause", "class_body")
        return self.statements(_parts(node) if is_list else [node] if node else [])

    def statements(self, nodes: list["Node"]) -> list[Any]:
        made = (self.of(each) for each in nodes)
        flat = [inner for each in made for inner in (each if isinstance(each, list) else [each])]
        return sorted(flat, key=lambda each: not isinstance(each, ast.FunctionDef))  # declarations are hoisted

    def of(self, node: "Node | None") -> Any:
        if node is None:
            return ast.Constant(...)
        self.depth += 1
        if self.depth > _DEEPEST:
            raise _TooDeepError
        made = self.statement(node)
        made = self.expression(node) if made is None else made
        self.depth -= 1
        for each in made if isinstance(made, list) else [made]:
            if not hasattr(each, "lineno"):
                each.lineno = bisect_right(self.line_starts, node.start_byte)
                each.end_lineno = bisect_right(self.line_starts, node.end_byte)
        return made

    def statement(self, node: "Node") -> Any:
        field, parts = node.child_by_field_name, _parts(node)
        match node.type:
            case "lexical_declaration" | "variable_declaration" | "export_statement":
                return self.statements(parts)
            case "statement_block" | "expression_statement":
                return self.statements(parts)
            case "variable_declarator":
                return ast.AnnAssign(self.of(field("name")), ast.Constant(None), self.of(field("value")), 1)
            case "if_statement":
                branches = self.block(field("consequence")), self.block(field("alternative"))
                return ast.If(self.of(field("condition")), *branches)
            case "for_in_statement":
                items = self.of(field("right")) if self.text(field("operator")) == "of" else ast.Set([])
                return ast.For(self.of(field("left")), items, self.block(field("body")), [])
            case "for_statement" | "while_statement" | "do_statement":
                return ast.While(ast.Set(self.statements(parts[:-1])), self.block(field("body")), [])
            case "switch_statement":
                arms = (self.statements(_parts(each)) for each in _parts(field("body")))
                return ast.Match(self.of(field("value")), [ast.match_case(ast.MatchAs(), None, arm) for arm in arms])
            case "try_statement":
                body, handler, final = (self.block(each) for each in (field("body"), *map(_body, _clauses(node))))
                return ast.Try(body, [ast.ExceptHandler(None, None, handler)] * bool(field("handler")), [], final)
            case "return_statement":
                return ast.Return(self.of(parts[0]) if parts else None)
            case "throw_statement":
                return ast.Raise(self.of(parts[0]))
            case "class_declaration":
                return ast.ClassDef(self.text(field("name")), [], [], self.block(field("body")), [])
            case "import_statement":
                return self.imports(node)
        return None

    def imports(self, node: "Node") -> list[ast.AST]:
        """Each as a `require`."""
        module = ast.Call(ast.Name("require"), [self.of(node.child_by_field_name("source"))], [], lineno=1)
        targets: list[ast.expr] = []
        for each in _parts(_parts(node)[0]) if _parts(node)[0].type == "import_clause" else ():
            pairs = [[self.text(name) for name in _parts(one)] for one in _parts(each)]
            if each.type == "named_imports":
                targets.append(
                    ast.Dict([ast.Constant(p[0]) for p in pairs if p], [ast.Name(p[-1]) for p in pairs if p])
                )
            else:
                targets.append(ast.Name(self.text(each).split()[-1]))
        return [ast.Assign([target], module) for target in targets]

    def expression(self, node: "Node") -> Any:
        field, parts, kind = node.child_by_field_name, _parts(node), node.type
        if kind in _CONSTANTS:
            return ast.Constant(_CONSTANTS[kind])
        if kind in _NAMES.split():
            return ast.Name(self.text(node))
        if kind in _TRANSPARENT.split() and parts:
            return self.of(parts[0])
        if kind in _FUNCTIONS.split():
            return self.function(node)
        match kind:
            case "number" if re.fullmatch(r"\d{1,9}", self.text(node)):
                return ast.Constant(int(self.text(node)))
            case "string_fragment" | "property_identifier":
                return ast.Constant(self.text(node))
            case "escape_sequence":
                escape = self.text(node)
                code = int(escape[2:].strip("{}"), 16) if re.fullmatch(r"\\[ux]\{?[\da-fA-F]{2,5}\}?", escape) else 0
                return ast.Constant(chr(code) if code else _ESCAPES.get(escape, escape[1:]))
            case "string" if len(parts) == 1:
                return self.of(parts[0])
            case "string" | "template_string" | "template_substitution":
                return ast.JoinedStr([self.of(each) for each in parts])
            case "array" | "array_pattern":
                return ast.List([self.of(each) for each in parts])
            case "object" | "object_pattern":
                pairs = [self.member(each) for each in parts]
                return ast.Dict([key for key, _ in pairs], [value for _, value in pairs])
            case "member_expression":
                return ast.Attribute(self.of(field("object")), self.text(field("property")))
            case "subscript_expression":
                return ast.Subscript(self.of(field("object")), self.of(field("index")))
            case "call_expression" | "new_expression":
                function = self.of(field("function") or field("constructor"))
                return ast.Call(function, [self.of(each) for each in _parts(field("arguments"))], [])
            case "import":
                return ast.Name("require")
            case "assignment_expression":
                return ast.Assign([self.of(field("left"))], self.of(field("right")))
            case "augmented_assignment_expression" | "update_expression":
                return ast.AugAssign(self.of(parts[0]), ast.Add(), self.of(field("right")))
            case "assignment_pattern" | "object_assignment_pattern":
                return self.of(field("left"))
            case "ternary_expression":
                return ast.IfExp(*(self.of(field(name)) for name in ("condition", "consequence", "alternative")))
            case "unary_expression" if self.text(field("operator")) == "!":
                return ast.UnaryOp(ast.Not(), self.of(field("argument")))
            case "unary_expression" if self.text(field("operator")) == "typeof":
                return ast.Call(ast.Name("type"), [self.of(field("argument"))], [])
            case "binary_expression":
                return self.binary(self.of(field("left")), self.text(field("operator")), self.of(field("right")))
        return ast.Set(self.statements(parts))

    def binary(self, left: Any, operator: str, right: Any) -> ast.AST:
        if operator in ("||", "??", "&&"):
            return ast.BoolOp(ast.And() if operator == "&&" else ast.Or(), [left, right])
        if operator in _COMPARISONS:
            return ast.Compare(left, [_COMPARISONS[operator]()], [right])
        return ast.BinOp(left, ast.Add(), right) if operator == "+" else ast.Set([left, right])

    def member(self, node: "Node") -> tuple[Any, Any]:
        """The key is None for a spread."""
        field = node.child_by_field_name
        if node.type in ("spread_element", "rest_pattern"):
            return None, self.of(_parts(node)[0])
        if field("key"):
            return self.of(field("key")), self.of(field("value"))
        return ast.Constant(self.text(field("name") or field("left") or node)), self.of(node)

    def function(self, node: "Node") -> ast.AST:
        field = node.child_by_field_name
        body, names, defaults, unpacking = field("body"), [], [], []
        for index, each in enumerate(_parts(field("parameters")) or filter(None, [field("parameter")])):
            target = self.of(each.child_by_field_name("pattern") or each)
            names.append(ast.arg(target.id if isinstance(target, ast.Name) else str(index)))
            defaults.append(self.of(each.child_by_field_name("value")))
            if not isinstance(target, ast.Name):
                unpacking.append(ast.AnnAssign(target, ast.Constant(None), ast.Name(str(index)), 1))
        is_block = body is not None and body.type == "statement_block"
        statements = self.block(body) if is_block else [ast.Return(self.of(body))]
        arguments = ast.arguments([], names, None, [], [], None, defaults)
        return ast.FunctionDef(self.text(field("name")), arguments, [*unpacking, *statements], [])


def _clauses(node: "Node") -> tuple["Node | None", "Node | None"]:
    return node.child_by_field_name("handler"), node.child_by_field_name("finalizer")


def _body(clause: "Node | None") -> "Node | None":
    return clause.child_by_field_name("body") if clause else None
