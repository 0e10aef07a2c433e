"""What an agent's settings hold, once they have been read: hooks, plugins, MCP servers and their issues."""

from collections.abc import Mapping
from dataclasses import field, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from hookwhy.model.decisions import PermissionRule
from hookwhy.model.hooks import HookEntry, Severity
from hookwhy.model.issue import Issue
from hookwhy.util.classes import dataclass

if TYPE_CHECKING:
    from hookwhy.model.startup import StartupIssue


class ConfigIssueKind(StrEnum):
    """What can be wrong with an agent's configuration, as far as reading it shows."""

    UNREADABLE = "unreadable"  # syntax, encoding or permissions
    BAD_SHAPE = "bad_shape"
    UNKNOWN_EVENT = "unknown_event"
    WRONG_FILE = "wrong_file"  # hooks in a file that the agent does not read
    SWITCHED_OFF = "switched_off"
    UNTRUSTED = "untrusted"  # a folder that the user has not trusted
    UNAPPROVED = "unapproved"  # a hook that the user has not approved
    SHADOWED = "shadowed"
    IGNORED_KEY = "ignored_key"


AWAITING_USER = (ConfigIssueKind.UNTRUSTED, ConfigIssueKind.UNAPPROVED)


@dataclass(frozen=True)
class ConfigIssue(Issue):
    """Something wrong in an agent's settings. `message` is a clause."""

    kind: ConfigIssueKind
    file: str = ""
    hooks_off: int = 0  # how many hooks the agent skips because of it
    severity: Severity | None = None  # where it is not the usual one for its kind
    unlisted: HookEntry | None = None  # a handler with nothing to run, whose failure can still decide its event


@dataclass(frozen=True)
class McpServer:
    """A configured MCP server, with variables expanded as its agent expands them."""

    name: str  # as the agent shows it
    command: str  # empty for a server that is reached by `url`
    args: tuple[str, ...]
    file: str
    line: int | None = None
    plugin_root: str | None = None
    url: str | None = None
    transports: tuple[str, ...] = ()  # for `url`: http, sse or ws, in the order that the agent tries them
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)  # all of it
    own_variables: tuple[str, ...] = ()  # the names that its entry sets
    withheld: frozenset[str] = frozenset()  # the agent's variables that it does not get
    how_to_pass: str = ""  # the fix for one of those, with {name}
    cwd: str | None = None
    timeout_seconds: float = 30
    include: tuple[str, ...] | None = None  # the only tools to offer
    exclude: tuple[str, ...] = ()
    fingerprint: str | None = None  # changes with its entry
    off: str | None = None  # why the agent does not start it; by the user's choice if there are no `issues`
    issues: tuple["StartupIssue", ...] = ()
    pause: str | None = None  # sentences on why the agent may not start it for now, even if it works

    def enables(self, tool: str) -> bool:
        return (self.include is None or tool in self.include) and tool not in self.exclude

    def switched_off(self, why: str) -> "McpServer":
        """This server, as one that the user has chosen not to start."""
        return replace(self, off=why, issues=())

    def refused(self, issue: Issue) -> "McpServer":
        """This server, as one that the agent does not start because of `issue`, although it is meant to."""
        from hookwhy.model.startup import StartupIssue, StartupIssueKind

        fatal = StartupIssue(StartupIssueKind.BAD_ENTRY, issue.message, issue.fix, issue.file, issue.line, True)
        return replace(self, off=issue.message, issues=(fatal,))


@dataclass(frozen=True)
class McpConfig:
    servers: tuple[McpServer, ...] = ()  # includes the ones that are `off`
    issues: tuple["StartupIssue", ...] = ()  # those of whole files
    unread: tuple[str, ...] = ()  # files of servers that are there, and whose rules hookwhy does not know


@dataclass(frozen=True)
class Plugin:
    """An enabled plugin or extension."""

    name: str
    root: Path
    version: str | None = None


@dataclass(frozen=True)
class HookConfig:
    """An agent's hooks for one project, from all sources, without hookwhy's witness."""

    entries: tuple[HookEntry, ...] = ()  # includes the ones that are `off`
    issues: tuple[ConfigIssue, ...] = ()
    files: tuple[str, ...] = ()  # every path that was consulted, present or not: a change to one outdates this
    plugins: tuple[Plugin, ...] = ()
    rules: tuple[PermissionRule, ...] = ()
    awaiting_user: tuple[HookEntry, ...] = ()  # the entries that are `off` until the user trusts or approves them
    implied_flags: tuple[str, ...] = ()  # without these, nothing that hookwhy has installed would run
