"""Read MCP server entries by one agent's rules: what it would launch, and what is wrong with the entry."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from hookwhy.agents.common.fields import list_at, members_at, object_at, text_at, value_at
from hookwhy.agents.common.hook_files import Document, read_document
from hookwhy.agents.common.mcp_plugin_paths import FOLDER_FLAGS, ROOT_NAME, SHELLS, relative_paths, unresolved_roots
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
_VARIABLE = re.compile(r"\$(?:([A-Z_][A-Z0-9_]+)|\{(?:env:|input:)?([\w.-]+)(?::-[^}]*)?\})")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|%\w+%[\\/]")
_EDITOR_VARIABLES = {"workspaceFolder": ".", "workspaceRoot": ".", "userHome": "${HOME}"}
_WINDOWS_PROGRAM = re.compile(r"cmd|.*\.(?:cmd|bat)")
_OTHER_HOME = re.compile(r"/(?:Users|home)/[^/]+|/opt/homebrew")
# Their arguments are read by a shell, or on another system.
_INDIRECT = (*SHELLS, "ssh", "docker", "podman", "kubectl", "wsl", "wsl.exe", "cmd.exe")
NOT_FOUND = ("No module named", "Cannot find", "No such file", "ENOENT", "not found", "Could not find")
_NO_FILE = ("No such file", "ENOENT")
_WRONG_KEYS = ("servers", "mcpservers", "mcp", "contextservers")
_ALWAYS_MEANT = ("cwd", "disabled", "enabled", "headers", "envFile", "environment", "serverUrl", "httpUrl")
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
        if shape is TEXT_TABLE:  # its values may be secrets
            return f'"{key}" has to be {shape.words}', "Put each value in quotes."
        return type_mismatch(key, self.raw[key], shape)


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
    expand: Callable[[str, Mapping[str, str]], str] = lambda text, _: text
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
        raw, known = entry.members, {**context.env, **variables}

        def table(key: str) -> dict[str, str]:
            return {name: self.expand(str(value), known) for name, value in members_at(raw, key).items()}

        def names(key: str) -> tuple[str, ...] | None:
            return tuple(map(str, raw[key])) if isinstance(raw.get(key), list) else None

        command, cwd, url = (self.expand(text_at(raw, key) or "", known) for key in ("command", "cwd", "url"))
        own = table("env")
        inherited = {name: value for name, value in context.env.items() if self.inherits(name, value)}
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
        if invalid := next(_invalid(entry, self), None):
            server = (
                server.refused(invalid) if self.invalid or not (command or url) else replace(server, issues=(invalid,))
            )
        of_words = (*_plugin_paths(entry, self, server), *_words(entry, self, server, known))
        return replace(server, issues=(*server.issues, *of_words, *_ignored_keys(entry, self, server)))

    def unreadable(self, file: Path, document: Document | None, *tolerated: FormatIssue) -> StartupIssue | None:
        """The issue for which the agent reads no server from this file."""
        if not (issue := document and document.issue(*tolerated)):
            return None
        message = f"{self.title} starts no MCP server from {file.name}, because {issue.message}"
        return StartupIssue(StartupIssueKind.BAD_ENTRY, message, issue.fix, str(file), issue.line, True)

    def all_or_none(self, servers: list[McpServer]) -> list[McpServer]:
        """For an agent in which one invalid entry disables all the others."""
        if not (invalid := next((each for each in servers if each.off and each.issues), None)):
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
        return McpConfig(tuple({server.name: server for server in servers}.values()), (*issues, *lost))


def _invalid(entry: McpEntry, rules: McpEntryRules) -> Iterator[StartupIssue]:
    kind, result = StartupIssueKind.BAD_ENTRY, f", so {rules.title} {rules.invalid or 'cannot start it'}"
    raw = entry.members
    for key, shape in rules.keys.items():
        if key in raw and not shape.accepts(raw[key]):
            message, fix = entry.mismatch(key, shape)
            if key == "args" and " " in (text_at(raw, key) or ""):
                fix = 'Give each argument its own string, as in ["-y", "PACKAGE"].'
            is_fatal = rules.invalid or key in ("command", "args")
            yield entry.issue(
                kind if is_fatal else StartupIssueKind.IGNORED_KEY, message + result * bool(is_fatal), fix, key
            )
    if not any(text_at(raw, key) for key in ("command", "url")):
        is_nested = any(text_at(inner, "command") or text_at(inner, "url") for inner in raw.values())
        fix = "Move the servers inside it up one level." if is_nested else "Add one of them."
        yield entry.issue(kind, f'its entry has no "command" and no "url"{result}', fix)


def _ignored_keys(entry: McpEntry, rules: McpEntryRules, server: McpServer) -> Iterator[StartupIssue]:
    """Other keys, such as notes and other clients' options, are harmless."""
    for key, value in entry.members.items():
        if (
            key in rules.keys
            or (key, value) in (("disabled", False), ("enabled", True), ("cwd", "."))
            or value in ({}, "")
        ):
            continue
        close = get_close_matches(key, rules.keys, 1, 0.75) or [*filter(None, [_OTHER_NAMES.get(key)])]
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


