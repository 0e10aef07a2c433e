"""The MCP servers that Gemini CLI is configured to start, and what it accepts from them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hookwhy.agents.common.fields import list_at, members_at, text_at, value_at
from hookwhy.agents.common.hook_files import SettingsFile, in_force, settings_file
from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules, entries_in, entries_of
from hookwhy.agents.common.mcp_protocol import (
    SDK_CHECKS,
    SDK_VERSIONS,
    McpProtocol,
    null_description,
    object_properties,
    object_schema,
)
from hookwhy.agents.common.mcp_words import NOT_FOUND
from hookwhy.agents.common.value_types import ANYTHING, LIST, POSITIVE, TEXT, TEXT_TABLE, is_number, one_of
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.agents.gemini import config, launch
from hookwhy.agents.gemini.layout import FolderLayout, extension_variables
from hookwhy.agents.gemini.places import LAYOUT, distrust
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.settings.jsontree import json_in

_KEY = "mcpServers"
_SECRET_NAME = re.compile(
    r".*(?:TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT).*|(?:AZURE_)?CLIENT_ID|DB_URI"
    r"|CONNECTION_STRING|AWS_DEFAULT_REGION|AZURE_TENANT_ID|SLACK_WEBHOOK_URL|TWILIO_ACCOUNT_SID|DATABASE_URL"
    r"|GOOGLE_CLOUD_(?:PROJECT|ACCOUNT)|FIREBASE_PROJECT_ID",
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(
    r"-----BEGIN (?:\w+ PRIVATE KEY|CERTIFICATE)-----|(?:https?|ftp|smtp)://[^:\s]{1,1024}:[^@\s]{1,1024}@"
    r"|(?:gh[pousr]|github_pat)_\w{36}|AIzaSy[\w-]{33}|AKIA[A-Z0-9]{16}|eyJ[\w-]{0,10240}\.[\w-]{0,10240}\."
    r"|[sr]k_(?:live|test)_[0-9a-z]{24}|xox[abpr]-[a-z0-9-]",
    re.IGNORECASE,
)
# An entry may not set these, because they change what a program loads.
_BLOCKED = re.compile(
    r"(?:_FORCE_)?NODE_OPTIONS|NODE_(?:CLI_FLAGS|PATH)|ELECTRON_RUN_AS_NODE|PYTHON(?:PATH|STARTUP)|RUBY(?:OPT|LIB)"
    r"|PERL5(?:OPT|LIB|DB)|LD_(?:PRELOAD|AUDIT|DEBUG|PROFILE|LIBRARY_PATH)|DYLD_\w+|(?:BASH_)?ENV|CLASSPATH"
    r"|(?:JAVA_TOOL|_JAVA)_OPTIONS|DOTNET_STARTUP_HOOKS|CORECLR_(?:PROFILER_PATH|ENABLE_PROFILING)",
    re.IGNORECASE,
)


def _tool_name(server: str, tool: str) -> str:
    name = re.sub(r"[^a-zA-Z0-9_.:-]", "_", "mcp_" + f"{server}_{tool}".removeprefix("mcp_"))
    return name if len(name) < 64 else f"{name[:30]}...{name[-30:]}"


def _inherits(allowed: list[str], name: str, value: str) -> bool:
    if name.startswith("GEMINI_CLI_"):
        return True
    is_allowed = name.startswith("GIT_CONFIG_") or name.upper() in allowed
    return not _SECRET_VALUE.search(value) and (is_allowed or not _SECRET_NAME.fullmatch(name))


def _expand_again(text: str, env: Mapping[str, str]) -> str:
    """This empties the variables that the first expansion did not know."""
    return re.sub(r"\$(?:(\w+)|\{(\w*)(?::?-([^}]*)|[^}]*)\})", lambda it: env.get(it[1] or it[2]) or it[3] or "", text)


def is_unusable(key: str, value: Any) -> bool:
    """Whether a value of the wrong type costs a server its tools, here and in Qwen Code."""
    return (key == "timeout" and is_number(value)) or (key == "includeTools" and bool(value))


def _breaks(key: str, value: Any) -> bool:
    in_env = members_at(value).values() if key == "env" else ()
    return is_unusable(key, value) or any(each and not isinstance(each, str) for each in in_env)


def with_plain_filter(server: McpServer) -> McpServer:
    """A name in "includeTools" may have arguments after it."""
    return replace(server, include=server.include and tuple(name.partition("(")[0] for name in server.include))


def unless_refused(server: McpServer, layout: FolderLayout) -> McpServer:
    manifest = server.plugin_root and settings_file(Path(server.plugin_root, layout.manifest), "extension")
    return server.refused(issue) if manifest and (issue := layout.refusal(manifest)) else server


def server_lists(layers: Sequence[SettingsFile], key: str) -> list[list[str]]:
    """Each layer's `mcp.allowed` or `mcp.excluded`."""
    return [[*map(str, names)] for layer in layers if isinstance(names := layer.get("mcp", key), list)]


