"""Cursor's hooks, from its own `hooks.json` files and from Claude Code's settings, and how it starts them."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.base import Launch
from hookwhy.agents.common.checkouts import listed_folders
from hookwhy.agents.common.closed_sets import ClosedSets, names
from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.flat_table import as_groups
from hookwhy.agents.common.hook_files import LoadedHooks, SettingsFile
from hookwhy.agents.common.hook_table import Handler, HookTable, TableRules
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.common.value_types import FLAG, POSITIVE, WHOLE, ValueType
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, HookConfig, McpConfig, Plugin
from hookwhy.agents.cursor.events import EVENTS, PLUGIN_VARIABLE, PROJECT_VARIABLE, VERSION_VARIABLE, sample_payload
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.settings.source import FormatIssue

TOLERATED = (FormatIssue.COMMENT, FormatIssue.DUPLICATE_KEY)
_IN_CLAUDES_FILE = "it is in Claude Code's settings, which `hookwhy install cursor` leaves as they are"
_UNREAD = ("hooks/hooks.json",)
_COMMON_KEYS = "type timeout loop_limit failClosed"
_RULES = TableRules(
    events=EVENTS,
    types={"command": ("command",), "prompt": ("prompt",)},
    shapes={
        "timeout": POSITIVE,
        "failClosed": FLAG,
        "loop_limit": ValueType("a whole number or null", lambda value: value is None or WHOLE.accepts(value)),
    },
    sets=ClosedSets(
        handler_keys={"command": names(_COMMON_KEYS, "command"), "prompt": names(_COMMON_KEYS, "prompt model")}
    ),
    options=("failClosed", "loop_limit"),
    needs_prelude=True,
)
_CLAUDE_EVENTS = {
    "PreToolUse": "preToolUse",
    "PostToolUse": "postToolUse",
    "UserPromptSubmit": "beforeSubmitPrompt",
    "Stop": "stop",
    "SubagentStop": "subagentStop",
    "SessionStart": "sessionStart",
    "SessionEnd": "sessionEnd",
    "PreCompact": "preCompact",
}
_CLAUDE_RULES = replace(_RULES, events=_CLAUDE_EVENTS, sets=ClosedSets(), options=())
_CLAUDE_TOOLS = {"Bash": "Shell", "Edit": "Write"}


def user_hooks(context: AgentContext) -> Path:
    return Path(context.home, ".cursor", "hooks.json")


def project_hooks(context: AgentContext) -> Path:
    return Path(context.project, ".cursor", "hooks.json")


def managed_hooks() -> Path:
    return Path("/Library/Application Support/Cursor" if sys.platform == "darwin" else "/etc/cursor", "hooks.json")


def is_in_use(context: AgentContext) -> bool:
    """A project's folder may hold only rules, for someone else's Cursor."""
    own = (project_hooks(context).parent / name for name in ("hooks.json", "mcp.json", *_UNREAD))
    folders = (user_hooks(context).parent, managed_hooks().parent)
    return any(map(os.path.lexists, (*own, *folders))) or bool(load_checkout(context).entries)


def launch(entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
    """Its reference names no shell. A hook that is not the project's starts in the folder of its plugin or file."""
    version = str(sample_payload("stop", None, context)["cursor_version"])
    env = {PROJECT_VARIABLE: context.project, "CLAUDE_PROJECT_DIR": context.project, VERSION_VARIABLE: version}
    cwd = os.path.dirname(entry.file) if entry.file and entry.scope in ("user", "managed") else None
    env |= dict.fromkeys((PLUGIN_VARIABLE, "CLAUDE_PLUGIN_ROOT"), entry.plugin_root) if entry.plugin_root else {}
    return Launch(entry.argv("bash"), env, cwd=entry.plugin_root or cwd)


