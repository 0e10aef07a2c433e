"""Read MCP server entries by one agent's rules: what it would launch, and what is wrong with the entry."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hookwhy.agents.common.fields import members_at, text_at, value_at
from hookwhy.agents.common.hook_files import Document, read_document
from hookwhy.agents.common.mcp_words import NOT_FOUND, plugin_path_issues, word_issues
from hookwhy.agents.common.reply import plain_key
from hookwhy.agents.common.value_types import POSITIVE, TEXT, TEXT_TABLE, TEXTS, ValueType, type_mismatch
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.model.issue import Issue
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.settings.source import FormatIssue, KeyPath
from hookwhy.util.classes import dataclass
from hookwhy.util.text import make_id, one_line

_COMMON_KEYS = {"command": TEXT, "args": TEXTS, "env": TEXT_TABLE, "url": TEXT}
Keys = Mapping[Path, str | None]  # the files that an agent reads, each with the key for servers there, if it has one
_NO_FILE = ("No such file", "ENOENT")
_WRONG_KEYS = ("servers", "mcpservers", "mcp", "contextservers")
_ALWAYS_MEANT = ("cwd", "disabled", "enabled", "headers", "envFile", "environment", "serverUrl", "httpUrl")
_INCLUDING = ("includeTools", "enabled_tools", "enabledTools")
_EXCLUDING = ("excludeTools", "disabled_tools", "disabledTools")
_LOCAL_TYPES = (None, "stdio", "local")
_OTHER_NAMES = {"environment": "env", "serverUrl": "url", "httpUrl": "url"}  # as other clients call them


@dataclass(frozen=True)
class McpEntry:
    name: str
    raw: Any
    file: Path
    document: Document
    path: KeyPath
    plugin_root: Path | None = None

    @property
    def members(self) -> Json:
        return members_at(self.raw)

    def issue(self, kind: StartupIssueKind, message: str, fix: str, *key: str, certain: bool = False) -> StartupIssue:
        return StartupIssue(kind, message, fix, str(self.file), self.document.line(*self.path, *key), certain)

    def mismatch(self, key: str, shape: ValueType) -> tuple[str, str]:
        value = self.raw[key]
        if shape is TEXT_TABLE or key == "env":  # its values may be secrets
            fix = "Put each value in quotes." if isinstance(value, dict) else 'Write it as {"NAME": "VALUE"}.'
            return f'"{key}" has to be {shape.words}', fix
        message, fix = type_mismatch(key, value, shape)
        if key == "command" and isinstance(value, list):
            fix = 'Keep only the program there, as a string, and put its arguments in "args".'
        elif key == "args" and " " in (text_at(value) or ""):
            fix = 'Give each argument its own string, as in ["-y", "PACKAGE"].'
        elif key == "type" and text_at(self.raw, "command") and shape.accepts("stdio"):
            fix = 'Write it as "stdio".'
        return message, fix


def entries_in(document: Document | None, file: Path, path: KeyPath, plugin_root: Path | None = None) -> list[McpEntry]:
    table = value_at(document and document.value, *path)
    if document is None or not isinstance(table, dict):
        return []
    return [McpEntry(name, raw, file, document, (*path, name), plugin_root) for name, raw in table.items()]


def entries_of(file: Path, key: str = "mcpServers", plugin_root: Path | None = None) -> list[McpEntry]:
    return entries_in(read_document(file), file, (key,), plugin_root)


@dataclass(frozen=True)
class McpEntryRules:
    title: str
    own_keys: Mapping[str, ValueType] = field(default_factory=dict)  # those that it reads besides the common ones
    invalid: str | None = None  # what it does about a value of the wrong type; None: it tries the entry anyway
    breaks: Callable[[str, Any], bool] = lambda *_: False  # if it tries anyway: the keys and wrong values that fail
    falls_back: bool = False  # an invalid entry leaves a weaker one of its name in force
    obeys_type: bool = False  # "type" chooses between "command" and "url"
    expand: Callable[[str, Mapping[str, str]], str] = lambda text, _: text
    expand_again: Callable[[str, Mapping[str, str]], str] = lambda text, _: text  # in "env", from what is inherited
    expands_own: bool = False  # the entry's "env" counts in its other values
    variable_syntax: str | None = None  # how to write one that it expands
    inherits: Callable[[str, str], bool] = lambda *_: True  # from a variable's name and value
    how_to_pass: str = ""  # the fix for a withheld variable, with {name}
    timeout_seconds: float = 30
    timeout_keys: Mapping[str, float] = field(default_factory=dict)  # each with its unit in seconds
    filter_keys: tuple[str, str] = ("", "")  # the lists of tools to include and to exclude
    headers_key: str = "headers"
    env_key: str = "env"  # what messages call the table that is read as "env"
    in_plugin: str = ""  # the fix that reaches a plugin's {path}, if its server starts in the user's project

    @property
    def keys(self) -> Mapping[str, ValueType]:
        return {**_COMMON_KEYS, **self.own_keys}

    def read(self, entry: McpEntry, context: AgentContext, variables: Mapping[str, str] = {}) -> McpServer:
        """`variables` are those that the agent expands in this entry, besides its environment."""
        entry = self._for_its_type(entry)
        raw, outer = entry.members, {**context.env, **variables}
        inherited = {name: value for name, value in context.env.items() if self.inherits(name, value)}

        def table(key: str) -> dict[str, str]:
            return {name: self.expand(_as_text(value), outer) for name, value in members_at(raw, key).items()}

        def names(key: str) -> tuple[str, ...] | None:
            return tuple(map(_as_text, raw[key])) if isinstance(raw.get(key), list) else None

        own = {name: self.expand_again(value, inherited) for name, value in table("env").items()}
        known = outer | own if self.expands_own else outer
        command, cwd, url = (self.expand(text_at(raw, key) or "", known) for key in ("command", "cwd", "url"))
        timeouts = (raw[key] * unit for key, unit in self.timeout_keys.items() if POSITIVE.accepts(raw.get(key)))
        server = McpServer(
            entry.name,
            command,
            tuple(self.expand(word, known) for word in names("args") or ()),
            str(entry.file),
            entry.document.line(*entry.path),
            str(entry.plugin_root) if entry.plugin_root else None,
            url=url or None,
            transports=("sse",) if raw.get("type") == "sse" else ("http",),
            headers=table(self.headers_key),
            env=inherited | own,
            own_variables=tuple(own),
            withheld=frozenset(context.env) - {*inherited, *own},
            how_to_pass=f"{self.title} does not pass it on. {self.how_to_pass}",
            cwd=os.path.normpath(os.path.join(context.project, cwd if "cwd" in self.keys else "")),
            timeout_seconds=next(timeouts, self.timeout_seconds),
            include=names(self.filter_keys[0]),
            exclude=names(self.filter_keys[1]) or (),
            # Short, so that it shows a change and cannot confirm a guess at a secret in the entry.
            fingerprint=make_id(json.dumps(entry.raw, sort_keys=True, default=str))[:4],
        )
        if fault := self.fault(entry):
            return server.refused(fault)
        issues = (
            *_invalid(entry, self),
            *plugin_path_issues(entry, self, server),
            *word_issues(entry, self, server, known, outer),
            *_ignored_keys(entry, self, server),
            *_limits(entry, self, server),
        )
        return replace(server, issues=issues)

    def fault(self, entry: McpEntry) -> StartupIssue | None:
        """The issue for which the agent does not accept this entry."""
        return next((each for each in _invalid(entry, self) if each.kind is StartupIssueKind.BAD_ENTRY), None)

    def _for_its_type(self, entry: McpEntry) -> McpEntry:
        raw = entry.members
        if not (self.obeys_type and text_at(raw, "command") and raw.get("type") in _LOCAL_TYPES):
            return entry
        return replace(entry, raw={key: value for key, value in raw.items() if key not in ("url", self.headers_key)})

    def unreadable(self, file: Path, document: Document | None, *tolerated: FormatIssue) -> StartupIssue | None:
        """The issue for which the agent reads no server from this file."""
        if not (issue := document and document.issue(*tolerated)):
            return None
        message = f"{self.title} starts no MCP server from {file.name}, because {issue.message}"
        return StartupIssue(StartupIssueKind.BAD_ENTRY, message, issue.fix, str(file), issue.line, True)

    def all_or_none(self, servers: list[McpServer], checked: Iterable[McpServer] | None = None) -> list[McpServer]:
        """For an agent in which one invalid entry, among all or among `checked`, disables all the others."""
        refused = (each for each in (servers if checked is None else checked) if each.off and each.issues)
        if not (invalid := next(refused, None)):
            return servers
        message = f"the entry of `{invalid.name}` is not valid, so {self.title} {self.invalid}"
        issue = Issue(StartupIssueKind.BAD_ENTRY, message, "Correct that entry.", invalid.file, invalid.line)
        return [each if each.off else each.refused(issue) for each in servers]

    def config(
        self,
        servers: Sequence[McpServer],
        read: Keys,
        unread: Iterable[Path] = (),
        proper: str = "",
        *issues: StartupIssue,
    ) -> McpConfig:
        """Keep the last server of each name, and report those that are only where the agent does not read them."""
        lost = _misplaced(self.title, unread, read, proper, {server.name for server in servers})
        kept: dict[str, McpServer] = {}
        for server in servers:
            weaker = kept.get(server.name)
            if self.falls_back and server.off and server.issues and weaker and not weaker.off:
                message = f"{server.off}, and uses the entry of that name in {os.path.basename(weaker.file)}"
                issue = replace(server.issues[0], message=message, certain=False)
                kept[server.name] = replace(weaker, issues=(*weaker.issues, issue))
            else:
                kept[server.name] = server
        return McpConfig(tuple(kept.values()), (*issues, *lost))


def servers_in(file: Path, plugin_root: Path | None = None) -> list[McpEntry]:
    """The entries of a file that may leave out "mcpServers"."""
    bare = entries_in(read_document(file), file, (), plugin_root)
    return entries_of(file, plugin_root=plugin_root) or [
        each for each in bare if text_at(each.raw, "command") or text_at(each.raw, "url")
    ]


def declared_servers(manifest: Path, root: Path) -> list[McpEntry]:
    """The entries that a plugin's manifest has, or that are in the file that it names."""
    document = read_document(manifest)
    named = text_at(document and document.value, "mcpServers")
    return servers_in(Path(os.path.normpath(root / named)), root) if named else entries_of(manifest, plugin_root=root)


