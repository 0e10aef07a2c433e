"""Copilot CLI's declarations."""

import re
from collections.abc import Sequence

from hookwhy.agents.base import Agent
from hookwhy.agents.common import fields
from hookwhy.agents.common.patterns import MatcherRules, javascript
from hookwhy.agents.copilot.events import (
    CAPABILITIES,
    CLAUDE_TOOLS,
    EVENTS,
    TOOLS,
    TRUST_VARIABLES,
    VERSION_VARIABLE,
    WITHHELD,
    own_tool,
)
from hookwhy.agents.declarations import PayloadKeys, ToolRole, lazy
from hookwhy.capture.spec import TapSpec
from hookwhy.model.hooks import BLOCKS, Cause, Effect, EventInfo, HookEntry, Json, Kind


class Copilot(Agent):
    name = "copilot"
    title = "Copilot CLI"
    tap = TapSpec(
        "copilot",
        ("COPILOT_PROJECT_DIR", "COPILOT_PLUGIN_ROOT", "COPILOT_HOME", VERSION_VARIABLE, *TRUST_VARIABLES),
        bash_flags=("--norc", "--noprofile"),
    )
    events = EVENTS
    capabilities = CAPABILITIES
    payload_keys = PayloadKeys(
        identity=("hook_event_name", "hookName", "sessionId", "parentAgentId", "toolName", "timestamp", "cwd"),
        tool_input=("toolArgs", "tool_input", "toolInput"),
        reply=("permissionDecision", "permissionDecisionReason", "additionalContext", "modifiedArgs", "modifiedResult"),
    )
    matcher_rules = MatcherRules(javascript)
    tested_version = "1.0.102"
    variable_prefixes = ("COPILOT",)
    withheld_variables = WITHHELD
    tool_roles = {
        ToolRole.SHELL: ("bash",),
        ToolRole.WRITE: ("create",),
        ToolRole.EDIT: ("edit",),
        ToolRole.READ: ("view",),
        ToolRole.GREP: ("grep",),
        ToolRole.GLOB: ("glob",),
        ToolRole.FETCH: ("web_fetch",),
        ToolRole.SEARCH: ("web_search",),
        ToolRole.SUBAGENT: ("task",),
    }
    tools = TOOLS
    question_tools = ("ask_user",)
    folder_flags = ("-C",)
    project_variable = "COPILOT_PROJECT_DIR"
    plugin_variable = "COPILOT_PLUGIN_ROOT"
    default_timeout_seconds = 30
    runs_identical_hooks = True
    batches_calls = True
    managed_first = (Kind.PRE_TOOL,)
    context_key = "additionalContext"
    how_to_block = 'Print {"permissionDecision": "deny", "permissionDecisionReason": "…"} and exit 0.'

    read_event = lazy(".events:read_event")
    passed_on = lazy(".verdicts:passed_on")
    judge = lazy(".verdicts:judge", method=True)
    sample_payload = lazy(".payloads:sample_payload")
    respell = lazy(".payloads:respell")
    launch = lazy(".launch:launch")
    hook_variables = lazy(".launch:hook_variables")
    http_request = lazy("..common.environment:plain_request")
    closed_sets = lazy(".closed_sets:SETS")
    is_in_use = lazy(".places:is_in_use")
    source_flags = lazy(".places:source_flags")
    read_hooks = lazy(".config:read_hooks")
    load_checkout = lazy(".config:load_checkout")
    load_mcp = lazy(".mcp:load_mcp")
    mcp_protocol = lazy(".mcp:PROTOCOL")
    prepare_run = lazy(".attach:prepare_run", method=True)
    installer = lazy(".attach:CopilotInstaller", method=True)
    routing_type = lazy(".routing:CopilotRouting")
    transcript = lazy(".transcript:CopilotTranscript")

    def has_sent(self, payload: Json) -> bool:
        is_own_event = fields.text(payload, "hook_event_name") in EVENTS and "conversation_id" not in payload
        is_pascal = is_own_event and "timestamp" in payload and "permission_mode" not in payload
        return is_pascal or "sessionId" in payload or "toolName" in payload

    def runs_in_sequence(self, entries: Sequence[HookEntry]) -> bool:
        return True

    def ends_sequence(self, event: EventInfo, effect: Effect, cause: Cause | None) -> bool:
        if event.kind is Kind.PRE_TOOL:
            return effect in (*BLOCKS, Effect.ASKED)
        return effect is Effect.FEEDBACK or (event.kind is Kind.PERMISSION and cause is Cause.ERROR)

    def matches(self, matcher: str | None, subject: str, event: str) -> bool:
        """A matcher must match the whole name. Under Claude Code's spelling, its names and `*` work too."""
        spec, tool = self.spec(event), own_tool(subject) or subject
        if not matcher or spec.subject_field is None or spec.ignores_matcher or (spec.spelling_of and matcher == "*"):
            return True
        if not spec.spelling_of:
            return bool((search := javascript(f"^(?:{matcher})$")) and search(subject))
        claude = CLAUDE_TOOLS.get(tool, tool)
        if re.fullmatch(r"[\w|-]+", matcher):
            return not {tool, claude, *["Task"] * (tool == "task")}.isdisjoint(matcher.split("|"))
        return bool((search := javascript(f"^(?:{matcher})$")) and search(claude))
