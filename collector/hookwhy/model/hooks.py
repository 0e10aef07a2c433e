"""The enums and value types for hooks, events and verdicts that all layers share."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum
from pathlib import Path
from typing import Any

from hookwhy.model.issue import Issue
from hookwhy.util.classes import dataclass

Json = dict[str, Any]
IN_PROCESS = "(in process)"  # in place of an event: code that the agent loads, which chooses its own events
JOINT_RUN = "(plugins: "  # starts the command of a run that stands for several of those, whose names follow


class Effect(StrEnum):
    PROCEEDED = "proceeded"
    ALLOWED = "allowed"
    ASKED = "asked"
    DEFERRED = "deferred"
    BLOCKED = "blocked"
    STOPPED = "stopped"
    FEEDBACK = "feedback"  # too late to prevent
    CONTINUED = "continued"  # another turn
    UNKNOWN = "unknown"


BLOCKS = frozenset({Effect.BLOCKED, Effect.STOPPED})


# A transcript gives a failed `http` hook's status as its exit code. No process exits with one this high.
HTTP_FAILURES = range(300, 600)


class RunStatus(StrEnum):
    RUNNING = "running"
    EXITED = "exited"
    SIGNALLED = "signalled"  # by a signal that the agent did not send
    TIMED_OUT = "timed_out"
    CANCELLED = "cancelled"  # by the agent, well before the timeout
    NOT_STARTED = "not_started"
    LOST = "lost"


class SessionState(StrEnum):
    LIVE = "live"
    ENDED = "ended"
    LOST = "lost"


class Activity(StrEnum):
    """What a live session is doing."""

    WAITING = "waiting"  # for a person's answer
    HOOK = "hook"
    TOOL = "tool"
    THINKING = "thinking"
    IDLE = "idle"
    FAILED = "failed"  # an error of the agent's ended the turn
    UNKNOWN = "unknown"  # only single hooks are recorded


class Kind(StrEnum):
    """What an event is, in words that are the same for every agent."""

    SESSION_START = "session_start"
    SESSION_END = "session_end"
    PROMPT = "prompt"
    PRE_TOOL = "pre_tool"
    PERMISSION = "permission"
    POST_TOOL = "post_tool"  # whether the tool failed or not
    STOP = "stop"
    ERROR = "error"  # the turn ended because the agent itself failed
    INTERRUPT = "interrupt"
    SUBAGENT_START = "subagent_start"
    SUBAGENT_STOP = "subagent_stop"
    PRE_MODEL = "pre_model"
    POST_MODEL = "post_model"
    COMPACT = "compact"
    NOTIFICATION = "notification"
    OTHER = "other"


class Cause(StrEnum):
    """Why a hook blocked or stopped an action: by its decision, or by an error."""

    DECISION = "decision"
    ERROR = "error"  # it failed, and this agent fails closed


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    message: str
    fix: str
    file: str | None = None
    line: int | None = None
    hook: str | None = None

    @property
    def is_problem(self) -> bool:
        return self.severity is not Severity.INFO


@dataclass(frozen=True)
class Usage:
    """A session's totals so far."""

    tokens: int | None = None
    cost_usd: float | None = None
    turns: int | None = None


@dataclass(frozen=True)
class EventInfo:
    """What an agent's module reads out of one payload."""

    name: str | None  # the agent's own name for the event
    kind: Kind = Kind.OTHER
    session_id: str | None = None
    key: str | None = None  # tells events of one name apart; None means "by the payload's first bytes"
    cwd: str | None = None
    tool: str | None = None
    call_id: str | None = None  # pairs a tool call's before and after
    turn_id: str | None = None
    subagent: str | None = None
    permission_mode: str | None = None
    subject: str | None = None  # what matchers are compared with; None where the agent ignores them
    summary: str = ""  # the command, path or prompt, uncut: the collector masks it and then shortens it
    transcript: str | None = None
    agent_version: str | None = None
    usage: Usage | None = None
    follow_ups: int = 0  # at the end of a turn: how often hooks have kept the agent going already
    has_failed: bool = False  # after a call, where one event serves for both: the tool gave an error


