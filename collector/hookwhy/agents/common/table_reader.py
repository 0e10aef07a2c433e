"""Read the `{Event: [{matcher, hooks: [handler]}]}` table that several agents use.

`TableRules` says what an agent accepts and how much it ignores after an error. A handler that the agent skips is still
listed, marked `off`, if it has a command.
"""

from collections.abc import Collection, Iterator
from typing import Any

from hookwhy.agents.common.closed_sets import Names
from hookwhy.agents.common.fields import as_list
from hookwhy.agents.common.hook_table import NO_PRELUDE, Handler, HookTable, Origin, TableRules, is_tapped
from hookwhy.agents.common.ignored_keys import ignored_keys, is_note
from hookwhy.agents.common.suggest import nearest_event
from hookwhy.agents.common.value_types import ANYTHING, POSITIVE, TEXTS, one_of, show_value, type_mismatch
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.capture.launcher import is_witness, strip_prelude
from hookwhy.model.hooks import HookEntry, Json
from hookwhy.settings.source import KeyPath

_GROUP = '{"matcher": "…", "hooks": [{"type": "command", "command": "…"}]}'
_IN_TOML = 'Write `[[hooks.EVENT]]`, and below it `hooks = [{ type = "command", command = "…" }]`.'

_MANAGED = "it is in the managed settings, whose hooks only `hookwhy run` records"
_TIME_UNITS = {"ms": 0.001, "milliseconds": 0.001, "sec": 1, "seconds": 1}  # at the end of a key


def read_table(value: Any, origin: Origin, rules: TableRules) -> HookTable:
    """`value` is the table itself; None stands for a file that has none."""
    reader = _Reader(origin, rules)
    table = HookTable(list(reader.table(value)))
    for path, issue in reader.issues:
        if issue.kind is not ConfigIssueKind.IGNORED_KEY and rules.drops_file(path, issue):
            table.drop(issue)
        else:
            table.issues.append(issue)
    return table


def rename_event(name: str, events: Collection[str]) -> str:
    """The fix for an unknown event name."""
    nearest = nearest_event(name, events)
    return f"Rename it to {nearest}." if nearest else f"Use one of: {', '.join(events)}."


