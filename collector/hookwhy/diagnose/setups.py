"""What an agent's hooks depended on at the time of an event, and how two such times differ."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence

from hookwhy import agents
from hookwhy.agents.common.fields import as_text
from hookwhy.diagnose.wording import command_line, hook_name, within
from hookwhy.model.changes import NOT_KNOWN, Change, ChangeKind
from hookwhy.model.hooks import HookEntry
from hookwhy.store.read.inventories import inventory_at
from hookwhy.store.read.queries import environment, session_of, snapshot_entries, snapshot_rules
from hookwhy.store.records import Event, Run
from hookwhy.util.classes import dataclass
from hookwhy.util.text import duration

Values = dict[ChangeKind, dict[str, str]]  # a kind that was not recorded is missing


@dataclass(frozen=True)
class Setup:
    values: Values
    settings_read_late: Sequence[str] = ()  # so its hook entries and permission rules may be those of a later time


def setup_at(db: sqlite3.Connection, record: Event | Run) -> Setup:
    """For a run, only what affects its own hook."""
    event = record.event if isinstance(record, Run) else record
    entries, inventory = snapshot_entries(db, record.snapshot), inventory_at(db, event.session, record.at)
    if isinstance(record, Run):
        entries = () if record.entry is None else entries[record.entry :][:1]
    late = inventory.read_late if inventory else []
    values: Values = {}
    if version := session_of(db, event).agent_version:
        values[ChangeKind.AGENT_VERSION] = {"agent": version}
    if path := environment(db, event.environment).get("PATH"):
        temporary = agents.for_record(event.agent).temporary_path
        lasting = (folder for folder in path.split(":") if not (temporary and re.search(temporary, folder)))
        values[ChangeKind.PATH] = {"PATH": ":".join(lasting)}

    def hashes(files: dict[str, str], entry: HookEntry) -> Iterator[tuple[str, str]]:
        return ((_file_name(p, entry, event.project), NOT_KNOWN if p in late else h) for p, h in files.items())

    if record.snapshot is not None:
        values[ChangeKind.HOOK] = _hooks(entries, event.project)
        values[ChangeKind.SCRIPT] = dict(pair for entry in entries for pair in hashes(entry.scripts, entry))
    if inventory:
        scripts = values.get(ChangeKind.SCRIPT, {})
        found = (pair for entry in entries for pair in hashes(inventory.rule_files.get(entry.command, {}), entry))
        values[ChangeKind.RULE_FILE] = {name: digest for name, digest in found if name not in scripts}
        values[ChangeKind.MODE] = {
            _file_name(path, entry, event.project): "executable" if inventory.executable[path] else "not executable"
            for entry in entries
            for path in entry.scripts
            if path in inventory.executable and path not in late
        }
        with_hooks = {entry.plugin: entry.plugin_version or "enabled" for entry in entries if entry.plugin}
        values[ChangeKind.PLUGIN] = with_hooks if isinstance(record, Run) else inventory.plugins | with_hooks
    if inventory and inventory.variables is not None:
        pairs = (each.partition(" ") for each in inventory.variables)
        values[ChangeKind.VARIABLE] = {name: digest for digest, _, name in pairs}
    if inventory and isinstance(record, Event):
        values[ChangeKind.MCP_SERVER] = inventory.servers
        values[ChangeKind.PERMISSION] = {}
        for rule in snapshot_rules(db, event.snapshot):
            _add(values[ChangeKind.PERMISSION], rule.text, rule.behaviour)
    hashed = {path for entry in entries for path in entry.scripts}
    hashed.update(path for files in (inventory.rule_files.values() if inventory else ()) for path in files)
    return Setup(values, [within(path, event.project) for path in late if path not in hashed])


def changes_between(before: Values, after: Values) -> list[Change]:
    """A kind that only one side recorded is not compared."""
    return [
        Change(kind, name, old, new)
        for kind in ChangeKind
        if kind in before and kind in after
        for name in before[kind] | after[kind]
        if (old := before[kind].get(name)) != (new := after[kind].get(name)) and new != NOT_KNOWN
        if kind is not ChangeKind.MODE or (old and new)  # a script that came or went has a row of its own
    ]


def hook_title(event: str | None, command: str, plugin: str | None) -> str:
    """Name a hook so that it keeps its name when its arguments or its plugin's folder change."""
    return " ".join(filter(None, (event, plugin and f"{plugin}:", hook_name(command)[1:-1])))


def _hooks(entries: Sequence[HookEntry], project: str | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in entries:
        command = command_line(entry)
        parts = (
            command.replace(entry.plugin_root, "<plugin>") if entry.plugin_root else command,
            entry.matcher and f"matcher {entry.matcher}",
            entry.timeout_seconds and f"timeout {duration(entry.timeout_seconds * 1000)}",
            *(f"{name} {as_text(value)}" for name, value in entry.options.items()),
            entry.off and f"off: {entry.off}",
        )
        _add(found, hook_title(entry.event, command, entry.plugin), " · ".join(str(part) for part in parts if part))
    return found


def _add(values: dict[str, str], name: str, value: str) -> None:
    """Join the values of one name in an order that does not depend on the settings' own."""
    values[name] = "\n".join(sorted({value, *values.get(name, "").split("\n")} - {""}))


def _file_name(path: str, entry: HookEntry, project: str | None) -> str:
    if entry.plugin_root and path.startswith(entry.plugin_root.rstrip("/") + "/"):
        return f"{entry.plugin or 'plugin'}: {os.path.relpath(path, entry.plugin_root)}"
    return within(path, project)
