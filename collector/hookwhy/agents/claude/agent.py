"""Claude Code's declarations."""

from hookwhy.agents.base import Agent
from hookwhy.agents.claude.capabilities import CAPABILITIES
from hookwhy.agents.claude.events import (
    EVENTS,
    FORMER_NAMES,
    NOT_A_HOOK,
    NOT_HOOKS,
    PLUGIN_FOLDERS_VARIABLE,
    TOOLS,
    VERSION_VARIABLE,
    sender,
)
from hookwhy.agents.common.patterns import MatcherRules, javascript
from hookwhy.agents.common.reply import SPECIFIC_KEYS
from hookwhy.agents.declarations import EventSpec, PayloadKeys, ToolRole, lazy
from hookwhy.capture.spec import TapSpec
from hookwhy.model.hooks import EventInfo, HookEntry, Kind

TAP = TapSpec(
    "claude",
    variables=(
        "CLAUDE_PROJECT_DIR",
        "CLAUDE_PLUGIN_ROOT",
        "CLAUDE_CONFIG_DIR",
        "CLAUDE_CODE_ENTRYPOINT",
        "CLAUDE_CODE_SESSION_ATTENDED",
        VERSION_VARIABLE,
        PLUGIN_FOLDERS_VARIABLE,
    ),
    pid_variable="CLAUDE_PID",
    hook_variable="CLAUDE_PROJECT_DIR",
    # A tool call ends by noting its folder in a file, and outside a nested agent it lacks a variable that hooks have.
    is_tool_call=(
        "case $1 in *' && pwd -P >| '*) true ;; "
        """*) [ -n "${CLAUDE_PID-}" ] && [ -z "${CLAUDE_PROJECT_DIR-}" ] ;; esac"""
    ),
    # Only a server finds this very session among those that launched it, also inside another agent.
    # Where an agent does not say so, the tap still knows a server by its first message.
    is_mcp_server=(
        'case ${CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS-} in *"${CLAUDE_CODE_SESSION_ID:-none}"*) '
        '[ "${CLAUDE_PID-}" != "$PPID" ] ;; *) false ;; esac'
    ),
)


class Claude(Agent):
    name = "claude"
    title = "Claude Code"
    tap = TAP
    events = EVENTS
    capabilities = CAPABILITIES
    payload_keys = PayloadKeys(
        identity=("hook_event_name", "session_id", "tool_name", "tool_use_id", "prompt_id", "agent_id", "cwd"),
        targets=(*PayloadKeys.targets, "notebook_path"),
        reply=SPECIFIC_KEYS,
    )
    matcher_rules = MatcherRules(javascript, r"[\w|, -]+", FORMER_NAMES)
    versioned_path = r"/(?:claude/versions|Caskroom/claude-code[^/]*)/(\d+\.\d+\.\d+)(?:/claude)?$"
    tested_version = "2.1.358"
    shows_system_message = True
    variable_prefixes = ("CLAUDE",)
    doubtful_options = ({"onFailure": "block"},)
    tool_roles = {
        ToolRole.SHELL: ("Bash",),
        ToolRole.WRITE: ("Write",),
        ToolRole.EDIT: ("Edit", "MultiEdit", "Update"),
        ToolRole.READ: ("Read",),
        ToolRole.GREP: ("Grep",),
        ToolRole.GLOB: ("Glob",),
        ToolRole.FETCH: ("WebFetch",),
        ToolRole.SEARCH: ("WebSearch",),
        ToolRole.SUBAGENT: ("Agent", "Task"),
        ToolRole.TODO: ("TodoWrite",),
    }
    tools = TOOLS
    not_hooks = tuple(NOT_HOOKS)
    question_tools = ("AskUserQuestion",)
    automatic_prompt = "<task-notification"
    project_variable = "CLAUDE_PROJECT_DIR"
    plugin_variable = "CLAUDE_PLUGIN_ROOT"
    script_folder = ".claude/"
    default_timeout_seconds = 600
    timeouts_by_type = {"prompt": 30, "agent": 60}
    managed_first = (Kind.PROMPT, Kind.PRE_TOOL, Kind.STOP)
    hooks_follow_cd = True

    read_event = lazy(".events:read_event")
    judge = lazy(".verdicts:judge")
    combine = lazy(".verdicts:combine", method=True)
    sender = staticmethod(sender)
    sample_payload = lazy(".samples:sample_payload")
    launch = lazy(".launch:launch")
    hook_variables = lazy(".launch:hook_variables")
    settings_variables = lazy(".launch:settings_variables")
    given_values = lazy(".launch:given_values")
    http_request = lazy(".launch:http_request")
    closed_sets = lazy(".closed_sets:SETS")
    read_hooks = lazy(".settings:read_settings")
    load_config = lazy(".config:load_config")
    load_checkout = lazy(".checkout:load_checkout")
    other_commands = lazy(".config:other_commands")
    plugin_servers = lazy(".mcp:plugin_servers")
    load_mcp = lazy(".mcp:load_mcp")
    load_checkout_mcp = lazy(".mcp:load_checkout_mcp")
    mcp_protocol = lazy(".mcp:PROTOCOL")
    prepare_run = lazy(".run:prepare_run")
    installer = lazy(".install:ClaudeInstaller", method=True)
    routing_type = lazy(".routing:ClaudeRouting")
    rule_covers = lazy(".permissions:rule_covers")
    transcript = lazy(".transcript:ClaudeTranscript")

    def spec(self, event: str | None) -> EventSpec:
        return NOT_A_HOOK if event in NOT_HOOKS else super().spec(event)

    def selects(self, entry: HookEntry, event: EventInfo) -> bool:
        rule = entry.options.get("if")
        if not super().selects(entry, event):
            return False
        if not (rule and isinstance(rule, str)):
            return True
        from hookwhy.agents.claude.conditions import runs_for

        return runs_for(rule, event)
