"""Gemini CLI's hooks, from its settings files and its extensions."""

from collections.abc import Iterator
from pathlib import Path

from hookwhy.agents.common.fields import list_at, value_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, in_force
from hookwhy.agents.common.hook_table import Handler, HookTable, Origin, TableRules
from hookwhy.agents.common.stray_hooks import unread_in_plugin
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.common.value_types import ANYTHING, TEXT, type_mismatch
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, HookConfig
from hookwhy.agents.gemini import permissions
from hookwhy.agents.gemini.closed_sets import SETS
from hookwhy.agents.gemini.events import EVENTS
from hookwhy.agents.gemini.layout import TOLERATED_IN_LAYERS, UNREAD, extension_at, leave_out_unchosen
from hookwhy.agents.gemini.places import LAYOUT, distrust
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import JsonDocument, Node

RULES = TableRules(
    events=EVENTS,
    sets=SETS,
    types={"command": ("command",)},
    shapes={},
    matcher=ANYTHING,
    group_options=("sequential",),
    other_keys=("enabled", "disabled", "notifications"),
    run_as_command=("plugin",),
    timeout_unit_seconds=0.001,
    needs_prelude=True,
)
_LONGEST_TIMER_MS = 2**31 - 1
_FATAL = ", so Gemini CLI does not start"


def load_checkout(context: AgentContext) -> HookConfig:
    hooks = LoadedHooks(plugins=extension_at(Path(context.project), LAYOUT.manifest))
    _read_extensions(hooks)
    if hooks.plugins and not hooks.tables:
        hooks.issues += unread_in_plugin(Path(context.project), "Gemini CLI")
    return hooks.config()


def _read_extensions(hooks: LoadedHooks) -> None:
    for extension in hooks.plugins:
        if file := hooks.open(extension.root / "hooks" / "hooks.json", "extension", extension.root):
            hooks.tables.append(LAYOUT.extension_table(file, file.table(RULES).revise(_as_the_agent_reads_it)))


def read_hooks(context: AgentContext) -> LoadedHooks:
    hooks, layers = LoadedHooks(files=LAYOUT.consulted(context)), LAYOUT.layers(context)
    for layer in layers:
        table = layer.table(RULES).revise(_as_the_agent_reads_it)
        hooks.tables += [table, layer.events_outside_hooks(RULES), *_overwritten(layer)]
        hooks.issues += _misplaced_switches(layer)
        hooks.rules += permissions.settings_rules(layer)
    hooks.rules += permissions.policy_rules(context, hooks)
    hooks.plugins = LAYOUT.extensions(context, hooks.files)
    _read_extensions(hooks)
    leave_out_unchosen(hooks, context)
    for fatal in filter(None, map(fatal_issue, layers)):
        hooks.switch_off(fatal, always=True)
    if untrusted := distrust(context, layers):
        layers = [layer for layer in layers if layer.scope != "project"]
        hooks.switch_off(untrusted)
    _apply_switches(hooks, layers)
    for layer in layers:
        _break_events(hooks, layer)
    for settings, scope in {LAYOUT.settings(context, scope): scope for scope in ("project", "user")}.items():
        hooks.add_misplaced(settings, UNREAD, scope, RULES, "Gemini CLI")
    return hooks


def fatal_issue(layer: SettingsFile) -> ConfigIssue | None:
    if (issue := layer.unreadable(*TOLERATED_IN_LAYERS, consequence=_FATAL)) or isinstance(layer.get(), dict):
        return issue
    return ConfigIssue(ConfigIssueKind.BAD_SHAPE, f"it is not an object{_FATAL}", "Put it in {…}.", str(layer.path), 1)


