"""Check the words of an MCP server's entry: variables that are not expanded, and paths that lead nowhere."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from hookwhy.agents.common.fields import list_at, members_at, object_at, text_at, value_at
from hookwhy.agents.common.mcp_plugin_paths import FOLDER_FLAGS, ROOT_NAME, SHELLS, relative_paths, unresolved_roots
from hookwhy.agents.configured import McpServer
from hookwhy.model.hooks import Json
from hookwhy.model.startup import StartupIssue, StartupIssueKind
from hookwhy.util.text import one_line

if TYPE_CHECKING:
    from hookwhy.agents.common.mcp_entries import McpEntry, McpEntryRules

_VARIABLE = re.compile(r"\$(?:([A-Z_][A-Z0-9_]+)|\{(?:env:|input:)?([\w.-]+)(?::-[^}]*)?\})|\{env:(\w+)\}")
_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|%\w+%[\\/]")
_EDITOR_VARIABLES = {"workspaceFolder": ".", "workspaceRoot": ".", "userHome": "${HOME}"}
_WINDOWS_PROGRAM = re.compile(r"cmd|.*\.(?:cmd|bat)")
_OTHER_HOME = re.compile(r"/(?:Users|home)/[^/]+|/opt/homebrew")
# Their arguments are read by a shell, or on another system.
_INDIRECT = (*SHELLS, "ssh", "docker", "podman", "kubectl", "wsl", "wsl.exe", "cmd.exe")
NOT_FOUND = ("No module named", "Cannot find", "No such file", "ENOENT", "not found", "Could not find")
_LITERALLY = "Write the value itself."


def plugin_path_issues(entry: "McpEntry", rules: "McpEntryRules", server: McpServer) -> Iterator[StartupIssue]:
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


def word_issues(
    entry: "McpEntry", rules: "McpEntryRules", server: McpServer, with_own: Mapping[str, str], outer: Mapping[str, str]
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
        known = outer if key == "env" else with_own
        word = rules.expand(text, known)
        is_program = key in ("command", "cwd") or (key == "args" and word in server.args[:1] and "." in word[-5:])
        is_program |= word in folders and os.path.basename(server.command) == "uv"
        for kind, message, fix in (*_variables(key, text, raw, rules, known), *_paths(key, word, rules, known)):
            issue = entry.issue(
                kind, message, fix, key, certain=is_program and kind is not StartupIssueKind.UNSET_VARIABLE
            )
            yield replace(issue, evidence=(word, *(NOT_FOUND if is_program else ())))


def _variables(
    key: str, text: str, raw: Json, rules: "McpEntryRules", known: Mapping[str, str]
) -> Iterator[tuple[StartupIssueKind, str, str]]:
    shown = rules.env_key if key == "env" else key
    for match in _VARIABLE.finditer(text):
        name = match[1] or match[2] or match[3]
        if rules.expand(match[0], known) != match[0] or (key == "args" and name in (object_at(raw, "env") or ())):
            continue  # a program such as mcp-remote expands its own variables
        if rules.expand(match[0], {name: ""}) != match[0]:
            default = f"${{{name}:-VALUE}}"
            otherwise = f", or give a default: `{default}`" if rules.expand(default, {}) != default else ""
            fix = f"Set {name} where you start {rules.title}{otherwise}."
            if name in _EDITOR_VARIABLES:
                fix = f"{rules.title} does not have this variable of VS Code. Write `{_EDITOR_VARIABLES[name]}`."
            yield StartupIssueKind.UNSET_VARIABLE, f'the variable {name} in its "{shown}" is not set', fix
        elif not match[1] or match.start() == 0 or name in known:  # a `$` inside a password is no variable
            message = f'{rules.title} does not expand `{match[0]}` in its "{shown}"'
            is_handed_on = key == "env" and text == match[0] == value_at(raw, "env", name)
            yield StartupIssueKind.NOT_EXPANDED, message, _how_to_expand(name, match[0], rules, is_handed_on)


def _how_to_expand(name: str, written: str, rules: "McpEntryRules", is_handed_on: bool) -> str:
    if not rules.variable_syntax:  # the entry's own value would outrank the one that is passed on
        return f'Remove it from "env". {rules.how_to_pass.format(name=name)}'.strip() if is_handed_on else _LITERALLY
    if written == (proper := rules.variable_syntax.format(name)):  # it hides this variable
        return "Export its value under another name, and write that name here."
    return f"Write `{proper}`." if name.isupper() else _LITERALLY


def _paths(
    key: str, word: str, rules: "McpEntryRules", known: Mapping[str, str]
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
    elif key == "command" and (bare := word.strip(" \"'")) != word and " " not in bare:
        message = f'its "command" has a space or a quote at one end, which {rules.title} takes as part of the name'
        yield StartupIssueKind.NOT_EXPANDED, message, "Remove it."
    elif key == "command" and _WINDOWS_PROGRAM.fullmatch(word):
        yield (
            StartupIssueKind.FOREIGN_PATH,
            f"`{word}` is a Windows program",
            "Start the server's own program directly.",
        )
    elif _WINDOWS_PATH.match(path) or ((top := _OTHER_HOME.match(path)) and not os.path.isdir(top[0])):
        message = f"`{one_line(path, 80)}` is a path on another system"
        yield StartupIssueKind.FOREIGN_PATH, message, "Write the path that it has here."
