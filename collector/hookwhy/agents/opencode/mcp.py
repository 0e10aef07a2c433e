"""The MCP servers that OpenCode is configured to start, and what it accepts from them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hookwhy.agents.common.fields import members_at
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, entries_in
from hookwhy.agents.common.mcp_protocol import (
    SDK_CHECKS,
    SDK_VERSIONS,
    McpProtocol,
    null_description,
    object_properties,
    safe_name,
)
from hookwhy.agents.common.value_types import ANYTHING, FLAG, POSITIVE, TEXT, TEXT_TABLE, TEXTS, one_of
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.agents.opencode import config
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.settings.jsontree import parse_json
from hookwhy.util.files import decode_text, read_bounded
from hookwhy.util.nesting import map_text

_KEY = "mcp"
_SHAPES = {"type": one_of("local", "remote"), "command": TEXTS, "environment": TEXT_TABLE, "enabled": FLAG}
_REQUIRED = {"local": "command", "remote": "url"}
_IGNORED = {
    "env": 'Write "environment".',
    "args": 'Put the arguments in "command", after the program.',
    "disabled": 'Write "enabled": false.',
}


PROTOCOL = McpProtocol(
    "OpenCode",
    fatal_status=400,
    versions=SDK_VERSIONS,
    rejects_null_cursor=True,
    loses_all=(*SDK_CHECKS, object_properties, null_description),
    tool_name=lambda server, tool: f"{safe_name(server)}_{safe_name(tool)}",
)
_RULES = McpEntryRules(
    "OpenCode",
    {"cwd": TEXT, "headers": TEXT_TABLE, "timeout": POSITIVE, "enabled": FLAG, "oauth": ANYTHING},
    invalid="does not start",
    variable_syntax="{{env:{}}}",
    timeout_keys={"timeout": 0.001},
    env_key="environment",
)


def load_mcp(context: AgentContext) -> McpConfig:
    documents = config.documents(context)
    if content := context.env.get(config.CONTENT_VARIABLE):
        documents[Path(config.CONTENT_VARIABLE)] = parse_json(content)
    fatal = (
        _RULES.unreadable(path, each, *config.TOLERATED) for path, each in documents.items() if config.is_fatal(each)
    )
    merged: dict[str, McpEntry] = {}
    for path, document in documents.items():
        for entry in entries_in(document, path, (_KEY,)):  # a later file changes an entry key by key
            raw = map_text(entry.raw, partial(_substituted, folder=path.parent, env=context.env))
            merged[entry.name] = replace(
                entry, raw=_merged(merged[entry.name].raw, raw) if entry.name in merged else raw
            )
    # An entry with "enabled" and no "type" only switches a server that is defined elsewhere.
    entries = (entry for entry in merged.values() if "type" in entry.members or "enabled" not in entry.members)
    found = _RULES.all_or_none([_server(entry, context) for entry in entries])
    return _RULES.config(found, dict.fromkeys(documents, _KEY), (), "", *filter(None, fatal))


def _server(entry: McpEntry, context: AgentContext) -> McpServer:
    raw = entry.members
    words = raw["command"] if TEXTS.accepts(raw.get("command")) else []
    usual = {key: value for key, value in raw.items() if key not in (*_IGNORED, "type", "command", "environment")}
    usual |= {"command": words[0], "args": words[1:], "env": members_at(raw, "environment")} if words else {}
    server = replace(_RULES.read(replace(entry, raw=usual), context), transports=("http", "sse"))
    if invalid := next(_invalid(entry, raw), None):
        return server.refused(invalid)
    if raw.get("enabled") is False:
        return server.switched_off('its entry has "enabled": false')
    ignored = (
        replace(
            entry.issue(StartupIssueKind.IGNORED_KEY, f"OpenCode ignores `{key}` in its entry", fix, key),
            evidence=tuple(members_at(raw, key)),
        )
        for key, fix in _IGNORED.items()
        if raw.get(key)
    )
    return replace(server, issues=(*server.issues, *ignored))


def _invalid(entry: McpEntry, raw: Json) -> Iterator[StartupIssue]:
    issue = partial(entry.issue, StartupIssueKind.BAD_ENTRY)
    for key, shape in _SHAPES.items():
        if key in raw and not shape.accepts(raw[key]):
            message, fix = entry.mismatch(key, shape)
            if key == "command":
                fix = 'Write the program and its arguments as one list, as in ["npx", "-y", "PACKAGE"].'
            elif key == "type":
                fix = 'Make it "local" or "remote".'
            yield issue(f"{message}, so OpenCode does not start", fix, key)
    if (missing := _REQUIRED.get(str(raw.get("type")), "type")) not in raw:
        fix = 'Give it "type": "local" and a "command" list, or "type": "remote" and a "url".'
        yield issue(f'its entry has no "{missing}", so OpenCode does not start', fix)


def _merged(lower: Any, higher: Any) -> Any:
    if not (isinstance(lower, dict) and isinstance(higher, dict)):
        return higher
    return lower | {key: _merged(lower.get(key), value) for key, value in higher.items()}


def _substituted(value: str, folder: Path, env: Mapping[str, str]) -> str:
    """Replace `{env:NAME}`, with nothing if it is not set, and `{file:PATH}`."""

    def content(match: re.Match[str]) -> str:
        path = Path(env.get("HOME", "/"), match[1][2:]) if match[1].startswith("~/") else folder / match[1]
        try:
            return decode_text(read_bounded(path, 1 << 20)).strip()
        except (OSError, ValueError):
            return match[0]

    return re.sub(r"\{file:([^}]+)\}", content, re.sub(r"\{env:([^}]+)\}", lambda match: env.get(match[1], ""), value))
