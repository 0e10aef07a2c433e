"""Attach to a coding agent for one run, and detect its readiness from its session's events in the store."""

import re
import shutil
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from hookwhy.agents.base import Agent, PreparedRun
from hookwhy.agents.common.subfolders import hooks_above
from hookwhy.model.hooks import AgentContext, EventInfo
from hookwhy.model.startup_status import with_handshakes
from hookwhy.runner import program
from hookwhy.runner.commands import CommandListener
from hookwhy.runner.starters import prepare_run
from hookwhy.runner.watch import Watch
from hookwhy.shell.programs import program_index
from hookwhy.util.text import count

_STORE_TIMEOUT_SECONDS = 5


class AgentListener(CommandListener):
    """Reads the store only before the status is decided. The collector updates the record meanwhile."""

    def __init__(self, watch: Watch, pattern: re.Pattern[str] | None, prepared: PreparedRun) -> None:
        super().__init__(watch, pattern)
        self._leftovers = prepared.leftovers
        self._can_hear = prepared.witnessed or pattern is not None

    def environment(self) -> Mapping[str, str]:
        """Pass no handshake file, so that a worker started by a tool cannot report for the agent."""
        return {}

    def catch_up(self) -> bool:
        watch, writer = self.watch, self.watch.open()
        if writer.error:
            return False
        try:
            from hookwhy.ingest.service.sync import read_store
            from hookwhy.store.read.startups import session_handshakes

            db, warnings = read_store(watch.home, _STORE_TIMEOUT_SECONDS)
            with closing(db):
                news = session_handshakes(db, writer.id, watch.facts.started_at)
        except Exception:
            return False
        watch.revise(lambda facts: with_handshakes(facts, *news))
        return self._can_hear and not warnings

    def close(self) -> None:
        self.catch_up()
        for path in self._leftovers:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def attach(agent: Agent, watch: Watch, env: Mapping[str, str], tell: Callable[[str], None]) -> PreparedRun:
    """Note the agent's version, and return its command line with its hooks recorded if that is possible."""
    argv = watch.facts.command
    with suppress(Exception):
        path = program.locate(argv[program_index(argv) or 0], env, watch.facts.cwd)
        watch.learn(agent_version=agent.version(path) if path else None)
    if watch.open().error:
        return PreparedRun(argv)
    try:
        prepared, context = prepare_run(agent, watch, env)
    except Exception as error:
        tell(f"not recording {agent.title}'s hooks: {error}")
        return PreparedRun(argv)
    for note in prepared.notes:
        tell(note)
    with suppress(Exception):
        if above := hooks_above(agent, context):
            tell(f"{agent.title} will skip {count(len(above), 'hook')}: {above[0].off}")
    if prepared.launcher:
        with suppress(Exception):
            _leave_unwrapped(agent, prepared.launcher, context, tell)
    return prepared


def _leave_unwrapped(agent: Agent, folder: Path, context: AgentContext, tell: Callable[[str], None]) -> None:
    from hookwhy.agents.common.hook_table import short_timeout
    from hookwhy.capture.launcher import Launcher
    from hookwhy.scripts.parent import reading_parent

    entries = agent.load_config(context).entries
    commands = reading_parent(agent, entries, context)
    hurried = [entry for entry in entries if short_timeout(entry)]
    left = [*hurried, *(entry for entry in entries if entry.command in commands)]
    launched = {agent.launch(entry, EventInfo(entry.event), context).argv[-1] for entry in left if entry.args is None}
    Launcher(folder).leave_unwrapped(context.project, commands | launched)
    if hurried:
        tell(f"not recording {count(len(hurried), 'hook')} with a timeout so short that recording would count")
    if commands:
        tell(f"not recording {count(len(commands), 'hook')} that would see another parent pid ($PPID) if recorded")
