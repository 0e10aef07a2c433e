"""Gemini CLI's declarations."""

from hookwhy.agents.base import Agent
from hookwhy.agents.common import fields
from hookwhy.agents.common.patterns import MatcherRules, javascript
from hookwhy.agents.declarations import PayloadKeys, ToolRole, lazy
from hookwhy.agents.gemini.events import CAPABILITIES, EVENTS, FOLDER_VARIABLES, TOOLS
from hookwhy.capture.spec import TapSpec
from hookwhy.model.hooks import Json

_SETTINGS_VARIABLES = (
    "GEMINI_CLI_HOME",
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
    "GEMINI_CLI_TRUST_WORKSPACE",
    "GEMINI_RESTRICTED_MODE",
)


class Gemini(Agent):
    name = "gemini"
    title = "Gemini CLI"
    tap = TapSpec("gemini", (*FOLDER_VARIABLES, "GEMINI_PLANS_DIR", "GEMINI_SESSION_ID", *_SETTINGS_VARIABLES))
    events = EVENTS
    capabilities = CAPABILITIES
    payload_keys = PayloadKeys(
        identity=("hook_event_name", "session_id", "tool_name", "timestamp", "cwd"),
        targets=(*PayloadKeys.targets, "dir_path"),
        reply=("hookSpecificOutput", "hookEventName", "additionalContext", "tool_input"),
    )
    matcher_rules = MatcherRules(javascript)
    tested_version = "0.72.0"
    shows_system_message = True
    variable_prefixes = ("GEMINI",)
    tool_roles = {
        ToolRole.SHELL: ("run_shell_command",),
        ToolRole.WRITE: ("write_file",),
        ToolRole.EDIT: ("replace",),
        ToolRole.READ: ("read_file",),
        ToolRole.GREP: ("grep_search", "search_file_content"),
        ToolRole.GLOB: ("glob",),
        ToolRole.FETCH: ("web_fetch",),
        ToolRole.SEARCH: ("google_web_search",),
        ToolRole.SUBAGENT: ("invoke_agent",),
        ToolRole.TODO: ("write_todos",),
    }
    tools = TOOLS
    project_variable = "GEMINI_PROJECT_DIR"
    default_timeout_seconds = 60
    timeout_unit_seconds = 0.001
    names_hooks = True
    how_to_block = (
        'Print {"decision": "deny", "reason": "…"}, or exit 2 with the reason on stderr and nothing on stdout.'
    )

    read_event = lazy(".events:read_event")
    judge = lazy(".verdicts:judge", method=True)
    sample_payload = lazy(".events:sample_payload")
    passed_on = lazy(".verdicts:passed_on")
    launch = lazy(".launch:launch")
    hook_variables = lazy(".launch:hook_variables")
    closed_sets = lazy(".closed_sets:SETS")
    read_hooks = lazy(".config:read_hooks")
    load_checkout = lazy(".config:load_checkout")
    load_mcp = lazy(".mcp:load_mcp")
    load_checkout_mcp = lazy(".mcp:load_checkout_mcp")
    mcp_protocol = lazy(".mcp:PROTOCOL")
    prepare_run = lazy(".run:prepare_run", method=True)
    installer = lazy(".install:GeminiInstaller", method=True)
    routing_type = lazy(".routing:GeminiRouting")
    rule_covers = lazy(".permissions:rule_covers")
    transcript = lazy(".transcript:GeminiTranscript")

    def has_sent(self, payload: Json) -> bool:
        is_own_event = fields.text(payload, "hook_event_name") in EVENTS
        return is_own_event and {"timestamp", "transcript_path"} <= payload.keys() and "permission_mode" not in payload

    def matches(self, matcher: str | None, subject: str, event: str) -> bool:
        """A tool's name is searched with a regular expression. Any other subject must be the matcher itself."""
        matcher, field = (matcher or "").strip(), self.spec(event).subject_field
        if matcher in ("", "*") or field is None:
            return True
        search = javascript(matcher) if field == "tool_name" else None
        return bool(search(subject)) if search else matcher == subject
