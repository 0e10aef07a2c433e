"""Paths with which the entry of a plugin's MCP server misses the plugin's own files."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from hookwhy.agents import plugin_variables
from hookwhy.agents.configured import McpServer
from hookwhy.util.classes import dataclass
from hookwhy.util.text import one_line

ROOT_NAME = "|".join((r"(?:[A-Z]+_)?PLUGIN_ROOT", *plugin_variables()))
FOLDER_FLAGS = ("--directory", "--project", "--cwd", "--prefix")
SHELLS = ("sh", "bash", "zsh", "dash", "fish")
_ROOT = re.compile(
    rf"""\$\{{?(?P<name>{ROOT_NAME})\b(?P<default>:-(?:[^{{}}]|\{{\w+\}})*)?\}}?"?(?P<path>/[\w./@-]*)?"""
)
_HAS_ANOTHER_WAY = re.compile(r"\|\||\b(?:if|test|case|for)\b|\[ |PLUGIN_ROOT=")
_OF_A_FILE = re.compile(r"-c$|--[\w-]*(?:config|file|script)")  # which may be meant as the user's
_SCRIPT = re.compile(r".*\.(?:py|[mc]?[jt]s|sh|rb|jar)")


@dataclass(frozen=True)
class MissedPath:
    key: str
    cause: str
    path: str = "…"  # below the plugin's folder
    is_relative: bool = False
    certain: bool = True


def unresolved_roots(title: str, written: Sequence[str], server: McpServer) -> Iterator[MissedPath]:
    """Variables for the plugin's folder that neither the agent nor a shell fills in. `written` is not expanded."""
    is_shell, root = os.path.basename(server.command) in SHELLS, server.plugin_root or ""
    if left := _ROOT.search(server.cwd or ""):
        yield MissedPath("cwd", f'{title} does not replace `${{{left["name"]}}}` in its "cwd"')
    for index, (text, word) in enumerate(zip(written, (server.command, *server.args), strict=False)):
        key, found = "args" if index else "command", _ROOT.search(text)
        if not found or root in word or root in map(server.env.get, re.findall(ROOT_NAME, word) if is_shell else ()):
            continue
        name, path = found["name"], (found["path"] or "/…")[1:]
        if found["default"] and found[0] not in word:
            cause = f"{title} takes the default of `${{{name}:-…}}`, which is not the plugin's folder"
            yield MissedPath(key, cause, path, certain=False)
        elif found[0] in word and not is_shell:
            yield MissedPath(key, f"{title} does not replace `{found[0].removesuffix(found['path'] or '')}`", path)
        elif found[0] in word and not (found["default"] or name in server.env or _HAS_ANOTHER_WAY.search(word)):
            yield MissedPath(key, f"{title} does not set ${name} for it", path)


def relative_paths(server: McpServer, is_in_project: bool) -> Iterator[MissedPath]:
    """Its program, script or folder, if the plugin has it. The server starts in the user's project."""
    words = [part for word in server.args for part in (word.split("=", 1) if word.startswith("--") else [word])]
    folders = [word for flag, word in pairwise(words) if flag in FOLDER_FLAGS]
    scripts = [word for flag, word in pairwise(["", *words]) if _SCRIPT.fullmatch(word) and not _OF_A_FILE.match(flag)]
    paths = [("command", server.command)] * ("/" in server.command)
    # A launcher of the plugin's, or an option that names the plugin's folder, may make a relative path right.
    for path in (folders or scripts)[:1]:
        before = (server.command, *words[: words.index(path)])
        paths += [("args", path)] * (not any((server.plugin_root or "") in word for word in before))
    for key, path in paths:
        inside = os.path.normpath(path)
        if inside.startswith(("/", "..")) or inside == "." or not os.path.exists(Path(server.plugin_root or "", path)):
            continue
        if not (is_in_project and os.path.exists(os.path.join(server.cwd or "", path))):
            cause = f"`{one_line(inside, 80)}` is looked for in the user's project, not in the plugin"
            yield MissedPath(key, cause, inside, is_relative=True)
