"""Attach to Qwen Code: `run` adds the witness to a copy of its system defaults, and `install` edits its settings."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.base import Agent, PreparedRun
from hookwhy.agents.common.bash_run import Overlay, run_through_bash
from hookwhy.agents.common.fields import members_at, object_at
from hookwhy.agents.common.hook_files import in_force
from hookwhy.agents.common.install_parts import PreludeInstaller
from hookwhy.agents.common.installing import Scope
from hookwhy.agents.gemini.layout import extension_sources
from hookwhy.agents.qwen.closed_sets import SETS
from hookwhy.agents.qwen.config import LAYOUT, TOLERATED
from hookwhy.agents.qwen.events import EVENTS
from hookwhy.capture.launcher import WITNESS_ENV, Launcher, witness_command
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.config.home import Home
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.settings.editor import Editor
from hookwhy.settings.jsontree import read_json
from hookwhy.util.text import make_id


def prepare_run(agent: Agent, argv: Sequence[str], context: AgentContext, home: Home) -> PreparedRun:
    if flags := sorted(SETS.hookless_flags.intersection(argv)):
        note = f"Qwen Code will run no hooks, so there are no events to record: it is started with {flags[0]}"
        return PreparedRun(tuple(argv), {SOURCES_VARIABLE: json.dumps(flags)}, (note,))
    defaults = read_json(LAYOUT.files(context)[0][1])

    def overlay(launcher: Launcher) -> Overlay | None:
        settings = object_at(defaults.value) if defaults else {}
        if settings is None or (defaults and defaults.issue(*TOLERATED)):
            return None  # the agent is left to report it
        hooks = dict(members_at(settings, "hooks"))
        for name in (name for name, spec in EVENTS.items() if spec.witnessed):
            if isinstance(groups := hooks.get(name, []), list):
                hooks[name] = [*groups, _witness_group(witness_command(launcher))]
        text = json.dumps(settings | {"hooks": hooks}, indent=2)
        path = launcher.folder / f"defaults-{make_id(text)}" / "system-defaults.json"
        return Overlay({path: text.encode()}, {"QWEN_CODE_SYSTEM_DEFAULTS_PATH": str(path)})

    run = run_through_bash(agent, argv, context, home, overlay, extension_sources(argv))
    switch, is_off = in_force(LAYOUT.layers(context), "disableAllHooks")
    if switch and is_off is True:
        note = f"Qwen Code will run no hooks, so there are no events to record: disableAllHooks in {switch.path}"
        return replace(run, notes=(note,), witnessed=False)
    return run


class QwenInstaller(PreludeInstaller):
    tolerated = TOLERATED
    shares_launcher = True  # a hook that is in both scopes runs once only while its two texts are equal

    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        return (LAYOUT.settings(context, scope),)

    def add_witness(self, editor: Editor, event: str, command: str) -> None:
        editor.append(("hooks", event), _witness_group(command))


def _witness_group(command: str) -> Json:
    return {"hooks": [{"type": "command", "command": command, "env": WITNESS_ENV}]}
