"""Findings about a reply that the agent, a permission rule or another hook cancelled."""

import json
import sqlite3
from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.diagnose.calls import result_of
from hookwhy.diagnose.resolving import reply_of
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.events import about_run
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.wording import action, listed, quoted, run_name
from hookwhy.model.decisions import Grounds
from hookwhy.model.hooks import BLOCKS, Effect, EventInfo, Finding, ReplyIssueKind, Severity
from hookwhy.model.payload import parse_payload
from hookwhy.store.read.queries import payload_body
from hookwhy.store.records import Event, Run
from hookwhy.store.rows import event_runs

REWRITE_REJECTED = Rule(
    "rewrite-rejected",
    Severity.ERROR,
    "run",
    "A hook rewrote a tool's input, and the tool rejected it, so the call failed.",
)
REWRITE_LOST = Rule(
    "rewrite-lost", Severity.WARNING, "run", "Several hooks rewrote one call, and this hook's version was discarded."
)
OVERRULED = Rule(
    "reply-overruled",
    Severity.WARNING,
    "run",
    "A hook refused or asked to stop, and another decision counted in its place. From `doctor`: it would.",
)
BLOCK_LIMIT = Rule(
    "stop-block-limit",
    Severity.WARNING,
    "run",
    "A hook had refused the end of the turn so often in a row that the agent stopped obeying it.",
)
OUTPUT_IGNORED = REPLY_ISSUES[ReplyIssueKind.OUTPUT_IGNORED]
CODES = {rule.code for rule in (REWRITE_REJECTED, REWRITE_LOST, OVERRULED, BLOCK_LIMIT)}
CANCELLED_BY_OTHERS = {REWRITE_LOST.code, OVERRULED.code}  # their cause is outside the hook


def winning_rewrites(db: sqlite3.Connection, agent: Agent, event: Event, runs: Sequence[Run]) -> list[Run]:
    """Return the runs whose rewrite the tool may have got, going by the call's result or else the agent's rule."""
    rewriters = [run for run in runs if run.updated_input is not None]
    if len(rewriters) < 2:
        return rewriters
    if (result := result_of(db, event)) and not (body := payload_body(db, result.payload)).stripped:
        used = parse_payload(body.data).get(agent.payload_keys.tool_input[0])
        if found := [run for run in rewriters if run.updated_input == used]:
            return found
    rows = event_runs(db, event.at)
    ids = {rows[index].id for index in agent.routing.last_rewrites([reply_of(row) for row in rows])}
    inputs = [run.updated_input for run in rewriters if run.id in ids]
    return [run for run in rewriters if run.updated_input in inputs]


def cancelled_replies(
    db: sqlite3.Connection, agent: Agent, event: Event, runs: Sequence[Run]
) -> Iterator[tuple[Run, Finding]]:
    winners = winning_rewrites(db, agent, event, runs)
    for run in runs:
        found = _ignored_refusal(agent, event, run) or _ignored_change(db, agent, event, run, runs, winners)
        if found:
            yield run, about_run(db, run, *found)


def _ignored_refusal(agent: Agent, event: Event, run: Run) -> tuple[Rule, str, str] | None:
    """Return the rule, the message and the fix."""
    grounds, name, about = (
        event.decision and event.decision.grounds,
        run_name(run),
        action(event.info, agent.shell_tool),
    )
    if grounds is Grounds.BLOCK_LIMIT and run.verdict:
        message = (
            f"{name} refused the end of the turn again, and {agent.title} ended it anyway: "
            "it stops obeying after a limited number of refusals in a row."
        )
        return BLOCK_LIMIT, message, "Have it exit 0 when its input has `stop_hook_active` set to true."
    if run.verdict is Effect.STOPPED and grounds in agent.routing.cancel_a_stop:
        message = f"{name} told {agent.title} to stop, but the permission check refused {about}, and the turn went on."
        return OVERRULED, message, 'Deny the call in the same reply as `"continue": false`.'
    if run.verdict in BLOCKS and event.effect not in BLOCKS:
        return overruled_refusal(agent, event.info, name)
    return None


def overruled_refusal(agent: Agent, event: EventInfo, name: str) -> tuple[Rule, str, str]:
    message = (
        f"{name} refused {action(event, agent.shell_tool)}, but on {event.name} {agent.title} goes by "
        f"{agent.routing.overruling}, and that one did not refuse."
    )
    return OVERRULED, message, "Have the other hooks give no decision, or merge them into one hook."


def lost_rewrite(agent: Agent, event: EventInfo, name: str, others: str, is_tied: bool) -> tuple[Rule, str, str]:
    fate = f"so did {others}. Only the last to end is used" if is_tied else f"the version from {others} replaced it"
    message = f"{name} rewrote the input of {action(event, agent.shell_tool)}, but {fate}."
    return REWRITE_LOST, message, "Rewrites are not merged. Make both changes in one hook."


def _ignored_change(
    db: sqlite3.Connection, agent: Agent, event: Event, run: Run, runs: Sequence[Run], winners: Sequence[Run]
) -> tuple[Rule, str, str] | None:
    grounds, name, about = (
        event.decision and event.decision.grounds,
        run_name(run),
        action(event.info, agent.shell_tool),
    )
    if grounds is Grounds.OUTPUT_IGNORED and not run.model_saw and _replaced_output(db, run):
        message = (
            f"{name} gave a replacement for the output of {about} that does not have the shape of that "
            "tool's output. The model got the original output."
        )
        return OUTPUT_IGNORED, message, 'Copy "tool_response" from the payload, and change only its text.'
    if run.updated_input is None:
        return None
    if grounds is Grounds.BAD_REWRITE and (run.verdict or not any(each.effect in BLOCKS for each in runs)):
        said = " ".join((event.decision.message or "").split()) if event.decision else ""
        who = name if run.verdict else f"{name} or another hook"
        message = f"{who} rewrote the input of {about}, and the tool rejected it: {quoted(said, 200)}."
        fix = "Print the whole input, with every field that the tool requires. It replaces the original."
        return REWRITE_REJECTED, message, fix
    is_certain = len({json.dumps(each.updated_input, sort_keys=True) for each in winners}) == 1
    if event.effect in BLOCKS or (run in winners and is_certain):
        return None
    others = listed([run_name(each) for each in winners if each is not run])
    return lost_rewrite(agent, event.info, name, others, run in winners)


def _replaced_output(db: sqlite3.Connection, run: Run) -> bool:
    return any('"updatedToolOutput"' in str(row.stdout) for row in event_runs(db, run.event.at) if row.id == run.id)
