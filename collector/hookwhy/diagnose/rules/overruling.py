"""Find a guard whose refusal another hook's usual reply cancels."""

from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.agents.common.routing import HookReply
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rules.decisions import OVERRULED
from hookwhy.diagnose.rules.duplicates import overlap
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.wording import position
from hookwhy.model.hooks import BLOCKS, AgentContext, Effect, EventInfo, HookEntry
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.sources import with_delegates


def overruled_guards(
    agent: Agent, entries: Sequence[HookEntry], context: AgentContext
) -> Iterator[tuple[HookEntry, HookIssue]]:
    """`entries` are in the order of the settings."""
    guards, others = [], []
    for index, entry in enumerate(entries):
        is_waited_for = entry.type == "command" and entry.event in agent.events and not entry.options.get("async")
        found = list(endings(with_delegates(agent, entry, context))) if is_waited_for else []
        replies = [(ending, _reply(agent, entry, ending, index)) for ending in found]
        guards += [(entry, reply) for _, reply in replies if reply.verdict.effect in BLOCKS][:1]
        usual = [reply for ending, reply in replies if ending.is_last and UNKNOWN not in ending.streams[0]]
        others += [(entry, reply) for reply in usual if reply.verdict.effect not in (*BLOCKS, Effect.ASKED)]
    for guard, refusal in guards:
        event = EventInfo(guard.event, agent.spec(guard.event).kind)
        for other, reply in others:
            is_beside = other is not guard and other.event == guard.event and overlap(agent, guard, other)
            if is_beside and 0 in agent.routing.overruled(event, [refusal, reply]):
                message = (
                    f"refuses with no effect: on {guard.event} {agent.title} goes by {agent.routing.overruling}, "
                    f"and the hook at {position(other, context.project)} gives one where it has no objection"
                )
                yield guard, HookIssue(OVERRULED, message, "Have that hook print nothing where it has no objection.")
                break


def _reply(agent: Agent, entry: HookEntry, ending: Ending, index: int) -> HookReply:
    _, outcome, verdict = judged(agent, entry, ending)
    return HookReply(verdict, outcome, position=index)
