"""A plugin's entry in its marketplace: where it puts the plugin, and the hooks that it declares."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.claude.manifest import entry_issue
from hookwhy.agents.claude.tables import GUARDS, json_file, table_at
from hookwhy.agents.common.fields import list_at, object_at, text_at, value_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile
from hookwhy.agents.common.hook_table import HookTable
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.model.hooks import Json
from hookwhy.util.classes import dataclass

_COMPONENTS = ("commands", "agents", "skills", "hooks", "outputStyles", "themes", "syntaxHighlighting")
_OF_A_WRONG_HOOK = (ConfigIssueKind.BAD_SHAPE, ConfigIssueKind.UNKNOWN_EVENT)


@dataclass(frozen=True)
class MarketplaceEntry:
    file: SettingsFile
    index: int
    value: Json
    root: Path | None  # a plugin from a marketplace on this disk runs where it is, not from the installed copy

    @property
    def fatal_issue(self) -> ConfigIssue | None:
        """The agent sets aside an entry with any wrong value. A copy that was installed earlier still runs."""
        key = ("plugins", self.index)
        issues = table_at(self.file, *key, "hooks").issues if isinstance(self.value.get("hooks"), dict) else []
        if wrong := next((each for each in issues if each.kind in _OF_A_WRONG_HOOK), None):
            cause = f"{wrong.message}, so the plugin cannot be loaded from this marketplace"
            return replace(wrong, message=cause, hooks_off=0)
        return entry_issue(self.file, key)


def marketplace_entries(known: Json, enabled: Mapping[str, object]) -> dict[str, MarketplaceEntry]:
    """Return the entries of the `enabled` plugins by `NAME@MARKETPLACE`. `known` is the list of marketplaces."""
    found = {}
    for name in {key.rpartition("@")[2] for key in enabled}:
        if folder := text_at(known, name, "installLocation"):
            for entry in entries_in(Path(folder), text_at(known, name, "source", "source") == "directory"):
                if (key := f"{text_at(entry.value, 'name')}@{name}") in enabled:
                    found[key] = entry
    return found


def entries_in(folder: Path, is_local: bool) -> Iterator[MarketplaceEntry]:
    if not (file := json_file(folder / ".claude-plugin" / "marketplace.json", "plugin")):
        return
    for index, item in enumerate(list_at(file.get(), "plugins")):
        if object_at(item):
            source = text_at(item, "source") if is_local else None
            base = "" if (source or ".").startswith(".") else text_at(file.get(), "metadata", "pluginRoot") or ""
            root = Path(os.path.normpath(folder / base / source)) if source else None
            yield MarketplaceEntry(file, index, item, root)


def add_entry_hooks(hooks: LoadedHooks, entry: MarketplaceEntry, root: Path, has_manifest: bool) -> None:
    """Add the entry's hooks to the plugin's own. For each event that it names, they replace the plugin's."""
    file, key = replace(entry.file, plugin_root=root), ("plugins", entry.index, "hooks")
    hooks.files.append(file.path)
    declared = file.get(*key)
    if fatal := entry.fatal_issue:
        hooks.tables.append(HookTable(table_at(file, *key).handlers))
        hooks.switch_off(fatal, always=isinstance(declared, dict))
        return
    if isinstance(declared, dict):
        cause = "the plugin's marketplace entry has hooks for the same event, and they replace the plugin's own"
        issue = file.issue(ConfigIssueKind.SHADOWED, cause, "Declare an event's hooks in one of the two.", *key)
        hooks.switch_off(issue, lambda each: each.entry.event in declared)
        hooks.tables.append(table_at(file, *key))
    elif declared:
        cause = 'a marketplace entry\'s "hooks" has to be an object'
        issue = file.issue(ConfigIssueKind.BAD_SHAPE, cause, "Move the hooks to the plugin's hooks/hooks.json.", *key)
        has_guard = any(value_at(each, event) for each in list_at(declared) for event in GUARDS)
        hooks.switch_off(issue, lambda _: has_guard, always=True)  # a guard that cannot load costs the whole plugin
    if has_manifest and entry.value.get("strict") is False and entry.value.keys() & _COMPONENTS:
        cause = 'the plugin has a plugin.json, and its marketplace entry has "strict": false and components of its own'
        hooks.switch_off(file.issue(ConfigIssueKind.BAD_SHAPE, cause, 'Remove "strict": false from the entry.', *key))
