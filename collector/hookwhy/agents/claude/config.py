"""Load Claude Code's hooks for a project, with the issues that keep any from running."""

from dataclasses import replace
from pathlib import Path

from hookwhy.agents.claude.events import NOT_HOOKS
from hookwhy.agents.claude.flags import recorded_flags
from hookwhy.agents.claude.places import config_folder, settings_path
from hookwhy.agents.claude.plugins import (
    enabled_plugins,
    plugin_hooks,
    registry_files,
    unmet_dependencies,
    unset_options,
)
from hookwhy.agents.claude.restrictions import find_switch, restrict
from hookwhy.agents.claude.settings import ClaudeSettings, managed, read_layers, read_settings
from hookwhy.agents.claude.skills import read_skills
from hookwhy.agents.claude.tables import TABLE_RULES, json_file
from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.hook_files import LoadedHooks, in_force
from hookwhy.agents.common.hook_table import HookTable
from hookwhy.agents.common.stray_hooks import (
    hook_files,
    hooks_key,
    nested_hooks,
    runs_elsewhere,
    stray_hooks,
    unparsed_hooks,
)
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, HookConfig
from hookwhy.model.hooks import AgentContext, HookEntry

_UNREAD = ("hooks.json", "hooks/hooks.json", "hooks/settings.json", "setting.json", "settings.jsonc", "config.json")
_OTHER_NAMES = ("*hooks?*.json", "settings?*.json", "hooks/*.json")
_NOT_READ = "Claude Code does not read this file"


def load_config(context: AgentContext) -> HookConfig:
    flags = recorded_flags(context)
    settings = read_settings(context, flags)
    layers, plugins = settings.layers, enabled_plugins(context, settings.layers, flags)
    hooks, by_admin = LoadedHooks(files=[*settings.files, *registry_files(context)]), LoadedHooks()
    for file, table in zip(settings.present, settings.tables, strict=True):
        (by_admin if file.scope == "managed" else hooks).tables.append(table)
    unmet = unmet_dependencies(plugins)
    for plugin in plugins:
        own = plugin_hooks(plugin)
        if plugin.name in unmet:
            own.switch_off(unmet[plugin.name])
        own.issues += unset_options(plugin, own.entries, layers)
        (by_admin if plugin.managed else hooks).extend(own)
    read_skills(hooks, [config_folder(context), Path(context.project, ".claude")], [plugin.root for plugin in plugins])
    # Only an administrator's switch applies to the managed hooks.
    is_for_all = in_force(managed(layers), "disableAllHooks")[1] is True
    spared = [] if is_for_all else [handler for table in by_admin.tables for handler in table.handlers]
    hooks.extend(by_admin)
    if switch := find_switch(context, layers, flags):
        first = next((entry.file for entry in hooks.entries if not entry.off), "")
        hooks.switch_off(replace(switch, file=switch.file or first), lambda handler: handler not in spared)
    restrict(hooks, context, layers)
    hooks.rules += (rule for layer in layers for rule in layer.listed_rules())
    _add_misplaced(hooks, context, settings)
    return hooks.config()


def other_commands(context: AgentContext) -> list[HookEntry]:
    layers, entries = read_layers(context, recorded_flags(context)), []
    for name in NOT_HOOKS:
        file, value = in_force(layers, key := name[0].lower() + name[1:])
        if file and (command := text_at(value, "command")):
            entries.append(HookEntry(name, command, str(file.path), file.document.line(key), file.scope))
    return entries


def _add_misplaced(hooks: LoadedHooks, context: AgentContext, settings: ClaudeSettings) -> None:
    """Add the hooks of files that the agent does not read."""
    user, project, live = config_folder(context), Path(context.project), settings.entries
    candidates = {project / ".claude" / name: "project" for name in _UNREAD}
    candidates |= {project / name: "project" for name in (".claude.json", "claude.json")}
    candidates |= {user / name: "user" for name in (*_UNREAD, "settings.local.json")}
    candidates |= {project / ".claude" / f"hooks.{suffix}": "project" for suffix in ("yaml", "yml", "toml")}
    for each in settings.present:
        hooks.issues += nested_hooks(str(each.path), each.document, live, "Claude Code")
    for path, other in () if live else hook_files(project / ".claude", _OTHER_NAMES):
        if path not in candidates and path not in settings.files:
            hooks.issues += stray_hooks(str(path), other, ("hooks",), (), _NOT_READ, _move_to(context, "project"))
    for path, scope in candidates.items():
        if path not in settings.files and (path.name != ".claude.json" or str(project) != context.env.get("HOME")):
            _add_unread(hooks, path, scope, live, _move_to(context, scope))


def _add_unread(hooks: LoadedHooks, path: Path, scope: str, live: list[HookEntry], fix: str) -> None:
    hooks.files.append(path)
    if not (file := json_file(path, scope)) or not file.members():
        hooks.issues += unparsed_hooks(path, live, _NOT_READ, fix) if "hooks" in path.name else ()
        return
    table = file.table(TABLE_RULES) if "hooks" in file.members() else file.bare_events(TABLE_RULES)
    # Installers often leave the file that they copied hooks from.
    running = " ".join(entry.text for entry in live)
    lost = HookTable([each for each in table.handlers if not runs_elsewhere(each.entry.command, running)])
    if not table.entries:
        fix += ' Write each as "EVENT": [{"hooks": [{"type": "command", "command": "…"}]}].'
        hooks.issues += stray_hooks(str(path), file.document, hooks_key(path.name, file.get()), live, _NOT_READ, fix)
    elif lost.entries and not any("CLAUDE_PLUGIN_ROOT" in entry.command for entry in lost.entries):
        issue = ConfigIssue(ConfigIssueKind.WRONG_FILE, _NOT_READ, fix, str(path), lost.entries[0].line)
        hooks.tables.append(lost.revise(lambda _: {"off": None}).skip(issue))
        hooks.issues += (
            replace(each, message=f"{each.message}, which will matter once the hooks are moved", hooks_off=0)
            for each in table.issues
            if each.kind in (ConfigIssueKind.BAD_SHAPE, ConfigIssueKind.UNKNOWN_EVENT) and "hooks" in file.members()
        )


def _move_to(context: AgentContext, scope: str) -> str:
    return f'Move the hooks under "hooks" in {settings_path(context, scope)}.'
