"""Attach to Codex for one run."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent, PreparedRun
from hookwhy.agents.codex.agent import account_shell
from hookwhy.agents.codex.config import read_hooks
from hookwhy.agents.codex.flags import sources
from hookwhy.agents.common.bash_run import run_through_bash
from hookwhy.agents.common.plain_run import unchanged_run
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.config.home import Home
from hookwhy.model.hooks import AgentContext
from hookwhy.shell.programs import program_index
from hookwhy.util.text import count


def prepare_run(agent: Agent, argv: Sequence[str], context: AgentContext, home: Home) -> PreparedRun:
    flags, files = sources(argv[(program_index(argv) or 0) + 1 :], home)
    env = {SOURCES_VARIABLE: json.dumps(flags)}
    context = replace(context, env={**context.env, **env})
    # A witness would need the user's approval, so there is none.
    run = (run_through_bash if os.path.basename(account_shell()) == "bash" else unchanged_run)(
        agent, argv, context, home
    )
    unapproved = len(read_hooks(context).unapproved)
    waiting = f"Codex skips {count(unapproved, 'hook')} until you approve them in /hooks."
    return replace(run, env={**run.env, **env}, notes=(waiting,) * bool(unapproved) + run.notes, leftovers=files)
