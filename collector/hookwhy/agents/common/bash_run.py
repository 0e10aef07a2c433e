"""Attach for one run to an agent that starts each hook with `bash -c`, through the file that BASH_ENV names.

No hook's text changes, so the agent's own approvals and trust checks apply as they did.
"""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from pathlib import Path
from shlex import quote

from hookwhy.agents.base import Agent, PreparedRun
from hookwhy.agents.common.hook_files import handlers_of
from hookwhy.agents.common.hook_table import Handler
from hookwhy.agents.common.run_launcher import write_run_launcher
from hookwhy.capture.launcher import Launcher, witness_records_into
from hookwhy.capture.scripts import LauncherScripts
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.config.home import Home
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.util.classes import dataclass
from hookwhy.util.text import make_id


@dataclass(frozen=True)
class Overlay:
    """What adds the witness to an agent's hooks for one run."""

    files: dict[Path, bytes]
    env: dict[str, str] = field(default_factory=dict)
    argv: tuple[str, ...] | None = None  # the agent's whole command line, if that changes


OverlayMaker = Callable[[Launcher], Overlay | None]
_OBSTACLES = {
    "posix": "puts bash in POSIX mode, where it reads no BASH_ENV",
    "privileged": "puts bash in privileged mode, where it reads no BASH_ENV",
    "xtrace": "has xtrace, so hooks and tool calls would print hookwhy's lines",
    "verbose": "has verbose, so hooks and tool calls would print hookwhy's lines",
    "allexport": "has allexport, so hooks would get hookwhy's functions",
}


def run_through_bash(
    agent: Agent,
    argv: Sequence[str],
    context: AgentContext,
    home: Home,
    overlay_for: OverlayMaker = lambda _: None,
    sources: Sequence[str] = (),
) -> PreparedRun:
    """`sources` are the flags that bear on the agent's settings, for whoever reads those later."""
    noted = {SOURCES_VARIABLE: json.dumps(sources)} if sources else {}
    context = replace(context, env={**context.env, **noted})
    handlers = [handler for handler in handlers_of(agent, context) if not handler.entry.off]
    level = context.env.get("SHLVL", "")
    # At the first level, a bash whose input is a socket reads ~/.bashrc in place of BASH_ENV.
    sockets = agent.launch(HookEntry("", "", ""), EventInfo(None), context).sockets
    env = {"SHLVL": "1"} if sockets and not (level.isdecimal() and int(level) > 0) else {}
    is_hook = _hook_condition(agent, handlers, context)
    overlay: Overlay | None = None

    def files(launcher: Launcher) -> dict[Path, bytes]:
        nonlocal overlay
        overlay = overlay_for(launcher)
        env.update(overlay.env if overlay else {})
        restored = {name: context.env.get(name) for name in dict.fromkeys(("BASH_ENV", *env))}
        scripts = LauncherScripts(home, agent.tap, launcher.folder, home.run_stopped, recording=True)
        text = scripts.bash_env(restored, is_hook)
        path = launcher.folder / f"bash-env-{make_id(text)}"
        env["BASH_ENV"] = re.sub(r"[$`\\]", r"\\\g<0>", str(path))  # bash expands it
        return {path: os.fsencode(text)} | (overlay.files if overlay else {})

    try:
        launcher = write_run_launcher(context, home, agent.tap, files)
    except OSError as error:
        return PreparedRun(tuple(argv), notes=(f"hooks are not recorded: no launcher could be written ({error})",))
    witnesses = {str(each.raw.get("command")) for each in handlers if each.is_witness}
    note = f"events with no hook of yours are not recorded; `hookwhy install {agent.name}` adds those"
    notes = [] if overlay or witnesses else [note]
    if obstacle := _obstacle(agent, context):
        notes = [obstacle]
        env = {name: value for name, value in env.items() if name not in ("BASH_ENV", "SHLVL")}
    return PreparedRun(
        (overlay and overlay.argv) or tuple(argv),
        env | noted,
        notes=tuple(notes),
        witnessed=overlay is not None or any(witness_records_into(command, home) for command in witnesses),
        launcher=launcher.folder,
    )


def _obstacle(agent: Agent, context: AgentContext) -> str | None:
    """Say so if the environment keeps bash from reading the file unnoticed.

    The variable is not taken from the agent, since its servers and the programs that it starts would lose it too.
    """
    options = context.env.get("SHELLOPTS", "").split(":")
    variable = "POSIXLY_CORRECT" if "POSIXLY_CORRECT" in context.env else "SHELLOPTS"
    option = "posix" if variable != "SHELLOPTS" else next((each for each in _OBSTACLES if each in options), None)
    if option is None:
        return None
    way = f"`hookwhy run -- env -u {variable} {agent.name}`"
    other = f" or `hookwhy install {agent.name}`" * (option in ("posix", "privileged"))
    return f"hook runs are not recorded: {variable} {_OBSTACLES[option]}. Use {way}{other}"


def _hook_condition(agent: Agent, handlers: Sequence[Handler], context: AgentContext) -> str:
    """Return a condition that holds for a hook's shell, and not for a tool call's or a server's.

    The variable that only hooks get tells them apart, unless the agent has none, is itself inside a hook, or starts
    a hook with no shell, whose own shells would have it too. Then only the commands configured now are recorded.
    """
    variable, entries = agent.project_variable, [each.entry for each in handlers if each.entry.type == "command"]
    if variable and variable not in context.env and all(entry.args is None for entry in entries):
        return f'[ -n "${{{variable}-}}" ]'
    shell_form = (entry for entry in entries if entry.args is None)
    commands = sorted({agent.launch(entry, EventInfo(entry.event), context).argv[-1] for entry in shell_form})
    return " || ".join([*(f'[ "$1" = {quote(command)} ]' for command in commands), "false"])
