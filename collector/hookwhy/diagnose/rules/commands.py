"""Causes and fixes for a command that cannot start, shared by the static checks and the rules for runs."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from enum import Enum
from pathlib import Path

from hookwhy.agents.base import Agent
from hookwhy.agents.common.checkouts import main_checkout
from hookwhy.agents.common.environment import handler_table
from hookwhy.diagnose import known_errors
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.not_programs import not_a_program
from hookwhy.diagnose.wording import quoted, within
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry, Severity
from hookwhy.model.issue import Issue
from hookwhy.scripts.issues import UNEXPANDED, copy_in_project, requoted, script_of_same_name, with_backslashes
from hookwhy.scripts.reading import read_script
from hookwhy.scripts.start_failure import FailureKind, StartFailure
from hookwhy.scripts.variables import export_fix


def _rule(code: str, summary: str) -> Rule:
    return Rule(code, Severity.ERROR, "command", summary)


FAILURE_RULES: dict[Enum, Rule] = {
    FailureKind.MISSING_SCRIPT: _rule("missing-script", "The command names a file that does not exist."),
    FailureKind.MISSING_PROGRAM: _rule(
        "missing-program", "A program that the command or its script needs is not on the hook's PATH."
    ),
    FailureKind.NOT_EXECUTABLE: _rule("not-executable", "The script has no execute bit."),
    FailureKind.NO_INTERPRETER_LINE: _rule("no-interpreter-line", "A script in another language has no `#!` line."),
    FailureKind.WRONG_INTERPRETER: known_errors.INTERPRETER,
    FailureKind.LINE_ENDINGS: _rule(
        "windows-line-endings", "The script has CRLF line endings, which break a `#!` line and a shell."
    ),
    FailureKind.SPLIT_PATH: _rule(
        "unquoted-path",
        "A path has a space in it, and this agent does not keep it quoted. A note if the path has no space yet.",
    ),
    FailureKind.UNSET_VARIABLE: _rule(
        "unset-variable", "A path starts from a project or plugin variable that is not set for this hook."
    ),
    FailureKind.RELATIVE_PATH: _rule(
        "relative-path",
        "A path works only from the project's folder. A note from `doctor`, and an error once it has broken.",
    ),
}
_SAME_RULE = {
    FailureKind.WORDS_FOR_ENV: FailureKind.MISSING_PROGRAM,
    FailureKind.BYTE_ORDER_MARK: FailureKind.NO_INTERPRETER_LINE,
    FailureKind.OTHER_FOLDER: FailureKind.RELATIVE_PATH,
    FailureKind.NOT_IN_PLUGIN: FailureKind.RELATIVE_PATH,
    FailureKind.OUTSIDE_PLUGIN: FailureKind.MISSING_SCRIPT,
    FailureKind.MISSING_FOLDER: FailureKind.MISSING_SCRIPT,
    FailureKind.UNQUOTED_VARIABLE: FailureKind.SPLIT_PATH,
}
FAILURE_RULES |= {kind: FAILURE_RULES[other] for kind, other in _SAME_RULE.items()}

# Without one of these a hook makes no sound and shows no notice. No guard is lost.
_OF_MACOS = ("afplay", "say", "osascript", "terminal-notifier")
_OF_LINUX = ("aplay", "paplay", "pw-play", "spd-say", "notify-send")
NOTIFIERS = frozenset((*_OF_MACOS, *_OF_LINUX, "play", "mpg123", "espeak"))
_MADE_BY = (
    (r"/(?:node_modules|\.?venv|vendor)/", "Install the project's dependencies, or correct the path."),
    (r"/(?:dist|build|target)/", "Build it, or correct the path. A fresh clone has no build that git ignores."),
)
_LIKE_A_FUNCTION = re.compile(r"[a-z]*(?:_+[a-z]+)+|main|die|log|warn|fail|error|debug|deny|block|allow|usage")


def is_for_another_system(program: str) -> bool:
    return program in (_OF_LINUX if sys.platform == "darwin" else _OF_MACOS)


def describe_failure(
    failure: StartFailure, agent: Agent, entry: HookEntry | None, context: AgentContext, cwd: str | None = None
) -> Issue:
    name = quoted(within(failure.name, context.project), 200)
    argument = shlex.quote(within(failure.name, context.project))
    where = f" ({within(failure.needed_by, context.project)}:{failure.line})" if failure.needed_by else ""
    command = entry.command if entry else ""
    match failure.kind:
        case FailureKind.MISSING_SCRIPT | FailureKind.MISSING_PROGRAM if entry and _is_a_line(entry) and not where:
            program, _, rest = entry.command.partition(" ")
            mark, key = ("exec", "exec") if "exec" in entry.options else ("args", "command")
            cause = f'with "{mark}", all of {quoted(entry.command)} is taken as the name of one program'
            return Issue(failure.kind, cause, f'Write "{key}": "{program}", and move {quoted(rest)} into "args".')
        case FailureKind.MISSING_SCRIPT | FailureKind.MISSING_PROGRAM if entry and (
            literal := _left_as_written(failure, agent, entry, context)
        ):
            return Issue(failure.kind, f"{name}{where} is not found, because {literal[0]}", literal[1])
        case FailureKind.MISSING_SCRIPT | FailureKind.MISSING_PROGRAM if found := not_a_program(failure, command):
            return Issue(failure.kind, f"{name}{where} {found[0]}", found[1])
        case FailureKind.MISSING_SCRIPT if written := with_backslashes(command, failure.name):
            copy = copy_in_project(f"/{written}", (entry and entry.plugin_root) or context.project)
            fix = f"Write {_anchored(agent, entry, copy)}." if copy else "Write `/` between its folders."
            return Issue(failure.kind, f"{quoted(written, 200)} is a Windows path, whose `\\` the shell removes", fix)
        case FailureKind.WRONG_INTERPRETER:
            source = read_script(failure.name)
            right = {"python": "python3", "node": "node"}.get((source and source.language) or "", "bash")
            return Issue(failure.kind, f"{name}{where} is given to another language's interpreter", f"Use `{right}`.")
        case FailureKind.MISSING_SCRIPT if entry and (variable := _in_single_quotes(entry.command, failure.name)):
            cause = f"`{variable}` is in single quotes, where the shell does not expand it"
            return Issue(failure.kind, cause, "Put the path in double quotes.")
        case FailureKind.MISSING_SCRIPT if original := _in_main_checkout(failure.name, context.project):
            cause = f"{name}{where} is in the main checkout, and not in this git worktree"
            return Issue(failure.kind, cause, f"Commit it to this branch, or name it as {quoted(original, 200)}.")
        case FailureKind.MISSING_SCRIPT if agent.project_variable and (moved := _after_cd(failure, context, cwd)):
            folder, own = moved
            is_inner = "rev-parse" in command and os.path.exists(os.path.join(context.project, folder, ".git"))
            why = "the repository that `git rev-parse` finds from where" if is_inner else "where"
            cause = f"{quoted(own, 200)}{where} was looked for in {quoted(folder, 200)}, {why} the hook was started"
            return Issue(FailureKind.RELATIVE_PATH, cause, f"Write {_anchored(agent, None, own)}.")
        case FailureKind.MISSING_SCRIPT if entry and (inside := _in_plugin(failure.name, entry, context.project)):
            in_plugin = replace(failure, kind=FailureKind.NOT_IN_PLUGIN, name=inside)
            return describe_failure(in_plugin, agent, entry, context)
        case FailureKind.MISSING_SCRIPT:
            state = "is a link that leads nowhere" if os.path.islink(failure.name) else "does not exist"
            fix, root = "Restore the file, or correct the path.", (entry and entry.plugin_root) or context.project
            fix = next((how for folder, how in _MADE_BY if re.search(folder, failure.name.removeprefix(root))), fix)
            if copy := copy_in_project(failure.name, root) or script_of_same_name(failure.name, root, entry):
                fix = f"Use the copy that is here: {_anchored(agent, entry, copy)}."
            return Issue(failure.kind, f"{name}{where} {'is a folder' if os.path.isdir(failure.name) else state}", fix)
        case FailureKind.MISSING_FOLDER if left := UNEXPANDED.search(failure.name.removeprefix(context.project)):
            fix = "Write `${PLUGIN_ROOT}` for the plugin's folder. " * bool(entry and entry.plugin_root)
            fix += 'Give "cwd" as a path from the project\'s folder, or remove it and use `cd` in the command.'
            return Issue(failure.kind, f'{agent.title} does not expand `{left[0]}` in its "cwd"', fix)
        case FailureKind.MISSING_FOLDER:
            return Issue(failure.kind, f'its "cwd", {name}, does not exist', 'Create the folder, or correct "cwd".')
        case FailureKind.NOT_IN_PLUGIN:
            is_there = os.path.isfile(os.path.join((entry and entry.plugin_root) or "", failure.name))
            fix = f"{'Write' if is_there else 'Add it there, and write'} {_anchored(agent, entry, failure.name)}."
            owner = "skill's folder" if entry and entry.scope == "skill" and not entry.plugin else "plugin"
            return Issue(failure.kind, f"{name}{where} is looked for in the user's project, not in the {owner}", fix)
        case FailureKind.OUTSIDE_PLUGIN:
            cause = f"{name}{where} is outside the plugin's folder, which is all that an installed copy has"
            return Issue(failure.kind, cause, "Move it into that folder.")
        case FailureKind.BYTE_ORDER_MARK:
            cause = f"{name}{where} starts with a byte-order mark, which hides its `#!` line"
            return Issue(failure.kind, cause, "Save it as UTF-8 without a BOM.")
        case FailureKind.NO_INTERPRETER_LINE:
            cause = f"{name}{where} has no `#!` line, so a shell reads it as shell commands"
            return Issue(failure.kind, cause, "Add a `#!` line, or put its interpreter in the command.")
        case FailureKind.WORDS_FOR_ENV:
            cause = f"on Linux `env` takes {name}{where} as the name of one program"
            return Issue(failure.kind, cause, f"Write `#!/usr/bin/env -S {failure.name}`.")
        case FailureKind.UNQUOTED_VARIABLE:
            safe = entry and requoted(agent, entry, context, failure)
            cause = "the variable in its path is not quoted, which breaks in any folder with a space in its name"
            return Issue(failure.kind, cause, f"Write it as `{safe}`." if safe else "Put the path in double quotes.")
        case FailureKind.MISSING_PROGRAM if "/" in failure.name:
            fix = f"Start the script with `#!/usr/bin/env {os.path.basename(failure.name)}`, or install it there."
            return Issue(failure.kind, f"its interpreter {name}{where} does not exist", fix)
        case FailureKind.MISSING_PROGRAM if re.fullmatch(r"[\w.-]+ .+", failure.name):
            fix = f"In a `#!` line, write `#!/usr/bin/env -S {failure.name}`. In a command, take the quotes off it."
            return Issue(failure.kind, f"{name}{where} is taken as the name of one program", fix)
        case FailureKind.MISSING_PROGRAM if is_for_another_system(failure.name):
            own = "`afplay` or `osascript`" if sys.platform == "darwin" else "`paplay` or `notify-send`"
            return Issue(failure.kind, f"{name}{where} is for another system", f"To be notified here, use {own}.")
        case FailureKind.MISSING_PROGRAM:
            fix = f"Install {name} or give its full path. PATH was {quoted(context.env.get('PATH', 'not set'), 200)}."
            if os.path.isfile(os.path.join(context.project, failure.name)):
                fix = f"Give its path: {_anchored(agent, entry, failure.name)}."
            elif failure.name == "nvm":
                fix = 'It is a shell function, which a hook does not inherit. Source "$HOME/.nvm/nvm.sh" first.'
            elif _LIKE_A_FUNCTION.fullmatch(failure.name):
                fix = f"If it is a shell function, define it or source its file before this line. If not: {fix}"
            if path := shutil.which(failure.name, path=context.env.get("PATH", "")):
                fix = f"It is at {quoted(path, 200)} now. If the hook sets PATH, keep `$PATH` in the new value."
            return Issue(failure.kind, f"{name}{where} is not on its PATH", fix)
        case FailureKind.NOT_EXECUTABLE:
            return Issue(failure.kind, f"{name}{where} is not executable", f"Run `chmod +x {argument}`.")
        case FailureKind.LINE_ENDINGS:
            fix = f"Save it with LF endings{f' (`dos2unix {argument}`)' if failure.name else ''}, and keep git from "
            cause = f"{name if failure.name else 'its script'} has Windows line endings (CRLF)"
            return Issue(failure.kind, cause, fix + "changing them back: `eol=lf` in .gitattributes.")
        case FailureKind.SPLIT_PATH:
            form = entry and not failure.needed_by and requoted(agent, entry, context, failure)
            cause = f"the path {quoted(failure.name, 200)}{where} has a space in it, and is not kept in one piece"
            return Issue(failure.kind, cause, f"Write it as `{form}`." if form else "Put the path in double quotes.")
        case FailureKind.UNSET_VARIABLE:
            cause = f"{agent.title} does not set ${failure.name}{where} for it"
            fix = (where and export_fix(agent, entry, failure.name)) or ""
            return Issue(failure.kind, cause, fix or f"Start the path like this: {_anchored(agent, entry, '…')}.")
    started = f"the hook was started in {quoted(cwd, 200)}" if cwd else "hooks start wherever the model last did `cd`"
    if failure.kind is FailureKind.OTHER_FOLDER and not cwd:
        started = "the hook starts in another"
    elif agent.hooks_start_below and not cwd:
        started = "a session that is started in a subfolder starts its hooks there"
    cause = f"{name} is right only from the project's folder, and {started}"
    return Issue(failure.kind, cause, f"Write {_anchored(agent, None, os.path.normpath(failure.name))}.")


def _in_plugin(path: str, entry: HookEntry, project: str) -> str | None:
    """A path below the project, as the same path below the hook's plugin, where that has the file."""
    own = path.removeprefix(f"{project}/")
    return own if entry.plugin_root and own != path and os.path.isfile(os.path.join(entry.plugin_root, own)) else None