def _as_the_agent_reads_it(handler: Handler) -> dict[str, object]:
    entry, timeout = handler.entry, handler.raw.get("timeout")
    # `install` names a hook after its command, so that the disabled list still finds it.
    changes: dict[str, object] = {"name": None if entry.name == entry.command else entry.name}
    if timeout is not None and (entry.timeout_seconds is None or timeout > _LONGEST_TIMER_MS):
        # The value goes to a JavaScript timer, which reads digits in quotes and takes anything else for 1 ms.
        digits = int(timeout) if isinstance(timeout, str) and timeout.strip().isdecimal() and len(timeout) < 20 else 1
        changes["timeout_seconds"] = (digits if 0 < digits <= _LONGEST_TIMER_MS else 1) / 1000
        if changes["timeout_seconds"] == 0.001:
            changes["options"] = {**entry.options, "timeout": timeout}
    if not entry.command:
        changes["off"] = entry.off or "its command is empty"
    return changes


def _overwritten(layer: SettingsFile) -> list[HookTable]:
    """Of a key that is written twice, only the last counts."""
    root, tables = layer.document.root if isinstance(layer.document, JsonDocument) else None, []
    lost = [(node, node.value) for node in _repeated(root) if node.key and node.key.value == "hooks"]
    lost += [(node, {node.key.value: node.value}) for node in _repeated(root and root.get("hooks")) if node.key]
    for node, value in lost:
        table = read_table(value, Origin(str(layer.path), layer.scope, lambda *_: node.line), RULES)
        if table.entries and node.key:
            cause = f'"{node.key.value}" is written again further down, and only the last one counts'
            issue = ConfigIssue(ConfigIssueKind.SHADOWED, cause, "Merge the two.", str(layer.path), node.key.line)
            tables.append(HookTable(table.handlers).skip(issue))
    return tables


def _repeated(node: Node | None) -> list[Node]:
    last = list(node.members.values()) if node else []
    return [child for child in node.children if child.key and child not in last] if node else []


def _apply_switches(hooks: LoadedHooks, layers: list[SettingsFile]) -> None:
    kind, (file, enabled) = ConfigIssueKind.SWITCHED_OFF, in_force(layers, "hooksConfig", "enabled")
    if file and enabled in (False, "false"):
        cause, fix = "hooksConfig.enabled is false", "Set it to true, or remove it."
        hooks.switch_off(file.issue(kind, cause, fix, "hooksConfig", "enabled"))
    for layer in layers:
        names = layer.get("hooksConfig", "disabled")
        for index, name in enumerate(names if isinstance(names, list) else [names] if names else []):
            cause, fix = f"`{name}` is listed in hooksConfig.disabled", "Take it off that list, or use /hooks enable."
            issue = layer.issue(kind, cause, fix, "hooksConfig", "disabled", index)
            hooks.switch_off(issue, lambda h: (h.raw.get("name") or h.raw.get("command")) == name)


def _break_events(hooks: LoadedHooks, layer: SettingsFile) -> None:
    """A matcher that is not a string makes the agent fail while it picks that event's hooks, so none of them runs."""
    for event, spec in EVENTS.items():
        for index, group in enumerate(list_at(layer.get("hooks", event)) if spec.subject_field else ()):
            if (matcher := value_at(group, "matcher")) in (None, False) or TEXT.accepts(matcher):
                continue
            cause, fix = type_mismatch("matcher", matcher, TEXT)
            cause += f", so no {event} hook runs"
            issue = layer.issue(ConfigIssueKind.BAD_SHAPE, cause, fix, "hooks", event, index, "matcher")
            hooks.switch_off(issue, lambda h: h.entry.event == event, always=True)


def _misplaced_switches(layer: SettingsFile) -> Iterator[ConfigIssue]:
    for key, harmless in (("enabled", (None, True)), ("disabled", (None, []))):
        if layer.get("hooks", key) not in harmless:
            cause = f'Gemini CLI ignores "{key}" inside "hooks", so the hooks run all the same'
            yield layer.issue(ConfigIssueKind.IGNORED_KEY, cause, 'Move it into "hooksConfig".', "hooks", key)
