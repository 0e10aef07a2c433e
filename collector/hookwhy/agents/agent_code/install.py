"""Attaching to agent-code, where a higher file's `hooks` list replaces a lower one's."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.agent_code.config import settings_files, user_settings
from hookwhy.agents.common.hook_files import handlers_of
from hookwhy.agents.common.install_parts import PreludeInstaller, SettingsCommand, tables_in
from hookwhy.agents.common.installing import Editors, Impact, InstallTarget, Scope
from hookwhy.agents.configured import ConfigIssueKind, HookConfig
from hookwhy.model.hooks import AgentContext
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import FormatIssue
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import count


class AgentCodeInstaller(PreludeInstaller):
    tolerated = (FormatIssue.BOM,)

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        """The strongest first. A project's file that is not there yet belongs beside one that is."""
        if scope is Scope.USER:
            return (user_settings(context),)
        paths = [path for name, path in reversed(settings_files(context)) if name != "user"]
        folder = next(filter(os.path.exists, paths), paths[0]).parent
        return tuple(path if os.path.exists(path) else folder / path.name for path in paths)

    def commands(self, editor: Editor) -> Iterator[SettingsCommand]:
        for index, hook in tables_in(editor.get("hooks")):
            path = ("hooks", index, "action", "command")
            if editor.get(*path[:-1], "type") == "shell" and isinstance(editor.get(*path), str):
                yield SettingsCommand(str(hook.get("event")), editor.get(*path), path, path[:2])

    def add_witness(self, editor: Editor, event: str, command: str) -> None:
        editor.append(("hooks",), {"event": event, "action": {"type": "shell", "command": command}})

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        """Everything goes in the file whose list is in force, so that no list is replaced by hookwhy's."""
        highest, warnings = next(iter(editors.values())), []
        chosen = next((editor for editor in editors.values() if self._has_own_list(editor)), highest)
        if target.scope is Scope.PROJECT and not self._has_own_list(chosen):
            if below := [entry for entry in config.entries if Path(entry.file) == user_settings(target.context)]:
                first = f"`{target.command('uninstall')}` and " * chosen.has("hooks")
                raise HookwhyError(
                    f"A hooks list in this project would switch off the {count(len(below), 'hook')} in "
                    f"{below[0].file}, so nothing was changed. Run {first}`{target.command(scope=Scope.USER)}`."
                )
            warnings.append(
                f"agent-code reads one hooks list only, and it will be the one in {chosen.path}. "
                f"Add hooks there; or, after adding one to another file, run `{target.command()}` again."
            )
        for editor in editors.values():
            if editor is not chosen:
                self.detach(editor)
        self.set_preludes(chosen, target, config)
        self.set_witnesses(chosen, target)
        return warnings

    def issues(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Issue]:
        again = f"Run `{target.command(scope=Scope.PROJECT)}` in {target.context.project}."
        witnesses = [handler.entry for handler in handlers_of(self.agent, target.context) if handler.is_witness]
        in_force = next((Path(entry.file) for entry in witnesses if not entry.off), None)
        if in_force is None:
            blocker, found = self.witness_blocker(target, editors), super().issues(target, editors, config)
            is_shadowed = blocker and blocker.kind is ConfigIssueKind.SHADOWED
            return [replace(issue, fix=again) for issue in found] if is_shadowed else found
        if in_force not in editors or self._has_own_list(editors[in_force]):
            return []
        shadowed = (each for each in config.issues if each.kind is ConfigIssueKind.SHADOWED)
        lost = (f"{count(each.hooks_off, 'hook')} in {each.file}" for each in shadowed)
        return [Issue(Impact.HARMFUL, f"its list in {in_force} switches off the {hooks}", again) for hooks in lost]

    def _has_own_list(self, editor: Editor) -> bool:
        """Whether the file would have a `hooks` list without hookwhy. An empty one replaces the others too."""
        hooks, witnesses = editor.get("hooks"), sum(command.is_witness for command in self.commands(editor))
        if hooks is None:
            return False
        return not witnesses or not isinstance(hooks, list) or len(hooks) > witnesses or editor.was_empty(("hooks",))
