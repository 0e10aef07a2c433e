"""Qwen Code's events and tools: their declarations, payload parsing and sample payloads."""

from collections.abc import Mapping
from copy import deepcopy

from hookwhy.agents.common import fields
from hookwhy.agents.declarations import UNKNOWN_EVENT, EventCapabilities, EventSpec
from hookwhy.model.hooks import AgentContext, Effect, EventInfo, Json, Kind
from hookwhy.util.text import iso, now

_TOOL, _COMPACTIONS = "tool_name", ("manual", "auto")
EVENTS = {
    "SessionStart": EventSpec(
        Kind.SESSION_START, subject_field="source", usual_subjects=("startup", "resume", "clear", "compact")
    ),
    "InstructionsLoaded": EventSpec(Kind.OTHER, subject_field="file_path", chatty=True, witnessed=False),
    "UserPromptSubmit": EventSpec(Kind.PROMPT, can_block=True),
    "UserPromptExpansion": EventSpec(Kind.OTHER, can_block=True, subject_field="command_name"),
    "PreToolUse": EventSpec(Kind.PRE_TOOL, can_block=True, subject_field=_TOOL),
    "PermissionRequest": EventSpec(Kind.PERMISSION, can_block=True, subject_field=_TOOL),
    "PermissionDenied": EventSpec(Kind.OTHER, subject_field=_TOOL),
    "PostToolUse": EventSpec(Kind.POST_TOOL, subject_field=_TOOL),
    "PostToolUseFailure": EventSpec(Kind.POST_TOOL, subject_field=_TOOL, failure=True),
    "PostToolBatch": EventSpec(Kind.OTHER, max_timeout_seconds=15, chatty=True, witnessed=False),
    "MessageDisplay": EventSpec(Kind.OTHER, chatty=True, witnessed=False),
    "Notification": EventSpec(Kind.NOTIFICATION, subject_field="notification_type"),
    "SubagentStart": EventSpec(Kind.SUBAGENT_START, subject_field="agent_type"),
    "SubagentStop": EventSpec(Kind.SUBAGENT_STOP, can_block=True, subject_field="agent_type"),
    "TodoCreated": EventSpec(Kind.OTHER, can_block=True, witnessed=False),
    "TodoCompleted": EventSpec(Kind.OTHER, can_block=True, witnessed=False),
    "Stop": EventSpec(Kind.STOP, can_block=True),
    "StopFailure": EventSpec(Kind.ERROR, subject_field="error"),
    "PreCompact": EventSpec(Kind.COMPACT, subject_field="trigger", subjects=_COMPACTIONS),
    "PostCompact": EventSpec(Kind.COMPACT, subject_field="trigger", subjects=_COMPACTIONS),
    "SessionDelete": EventSpec(Kind.OTHER, witnessed=False),
    "SessionEnd": EventSpec(Kind.SESSION_END, subject_field="reason"),
}
# Here `stops` means that `"continue": false` counts as a block. It never ends the session.
_PROMPT = EventCapabilities(block=Effect.BLOCKED, stops=True, context=True, plain_context=True)
_TURN_END = EventCapabilities(block=Effect.BLOCKED, stops=True, turn_end=True)
CAPABILITIES = {
    "SessionStart": EventCapabilities(context=True, plain_context=True),
    "UserPromptSubmit": _PROMPT,
    "UserPromptExpansion": _PROMPT,
    "PreToolUse": EventCapabilities(
        block=Effect.BLOCKED,
        stops=True,
        decisions={"deny": Effect.BLOCKED, "ask": Effect.ASKED, "allow": Effect.PROCEEDED},
    ),
    "PermissionRequest": EventCapabilities(
        Effect.ASKED,
        decisions={"allow": Effect.ALLOWED, "deny": Effect.BLOCKED},
        decision_path=("decision", "behavior"),
        reason_path=("decision", "message"),
    ),
    "PostToolUse": EventCapabilities(stops=True, context=True),
    "PostToolUseFailure": EventCapabilities(context=True),
    "PostToolBatch": EventCapabilities(block=Effect.FEEDBACK, stops=True, context=True),
    "SubagentStart": EventCapabilities(context=True),
    "SubagentStop": _TURN_END,
    "TodoCreated": EventCapabilities(block=Effect.BLOCKED),
    "TodoCompleted": EventCapabilities(block=Effect.BLOCKED),
    "Stop": _TURN_END,
}
FOLDER_VARIABLES = ("QWEN_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR")
VERSION_VARIABLE = "QWEN_CODE_STARTUP_VERSION"
SHELL_TOOL = "run_shell_command"
_INPUTS: dict[str, Json] = {
    SHELL_TOOL: {"command": "echo hello", "description": "Say hello"},
    "read_file": {"file_path": "README.md"},
    "write_file": {"file_path": "notes.txt", "content": "hello\n"},
    "edit": {"file_path": "notes.txt", "old_string": "hello", "new_string": "hi"},
    "glob": {"pattern": "**/*.py"},
    "grep_search": {"pattern": "hello"},
    "web_fetch": {"url": "https://example.com", "prompt": "Summarise it"},
}
TOOLS = (
    *_INPUTS,
    *("exec", "zoom_image", "todo_write", "save_memory", "agent", "skill", "exit_plan_mode", "enter_plan_mode"),
    *("web_search", "image_gen", "list_directory", "lsp", "ask_user_question", "cron_create", "cron_list"),
    *("cron_delete", "loop_wakeup", "create_sub_session", "list_agents", "task_stop", "task_create", "task_update"),
    *("task_list", "team_create", "team_delete", "send_message", "structured_output", "monitor", "notebook_edit"),
    *("tool_call", "tool_search", "read_mcp_resource", "enter_worktree", "exit_worktree", "workflow", "artifact"),
    *("report_findings", "get_goal", "update_goal", "propose_goal", "display_image"),
)
_OTHER_NAMES = {
    SHELL_TOOL: ("Bash", "Shell", "ShellTool"),
    "write_file": ("Write",),
    "read_file": ("Read",),
    "edit": ("replace",),
    "grep_search": ("Grep", "GrepTool", "SearchFiles", "search_file_content"),
    "glob": ("FindFiles",),
    "list_directory": ("ListFiles", "ReadFolder"),
    "todo_write": ("TodoList",),
    "agent": ("Task", "task"),
}
# The names that select a tool in a matcher or a permission rule, besides its own.
ALIASES = {
    tool: (*_OTHER_NAMES.get(tool, ()), *(tool.title().replace("_", "") + end for end in ("", "Tool")))
    for tool in TOOLS
}
_STOP = {"stop_hook_active": False, "last_assistant_message": "Hello.", "background_tasks": [], "crons": []}
_TODO = {"todo_id": "1", "todo_content": "Say hello", "all_todos": [], "phase": "validation"}
_SAMPLES: dict[str, Json] = {
    "SessionStart": {"source": "startup", "model": "qwen3-coder-plus"},
    "InstructionsLoaded": {"file_path": "QWEN.md", "memory_type": "project", "load_reason": "session_start"},
    "UserPromptSubmit": {"prompt": "Say hello", "submitted_prompt": "Say hello"},
    "UserPromptExpansion": {"command_name": "greet", "command_args": "", "prompt": "Say hello"},
    "PostToolUse": {"tool_response": {"llmContent": "Output: hello", "returnDisplay": "hello"}},
    "PostToolUseFailure": {"error": "Exit Code: 1", "is_interrupt": False},
    "PostToolBatch": {"tool_calls": []},
    "MessageDisplay": {"message_id": "1", "displayed_text": "Hello.", "is_final": True},
    "Notification": {"message": "Qwen Code needs your permission", "notification_type": "permission_prompt"},
    "SubagentStart": {"agent_id": "general-purpose-1", "agent_type": "general-purpose"},
    "SubagentStop": _STOP | {"agent_id": "general-purpose-1", "agent_type": "general-purpose"},
    "TodoCreated": _TODO | {"todo_status": "pending"},
    "TodoCompleted": _TODO | {"previous_status": "pending"},
    "Stop": _STOP,
    "StopFailure": {"error": "invalid_request"},
    "PreCompact": {"trigger": "auto", "custom_instructions": ""},
    "PostCompact": {"trigger": "auto", "compact_summary": "Hello."},
    "SessionEnd": {"reason": "prompt_input_exit"},
}
_SUMMARY_KEYS = ("prompt", "message", "last_assistant_message", "todo_content", "file_path", "agent_type", "source")


