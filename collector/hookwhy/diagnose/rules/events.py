"""Findings that need more than one run: a hook that did not fire, and a block that was not enforced."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common.commands import look_alike
from hookwhy.diagnose.calls import CallResult
from hookwhy.diagnose.coverage import NOT_FIRED
from hookwhy.diagnose.results import entry_of, leaves_out, skip_reason
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.wording import action, command_line, hook_name, let_through
from hookwhy.model.decisions import Decider
from hookwhy.model.hooks import BLOCKS, Effect, EventInfo, Finding, HookEntry, Kind, RunStatus, Severity
from hookwhy.store.read.evidence import first_snapshot
from hookwhy.store.read.queries import snapshot_entries
from hookwhy.store.records import Event, Run

DID_NOT_FIRE = Rule(
    NOT_FIRED,
    Severity.WARNING,
    "event",
    "A hook was configured, its event came and matched, and no run was recorded. The session has the count.",
)
NOT_ENFORCED = Rule(
    "block-not-enforced",
    Severity.ERROR,
    "event",
    "A hook blocked a call, and the agent reported a result all the same.",
)
RESTART = "Restart the agent if the hook was added while it ran, and run `hookwhy doctor`."
# The agent may be gone before it starts these hooks.
_LAST_MOMENTS = (Kind.SESSION_END, Kind.ERROR, Kind.INTERRUPT)


def expected(agent: Agent, entries: Sequence[HookEntry], event: EventInfo) -> list[HookEntry]:
    """Return the hooks that must leave a record, which excludes conditional and background hooks."""
    if event.kind in _LAST_MOMENTS:
        return []
    return [
        entry
        for entry in entries
        if agent.is_for(entry, event.name)
        and not ("if" in entry.options or entry.options.get("async") or skip_reason(agent, entry, event))
    ]


def unfired(db: sqlite3.Connection, agent: Agent, event: Event, runs: Sequence[Run]) -> Iterator[Finding]:
    if any(run.entry is None for run in runs):
        return  # a run that could not be tied to an entry may be any of them
    ran = [entry for run in runs if (entry := entry_of(db, run))]
    # A session keeps the plugins that it started with, whatever has been installed or updated since.
    loaded = {entry.plugin_root for entry in snapshot_entries(db, first_snapshot(db, event.session))}
    entries = [each for each in snapshot_entries(db, event.snapshot) if not each.plugin or each.plugin_root in loaded]
    entries = [
        e for e in expected(agent, entries, event.info) if not any(leaves_out(db, agent, run, e) for run in runs)
    ]
    missing = (each for each in entries if not any(e.command == each.command or look_alike(e, each) for e in ran))
    for entry in {entry.command: entry for entry in missing}.values():
        message = (
            f"{hook_name(command_line(entry))} did not fire on {action(event.info, agent.shell_tool)}: "
            f"it was configured for {event.name} and matched, and no run was recorded."
        )
        yield DID_NOT_FIRE.about_hook(entry, message, RESTART)


def unenforced(agent: Agent, event: Event, runs: Sequence[Run], after: CallResult) -> Iterator[Finding]:
    """Report a block after which the call ran. A stop is exempt: the agent may finish the call first."""
    if not after.has_result or event.effect is not Effect.BLOCKED or agent.reports_vetoed_calls:
        return
    for run in [run for run in runs if run.effect is Effect.BLOCKED][:1]:
        message = (
            f"{hook_name(run.command)} blocked {action(event.info, agent.shell_tool)}, and {agent.title} then "
            "reported a result for the same call. The block was not enforced."
        )
        fix = "Add a permission rule as well, and report it to the agent's developers: `hookwhy export` has the facts."
        yield NOT_ENFORCED.finding(message, fix, hook=run.command)


def with_call_result(agent: Agent, event: Event, runs: Sequence[Run], after: CallResult, finding: Finding) -> Finding:
    """Update a run's finding with the result of the call that the hook let through."""
    vague, about = let_through(event.info, agent.shell_tool), action(event.info, agent.shell_tool)
    stopper = {Decider.RULE: "a permission rule", Decider.USER: "the user", Decider.AGENT: agent.title}.get(
        event.decided_by or Decider.HOOK, "another hook"
    )
    if event.effect not in BLOCKS:
        known = f"{about} ran" if after.has_result else vague
    elif (after.closed or agent.reports_vetoed_calls) and not any(run.status is RunStatus.RUNNING for run in runs):
        known = vague if after.has_result and not agent.reports_vetoed_calls else f"only {stopper} stopped {about}"
    else:
        known = vague
    return replace(finding, message=finding.message.replace(vague, known))


def about_run(db: sqlite3.Connection, run: Run, rule: Rule, message: str, fix: str) -> Finding:
    """Return a finding at the line of the settings that configured the run."""
    file, line = (entry.file, entry.line) if (entry := entry_of(db, run)) else (None, None)
    return rule.finding(message, fix, file=file, line=line, hook=run.command)
