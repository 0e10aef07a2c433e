"""Parse a hook's reply, infer the decision that it intended, and detect malformed replies.

Nothing here decides a verdict. Each agent applies its own rules, and uses these to explain a reply that it ignored.
"""

import json
import re

from hookwhy.model.hooks import Effect, Json, Outcome, ReplyIssue, ReplyIssueKind, RunStatus
from hookwhy.util.classes import dataclass
from hookwhy.util.messages import SPACE, both_ends
from hookwhy.util.nesting import shallow
from hookwhy.util.text import one_line

SPECIFIC = "hookSpecificOutput"  # most agents nest the event's own part of a reply under this key
SPECIFIC_KEYS = (SPECIFIC, "hookEventName", "permissionDecision", "permissionDecisionReason", "additionalContext")

_MEANINGS = {
    **dict.fromkeys(("block", "blocked", "deny", "denied", "reject", "rejected"), Effect.BLOCKED),
    **dict.fromkeys(("allow", "allowed", "approve", "approved", "proceed"), Effect.ALLOWED),
    "ask": Effect.ASKED,
    "defer": Effect.DEFERRED,
}
_FLAGS = _MEANINGS | {"cancel": Effect.BLOCKED}  # as a value, "cancel" is a real answer to an elicitation
_DECISION_KEYS = frozenset({"decision", "permissiondecision", "permission", "behavior", "action", "status", "verdict"})
_REPLY_KEY = (
    r"(?i)(?:\b|_)(?:hook_?specific_?output|decision|permission_?decision|additional_?context|system_?message|continue)"
    r"""["']?\s*:"""
)
_DECISION = r"""(?i)(?:decision|permission|behavior)["']?\s*:\s*["']?(\w+)"""
_OBJECT_START = re.compile(r'\{\s*"')
_ATTEMPTS = 20


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


@dataclass(frozen=True)
class EmbeddedJson:
    """A reply with other text around it."""

    reply: Json
    before: str
    after: str


def trim(text: str) -> str:
    return text.strip(SPACE)


def parse_object(text: str) -> Json | None:
    """The JSON object that is the whole of `text`, white space aside."""
    text = trim(text)
    if not text.startswith("{"):
        return None
    try:
        reply: Json = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return shallow(reply)


def has_failed(outcome: Outcome) -> bool:
    return outcome.status is not RunStatus.EXITED or outcome.exit_code != 0


def excerpt(text: str) -> str:
    return f"`{one_line(text, 60)}`"


def plain_key(key: str) -> str:
    """A key without the differences of spelling between agents."""
    return key.replace("_", "").replace("-", "").lower()


def intent(reply: Json, depth: int = 3) -> Effect | None:
    """The decision that a reply was meant to express, in any agent's spelling and at any level."""
    if reply.get("continue") is False:
        return Effect.STOPPED
    found = []
    for key, value in reply.items():
        plain = plain_key(key)
        if isinstance(value, str) and plain in _DECISION_KEYS:
            found.append(_MEANINGS.get(value.lower()))
        elif isinstance(value, bool) and _FLAGS.get(plain) is (Effect.BLOCKED if value else Effect.ALLOWED):
            found.append(Effect.BLOCKED)
        elif isinstance(value, dict) and depth and plain in ("hookspecificoutput", "decision"):
            found.append(intent(value, depth - 1))
    strongest = (Effect.STOPPED, Effect.BLOCKED, Effect.DEFERRED, Effect.ASKED, Effect.ALLOWED)
    return next((effect for effect in strongest if effect in found), None)


def intent_in_text(text: str) -> Effect | None:
    """Like `intent`, for text that does not parse."""
    words = (_MEANINGS.get(match[1].lower()) for match in re.finditer(_DECISION, both_ends(text)))
    return next(filter(None, words), None)


def find_embedded(text: str) -> EmbeddedJson | None:
    """The first object in `text` that looks like a hook's reply."""
    text, position = both_ends(text), 0
    for _ in range(_ATTEMPTS):
        if not (start := _OBJECT_START.search(text, position)):
            return None
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.end())  # the inner objects of a broken reply are not replies
        except (ValueError, RecursionError):
            return None
        else:
            before, after = text[: start.start()], text[position:]
            if any(re.match(_REPLY_KEY, f"{key}:") for key in value) and not _is_quoted(before, after):
                return EmbeddedJson(value, trim(before), trim(after))
    return None


def _is_quoted(before: str, after: str) -> bool:
    """Whether what stands between these is an example in prose: within a sentence, or after one that introduces it."""
    is_inside = before.rpartition("\n")[2].strip() and re.match(r"[`'\"]? +[a-z]|`", after)
    is_introduced = re.search(r"\w \w+:\s*\n(?:```\w*\n)?\Z", before[-200:]) and trim(after).strip("`")
    return bool(is_inside or is_introduced)


def malformed_reply(text: str, stream: str = "stdout") -> ReplyIssue | None:
    """Explain why `text`, which `parse_object` refused, is a malformed reply. None if it is plain text."""
    text = trim(text)
    if "{" not in text:
        return None
    if (embedded := find_embedded(text)) and (embedded.before or embedded.after):
        where, extra = ("before", embedded.before) if embedded.before else ("after", embedded.after)
        return ReplyIssue(
            ReplyIssueKind.TEXT_AROUND_JSON,
            f"{excerpt(extra)} came {where} the JSON on {stream}",
            f"Print one JSON object and nothing else on {stream}; send other output to "
            + ("stderr." if stream == "stdout" else "a file."),
            meant=intent(embedded.reply),
        )
    if not text.startswith("{") or not (re.search(_REPLY_KEY, both_ends(text)) or text.endswith("}")):
        return None
    return ReplyIssue(
        ReplyIssueKind.BROKEN_JSON,
        f"the JSON on {stream} {_breakage(text)}",
        "Build the reply with a JSON library or `jq -n`, which also escapes quotes and line breaks in it.",
        meant=intent_in_text(text),
    )


def reply_on_stderr(stderr: str) -> ReplyIssue | None:
    """For an agent that reads replies from stdout only."""
    embedded = find_embedded(stderr) if "{" in stderr else None
    if embedded is None or (meant := intent(embedded.reply)) is None:
        return None
    return ReplyIssue(
        ReplyIssueKind.WRONG_STREAM, "the JSON reply is on stderr", "Print the reply on stdout.", meant=meant
    )


def _breakage(text: str) -> str:
    try:
        _DECODER.decode(text)
    except json.JSONDecodeError as error:
        if error.pos >= len(text) or error.msg.startswith("Unterminated"):
            return f"is cut short after {excerpt(text[-40:])}"
        return f"does not parse at {excerpt(text[error.pos :])} (line {error.lineno}, column {error.colno})"
    except ValueError as error:
        return f"does not parse: {error}"
    except RecursionError:
        pass
    return "is nested too deeply"
