"""A file's table of hooks once it has been read, and the rules by which an agent reads it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import field, replace
from typing import Any

from hookwhy.agents.common.closed_sets import NOT_KNOWN, ClosedSets
from hookwhy.agents.common.value_types import TEXT, ValueType
from hookwhy.agents.configured import AWAITING_USER, ConfigIssue, HookConfig, Plugin
from hookwhy.capture.launcher import strip_prelude
from hookwhy.model.hooks import HookEntry, Json
from hookwhy.settings.source import KeyPath
from hookwhy.util.classes import dataclass
from hookwhy.util.text import duration

LineOf = Callable[..., int | None]  # a document's `line`

NO_PRELUDE = "it does not have hookwhy's prelude, which `hookwhy install` adds"
READS_PARENT = "it reads its parent's pid, as with $PPID, which recording would change"


@dataclass(frozen=True)
class TableRules:
    events: Collection[str]
    types: Mapping[str, tuple[str, ...]]  # each handler type's required strings; the first says what it runs
    shapes: Mapping[str, ValueType]  # a handler's optional keys; any others are ignored
    # Given an issue and its path below the table: whether the agent ignores the whole file, not just that part.
    drops_file: Callable[[KeyPath, ConfigIssue], bool] = lambda *_: False
    matcher: ValueType = TEXT
    sets: ClosedSets = NOT_KNOWN
    options: tuple[str, ...] = ()  # the handler's keys to keep in `HookEntry.options`
    group_options: tuple[str, ...] = ()  # and the group's
    other_keys: tuple[str, ...] = ()  # keys of the table that are not events
    run_as_command: tuple[str, ...] = ()  # other values of "type" that the agent takes for "command"
    timeout_unit_seconds: float = 1
    has_exec_form: bool = False  # `args` means that no shell is involved
    needs_prelude: bool = False  # a command is recorded only once `install` has rewritten it


@dataclass(frozen=True)
class Origin:
    file: str
    scope: str
    line: LineOf
    path: KeyPath = ("hooks",)  # where the table is in the document
    plugin_root: str | None = None


@dataclass(frozen=True)
class Handler:
    entry: HookEntry
    group: int
    index: int
    raw: Json  # as written, prelude included
    is_witness: bool
    off_by: ConfigIssue | None = None  # the issue behind `entry.off`

    @property
    def is_attached(self) -> bool:
        """Whether it is a witness or has a prelude."""
        return self.is_witness or self.raw.get("command", self.entry.command) != self.entry.command

    def switched_off(self, issue: ConfigIssue, why: str | None = None) -> "Handler":
        """This handler, marked as skipped. An earlier reason is kept."""
        return (
            self if self.entry.off else replace(self, entry=replace(self.entry, off=why or issue.message), off_by=issue)
        )


HandlerTest = Callable[[Handler], bool]


@dataclass
class HookTable:
    handlers: list[Handler] = field(default_factory=list)  # witnesses included
    issues: list[ConfigIssue] = field(default_factory=list)
    dropped: bool = False  # the agent ignores the whole file

    @property
    def entries(self) -> tuple[HookEntry, ...]:
        return tuple(handler.entry for handler in self.handlers if not handler.is_witness)

    def revise(self, change: Callable[[Handler], dict[str, Any]]) -> "HookTable":
        """Replace some fields of each handler's entry."""
        self.handlers = [replace(each, entry=replace(each.entry, **change(each))) for each in self.handlers]
        return self

    def switch_off(self, issue: ConfigIssue, only: HandlerTest = lambda _: True) -> int:
        """Mark handlers as skipped because of `issue`, and return how many hooks that disables."""
        lost = sum(only(each) and not each.entry.off and not each.is_witness for each in self.handlers)
        self.handlers = [each.switched_off(issue) if only(each) else each for each in self.handlers]
        return lost

    def skip(self, issue: ConfigIssue, only: HandlerTest = lambda _: True) -> "HookTable":
        """Switch handlers off, and report `issue`."""
        self.issues.append(replace(issue, hooks_off=self.switch_off(issue, only)))
        return self

    def drop(self, issue: ConfigIssue) -> "HookTable":
        """Record something that makes the agent ignore the whole file."""
        self.dropped = True
        self.issues.append(replace(issue, hooks_off=len(self.entries) or issue.hooks_off))
        why = f"the whole file is ignored, because {issue.message}"
        self.handlers = [handler.switched_off(issue, why) for handler in self.handlers]
        return self

    def config(self) -> HookConfig:
        awaiting = (each.entry for each in self.handlers if each.off_by and each.off_by.kind in AWAITING_USER)
        return HookConfig(self.entries, tuple(self.issues), awaiting_user=tuple(awaiting))


def is_tapped(written: str) -> bool:
    """Whether a command reaches the tap without a shell prefix: by the prelude, or by `hookwhy wrap`."""
    return strip_prelude(written) != written or ("hookwhy" in written and " wrap " in written and "--agent" in written)


def merge_configs(*configs: HookConfig) -> HookConfig:
    """Join configurations, and name the plugin on each entry that is inside one."""
    plugins = tuple(plugin for config in configs for plugin in config.plugins)
    return HookConfig(
        tuple(_with_plugin(entry, plugins) for config in configs for entry in config.entries),
        tuple(issue for config in configs for issue in config.issues),
        tuple(dict.fromkeys(file for config in configs for file in config.files)),
        plugins,
        tuple(rule for config in configs for rule in config.rules),
        tuple(_with_plugin(entry, plugins) for config in configs for entry in config.awaiting_user),
    )


def _with_plugin(entry: HookEntry, plugins: tuple[Plugin, ...]) -> HookEntry:
    for plugin in () if entry.plugin else plugins:
        if entry.plugin_root == str(plugin.root):
            return replace(entry, plugin=plugin.name.rpartition("@")[0] or plugin.name, plugin_version=plugin.version)
    return entry


def other_shell(entry: HookEntry) -> str | None:
    """Why it cannot take the prelude, if so."""
    return "it is run by PowerShell, and the prelude is for sh" if entry.options.get("shell") == "powershell" else None


def short_timeout(entry: HookEntry) -> str | None:
    """Why to leave it unwrapped, if so: the tap's start counts against its timeout, at which a guard fails open."""
    if entry.timeout_seconds is None or entry.timeout_seconds >= 0.5:
        return None
    return f"its timeout is only {duration(entry.timeout_seconds * 1000)}, and recording would use up part of that"
