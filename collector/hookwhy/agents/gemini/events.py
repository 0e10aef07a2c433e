"""Gemini CLI's events: their declarations, payload parsing and sample payloads."""

from collections.abc import Mapping
from copy import deepcopy

from hookwhy.agents.common import fields
from hookwhy.agents.common.fields import members_at, text_at
from hookwhy.agents.declarations import UNKNOWN_EVENT, EventCapabilities, EventSpec
from hookwhy.model.hooks import AgentContext, Effect, EventInfo, Json, Kind
from hookwhy.util.text import iso, now

EVENTS = {
    "SessionStart": EventSpec(Kind.SESSION_START, subject_field="source", subjects=("startup", "resume", "clear")),
    "BeforeAgent": EventSpec(Kind.PROMPT, can_block=True),
    "BeforeModel": EventSpec(Kind.PRE_MODEL, can_block=True, chatty=True),
    "BeforeToolSelection": EventSpec(Kind.PRE_MODEL, chatty=True),
    # It fires for every streamed chunk, and the agent waits each time: a witness would slow the response down.
    "AfterModel": EventSpec(Kind.POST_MODEL, can_block=True, chatty=True, witnessed=False),
    "BeforeTool": EventSpec(Kind.PRE_TOOL, can_block=True, subject_field="tool_name"),
    "Notification": EventSpec(Kind.NOTIFICATION, asks=True),
    "AfterTool": EventSpec(Kind.POST_TOOL, subject_field="tool_name"),
    "AfterAgent": EventSpec(Kind.STOP, can_block=True),
    "PreCompress": EventSpec(Kind.COMPACT, subject_field="trigger", subjects=("manual", "auto"), chatty=True),
    "SessionEnd": EventSpec(
        Kind.SESSION_END, subject_field="reason", subjects=("exit", "clear", "logout", "prompt_input_exit", "other")
    ),
}
_GATE = EventCapabilities(block=Effect.BLOCKED, stops=True)
CAPABILITIES = {
    "SessionStart": EventCapabilities(context=True),
    "BeforeAgent": EventCapabilities(block=Effect.BLOCKED, stops=True, context=True),
    "BeforeModel": _GATE,
    "AfterModel": _GATE,
    "BeforeTool": EventCapabilities(block=Effect.BLOCKED, stops=True, decisions={"ask": Effect.ASKED}),
    "AfterTool": EventCapabilities(block=Effect.FEEDBACK, stops=True, context=True),
    "AfterAgent": _GATE,
}
FOLDER_VARIABLES = ("GEMINI_PROJECT_DIR", "GEMINI_CWD", "CLAUDE_PROJECT_DIR")
SHELL_TOOL = "run_shell_command"
_INPUTS: dict[str, Json] = {
    SHELL_TOOL: {"command": "echo hello", "description": "Say hello"},
    "read_file": {"file_path": "README.md"},
    "read_many_files": {"include": ["*.md"]},
    "write_file": {"file_path": "notes.txt", "content": "hello\n"},
    "replace": {"file_path": "notes.txt", "instruction": "Greet everyone", "old_string": "hello", "new_string": "hi"},
    "list_directory": {"dir_path": "."},
    "glob": {"pattern": "**/*.py"},
    "grep_search": {"pattern": "hello"},
    "google_web_search": {"query": "hello"},
    "web_fetch": {"prompt": "Summarise https://example.com"},
}
TOOLS = (
    *_INPUTS,
    *("write_todos", "get_internal_docs", "activate_skill", "ask_user", "enter_plan_mode", "exit_plan_mode"),
    *("update_topic", "complete_task", "invoke_agent", "read_mcp_resource", "list_mcp_resources"),
    *(f"tracker_{verb}" for verb in ("create_task", "update_task", "get_task", "list_tasks", "add_dependency")),
    "tracker_visualize",
)
_PROMPT = "Say hello"
_REQUEST = {"model": "gemini-2.5-flash", "messages": [{"role": "user", "content": _PROMPT}], "config": {}}
_CANDIDATE = {"content": {"role": "model", "parts": ["Hello."]}, "finishReason": "STOP", "index": 0}
_SAMPLES: dict[str, Json] = {
    "SessionStart": {"source": "startup"},
    "BeforeAgent": {"prompt": _PROMPT},
    "BeforeModel": {"llm_request": _REQUEST},
    "BeforeToolSelection": {"llm_request": _REQUEST},
    "AfterModel": {"llm_request": _REQUEST, "llm_response": {"text": "Hello.", "candidates": [_CANDIDATE]}},
    "Notification": {
        "notification_type": "ToolPermission",
        "message": "Tool Confirm Shell Command requires execution",
        "details": {"type": "exec", "title": "Confirm Shell Command", "command": "echo hello", "rootCommand": "echo"},
    },
    "AfterTool": {"tool_response": {"llmContent": "Output: hello", "returnDisplay": "hello"}},
    "AfterAgent": {"prompt": _PROMPT, "prompt_response": "Hello.", "stop_hook_active": False},
    "PreCompress": {"trigger": "auto"},
    "SessionEnd": {"reason": "exit"},
}


def read_event(payload: Json, env: Mapping[str, str], name: str | None = None) -> EventInfo:
    name = name or fields.text(payload, "hook_event_name")
    spec = EVENTS.get(name or "", UNKNOWN_EVENT)
    tool, stamp = fields.text(payload, "tool_name"), fields.text(payload, "timestamp")
    return EventInfo(
        name,
        spec.kind,
        session_id=fields.text(payload, "session_id") or env.get("GEMINI_SESSION_ID"),
        # A sequential group hands each hook the input as the one before left it, but with the same time.
        key=stamp and f"{stamp} {tool or ''}",
        cwd=fields.text(payload, "cwd"),
        tool=tool,
        subject=fields.text(payload, spec.subject_field),
        summary=_summary(payload),
        transcript=fields.text(payload, "transcript_path"),
        has_failed=bool(members_at(payload, "tool_response", "error")),
    )


def _summary(payload: Json) -> str:
    if "tool_input" in payload:
        return fields.input_summary(payload["tool_input"])
    return (
        fields.text(members_at(payload, "details"), "command", "filePath")
        or fields.text(payload, "prompt_response", "prompt", "message", "source", "reason", "trigger")
        or text_at(payload, "llm_request", "model")
        or ""
    )


def sample_payload(event: str, tool: str | None, context: AgentContext) -> Json:
    payload: Json = {
        "session_id": "00000000-0000-4000-8000-000000000000",
        "transcript_path": "",  # as when the agent keeps no transcript
        "cwd": context.project,
        "hook_event_name": event,
        "timestamp": iso(now()),
    }
    if event in ("BeforeTool", "AfterTool"):
        payload |= {"tool_name": tool or SHELL_TOOL, "tool_input": _INPUTS.get(tool or SHELL_TOOL, {})}
    return deepcopy(payload | _SAMPLES.get(event, {}))
