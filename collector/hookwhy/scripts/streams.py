"""A hook that expects a terminal, or streams that can be opened by name."""

import re
from collections.abc import Iterator

from hookwhy.agents.base import Agent
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.reading import ScriptText

_QUESTION = re.compile(
    r"""^[^#\n]*(?:\bread (?:-\w+ (?:\d+ )?)*-r?p ["']|(?<![\w."'])input\(f?["']|"""
    r"""(?:^|;)\s*read (?:-r )?(?i:confirm\w*|answer|reply)\s*(?:;|$))""",
    re.MULTILINE,
)
_FINDS_TERMINAL = re.compile(r"terminalSequence|\btty=|-t [012]\b|-[wec] /dev/tty")
_STREAM_BY_NAME = re.compile(r"""(?<!["'])(?:readFileSync|open)\(\s*["'](/dev/stdin)["']""")


def streams_by_name(agent: Agent, source: ScriptText) -> Iterator[Hazard]:
    """The shell opens a redirection before the command's own `2>/dev/null` or `|| true` matters."""
    in_code = () if source.shell else _STREAM_BY_NAME.finditer(source.text)
    found = [(each[1], source.line_at(each.start())) for each in in_code]
    for command in source.shell.commands if source.shell else ():
        is_fed = command.source or command.redirected or command.function
        found += [(name, command.line) for name in _STREAM_BY_NAME.findall(" ".join(command.texts)) if not is_fed]
        files = [*command.targets, *(command.texts[1:] if command.name in ("cat", "jq", "tee") else ())]
        has_other_way = command.fallback and (command.fallback.name not in ("echo", "true", ":") or not command.stdout)
        is_own = {"/dev/stdin": not command.source, "/dev/stdout": command.stdout != "|", "/dev/stderr": True}
        found += [(name, command.line) for name in files if is_own.get(name) and not has_other_way]
    for name, line in found[:1]:
        message = f"opens `{name}` by name, which fails on Linux because {agent.title} gives it a socket"
        fix = "Use the descriptor: `>&2` for stderr, plain output for stdout, and `cat` or descriptor 0 for stdin."
        yield Hazard(HazardKind.NO_TERMINAL, message, fix, source.path, line)


def asks(agent: Agent, source: ScriptText) -> Iterator[Hazard]:
    """A script that tests for a terminal, or has options, may be run by people too."""
    if (found := _QUESTION.search(source.text)) and not re.search(r"-t [012]\b|isatty|--help|argparse", source.text):
        message = f"asks a question, and nobody can answer: {agent.title} gives a hook its payload on stdin"
        fix = "Refuse with a reason, or reply with the decision that asks the user."
        yield Hazard(HazardKind.NO_TERMINAL, message, fix, source.path, source.line_at(found.start()))


def writes_to_terminal(agent: Agent, source: ScriptText) -> Iterator[Hazard]:
    """An agent that takes terminal sequences in a reply gives its hooks no terminal."""
    if "terminalSequence" not in (agent.closed_sets.reply_keys or ()) or _FINDS_TERMINAL.search(source.text):
        return
    for each in source.shell.commands if source.shell else ():
        is_only_way = each.fallback.name in ("true", ":") if each.fallback else not each.tested
        if each.stdout == "/dev/tty" and each.name in ("echo", "printf", "tput") and is_only_way:
            message = f"writes to `/dev/tty`, which fails because {agent.title} gives a hook no terminal"
            fix = 'Reply with "terminalSequence" for a bell, a title or a notification, or "systemMessage" for text.'
            yield Hazard(HazardKind.NO_TERMINAL, message, fix, source.path, each.line)
            return
