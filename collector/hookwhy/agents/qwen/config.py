"""Qwen Code's hooks and permission rules, from its settings files and its extensions."""

import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from hookwhy.agents.common.conditions import meets_condition
from hookwhy.agents.common.fields import object_at, text_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, in_force, recorded_arguments, settings_file
from hookwhy.agents.common.hook_table import Handler, TableRules
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.common.value_types import TEXT, is_number, optional
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, HookConfig
from hookwhy.agents.gemini.layout import (
    TOLERATED_IN_LAYERS,
    UNREAD,
    FolderLayout,
    checks_trust,
    extension_at,
    extension_variables,
    fill_in,
    leave_out_unchosen,
    untrusted_folder,
)
from hookwhy.agents.qwen.closed_sets import SETS
from hookwhy.agents.qwen.events import ALIASES, EVENTS, SHELL_TOOL
from hookwhy.model.decisions import PermissionRule
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.settings.source import FormatIssue

RULES = TableRules(
    events=EVENTS,
    types={"command": ("command",), "http": ("url",), "prompt": ("prompt",)},
    shapes={},
    matcher=optional(TEXT),
    options=("async", "shell"),
    group_options=("sequential",),
    other_keys=("enabled", "disabled", "notifications"),
    needs_prelude=True,
    sets=SETS,
)
_SYSTEM = "/Library/Application Support/QwenCode" if sys.platform == "darwin" else "/etc/qwen-code"
_RUN_ORDER = ("project", "user", "managed")
TOLERATED = (*TOLERATED_IN_LAYERS, FormatIssue.BOM)


def _user_folder(context: AgentContext) -> Path:
    return Path(context.env.get("QWEN_HOME") or context.home / ".qwen")


LAYOUT = FolderLayout(
    ".qwen", "QWEN_CODE", _SYSTEM, "qwen-extension.json", _user_folder, lambda context: context.home, "-_.", False
)


def is_in_use(context: AgentContext) -> bool:
    signs = (_user_folder(context), Path(context.project, ".qwen"), Path(context.project, LAYOUT.manifest))
    return any(map(os.path.exists, signs)) or shutil.which("qwen", path=context.env.get("PATH", "")) is not None


def fatal_issue(layer: SettingsFile) -> ConfigIssue | None:
    return layer.unreadable(*TOLERATED, consequence=", so Qwen Code does not start with it")


def load_checkout(context: AgentContext) -> HookConfig:
    hooks = LoadedHooks(plugins=extension_at(Path(context.project), LAYOUT.manifest))
    _read_extensions(hooks, context)
    _skip_namesakes(hooks)
    return hooks.config()


def read_hooks(context: AgentContext) -> LoadedHooks:
    """In the order that their replies are merged."""
    hooks, layers = LoadedHooks(files=LAYOUT.consulted(context)), LAYOUT.layers(context)
    for layer in sorted(layers, key=lambda layer: _RUN_ORDER.index(layer.scope)):
        hooks.tables += [layer.table(RULES).revise(_as_the_agent_reads_it), layer.events_outside_hooks(RULES)]
        hooks.rules += layer.listed_rules()
    hooks.plugins = LAYOUT.extensions(context, hooks.files)
    _read_extensions(hooks, context)
    leave_out_unchosen(hooks, context)
    _skip_namesakes(hooks)
    for fatal in filter(None, map(fatal_issue, layers)):
        hooks.switch_off(fatal, always=True)
    loss, kind = "its own hooks do not run", ConfigIssueKind.SWITCHED_OFF
    if checks_trust(layers) and (untrusted := untrusted_folder(LAYOUT.trust_file(context), context.project, loss)):
        layers = [layer for layer in layers if layer.scope != "project"]
        hooks.switch_off(untrusted, lambda handler: handler.entry.scope == "project")
    if (file := in_force(layers, "disableAllHooks")[0]) and (switch := file.disables_all()):
        hooks.switch_off(switch)
    for flag in sorted(SETS.hookless_flags.intersection(recorded_arguments(context))):
        hooks.switch_off(ConfigIssue(kind, f"it was started with {flag}", f"Leave {flag} out."))
    for scope, settings in LAYOUT.files(context)[1:-1]:
        hooks.add_misplaced(settings, UNREAD, scope, RULES, "Qwen Code")
    return hooks


def rule_covers(rule: PermissionRule, call: EventInfo) -> bool | None:
    """Its rules are written as Claude Code's are, with any of a tool's names."""
    tool, bracket, pattern = rule.text.partition("(")
    if tool not in (call.tool, *ALIASES.get(call.tool or "", ())):
        return None if call.tool == SHELL_TOOL and tool.lower().startswith(("edit", "read", "write")) else False
    name = "Bash" if call.tool == SHELL_TOOL else tool
    return meets_condition(name + bracket + pattern, replace(call, tool=name), {}) or None


def _read_extensions(hooks: LoadedHooks, context: AgentContext) -> None:
    for root in (extension.root for extension in hooks.plugins):
        file = settings_file(root / LAYOUT.manifest, "extension", root)
        if object_at(declared := file and file.get("hooks")) is None:
            named = fill_in(text_at(declared) or "", extension_variables(str(root), context))
            files = (hooks.open(root / name, "extension", root) for name in (named, "hooks/hooks.json") if name)
            file = next(filter(None, files), None)
        if file:
            inner = ("hooks",) if object_at(file.get("hooks")) is not None else ()
            table = read_table(file.get(*inner), file.origin(*inner), RULES)
            hooks.tables.append(LAYOUT.extension_table(file, table.revise(_as_the_agent_reads_it)))


def _skip_namesakes(hooks: LoadedHooks) -> None:
    """Of the hooks of one scope, event and matcher that have one name, it loads the first."""
    firsts: dict[object, HookEntry] = {}
    for table in hooks.tables:
        for entry in (each for each in table.entries if each.name and not each.off):
            key = (entry.scope, entry.event, entry.matcher, entry.name, str(entry.options.get("sequential")))
            if (first := firsts.setdefault(key, entry)).command != entry.command:
                where = f"line {first.line}" if first.file == entry.file else first.file
                cause = f'an earlier {entry.event} hook ({where}) has the same matcher and the name "{entry.name}"'
                issue = ConfigIssue(
                    ConfigIssueKind.SHADOWED, cause, "Give it a name of its own.", entry.file, entry.line
                )
                table.skip(issue, lambda handler: handler.entry is entry)


def _as_the_agent_reads_it(handler: Handler) -> dict[str, object]:
    """A command's timeout is in seconds, or in milliseconds from 1,000 on. It may be in quotes."""
    timeout: Any = handler.raw.get("timeout")
    if isinstance(timeout, str) and timeout.strip().isdecimal() and len(timeout) < 10:
        timeout = int(timeout)
    if handler.entry.type != "command" or not is_number(timeout) or timeout <= 0:
        return {}
    return {"timeout_seconds": min(timeout, 1e12) / 1000 if timeout >= 1000 else timeout}
