"""Edit a payload: apply `--set KEY=VALUE`, and move its paths to another project."""

import json
from collections.abc import Sequence
from typing import Any

from hookwhy.model.hooks import Json
from hookwhy.util.errors import HookwhyError
from hookwhy.util.files import decode_text
from hookwhy.util.nesting import map_text, too_deep


class AssignmentError(HookwhyError):
    exit_code = 2


def decode(payload: bytes) -> Json | None:
    try:
        value = json.loads(decode_text(payload), strict=False)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and not too_deep(value) else None


def encode(payload: Json) -> bytes:
    """Encode on one line with no spaces, as agents do: hooks that grep their input depend on that."""
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def assign(payload: Json, assignments: Sequence[str]) -> list[str]:
    """Change `payload` in place, and return a note on each new key. A value is JSON unless it replaces text."""
    notes = []
    for assignment in assignments:
        path, text, is_json = parse_assignment(assignment)
        holder: Any = payload
        for depth, key in enumerate(path):
            slot = _slot(holder, key, ".".join(path[:depth]), assignment)
            is_new = isinstance(holder, dict) and slot not in holder
            old = None if is_new else holder[slot]
            if depth < len(path) - 1:
                holder[slot] = {} if old is None else old
                holder = holder[slot]
                continue
            holder[slot] = text if isinstance(old, str) and not is_json else _value(text)
            if is_new:
                inner = (f"{name}.{key}" for name, value in holder.items() if isinstance(value, dict) and key in value)
                meant = None if depth or isinstance(holder[slot], dict) else next(inner, None)
                hint = f" Did you mean {meant}?" if meant else ""
                notes.append(f"The payload had no {'.'.join(path)}; it is added.{hint}")
    return notes


def moved(value: Any, old: str, new: str) -> Any:
    """Replace the folder `old` with `new` in every string that is a path under it."""
    return map_text(value, lambda text: new + text[len(old) :] if f"{text}/".startswith(f"{old}/") else text)


def parse_assignment(assignment: str) -> tuple[list[str], str, bool]:
    key, equals, text = assignment.partition("=")
    path, is_json = key.removesuffix(":").split("."), key.endswith(":")
    if not equals or not all(path):
        raise AssignmentError(f"--set takes KEY=VALUE, as in tool_input.command=ls, not {assignment!r}")
    if is_json and _value(text) is text:
        raise AssignmentError(f"--set {key}= takes JSON, and {text!r} is not")
    return path, text, is_json


def _slot(holder: Any, key: str, where: str, assignment: str) -> str | int:
    name = assignment.partition("=")[0]
    if isinstance(holder, dict):
        return key
    if not isinstance(holder, list):
        raise AssignmentError(f"cannot set {name}: {where} is not an object")
    if not (key.isascii() and key.isdigit() and len(key) < 10 and int(key) < len(holder)):
        raise AssignmentError(f"cannot set {name}: {where} is a list of {len(holder)}, counted from 0")
    return int(key)


def _value(text: str) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return text if too_deep(value) else value
