"""The finding for a run whose stderr has a well-known error, and the interpreter that it ran under."""

import os
import re
from dataclasses import replace

from hookwhy.diagnose.known_errors import NEEDS_BASH, NO_TERMINAL, SYNTAX, UNAVAILABLE, KnownError
from hookwhy.diagnose.known_errors.lookup import known_error, version_in
from hookwhy.diagnose.known_errors.python_scripts import for_plugin, for_python_script
from hookwhy.diagnose.known_errors.shells import USE_BASH
from hookwhy.diagnose.known_errors.surroundings import STATUSES
from hookwhy.diagnose.rules.commands import NOTIFIERS
from hookwhy.diagnose.rules.passed_on import crashed_program, reports_on_syntax
from hookwhy.diagnose.rules.run_facts import ERROR_LINE, TOOL_ERROR, JudgedRun
from hookwhy.model.hooks import Cause, Finding, RunStatus, Severity
from hookwhy.scripts.reading import joined
from hookwhy.scripts.shells import bashisms, interpreter_path, real_shell, shell_texts
from hookwhy.scripts.syntax_errors import parse_failures
from hookwhy.shell.syntax import SHELLS

_CRASH_STARTS = ("Traceback", "node:internal/")
_PROGRAM_ERROR = re.compile(
    r"(?:parse error|error|usage|grep|stat|date|readlink|base64|xargs|curl|tput|stty|pyenv|\S*python[\d.]*): "
    r"|Can't locate |mise ERROR|the input device"
)
_NOT_FOUND = re.compile(r"^(.+?): (\d+): .*: not found$", re.MULTILINE)
# A shell's or Python's own error, or an exception that the hook caught.
_ONLY_AN_ERROR = re.compile(
    r"(?i)(?:(\S+): (?:line )?\d+|/\S*python[\d.]*|(?:hook|internal|unexpected) error|error in .*hook): .*"
)
_SPOILS = re.compile(r"echo (?:-e |\$')")
_MAY_REFUSE = re.compile(r"exit[ (]+2|exitCode|[dD]ecision|return 2")
_TRIES_IMPORT = re.compile(r"""\bif \S*python[\d.]* -c ["']import [\w.]+["']; then""")


def well_known(run: JudgedRun) -> Finding | None:
    outcome = run.outcome
    if not (known := _unwritten_bash(run, _own_error(run)) or _status_of_a_program(run)):
        return None
    known = for_plugin(_unless_bash_rejects_it(run, known), joined(run.texts), run.entry.plugin_root)
    for each in run.texts:
        if each.language == "python" and (known.rule is not SYNTAX or os.path.basename(each.path or "") == known.name):
            version, python = _version(run, "python"), _interpreter(run, "python")
            known = for_python_script(known, outcome.stderr, each.text, version, python)
    how, fix = _how_it_failed(run), known.fix
    if known.rule is UNAVAILABLE and known.name in NOTIFIERS:
        run.guards &= _MAY_REFUSE.search(joined(run.texts)) is not None
        fix = f"Skip the notification where `{known.name}` is missing, or use this system's own program for it."
    if program := crashed_program(run):  # which has an interpreter of its own
        what = f"{run.name} {how} when `{program}` crashed: {known.cause}"
    else:
        what = f"{run.name} {how}: {known.cause}{_ran_under(run, known)}"
    finding = run.failed(known.rule, what, fix)
    may_have_fallback = outcome.exit_code == 0 and known.rule in (UNAVAILABLE, NO_TERMINAL)
    return replace(finding, severity=Severity.WARNING) if may_have_fallback else finding


def task_never_began(run: JudgedRun) -> Finding | None:
    if not (known := run.task_error):
        return None
    if run.verdict.cause is not Cause.DECISION:
        return run.failed(known.rule, f"{run.name} {_how_it_failed(run)}: {known.cause}", known.fix)
    finding = run.failed(known.rule, f"{run.name} could not do all of its work: {known.cause}", known.fix)
    return replace(finding, severity=Severity.WARNING)  # it may have had another reason too


def _how_it_failed(run: JudgedRun) -> str:
    code = run.outcome.exit_code
    if run.outcome.status is not RunStatus.EXITED or run.agent.joint_runs:
        return run.ending()
    return "could not do all of its work" if code == 0 else f"failed with exit {code}"


