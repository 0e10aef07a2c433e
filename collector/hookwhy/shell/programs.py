"""Which program a command line really starts, and the npm package that a program belongs to."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from hookwhy.shell.syntax import SHELLS
from hookwhy.util.classes import dataclass


class Role(Enum):
    WRAPPER = auto()  # the program after it runs as it would alone
    RUNNER = auto()  # it looks for that program in places of its own, or gives it other input
    INTERPRETER = auto()  # it reads the file after it


@dataclass(frozen=True)
class _Starter:
    """A program whose job is to start what is named after it. The texts are patterns for one word."""

    role: Role
    valued: str = ""  # options that take the next word
    verb: str | None = None  # it starts nothing without this first
    stops: str = "--version|--help"  # with these, nothing that follows is started as it is written
    operands: int = 0  # its own, such as a duration
    optional: str = ""  # a verb that it can do without


_MOVES = "-C|--(?:dir(?:ectory)?|cwd|chdir|prefix|filter|workspace)|-w|-F"
_NPX = f"-p|--package|--registry|--cache|{_MOVES}"
_UV = rf"-p|--(?:with\S*|from|python|project|extra|(?:only-|no-)?group|package|env-file|index\S*|spec)|{_MOVES}"
_NODE = "-r|--(?:require|import|(?:experimental-)?loader|env-file|tsconfig|config|project|conditions|disable-warning)"
_NODE_STOPS = "-[epvc]+|--(?:eval|print|version|check|test|run)"
_STARTERS = {
    "env": _Starter(Role.WRAPPER, "-i?[uC]|--unset|--chdir", stops="-S.*"),
    "exec|nohup|setsid|stdbuf|nice|caffeinate": _Starter(Role.WRAPPER, "-[antoe]|--adjustment"),
    "command": _Starter(Role.WRAPPER, stops="-p?[vV]"),
    "g?timeout": _Starter(Role.WRAPPER, "-[ks]|--kill-after|--signal", operands=1),
    "flock": _Starter(Role.WRAPPER, "-[wE]|--timeout|--wait", stops="-c", operands=1),
    "hookwhy": _Starter(Role.WRAPPER, verb="wrap"),
    "xargs": _Starter(Role.RUNNER, "-[IJLnPdaEs]|--(?:max-[a-z]+|delimiter|arg-file)"),
    "npx|pnpx|bunx": _Starter(Role.RUNNER, _NPX, stops="-c|--call"),
    "npm|pnpm|yarn": _Starter(Role.RUNNER, _NPX, "exec|dlx|x", "-c|--call|-r"),
    "uv|poetry|pipenv|pipx|pdm|hatch|rye": _Starter(Role.RUNNER, _UV, "run"),
    "uvx": _Starter(Role.RUNNER, _UV),
    "bundle": _Starter(Role.RUNNER, verb="exec"),
    "mise": _Starter(Role.RUNNER, _MOVES, "exec|x", "-c"),
    "node|tsx|ts-node": _Starter(Role.INTERPRETER, _NODE, stops=_NODE_STOPS, optional="watch"),
    "bun|deno": _Starter(Role.INTERPRETER, f"{_NODE}|{_MOVES}", stops=_NODE_STOPS, optional="run|x"),
    r"(?:python|pypy)[\d.]*|py": _Starter(Role.INTERPRETER, "-[XW]", stops=r"-[a-zA-Z]*c|-V?|--version"),
    r"(?:ba|da|z)?sh|fish|source|\.": _Starter(Role.INTERPRETER, "-[a-z]*[oO]", stops="-[a-z]*[csn][a-z]*|-|--version"),
    "ruby|perl|php|lua": _Starter(Role.INTERPRETER, "-[Id]", stops=r"-\w*[eErlcvC].*|-"),
    "pwsh|powershell": _Starter(Role.INTERPRETER, "(?i:-ExecutionPolicy)", "(?i:-File)"),
    "jq|g?awk": _Starter(Role.INTERPRETER, "-[vF]", "-[a-z]*f|--from-file", "--(?:arg|slurp.|raw-?f).*"),
}
# A variable that is named after an interpreter, as in `"${PYTHON:-python3}" x.py`.
_VARIABLE = re.compile(r"\$\{?(?:[A-Z]*_)?(?:(?P<python>PY(?:THON3?)?)|(?P<node>NODE))(?:_BIN|_CMD|_EXE)?\b[^/]*", re.I)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SCOPED_PACKAGE = re.compile(r"(@[\w.-]+/[\w.-]+)(?:@[^/]+)?")
_PACKAGE_FOLDER = re.compile(r".*/node_modules/((?:@[^/]+/)?[^/.][^/]*)/")


@dataclass(frozen=True)
class Start:
    """One program of a command line in which each starts the next, as in `timeout 5 uv run python x.py`."""

    index: int
    name: str
    role: Role | None  # None for the last, unless that is a starter which is given nothing to start
    moves: bool = False  # an option sends the next one to another folder or environment


def program_name(word: str) -> str:
    named = _VARIABLE.fullmatch(word)
    return named.lastgroup if named and named.lastgroup else os.path.basename(word)


def starts(argv: Sequence[str]) -> list[Start]:
    found: list[Start] = []
    index: int | None = 0
    while index is not None and index < len(argv):
        name = program_name(argv[index])
        is_read = bool(found) and found[-1].role is Role.INTERPRETER and argv[index - 1] != "x"
        if is_read or not (starter := _starter(name)):
            return [*found, Start(index, name, None)]
        following = _started(argv, index + 1, starter)
        own = argv[index + 1 : following]
        moves = any(re.fullmatch(f"(?:{_MOVES})(?:=.*)?|-i?", word) for word in own) and name != "flock"
        found.append(Start(index, name, starter.role, moves))
        index = following
    return found


@lru_cache(maxsize=1024)
def _starter(name: str) -> _Starter | None:
    return next((each for names, each in _STARTERS.items() if re.fullmatch(names, name)), None)


def is_wrapper(word: str) -> bool:
    return (starter := _starter(word.rpartition("/")[2])) is not None and starter.role is Role.WRAPPER


def _started(argv: Sequence[str], index: int, starter: _Starter) -> int | None:
    verb, operands = starter.verb, starter.operands
    while index < len(argv) and not re.fullmatch(starter.stops, word := argv[index]):
        if verb and re.fullmatch(verb, word):
            verb = None
            if word == "wrap" or argv[index - 1] == "mise":  # their own words end only at `--`
                return argv.index("--", index) + 1 if "--" in argv[index:] else None
        elif word.startswith("-"):
            index += bool(re.fullmatch(starter.valued, word))
        elif verb:
            return None
        elif operands:
            operands -= 1
        elif not (word and re.fullmatch(starter.optional, word)) and not (
            starter.role is Role.WRAPPER and _ASSIGNMENT.match(word)
        ):
            return index
        index += 1
    return None


def shell_text_index(argv: Sequence[str]) -> int | None:
    """The index of the text in `sh -c TEXT`, whatever other options the shell has."""
    if not argv or os.path.basename(argv[0]) not in SHELLS:
        return None
    index = _started(argv, 1, _Starter(Role.INTERPRETER, "-[a-z]*[oO]"))
    return index if index and any(re.fullmatch("-[a-z]*c[a-z]*", word) for word in argv[1:index]) else None


def program_index(argv: Sequence[str]) -> int | None:
    """The index of the real program in `argv`. Of the interpreters only Node's are passed, which agents run on."""
    real = (each for each in starts(argv) if each.role in (None, Role.INTERPRETER))
    return next((each.index for each in real if not each.role or each.name not in ("node", "bun")), None)


def program_names(argv: Sequence[str], search_path: str) -> list[str]:
    """What the real program is known as, most specific first: file names and npm package names."""
    index = program_index(argv)
    return [] if index is None else list(_names(argv[index], search_path))


def _names(word: str, search_path: str) -> Iterator[str]:
    if package := _SCOPED_PACKAGE.fullmatch(word):
        yield package[1]
        return
    yield os.path.basename(word).partition("@")[0]
    if "\0" in word or not (found := word if "/" in word else shutil.which(word, path=search_path)):
        return
    real = os.path.realpath(found)
    yield os.path.basename(real)
    if folder := _PACKAGE_FOLDER.match(real):
        yield folder[1]


def package_version(executable: str, package: str | None, manifest_name: str = "package.json") -> str | None:
    """The version in the nearest manifest above the executable that has this package name."""
    for folder in Path(os.path.realpath(executable)).parents:
        try:
            manifest = json.loads((folder / manifest_name).read_bytes())
        except (OSError, ValueError):
            continue
        if isinstance(manifest, dict) and manifest.get("name") == package:
            version = manifest.get("version")
            return version if isinstance(version, str) else None
    return None
