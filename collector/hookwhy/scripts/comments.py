"""A script without its comments, so that what a comment mentions is never taken for what the script does."""

import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from hookwhy.scripts.flow.javascript import comment_spans
from hookwhy.scripts.reading import ScriptText, read_script
from hookwhy.shell.parser import parse

_STARTS_STATEMENT = (tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT)


def read_code(path: str) -> ScriptText | None:
    return without_comments(source) if (source := read_script(path)) else None


@lru_cache(maxsize=256)
def without_comments(source: ScriptText) -> ScriptText:
    """Each line keeps its number, and a `#!` line stays. Python's docstrings are emptied."""
    if not source.is_legible:
        return replace(source, written=source.text)
    text = source.text.replace("\r\n", "\n")
    if source.shell:
        spans = parse(text).comments
    else:
        spans = tuple(_of_python(text) if source.language == "python" else comment_spans(text))
    pieces, at = list[str](), 0
    for start, end in (each for each in spans if not text.startswith("#!", each[0]) or each[0]):
        lines = "\n" * text.count("\n", start, end)
        pieces += (text[at:start].rstrip(" \t"), lines or " " * (text[end : end + 1].strip() not in ("", '"', "'")))
        at = end
    code = "".join((*pieces, text[at:]))
    shell = parse(code) if source.shell else None
    return replace(source, text=code, shell=shell, written=source.text)


def _of_python(text: str) -> Iterator[tuple[int, int]]:
    line_starts = [0, 0, *(found.end() for found in re.finditer("\n", text))]
    previous = tokenize.NEWLINE
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            is_alone = token.line.strip() == token.string and token.string.startswith(('"""', "'''"))
            if token.type == tokenize.COMMENT or (is_alone and previous in _STARTS_STATEMENT):
                quotes = 3 * (token.type == tokenize.STRING)
                start = line_starts[token.start[0]] + token.start[1]  # `token.end` can be wrong in Python 3.12
                yield start + quotes, start + len(token.string) - quotes
            previous = previous if token.type in (tokenize.COMMENT, tokenize.NL) else token.type
