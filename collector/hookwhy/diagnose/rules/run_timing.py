"""Findings for a run that was cut off, or that kept its agent waiting."""

from hookwhy.agents.common.endings import ran_out_of_time
from hookwhy.diagnose.rules import run_codes as codes
from hookwhy.diagnose.rules.run_facts import JudgedRun
from hookwhy.diagnose.rules.timeouts import TIMEOUT_UNIT, unit_issue
from hookwhy.model.hooks import Finding, Kind, RunStatus
from hookwhy.scripts.input_sources import reads_input, reads_terminal
from hookwhy.util.text import duration

_REDIRECT = "Redirect the child's output: `command >/dev/null 2>&1 &`."
_NOTICEABLE_MS = 250
_SLOW_START_MS = 3000  # by which the agent may have started its clock before the tap did


def cut_off(run: JudgedRun) -> Finding | None:
    status, took = run.outcome.status, duration(run.outcome.duration_ms)
    if status not in (RunStatus.TIMED_OUT, RunStatus.CANCELLED):
        return None
    timed_out = status is RunStatus.TIMED_OUT or run.verdict.failed_open
    limit = duration(run.limit * 1000) if run.limit else took
    ran_ms = run.outcome.duration_ms or 0
    if timed_out and status is RunStatus.CANCELLED and ran_ms + _SLOW_START_MS < (run.limit or 0) * 1000:
        message = f"{run.name} was killed after {took}, before its timeout of {limit}"
        fix = f"If the timeout was raised during the session, restart {run.agent.title}: it may have kept the old one."
        return run.failed(codes.TIMED_OUT, message + run.stderr_quote(", having said"), fix)
    killed = f"{run.name} was killed " + (f"at its timeout of {limit}" if timed_out else f"after {took}")
    if timed_out and (run.limit or 0) < 1 and (issue := unit_issue(run.agent, run.entry, timed_out=True)):
        return run.failed(TIMEOUT_UNIT, f"{killed}: {issue.message}", issue.fix)
    is_slow = timed_out or (run.outcome.duration_ms or 0) > _NOTICEABLE_MS
    if is_slow and run.facts.input_open and reads_input(run.agent, run.entry, run.facts.context):
        fix = "Read one line, or put a time limit on the read; or have the caller close stdin after the payload."
        return run.failed(codes.WAITING, f"{killed}, with its stdin still open and no end of input to read", fix)
    if timed_out and reads_terminal(run.agent, run.entry, run.facts.context):
        fix = "A hook has nobody to ask. Have it decide alone, or leave the question to the agent's own prompt."
        return run.failed(codes.WAITING, f"{killed}. It reads /dev/tty, so it was probably waiting for a key", fix)
    if run.event.kind is Kind.SESSION_END and (timed_out or is_slow):
        return _session_end(run, limit if timed_out else took)
    if not timed_out:  # the user interrupted
        may_run_long = run.in_background or run.entry.options.get("asyncRewake") or run.event.kind in codes.MAY_RUN_LONG
        if may_run_long or (run.outcome.duration_ms or 0) < codes.LONG_WAIT_MS:
            return None
        message = f"{run.name} was still running after {took}, when it was interrupted."
        return run.finding(codes.INTERRUPTED, message, codes.DETACH)
    fix = "Make it faster, or raise its timeout." if run.facts.entry else "Make it faster."
    return run.failed(codes.TIMED_OUT, killed + run.stderr_quote(", having said"), fix)


def _session_end(run: JudgedRun, limit: str) -> Finding:
    most = run.spec.max_timeout_seconds
    raise_it = f'Raise its "timeout" (up to {duration(most * 1000)}), or start' if most else "Start"
    message = (
        f"{run.name} was cut off after {limit}, which is all that {run.agent.title} waited for it at the end "
        "of the session. Its work was left unfinished."
    )
    return run.finding(codes.SESSION_END, message, f"{raise_it} the work in the background with `nohup`.")


def held_to_the_end(run: JudgedRun) -> Finding | None:
    if run.outcome.exit_code is None or not run.outcome.held_ms or _grace(run) is not None:
        return None
    if not ran_out_of_time(run.outcome, run.limit):
        return None
    waited = f"{run.agent.title} waited until the timeout of {duration((run.limit or 0) * 1000)}"
    return run.failed(codes.OUTPUT_HELD, f"{_holding(run)}, and {waited} and dropped its reply", _REDIRECT)


def held_output(run: JudgedRun) -> Finding | None:
    held, grace = run.outcome.held_ms or 0, _grace(run)
    if held < _NOTICEABLE_MS or run.in_background:
        return None
    waited = duration(held) if grace is None else f"about {duration(min(held, grace * 1000))}"
    return run.finding(codes.OUTPUT_HELD, f"{_holding(run)}, so {run.agent.title} waited {waited} more.", _REDIRECT)


def _holding(run: JudgedRun) -> str:
    took = duration(run.outcome.duration_ms)
    return f"{run.name} exited after {took}, but a background child kept its output open"


def _grace(run: JudgedRun) -> float | None:
    return run.agent.launch(run.entry, run.event, run.facts.context).held_output_grace
