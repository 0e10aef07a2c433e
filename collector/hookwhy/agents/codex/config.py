"""Codex's hooks, from its system, user and project folders and its plugins."""

import os
import re
from dataclasses import field, replace
from functools import partial, reduce
from pathlib import Path

from hookwhy.agents.codex import notify, permissions, places, tables, trust
from hookwhy.agents.codex.flags import BYPASS_FLAG, OVERRIDES_KEY, merged
from hookwhy.agents.common.checkouts import listed_folders, main_checkout
from hookwhy.agents.common.fields import as_list, text_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, in_force, recorded_arguments
from hookwhy.agents.common.hook_table import Handler, HookTable
from hookwhy.agents.common.options import option_values
from hookwhy.agents.configured import AWAITING_USER, ConfigIssue, ConfigIssueKind, HookConfig, Plugin
from hookwhy.model.hooks import AgentContext, Json, Severity
from hookwhy.settings.jsontree import read_json
from hookwhy.settings.source import FormatIssue, KeyPath
from hookwhy.util.classes import dataclass
from hookwhy.util.text import one_line

MANIFESTS = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json")
_DEFAULT_FILE = "./hooks/hooks.json"
_FATAL = ", so Codex does not start"


@dataclass
class CodexHooks(LoadedHooks):
    approvable: list[tuple[str, HookTable]] = field(default_factory=list)  # with the key of their approvals
    configs: list[SettingsFile] = field(default_factory=list)  # those in force, the weakest first
    unapproved: list[Handler] = field(default_factory=list)  # off only until approved; witnesses included
    untrusted: dict[Path, ConfigIssue] = field(default_factory=dict)  # each config.toml that it does not read

    def add(self, key: str, scope: str, table: HookTable) -> None:
        self.tables.append(table)
        self.approvable += [(key, table)] * (scope != "managed")


def load_config(context: AgentContext) -> HookConfig:
    hooks = read_hooks(context)
    config = replace(hooks.config(), implied_flags=(BYPASS_FLAG,) * _records_only_if_bypassed(hooks))
    if places.user_config(context).exists():
        return config
    # Codex has never run for this user, as in CI, so it has had no chance to ask.
    issues = (replace(each, severity=Severity.INFO) if each.kind in AWAITING_USER else each for each in config.issues)
    return replace(config, issues=tuple(issues))


def load_checkout(context: AgentContext) -> HookConfig:
    """Codex can also install a Claude Code plugin, but only its own manifest shows that the author means it to."""
    hooks, folder = CodexHooks(), Path(context.project)
    for root in dict.fromkeys((folder, *listed_folders(folder, ".agents/plugins/marketplace.json"))):
        if manifest := read_json(root / MANIFESTS[0]):
            name = text_at(manifest.value, "name") or root.name
            hooks.plugins.append(Plugin(name, root, version=text_at(manifest.value, "version")))
            _read_plugin(hooks, name, root)
    return hooks.config()


def read_hooks(context: AgentContext) -> CodexHooks:
    hooks, user_folder = CodexHooks(), places.user_folder(context)
    _read_folder(hooks, places.SYSTEM, "managed")
    _read_folder(hooks, user_folder, "user")
    flags = recorded_arguments(context)
    for profile in option_values(flags, "--profile"):
        _read_toml(hooks, user_folder / f"{profile}.config.toml", "flag")
    user: Json = reduce(merged, (file.members() for file in hooks.configs if file.scope != "managed"), {})
    overrides = [hooks.open(Path(file), "flag") for file in option_values(flags, "--config")]
    user = reduce(merged, (file.members() for file in overrides if file), user)
    _read_project(hooks, context, user)
    for file in filter(None, overrides):
        hooks.configs.append(file)
        hooks.add(OVERRIDES_KEY, "flag", _table(file, "hooks"))
    for name in ("managed_config.toml", "requirements.toml"):
        _read_toml(hooks, places.SYSTEM / name, "managed")
    if in_force(hooks.configs, "features", "plugins")[1] is not False:
        hooks.plugins = places.plugins(context, user, hooks.files)
    for plugin in hooks.plugins:
        _read_plugin(hooks, plugin.name, plugin.root)
    fatal, hooks.issues = hooks.issues, []
    for issue in fatal:
        hooks.switch_off(issue, always=True)
    _apply_switches(hooks)
    for key, table in hooks.approvable:
        tables.skip_each(table, partial(_unapproved, hooks, key, user, BYPASS_FLAG in flags))
    for folder, scope in {Path(context.project, ".codex"): "project", user_folder: "user"}.items():
        unread = ("settings.json", "hooks/hooks.json", "hooks.toml")
        hooks.add_misplaced(folder / "hooks.json", unread, scope, tables.RULES, "Codex")
    return hooks


