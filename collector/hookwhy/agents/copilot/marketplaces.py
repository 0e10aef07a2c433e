"""A marketplace in a folder, as Copilot CLI reads it: where its plugins are, and what it rejects or ignores."""

import os
from collections.abc import Iterator
from pathlib import Path

from hookwhy.agents.common.fields import list_at, text_at, value_at
from hookwhy.agents.common.hook_files import SettingsFile, settings_file
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind

OWN_FILES = (".plugin/marketplace.json", ".github/plugin/marketplace.json")  # no other agent reads these
_FILES = ("marketplace.json", *OWN_FILES, ".claude-plugin/marketplace.json")
HOOK_FILES = ("hooks.json", "hooks/hooks.json")  # of a plugin whose manifest names none


def marketplace_in(folder: Path) -> SettingsFile | None:
    """It reads only the first of its files that is there."""
    return next(filter(None, (settings_file(folder / name, "plugin") for name in _FILES)), None)


def plugin_folders(folder: Path) -> dict[str, Path]:
    """By the names that the marketplace gives them."""
    file = marketplace_in(folder)
    return {name: root for _, name, root in _local_entries(file, folder)} if file else {}


def marketplace_issues(folder: Path) -> Iterator[ConfigIssue]:
    if not (file := marketplace_in(folder)):
        return
    if issue := file.unreadable():
        yield issue
    elif file.get("owner") is None:
        cause = 'there is no "owner", so Copilot CLI does not add this marketplace'
        yield file.issue(ConfigIssueKind.BAD_SHAPE, cause, 'Add "owner": {"name": "…"}.')
    for index, _, root in _local_entries(file, folder):
        if not os.path.isdir(root):
            cause = f"the plugin's folder, {os.path.relpath(root, folder)}, does not exist"
            fix = 'Correct "source", which starts from the marketplace\'s folder and its "pluginRoot".'
            yield file.issue(ConfigIssueKind.BAD_SHAPE, cause, fix, "plugins", index, "source")
        named = value_at(file.get("plugins"), index, "hooks")
        if named and os.path.normpath(str(named)) not in HOOK_FILES and file.path.parent.name != ".claude-plugin":
            cause = 'Copilot CLI ignores "hooks" in the entry of a marketplace'
            fix = "Put it in the plugin's plugin.json, if it is not there too."
            yield file.issue(ConfigIssueKind.IGNORED_KEY, cause, fix, "plugins", index, "hooks")


def _local_entries(file: SettingsFile, folder: Path) -> Iterator[tuple[int, str, Path]]:
    """A "source" that is an object names another repository. "pluginRoot" applies even after `./`."""
    base = folder / (text_at(file.get("metadata"), "pluginRoot") or "")
    for index, entry in enumerate(list_at(file.get("plugins"))):
        if (name := text_at(entry, "name")) and (source := text_at(entry, "source")) and "://" not in source:
            yield index, name, Path(os.path.normpath(base / source))
