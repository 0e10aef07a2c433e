"""Read Claude Code's settings files, and detect what makes it ignore one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import field
from pathlib import Path

from hookwhy.agents.claude import places
from hookwhy.agents.claude.closed_sets import SETS
from hookwhy.agents.claude.events import EVENTS
from hookwhy.agents.claude.flags import ClaudeFlag, is_inline, values
from hookwhy.agents.claude.tables import GUARDS, json_file, outside_hooks, table_at
from hookwhy.agents.common import value_types as shapes
from hookwhy.agents.common.fields import text_at, value_at
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, list_folder
from hookwhy.agents.common.hook_table import HookTable
from hookwhy.agents.common.ignored_keys import nearest_key
from hookwhy.agents.common.value_types import ValueType, one_of, type_mismatch
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import parse_json
from hookwhy.settings.source import FormatIssue
from hookwhy.util.classes import dataclass

PREFIX_VARIABLE = "CLAUDE_CODE_SHELL_PREFIX"
_INLINE = Path("--settings")  # stands for JSON on the command line
# With any of these the agent does not use Anthropic's server, nor the settings that an organisation keeps there.
_OTHER_PROVIDERS = ("ANTHROPIC_BASE_URL", *(f"CLAUDE_CODE_USE_{name}" for name in ("BEDROCK", "VERTEX", "FOUNDRY")))
_COMMAND = ValueType(
    'an object with "type": "command" and a "command"',
    lambda value: value_at(value, "type") == "command" and isinstance(value.get("command"), str),
)
_PLUGINS = ValueType(
    "an object of true and false values",
    lambda value: isinstance(value, dict) and all(isinstance(item, bool | list) for item in value.values()),
)
_MODES = one_of("default", "manual", "acceptEdits", "auto", "bypassPermissions", "dontAsk", "plan")
_FLAGS = (
    *("disableAllHooks", "includeCoAuthoredBy", "enableAllProjectMcpServers"),
    *("alwaysThinkingEnabled", "respectGitignore", "spinnerTipsEnabled"),
)
# Other settings whose wrong type was seen to cost the whole file. The agent has many more.
_OTHER_SETTINGS: dict[tuple[str, ...], ValueType] = {
    **{(key,): shapes.TEXT for key in ("model", "apiKeyHelper", "outputStyle", "language", "agent")},
    **{(key,): shapes.FLAG for key in _FLAGS},
    **{(key,): shapes.OBJECT for key in ("env", "permissions", "sandbox")},
    **{("permissions", key): shapes.LIST for key in ("allow", "deny", "ask", "additionalDirectories")},
    ("sandbox", "enabled"): shapes.FLAG,
    ("attribution", "commit"): shapes.TEXT,
    ("permissions", "defaultMode"): _MODES,
    ("cleanupPeriodDays",): shapes.POSITIVE,
    ("statusLine",): _COMMAND,
    ("statusLine", "padding"): ValueType("a number", shapes.is_number),
    ("fileSuggestion",): _COMMAND,
    ("enabledPlugins",): _PLUGINS,
}


@dataclass
class ClaudeSettings(LoadedHooks):
    """The hooks of the settings files alone. Each list has the lowest precedence first."""

    present: list[SettingsFile] = field(default_factory=list)  # one for each of `tables`
    layers: list[SettingsFile] = field(default_factory=list)  # those that the agent does not ignore


def read_settings(context: AgentContext, flags: Sequence[ClaudeFlag] = ()) -> ClaudeSettings:
    found = ClaudeSettings()
    for scope, path in _sources(context, flags):
        if path in found.files:  # in the home folder, the user's file is the project's too
            continue
        found.files.append(path)
        inline = parse_json(values(flags, "--settings")[-1]) if path is _INLINE else None
        if not (file := SettingsFile(path, scope, inline) if inline else json_file(path, scope)):
            continue
        table = _table(file)
        if flag := _excluding_flag(scope, flags):
            table = _excluded(table, flag)
        elif not table.dropped:
            found.layers.append(file)
        found.present.append(file)
        found.tables.append(table)
    return found


def read_layers(context: AgentContext, flags: Sequence[ClaudeFlag] = ()) -> list[SettingsFile]:
    return read_settings(context, flags).layers


def managed(layers: Sequence[SettingsFile]) -> list[SettingsFile]:
    return [layer for layer in layers if layer.scope == "managed"]


def _sources(context: AgentContext, flags: Sequence[ClaudeFlag]) -> Iterator[tuple[str, Path]]:
    for scope in ("user", "project", "local"):
        yield scope, places.settings_path(context, scope)
    if shared := places.shared_local_settings(context):
        yield "local", shared
    for value in values(flags, "--settings")[-1:]:
        yield "flag", _INLINE if is_inline(value) else Path(context.project, value)
    yield "managed", places.MANAGED_FOLDER / "managed-settings.json"
    for file in list_folder(places.MANAGED_FOLDER / "managed-settings.d"):
        if file.suffix == ".json" and not file.name.startswith("."):
            yield "managed", file
    if not any(map(context.env.get, _OTHER_PROVIDERS)):
        yield "managed", places.config_folder(context) / "remote-settings.json"  # the agent's copy of the server's


def _excluding_flag(scope: str, flags: Sequence[ClaudeFlag]) -> str | None:
    if scope in ("flag", "managed"):
        return None
    if values(flags, "--restricted"):
        return "--restricted"
    chosen = values(flags, "--setting-sources")
    return "--setting-sources" if chosen and scope not in map(str.strip, chosen[-1].split(",")) else None


def _excluded(table: HookTable, flag: str) -> HookTable:
    why = f"the agent was started with {flag}, which leaves this file out"
    return HookTable(table.handlers).revise(lambda _: {"off": why})


def _table(file: SettingsFile) -> HookTable:
    table = table_at(file, "hooks")
    is_empty = any(issue.kind is FormatIssue.EMPTY for issue in file.document.issues)
    if not (table.dropped or is_empty):
        for issue in _other_issues(file):
            table.drop(issue)
    table.issues += [*(() if table.dropped else _ignored_keys(file)), *_ignored_once(table), *_unexpanded_path(file)]
    return table


def _other_issues(file: SettingsFile) -> Iterator[ConfigIssue]:
    """What makes the agent ignore the whole file, besides its hooks."""
    kind = ConfigIssueKind.BAD_SHAPE
    if not isinstance(file.get(), dict):
        yield ConfigIssue(kind, "it is not a JSON object", "Put the settings inside { }.", str(file.path), 1)
    for path, shape in _OTHER_SETTINGS.items():
        if path[-1] in file.members(*path[:-1]) and not shape.accepts(file.get(*path)):
            yield file.issue(kind, *type_mismatch(".".join(path), file.get(*path), shape), *path)
    yield from (outside_hooks(file, event) for event in GUARDS if file.get(event))


def _ignored_keys(file: SettingsFile) -> Iterator[ConfigIssue]:
    """The agent gains settings all the time, so only an event or an evident misspelling of a real key is reported."""
    settings, known = file.members(), SETS.settings_keys or frozenset()
    yield from (outside_hooks(file, key) for key in settings if key in EVENTS)
    for key, value in settings.items():
        if key in known or not (meant := nearest_key(key, known)) or meant in settings:
            continue
        if key.lower() == meant.lower() or _OTHER_SETTINGS.get((meant,), shapes.ANYTHING).accepts(value):
            cause = f'Claude Code ignores the key "{key[:40]}"'
            yield file.issue(ConfigIssueKind.IGNORED_KEY, cause, f'Write "{meant}".', key)


def _unexpanded_path(file: SettingsFile) -> Iterator[ConfigIssue]:
    if re.search(r"\$\{?PATH\b", text_at(file.get(), "env", "PATH") or ""):
        cause = 'Claude Code expands no variable in "env", so hooks lose every folder that `$PATH` stands for'
        yield file.issue(ConfigIssueKind.BAD_SHAPE, cause, "Write the folders out in full.", "env", "PATH")


def _ignored_once(table: HookTable) -> Iterator[ConfigIssue]:
    cause = 'Claude Code ignores "once" in a settings file, so the hook runs every time'
    fix = "Remove it, and have the hook keep a marker file for the payload's `session_id`."
    for entry in table.entries:
        if entry.options.get("once") is True:
            yield ConfigIssue(ConfigIssueKind.IGNORED_KEY, cause, fix, entry.file, entry.line)
