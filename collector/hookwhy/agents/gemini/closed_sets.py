"""Gemini CLI's closed sets, from its payloads and its source."""

from hookwhy.agents.common.closed_sets import COMMON_REPLY_KEYS, ClosedSets, by_key, names
from hookwhy.agents.gemini.events import FOLDER_VARIABLES, TOOLS

_PAYLOADS = {
    "BeforeTool AfterTool": "tool_name tool_input mcp_context original_request_name",
    "AfterTool": "tool_response",
    "BeforeAgent": "prompt",
    "AfterAgent": "prompt prompt_response stop_hook_active",
    "BeforeModel BeforeToolSelection AfterModel": "llm_request",
    "AfterModel": "llm_response",
    "Notification": "notification_type message details",
    "SessionStart": "source",
    "SessionEnd": "reason",
    "PreCompress": "trigger",
}
_INPUTS = {
    "run_shell_command": "command description dir_path is_background delay_ms additional_permissions",
    "read_file": "file_path start_line end_line",
    "write_file": "file_path content",
    "replace": "file_path instruction old_string new_string allow_multiple",
}

SETS = ClosedSets(
    payload_fields=by_key(_PAYLOADS, "hook_event_name session_id transcript_path cwd timestamp"),
    tool_inputs=by_key(_INPUTS, "wait_for_previous"),
    tool_results=dict.fromkeys(TOOLS, names("llmContent returnDisplay error")),
    object_fields=by_key(
        {"llm_request": "model messages config toolConfig", "llm_response": "text candidates usageMetadata"}
    ),
    variables=names(*FOLDER_VARIABLES, "GEMINI_SESSION_ID GEMINI_PLANS_DIR"),
    reply_keys=names(COMMON_REPLY_KEYS),
    group_keys=names("matcher hooks sequential"),
    handler_keys={"command": names("type command name description timeout env")},
)
