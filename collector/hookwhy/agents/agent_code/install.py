"""Attaching to agent-code, where a higher file's `hooks` list replaces a lower one's."""

from collections.abc import Iterator
from pathlib import Path

from hookwhy.agents.base import HookConfig
from hookwhy.agents.install_parts import Command, PreludeInstaller, tables_in
from hookwhy.agents.installing import Editors, Scope, Site, Trouble
from hookwhy.errors import HookwhyError
from hookwhy.model import Place
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import Quirk
from hookwhy.text import count


class AgentCodeInstaller(PreludeInstaller):
    tolerated = (Quirk.BOM,)

    def files(self, place: Place, scope: Scope) -> tuple[Path, ...]:
        if scope is Scope.USER:
            return (Path(place.env.get("XDG_CONFIG_HOME") or f"{place.env['HOME']}/.config", "agent-code/config.toml"),)
        return Path(place.project, ".agent/settings.local.toml"), Path(place.project, ".agent/settings.toml")

    def commands(self, editor: Editor) -> Iterator[Command]:
        for index, hook in tables_in(editor.get("hooks")):
            path = ("hooks", index, "action", "command")
            if editor.get(*path[:-1], "type") == "shell" and isinstance(editor.get(*path), str):
                yield Command(str(hook.get("event")), editor.get(*path), path, path[:2])

    def add_witness(self, editor: Editor, event: str, command: str) -> None:
        editor.append(("hooks",), {"event": event, "action": {"type": "shell", "command": command}})

    def attach(self, site: Site, editors: Editors, config: HookConfig) -> list[str]:
        """Everything goes in the file whose list is in force, so that no list is replaced by hookwhy's."""
        highest, warnings = next(iter(editors.values())), []
        target = next((editor for editor in editors.values() if self._has_own_list(editor)), highest)
        if site.scope is Scope.PROJECT and not self._has_own_list(target):
            if below := [entry for entry in config.entries if Path(entry.file) not in editors]:
                first = f"`{self.command(site.scope, 'uninstall')}` and " * target.has("hooks")
                raise HookwhyError(
                    f"A hooks list in this project would switch off the {count(len(below), 'hook')} in "
                    f"{below[0].file}, so nothing was changed. Run {first}`{self.command(Scope.USER)}`."
                )
            warnings.append(
                f"agent-code reads one hooks list only, and it will be the one in {target.path}. "
                f"Add hooks there; or, after adding one to another file, run `{self.command(site.scope)}` again."
            )
        for editor in editors.values():
            if editor is not target:
                self.detach(editor)
        self.set_preludes(target, site, config)
        self.set_witnesses(target, site)
        return warnings

    def troubles(self, site: Site, editors: Editors, config: HookConfig) -> list[Trouble]:
        ours = next((e for e in editors.values() if any(c.is_witness or c.is_wrapped for c in self.commands(e))), None)
        if ours is None:
            return []
        order = [*self.files(site.place, Scope.PROJECT), *self.files(site.place, Scope.USER)]
        position, again = order.index(ours.path), f"Run `{self.command(Scope.PROJECT)}` in {site.place.project}."
        for path in order[:position]:
            if higher := self._open_quietly(path, editors):
                if not higher.has("hooks"):
                    continue
                if any(command.is_witness for command in self.commands(higher)):
                    return []
                return [Trouble(f"the hooks in {path} replace those in {ours.path}", again, stops_recording=True)]
        lower = [entry for entry in config.entries if Path(entry.file) in order[position + 1 :]]
        if lower and not self._has_own_list(ours):
            cause = f"hookwhy's list in {ours.path} switches off the {count(len(lower), 'hook')} in {lower[0].file}"
            return [Trouble(cause, again, breaks_agent=True)]
        return []

    def _has_own_list(self, editor: Editor) -> bool:
        """Whether the file would have a `hooks` list without hookwhy. An empty one replaces the others too."""
        hooks, witnesses = editor.get("hooks"), sum(command.is_witness for command in self.commands(editor))
        if hooks is None:
            return False
        return not witnesses or len(hooks) > witnesses or editor.was_empty(("hooks",))

    @staticmethod
    def _open_quietly(path: Path, editors: Editors) -> Editor | None:
        from hookwhy.settings.files import open_editor

        try:
            return editors.get(path) or open_editor(path)
        except HookwhyError:
            return None


INSTALLER = AgentCodeInstaller
