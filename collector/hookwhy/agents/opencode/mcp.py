"""The MCP servers that OpenCode is configured to start, and what it accepts from them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hookwhy.agents.common.fields import members_at, object_at, text_at
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, entries_in
from hookwhy.agents.common.mcp_protocol import (
    SDK_CHECKS,
    SDK_VERSIONS,
    McpProtocol,
    null_description,
    object_properties,
    safe_name,
)
from hookwhy.agents.common.value_types import ANYTHING, FLAG, POSITIVE_WHOLE, TEXT, TEXT_TABLE, TEXTS, one_of
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.agents.opencode import config
from hookwhy.model.hooks import AgentContext
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.settings.jsontree import JsonDocument, parse_json
from hookwhy.util.files import decode_text, read_bounded
from hookwhy.util.nesting import map_text
from hookwhy.util.text import one_line

_KEY = "mcp"
_GROUP = (_KEY, "servers")
_SHAPES = {"type": one_of("local", "remote"), "command": TEXTS, "environment": TEXT_TABLE, "enabled": FLAG}
_SHAPES |= {"cwd": TEXT, "timeout": POSITIVE_WHOLE}
_FILE = re.compile(r"\{file:([^}]+)\}")
_OFF = 'its entry has "enabled": false or "disabled": true'
_REQUIRED = {"local": "command", "remote": "url"}
_IGNORED = {
    "env": 'Write "environment".',
    "args": 'Put the arguments in "command", after the program.',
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
    {
        "cwd": TEXT,
        "headers": TEXT_TABLE,
        "timeout": POSITIVE_WHOLE,
        "enabled": FLAG,
        "disabled": ANYTHING,
        "oauth": ANYTHING,
    },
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
    skipped, invalid = list[McpServer](), list[McpServer]()
    for entry in (each for path, document in documents.items() for each in _entries(document, path, context)):
        # Each must be valid alone, and is then merged key by key. With "enabled", an invalid one is only a switch.
        raw, switch, unread = entry.raw, entry.members.get("enabled"), _unread_file(entry)
        is_switch = isinstance(switch, bool)
        is_fatal = unread or not (is_switch or entry.path[:-1] == _GROUP)
        if issue := unread or next(_invalid(entry, "does not start" if is_fatal else "skips it"), None):
            refused = _server(entry, context).refused(issue)
            if is_fatal:
                invalid.append(refused)
            elif {"command", "url"} & entry.members.keys():
                skipped.append(refused.switched_off(_OFF) if switch is False else refused)
            raw = {"enabled": switch} if is_switch else {}
        elif not is_switch and isinstance(raw.get("disabled"), bool):
            raw = raw | {"enabled": not raw["disabled"]}
        weaker = merged.get(entry.name)
        merged[entry.name] = replace(weaker if weaker and issue else entry, raw=_merged(weaker and weaker.raw, raw))
    valid = [_server(entry, context) for entry in merged.values() if "type" in entry.members]
    found = _RULES.all_or_none([*skipped, *valid, *invalid], invalid)
    return _RULES.config(found, dict.fromkeys(documents, _KEY), (), "", *filter(None, fatal))


def _entries(document: JsonDocument, path: Path, context: AgentContext) -> Iterator[McpEntry]:
    """It also reads a newer form, with a group of servers, and timeouts that are objects."""
    table = members_at(document.value, _KEY)
    tables = (key for key in ("servers", "timeout") if isinstance(table.get(key), dict))
    groups = [key for key in tables if not (text_at(table, key, "type") or "enabled" in table[key])]
    grouped = entries_in(document, path, _GROUP) if "servers" in groups else []
    plain = [each for each in entries_in(document, path, (_KEY,)) if each.name not in groups]
    for entry in {each.name: each for each in (*grouped, *plain)}.values():
        raw = map_text(entry.raw, partial(_substituted, folder=path.parent, env=context.env))
        if (times := object_at(raw, "timeout")) is not None:
            raw = {key: value for key, value in raw.items() if key != "timeout"}
            if times.keys() == {"catalog", "execution"} and times["catalog"] == times["execution"]:
                raw["timeout"] = times["catalog"]
        yield replace(entry, raw=raw)


def _server(entry: McpEntry, context: AgentContext) -> McpServer:
    raw = entry.members
    words = raw["command"] if TEXTS.accepts(raw.get("command")) else []
    usual = {key: value for key, value in raw.items() if key not in (*_IGNORED, "type", "command", "environment")}
    usual |= {"command": words[0], "args": words[1:], "env": members_at(raw, "environment")} if words else {}
    server = replace(_RULES.read(replace(entry, raw=usual), context), transports=("http", "sse"))
    server = replace(server, env={"OPENCODE": "1", "AGENT": "1", **server.env})
    if raw.get("enabled") is False:
        return server.switched_off(_OFF)
    ignored = (
        replace(
            entry.issue(StartupIssueKind.IGNORED_KEY, f"OpenCode ignores `{key}` in its entry", fix, key),
            evidence=tuple(members_at(raw, key)),
        )
        for key, fix in _IGNORED.items()
        if raw.get(key)
    )
    return replace(server, issues=(*server.issues, *ignored))


def _unread_file(entry: McpEntry) -> StartupIssue | None:
    if not (left := _FILE.search(str(entry.raw))):
        return None
    message = f"the file in `{one_line(left[0], 80)}` cannot be read, so OpenCode does not start"
    fix = f"Create it, or correct the path, which starts from the folder of {entry.file.name}."
    return entry.issue(StartupIssueKind.BAD_ENTRY, message, fix)


def _invalid(entry: McpEntry, result: str) -> Iterator[StartupIssue]:
    issue, raw = partial(entry.issue, StartupIssueKind.BAD_ENTRY), entry.members
    for key, shape in _SHAPES.items():
        if key in raw and not shape.accepts(raw[key]):
            message, fix = entry.mismatch(key, shape)
            if key == "command":
                fix = 'Write the program and its arguments as one list, as in ["npx", "-y", "PACKAGE"].'
            elif key == "type":
                fix = 'Make it "local" or "remote".'
            yield issue(f"{message}, so OpenCode {result}", fix, key)
    if (missing := _REQUIRED.get(str(raw.get("type")), "type")) not in raw:
        fix = 'Give it "type": "local" and a "command" list, or "type": "remote" and a "url".'
        yield issue(f'its entry has no "{missing}", so OpenCode {result}', fix)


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

    return _FILE.sub(content, re.sub(r"\{env:([^}]+)\}", lambda match: env.get(match[1], ""), value))
