"""Which shell reads each piece of a hook, and the bash syntax in the pieces that a plain `sh` reads."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.scripts.reading import (
    LONGEST_CODE,
    SUFFIXES,
    as_launched,
    interpreter_line,
    language_of,
    program_words,
    read_script,
    written_sources,
)
from hookwhy.shell.context import ShellContext
from hookwhy.shell.parser import parse
from hookwhy.shell.programs import shell_text_index
from hookwhy.shell.syntax import PIPE, SHELLS, Bashism, Command, Script, Word
from hookwhy.util.classes import dataclass

_BASH_READ = re.compile(r"-r?[adnNstu]r?")
_SETS_PATH = re.compile(r"^(?:\.|source|eval|nvm|conda|poetry|pipenv) |\bPATH=")
_BRACE_LIST = re.compile(r"\{(?:[\w./*-]*(?:,[\w./*-]*)+|\d+\.\.\d+)\}")
_BASH_BUILTINS = ("source", "declare", "typeset", "shopt", "pushd", "popd", "let", "mapfile", "readarray", "disown")


@dataclass(frozen=True)
class ShellText:
    shell: str  # the program, as it is named
    script: Script
    file: str | None = None  # None for the command itself
    text: str | None = None  # None unless it is known in full


def shell_texts(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[ShellText]:
    if entry.type == "command" and entry.options.get("shell", "bash") == "bash":
        argv = agent.launch(entry, EventInfo(entry.event), context).argv
        start = ShellText("", Script((Command([Word.of(word) for word in argv]),)))
        yield from _started_by(start, as_launched(agent, entry, context)[1], 4)


def real_shell(name: str, context: AgentContext) -> str:
    """The file name of the program behind a shell's name: `dash` for Debian's `sh`."""
    return os.path.basename(os.path.realpath(shutil.which(name, path=context.env.get("PATH")) or name))


def interpreter_path(agent: Agent, entry: HookEntry, context: AgentContext, language: str) -> str | None:
    """The hook's python, node or sh, as its PATH finds it now. None if it has several, or may change that PATH."""
    if language == "sh":
        shells = [text.shell for text in shell_texts(agent, entry, context)]
        return shutil.which(shells[-1], path=context.env.get("PATH")) if shells else None
    (script, shell_context), files = as_launched(agent, entry, context), written_sources(agent, entry, context)[1:]
    commands = [*script.commands, *(each for file in files if file.shell for each in file.shell.commands)]
    started = [(shell_context.expand(words[0]), words) for each in commands if (words := program_words(each))]
    names = {name for name, _ in started if name and language_of(os.path.basename(name)) == language}
    names = {name for name in names if not name.endswith(SUFFIXES)} or {
        word
        for file in files
        for word in interpreter_line(file.text)
        if language_of(os.path.basename(word)) == language
    }
    # A variable may name another interpreter for the script.
    if len(names) != 1 or any(
        name is None and words[-1].text.endswith(SUFFIXES) for name, words in started if words[1:]
    ):
        return None
    if "/" in (name := names.pop()):
        return shutil.which(shell_context.path(name))
    is_changed = any("PATH" in each.assigns or _SETS_PATH.search(" ".join(each.texts)) for each in commands)
    return None if is_changed else shutil.which(name, path=context.env.get("PATH"))


def bashisms(text: ShellText, context: AgentContext) -> list[Bashism]:
    """None if the script starts itself again under bash."""
    script = text.script
    found = list(script.bashisms)
    for command in script.commands:
        texts = command.texts
        if "BASH_VERSION" in script.variables | script.defaulted:
            return []
        if command.name in _BASH_BUILTINS and command.name not in script.functions:
            found.append(Bashism(command.name, command.line, command.certain))
        elif command.name == "." and texts[2:] and texts[1].endswith(".sh") and texts[2] != "$@":
            found.append(Bashism(". FILE ARGUMENT", command.line, certain=False))  # dash drops the argument
        elif command.name in ("[", "test") and "==" in texts:
            found.append(Bashism("[ … == … ]", command.line, command.certain))
        elif command.name == "read" and (option := next(filter(_BASH_READ.fullmatch, texts), None)):
            found.append(Bashism(f"read {option}", command.line, command.certain))
        elif texts[:2] == ["echo", "-e"] and "".join(texts[2:]).startswith("{") and command.stdout in (None, PIPE):
            found.append(Bashism("echo -e", command.line, command.certain))  # dash prints the option before the JSON
        elif braces := next(filter(None, map(_brace_list, command.words)), None):
            found.append(Bashism(braces, command.line, certain=False))
        elif command.name == "set" and "pipefail" in texts and not command.in_subshell:
            found += [Bashism("set -o pipefail", command.line, command.certain)] * _lacks_pipefail(text.shell, context)
    return sorted(found, key=lambda each: (not each.certain, each.line)) if script.understood else []


def _brace_list(word: Word) -> str | None:
    found = (_BRACE_LIST.search(part.text) for part in word.parts if not part.quoted and part.variable is None)
    return next((each[0] for each in found if each), None)


def _lacks_pipefail(shell: str, context: AgentContext) -> bool:
    """Newer builds of dash have the option. Its name is then in the program, which saves running it."""
    try:
        return b"pipefail" not in Path(shutil.which(shell, path=context.env.get("PATH")) or shell).read_bytes()
    except OSError:
        return False


def _started_by(outer: ShellText, start: ShellContext, depth: int) -> Iterator[ShellText]:
    for command, shell_context in start.walk(outer.script) if depth else ():
        if inner := _text_of(program_words(command), outer, shell_context):
            yield inner
            if inner.file is None:
                yield from _started_by(inner, shell_context, depth - 1)


def _text_of(words: list[Word], outer: ShellText, shell_context: ShellContext) -> ShellText | None:
    if not words:
        return None
    name, operands = words[0].text, [word for word in words[1:] if not word.text.startswith("-")]
    is_shell = os.path.basename(name) in SHELLS
    if index := shell_text_index([word.text for word in words]):
        return ShellText(name, parse(words[index].text), None, words[index].text if words[index].is_literal else None)
    named = operands[:1] if is_shell or name in (".", "source") else words[:1]
    path = shell_context.expand(named[0]) if named else None
    if not path or (named[0] is words[0] and "/" not in path) or not (source := read_script(shell_context.path(path))):
        return None
    shell = name if is_shell else outer.shell
    if named[0] is words[0] and (line := interpreter_line(source.text)):
        shell = next((word for word in line if os.path.basename(word) in SHELLS), "")
    whole = source.text if len(source.text) <= LONGEST_CODE else None
    return ShellText(shell, parse(source.text), source.path, whole) if shell and not source.language else None
