"""Add to each hook what a snapshot needs from its scripts: their hashes, and whether recording leaves it unwrapped."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common.hook_table import READS_PARENT, other_shell, short_timeout
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.parent import reading_parent
from hookwhy.scripts.reading import script_hashes


def for_snapshot(agent: Agent, entries: Sequence[HookEntry], context: AgentContext) -> Iterator[HookEntry]:
    commands = reading_parent(agent, entries, context)
    for entry in entries:
        reason = READS_PARENT if entry.command in commands else short_timeout(entry)
        reason = other_shell(entry) or reason if entry.lacks_prelude else reason
        if reason and (entry.lacks_prelude or not entry.unseen):
            entry = replace(entry, unseen=reason, unwrapped=True)
        yield replace(entry, scripts=script_hashes(agent, entry, context))
