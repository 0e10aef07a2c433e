"""The interface between hookwhy and an agent's folder. No code outside this package branches on an agent's name."""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from hookwhy.agents.common.closed_sets import NOT_KNOWN, ClosedSets
from hookwhy.agents.common.patterns import MatcherRules
from hookwhy.agents.configured import HookConfig, McpConfig, McpServer
from hookwhy.agents.declarations import (
    NO_CAPABILITIES,
    UNKNOWN_EVENT,
    EventCapabilities,
    EventSpec,
    PayloadKeys,
    ToolRole,
    lazy,
)
from hookwhy.capture.spec import TapSpec
from hookwhy.config.home import Home
from hookwhy.model.decisions import PermissionRule
from hookwhy.model.hooks import AgentContext, Cause, Effect, EventInfo, HookEntry, Json, Kind, Outcome, Verdict
from hookwhy.util.classes import dataclass

if TYPE_CHECKING:
    from hookwhy.agents.common.environment import HookCall, HttpRequest
    from hookwhy.agents.common.hook_files import LoadedHooks
    from hookwhy.agents.common.installing import Installer
    from hookwhy.agents.common.mcp_protocol import McpProtocol
    from hookwhy.agents.common.routing import Routing
    from hookwhy.agents.common.transcripts import TranscriptReader

# Of the effects of an event's hooks, the first here is the event's.
_PRECEDENCE = (
    Effect.STOPPED,
    Effect.BLOCKED,
    Effect.UNKNOWN,
    Effect.FEEDBACK,
    Effect.CONTINUED,
    Effect.DEFERRED,
    Effect.ASKED,
    Effect.ALLOWED,
    Effect.PROCEEDED,
)


@dataclass(frozen=True)
class Launch:
    """How the agent would start one hook."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)  # on top of the caller's
    sockets: bool = False  # its stdio are sockets, not pipes
    held_output_grace: float | None = None  # seconds of silence after the exit; None: it waits until the timeout
    refusal: str | None = None  # why the agent does not start it, and reports exit 1
    cwd: str | None = None  # where that is not the agent's own folder
    lacks: str | None = None  # the variable that `refusal` is about, where the hook names one that it cannot have
    supplied: tuple[str, ...] = ()  # parts of placeholders and variables whose values the agent adds only at the run


@dataclass(frozen=True)
class PreparedRun:
    """An agent's command line, prepared for `hookwhy run`."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = field(default_factory=dict)  # on top of the caller's
    notes: tuple[str, ...] = ()  # to tell the user first
    leftovers: tuple[Path, ...] = ()  # to delete once the agent has exited and its records are collected
    witnessed: bool = False  # its events will be recorded, so having none means that it is not ready
    launcher: Path | None = None  # the folder of the shell prefix that its hooks go through


