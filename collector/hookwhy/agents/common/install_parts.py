"""Installers that add a witness for each event, and the prelude, to an agent's hooks."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from hookwhy.agents.common.fields import list_at, members_at
from hookwhy.agents.common.hook_files import handlers_of
from hookwhy.agents.common.hook_table import READS_PARENT, is_tapped, other_shell, short_timeout
from hookwhy.agents.common.installing import WITNESS_ONLY, Editors, Impact, Installer, InstallTarget, Scope, Unrecorded
from hookwhy.agents.configured import ConfigIssue, HookConfig
from hookwhy.capture.launcher import Launcher, is_witness, prelude_line, strip_prelude, witness_command
from hookwhy.model.hooks import HookEntry, Json
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import KeyPath
from hookwhy.util.classes import dataclass


@dataclass(frozen=True)
class SettingsCommand:
    """A shell command in a settings file."""

    event: str
    written: str
    path: KeyPath  # of the command's text
    entry: KeyPath  # of what must go for the hook to be gone

    @property
    def original(self) -> str:
        return strip_prelude(self.written)

    @property
    def is_wrapped(self) -> bool:
        return self.original != self.written

    @property
    def is_witness(self) -> bool:
        return is_witness(self.written)


class WitnessInstaller(Installer):
    """For an agent with hooks in files. By default they are in the table that `hook_table` reads."""

    def commands(self, editor: Editor) -> Iterator[SettingsCommand]:
        for event, groups in members_at(editor.get("hooks")).items():
            for number, group in tables_in(groups):
                for index, handler in tables_in(group.get("hooks")):
                    if handler.get("type") == "command" and isinstance(handler.get("command"), str):
                        path = ("hooks", event, number, "hooks", index)
                        entry = path if len(group["hooks"]) > 1 else path[:3]
                        yield SettingsCommand(event, handler["command"], (*path, "command"), entry)

    def witness(self, launcher: Launcher) -> str:
        return witness_command(launcher)

    def add_witness(self, editor: Editor, event: str, command: str) -> None:
        editor.append(("hooks", event), {"hooks": [{"type": "command", "command": command}]})

    def set_witnesses(self, editor: Editor, target: InstallTarget | None) -> None:
        """Leave one witness for each event, or none. A correct one is not moved: approvals may depend on position."""
        command = self.witness(target.launcher) if target else ""
        missing = self.witnessed() if target else []
        stale = []
        for found in self.commands(editor):
            if found.written == command and found.event in missing:
                missing.remove(found.event)
            elif found.is_witness:
                stale.append(found)
        for found in reversed(stale):
            editor.remove(found.entry)
        for event in missing:
            self.add_witness(editor, event, command)

    def detach(self, editor: Editor) -> None:
        self.set_witnesses(editor, None)

    def witness_blocker(self, target: InstallTarget, editors: Editors) -> ConfigIssue | None:
        """The issue that makes the agent skip every witness in these files, if there is one."""
        handlers = handlers_of(self.agent, target.context)
        witnesses = [handler for handler in handlers if handler.is_witness and Path(handler.entry.file) in editors]
        if not witnesses or not all(handler.entry.off for handler in witnesses) or not witnesses[0].off_by:
            return None
        return replace(witnesses[0].off_by, message=str(witnesses[0].entry.off))

    def issues(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Issue]:
        found = self.witness_blocker(target, editors)
        return [Issue(Impact.NOT_RECORDING, found.message, found.fix, found.file, found.line)] if found else []


class PreludeInstaller(WitnessInstaller):
    """For an agent with no shell prefix, whose commands each get a first line."""

    borrowed_folder: ClassVar[str | None] = None  # of another agent's settings that it reads, and no install edits

    def is_borrowed(self, entry: HookEntry) -> bool:
        return Path(entry.file).parent.name == self.borrowed_folder

    def prelude(self, launcher: Launcher) -> str:
        return prelude_line(launcher)

    def wrap(self, editor: Editor, command: SettingsCommand, line: str) -> None:
        editor.prepend_line(command.path, line)

    def unwrap(self, editor: Editor, command: SettingsCommand) -> None:
        editor.drop_first_line(command.path)

    def reason_to_leave(self, target: InstallTarget, hook: HookEntry, config: HookConfig) -> str | None:
        """Why this hook must not get the prelude."""
        file, event, command = hook.file, hook.event, hook.command
        if target.witness_only:
            return WITNESS_ONLY
        if command in target.unwrappable:
            return READS_PARENT
        if all(line.strip()[:1] in ("", "#") for line in command.splitlines()):
            return "it has no command in it"  # so the prelude's own exit status would be taken for the hook's
        same = [entry for entry in config.entries if (entry.event, entry.command) == (event, command)]
        if reason := next(filter(None, (*map(other_shell, same), *map(short_timeout, same))), None):
            return reason
        names = {entry.name or command for entry in same if entry.file == file}
        twins = [e for e in same if e.file != file and e.unseen and not e.off and (e.name or command) in names]
        if twins and self.shares_launcher:
            return f"the same hook is in {twins[0].file}, and with a prelude on one copy both would run; remove one"
        return None

    def set_preludes(self, editor: Editor, target: InstallTarget, config: HookConfig) -> None:
        line = self.prelude(target.launcher)
        for command in list(self.commands(editor)):
            if command.is_witness:
                continue
            reason = self.reason_to_leave(target, HookEntry(command.event, command.original, str(editor.path)), config)
            wanted = not reason and not is_tapped(command.original)  # `hookwhy wrap` records itself
            if wanted and command.written.startswith(f"{line}\n"):
                continue
            if command.is_wrapped:
                self.unwrap(editor, command)
            if wanted:
                self.wrap(editor, command, line)

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        (editor,) = editors.values()
        self.set_preludes(editor, target, config)
        self.set_witnesses(editor, target)
        return []

    def detach(self, editor: Editor) -> None:
        super().detach(editor)
        for command in list(self.commands(editor)):
            if command.is_wrapped:
                self.unwrap(editor, command)

    def unrecorded(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Unrecorded]:
        written = [(str(path), command) for path, editor in editors.items() for command in self.commands(editor)]
        tapped = {(file, each.event, each.original) for file, each in written if is_tapped(each.written)}
        listed = (entry for entry in config.entries if not entry.off or entry.command in target.unwrappable)
        running = ((entry, Path(entry.file) in editors) for entry in listed)
        return [
            Unrecorded(entry, self._why_unrecorded(target, entry, config, is_here))
            for entry, is_here in running
            if ((entry.file, entry.event, entry.command) not in tapped if is_here else entry.unseen)
        ]

    def _why_unrecorded(self, target: InstallTarget, entry: HookEntry, config: HookConfig, is_here: bool) -> str:
        if entry.type != "command" and entry.unseen:
            return entry.unseen
        if is_here:
            reason = self.reason_to_leave(target, entry, config)
            return reason or f"it is newer than the install; `{target.command()}` picks it up"
        for scope in Scope:
            if entry.file in map(str, self.files(target.context, scope)):
                return f"it is in the {scope} scope, which `{target.command(scope=scope)}` covers"
        if entry.unseen and self.is_borrowed(entry):
            return entry.unseen
        if entry.scope in ("project", "local"):
            return f"it is in another folder's settings; run `{target.command(scope=Scope.PROJECT)}` there"
        return f"hookwhy leaves {entry.scope} hooks as they are"


def tables_in(items: Any) -> list[tuple[int, Json]]:
    """The tables in a list, with their positions. Anything else in a settings file is left as it is."""
    return [pair for pair in enumerate(list_at(items)) if isinstance(pair[1], dict)]
