"""The MCP servers that Codex is configured to start, and what it accepts from them."""

import os
import re
from dataclasses import replace
from functools import reduce

from hookwhy.agents.codex import environment, places
from hookwhy.agents.codex.config import MANIFESTS, read_hooks
from hookwhy.agents.codex.flags import merged
from hookwhy.agents.common.fields import list_at, members_at, object_at, text_at
from hookwhy.agents.common.mcp_entries import (
    McpEntry,
    McpEntryRules,
    declared_servers,
    entries_in,
    entries_of,
    servers_in,
)
from hookwhy.agents.common.mcp_protocol import McpProtocol, basic_fields, schema_fields
from hookwhy.agents.common.value_types import FLAG, LIST, OBJECT, TEXT, TEXT_TABLE, TEXTS, WHOLE, ValueType, is_number
from hookwhy.agents.configured import McpConfig, McpServer, Plugin
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.model.issue import Issue
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.settings.source import FormatIssue

_KEY = "mcp_servers"
_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ", "SSL_CERT_FILE")
_SECONDS = ValueType("a number of seconds", lambda value: is_number(value) and value >= 0)
_NAMES = ValueType(
    "a list of names", lambda value: LIST.accepts(value) and all(text_at(v) or text_at(v, "name") for v in value)
)
_OF_A_COMMAND = ("command", "args", "env", "env_vars", "cwd")
_OF_A_URL = ("url", "bearer_token_env_var", "http_headers", "env_http_headers")

PROTOCOL = McpProtocol(
    "Codex",
    fatal_status=500,
    rejects_body=True,
    asks_version="2025-06-18",
    discovers=True,
    speaks_sse=False,
    needs_capability=False,
    loses_all=(basic_fields,),
    loses_one=(schema_fields,),
    tool_name=lambda server, tool: re.sub(r"\W", "_", f"mcp__{server}__{tool}", flags=re.ASCII),
)
_RULES = McpEntryRules(
    "Codex",
    {"cwd": TEXT, "env_vars": _NAMES, "enabled": FLAG, "enabled_tools": TEXTS, "disabled_tools": TEXTS}
    | {"bearer_token_env_var": TEXT, "http_headers": TEXT_TABLE, "env_http_headers": TEXT_TABLE}
    | {"startup_timeout_sec": _SECONDS, "startup_timeout_ms": WHOLE, "tool_timeout_sec": _SECONDS}
    | {"required": FLAG, "tools": OBJECT},
    invalid="does not start",
    how_to_pass='Add `env_vars = ["{name}"]` to the entry.',
    timeout_keys={"startup_timeout_sec": 1, "startup_timeout_ms": 0.001},
    filter_keys=("enabled_tools", "disabled_tools"),
    headers_key="http_headers",
    in_plugin='Give it "cwd": ".", which starts it in the plugin\'s folder, and write `./{path}`.',
)


def load_mcp(context: AgentContext) -> McpConfig:
    hooks, found = read_hooks(context), []
    context = replace(context, env={**context.env, **environment.dotenv(context)})
    for file, blocker in hooks.untrusted.items():
        issue = Issue(blocker.kind, blocker.message, "Start Codex there and trust the folder.", str(file))
        found += [_server(entry, context).refused(issue) for entry in entries_of(file, _KEY)]
    settings: Json = reduce(merged, (each.members() for each in hooks.configs), {})
    found += [_server(entry, context) for plugin in hooks.plugins for entry in _of_plugin(plugin, settings)]
    entries: dict[str, McpEntry] = {}  # a stronger file changes single keys of an entry
    issues = []
    for file, document in ((each.path, each.document) for each in hooks.configs):
        if (error := document.issue(FormatIssue.BOM)) and _KEY in document.source.text:
            message = f"{error.message}, so Codex does not start"
            issues.append(StartupIssue(StartupIssueKind.BAD_ENTRY, message, error.fix, str(file), error.line, True))
        for entry in entries_in(document, file, (_KEY,)):
            weaker = object_at(entries[entry.name].raw) if entry.name in entries else None
            raw = merged(weaker, entry.raw) if weaker and isinstance(entry.raw, dict) else entry.raw
            entries[entry.name] = replace(entry, raw=raw)
    own = [(_server(entry, context), entry) for entry in entries.values()]
    invalid = [server for server, entry in own if _fault(entry, _RULES)]
    found = _RULES.all_or_none([*found, *(server for server, _ in own)], invalid)
    keys = {each.path: _KEY for each in hooks.configs}
    folders = {
        *(file.parent for file in keys),
        places.user_folder(context),
        places.project_root(context, {}) / ".codex",
    }
    unread = [folder / name for folder in sorted(folders) for name in ("mcp.json", "config.json", "settings.json")]
    return _RULES.config(found, keys, unread, f"[{_KEY}.NAME] in config.toml", *issues)