def _as_text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool | None) else str(value)


def _invalid(entry: McpEntry, rules: McpEntryRules) -> Iterator[StartupIssue]:
    kind, result = StartupIssueKind.BAD_ENTRY, f", so {rules.title} {rules.invalid or 'cannot use it'}"
    raw = entry.members
    for key, shape in rules.keys.items():
        if key in raw and not shape.accepts(raw[key]):
            message, fix = entry.mismatch(key, shape)
            is_fatal = bool(rules.invalid) or rules.breaks(key, raw[key]) or (key == "command" and "url" not in raw)
            yield entry.issue(kind if is_fatal else StartupIssueKind.IGNORED_KEY, message + result * is_fatal, fix, key)
    if not any(text_at(raw, key) for key in ("command", "url")):
        is_nested = any(text_at(inner, "command") or text_at(inner, "url") for inner in raw.values())
        fix = "Move the servers inside it up one level." if is_nested else "Add one of them."
        yield entry.issue(kind, f'its entry has no "command" and no "url"{result}', fix)
    elif rules.obeys_type and raw.get("type") not in _LOCAL_TYPES and not text_at(raw, "url"):
        message = f'its "type" is "{raw["type"]}" and it has no "url"{result}'
        yield entry.issue(kind, message, 'To start its "command", write "type": "stdio".', "type")