def _read_folder(hooks: CodexHooks, folder: Path, scope: str) -> None:
    if file := hooks.open(folder / "hooks.json", scope):
        hooks.add(str(file.path), scope, _json_table(file))
    _read_toml(hooks, folder / "config.toml", scope)
    hooks.rules += permissions.read_rules(folder, scope, hooks.files)


def _json_table(file: SettingsFile) -> HookTable:
    table, kind = _table(file, "hooks"), ConfigIssueKind.BAD_SHAPE
    if not table.handlers and (outside := replace(file, plugin_root=None).events_outside_hooks(tables.RULES)).entries:
        return outside
    if issue := file.unreadable():
        table.drop(issue)
    elif not isinstance(file.get(), dict):
        table.drop(ConfigIssue(kind, "it is not an object", 'Write {"hooks": {…}}.', str(file.path), 1))
    elif extra := [key for key in file.get() if key not in ("hooks", "description")]:
        cause, fix = f'it has the key "{one_line(extra[0], 40)}"', 'Keep only "hooks" and "description" at the top.'
        table.drop(file.issue(kind, cause, fix, extra[0]))
    return table


def _table(file: SettingsFile, *key: str | int) -> HookTable:
    return tables.read(file.get(*key), file.origin(*key))


def _read_toml(hooks: CodexHooks, path: Path, scope: str) -> None:
    """Read a TOML file. An error in it stops Codex, so the issue belongs to no single table."""
    if not (file := hooks.open(path, scope)):
        return
    hooks.configs.append(file)
    hooks.add(str(path), scope, table := _table(file, "hooks"))
    hooks.tables.append(HookTable(issues=list(notify.misplaced(file))))
    if issue := file.unreadable(FormatIssue.BOM, consequence=_FATAL) or notify.stops_codex(file):
        hooks.issues.append(issue)
    elif table.dropped:
        fatal = next(
            d for d in table.issues if d.kind is ConfigIssueKind.BAD_SHAPE and d.hooks_off >= len(table.entries)
        )
        table.issues.remove(fatal)
        hooks.issues.append(replace(fatal, message=fatal.message + _FATAL))


def _read_project(hooks: CodexHooks, context: AgentContext, user: Json) -> None:
    root = places.project_root(context, user)
    for folder in places.project_folders(context, user):
        settings = main_checkout(root) / folder.relative_to(root) / ".codex"
        if places.is_trusted(folder, root, user):
            _read_folder(hooks, settings, "project")
            continue
        _read_folder(ignored := CodexHooks(), settings, "project")
        cause = f"Codex does not trust {root}, and reads a project's .codex folder only if it does"
        fix = "Start Codex there and trust the folder, then approve the hooks in /hooks."
        hooks.untrusted[settings / "config.toml"] = ConfigIssue(ConfigIssueKind.UNTRUSTED, cause, fix)
        for key, table in ignored.approvable:
            issue = ConfigIssue(ConfigIssueKind.UNTRUSTED, cause, fix, key, severity=Severity.WARNING)
            if lost := table.switch_off(issue):
                table.issues.append(replace(issue, hooks_off=lost))
            hooks.unapproved += [handler for handler in table.handlers if handler.off_by is issue]
        later = (
            replace(each, message=f"{each.message} once it is trusted", severity=Severity.WARNING)
            for each in ignored.issues
        )
        hooks.tables += [*ignored.tables, HookTable(issues=list(later))]
        hooks.files += ignored.files


