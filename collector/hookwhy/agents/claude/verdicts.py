"""Claude Code's verdict on one hook run, and on an event with several hooks."""

from collections.abc import Iterable
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.claude import reply_issues
from hookwhy.agents.claude.capabilities import CAPABILITIES
from hookwhy.agents.claude.events import EVENTS, NOT_HOOKS
from hookwhy.agents.claude.reply import ParsedReply, goes_to_background, parse_reply
from hookwhy.agents.common.fields import object_at, text_at, value_at
from hookwhy.agents.common.reply import SPECIFIC, has_failed, intent, trim
from hookwhy.agents.declarations import NO_CAPABILITIES, EventCapabilities
from hookwhy.model.hooks import BLOCKS, Cause, Effect, EventInfo, HookEntry, Json, Kind, Outcome, RunStatus, Verdict
from hookwhy.util.messages import sounds_like_crash

_UNSETTLED = (RunStatus.RUNNING, RunStatus.LOST, RunStatus.CANCELLED)
_INTERFERING = BLOCKS | {Effect.FEEDBACK}


def judge(event: EventInfo, outcome: Outcome, entry: HookEntry | None) -> Verdict:
    name, options = event.name or "", entry.options if entry else {}
    if name in NOT_HOOKS:
        return Verdict(Effect.PROCEEDED, issues=reply_issues.not_shown(name, outcome))
    can = CAPABILITIES.get(name, NO_CAPABILITIES)
    if name == "ConfigChange" and event.subject == "policy_settings":
        can = NO_CAPABILITIES
    if not (outcome.stdout or outcome.stderr or has_failed(outcome) or outcome.output_cut):
        return Verdict(can.default, background=options.get("async") is True)
    if options.get("async") is True or goes_to_background(outcome.stdout):
        return _in_background(name, can, outcome, configured=options.get("async") is True)
    if name not in EVENTS:
        return _on_unknown_event(outcome, options)
    if outcome.status in _UNSETTLED or (outcome.output_cut and _may_be_reply(outcome)):
        return Verdict(Effect.UNKNOWN if can.interfere else can.default)

    output = ParsedReply() if outcome.status is RunStatus.TIMED_OUT else parse_reply(outcome.stdout, name)
    failed = has_failed(outcome) or output.is_error
    verdict = _decide(name, can, output, outcome)
    if failed and verdict.effect not in _INTERFERING and (closed := _fails_closed(name, can, outcome, options)):
        verdict = Verdict(closed, _failure(output, outcome), cause=Cause.ERROR)
    if options.get("asyncRewake") is True and verdict.effect is not can.default:
        return Verdict(Effect.UNKNOWN, verdict.reason)  # obeyed under --print, in the background otherwise
    verdict = _with_context(verdict, can, output, outcome)
    found = reply_issues.find(name, can, output, outcome, verdict) + reply_issues.ignored_output(event, output)
    went_ahead = EVENTS[name].can_block and verdict.effect is Effect.PROCEEDED
    return replace(verdict, issues=found, failed_open=went_ahead and (failed or any(f.meant in BLOCKS for f in found)))


def combine(agent: Agent, event: EventInfo, effects: Iterable[Effect]) -> Effect:
    """The first hook to reply settles a permission request. The user is asked if none does."""
    if event.kind is not Kind.PERMISSION:
        return Agent.combine(agent, event, effects)
    decisions = set(effects) - {Effect.ASKED}
    if len(decisions) > 1:
        return Effect.BLOCKED if decisions <= BLOCKS else Effect.UNKNOWN
    return decisions.pop() if decisions else Effect.ASKED


def _may_be_reply(outcome: Outcome) -> bool:
    return trim(outcome.stdout[:4096]).startswith("{")