def _limits(entry: McpEntry, rules: McpEntryRules, server: McpServer) -> Iterator[StartupIssue]:
    """Find a timeout or a tool filter that is written as another client reads it."""
    for key, unit in rules.timeout_keys.items():
        if unit < 1 and POSITIVE.accepts(value := entry.members.get(key, 0)) and value * unit < 1:
            message = f'its "{key}" is in milliseconds, so {value} gives it less than a second'
            yield entry.issue(StartupIssueKind.BAD_ENTRY, message, f"For {value} s, write {round(value / unit)}.", key)
    if server.include is not None and all("*" in name for name in server.include):
        key = rules.filter_keys[0]
        cause = "takes exact names and no patterns" if server.include else "is empty"
        message = f'its "{key}" {cause}, so the model gets none of its tools'
        yield entry.issue(StartupIssueKind.NO_TOOLS, message, f'List each tool, or remove "{key}" for all.', key)


def _ignored_keys(entry: McpEntry, rules: McpEntryRules, server: McpServer) -> Iterator[StartupIssue]:
    """Other keys, such as notes and other clients' options, are harmless."""
    for key, value in entry.members.items():
        if (
            key in rules.keys
            or (key, value) in (("disabled", False), ("enabled", True), ("cwd", "."))
            or value in ({}, [], "", None)
        ):
            continue
        close = get_close_matches(key, rules.keys, 1, 0.75) or [*filter(None, [_OTHER_NAMES.get(key)])]
        if key in (*_INCLUDING, *_EXCLUDING):
            close = [*filter(None, [rules.filter_keys[key in _EXCLUDING]])]
        if key == "cwd":
            fix = "Use absolute paths, or change folder in the command: `sh -c 'cd FOLDER && exec PROGRAM'`."
        elif key == "enabled" and "disabled" in rules.keys:
            fix = 'Write "disabled": true.'
        elif key in ("disabled", "enabled") and "enabled" not in rules.keys:
            fix = "To turn the server off, use /mcp or remove its entry."
        elif key == "disabled":
            fix = "Write `enabled = false`."
        elif key == "timeout" and rules.timeout_keys:
            own, unit = next(iter(rules.timeout_keys.items()))
            fix = f"For the time to start, write `{own}`, in {'seconds' if unit == 1 else 'milliseconds'}."
        elif close or key in _ALWAYS_MEANT:
            fix = f'Write "{close[0]}".' if close else "Remove it."
        else:
            continue
        issue = entry.issue(
            StartupIssueKind.IGNORED_KEY, f"{rules.title} ignores `{one_line(key, 40)}` in its entry", fix, key
        )
        # With the script's full path, a module that is not found has nothing to do with the folder.
        of_folder = _NO_FILE if any(map(os.path.isfile, filter(os.path.isabs, server.args))) else NOT_FOUND
        yield replace(issue, evidence=of_folder if key == "cwd" else tuple(members_at(value)))


