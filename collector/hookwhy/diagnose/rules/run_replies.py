"""Findings for a reply that the agent did not take as it was meant."""

import re

from hookwhy.diagnose.rules import run_codes as codes
from hookwhy.diagnose.rules.run_facts import JudgedRun
from hookwhy.diagnose.wording import action, let_through
from hookwhy.model.hooks import BLOCKS, Cause, Effect, Finding, Kind, ReplyIssue, ReplyIssueKind, Severity
from hookwhy.scripts.reading import joined
from hookwhy.util.messages import claims_to_prevent


def reply_findings(run: JudgedRun) -> list[Finding]:
    return [_reply_finding(run, issue) for issue in run.verdict.issues or _too_late(run) or _no_report(run)]


def lost_status(run: JudgedRun) -> Finding | None:
    """`go run` prints its program's exit status, and exits 1."""
    stderr = run.outcome.stderr[-4000:]
    if not (run.verdict.failed_open and run.outcome.exit_code == 1 and stderr.endswith("exit status 2\n")):
        return None
    if "\ngoroutine " in stderr or not re.search(r"\bgo run\b", joined(run.texts)):  # a panic is status 2 too
        return None
    what = f"{run.name} exited 1 where its program exited 2, because `go run` does not pass on a status"
    fix = "Build the program with `go build`, and run that file."
    return run.failed(codes.REPLY_ISSUES[ReplyIssueKind.EXIT_CODE], what, fix)


def _too_late(run: JudgedRun) -> tuple[ReplyIssue, ...]:
    """Report post-tool feedback whose text claims to have prevented the call."""
    verdict, claim = run.verdict, run.verdict.reason or ""
    if verdict.effect is not Effect.FEEDBACK or verdict.cause is not Cause.DECISION or not claims_to_prevent(claim):
        return ()
    detail, fix = f"{run.event.name} comes after the tool has run", "Move the hook to the event before the tool."
    if earlier := next((name for name, spec in run.agent.events.items() if spec.kind is Kind.PRE_TOOL), None):
        fix = f"Move the hook to {earlier}."
    return (ReplyIssue(ReplyIssueKind.CANNOT_BLOCK, detail, fix, meant=Effect.BLOCKED),) * (
        run.event.kind is Kind.POST_TOOL
    )


def _no_report(run: JudgedRun) -> tuple[ReplyIssue, ...]:
    """Report feedback by exit 2 whose text is on stdout, where most linters print."""
    verdict, stdout = run.verdict, run.outcome.stdout.strip()
    if verdict.effect is not Effect.FEEDBACK or verdict.reason or run.outcome.exit_code != 2 or stdout[:1] in "{":
        return ()
    detail = "its report is on stdout, and with exit 2 only stderr is read"
    return (ReplyIssue(ReplyIssueKind.WRONG_STREAM, detail, "Print the report on stderr (`>&2`)."),)


def _reply_finding(run: JudgedRun, issue: ReplyIssue) -> Finding:
    effect, title, rule = run.verdict.effect, run.agent.title, codes.REPLY_ISSUES[issue.kind]
    start = f"{run.name}{'' if issue.does else ':'} {issue.message}"
    through, severity = let_through(run.event, run.agent.shell_tool), Severity.WARNING
    if issue.kind is ReplyIssueKind.CANNOT_BLOCK:
        about = action(run.event, run.agent.shell_tool)
        done = f": {about} had already run" if run.event.kind is Kind.POST_TOOL else ""
        tried = "tried to block" if issue.meant in BLOCKS else "gave a decision"
        message = f"{run.name} {tried}, but {issue.message}{f', so {through}' if run.spec.can_block else done}."
        return run.finding(rule, message, issue.fix, Severity.ERROR if run.spec.can_block else severity)
    if run.verdict.cause is Cause.ERROR and effect in BLOCKS:
        message, severity = f"{start}. {run.consequence()}", Severity.ERROR
    elif issue.meant in BLOCKS and effect not in BLOCKS and run.guards and effect is not Effect.UNKNOWN:
        lost = "the request was left to the user" if effect is Effect.ASKED else through
        middle = "," if issue.kind is ReplyIssueKind.EXIT_CODE else f". {title} did not take it as a refusal,"
        message, severity = f"{start}{middle} so {lost}.", Severity.ERROR
    elif effect in BLOCKS:
        message = f"{start}. The block stood, but without its reason."
    elif effect is Effect.FEEDBACK and issue.kind is ReplyIssueKind.WRONG_STREAM and not run.verdict.reason:
        message = f"{start}. The model was told that the hook objected, and not why."
    elif issue.kind is ReplyIssueKind.OUTPUT_IGNORED:
        message, severity = f"{start}. The model got the original output.", Severity.ERROR
    elif issue.kind in (ReplyIssueKind.LONG_CONTEXT, ReplyIssueKind.NOT_SHOWN) or effect is Effect.UNKNOWN:
        message = f"{start}."
    else:
        message = f"{start}. {title} went on without {'its decision' if issue.meant else 'that'}."
    return run.finding(rule, message, issue.fix, severity)
