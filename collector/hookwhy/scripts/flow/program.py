"""Analyse a program from its first line, following calls into its own functions and its project's modules.

A value that may come from anywhere else is not followed, so a read may be missed, and one that is found is a read of
the payload.
"""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice

from hookwhy.scripts.ending import UNKNOWN
from hookwhy.scripts.flow import builtins
from hookwhy.scripts.flow.control import DEBUGGING, Activation, State
from hookwhy.scripts.flow.expressions import Expressions
from hookwhy.scripts.flow.modules import own_module, parsed
from hookwhy.scripts.flow.output import exit_codes
from hookwhy.scripts.flow.values import (
    ANY,
    Closure,
    EnumMember,
    External,
    Followed,
    Items,
    Members,
    Namespace,
    Payload,
    ProgramInput,
    Values,
    as_json,
    concatenated,
    payload_in,
    text_of,
    union,
)
from hookwhy.scripts.python_code import dotted
from hookwhy.scripts.reading import ScriptText

_MOST_MODULES = 20
_MOST_LINES = 1000  # of one function, over all its calls
_SHORT = 8  # statements of a function that only passes its arguments on
_MAY_CATCH = re.compile(r"(?m)excepthook|uncaughtException|unhandledRejection|__exit__|^\s*@\w")  # other than by `try`
_DENIES = re.compile(r'ecision": "(?:deny|block)')
_RESOLVE = External("resolve")


@lru_cache(maxsize=128)
def walked(source: ScriptText, given: ProgramInput | None) -> Followed:
    if not (tree := parsed(source)):
        return Followed()
    program = _Program(source, given or ProgramInput())
    program.start(tree)
    reads = [each for each in program.reads if program.written.isdisjoint((each.path, (*each.path[:-1], UNKNOWN)))]
    reads = [each for each in reads if not (each.as_text and each.path in program.typed)]
    endings = [] if program.is_rerouted else program.output.finished()
    is_replied = any(_DENIES.search(each.streams[0]) for each in endings)  # that blocks whatever the status
    return Followed(reads, endings, () if is_replied else program.lost_exits, program.libraries)


