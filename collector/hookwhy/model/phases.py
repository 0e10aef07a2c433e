"""The phases of a startup, each with its status and time."""

from enum import StrEnum

from hookwhy.model.startup import Phase, StartupIssueKind, StartupReport, Status, Step, Target, ending
from hookwhy.util.classes import dataclass
from hookwhy.util.text import count, duration


class PhaseStatus(StrEnum):
    """The status of one startup phase."""

    PASSED = "passed"
    WAITING = "waiting"
    FAILED = "failed"
    STUCK = "stuck"
    STOPPED = "stopped"  # on request, which is no failure
    UNSEEN = "unseen"  # nothing reported on it either way
    NOT_REACHED = "not_reached"


@dataclass(frozen=True)
class PhaseResult:
    phase: str
    label: str
    mark: PhaseStatus
    after_seconds: float | None = None  # since the launch
    note: str = ""

    @property
    def when(self) -> str:
        return "" if self.after_seconds is None else "+" + duration(self.after_seconds * 1000)


_PHASES = (
    (Phase.PROCESS_SPAWN, "Process started"),
    (Phase.WORKER_BOOT, "Booted"),
    (Phase.RUNTIME_STARTUP, "Ready"),
    (Phase.EXECUTE, "Work"),
)


_HTTP_LABELS = ("Connected", "Responded", "Ready", "Work")
_MEANINGS = {Step.BOOTED: "its entry point ran", Step.READY: "it finished initialising"}

_ISSUE_NOTES = {
    StartupIssueKind.BAD_ENTRY: "never launched",
    StartupIssueKind.REJECTED: "rejected by the agent",
    StartupIssueKind.NO_TOOLS: "no tools",
    StartupIssueKind.UNREACHABLE: "no MCP response",
    StartupIssueKind.SIGN_IN: "needs sign-in",
    StartupIssueKind.CHILD_CRASHED: "a child process crashed",
}


def list_phases(diagnostic: StartupReport) -> tuple[PhaseResult, ...]:
    """List the phases of a startup in order."""
    phases = [phase for phase, _ in _PHASES]
    steps = list(zip(phases, _HTTP_LABELS, strict=True) if diagnostic.url else _PHASES)
    if diagnostic.phase == Phase.RUNTIME_READY:
        reached = phases.index(Phase.EXECUTE)
    elif diagnostic.phase == Phase.UNKNOWN and diagnostic.source == "hookwhy":
        reached = phases.index(Phase.RUNTIME_STARTUP if diagnostic.handshakes else Phase.WORKER_BOOT)
    elif diagnostic.phase in phases:
        reached = phases.index(Phase(diagnostic.phase))
    else:
        return (
            *(_below(diagnostic, phase, label) for phase, label in steps),
            _top(diagnostic, diagnostic.phase, diagnostic.phase.replace("_", " ").capitalize()),
        )
    return (
        *(_below(diagnostic, phase, label) for phase, label in steps[:reached]),
        _top(diagnostic, *steps[reached]),
        *(PhaseResult(phase, label, PhaseStatus.NOT_REACHED) for phase, label in steps[reached + 1 :]),
    )


def _below(diagnostic: StartupReport, phase: Phase, label: str) -> PhaseResult:
    if phase is Phase.PROCESS_SPAWN:
        return PhaseResult(phase, label, PhaseStatus.PASSED, 0, f"pid {diagnostic.pid}" if diagnostic.pid else "")
    if phase is Phase.EXECUTE:
        return PhaseResult(
            phase, label, PhaseStatus.PASSED if diagnostic.phase == Phase.TEARDOWN else PhaseStatus.UNSEEN
        )
    if sent := diagnostic.handshake(Step.BOOTED if phase is Phase.WORKER_BOOT else Step.READY):
        late = sent.kind is Step.READY and diagnostic.timed_out_at is not None
        note = _MEANINGS[sent.kind] if diagnostic.target_type != Target.MCP_SERVER else ""
        if sent.kind is Step.READY and diagnostic.tools is not None:
            note = count(len(diagnostic.tools), "tool")
        return PhaseResult(phase, label, PhaseStatus.PASSED, _after(diagnostic, sent.at), "late" if late else note)
    if phase is Phase.WORKER_BOOT and diagnostic.handshakes:
        return PhaseResult(phase, label, PhaseStatus.PASSED)
    return PhaseResult(phase, label, PhaseStatus.UNSEEN, note="no handshake")


def _top(diagnostic: StartupReport, phase: str, label: str) -> PhaseResult:
    ended, how = _after(diagnostic, diagnostic.ended_at), ending(diagnostic.exitcode)
    timed_out = _after(diagnostic, diagnostic.timed_out_at)
    if diagnostic.source != "hookwhy":  # `started_at` is when the task was queued, not when it was launched
        ended = timed_out = diagnostic.duration_seconds
    how += " with no handshake" if phase == Phase.WORKER_BOOT else ""
    if diagnostic.status is Status.TIMED_OUT:
        timeout = diagnostic.timeout_seconds
        note = f"the timeout was {duration(timeout * 1000)}" if timeout and not diagnostic.given_up else "given up on"
        return PhaseResult(phase, label, PhaseStatus.STUCK, timed_out, note)
    if diagnostic.status is Status.FAILED:
        if diagnostic.phase == Phase.UNKNOWN:
            return PhaseResult(phase, label, PhaseStatus.UNSEEN, note="not seen to the end")
        if (error := diagnostic.handshake(Step.STARTUP_ERROR)) and not diagnostic.handshake(Step.READY):
            return PhaseResult(
                phase, label, PhaseStatus.FAILED, _after(diagnostic, error.at), diagnostic.exception_type or error.kind
            )
        if (issue := diagnostic.fatal_issue) and issue.kind is not StartupIssueKind.EXITED:
            return PhaseResult(phase, label, PhaseStatus.FAILED, diagnostic.duration_seconds, _ISSUE_NOTES[issue.kind])
        raised = diagnostic.exception_type if diagnostic.exitcode is None else None
        return PhaseResult(phase, label, PhaseStatus.FAILED, ended, raised or how)
    if diagnostic.ended_at is None:
        if not diagnostic.followed:
            return PhaseResult(phase, label, PhaseStatus.UNSEEN, note="not followed after ready")
        return PhaseResult(phase, label, PhaseStatus.WAITING)
    if phase == Phase.EXECUTE and diagnostic.stopped and diagnostic.runner in ("probe", "retry"):
        return PhaseResult(phase, label, PhaseStatus.STOPPED, ended, "not tried: stopped once it was ready")
    finished = phase == Phase.EXECUTE and not diagnostic.exitcode
    return PhaseResult(phase, label, PhaseStatus.PASSED if finished else PhaseStatus.STOPPED, ended, how)


def _after(diagnostic: StartupReport, at: int | None) -> float | None:
    return None if at is None else max(at - diagnostic.started_at, 0) / 1e6
