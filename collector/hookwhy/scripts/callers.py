"""What the shell code around a script does with that script's output and exit status."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.scripts.ending import Ending
from hookwhy.scripts.reading import ScriptText
from hookwhy.shell.syntax import PIPE, STDERR, Command

_ONLY_NAME = ("[", "test", "chmod", "echo", "printf", "ls")
_HAND_ON = ("tee", "cat", "head", "tail", "tr", "sed", "grep")
_EXITS_2 = re.compile(r"\bexit 2\b")
_TRAPS_EXIT = re.compile(
    r"(?m)^\s*trap .*\bexit 2\b.* EXIT|\b(\w+) ?\(\) *\{(?:[^{}]|\$\{[^{}]*\})*\bexit 2\b(?s:.*)\btrap \W?\1\W? EXIT"
)
_READS_STATUS = re.compile(r"[\s;]*(?:if )?(?:\[+ |case |\w+=)\"?\$\?")


def as_passed_on(endings: Sequence[Ending], source: ScriptText, texts: Sequence[ScriptText]) -> Iterator[Ending]:
    """A script's endings as the agent gets them, without those that other code takes over."""
    found, is_trapped = _call(source, texts), "EXIT" in source.text and _TRAPS_EXIT.search(source.text)
    for ending in endings:
        has_failed = ending.exit_code not in (None, 0, 2)
        if has_failed and ending.in_subshell and _EXITS_2.search(source.text.split("\n", ending.line - 1)[-1]):
            continue
        ending = replace(ending, exit_code=2) if has_failed and is_trapped else ending
        yield from filter(None, [_after_call(ending, *found) if found else ending])


def _after_call(ending: Ending, caller: ScriptText, call: Command, last: Command) -> Ending | None:
    has_failed = ending.exit_code not in (None, 0, 2)
    if last.stdout == STDERR:
        ending = replace(ending, streams=["", "".join(ending.streams)])
    elif last.stdout and not (ending.exit_code or (last.stdout != PIPE and ending.streams[0].lstrip()[:1] == "{")):
        is_merged = re.search("2>&1|&>", caller.text[call.start : call.end])
        ending = replace(ending, streams=["", "" if is_merged else ending.streams[1]])
    if has_failed and call.fallback and call.fallback.texts == ["exit", "2"]:
        return replace(ending, exit_code=2)
    is_asked = call.tested or _READS_STATUS.match(caller.text, call.end)
    is_answered = is_asked and re.search(rf"{_EXITS_2.pattern}|[dD]ecision", caller.text[call.end :])
    return None if ending.exit_code and is_answered and (has_failed or last.stdout) else ending


def is_diverted(source: ScriptText, texts: Sequence[ScriptText]) -> bool:
    """Whether all of a script's stdout goes to stderr, to a file or to other code."""
    own = [each for each in source.shell.commands if each.texts == ["exec"]] if source.shell else []
    last = (_call(source, texts) or ())[2:]
    return any(each.stdout for each in (*own, *last))


def _call(source: ScriptText, texts: Sequence[ScriptText]) -> tuple[ScriptText, Command, Command] | None:
    """The text that runs the script, the command that does, and the last in its pipeline to hand the output on."""
    name = os.path.basename(source.path or "")
    for caller in (each for each in texts if name and each.path != source.path):
        commands = caller.shell.commands if caller.shell else ()
        calls = (each for each in commands if each.name not in _ONLY_NAME and name in map(os.path.basename, each.texts))
        if call := next(calls, None):
            last = call
            while reader := next((each for each in commands if each.source is last and each.name in _HAND_ON), None):
                last = reader
            return caller, call, last
    return None
