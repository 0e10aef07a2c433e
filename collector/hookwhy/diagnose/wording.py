"""Phrases shared by findings and explanations: the names of hooks, actions and files."""

import os
import re
import shlex
from collections.abc import Sequence
from functools import lru_cache

from hookwhy.model.hooks import HTTP_FAILURES, JOINT_RUN, EventInfo, HookEntry, Kind, RunStatus
from hookwhy.store.records import Run
from hookwhy.util.text import one_line, signal_name

_SCRIPT = re.compile(r"[^/]+\.(?:sh|bash|zsh|py|[mc]?[jt]s|rb|pl|php|lua|ps1)")
_INTERPRETER = re.compile(r"python[\d.]*|node|(?:ba)?sh")
_NAME_FIRST = re.compile(r"\w+[-./]\w")
ONLY_A_LENGTH = re.compile(r"<\d+ characters?[^>]*>")  # what `metadata` mode leaves of a text
_ACTIONS = {Kind.PROMPT: "the prompt", Kind.PRE_MODEL: "the model request", Kind.COMPACT: "the compaction"}
_LAUNCHED = re.compile(r"(?:(?:run|launch|dispatch|wrap)[\w-]{0,40}\.\w+|\.sh (?:node|python3?|bun)) (\S+)")
TURN_ENDS = (Kind.STOP, Kind.SUBAGENT_STOP)
ABOUT_A_CALL = (Kind.PRE_TOOL, Kind.PERMISSION, Kind.POST_TOOL)


def quoted(text: str, width: int = 60) -> str:
    return f"`{one_line(text, width)}`"


def command_line(entry: HookEntry) -> str:
    return entry.command if entry.args is None else shlex.join((entry.command, *entry.args))


@lru_cache(maxsize=512)
def hook_name(command: str) -> str:
    """Return the name of the hook's script, or else the start of its command."""
    if command.startswith(("http://", "https://", JOINT_RUN)):
        return quoted(command, 48)
    plain = re.fullmatch(r"""(?:(?:python3?|node|bun|(?:ba)?sh) )?[\w"${}./~-]*/([\w.-]+)"?""", command)
    if plain and _SCRIPT.fullmatch(plain[1]):  # most are, and importing the parser is a twentieth of `why`
        return quoted(plain[1])
    from hookwhy.shell.parser import parse
    from hookwhy.shell.syntax import SHELLS

    command = re.sub(r"\A(?:\s*#.*\n)+\s*(?=\S)", "", command)
    # Some agents have a variable for the separator of a path, and Windows has a backslash.
    commands = parse(re.sub(r"\$\{/\}|(?<=[\w:])\\(?=[\w.-]{2})", "/", command)).commands
    names = [os.path.basename(word.text) for each in commands for word in each.words]
    started = (os.path.basename(word) for each in commands for word in _without_operands(each.texts))
    scripts = {name for name in started if _SCRIPT.fullmatch(name) and not re.search("[ *]", name)}
    if len(scripts) == 2 and (launched := _LAUNCHED.search(" ".join(names))) and launched[1] in scripts:
        scripts = {launched[1]}
    working = [
        each for each in commands if each.name not in ("", "cd", "git", "pwd", "true", "exit") and not each.subshells
    ]
    if len(scripts) == 1 and len(working) <= 2:
        return quoted(scripts.pop())
    if len(commands) == 1 and len(names) == 3 and names[0] in SHELLS and names[1] == "-c":
        return hook_name(commands[0].words[2].text)
    is_one_path = len(names) == len(commands) == 1 and "/" in commands[0].name
    return quoted(names[0] or command if is_one_path else command, 48)


def _without_operands(words: Sequence[str]) -> Sequence[str]:
    """Leave out the files that an installed program works on, as in `ruff check a.py`."""
    from hookwhy.shell.programs import starts

    last = next(reversed(starts(words)), None)
    is_installed = last and not last.role and re.fullmatch(r"(?:.*/\.?bin/)?[\w@-]+", words[last.index])
    is_passed_on = last and any(_INTERPRETER.fullmatch(word) for word in words[last.index + 1 : -1])
    return words[: last.index] if last and is_installed and not is_passed_on else words


def run_name(run: Run) -> str:
    """Return `hook_name`, with the hook's plugin if it has one."""
    return hook_name(run.command) + (f" of the plugin {run.plugin}" if run.plugin else "")


def action(event: EventInfo, shell_tool: str | None) -> str:
    """What the event is about, as the object of a sentence."""
    if event.kind in TURN_ENDS:
        return "the end of the turn"
    if event.kind not in ABOUT_A_CALL:
        return _ACTIONS.get(event.kind) or (f"the {event.name} event" if event.name else "the event")
    call = f"the {event.tool or 'tool'} call"
    if not event.summary or ONLY_A_LENGTH.fullmatch(event.summary):
        return call
    if event.tool == shell_tool:
        return quoted(event.summary, 80)
    parts = event.summary.split("/")  # the end of a path says more than its start
    return f"{call} ({quoted('/'.join(['…', *parts[-2:]]) if not parts[0] and len(parts) > 4 else event.summary)})"


def let_through(event: EventInfo, shell_tool: str | None) -> str:
    """Say that the hook did not block. Other hooks or the user may still have stopped the action."""
    return "it let the turn end" if event.kind in TURN_ENDS else f"it let {action(event, shell_tool)} through"


def ended(status: RunStatus, exit_code: int | None, signal_number: int | None, in_agent: bool) -> str:
    if in_agent:  # code in the agent has no exit code
        return {0: "returned", None: "may have thrown"}.get(exit_code, "threw an error")
    if status is RunStatus.EXITED and exit_code is None:  # a transcript has only its reply
        return "replied"
    if status is RunStatus.EXITED:
        return f"returned HTTP {exit_code}" if exit_code in HTTP_FAILURES else f"exited {exit_code}"
    if status is RunStatus.SIGNALLED:
        return f"was killed by {signal_name(signal_number or 0)}"
    return {
        RunStatus.RUNNING: "is still running",
        RunStatus.TIMED_OUT: "timed out",
        RunStatus.CANCELLED: "was cancelled by the agent",
        RunStatus.NOT_STARTED: "could not be started",
        RunStatus.LOST: "was lost before its end was recorded",
    }[status]


def within(path: str, project: str | None) -> str:
    """Return the path relative to the project, if it is inside it."""
    return path.removeprefix(project.rstrip("/") + "/") if project and project != "/" else path


def position(entry: HookEntry, project: str | None) -> str:
    is_inside = entry.plugin and entry.file.startswith(f"{entry.plugin_root}/")
    file = f"{entry.plugin}'s {within(entry.file, entry.plugin_root)}" if is_inside else within(entry.file, project)
    return file + (f":{entry.line}" if entry.line else "")


def sentence(clause: str) -> str:
    """Capitalise a clause and end it with a full stop. A name such as `agent-code` or a path keeps its case."""
    first = clause[:1] if _NAME_FIRST.match(clause) else clause[:1].upper()
    return first + clause[1:] + ("" if clause.endswith((".", "?", "!")) else ".")


def listed(names: list[str], most: int = 4) -> str:
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), "".join(shown[-1:]))))
