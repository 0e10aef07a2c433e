"""The values in a plugin's manifest, or in its marketplace entry, that keep Claude Code from loading the plugin."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hookwhy.agents.claude.tables import TOLERATED
from hookwhy.agents.common.fields import as_list, members_at, text_at
from hookwhy.agents.common.hook_files import SettingsFile
from hookwhy.agents.common.value_types import FLAG, LIST, OBJECT, TEXT, TEXTS, ValueType, one_of
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.settings.source import FormatIssue, KeyPath
from hookwhy.util.text import one_line


def _paths(ending: str = "", inline: bool = False, also: str = "(?!)") -> ValueType:
    """One path or a list of them. With `inline`, an object may stand for one, and so may what `also` matches."""

    def is_right(item: Any) -> bool:
        if isinstance(item, str):
            return bool(re.fullmatch(also, item)) or (item.startswith("./") and item.endswith(ending))
        return inline and isinstance(item, dict)

    what = f"paths of {ending} files" if ending else "paths"
    words = f"one or more {what} that start with ./{', or an object' * inline}"
    return ValueType(words, lambda value: value is not None and all(map(is_right, as_list(value))))


def _is_commands(value: Any) -> bool:
    return all(map(OBJECT.accepts, value.values())) if isinstance(value, dict) else _PATHS.accepts(value)


def _is_dependency(item: Any) -> bool:
    return isinstance(item, dict) or (isinstance(item, str) and not re.search(r"[\s<>=]", item.partition("@")[0]))


_PATHS, HOOK_FILES = _paths(), _paths(".json", inline=True)
# Those that were seen to cost the plugin.
_OF_BOTH = {
    "version": TEXT,
    "agents": _paths(".md"),
    "commands": ValueType(_PATHS.words, _is_commands),
    "skills": _paths(also=r"\."),
    "outputStyles": _PATHS,
    "dependencies": ValueType(
        "a list of other plugins' names", lambda value: LIST.accepts(value) and all(map(_is_dependency, value))
    ),
    "mcpServers": _paths(".json", inline=True, also=r"https?://.*|\./.*\.(?:mcpb|dxt)"),
    "lspServers": _paths(".json", inline=True),
    "userConfig": OBJECT,
}
_OF_A_MANIFEST = {
    "name": ValueType("a name with no spaces", lambda value: TEXT.accepts(value) and value and " " not in value),
    **_OF_BOTH,
    "hooks": HOOK_FILES,
    "monitors": _paths(".json", inline=True),
    "settings": OBJECT,
}
# In a manifest, the agent ignores a wrong value of these.
_OF_AN_ENTRY = {
    **_OF_BOTH,
    **dict.fromkeys(("description", "category", "license", "repository"), TEXT),
    **dict.fromkeys(("keywords", "tags"), TEXTS),
    "author": ValueType('an object with a "name"', lambda value: text_at(value, "name") is not None),
    "homepage": ValueType("a URL", lambda value: TEXT.accepts(value) and ":" in value),
    "strict": FLAG,
}
_SOURCE = ValueType("a path that starts with ./", lambda value: not TEXT.accepts(value) or value[:2] in (".", "./"))
_NEEDED_BY_AN_OPTION = {
    "type": one_of("string", "number", "boolean", "directory", "file"),
    "title": TEXT,
    "description": TEXT,
}
_OF_AN_OPTION = (*_NEEDED_BY_AN_OPTION, "required", "default", "multiple", "sensitive", "min", "max", "options")


def fatal_issue(manifest: SettingsFile) -> ConfigIssue | None:
    result = ", so the plugin does not load"
    if issue := manifest.unreadable(*(each for each in TOLERATED if each is not FormatIssue.EMPTY), consequence=result):
        return issue
    if not isinstance(manifest.get(), dict):
        return manifest.issue(ConfigIssueKind.BAD_SHAPE, f"it is not an object{result}", 'Write {"name": "…"}.')
    return _wrong_values(manifest, (), _OF_A_MANIFEST, result)


def entry_issue(marketplace: SettingsFile, key: KeyPath) -> ConfigIssue | None:
    shapes = _OF_AN_ENTRY if marketplace.get("metadata", "pluginRoot") else _OF_AN_ENTRY | {"source": _SOURCE}
    return _wrong_values(marketplace, key, shapes, ", so the plugin cannot be loaded from this marketplace")


def _wrong_values(file: SettingsFile, at: KeyPath, shapes: Mapping[str, ValueType], result: str) -> ConfigIssue | None:
    members = {"name": None} | file.members(*at)
    wrong = [key for key, shape in shapes.items() if key in members and not shape.accepts(members[key])]
    fixes = [f'Make "{key}" {shapes[key].words}.' for key in wrong]
    if of_options := list(_option_fixes(members.get("userConfig"))):
        wrong, fixes = (
            [*wrong, "userConfig"],
            [*fixes, *of_options[:3], *["Do likewise for the rest."][: len(of_options) > 3]],
        )
    if not wrong:
        return None
    keys = " and ".join(f'"{key}"' for key in wrong)
    cause = f"Claude Code does not accept the value of {keys}{result}"
    return file.issue(ConfigIssueKind.BAD_SHAPE, cause, " ".join(fixes), *at, wrong[0])


def _option_fixes(options: object) -> Iterator[str]:
    for key, value in members_at(options).items():
        name, option = f'"{one_line(key, 40)}"', members_at(value)
        if not re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII):
            yield f"Rename {name}: a name has only letters, digits and `_`, and starts with no digit."
        for needed, shape in _NEEDED_BY_AN_OPTION.items():
            if not shape.accepts(option.get(needed)):
                yield f'Give {name} a "{needed}" that is {shape.words}.'
        for extra, item in option.items():
            if extra not in _OF_AN_OPTION or (item is None and extra not in _NEEDED_BY_AN_OPTION):
                yield f'Remove "{one_line(extra, 40)}" from {name}.'
        if "options" in option and "default" not in option and option.get("required") is not True:
            yield f'Give {name} a "default" that is one of its "options".'
