"""Where Copilot CLI keeps its settings, and which plugins it loads."""

import os
import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from hookwhy.agents.common.checkouts import repository_root
from hookwhy.agents.common.fields import list_at, members_at, text_at
from hookwhy.agents.common.hook_files import recorded_arguments
from hookwhy.agents.configured import Plugin
from hookwhy.agents.copilot import events, marketplaces
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import JsonDocument, json_in, read_json

POLICY_FOLDER = Path("/etc/github-copilot/policy.d")
_OWN_MANIFESTS = (".plugin/plugin.json", "plugin.json", ".github/plugin/plugin.json")
MANIFESTS = (*_OWN_MANIFESTS, ".claude-plugin/plugin.json")
CLAUDE_FILES = {".claude/settings.json": "project", ".claude/settings.local.json": "local"}
OWN_FILES = {".github/copilot/settings.json": "project", ".github/copilot/settings.local.json": "local"}
PLUGIN_FLAG = "--plugin-dir"
PROMPT_FLAGS = ("-p", "--prompt")
UNREAD = (".github/hooks.json", ".github/copilot/hooks.json", ".copilot/hooks.json")  # in a project


def user_folder(context: AgentContext) -> Path:
    return Path(events.user_folder(context.env))


def project_root(context: AgentContext) -> Path:
    return repository_root(context) or Path(context.project)


def skips_project(context: AgentContext) -> bool:
    """Whether this is a session with -p in a folder that is not trusted. A worktree may have another folder's trust."""
    root = Path(os.path.realpath(project_root(context)))
    is_waived = any(context.env.get(name, "").lower() == "true" for name in events.TRUST_VARIABLES)
    if PROMPT_FLAGS[0] not in recorded_arguments(context) or is_waived or os.path.isfile(root / ".git"):
        return False
    state = json_in(user_folder(context) / "config.json")
    named = (each for key in ("trustedFolders", "trusted_folders") for each in list_at(state, key))
    folders = (Path(os.path.realpath(each)) for each in named if isinstance(each, str) and "\0" not in each)
    return not any(root.is_relative_to(each) or each.is_relative_to(root) for each in folders)


def is_in_use(context: AgentContext) -> bool:
    root = project_root(context)
    signs = (
        user_folder(context),
        *(root / ".github" / name for name in ("hooks", "copilot", "mcp.json", "hooks.json")),
    )
    return any(map(os.path.exists, signs)) or bool(
        is_own_marketplace(Path(context.project))
        or checkout_plugins(context)
        or shutil.which("copilot", path=context.env.get("PATH", ""))
    )


def manifest_in(root: Path, names: tuple[str, ...] = MANIFESTS) -> tuple[Path, JsonDocument] | None:
    found = ((root / name, read_json(root / name)) for name in names)
    return next(((path, document) for path, document in found if document and text_at(document.value, "name")), None)


def plugin_at(root: Path, names: tuple[str, ...] = MANIFESTS) -> list[Plugin]:
    value = (found := manifest_in(root, names)) and found[1].value
    return [Plugin(text_at(value, "name") or root.name, root, version=text_at(value, "version"))] if found else []


def _listed(name: str, root: Path) -> Plugin:
    """A plugin that a marketplace lists needs no manifest."""
    found = manifest_in(root)
    return Plugin(name, root, version=text_at(found and found[1].value, "version"))


def is_own_marketplace(folder: Path) -> bool:
    """It can also install Claude Code's plugins, but only its own files show that the author means it to."""
    has_own_file = any(os.path.isfile(folder / name) for name in marketplaces.OWN_FILES)
    roots = marketplaces.plugin_folders(folder).values() if os.path.isfile(folder / "marketplace.json") else ()
    return has_own_file or any(manifest_in(root, _OWN_MANIFESTS) for root in roots)


def checkout_plugins(context: AgentContext) -> list[Plugin]:
    folder = Path(context.project)
    listed = marketplaces.plugin_folders(folder) if is_own_marketplace(folder) else {}
    found = (*(_listed(*each) for each in listed.items()), *plugin_at(folder, _OWN_MANIFESTS))
    return list({plugin.root: plugin for plugin in found}.values())


def flag_words(argv: Sequence[str]) -> list[str]:
    return [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]


def source_flags(argv: Sequence[str], folder: str) -> list[str]:
    """The flags of a command line that add plugins, with absolute paths."""
    named = [value for flag, value in pairwise(flag_words(argv)) if flag == PLUGIN_FLAG]
    return [word for each in named for word in (PLUGIN_FLAG, os.path.join(folder, each))]


def plugins(context: AgentContext, consulted: list[Path]) -> list[Plugin]:
    """The installed plugins that are enabled, and those of the command line."""
    consulted.append(path := user_folder(context) / "config.json")
    files = [user_folder(context) / "settings.json", *(project_root(context) / n for n in CLAUDE_FILES | OWN_FILES)]
    settings = [json_in(file) for file in files]
    found: list[Plugin] = []
    switches, known = (
        {name: value for each in settings for name, value in members_at(each, key).items()}
        for key in ("enabledPlugins", "extraKnownMarketplaces")
    )
    for source, place in known.items():  # a plugin of a marketplace in a folder is not copied, and runs in place
        if text_at(place, "source", "source") == "directory" and (folder := text_at(place, "source", "path")):
            listed = marketplaces.plugin_folders(project_root(context) / folder).items()
            found += (_listed(name, root) for name, root in listed if switches.get(f"{name}@{source}") is True)
    in_place = {plugin.name for plugin in found}
    for each in list_at(json_in(path), "installedPlugins"):
        name, root, origin = (text_at(each, key) for key in ("name", "cache_path", "marketplace"))
        switch = switches.get(f"{name}@{origin}" if origin else name or "")
        if name and root and name not in in_place and (each.get("enabled") if switch is None else switch):
            found.append(Plugin(name, Path(root), version=text_at(each, "version")))
    folders = [folder for flag, folder in pairwise(recorded_arguments(context)) if flag == PLUGIN_FLAG]
    return found + [plugin for folder in folders for plugin in plugin_at(Path(folder))]
