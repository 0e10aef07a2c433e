"""How Qwen Code merges the replies of several hooks, in the order of the settings, and where their output goes."""

from collections.abc import Sequence
from dataclasses import replace

from hookwhy.agents.common.fields import members_at, text_at
from hookwhy.agents.common.reply import SPECIFIC
from hookwhy.agents.common.routing import NO_REQUEST, Delivery, HookReply, Routing, in_settings_order
from hookwhy.agents.qwen.verdicts import decide, held_reply
from hookwhy.model.decisions import Audience, OutputPart
from hookwhy.model.hooks import Effect, EventInfo, Json, Kind

_ACTS = (Effect.BLOCKED, Effect.ASKED, Effect.FEEDBACK)


class QwenRouting(Routing):
    overruling = 'the last hook in the settings that gives a "permissionDecision"'
    shows_failures = False
    reads_stderr = True
    stop_limit = 8

    def overruled(self, event: EventInfo, replies: Sequence[HookReply]) -> list[int]:
        """Before a tool call, a later `allow` cancels a deny, and any `allow` cancels a block or an exit 2."""
        if event.kind is not Kind.PRE_TOOL or any(reply.verdict.effect is Effect.UNKNOWN for reply in replies):
            return []
        final = decide("PreToolUse", _merged(event, replies))[0]
        return [
            n for n, reply in enumerate(replies) if reply.verdict.effect in _ACTS and reply.verdict.effect is not final
        ]

    def deliver(self, delivery: Delivery) -> None:
        event, replies, effect = delivery.event, delivery.replies, delivery.effect
        if event.name == "UserPromptSubmit" and effect is Effect.BLOCKED:
            delivery.drop(NO_REQUEST)
        elif event.kind is Kind.SUBAGENT_START:
            delivery.drop("a new subagent gets it only if its own prompt has ${hook_context}, as no built-in one does")
        elif event.kind is not Kind.PERMISSION:
            final, reason = decide(event.name or "", _merged(event, replies))
            told = (reason or "") if effect in (Effect.BLOCKED, Effect.FEEDBACK) and final in _ACTS else ""
            for reply, own in zip(replies, delivery.parts, strict=True):
                own[:] = [_routed(part, reply, told, effect) for part in own]
        super().deliver(delivery)


def _routed(part: OutputPart, reply: HookReply, told: str, effect: Effect) -> OutputPart:
    """The model gets the merged reason, which has the reasons even of hooks that did not refuse."""
    if part.text == reply.verdict.context:
        note = "a hook replaced the result with its reason"
        return replace(part, audience=Audience.NOWHERE, note=note) if effect is Effect.FEEDBACK else part
    if part.text in told and not reply.verdict.background:
        return replace(part, audience=Audience.MODEL, note=None)
    is_lost = part.audience is Audience.MODEL
    return replace(part, audience=Audience.NOWHERE, note="another hook's reply replaced it") if is_lost else part


def _merged(event: EventInfo, replies: Sequence[HookReply]) -> Json:
    waited = (replies[index] for index in in_settings_order(replies) if not replies[index].verdict.background)
    held = [reply for each in waited if (reply := held_reply(event.name or "", each.outcome))]
    if len(held) == 1:
        return held[0]
    stopping = [reply for reply in held if reply.get("continue") is False]
    return {
        "decision": "block" if any(reply.get("decision") in ("block", "deny") for reply in held) else None,
        "reason": "\n".join(filter(None, (text_at(reply, "reason") for reply in held))),
        "continue": not stopping,
        "stopReason": next(filter(None, (text_at(reply, "stopReason") for reply in reversed(stopping))), None),
        SPECIFIC: {key: value for reply in held for key, value in members_at(reply, SPECIFIC).items()},
    }
