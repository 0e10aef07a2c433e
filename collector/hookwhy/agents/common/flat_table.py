"""Hook tables that list handlers straight under an event, `{event: [handler]}`, each with its own matcher."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from hookwhy.agents.common.fields import members_at
from hookwhy.agents.common.install_parts import PreludeInstaller, SettingsCommand, tables_in
from hookwhy.capture.launcher import strip_prelude
from hookwhy.model.hooks import Json
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import KeyPath


def as_groups(table: Any, usual: Callable[[Json], Json] = lambda raw: {"type": "command"} | raw) -> Any:
    """Return the table in the shape that `read_table` reads. `usual` gives a handler the usual keys.

    An item that already is a group stays one. A line is found for a flat handler as the nearest one around its path.
    """

    def group(item: Any) -> Any:
        if not isinstance(item, dict):
            return {"hooks": [item]}
        if "hooks" not in item:
            handler = {key: value for key, value in item.items() if key != "matcher"}
            return {key: item[key] for key in item.keys() & {"matcher"}} | {"hooks": [usual(handler)]}
        if not isinstance(item["hooks"], list):
            return item
        return item | {"hooks": [usual(raw) if isinstance(raw, dict) else raw for raw in item["hooks"]]}

    if not isinstance(table, dict):
        return table
    return {event: [*map(group, items)] if isinstance(items, list) else items for event, items in table.items()}


class FlatInstaller(PreludeInstaller):
    command_keys: ClassVar[tuple[str, ...]] = ("command",)  # the first that a handler has is the one that runs
    witness_key: ClassVar[str] = "command"

    def commands(self, editor: Editor) -> Iterator[SettingsCommand]:
        for event, items in members_at(editor.get("hooks")).items():
            for number, item in tables_in(items):
                path: KeyPath = ("hooks", event, number)
                inner = [((*path, "hooks", index), handler) for index, handler in tables_in(item.get("hooks"))]
                for own, handler in inner if "hooks" in item else [(path, item)]:
                    keys = [key for key in self.command_keys if isinstance(handler.get(key), str)]
                    # A key that is outranked now may have got its prelude earlier.
                    keys[1:] = [key for key in keys[1:] if strip_prelude(handler[key]) != handler[key]]
                    for key in keys if handler.get("type", "command") == "command" else ():
                        yield SettingsCommand(event, handler[key], (*own, key), own if inner[1:] else path)

    def add_witness(self, editor: Editor, event: str, command: str) -> None:
        editor.append(("hooks", event), {"type": "command", self.witness_key: command})
