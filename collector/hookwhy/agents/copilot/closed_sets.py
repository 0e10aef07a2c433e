"""Copilot CLI's closed sets, from its payloads."""

from hookwhy.agents.common.closed_sets import ClosedSets, by_key, names

_OWN = {
    "preToolUse postToolUse postToolUseFailure": "toolName toolArgs",
    "postToolUse": "toolResult",
    "postToolUseFailure": "error",
    "userPromptSubmitted": "prompt",
    "sessionStart": "source initialPrompt",
    "sessionEnd": "reason finalMessage error",
    "agentStop": "transcriptPath stopReason stop_hook_active",
}
_PASCAL = {
    "PreToolUse PostToolUse PostToolUseFailure": "tool_name tool_input",
    "PostToolUse": "tool_result",
    "PostToolUseFailure": "error",
    "UserPromptSubmit": "prompt",
    "SessionStart": "source initial_prompt",
    "SessionEnd": "reason final_message error",
    "Stop": "transcript_path stop_reason stop_hook_active",
}
_COMMON = "timestamp cwd traceparent tracestate"

SETS = ClosedSets(
    payload_fields=by_key(_OWN, f"{_COMMON} sessionId agentId agentType parentAgentId")
    | by_key(_PASCAL, f"{_COMMON} hook_event_name session_id agent_id agent_type parent_agent_id"),
    tool_inputs=by_key(
        {
            "bash": "command description shellId mode detach initial_wait",
            "view": "path view_range forceReadLargeFiles",
            "create": "path file_text",
            "edit": "path old_str new_str",
        }
    ),
    handler_keys={
        "command": names("type command bash powershell exec args cwd env timeoutSec timeout matcher windows linux osx")
    },
    variables=names(
        "COPILOT_CLI COPILOT_PROJECT_DIR CLAUDE_PROJECT_DIR COPILOT_HOOK_DIR COPILOT_CLI_BINARY_VERSION",
        "COPILOT_CLI_RESOLVED_DIST_DIR",
    ),
    plugin_variables=names("PLUGIN_ROOT COPILOT_PLUGIN_ROOT CLAUDE_PLUGIN_ROOT COPILOT_PLUGIN_DATA CLAUDE_PLUGIN_DATA"),
)
