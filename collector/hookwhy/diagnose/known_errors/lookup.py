"""Look a program's output up in the catalogue, leaving out what only resembles the error that ended it."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from hookwhy.diagnose.known_errors import (
    NO_VARIABLE,
    KnownError,
    in_process,
    installers,
    interpreters,
    modules,
    shells,
    surroundings,
    syntax,
    task_runners,
)
from hookwhy.model.frames import own_frame
from hookwhy.util.messages import both_ends
from hookwhy.util.text import one_line

CATALOGUE = (
    syntax.CONFLICT,
    *interpreters.ROWS,
    *shells.ROWS,
    *modules.ROWS,
    *installers.ROWS,
    *task_runners.ROWS,
    *surroundings.ROWS,
    *syntax.ROWS,
    *in_process.ROWS,
)
GOT_OVER = re.compile(
    r"(?i:\bfall(?:ing)?[ -]?back\b|\bretrying\b|\bwill retry\b|\bcontinuing\b|\bignoring\b|\boptional\b|[,;] using\b"
    r"|^\W*(?:hint|note|tip|info|debug)\b)|\w+Warning: "
)
_SEARCHED, _WIDEST, _SEARCHED_CODE = 6000, 500, 30_000
_CRASH_START = re.compile(
    r"^(?<!direct cause of the following exception:\n\n)Traceback \(most recent call last\):$"
    r"|^\S.*:\d+\n.*\n[ \t]*\^+\n(?=(?s:.*)\nNode\.js v)",
    re.MULTILINE,
)
_SHELL_ERROR = re.compile(r"\S.*?: (?:line )?\d+: ")
_OF_BASHRC = re.compile(r"\S{0,200}\.bashrc: line \d+: ")  # `bash -c` reads it when its stdin is a socket, and goes on
# Interpreters quote the line that failed, which may mention any error: in a frame, above a caret, or with its number.
_QUOTED_CODE = re.compile(
    r'^[ |]*File ".*", line \d+.*\n((?:[ |]*    .*\n)+)|^(.*)\n[ \t]*\^+$|^([> ]*\d+ \| .*|│.*\d │.*)', re.MULTILINE
)
_NODE_HEADER = re.compile(r"^(?:file://)?(/.*):\d+\n.*\n[ \t]*\^", re.MULTILINE)
CHECK_REPORT = re.compile(
    r"^(?:Ran \d+ tests? |not ok \d+ |--- FAIL: |FAILED \S+::|test result: FAILED"
    r"|(?:=+ )?\d+ (?:failed|errors?)(?:, \d+ \w+)* in [\d.]+s"
    r"| *Test(?:s| Files| Suites):? +\d+ failed|[ℹ#] fail [1-9]| +\d+ failing$|\d+ (?:examples?|runs), .*\d failures?"
    r"|Found \d+ errors?\b|✖ \d+ problems?|error: could not compile "
    r"|\S+:? (?:- )?error TS\d+: |\S+:\d+:\d+: [A-Z]+\d{3,4}\b)",
    re.MULTILINE,
)
_VERSIONS = {"node": r"^Node\.js v(\d+\.\d+)", "python": r"/lib/python(\d\.\d+)/"}


def known_error(
    output: str, python: str = "", echoed: str = "", source: str = "", rows: Sequence[KnownError] = CATALOGUE
) -> KnownError | None:
    """Return the first row that the start or the end of `output` matches, with its cause and fix filled in.

    `python` is the version that ran, if it is known. `echoed` is text that the program was given, and may repeat.
    `source` is its code, whose own sentences may quote an error.
    """
    kept = both_ends(output, _SEARCHED)
    text = _last_error("\n".join(line[:_WIDEST] for line in kept.splitlines() if not _OF_BASHRC.match(line)))
    if CHECK_REPORT.search(text):  # the errors in it are those of the code that is tested or linted
        return None
    code = [found.span(found.lastindex or 0) for found in _QUOTED_CODE.finditer(text)]
    for row in rows:
        for found in re.finditer(row.pattern, text, re.MULTILINE):
            is_quoted = found[0] in echoed or any(start <= found.start() and found.end() <= end for start, end in code)
            is_quoted |= row.rule is not NO_VARIABLE and _is_in_a_sentence(found, source)  # authors word those
            version = version_in(text, row.language) or python * (row.language == "python")
            if not is_quoted and not _is_met(row, version) and re.search(row.given, text + source[:_SEARCHED_CODE]):
                values = {"name": one_line(next(filter(None, found.groups()), ""), 120), "file": _failing_file(text)}
                return replace(row, cause=row.cause.format(**values), fix=row.fix.format(**values), name=values["name"])
    return None


def version_in(output: str, language: str | None) -> str | None:
    """The interpreter's version, where its error shows it."""
    found = re.search(_VERSIONS[language], output, re.MULTILINE) if language in _VERSIONS else None
    return found[1] if found else None


def _last_error(text: str) -> str:
    """Drop the errors that the program recovered from. A shell's are kept, since it continues after any error."""
    start = max((found.start() for found in _CRASH_START.finditer(text)), default=None)
    if start is None:
        return "\n".join(line for line in text.split("\n") if _SHELL_ERROR.match(line) or not GOT_OVER.search(line))
    return "\n".join((*filter(_SHELL_ERROR.match, text[:start].split("\n")), text[start:]))


def _is_in_a_sentence(found: re.Match[str], source: str) -> bool:
    """Whether the match and the words before or after it are literal text in the source."""
    before, after = found.string[: found.start()].rpartition("\n")[2], found.string[found.end() :]
    start, end = re.search(r"\b[A-Za-z]+ [a-z]+ [a-z]+\b.{0,30}\Z", before[-50:]), re.match(r"(?: [a-z]+){2}", after)
    return bool((start and start[0] + found[0] in source) or (end and found[0] + end[0] in source))


def is_own_message(line: str, source: str) -> bool:
    """Whether a string in the source starts with the first three words of this line."""
    start = re.match(r"\S+(?: [A-Za-z]+){2}", line)
    return start is not None and any(quote + start[0] in source for quote in "\"'`")


def _is_met(row: KnownError, version: str | None) -> bool:
    """Whether the interpreter is new enough, so that the error has another cause."""
    has, needs = ([int(each) for each in re.findall(r"\d+", text or "")] for text in (version, row.needs))
    return bool(needs) and has >= needs


def _failing_file(text: str) -> str:
    header, own = _NODE_HEADER.search(text), own_frame(text)
    path = header[1] if header else own.file if own else None
    return f"`{one_line(os.path.basename(path), 120)}`" if path else "the script"
