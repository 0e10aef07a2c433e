"""Attaching to OpenCode: the recording plugin goes ahead of the other plugins, and again behind them."""

import json
import os
import re
from collections.abc import Sequence
from itertools import filterfalse
from pathlib import Path
from urllib.parse import unquote, urlparse

from hookwhy.agents.base import Agent, PreparedRun
from hookwhy.agents.common.fields import list_at
from hookwhy.agents.common.installing import Editors, Impact, Installer, InstallTarget, Scope
from hookwhy.agents.common.run_launcher import write_run_launcher
from hookwhy.agents.configured import HookConfig
from hookwhy.agents.opencode import config as settings
from hookwhy.agents.opencode.config import CONTENT_VARIABLE, FILE_VARIABLE, side_of
from hookwhy.capture.launcher import Launcher
from hookwhy.capture.wake import module_command
from hookwhy.config.home import Home
from hookwhy.model.hooks import AgentContext
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.jsonedit import JsonEditor
from hookwhy.settings.source import SettingsText
from hookwhy.shell.programs import program_index
from hookwhy.util.errors import HookwhyError

_SIDES = ("first", "last")
# With a plugin added, these would list it, or wait for OpenCode's own install of its plugin package.
_NO_SESSION = {
    *("agent", "auth", "completion", "db", "debug", "export", "import", "mcp", "models", "plug", "plugin"),
    *("providers", "session", "stats", "uninstall", "upgrade"),
}
_LOG_OPTION = re.compile(r"--print-logs|--log-level(=.*)?|DEBUG|INFO|WARN|ERROR")
_SCHEMA = {"$schema": "https://opencode.ai/config.json"}  # OpenCode adds this to a file that lacks it
_ADDED_SCHEMA = "added schema"


def plugin_path(launcher: Launcher, side: str) -> Path:
    return launcher.folder / f"hookwhy-witness-{side}.js"


def plugin_files(launcher: Launcher, home: Home) -> dict[Path, bytes]:
    files = {launcher.folder / "plugin.js": Path(__file__).with_name("plugin.js").read_bytes()}
    for side in _SIDES:
        text = (
            f'import {{ recorder }} from "./plugin.js"\n\nexport const Hookwhy = recorder("{side}", {_relay(home)})\n'
        )
        files[plugin_path(launcher, side)] = text.encode()
    return files


def prepare_run(agent: Agent, argv: Sequence[str], context: AgentContext, home: Home) -> PreparedRun:
    if next(filterfalse(_LOG_OPTION.fullmatch, argv[(program_index(argv) or 0) + 1 :]), None) in _NO_SESSION:
        return PreparedRun(tuple(argv))
    if "--pure" in argv or context.env.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return PreparedRun(tuple(argv), notes=("OpenCode will load no plugins, so there are no events to record",))
    witnessed = "run" in argv[1:]  # in its terminal interface, there is no session until the first prompt
    listed = (name for each in settings.documents(context).values() for _, name in settings.listed_plugins(each))
    if any(side_of(name) == "last" and _records_into(name, home) for name in listed):
        return PreparedRun(tuple(argv), witnessed=witnessed)

    def files(launcher: Launcher) -> dict[Path, bytes]:
        first = _SCHEMA | {"plugin": [plugin_path(launcher, "first").as_uri()]}
        return plugin_files(launcher, home) | {launcher.folder / "first.json": json.dumps(first).encode()}

    launcher = write_run_launcher(context, home, agent.tap, files)
    content = JsonEditor(Path(CONTENT_VARIABLE), SettingsText(context.env.get(CONTENT_VARIABLE, "")))
    content.append(("plugin",), plugin_path(launcher, "last").as_uri())
    first = str(launcher.folder / "first.json")
    if (context.env.get(FILE_VARIABLE) or first) == first:
        return PreparedRun(tuple(argv), {CONTENT_VARIABLE: content.text, FILE_VARIABLE: first}, witnessed=witnessed)
    note = f"{FILE_VARIABLE} is set, so rewrites and the time that plugins take are not recorded; `install` has both"
    return PreparedRun(tuple(argv), {CONTENT_VARIABLE: content.text}, (note,), witnessed=witnessed)


class OpenCodeInstaller(Installer):
    tolerated = settings.TOLERATED

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        """The user's in either scope: no file of a project is read before all plugins, or after them."""
        return (*settings.user_files(context), *(settings.home_folder(context) / name for name in settings.FILE_NAMES))

    launcher_files = staticmethod(plugin_files)

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        if target.witness_only:
            raise HookwhyError("Nothing of OpenCode's is wrapped, so --witness-only does not apply. Leave it out.")
        for editor in editors.values():
            self.detach(editor)
        for side, editor in zip(_SIDES, _targets(editors), strict=True):
            assert isinstance(editor, JsonEditor)
            if not editor.has("$schema"):
                editor.put(("$schema",), _SCHEMA["$schema"])
                editor.memo[_ADDED_SCHEMA] = ""
            add = editor.prepend if side == "first" else editor.append
            add(("plugin",), plugin_path(target.launcher, side).as_uri())
        return [
            "This records OpenCode in every project: only your own settings can list a plugin before all others "
            "and after them."
        ] * any(editor.changed for editor in editors.values())

    def detach(self, editor: Editor) -> None:
        for index in reversed([index for index, name in enumerate(list_at(editor.get("plugin"))) if side_of(name)]):
            editor.remove(("plugin", index))
        if editor.memo.pop(_ADDED_SCHEMA, None) is not None and editor.has("$schema"):
            editor.remove(("$schema",))

    def issues(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Issue]:
        first, last = (list_at(editor.get("plugin")) for editor in _targets(editors))
        again = f"Run `{target.command(scope=Scope.USER)}`."
        if "last" not in map(side_of, last):
            return [Issue(Impact.NOT_RECORDING, "hookwhy's last plugin is not listed", again)]
        if [*map(side_of, first[:1] + last[-1:])] != list(_SIDES):
            return [Issue(Impact.INCOMPLETE, "hookwhy's two plugins are no longer the first and the last", again)]
        return []


def _targets(editors: Editors) -> tuple[Editor, Editor]:
    """In each folder, the file whose list counts last, or else one that is there, or else `opencode.json`."""

    def choose(files: Sequence[Editor]) -> Editor:
        def rank(editor: Editor) -> tuple[bool, bool, bool]:
            return editor.has("plugin"), editor.original is not None, editor.original is None and editor is files[-2]

        return max(reversed(files), key=rank)

    ordered = list(editors.values())
    return choose(ordered[:-2]), choose(ordered[-2:])


def _relay(home: Home) -> str:
    return json.dumps(module_command("hookwhy.agents.opencode.relay", str(home.root)))


def _records_into(plugin: str, home: Home) -> bool:
    try:
        return os.fsencode(_relay(home)) in Path(unquote(urlparse(plugin).path)).read_bytes()
    except (OSError, ValueError):
        return False
