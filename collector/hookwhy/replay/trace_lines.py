"""Turn the records of a traced run into the lines to show, and mask them."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

from hookwhy.model.hooks import Outcome
from hookwhy.model.trace import Trace, TraceLine
from hookwhy.privacy.edits import apply
from hookwhy.privacy.mask import Masker
from hookwhy.privacy.repeats import Pieces, distinctive
from hookwhy.scripts.reading import ScriptText, inline_word, line_of_inline_code, read_script
from hookwhy.util.text import one_line, well_formed

MOST_LINES, WIDEST = 200, 300
INLINE_PYTHON = ("<string>", "<stdin>")  # what Python calls a text that has no file
_SHELL_ERROR = re.compile(r"(.+?): (?:-c: )?(?:line )?(\d{1,9}): ")
_ENDS_THE_SHELL = re.compile(r"unbound variable|parameter not set|[Bb]ad substitution")
_PASSED = re.compile(r"(?:except|with|async with)\b")
_MOST_WATCHED, _LONGEST_SHOWN_PAYLOAD = 20, 300


def secret_names(code: str) -> list[str]:
    """The variables in this shell text whose name says that they hold a secret."""
    names = dict.fromkeys(re.findall(r"\$\{?([A-Za-z_]\w*)", code))
    masker = Masker()
    return [name for name in names if masker.mask(f"{name}=x7Kq2mZp9wRt4vLb")[1]][:_MOST_WATCHED]


def with_source_text(lines: Iterable[TraceLine], texts: Sequence[ScriptText]) -> list[TraceLine]:
    """Python and zsh log only where they are, so their lines get their text here."""

    @cache
    def read(path: str) -> list[str]:
        return source.text.split("\n") if (source := read_script(path)) else []

    shown: list[TraceLine] = []
    caller = None  # the latest shell line
    for line in lines:
        if line.text:
            shown.append(caller := _at_its_trap(line, shown, read(line.file)) if line.file else line)
        elif line.file in INLINE_PYTHON:
            shown += _of_inline_code(line.line, caller, texts)
        elif line.file and (text := "".join(read(line.file)[line.line - 1 : line.line]).strip()):
            shown.append(replace(line, text=text))
    return [line for line, _ in groupby(_without_way_out(shown))]


def _without_way_out(lines: list[TraceLine]) -> list[TraceLine]:
    """Python passes each `except` that does not apply, and each `with` again. A line that raised is logged twice."""
    passed = (n for n in reversed(range(len(lines) - 1)) if lines[n] == lines[-1] or not _PASSED.match(lines[n].text))
    if (before := next(passed, None)) is not None and lines[before] == lines[-1]:
        return lines[: before + 1]
    while lines and _PASSED.match(lines[-1].text) and lines[-1] in lines[:-1]:
        lines = lines[:-1]
    return lines


def _at_its_trap(line: TraceLine, earlier: Sequence[TraceLine], source: Sequence[str]) -> TraceLine:
    """bash counts the lines of a trap's text from 1, or for a trap on ERR, from the line that failed."""
    program = line.text.partition(" ")[0]
    if program in "".join(source[line.line - 1 : line.line]):
        return line
    for trap in (each for each in earlier[:MOST_LINES] if each.text.startswith("trap ")):
        may_be = line.line == 1 or (" ERR" in trap.text and (earlier[-1].line in (line.line, trap.line)))
        if may_be and program in re.split(r"[\s';&|]+", trap.text):
            return replace(trap, text=line.text)
    return line


def failed_line(lines: Sequence[TraceLine], outcome: Outcome, texts: Sequence[ScriptText]) -> list[TraceLine]:
    """A shell logs no line that it cannot parse, expand or redirect. Where that ended it, its error has the line."""
    error = _SHELL_ERROR.match(outcome.stderr[-2000:].rstrip().rpartition("\n")[2])
    if not (error and outcome.exit_code and lines) or (program := lines[-1].text.partition(" ")[0]) == "exit":
        return []
    name, number, last = os.path.basename(error[1]), int(error[2]), lines[-1]
    is_call = any(each.shell and program in each.shell.functions for each in texts)
    for source in (each for each in texts if each.path and os.path.basename(each.path) == name):
        went_on = last.file == source.path and last.line > number and not is_call
        ran = [(each.file, each.line) == (source.path, number) for each in lines]
        if not ran[-1] if _ENDS_THE_SHELL.search(error.string) else not (went_on or any(ran)):
            written = "".join(source.text.split("\n")[number - 1 : number]).strip()
            return [TraceLine(source.path, number, written)] if written else []
    return []


def _of_inline_code(number: int, caller: TraceLine | None, texts: Sequence[ScriptText]) -> list[TraceLine]:
    """A line of the `python -c` or the here-document that is nearest to the line that started it."""
    scripts = [each for each in texts if each.shell and (caller is None or each.path == caller.file)]
    found = [
        (source.path, command, code[0].text)
        for source in scripts
        for command in (source.shell.commands if source.shell else ())
        if (code := inline_word(command)) and code[1] == "python"
    ]
    if not found:
        return []
    at = caller.line if caller else 1
    path, command, written = min(found, key=lambda each: (each[1].line > at, abs(each[1].line - at)))
    text = "".join(written.split("\n")[number - 1 : number]).strip()
    return [TraceLine(path, line_of_inline_code(command, number), text)] if text else []


def masked(trace: Trace, masker: Masker, payload: str, command: str, variables: Iterable[tuple[str, str]]) -> Trace:
    """Mask a trace and shorten its lines.

    A secret in the payload, the command, a variable or one line is masked in every line, as is a piece cut from it.
    """
    texts = [line.text for line in trace.lines]
    secrets = [*masker.all_secrets_in(f"{payload}\n{command}"), *masker.all_secrets_in("\n".join(texts))]
    if len(whole := payload.strip()) > _LONGEST_SHOWN_PAYLOAD:  # scripts pass it on in line after line
        texts = [each.replace(whole, "<payload>").replace(whole.replace("'", "'\\''"), "<payload>") for each in texts]
    for name, value in variables:
        if found := masker.all_secrets_in(f"{name}={shlex.quote(value)}"):
            secrets += [value, value.replace("'", "'\\''")] * ("'" in value) + found  # as bash quotes it
    known, pieces = distinctive(secrets), Pieces(secrets)
    texts = [apply(text := masker.mask(each, known)[0], list(pieces.find(text)))[0] for each in texts]
    shown = (one_line(well_formed(text), WIDEST) for text in texts)
    return replace(trace, lines=tuple(replace(line, text=next(shown)) for line in trace.lines))
