"""Whether a trace would show a hook's own lines."""

import os

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.reading import ScriptText, inline_code, interpreter_line, program_words, written_sources
from hookwhy.scripts.start_walk import BUILT_IN

OTHER_LANGUAGES = ("node", "npx", "tsx", "bun", "bunx", "deno", "ruby", "perl", "php", "lua", "fish", "pwsh")


def can_trace(agent: Agent, entry: HookEntry, context: AgentContext) -> bool:
    """Its scripts are all shell or Python, or with none, its command is more than the start of another program."""
    if entry.type != "command":
        return False
    own, *scripts = written_sources(agent, entry, context)
    if scripts:
        return all(map(is_traceable, scripts))
    commands = own.shell.commands if own.shell else ()
    programs = [os.path.basename(words[0].text) for each in commands if (words := program_words(each))]
    if any(each in OTHER_LANGUAGES for each in programs):
        return False
    return len(commands) > 1 or any(each.name in BUILT_IN or inline_code(each) for each in commands)


def is_traceable(source: ScriptText) -> bool:
    is_unmarked = not os.path.splitext(source.path or "")[1] and not interpreter_line(source.text)  # sh runs it
    return bool(source.shell) or source.language == "python" or is_unmarked
