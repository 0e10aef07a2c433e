"""How Gemini CLI merges the replies of several hooks, in the order of the settings, and where their output goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.reply import SPECIFIC, trim
from hookwhy.agents.common.routing import NO_REQUEST, Delivery, HookReply, Routing, in_settings_order
from hookwhy.agents.gemini.verdicts import parse_reply
from hookwhy.model.decisions import Audience, OutputPart
from hookwhy.model.hooks import Effect, EventInfo, Json, Kind, RunStatus

_LAST_WINS = ("BeforeModel", "AfterModel")
_FIELDS = {Effect.BLOCKED: "decision", Effect.STOPPED: "continue"}
_UNREAD: dict[tuple[str | None, str | None], str] = {  # by event and subject
    ("SessionStart", "clear"): "Gemini CLI does not pass it on after /clear",
    ("AfterTool", "complete_task"): f"this call ends the subagent, and {NO_REQUEST}",
}


class GeminiRouting(Routing):
    overruling = "the last hook in the settings that gives a decision"
    shows_failures = False
    reads_stderr = True

    def overruled(self, event: EventInfo, replies: Sequence[HookReply]) -> list[int]:
        """On the model events, a later hook's field replaces an earlier hook's."""
        if event.name not in _LAST_WINS:
            return []
        order = in_settings_order(replies)
        merged = {key: value for index in order for key, value in _output(replies[index]).items()}
        stands = {"decision": merged.get("decision") in ("block", "deny"), "continue": merged.get("continue") is False}
        return [n for n in order if (key := _FIELDS.get(replies[n].verdict.effect)) and not stands[key]]

    def last_rewrites(self, replies: Sequence[HookReply]) -> list[int]:
        rewrites = [index for index in in_settings_order(replies) if replies[index].verdict.updated_input is not None]
        return rewrites[::-1] if any(replies[index].position is None for index in rewrites) else rewrites[-1:]

    def parts(self, event: EventInfo, reply: HookReply) -> Iterator[OutputPart]:
        for part in super().parts(event, reply):
            is_in_doubt = (event.name, event.subject, part.audience) == ("SessionStart", "resume", Audience.MODEL)
            yield (
                replace(part, note="with -p; in a terminal, the resumed history may replace it")
                if is_in_doubt
                else part
            )

    def other_part(self, event: EventInfo, reply: HookReply, part: OutputPart) -> OutputPart:
        if part.text == _output(reply).get("systemMessage"):
            return replace(part, audience=Audience.USER)
        is_read = reply.outcome.status is RunStatus.EXITED and reply.verdict.effect is Effect.PROCEEDED
        if (
            is_read
            and event.name == "AfterTool"
            and part.text == text_at(_output(reply), SPECIFIC, "additionalContext")
        ):
            return replace(part, note="the call failed, and the model gets only its error")
        return super().other_part(event, reply, part)

    def deliver(self, delivery: Delivery) -> None:
        if note := _UNREAD.get((delivery.event.name, delivery.event.subject)):
            delivery.drop(note)
        if any(reply.verdict.effect in (Effect.BLOCKED, Effect.FEEDBACK) for reply in delivery.replies):
            delivery.drop("a hook refused, so the model gets only the reasons")
            if delivery.event.kind in (Kind.PRE_TOOL, Kind.POST_TOOL, Kind.STOP):
                for index, reply in enumerate(delivery.replies):  # even those of the hooks that did not refuse
                    delivery.send(index, text_at(_output(reply), "reason"))
        super().deliver(delivery)


def _output(reply: HookReply) -> Json:
    """Return the reply as the agent parses it. It turns plain text into a reply by the exit code."""
    outcome = reply.outcome
    text = trim(outcome.stdout) or trim(outcome.stderr)
    if not text or outcome.status in (RunStatus.TIMED_OUT, RunStatus.CANCELLED):
        return {}
    if (parsed := parse_reply(text)) is not None:
        return parsed
    if outcome.exit_code in (None, 0, 1):
        return {"decision": "allow", "systemMessage": text}
    return {"decision": "deny", "reason": text}
