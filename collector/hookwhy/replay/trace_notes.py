"""Say what a trace does not show: code that could not be traced, and a trap or a job that ran after the exit."""

import os
import re
from collections.abc import Iterable, Sequence

from hookwhy.model.hooks import Outcome
from hookwhy.model.trace import TraceLine
from hookwhy.scripts.reading import ScriptText, interpreter_line, program_words, read_script, script_index
from hookwhy.scripts.start_walk import BUILT_IN
from hookwhy.scripts.traceable import OTHER_LANGUAGES, is_traceable
from hookwhy.shell.parser import parse
from hookwhy.shell.syntax import Command

_TRACEABLE = re.compile(r"python[\d.]*|(?:ba|da|z)?sh")
_CANNOT_START = re.compile(r"(?:Syntax|Indentation|Tab)Error|(?i:syntax|parse) error|(?i:can(?:'t|not) open)")
# Why a script was not traced, by the words that start it.
_REASONS = {
    r"python[\d.]*(?: -\w+)* -[A-Za-z]*[IES]": (
        "With -I, -E or -S, Python is traced only in a script file that the command or an sh script starts."
    ),
    r"python|\.py\b": "Python is traced through PYTHONPATH, so not where the hook replaces or tests that.",
    r"\bzsh\b": "zsh is not traced with -f, where a zsh script starts it, or where the hook uses ZDOTDIR.",
    r"\bbash\b": "bash is not traced with -p or --posix, or with an environment of its own.",
    "": "An sh script is traced only where the command or another sh script starts it, up to about 1,000 commands.",
}
OLD_BASH = (
    "bash {} cannot be traced, since it would write the trace to the hook's stderr. Install bash 4.1 or later (on a "
    "Mac, `brew install bash`) and start the script with that. It may behave differently there."
)


def note_on(lines: Sequence[TraceLine], scripts: Sequence[str], is_shell_last: bool, outcome: Outcome) -> str | None:
    """Say so if the hook went on in code that the trace does not show."""
    if foreign := next((each for each in scripts if not _is_traceable(each)), None):
        return _other_language(foreign)
    if not lines:
        return "Nothing was traced: only sh, bash, zsh and Python can be."
    if not is_shell_last:
        return None
    if "BASH_XTRACEFD=" in lines[-1].text:
        return "The trace ends where the script sends bash's tracing to a file of its own."
    commands = parse(lines[-1].text).commands
    texts = commands[-1].texts if commands else []
    words = (program_words(commands[-1]) if texts else None) or []
    program = os.path.basename(words[0].text) if words else next(filter(_TRACEABLE.fullmatch, texts[1:]), "")
    if not program or program in BUILT_IN:
        return None
    named = words[script_index(words) or 0].text if words else program
    path = next((each for each in scripts if os.path.basename(each) == os.path.basename(named)), named)
    source = read_script(path) if "/" in path else None
    if _TRACEABLE.fullmatch(program) or source or program.endswith((".sh", ".py")):
        reason = _reason(texts, source)
        if outcome.exit_code in (126, 127) or _CANNOT_START.search(outcome.stderr[-2000:]):
            reason = "It may have failed before its first line: see stderr."
        return f"No line of `{os.path.basename(named)}` was traced. {reason}"
    return _other_language(program) if program in OTHER_LANGUAGES or (len(lines) == 1 and not scripts) else None


def note_on_started(untraced: Iterable[tuple[Command, str]]) -> str | None:
    """Name a script that the hook started along the way, given the commands and paths that left no line."""
    for command, path in untraced:
        if not (source := read_script(path)):
            continue
        if not is_traceable(source):
            return _other_language(path)
        return f"No line of `{os.path.basename(path)}` was traced. {_reason(command.texts, source)}"
    return None


def _reason(words: Sequence[str], source: ScriptText | None) -> str:
    # The folders in a path say nothing about the interpreter.
    start = " ".join(map(os.path.basename, (*interpreter_line(source.text if source else ""), *words)))
    return next(text for pattern, text in _REASONS.items() if re.search(pattern, start))


def note_on_trap(lines: Sequence[TraceLine]) -> str | None:
    last = next((each for each in reversed(lines) if re.fullmatch(r"(?s)trap .* (?:EXIT|0)(?: \w+)*", each.text)), None)
    if last is None or re.match(r"trap (?:-|'') ", last.text):
        return None
    return (
        f"The trap that {os.path.basename(last.file or 'command')}:{last.line} sets runs after the line that ended "
        "the script, and can change its exit status."
    )


def note_on_job(lines: Sequence[TraceLine], outcome: Outcome) -> str | None:
    if not (lines and outcome.held_ms) or re.match(r"(?:sys\.)?exit\b", lines[-1].text):
        return None
    return "The hook left a job running in the background, and the last lines may be that job's."


def _other_language(path: str) -> str:
    return f"`{os.path.basename(path)}` is not sh, bash, zsh or Python, so its lines cannot be traced."


def _is_traceable(path: str) -> bool:
    if (source := read_script(path)) is None:  # a compiled program
        return _TRACEABLE.fullmatch(os.path.basename(path)) is not None
    return is_traceable(source)
