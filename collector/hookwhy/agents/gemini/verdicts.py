"""Gemini CLI's verdict on one hook run.

It reads stdout, or stderr if stdout is empty. JSON decides alone, whatever the exit code. Any other text is a refusal
unless the exit code is 0 or 1, so a hook that crashes with output blocks and one that exits 2 silently does not.
"""

import json
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common import endings
from hookwhy.agents.common.fields import members_at, object_at, text_at, value_at
from hookwhy.agents.common.reply import SPECIFIC, excerpt, intent, malformed_reply, reply_on_stderr, trim
from hookwhy.agents.common.reply_issues import (
    cannot_block,
    lost_context,
    lost_refusal,
    only_a_warning,
    present,
    wrong_shape,
)
from hookwhy.agents.declarations import EventCapabilities
from hookwhy.agents.gemini.events import CAPABILITIES
from hookwhy.model.hooks import (
    BLOCKS,
    Cause,
    Effect,
    EventInfo,
    HookEntry,
    Json,
    Outcome,
    ReplyIssue,
    ReplyIssueKind,
    RunStatus,
    Verdict,
)
from hookwhy.util.messages import sounds_like_crash
from hookwhy.util.nesting import shallow
from hookwhy.util.text import one_line

_TAKE_CONTEXT = [event for event, can in CAPABILITIES.items() if can.context]
_REPLIES = {
    Effect.BLOCKED: '{"decision": "deny", "reason": "…"}',
    Effect.ASKED: '{"decision": "ask"}',
    Effect.STOPPED: '{"continue": false, "stopReason": "…"}',
}


def judge(agent: Agent, info: EventInfo, outcome: Outcome, entry: HookEntry | None) -> Verdict:
    if (event := info.name or "") not in agent.events:
        return endings.on_unknown_event(outcome)
    can, text = agent.can(event), trim(outcome.stdout) or trim(outcome.stderr)
    is_gate = can.block is Effect.BLOCKED
    if early := endings.without_reply(can, outcome, agent.timeout_seconds(event, entry), text, is_gate):
        return early
    reply = parse_reply(text) if text else {}
    verdict = _plain_text(event, can, outcome, text) if reply is None else _reply(event, can, reply)
    if verdict.effect is not Effect.PROCEEDED:
        return verdict
    if info.has_failed:  # the context is added to the tool's output, and the model gets the error in its place
        verdict = replace(verdict, context=None)
    issues = verdict.issues or present(_unread(can, outcome, reply))
    return replace(verdict, failed_open=is_gate and endings.let_through(outcome, issues), issues=issues)


def passed_on(event: EventInfo, payload: Json, outcome: Outcome) -> Json:
    reply = (outcome.exit_code == 0 and parse_reply(trim(outcome.stdout) or trim(outcome.stderr))) or {}
    if event.name == "BeforeAgent" and (context := _context(event.name, reply)):
        return payload | {"prompt": f"{payload.get('prompt', '')}\n\n{context}"}
    key = {"BeforeTool": "tool_input", "BeforeModel": "llm_request"}.get(event.name or "")
    if key and (changes := object_at(reply, SPECIFIC, key)):
        return payload | {key: members_at(payload, key) | changes}
    return payload


def parse_reply(text: str) -> Json | None:
    """None for plain text. JSON that is not an object is treated as an empty reply."""
    try:
        value = json.loads(text, parse_constant=int)  # int() refuses NaN and Infinity, as JavaScript does
        if isinstance(value, str):
            value = json.loads(value, parse_constant=int)
    except (ValueError, RecursionError):
        return None
    return shallow(value) if isinstance(value, dict) else {}


def _plain_text(event: str, can: EventCapabilities, outcome: Outcome, text: str) -> Verdict:
    code = 127 if outcome.status is RunStatus.NOT_STARTED else outcome.exit_code
    if code in (None, 0, 1):
        return Verdict(Effect.PROCEEDED)
    return _refusal(event, can, text, endings.cause_of_exit(outcome))


def _refusal(event: str, can: EventCapabilities, reason: str | None, cause: Cause) -> Verdict:
    if can.block:
        return Verdict(can.block, reason, cause=cause)
    return Verdict(Effect.PROCEEDED, issues=(_cannot_block(event, Effect.BLOCKED),) if cause is Cause.DECISION else ())


