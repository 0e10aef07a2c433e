"""OpenCode's declarations. One run stands for all plugins on a call: exit 2 for a throw, with its message as stderr."""

import re

from hookwhy.agents.base import Agent
from hookwhy.agents.common import endings
from hookwhy.agents.common.fields import object_at, text_at
from hookwhy.agents.common.reply import parse_object
from hookwhy.agents.common.reply_issues import wrong_shape
from hookwhy.agents.declarations import PayloadKeys, ToolRole, lazy
from hookwhy.agents.opencode.events import CAPABILITIES, EVENTS, SHELL_TOOL, TOOLS
from hookwhy.capture.spec import TapSpec
from hookwhy.model.hooks import Cause, Effect, EventInfo, HookEntry, Outcome, Verdict

# How JavaScriptCore words the errors of a plugin that broke, as against one that refused.
_CRASH = re.compile(
    r"(?:undefined|null) is not an object|\S+ is not (?:a function|defined|iterable)\b|JSON Parse error"
    r"|Cannot (?:destructure|find module)|E[A-Z]{4,6}: "
)
_ASSIGNED = wrong_shape(
    "a plugin assigned a new object to `output.args`, and the tool got the old one",
    "Change its fields instead, as in `output.args.command = …`.",
)


class OpenCode(Agent):
    name = "opencode"
    title = "OpenCode"
    tap = TapSpec("opencode", ("XDG_CONFIG_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"))
    events = EVENTS
    capabilities = CAPABILITIES
    payload_keys = PayloadKeys(
        identity=("hook_event_name", "session_id", "agent_id", "call_id", "tool_name", "cwd"),
        targets=(*PayloadKeys.targets, "filePath"),
        reply=("updatedInput", "toolInput", "context"),
    )
    tested_version = "1.19.5"
    variable_prefixes = ("OPENCODE",)
    tool_roles = {
        ToolRole.SHELL: (SHELL_TOOL,),
        ToolRole.WRITE: ("write",),
        ToolRole.EDIT: ("edit",),
        ToolRole.READ: ("read",),
        ToolRole.GREP: ("grep",),
        ToolRole.GLOB: ("glob",),
        ToolRole.FETCH: ("webfetch",),
        ToolRole.SEARCH: ("websearch",),
        ToolRole.SUBAGENT: ("task",),
        ToolRole.TODO: ("todowrite",),
    }
    tools = TOOLS
    question_tools = ("question",)
    mcp_env_key = "environment"
    joint_runs = "hookwhy cannot tell which plugin acted, or time one alone: OpenCode shows only their joint result"
    how_to_block = "Throw an error in tool.execute.before."

    read_event = lazy(".events:read_event")
    sample_payload = lazy(".events:sample_payload")
    load_config = lazy(".config:load_config")
    load_mcp = lazy(".mcp:load_mcp")
    mcp_protocol = lazy(".mcp:PROTOCOL")
    prepare_run = lazy(".attach:prepare_run", method=True)
    installer = lazy(".attach:OpenCodeInstaller", method=True)

    def judge(self, event: EventInfo, outcome: Outcome, entry: HookEntry | None) -> Verdict:
        can = self.can(event.name)
        if endings.is_unsettled(outcome):
            return Verdict(Effect.UNKNOWN, outcome.stderr.strip() or None)
        if outcome.exit_code == 2 and can.block:
            cause = Cause.ERROR if _CRASH.match(outcome.stderr) else Cause.DECISION
            return Verdict(can.block, outcome.stderr.strip() or None, cause=cause)
        reply = parse_object(outcome.stdout)
        issues = (_ASSIGNED,) * (object_at(reply, "toolInput") is not None)
        return Verdict(can.default, None, text_at(reply, "context"), object_at(reply, "updatedInput"), issues=issues)
