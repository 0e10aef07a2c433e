"""The MCP servers that Qwen Code is configured to start, and what it accepts from them."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from string import ascii_lowercase, digits

from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, entries_of
from hookwhy.agents.common.mcp_protocol import SDK_CHECKS, SDK_VERSIONS, McpProtocol, null_description
from hookwhy.agents.common.value_types import ANYTHING, LIST, OBJECT, POSITIVE, TEXT, TEXT_TABLE
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.agents.gemini.layout import checks_trust, untrusted_folder
from hookwhy.agents.gemini.mcp import is_unusable, server_lists, unless_refused, with_plain_filter
from hookwhy.agents.qwen import launch
from hookwhy.agents.qwen.config import LAYOUT, fatal_issue
from hookwhy.model.hooks import AgentContext

_KEY = "mcpServers"


def _tool_name(server: str, tool: str) -> str:
    """A name that a provider may not accept is cleaned and cut, and ends in its FNV-1a hash."""
    if re.fullmatch(r"[\w-]{1,63}", name := f"mcp__{server}__{tool}", re.ASCII):
        return name
    number = 2166136261
    for character in name:
        number = (number ^ ord(character)) * 16777619 & 0xFFFFFFFF
    suffix = "".join((digits + ascii_lowercase)[number // 36**power % 36] for power in range(6, -1, -1))
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:55]}_{suffix}"


PROTOCOL = McpProtocol(
    "Qwen Code",
    fatal_status=400,
    versions=SDK_VERSIONS,
    needs_capability=False,
    rejects_null_cursor=True,
    loses_all=(*SDK_CHECKS, null_description),
    tool_name=_tool_name,
)
_RULES = McpEntryRules(
    "Qwen Code",
    {"type": ANYTHING, "cwd": TEXT, "httpUrl": ANYTHING, "headers": TEXT_TABLE}
    | {"timeout": POSITIVE, "includeTools": LIST, "excludeTools": LIST, "args": LIST, "env": OBJECT},
    breaks=is_unusable,
    expand=launch.expand,
    variable_syntax="${{{}}}",
    in_plugin="Write `${{extensionPath}}/{path}`.",
    timeout_keys={"timeout": 0.001},
    filter_keys=("includeTools", "excludeTools"),
)


def load_mcp(context: AgentContext) -> McpConfig:
    layers, shared = LAYOUT.layers(context), Path(context.project, ".mcp.json")
    context = replace(context, env={**context.env, **launch.dotenv(context)})
    entries: list[McpEntry] = []
    for extension in LAYOUT.extensions(context, []):
        entries += entries_of(extension.root / LAYOUT.manifest, _KEY, extension.root)
    for index, (_, path) in enumerate(LAYOUT.files(context)):
        entries += entries_of(shared) if index == 2 else []  # above the user's own
        entries += entries_of(path)
    only, excluded = (server_lists(layers, key) for key in ("allowed", "excluded"))
    blocker, found = next(filter(None, map(fatal_issue, layers)), None), []
    if not blocker and checks_trust(layers):
        blocker = untrusted_folder(LAYOUT.trust_file(context), context.project, "no server runs")
    for entry in entries:
        server = _server(entry, context, is_claudes=entry.file == shared)
        if _is_listed(entry.name, excluded) or (only and not _is_listed(entry.name, only)):
            server = server.switched_off("mcp.allowed or mcp.excluded leaves it out")
        elif blocker:
            server = server.refused(blocker)
        found.append(server)
    unread = [folder / "mcp.json" for folder in (LAYOUT.user_folder(context), Path(context.project, ".qwen"))]
    return _RULES.config(found, {each.path: _KEY for each in layers}, unread, f'"{_KEY}" in .qwen/settings.json')


def _is_listed(name: str, lists: list[list[str]]) -> bool:
    return any(fnmatchcase(name, pattern.replace("[", "[[]")) for each in lists for pattern in each)


def _server(entry: McpEntry, context: AgentContext, is_claudes: bool) -> McpServer:
    """In its own settings, "url" means SSE, and "httpUrl" means HTTP. It expands no variable in `.mcp.json`."""
    raw = entry.members
    if text_at(raw, "httpUrl"):
        raw = raw | {"url": raw["httpUrl"], "type": "http"}
    elif not is_claudes or raw.get("type") != "http":
        raw = raw | {"type": "sse"}
    rules = replace(_RULES, expand=lambda text, _: text, variable_syntax=None) if is_claudes else _RULES
    own = launch.plugin_variables(str(entry.plugin_root), context) if entry.plugin_root else {}
    return unless_refused(with_plain_filter(rules.read(replace(entry, raw=raw), context, own)), LAYOUT)
