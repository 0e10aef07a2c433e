"""How Qwen Code starts a hook, and the variables that it gives it."""

import os
from pathlib import Path

from hookwhy.agents.base import Launch
from hookwhy.agents.common.environment import HookCall, expander, handler_table, read_dotenv
from hookwhy.agents.gemini.layout import extension_variables, fill_in
from hookwhy.agents.qwen.config import LAYOUT
from hookwhy.agents.qwen.events import FOLDER_VARIABLES
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry

# It puts variables' values into its settings when it loads them, with no regard for quotes.
expand = expander(r"(?a)\$(?:(\w+)|\{([^}]+)\})")
_LEFT_FOR_BASH = ("SESSION_ID", "QWEN_CODE_SESSION_ID", *FOLDER_VARIABLES)


def plugin_variables(root: str, context: AgentContext) -> dict[str, str]:
    return extension_variables(root, context) | {"CLAUDE_PLUGIN_ROOT": root}


def launch(entry: HookEntry, event: EventInfo, context: AgentContext) -> Launch:
    loaded = {name: value for name, value in context.env.items() if name not in _LEFT_FOR_BASH}
    root = entry.plugin_root

    def load(text: str) -> str:
        if root and not entry.file.endswith(LAYOUT.manifest):
            return text
        return expand(fill_in(text, plugin_variables(root, context)) if root else text, loaded)

    command = load(entry.command.replace("${CLAUDE_PLUGIN_ROOT}", root) if root else entry.command)
    env = dict.fromkeys(FOLDER_VARIABLES, event.cwd or context.project)
    env |= {name: load(value) for name, value in handler_table(entry, "env").items()}
    is_powershell = entry.options.get("shell") == "powershell"
    return Launch(
        ("powershell", "-Command", command) if is_powershell else entry.argv("bash", command), env, sockets=True
    )


def dotenv(context: AgentContext) -> dict[str, str]:
    """Return what the nearest `.env` file of the project, and then those of the user, add to the environment."""
    project, home = Path(context.project), context.home
    files = (folder / name for folder in (project, *project.parents) for name in (".qwen/.env", ".env"))
    found = [*[*filter(os.path.isfile, files)][:1], LAYOUT.user_folder(context) / ".env", home / ".env"]
    return {
        name: value for file in reversed(found) for name, value in read_dotenv(file).items() if name not in context.env
    }


def hook_variables(call: HookCall) -> dict[str, str]:
    ids = {"SESSION": call.event.session_id, "AGENT": call.event.subagent, "PROMPT": call.event.turn_id}
    return dotenv(call.context) | {f"QWEN_CODE_{name}_ID": value or "" for name, value in ids.items()}
