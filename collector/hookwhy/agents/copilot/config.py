"""Copilot CLI's hooks, from its hook files, its settings, Claude Code's project settings and its plugins."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.common.fields import members_at, object_at, text_at
from hookwhy.agents.common.flat_table import as_groups
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile, list_folder, settings_file
from hookwhy.agents.common.hook_table import Handler, HookTable, TableRules
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.common.value_types import POSITIVE, TEXT_TABLE
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, HookConfig, Plugin
from hookwhy.agents.copilot import places
from hookwhy.agents.copilot.closed_sets import SETS
from hookwhy.agents.copilot.events import EVENTS, TRUST_VARIABLES
from hookwhy.agents.copilot.marketplaces import HOOK_FILES, marketplace_issues
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.settings.source import FormatIssue

COMMAND_KEYS = ("bash", "command")
_FILE_RULES = TableRules(
    events=EVENTS,
    types={"command": ("command",), "http": ("url",), "prompt": ("prompt",)},
    shapes={"timeoutSec": POSITIVE, "timeout": POSITIVE, "env": TEXT_TABLE},
    drops_file=lambda path, issue: len(path) < 2 and issue.kind is ConfigIssueKind.BAD_SHAPE,
    options=("cwd", "timeoutSec"),
    has_exec_form=True,
    needs_prelude=True,
)
# In a settings file, one handler that it does not accept disables all the others.
_SETTINGS_RULES = replace(_FILE_RULES, drops_file=lambda _, issue: issue.kind is ConfigIssueKind.BAD_SHAPE)
TOLERATED = (FormatIssue.DUPLICATE_KEY,)
TOLERATED_IN_SETTINGS = (*TOLERATED, FormatIssue.COMMENT)
ONLY_RUN = "hookwhy leaves that file as it is, so only `hookwhy run` records it"
_PROJECT_FILES = places.CLAUDE_FILES | places.OWN_FILES
_GROUP_IN_POLICY = 'a policy file takes no groups with "hooks"'
_MOST_DEPTH = 4


def load_checkout(context: AgentContext) -> HookConfig:
    hooks, folder = LoadedHooks(plugins=places.checkout_plugins(context)), Path(context.project)
    hooks.issues += marketplace_issues(folder) if places.is_own_marketplace(folder) else ()
    for plugin in hooks.plugins:
        _read_plugin(hooks, plugin)
    return hooks.config()


def read_hooks(context: AgentContext) -> LoadedHooks:
    """In the order that the agent runs them."""
    hooks, user, root = LoadedHooks(), places.user_folder(context), places.project_root(context)
    switches: list[ConfigIssue] = []
    for folder, scope, settings in (
        (places.POLICY_FOLDER, "managed", {}),
        (user / "hooks", "user", {user / "settings.json": "user"}),
        (root / ".github" / "hooks", "project", {root / name: s for name, s in _PROJECT_FILES.items()}),
    ):
        for path in hook_files_in(folder, hooks.files):
            _read_hook_file(hooks, settings_file(path, scope))
        for path, own_scope in settings.items():
            if file := hooks.open(path, own_scope):
                hooks.tables.append(_settings_table(file))
                switches += filter(None, [file.disables_all()])
    hooks.plugins = places.plugins(context, hooks.files)
    for plugin in hooks.plugins:
        _read_plugin(hooks, plugin)
    live = {entry.command for entry in hooks.entries}
    for path in dict.fromkeys((user / "hooks.json", *(root / name for name in places.UNREAD))):
        if file := hooks.open(path, "user" if path.parent == user else "project"):
            lost = HookTable([each for each in _table(file, _FILE_RULES).handlers if each.entry.command not in live])
            fix = f"Move it into {user / 'hooks' if path.parent == user else root / '.github' / 'hooks'}."
            issue = file.issue(ConfigIssueKind.WRONG_FILE, "Copilot CLI does not read this file", fix)
            hooks.tables += [lost.skip(issue)] if lost.entries else []
    for switch in switches:
        hooks.switch_off(switch, lambda handler: handler.entry.scope != "managed")
    if places.skips_project(context):
        cause = "with -p, a project's hooks run only in a trusted folder, and this one is not"
        fix = f"Start `copilot` here once and trust the folder, or set {TRUST_VARIABLES[0]}=true."
        issue = ConfigIssue(ConfigIssueKind.UNTRUSTED, cause, fix, str(user / "config.json"))
        hooks.switch_off(issue, lambda handler: handler.entry.scope in ("project", "local"))
    return hooks


def hook_files_in(folder: Path, consulted: list[Path], depth: int = _MOST_DEPTH) -> Iterator[Path]:
    consulted.append(folder)
    for path in list_folder(folder):
        if path.suffix == ".json":
            consulted.append(path)
            yield path
        elif depth and path.is_dir():
            yield from hook_files_in(path, consulted, depth - 1)


def _read_hook_file(hooks: LoadedHooks, file: SettingsFile | None) -> None:
    if not file:
        return
    # A plugin's file may hold keys for other agents.
    table = _table(file, _FILE_RULES if file.plugin_root else replace(_FILE_RULES, sets=SETS))
    if issue := file.unreadable(*TOLERATED):
        table.drop(issue)
    elif file.get("version") not in (None, 1):
        table.drop(file.issue(ConfigIssueKind.BAD_SHAPE, '"version" is not 1', 'Write "version": 1.', "version"))
    elif switch := file.disables_all():
        table.skip(switch)
    hooks.tables += [table, replace(file, plugin_root=None).events_outside_hooks(_FILE_RULES)]


def _read_plugin(hooks: LoadedHooks, plugin: Plugin) -> None:
    manifest_path, manifest = places.manifest_in(plugin.root) or (plugin.root / "plugin.json", None)
    hooks.files.append(manifest_path)
    if manifest and object_at(manifest.value, "hooks"):
        hooks.tables.append(_table(SettingsFile(manifest_path, "plugin", manifest, plugin.root), _FILE_RULES))
        return
    named = text_at(manifest and manifest.value, "hooks")
    paths = [plugin.root / name for name in ([named] if named else HOOK_FILES)]
    hooks.files += paths
    if path := next((path for path in paths if path.is_file()), None):
        _read_hook_file(hooks, settings_file(path, "plugin", plugin.root))


def _settings_table(file: SettingsFile) -> HookTable:
    is_claudes, table = file.path.parent.name == ".claude", _table(file, _SETTINGS_RULES)
    if is_claudes:  # an event that only Claude Code has is no issue there
        table.issues = [issue for issue in table.issues if issue.kind is not ConfigIssueKind.UNKNOWN_EVENT]
        table.handlers = [handler for handler in table.handlers if handler.entry.event in EVENTS]
        table.revise(lambda handler: {"unseen": handler.entry.unseen and ONLY_RUN})
    issue = file.unreadable(*(TOLERATED if is_claudes else TOLERATED_IN_SETTINGS))
    return table.drop(issue) if issue and (table.entries or not is_claudes) else table


def _table(file: SettingsFile, rules: TableRules) -> HookTable:
    written = file.get("hooks")
    table = read_table(as_groups(written, _usual_keys), file.origin("hooks"), rules).revise(_as_the_agent_reads_it)
    for handler in list(table.handlers):
        if issue := _refusal(handler, written):
            if rules is _SETTINGS_RULES or issue.message == _GROUP_IN_POLICY:
                table.drop(issue)
            else:
                table.skip(issue, lambda each: each is handler)
    return table


def _usual_keys(raw: Json) -> Json:
    """Its "args" belong to "exec" alone. With only "powershell", it starts that even where there is none."""
    usual = {"type": "command"} | {key: value for key, value in raw.items() if key != "args"}
    if key := next((key for key in COMMAND_KEYS if key in raw), None):
        return usual | {"command": raw[key]}
    if "exec" in raw:
        return usual | {"command": raw["exec"], "args": raw.get("args", [])}
    return usual | ({"command": "pwsh", "args": ["-Command", raw["powershell"]]} if "powershell" in raw else {})


def _as_the_agent_reads_it(handler: Handler) -> dict[str, object]:
    entry, seconds = handler.entry, handler.raw.get("timeoutSec")
    changes: dict[str, object] = (
        {"timeout_seconds": min(seconds, 1e12)} if POSITIVE.accepts(seconds) and seconds else {}
    )
    if entry.args is not None:
        changes["unseen"] = "it is started directly, with no shell"
    elif entry.plugin_root and entry.type == "command":
        changes["unseen"] = "it belongs to a plugin, whose hooks only `hookwhy run` records"
    return changes


def _refusal(handler: Handler, written: Json) -> ConfigIssue | None:
    entry = handler.entry
    if entry.off:
        return None
    is_grouped = "hooks" in members_at(written, entry.event, handler.group)
    if entry.type == "prompt" and entry.event.lower() != "sessionstart":
        cause = f"Copilot CLI has no hooks of type prompt on {entry.event}"
        fix = "Move it to a file that only its own agent reads."
    elif entry.scope == "managed" and is_grouped:
        is_started = entry.event[:1].isupper()  # under Claude Code's spelling
        cause = (
            f"{_GROUP_IN_POLICY}, so the hook fails, which before a tool denies the call"
            if is_started
            else _GROUP_IN_POLICY
        )
        fix = "List the hooks directly under their event."
    elif entry.matcher == "" and not is_grouped:
        cause, fix = 'its "matcher" is empty', "Remove the key, to match everything."
    else:
        return None
    return ConfigIssue(ConfigIssueKind.BAD_SHAPE, cause, fix, entry.file, entry.line)
