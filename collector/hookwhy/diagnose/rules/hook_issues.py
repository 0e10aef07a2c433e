"""Collect the issues that static checks find in one hook's command and scripts."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from pathlib import Path
from urllib.parse import unquote

from hookwhy.agents.base import Agent
from hookwhy.agents.common.closed_sets import names
from hookwhy.diagnose import known_errors
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.approvals import approval_issues
from hookwhy.diagnose.rules.commands import FAILURE_RULES, NOTIFIERS, describe_failure, is_for_another_system
from hookwhy.diagnose.rules.loops import loop_issues
from hookwhy.diagnose.rules.replies import reply_issues
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.rules.startup_codes import MISSING_MODULE
from hookwhy.diagnose.rules.statuses import status_issues
from hookwhy.diagnose.rules.unread_text import GOES_NOWHERE
from hookwhy.diagnose.wording import ABOUT_A_CALL, TURN_ENDS, action, command_line, hook_name, listed, quoted
from hookwhy.model.hooks import (
    BLOCKS,
    AgentContext,
    EventInfo,
    HookEntry,
    Kind,
    Outcome,
    ReplyIssueKind,
    RunStatus,
    Severity,
)
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.endings import endings
from hookwhy.scripts.flow.javascript import error_line
from hookwhy.scripts.hazard import HazardKind
from hookwhy.scripts.hazards import hazards
from hookwhy.scripts.inputs import input_issues
from hookwhy.scripts.issues import hook_failures, with_copies
from hookwhy.scripts.missing_input import InputIssue, MissingInput
from hookwhy.scripts.reading import SUFFIXES, joined, module_file, program_words, read_script
from hookwhy.scripts.sources import sources, with_delegates
from hookwhy.scripts.start_failure import LATENT, FailureKind, StartFailure
from hookwhy.scripts.syntax_errors import parse_failures
from hookwhy.shell.syntax import Command
from hookwhy.util.text import count

STARTS_AGENT = Rule(
    "starts-agent", Severity.WARNING, "configuration", "A hook starts its agent, whose session fires the hook again."
)
RELATIVE_PATTERN = Rule(
    "relative-pattern", Severity.WARNING, "configuration", "A hook tests an absolute path against a relative pattern."
)
NO_ENTRY_POINT = Rule(
    "no-entry-point", Severity.WARNING, "configuration", "A script defines functions, and calls none of them."
)
BROKEN_SEARCH = Rule(
    "broken-search", Severity.WARNING, "configuration", "A hook's `grep` cannot find what it looks for."
)
OTHER_SYSTEM = Rule(
    "not-portable", Severity.WARNING, "configuration", "A hook uses a command as macOS or Windows has it, on Linux."
)
SCRIPT_LOGIC = Rule(
    "script-logic", Severity.WARNING, "configuration", "A line of a hook cannot do what it is written to do."
)
UNUSABLE = Rule(
    "unusable-handler",
    Severity.ERROR,
    "configuration",
    "This event never runs a handler of this type, or the handler cannot do what is needed of it.",
)
_FOR_WINDOWS = (".exe", ".cmd", ".bat")  # such a hook is meant for another machine
_LINKS_INTO_HOME = re.compile(r"\bln -\w*s.*(?:HOME\W{0,2}|~)/\.|\bstow ")
_MAKES_FOLDER = re.compile(r"(?:worktree|workspace)\W+add|clone|checkout|mktemp|\bpwd\s*$|realpath", re.MULTILINE)
_SILENT = names("set exit return true : [ test local export read cd mkdir touch rm sleep shift trap unset echo printf")
_ASKS_FOR_A_TOOL = re.compile(r"(?im)(?:^[\W\d]*|[.,] )(?<!['\"])(?:use|call|invoke) (?:the )?(?:[\w`-]+ ){1,2}tool\b")
_IS_PROSE = re.compile(r"[A-Z][a-z]+ [\w-]+ ")
_IS_BUILT = re.compile(r"/(?:dist|build)/.*\.[mc]?js$")  # a hook that tests for its own build still needs it
HAZARD_RULES: dict[Enum, Rule] = {
    HazardKind.UNSET_VARIABLE: known_errors.NO_VARIABLE,
    HazardKind.NEEDS_BASH: known_errors.NEEDS_BASH,
    HazardKind.ESCAPES: known_errors.NEEDS_BASH,
    HazardKind.SYNTAX: known_errors.SYNTAX,
    HazardKind.STARTS_AGENT: STARTS_AGENT,
    HazardKind.RELATIVE_PATTERN: RELATIVE_PATTERN,
    HazardKind.NO_ENTRY_POINT: NO_ENTRY_POINT,
    HazardKind.SEARCH: BROKEN_SEARCH,
    HazardKind.OTHER_SYSTEM: OTHER_SYSTEM,
    HazardKind.LOGIC: SCRIPT_LOGIC,
    HazardKind.MISSING_NEED: FAILURE_RULES[FailureKind.MISSING_SCRIPT],
    HazardKind.MISSING_PACKAGE: MISSING_MODULE,
    HazardKind.LOST_EXIT: REPLY_ISSUES[ReplyIssueKind.EXIT_CODE],
    HazardKind.CHANGED_INPUT: REPLY_ISSUES[ReplyIssueKind.WRONG_SHAPE],
    HazardKind.NO_TERMINAL: known_errors.NO_TERMINAL,
    HazardKind.MODULE_SYSTEM: known_errors.MODULE_SYSTEM,
    HazardKind.STRICT_EXIT: known_errors.STRICT_EXIT.rule,
    HazardKind.LAST_TEST: REPLY_ISSUES[ReplyIssueKind.NOT_SHOWN],
    HazardKind.LINES_IN_JSON: REPLY_ISSUES[ReplyIssueKind.BROKEN_JSON],
}


def hook_issues(
    agent: Agent, entry: HookEntry, context: AgentContext, sharing: Sequence[HookEntry], masker: Masker
) -> Iterator[HookIssue]:
    """`sharing` are the other hooks that run one of its scripts."""
    if entry.event not in agent.events and entry.off and _IS_PROSE.match(entry.command):
        return  # another tool's list of steps
    yield from _handler(agent, entry, context)
    is_misread = any(
        not (each.file or each.needs_bash) and each.certain for each in parse_failures(agent, entry, context)
    )
    yield from (failures := [] if is_misread else list(_start(agent, entry, context)))  # its words are no programs
    entry, told = with_copies(agent, entry, context), {each.cause for each in failures}
    issues = input_issues(agent, entry, context, sharing)
    yield from _input(each for each in issues if (FailureKind.UNSET_VARIABLE, each.name[1:]) not in told)
    is_missing = any(each.rule is HAZARD_RULES[HazardKind.MISSING_NEED] for each in failures)
    named = {each.path for each in sources(agent, entry, context)}
    for each in hazards(agent, entry, context):
        if (is_missing and each.kind is HazardKind.MISSING_NEED) or (FailureKind.MISSING_PROGRAM, each.program) in told:
            continue
        severity = Severity.ERROR if each.certain else Severity.WARNING if each.here else Severity.INFO
        cause = (
            each.kind
            if each.kind
            in (HazardKind.SEARCH, HazardKind.OTHER_SYSTEM, HazardKind.RELATIVE_PATTERN, HazardKind.LINES_IN_JSON)
            else None
        )
        message = f"runs `{os.path.basename(each.file)}`, which " if each.file and each.file not in named else ""
        yield HookIssue(
            HAZARD_RULES[each.kind], message + each.message, each.fix, severity, each.file, each.line, cause
        )
    replies = list(reply_issues(agent, entry, context, sharing, masker))
    statuses = list(status_issues(agent, entry, context, masker))
    if any(each.rule is GOES_NOWHERE and not each.severity for each in statuses):  # a report, before a progress line
        replies = [each for each in replies if each.rule is not GOES_NOWHERE or each.leads]
    yield from replies
    yield from approval_issues(agent, entry, context)
    yield from loop_issues(agent, entry, context)
    rules = {each.rule for each in replies}
    rules |= {GOES_NOWHERE} if REPLY_ISSUES[ReplyIssueKind.BROKEN_JSON] in rules else set()
    lines = {(each.file, each.line) for each in replies if each.file and each.rule is not GOES_NOWHERE}
    yield from (each for each in statuses if each.rule not in rules and (each.file, each.line) not in lines)


def unchecked(agent: Agent, entries: Sequence[HookEntry], context: AgentContext, masker: Masker) -> Iterator[str]:
    """Yield what could not be read, each as the object of a sentence."""
    for kind, number in Counter(entry.type for entry in entries if entry.type != "command").items():
        yield f"what {count(number, f'{kind} hook')} would answer"
    opaque = []
    for entry in (each for each in entries if each.type == "command"):
        texts = sources(agent, entry, context)
        is_read = all(each.is_legible for each in texts)
        is_one_program = len(texts) == 1 and texts[0].shell and len(texts[0].shell.commands) == 1
        if not is_read or (is_one_program and not entry.command.startswith(("echo", "printf"))):
            opaque.append(hook_name(masker.mask(command_line(entry))[0]))
    if opaque:
        yield f"the code behind {listed(list(dict.fromkeys(opaque)))}"
    if entries and not agent.closed_sets.payload_fields:
        yield "payload fields"


def _handler(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[HookIssue]:
    sets = agent.closed_sets
    if entry.type in sets.unusable_types.get(entry.event, ()):
        message = f"is a hook of type {entry.type}, which {agent.title} never runs on {entry.event}"
        yield HookIssue(UNUSABLE, message, 'Use "type": "command".', cause=entry.type)
    elif entry.type == "prompt" and "agent" in sets.handler_keys and _ASKS_FOR_A_TOOL.search(entry.command):
        message = "tells its model to use a tool, and a hook of type prompt has none"
        fix = 'Use "type": "agent", or a command whose reply tells the session\'s own model to do it.'
        yield HookIssue(UNUSABLE, message, fix, Severity.WARNING, cause="tools")
    if entry.type == "module" and (entry.plugin_root or entry.command.startswith(("file:", "/", "./", "../"))):
        path = Path(entry.plugin_root or Path(entry.file).parent, unquote(entry.command.removeprefix("file://")))
        if "{" not in entry.command and not any(path.parent.glob(f"{glob.escape(path.name)}*")):
            rule, fix = FAILURE_RULES[FailureKind.MISSING_SCRIPT], "Restore the file, or correct the path."
            yield HookIssue(rule, f"is not loaded: {quoted(entry.command, 200)} does not exist", fix, Severity.WARNING)
    if entry.type == "module" and (line := _unparsed_line(module_file(entry))):
        message, fix = (
            "seems to have a syntax error, and is then not loaded",
            "Correct that line, or what it leaves open.",
        )
        yield HookIssue(known_errors.SYNTAX, message, fix, Severity.WARNING, module_file(entry), line)
    if need := sets.needs_reply.get(entry.event):
        fix, texts = f"Remove it from {entry.event}.", with_delegates(agent, entry, context)
        only_logs = all(each.is_legible for each in texts) and not _MAKES_FOLDER.search(joined(texts))
        only_logs &= not any(
            _may_print(each) for source in texts[-1:] if source.shell for each in source.shell.commands
        )
        if entry.options.get("async"):
            yield HookIssue(UNUSABLE, f"runs in the background on {entry.event}, but {need}", fix)
        elif only_logs and any(each.path for each in texts) and not any(each.streams[0] for each in endings(texts)):
            yield HookIssue(UNUSABLE, f"prints nothing on {entry.event}, but {need}", fix, Severity.WARNING)


def _unparsed_line(path: str) -> int | None:
    source = read_script(path)
    return error_line(source.text) if source and source.language == "node" and source.is_legible else None


def _may_print(command: Command) -> bool:
    """Whether it starts a program whose output is the hook's, and is not known."""
    words = program_words(command)
    return bool(words) and not command.stdout and words[0].text not in _SILENT


