"""Find the hooks that read their parent's pid. Under the tap, that would be a new process on every run."""

import re
from collections.abc import Iterable

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.reading import written_sources

_READS_PARENT = re.compile(
    r"^(?![ \t]*+(?:#|//)).*?(?:\$\{?PPID\b|\b[gG]etppid\b|\b(?:process|Process|Deno)\.ppid\b|\bppid[=(]|\bPPid:)",
    re.MULTILINE,
)


def reading_parent(agent: Agent, entries: Iterable[HookEntry], context: AgentContext) -> frozenset[str]:
    """The commands of these hooks that read it, themselves or in a script that they name.

    One that is off counts too, since the user may approve it or trust its folder at the agent's next start.
    """
    return frozenset(
        entry.command
        for entry in entries
        if entry.type == "command" and entry.args is None
        if any(_READS_PARENT.search(source.text) for source in written_sources(agent, entry, context))
    )