def _read_plugin(hooks: CodexHooks, plugin: str, root: Path) -> None:
    """Read a plugin's hooks from the files that its manifest lists, the manifest itself, or the default file."""
    if not (manifest := next(filter(None, [hooks.open(root / name, "plugin", root) for name in MANIFESTS]), None)):
        return
    declared = manifest.get("hooks")
    items = [] if declared is None else list(enumerate(as_list(declared)))
    usable = [(index, item) for index, item in items if isinstance(item, dict) or _is_plugin_path(item)]
    for _, item in items:
        if isinstance(item, str) and (issue := _path_issue(manifest, root, item, not usable)):
            hooks.tables.append(HookTable(issues=[issue]))
    for index, item in usable or [(0, _DEFAULT_FILE)]:
        if isinstance(item, dict):
            where: KeyPath = ("hooks", index) if isinstance(declared, list) else ("hooks",)
            key, table = f"plugin.json#hooks[{index}]", _table(manifest, *where, "hooks")
            if not table.handlers and (outside := _table(manifest, *where)).entries:
                cause, fix = 'the events are not inside a second "hooks"', 'Write "hooks": {"hooks": {…}}.'
                table = HookTable(outside.handlers).skip(manifest.issue(ConfigIssueKind.BAD_SHAPE, cause, fix, *where))
        elif file := hooks.open(root / item, "plugin", root):
            key, table = item.removeprefix("./"), _json_table(file)
        else:
            continue
        table.revise(lambda _: {"unseen": "it belongs to a plugin, whose hooks only `hookwhy run` records"})
        hooks.add(f"{plugin}:{key}", "plugin", table)


def _is_plugin_path(item: object) -> bool:
    return isinstance(item, str) and item.startswith("./") and ".." not in Path(item).parts


def _path_issue(manifest: SettingsFile, root: Path, item: str, reads_default: bool) -> ConfigIssue | None:
    own = os.path.normpath(re.sub(r"^\$\{?\w*PLUGIN_ROOT\}?/", "", item))
    if not item or (reads_default and f"./{own}" == _DEFAULT_FILE):
        return None
    if not _is_plugin_path(item):
        cause = f"Codex ignores the hooks path {one_line(item, 80)}, which has to start with ./ and have no .. in it"
        fix = "Move the file into the plugin." if own.startswith(("/", "..")) else f'Write "./{own}".'
    elif not os.path.lexists(root / item):
        cause, fix = f"the hooks file {one_line(item, 80)} does not exist", "Restore it, or correct the path."
    else:
        return None
    return manifest.issue(ConfigIssueKind.UNREADABLE, cause, fix, "hooks")


def _apply_switches(hooks: CodexHooks) -> None:
    kind = ConfigIssueKind.SWITCHED_OFF
    feature = "hooks" if in_force(hooks.configs, "features", "hooks")[0] else "codex_hooks"
    file, enabled = in_force(hooks.configs, "features", feature)
    if file and enabled is False:
        hooks.switch_off(file.issue(kind, f"features.{feature} is false", "Remove that line.", "features", feature))
    file, managed_only = in_force(hooks.configs, key := "allow_managed_hooks_only")
    if file and managed_only is True and file.path.name == "requirements.toml":
        fix = "Ask whoever manages this machine to install the hooks."
        hooks.switch_off(file.issue(kind, f"{key} is true", fix, key), lambda h: h.entry.scope != "managed")


def _records_only_if_bypassed(hooks: CodexHooks) -> bool:
    every = (each for table in hooks.tables for each in table.handlers)
    recording = [each for each in every if each.is_attached or " wrap " in each.entry.command]
    is_waiting = any(each.off_by and each.off_by.kind is ConfigIssueKind.UNAPPROVED for each in recording)
    return is_waiting and all(each.entry.off for each in recording)


def _unapproved(
    hooks: CodexHooks, source: str, user: Json, bypassed: bool, handler: Handler
) -> tuple[ConfigIssueKind, str, str] | None:
    key = trust.state_key(source, handler)
    what = f"the {handler.entry.event} hook `{one_line(handler.entry.command, 60)}`"
    if trust.is_disabled(key, user):
        return ConfigIssueKind.SWITCHED_OFF, f"{what} is turned off in Codex", "Turn it on in /hooks."
    if bypassed or (status := trust.trust(key, handler, user)) is trust.CodexTrust.TRUSTED:
        return None
    hooks.unapproved.append(handler)
    is_modified = status is trust.CodexTrust.MODIFIED
    why = "has changed or moved since it was approved" if is_modified else "has never been approved"
    return ConfigIssueKind.UNAPPROVED, f"{what} {why}", "Approve it in Codex, at startup or in /hooks."
