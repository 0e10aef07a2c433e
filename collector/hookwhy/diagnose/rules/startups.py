"""Explain a failed startup. Causes are tried from the most specific, and the first match is reported."""

import re
from collections.abc import Callable, Iterator

from hookwhy.diagnose.rules import startup_codes as codes
from hookwhy.diagnose.rules.startup_commands import bad_argument, never_started, shell_complaint
from hookwhy.diagnose.rules.startup_endings import killed, other_end, out_of_memory, runner_lost
from hookwhy.diagnose.rules.startup_errors import EXPLAINING, agent_error, fatal_issue, no_main_guard, well_known
from hookwhy.diagnose.rules.startup_hangs import timed_out
from hookwhy.diagnose.rules.startup_wording import StartupCause, in_seconds, who
from hookwhy.diagnose.wording import sentence
from hookwhy.model.hooks import Finding, Severity
from hookwhy.model.startup import MessageSource, StartupIssueKind, StartupReport, Step
from hookwhy.model.startup_text import LEFT_OUT
from hookwhy.util.text import duration, one_line

_CAUSES: tuple[Callable[[StartupReport], StartupCause | None], ...] = (
    never_started,
    fatal_issue,
    runner_lost,
    timed_out,
    out_of_memory,
    killed,
    no_main_guard,
    well_known,
    shell_complaint,
    bad_argument,
    agent_error,
    other_end,
)


def startup_findings(diagnostic: StartupReport, repeats: int = 1) -> tuple[Finding, ...]:
    """The cause comes first. `repeats` counts the startups so far with the same problem, this one included."""
    return tuple(_findings(diagnostic, repeats))


def _findings(d: StartupReport, repeats: int) -> Iterator[Finding]:
    if d.failed:
        rule, message, fix = next(cause for explain in _CAUSES if (cause := explain(d)))
        line = d.config_line
        hints = sorted(
            (each for each in d.issues if each.kind in EXPLAINING), key=lambda each: (not each.certain, not each.file)
        )
        if hints and hints[0].certain:
            hint = hints.pop(0)
            rule, message, fix, line = (
                codes.ISSUES[hint.kind],
                f"{message} {sentence(hint.message)}",
                hint.fix,
                hint.line or line,
            )
        yield rule.finding(message, fix, file=d.config_file, line=line)
        for hint in filter(lambda each: each.file, hints):
            yield codes.ISSUES[hint.kind].finding(
                f"Also, {hint.message}.", hint.fix, severity=Severity.INFO, file=hint.file, line=hint.line
            )
    for issue in d.issues:
        if issue.kind is StartupIssueKind.TOOLS_DROPPED:
            yield codes.ISSUES[issue.kind].finding(
                f"{who(d)} is connected, but {issue.message}.", issue.fix, file=d.config_file, line=d.config_line
            )
    # A server that has died with its error on stdout has no protocol to disturb.
    is_told = d.message_from == MessageSource.OUTPUT and bool(d.exitcode)
    is_told |= any(each.kind is StartupIssueKind.FRAMING for each in d.issues)
    if d.stray_line is not None and not (d.failed and is_told):
        stray = "a line" if d.stray_line == LEFT_OUT else f"`{one_line(d.stray_line)}`"
        message = (
            f"{who(d)} printed {stray} on stdout, which is reserved for the protocol. A strict client disconnects."
        )
        fix = "Print it on stderr: `console.error` in Node, `print(..., file=sys.stderr)` in Python."
        if re.match(r"> \S*@\S* \S|yarn run v\d", d.stray_line):
            fix = "That is the package manager's own line. Give it `--silent`, or start the server directly."
        yield codes.MCP_STRAY_OUTPUT.finding(message, fix, file=d.config_file)
    ready = d.handshake(Step.READY)
    if ready and ready.at and d.timed_out_at is not None:
        took = duration((ready.at - d.started_at) / 1000)
        limit = "it had been given up on" if d.given_up else f"its timeout of {in_seconds(d.timeout_seconds)}"
        fix = "If it usually takes that long, raise its timeout."
        yield codes.LATE_READY.finding(f"{who(d)} was ready after {took}, later than {limit}.", fix)
    if repeats > 1:
        fix = "Starting it again will not help until the cause is fixed."
        yield codes.REPEATED_FAILURE.finding(f"The same thing has now happened {repeats:,} times.", fix)
