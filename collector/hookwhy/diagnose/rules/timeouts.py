"""Timeouts that were written in the wrong unit, or that the agent will not honour."""

from collections.abc import Iterator
from enum import Enum, auto

from hookwhy.agents.base import Agent
from hookwhy.agents.common.value_types import show_value
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.wording import command_line, hook_name
from hookwhy.model.hooks import Finding, HookEntry, Severity
from hookwhy.model.issue import Issue
from hookwhy.util.text import duration

TIMEOUT_UNIT = Rule(
    "timeout-unit",
    Severity.WARNING,
    "command",
    "A timeout looks like seconds where the agent counts milliseconds, or the reverse. "
    "An error where the hook has no time to reply.",
)
TIMEOUT_CAPPED = Rule("timeout-capped", Severity.INFO, "configuration", "The agent allows less time than is asked for.")

_HOPELESS_SECONDS = 0.12
_SUSPECT_SECONDS = 0.3


class TimeoutIssue(Enum):
    UNIT = auto()


def unit_issue(agent: Agent, entry: HookEntry, timed_out: bool = False) -> Issue | None:
    """Report a timeout in the wrong unit. `600` may be milliseconds on purpose, unless the hook timed out."""
    if not (seconds := entry.timeout_seconds):
        return None
    written = round(seconds / agent.timeout_unit_seconds, 3)
    if agent.timeout_unit_seconds < 1:
        if "timeout" in entry.options:  # kept only where the agent cannot use it
            cause = f'{agent.title} takes "timeout": {show_value(entry.options["timeout"])} for {written:g} ms'
            return Issue(TimeoutIssue.UNIT, cause, 'Remove it, or give it in milliseconds, as in "timeout": 30000.')
        if seconds > _SUSPECT_SECONDS and not (timed_out and seconds < 1 and written % 60 == 0):
            return None
        cause = f'"timeout": {written:g} is in milliseconds in {agent.title}'
        return Issue(TimeoutIssue.UNIT, cause, f'For {written:g} seconds, write "timeout": {written * 1000:.0f}.')
    # Half an hour and an hour are times that people mean. Round thousands of seconds are not.
    if seconds % 1000 and (seconds < 2500 or seconds % 500):
        return None
    key = next((key for key in entry.options if key.startswith("timeout")), "timeout")
    cause = f'"{key}": {written:.0f} is in seconds in {agent.title}'
    return Issue(TimeoutIssue.UNIT, cause, f'For {written:.0f} ms, write "{key}": {max(round(written / 1000), 1)}.')


def timeout_findings(agent: Agent, entry: HookEntry) -> Iterator[Finding]:
    asked, allowed = entry.timeout_seconds or 0, agent.timeout_seconds(entry.event, entry) or 0
    name, limit = hook_name(command_line(entry)), duration(allowed * 1000)
    if issue := unit_issue(agent, entry):
        result = f"is killed after {limit}" if allowed < 1 else f"can delay the agent for {limit} if it hangs"
        severity = Severity.ERROR if allowed <= _HOPELESS_SECONDS else None
        if allowed >= 1 and (entry.options.get("async") or allowed < asked):
            result, severity = f"may run for {limit}", Severity.INFO
        yield TIMEOUT_UNIT.about_hook(entry, f"{issue.message}, so {name} {result}.", issue.fix, severity)
    elif asked > allowed:
        message = f"{name} asks for {duration(asked * 1000)}, and {agent.title} allows {limit} on {entry.event}."
        yield TIMEOUT_CAPPED.about_hook(
            entry, message, "Start longer work in the background, with its output redirected."
        )
