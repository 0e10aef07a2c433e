"""Explain why Claude Code did not act on a hook's reply. Nothing here changes a verdict."""

import json
import re
from collections.abc import Iterator

from hookwhy.agents.claude.events import EVENTS
from hookwhy.agents.claude.reply import ParsedReply, replaced_output
from hookwhy.agents.common import reply as replies
from hookwhy.agents.common.fields import members_at, text_at
from hookwhy.agents.common.reply import SPECIFIC, excerpt, intent, plain_key, trim
from hookwhy.agents.common.reply_issues import cannot_block, lost_refusal, wrong_shape
from hookwhy.agents.declarations import EventCapabilities
from hookwhy.model.hooks import (
    BLOCKS,
    Cause,
    Effect,
    EventInfo,
    Json,
    Kind,
    Outcome,
    ReplyIssue,
    ReplyIssueKind,
    RunStatus,
    Verdict,
)
from hookwhy.util.messages import claims_to_prevent, sounds_like_crash, sounds_like_refusal

CONTEXT_LIMIT = 10_000
MISSING_SCRIPT = re.compile(r"no such file|can't open", re.IGNORECASE)
_EARLIER = {"SessionStart": "UserPromptSubmit", "SubagentStart": "PreToolUse", "PostCompact": "PreCompact"}
_TEXT_KEYS = ("message", "context", "feedback", "warning", "output", "additionalinfo", "additionalinstructions")
_INPUT_KEYS = ("updatedinput", "toolinput", "modifiedinput", "modifiedtoolinput", "updatedtoolinput")
_REASON_KEYS = ("reason", "permissiondecisionreason", "message", "systemmessage")


def find(
    name: str, can: EventCapabilities, output: ParsedReply, outcome: Outcome, verdict: Verdict
) -> tuple[ReplyIssue, ...]:
    if outcome.status is RunStatus.TIMED_OUT:
        return ()
    if name == "PreToolUse" and verdict.effect is Effect.STOPPED and sounds_like_refusal(verdict.reason or ""):
        return tuple(_stops_too_late(name, can, output, outcome))
    if verdict.effect in BLOCKS and verdict.cause is Cause.DECISION:
        return tuple(_lost_reason(can, output, outcome, verdict))
    lost = _lost_decision(name, can, output, outcome, verdict)
    return (lost,) if lost else tuple(_lost_extras(name, can, output, verdict))


def in_background(name: str, output: ParsedReply, outcome: Outcome) -> tuple[ReplyIssue, ...]:
    meant = intent(output.parsed or {}) or (Effect.BLOCKED if _refuses_by_exit(outcome) else None)
    if meant not in BLOCKS or not (name in EVENTS and EVENTS[name].can_block):
        return ()
    fix = 'Remove "async" from the hook, in its settings entry or in its first line of output.'
    detail = "nothing waits for a hook that runs in the background"
    return (ReplyIssue(ReplyIssueKind.CANNOT_BLOCK, detail, fix, meant=meant),)


def ignored_output(event: EventInfo, output: ParsedReply) -> tuple[ReplyIssue, ...]:
    key, _, mismatch = replaced_output(event, output.reply)
    fix = 'Copy "tool_response" from the payload, change its text, and print that as "updatedToolOutput".'
    return (ReplyIssue(ReplyIssueKind.OUTPUT_IGNORED, f'"{key}" was ignored: {mismatch}', fix),) if mismatch else ()


def not_shown(name: str, outcome: Outcome) -> tuple[ReplyIssue, ...]:
    """Report a status line that printed its text and then failed."""
    if not (outcome.exit_code and trim(outcome.stdout) and name.endswith("StatusLine")):
        return ()
    why = "so Claude Code hid the status line"
    fix = 'End the script with `exit 0`. A last line such as `[ -n "$x" ] && printf …` exits 1 when its test is false.'
    if trim(outcome.stderr):
        fix = "Fix the error that it printed on stderr. The line is shown only after exit 0."
    return (lost_refusal(ReplyIssueKind.NOT_SHOWN, "its text", outcome.exit_code, why, fix, meant=None),)


