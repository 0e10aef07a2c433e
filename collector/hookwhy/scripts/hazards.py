"""Apply each check for hazards to the scripts of one hook."""

from collections.abc import Iterator, Sequence
from itertools import islice

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.scripts.assumed_forms import relative_paths, transcript_role
from hookwhy.scripts.built_replies import changed_input, lines_in_json, printed_object
from hookwhy.scripts.code_logic import code_logic
from hookwhy.scripts.early_exits import last_test, strict_exit
from hookwhy.scripts.endless_loops import endless_loop
from hookwhy.scripts.flow.results import followed
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.imports import missing_imports
from hookwhy.scripts.loading import module_system, no_entry_point, unreadable
from hookwhy.scripts.needs import missing_folder, missing_needs
from hookwhy.scripts.nested_agents import starts_agent
from hookwhy.scripts.portability import foreign_commands
from hookwhy.scripts.reading import ScriptText, as_written, joined
from hookwhy.scripts.searches import broken_searches
from hookwhy.scripts.sent_fields import always_sent
from hookwhy.scripts.shell_logic import shell_logic
from hookwhy.scripts.shells import interpreter_path
from hookwhy.scripts.sources import sources, with_delegates
from hookwhy.scripts.streams import asks, streams_by_name, writes_to_terminal
from hookwhy.scripts.variables import unset_under_nounset

_SEARCH_PATHS = {"PYTHONPATH", "NODE_PATH"}


def hazards(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[Hazard]:
    if entry.type != "command":
        return
    texts = sources(agent, entry, context)
    yield from unreadable(agent, entry, context)
    yield from starts_agent(agent, entry, texts)
    yield from no_entry_point(texts)
    sockets = agent.launch(entry, EventInfo(entry.event), context).sockets
    started = [each for each in with_delegates(agent, entry, context) if all(each.path != own.path for own in texts)]
    yield from _missing_folder(agent, entry, context, texts)
    for source in (*texts, *started):
        yield from streams_by_name(agent, source) if sockets else ()
        yield from transcript_role(agent, source)
        yield from asks(agent, source)
        yield from writes_to_terminal(agent, source)
        yield from printed_object(source)
        for line, message, fix in code_logic(source) if source.is_legible else ():
            yield Hazard(HazardKind.LOGIC, message, fix, source.path, line)
        yield from _unloadable(agent, entry, context, source, texts)
        for line, message, fix in followed(source).lost_exits[:1]:
            yield Hazard(HazardKind.LOST_EXIT, message, fix, source.path, line)
        yield from endless_loop(agent, entry, source, texts)
        yield from changed_input(agent, entry, source)
        yield from relative_paths(agent, source)
        if source.shell and source.shell.understood:
            yield from strict_exit(source.shell, source.path, source.text, always_sent(agent, entry))
            for name, line in unset_under_nounset(agent, source, texts[0].text):
                message = f"ends with an error under `set -u` wherever ${name} is not set"
                yield Hazard(HazardKind.UNSET_VARIABLE, message, f"Write `${{{name}:-}}`.", source.path, line)
            for line, message, fix in broken_searches(source.shell, source.text):
                yield Hazard(HazardKind.SEARCH, message, fix, source.path, line)
            for command, message, fix in foreign_commands(source.shell, source.text):
                yield Hazard(HazardKind.OTHER_SYSTEM, message, fix, source.path, command.line, program=command.name)
            for line, message, fix in islice(shell_logic(source, source.shell), 20) if source.is_legible else ():
                yield Hazard(HazardKind.LOGIC, message, fix, source.path, line)
            yield from lines_in_json(source.shell, source.path) if entry.event in agent.events else ()
            yield from last_test(agent, entry, source.shell, source.path, source.text) if source is texts[-1] else ()


def _unloadable(
    agent: Agent, entry: HookEntry, context: AgentContext, source: ScriptText, texts: Sequence[ScriptText]
) -> Iterator[Hazard]:
    if source.language:
        shell = joined(each for each in texts if each.shell)
        yield from module_system(source, shell)
        is_argument = source in [each for each in texts if each.language][1:]
        interpreter = None if is_argument else interpreter_path(agent, entry, context, source.language)
        variables = _SEARCH_PATHS & {*context.env, *agent.settings_variables(context)}
        yield from missing_imports(source, " ".join((shell, *variables)), interpreter, context.env.get("HOME", "/"))
    start = None if entry.plugin_root else as_written(agent, entry, context)[1]
    for message, line in missing_needs(source, start.inside(source.path) if start and source.path else start):
        yield Hazard(HazardKind.MISSING_NEED, message, "Restore it, or correct the name.", source.path, line)


def _missing_folder(
    agent: Agent, entry: HookEntry, context: AgentContext, texts: Sequence[ScriptText]
) -> Iterator[Hazard]:
    if not entry.plugin_root and (found := missing_folder(texts, as_written(agent, entry, context)[1], entry.file)):
        message = f"writes into `{found[0]}`, a folder that does not exist and that no hook makes"
        yield Hazard(HazardKind.LOGIC, message, "Make it first, with `mkdir -p`.", *found[1:])
