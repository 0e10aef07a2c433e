"""A hook that starts its own agent, whose session fires the hook again."""

import re
from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.agents.common.closed_sets import names
from hookwhy.model.hooks import HookEntry, Kind
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.shell.programs import program_index, program_names
from hookwhy.shell.syntax import Command

_IN_EVERY_SESSION = (Kind.SESSION_START, Kind.SESSION_END, Kind.PROMPT, Kind.STOP)
_HEADLESS = ("-p", "--print", "--prompt", "exec")
_MANAGING = names(  # first arguments that start no session
    "-v --version -h --help auth config doctor extensions features install login logout mcp plugin plugins update"
)
_STOPS_RECURSION = re.compile(
    r"recursion|re-?entr|(?<![a-z])lock(?:file|dir)?(?![a-z.])|disableAllHooks", re.IGNORECASE
)
_SETS_MARKER = re.compile(r"""\benv\w*\[["'][A-Z_]+["']\] *=[^=]|(?:environ|process\.env), *["']?[A-Z_]+""")


def starts_agent(agent: Agent, entry: HookEntry, texts: Sequence[ScriptText]) -> Iterator[Hazard]:
    if agent.spec(entry.event).kind not in _IN_EVERY_SESSION or not agent.executables:
        return
    everything = joined(texts)
    if _STOPS_RECURSION.search(everything):
        return
    if any(re.search(rf"(?<![\w-]){flag}\b", everything) for flag in agent.closed_sets.hookless_flags):
        return
    programs, headless = "|".join(agent.executables), "|".join(_HEADLESS)
    call = rf"""(?i:{programs})\w*["']?,\s*\[?\s*["'](?:{headless})["']"""
    call += rf"""|(?:run|Popen|system|check_output|execSync)\(\s*f?["'`](?:{programs}) (?:{headless})\b"""
    for source in texts:
        lines = [source.line_at(found.start()) for found in re.finditer(call, source.text)]
        lines = lines if not _SETS_MARKER.search(source.text) else []  # a marker for the nested hook to see
        if shell := source.shell:
            marks = {name for each in shell.commands if each.words for name in each.values}
            marks |= set(re.findall(r"\benv (\w+)=", source.text))
            is_marked = marks & (shell.variables | shell.defaulted) and re.search(r"\bexit\b", source.text)
            lines += [each.line for each in shell.commands if _runs(agent, each) and not is_marked]
        if lines:
            message = f"starts {agent.title}, whose own {entry.event} fires the hook again, perhaps without end"
            fix = "Set a variable for the nested agent, and have the hook exit at once when it sees that variable."
            yield Hazard(HazardKind.STARTS_AGENT, message, fix, source.path, lines[0])


def _runs(agent: Agent, command: Command) -> bool:
    words = command.texts[program_index(command.texts) or 0 :]
    is_agent = {*agent.executables, agent.package}.intersection(program_names(words[:1], search_path=""))
    return bool(is_agent) and not _MANAGING.intersection(words[1:2])
