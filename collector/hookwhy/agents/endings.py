"""What the way a hook ended says, for agents that wait for its output to close and that can fail closed."""

import re

from hookwhy.agents.reply import has_failed, intent, parse_object, sounds_like_refusal
from hookwhy.model import BLOCKS, Cause, Effect, Flaw, Outcome, ReplyFlaw, RunStatus, Verdict

# What shells and interpreters say when they, and not the hook, have ended it.
_CRASH = re.compile(
    r"Traceback \(most recent call last\)|can't open file|command not found|: \d+: .+: not found$"
    r"|No such file or directory|: Permission denied$|[Ss]yntax error|unexpected EOF|Cannot find module"
    r"|^\w*(?:Error|Exception):.*\n\s+at |^panic: |panicked at|^jq: error|^usage: ",
    re.MULTILINE,
)
_SEARCHED = 4000  # at each end of stderr
_ENDINGS = {
    RunStatus.SIGNALLED: "the hook was killed by a signal",
    RunStatus.CANCELLED: "the hook was cancelled",
    RunStatus.NOT_STARTED: "the hook could not be started",
}


def is_unsettled(outcome: Outcome) -> bool:
    return outcome.status in (RunStatus.RUNNING, RunStatus.LOST)


def on_unknown_event(outcome: Outcome) -> Verdict:
    """For an event that this version has never heard of. Only a hook with nothing to say is sure to change nothing."""
    silent = not has_failed(outcome) and not parse_object(outcome.stdout) and not parse_object(outcome.stderr)
    return Verdict(Effect.PROCEEDED if silent else Effect.UNKNOWN)


def ran_out_of_time(outcome: Outcome, timeout_seconds: float | None) -> bool:
    """Also true of a hook that exited in time, if a child then held its output open until the timeout."""
    if outcome.status is RunStatus.TIMED_OUT:
        return True
    if not outcome.held_ms or timeout_seconds is None:
        return False
    return (outcome.duration_ms or 0) + outcome.held_ms >= timeout_seconds * 1000


def looks_like_crash(stderr: str) -> bool:
    return bool(_CRASH.search(stderr[:_SEARCHED]) or _CRASH.search(stderr[-_SEARCHED:]))


def cause_of_exit(outcome: Outcome, refusals: tuple[int, ...] = (2,)) -> Cause:
    """Whether a hook whose exit blocked something meant it to. `refusals` are the codes that people use to say no."""
    code = outcome.exit_code
    if outcome.status is not RunStatus.EXITED or code is None or code >= 126:
        return Cause.ERROR
    if sounds_like_refusal(outcome.stderr or outcome.stdout):
        return Cause.DECISION
    return Cause.DECISION if code in refusals and not looks_like_crash(outcome.stderr) else Cause.ERROR


def failure_reason(outcome: Outcome, late: bool) -> str | None:
    """What a hook that blocked by failing said, or else how it ended. None after a silent exit."""
    if late:
        return "the hook timed out"
    if said := outcome.stderr.strip() or outcome.stdout.strip():
        return said
    return _ENDINGS.get(outcome.status)


def reply_not_read(stdout: str, title: str, fix: str) -> ReplyFlaw | None:
    """For an agent that goes by the exit code alone: a JSON refusal from a hook that exited 0."""
    if (meant := intent(parse_object(stdout) or {})) not in BLOCKS:
        return None
    return ReplyFlaw(
        Flaw.EXIT_CODE, f"it printed a JSON refusal and exited 0, and {title} reads only the exit code", fix, meant
    )
