"""The MCP servers that Claude Code is configured to start, and what it accepts from them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hookwhy.agents.claude import places
from hookwhy.agents.claude.checkout import checkout_plugins
from hookwhy.agents.claude.flags import is_inline, recorded_flags, values
from hookwhy.agents.claude.launch import settings_env
from hookwhy.agents.claude.plugins import MANIFEST, declared, enabled_plugins
from hookwhy.agents.claude.settings import read_settings
from hookwhy.agents.common.checkouts import repository_root
from hookwhy.agents.common.environment import expander
from hookwhy.agents.common.fields import list_at, members_at, object_at, value_at
from hookwhy.agents.common.hook_files import SettingsFile, in_force
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, entries_in
from hookwhy.agents.common.mcp_protocol import SDK_CHECKS, SDK_VERSIONS, McpProtocol, safe_name
from hookwhy.agents.common.value_types import ANYTHING, FLAG, POSITIVE_WHOLE, TEXT_TABLE, TEXTS, is_number, one_of
from hookwhy.agents.configured import McpConfig, McpServer, Plugin
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.settings.jsontree import JsonDocument, json_in, parse_json, read_json
from hookwhy.settings.source import FormatIssue
from hookwhy.util.text import now

_KEY = "mcpServers"
_BY_COMMAND = "serverCommand"
_PAUSE_MS = 15 * 60_000
_GIVEN = ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA")
_TOLERATED = (FormatIssue.BOM, FormatIssue.NOT_UTF8, FormatIssue.DUPLICATE_KEY, FormatIssue.EMPTY)
_JSON_TYPES = ("string", "number", "integer", "boolean", "object", "array", "null")
_RESERVED = (
    "workspace",
    "computer-use",
    "claude-in-chrome",
    "remote-devices",
    "Claude Preview",
    "Claude Browser",
    "ide",
)
_UNREAD = ("mcp.json", ".mcp.json", "mcp_servers.json", "claude_desktop_config.json", "config.json")


def _properties(tool: Any) -> Iterator[str]:
    for name, schema in members_at(tool, "inputSchema", "properties").items():
        if not re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name):
            yield f'has an "inputSchema" with the invalid property name "{name[:70]}"'
        if isinstance(kind := value_at(schema, "type"), str) and kind not in _JSON_TYPES:
            yield f'has an "inputSchema" in which "{name}" has the unknown type "{kind[:40]}"'


PROTOCOL = McpProtocol(
    "Claude Code",
    fatal_status=400,
    versions=SDK_VERSIONS,
    discovers=True,
    loses_one=(*SDK_CHECKS, _properties),
    tool_name=lambda server, tool: f"mcp__{safe_name(server)}__{safe_name(tool)}",
)
_RULES = McpEntryRules(
    "Claude Code",
    {"type": one_of("stdio", "http", "streamable-http", "sse", "ws"), "headers": TEXT_TABLE, "headersHelper": ANYTHING}
    | {"timeout": POSITIVE_WHOLE, "alwaysLoad": FLAG},
    invalid="skips it",
    falls_back=True,
    obeys_type=True,
    expand=expander(r"\$\{(\w+)(?::-(?P<default>[^}]*))?\}"),
    variable_syntax="${{{}}}",
    in_plugin="Write `${{CLAUDE_PLUGIN_ROOT}}/{path}`.",
)


def load_mcp(context: AgentContext) -> McpConfig:
    flags, project = recorded_flags(context), Path(context.project)
    given = _GIVEN if "CLAUDECODE" in context.env else ()  # in a server's environment, and not in the agent's own
    env = {name: value for name, value in context.env.items() if name not in given}
    context = replace(context, env={**env, **settings_env(context)})
    settings, state_file = read_settings(context, flags), places.state_file(context)
    issues: list[StartupIssue] = []

    def servers_in(file: Path) -> list[McpServer]:
        return [_server(entry, context) for entry in entries_in(_read(file, issues), file, (_KEY,))]

    found: list[McpServer] = []
    state, own = _read(state_file, issues), ("projects", str(repository_root(context) or project))
    mine = members_at(state and state.value, *own)
    if not values(flags, "--strict-mcp-config"):
        for plugin in enabled_plugins(context, settings.layers, flags):
            servers = (_server(entry, context, plugin) for entry in _plugin_entries(plugin.root, issues))
            found += (replace(each, pause=_pause(each, context)) for each in servers)
        found += (_server(entry, context) for entry in entries_in(state, state_file, (_KEY,)))
        choices = [*(layer.members() for layer in settings.layers), mine]
        rejected = [name for each in choices for name in _names(each, "disabledMcpjsonServers")]
        for folder in (*reversed(project.parents), project):
            for server in servers_in(folder / ".mcp.json"):
                if server.name not in rejected:
                    found.append(server)
                else:
                    found.insert(0, server.switched_off("it is listed in disabledMcpjsonServers"))
        found += (_server(entry, context) for entry in entries_in(state, state_file, (*own, _KEY)))
    for value in values(flags, "--mcp-config"):
        if is_inline(value):
            found += (_server(entry, context) for entry in entries_in(parse_json(value), Path("--mcp-config"), (_KEY,)))
        else:
            found += servers_in(project / value)
    found += servers_in(places.MANAGED_FOLDER / "managed-mcp.json")
    off = _names(mine, "disabledMcpServers")
    found = [each.switched_off("it is disabled in /mcp") if each.name in off else each for each in found]
    found = [each.switched_off(why) if (why := _barred(each, settings.layers, context)) else each for each in found]
    unread = [folder / name for folder in (project / ".claude", places.config_folder(context)) for name in _UNREAD]
    if (project / ".claude").is_dir() and not (project / ".mcp.json").exists():  # or it may be another client's
        unread.append(project / "mcp.json")
    keys = dict.fromkeys(settings.files) | {project / ".mcp.json": _KEY}
    proper = ".mcp.json in the project, or add them with `claude mcp add`"
    return _RULES.config(found, keys, unread, proper, *issues)


def load_checkout_mcp(context: AgentContext) -> McpConfig:
    issues: list[StartupIssue] = []
    entries = ((entry, each) for each in checkout_plugins(context) for entry in _plugin_entries(each.root, issues))
    servers = tuple(_server(entry, context, plugin) for entry, plugin in entries)
    return McpConfig(servers, tuple(issues))


def _barred(server: McpServer, layers: Sequence[SettingsFile], context: AgentContext) -> str | None:
    """Why the lists in the settings leave it out. Patterns for URLs are not judged."""

    def is_in(rules: list[Any], *keys: str) -> bool:
        commands = ([_RULES.expand(str(word), context.env) for word in list_at(rule, _BY_COMMAND)] for rule in rules)
        by_name = "serverName" in keys and any(value_at(rule, "serverName") == server.name for rule in rules)
        return by_name or (_BY_COMMAND in keys and [server.command, *server.args] in commands)

    if is_in([rule for layer in layers for rule in list_at(layer.get("deniedMcpServers"))], "serverName", _BY_COMMAND):
        return "it is listed in deniedMcpServers"
    managed = [layer for layer in layers if layer.scope == "managed"]
    counted = managed if in_force(managed, "allowManagedMcpServersOnly")[1] is True else layers
    lists = [each for layer in counted if isinstance(each := layer.get("allowedMcpServers"), list)]
    allowed, exact = [rule for each in lists for rule in each], "serverUrl" if server.url else _BY_COMMAND
    key = exact if any(value_at(rule, exact) for rule in allowed) else "serverName"  # then a name is not enough
    return "allowedMcpServers leaves it out" if lists and key != "serverUrl" and not is_in(allowed, key) else None


def _pause(server: McpServer, context: AgentContext) -> str | None:
    file = places.config_folder(context) / "mcp-needs-auth-cache.json"
    failed_at = value_at(json_in(file), server.name, "timestamp")
    if server.url or not is_number(failed_at) or not 0 <= now() // 1000 - failed_at < _PAUSE_MS:
        return None
    return (
        f"After a failure, Claude Code skips {server.name} for 15 minutes, unless its entry changes. "
        f"To have it started at once, delete {file}."
    )


def _read(file: Path, issues: list[StartupIssue]) -> JsonDocument | None:
    if issue := _RULES.unreadable(file, document := read_json(file), *_TOLERATED):
        issues.append(issue)
        return None
    return document


def _server(entry: McpEntry, context: AgentContext, plugin: Plugin | None = None) -> McpServer:
    own, rules = {"CLAUDE_PROJECT_DIR": context.project}, _RULES
    if plugin:
        data = places.config_folder(context) / "plugins" / "data" / re.sub(r"[^\w-]", "-", plugin.name)
        own |= {"CLAUDE_PLUGIN_ROOT": str(plugin.root), "CLAUDE_PLUGIN_DATA": str(data)}
        entry = replace(entry, name=f"plugin:{plugin.name.partition('@')[0]}:{entry.name}")
    if (limit := context.env.get("MCP_TIMEOUT", "")).isdecimal() and len(limit) < 12 and int(limit):
        rules = replace(rules, timeout_seconds=int(limit) / 1000)
    if plugin:
        rules = replace(rules, expand=partial(_expand_in_plugin, own))
    server = rules.read(entry, replace(context, env={**context.env, **own}) if plugin else context)
    kind = value_at(entry.raw, "type")
    if server.url and not server.command and kind in (None, "stdio"):
        message = 'its entry has a "url" and no "type", so Claude Code skips it'
        fix = f'Add "type": "{"sse" if server.url.endswith("/sse") else "http"}".'
        return server.refused(entry.issue(StartupIssueKind.BAD_ENTRY, message, fix))
    if entry.name in _RESERVED:
        message = "Claude Code keeps that name for itself, and offers the model none of this server's tools"
        return server.refused(entry.issue(StartupIssueKind.BAD_ENTRY, message, "Rename it."))
    # A plugin's options are stored with the user's credentials, which hookwhy does not read.
    issues = tuple(
        issue for issue in server.issues if not (plugin and "${user_config." in str(entry.raw)) or server.off
    )
    server = replace(server, env={**own, "CLAUDECODE": "1", **server.env, **own}, issues=issues)
    if kind in (None, "stdio"):
        return replace(server, url=None)
    return replace(server, transports=("ws",)) if kind == "ws" else server


def _expand_in_plugin(own: Mapping[str, str], text: str, env: Mapping[str, str]) -> str:
    """Its own variables are replaced only in their plain form, so with a default they count as not set."""
    text = re.sub(r"\$\{(\w+)\}", lambda found: own.get(found[1], found[0]), text)
    return _RULES.expand(text, {name: value for name, value in env.items() if name not in own})


def plugin_servers(root: str) -> list[str]:
    return [entry.name for entry in _plugin_entries(Path(root), [])]


def _plugin_entries(root: Path, issues: list[StartupIssue]) -> Iterator[McpEntry]:
    for file, path in _plugin_tables(root):
        entries = entries_in(document := _read(file, issues), file, path, root)
        if not entries and path == (_KEY,) and file.name != MANIFEST.name:
            entries = entries_in(document, file, (), root)
        yield from (entry for entry in entries if object_at(entry.raw))


def _plugin_tables(root: Path) -> Iterator[tuple[Path, tuple[str | int, ...]]]:
    yield root / ".mcp.json", (_KEY,)
    if manifest := read_json(root / MANIFEST):
        for path, item in declared(manifest.value, _KEY):
            yield (Path(os.path.normpath(root / item)), (_KEY,)) if isinstance(item, str) else (root / MANIFEST, path)


def _names(settings: Json, key: str) -> list[str]:
    return list_at(settings, key) if TEXTS.accepts(settings.get(key)) else []
