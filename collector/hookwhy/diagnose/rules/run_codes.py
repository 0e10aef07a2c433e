"""The findings that only a run can have. `runs.py` tries their rules in order."""

from hookwhy.diagnose.rule import Rule
from hookwhy.model.hooks import Kind, ReplyIssueKind, Severity


def _rule(code: str, summary: str, severity: Severity = Severity.ERROR) -> Rule:
    return Rule(code, severity, "run", summary)


LONG_WAIT_MS = 20_000
MAY_RUN_LONG = (Kind.PERMISSION, Kind.NOTIFICATION, Kind.OTHER)  # these wait for a person, or hold nothing up
DETACH = (
    "If it is meant to keep running, detach it: `nohup command >/dev/null 2>&1 &`. If not, find what takes so long."
)
FAILED_OPEN = _rule(
    "failed-open",
    "A hook that could have blocked failed, and did not stop the action. A warning where it only exited non-zero.",
)
FAILED_CLOSED = _rule("failed-closed", "A hook crashed, and the agent took that for a block or for feedback.")
HOOK_FAILED = _rule("hook-failed", "A hook failed on an event that it cannot block.", Severity.WARNING)
ADMITTED = _rule("reported-failure", "A hook exited 0, and said on stderr that it had failed.", Severity.WARNING)
TIMED_OUT = _rule("timed-out", "A hook was killed at its timeout.")
WAITING = _rule("waiting-for-input", "A hook was killed while its stdin was still open, or while it read the terminal.")
INTERRUPTED = _rule("interrupted", "A hook had run for 20 s or more when it was interrupted.", Severity.WARNING)
SESSION_END = _rule("session-end-budget", "A hook was cut off as the session ended.", Severity.WARNING)
OUTPUT_HELD = _rule(
    "output-held",
    "A hook exited, and the agent waited for a child that held its output. An error where that lost a decision.",
    Severity.WARNING,
)
SILENT_EXIT = Rule(
    "strict-mode-exit",
    Severity.WARNING,
    "run and startup",
    "A shell script failed silently at a command that found nothing: under `set -e` or `pipefail`, or as its last.",
)
WITHOUT_CAUSE = frozenset(
    rule.code for rule in (FAILED_OPEN, FAILED_CLOSED, HOOK_FAILED, TIMED_OUT, INTERRUPTED, SILENT_EXIT)
)
REPLY_ISSUES = {
    ReplyIssueKind.EXIT_CODE: _rule(
        "wrong-exit-code", "A hook refused, with an exit code that does not block in this agent."
    ),
    ReplyIssueKind.TEXT_AROUND_JSON: _rule(
        "text-around-json", "Other text on the same stream kept the reply from being read."
    ),
    ReplyIssueKind.BROKEN_JSON: _rule("broken-json", "The reply is cut short, or is not JSON."),
    ReplyIssueKind.WRONG_SHAPE: _rule(
        "wrong-reply-shape", "A key of the reply is misplaced, missing, extra or another agent's."
    ),
    ReplyIssueKind.WRONG_STREAM: _rule(
        "wrong-stream", "The reply or the reason went to a stream where this agent does not read it."
    ),
    ReplyIssueKind.NO_REASON: _rule("block-without-reason", "This agent ignores a block that gives no reason."),
    ReplyIssueKind.CANNOT_BLOCK: _rule(
        "cannot-block",
        "A hook tried to block after the fact, or on an event that cannot be blocked. An error for a background hook.",
        Severity.WARNING,
    ),
    ReplyIssueKind.OUTPUT_IGNORED: _rule(
        "tool-output-ignored",
        "A hook's replacement for a tool's output had the wrong shape, so the model got the original.",
    ),
    ReplyIssueKind.NOT_SHOWN: _rule(
        "status-line-hidden", "A status line printed its text and then failed, so the agent hid it.", Severity.WARNING
    ),
    ReplyIssueKind.LONG_CONTEXT: _rule(
        "long-context", "The model gets only part of the context that a hook added.", Severity.WARNING
    ),
}
