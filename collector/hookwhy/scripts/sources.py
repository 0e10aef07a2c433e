"""The code that a hook runs: its command, its scripts, and the scripts that those source or hand over to."""

import os
import re
from dataclasses import replace
from functools import lru_cache

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.comments import read_code, without_comments
from hookwhy.scripts.reading import (
    ScriptText,
    as_written,
    interpreter_line,
    program_words,
    script_index,
    written_sources,
)
from hookwhy.shell.libraries import with_library
from hookwhy.shell.parser import parse
from hookwhy.shell.rewriting import fish_as_sh, for_argument
from hookwhy.shell.syntax import Command


def sources(agent: Agent, entry: HookEntry, context: AgentContext) -> list[ScriptText]:
    """The hook's own text, and then its scripts without their comments."""
    own, *scripts = written_sources(agent, entry, context)
    return [own, *map(without_comments, scripts)]


def with_delegates(agent: Agent, entry: HookEntry, context: AgentContext, helpers: bool = False) -> list[ScriptText]:
    """`sources` with the libraries that they source, and each script to which they hand the hook's stdin and stdout.

    With `helpers`, any other script that they run too, which still gets the hook's variables.
    """
    own, *scripts = sources(agent, entry, context)
    texts = [own, *(_as_run(each, own) for each in scripts)]
    for index, source in enumerate(texts[1:], 1):
        start = as_written(agent, entry, context)[1].inside(source.path or "")
        for command, shell_context in start.walk(source.shell) if source.shell else ():
            words = [word for word in program_words(command) if word.text != "$@"]
            at = script_index(words) or 0
            inner = read_code(shell_context.locate(words[at]) or "") if at or (words and "/" in words[0].text) else None
            if not inner or any(inner.path == each.path for each in texts):
                continue
            is_handed = not (command.stdout or command.function) and _gets_payload(command, source)
            is_handed &= all(word.is_literal for word in words[at + 1 : at + 2])  # or it is given its input there
            is_last = command.name == "exec" or _ends_with(command, source)
            if command.name in (".", "source"):
                texts[index] = _with_sourced(texts[index], inner, command) if is_handed else texts[index]
            elif helpers or (is_handed and (is_last or (inner.language and not words[at + 1 :]))):
                texts.append(_as_run(inner, source))
    return texts


def _gets_payload(command: Command, source: ScriptText) -> bool:
    """Whether its stdin is the hook's, or a variable that holds all of it, as after `echo "$input" |`."""
    given = command.source or (Command([command.stdin]) if command.stdin else None)
    if given is None or given.texts == ["cat"]:
        return not command.redirected
    part = given.words[-1].only if given.words and (given.name in ("echo", "printf") or not given.words[1:]) else None
    return bool(part and part.variable and re.search(rf'\b{re.escape(part.variable)}="?\$\(cat\)', source.text))


def _ends_with(command: Command, source: ScriptText) -> bool:
    """Whether the script's status is that command's."""
    return re.fullmatch(r"\s*(?:fi\s*)?(?:exit(?: \$\?)?\s*)?", source.text[command.end :]) is not None


def _as_run(source: ScriptText, hook: ScriptText) -> ScriptText:
    """fish as sh, and a script with the hook's arguments, or without the branches for other arguments."""
    if "fish" in map(os.path.basename, interpreter_line(source.text)):
        shell = parse(text := fish_as_sh(source.text))
        return replace(source, text=text, shell=shell) if shell.understood else source
    commands, name = hook.shell.commands if hook.shell else (), os.path.basename(source.path or "")
    calls = [
        each.words[index + 1 :]
        for each in commands
        for index, word in enumerate(each.words)
        if os.path.basename(word.text) == name
        and each.name not in ("[", "test")
        and (each.words[index + 1 :] or "xargs" not in each.texts)
    ]
    if source.language:
        return replace(source, arguments=tuple(word.text.partition("=")[0] for words in calls for word in words))
    if source.shell and source.is_legible and len(calls) == 1 and all(word.is_literal for word in calls[0][:1]):
        text = for_argument(source.text, "".join(word.text for word in calls[0][:1]))
        return source if text == source.text else replace(source, text=text, shell=parse(text))
    return source


@lru_cache(maxsize=64)
def _with_sourced(source: ScriptText, library: ScriptText, sourcing: Command) -> ScriptText:
    if not (source.shell and library.shell and library.is_legible):
        return source
    shell = with_library(source.shell, library.shell, sourcing)
    used = {each.function for each in shell.commands} | {None}
    lines = library.text.split("\n")
    text = "\n".join(dict.fromkeys(lines[each.line - 1] for each in library.shell.commands if each.function in used))
    read = {name for name in library.shell.variables | library.shell.defaulted if name in text}
    return replace(source, text=f"{source.text}\n{text}", shell=replace(shell, defaulted=shell.defaulted | read))
