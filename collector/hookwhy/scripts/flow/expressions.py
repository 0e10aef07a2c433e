"""Evaluate the expressions of a program, and find the fields of the payload that they read."""

import ast
import re
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import TypeGuard

from hookwhy.scripts.ending import UNKNOWN
from hookwhy.scripts.flow import builtins
from hookwhy.scripts.flow.control import Control
from hookwhy.scripts.flow.values import (
    ANY,
    Closure,
    EnumMember,
    External,
    FieldPath,
    FieldRead,
    Items,
    Members,
    Namespace,
    Payload,
    ProgramInput,
    Values,
    concatenated,
    is_known,
    payload_in,
    truth,
    union,
)
from hookwhy.scripts.reading import ScriptText


class Expressions(Control):
    def __init__(self, source: ScriptText, given: ProgramInput) -> None:
        super().__init__(source.path, source.arguments)
        self.is_python, self.stdin = source.language == "python", given.stdin
        self.reads: dict[FieldRead, None] = {}
        self.written: set[FieldPath] = set()
        self.typed: set[FieldPath] = set()  # the fields whose type it tests
        self.is_rerouted = False  # it has replaced its stdout
        self.defined: dict[ast.AST, Closure] = {}
        self.dispatching: set[str | None] = set()  # the libraries that ask which event it is
        self.choice_line = 0  # where the `a or b or c` starts that it is in: those reads stand in for each other
        arguments = (Members({str(index): each for index, each in enumerate(given.arguments, 1)} | {UNKNOWN: ANY}),)
        variables = (Members(dict(given.variables) | {UNKNOWN: ANY}),)
        self.known = {"sys.argv": arguments, "process.argv": arguments}
        self.known |= {"os.environ": variables, "process.env": variables}

    @abstractmethod
    def call(self, node: ast.Call) -> Values | None: ...

    @abstractmethod
    def module(self, name: str) -> Values: ...

    def value(self, node: ast.AST | None) -> Values:
        if self.frame.scope.file == self.file and not self.frame.is_pinned:
            self.line = getattr(node, "lineno", self.line)
        return self.take(partial(self.evaluate, node)) if node else ANY

    def evaluate(self, node: ast.AST) -> Values | None:
        match node:
            case ast.Constant(str(text)):
                return (text.encode(errors="replace").decode(),)  # an escape can spell half of a surrogate pair
            case ast.Constant(constant):
                return (constant,) if is_known(constant) else ANY
            case ast.Name(name):
                return scope.names[name] if (scope := self.frame.scope.owner(name)) else (External(name),)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner), name)
            case ast.Subscript(owner, ast.Slice()):
                return self.value(owner)
            case ast.Subscript(owner, key):
                return self.member(self.value(owner), self.value(key), isinstance(key, ast.Constant))
            case ast.Call():
                return self.call(node)
            case ast.Expr(inner) | ast.Await(inner) | ast.FormattedValue(inner):
                return self.value(inner)
            case ast.JoinedStr(parts):
                return concatenated(*map(self.value, parts))
            case ast.BoolOp(ast.Or()) | ast.BinOp(ast.BoolOp(), ast.Add()) | ast.BinOp(_, ast.Add(), ast.BoolOp()) if (
                not self.choice_line
            ):
                self.choice_line = self.line
                result, self.choice_line = self.evaluate(node), 0
                return result
            case ast.BinOp(left, ast.Add(), right):
                return concatenated(self.value(left), self.value(right))
            case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
                self.value(right)
                return (text.replace("%s", UNKNOWN).replace("%d", UNKNOWN),)
            case ast.BoolOp() | ast.IfExp() | ast.Compare() | ast.UnaryOp(ast.Not()):
                return self.logic(node)
            case ast.List(items) | ast.Tuple(items):
                return (Items([self.value(each)[0] for each in items]),)
            case ast.Dict(keys, values):
                members: dict[str, Values] = {}
                for field, each in zip(keys, map(self.entry, values), strict=True):
                    members |= {key_of(self.value(field)) or UNKNOWN: each} if field else builtins.spread(each)
                # Which event a library's branch is for is not followed.
                is_for_some = self.frame.scope.file in self.dispatching and self.output.segment.is_conditional
                return (Members(members | ({UNKNOWN: ANY} if is_for_some else {})),)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                for loop in loops:
                    self.loop(loop.target, self.value(loop.iter), loop.ifs)
                return (Items(list(self.value(item))),)
            case ast.Lambda():
                return ANY
        return self.definition(node)

    def entry(self, node: ast.expr) -> Values:
        """A variable that may be null is mostly tested before it is put in an object."""
        return tuple(each for each in self.value(node) if each is not None or isinstance(node, ast.Constant)) or ANY

    def logic(self, node: ast.AST) -> Values | None:
        found: list[Values] = []
        match node:
            case ast.IfExp(test, body, other):
                self.choose(test, lambda: found.append(self.value(body)), lambda: found.append(self.value(other)))
            case ast.BoolOp(operator, [first, *rest]):
                found.append(self.value(first))
                self.optional(lambda: found.extend(map(self.value, rest)))
                if isinstance(operator, ast.And):
                    return (
                        (False,)
                        if truth(found[0]) is False
                        else found[-1]
                        if truth(found[0])
                        else (*found[-1], UNKNOWN)
                    )
                kept = (each for values in found[:-1] for each in values if truth((each,)) is not False)
                return found[0] if truth(found[0]) else union(kept, found[-1])
            case ast.UnaryOp(_, operand):
                return None if (holds := truth(self.value(operand))) is None else (not holds,)
            case ast.Compare(left, [operator, *_], others):
                one, two, *_ = map(self.value, (left, *others))
                if isinstance(operator, ast.In | ast.NotIn) and (whole := payload_in(two)) and not whole.path:
                    self.member(two, one, isinstance(left, ast.Constant))
                elif isinstance(operator, ast.In | ast.NotIn) and not (key_of(one) or "key").isidentifier():
                    self.use_as_text(two)
                elif isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot) and all(map(is_known, one + two)):
                    is_same = isinstance(operator, ast.Eq | ast.Is)
                    return union((a == b) == is_same for a in one for b in two)
        return union(*found)

    def definition(self, node: ast.AST) -> Values | None:
        scope = self.frame.scope
        match node:
            case ast.Assign(targets, value):
                values = self.value(value)
                for each in targets:
                    self.options.note(each, value)
                    self.bind(each, values, declares=False)
                return values
            case ast.AnnAssign(target, _, value) | ast.NamedExpr(target, value):
                self.options.note(target, value)
                self.bind(target, values := self.value(value), declares=True)
                return values
            case ast.AugAssign(target, operator, value):
                values = concatenated(self.value(target), self.value(value))
                self.bind(target, values if isinstance(operator, ast.Add) else ANY, declares=False)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                closure = Closure(node, scope)
                if scope.file == self.file:
                    self.defined.setdefault(node, closure)
                self.store(scope, node.name, (closure,))
                return (closure,)
            case ast.ClassDef(name, bases, body=body):
                self.frame.scope = inner = Namespace(scope.file, scope)
                self.run(body)
                self.frame.scope = scope
                members = dict(inner.names)
                if list(map(self.value, bases)) == [(External("enum.Enum"),)]:
                    members = {key: (EnumMember({"value": values, UNKNOWN: ANY}),) for key, values in members.items()}
                self.store(scope, name, (Members(members, is_class=True),))
            case ast.Import(names):
                for alias in names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.store(scope, alias.asname or name, self.module(name))
            case ast.ImportFrom(name, names, level):
                module = self.module(prefix := "." * level + (name or ""))
                for alias in names:
                    inside = self.module(f"{prefix.rstrip('.')}.{alias.name}")
                    values = inside if isinstance(inside[0], Members) else self.attribute(module, alias.name)
                    self.store(scope, alias.asname or alias.name, values)
            case _:
                for child in ast.iter_child_nodes(node):
                    self.value(child)
        return None

    def bind(self, target: ast.AST, values: Values, declares: bool) -> None:
        scope = self.frame.scope
        match target:
            case ast.Name(name):
                is_outer = name in scope.outer or not (declares or self.is_python)
                self.store((is_outer and scope.owner(name)) or scope, name, values)
            case ast.Dict(keys, targets):
                for key, each in zip(keys, targets, strict=True):
                    self.bind(each, self.attribute(values, key_of(self.value(key)) or UNKNOWN), declares)
            case ast.MatchMapping(keys, patterns):
                for field, pattern in zip(keys, patterns, strict=True):
                    self.bind(pattern, self.member(values, self.value(field), is_literal=True), declares)
            case ast.MatchAs(pattern, name):
                self.bind(pattern or ast.Pass(), values, declares)
                self.store(scope, name or "_", values)
            case ast.Tuple(targets) | ast.List(targets):
                lists = [each.of for each in values if isinstance(each, Items) and len(each.of) == len(targets)]
                for index, each in enumerate(targets):
                    self.bind(each, union(items[index] for items in lists) or ANY, declares)
            case ast.Attribute(owner, name):
                self.assign(self.value(owner), name, values)
            case ast.Subscript(owner, index):
                self.assign(self.value(owner), key_of(self.value(index)) or UNKNOWN, values)

    def assign(self, owners: Values, key: str, values: Values) -> None:
        """An object keeps its earlier values too, except blanks, since the assignment may be under a condition."""
        for each in owners:
            if isinstance(each, Members):
                old = (one for one in each.of.get(key, ()) if one not in (None, "", ...))
                each.of[key] = union(old, (one for one in values if one is not None)) or ANY
            elif isinstance(each, Payload):
                self.written.add((*each.path, key))
            elif (each, key) in ((External("sys"), "stdout"), (External("console"), "log")):
                self.is_rerouted = True
            elif each == External("process") and key == "exitCode":
                self.output.exit(values)

    def attribute(self, owners: Values, name: str) -> Values:
        found: list[Values] = []
        if not self.is_python and name != "length" and (payload := payload_in(owners)) in owners:
            found.append(self.member((payload,), (name,), is_literal=True))
        for each in owners:
            if isinstance(each, Members):
                values = each.of.get(name, ANY)
                found.append(tuple(replace(one, instance=each) if _is_method(one, each) else one for one in values))
            elif isinstance(each, External) and f"{each.name}.{name}" in self.known:
                found.append(self.known[f"{each.name}.{name}"])
            else:
                found.append(builtins.attribute(each, name, self.stdin))
        return union(*found)

    def member(self, owners: Values, keys: Values, is_literal: bool) -> Values:
        key, payload = key_of(keys), payload_in(owners)
        is_key = key and not re.search(r"[\s/]", key)  # `in` tests a text too
        if is_key and key and payload in owners and payload and not payload.is_text and len(payload.path) < 4:
            is_shared = is_literal and self.frame.scope.file != self.file
            self.reads[FieldRead((*payload.path, key), self.file, self.choice_line or self.line, is_shared)] = None
            return (Payload((*payload.path, key)),)
        return union(*(each.of.get(key, ANY) if key and isinstance(each, Members) else ANY for each in owners))

    def use_as_text(self, values: Values) -> None:
        fields = [each for each in values if isinstance(each, Payload)]
        if len(fields) == len(fields[0].path if fields else "") == 1 and not fields[0].is_text:
            self.reads[FieldRead(fields[0].path, self.file, self.line, as_text=True)] = None


def key_of(values: Values) -> str | None:
    return str(values[0]) if len(values) == 1 and isinstance(values[0], str | int) and is_known(values[0]) else None


def _is_method(value: object, owner: Members) -> TypeGuard[Closure]:
    return owner.is_class and isinstance(value, Closure)
