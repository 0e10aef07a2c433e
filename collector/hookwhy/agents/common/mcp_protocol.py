"""Judge an MCP server's responses to `initialize` and `tools/list` by one agent's rules."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hookwhy.agents.common.fields import members_at, object_at, text_at, value_at
from hookwhy.model.hooks import Json
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.util.classes import dataclass
from hookwhy.util.text import count, one_line

SDK_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07")
_REQUIRED = {
    "protocolVersion": str,
    "capabilities": dict,
    "serverInfo": dict,
    "serverInfo.name": str,
    "serverInfo.version": str,
}
_TYPE_NAMES = {str: "a string", dict: "an object", list: "a list"}
SIGN_IN_FIX = "Sign in from the agent (/mcp), or put a token in the entry's headers."
REFUSED_VERSION = (
    r"(?i:\b(?:unsupported|incompatible) (?:MCP )?protocol version|protocol version\b.{0,30}not supported)"
)
VERSION_FIX = (
    "Upgrade the server or its MCP SDK: it should respond with a version that it has, and not with an error. "
    "If it has only newer versions, upgrade the client."
)
_MOST_NAMED = 5

ToolCheck = Callable[[Any], Iterator[str]]  # yields clauses that follow the tool's name


def basic_fields(tool: Any) -> Iterator[str]:
    if not isinstance(value_at(tool, "name"), str):
        yield 'has no "name"'
    if object_at(tool, "inputSchema") is None:
        yield 'has no "inputSchema" object'
    if not isinstance(value_at(tool, "description"), str | None):
        yield 'has a "description" that is not a string'


def schema_fields(tool: Any) -> Iterator[str]:
    for key, kind in (("properties", dict), ("required", list)):
        if (value := value_at(tool, "inputSchema", key)) is not None and not isinstance(value, kind):
            yield f'has an "inputSchema" whose "{key}" is not {_TYPE_NAMES[kind]}'


def object_schema(tool: Any, key: str = "inputSchema") -> Iterator[str]:
    if object_at(tool, key) is not None and value_at(tool, key, "type") != "object":
        yield f'has an "{key}" without "type": "object"'


def object_properties(tool: Any) -> Iterator[str]:
    for name, schema in members_at(tool, "inputSchema", "properties").items():
        if not isinstance(schema, dict):
            yield f'has an "inputSchema" in which "{name[:70]}" is not an object'


def null_description(tool: Any) -> Iterator[str]:
    if members_at(tool).get("description", "") is None:
        yield 'has a "description" that is null'


SDK_CHECKS = (basic_fields, object_schema, schema_fields)  # what every release of the TypeScript SDK checks


@dataclass(frozen=True)
class ToolList:
    offered: tuple[str, ...]
    issues: tuple[StartupIssue, ...] = ()


@dataclass(frozen=True)
class McpProtocol:
    """What a client accepts from a server."""

    title: str
    asks_version: str = SDK_VERSIONS[0]
    versions: tuple[str, ...] | None = None  # None: any
    requires_fields: bool = True  # in the result of `initialize`
    discovers: bool = False  # it also speaks to servers that have `server/discover` and no `initialize`
    lost_at_discovery: bool = False  # it sends that request first, and does not restart a server that exits at it
    needs_capability: bool = True  # it lists tools only if the server declares them
    speaks_sse: bool = True
    follows_pages: bool = True
    rejects_null_cursor: bool = False
    # What it does about a response to `notifications/initialized`, which should get none.
    fatal_status: int | None = None  # over HTTP, it gives up from this status on, or from 400 with no JSON-RPC error
    rejects_body: bool = False  # over HTTP, it gives up at a JSON body that has no id
    rejects_null_id: bool = False  # over stdio, it lists no tools after a response with no id
    loses_all: Sequence[ToolCheck] = ()  # if one tool fails these, the whole list is rejected
    loses_one: Sequence[ToolCheck] = ()
    tool_name: Callable[[str, str], str] = lambda _, tool: tool  # from the server's and the tool's name

    def older_transport(self) -> StartupIssue:
        """For a URL that is configured as Streamable HTTP, and speaks SSE."""
        problem = "and is configured as Streamable HTTP" if self.speaks_sse else f"which {self.title} does not have"
        other = "configure it as SSE" if self.speaks_sse else "reach it through a stdio bridge, such as `mcp-remote`"
        fix = f"Use its Streamable HTTP address, which usually ends in /mcp. If it has none, {other}."
        return StartupIssue(StartupIssueKind.UNREACHABLE, f"its URL speaks the older SSE transport, {problem}", fix)

    def check_initialize(self, result: Any) -> StartupIssue | None:
        wrong = [key for key, kind in _REQUIRED.items() if not isinstance(value_at(result, *key.split(".")), kind)]
        if wrong := [key for key in wrong if self.requires_fields and key.partition(".")[0] not in set(wrong) - {key}]:
            message = f"{self.title} rejects its response to `initialize`, which has no valid {', '.join(wrong)}"
            fix = 'Return "protocolVersion", "capabilities", and "serverInfo" with a "name" and a "version" string.'
            return StartupIssue(StartupIssueKind.REJECTED, message, fix)
        if self.versions and (version := text_at(result, "protocolVersion")) not in self.versions:
            message = f"{self.title} does not support its protocol version, {one_line(str(version), 40)}"
            fix = f"Return the version that the client asks for, or one of {', '.join(self.versions)}."
            return StartupIssue(StartupIssueKind.REJECTED, message, fix)
        return None

    def check_notified(self, status: int, body: Sequence[Json]) -> StartupIssue | None:
        """Judge the HTTP response to `notifications/initialized`."""
        has_result = status == 200 and any("result" in each and each.get("id") is None for each in body)
        is_fatal = self.fatal_status and status >= (self.fatal_status if any("error" in each for each in body) else 400)
        if not (is_fatal or (has_result and self.rejects_body)):
            return None
        message = f"it responded to `notifications/initialized` with HTTP {status}{' and a result' * has_result}"
        fix = 'Respond to a message that has no "id" with HTTP 202 and no body.'
        if status >= 500:
            fix = (
                'Look at its log. If only a message with no "id" fails, respond to that with HTTP 202 and no body. '
                "If all after the first do, as with `Already connected`, make a server object for each transport."
            )
        return StartupIssue(StartupIssueKind.REJECTED, f"{message}, at which {self.title} gives up", fix)

    def check_page(self, result: Any) -> StartupIssue | None:
        if not isinstance(value_at(result, "tools"), list):
            message, fix = 'its response to `tools/list` has no "tools" list', 'Return {"tools": […]}.'
        elif self.rejects_null_cursor and result.get("nextCursor", "") is None:
            message = f'{self.title} rejects its response to `tools/list`, because "nextCursor" is null'
            fix = 'Leave "nextCursor" out on the last page.'
        else:
            return None
        return StartupIssue(StartupIssueKind.NO_TOOLS, message, fix)

    def offer(self, server: str, tools: Sequence[Any], is_enabled: Callable[[str], bool]) -> ToolList:
        """Return the names under which the agent offers these tools to the model."""
        fix = 'Give each tool a "name" and a valid JSON Schema in "inputSchema", such as {"type": "object"}.'
        if fatal := next(filter(None, (_rejection(tool, self.loses_all) for tool in tools)), None):
            message = f"{self.title} rejects its whole list of {count(len(tools), 'tool')}, because {fatal}"
            return ToolList((), (StartupIssue(StartupIssueKind.NO_TOOLS, message, fix),))
        enabled = [tool for tool in tools if is_enabled(text_at(tool, "name") or "")]
        rejections = [_rejection(tool, self.loses_one) for tool in enabled]
        kept = (text_at(tool, "name") for tool, rejection in zip(enabled, rejections, strict=True) if not rejection)
        offered = tuple(dict.fromkeys(self.tool_name(server, name) for name in kept if name))
        if dropped := [*filter(None, rejections)]:
            reasons = "; ".join(dropped[:_MOST_NAMED]) + "; and more" * (len(dropped) > _MOST_NAMED)
            kind = StartupIssueKind.TOOLS_DROPPED if offered else StartupIssueKind.NO_TOOLS
            return ToolList(
                offered, (StartupIssue(kind, f"{self.title} drops {count(len(dropped), 'tool')}: {reasons}", fix),)
            )
        if tools and not offered:
            message = f"the tool filter in its entry leaves none of its {count(len(tools), 'tool')}"
            fix = f"List the server's own names, such as {json.dumps(text_at(tools[0], 'name'))}."
            return ToolList((), (StartupIssue(StartupIssueKind.NO_TOOLS, message, fix),))
        return ToolList(offered)


ANY_CLIENT = McpProtocol("its client", requires_fields=False)  # its rules are not known, so it rejects nothing


def _rejection(tool: Any, checks: Sequence[ToolCheck]) -> str | None:
    name = f"`{one_line(name, 60)}`" if (name := text_at(tool, "name")) else "a tool"
    return next((f"{name} {clause}" for check in checks for clause in check(tool)), None)


def http_issue(
    status: int, credential: str | None = None, content_type: str | None = None, body: bytes = b""
) -> StartupIssue:
    """Explain an HTTP response that is no MCP message. `credential` names the header that was sent, if one was."""
    kind = StartupIssueKind.UNREACHABLE
    if status == 421 or (status in (400, 403) and re.search(rb"(?i)invalid host\b|host\b.{0,80}not allowed", body)):
        fix = "Use a host name that it accepts in the URL, or add this one, with its port, to its allowed hosts."
        return StartupIssue(kind, f"it does not accept the host name in its URL (HTTP {status})", fix)
    if status in (401, 403) and credential:
        fix = "Renew the token in that header, and check any variable in it."
        return StartupIssue(kind, f"it rejected the {credential} header with HTTP {status}", fix)
    if status in (401, 403):
        return StartupIssue(StartupIssueKind.SIGN_IN, f"it needs sign-in (HTTP {status})", SIGN_IN_FIX)
    if status in (404, 405, 410):
        fix = "Check the path in its URL, which usually ends in /mcp, and whether it speaks Streamable HTTP or SSE."
        what = (
            "its URL does not take this transport's requests"
            if status == 405
            else "there is no MCP endpoint at its URL"
        )
        return StartupIssue(kind, f"{what} (HTTP {status})", fix)
    if status == 400 and re.search(REFUSED_VERSION, body.decode(errors="replace")):
        return StartupIssue(
            kind, f"it refuses the protocol version that its client offers (HTTP {status})", VERSION_FIX
        )
    if status < 300:
        message = f"its URL returns {one_line(content_type or 'something', 60)} that is no MCP response"
        return StartupIssue(kind, message, "Check that the URL is the MCP endpoint, and not a web page or a login.")
    if b"stream is not readable" in body:
        fix = "Give the parsed body to the SDK's transport, as in `handlePostMessage(req, res, req.body)`."
        return StartupIssue(kind, f"its body parser reads each request before the MCP SDK can (HTTP {status})", fix)
    return StartupIssue(
        kind, f"it returned HTTP {status}", "Look at the server's log, and at any proxy in front of it."
    )


def certificate_issue(error: str) -> StartupIssue | None:
    """Explain an error of Python's or Node's TLS client, if it is about the server's certificate."""
    if not re.search(r"(?i)certificate|(?:\b|_)CERT(?:\b|_)", error):
        return None
    fix = (
        "The certificate must be current and name that host. If it is self-signed or your organisation's, name its "
        "issuer's file in NODE_EXTRA_CA_CERTS and SSL_CERT_FILE. Keep verification on."
    )
    return StartupIssue(StartupIssueKind.UNREACHABLE, "its TLS certificate was not accepted", fix)


def public_url(url: str | None) -> str | None:
    """Remove the credentials and the query."""
    return url and re.sub(r"(?<=//)[^/]*@|[?#].*", "", url, flags=re.DOTALL)


def safe_name(name: str) -> str:
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)
