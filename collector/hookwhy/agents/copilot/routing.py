"""How Copilot CLI combines the replies of hooks that it runs one after another, and where their output goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.reply import trim
from hookwhy.agents.common.routing import Delivery, HookReply, Routing
from hookwhy.agents.copilot.verdicts import read_reply
from hookwhy.model.decisions import Audience, OutputPart
from hookwhy.model.hooks import BLOCKS, Effect, EventInfo, Kind

_LAST_WINS = (Kind.PROMPT, Kind.PERMISSION, Kind.STOP, Kind.SUBAGENT_STOP)


class CopilotRouting(Routing):
    overruling = "the last hook that gives a decision"
    shows_failures = False
    stop_limit = 9

    def overruled(self, event: EventInfo, replies: Sequence[HookReply]) -> list[int]:
        if self.agent.spec(event.name).kind not in _LAST_WINS:
            return []
        key = "behavior" if event.kind is Kind.PERMISSION else "decision"
        deciding = [
            index
            for index in _in_turn(replies)
            if replies[index].verdict.effect in BLOCKS or text_at(read_reply("", replies[index].outcome), key)
        ]
        final = replies[deciding[-1]].verdict.effect if deciding else None
        return [index for index in deciding if replies[index].verdict.effect is not final]

    def last_rewrites(self, replies: Sequence[HookReply]) -> list[int]:
        return [index for index in _in_turn(replies) if replies[index].verdict.updated_input is not None][-1:]

    def delivery_rank(self, effect: Effect, ended_at: int, position: int) -> tuple[int, ...]:
        return effect not in BLOCKS, ended_at

    def parts(self, event: EventInfo, reply: HookReply) -> Iterator[OutputPart]:
        streams = (trim(reply.outcome.stdout), trim(reply.outcome.stderr))
        for part in super().parts(event, reply):
            is_raw = part.text == reply.verdict.reason and part.text in streams
            note = "Copilot CLI tells the model only that the hook failed or exited 2"
            yield replace(part, audience=Audience.NOWHERE, note=note) if is_raw else part
        if event.kind is Kind.POST_TOOL and (text := _result(reply)):
            yield OutputPart("modifiedResult", text, Audience.MODEL)

    def deliver(self, delivery: Delivery) -> None:
        event, replies, effect = delivery.event, delivery.replies, delivery.effect
        order, kind = _in_turn(replies), self.agent.spec(event.name).kind
        replaced = [{n: _result(replies[n]) for n in order}]
        if kind in _LAST_WINS:
            replaced += [{n: replies[n].verdict.reason for n in order}, {n: replies[n].verdict.context for n in order}]
        for texts in replaced:
            for index in [index for index, text in texts.items() if text][:-1]:
                delivery.drop("a later hook's reply replaced it", index, texts[index])
        for index in order:
            own = replies[index].verdict
            if index in self.overruled(event, replies):
                delivery.drop("a later hook's decision replaced this one", index, own.reason or "")
            elif effect is Effect.FEEDBACK:
                for text in filter(None, (own.context, _result(replies[index]))):
                    delivery.drop("a hook blocked the result, so the model gets only the reason", index, text)
            elif own.effect is Effect.ASKED and effect is Effect.BLOCKED and index == order[-1]:
                delivery.send(index, own.reason)
        super().deliver(delivery)


def _in_turn(replies: Sequence[HookReply]) -> list[int]:
    return sorted(range(len(replies)), key=lambda index: replies[index].ended_at)


def _result(reply: HookReply) -> str | None:
    return text_at(read_reply("", reply.outcome), "modifiedResult", "textResultForLlm")