PROTOCOL = McpProtocol(
    "Gemini CLI",
    fatal_status=400,
    rejects_null_id=True,
    versions=SDK_VERSIONS,
    follows_pages=False,
    rejects_null_cursor=True,
    loses_all=(*SDK_CHECKS, object_properties, partial(object_schema, key="outputSchema"), null_description),
    tool_name=_tool_name,
)
_RULES = McpEntryRules(
    "Gemini CLI",
    {"type": one_of("stdio", "sse", "http"), "cwd": TEXT, "httpUrl": ANYTHING, "headers": TEXT_TABLE}
    | {"timeout": POSITIVE, "includeTools": LIST, "excludeTools": LIST, "args": LIST},
    breaks=_breaks,
    expand_again=_expand_again,
    expand=lambda text, env: launch.expand(text, env, {}),
    variable_syntax="${{{}}}",
    how_to_pass='Add "{name}": "${name}" to the entry\'s "env".',
    in_plugin="Write `${{extensionPath}}/{path}`.",
    timeout_seconds=600,
    timeout_keys={"timeout": 0.001},
    filter_keys=("includeTools", "excludeTools"),
)


def load_mcp(context: AgentContext) -> McpConfig:
    layers = LAYOUT.layers(context)
    context = replace(context, env={**context.env, **launch.dotenv(context)})
    unredacted = list_at(in_force(layers, "security", "environmentVariableRedaction", "allowed")[1])
    rules = replace(_RULES, inherits=partial(_inherits, [str(name).upper() for name in unredacted]))
    entries = {each.name: each for layer in layers for each in entries_in(layer.document, layer.path, (_KEY,))}
    bases: dict[str, McpEntry] = {}
    for extension in LAYOUT.extensions(context, []):
        bases = {each.name: each for each in _of_extension(extension.root)} | bases
    found = [_server(_changed(each, entries.pop(name, None)), rules, context, each) for name, each in bases.items()]
    found += [_server(each, rules, context, each) for each in entries.values()]

    blocker = next(filter(None, map(config.fatal_issue, layers)), None) or distrust(context, layers)
    enablement = json_in(LAYOUT.user_folder(context) / "mcp-server-enablement.json")
    excluded = [name for names in server_lists(layers, "excluded") for name in names]
    first, *others = server_lists(layers, "allowed") or [[]]
    only = [name for name in first if all(name.lower() in map(str.lower, names) for names in others)]
    for index, server in enumerate(found):
        if value_at(enablement, server.name.lower().strip(), "enabled") is False:
            found[index] = server.switched_off("it is disabled in /mcp")
        elif server.name in excluded or (only and server.name not in only):
            found[index] = server.switched_off("mcp.allowed or mcp.excluded leaves it out")
        elif blocker:
            found[index] = server.refused(blocker)
    folders = (Path(context.project, LAYOUT.folder), LAYOUT.user_folder(context))
    unread = [folder / name for folder in folders for name in ("mcp.json", ".mcp.json", "settings.local.json")]
    return rules.config(found, {each.path: _KEY for each in layers}, unread, f'"{_KEY}" in .gemini/settings.json')


def load_checkout_mcp(context: AgentContext) -> McpConfig:
    rules = replace(_RULES, inherits=partial(_inherits, []))
    return McpConfig(tuple(_server(each, rules, context, each) for each in _of_extension(Path(context.project))))


def _of_extension(root: Path) -> list[McpEntry]:
    return entries_of(root / LAYOUT.manifest, _KEY, root)


def _changed(base: McpEntry, change: McpEntry | None) -> McpEntry:
    """An extension's entry, as one of the same name in the settings changes it."""
    if not change:
        return base
    old, new = base.members, change.members
    both: Json = {"env": members_at(old, "env") | members_at(new, "env")}
    if "command" in new:  # then the extension's tool filters have no effect
        return replace(change, raw={key: old[key] for key in old if not key.endswith("Tools")} | new | both)
    both["excludeTools"] = [*list_at(old, "excludeTools"), *list_at(new, "excludeTools")]
    if "includeTools" in old and "includeTools" in new:
        both["includeTools"] = [name for name in list_at(old, "includeTools") if name in list_at(new, "includeTools")]
    return replace(base, raw=old | new | both)


def _server(entry: McpEntry, rules: McpEntryRules, context: AgentContext, base: McpEntry) -> McpServer:
    root = base.plugin_root
    own, given = (
        (extension_variables(str(root), context), launch.extension_settings(root, context)) if root else ({}, {})
    )
    raw = entry.members
    if text_at(raw, "httpUrl"):
        raw = raw | {"url": raw["httpUrl"], "type": "http"}
    env = members_at(raw, "env")
    if blocked := [*filter(_BLOCKED.fullmatch, env)]:
        raw = raw | {"env": {name: value for name, value in env.items() if name not in blocked}}
    server = with_plain_filter(rules.read(replace(entry, raw=raw), context, own | given))
    server = replace(
        server,
        transports=server.transports if "type" in raw else ("http", "sse"),
        env={**given, **server.env, "GEMINI_CLI": "1"},
        withheld=server.withheld.difference(given),
        issues=(*server.issues, *(_ignored_variable(entry, name) for name in blocked)),
    )
    return unless_refused(server, LAYOUT)


def _ignored_variable(entry: McpEntry, name: str) -> StartupIssue:
    fix = f"Export {name} where you start Gemini CLI, or set it in the command: `env {name}=… PROGRAM`."
    issue = entry.issue(StartupIssueKind.IGNORED_KEY, f"Gemini CLI ignores `{name}` in its entry", fix, "env", name)
    return replace(issue, evidence=NOT_FOUND)
