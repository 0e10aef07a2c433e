"""The hooks of one Codex file, and which of them Codex skips whether they are approved or not."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from hookwhy.agents.codex.closed_sets import SETS
from hookwhy.agents.codex.events import EVENTS
from hookwhy.agents.codex.replies import READ_REPLIES
from hookwhy.agents.common import patterns
from hookwhy.agents.common.hook_table import Handler, HookTable, Origin, TableRules
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.common.value_types import FLAG, OBJECT, TEXT, WHOLE, one_of, optional
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.settings.source import KeyPath

RULES = TableRules(
    events=EVENTS,
    sets=SETS,
    types={"command": ("command",), "mcp_tool": ("server", "tool"), "prompt": (), "agent": ()},
    shapes={
        "timeout": optional(WHOLE),
        "async": FLAG,
        "onFailure": optional(one_of("continue", "block")),
        "statusMessage": optional(TEXT),
        "commandWindows": optional(TEXT),
        "additionalContextLimit": optional(WHOLE),
        "input": OBJECT,
    },
    matcher=optional(TEXT),
    options=("onFailure", "async", "additionalContextLimit"),
    other_keys=("state", "managed_dir", "windows_managed_dir"),
    needs_prelude=True,
)


def read(value: Any, origin: Origin) -> HookTable:
    table = read_table(value, origin, replace(RULES, drops_file=partial(_drops_file, value)))
    table.revise(lambda handler: {"timeout_seconds": 1} if handler.raw.get("timeout") == 0 else {})
    skip_each(table, _never_run)
    return table


def skip_each(table: HookTable, objection: Callable[[Handler], tuple[ConfigIssueKind, str, str] | None]) -> None:
    """Mark as skipped each enabled handler for which `objection` returns a kind, a message and a fix."""
    for position, handler in enumerate(table.handlers):
        if handler.entry.off or not (found := objection(handler)):
            continue
        issue = ConfigIssue(*found, handler.entry.file, handler.entry.line, 1)
        table.handlers[position] = handler.switched_off(issue)
        if not handler.is_witness:
            table.issues.append(issue)


def _drops_file(value: Any, path: KeyPath, issue: ConfigIssue) -> bool:
    """Unknown events are passed over, and so is a group without handlers. A value of the wrong type is fatal."""
    is_group = len(path) == 2 and isinstance(value[path[0]][path[1]], dict)
    return issue.kind is ConfigIssueKind.BAD_SHAPE and not is_group


def _never_run(handler: Handler) -> tuple[ConfigIssueKind, str, str] | None:
    entry, matcher = handler.entry, handler.entry.matcher
    if EVENTS[entry.event].subject_field and matcher and matcher != "*" and not patterns.rust(matcher):
        cause = f"the matcher `{matcher}` is not a regular expression that Codex can read"
        return ConfigIssueKind.BAD_SHAPE, cause, "Correct it. Look-around and back-references are not supported."
    if entry.type in ("prompt", "agent") or (entry.type, entry.event) == ("mcp_tool", "SessionEnd"):
        cause = f"Codex does not run {entry.type} hooks on {entry.event}"
        return ConfigIssueKind.BAD_SHAPE, cause, 'Use "type": "command".'
    if not entry.command.strip():
        return ConfigIssueKind.BAD_SHAPE, "the hook's command is empty", "Fill it in, or remove the hook."
    if entry.options.get("onFailure") == "block" and (entry.options.get("async") or entry.event not in READ_REPLIES):
        what = 'an "async" hook' if entry.options.get("async") else f"a {entry.event} hook"
        return ConfigIssueKind.BAD_SHAPE, f'{what} cannot have "onFailure": "block"', 'Remove "onFailure".'
    return None