def read_event(payload: Json, env: Mapping[str, str], name: str | None = None) -> EventInfo:
    name = name or fields.text(payload, "hook_event_name")
    spec = EVENTS.get(name or "", UNKNOWN_EVENT)
    tool, stamp = fields.text(payload, _TOOL), fields.text(payload, "timestamp")
    call_id = fields.identifier(payload, "tool_call_id", "tool_use_id")
    return EventInfo(
        name,
        # It sends this event again after each batch of tool calls, with no prompt.
        Kind.PRE_MODEL if spec.kind is Kind.PROMPT and payload.get("prompt") == "" else spec.kind,
        session_id=fields.text(payload, "session_id"),
        key=stamp and f"{stamp} {tool or ''}{call_id or ''}",  # a sequential group changes the input from hook to hook
        cwd=fields.text(payload, "cwd"),
        tool=tool,
        call_id=call_id,
        turn_id=fields.identifier(payload, "prompt_id"),
        subagent=fields.identifier(payload, "agent_id"),
        permission_mode=fields.text(payload, "permission_mode"),
        subject=fields.text(payload, spec.subject_field),
        summary=fields.input_summary(payload.get("tool_input"))
        or fields.text(payload, *_SUMMARY_KEYS, "reason", "trigger")
        or "",
        transcript=fields.text(payload, "transcript_path"),
        agent_version=env.get(VERSION_VARIABLE),
    )


def sample_payload(event: str, tool: str | None, context: AgentContext) -> Json:
    payload: Json = {
        "session_id": "00000000-0000-4000-8000-000000000000",
        "transcript_path": "",
        "cwd": context.project,
        "hook_event_name": event,
        "timestamp": iso(now()),
        "permission_mode": "default",
    }
    if EVENTS.get(event, UNKNOWN_EVENT).subject_field == _TOOL:
        payload |= {_TOOL: tool or SHELL_TOOL, "tool_input": _INPUTS.get(tool or SHELL_TOOL, {})}
        payload |= {"tool_use_id": "toolu_1", "tool_call_id": "call_1"} if event != "PermissionRequest" else {}
    return deepcopy(payload | _SAMPLES.get(event, {}))
