"""Checks on the JSON values in settings and replies, and the message for a value of the wrong type."""

import json
import shlex
from collections.abc import Callable, Iterator
from typing import Any

from hookwhy.util.classes import dataclass
from hookwhy.util.text import one_line


@dataclass(frozen=True)
class ValueType:
    """A check on a JSON value, with its description."""

    words: str
    accepts: Callable[[Any], bool]


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def one_of(*choices: str) -> ValueType:
    return ValueType(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


def optional(shape: ValueType) -> ValueType:
    return ValueType(shape.words, lambda value: value is None or shape.accepts(value))


ANYTHING = ValueType("anything", lambda _: True)
TEXT = ValueType("a string", lambda value: isinstance(value, str))
FLAG = ValueType("true or false", lambda value: isinstance(value, bool))
POSITIVE = ValueType("a number above 0", lambda value: is_number(value) and value > 0)
WHOLE = ValueType("a whole number", lambda value: type(value) is int and value >= 0)
POSITIVE_WHOLE = ValueType("a whole number above 0", lambda value: POSITIVE.accepts(value) and value % 1 == 0)
OBJECT = ValueType("an object", lambda value: isinstance(value, dict))
LIST = ValueType("a list", lambda value: isinstance(value, list))
TEXTS = ValueType("a list of strings", lambda value: isinstance(value, list) and all(isinstance(v, str) for v in value))
TEXT_TABLE = ValueType("an object of strings", lambda v: isinstance(v, dict) and TEXTS.accepts([*v.values()]))


_JOINED: dict[str, Callable[[list[str]], str]] = {"matcher": "|".join, "command": shlex.join}


def type_mismatch(key: str, value: Any, shape: ValueType) -> tuple[str, str]:
    """Return the message and the fix for a value that `shape` does not accept."""
    cause = f'"{key}" is {show_value(value)} and has to be {shape.words}'
    for candidate in _repairs(key, value):
        if shape.accepts(candidate):
            return cause, f"Write it as {show_value(candidate)}."
    return cause, f"Make it {shape.words}, or remove it."


def _repairs(key: str, value: Any) -> Iterator[Any]:
    if isinstance(value, str):
        if value in ("true", "false") or (value.replace(".", "", 1).isdecimal() and len(value) < 20):
            yield value == "true" if value.isalpha() else float(value) if "." in value else int(value)
        yield [value]
    elif isinstance(value, float) and 0 < value < 1e15:
        yield max(1, round(value))
    elif TEXTS.accepts(value) and key in _JOINED:
        yield _JOINED[key](value)


def show_value(value: Any) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str), 60)