def _after_cd(failure: StartFailure, context: AgentContext, cwd: str | None) -> tuple[str, str] | None:
    """Split a missing path into a folder that the session had entered, and a path that the project has."""
    for folder in (Path(cwd), *Path(cwd).parents) if cwd else ():
        if failure.name.startswith(f"{folder}/") and str(folder).startswith(f"{context.project}/"):
            path = os.path.relpath(failure.name, folder)
            if os.path.isfile(os.path.join(context.project, path)):
                return os.path.relpath(folder, context.project), path
    return None


def _left_as_written(
    failure: StartFailure, agent: Agent, entry: HookEntry, context: AgentContext
) -> tuple[str, str] | None:
    """The cause and the fix, where a variable or a `~` that nothing expands is why a file or a program is missing."""
    launch, given = agent.launch(entry, EventInfo(entry.event), context), handler_table(entry, "env")
    is_searched = failure.kind is FailureKind.MISSING_PROGRAM
    text = launch.env.get("PATH", "") if is_searched else failure.name.removeprefix(launch.cwd or context.project)
    if not (left := UNEXPANDED.search(text)):
        return None
    values = [launch.env.get(name, "") for name in given]
    values += (value for name, value in agent.settings_variables(context).items() if name in entry.text)
    if any(left[0] in value for value in values):
        return (
            f'{agent.title} does not expand `{left[0]}` in "env"',
            'Take it out of "env", and export it in the command.',
        )
    if is_searched:
        return None
    if left[0] in entry.text and entry.args is not None:
        keys = '"exec" and "args"' if "exec" in entry.options else '"args"'
        fix = f'Remove {keys}, and write the whole command line in "command"'
        fix += f", with `${{{left['name']}}}`." if "env:" in left[0] else "."
        if (left["name"] or "").endswith(("_DIR", "_ROOT", "Folder")) and left["name"] not in (
            *context.env,
            *launch.env,
        ):
            fix = f"{agent.title} does not set it either. Start the path like this: {_anchored(agent, entry, '…')}."
        return f"no shell expands `{left[0]}` in it", fix if entry.event in agent.events else "Write the full path."
    if text.startswith("/~/") and os.path.exists(context.env.get("HOME", "") + text[2:]):
        return "the shell does not expand `~` in quotes", f'Write `"$HOME{text[2:]}"`.'
    return None


def _in_single_quotes(command: str, path: str) -> str | None:
    """The variable that is still in `path` as it was written."""
    found = re.search(r"\$(?:\{\w+\}|\w+)", path)
    return found[0] if found and re.search(rf"'[^' ]*{re.escape(found[0])}[^']*'", command) else None


def _in_main_checkout(path: str, project: str) -> str | None:
    """Where the main checkout has a file that its worktree lacks."""
    original = str(main_checkout(Path(project))) + path.removeprefix(project)
    return original if path.startswith(f"{project}/") and original != path and os.path.isfile(original) else None


def _is_a_line(entry: HookEntry) -> bool:
    return entry.args is not None and (
        re.match(r"[\w.-]+ \S", entry.command) is not None
        or (os.path.isfile(entry.command.partition(" ")[0]) and " " in entry.command)
    )


def _anchored(agent: Agent, entry: HookEntry | None, path: str) -> str:
    variable = agent.plugin_variable if entry and entry.plugin_root else agent.project_variable
    root = f"${{{variable}}}" if variable else "$(git rev-parse --show-toplevel)"
    return f'`"{root}/{path}"`'
