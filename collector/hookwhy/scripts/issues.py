"""What would keep a hook's command from starting, found by looking at files and running nothing."""

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.scripts.reading import SUFFIXES, as_launched, as_written, of_argv, program_words, script_index
from hookwhy.scripts.start_failure import LATENT, MISREAD, FailureKind, StartFailure
from hookwhy.scripts.start_walk import ANY_PROJECT, StartWalk
from hookwhy.shell.context import ShellContext
from hookwhy.shell.syntax import Word

_BACKSLASHED = re.compile(r"(?<!\S)(?:[A-Za-z]:|[\w.-]+)(?:\\[\w.-]+)+\.\w+(?!\S)")  # a path, without quotes

UNEXPANDED = re.compile(r"\$\{?(?:env:)?(?P<name>\w+)\}?|(?<![^/])~(?![^/])")
_WITHOUT_ITS_FILE = {"uv": 2, "make": 2, "npm": None, "pnpm": None, "cd": None}  # the exit code, where it is fixed


def hook_failures(agent: Agent, entry: HookEntry, context: AgentContext, cwd: str | None = None) -> list[StartFailure]:
    if entry.type != "command":
        return []
    if entry.options.get("shell") == "powershell" and entry.args is None:
        started = agent.launch(entry, EventInfo(entry.event), context).argv[0]
        names = [started] if started == "powershell" else ["pwsh", "powershell"]
        is_there = any(shutil.which(name, path=context.env.get("PATH")) for name in names)
        return [] if is_there else [StartFailure(FailureKind.MISSING_PROGRAM, names[0])]
    is_source = cwd is None and _is_source(entry, context)
    used = AgentContext(ANY_PROJECT, context.env) if is_source else context
    script, shell_context = as_launched(agent, entry, used, cwd)
    is_known = not is_source or UNEXPANDED.search(shell_context.cwd.removeprefix(used.project))
    if entry.options.get("cwd") and is_known and not os.path.isdir(shell_context.cwd):
        return [StartFailure(FailureKind.MISSING_FOLDER, shell_context.cwd.replace(used.project, context.project, 1))]
    shell_context = replace(shell_context, variables={**agent.settings_variables(context), **shell_context.variables})
    roots = [used.project, *filter(None, [entry.plugin_root])]
    failures = list(dict.fromkeys(StartWalk(shell_context, roots).script(script)))
    launch = agent.launch(entry, EventInfo(entry.event), used)
    failures = [each for each in failures if not any(text in each.name for text in launch.supplied)]
    if entry.plugin_root and (own := agent.plugin_variable) and own not in shell_context.variables:
        # Inside another variable's default, the agent may not have replaced it.
        is_left = any(f":-${{{own}}}" in word for word in launch.argv)
        failures += [StartFailure(FailureKind.UNSET_VARIABLE, own, certain=False)] * is_left
    if (lacks := launch.lacks) and not any(each.name == lacks and each.certain for each in failures):
        failures = [StartFailure(FailureKind.UNSET_VARIABLE, lacks), *(each for each in failures if each.name != lacks)]
    if is_source:
        failures = list(filter(None, (_in_any_project(each, entry, context) for each in failures)))
    failures = [each for each in failures if each.certain or each.name not in context.env]
    words = program_words(script.commands[0]) if len(script.commands) == 1 else []
    return [replace(failure, exit_code=_exit_code(failure, words)) for failure in failures]


def _is_source(entry: HookEntry, context: AgentContext) -> bool:
    """Whether the project is where the hook's plugin is written, and not one that it is used in."""
    root = os.path.relpath(entry.plugin_root, context.project) if entry.plugin_root else ".."
    return entry.scope != "skill" and (root == "." or not root.startswith("."))


def _in_any_project(failure: StartFailure, entry: HookEntry, context: AgentContext) -> StartFailure | None:
    """A plugin's user may have a file that its author does not. Only a script that it has or always needs counts."""
    if not failure.name.startswith(ANY_PROJECT):
        return failure
    name, root = os.path.relpath(failure.name, ANY_PROJECT), entry.plugin_root or ""
    if re.search("[$%{]", name):  # a variable that was not expanded
        return replace(failure, name=os.path.join(context.project, name))
    if not name.endswith(SUFFIXES):
        return None
    own = next((each for each in (name, f"hooks/{name}") if os.path.isfile(os.path.join(root, each))), None)
    is_needed = failure.certain and not failure.needed_by and not os.path.exists(os.path.join(context.project, name))
    return replace(failure, kind=FailureKind.NOT_IN_PLUGIN, name=own or name) if own or is_needed else None


