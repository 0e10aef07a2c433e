"""Validate JSON replies as Codex does: one misplaced key or value invalidates the whole reply."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hookwhy.agents.codex.events import EVENTS
from hookwhy.agents.common.fields import text_at, value_at
from hookwhy.agents.common.reply import SPECIFIC, intent, plain_key
from hookwhy.agents.common.reply_issues import wrong_shape
from hookwhy.agents.common.value_types import ANYTHING, FLAG, TEXT, ValueType, one_of
from hookwhy.model.hooks import Effect, Json, ReplyIssue, ReplyIssueKind
from hookwhy.util.classes import dataclass
from hookwhy.util.text import one_line


@dataclass(frozen=True)
class _Object:
    keys: Mapping[str, "ValueType | _Object"]
    required: str | None = None


def _specific(**keys: ValueType | _Object) -> dict[str, _Object]:
    # Any event's name will do, not only the right one.
    name = ValueType("an event's name", lambda value: isinstance(value, str) and value in EVENTS)
    return {SPECIFIC: _Object({"hookEventName": name, **keys}, "hookEventName")}


_COMMON = {"continue": FLAG, "stopReason": TEXT, "suppressOutput": FLAG, "systemMessage": TEXT}
_BLOCK = {"decision": one_of("block"), "reason": TEXT}
_BEHAVIOUR = {"behavior": one_of("allow", "deny"), "message": TEXT, "interrupt": FLAG}
_SCHEMAS: dict[str, Mapping[str, ValueType | _Object]] = {
    "SessionStart": {**_COMMON, **_specific(additionalContext=TEXT)},
    "SubagentStart": {**_COMMON, **_specific(additionalContext=TEXT)},
    "UserPromptSubmit": {**_COMMON, **_BLOCK, **_specific(additionalContext=TEXT)},
    "PreToolUse": {
        **_COMMON,
        "decision": one_of("approve", "block"),
        "reason": TEXT,
        **_specific(
            additionalContext=TEXT,
            permissionDecision=one_of("allow", "deny", "ask"),
            permissionDecisionReason=TEXT,
            updatedInput=ANYTHING,
        ),
    },
    "PermissionRequest": {
        **_COMMON,
        **_specific(
            decision=_Object(_BEHAVIOUR | {"updatedInput": ANYTHING, "updatedPermissions": ANYTHING}, "behavior")
        ),
    },
    "PostToolUse": {**_COMMON, **_BLOCK, **_specific(additionalContext=TEXT, updatedMCPToolOutput=ANYTHING)},
    "PreCompact": _COMMON,
    "PostCompact": _COMMON,
    "Stop": {**_COMMON, **_BLOCK},
    "SubagentStop": {**_COMMON, **_BLOCK},
    "Interrupt": {"systemMessage": TEXT},
}
READ_REPLIES = frozenset(_SCHEMAS)
_STOP = '{"continue": false, "stopReason": "…"}'
REFUSALS = {
    **dict.fromkeys(
        ("UserPromptSubmit", "PostToolUse", "Stop", "SubagentStop"), '{"decision": "block", "reason": "…"}'
    ),
    **dict.fromkeys(("SessionStart", "PreCompact", "PostCompact"), _STOP),
    "PreToolUse": f'{{"{SPECIFIC}": {{"hookEventName": "PreToolUse", '
    '"permissionDecision": "deny", "permissionDecisionReason": "…"}}',
    "PermissionRequest": f'{{"{SPECIFIC}": {{"hookEventName": "PermissionRequest", '
    '"decision": {"behavior": "deny", "message": "…"}}}',
}
_DECISIVE = ("decision", "permissiondecision", "permission", "behavior", "hookspecificoutput")


def rejection(event: str, reply: Json) -> ReplyIssue | None:
    """Why Codex counts this reply as the hook's failure, if it does."""
    meant = intent(reply)
    issue = None
    if mismatch := next(_mismatches(_Object(_SCHEMAS[event]), reply, "", event), None):
        detail, fix, key = mismatch
        is_refusal = meant is Effect.BLOCKED and plain_key(key) in (*_DECISIVE, "reason") and event in REFUSALS
        issue = wrong_shape(detail, f"To refuse, print {REFUSALS[event]}." if is_refusal else fix)
    issue = issue or next(_unsupported(event, reply), None)
    return issue and replace(issue, message=f"{issue.message}, so Codex discarded the whole reply", meant=meant)


def uses_specific_output(reply: Json) -> bool:
    """On PreToolUse these keys take over, and the top-level decision is then not looked at."""
    keys = ("permissionDecision", "permissionDecisionReason", "updatedInput")
    return any(value_at(reply, SPECIFIC, key) is not None for key in keys)


def words_at(reply: Json, *path: str) -> str | None:
    return (text_at(reply, *path) or "").strip() or None


