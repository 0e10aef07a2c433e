"""The hooks of one Copilot CLI file, and which of them it does not accept."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace

from hookwhy.agents.common.closed_sets import NOT_KNOWN
from hookwhy.agents.common.fields import members_at
from hookwhy.agents.common.flat_table import as_groups
from hookwhy.agents.common.hook_files import SettingsFile
from hookwhy.agents.common.hook_table import Handler, HookTable, TableRules
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.common.value_types import ANYTHING, POSITIVE, TEXT, TEXT_TABLE, TEXTS, show_value, type_mismatch
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.agents.copilot.closed_sets import SETS
from hookwhy.agents.copilot.events import EVENTS, WITH_MATCHER
from hookwhy.model.hooks import Json, Kind, Severity

COMMAND_KEYS = ("osx" if sys.platform == "darwin" else "linux", "bash", "command")  # the first that is there runs
_SHELL_KEYS = ("bash", "command", "powershell", "linux", "osx", "windows")
FILE_RULES = TableRules(
    events=EVENTS,
    types={"command": ("command",), "http": ("url",), "prompt": ("prompt",)},
    shapes={"timeoutSec": POSITIVE, "timeout": POSITIVE, "env": TEXT_TABLE, "args": TEXTS}
    | dict.fromkeys((*_SHELL_KEYS, "exec", "cwd"), TEXT),
    drops_file=lambda path, issue: len(path) < 2 and issue.kind is ConfigIssueKind.BAD_SHAPE,
    matcher=ANYTHING,
    sets=SETS,
    options=("cwd", "timeoutSec", "exec"),
    has_exec_form=True,
    needs_prelude=True,
)
# In settings and in a plugin, one handler that it does not accept disables all the others. Both may hold keys for
# other agents.
STRICT_RULES = replace(
    FILE_RULES,
    sets=NOT_KNOWN,
    drops_file=lambda path, issue: len(path) != 1 and issue.kind is ConfigIssueKind.BAD_SHAPE,
)
_GROUP_IN_POLICY = 'a policy file takes no groups with "hooks"'
_VARIABLE = re.compile(r"\$\{[A-Za-z_][\w:]*\}|(?<!\w)\$[A-Z][A-Z_]+\b")


def read(file: SettingsFile, rules: TableRules) -> HookTable:
    written = file.get("hooks")
    table = read_table(as_groups(written, _usual_keys), file.origin("hooks"), rules).revise(_as_the_agent_reads_it)
    for handler in [each for each in table.handlers if each.entry.event in EVENTS]:
        if not (refusal := _refusal(handler, written)):
            table.issues += _mistakes(handler, _as_written(handler, written), rules)
            continue
        issue = ConfigIssue(ConfigIssueKind.BAD_SHAPE, *refusal, handler.entry.file, handler.entry.line)
        if rules is STRICT_RULES or issue.message == _GROUP_IN_POLICY:
            table.drop(issue)
        elif not handler.entry.off:
            table.skip(issue, lambda each: each is handler)
    table.handlers = [each for each in table.handlers if not _is_for_another_system(_as_written(each, written))]
    return table


def _usual_keys(raw: Json) -> Json:
    """Its "args" belong to "exec" alone. With only "powershell", it starts that even where there is none."""
    usual = {"type": "command"} | {
        key: value for key, value in raw.items() if key != "args" or not TEXTS.accepts(value)
    }
    if usual["type"] == "agent":  # Claude Code's, which is refused as a prompt is
        return usual | {"type": "prompt"}
    key = next((key for key in (*COMMAND_KEYS, "exec", *_SHELL_KEYS) if key in raw), "command")
    if key == "command":
        return usual
    text = raw[key] if TEXT.accepts(raw[key]) else show_value(raw[key])  # so that the issue names its own key
    if key == "exec":
        return usual | {"command": text, "args": raw.get("args", [])}
    if key == "powershell":
        return {"args": ["-Command", text]} | usual | {"command": "pwsh"}
    return usual | {"command": text if key in COMMAND_KEYS else ""}


def _as_the_agent_reads_it(handler: Handler) -> dict[str, object]:
    entry, seconds = handler.entry, handler.raw.get("timeoutSec")
    changes: dict[str, object] = (
        {"timeout_seconds": min(seconds, 1e12)} if POSITIVE.accepts(seconds) and seconds else {}
    )
    if TEXT.accepts(own := handler.raw.get("matcher")):  # it outranks its group's
        changes["matcher"] = own
    if entry.args is not None:
        changes["unseen"] = "it is started directly, with no shell"
    elif entry.plugin_root and entry.type == "command":
        changes["unseen"] = "it belongs to a plugin, whose hooks only `hookwhy run` records"
    return changes


def _as_written(handler: Handler, table: Json) -> Json:
    item = members_at(table, handler.entry.event, handler.group)
    return members_at(item, "hooks", handler.index) if "hooks" in item else item


def _refusal(handler: Handler, table: Json) -> tuple[str, str] | None:
    """Why it does not load this handler, with the fix."""
    entry, raw = handler.entry, _as_written(handler, table)
    if entry.type == "prompt" and (raw.get("type"), entry.event.lower()) != ("prompt", "sessionstart"):
        cause = f"Copilot CLI has no hooks of type {raw.get('type', 'prompt')} on {entry.event}"
        return cause, "Move it to a file that only its own agent reads."
    if entry.scope == "managed" and "hooks" in members_at(table, entry.event, handler.group):
        result = ", so the hook fails, which before a tool denies the call"
        is_started = entry.event[:1].isupper()  # under Claude Code's spelling
        return _GROUP_IN_POLICY + result * is_started, "List the hooks directly under their event."
    if "exec" in raw and (other := next((key for key in _SHELL_KEYS if key in raw), None)):
        return f'it has both "exec" and "{other}"', "Remove one of the two."
    if entry.event not in WITH_MATCHER:
        return None
    if not TEXT.accepts(raw.get("matcher", "")):
        return type_mismatch("matcher", raw["matcher"], TEXT)
    return ('its "matcher" is empty', "Remove the key, to match everything.") if entry.matcher == "" else None


def _is_for_another_system(raw: Json) -> bool:
    has_own = any(key in raw for key in (*COMMAND_KEYS, "exec", "powershell", "url", "prompt"))
    return not has_own and any(key in raw for key in _SHELL_KEYS)


def _mistakes(handler: Handler, raw: Json, rules: TableRules) -> Iterator[ConfigIssue]:
    """What it loads all the same."""
    entry, kind = handler.entry, ConfigIssueKind.BAD_SHAPE
    if _is_for_another_system(raw):
        denies = EVENTS[entry.event].kind is Kind.PRE_TOOL
        cause = "a hook has no command for this system, so it fails" + ", which denies the call" * denies
        fix = f'Give it "{COMMAND_KEYS[0]}": "…". That can be `exit 0`.'
        issue = ConfigIssue(kind, cause, fix, entry.file, entry.line)
        yield replace(issue, severity=Severity.ERROR, unlisted=entry) if denies else issue
    if raw.get("args") and "exec" not in raw and rules is FILE_RULES:
        cause, fix = 'the key "args" is ignored without "exec"', "Remove it, and put the arguments in the command."
        yield ConfigIssue(ConfigIssueKind.IGNORED_KEY, cause, fix, entry.file, entry.line)
    for name, value in members_at(raw, "env").items():
        if found := _VARIABLE.search(str(value)):
            cause = f'Copilot CLI does not expand `{found[0]}` in "env", so ${name} gets that text'
            yield ConfigIssue(
                kind, cause, 'Take it out of "env", and export it in the command.', entry.file, entry.line
            )