def right_shape(name: str, can: EventCapabilities, meant: Effect) -> str | None:
    """The reply that has this effect on this event, if there is one."""
    reply: Json
    if word := next((word for word, effect in can.decisions.items() if effect is meant), None):
        decision = {can.decision_path[-1]: word}
        if meant is Effect.BLOCKED and word == "deny":
            decision[can.reason_path[-1]] = "…"
        nested = {can.decision_path[0]: decision} if len(can.decision_path) > 1 else decision
        reply = {SPECIFIC: {"hookEventName": name, **nested}}
    elif meant is Effect.BLOCKED and can.block:
        reply = {"decision": "block", "reason": "…"}
    elif meant is Effect.STOPPED and can.stops:
        reply = {"continue": False, "stopReason": "…"}
    else:
        return right_shape(name, can, Effect.BLOCKED) if meant is Effect.STOPPED else None
    return json.dumps(reply, ensure_ascii=False)


def _stops_too_late(name: str, can: EventCapabilities, output: ParsedReply, outcome: Outcome) -> Iterator[ReplyIssue]:
    if outcome.exit_code != 2 and intent(output.reply | {"continue": True}) not in (Effect.BLOCKED, Effect.DEFERRED):
        detail = '"continue": false ends the turn only after the call'
        fix = f"To prevent the call, print {right_shape(name, can, Effect.BLOCKED)}."
        yield ReplyIssue(ReplyIssueKind.CANNOT_BLOCK, detail, fix, meant=Effect.BLOCKED)


def _lost_decision(
    name: str, can: EventCapabilities, output: ParsedReply, outcome: Outcome, verdict: Verdict
) -> ReplyIssue | None:
    if verdict.effect is Effect.FEEDBACK and verdict.cause is Cause.DECISION:
        # Feedback is what these events are for, unless the hook believes that it prevented something.
        return _cannot_block(name, Effect.BLOCKED) if claims_to_prevent(verdict.reason or "") else None
    if output.parsed is None:
        malformed = replies.malformed_reply(outcome.stdout)
        if malformed and (
            output.is_error or malformed.kind is ReplyIssueKind.TEXT_AROUND_JSON or not output.text.endswith("}")
        ):
            return malformed
    elif issue := _wrong_shape(name, can, output, output.parsed, verdict):
        return issue
    if verdict.effect is not can.default or output.parsed:
        return None
    if (misplaced := replies.reply_on_stderr(outcome.stderr)) and can.interfere:
        return misplaced
    return _wrong_exit(name, can, outcome)


def _wrong_shape(
    name: str, can: EventCapabilities, output: ParsedReply, parsed: Json, verdict: Verdict
) -> ReplyIssue | None:
    meant = intent(parsed)
    shape = right_shape(name, can, meant) if meant else None
    if meant in BLOCKS and (shape is None or (meant is Effect.BLOCKED and not EVENTS[name].can_block)):
        return _cannot_block(name, meant)
    if output.invalid:
        key, cause, fix = output.invalid
        misspelt = shape and key in ("decision", "permissionDecision", "behavior", SPECIFIC)
        return wrong_shape(cause, f"Print {shape}." if misspelt else fix, meant)
    if shape is None or meant is verdict.effect or verdict.effect in BLOCKS:
        return None
    key, where = _decision_key(parsed)
    return wrong_shape(f"{name} does not read {key} {where}", f"Print {shape}.", meant)


def _decision_key(parsed: Json) -> tuple[str, str]:
    specific = members_at(parsed, SPECIFIC)
    members, where = (specific, f'inside "{SPECIFIC}"') if intent(specific) else (parsed, "at the top level")
    key = next((key for key, value in members.items() if intent({key: value})), "")
    return json.dumps(key[:60]), where


def _wrong_exit(name: str, can: EventCapabilities, outcome: Outcome) -> ReplyIssue | None:
    shape = right_shape(name, can, Effect.BLOCKED)
    if outcome.exit_code == 2 and can.turn_end:
        if sounds_like_crash(outcome.stderr):
            return None
        line = next(filter(MISSING_SCRIPT.search, outcome.stderr.split("\n")), outcome.stderr)
        words = MISSING_SCRIPT.search(line)
        shown = excerpt(f"…{line[words.start() :]}" if words and words.end() > 55 else line)
        detail = f"on {name}, exit 2 is ignored when stderr mentions a missing file, as {shown} does"
        return ReplyIssue(ReplyIssueKind.EXIT_CODE, detail, f"Print {shape} instead.", meant=Effect.BLOCKED)
    if _refuses_by_exit(outcome):
        if shape:
            return ReplyIssue(
                ReplyIssueKind.EXIT_CODE, f"{name} ignores exit 2", f"Print {shape} instead.", meant=Effect.BLOCKED
            )
        return _cannot_block(name, Effect.BLOCKED) if sounds_like_refusal(outcome.stderr + outcome.stdout) else None
    if shape and EVENTS[name].can_block and outcome.exit_code and outcome.exit_code not in range(126, 255):
        said = next(filter(sounds_like_refusal, (outcome.stderr, outcome.stdout)), None)
        if said:
            why = "which does not block in Claude Code"
            fix = "Exit 2, with the reason on stderr." if can.block else f"Print {shape}."
            return lost_refusal(ReplyIssueKind.EXIT_CODE, excerpt(said), outcome.exit_code, why, fix)
    return None


