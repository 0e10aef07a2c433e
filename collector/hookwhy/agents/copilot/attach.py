"""Attach to Copilot CLI: `run` adds a plugin that holds the witness, and `install` adds a hook file."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.base import Agent, PreparedRun
from hookwhy.agents.common.bash_run import Overlay, run_through_bash
from hookwhy.agents.common.flat_table import FlatInstaller
from hookwhy.agents.common.installing import Editors, InstallTarget, Scope, Unrecorded
from hookwhy.agents.common.options import lists_plugins
from hookwhy.agents.configured import ConfigIssueKind, HookConfig
from hookwhy.agents.copilot import config, places, tables
from hookwhy.agents.copilot.events import EVENTS
from hookwhy.capture.launcher import Launcher, witness_command
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.config.home import Home
from hookwhy.model.hooks import AgentContext
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import describe
from hookwhy.shell.programs import program_index

_WITNESS_FILE = "hookwhy.json"
_NO_SESSION = ("-v", "--version", "-h", "--help")


def prepare_run(agent: Agent, argv: Sequence[str], context: AgentContext, home: Home) -> PreparedRun:
    start = (program_index(argv) or 0) + 1
    is_subcommand = any(not word.startswith("-") or word in _NO_SESSION for word in argv[start : start + 1])
    if is_subcommand or lists_plugins(argv[start:]):
        return PreparedRun(tuple(argv))
    sources = places.source_flags(argv, context.project)
    env = {SOURCES_VARIABLE: json.dumps(sources)}
    # The witness runs after the user's own plugins. Its flag cannot go last, where a subcommand or `--` would get it.
    own = (index for index, word in enumerate(argv) if word.partition("=")[0] == places.PLUGIN_FLAG)
    end = max((index + 1 + ("=" not in argv[index]) for index in own), default=start)

    def overlay(launcher: Launcher) -> Overlay:
        folder, witness = launcher.folder / "plugin", [{"type": "command", "bash": witness_command(launcher)}]
        files = {
            "plugin.json": {"name": "hookwhy", "description": "Notes each event for hookwhy"},
            "hooks.json": {"version": 1, "hooks": {name: witness for name, spec in EVENTS.items() if spec.witnessed}},
        }
        return Overlay(
            {folder / name: json.dumps(value, indent=2).encode() for name, value in files.items()},
            argv=(*argv[:end], places.PLUGIN_FLAG, str(folder), *argv[end:]),
        )

    run = run_through_bash(agent, argv, replace(context, env={**context.env, **env}), home, overlay)
    # Added only now, so that what is recorded does not depend on hookwhy's reading of which folders are trusted.
    sources += places.PROMPT_FLAGS[:1] * any(word in places.PROMPT_FLAGS for word in places.flag_words(argv[start:]))
    return replace(run, env={**run.env, SOURCES_VARIABLE: json.dumps(sources)})


class CopilotInstaller(FlatInstaller):
    tolerated = config.TOLERATED_IN_SETTINGS
    command_keys = tables.COMMAND_KEYS
    witness_key = "bash"
    borrowed_folder = ".claude"

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        """The witness has a file of its own, which comes first. Claude Code's files are left alone."""
        folder = places.user_folder(context) if scope is Scope.USER else places.project_root(context) / ".github"
        settings = (
            ["settings.json"] if scope is Scope.USER else ["copilot/settings.json", "copilot/settings.local.json"]
        )
        others = (*config.hook_files_in(folder / "hooks", []), *(folder / name for name in settings))
        return tuple(dict.fromkeys((folder / "hooks" / _WITNESS_FILE, *others)))

    def issue(self, editor: Editor) -> Issue | None:
        """A broken hook file disables only its own hooks, so it stops an install only if that would edit it."""
        return super().issue(editor) if editor.path.name == _WITNESS_FILE else None

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        own, *others = editors.values()
        for editor in others:
            if not super().issue(editor):
                self.set_preludes(editor, target, config)
        self.set_witnesses(own, target)
        warnings = [
            f"{describe(issue, issue.file)} The file was left alone: install again once it is corrected."
            for issue in config.issues
            if issue.kind is ConfigIssueKind.UNREADABLE and Path(issue.file) in editors
        ]
        if own.changed and target.scope is Scope.PROJECT:
            warnings.append("With -p, Copilot CLI runs a project's hooks only in a folder that you have trusted.")
        return warnings

    def unrecorded(self, target: InstallTarget, editors: Editors, hooks: HookConfig) -> list[Unrecorded]:
        found = super().unrecorded(target, editors, hooks)
        return [replace(each, why=each.hook.unseen or each.why) if each.hook.plugin_root else each for each in found]