class _Reader:
    def __init__(self, origin: Origin, rules: TableRules) -> None:
        self.origin, self.rules, self.is_toml = origin, rules, origin.file.endswith(".toml")
        self.issues: list[tuple[KeyPath, ConfigIssue]] = []

    def table(self, value: Any) -> Iterator[Handler]:
        if isinstance(value, dict):
            for event, groups in value.items():
                if event not in self.rules.other_keys:
                    yield from self.event(event, groups)
        elif value is not None:
            fix = _IN_TOML if self.is_toml else f'Write "hooks": {{"EVENT": [{_GROUP}]}}.'
            lost = len(value) if isinstance(value, list) else 1
            self.skip([], (), '"hooks" has to be an object with one key for each event', fix, lost=lost)

    def event(self, event: str, groups: Any) -> list[Handler]:
        if event not in self.rules.events and not isinstance(groups, list | dict):
            if self.rules.sets.group_keys and isinstance(groups, str) and not is_note(event):
                cause, fix = '"hooks" has text under a key that is no event', f'Write "EVENT": [{_GROUP}].'
                self.skip([], (event,), cause, fix, ConfigIssueKind.UNKNOWN_EVENT)
            return []
        before = len(self.issues)
        found = [h for index, group in enumerate(as_list(groups)) for h in self.group((event, index), group)]
        if event not in self.rules.events:
            del self.issues[before:]
            fix = rename_event(event, self.rules.events)
            return self.skip(found, (event,), f"there is no event called {event}", fix, ConfigIssueKind.UNKNOWN_EVENT)
        if not isinstance(groups, list):
            del self.issues[before:]
            fix, lost = f'Write "EVENT": [{_GROUP}].', 0 if found else len(groups) if isinstance(groups, dict) else 0
            return self.skip(found, (event,), f"{event} has to be a list", fix, lost=lost)
        return found

    def group(self, path: KeyPath, group: Any) -> list[Handler]:
        if not isinstance(group, dict) or "hooks" not in group:
            stray = self.describe(path, group if isinstance(group, dict) else {}, 0, group)
            cause = f'an entry under {path[0]} has no inner "hooks" list'
            return self.skip(stray, path, cause, f"Put the handler in one: {_GROUP}.")
        found = [h for index, raw in enumerate(as_list(group["hooks"])) for h in self.handler(path, group, index, raw)]
        if not isinstance(group["hooks"], list):
            return self.skip(found, (*path, "hooks"), 'the inner "hooks" has to be a list', f"Write {_GROUP}.")
        if "matcher" in group and not self.rules.matcher.accepts(group["matcher"]):
            return self.skip(found, (*path, "matcher"), *type_mismatch("matcher", group["matcher"], self.rules.matcher))
        sets = self.rules.sets
        self.ignore(path, group, sets.group_keys, sets.handler_keys.get("command"), 'in the handler, beside "type"')
        return found

    def handler(self, group_path: KeyPath, group: Json, index: int, raw: Any) -> list[Handler]:
        found, path = self.describe(group_path, group, index, raw), (*group_path, "hooks", index)
        if not isinstance(raw, dict):
            fix = f'Write {{"type": "command", "command": {show_value(raw) if isinstance(raw, str) else "…"}}}.'
            return self.skip(found, path, "a handler has to be an object", fix)
        if "type" not in raw:
            return self.skip(found, path, 'a handler has no "type"', 'Add "type": "command".')
        if raw["type"] in self.rules.run_as_command:
            raw = raw | {"type": "command"}
        if not (kind := one_of(*self.rules.types)).accepts(raw["type"]):
            return self.skip(
                found, (*path, "type"), type_mismatch("type", raw["type"], kind)[0], 'Write "type": "command".'
            )
        for key in self.rules.types[raw["type"]]:
            if not isinstance(raw.get(key), str):
                cause = f'a handler of type {raw["type"]} has no "{key}" string'
                return self.skip(found, (*path, key), cause, f'Give it "{key}": "…".')
        for key, shape in self.rules.shapes.items():
            if key in raw and not shape.accepts(raw[key]):
                found = self.skip(found, (*path, key), *type_mismatch(key, raw[key], shape))
        sets = self.rules.sets
        self.ignore(path, raw, sets.handler_keys.get(raw["type"]), sets.group_keys, 'in the group, beside "hooks"')
        return found

    def ignore(self, path: KeyPath, members: Json, known: Names | None, elsewhere: Names | None, move: str) -> None:
        def wanted(key: str, value: object, written: str) -> str:
            unit = next((each for end, each in _TIME_UNITS.items() if written.lower().endswith(end)), None)
            if key == "timeout" and unit not in (None, own := self.rules.timeout_unit_seconds):
                return f", and give it in {'seconds' if own == 1 else 'milliseconds'}"
            shape = self.rules.matcher if key == "matcher" else self.rules.shapes.get(key, ANYTHING)
            return "" if shape.accepts(value) else f", and make it {shape.words}"

        for key, message, fix in ignored_keys(members, known, elsewhere or frozenset(), move, wanted):
            self.skip([], (*path, key), message, fix, ConfigIssueKind.IGNORED_KEY)

    def describe(self, path: KeyPath, group: Json, index: int, raw: Any) -> list[Handler]:
        """Return the handler, however malformed, if it has something to run."""
        rules, origin = self.rules, self.origin
        raw = raw if isinstance(raw, dict) else {"command": raw}
        kind = raw["type"] if one_of(*rules.types).accepts(raw.get("type")) else "command"
        words = [raw.get(key) for key in rules.types[kind]]
        if not TEXTS.accepts(words):
            return []
        written = " ".join(map(str, words))
        command = strip_prelude(written)
        args = tuple(raw["args"]) if rules.has_exec_form and TEXTS.accepts(raw.get("args")) else None
        unseen = None
        if kind != "command":
            unseen = f"hooks of type {kind} run inside the agent"
        elif raw.get("type") in rules.run_as_command and not is_tapped(written):
            unseen = '`hookwhy install` adds its prelude only to a handler with "type": "command"'
        elif args is not None:
            unseen = 'hooks with "args" are started directly, not through the shell prefix'
        elif rules.needs_prelude and not is_tapped(written):
            unseen = _MANAGED if origin.scope == "managed" else NO_PRELUDE
        timeout: Any = raw.get("timeout")
        entry = HookEntry(
            event=str(path[0]),
            command=command,
            file=origin.file,
            line=origin.line(*origin.path, *path, "hooks", index, *rules.types[kind][:1]),
            scope=origin.scope,
            type=kind,
            args=args,
            matcher=group["matcher"] if isinstance(group.get("matcher"), str) else None,
            timeout_seconds=min(timeout, 1e12) * rules.timeout_unit_seconds if POSITIVE.accepts(timeout) else None,
            name=raw["name"] if isinstance(raw.get("name"), str) else None,
            plugin_root=origin.plugin_root,
            options={key: group[key] for key in rules.group_options if key in group}
            | {key: raw[key] for key in rules.options if key in raw},
            unseen=unseen,
        )
        return [Handler(entry, int(path[1]), index, raw, kind == "command" and is_witness(written, args))]

    def skip(
        self,
        found: list[Handler],
        path: KeyPath,
        message: str,
        fix: str,
        kind: ConfigIssueKind = ConfigIssueKind.BAD_SHAPE,
        lost: int = 0,
    ) -> list[Handler]:
        """Record an issue at `path`, and return `found` marked as skipped because of it."""
        lost += sum(not handler.is_witness for handler in found)
        issue = ConfigIssue(kind, message, fix, self.origin.file, self.origin.line(*self.origin.path, *path), lost)
        self.issues.append((path, issue))
        return [handler.switched_off(issue) for handler in found]
