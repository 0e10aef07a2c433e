"""The plugins that Claude Code loads, and their hooks."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hookwhy.agents.claude.events import EVENTS, PLUGIN_FOLDERS_VARIABLE
from hookwhy.agents.claude.flags import ClaudeFlag, values
from hookwhy.agents.claude.manifest import HOOK_FILES, fatal_issue
from hookwhy.agents.claude.marketplaces import MarketplaceEntry, add_entry_hooks, marketplace_entries
from hookwhy.agents.claude.places import config_folder, user_home
from hookwhy.agents.claude.tables import GUARDS, json_file, outside_hooks, table_at
from hookwhy.agents.common.fields import as_list, text_at, value_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, in_force, list_folder
from hookwhy.agents.common.hook_table import Handler, HookTable
from hookwhy.agents.common.ignored_keys import is_note
from hookwhy.agents.common.value_types import TEXT, type_mismatch
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, Plugin
from hookwhy.model.hooks import IN_PROCESS, AgentContext, HookEntry
from hookwhy.settings.jsontree import json_in
from hookwhy.settings.source import KeyPath
from hookwhy.util.classes import dataclass

MANIFEST = Path(".claude-plugin", "plugin.json")
OPTION = re.compile(r"\$\{user_config\.([^}]+)\}")


@dataclass(frozen=True)
class ClaudePlugin(Plugin):
    managed: bool = False  # an administrator enabled it, so only an administrator can switch it off
    listed: MarketplaceEntry | None = None


def registry_files(context: AgentContext) -> tuple[Path, Path]:
    folder = config_folder(context) / "plugins"
    return folder / "installed_plugins.json", folder / "known_marketplaces.json"


def enabled_plugins(
    context: AgentContext, layers: Sequence[SettingsFile], flags: Sequence[ClaudeFlag]
) -> list[ClaudePlugin]:
    choices: dict[str, tuple[object, str]] = {}
    for layer in layers:
        choices |= {key: (on, layer.scope) for key, on in layer.members("enabledPlugins").items()}
    plugins: dict[str, ClaudePlugin] = {}  # by name: one given on the command line replaces an installed one
    if enabled := {key: scope for key, (on, scope) in choices.items() if on is True}:  # a list of versions is off
        installed, marketplaces = map(json_in, registry_files(context))
        entries = marketplace_entries(marketplaces, enabled)
        for key, scope in enabled.items():
            listed, copies = entries.get(key), as_list(value_at(installed, "plugins", key))
            copy = _installed(copies, context)
            listed = None if listed and copy and listed.fatal_issue else listed
            if root := (listed and listed.root) or copy:
                version = _version(root, copies) or text_at(listed and listed.value, "version")
                plugins[key] = ClaudePlugin(key, root, version, scope == "managed", listed)
    for root, origin in _uninstalled(context, layers, flags):
        name = text_at(json_in(root / MANIFEST), "name") or root.name
        if choices.get(f"{name}@{origin}", (True,))[0]:
            plugins = {key: plugin for key, plugin in plugins.items() if plugin.managed or key.split("@")[0] != name}
            plugins[f"{name}@{origin}"] = ClaudePlugin(f"{name}@{origin}", root, version=_version(root))
    return list(plugins.values())


def plugin_hooks(plugin: ClaudePlugin) -> LoadedHooks:
    hooks = LoadedHooks(files=[plugin.root / MANIFEST], plugins=[plugin])
    manifest = json_file(plugin.root / MANIFEST, "plugin", plugin.root)
    paths = [plugin.root / "hooks" / "hooks.json"]
    for key, item in declared(manifest and manifest.get(), "hooks"):
        assert manifest
        if isinstance(item, dict):
            hooks.tables.append(_inline_table(manifest, key))
        elif isinstance(item, str) and item.endswith(".json"):
            path = Path(os.path.normpath(plugin.root / item))
            if os.path.isfile(path) and path.is_relative_to(plugin.root):
                paths.append(path)
            elif HOOK_FILES.accepts(item):
                hooks.files.append(path)
                state = "is outside the plugin's folder" if os.path.isfile(path) else "does not exist"
                cause, fix = f"the hooks file {item} {state}", "Put it in the plugin's folder, or correct the path."
                hooks.issues.append(manifest.issue(ConfigIssueKind.UNREADABLE, cause, fix, *key))
    hooks.files += paths
    files = (json_file(path, "plugin", plugin.root) for path in dict.fromkeys(paths))
    hooks.tables += map(_hooks_file, filter(None, files))
    for table in [table for table in hooks.tables if table.dropped]:
        _drop_plugin(hooks, table)
    if manifest and (issue := fatal_issue(manifest)):
        hooks.switch_off(issue, always=issue.kind is ConfigIssueKind.UNREADABLE or bool(manifest.get("hooks")))
    if plugin.listed:
        add_entry_hooks(hooks, plugin.listed, plugin.root, manifest is not None)
    for entry in hooks.entries:
        if entry.type == "command" and entry.args is None and "${user_config." in entry.command:
            cause = 'Claude Code does not start a command that has `${user_config.…}` and no "args"'
            fix = 'Read the variable CLAUDE_PLUGIN_OPTION_<KEY> instead, or give the arguments in "args".'
            hooks.issues.append(ConfigIssue(ConfigIssueKind.BAD_SHAPE, cause, fix, entry.file, entry.line, hooks_off=1))
    return hooks


def declared(manifest: object, key: str) -> list[tuple[KeyPath, Any]]:
    """List a manifest's values for a component, which is a path, an inline object, or a list of those."""
    value = value_at(manifest, key)
    if isinstance(value, list):
        return [((key, index), item) for index, item in enumerate(value)]
    return [] if value is None else [((key,), value)]