@dataclass(frozen=True)
class Outcome:
    """How a hook's process ended, and what it wrote."""

    status: RunStatus
    exit_code: int | None = None
    signal: int | None = None
    stdout: str = ""
    stderr: str = ""
    duration_ms: float | None = None
    held_ms: float | None = None  # how long a child kept the output open after the hook had exited
    output_cut: bool = False  # the middle of the reply is missing from `stdout`


class ReplyIssueKind(StrEnum):
    """What can be wrong with a hook's reply."""

    TEXT_AROUND_JSON = "text_around_json"
    BROKEN_JSON = "broken_json"
    WRONG_SHAPE = "wrong_shape"  # a key misplaced, missing, extra or misspelt, or a value that is not allowed
    WRONG_STREAM = "wrong_stream"  # the reply or the reason went where this agent does not read it
    NO_REASON = "no_reason"  # this agent ignores a block that gives no reason
    EXIT_CODE = "exit_code"  # a decision in the reply that this agent drops because of the exit code
    CANNOT_BLOCK = "cannot_block"  # this event, or a background hook, cannot prevent anything
    LONG_CONTEXT = "long_context"
    OUTPUT_IGNORED = "output_ignored"  # its replacement for the tool's output has the wrong shape
    NOT_SHOWN = "not_shown"  # a status line's text is hidden because of its exit code


@dataclass(frozen=True)
class ReplyIssue(Issue):
    """Why the agent did not act on a hook's reply. `message` is a clause that names the text or key at fault."""

    kind: ReplyIssueKind
    meant: Effect | None = None  # the effect that the hook evidently intended
    does: str | None = None  # set if the hook is the subject of `message`: the same clause in the present tense


@dataclass(frozen=True)
class Verdict:
    effect: Effect
    reason: str | None = None
    context: str | None = None  # text that the hook added to the model's context
    updated_input: Json | None = None
    cause: Cause | None = None  # set for blocked, stopped and feedback
    failed_open: bool = False  # the hook failed on an event that it could have blocked, and the action went ahead
    issues: tuple[ReplyIssue, ...] = ()
    background: bool = False  # the agent did not wait for it


@dataclass(frozen=True)
class HookEntry:
    """One handler in one settings file."""

    event: str  # or IN_PROCESS
    command: str  # as the user wrote it, without hookwhy's prelude; for other types, the URL or the prompt
    file: str
    line: int | None = None
    scope: str = "user"  # user, project, local, flag, plugin, extension or managed
    type: str = "command"
    args: tuple[str, ...] | None = None  # exec form: `command` is the program, and no shell is involved
    matcher: str | None = None
    timeout_seconds: float | None = None  # as configured; None means the agent's default
    name: str | None = None
    plugin_root: str | None = None
    plugin: str | None = None  # the name of its plugin or extension, without the marketplace
    plugin_version: str | None = None
    options: Json = field(default_factory=dict)  # other keys that bear on the verdict, such as `onFailure`
    off: str | None = None  # why the agent skips this hook altogether
    unseen: str | None = None  # why hookwhy cannot record it even when attached: exec form, http, no prelude
    scripts: dict[str, str] = field(default_factory=dict)  # path to content hash, filled in by snapshots
    unwrapped: bool = False  # `run` leaves it unrecorded on purpose, as `unseen` says; filled in by snapshots

    @property
    def text(self) -> str:
        """The command with its arguments, unquoted."""
        return " ".join((self.command, *(self.args or ())))

    @property
    def lacks_prelude(self) -> bool:
        """Whether a missing prelude is the only reason that it is unrecorded. `hookwhy run` may still record it."""
        return bool(self.unseen) and self.type == "command" and self.args is None and not self.unwrapped

    def argv(self, shell: str, text: str | None = None) -> tuple[str, ...]:
        """Its command line: `text`, or its own, run by `shell`, unless it has the exec form."""
        return (
            (shell, "-c", self.command if text is None else text) if self.args is None else (self.command, *self.args)
        )


@dataclass(frozen=True)
class AgentContext:
    """Where an agent runs. With the agent's name, it is all that is needed to find its settings."""

    project: str
    env: Mapping[str, str]  # HOME, PATH and the agent's recorded variables; never read os.environ in its place

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or "/")