def _misplaced(
    title: str, files: Iterable[Path], read: Keys, proper: str, configured: set[str]
) -> Iterator[StartupIssue]:
    """Find servers that are only in a file, or under a key, that the agent does not read."""
    for file in dict.fromkeys((*read, *files)):
        document = read_document(file)
        top = members_at(document and document.value)
        if document and isinstance(listed := top.get(table := read.get(file) or ""), list) and listed:
            message = f'{title} reads no MCP servers from {file.name}, because "{table}" is a list'
            fix = "Put each server under its name, as a key."
            yield StartupIssue(StartupIssueKind.WRONG_FILE, message, fix, str(file), document.line(table), True)
        paths: list[KeyPath] = [(key,) for key in top if plain_key(key) in _WRONG_KEYS and key != read.get(file)]
        for path in (*paths, ("mcp", "servers"), *([()] if "mcp" in file.name and read.get(file) not in top else [])):
            found = [each for each in entries_in(document, file, path) if each.name not in configured]
            if lost := [each for each in found if text_at(each.raw, "command") or text_at(each.raw, "url")]:
                where = f'"{".".join(map(str, path))}"' if path else "the top level"
                names = ", ".join(f"`{one_line(each.name, 40)}`" for each in lost[:5])
                message = f"{title} reads no MCP servers from {where} in {file.name}, so it never starts {names}"
                fix = f'Put them under "{read[file]}".' if read.get(file) else f"Move them to {proper}."
                yield lost[0].issue(StartupIssueKind.WRONG_FILE, message, fix, certain=file in read)
