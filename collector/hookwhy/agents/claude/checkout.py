"""The hooks of a plugin, or of a marketplace's plugins, read from their source folder."""

import os
import re
from pathlib import Path

from hookwhy.agents.claude.marketplaces import entries_in
from hookwhy.agents.claude.plugins import MANIFEST, ClaudePlugin, plugin_hooks
from hookwhy.agents.claude.skills import read_skills
from hookwhy.agents.claude.tables import TOLERATED
from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.hook_files import LoadedHooks, list_folder, settings_file
from hookwhy.agents.common.stray_hooks import unread_in_plugin
from hookwhy.agents.configured import ConfigIssueKind, HookConfig
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import json_in
from hookwhy.settings.source import read_source

_IS_FOR_CLAUDE = re.compile(r"CLAUDE_PLUGIN_ROOT(?!=)|claude-code-settings\.json")  # a plugin needs no manifest


def checkout_plugins(context: AgentContext) -> list[ClaudePlugin]:
    folder = Path(context.project)
    listed = [(entry.root, entry) for entry in entries_in(folder, is_local=True) if entry.root]
    hooks = read_source(folder / "hooks" / "hooks.json")
    is_plugin = os.path.isfile(folder / MANIFEST) or bool(hooks and _IS_FOR_CLAUDE.search(hooks.text))
    is_unlisted = is_plugin and all(root != folder for root, _ in listed)
    plugins = []
    below = () if listed or is_plugin else (folder / "plugin", *list_folder(folder / "plugins"))
    unlisted = [folder] if is_unlisted else [root for root in below if os.path.isfile(root / MANIFEST)]
    for root, entry in [*listed, *((root, None) for root in unlisted)]:
        own, in_marketplace = json_in(root / MANIFEST), entry and entry.value
        name = text_at(in_marketplace, "name") or text_at(own, "name") or root.name
        version = text_at(own, "version") or text_at(in_marketplace, "version")
        plugins.append(ClaudePlugin(f"{name}@inline", root, version=version, listed=entry))
    return plugins


def load_checkout(context: AgentContext) -> HookConfig:
    folder, plugins = Path(context.project), checkout_plugins(context)
    loaded, marketplace = LoadedHooks(), settings_file(folder / MANIFEST.with_name("marketplace.json"), "plugin")
    loaded.issues += filter(None, [marketplace.unreadable(*TOLERATED)] if marketplace else ())
    absent = (plugin.listed for plugin in plugins if plugin.listed and not os.path.isdir(plugin.root))
    for entry in (each for each in absent if each.value["source"].startswith(".")):
        cause = f"the plugin's folder, {entry.value['source']}, does not exist"
        fix = 'Correct "source", which starts from the folder that has .claude-plugin.'
        loaded.issues.append(entry.file.issue(ConfigIssueKind.BAD_SHAPE, cause, fix, "plugins", entry.index, "source"))
    for plugin in plugins:
        own_hooks = plugin_hooks(plugin)
        if not (own_hooks.entries or own_hooks.config().issues):
            own_hooks.issues += unread_in_plugin(plugin.root, "Claude Code")
        loaded.extend(own_hooks)
    read_skills(loaded, [], [plugin.root for plugin in plugins])
    return loaded.config()
