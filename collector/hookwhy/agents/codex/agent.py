"""Codex's declarations."""

import os
import pwd
import re

from hookwhy.agents.base import Agent, Launch
from hookwhy.agents.codex.events import ALIASES, CAPABILITIES, DEFAULT_TIMEOUT_SECONDS, EVENTS, TOOLS
from hookwhy.agents.common.patterns import MatcherRules, rust
from hookwhy.agents.common.reply import SPECIFIC_KEYS
from hookwhy.agents.declarations import PayloadKeys, ToolRole, lazy
from hookwhy.capture.spec import TapSpec
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.shell import programs

_PLUGIN_VARIABLES = ("PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT")
_PLATFORM = re.compile(r"-(?:linux|darwin|win32)-\w+$")  # the packages that hold the binary add one to the version


class Codex(Agent):
    name = "codex"
    title = "Codex"
    tap = TapSpec("codex", ("CODEX_HOME", *_PLUGIN_VARIABLES))
    events = EVENTS
    capabilities = CAPABILITIES
    payload_keys = PayloadKeys(
        identity=("hook_event_name", "session_id", "tool_name", "tool_use_id", "turn_id", "agent_id", "cwd"),
        reply=SPECIFIC_KEYS,
    )
    matcher_rules = MatcherRules(rust, r"[\w|]*", ALIASES)
    versioned_path = r"/(?:Caskroom/codex|Cellar/codex|standalone/releases)/(\d+\.\d+\.\d+)"
    temporary_path = r"/codex-arg0\w+$"
    tested_version = "0.177.3"
    folder_flags = ("-C", "--cd")
    shows_system_message = True
    variable_prefixes = ("CODEX",)
    doubtful_options = ({"onFailure": "block"}, {"async": True})
    tool_roles = {
        ToolRole.SHELL: ("Bash", "shell", "shell_command", "exec_command"),
        ToolRole.WRITE: ("apply_patch",),
        ToolRole.EDIT: ("apply_patch",),
        ToolRole.SUBAGENT: ("spawn_agent",),
        ToolRole.TODO: ("update_plan",),
    }
    tools = TOOLS
    question_tools = ("request_user_input",)
    plugin_variable = "PLUGIN_ROOT"
    default_timeout_seconds = DEFAULT_TIMEOUT_SECONDS
    runs_identical_hooks = True
    hooks_start_below = True

    read_event = lazy(".events:read_event")
    judge = lazy(".verdicts:judge", method=True)
    sample_payload = lazy(".events:sample_payload")
    hook_variables = lazy(".environment:hook_variables")
    read_hooks = lazy(".config:read_hooks")
    closed_sets = lazy(".closed_sets:SETS")
    load_config = lazy(".config:load_config")
    load_checkout = lazy(".config:load_checkout")
    other_commands = lazy(".notify:other_commands")
    load_mcp = lazy(".mcp:load_mcp")
    mcp_protocol = lazy(".mcp:PROTOCOL")
    prepare_run = lazy(".run:prepare_run", method=True)
    installer = lazy(".install:CodexInstaller", method=True)
    routing_type = lazy(".routing:CodexRouting")
    rule_covers = lazy(".permissions:rule_covers")
    transcript = lazy(".transcript:CodexTranscript")

    def launch(self, entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
        env = dict.fromkeys(_PLUGIN_VARIABLES, entry.plugin_root) if entry.plugin_root else {}
        if entry.plugin_root and (data := context.env.get("PLUGIN_DATA")):
            env |= dict.fromkeys(("PLUGIN_DATA", "CLAUDE_PLUGIN_DATA"), data)
        command = entry.command
        for name, value in env.items():
            command = command.replace(f"${{{name}}}", value)
        return Launch(entry.argv(account_shell(), command), env)

    def matches(self, matcher: str | None, subject: str, event: str) -> bool:
        return self.spec(event).subject_field is None or super().matches(matcher, subject, event)

    def version(self, executable: str) -> str | None:
        found = programs.package_version(executable, None, "codex-package.json") or super().version(executable)
        return found and _PLATFORM.sub("", found)


def account_shell() -> str:
    """Codex runs hooks with the shell in the user's account, not with $SHELL."""
    try:
        shell = pwd.getpwuid(os.getuid()).pw_shell
    except KeyError:
        shell = ""
    if os.path.basename(shell) in ("bash", "zsh", "sh") and os.path.exists(shell):
        return shell
    return next(filter(os.path.exists, ("/bin/bash", "/bin/zsh")), "/bin/sh")
