"""Find the ways in which a hook can end, each with its output and exit code, by reading its code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise

from hookwhy.scripts.callers import as_passed_on
from hookwhy.scripts.ending import Ending
from hookwhy.scripts.flow.results import followed
from hookwhy.scripts.payload_reads import inline_input
from hookwhy.scripts.printing import is_document, printed
from hookwhy.scripts.reading import ScriptText, inline_code, line_of_inline_code
from hookwhy.shell.expansion import expanded
from hookwhy.shell.syntax import STDERR, Command, Script

_ONLY_PRINT = ("echo", "printf", "cat", "head", "sed", "exit", "return", "local")
_ARGUMENTS = re.compile(r"\$\{?[*@]")  # of a function that nothing calls
_MOST = 300  # of one script


def endings(texts: Sequence[ScriptText]) -> Iterator[Ending]:
    for source in (each for each in texts if each.is_legible):
        own = _shell(source.shell, source.path) if source.shell else followed(source).endings
        yield from as_passed_on(own[:_MOST], source, texts)


@lru_cache(maxsize=64)
def _shell(script: Script, file: str | None) -> list[Ending]:
    if any(each.texts == ["exec"] and each.stdout for each in script.commands):
        return []
    commands = expanded(script)
    own = [each for each in commands if each.stdout in (None, STDERR)]
    last = next((each for each in reversed(own) if not each.function and each.words), None)
    following = {each: after.texts for each, after in pairwise((*commands, Command()))}
    fallbacks = {each.fallback for each in commands}
    found: list[Ending] = []
    for _, branch in groupby(own, lambda command: command.branch):
        found += _branch(list(branch), last, following, fallbacks, script.is_strict, file)
    for index, each in enumerate(found):
        each.may_fail |= any(later.exit_code or later.may_fail for later in found[index + 1 : index + _MOST])
    return found


def _branch(
    branch: Sequence[Command],
    last: Command | None,
    following: Mapping[Command, list[str]],
    fallbacks: set[Command | None],
    is_strict: bool,
    file: str | None,
) -> Iterator[Ending]:
    ending = None
    for command in branch:
        is_conditional = command.depth > 0 and not command.in_else and not command.function
        if (code := inline_code(command)) and not command.stdout:
            is_passed_on = command is last or (is_strict and not command.tested) or following[command] == ["exit", "$?"]
            for inner in followed(code, inline_input(command)).endings:
                line = line_of_inline_code(command, inner.line)
                inner = replace(inner, file=file, line=line, is_last=False, in_subshell=not is_passed_on)
                is_kept = is_passed_on or (inner.exit_code == 2 and not command.tested)
                yield inner if is_kept else replace(inner, exit_code=None, may_fail=bool(inner.exit_code))
        elif (texts := printed(command)) and not (command.function and _ARGUMENTS.search(command.words[-1].text)):
            yield from (Ending(file, command.line, streams=[each, ""]) for each in texts[1:] if not command.stdout)
            ending = ending or Ending(file, command.line, command.certain, is_conditional=is_conditional)
            ending.in_else = command.in_else
            ending.certain &= command.certain and len(texts) == 1
            ending.prints_document |= is_document(command) and not (command.stdout or ending.streams[0])
            ending.add(texts[0], command.stdout == STDERR)
            if command is last:
                ending.exit_code, ending.is_last = 0, command.at_top or command.in_else
        elif command.name == "return" and ending:
            ending.may_fail = command.texts[1:] not in ([], ["0"])
        elif command.name == "exit" or (command is last and command.texts == ["false"]):
            ending = ending or Ending(file, command.line, is_conditional=is_conditional)
            ending.is_last = command is last and (command.at_top or command.in_else)
            ending.in_subshell, ending.after_failure = command.in_subshell, command in fallbacks
            status_text = command.texts[-1].replace("false", "1")
            ending.exit_code = int(status_text) if re.fullmatch(r"[0-9]{1,3}", status_text) else None
            ending.may_fail = ending.exit_code is None
            break
    if ending:
        ending.is_alone = all(each.name in _ONLY_PRINT or not (each.words or each.values) for each in branch)
        yield ending