def _of_plugin(plugin: Plugin, settings: Json) -> list[McpEntry]:
    """Those that its manifest declares, or else those of its default file, as the user's settings change them."""
    manifest = next(filter(os.path.isfile, (plugin.root / name for name in MANIFESTS)), None)
    found = (manifest and declared_servers(manifest, plugin.root)) or servers_in(plugin.root / ".mcp.json", plugin.root)
    changes = members_at(settings, "plugins", plugin.name, _KEY)
    return [replace(each, raw=each.members | members_at(changes, each.name)) for each in found]


def _fault(entry: McpEntry, rules: McpEntryRules) -> StartupIssue | None:
    """Codex checks an entry even if it is not enabled."""
    local, remote = ([key for key in keys if key in entry.members] for keys in (_OF_A_COMMAND, _OF_A_URL))
    if local and remote:
        extra = remote[0] if "command" in local else local[0]
        message = f'its entry has both "{remote[0]}" and "{local[0]}", so Codex {rules.invalid}'
        return entry.issue(StartupIssueKind.BAD_ENTRY, message, f'Remove "{extra}".', extra)
    return rules.fault(entry)


def _server(entry: McpEntry, context: AgentContext) -> McpServer:
    raw = entry.members
    passed = {*_INHERITED, *(text_at(each, "name") or str(each) for each in list_at(raw, "env_vars"))}
    rules = replace(_RULES, inherits=lambda name, _: name in passed)
    rules = replace(rules, invalid="skips it") if entry.plugin_root else rules
    server = rules.read(
        entry, replace(context, project=str(entry.plugin_root)) if entry.plugin_root and "cwd" in raw else context
    )
    if fault := _fault(entry, rules):
        return server.refused(fault)
    if raw.get("enabled") is False:
        return server.switched_off("its entry has `enabled = false`")
    if not re.fullmatch(r"[\w:@/.-]+", entry.name, re.ASCII):
        message = "its name has a character that Codex does not accept, so it is left out"
        fix = "Rename it with ASCII letters, digits and `- _ : @ / .` only."
        return server.refused(entry.issue(StartupIssueKind.BAD_ENTRY, message, fix, certain=True))
    if (key := next((key for key in rules.timeout_keys if key in raw), None)) and not raw[key]:
        message = f'its "{key}" is 0, which gives it no time to start'
        return server.refused(entry.issue(StartupIssueKind.BAD_ENTRY, message, "Raise it, or remove it.", key))
    headers = {
        key: context.env[name] for key, name in members_at(raw, "env_http_headers").items() if str(name) in context.env
    }
    if name := text_at(raw, "bearer_token_env_var"):
        if not context.env.get(name):
            shown = name if re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) else "that is named"  # people paste the token here
            message = f"the variable {shown} in its bearer_token_env_var is not set"
            fix = "Name a variable there, and set it to the token where you start Codex."
            return server.refused(entry.issue(StartupIssueKind.BAD_ENTRY, message, fix, "bearer_token_env_var"))
        headers["Authorization"] = f"Bearer {context.env[name]}"
    return replace(server, headers={**server.headers, **headers}, transports=("http",))