def unmet_dependencies(plugins: Sequence[ClaudePlugin]) -> dict[str, ConfigIssue]:
    """The agent leaves out a plugin that depends on one that it has not loaded. The result is by plugin."""
    manifests = {plugin.name: json_file(plugin.root / MANIFEST, "plugin") for plugin in plugins}
    unmet: dict[str, ConfigIssue] = {}
    for _ in plugins:  # leaving one out may cost another
        loaded = {name.partition("@")[0] for name in manifests if name not in unmet}
        for name, file in manifests.items():
            for key, item in declared(file and file.get(), "dependencies"):
                needed = item if isinstance(item, str) else text_at(item, "name")
                if file and needed and (needed := needed.partition("@")[0]) not in loaded:
                    cause = f'the plugin depends on the plugin "{needed}", which is not loaded, so neither is it'
                    fix = 'Install and enable that plugin. If it is a program, take it out of "dependencies".'
                    unmet.setdefault(name, file.issue(ConfigIssueKind.BAD_SHAPE, cause, fix, *key))
        if len(loaded) == len({name.partition("@")[0] for name in manifests if name not in unmet}):
            break
    return unmet


def unset_options(
    plugin: ClaudePlugin, entries: Sequence[HookEntry], layers: Sequence[SettingsFile]
) -> Iterator[ConfigIssue]:
    """An option's "default" is only offered to the user. A sensitive option is not kept in the settings."""
    own = (
        layer.members("pluginConfigs", key, "options")
        for layer in layers
        for key in layer.members("pluginConfigs")
        if key.partition("@")[0] == plugin.name.partition("@")[0]
    )
    given = {key for options in own for key in options}
    for entry in (each for each in entries if each.args is not None and not each.off):
        unset = (key for key in OPTION.findall(" ".join(entry.argv(""))) if key not in given)
        manifest = json_in(plugin.root / MANIFEST)
        if key := next((key for key in unset if not value_at(manifest, "userConfig", key, "sensitive")), None):
            cause = f'a hook uses the plugin\'s option "{key}", which has not been set'
            fix = f"Run `/plugin configure {plugin.name}` in Claude Code."
            if not value_at(manifest, "userConfig", key):
                fix = f'Declare it under "userConfig" in plugin.json, and r{fix[1:]}'
            yield ConfigIssue(ConfigIssueKind.BAD_SHAPE, cause, fix, entry.file, entry.line, hooks_off=1)


def _drop_plugin(hooks: LoadedHooks, table: HookTable) -> None:
    """A guard that cannot load costs the whole plugin. A file that is not JSON costs only its own hooks."""
    at, issue = max(enumerate(table.issues), key=lambda each: each[1].hooks_off)
    if issue.hooks_off and all(each.kind is not ConfigIssueKind.UNREADABLE for each in table.issues):
        lost = sum(other.switch_off(issue) for other in hooks.tables)
        table.issues[at] = replace(issue, hooks_off=issue.hooks_off + lost)


