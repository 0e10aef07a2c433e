"""The events that hookwhy records from OpenCode. Their payloads are hookwhy's own, made from what a plugin is given."""

from collections.abc import Mapping
from copy import deepcopy

from hookwhy.agents.common import fields
from hookwhy.agents.common.fields import members_at, text_at
from hookwhy.agents.declarations import UNKNOWN_EVENT, EventCapabilities, EventSpec
from hookwhy.model.hooks import AgentContext, Effect, EventInfo, Json, Kind, Usage

PROMPT, BEFORE, AFTER, FAILED = "chat.message", "tool.execute.before", "tool.execute.after", "tool.error"
NOT_LOADED = "plugin.failed"
EVENTS = {
    "session.created": EventSpec(Kind.SESSION_START),
    "session.resumed": EventSpec(Kind.SESSION_START),
    NOT_LOADED: EventSpec(Kind.OTHER),
    PROMPT: EventSpec(Kind.PROMPT),
    BEFORE: EventSpec(Kind.PRE_TOOL, can_block=True),
    "permission.asked": EventSpec(Kind.PERMISSION, asks=True),
    AFTER: EventSpec(Kind.POST_TOOL),
    FAILED: EventSpec(Kind.POST_TOOL, failure=True),
    "subagent.created": EventSpec(Kind.SUBAGENT_START),
    "subagent.idle": EventSpec(Kind.SUBAGENT_STOP),
    "step.finished": EventSpec(Kind.POST_MODEL, chatty=True),
    "session.compacted": EventSpec(Kind.COMPACT),
    "session.error": EventSpec(Kind.ERROR),
    "session.idle": EventSpec(Kind.STOP),
    "session.closed": EventSpec(Kind.SESSION_END),
}
CAPABILITIES = {
    BEFORE: EventCapabilities(block=Effect.BLOCKED),
    AFTER: EventCapabilities(block=Effect.FEEDBACK, context=True),
    "permission.asked": EventCapabilities(default=Effect.ASKED),
}
SHELL_TOOL = "bash"
_INPUTS: dict[str, Json] = {
    SHELL_TOOL: {"command": "echo hello", "description": "Say hello"},
    "read": {"filePath": "README.md"},
    "write": {"filePath": "notes.txt", "content": "hello\n"},
    "edit": {"filePath": "notes.txt", "oldString": "hello", "newString": "hi"},
    "grep": {"pattern": "hello"},
    "glob": {"pattern": "**/*.py"},
    "webfetch": {"url": "https://example.com"},
}
TOOLS = (*_INPUTS, "apply_patch", "task", "todowrite", "skill", "question", "websearch")


def read_event(payload: Json, env: Mapping[str, str], name: str | None = None) -> EventInfo:
    name = name or fields.text(payload, "hook_event_name")
    totals, call_id = members_at(payload, "usage"), fields.identifier(payload, "call_id")
    path = text_at(payload, "tool_input", "filePath")
    return EventInfo(
        name,
        EVENTS.get(name or "", UNKNOWN_EVENT).kind,
        session_id=fields.identifier(payload, "session_id"),
        key=call_id and f"{fields.identifier(payload, 'agent_id') or ''} {call_id}",
        cwd=fields.text(payload, "cwd"),
        tool=fields.text(payload, "tool_name"),
        call_id=call_id,
        subagent=fields.identifier(payload, "agent_id"),
        summary=path
        or fields.input_summary(payload.get("tool_input"))
        or fields.text(payload, "prompt", "message")
        or "",
        agent_version=fields.text(payload, "agent_version"),
        usage=Usage(fields.whole(totals, "tokens"), fields.amount(totals, "cost_usd")) if totals else None,
    )


def sample_payload(event: str, tool: str | None, context: AgentContext) -> Json:
    payload: Json = {"hook_event_name": event, "session_id": "sample", "cwd": context.project}
    if EVENTS.get(event, UNKNOWN_EVENT).kind in (Kind.PRE_TOOL, Kind.PERMISSION, Kind.POST_TOOL):
        tool = tool or SHELL_TOOL
        payload |= {"tool_name": tool, "call_id": "call-1", "tool_input": deepcopy(_INPUTS.get(tool, {}))}
    return payload | ({"prompt": "Say hello"} if event == PROMPT else {})
