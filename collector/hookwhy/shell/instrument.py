"""Rewrite shell text so that it logs each simple command. A POSIX sh can send its own trace only to stderr.

The text keeps its line numbers, and each command still sees the `$?` of the one before it.
"""

import re
import shlex
import zlib
from collections.abc import Iterable, Iterator

from hookwhy.shell.syntax import Command, Part, Script, Word

RECORD, FIELD = "\x1e", "\x1f"  # a log is RECORD file FIELD line FIELD text, again and again
WATCHED = "="  # in place of a file, it starts a record of a variable's name and value
PLACE = "@"  # it starts a record of the next line's depth in programs, its shell's and subshell's pids, and its folder
Insertion = tuple[int, str]
OWN_NAME = "_hookwhy"  # the start of every function and variable that tracing adds
_HAS_NO_EFFECT = re.compile(r"\$[\d@*#]|\$\{\w+(?::?[-+]|[#%])[^$`]*\}")


def watch_records(names: Iterable[str]) -> str:
    """Shell text that expands to a record for each of these variables."""
    return "".join(f"{RECORD}{WATCHED}{FIELD}{name}{FIELD}${{{name}-}}" for name in names)


def log_calls(text: str, script: Script, log: str, file: str, watched: Iterable[str]) -> Iterator[Insertion]:
    """The insertions that make `text`, parsed as `script`, append to `log`, under the name `file`."""
    values = f'"{watch_records(watched)}" {shlex.quote(file)} "$2" "$3"'
    write = f"command printf '%s{RECORD}%s{FIELD}%s{FIELD}%s\\n' {values} >>{shlex.quote(log)}"
    function = f"{OWN_NAME}{zlib.crc32(file.encode(errors='replace')):x}"  # a sourced file has its own
    yield 0, f'{function}() {{ set -- "$?" "$@"; {write} || :; return "$1"; }}; '
    for command in sorted((*script.commands, *script.heads), key=lambda each: each.start):
        # sh rejects these, in words that braces would change. To dash, `time` is a program.
        if _has_bash_parentheses(text, command) or text[: command.start].rstrip(" \t").endswith("time"):
            continue
        # Only the last of an `&&` list counts for `set -e`, so the status that is handed on ends nothing.
        # The script's own `set -x` would show the call on its stderr.
        call = f'{{ {function} {command.line} "%s" && :; }} 2>/dev/null; '
        hidden = (part for word in command.values.values() for part in word.parts if part.text.startswith("`"))
        before = " ".join(map(_word, command.words) if command.words else map(_part, hidden))
        after = " ".join(f"{name}=${{{name}-}}" for name in command.assigns if not command.words)
        if before or after:
            yield command.start, "{ " + call % before * bool(before)
            yield command.end, "; " + call % after * bool(after) + "}"


def inserted(text: str, insertions: Iterable[Insertion]) -> str:
    """At one offset they keep their order, but the end of a log call's block comes last."""
    for at, extra in sorted(insertions, key=lambda each: (each[0], each[1].endswith("}")))[::-1]:
        text = text[:at] + extra + text[at:]
    return text


def _has_bash_parentheses(text: str, command: Command) -> bool:
    unquoted = re.sub(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""", "", text[command.start : command.end])
    return command.name not in ("case", "for") and re.search(r"[=<]\(", unquoted) is not None


def _word(word: Word) -> str:
    text = "".join(map(_part, word.parts))
    return f"'{text}'" if any(part.quoted for part in word.parts) else text


def _part(part: Part) -> str:
    """A variable is expanded once more. A substitution is shown as written, since it must run only once."""
    if re.fullmatch(r"\w+", part.variable or "") and not part.default:
        return f"${{{part.variable}-}}"
    if part.variable is not None and _HAS_NO_EFFECT.fullmatch(part.text) and not re.search("[\"'\n]", part.text):
        return "$*" if part.text == "$@" else part.text
    return re.sub(r'[$`"\\]', r"\\\g<0>", part.text).replace("\n", " ")