def _mismatches(schema: _Object, value: Json, prefix: str, event: str) -> Iterator[tuple[str, str, str]]:
    """Yield the message, fix and key of each schema violation."""
    for key, found in value.items():
        path, shape = prefix + one_line(key, 40), schema.keys.get(key)
        if shape is None:
            yield f'"{path}" is not a key of a {event} reply', _where_it_belongs(key, event), key
        elif found is None and shape is not FLAG:
            continue
        elif isinstance(shape, _Object) and isinstance(found, dict):
            yield from _mismatches(shape, found, f"{path}.", event)
        elif isinstance(shape, _Object) or not shape.accepts(found):
            words = "an object" if isinstance(shape, _Object) else shape.words
            yield f'"{path}" is {_show(found)} and has to be {words}', "Correct it, or leave it out.", key
    if schema.required and value.get(schema.required) is None:
        example = event if schema.required == "hookEventName" else "deny"
        yield f'"{prefix}{schema.required}" is missing', f'Add "{schema.required}": "{example}".', ""


def _where_it_belongs(key: str, event: str) -> str:
    top = _SCHEMAS[event]
    inner = specific.keys if isinstance(specific := top.get(SPECIFIC), _Object) else {}
    wanted = plain_key("updatedInput" if key == "tool_input" else key)
    for keys, where in ((top, "at the top level"), (inner, f'inside "{SPECIFIC}"')):
        if known := next((known for known in keys if plain_key(known) == wanted), None):
            return f'Write it as "{known}" {where}.'
    is_text = "additionalContext" in inner and re.search("message|context|text|content|prompt", wanted)
    return (
        f'If that is for the model, write it as "additionalContext" inside "{SPECIFIC}".'
        if is_text
        else "Leave it out."
    )


def _unsupported(event: str, reply: Json) -> Iterator[ReplyIssue]:
    """Yield the reasons why Codex refuses a reply that fits its schema."""
    refused: list[tuple[str, ...]] = []
    if event in ("PreToolUse", "PermissionRequest"):
        if reply.get("continue") is False:
            yield wrong_shape(f'"continue": false is not supported on {event}', f"Print {REFUSALS[event]}.")
        refused += [("stopReason",), ("suppressOutput",)]
        refused += [(SPECIFIC, "decision", key) for key in ("updatedInput", "updatedPermissions", "interrupt")]
    elif reply.get("continue") is False:
        return
    elif event == "PostToolUse":
        refused += [("suppressOutput",), (SPECIFIC, "updatedMCPToolOutput")]
    for path in refused:
        if (value := value_at(reply, *path)) is not None and value is not False:
            yield wrong_shape(f'"{".".join(path)}" is not supported on {event}', "Leave it out.")
    if event == "PreToolUse" and uses_specific_output(reply):
        yield from _unsupported_permission(reply)
    elif reply.get("decision") == "block" and not words_at(reply, "reason"):
        yield ReplyIssue(ReplyIssueKind.NO_REASON, 'the block has no "reason"', 'Add "reason": "…".')
    elif reply.get("decision") == "approve":
        yield wrong_shape('"decision": "approve" is not supported', "To let the call go on, print nothing.")
    elif event in ("PreToolUse", "PostToolUse") and not reply.get("decision") and reply.get("reason") is not None:
        yield wrong_shape('there is a "reason" and no "decision"', 'Add "decision": "block", or leave it out.')


def _unsupported_permission(reply: Json) -> Iterator[ReplyIssue]:
    decision = value_at(reply, SPECIFIC, "permissionDecision")
    rewrites = value_at(reply, SPECIFIC, "updatedInput") is not None
    if rewrites and decision != "allow":
        yield wrong_shape('"updatedInput" needs "permissionDecision": "allow"', "Add that, or leave it out.")
    elif decision == "allow" and not rewrites:
        detail = '"permissionDecision": "allow" is supported only together with "updatedInput"'
        yield wrong_shape(detail, 'Leave out "permissionDecision", or allow the call on PermissionRequest.')
    elif decision == "ask":
        yield wrong_shape('"permissionDecision": "ask" is not supported', "Deny the call, or print nothing.")
    elif decision == "deny" and not words_at(reply, SPECIFIC, "permissionDecisionReason"):
        fix = f'Add "permissionDecisionReason": "…" inside "{SPECIFIC}".'
        yield ReplyIssue(ReplyIssueKind.NO_REASON, 'the denial has no "permissionDecisionReason"', fix)
    elif decision is None:
        detail = 'there is a "permissionDecisionReason" and no "permissionDecision"'
        yield wrong_shape(detail, 'Add "permissionDecision": "deny", or leave it out.')


def _show(value: Any) -> str:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    return one_line(json.dumps(value, ensure_ascii=False), 40)
