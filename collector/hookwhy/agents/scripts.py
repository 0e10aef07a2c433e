"""The script files that a hook's command names, and hashes of what is in them."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from hookwhy.agents.base import Agent
from hookwhy.model import HookEntry, Place

_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jq", ".lua")
_VARIABLE = re.compile(r"\$\{(\w+)(?::?-[^}]*)?\}|\$(\w+)")
_SYSTEM = ("/usr/bin/", "/bin/", "/dev/", "/proc/")
_LARGEST = 2 << 20


def script_paths(agent: Agent, entry: HookEntry, place: Place) -> Iterator[str]:
    """Those that exist now."""
    if entry.type != "command":
        return
    variables = {**place.env, agent.project_variable or "": place.project}
    variables[agent.plugin_variable or ""] = entry.plugin_root or ""
    for previous, word in pairwise(["", *_words(entry)]):
        word = _VARIABLE.sub(lambda match: variables.get(match[1] or match[2], match[0]), word)
        if word.startswith("~/") and "HOME" in variables:
            word = variables["HOME"] + word[1:]
        path = os.path.normpath(os.path.join(place.project, word))
        if ">" in previous or path.startswith(_SYSTEM) or not os.path.isfile(path):
            continue
        if path.endswith(_SUFFIXES) or ("/" in word and os.access(path, os.X_OK)):
            yield path


def script_hashes(agent: Agent, entry: HookEntry, place: Place) -> dict[str, str]:
    hashes = {}
    for path in script_paths(agent, entry, place):
        with suppress(OSError), open(path, "rb") as script:
            hashes[path] = hashlib.sha256(script.read(_LARGEST)).hexdigest()[:16]
    return hashes


def _words(entry: HookEntry) -> list[str]:
    if entry.args is not None:
        return [entry.command, *entry.args]
    lexer = shlex.shlex(entry.command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return entry.command.split()