def _inline_table(manifest: SettingsFile, key: KeyPath) -> HookTable:
    if not manifest.members(*key, "hooks"):
        return table_at(manifest, *key)
    cause, fix = 'in a manifest, "hooks" holds the events themselves', 'Move the events out of the inner "hooks".'
    issue = manifest.issue(ConfigIssueKind.BAD_SHAPE, cause, fix, *key, "hooks")
    beside = [each for each in table_at(manifest, *key).handlers if each.entry.event != "hooks"]
    table = table_at(manifest, *key, "hooks").skip(issue)
    return HookTable([*table.handlers, *beside], table.issues)


def _hooks_file(file: SettingsFile) -> HookTable:
    table = table_at(file, "hooks")
    for key in (key for key in file.members() if key in EVENTS):
        issue = outside_hooks(file, key)
        if key in GUARDS and file.get(key):
            issue, table.dropped = replace(issue, hooks_off=issue.hooks_off + table.switch_off(issue)), True
        table.issues.append(issue)
    if not TEXT.accepts(description := file.members().get("description", "")):
        table.skip(
            file.issue(ConfigIssueKind.BAD_SHAPE, *type_mismatch("description", description, TEXT), "description")
        )
    keys = [key for key in file.members() if key not in ("description", "$schema") and not is_note(key)]
    if (keys or isinstance(file.get(), list)) and not {"hooks", "modules", *EVENTS} & set(keys) and not table.issues:
        cause, fix = 'it has no "hooks" object, so it declares none', 'Write {"hooks": {"EVENT": […]}}.'
        line = file.document.line(*keys[:1])
        table.issues.append(ConfigIssue(ConfigIssueKind.BAD_SHAPE, cause, fix, str(file.path), line))
    table.handlers += (Handler(entry, 0, 0, {}, is_witness=False) for entry in _modules(file))
    return table


def _modules(file: SettingsFile) -> Iterator[HookEntry]:
    """A hooks module is code that the agent loads. Which events it handles shows only when it runs."""
    for key, item in declared(file.get(), "modules"):
        if isinstance(item, str):
            yield HookEntry(
                event=IN_PROCESS,
                command=os.path.relpath(file.path.parent / item, file.plugin_root),
                file=str(file.path),
                line=file.document.line(*key),
                scope="plugin",
                type="module",
                plugin_root=str(file.plugin_root),
                unseen="a plugin's hooks module runs inside the agent",
            )


def _uninstalled(
    context: AgentContext, layers: Sequence[SettingsFile], flags: Sequence[ClaudeFlag]
) -> Iterator[tuple[Path, str]]:
    """Find plugins that load without being installed."""
    for base in dict.fromkeys([config_folder(context), Path(context.project, ".claude")]):
        yield from ((root, "skills-dir") for root in list_folder(base / "skills") if os.path.isfile(root / MANIFEST))
    for value in (*_from_variable(context, layers), *values(flags, "--plugin-dir")):
        folder = Path(os.path.normpath(os.path.join(context.project, value)))
        children = [child for child in list_folder(folder) if os.path.isfile(child / MANIFEST)]
        for root in [folder] if os.path.isfile(folder / MANIFEST) or not children else children:
            yield root, "inline"


def _from_variable(context: AgentContext, layers: Sequence[SettingsFile]) -> Iterator[str]:
    """A project's settings cannot set the variable, and a relative path in it is ignored."""
    trusted = [layer for layer in layers if layer.scope not in ("project", "local")]
    file, value = in_force(trusted, "env", PLUGIN_FOLDERS_VARIABLE)
    for path in str(value if file else context.env.get(PLUGIN_FOLDERS_VARIABLE, "")).split(os.pathsep):
        if path.startswith(("/", "~/")):
            yield str(user_home(context) / path.removeprefix("~/"))


def _installed(copies: Sequence[object], context: AgentContext) -> Path | None:
    by_project = {text_at(copy, "projectPath"): path for copy in copies if (path := text_at(copy, "installPath"))}
    found = by_project.get(context.project) or by_project.get(None) or next(iter(by_project.values()), None)
    return Path(found) if found else None


def _version(root: Path, copies: Sequence[object] = ()) -> str | None:
    """Return the manifest's version, or else the one that it was installed as, which may be a commit."""
    here = (text_at(copy, "version") for copy in copies if text_at(copy, "installPath") == str(root))
    version = text_at(json_in(root / MANIFEST), "version") or next(here, None)
    return None if version == "unknown" else version
