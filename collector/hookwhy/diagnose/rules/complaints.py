"""Find in a run's stderr the complaint of a shell or an interpreter that could not start a command."""

import os
import re
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.issues import hook_failures
from hookwhy.scripts.reading import SUFFIXES, script_paths
from hookwhy.scripts.start_failure import LATENT, FailureKind, StartFailure

_SHELL = r"^\S[^\n]*?(?:: (?:line )?\d+|sh): (?:[^\n:]+: )?"  # then perhaps `exec`, or a sourced file
_COMPLAINTS = tuple(
    (kind, sure, re.compile(pattern, re.MULTILINE))
    for kind, sure, pattern in (
        (
            FailureKind.LINE_ENDINGS,
            True,
            r"env: ['‘]?\S+(?:\\r|\r)['’]?: No such|(?:\^M|\r): bad interpreter|\$'\\r': "
            r"|^[^\n]*: set: (?:\S+\r: invalid option|Illegal option -\r)",
        ),
        # Sourcing it failed, which is why its functions are then not found.
        (FailureKind.MISSING_SCRIPT, True, _SHELL + r"(?!cannot open )(?P<name>[^\n:]+\.(?:ba|z)?sh): No such file"),
        (FailureKind.MISSING_PROGRAM, True, r"^\S*:\d+: command not found: (?P<name>\S+)"),
        (FailureKind.MISSING_PROGRAM, True, _SHELL + r"(?P<name>[^\n:]+): (?:command )?not found$"),
        (FailureKind.MISSING_PROGRAM, True, r"^(?:\S*/)?(?:env|xargs): ['‘]?(?P<name>[^\n:'’]+)['’]?: No such file"),
        (FailureKind.MISSING_PROGRAM, True, r": (?P<name>[^\n:]+): bad interpreter"),
        (FailureKind.MISSING_SCRIPT, True, r"python[\d.]*: can't open file '(?P<name>[^\n]+)': \[Errno 2\]"),
        (
            FailureKind.MISSING_SCRIPT,
            True,
            _SHELL + r"(?:cannot|Can't) open (?P<name>[^\n:]+\.sh): No such"
            r"|^\S*sh: 0: (?:cannot|Can't) open (?P<other>[^\n:]+)",
        ),
        (
            FailureKind.MISSING_SCRIPT,
            False,
            r"Cannot find module '(?P<name>/[^\n']+)'|Failed to spawn: `(?P<other>[^`]+)`",
        ),
        (
            FailureKind.MISSING_SCRIPT,
            False,
            r"(?P<name>[^\n:]+): (?:No such file or|Is a dir|cannot execute: required)",
        ),
        (FailureKind.NOT_EXECUTABLE, False, r"(?P<name>[^\n:]+): Permission denied$"),
        (FailureKind.SPLIT_PATH, False, r"cd: (?:too many arguments|can't cd to (?P<name>[^\n]+))"),
    )
)
_LOCATION = re.compile(r"([^\n:]+): (?:line )?(\d{1,9}): ")
_ANY_COMPLAINT = re.compile(r"not found|No such|Permission denied|bad interp|an(?:'t|not) |Is a dir|to spawn|cd: |\r")
_SEARCHED_LINES, _SEARCHED_WIDTH = 12, 600


def failure_in_run(
    agent: Agent, entry: HookEntry, context: AgentContext, cwd: str | None, stderr: str, exit_code: int | None
) -> StartFailure | None:
    """The failure that stderr reports, refined by checking the files. They may have changed, so stderr comes first."""
    if not _ANY_COMPLAINT.search(stderr, 0, _SEARCHED_LINES * _SEARCHED_WIDTH):
        return _in_another_language(agent, entry, context, cwd, stderr) if exit_code in (126, 127) else None
    lines = stderr[: _SEARCHED_LINES * _SEARCHED_WIDTH].lstrip().split("\n")[:_SEARCHED_LINES]
    text = "\n".join(line[:_SEARCHED_WIDTH] for line in lines)
    found = ((kind, sure, pattern.search(text)) for kind, sure, pattern in _COMPLAINTS)
    kind, sure, match = next((each for each in found if each[2]), (FailureKind.MISSING_SCRIPT, False, None))
    if match is None:
        return None
    name = next(filter(None, match.groupdict().values()), "").strip()
    for failure in hook_failures(agent, entry, context, cwd or context.project):
        if failure.kind not in LATENT and _is_about(failure, kind, name, text):
            return None if failure.replaced and not exit_code else failure
    # A hook that passes on a test's or a linter's output quotes such complaints without being at fault.
    could_not_start = exit_code in (126, 127)
    suffix = os.path.splitext(text.partition(":")[0])[1]  # a shell puts its own name first, or its script's
    if not (could_not_start or (sure and "\n" not in text[: match.start()] and suffix in ("", *SUFFIXES))):
        return None
    if kind is FailureKind.MISSING_PROGRAM and "/" in name and "bad interpreter" not in match[0]:
        kind = FailureKind.MISSING_SCRIPT
    elif kind is FailureKind.MISSING_SCRIPT and "/" not in name and not sure and not name.endswith(SUFFIXES):
        kind = FailureKind.MISSING_PROGRAM
    failure = StartFailure(kind, name)
    if (at := _LOCATION.match(match[0])) and (
        path := os.path.normpath(os.path.join(cwd or context.project, at[1]))
    ) in script_paths(agent, entry, context):
        failure = replace(failure, needed_by=path, line=int(at[2]))
    if kind is FailureKind.MISSING_SCRIPT:
        failure = replace(failure, name=os.path.normpath(os.path.join(cwd or context.project, name)))
    # dash says "not found" of a script whose interpreter is missing, too.
    return None if kind is FailureKind.MISSING_SCRIPT and os.path.isfile(failure.name) else failure


def _in_another_language(
    agent: Agent, entry: HookEntry, context: AgentContext, cwd: str | None, stderr: str
) -> StartFailure | None:
    """A shell complains in the user's language, but still puts the name between colons."""
    named = {os.path.basename(part.strip()) for part in re.split("[:：]", stderr[:_SEARCHED_WIDTH])[1:-1]}
    failures = hook_failures(agent, entry, context, cwd or context.project) if named else ()
    return next((each for each in failures if each.kind not in LATENT and os.path.basename(each.name) in named), None)


def _is_about(failure: StartFailure, kind: FailureKind, name: str, stderr: str) -> bool:
    if failure.kind in (FailureKind.SPLIT_PATH, FailureKind.UNSET_VARIABLE) or not name:
        return failure.kind is kind or not failure.needed_by or os.path.basename(failure.needed_by) in stderr
    names = (failure.name, failure.needed_by if failure.line == 1 else None)
    if failure.kind is FailureKind.LINE_ENDINGS:
        return os.path.basename(failure.name) in stderr
    return os.path.basename(name) in [os.path.basename(each) for each in names if each]