def _own_error(run: JudgedRun) -> KnownError | None:
    """A hook that decides, or that exits 0, may only be passing on what a test or a linter printed."""
    outcome, has_decided = run.outcome, run.verdict.cause is Cause.DECISION
    text, only = outcome.stderr, _ONLY_AN_ERROR.fullmatch(outcome.stderr[:2000].strip())
    own = ("", *SHELLS, *(os.path.basename(each.path or "") for each in run.texts))
    is_all_it_said = only and os.path.basename(only[1] or "") in own
    if has_decided or (outcome.exit_code == 0 and not text.startswith(_CRASH_STARTS)):
        text = re.split(r"\n(?!usage: )", text.lstrip(), maxsplit=1)[0]
        if not is_all_it_said and not any(form.match(text) for form in (TOOL_ERROR, ERROR_LINE, _PROGRAM_ERROR)):
            return None  # the hook's own words
    known = known_error(text, "", run.event.summary, joined(run.texts)) if text else None
    if known and known.needs and known.language == "python":
        known = known_error(text, _version(run, "python"), run.event.summary, joined(run.texts))
    if not known or (has_decided and known.rule is not NEEDS_BASH and not is_all_it_said):
        return None
    if outcome.exit_code == 0 and has_another_way(run, text):
        return None
    if known.rule is UNAVAILABLE and outcome.exit_code == 0 and not run.guards:
        return None
    return None if known.rule in (SYNTAX, NEEDS_BASH) and reports_on_syntax(run) else known


def has_another_way(run: JudgedRun, error: str) -> bool:
    """Whether the program that complained is only a trial, as in `date -v… || date -d…`."""
    program = "git" if error.startswith("fatal: not a git") else error.partition(":")[0]
    if _TRIES_IMPORT.search(joined(run.texts)) and "No module named" in error:
        return True
    fallbacks = (
        each.fallback for text in run.texts if text.shell for each in text.shell.commands if each.name == program
    )
    return any(each and each.name not in ("", "true", ":", "exit", "return") for each in fallbacks)


def _unwritten_bash(run: JudgedRun, known: KnownError | None) -> KnownError | None:
    """Bash syntax that dash reads as something else, and then fails on or prints. Otherwise `known`."""
    failed, stdout = _NOT_FOUND.search(run.outcome.stderr[:4000]), run.outcome.stdout
    is_spoilt = run.verdict.issues and stdout.startswith(("-e ", "${"))
    if known or not (failed or is_spoilt):
        return known
    context = run.facts.context
    for text in (
        each for each in shell_texts(run.agent, run.entry, context) if real_shell(each.shell, context) == "dash"
    ):
        is_there = failed and os.path.basename(failed[1]) == os.path.basename(text.file or text.shell)
        found = [each.text for each in bashisms(text, context) if failed and is_there and each.line == int(failed[2])]
        found += ["echo -e" if stdout[0] == "-" else "$'"] if is_spoilt and _SPOILS.search(text.text or "") else []
        if found:
            cause = f"it is run by dash, not by bash, and dash reads `{found[0]}` as something else"
            return KnownError(NEEDS_BASH, "", cause, USE_BASH, "sh")
    return None


def _unless_bash_rejects_it(run: JudgedRun, known: KnownError) -> KnownError:
    """Dash words a plain mistake as it does bash syntax."""
    if known.rule is NEEDS_BASH and "Syntax error: " in run.outcome.stderr:
        for each in parse_failures(run.agent, run.entry, run.facts.context):
            if each.reader == "dash" and not each.needs_bash and f": {each.line}: " in run.outcome.stderr:
                fix = (
                    "Correct that line." if each.file else "Correct the command. Code for `-e` or `-c` goes in quotes."
                )
                return KnownError(SYNTAX, "", f"neither dash nor bash can parse it (`{each.complaint}`)", fix)
    return known


def _status_of_a_program(run: JudgedRun) -> KnownError | None:
    """A silent program leaves only its exit status."""
    status = run.outcome.exit_code
    if not status or run.outcome.stderr.strip() or f"exit {status}" in joined(run.texts):
        return None
    commands = (command for each in run.texts if each.shell for command in each.shell.commands)
    return next(filter(None, (STATUSES.get((each.name, status)) for each in commands if not each.tested)), None)


def _interpreter(run: JudgedRun, language: str) -> str | None:
    return interpreter_path(run.agent, run.entry, run.facts.context, language)


def _version(run: JudgedRun, language: str) -> str:
    named = re.search(r"/python(\d\.\d+)$", os.path.realpath(_interpreter(run, language) or "/"))
    return version_in(run.outcome.stderr, language) or (named[1] if named else "")


def _ran_under(run: JudgedRun, known: KnownError) -> str:
    if not known.language or run.agent.joint_runs:
        return ""
    path, version = _interpreter(run, known.language), _version(run, known.language)
    if not path:
        return f". It ran under version {version}" if version else ""
    real = os.path.basename(os.path.realpath(path))
    if known.rule is NEEDS_BASH and real == "bash":
        return ""  # the error is from a script that it starts
    detail = version or real * (real != os.path.basename(path))
    return f". It ran under `{path}`" + f" ({detail})" * bool(detail)