def argv_failures(argv: Sequence[str], context: AgentContext) -> list[StartFailure]:
    return list(StartWalk(ShellContext(context.env, context.project), [context.project]).script(of_argv(argv)))


def copy_in_project(path: str, root: str) -> str | None:
    """For a missing path outside `root`: the longest end of it that is a file inside."""
    path = re.sub(r".*/[A-Za-z]:(?=[\\/])", "", path)  # a Windows path counts as relative here
    parts = re.split(r"[\\/]+", path)
    tails = ("/".join(parts[index:]) for index in range(1, len(parts)))
    found = next((tail for tail in tails if os.path.isfile(os.path.join(root, tail))), None)
    return None if path.startswith(root.rstrip("/") + "/") else found


def script_of_same_name(path: str, root: str, entry: HookEntry | None) -> str | None:
    """A script of the same name, in a folder where hooks are usually kept."""
    bases = (root, os.path.dirname(entry.file)) if entry and path.endswith(SUFFIXES) else ()
    folders = (os.path.join(base, below) for base in bases for below in ("", "hooks", "scripts", "hooks/scripts"))
    paths = [os.path.join(folder, os.path.basename(path)) for folder in folders]
    paths += (path.removesuffix(".js") + suffix for suffix in (".cjs", ".mjs") if path.endswith(".js"))
    return next((os.path.relpath(each, root) for each in paths if each.startswith(root) and os.path.isfile(each)), None)


def with_copies(agent: Agent, entry: HookEntry, context: AgentContext) -> HookEntry:
    """Return the hook with each missing path replaced by the project's copy, so that its script can be checked too."""
    if entry.type != "command":
        return entry
    script, shell_context = as_written(agent, entry, context)
    root, command = entry.plugin_root or context.project, entry.command
    started = [words[script_index(words) or 0] for words in map(program_words, script.commands) if words]
    for word in (word for each in script.commands for word in each.words if word.text.endswith(SUFFIXES)):
        path = shell_context.expand(word) or re.sub(r"^\$(?:\w+|\{\w+\})(?=/)", "", word.text)
        if "/" not in path or "$" in path or os.path.exists(shell_context.path(path)):
            continue
        is_outside = re.match(r"/|[A-Za-z]:", path) and not path.startswith(f"{root}/")
        copy = copy_in_project(path if is_outside else f"/{path.removeprefix(root)}", root)
        if copy := copy or (script_of_same_name(path, root, entry) if word in started else None):
            command = command.replace(word.text, os.path.join(root, copy))
    for written in _BACKSLASHED.findall(command):
        if copy := copy_in_project(f"/{written}", root):
            command = command.replace(written, os.path.join(root, copy))
    return replace(entry, command=command)


def with_backslashes(command: str, path: str) -> str | None:
    """The word of the command that became `path` when the shell removed its backslashes."""
    return next((each for each in _BACKSLASHED.findall(command) if path.endswith(each.replace("\\", ""))), None)


def requoted(agent: Agent, entry: HookEntry, context: AgentContext, failure: StartFailure) -> str | None:
    """A quoting of the path that is still correct after this agent has expanded the command."""
    script, shell_context = as_written(agent, entry, context)
    words = (word for command in script.commands for word in command.words)
    word = next((word for word in words if shell_context.path(shell_context.expand(word) or "") == failure.name), None)
    if word is None or not any(part.variable for part in word.parts):
        return None
    braced = "".join(f"${{{part.variable}}}" if part.variable else part.text for part in word.parts)
    for form in (f'"{word.text}"', f'"{braced}"', word.text):
        script, shell_context = as_launched(agent, replace(entry, command=form), context)
        failures = StartWalk(shell_context, [context.project], follows=False).script(script)
        broken = (FailureKind.SPLIT_PATH, FailureKind.MISSING_SCRIPT, FailureKind.UNQUOTED_VARIABLE)
        if not any(each.kind in broken for each in failures):
            return form
    return None


def _exit_code(failure: StartFailure, words: Sequence[Word]) -> int | None:
    """`words` are those of a hook that is one command."""
    if not words or (failure.needed_by and failure.line != 1) or failure.kind in (*LATENT, *MISREAD):
        return None
    if failure.kind is FailureKind.NOT_EXECUTABLE:
        return 126
    program = os.path.basename(words[0].text)
    if (
        failure.kind is FailureKind.MISSING_SCRIPT
        and program in _WITHOUT_ITS_FILE
        and not failure.name.endswith(program)
    ):
        return _WITHOUT_ITS_FILE[program]
    if failure.kind is FailureKind.MISSING_PROGRAM or script_index(words) is None:
        return 127
    return 2 if program.startswith("python") else None
