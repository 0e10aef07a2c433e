"""Attaching to Gemini CLI, which knows a hook by its name and, failing that, by its command."""

from pathlib import Path

from hookwhy.agents.common.install_parts import PreludeInstaller, SettingsCommand
from hookwhy.agents.common.installing import Editors, InstallTarget, Scope
from hookwhy.agents.configured import HookConfig
from hookwhy.agents.gemini.layout import TOLERATED_IN_LAYERS
from hookwhy.agents.gemini.places import LAYOUT
from hookwhy.capture.launcher import WITNESS_ENV
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.settings.editor import Editor
from hookwhy.settings.jsonedit import JsonEditor
from hookwhy.util.text import make_id


class GeminiInstaller(PreludeInstaller):
    tolerated = TOLERATED_IN_LAYERS
    shares_launcher = True  # a hook that is in both scopes runs once only while its two texts are equal

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        return (LAYOUT.settings(context, scope),)

    def add_witness(self, editor: Editor, event: str, command: str) -> None:
        witness = {"name": "hookwhy", "type": "command", "command": command, "env": WITNESS_ENV}
        editor.append(("hooks", event), {"hooks": [witness]})

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        super().attach(target, editors, config)
        if any(editor.changed for editor in editors.values()) and target.scope is Scope.PROJECT:
            return ["Gemini CLI will announce these as new project hooks, once."]
        return []

    def wrap(self, editor: Editor, command: SettingsCommand, line: str) -> None:
        """An unnamed hook is named after its command, so that any `hooksConfig.disabled` list still disables it."""
        assert isinstance(editor, JsonEditor)
        name = (*command.path[:-1], "name")
        if not editor.has(*name):
            editor.copy(command.path, name)
            editor.memo[_added(editor.get(*name))] = ""
        elif editor.get(*name) == command.original:
            editor.memo[_own(command)] = ""
        super().wrap(editor, command, line)

    def unwrap(self, editor: Editor, command: SettingsCommand) -> None:
        super().unwrap(editor, command)
        path = (*command.path[:-1], "name")
        name = editor.get(*path)
        if editor.memo.pop(_own(command), None) is None and (name == command.original or _added(name) in editor.memo):
            editor.remove(path)

    def reason_to_leave(self, target: InstallTarget, hook: HookEntry, config: HookConfig) -> str | None:
        is_nameless = any((e.event, e.command, e.name) == (hook.event, hook.command, "") for e in config.entries)
        reason = super().reason_to_leave(target, hook, config)
        return reason or ('its "name" is empty; remove that or fill it in' if is_nameless else None)


def _added(name: object) -> str:
    """In the memo: hookwhy gave a hook this name. It may hold a secret, so only a hash is kept."""
    return f"added name {make_id(str(name))}"


def _own(command: SettingsCommand) -> str:
    return f"own name {command.path}"
