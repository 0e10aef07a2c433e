"""Causes that a startup's error names: a well-known one, an agent's own, or one that its runner saw."""

import os
import re

from hookwhy import agents
from hookwhy.diagnose.known_errors import ARGUMENTS, NO_VARIABLE, SYNTAX, UNAVAILABLE, KnownError
from hookwhy.diagnose.known_errors.interpreters import NOT_SHELL
from hookwhy.diagnose.known_errors.lookup import known_error, version_in
from hookwhy.diagnose.known_errors.python_scripts import for_python_script
from hookwhy.diagnose.rules import startup_codes as codes
from hookwhy.diagnose.rules.startup_commands import bad_argument
from hookwhy.diagnose.rules.startup_wording import (
    StartupCause,
    next_step,
    progress,
    quoted_message,
    reported_error,
    who,
)
from hookwhy.model.frames import own_frame
from hookwhy.model.startup import StartupIssueKind, StartupReport, Target, ending
from hookwhy.model.startup_text import without_paths
from hookwhy.scripts.reading import read_script

# npm, uv and Perl print several lines for one error. A shell goes on after these errors of its own.
_PART_OF_ERROR = r"npm |error: (?:Failed to|No solution)| +(?:cause:|Caused by:|[×╰])|Can't locate |Perl v"
_LEADS_TO_ERROR = rf"{NOT_SHELL}|\S.*: \d+: (?:source|function|\[\[): not found$"
EXPLAINING = tuple(StartupIssueKind)[tuple(StartupIssueKind).index(StartupIssueKind.WRONG_FILE) :]
_SAY_THE_CAUSE = ("ModuleNotFoundError", "ImportError", "Error")  # of a missing module
_HELP = re.compile(r"^(?:Commands|Options):\n {2}\S", re.MULTILINE)
_AGENT_ERRORS = (
    (
        codes.AGENT_BAD_FLAG,
        r"unknown (option|argument|command)|unexpected argument|unrecognized|option .* (is invalid|argument missing)"
        r"|^(?:error: )?--[\w-]+ is not valid",
        "rejected its command line",
        "Correct the flag; its --help lists them.",
    ),
    (
        codes.AGENT_NOT_LOGGED_IN,
        r"not logged in|/login|api[ _-]?key|\b401\b|unauthori[sz]ed|authenticat|auth method",
        "is not logged in",
        "Log in, or set its API key in the environment that starts it.",
    ),
    (
        codes.AGENT_API_UNREACHABLE,
        r"unable to connect|connection ?(refused|error|reset|failed)|ECONN|ENOTFOUND|fetch failed|sending request"
        r"|(?:request|connect\w*) timed out",
        "could not reach its API",
        "Check the network, any proxy, and the API address in its settings and environment.",
    ),
    (
        codes.AGENT_BAD_STATE,
        r"corrupt|invalid json|json parse|unexpected (token|end)|error (in|loading|parsing) .*(json|toml|config)",
        "could not read one of its own files",
        "Repair the file that it names, or move it aside.",
    ),
)


def fatal_issue(d: StartupReport) -> StartupCause | None:
    if not (issue := d.fatal_issue):
        return None
    fix = issue.fix
    if issue.kind is StartupIssueKind.SIGN_IN and d.runner == "probe":
        fix = f"hookwhy reads no stored token, so it may work in an agent that has signed in. If not: {fix}"
    if issue.kind is StartupIssueKind.CHILD_CRASHED:
        if cause := no_main_guard(d):
            return cause
        own, known = own_frame(d.traceback_tail), ending_error(d)
        fix = " ".join(filter(None, (own and f"Start at {own.file}:{own.line}.", known.fix if known else fix)))
    where = f" at {d.url}" if d.url else ""
    return codes.ISSUES[issue.kind], f"{who(d)}{where} failed: {issue.message}{quoted_message(d)}", fix


