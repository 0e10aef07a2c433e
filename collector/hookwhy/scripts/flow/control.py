"""Analyse statements: each branch of a condition is taken in turn, and their variables are merged."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from enum import Enum, auto
from functools import partial

from hookwhy.scripts.ending import Ending
from hookwhy.scripts.flow.options import Options
from hookwhy.scripts.flow.output import Output, Segment, exit_codes
from hookwhy.scripts.flow.values import (
    ANY,
    MOST_VALUES,
    Items,
    Namespace,
    Payload,
    ReturnedCode,
    Values,
    text_of,
    truth,
    union,
)
from hookwhy.scripts.python_code import dotted
from hookwhy.util.classes import dataclass
from hookwhy.util.messages import sounds_like_refusal

_IS_MAIN = re.compile(r"__name__|require\.main|import\.meta\.main|\.main$")
_STARTS_PROGRAM = re.compile(r"(?:.*\.)?(?:exec(?:File)?Sync|execAsync|check_call|check_output)|subprocess\.run")
DEBUGGING = re.compile(r"(?i)debug|verbose|trace$|dbg")
_NO_PROGRAM = re.compile(r"Timeout|NotFound|OSError|^Exception")
_IDLE = (ast.Return, ast.For, ast.Pass, ast.Assign, ast.AnnAssign)  # these leave a branch that only prints alone
_MAY_KEEP_EXIT = re.compile(r"SystemExit|raise|return (?![01N])|exit\([a-z]")  # in a handler
_MOST_STEPS, _DEEPEST = 50_000, 80
Way = Callable[[], object]


class State(Enum):
    RUNNING = auto()
    RETURNED = auto()
    EXITED = auto()


@dataclass
class Activation:
    """One call of a function, or a module while it loads."""

    scope: Namespace
    is_pinned: bool = False  # its output is told at the line of the call
    returned: Values = ()
    before: frozenset[Ending] = field(default_factory=frozenset)  # `Output.before` at its returns


class Control(ABC):
    def __init__(self, file: str | None, arguments: Sequence[str]) -> None:
        self.options = Options(arguments)
        self.file, self.output, self.state = file, Output(file), State.RUNNING
        self.frame = Activation(Namespace(file))
        self.steps = self.depth = 0
        self.inputs = 0  # how many values so far were stdin or an inner field of the payload
        self.line = 1  # of the expression in the script that is being followed
        self.catching = 0  # how many `try` blocks are open
        self.raised: list[int | None] = []  # the code of each `SystemExit` so far
        self.lost_exits: list[tuple[int, str, str]] = []
        self._undo: list[tuple[Namespace, str, Values | None]] = []

    @abstractmethod
    def value(self, node: ast.AST | None) -> Values: ...

    @abstractmethod
    def bind(self, target: ast.AST, values: Values, declares: bool) -> None: ...

    def is_running(self) -> bool:
        return self.state is State.RUNNING

    def store(self, scope: Namespace, name: str, values: Values) -> None:
        self._undo.append((scope, name, scope.names.get(name)))
        scope.names[name] = values or ANY
        scope.given.discard(name)

    def run(self, statements: Sequence[ast.AST]) -> None:
        for each in statements:
            if self.state is not State.RUNNING:
                return
            if self.frame.scope.file == self.file and not self.frame.is_pinned:
                self.output.line = getattr(each, "lineno", self.output.line)
            acts, segment = self.output.acts, self.output.segment
            self.take(partial(self.statement, each))
            segment.is_alone &= self.output.acts > acts or isinstance(each, _IDLE)

    def take(self, step: Callable[[], Values | None]) -> Values:
        """Analyse one step, unless the program is too long or too deep. Its effect is then unknown."""
        self.steps, self.depth = self.steps + 1, self.depth + 1
        if not (is_within := self.steps < _MOST_STEPS and self.depth < _DEEPEST):
            self.output.may_fail()
        values = step() if is_within else None
        self.depth -= 1
        self.inputs += any(isinstance(each, Payload) and (each.is_text or each.path[1:]) for each in values or ())
        return values or ANY

    def statement(self, node: ast.AST) -> None:
        match node:
            case ast.If(test, body, other):
                self.choose(test, partial(self.run, body), partial(self.run, other))
            case ast.For(target, items, body) | ast.AsyncFor(target, items, body):
                self.loop(target, self.value(items), body)
            case ast.While(test, body):
                self.value(test)
                self.optional(partial(self.run, body))
            case ast.Match(subject, cases):
                values = self.value(subject)
                for case in cases:
                    self.line = self.line if self.frame.is_pinned else getattr(case.pattern, "lineno", self.line)
                    self.bind(case.pattern, values, declares=True)
                self.optional(*(partial(self.run, each.body) for each in cases))
            case ast.Try():
                self.attempt(node)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for each in items:
                    self.bind(each.optional_vars or ast.Pass(), self.value(each.context_expr), declares=True)
                if any("redirect_std" in dotted(each) for item in items for each in ast.walk(item)):
                    self.fork((partial(self.run, body), Segment(False, is_muted=True)))
                else:
                    self.run(body)
            case ast.Return(result):
                self.give(self.value(result) if result else (None,))
            case ast.Raise(error):
                self.throw(self.value(error))
            case ast.Assert(test, error):
                self.choose(test, lambda: None, lambda: self.throw(self.value(error)))
            case ast.Global(names) | ast.Nonlocal(names):
                self.frame.scope.outer.update(names)
            case ast.Expr(ast.Call(ast.Name("main"))):
                if 2 in exit_codes(self.value(node)):
                    cause = "returns 2 from `main` and does not exit with it, so it never blocks"
                    self.lose(node.lineno, cause, "Exit with its result, as in `sys.exit(main())`.")
            case _:
                self.value(node)

    def lose(self, line: int, cause: str, fix: str) -> None:
        """Note an exit status that never leaves the script."""
        self.lost_exits += [(line, cause, fix)] * (self.frame.scope.file == self.file)

    def choose(self, test: ast.expr, if_true: Way, if_false: Way) -> None:
        """A test is decided only by a function's arguments: any other variable may have changed in a loop."""
        inputs = self.inputs
        holds, names = truth(self.value(test)), [dotted(each) for each in ast.walk(test)]
        if any(map(_IS_MAIN.match, names)):
            holds = self.frame.scope.file == self.file and (holds is not False)
            (if_true if holds else if_false)()
        elif holds is not None and {name for name in names if name} <= self.frame.scope.given:
            (if_true if holds else if_false)()
        else:
            outer = self.output.segment
            is_muted = outer.is_muted or self.options.rule_out(test) or any(map(DEBUGGING.search, names))
            is_about_input = self.inputs > inputs and not isinstance(test, ast.UnaryOp)
            if_true, if_false = self.narrowed(test, True, if_true), self.narrowed(test, False, if_false)
            taken = Segment(False, True, is_muted, is_about_input=is_about_input)
            self.fork((if_true, taken), (if_false, self.inner(outer.is_default)))

    def narrowed(self, test: ast.expr, holds: bool, way: Way) -> Way:
        """That branch, with only those values of the tested variable that can lead to it."""
        nodes = list(ast.walk(test))
        names = {each.id for each in nodes if isinstance(each, ast.Name)}
        is_pure = all(getattr(each.func, "attr", "") == "get" for each in nodes if isinstance(each, ast.Call))
        scope = self.frame.scope.owner(name := min(names)) if len(names) == 1 and is_pure else None
        if not scope or len(values := scope.names[name]) < 2:
            return way
        kept = []
        for each in values:
            scope.names[name] = (each,)
            kept += [each] * (truth(self.value(test)) is not (not holds))
        scope.names[name] = values

        def go() -> None:
            self.store(scope, name, tuple(kept))
            way()

        return go

    def inner(self, is_default: bool) -> Segment:
        return Segment(is_default, is_muted=self.output.segment.is_muted)

    def optional(self, *ways: Way) -> None:
        segment = replace(self.inner(False), is_conditional=self.output.segment.is_conditional)
        self.fork(*((way, replace(segment, endings=[])) for way in (*ways, lambda: None)))

    def fork(self, *ways: tuple[Way, Segment]) -> None:
        output, frame, outer = self.output, self.frame, self.output.segment
        start, is_pinned, lines = output.before, frame.is_pinned, (output.line, self.line)
        states, changes, before = set(), [], frozenset[Ending]()
        for way, segment in ways:
            mark, self.state, output.before, output.segment = len(self._undo), State.RUNNING, start, segment
            frame.is_pinned, segment.file = is_pinned and not segment.is_conditional, frame.scope.file
            way()
            output.close()
            changed = self._undone(mark)
            states.add(self.state)
            if self.state is State.RUNNING:
                before |= output.before
                changes.append(changed)
            elif self.state is State.RETURNED and (kept := {k: v for k, v in changed.items() if k[0] != frame.scope}):
                changes.append(kept)
        output.before, output.segment, frame.is_pinned, (output.line, self.line) = before, outer, is_pinned, lines
        self.state = min(states, key=lambda each: each.value)
        for scope, name in dict.fromkeys(key for each in changes for key in each):
            old = scope.names.get(name, ())
            self.store(scope, name, union(*(each.get((scope, name), old) for each in changes)))
        if State.RETURNED in states:  # what follows may not run with what came before
            output.close()
            output.segment = replace(outer, endings=[], is_alone=True)

    def _undone(self, mark: int) -> dict[tuple[Namespace, str], Values]:
        changed = {(scope, name): scope.names[name] for scope, name, _ in self._undo[mark:]}
        while len(self._undo) > mark:
            scope, name, old = self._undo.pop()
            scope.names[name] = old or ()
        return changed

    def loop(self, target: ast.AST, over: Values, body: Sequence[ast.AST]) -> None:
        """A loop over a short list of keys is unrolled, as in `for key in path.split(".")`."""
        items = [inner for each in over if isinstance(each, Items) for inner in each.of]
        items += [each for each in over if isinstance(each, Payload) and each.is_text]
        are_keys = 0 < len(items) <= MOST_VALUES and all(isinstance(e, str) and e.isidentifier() for e in items)
        for values in [(each,) for each in items] if are_keys else [union(items) or ANY]:
            self.bind(target, values, declares=True)
            self.optional(partial(self.run, body))

    def attempt(self, node: ast.Try) -> None:
        """A handler reports the hook's own failure, unless a program that the hook starts has failed."""
        calls = (each for statement in node.body[:4] if not hasattr(statement, "body") for each in ast.walk(statement))
        is_check = any(_STARTS_PROGRAM.fullmatch(dotted(each)) for each in calls)
        start, outer, earlier = self.output.before, self.output.segment, len(self.raised)
        first = len(self.output.endings)
        self.catching += bool(node.handlers)
        self.run(node.body)
        self.catching -= bool(node.handlers)
        raised = set(self.raised[earlier:])
        self.run(node.orelse)
        reached, self.output.before = self.state, self.output.before | start
        ways: list[tuple[Way, Segment]] = [(partial(setattr, self, "state", reached), self.inner(False))]
        for each in node.handlers:
            is_own = not is_check or any(_NO_PROGRAM.search(dotted(name)) for name in ast.walk(each.type or ast.Pass()))
            ways.append(
                (partial(self.handle, node, each, raised, first), Segment(False, True, outer.is_muted or is_own))
            )
        self.fork(*ways)
        if reached is not State.RUNNING and self.state is State.RUNNING:
            self.output.close()
            self.output.segment = replace(self.inner(False), is_muted=outer.is_muted)
        reached, self.state, later = self.state, State.RUNNING, len(self.raised)
        self.run(node.finalbody)
        if 2 in raised and self.raised[later:] == [0] and self.state is State.EXITED:
            cause = "replaces its own exit 2 in `finally`, so it never blocks"
            self.lose(node.finalbody[-1].lineno, cause, "Exit 0 after that block.")
        self.state = max(reached, self.state, key=lambda each: each.value)

    def handle(self, node: ast.Try, handler: ast.ExceptHandler, raised: set[int | None], first: int) -> None:
        """A handler for every exception replaces the exits in its `try`: those codes, and the endings from `first`."""
        earlier, kind = len(self.raised), dotted(handler.type) if handler.type else None
        self.run(handler.body)
        if kind in (None, "BaseException", "SystemExit") and 2 in self.raised[earlier:]:
            for each in (each for each in self.output.endings[first:] if each.exit_code):
                each.exit_code = 2
        if kind not in (None, "BaseException") or not raised or _MAY_KEEP_EXIT.search(_caught(node, handler)):
            return
        codes, how = set(self.raised[earlier:]), f"`except {kind}`" if kind else "a bare `except:`"
        fix = "Write `except Exception:`."
        if 2 in raised and codes <= {0, 1}:
            self.lose(handler.lineno, f"catches its own exit 2 with {how}, so it never blocks", fix)
        elif 0 in raised and codes == {2} and self.state is State.EXITED:
            self.lose(handler.lineno, f"catches its own exit 0 with {how}, and exits 2 in its place", fix)

    def give(self, values: Values) -> None:
        if self.state is not State.RUNNING:
            return
        if len(values) == 1 and type(code := values[0] or 0) is int and self.output.segment.endings:
            values = (ReturnedCode(code, self.output.segment.endings),) if values[0] is not False else values
        elif (codes := [each for each in values if type(each) is int and each]) and self.output.segment.endings:
            values = (ReturnedCode(codes[0], self.output.segment.endings), *values)
        is_failure = self.output.segment.is_muted and all(type(each) is int for each in values)
        self.frame.returned = union(self.frame.returned, () if is_failure else values)
        self.frame.before |= self.output.before
        self.state = State.RETURNED

    def throw(self, error: Values) -> None:
        if self.is_running() and not self.catching and sounds_like_refusal(text_of(error)):
            self.output.exit((text_of(error),))
        self.frame.before |= self.output.before if self.catching else frozenset()
        self.state = State.EXITED


def _caught(node: ast.Try, handler: ast.ExceptHandler) -> str:
    """The code of a handler, after the exceptions of all the handlers."""
    return "\n".join(map(ast.unparse, (*(each.type for each in node.handlers if each.type), *handler.body)))
