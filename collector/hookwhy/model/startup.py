"""The startup report: the facts of one supervised launch."""

from dataclasses import asdict, fields
from enum import StrEnum
from typing import Self

from hookwhy.model.hooks import Json
from hookwhy.model.issue import Issue
from hookwhy.util.classes import dataclass
from hookwhy.util.text import signal_name


class Status(StrEnum):
    STARTING = "starting"
    READY = "ready"
    COMPLETED = "completed"
    FAILED = "failed"
    TIMED_OUT = "timed_out"


FAILURES = frozenset({Status.FAILED, Status.TIMED_OUT})


class Phase(StrEnum):
    PROCESS_SPAWN = "process_spawn"
    WORKER_BOOT = "worker_boot"
    RUNTIME_STARTUP = "runtime_startup"
    RUNTIME_READY = "runtime_ready"
    EXECUTE = "execute"
    TEARDOWN = "teardown"
    UNKNOWN = "unknown"


class Step(StrEnum):
    """The kind of a handshake."""

    BOOTED = "booted"
    READY = "ready"
    STARTUP_ERROR = "startup_error"


class Target(StrEnum):
    AGENT = "agent"
    COMMAND = "command"
    MCP_SERVER = "mcp_server"
    WORKER = "worker"


class MessageSource(StrEnum):
    """Where a message came from, which decides where it may be kept."""

    RUNNER = "runner"
    ERROR = "error"  # the process's, from a handshake or from stderr
    OUTPUT = "output"  # the process's, from stdout or its screen


class StartupIssueKind(StrEnum):
    # Each of these fails the startup.
    BAD_ENTRY = "bad_entry"  # the agent does not launch it
    REJECTED = "rejected"
    NO_TOOLS = "no_tools"
    UNREACHABLE = "unreachable"
    SIGN_IN = "sign_in"
    EXITED = "exited"  # an MCP server, while its client still used it
    CHILD_CRASHED = "child_crashed"
    # This one is a problem of a startup that is ready.
    TOOLS_DROPPED = "tools_dropped"
    # These explain a failure.
    WRONG_FILE = "wrong_file"
    IGNORED_KEY = "ignored_key"
    UNSET_VARIABLE = "unset_variable"
    NOT_EXPANDED = "not_expanded"
    FOREIGN_PATH = "foreign_path"
    NOT_IN_PLUGIN = "not_in_plugin"
    WITHHELD = "withheld"
    FRAMING = "framing"
    PORT_IN_USE = "port_in_use"
    MISSING_PATH = "missing_path"
    STARVED = "starved"


_FATAL = tuple(StartupIssueKind)[: tuple(StartupIssueKind).index(StartupIssueKind.TOOLS_DROPPED)]


@dataclass(frozen=True)
class StartupIssue(Issue):
    """Something wrong in a server's entry, or seen in a launch. `message` is a clause; its "it" is the program."""

    kind: StartupIssueKind
    certain: bool = False  # it is known to cause a failure
    evidence: tuple[str, ...] = ()  # any of these in the output of a failure makes it certain; never stored


class Wait(StrEnum):
    """What a process was doing at the readiness timeout."""

    CPU = "cpu"
    SLEEP = "sleep"
    LOCK = "lock"
    INPUT = "input"
    FULL_PIPE = "full_pipe"
    NETWORK = "network"
    LISTENING = "listening"
    OTHER = "other"


@dataclass(frozen=True)
class Handshake:
    kind: Step
    at: int | None  # None where a producer reported it without a time


@dataclass(frozen=True)
class ProcessState:
    """One member of the process tree, as it was at the readiness timeout."""

    pid: int
    depth: int
    command: tuple[str, ...]
    doing: str
    wait: Wait = Wait.OTHER
    stack: str | None = None  # of a Python process, as in a traceback
    no_stack: str | None = None  # why that could not be read


