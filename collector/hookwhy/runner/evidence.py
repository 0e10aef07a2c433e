"""Add a failed startup's output to its report, with the crash or the error line that explains it."""

from dataclasses import replace
from typing import Any

from hookwhy.model.error_lines import last_lines, weight
from hookwhy.model.startup import MessageSource, StartupIssue, StartupIssueKind, StartupReport, Step
from hookwhy.model.startup_text import TAIL_LIMIT
from hookwhy.runner.output import Crash, Tail
from hookwhy.util.text import duration, keep_end, keep_start

# The collector masks and then truncates, so it gets enough extra text to match a secret across the cut.
_ROOM = 4 * TAIL_LIMIT
WORKER_FIX = "Correct that error in the worker or its initialiser. A longer timeout cannot help."


def with_evidence(facts: StartupReport, out: Tail, err: Tail) -> StartupReport:
    stdout, stderr = out.text(), err.text()
    facts = replace(facts, stdout_tail=keep_end(stdout, _ROOM) or None, stderr_tail=keep_end(stderr, _ROOM) or None)
    if facts.message or facts.exception_type or (facts.fatal_issue and not (facts.exitcode and not facts.stopped)):
        return facts
    crashed = bool(facts.exitcode) and not facts.stopped
    if facts.timed_out_at is not None and not crashed and not facts.handshake(Step.READY):
        if crash := next((each for tail in (err, out) for each in tail.child_crashes()), None):
            message = "a child process crashed" if crash.child else "it keeps failing in the same way"
            issue = StartupIssue(
                StartupIssueKind.CHILD_CRASHED,
                message,
                WORKER_FIX if crash.child else "Correct that error. A longer timeout cannot help.",
            )
            return replace(facts, issues=(issue, *facts.issues), **crash_facts(crash, MessageSource.ERROR))
        waited = (facts.timed_out_at - facts.started_at) / 1000
        return replace(facts, message=f"Still not ready after {duration(waited)}")
    # A process that died by a signal did not die of a traceback that it printed earlier.
    tails = () if (facts.exitcode or 0) < 0 else ((err, MessageSource.ERROR), (out, MessageSource.OUTPUT))
    for tail, source in tails:
        crash = tail.crash()
        if crash is None or (facts.stopped and crash.exception_type == "KeyboardInterrupt"):
            continue
        # An uncaught exception exits 1 in Python and in Node.
        if crash.is_final or (facts.exitcode == 1 and not crash.is_superseded):
            return replace(facts, **crash_facts(crash, source))
    lines = [(line, MessageSource.ERROR) for line in last_lines(stderr)]
    lines += [(line, MessageSource.OUTPUT) for line in last_lines(stdout)]
    telling = max(lines, key=lambda each: weight(each[0]), default=None)
    if not telling or not (tails or all(weight(telling[0]))):
        return facts
    return replace(facts, message=keep_start(telling[0], _ROOM), message_from=telling[1])


def crash_facts(crash: Crash, source: MessageSource) -> dict[str, Any]:
    message, traceback = keep_start(crash.message, _ROOM) or None, keep_end(crash.traceback, _ROOM)
    return {
        "exception_type": crash.exception_type,
        "message": message,
        "message_from": source,
        "traceback_tail": traceback,
    }
