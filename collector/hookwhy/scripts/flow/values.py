"""The possible values of an expression. `Values` are alternatives, and text has `UNKNOWN` for each computed part."""

import ast
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field

from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.reading import ScriptText
from hookwhy.util.classes import dataclass

FieldPath = tuple[str, ...]
Values = tuple[object, ...]  # constants, and instances of the classes here
ANY: Values = (UNKNOWN,)
MOST_VALUES, _LONGEST_TEXT, _DEEPEST = 8, 2000, 4


@dataclass(frozen=True)
class Payload:
    path: FieldPath = ()
    is_text: bool = False  # stdin, or what was read from it


@dataclass(frozen=True)
class External:
    """Something from outside the project, by its dotted name."""

    name: str


@dataclass(eq=False)
class Members:
    """A dictionary, an object or a module. It has the key `UNKNOWN` once it may have keys that are not known."""

    of: dict[str, Values] = field(default_factory=dict)
    is_class: bool = False


class EnumMember(Members):
    """Of an `Enum` whose members are not numbers."""


@dataclass(eq=False)
class Items:
    """A list, with the first alternative of each item that it may have."""

    of: list[object] = field(default_factory=list)


@dataclass(eq=False)
class Namespace:
    file: str | None
    parent: "Namespace | None" = None
    names: dict[str, Values] = field(default_factory=dict)
    given: set[str] = field(default_factory=set)  # the parameters that still have the caller's value
    outer: set[str] = field(default_factory=set)  # declared `global` or `nonlocal`

    def owner(self, name: str) -> "Namespace | None":
        return self if name in self.names else self.parent and self.parent.owner(name)


@dataclass(frozen=True)
class Closure:
    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: Namespace
    instance: Members | None = None


@dataclass(eq=False)
class ReturnedCode:
    """A number that is returned straight after some output."""

    code: int
    endings: list[Ending]


@dataclass(frozen=True)
class FieldRead:
    path: FieldPath
    file: str | None
    line: int
    is_shared: bool = False  # by a library, which reads for other hooks too
    as_text: bool = False  # it is used as only text can be, and its type is never tested


@dataclass(frozen=True)
class ProgramInput:
    stdin: Values = (Payload(is_text=True),)
    arguments: tuple[Values, ...] = ()
    variables: tuple[tuple[str, Values], ...] = ()


@dataclass(frozen=True)
class Followed:
    """The results of analysing a program."""

    reads: Sequence[FieldRead] = ()
    endings: Sequence[Ending] = ()
    lost_exits: Sequence[tuple[int, str, str]] = ()  # each with its line, a clause about the hook, and the fix
    libraries: Sequence[ScriptText] = ()  # the modules that it has read


def union(*groups: Iterable[object]) -> Values:
    return tuple({(type(each), each): each for group in groups for each in group}.values())[:MOST_VALUES]


def is_known(value: object) -> bool:
    return UNKNOWN not in value if isinstance(value, str) else value is None or value is ... or isinstance(value, int)


def truth(values: Values) -> bool | None:
    """None unless all the alternatives agree."""
    found = {
        bool(each) and each is not ... if is_known(each) else (isinstance(each, str) and each != UNKNOWN) or None
        for each in values
    }
    return found.pop() if len(found) == 1 else None


def payload_in(values: Iterable[object]) -> Payload | None:
    flat = (inner for each in values for inner in (each.of if isinstance(each, Items) else [each]))
    return next((each for each in flat if isinstance(each, Payload)), None)


def text_of(values: Values) -> str:
    """The most informative alternative."""
    texts = [each if isinstance(each, str) else UNKNOWN for each in values]
    return max(texts, key=len, default=UNKNOWN)[:_LONGEST_TEXT]


def concatenated(*pieces: Values) -> Values:
    """The alternatives of one piece are kept where the others are blank, as in `reply + "\\n"`."""
    filled = [each for each in pieces if text_of(each).strip()]
    if (payload := payload_in(each for piece in pieces for each in piece)) and payload.is_text and len(filled) == 1:
        return (payload,)
    forks = [(each,) for each in filled[0]] if len(filled) == 1 else [()]
    texts = ("".join(text_of(fork if fork and each is filled[0] else each) for each in pieces) for fork in forks)
    return union(text.replace(UNKNOWN * 2, UNKNOWN)[:_LONGEST_TEXT] for text in texts)


def as_json(values: Values) -> Values:
    found = [each if isinstance(each, dict) else UNKNOWN for value in values for each in _plain(value, _DEEPEST)]
    return union(json.dumps(each, ensure_ascii=False) if each != UNKNOWN else each for each in found)


def _plain(value: object, depth: int) -> Iterator[object]:
    """An object gives as many forms as its member with the most, since they are mostly assigned together."""
    if not isinstance(value, Members) or UNKNOWN in value.of or not depth or len(value.of) > 20:
        yield value if isinstance(value, str) or is_known(value) else UNKNOWN
        return
    forms = {
        key: [form for each in values for form in _plain(each, depth - 1)][:MOST_VALUES]
        for key, values in value.of.items()
    }
    for index in range(max(map(len, forms.values()), default=1)):
        chosen = {key: each[min(index, len(each) - 1)] for key, each in forms.items() if each}
        yield {key: each for key, each in chosen.items() if each is not ...}
