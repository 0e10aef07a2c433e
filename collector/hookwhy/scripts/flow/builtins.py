"""The library functions and methods whose results are followed: those that read stdin, parse, or build text."""

import re

from hookwhy.scripts.ending import UNKNOWN
from hookwhy.scripts.flow.values import (
    ANY,
    External,
    Items,
    Members,
    Payload,
    Values,
    as_json,
    concatenated,
    is_known,
    payload_in,
    text_of,
    union,
)

STREAMS = {"sys.stdout": False, "process.stdout": False, "sys.stderr": True, "process.stderr": True}  # is it stderr
PRINTS = {"print": False, "console.log": False, "console.info": False, "console.error": True, "console.warn": True}
LOGS = ("logging.warning", "logging.error")  # to stderr, unless it is set up otherwise
EXITS = ("sys.exit", "exit", "quit", "os._exit", "SystemExit", "process.exit", "Deno.exit")
STDIN = ("sys.stdin", "process.stdin", "Bun.stdin", "Deno.stdin")
TEXT_METHODS = "lower strip split splitlines startswith endswith includes match toLowerCase trim startsWith".split()
SEARCHES = ("re.search", "re.match", "re.findall")
TESTS_TYPE = ("isinstance", "type", "hasattr")
_OPENS = re.compile(r"(?:.*\.)?(?:readFileSync|readFile|open)")
_KEEPS_TEXT = re.compile(
    r"str|String|Buffer\.(?:concat|from)|Response|Promise\.resolve|textwrap\.dedent|.*consumers\.text"
)
_SAME_TEXT = "read readline strip lstrip rstrip decode encode toString trim text stream buffer fd readable".split()


def function_result(name: str, given: list[Values], options: dict[str | None, Values], stdin: Values) -> Values | None:
    first = given[0] if given else ANY
    payload = payload_in(first)
    if name in ("json.load", "json.loads", "JSON.parse"):
        return (Payload(payload.path),) if payload and payload.is_text else ANY
    if name == "int" and all(type(each) is int for each in first):
        return first
    if name in ("typing.cast", "dict", "copy.deepcopy", "structuredClone") and given and payload_in(given[-1]):
        return given[-1]
    if name == "dict" and not given:
        return (Members({key or UNKNOWN: values for key, values in options.items()}),)
    if name in ("json.dumps", "JSON.stringify"):
        return as_json(first)
    if name == "input" or (_OPENS.fullmatch(name) and (first in ((0,), ("/dev/stdin",)) or first == stdin)):
        return stdin
    if name.endswith("createInterface") and isinstance(first[0], Members):
        return first[0].of.get("input")
    if _KEEPS_TEXT.fullmatch(name):
        return (
            (payload,) if payload and payload.is_text else ANY if payload and name.lower().startswith("str") else first
        )
    if name.endswith(("Error", "Exception")):
        return first
    for each in first if name == "Object.assign" else ():
        _gains_keys(each, given[1] if len(given) == 2 else ANY)
    return None


def method_result(owner: Values, name: str, given: list[Values]) -> Values | None:
    first, payload, text = given[0] if given else ANY, payload_in(owner), text_of(owner)
    lists = [each for each in (*owner, *first) if isinstance(each, Items)]
    if name in ("append", "push", "extend", "unshift", "add"):
        added = [inner for each in first[:1] for inner in (each.of if isinstance(each, Items) else [each])]
        for each in owner:
            if isinstance(each, Items):
                each.of = list(dict.fromkeys((*each.of, *added)))[:20]
        return ANY
    if name == "join" and lists:
        joint = first if lists[0] in owner else owner
        return concatenated(*[each for item in lists[0].of or ANY for each in (joint, (item,))][1:])
    if name in ("slice", "filter") and lists:
        return owner
    if payload and payload.is_text and name in (*_SAME_TEXT, "json"):
        return (Payload(payload.path, name != "json"),)
    if name in ("update", "setdefault", "pop"):
        for each in owner:
            _gains_keys(each, first if name == "update" else ANY)
    if name == "split" and len(owner) == len(first) == 1 and all(map(is_known, owner + first)) and text_of(first):
        return (Items(list(text.split(text_of(first)))),)
    if name == "format":
        return (re.sub(r"\{\w*\}", UNKNOWN, text).replace("{{", "{").replace("}}", "}"),)
    return owner if name in _SAME_TEXT and isinstance(owner[0], str) else None


def attribute(owner: object, name: str, stdin: Values) -> Values:
    """Of anything but an object of the program's own and the parsed payload."""
    if isinstance(owner, int) and name == "value":  # a member of an `IntEnum`
        return (owner,)
    if isinstance(owner, External) and len(owner.name) < 60:
        return external(f"{owner.name}.{name}", stdin)
    return (owner,) if isinstance(owner, Payload) and owner.is_text and name in _SAME_TEXT else ANY


def external(name: str, stdin: Values) -> Values:
    return stdin if name in STDIN else (External(name.removeprefix("node:")),)


def spread(values: Values) -> dict[str, Values]:
    """The members that `{...values}` gives."""
    return values[0].of if len(values) == 1 and isinstance(values[0], Members) else {UNKNOWN: ANY}


def _gains_keys(value: object, others: Values) -> None:
    if isinstance(value, Members):
        value.of |= {key: union(value.of.get(key, ()), each) for key, each in spread(others).items()}
