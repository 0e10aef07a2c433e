"""Attaching to Claude Code through its shell prefix, which leaves every hook as it was written."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.claude.events import LONG_STANDING_EVENTS
from hookwhy.agents.claude.places import settings_path, user_home
from hookwhy.agents.claude.restrictions import find_switch
from hookwhy.agents.claude.run import users_prefix
from hookwhy.agents.claude.settings import PREFIX_VARIABLE, read_layers, read_settings
from hookwhy.agents.claude.tables import TOLERATED
from hookwhy.agents.common.checkouts import repository_root
from hookwhy.agents.common.hook_files import SettingsFile, in_force
from hookwhy.agents.common.hook_table import READS_PARENT
from hookwhy.agents.common.install_parts import WitnessInstaller
from hookwhy.agents.common.installing import WITNESS_ONLY, Editors, Impact, InstallTarget, Scope, Unrecorded
from hookwhy.agents.configured import HookConfig
from hookwhy.capture.launcher import chained_prefix
from hookwhy.capture.prefix import prefix_script, prefix_value
from hookwhy.model.hooks import AgentContext
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.jsonedit import JsonEditor
from hookwhy.util.errors import HookwhyError

_PREFIX = ("env", PREFIX_VARIABLE)
# A prefix that was in the edited file stays in it under this key, so that it can be put back from the file alone.
_DISPLACED = ("env", "HOOKWHY_CHAINED_PREFIX")
_SKIPS_UNKNOWN_EVENTS = [2, 1, 101]  # from its changelog


class ClaudeInstaller(WitnessInstaller):
    tolerated = TOLERATED
    needs_launcher = True

    def context(self, project: str, environ: Mapping[str, str], earlier: Mapping[str, str]) -> AgentContext:
        """A prefix from the environment is remembered: the next install may be typed where it is not set."""
        env = dict(super().context(project, environ, earlier).env)
        prefixes = (source.get(PREFIX_VARIABLE) for source in (environ, earlier))
        inherited = next((prefix for prefix in prefixes if prefix and not _is_ours(prefix)), None)
        return AgentContext(project, env | ({PREFIX_VARIABLE: inherited} if inherited else {}))

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        """Anywhere in a repository, the local file at its root is the strongest."""
        if scope is Scope.USER:
            return (settings_path(context, "user"),)
        root = repository_root(context)
        return (
            settings_path(
                replace(context, project=str(root)) if root and root != user_home(context) else context, "local"
            ),
        )

    def witnessed(self) -> list[str]:
        """An older Claude Code would drop the whole file, guards included, for one event that it does not know."""
        program = shutil.which("claude")
        version = [int(part) for part in re.findall(r"\d+", (program and self.agent.version(program)) or "")]
        return list(LONG_STANDING_EVENTS) if version and version < _SKIPS_UNKNOWN_EVENTS else super().witnessed()

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        (editor,) = editors.values()
        assert isinstance(editor, JsonEditor)
        script, chain, current = target.launcher.prefix, self.chain(target), editor.get(*_PREFIX)
        prefix = prefix_value(script, self.agent.tap, chain)
        if target.witness_only:
            self._restore_prefix(editor)
        elif " -" in str(script):
            raise HookwhyError(
                f'Claude Code cannot run a shell prefix with " -" in its path, as {script} has. Use --witness-only.'
            )
        elif current != prefix:
            if editor.has(*_PREFIX) and not _is_ours(current):
                editor.copy(_PREFIX, _DISPLACED)
            editor.put(_PREFIX, prefix)
        self.set_witnesses(editor, target)
        if target.witness_only or not editor.changed:
            return []
        warnings = [
            f"Claude Code will start its hooks and MCP servers through {script}; the shell text after it lets Bash "
            f"calls go past. Do not delete that folder before `{target.command('uninstall')}`."
        ]
        if chain:
            warnings.append(f"Your own prefix, {chain}, stays in force: hookwhy's passes every command on to it.")
        return warnings

    def detach(self, editor: Editor) -> None:
        assert isinstance(editor, JsonEditor)
        super().detach(editor)
        self._restore_prefix(editor)

    def _restore_prefix(self, editor: JsonEditor) -> None:
        if _is_ours(editor.get(*_PREFIX)):
            editor.copy(_DISPLACED, _PREFIX) if editor.has(*_DISPLACED) else editor.remove(_PREFIX)
        if editor.has(*_DISPLACED):
            editor.remove(_DISPLACED)

    def chain(self, target: InstallTarget) -> str | None:
        weaker, edited, _ = self._layers(target)
        env = edited.members("env") if edited else {}
        own = env.get(_DISPLACED[1] if _is_ours(env.get(PREFIX_VARIABLE)) else PREFIX_VARIABLE)
        return (own or None) if isinstance(own, str) else users_prefix(target.context, weaker)

    def unrecorded(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Unrecorded]:
        weaker, _, stronger = self._layers(target)
        file, prefix = in_force(weaker + stronger if target.witness_only else stronger, *_PREFIX)
        why = WITNESS_ONLY if target.witness_only else file and f"the prefix in {file.path} outranks hookwhy's"
        if _is_ours(prefix):
            why = None
        bare = {
            command for command in target.unwrappable if target.is_planned or target.launcher.leaves_unwrapped(command)
        }
        entries = (entry for entry in config.entries if not entry.off)
        causes = (
            (entry, entry.unseen or why or (READS_PARENT if entry.command in bare else None)) for entry in entries
        )
        return [Unrecorded(entry, cause) for entry, cause in causes if cause]

    def issues(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Issue]:
        (editor,) = editors.values()
        layers, found = read_layers(target.context), super().issues(target, editors, config)
        prefix, again = editor.get(*_PREFIX), f"Run `{target.command()}`"
        if switch := find_switch(target.context, layers, ()):
            found.append(Issue(Impact.NOT_RECORDING, switch.message, switch.fix, switch.file or None))
        if not _is_ours(prefix):
            cause = f"hookwhy's prefix is no longer in {editor.path}, so only events are recorded"
            return found + [Issue(Impact.INCOMPLETE, cause, f"{again}.")] * (not target.witness_only)
        script = prefix_script(prefix) or prefix
        is_path = str(script) == prefix  # as earlier releases wrote it: tool calls then need the file too
        if not (os.access(prefix, os.X_OK) and os.access(script, os.X_OK)):
            lost = "hook, command or server" if is_path else "MCP server"
            cause = f"its prefix {script} is gone or cannot be run, so Claude Code can start no {lost}"
            fix = f"{again}, or `{target.command('uninstall')}`."
            return [Issue(Impact.BROKEN, cause, fix), *found]
        if is_path and in_force(layers, "sandbox", "enabled")[1]:
            cause = f"every Bash call fails if the sandbox cannot read {script}"
            found.append(Issue(Impact.HARMFUL, cause, f"{again}."))
        if (chain := self.chain(target)) != chained_prefix(prefix) and target.launcher.prefix == script:
            cause = f"your own prefix is now {chain or 'unset'}, and hookwhy's does not know that"
            found.append(Issue(Impact.HARMFUL, cause, f"{again}."))
        file, winner = in_force(layers, *_PREFIX)
        if file and not _is_ours(winner) and file.path != editor.path:
            cause = f'the prefix "{winner}" in {file.path} outranks hookwhy\'s, so only events are recorded'
            here = f"`{target.command(scope=Scope.PROJECT)}` in {target.context.project}"
            fix = f"Run {here}, which keeps that prefix in force."
            found.append(Issue(Impact.INCOMPLETE, cause, "Ask your administrator." if file.scope == "managed" else fix))
        return found

    def _layers(self, target: InstallTarget) -> tuple[list[SettingsFile], SettingsFile | None, list[SettingsFile]]:
        """The settings in force: those that are weaker than the edited file, that file, and the stronger ones."""
        settings = read_settings(target.context)
        files = [os.path.realpath(path) for path in settings.files]
        candidates = map(os.path.realpath, (*target.files, *self.files(target.context, target.scope)))
        position = next(files.index(file) for file in candidates if file in files)
        layers = list(map({layer.path: layer for layer in settings.layers}.get, settings.files))
        return list(filter(None, layers[:position])), layers[position], list(filter(None, layers[position + 1 :]))


def _is_ours(prefix: object) -> bool:
    return isinstance(prefix, str) and prefix_script(prefix) is not None