def _input(issues: Iterable[MissingInput]) -> Iterator[HookIssue]:
    """One issue for each script's variables, and one for its fields."""
    groups: dict[object, list[MissingInput]] = {}
    for issue in issues:
        groups.setdefault((issue.kind, issue.file), []).append(issue)
    for first, *others in groups.values():
        message = first.message + ", so it gets no input" * first.blind
        message += f". Nor is there {listed([each.name for each in others], 6)}" if others else ""
        fixes = (each.fix for each in others[:2] if not each.remedy or each.remedy != first.remedy)
        fix = " ".join(dict.fromkeys((first.fix, *fixes)))
        kind = InputIssue.VARIABLE if first.kind is InputIssue.ARGUMENT else first.kind  # both for want of stdin
        cause = first.name if kind is InputIssue.STDIN else kind
        yield HookIssue(known_errors.WRONG_INPUT, message, fix, None, first.file, first.line, cause, first.blind)


def _start(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[HookIssue]:
    failures = hook_failures(agent, entry, context)
    is_broken = any(each.certain and each.kind not in LATENT for each in failures)
    for failure in {(each.kind, each.name): each for each in sorted(failures, key=lambda each: each.certain)}.values():
        if (severity := _severity(agent, entry, context, failure)) is None or (is_broken and failure.kind in LATENT):
            continue
        found = describe_failure(failure, agent, entry, context)
        if _is_linked_at_setup(failure, context):
            message, cause = f"waits for this project's set-up: {found.message}", (failure.kind, "set-up")
            found, severity = replace(found, fix="Run the set-up that links these files into your home."), Severity.INFO
        elif failure.kind in (*LATENT, FailureKind.NOT_IN_PLUGIN):
            state = "is fragile" if failure.kind in LATENT else "may not start once it is installed"
            message, cause = f"{state}: {found.message}", (failure.kind, "plugin" if entry.plugin_root else "")
        elif failure.certain:
            message = f"cannot do its work: {found.message}{_expected_verdict(agent, entry, failure)}"
            is_outside = failure.kind is FailureKind.MISSING_SCRIPT and not failure.name.startswith(context.project)
            cause = (failure.kind, "outside" if is_outside and not entry.plugin_root else _shared_cause(failure))
        else:
            message, cause = f"may do nothing: {found.message}", (failure.kind, _shared_cause(failure))
        yield HookIssue(FAILURE_RULES[found.kind], message, found.fix, severity, cause=cause)


def _is_linked_at_setup(failure: StartFailure, context: AgentContext) -> bool:
    """A file that is missing from the home, in a project of dotfiles that has it at the same place."""
    home, project = context.env.get("HOME", "").rstrip("/") + "/", Path(context.project)
    if failure.kind is not FailureKind.MISSING_SCRIPT or not failure.name.startswith(home + "."):
        return False
    if not os.path.isfile(project / failure.name.removeprefix(home)):
        return False
    scripts = filter(None, (read_script(str(path)) for path in (*project.glob("*.sh"), project / "Makefile")))
    return "dotfiles" in project.name.lower() or any(_LINKS_INTO_HOME.search(each.text) for each in scripts)


def _shared_cause(failure: StartFailure) -> str:
    """One missing folder or package is one cause. So is a checkout that has lost execute bits or gained CRLF."""
    if failure.kind is FailureKind.MISSING_PROGRAM:
        return failure.name.partition("-")[0]
    if failure.kind is FailureKind.MISSING_SCRIPT:
        missing = [str(folder) for folder in Path(failure.name).parents if not os.path.isdir(folder)]
        return missing[-1] if missing else os.path.dirname(failure.name)
    is_of_all = failure.kind in (FailureKind.NOT_EXECUTABLE, FailureKind.LINE_ENDINGS, FailureKind.NO_INTERPRETER_LINE)
    return "" if is_of_all else failure.name


def _severity(agent: Agent, entry: HookEntry, context: AgentContext, failure: StartFailure) -> Severity | None:
    if failure.kind in (FailureKind.NOT_IN_PLUGIN, FailureKind.OUTSIDE_PLUGIN):  # it works in the author's checkout
        return None if failure.probed or failure.replaced else Severity.WARNING
    if failure.kind is FailureKind.RELATIVE_PATH:
        return Severity.INFO if (agent.hooks_follow_cd or agent.hooks_start_below) and failure.certain else None
    if failure.kind is FailureKind.UNQUOTED_VARIABLE:
        return Severity.INFO
    if failure.certain and _is_for_windows(failure.name):
        return (
            Severity.WARNING
            if re.search(r"/Users/|\b(?:bash|node|python)\.exe", failure.name.replace("\\", "/"))
            else Severity.INFO
        )
    is_own_agent = failure.name in agent.executables and failure.kind is FailureKind.MISSING_PROGRAM
    if failure.certain and (is_own_agent or is_for_another_system(failure.name)):  # doctor may run without the agent
        return Severity.INFO
    if failure.certain:
        is_minor = failure.kind is FailureKind.MISSING_PROGRAM and not _is_guard_lost(agent, entry, failure)
        return Severity.WARNING if is_minor and not _blocks(agent, entry, failure) else Severity.ERROR
    # Behind a condition or a fallback, another machine's program may be absent on purpose. The hook's own file is not.
    is_own = failure.name.startswith(f"{entry.plugin_root or context.project}/")
    if failure.kind is FailureKind.UNSET_VARIABLE:
        return None if failure.probed and failure.needed_by else Severity.WARNING
    if failure.gives_up and failure.name == "jq" and _is_guard_lost(agent, entry, failure):  # it only reads the payload
        return Severity.WARNING
    is_its_script = failure.kind is FailureKind.MISSING_SCRIPT and not (failure.needed_by or failure.probed)
    is_own |= is_its_script and failure.name.endswith(SUFFIXES) and _is_guard_lost(agent, entry, failure)
    if failure.kind is FailureKind.MISSING_PROGRAM or not is_own or failure.replaced or _is_installed_later(failure):
        return None
    if failure.probed and not _IS_BUILT.search(failure.name.removeprefix(context.project)):
        return Severity.INFO if not failure.needed_by else None
    return Severity.WARNING


def _is_for_windows(path: str) -> bool:
    """A batch file that starts with a colon is written for sh too."""
    source = read_script(path)
    return path.endswith(_FOR_WINDOWS) and "${" not in path and not (source and source.text.startswith(":"))


def _is_installed_later(failure: StartFailure) -> bool:
    return any(
        part in ("node_modules", ".venv", "venv", "vendor", "target") for part in failure.name.split("/")
    ) or bool(re.search(r"/\.\w+/bin/", failure.name) and failure.needed_by)


def _is_guard_lost(agent: Agent, entry: HookEntry, failure: StartFailure) -> bool:
    spec = agent.spec(entry.event)
    is_awaited = spec.can_block and spec.kind not in (*TURN_ENDS, Kind.COMPACT) and not entry.options.get("async")
    return is_awaited and failure.name not in NOTIFIERS


def _blocks(agent: Agent, entry: HookEntry, failure: StartFailure) -> bool:
    if failure.exit_code is None or not agent.spec(entry.event).can_block:
        return False
    outcome = Outcome(RunStatus.EXITED, failure.exit_code, stderr=f"{failure.name}: No such file or directory")
    return agent.judge(EventInfo(entry.event, agent.spec(entry.event).kind), outcome, entry).effect in BLOCKS


def _expected_verdict(agent: Agent, entry: HookEntry, failure: StartFailure) -> str:
    """The agent's verdict on the failure, where the failing command is the one that gives the exit code."""
    if _blocks(agent, entry, failure):
        event = EventInfo(entry.event, agent.spec(entry.event).kind)
        about = "every call that it matches" if event.kind in ABOUT_A_CALL else action(event, None)
        return f". It will exit {failure.exit_code}, which {agent.title} reads as a block of {about}"
    is_lost = failure.exit_code is not None and _is_guard_lost(agent, entry, failure)
    return f". That does not block in {agent.title}, so it guards nothing" if is_lost else ""