@dataclass(frozen=True)
class StartupReport:
    name: str
    runner: str
    target_type: str  # a Target, or another producer's word
    started_at: int
    status: Status = Status.STARTING
    phase: str = Phase.PROCESS_SPAWN  # a Phase, or another producer's word
    source: str = "hookwhy"
    pid: int | None = None
    exitcode: int | None = None  # negative for a signal
    alive: bool | None = None  # when the status was reached
    duration_seconds: float | None = None
    timeout_seconds: float | None = None
    message: str | None = None
    message_from: MessageSource = MessageSource.RUNNER
    exception_type: str | None = None
    traceback_tail: str | None = None
    handshakes: tuple[Handshake, ...] = ()
    platform: str | None = None
    python: str | None = None  # the interpreter that the process ran on
    python_version: str | None = None
    command: tuple[str, ...] = ()
    cwd: str | None = None
    program: str | None = None  # the file that was run
    errno: int | None = None  # why the process could not be made
    errno_path: str | None = None  # the program, its interpreter or the working folder
    stdout_tail: str | None = None  # both streams, where they went to one place
    stderr_tail: str | None = None
    stray_line: str | None = None  # the first line on an MCP server's stdout that was not protocol
    processes: tuple[ProcessState, ...] = ()
    expects_ready: bool = False  # so exit 0 without `ready` is a failure
    timed_out_at: int | None = None
    given_up: bool = False  # it timed out because it was told to stop, before its timeout had passed
    ended_at: int | None = None
    followed: bool = True  # False once its runner has left, or been killed, without seeing the end
    stopped: bool = False  # it ended because someone asked it to
    oom_killed: bool = False  # the kernel counted an out-of-memory kill while it ran
    agent: str | None = None  # the agent that it is, or the one that started it
    agent_version: str | None = None
    config_file: str | None = None
    parent_id: str | None = None  # the startup that it ran under
    issues: tuple[StartupIssue, ...] = ()
    tools: tuple[str, ...] | None = None  # an MCP server's, by the names that its agent offers; None if not listed
    url: str | None = None  # of an HTTP MCP server, without credentials or query
    project: str | None = None  # its agent's folder, where that may differ from `cwd`
    script: str | None = None  # the path that its name comes from, if it has a folder in it
    config_line: int | None = None
    entry_fingerprint: str | None = None
    server_version: str | None = None
    agent_pid: int | None = None  # of the agent that started it
    read_request: bool = False  # an MCP server that timed out had read all that its client sent
    ready_pattern: str | None = None
    retry_of: str | None = None

    @property
    def failed(self) -> bool:
        return self.status in FAILURES

    @property
    def fatal_issue(self) -> StartupIssue | None:
        return next((issue for issue in self.issues if issue.kind in _FATAL), None)

    @property
    def identity(self) -> str:
        """The same for every launch of one server or program. The schema has the same expression."""
        folder = self.project or self.cwd
        return "\n".join(part or "" for part in (self.name, self.target_type, self.agent, folder, self.script))

    @property
    def stack(self) -> str | None:
        """Where it was at the readiness timeout: by its own report, or the stack of the deepest Python process."""
        own = None if self.exception_type else self.traceback_tail
        return own or next((each.stack for each in sorted(self.processes, key=lambda p: -p.depth) if each.stack), None)

    @property
    def last_handshake(self) -> Step | None:
        return self.handshakes[-1].kind if self.handshakes else None

    @property
    def startup_seconds(self) -> float | None:
        """Time from the launch until its status was reached. `duration_seconds` may be its whole life."""
        ready = self.handshake(Step.READY)
        at = {Status.READY: ready and ready.at, Status.TIMED_OUT: self.timed_out_at}.get(self.status)
        return max(at - self.started_at, 0) / 1e6 if at and self.source == "hookwhy" else self.duration_seconds

    @property
    def died_after_seconds(self) -> float:
        """How long it lived, if it became ready and then exited unasked; else 0. A shorter launch shows no fix."""
        has_died = self.failed and self.handshake(Step.READY) and self.exitcode is not None and not self.stopped
        return (self.duration_seconds or 0) if has_died else 0

    def handshake(self, kind: Step) -> Handshake | None:
        return next((each for each in self.handshakes if each.kind is kind), None)

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, document: Json) -> Self:
        """Raises KeyError, TypeError or ValueError for a document that is not a startup report."""
        values = {field.name: document[field.name] for field in fields(cls) if field.name in document}
        values["status"] = Status(values.get("status", Status.STARTING))
        values["message_from"] = MessageSource(values.get("message_from", MessageSource.RUNNER))
        values["command"] = tuple(values.get("command", ()))
        values["handshakes"] = tuple(Handshake(Step(h["kind"]), h["at"]) for h in values.get("handshakes", ()))
        values["processes"] = tuple(
            ProcessState(**p | {"command": tuple(p["command"]), "wait": Wait(p.get("wait", Wait.OTHER))})
            for p in values.get("processes", ())
        )
        values["issues"] = tuple(
            StartupIssue(**i | {"kind": StartupIssueKind(i["kind"]), "evidence": ()}) for i in values.get("issues", ())
        )
        values["tools"] = None if values.get("tools") is None else tuple(values["tools"])
        return cls(**values)


def ending(exitcode: int | None) -> str:
    """A clause: `exited 3`, `was killed by SIGKILL`."""
    if exitcode is None:
        return "ended"
    return f"exited {exitcode}" if exitcode >= 0 else f"was killed by {signal_name(-exitcode)}"
