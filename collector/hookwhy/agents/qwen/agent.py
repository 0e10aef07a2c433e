"""Qwen Code's declarations."""

from hookwhy.agents.base import Agent
from hookwhy.agents.common import fields
from hookwhy.agents.common.patterns import MatcherRules, javascript
from hookwhy.agents.declarations import PayloadKeys, ToolRole, lazy
from hookwhy.agents.qwen.events import ALIASES, CAPABILITIES, EVENTS, FOLDER_VARIABLES, TOOLS, VERSION_VARIABLE
from hookwhy.capture.spec import TapSpec
from hookwhy.model.hooks import Json, Kind

_SETTINGS_VARIABLES = (
    "QWEN_HOME",
    "QWEN_CODE_SYSTEM_SETTINGS_PATH",
    "QWEN_CODE_SYSTEM_DEFAULTS_PATH",
    "QWEN_CODE_TRUSTED_FOLDERS_PATH",
)


class Qwen(Agent):
    name = "qwen"
    title = "Qwen Code"
    tap = TapSpec("qwen", (FOLDER_VARIABLES[0], VERSION_VARIABLE, *_SETTINGS_VARIABLES))
    events = EVENTS
    capabilities = CAPABILITIES
    payload_keys = PayloadKeys(
        identity=("hook_event_name", "session_id", "tool_name", "tool_call_id", "agent_id", "timestamp", "cwd"),
        reply=("hookSpecificOutput", "permissionDecision", "permissionDecisionReason", "additionalContext"),
    )
    matcher_rules = MatcherRules(javascript, aliases=ALIASES)
    tested_version = "0.24.4"
    variable_prefixes = ("QWEN",)
    doubtful_options = ({"async": True},)
    tool_roles = {
        ToolRole.SHELL: ("run_shell_command",),
        ToolRole.WRITE: ("write_file",),
        ToolRole.EDIT: ("edit",),
        ToolRole.READ: ("read_file",),
        ToolRole.GREP: ("grep_search",),
        ToolRole.GLOB: ("glob",),
        ToolRole.FETCH: ("web_fetch",),
        ToolRole.SEARCH: ("web_search",),
        ToolRole.SUBAGENT: ("agent",),
        ToolRole.TODO: ("todo_write",),
    }
    tools = TOOLS
    question_tools = ("ask_user_question",)
    project_variable = FOLDER_VARIABLES[0]
    plugin_variable = "CLAUDE_PLUGIN_ROOT"
    default_timeout_seconds = 60
    timeouts_by_type = {"http": 600, "prompt": 30}
    may_omit_end = True  # with -p
    asks_first = True
    names_hooks = True

    read_event = lazy(".events:read_event")
    passed_on = lazy(".verdicts:passed_on")
    judge = lazy(".verdicts:judge", method=True)
    sample_payload = lazy(".events:sample_payload")
    launch = lazy(".launch:launch")
    hook_variables = lazy(".launch:hook_variables")
    http_request = lazy("..common.environment:plain_request")
    closed_sets = lazy(".closed_sets:SETS")
    is_in_use = lazy(".config:is_in_use")
    read_hooks = lazy(".config:read_hooks")
    load_checkout = lazy(".config:load_checkout")
    load_mcp = lazy(".mcp:load_mcp")
    mcp_protocol = lazy(".mcp:PROTOCOL")
    prepare_run = lazy(".attach:prepare_run", method=True)
    installer = lazy(".attach:QwenInstaller", method=True)
    routing_type = lazy(".routing:QwenRouting")
    rule_covers = lazy(".config:rule_covers")
    transcript = lazy(".transcript:QwenTranscript")

    @property
    def chatty_events(self) -> tuple[str, ...]:
        """Add the empty prompt after each batch of calls, which only its shared name tells from a real one."""
        return (*super().chatty_events, Kind.PRE_MODEL.value)

    def has_sent(self, payload: Json) -> bool:
        return {"timestamp", "permission_mode"} <= payload.keys() and fields.text(payload, "hook_event_name") in EVENTS

    def matches(self, matcher: str | None, subject: str, event: str) -> bool:
        """A tool's other names count only where the matcher, or one of its alternatives, is exactly that name."""
        matcher = (matcher or "").strip()
        parts = [matcher] if matcher.startswith(("^", "(")) else [*filter(None, map(str.strip, matcher.split("|")))]
        if not matcher or self.spec(event).subject_field is None:
            return True
        if not {"*", subject, *ALIASES.get(subject, ())}.isdisjoint(parts):
            return True
        return bool(parts and (search := javascript("|".join(parts))) and search(subject))
