"""The MCP servers that Copilot CLI is configured to start, and what it accepts from them."""

import re
from dataclasses import replace

from hookwhy.agents.common.environment import expander
from hookwhy.agents.common.fields import list_at, text_at
from hookwhy.agents.common.hook_files import read_document
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, entries_in, entries_of
from hookwhy.agents.common.mcp_protocol import McpProtocol
from hookwhy.agents.common.value_types import FLAG, LIST, POSITIVE, TEXT, TEXT_TABLE, one_of
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.agents.copilot import places
from hookwhy.agents.copilot.events import WITHHELD
from hookwhy.agents.copilot.launch import ROOT_VARIABLES
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import json_in

_KEY = "mcpServers"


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
    | {"timeout": POSITIVE, "tools": LIST, "disabled": FLAG},
    expand=expander(r"(?a)\$(?:(\w+)|\{(\w+)(?::-(?P<default>[^}]*))?\})"),
    variable_syntax="${{{}}}",
    inherits=lambda name, _: not re.fullmatch(WITHHELD, name),
    how_to_pass='Give {name} a value in the entry\'s "env".',
    timeout_seconds=60,
    timeout_keys={"timeout": 0.001},
    filter_keys=("tools", ""),
)


def load_mcp(context: AgentContext) -> McpConfig:
    user, root = places.user_folder(context), places.project_root(context)
    files = [user / "mcp-config.json", root / ".github" / "mcp.json", root / ".mcp.json"]
    entries = [entry for file in files[:2] for entry in entries_of(file)]
    bare = entries_in(read_document(files[2]), files[2], ())  # .mcp.json may leave the key out
    entries += entries_of(files[2]) or [
        each for each in bare if text_at(each.raw, "command") or text_at(each.raw, "url")
    ]
    for plugin in places.plugins(context, []):
        entries += entries_of(plugin.root / ".mcp.json", _KEY, plugin.root)
    disabled = list_at(json_in(user / "settings.json"), "disabledMcpServers")
    servers = (_server(entry, context) for entry in entries)
    found = [each.switched_off("it is disabled in /mcp") if each.name in disabled else each for each in servers]
    unread = [user / "mcp.json", user / "settings.json", root / ".github" / "copilot" / "mcp.json"]
    return _RULES.config(found, dict.fromkeys(files, _KEY), unread, f'"{_KEY}" in ~/.copilot/mcp-config.json')


def _server(entry: McpEntry, context: AgentContext) -> McpServer:
    own = dict.fromkeys(ROOT_VARIABLES, str(entry.plugin_root)) if entry.plugin_root else {}
    server = _RULES.read(entry, context, own)
    if entry.members.get("disabled") is True:
        return server.switched_off('its entry has "disabled": true')
    return replace(
        server,
        timeout_seconds=max(server.timeout_seconds, _RULES.timeout_seconds),  # `timeout` cannot shorten a start
        env={"PYTHONUNBUFFERED": "1", **own, **server.env},
        cwd=str(entry.plugin_root) if entry.plugin_root and not text_at(entry.raw, "cwd") else server.cwd,
        include=None if "*" in (server.include or ()) else server.include,
    )
