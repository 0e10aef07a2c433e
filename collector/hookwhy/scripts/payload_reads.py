"""Which fields of its payload a hook reads, through jq, grep, Python or Node."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.scripts.ending import UNKNOWN
from hookwhy.scripts.flow.results import followed
from hookwhy.scripts.flow.values import ANY, FieldPath, FieldRead, Payload, ProgramInput, Values
from hookwhy.scripts.jq_paths import jq_program, path_printed, paths_read
from hookwhy.scripts.reading import ScriptText, inline_code, program_words
from hookwhy.shell.expansion import expanded, results
from hookwhy.shell.syntax import Command, Word

_KEY_IN_PATTERN = re.compile(r'"(\w+)"(?:\\s\*|\[\[:space:\]\]\*| \*|\[ \]\*)?:')
ANY_LEVEL = "*"  # starts the path of a key that is searched for in the payload's text
_QUOTED_VARIABLE = re.compile(r"""loads\(r?(?:'''|["']|\"\"\")_(?:'''|\"\"\"|["'])\)""")


def payload_reads(texts: Sequence[ScriptText]) -> list[FieldRead]:
    found: list[FieldRead] = []
    for source in (each for each in texts if each.is_legible):
        for command in expanded(source.shell) if source.shell else ():
            found += (
                replace(each, file=source.path, line=command.line, is_shared=command.in_library)
                for each in _reads(command)
            )
        found += followed(source).reads
    return [each for each in found if each.path]


def inline_input(command: Command) -> ProgramInput:
    """What the code in `python -c` or `node -e` is given."""
    words = program_words(command)
    arguments = tuple(map(_passed, words[2 if words[1:2] and words[1].text == "-" else 3 :]))
    stdin = _given(command)
    variables = tuple((name, _passed(word)) for name, word in command.values.items())
    return ProgramInput(ANY if stdin is None else (Payload(stdin, True),), arguments, variables)


def _passed(word: Word) -> Values:
    if (path := _value(word)) is not None:
        return (Payload(path, True),)
    return ("".join(part.text if part.variable is None else UNKNOWN for part in word.parts),)


def _reads(command: Command) -> Iterator[FieldRead]:
    if code := inline_code(command):
        given, pasted = inline_input(command), [part for word in command.words for part in word.parts if part.inner]
        if _QUOTED_VARIABLE.search(code.text) and [_value(Word((each,))) for each in pasted] == [()]:
            code, given = replace(code, text=_QUOTED_VARIABLE.sub("loads(input())", code.text)), ProgramInput()
        yield from followed(code, given).reads
    elif (base := _given(command)) is None:
        return
    elif program := jq_program(command):
        yield from (FieldRead((*base, *path), None, 0) for path in paths_read(program))
    elif command.name in ("grep", "sed") and not base and (command.source or command.stdin):
        yield from (FieldRead((ANY_LEVEL, key), None, 0) for key in _KEY_IN_PATTERN.findall(" ".join(command.texts)))


def _given(command: Command, depth: int = 20) -> FieldPath | None:
    """The part of the payload that is on this command's stdin."""
    if command.stdin:
        return () if command.stdin.text == "/dev/stdin" else _value(command.stdin, depth)
    if command.source:
        return _printed(command.source, depth - 1)
    return None if command.redirected or command.function else ()


def _printed(command: Command, depth: int) -> FieldPath | None:
    if depth <= 0:
        return None
    if command.name in ("echo", "printf"):
        return _value(command.words[-1], depth) if len(command.words) <= 3 else None
    if (base := _given(command, depth)) is None:
        return None
    words = [word.text for word in program_words(command)]
    if (
        words in ([], ["cat"], ["cat", "-"], ["cat", "/dev/stdin"])
        or words[:1] == ["read"]
        or words[:2] == ["head", "-c"]
    ):
        return base
    field = path_printed(jq_program(command) or "")
    return (*base, *field) if field else None


def _value(word: Word, depth: int = 20) -> FieldPath | None:
    found = (_printed(each, depth - 1) for each in (results(word.only)[-3:] if word.only else ()))
    return next((path for path in found if path is not None), None)
