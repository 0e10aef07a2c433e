"""The MCP servers that Copilot CLI is configured to start, and what it accepts from them."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.common.checkouts import repository_root, up_to_repository
from hookwhy.agents.common.environment import expander
from hookwhy.agents.common.fields import list_at, text_at
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, declared_servers, entries_of, servers_in
from hookwhy.agents.common.mcp_protocol import McpProtocol
from hookwhy.agents.common.value_types import FLAG, POSITIVE_WHOLE, TEXT, TEXT_TABLE, TEXTS, one_of
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.agents.copilot import places
from hookwhy.agents.copilot.events import WITHHELD
from hookwhy.agents.copilot.launch import ROOT_VARIABLES
from hookwhy.model.hooks import AgentContext
from hookwhy.model.startup import StartupIssueKind
from hookwhy.settings.jsontree import json_in, read_json
from hookwhy.settings.source import FormatIssue
from hookwhy.util.text import one_line

_KEY = "mcpServers"
_FILES = (".mcp.json", ".github/mcp.json")  # in a folder or a plugin, it reads the first that is there
_TOLERATED = (FormatIssue.NOT_UTF8, FormatIssue.DUPLICATE_KEY, FormatIssue.EMPTY)
_TOLERATED_OF_USER = (*_TOLERATED, FormatIssue.BOM, FormatIssue.COMMENT, FormatIssue.TRAILING_COMMA)
_replace_variables = expander(r"(?a)\$(?:(\w+)|\{(\w+)(?::-(?P<default>[^}]*))?\})")


def _expand(text: str, env: Mapping[str, str]) -> str:
    return _replace_variables(text, {name: value for name, value in env.items() if not re.fullmatch(WITHHELD, name)})


def _safe_name(name: str) -> str:
    """As in a domain name, a part that is not ASCII is written in Punycode."""
    parts = (part if part.isascii() else f"xn--{part.encode('punycode').decode()}" for part in name.split("."))
    return re.sub(r"[^a-zA-Z0-9_-]", "-", ".".join(parts))


PROTOCOL = McpProtocol(
    "Copilot CLI",
    fatal_status=600,
    discovers=True,
    lost_at_discovery=True,
    needs_capability=False,
    tool_name=lambda server, tool: f"{_safe_name(server)}-{_safe_name(tool)}",
)
_RULES = McpEntryRules(
    "Copilot CLI",
    {"type": one_of("local", "stdio", "http", "sse"), "cwd": TEXT, "headers": TEXT_TABLE}
    | {"timeout": POSITIVE_WHOLE, "tools": TEXTS, "excludeTools": TEXTS, "disabled": FLAG},
    invalid="skips it",
    falls_back=True,
    obeys_type=True,
    expand=_expand,
    expand_again=lambda text, env: env.get(text, text),  # a value may be a variable's bare name
    expands_own=True,
    variable_syntax="${{{}}}",
    inherits=lambda name, _: not re.fullmatch(WITHHELD, name),
    how_to_pass='Give {name} a value in the entry\'s "env".',
    timeout_seconds=60,
    timeout_keys={"timeout": 0.001},
    filter_keys=("tools", "excludeTools"),
)


def load_mcp(context: AgentContext) -> McpConfig:
    user, root = places.user_folder(context), places.project_root(context)
    own, has_project = user / "mcp-config.json", not places.skips_project(context)
    folders = up_to_repository(context) if repository_root(context) else [root]
    here, *above = ([*filter(os.path.exists, (folder / name for name in _FILES))] for folder in folders)
    # The user's file outranks those of the folders above, but not that of the folder where it is started.
    files = [*(file for each in reversed(above) for file in each[:1]), own, *here[:1]] if has_project else [own]
    entries, issues = list[McpEntry](), []
    for file in files:
        if issue := _RULES.unreadable(file, read_json(file), *(_TOLERATED_OF_USER if file == own else _TOLERATED)):
            issues.append(issue)
        else:
            entries += entries_of(file) if file == own else servers_in(file)
    entries += (entry for plugin in places.plugins(context, []) for entry in _of_plugin(plugin.root))
    for first, second in (each for each in (here, *above) if len(each) > 1):
        if lost := [each for each in servers_in(second) if each.name not in {entry.name for entry in entries}]:
            message = f"Copilot CLI reads {_FILES[1]} only in a folder with no {first.name}, so it never starts "
            message += ", ".join(f"`{one_line(each.name, 40)}`" for each in lost[:5])
            issues.append(lost[0].issue(StartupIssueKind.WRONG_FILE, message, f"Move them to {first.name}."))
    settings = [user / "settings.json", *(root / name for name in places.OWN_FILES if has_project)]
    disabled = [name for file in settings for name in list_at(json_in(file), "disabledMcpServers")]
    servers = (_server(entry, context) for entry in entries)
    found = [each.switched_off("it is disabled in /mcp") if each.name in disabled else each for each in servers]
    unread = [user / "mcp.json", user / "settings.json", root / ".github" / "copilot" / "mcp.json"]
    proper = f'"{_KEY}" in ~/.copilot/mcp-config.json'
    return _RULES.config(found, dict.fromkeys(files, _KEY), unread, proper, *issues)


def _of_plugin(root: Path) -> list[McpEntry]:
    if file := next(filter(os.path.exists, (root / name for name in _FILES)), None):
        return servers_in(file, root)
    return declared_servers(manifest[0], root) if (manifest := places.manifest_in(root)) else []


def _server(entry: McpEntry, context: AgentContext) -> McpServer:
    own = dict.fromkeys(ROOT_VARIABLES, str(entry.plugin_root)) if entry.plugin_root else {}
    raw, cwd = dict(entry.members), text_at(entry.raw, "cwd") or ""
    if "*" in list_at(raw, "tools"):
        del raw["tools"]
    if cwd.partition("/")[0] == "~":
        raw["cwd"] = cwd = f"{context.home}{cwd[1:]}"
    server = _RULES.read(replace(entry, raw=raw), context, own)
    if raw.get("disabled") is True:
        return server.switched_off('its entry has "disabled": true')
    # It joins the folder to such a program, and then starts that path from inside the folder.
    if "/" in server.command and not server.off and cwd and "$" not in cwd:
        paths = (os.path.join(server.cwd or "", *again, server.command) for again in ((), (cwd,)))
        if [*map(os.path.exists, paths)] == [True, False]:
            message = 'Copilot CLI cannot find a relative "command" from a relative "cwd"'
            return server.refused(entry.issue(StartupIssueKind.BAD_ENTRY, message, 'Give "cwd" in full.', "cwd"))
    return replace(
        server,
        timeout_seconds=max(server.timeout_seconds, _RULES.timeout_seconds),  # `timeout` cannot shorten a start
        env={"PYTHONUNBUFFERED": "1", **own, **server.env},
        cwd=str(entry.plugin_root) if entry.plugin_root and not cwd else server.cwd,
    )