def _reply(event: str, can: EventCapabilities, reply: Json) -> Verdict:
    reason = text_at(reply, "stopReason") or text_at(reply, "reason")
    if reply.get("continue") is False and can.stops:
        return Verdict(Effect.STOPPED, reason, cause=Cause.DECISION)
    if reply.get("decision") in ("block", "deny"):
        verdict = _refusal(event, can, text_at(reply, "reason"), Cause.DECISION)
        if can.block:
            return replace(verdict, issues=_misplaced_reason(reply))
        return replace(verdict, context=_context(event, reply))
    asks = text_at(reply, "decision") in can.decisions
    return Verdict(
        Effect.ASKED if asks else Effect.PROCEEDED,
        (text_at(reply, "systemMessage") or reason) if asks else None,
        _context(event, reply),
        object_at(reply, SPECIFIC, "tool_input") if event == "BeforeTool" else None,
        issues=present(None if asks else _lost_decision(event, can, reply), _lost_data(event, reply)),
    )


def _context(event: str, reply: Json) -> str | None:
    return text_at(reply, SPECIFIC, "additionalContext") if event in _TAKE_CONTEXT else None


def _misplaced_reason(reply: Json) -> tuple[ReplyIssue, ...]:
    if text_at(reply, "reason"):
        return ()
    if text_at(reply, SPECIFIC, "permissionDecisionReason"):
        detail = 'the reason is under "permissionDecisionReason", which Gemini CLI does not read'
    elif shown := text_at(reply, "systemMessage"):
        detail = f'the reason, {excerpt(shown)}, is under "systemMessage", which the user sees and the model does not'
    else:
        return ()
    return (wrong_shape(detail, 'Put it in "reason", next to "decision".'),)


def _lost_decision(event: str, can: EventCapabilities, reply: Json) -> ReplyIssue | None:
    meant = intent(reply)
    if meant is None or meant not in _REPLIES:
        return None
    if not can.block or (meant is Effect.ASKED and not can.decisions):
        return _cannot_block(event, meant)
    if value_at(reply, SPECIFIC, "permissionDecision") is not None:
        detail = f'"{SPECIFIC}.permissionDecision" is Claude Code\'s spelling, which Gemini CLI does not read'
    elif isinstance(decision := reply.get("decision"), str):
        detail = f'"decision" is "{one_line(decision, 40)}", which Gemini CLI does not know'
    else:
        key = next(key for key, value in reply.items() if intent({key: value}) is meant)
        detail = f'the decision is under "{one_line(key, 40)}", where Gemini CLI does not look for it'
    return wrong_shape(detail, f"Print {_REPLIES[meant]}.", meant)


def _lost_data(event: str, reply: Json) -> ReplyIssue | None:
    if event == "BeforeTool" and (reply.get("tool_input") or value_at(reply, SPECIFIC, "updatedInput")):
        key = "tool_input" if reply.get("tool_input") else f"{SPECIFIC}.updatedInput"
        if object_at(reply, SPECIFIC, "tool_input") is None:
            detail = f'Gemini CLI does not read "{key}", so the tool ran with its original input'
            return wrong_shape(detail, f'Print {{"{SPECIFIC}": {{"tool_input": {{…}}}}}}.')
    return lost_context("Gemini CLI", event, reply, _TAKE_CONTEXT)


def _unread(can: EventCapabilities, outcome: Outcome, reply: Json | None) -> ReplyIssue | None:
    """Explain output that had no effect because it was not in a readable reply."""
    stdout, stderr = trim(outcome.stdout), trim(outcome.stderr)
    if reply is None and (issue := malformed_reply(stdout or stderr, "stdout" if stdout else "stderr")):
        return issue
    if not can.block:
        return None
    if stdout and (lost := reply_on_stderr(stderr)) and (meant := lost.meant) in BLOCKS:
        detail = "the JSON reply is on stderr, which Gemini CLI reads only when stdout is empty"
        return ReplyIssue(ReplyIssueKind.WRONG_STREAM, detail, "Print the reply, alone, on stdout.", meant=meant)
    if outcome.exit_code == 2 and not stdout and not stderr:
        why = "which Gemini CLI takes for no reply"
        return lost_refusal(ReplyIssueKind.NO_REASON, "nothing", 2, why, "Print the reason on stderr as well.")
    if outcome.exit_code == 2 and not sounds_like_crash(stderr):
        why = f"but Gemini CLI goes by the JSON on {'stdout' if stdout else 'stderr'}, which does not deny"
        fix = f"Print {_REPLIES[Effect.BLOCKED]}, or only the reason and no JSON."
        return lost_refusal(ReplyIssueKind.WRONG_SHAPE, "", 2, why, fix)
    return only_a_warning("Gemini CLI", outcome)


def _cannot_block(event: str, meant: Effect) -> ReplyIssue:
    if meant is Effect.ASKED:
        return ReplyIssue(
            ReplyIssueKind.CANNOT_BLOCK, f"a {event} hook cannot ask the user", "Ask on BeforeTool.", meant=meant
        )
    fix = "Refuse a prompt on BeforeAgent, or a tool call on BeforeTool."
    return cannot_block(event, fix, meant)
