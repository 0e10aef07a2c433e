"""How Copilot CLI starts a hook, and the variables that it gives it."""

import os

from hookwhy.agents.base import Launch
from hookwhy.agents.common.environment import HookCall, handler_table
from hookwhy.agents.common.fields import text_at
from hookwhy.agents.copilot import places
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry

ROOT_VARIABLES = ("PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT")
_DATA_VARIABLES = ("COPILOT_PLUGIN_DATA", "CLAUDE_PLUGIN_DATA")
_GIT_VARIABLES = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "safe.bareRepository", "GIT_CONFIG_VALUE_0": "explicit"}


def launch(entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
    root = str(places.project_root(context))
    plugin = dict.fromkeys(ROOT_VARIABLES, entry.plugin_root) if entry.plugin_root else {}
    env = {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": root, "CLAUDE_PROJECT_DIR": root} | plugin
    if entry.file and not os.path.basename(entry.file).startswith("settings."):
        env["COPILOT_HOOK_DIR"] = os.path.dirname(entry.file)
    words = [entry.command, *(entry.args or ())]
    for name, value in plugin.items():
        words = [word.replace(f"${{{name}}}", value) for word in words]
    folder = text_at(entry.options, "cwd") or entry.plugin_root or ""  # a relative one is the project's in a plugin too
    if entry.plugin_root:
        folder = folder.replace("${PLUGIN_ROOT}", entry.plugin_root)  # the other two names are not replaced here
    cwd = os.path.normpath(os.path.join(root, folder))
    shell = ("/bin/bash", "--norc", "--noprofile", "-c") if entry.args is None else ()
    return Launch((*shell, *words), env | handler_table(entry, "env"), cwd=cwd if entry.file else None)


def hook_variables(call: HookCall) -> dict[str, str]:
    git = {} if "GIT_CONFIG_COUNT" in call.context.env else _GIT_VARIABLES
    return git | (dict.fromkeys(_DATA_VARIABLES, str(call.scratch)) if call.entry.plugin_root else {})