def _plugin_paths(entry: McpEntry, rules: McpEntryRules, server: McpServer) -> Iterator[StartupIssue]:
    if not (entry.plugin_root and rules.in_plugin and server.command):
        return
    written = [str(word) for word in (entry.members.get("command"), *list_at(entry.raw, "args"))]
    missed = list(unresolved_roots(rules.title, written, server))
    if not ("cwd" in rules.keys and text_at(entry.raw, "cwd")):
        missed += relative_paths(server, is_in_project=not entry.plugin_root.is_relative_to(server.cwd or "/"))
    for each in missed:
        kind = StartupIssueKind.NOT_IN_PLUGIN if each.is_relative else StartupIssueKind.NOT_EXPANDED
        issue = entry.issue(kind, each.cause, rules.in_plugin.format(path=each.path), each.key, certain=each.certain)
        yield replace(issue, evidence=NOT_FOUND)


def _words(
    entry: McpEntry, rules: McpEntryRules, server: McpServer, known: Mapping[str, str]
) -> Iterator[StartupIssue]:
    """Check the command, the arguments and the other values for unexpanded variables and invalid paths."""
    raw = entry.members
    written = [(key, raw.get(key)) for key in ("command", "url", "cwd") if key in rules.keys]
    written += [(key, value) for key in ("env", rules.headers_key) for value in members_at(raw, key).values()]
    if os.path.basename(server.command) not in _INDIRECT and isinstance(raw.get("args"), list):
        written += [("args", word) for word in raw["args"]]
    folders = [word for flag, word in pairwise(server.args) if flag in FOLDER_FLAGS]
    for key, text in written:
        is_of_plugin = key in ("command", "args", "cwd") and entry.plugin_root and rules.in_plugin
        if not isinstance(text, str) or (is_of_plugin and re.search(rf"\$\{{?(?:{ROOT_NAME})\b", text)):
            continue
        word = rules.expand(text, known)
        is_program = key in ("command", "cwd") or (key == "args" and word in server.args[:1] and "." in word[-5:])
        is_program |= word in folders and os.path.basename(server.command) == "uv"
        for kind, message, fix in (*_variables(key, text, raw, rules, known), *_paths(key, word, rules, known)):
            issue = entry.issue(
                kind, message, fix, key, certain=is_program and kind is not StartupIssueKind.UNSET_VARIABLE
            )
            yield replace(issue, evidence=(word, *(NOT_FOUND if is_program else ())))


def _variables(
    key: str, text: str, raw: Json, rules: McpEntryRules, known: Mapping[str, str]
) -> Iterator[tuple[StartupIssueKind, str, str]]:
    shown = rules.env_key if key == "env" else key
    for match in _VARIABLE.finditer(text):
        name = match[1] or match[2]
        if rules.expand(match[0], known) != match[0] or (key == "args" and name in (object_at(raw, "env") or ())):
            continue  # a program such as mcp-remote expands its own variables
        if rules.expand(match[0], {name: ""}) != match[0]:
            default = f"${{{name}:-VALUE}}"
            otherwise = f", or give a default: `{default}`" if rules.expand(default, {}) != default else ""
            fix = f"Set {name} where you start {rules.title}{otherwise}."
            if name in _EDITOR_VARIABLES:
                fix = f"{rules.title} does not have this variable of VS Code. Write `{_EDITOR_VARIABLES[name]}`."
            yield StartupIssueKind.UNSET_VARIABLE, f'the variable {name} in its "{shown}" is not set', fix
        elif match[2] or match.start() == 0 or name in known:  # a `$` inside a password is no variable
            passes = rules.how_to_pass.format(name=name) if key == "env" else ""
            fix = (
                f"Write `{rules.variable_syntax.format(name)}`." if rules.variable_syntax and name.isupper() else passes
            )
            message = f'{rules.title} does not expand `{match[0]}` in its "{shown}"'
            yield StartupIssueKind.NOT_EXPANDED, message, fix or "Write the value itself."


def _paths(
    key: str, word: str, rules: McpEntryRules, known: Mapping[str, str]
) -> Iterator[tuple[StartupIssueKind, str, str]]:
    path = word.partition("=")[2] if word.startswith("--") else word
    if key == "url" and word and "://" not in word and "$" not in word:
        yield StartupIssueKind.BAD_ENTRY, "its URL has no scheme", "Start it with http:// or https://."
    elif key == "command" and word.startswith(("http://", "https://")):
        also = ', with "type": "http"' if "type" in rules.keys and not rules.keys["type"].accepts("remote") else ""
        fix = f'Give that address as the entry\'s "url"{also}, and remove "command".'
        yield StartupIssueKind.BAD_ENTRY, f'its "command" is a URL, which {rules.title} tries to run as a program', fix
    elif path.startswith("~/") or (path == "~" and key != "env"):
        home = rules.variable_syntax.format("HOME") if rules.variable_syntax else known.get("HOME", "HOME")
        message = f"the `~` in `{one_line(path, 80)}` is not expanded, because {rules.title} uses no shell"
        yield StartupIssueKind.NOT_EXPANDED, message, f"Write `{home}{path[1:]}`."
    elif key == "command" and _WINDOWS_PROGRAM.fullmatch(word):
        yield (
            StartupIssueKind.FOREIGN_PATH,
            f"`{word}` is a Windows program",
            "Start the server's own program directly.",
        )
    elif _WINDOWS_PATH.match(path) or ((top := _OTHER_HOME.match(path)) and not os.path.isdir(top[0])):
        message = f"`{one_line(path, 80)}` is a path on another system"
        yield StartupIssueKind.FOREIGN_PATH, message, "Write the path that it has here."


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
