"""Copilot CLI's events and tools. The spelling of an event in the settings picks the style of its payload."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from hookwhy.agents.common import fields
from hookwhy.agents.common.fields import text_at
from hookwhy.agents.declarations import UNKNOWN_EVENT, EventCapabilities, EventSpec
from hookwhy.model.hooks import Effect, EventInfo, Json, Kind
from hookwhy.util.text import from_iso

_TOOL = "toolName"
_OWN_EVENTS = {
    "sessionStart": EventSpec(Kind.SESSION_START),
    "userPromptSubmitted": EventSpec(Kind.PROMPT, can_block=True),
    "userPromptTransformed": EventSpec(Kind.OTHER, chatty=True, witnessed=False),
    "preToolUse": EventSpec(Kind.PRE_TOOL, can_block=True, subject_field=_TOOL),
    "permissionRequest": EventSpec(Kind.PERMISSION, can_block=True, subject_field=_TOOL, witnessed=False, routine=True),
    "preMcpToolCall": EventSpec(Kind.OTHER, chatty=True, witnessed=False),
    "postToolUse": EventSpec(Kind.POST_TOOL, subject_field=_TOOL),
    "postToolUseFailure": EventSpec(Kind.POST_TOOL, subject_field=_TOOL, failure=True, ignores_matcher=True),
    "notification": EventSpec(Kind.NOTIFICATION, subject_field="notification_type", awaited=False),
    "subagentStart": EventSpec(Kind.SUBAGENT_START, subject_field="agentName"),
    "subagentStop": EventSpec(Kind.SUBAGENT_STOP, can_block=True),
    "agentStop": EventSpec(Kind.STOP, can_block=True),
    "errorOccurred": EventSpec(Kind.ERROR),
    "preCompact": EventSpec(Kind.COMPACT, subject_field="trigger", subjects=("manual", "auto")),
    "sessionEnd": EventSpec(Kind.SESSION_END),
}
# Claude Code's spelling of each event that has one.
PASCAL = {
    name: {"userPromptSubmitted": "UserPromptSubmit", "agentStop": "Stop"}.get(name, name[0].upper() + name[1:])
    for name in _OWN_EVENTS
    if name not in ("userPromptTransformed", "preMcpToolCall")
}
EVENTS = _OWN_EVENTS | {
    pascal: replace(_OWN_EVENTS[name], witnessed=False, spelling_of=name) for name, pascal in PASCAL.items()
}
# The events on which it reads a matcher.
WITH_MATCHER = {
    "preMcpToolCall",
    *(name for name, each in EVENTS.items() if each.subject_field and not each.ignores_matcher),
}
_TURN_END = EventCapabilities(block=Effect.BLOCKED, turn_end=True)
_OWN_CAPABILITIES = {
    "sessionStart": EventCapabilities(context=True),
    "userPromptSubmitted": EventCapabilities(block=Effect.BLOCKED, context=True),
    "preToolUse": EventCapabilities(
        decisions={"allow": Effect.ALLOWED, "ask": Effect.ASKED, "deny": Effect.BLOCKED}, context=True
    ),
    "permissionRequest": EventCapabilities(
        Effect.ASKED,
        decisions={"allow": Effect.ALLOWED, "deny": Effect.BLOCKED},
        decision_path=("behavior",),
        reason_path=("message",),
    ),
    "postToolUse": EventCapabilities(block=Effect.FEEDBACK, context=True),
    "postToolUseFailure": EventCapabilities(context=True),
    "notification": EventCapabilities(context=True),
    "subagentStart": EventCapabilities(context=True),
    "subagentStop": _TURN_END,
    "agentStop": _TURN_END,
}
CAPABILITIES = _OWN_CAPABILITIES | {PASCAL[name]: can for name, can in _OWN_CAPABILITIES.items()}

SHELL_TOOL = "bash"
# What a tool is called under Claude Code's spelling of an event.
CLAUDE_TOOLS = {
    "bash": "Bash",
    "view": "Read",
    "create": "Write",
    "edit": "Edit",
    "grep": "Grep",
    "glob": "Glob",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "ask_user": "AskUserQuestion",
    "update_todo": "TodoWrite",
    "task": "Agent",
    "str_replace_editor": "Edit",
    "apply_patch": "Edit",
    "rg": "Grep",
    "powershell": "Bash",
}
_OWN_TOOLS = {claude: own for own, claude in reversed(CLAUDE_TOOLS.items())}
TOOLS = (
    *CLAUDE_TOOLS,
    *("read_bash", "write_bash", "stop_bash", "list_bash", "skill", "sql", "session_store_sql", "read_agent"),
    *("list_agents", "write_agent", "fetch_copilot_cli_documentation", "report_intent", "task_complete"),
    *("exit_plan_mode", "store_memory", "lsp"),
)
# A payload in its own style does not name its event. The first row whose keys it has does.
_SIGNS = (
    ("postToolUse", {"toolResult"}),
    ("postToolUseFailure", {"toolArgs", "error"}),
    ("preToolUse", {"toolArgs"}),
    ("preMcpToolCall", {"serverName"}),
    ("userPromptTransformed", {"transformedPrompt"}),
    ("userPromptSubmitted", {"prompt"}),
    ("errorOccurred", {"errorContext"}),
    ("subagentStop", {"agentName", "stopReason"}),
    ("agentStop", {"stopReason"}),
    ("subagentStart", {"agentName"}),
    ("preCompact", {"trigger"}),
    ("sessionStart", {"source"}),
    ("sessionEnd", {"reason"}),
)
TRUST_VARIABLES = ("GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS", "COPILOT_ALLOW_ALL")
WITHHELD = r"(?:COPILOT_)?GITHUB_TOKEN|COPILOT_PROVIDER_\w+|COPILOT_OFFLINE"  # from hooks and from servers
VERSION_VARIABLE = "COPILOT_CLI_BINARY_VERSION"


def user_folder(env: Mapping[str, str]) -> str:
    return env.get("COPILOT_HOME") or os.path.join(env.get("HOME") or "/", ".copilot")


def event_name(payload: Json) -> str | None:
    named = fields.text(payload, "hook_event_name", "hookName")
    return named or next((name for name, keys in _SIGNS if keys <= payload.keys()), None)


def own_tool(name: str | None) -> str | None:
    return _OWN_TOOLS.get(name or "", name)


def read_event(payload: Json, env: Mapping[str, str], name: str | None = None) -> EventInfo:
    """A subagent has a session id of its own, and is recorded in its parent's session."""
    name = name or event_name(payload)
    spec = EVENTS.get(name or "", UNKNOWN_EVENT)
    tool = own_tool(fields.text(payload, _TOOL, "tool_name"))
    session = fields.text(payload, "parentAgentId", "parent_agent_id", "sessionId", "session_id")
    subagent = fields.text(payload, "agentId", "agent_id")
    summary = _summary(payload)
    transcript = session and "HOME" in env and os.path.join(user_folder(env), "session-state", session, "events.jsonl")
    return EventInfo(
        name,
        Kind.OTHER if subagent and spec.kind in (Kind.PROMPT, Kind.STOP) else spec.kind,
        session_id=session,
        # Both styles have the same time, and so have the inputs that each hook passes on to the next.
        key=((stamp := milliseconds(payload)) and f"{stamp} {tool or ''}{subagent or ''}") or None,
        cwd=fields.text(payload, "cwd"),
        tool=tool and tool.replace("/", "-"),  # a permission request alone writes `server/tool`
        subagent=subagent,
        subject=tool if spec.subject_field == _TOOL else fields.text(payload, spec.subject_field),
        summary=summary,
        transcript=transcript or None,
        agent_version=env.get(VERSION_VARIABLE),
    )


def milliseconds(payload: Json) -> int | None:
    with suppress(ValueError, OverflowError):
        return fields.whole(payload, "timestamp") or (from_iso(fields.text(payload, "timestamp") or "") + 500) // 1000
    return None


def _summary(payload: Json) -> str:
    if key := next((key for key in ("toolArgs", "toolInput", "tool_input", "arguments") if key in payload), None):
        return fields.input_summary(payload[key])
    keys = ("prompt", "message", "response", "last_assistant_message", "agentName", "source", "reason", "trigger")
    return fields.text(payload, *keys) or text_at(payload, "error", "message") or ""