def _decide(name: str, can: EventCapabilities, output: ParsedReply, outcome: Outcome) -> Verdict:
    reply = output.reply
    word = text_at(reply, SPECIFIC, *can.decision_path)
    decided, own_reason = can.decisions.get(word or ""), text_at(reply, SPECIFIC, *can.reason_path)
    reason = text_at(reply, "reason")
    if can.stops and reply.get("continue") is False:
        return Verdict(Effect.STOPPED, text_at(reply, "stopReason") or own_reason or reason, cause=Cause.DECISION)
    if decided is Effect.BLOCKED:
        interrupts = name == "PermissionRequest" and value_at(reply, SPECIFIC, "decision", "interrupt") is True
        return Verdict(Effect.STOPPED if interrupts else decided, own_reason or reason, cause=Cause.DECISION)
    if can.block and reply.get("decision") == "block":
        return Verdict(can.block, reason, cause=Cause.DECISION)
    if can.block and _exit_blocks(can, outcome):
        cause = Cause.ERROR if sounds_like_crash(outcome.stderr) else Cause.DECISION
        return Verdict(can.block, outcome.stderr.strip() or None, cause=cause)
    rewritten = object_at(reply, SPECIFIC, *can.decision_path[:-1], "updatedInput")
    if name == "PreSkillShellCommand" and rewritten is not None:
        return Verdict(Effect.BLOCKED, "a skill's command cannot be rewritten, so it was not run", cause=Cause.ERROR)
    if decided is None and name == "PreToolUse" and reply.get("decision") == "approve":
        decided, own_reason = Effect.ALLOWED, reason
    rewrites = name in ("PreToolUse", "PermissionRequest") and decided is not Effect.DEFERRED
    return Verdict(
        decided or can.default, own_reason if decided else None, updated_input=rewritten if rewrites else None
    )


def _exit_blocks(can: EventCapabilities, outcome: Outcome) -> bool:
    if outcome.status is not RunStatus.EXITED or outcome.exit_code != 2:
        return False
    return not (can.turn_end and not trim(outcome.stdout) and reply_issues.MISSING_SCRIPT.search(outcome.stderr))


def _fails_closed(name: str, can: EventCapabilities, outcome: Outcome, options: Json) -> Effect | None:
    if name == "WorktreeCreate" or (name == "PreModelSwitch" and outcome.status is RunStatus.TIMED_OUT):
        return Effect.BLOCKED
    if options.get("onFailure") == "block" and can.interfere and not can.turn_end:
        return can.block or Effect.BLOCKED
    return None


def _failure(output: ParsedReply, outcome: Outcome) -> str:
    if outcome.status is RunStatus.TIMED_OUT:
        return "the hook timed out"
    if not has_failed(outcome):
        return f"the hook's reply was refused: {output.invalid.cause if output.invalid else 'it is not valid JSON'}"
    if outcome.signal:
        return outcome.stderr.strip() or f"the hook was killed by signal {outcome.signal}"
    ending = "could not start" if outcome.exit_code is None else f"exited {outcome.exit_code}"
    return outcome.stderr.strip() or f"the hook {ending}"


def _with_context(verdict: Verdict, can: EventCapabilities, output: ParsedReply, outcome: Outcome) -> Verdict:
    context = text_at(output.reply, SPECIFIC, "additionalContext") if can.context else None
    if can.plain_context and not has_failed(outcome):
        context = context or output.text
    # After a stop, or a prompt that was refused, there is no request to carry it.
    if not context or verdict.effect is Effect.STOPPED or (can.plain_context and verdict.effect in BLOCKS):
        return verdict
    continues = can.turn_end and verdict.effect is Effect.PROCEEDED
    return replace(verdict, effect=Effect.CONTINUED if continues else verdict.effect, context=context)


def _in_background(name: str, can: EventCapabilities, outcome: Outcome, configured: bool) -> Verdict:
    """Judge an async hook. Nothing waits for it, and its output reaches the model with a later request."""
    said = outcome.stdout if configured else outcome.stdout.partition("\n")[2] or outcome.stdout
    output = parse_reply(said, name)
    notes = [text_at(output.reply, SPECIFIC, "additionalContext"), text_at(output.reply, "systemMessage")]
    if configured and outcome.exit_code == 2:
        notes.append(outcome.stderr.strip())
    delivered = outcome.status is RunStatus.EXITED and name != "SessionEnd"
    return Verdict(
        can.default,
        context="\n".join(filter(None, notes)) or None if delivered else None,
        issues=reply_issues.in_background(name, output, outcome),
        background=True,
    )


def _on_unknown_event(outcome: Outcome, options: Json) -> Verdict:
    """Judge a run on an unknown event: `unknown`, unless the hook requested nothing."""
    parsed = parse_reply(outcome.stdout, "").parsed or {}
    unsettled = outcome.status in _UNSETTLED or (outcome.output_cut and _may_be_reply(outcome))
    closed = has_failed(outcome) and options.get("onFailure") == "block"
    if not (unsettled or closed or outcome.exit_code == 2 or intent(parsed)):
        return Verdict(Effect.PROCEEDED)
    reason = text_at(parsed, SPECIFIC, "permissionDecisionReason") or text_at(parsed, "reason")
    return Verdict(Effect.UNKNOWN, reason or outcome.stderr.strip() or None)