class Agent(ABC):
    """`wrap` imports an agent's class for every hook run, so parts that it does not need are declared `lazy`."""

    # The program
    name: ClassVar[str]
    title: ClassVar[str]
    tap: ClassVar[TapSpec]
    tested_version: ClassVar[str | None] = None  # the newest release that the tests have run
    executables: ClassVar[tuple[str, ...]] = ()  # a built-in agent has these two in its folder's `__init__.py`
    package: ClassVar[str | None] = None  # on npm
    versioned_path: ClassVar[str | None] = None  # a pattern that finds the version in its executable's real path
    temporary_path: ClassVar[str] = ""  # a pattern for a folder that it makes and puts on PATH at each launch

    # Its events and tools
    events: ClassVar[Mapping[str, EventSpec]]
    event_aliases: ClassVar[Mapping[Kind, tuple[str, ...]]] = {}  # wrong names that people often use
    not_hooks: ClassVar[tuple[str, ...]] = ()  # other commands that are recorded as events, such as a status line
    payload_keys: ClassVar[PayloadKeys] = PayloadKeys()
    tools: ClassVar[tuple[str, ...]] = ()  # built-in tool names
    tool_roles: ClassVar[Mapping[ToolRole, tuple[str, ...]]] = {}  # the current name first, then former or guessed ones
    shell_tool: ClassVar[str | None] = None  # by default the first that has that role
    question_tools: ClassVar[tuple[str, ...]] = ()  # a call of one lasts until a person answers
    second_gates: ClassVar[Mapping[str, str]] = {}  # by tool: a further event that can refuse a call, after the first
    automatic_prompt: ClassVar[str | None] = None  # a pattern for the start of a prompt that no person typed
    asks_first: ClassVar[bool] = False  # a call's permission request comes before its pre-tool event
    may_omit_end: ClassVar[bool] = False  # it can exit after a turn with no event for the session's end
    reports_vetoed_calls: ClassVar[bool] = False  # it sends a post-tool event even for a blocked call

    # How it picks and starts hooks
    matcher_rules: ClassVar[MatcherRules | None] = None  # None: a matcher is one exact name
    runs_identical_hooks: ClassVar[bool] = False  # the same command configured twice runs twice
    names_hooks: ClassVar[bool] = False  # equal commands are two hooks if their names differ, whatever their source
    batches_calls: ClassVar[bool] = False  # parallel calls share a key, and each hook sees them all before the next
    managed_first: ClassVar[tuple[Kind, ...]] = ()  # on these, a managed hook's block keeps all others from starting
    hooks_follow_cd: ClassVar[bool] = False  # hooks start in the folder that the model last moved to
    hooks_start_below: ClassVar[bool] = False  # a session in a subfolder gets the project's hooks, and they start there
    mcp_env_key: ClassVar[str] = "env"  # where the entry of an MCP server has its variables
    joint_runs: ClassVar[str | None] = None  # a clause, for an agent whose hooks are code in it and share one run
    folder_flags: ClassVar[tuple[str, ...]] = ()  # options that have it work in another folder than it is started in
    project_variable: ClassVar[str | None] = None
    plugin_variable: ClassVar[str | None] = None
    script_folder: ClassVar[str | None] = None  # where published hooks tell its users to copy their scripts
    variable_prefixes: ClassVar[tuple[str, ...]] = ()  # of the variables that it sets, or is thought to set
    withheld_variables: ClassVar[str] = ""  # a pattern for those of its own environment that a hook does not get
    default_timeout_seconds: ClassVar[float | None] = None
    timeouts_by_type: ClassVar[Mapping[str, float]] = {}  # the defaults for handlers that are not commands
    timeout_unit_seconds: ClassVar[float] = 1  # what `"timeout": 1` means in its settings

    # What it does with their outcomes
    capabilities: ClassVar[Mapping[str, EventCapabilities]] = {}  # by event; a hook can do nothing on the others
    context_key: ClassVar[str | None] = None  # for an agent that reads context at the top of a reply
    how_to_block: ClassVar[str] = "Exit 2, with the reason on stderr."
    shows_system_message: ClassVar[bool] = False  # it shows the user the `systemMessage` of a reply
    doubtful_options: ClassVar[tuple[Json, ...]] = ()  # to try when a hook's settings entry is not known for certain

    # Further parts, which are usually `lazy`
    closed_sets: ClassVar[ClosedSets] = NOT_KNOWN
    installer: "Callable[[], Installer]" = lazy(".common.installing:Installer", method=True)
    transcript: ClassVar["type[TranscriptReader] | None"] = None
    # Given its command line and its folder: the flags that add hooks, where those hooks leave no other sign.
    source_flags: "Callable[[Sequence[str], str], list[str]] | None" = None
    mcp_protocol: ClassVar["McpProtocol | None"] = None
    routing_type: "type[Routing]" = lazy(".common.routing:Routing")

    def __init_subclass__(cls) -> None:
        folder = sys.modules.get(cls.__module__.rpartition(".")[0])
        cls.executables = getattr(folder, "EXECUTABLES", cls.executables)
        cls.package = getattr(folder, "PACKAGE", cls.package)
        cls.plugin_variable = getattr(folder, "PLUGIN_VARIABLE", cls.plugin_variable)
        if "shell_tool" not in vars(cls):
            cls.shell_tool = next(iter(cls.tool_roles.get(ToolRole.SHELL, ())), cls.shell_tool)

    @abstractmethod
    def read_event(self, payload: Json, env: Mapping[str, str], name: str | None = None) -> EventInfo:
        """Parse a payload without raising: any field may be missing or mistyped. `name` comes from `wrap --event`."""

    @abstractmethod
    def judge(self, event: EventInfo, outcome: Outcome, entry: HookEntry | None) -> Verdict:
        """Return the agent's verdict on one finished run. With no entry, the agent's defaults apply."""

    def launch(self, entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
        """Return how the agent starts this hook. The caller delivers the payload, on stdin or as `tap` specifies."""
        return Launch(entry.argv("/bin/sh"))

    @abstractmethod
    def sample_payload(self, event: str, tool: str | None, context: AgentContext) -> Json:
        """Return a realistic payload for one of `events`."""

    def hook_variables(self, call: "HookCall") -> dict[str, str]:
        """Return the variables that come from settings and other files. `launch` then finds them in `context.env`."""
        return {}

    def given_values(self, context: AgentContext) -> Sequence[tuple[str, str]]:
        """The named values that its settings hand to hooks, any of which may be a secret."""
        return tuple(self.settings_variables(context).items())

    def settings_variables(self, context: AgentContext) -> dict[str, str]:
        """Return the variables that the user's settings give every hook, without those that attach hookwhy."""
        return {}

    def http_request(self, call: "HookCall") -> "HttpRequest | None":
        """Return how the agent calls a hook of type `http`, or None if it has no such hooks."""
        return None

    def is_in_use(self, context: AgentContext) -> bool:
        """Whether to check it by default. One that reads another agent's files needs a file of its own to count."""
        return True

    def has_sent(self, payload: Json) -> bool:
        """Whether a payload that reached another agent's hook is in this agent's own style."""
        return False

    def sender(self, payload: Json, env: Mapping[str, str]) -> str:
        """Return the name to record an event under, since other programs run this agent's hooks too."""
        return self.name

    @property
    def chatty_events(self) -> tuple[str, ...]:
        return tuple(name for name in (*self.events, *self.not_hooks) if self.spec(name).chatty)

    def spec(self, event: str | None) -> EventSpec:
        return self.events.get(event or "", UNKNOWN_EVENT)

    def can(self, event: str | None) -> EventCapabilities:
        return self.capabilities.get(event or "", NO_CAPABILITIES)

    def main_name(self, event: str | None) -> str | None:
        return self.spec(event).spelling_of or event

    def is_for(self, entry: HookEntry, event: str | None) -> bool:
        return self.main_name(entry.event) == self.main_name(event)

    def respell(self, payload: Json, event: str) -> Json:
        """Return a payload of this event, in any of its spellings, as a hook that is configured on `event` gets it."""
        return payload

    def combine(self, event: EventInfo, effects: Iterable[Effect]) -> Effect:
        """An event's effect, given those of its hooks. A hook's decision takes precedence over no decision."""
        default = self.can(event.name).default
        return min((effect for effect in effects if effect is not default), key=_PRECEDENCE.index, default=default)

    @cached_property
    def routing(self) -> "Routing":
        """How it combines the replies of an event's hooks, and where their output goes."""
        return self.routing_type(self)

    def rule_covers(self, rule: PermissionRule, call: EventInfo) -> bool | None:
        """Whether a permission rule covers a tool call. None means that it may."""
        return None

    def hook_key(self, entry: HookEntry) -> object:
        """Of the entries with one key that an event selects, the agent runs only one."""
        if self.runs_identical_hooks:
            return id(entry)
        if self.names_hooks:  # it compares an extension's commands with its folder filled in
            return entry.type, entry.command, entry.name, entry.plugin_root if "${" in entry.command else None
        return entry.type, entry.command, entry.args, entry.plugin_root, str(entry.options.get("if"))

    def runs_in_sequence(self, entries: Sequence[HookEntry]) -> bool:
        """Whether these hooks, picked for one event, run one after another. One such group is enough for all."""
        return any(entry.options.get("sequential") is True for entry in entries)

    def ends_sequence(self, event: EventInfo, effect: Effect, cause: Cause | None) -> bool:
        """Whether the agent may leave the event's other hooks out after a hook with this verdict."""
        return False

    def passed_on(self, event: EventInfo, payload: Json, outcome: Outcome) -> Json:
        """Return the payload that the next hook in a sequence receives after this outcome."""
        return payload

    def timeout_seconds(self, event: str | None, entry: HookEntry | None) -> float | None:
        if entry and not entry.timeout_seconds and entry.type in self.timeouts_by_type:
            return self.timeouts_by_type[entry.type]
        spec = self.spec(event)
        seconds = (entry and entry.timeout_seconds) or spec.timeout_seconds or self.default_timeout_seconds
        return min(seconds, spec.max_timeout_seconds) if seconds and spec.max_timeout_seconds else seconds

    def read_hooks(self, context: AgentContext) -> "LoadedHooks | None":
        """Read the hook tables in the agent's settings, witnesses included. None: it keeps no such tables."""
        return None

    def load_config(self, context: AgentContext) -> HookConfig:
        """Read the agent's hook settings. Never raises, runs nothing and writes nothing."""
        return hooks.config() if (hooks := self.read_hooks(context)) else HookConfig()

    def load_checkout(self, context: AgentContext) -> HookConfig:
        """Read the hooks of the plugins whose source is in the project, as if they were installed."""
        return HookConfig()

    def other_commands(self, context: AgentContext) -> Sequence[HookEntry]:
        """The commands in its settings that it starts like hooks, such as a status line."""
        return ()

    def plugin_servers(self, root: str) -> Sequence[str]:
        """The names that a plugin gives its own MCP servers."""
        return ()

    def load_mcp(self, context: AgentContext) -> McpConfig:
        """Read the agent's MCP settings. Never raises, runs nothing and writes nothing."""
        return McpConfig()

    def load_checkout_mcp(self, context: AgentContext) -> McpConfig:
        """Read the MCP servers of the plugins whose source is in the project, as if they were installed."""
        return McpConfig()

    def mcp_servers(self, context: AgentContext) -> Sequence[McpServer]:
        """The servers that the agent starts."""
        return [server for server in self.load_mcp(context).servers if not server.off]

    def matches(self, matcher: str | None, subject: str, event: str) -> bool:
        """Whether this matcher selects `subject` on this event, by the agent's own rule."""
        return self.matcher_rules.matches(matcher, subject) if self.matcher_rules else matcher in (None, "", subject)

    def selects(self, entry: HookEntry, event: EventInfo) -> bool:
        """Whether the agent would pick this entry for this event, leaving aside that it may be `off`."""
        if not self.is_for(entry, event.name):
            return False
        return event.subject is None or self.matches(entry.matcher, event.subject, entry.event)

    def version(self, executable: str) -> str | None:
        """The version of the program at this path, found without running it."""
        from hookwhy.shell.programs import package_version

        if self.versioned_path and (found := re.search(self.versioned_path, os.path.realpath(executable))):
            return found[1]
        return package_version(executable, self.package) if self.package else None

    def prepare_run(self, argv: Sequence[str], context: AgentContext, home: Home) -> PreparedRun:
        """Attach for one run, editing no file of the user's. Here `context.env` is the whole environment."""
        return PreparedRun(tuple(argv))
