"""The interface between `hookwhy install` and an agent."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import ClassVar

from hookwhy.agents.base import Agent
from hookwhy.agents.configured import HookConfig
from hookwhy.capture.launcher import Launcher
from hookwhy.capture.spec import SOURCES_VARIABLE, STARTUP_VARIABLE
from hookwhy.config.home import Home
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import FormatIssue
from hookwhy.util.classes import dataclass

Editors = Mapping[Path, Editor]
WITNESS_ONLY = "--witness-only records events, not hooks"


class Scope(StrEnum):
    PROJECT = "project"
    USER = "user"


@dataclass(frozen=True)
class InstallTarget:
    """One attachment, made or about to be."""

    agent: str
    context: AgentContext
    scope: Scope
    files: tuple[Path, ...]
    launcher: Launcher
    witness_only: bool = False
    selected_by: tuple[str, ...] = ()  # the `env` command that makes this shell find these files, if it needs one
    unwrappable: frozenset[str] = frozenset()  # the commands that recording would change
    is_planned: bool = False  # its launcher is yet to be written

    def command(self, verb: str = "install", scope: Scope | None = None) -> str:
        """Return the command for this attachment, or for the agent's attachment in another scope."""
        scope = scope or self.scope
        start = self.selected_by if scope is self.scope else ()
        return " ".join([*start, "hookwhy", verb, self.agent, *["--user"] * (scope is Scope.USER)])


@dataclass(frozen=True)
class Unrecorded:
    hook: HookEntry
    why: str  # a clause


class Impact(StrEnum):
    """The kind of an attachment's `Issue`: its consequence for the user."""

    INCOMPLETE = "incomplete"  # it records, but is out of date or misses some hooks
    NOT_RECORDING = "not_recording"
    UNAPPROVED = "unapproved"  # it records only the sessions that skip the agent's approval of hooks
    HARMFUL = "harmful"  # it records, but switches a guard off or changes how the agent runs commands
    BROKEN = "broken"  # it neither records nor lets the agent work


STOPS_RECORDING = (Impact.BROKEN, Impact.NOT_RECORDING, Impact.UNAPPROVED)
BREAKS_AGENT = (Impact.BROKEN, Impact.HARMFUL)


class Installer:
    """The base class attaches nothing, which suits an agent with no settings file."""

    tolerated: ClassVar[tuple[FormatIssue, ...]] = ()  # the agent reads a file despite these
    has_launcher: ClassVar[bool] = True
    shares_launcher: ClassVar[bool] = False  # all attachments use one, so that equal commands stay equal
    needs_launcher: ClassVar[bool] = False  # the agent breaks without it, so a pass-through stays for good

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def context(self, project: str, environ: Mapping[str, str], earlier: Mapping[str, str]) -> AgentContext:
        """Return a context with only the variables needed later. `earlier` has those of the previous install."""
        passing = ("PATH", STARTUP_VARIABLE, SOURCES_VARIABLE, self.agent.project_variable, self.agent.plugin_variable)
        names = [name for name in self.agent.tap.recorded_variables if name in environ and name not in passing]
        return AgentContext(project, {name: environ[name] for name in names} | {"HOME": str(Path.home())})

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        """Every file that an install in this scope may edit, whether it exists or not."""
        return ()

    def launcher_files(self, launcher: Launcher, home: Home) -> dict[Path, bytes]:
        """The files that its launcher has besides the usual scripts."""
        return {}

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        """Make the edits that are still needed, and return warnings to show before confirming."""
        return []

    def detach(self, editor: Editor) -> None:
        """Remove hookwhy's entries, whichever launcher they name."""

    def detach_warnings(self, target: InstallTarget, editors: Editors) -> list[str]:
        """Return warnings to show before confirming an uninstall that has made these edits."""
        return []

    def instructions(self, target: InstallTarget) -> str | None:
        """What the user has to enter by hand."""
        return None

    def chain(self, target: InstallTarget) -> str | None:
        """The shell prefix that would be in force without hookwhy's."""
        return None

    def unrecorded(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Unrecorded]:
        """List the hooks that run unrecorded, given the content of `editors`."""
        return []

    def issues(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Issue]:
        """What keeps hookwhy's parts from working, or makes them harmful."""
        return []

    def awaiting_approval(self, target: InstallTarget, editors: Editors) -> int:
        """How many hooks the agent skips until the user approves what hookwhy wrote."""
        return 0

    def issue(self, editor: Editor) -> Issue | None:
        """Why the agent cannot read this file."""
        issues = () if editor.original is None else editor.issues
        return next((issue for issue in issues if issue.kind not in self.tolerated), None)

    def witnessed(self) -> list[str]:
        return [name for name, spec in self.agent.events.items() if spec.witnessed]