def _refuses_by_exit(outcome: Outcome) -> bool:
    return outcome.exit_code == 2 and not sounds_like_crash(outcome.stderr)


def _cannot_block(name: str, meant: Effect | None) -> ReplyIssue:
    if EVENTS[name].kind is Kind.POST_TOOL or name == "PostToolBatch":
        detail = f"{name} comes after the tool has run"
        return ReplyIssue(ReplyIssueKind.CANNOT_BLOCK, detail, "Move the hook to PreToolUse.", meant=meant)
    fix = f"Move the check to {_EARLIER.get(name, 'an event that can block, such as PreToolUse')}."
    return cannot_block(name, fix, meant)


def _lost_reason(
    can: EventCapabilities, output: ParsedReply, outcome: Outcome, verdict: Verdict
) -> Iterator[ReplyIssue]:
    if verdict.reason or verdict.effect is Effect.STOPPED:
        return
    if intent(output.reply) is not Effect.BLOCKED:
        if trim(outcome.stdout) and not output.reply:
            detail = f"the reason, {excerpt(outcome.stdout)}, is on stdout, and with exit 2 only stderr is read"
            yield ReplyIssue(ReplyIssueKind.WRONG_STREAM, detail, "Print the reason on stderr (`>&2`).")
        return
    by_top_level = output.reply.get("decision") == "block"
    where = '"reason", beside "decision"' if by_top_level else f'"{can.reason_path[-1]}", beside the decision'
    members = output.reply | members_at(output.reply, SPECIFIC)
    if key := next((key for key, value in members.items() if plain_key(key) in _REASON_KEYS and value), None):
        fate = "which the user sees and the model does not" if key == "systemMessage" else "where it is not read"
        detail = f'the reason, {excerpt(str(members[key]))}, is under "{key}", {fate}'
        yield wrong_shape(detail, f"Put it in {where}.")
    elif outcome.stderr.strip():
        detail = "the reason is on stderr, which is not read when the reply makes the decision"
        yield ReplyIssue(ReplyIssueKind.WRONG_STREAM, detail, f"Put it in {where}.")


def _lost_extras(name: str, can: EventCapabilities, output: ParsedReply, verdict: Verdict) -> Iterator[ReplyIssue]:
    if verdict.context and len(verdict.context) > CONTEXT_LIMIT:
        detail = (
            f"the context is {len(verdict.context):,} characters, and beyond {CONTEXT_LIMIT:,} only a preview is sent"
        )
        yield ReplyIssue(ReplyIssueKind.LONG_CONTEXT, detail, "Shorten it, or name a file for the model to read.")
    if verdict.effect in BLOCKS:
        return
    keys = [(key, "at the top level") for key, value in output.reply.items() if value and key != "tool_input"]
    for outer, inner in output.reply.items():
        if plain_key(outer) == plain_key(SPECIFIC) and isinstance(inner, dict):
            keys += [(key, f'inside "{outer}"') for key in inner if inner[key]]
    for outer, inner in (output.reply | members_at(output.reply, SPECIFIC)).items():
        if plain_key(outer) not in (plain_key(SPECIFIC), "updatedinput") and text_at(inner, "additionalContext"):
            keys.append(("additionalContext", f'inside "{outer[:60]}"'))
    for key, where in keys:
        right = None
        is_text = where != "at the top level" and plain_key(key) in _TEXT_KEYS
        if (is_text or plain_key(key) == "additionalcontext") and can.context and not verdict.context:
            right = '"additionalContext": "…"'
        elif plain_key(key) in _INPUT_KEYS and name == "PreToolUse" and verdict.updated_input is None:
            right = '"updatedInput": {…}' if verdict.effect is not Effect.DEFERRED else None
        if right:
            fix = f'Print {{"{SPECIFIC}": {{"hookEventName": "{name}", {right}}}}}.'
            yield wrong_shape(f'{name} does not read "{key}" {where}', fix)