def no_main_guard(d: StartupReport) -> StartupCause | None:
    if "finished its bootstrapping phase" not in " ".join(f"{d.traceback_tail} {d.stderr_tail}".split()):
        return None
    script = re.findall(r'File "([^<].*)", line \d+, in <module>', d.traceback_tail or "")
    message = (
        f"{who(d)} failed because multiprocessing ran {script[0] if script else 'the main script'} again in the "
        "new process, and that tried to start one more."
    )
    return codes.MISSING_MAIN_GUARD, message, 'Put the code that starts workers under `if __name__ == "__main__":`.'


def ending_error(d: StartupReport) -> KnownError | None:
    """Look up only the error that ended it: earlier output may quote errors that it recovered from."""
    if any(issue.certain and issue.kind in EXPLAINING for issue in d.issues):  # what was seen here is more exact
        return None
    wanted = _LEADS_TO_ERROR if d.exception_type else f"{_LEADS_TO_ERROR}|{_PART_OF_ERROR}"
    lines = [line for line in (d.stderr_tail or "").split("\n") if re.match(wanted, line[:500])]
    lines += [d.traceback_tail or ""] * bool(d.exception_type)
    output = "\n".join([*lines, ": ".join(filter(None, (d.exception_type, d.message)))])
    own = own_frame(d.traceback_tail)
    # In Node, the error of an asynchronous call has no frame of the program's own.
    path = own.file if own else next((word for word in d.command if re.search(r"\.[cm]?[jt]s$", word)), None)
    script = read_script(os.path.join(d.cwd or "", path)) if path and d.exception_type else None
    source, python = script.text if script else "", d.python_version or ""
    found = known_error(output, python, source=source)
    found = found and for_python_script(found, output, source, python, d.program)
    if found and found.rule is ARGUMENTS and (d.target_type == Target.AGENT or bad_argument(d)):  # these say more
        return None
    return None if found and found.rule in (UNAVAILABLE, NO_VARIABLE) and d.target_type == Target.AGENT else found


def well_known(d: StartupReport) -> StartupCause | None:
    if not (known := ending_error(d)):
        return None
    message = f"{who(d)} failed {progress(d)}{quoted_message(d)}"
    if not (known.rule is codes.MISSING_MODULE and d.exception_type in _SAY_THE_CAUSE and known.name):
        message += f" The cause: {known.cause}."
    if known.language == "python" and d.python:
        message += f" The interpreter was {d.python}{f' ({d.python_version})' if d.python_version else ''}."
    elif d.program and (known.language == "node" or known.rule is codes.MISSING_MODULE):
        version = version_in(d.traceback_tail or "", known.language)
        message += f" It was run by {d.program}{f', under version {version}' if version else ''}."
    # Node's stack for a file that it cannot parse is that of the file's importer.
    own = None if known.rule is SYNTAX and known.language == "node" else own_frame(d.traceback_tail)
    fix = known.fix.replace('"env"', f'"{agents.for_record(d.agent).mcp_env_key}"') if d.agent else known.fix
    return known.rule, message, fix + (f" It failed at {own.file}:{own.line}." if own else "")


def agent_error(d: StartupReport) -> StartupCause | None:
    if d.target_type != Target.AGENT or d.source != "hookwhy":
        return None
    is_help = bool(_HELP.search(d.stderr_tail or ""))  # whose words are no error
    for text in (d.message, d.stderr_tail):
        for rule, pattern, clause, fix in _AGENT_ERRORS[: 1 if is_help else None]:
            if re.search(pattern, without_paths(text or ""), re.I):
                return rule, f"{d.name} {clause}{quoted_message(d)}", fix
    if is_help:
        return (
            codes.AGENT_BAD_FLAG,
            f"{d.name} printed its help and {ending(d.exitcode)}.",
            "Complete its command line.",
        )
    how = "reported an error" if reported_error(d) else ending(d.exitcode)
    return (
        codes.AGENT_FAILED,
        f"{d.name} {how} before its first tool call or finished turn{quoted_message(d)}",
        next_step(d),
    )
