"""The generic rules: exit 2 refuses, exit 0 may carry a JSON reply, and any other failure lets the action through."""

import json

from hookwhy.agents import fields
from hookwhy.agents.base import EventSpec
from hookwhy.model import Cause, Effect, Flaw, Json, Kind, Outcome, ReplyFlaw, RunStatus, Verdict

_DECISIONS = {"allow": Effect.ALLOWED, "ask": Effect.ASKED}


def judge(spec: EventSpec, outcome: Outcome) -> Verdict:
    if outcome.status in (RunStatus.RUNNING, RunStatus.LOST):
        return Verdict(Effect.UNKNOWN)
    if outcome.status is not RunStatus.EXITED or outcome.exit_code not in (0, 2):
        return Verdict(Effect.PROCEEDED, failed_open=spec.can_block)
    if outcome.exit_code == 2:
        return _refusal(spec, outcome.stderr.strip() or outcome.stdout.strip() or None)
    if outcome.output_cut:
        return Verdict(Effect.UNKNOWN)
    reply = _reply(outcome.stdout)
    decision, reason = fields.text(reply, "decision"), fields.text(reply, "reason")
    if decision in ("block", "deny"):
        return _refusal(spec, reason)
    effect = _DECISIONS.get(decision or "", Effect.PROCEEDED) if spec.can_block else Effect.PROCEEDED
    return Verdict(effect, reason, fields.text(reply, "context"))


def _reply(stdout: str) -> Json:
    try:
        reply = json.loads(stdout)
    except (ValueError, RecursionError):
        return {}
    return reply if isinstance(reply, dict) else {}


def _refusal(spec: EventSpec, reason: str | None) -> Verdict:
    if spec.can_block:
        return Verdict(Effect.BLOCKED, reason, cause=Cause.DECISION)
    if spec.kind in (Kind.POST_TOOL, Kind.POST_MODEL):
        return Verdict(Effect.FEEDBACK, reason, cause=Cause.DECISION)
    if spec.kind in (Kind.STOP, Kind.SUBAGENT_STOP):
        return Verdict(Effect.CONTINUED, reason)
    flaw = ReplyFlaw(
        Flaw.CANNOT_BLOCK, f"a {spec.kind} hook cannot prevent anything", "Refuse on pre_tool instead.", Effect.BLOCKED
    )
    return Verdict(Effect.PROCEEDED, reason, flaws=(flaw,))
