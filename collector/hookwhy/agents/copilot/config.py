"""Copilot CLI's hooks, from its hook files, its settings, Claude Code's project settings and its plugins."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.common.fields import object_at, text_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, list_folder, settings_file
from hookwhy.agents.common.hook_table import HookTable
from hookwhy.agents.common.value_types import FLAG, type_mismatch
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, HookConfig, Plugin
from hookwhy.agents.copilot import places, tables
from hookwhy.agents.copilot.events import EVENTS, TRUST_VARIABLES
from hookwhy.agents.copilot.marketplaces import HOOK_FILES, marketplace_issues
from hookwhy.agents.copilot.tables import FILE_RULES, STRICT_RULES
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.source import FormatIssue

TOLERATED = (FormatIssue.DUPLICATE_KEY,)
TOLERATED_IN_SETTINGS = (*TOLERATED, FormatIssue.COMMENT)
ONLY_RUN = "hookwhy leaves that file as it is, so only `hookwhy run` records it"
_PROJECT_FILES = places.CLAUDE_FILES | places.OWN_FILES
_MOST_DEPTH = 8


def load_checkout(context: AgentContext) -> HookConfig:
    hooks, folder = LoadedHooks(plugins=places.checkout_plugins(context)), Path(context.project)
    hooks.issues += marketplace_issues(folder) if places.is_own_marketplace(folder) else ()
    for plugin in hooks.plugins:
        _read_plugin(hooks, plugin)
    return hooks.config()


def read_hooks(context: AgentContext) -> LoadedHooks:
    """In the order that the agent runs them."""
    hooks, user, root = LoadedHooks(), places.user_folder(context), places.project_root(context)
    switches: list[ConfigIssue] = []
    for folder, scope, settings in (
        (places.POLICY_FOLDER, "managed", {}),
        (user / "hooks", "user", {user / "settings.json": "user"}),
        (root / ".github" / "hooks", "project", {root / name: s for name, s in _PROJECT_FILES.items()}),
    ):
        for path in hook_files_in(folder, hooks.files):
            _read_hook_file(hooks, settings_file(path, scope))
        for path, own_scope in settings.items():
            if file := hooks.open(path, own_scope):
                hooks.tables.append(_settings_table(file))
                switches += filter(None, [file.disables_all()])
    hooks.plugins = places.plugins(context, hooks.files)
    for plugin in hooks.plugins:
        _read_plugin(hooks, plugin)
    live = {entry.command for entry in hooks.entries}
    for path in dict.fromkeys((user / "hooks.json", *(root / name for name in places.UNREAD))):
        if file := hooks.open(path, "user" if path.parent == user else "project"):
            lost = HookTable(
                [each for each in tables.read(file, FILE_RULES).handlers if each.entry.command not in live]
            )
            fix = f"Move it into {user / 'hooks' if path.parent == user else root / '.github' / 'hooks'}."
            issue = file.issue(ConfigIssueKind.WRONG_FILE, "Copilot CLI does not read this file", fix)
            hooks.tables += [lost.skip(issue)] if lost.entries else []
    for switch in switches:
        hooks.switch_off(switch, lambda handler: handler.entry.scope != "managed")
    if places.skips_project(context):
        cause = "with -p, a project's hooks run only in a trusted folder, and this one is not"
        fix = f"Start `copilot` here once and trust the folder, or set {TRUST_VARIABLES[0]}=true."
        issue = ConfigIssue(ConfigIssueKind.UNTRUSTED, cause, fix, str(user / "config.json"))
        hooks.switch_off(issue, lambda handler: handler.entry.scope in ("project", "local"))
    return hooks


def hook_files_in(folder: Path, consulted: list[Path], depth: int = _MOST_DEPTH) -> Iterator[Path]:
    consulted.append(folder)
    for path in list_folder(folder):
        if path.name.startswith("."):
            continue
        if path.suffix == ".json":
            consulted.append(path)
            yield path
        elif depth and path.is_dir():
            yield from hook_files_in(path, consulted, depth - 1)


def _read_hook_file(hooks: LoadedHooks, file: SettingsFile | None) -> None:
    if not file:
        return
    table = tables.read(file, STRICT_RULES if file.plugin_root else FILE_RULES)
    if issue := file.unreadable(*TOLERATED):
        table.drop(issue)
    elif (version := file.members().get("version", 1)) != 1 or version is True:
        table.drop(file.issue(ConfigIssueKind.BAD_SHAPE, '"version" is not 1', 'Write "version": 1.', "version"))
    elif not FLAG.accepts(value := file.members().get(key := "disableAllHooks", False)):
        table.drop(file.issue(ConfigIssueKind.BAD_SHAPE, *type_mismatch(key, value, FLAG), key))
    elif switch := file.disables_all():
        table.skip(switch)
    hooks.tables += [table, replace(file, plugin_root=None).events_outside_hooks(FILE_RULES)]


def _read_plugin(hooks: LoadedHooks, plugin: Plugin) -> None:
    manifest_path, manifest = places.manifest_in(plugin.root) or (plugin.root / "plugin.json", None)
    hooks.files.append(manifest_path)
    if manifest and object_at(manifest.value, "hooks"):
        hooks.tables.append(tables.read(SettingsFile(manifest_path, "plugin", manifest, plugin.root), STRICT_RULES))
        return
    named = text_at(manifest and manifest.value, "hooks")
    paths = [plugin.root / name for name in filter(None, (named, *HOOK_FILES))]
    hooks.files += paths
    if path := next((path for path in paths if os.path.exists(path)), None):
        _read_hook_file(hooks, settings_file(path, "plugin", plugin.root))


def _settings_table(file: SettingsFile) -> HookTable:
    is_claudes, table = file.path.parent.name == ".claude", tables.read(file, STRICT_RULES)
    if is_claudes:  # an event that only Claude Code has is no issue there
        table.issues = [issue for issue in table.issues if issue.kind is not ConfigIssueKind.UNKNOWN_EVENT]
        table.handlers = [handler for handler in table.handlers if handler.entry.event in EVENTS]
        table.revise(lambda handler: {"unseen": handler.entry.unseen and ONLY_RUN})
    issue = file.unreadable(*(TOLERATED if is_claudes else TOLERATED_IN_SETTINGS))
    return table.drop(issue) if issue and (table.entries or not is_claudes) else table
