"""Hooks in the YAML front matter of skills, slash commands and subagents. They apply only while that is in use."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookwhy.agents.claude.plugins import MANIFEST, declared
from hookwhy.agents.claude.tables import TABLE_RULES
from hookwhy.agents.common.fields import value_at
from hookwhy.agents.common.hook_files import LoadedHooks, list_folder
from hookwhy.agents.common.hook_table import HookTable, Origin
from hookwhy.agents.common.table_reader import read_table
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.settings.jsontree import json_in
from hookwhy.settings.source import read_source

SCOPE = "skill"
_DEEPEST = 5  # levels of subfolders
# As its author means it. The agent allows nothing before it, and ends it at the first `---`, even in mid-line.
_FRONT_MATTER = re.compile(r"((?:\s|<!--.*?-->)*+)---[ \t]*\r?\n(.*?\n)---", re.DOTALL)
_HOOKS = re.compile(r"""^["']?hooks["']? *:.*\n(?:(?:[ \t#-].*|\r?)\n)*""", re.MULTILINE)
_YAML_FIX = "Check the indentation, and put the whole value in single quotes, or indent it below a `|`."
_IGNORED_IN_A_PLUGIN = {
    "commands": ("slash command", "make the command a skill, in skills/NAME/SKILL.md"),
    "agents": ("subagent", "copy the file to .claude/agents"),
}


def read_skills(hooks: LoadedHooks, folders: Sequence[Path], plugins: Sequence[Path]) -> None:
    """Each folder and each plugin may hold `skills`, `commands` and `agents`."""
    for folder in dict.fromkeys([*folders, *plugins]):
        root = None if folder in folders else str(folder)
        hooks.files += (folder / name for name in ("skills", "commands", "agents"))
        for skill in dict.fromkeys([*list_folder(folder / "skills"), *(_declared_skills(folder) if root else ())]):
            _read(hooks, skill / "SKILL.md", root or str(skill))
        for kind, (noun, instead) in _IGNORED_IN_A_PLUGIN.items():
            for file in _below(folder / kind, _DEEPEST):
                table = _read(hooks, file, root, ("name", "description") if kind == "agents" and not root else ())
                if kind == "agents":
                    table.revise(lambda each: {"event": "SubagentStop"} if each.entry.event == "Stop" else {})
                if root and not all(entry.off for entry in table.entries):
                    cause = f"Claude Code ignores the hooks in the front matter of a plugin's {noun}"
                    fix = f"Move them to the plugin's hooks/hooks.json, or {instead}."
                    table.skip(ConfigIssue(ConfigIssueKind.WRONG_FILE, cause, fix, str(file), table.entries[0].line))


def _declared_skills(root: Path) -> Iterator[Path]:
    """A path in a plugin's manifest is one skill, or a folder of them."""
    for _, path in declared(json_in(root / MANIFEST), "skills"):
        if isinstance(path, str):
            folder = Path(os.path.normpath(root / path))
            yield from [folder] if os.path.isfile(folder / "SKILL.md") else list_folder(folder)


def _below(folder: Path, depth: int) -> Iterator[Path]:
    """Yield Markdown files and subfolders. A new file shows as a change to its folder."""
    for child in list_folder(folder):
        if child.suffix == ".md":
            yield child
        elif depth and os.path.isdir(child) and not os.path.realpath(folder).startswith(os.path.realpath(child)):
            yield from (child, *_below(child, depth - 1))


def _read(hooks: LoadedHooks, file: Path, root: str | None, required: Sequence[str] = ()) -> HookTable:
    hooks.files.append(file)
    hooks.tables.append(table := _table(file, root, required) if file.suffix == ".md" else HookTable())
    return table


def _table(file: Path, root: str | None, required: Sequence[str]) -> HookTable:
    source = read_source(file)
    front = _FRONT_MATTER.match(source.text) if source else None
    hooks = _HOOKS.search(front[2]) if front else None
    if front is None or hooks is None:
        return HookTable()
    from hookwhy.agents.claude.front_matter import parse  # few set-ups get as far as needing YAML

    def issue(cause: str, fix: str, line: int, kind: ConfigIssueKind = ConfigIssueKind.BAD_SHAPE) -> ConfigIssue:
        return ConfigIssue(kind, cause, fix, str(file), line, hooks[0].count("type:"))

    text, first_line = front[2], 2 + front[1].count("\n")
    read, dashes, _ = text.partition("---")
    parsed = parse(read)
    is_cut = bool(dashes) and len(read) < hooks.end()
    # What the agent fails to read is listed all the same, if it can be read alone.
    own = parse("\n" * text.count("\n", 0, hooks.start()) + hooks[0]) if parsed.error or is_cut else parsed
    value = value_at(own.value, "hooks")
    value = {str(key): item for key, item in value.items()} if isinstance(value, dict) else value
    origin = Origin(str(file), SCOPE, lambda *path: first_line + own.line(path), plugin_root=root)
    table = read_table(value, origin, TABLE_RULES)
    if front[1]:
        table.drop(issue("its front matter does not start on the first line", "Remove what is before the `---`.", 1))
    elif dashes and (is_cut or parsed.error):
        line, cause = first_line + read.count("\n"), "Claude Code ends the front matter at the `---` on this line"
        cut = issue(cause, "Remove it, or write it with two dashes.", line)
        table.skip(cut, lambda each: bool(parsed.error) or (each.entry.line or 0) > line)
    elif parsed.error:
        cause = f"its front matter is not valid YAML: {parsed.error}"
        table.drop(issue(cause, _YAML_FIX, first_line + parsed.error_line, ConfigIssueKind.UNREADABLE))
    elif table.entries and (missing := [key for key in required if not value_at(parsed.value, key)]):
        cause = f'Claude Code does not load a subagent that has no "{missing[0]}"'
        table.drop(issue(cause, f"Add {' and '.join(f'`{key}: …`' for key in missing)} to its front matter.", 1))
    return table
