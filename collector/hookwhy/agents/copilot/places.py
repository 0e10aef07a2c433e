"""Where Copilot CLI keeps its settings, and which plugins it loads."""

import os
import shutil
from itertools import pairwise
from pathlib import Path

from hookwhy.agents.common.checkouts import listed_folders, repository_root
from hookwhy.agents.common.fields import list_at, text_at, value_at
from hookwhy.agents.common.hook_files import recorded_arguments
from hookwhy.agents.configured import Plugin
from hookwhy.agents.copilot import events
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import JsonDocument, json_in, read_json

POLICY_FOLDER = Path("/etc/github-copilot/policy.d")
_OWN_MANIFESTS = (".plugin/plugin.json", "plugin.json", ".github/plugin/plugin.json")
MANIFESTS = (*_OWN_MANIFESTS, ".claude-plugin/plugin.json")
_OWN_MARKETPLACES = (".plugin/marketplace.json", ".github/plugin/marketplace.json")
PLUGIN_FLAG = "--plugin-dir"
UNREAD = (".github/hooks.json", ".github/copilot/hooks.json", ".copilot/hooks.json")  # in a project


def user_folder(context: AgentContext) -> Path:
    return Path(events.user_folder(context.env))


def project_root(context: AgentContext) -> Path:
    return repository_root(context) or Path(context.project)


def is_in_use(context: AgentContext) -> bool:
    root = project_root(context)
    signs = (
        user_folder(context),
        *(root / ".github" / name for name in ("hooks", "copilot", "mcp.json", "hooks.json")),
    )
    return any(map(os.path.exists, signs)) or bool(
        checkout_plugins(context) or shutil.which("copilot", path=context.env.get("PATH", ""))
    )


def manifest_in(root: Path, names: tuple[str, ...] = MANIFESTS) -> tuple[Path, JsonDocument] | None:
    found = ((root / name, read_json(root / name)) for name in names)
    return next(((path, document) for path, document in found if document and text_at(document.value, "name")), None)


def plugin_at(root: Path, names: tuple[str, ...] = MANIFESTS) -> list[Plugin]:
    value = (found := manifest_in(root, names)) and found[1].value
    return [Plugin(text_at(value, "name") or root.name, root, version=text_at(value, "version"))] if found else []


def checkout_plugins(context: AgentContext) -> list[Plugin]:
    """It can also install a Claude Code plugin, but only its own files show that the author means it to."""
    folder = Path(context.project)
    listed = (plugin for root in listed_folders(folder, *_OWN_MARKETPLACES) for plugin in plugin_at(root))
    return list(dict.fromkeys((*plugin_at(folder, _OWN_MANIFESTS), *listed)))


def plugins(context: AgentContext, consulted: list[Path]) -> list[Plugin]:
    """The installed plugins that are enabled, and those of the command line."""
    consulted.append(path := user_folder(context) / "config.json")
    settings, found = json_in(user_folder(context) / "settings.json"), []
    for each in list_at(json_in(path), "installedPlugins"):
        name, root, source = (text_at(each, key) for key in ("name", "cache_path", "marketplace"))
        switch = value_at(settings, "enabledPlugins", f"{name}@{source}" if source else name or "")
        if name and root and (each.get("enabled") if switch is None else switch):
            found.append(Plugin(name, Path(root), version=text_at(each, "version")))
    folders = [folder for flag, folder in pairwise(recorded_arguments(context)) if flag == PLUGIN_FLAG]
    return found + [plugin for folder in folders for plugin in plugin_at(Path(folder))]
