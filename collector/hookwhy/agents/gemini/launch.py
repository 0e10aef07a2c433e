"""How Gemini CLI starts a hook, and the variables that it gives it.

When it loads its settings it puts variables' values into the text, with no regard for quotes. When it runs the
hook it does the same, shell-quoted, for a few names of its own.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from hookwhy.agents.base import Launch
from hookwhy.agents.common.environment import HookCall, handler_table, read_dotenv
from hookwhy.agents.common.fields import list_at, text_at
from hookwhy.agents.common.hook_files import in_force
from hookwhy.agents.gemini.events import FOLDER_VARIABLES
from hookwhy.agents.gemini.layout import extension_variables, fill_in
from hookwhy.agents.gemini.places import LAYOUT
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.settings.jsontree import json_in

_VARIABLE = re.compile(r"\$(?:(\w+)|\{([^}]+?)(?::-([^}]*))?\})", re.ASCII)
_SPECIAL = re.compile(r"""([#!"$&'()*,:;<=>?@\[\\\]^`{|}])""")
_EXCLUDED = ["DEBUG", "DEBUG_MODE", "GEMINI_CLI_IDE_SERVER_STDIO_COMMAND", "GEMINI_CLI_IDE_SERVER_STDIO_ARGS"]


def expand(command: str, loaded: Mapping[str, str], own: Mapping[str, str]) -> str:
    """A variable that is not in `loaded`, and has no default, is left for bash."""

    def value(match: re.Match[str]) -> str:
        found = loaded.get(match[1] or match[2])
        return match[0] if found is None and match[3] is None else found or match[3] or ""

    return _with_own(_VARIABLE.sub(value, command), own)


def _with_own(command: str, own: Mapping[str, str]) -> str:
    for name, text in own.items():
        command = command.replace(f"${name}", _quote(text))
    return command


def _quote(text: str) -> str:
    if re.search(r'["\s\\]', text) and "'" not in text:
        return f"'{text}'"
    if re.search(r"""["'\s]""", text):
        return '"' + re.sub(r'(["\\$`!])', r"\\\1", text) + '"'
    return _SPECIAL.sub(r"\\\1", text) or "''"


def launch(entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
    own = dict.fromkeys(FOLDER_VARIABLES, context.project) | {"GEMINI_SESSION_ID": event.session_id or ""}
    if plans := context.env.get("GEMINI_PLANS_DIR"):
        own["GEMINI_PLANS_DIR"] = plans
    # Its own variables are set only for the hook, so they have no value yet when settings are loaded.
    loaded = {name: value for name, value in context.env.items() if name not in own}

    def load(text: str) -> str:
        root = entry.plugin_root
        return fill_in(text, extension_variables(root, context)) if root else expand(text, loaded, {})

    env = own | {name: load(value) for name, value in handler_table(entry, "env").items()}
    return Launch(entry.argv("bash", _with_own(load(entry.command), own)), env, sockets=True)


def dotenv(context: AgentContext) -> dict[str, str]:
    """Return what the nearest `.env` file adds to the environment, in a trusted folder."""
    home, project = LAYOUT.user_folder(context).parent, Path(context.project)
    layers = LAYOUT.layers(context)
    local = not in_force(layers, "advanced", "ignoreLocalEnv")[1]
    files = (
        file
        for folder in (project, *project.parents, home)
        for file in (folder / ".gemini" / ".env", *([folder / ".env"] if local or folder == home else []))
    )
    if not (found := next(filter(os.path.exists, files), None)):
        return {}
    excluded = [] if ".gemini" in str(found) else in_force(layers, "advanced", "excludedEnvVars")[1]
    skipped = {*context.env, *map(str, excluded if isinstance(excluded, list) else _EXCLUDED)}
    return {name: value for name, value in read_dotenv(found).items() if name not in skipped}


def hook_variables(call: HookCall) -> dict[str, str]:
    plans = call.context.env.get("GEMINI_PLANS_DIR") or str(call.scratch / "plans")
    env = dotenv(call.context) | {"GEMINI_PLANS_DIR": plans}
    return env | (extension_settings(Path(call.entry.plugin_root), call.context) if call.entry.plugin_root else {})


def extension_settings(root: Path, context: AgentContext) -> dict[str, str]:
    """The variables that an extension declares, with the values that are stored in files."""
    manifest = json_in(root / LAYOUT.manifest)
    names = {text_at(each, "envVar") for each in list_at(manifest, "settings")}
    installed = LAYOUT.user_folder(context) / "extensions" / (text_at(manifest, "name") or "")
    values = read_dotenv(installed / ".env") | read_dotenv(Path(context.project, ".env")) if names else {}
    return {name: value for name, value in values.items() if name in names}
