"""Why a shell hook ended with a failure that none of its `exit` commands asked for."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from hookwhy.model.hooks import Outcome
from hookwhy.scripts.ending import UNKNOWN
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import ScriptText, inline_code, interpreter_line, program_words, script_index
from hookwhy.shell.syntax import PIPE, Command, Script

_MOST_LINES = 50
_SIGPIPE_STATUS = 141
_FINDERS = ("grep", "egrep", "rg", "pgrep", "read", "which", "command", "type", "ls", "git", "[", "test", "let")
_FOUND_NOTHING = (2, 128)  # as grep and ls exit without their file, and git without a repository
_STRICT_SHELL = re.compile(r"\b(?:ba|da|z)?sh (?:-\w+ )*-[a-z]*e")
_TEST_AND = re.compile(r"(?:\]|\bgrep\b[^\n&]*) +&& *(?:\{[^{}]*\}|[^\n|;]*)\Z")
_LAST_BLOCK = re.compile(r"^(?:if|case) .*\n(?:(?:[ \t].*|el(?:se|if)\b.*)?\n)*(?:fi|esac)\s*\Z", re.MULTILINE)
_BRANCH_END = re.compile(r"(?:\s*\n *fi)*\s*(?:\n *el(?:se|if)\b|;;|\n(?:fi|esac)\b)")


class UnwrittenExit(Enum):
    STRICT = auto()  # `set -e` ended it
    LAST_TEST = auto()  # its last command is a test, or a pipeline with a `grep` under `pipefail`
    LAST_TEST_OR_STRICT = auto()  # it has both, and only a trace tells which it was
    BROKEN_PIPE = auto()  # under `pipefail`, a writer was ended by SIGPIPE


def unwritten_exit(texts: Sequence[ScriptText], outcome: Outcome) -> UnwrittenExit | None:
    """Output that is not literal text in the scripts came from another program, whose failure may be real."""
    scripts = [each.shell for each in texts if each.shell]
    lines = (outcome.stdout + "\n" + outcome.stderr).split("\n", _MOST_LINES)
    said = [line.strip() for line in lines if line.strip()]
    if outcome.exit_code == _SIGPIPE_STATUS and any("pipefail" in script.settings for script in scripts):
        return UnwrittenExit.BROKEN_PIPE
    if not _is_progress(texts, said) or (outcome.exit_code == 1 and any(map(_exits_silently, scripts))):
        return None
    has_last_test = outcome.exit_code == 1 and (ends_in_test(texts[-1]) or _branch_ends_in_test(texts[-1]))
    if not is_strict(texts):
        return UnwrittenExit.LAST_TEST if has_last_test else None
    inner = [each for source in texts[len(texts) > 1 :] if source.shell for each in source.shell.commands]
    unguarded = [each for each in inner if not (each.tested or each.fallback)]
    may_find_nothing = any(each.name in _FINDERS for each in unguarded)
    hands_on = any(map(_runs_script, unguarded))  # whose status may be its answer
    if has_last_test and not hands_on:
        return UnwrittenExit.LAST_TEST_OR_STRICT
    if outcome.exit_code == 1:
        return UnwrittenExit.STRICT if may_find_nothing or not hands_on else None
    is_a_tools = may_find_nothing and not hands_on and not may_ask_for(texts, outcome.exit_code)
    return UnwrittenExit.STRICT if is_a_tools and outcome.exit_code in _FOUND_NOTHING else None


def is_strict(texts: Sequence[ScriptText]) -> bool:
    """Whether a shell of the hook has `-e`: from `set`, from a `#!` line or from the command."""
    options = (" ".join(interpreter_line(each.text)) if each.path else each.text for each in texts)
    return any(each.shell and each.shell.is_strict for each in texts) or any(map(_STRICT_SHELL.search, options))


def _runs_script(command: Command) -> bool:
    words = program_words(command)
    is_script = words and ("/" in words[0].text or script_index(words) is not None or inline_code(command))
    return bool(is_script) and command.name not in (".", "source") and command.stdout != PIPE


def may_ask_for(texts: Sequence[ScriptText], status: int | None) -> bool:
    """Whether the hook's own code may have chosen this status. Under `set -e`, it may be any command's instead."""
    if not all(each.shell and each.is_legible for each in texts) or not is_strict(texts):
        return True
    return any(re.search(rf"\b(?:exit|return)[ (]+\"?(?:\$|{status}\b)", each.text) for each in texts)


def _exits_silently(script: Script) -> bool:
    """Whether it has an `exit 1` of its own with no message before it."""
    pairs = pairwise((Command(), *script.commands))
    return any(each.texts == ["exit", "1"] and before.name not in ("echo", "printf", "cat") for before, each in pairs)


def _is_progress(texts: Sequence[ScriptText], said: Sequence[str]) -> bool:
    """Whether each line is the start of one that the scripts print on their way, and not before an `exit`."""
    if not said:
        return True
    if any(re.search(r"\b(?:exit|return) +\"?[$1]", each.text) for each in texts):
        return False
    printed = (line for each in endings(texts) for line in "\n".join(each.streams).splitlines())
    starts = tuple(filter(None, (line.partition(UNKNOWN)[0].strip() for line in printed)))
    return all(line.startswith(starts) for line in said)


def _branch_ends_in_test(source: ScriptText) -> bool:
    """Whether a script's last command is an `if` or a `case`, and one of its branches ends with a test."""
    block = source.shell and source.path and _LAST_BLOCK.search(source.text[-4000:])
    return any(map(_TEST_AND.search, _BRANCH_END.split(block[0]))) if block else False


def ends_in_test(source: ScriptText) -> bool:
    script, text = source.shell, source.text
    if not (script and script.understood and script.commands):
        return False
    last = script.commands[-1]
    if not source.path and last.name not in ("echo", "printf", "exit"):
        return False  # in `[ -x check ] && ./check`, the status may well be that program's
    if last.at_top and (body := [each for each in script.commands if each.function == last.name]):
        last = body[-1]  # a function, too, ends with the status of its last command
        text = "\n".join(text.split("\n")[: last.line])
    if "pipefail" in script.settings and last.at_top and last.source and last.source.name == "grep":
        return True
    return _TEST_AND.search(text.rstrip()[-2000:]) is not None and not last.at_top
