"""How Claude Code starts or calls a hook, and the variables that it gives it."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hookwhy.agents.base import Launch
from hookwhy.agents.claude.events import EVENTS
from hookwhy.agents.claude.flags import ClaudeFlag, recorded_flags
from hookwhy.agents.claude.places import config_folder
from hookwhy.agents.claude.plugins import MANIFEST, OPTION, enabled_plugins
from hookwhy.agents.claude.settings import PREFIX_VARIABLE, read_layers
from hookwhy.agents.common.environment import HookCall, HttpRequest, data_folder, http_headers, plugin_at
from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.hook_files import SettingsFile
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.model.payload import parse_payload
from hookwhy.settings.jsontree import json_in

_OPTION_PREFIX = "CLAUDE_PLUGIN_OPTION_"
_IN_ARGS = ("${CLAUDE_PLUGIN_DATA}", "${user_config.")
_WITH_ENV_FILE = ("SessionStart", "Setup", "CwdChanged", "FileChanged")
_INTERACTIVE = {"CLAUDE_CODE_ENTRYPOINT": "cli", "CLAUDE_CODE_SESSION_ATTENDED": "1"}  # unless they were recorded
_FIXED = {"COREPACK_ENABLE_AUTO_PIN": "0", "NoDefaultCurrentDirectoryInExePath": "1", "CLAUDE_CODE_CHILD_SESSION": "1"}


def option_variable(key: str) -> str:
    return _OPTION_PREFIX + re.sub(r"[^A-Za-z0-9_]", "_", key).upper()


def launch(entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
    env, refusal = {"CLAUDE_PROJECT_DIR": context.project}, None
    argv = list(entry.argv("/bin/sh"))
    if entry.plugin_root:
        env["CLAUDE_PLUGIN_ROOT"] = entry.plugin_root
        if data := context.env.get("CLAUDE_PLUGIN_DATA"):
            env["CLAUDE_PLUGIN_DATA"] = data
        options = OPTION.findall(" ".join(argv))
        if options and entry.args is None:
            refusal = 'a command without "args" cannot use ${user_config.*}; read $CLAUDE_PLUGIN_OPTION_KEY instead'
        elif unset := [key for key in options if option_variable(key) not in context.env]:
            refusal = f'the plugin option "{unset[0]}" is not set'
        else:
            argv = [OPTION.sub(lambda match: context.env[option_variable(match[1])], word) for word in argv]
    if entry.args is not None:
        for name, value in env.items():  # with no shell, the agent fills these in itself
            argv = [word.replace(f"${{{name}}}", value) for word in argv]
    if lacks := _lacked_variable(entry):
        refusal = f"${{{lacks}}} is only for the hooks of a plugin"
    env["CLAUDECODE"] = "1"
    supplied = (_OPTION_PREFIX, *(() if entry.args is None else _IN_ARGS)) if entry.scope == "plugin" else ()
    return Launch(
        tuple(argv), env, sockets=True, held_output_grace=0.5, refusal=refusal, lacks=lacks, supplied=supplied
    )


def _lacked_variable(entry: HookEntry) -> str | None:
    """The agent looks for these as text, in braces, so a test for one or a comment counts too."""
    is_configured_hook = entry.file and entry.event in EVENTS
    has = {"CLAUDE_PLUGIN_ROOT": entry.plugin_root, "CLAUDE_PLUGIN_DATA": entry.scope == "plugin"}
    text = " ".join(entry.argv("")) if is_configured_hook else ""
    return next((name for name, is_set in has.items() if not is_set and f"${{{name}}}" in text), None)


def settings_env(context: AgentContext) -> dict[str, str]:
    """Return the merged `env` of the settings files."""
    return _settings_env(read_layers(context, recorded_flags(context)))


def settings_variables(context: AgentContext) -> dict[str, str]:
    found = settings_env(context).items()
    return {name: value for name, value in found if name != PREFIX_VARIABLE and not name.startswith("HOOKWHY_")}


def given_values(context: AgentContext) -> list[tuple[str, str]]:
    layers = read_layers(context, recorded_flags(context))
    found = list(_settings_env(layers).items())
    for layer in layers:
        for plugin in layer.members("pluginConfigs"):
            options = layer.members("pluginConfigs", plugin, "options")
            found += [(option_variable(key), _text(value)) for key, value in options.items()]
    return found


def hook_variables(call: HookCall) -> dict[str, str]:
    flags = recorded_flags(call.context)
    layers = read_layers(call.context, flags)
    env = {name: call.context.env.get(name, usual) for name, usual in _INTERACTIVE.items()} | _settings_env(layers)
    env |= _FIXED | {"CLAUDE_PID": str(os.getpid())}
    if call.event.session_id:
        env["CLAUDE_CODE_SESSION_ID"] = call.event.session_id
    if effort := text_at(parse_payload(call.payload), "effort", "level"):
        env["CLAUDE_EFFORT"] = effort
    if call.event.name in _WITH_ENV_FILE:
        env["CLAUDE_ENV_FILE"] = str(call.scratch / "env.sh")
    return env | (_plugin_variables(call, call.entry.plugin_root, layers, flags) if call.entry.plugin_root else {})


def http_request(call: HookCall) -> HttpRequest:
    return HttpRequest(
        headers=http_headers(call.entry, {**call.context.env, **settings_env(call.context)}), json_only=True
    )


def _settings_env(layers: Sequence[SettingsFile]) -> dict[str, str]:
    return {name: _text(value) for layer in layers for name, value in layer.members("env").items()}


def _plugin_variables(
    call: HookCall, root: str, layers: Sequence[SettingsFile], flags: Sequence[ClaudeFlag]
) -> dict[str, str]:
    if plugin := plugin_at(root, enabled_plugins(call.context, layers, flags)):
        name = plugin.name
    else:  # as `--plugin-dir` would load it
        name = f"{text_at(json_in(Path(root, MANIFEST)), 'name') or Path(root).name}@inline"
    env = {"CLAUDE_PLUGIN_DATA": data_folder(call, config_folder(call.context), name)}
    for layer in layers:
        if layer.scope not in ("project", "local"):  # the agent takes no options from a project
            options = layer.members("pluginConfigs", name, "options")
            env |= {option_variable(key): _text(value) for key, value in options.items()}
    return env


def _text(value: object) -> str:
    """Convert a value as JavaScript's String() does."""
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value)