def load_checkout(context: AgentContext) -> HookConfig:
    """A file with Claude Code's events is left to that agent, since Cursor's reference does not cover it."""
    hooks, folder = LoadedHooks(), Path(context.project)
    for root in dict.fromkeys((folder, *listed_folders(folder, ".cursor-plugin/marketplace.json"))):
        if not (manifest := hooks.open(root / ".cursor-plugin/plugin.json", "plugin", root)):
            continue
        file = hooks.open(root / (text_at(manifest.get(), "hooks") or "hooks/hooks.json"), "plugin", root)
        if file and file.members("hooks").keys().isdisjoint(_CLAUDE_EVENTS):
            name, version = text_at(manifest.get(), "name") or root.name, text_at(manifest.get(), "version")
            hooks.plugins.append(Plugin(name, root, version=version))
            hooks.tables.append(_own_table(file))
    return hooks.config()


def load_mcp(context: AgentContext) -> McpConfig:
    files = dict.fromkeys(path.with_name("mcp.json") for path in (project_hooks(context), user_hooks(context)))
    return McpConfig(unread=tuple(str(file) for file in files if os.path.isfile(file)))


def read_hooks(context: AgentContext) -> LoadedHooks:
    """In order of priority, the highest first."""
    own = {managed_hooks(): "managed", project_hooks(context): "project"} | {user_hooks(context): "user"}
    claudes = {Path(context.project, ".claude", "settings.local.json"): "local"}
    claudes |= {Path(context.project, ".claude", "settings.json"): "project"}
    claudes |= {user_hooks(context).parent.with_name(".claude") / "settings.json": "user"}
    hooks = LoadedHooks()
    hooks.tables += [_own_table(file) for path, scope in own.items() if (file := hooks.open(path, scope))]
    native = {(entry.event, entry.command) for entry in hooks.entries if not entry.off}
    for path, scope in claudes.items():
        if (file := hooks.open(path, scope)) and not file.unreadable(FormatIssue.DUPLICATE_KEY):
            hooks.tables.append(_claudes_table(file, native))
    if not native:
        hooks.add_misplaced(project_hooks(context), _UNREAD, "project", _RULES, "Cursor")
    return hooks


def _own_table(file: SettingsFile) -> HookTable:
    if (written := file.get("hooks")) is None:
        return file.events_outside_hooks(_RULES)
    table = read_table(as_groups(written), file.origin("hooks"), _RULES)
    if nested := [each for each in table.handlers if "hooks" in file.members("hooks", each.entry.event, each.group)]:
        cause = 'a handler is in an inner "hooks" list, as in Claude Code\'s settings'
        fix = 'Put it straight under its event: [{"command": "…", "matcher": "…"}].'
        issue = ConfigIssue(ConfigIssueKind.BAD_SHAPE, cause, fix, str(file.path), nested[0].entry.line)
        table.skip(issue, lambda each: each in nested)
    version = file.get("version")
    if unreadable := file.unreadable(*TOLERATED):
        table.drop(unreadable)
    elif table.handlers and not file.plugin_root and not (WHOLE.accepts(version) and version):
        cause = '"version" is missing' if version is None else '"version" is not a positive whole number'
        table.drop(
            file.issue(ConfigIssueKind.BAD_SHAPE, cause, 'Write "version": 1, which Cursor requires.', "version")
        )
    return table


def _claudes_table(file: SettingsFile, native: set[tuple[str, str]]) -> HookTable:
    """What is wrong in these files is reported for Claude Code. A hook that Cursor has itself runs once."""
    table = HookTable([each for each in file.table(_CLAUDE_RULES).handlers if not (each.entry.off or each.is_witness)])
    return table.revise(_in_cursors_words).revise(lambda each: _unless_native(each.entry, native))


def _unless_native(entry: HookEntry, native: set[tuple[str, str]]) -> dict[str, object]:
    return {"off": "the same hook is in Cursor's own settings"} if (entry.event, entry.command) in native else {}


def _in_cursors_words(handler: Handler) -> dict[str, object]:
    entry = handler.entry
    event, matcher = _CLAUDE_EVENTS[entry.event], None
    if entry.matcher and EVENTS[event].subject_field:
        parts = (_CLAUDE_TOOLS.get(part, re.sub(r"^mcp__.+?__", "MCP:", part)) for part in entry.matcher.split("|"))
        matcher = "|".join(dict.fromkeys(parts))
    options = {"loop_limit": None} if event in ("stop", "subagentStop") else {}
    return {"event": event, "matcher": matcher, "options": options, "unseen": entry.unseen and _IN_CLAUDES_FILE}