class _Program(Expressions):
    def __init__(self, source: ScriptText, given: ProgramInput) -> None:
        super().__init__(source, given)
        self.entered: dict[ast.AST, int] = {}
        self.stack: list[ast.AST] = []
        self.promised: list[object] = []
        self.libraries: list[ScriptText] = []
        self.catching = int(_MAY_CATCH.search(source.text) is not None)
        self.logs_elsewhere = any(each in source.text for each in ("filename", "Handler", "stream="))
        self.modules: dict[str | None, Values] = {source.path: ANY}

    def start(self, tree: ast.Module) -> None:
        """Then the functions that no call was followed to, which a table or a framework may call."""
        self.run(tree.body)
        self.output.close()
        last, self.catching = self.output.last, 1
        while left := [each for node, each in self.defined.items() if node not in self.entered]:
            self.state, self.output.before = State.RUNNING, frozenset(self.output.endings)
            self.entered[left[0].node] = 0
            self.output.segment = replace(
                self.inner(False), is_muted=bool(left[0].node.args.args) and _is_short(left[0])
            )
            self.optional(partial(self.enter, left[0], [ANY] * len(left[0].node.args.args), {}))
        self.output.last = last

    def module(self, name: str) -> Values:
        source = own_module(name, self.frame.scope.file, self.is_python)
        if not source or not (tree := parsed(source)):
            return builtins.external(name, self.stdin)
        if source.path not in self.modules and len(self.modules) < _MOST_MODULES:
            exports = Members()
            self.libraries.append(source)
            self.dispatching |= {source.path} if "hook_event_name" in source.text else set()
            self.modules[source.path], holder = (exports,), Members({"exports": (exports,)})
            scope, outer = Namespace(source.path, names={"exports": (exports,), "module": (holder,)}), self.frame
            self.frame, segment, self.output.segment = Activation(scope), self.output.segment, self.inner(False)
            self.run(tree.body)
            self.frame, self.state, self.output.segment = outer, State.RUNNING, segment
            for each in holder.of["exports"]:
                exports.of = scope.names | exports.of | (each.of if isinstance(each, Members) else {})
        return self.modules.get(source.path, ANY)

    def call(self, node: ast.Call) -> Values | None:
        method = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        self.catching += method == "catch"
        owners = self.value(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        self.catching -= method == "catch"
        given, options = list(map(self.value, node.args)), {each.arg: self.value(each.value) for each in node.keywords}
        if method in builtins.TEXT_METHODS:
            self.use_as_text(owners)
        elif given and (dotted(node.func) in builtins.SEARCHES or method == "test"):
            self.use_as_text(given[:2][-1])
        elif given and dotted(node.func) in builtins.TESTS_TYPE:
            self.typed |= {each.path for each in given[0] if isinstance(each, Payload)}
        own = tuple(each for each in owners if isinstance(each, Members | External))
        functions = self.attribute(own, method) if method else owners
        for each in functions:
            if isinstance(each, Closure):
                return self.enter(each, given, options)
            if isinstance(each, Members) and each.is_class:
                instance = Members({**each.of, UNKNOWN: ANY}, is_class=True)
                for made in (*each.of.get("__init__", ()), *each.of.get("constructor", ())):
                    if isinstance(made, Closure):
                        self.enter(replace(made, instance=instance), given, options)
                return (instance,)
            if isinstance(each, External) and (result := self.external(each.name, given, options)):
                return result
        changed = given[0] if given and dotted(node.func) == "Object.assign" else owners
        if method in ("update", "setdefault", "assign") and (payload := payload_in(changed)):
            self.written.add((*payload.path, UNKNOWN))
        if method == "get" and given:
            return union(self.member(owners, given[0], isinstance(node.args[0], ast.Constant)), *given[1:2])
        return builtins.method_result(owners, method, given) or self.call_back(owners, method, given)

    def external(self, name: str, given: list[Values], options: dict[str | None, Values]) -> Values | None:
        if self.state is not State.RUNNING:
            return ANY
        first, stream = given[0] if given else (None,), (options.get("file") or options.get("fp") or ())[:1]
        if name == "json.dump":
            first, stream, name = as_json(first), given[1][:1] if given[1:] else stream, "print"
        elif name in builtins.LOGS and not self.logs_elsewhere:
            name = "console.error"
        elif name in builtins.PRINTS:
            first = concatenated(*[each for piece in given for each in ((" ",), piece)][1:])
        to_stderr = builtins.PRINTS.get(name, builtins.STREAMS.get(name.removesuffix(".write")))
        for each in stream:
            to_stderr = builtins.STREAMS.get(each.name) if isinstance(each, External) else None
        if to_stderr is not None and self.output.segment.file not in (None, self.file) and "{" not in text_of(first):
            return ANY  # a library's own warning
        if to_stderr is not None:
            self.output.write(
                concatenated(first, ("\n" * (name in builtins.PRINTS and "end" not in options),)), to_stderr
            )
        elif name in builtins.EXITS:
            if any(isinstance(each, EnumMember) for each in first):
                cause = "exits with a member of an `Enum`, which is not a number, so its status is 1"
                self.lose(self.line, cause, "Derive that class from `IntEnum`.")
            self.raised += exit_codes(first) if self.is_python and name != "os._exit" else ()
            self.output.exit(first)
            self.state = State.EXITED
        elif name == "require":
            return self.module(text_of(first))
        elif name == "os.getenv":
            return self.member(self.known["os.environ"], first, is_literal=True)
        elif name == _RESOLVE.name:
            self.promised += first
        elif name == "Promise" and isinstance(first[0], Closure):
            outer, self.promised = self.promised, []
            self.enter(first[0], [(_RESOLVE,), ANY], {})
            result, self.promised = union(self.promised), outer
            return result or ANY
        else:
            return builtins.function_result(name, given, options, self.stdin)
        return ANY

    def call_back(self, owners: Values, method: str, given: list[Values]) -> Values:
        """Enter the functions that are handed to one that is not followed. `stdin.on(…)` gives the stream again."""
        event, items = text_of(given[0]) if given else "", [i for e in owners if isinstance(e, Items) for i in e.of]
        for index, closure in ((index, each[0]) for index, each in enumerate(given) if isinstance(each[0], Closure)):
            if (method, index) == ("then", 0):
                owners = self.enter(closure, [owners], {})
            elif event in ("end", "close") and owners == self.stdin:
                self.enter(closure, [], {})
            else:
                segment, argument = self.inner(False), owners if event in ("data", "line") else union(items) or ANY
                segment.is_conditional = bool(items) and self.output.segment.is_conditional
                segment.is_muted |= method in ("catch", "then", "") or event.startswith(("error", "un", "SIG"))
                self.fork((partial(self.enter, closure, [argument], {}), segment), (lambda: None, self.inner(False)))
        return owners if method in ("on", "once", "then", "catch", "finally", "setEncoding") else ANY

    def enter(self, function: Closure, given: Sequence[Values], options: dict[str | None, Values]) -> Values:
        node, output = function.node, self.output
        self.entered[node] = self.entered.get(node, 0) + (node.end_lineno or node.lineno) - node.lineno + 1
        if node in self.stack or self.entered[node] > _MOST_LINES + (node.end_lineno or 0) - node.lineno:
            output.may_fail()
            return ANY
        if not self.is_running() or DEBUGGING.search(node.name):
            return ANY
        is_pinned = self.frame.is_pinned or (bool(given or options) and bool(node.name) and _is_short(function))
        outer, line, choice_line = self.frame, output.line, self.choice_line
        self.choice_line *= is_pinned
        self.frame = Activation(Namespace(function.scope.file, function.scope), is_pinned)
        self.pass_arguments(function, given, options)
        self.stack.append(node)
        self.run(node.body)
        self.stack.pop()
        frame, self.frame, output.line, self.choice_line = self.frame, outer, line, choice_line
        falls_off = (None,) * (self.state is State.RUNNING)
        output.before |= frame.before
        if self.state is State.RETURNED or frame.returned:
            if self.state is State.EXITED or len(frame.returned + falls_off) > 1:
                output.close()
                output.segment = replace(output.segment, endings=[], is_alone=True)
            self.state = State.RUNNING
        return union(frame.returned, falls_off) or ANY

    def pass_arguments(self, function: Closure, given: Sequence[Values], options: dict[str | None, Values]) -> None:
        spec, scope = function.node.args, self.frame.scope
        names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        if function.instance and (names[:1] in (["self"], ["cls"]) or not self.is_python):
            scope.names[names.pop(0) if self.is_python else "this"] = (function.instance,)
        defaults = dict(zip(reversed(names), reversed(spec.defaults), strict=False))
        defaults |= {each.arg: value for each, value in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if value}
        passed = options | dict(zip(names, given, strict=False))
        for name in (*names, *(each.arg for each in spec.kwonlyargs)):
            scope.names[name] = passed.get(name) or (ANY if None in options else self.value(defaults.get(name)))
        scope.given = set(scope.names)


def _is_short(function: Closure) -> bool:
    statements = (each for each in ast.walk(function.node) if isinstance(each, ast.stmt))
    return not any(islice(statements, _SHORT, None))
