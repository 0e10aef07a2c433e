"""Find the files and programs that a command and the shell scripts that it starts need.

A command that comes after an unknown change of PATH or of folder, or whose name cannot be worked out, is left alone.
"""

import glob
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import field, replace
from itertools import pairwise

from hookwhy.agents.common.suggest import variable_prefix
from hookwhy.scripts.reading import (
    SUFFIXES,
    ScriptText,
    interpreter_line,
    language_of,
    module_path,
    program_words,
    read_script,
    script_index,
    task_script,
)
from hookwhy.scripts.start_failure import FailureKind, StartFailure
from hookwhy.shell.context import ShellContext
from hookwhy.shell.parser import parse_word
from hookwhy.shell.programs import starts
from hookwhy.shell.syntax import PIPE, SHELLS, Command, Script, Word
from hookwhy.util.classes import dataclass

BUILT_IN = frozenset(
    """. : [ alias autoload bg break builtin caller cd command compgen complete continue coproc declare dirs disown
    echo emulate enable eval exec exit export false fg getopts hash jobs kill let local mapfile popd print
    printf pushd pwd read readarray readonly return set setopt shift shopt source test times trap true type
    typeset ulimit umask unalias unset wait whence which""".split()
)
_OF_A_PERSON = re.compile(r"/(?:Users|home)/")
_PROBES = ("command", "which", "type", "hash", "whence", "test", "[")
_FOLDER_VARIABLE = "(?:PROJECT_(?:DIR|ROOT)|PLUGIN_ROOT)"
_WRITERS = ("cp", "mv", "ln", "install", "tee", "curl", "wget", "touch", "mkdir")
_BUILDER = re.compile("build|install|setup|bootstrap|ensure")
_BUILDS = re.compile(
    r"(?:make|just|cc|gcc|swiftc|rustc|tar|unzip)\b|(?:npx )?(?:tsc|esbuild)\b(?!.*--noEmit)"
    r"|(?!echo|printf)\S+ (?:\S+ ){0,4}(?:build|install|ci|sync|venv|clone|worktree|submodule)\b(?![/.])"
)
_FOLDER_OPTIONS = {"uv": "--directory|--project", "npm": "--prefix", "pnpm": "-C|--dir", "make": "-C"}
_SOURCES, _MOST_SCRIPTS = (".", "source"), 12
_LAUNCHES = re.compile(r"/[^/ ]*(?:run|launch|dispatch|wrap)[^/ ]*(?: |$)")
ANY_PROJECT = "/nonexistent/any/project"  # stands for the project of a plugin's user


@dataclass
class StartWalk:
    """Walks one shell text in order, tracking the variables and the folder that are still known."""

    shell_context: ShellContext  # of the command at hand
    roots: Sequence[str]  # the project, then the plugin
    file: str | None = None
    follows: bool = True  # into the scripts that it starts
    is_library: bool = False
    functions: frozenset[str] = frozenset()  # its own, and those of the files that it has sourced
    leaving: frozenset[str | None] = frozenset()  # those that may `exit 0`; None for a text's own commands
    may_have_left: bool = False  # through one of those
    knows_path: bool = True
    has_run_script: bool = False
    has_sourced: bool = False
    has_built: bool = False
    given: frozenset[str] = frozenset()  # the variables that it has set for a program
    made: frozenset[str] = frozenset()  # the paths that it may have written
    seen: set[str] = field(default_factory=set)  # the scripts of the whole hook
    last_library: "StartWalk | None" = None  # through the file that the command at hand sources, if that was understood

    def script(self, script: Script) -> Iterator[StartFailure]:
        if not script.understood:
            return
        self.functions |= script.functions
        self.leaving = self.leaving - {None} | {
            each.function for each in script.commands if each.texts == ["exit", "0"]
        }
        probes = [each for each in script.commands if each.name in _PROBES]
        probed = " ".join((*(text for each in probes for text in each.texts[1:]), script.tests))
        exits = (each for each in probes if each.at_top and each.fallback and each.fallback.texts == ["exit", "0"])
        needed = {each.texts[-1] for each in exits}
        for command, shell_context in self.shell_context.walk(script):
            self.shell_context, command = (
                shell_context,
                replace(command, certain=False) if self.may_have_left else command,
            )
            self.given |= {*command.assigns, *(text.partition("=")[0] for text in command.texts if "=" in text)}
            self.knows_path &= "PATH" not in self.given
            words = program_words(command)
            is_spare = self.is_library and command.function  # the hook may never call it
            if words and words[0].text not in self.functions and not is_spare:
                in_front = self.command(command.words[:1]) if words[0] is not command.words[0] else ()
                for failure in (*in_front, *self.command(words), *self.module(command), *self.inputs(command)):
                    placed = (
                        failure
                        if failure.needed_by or not self.file
                        else replace(failure, needed_by=self.file, line=command.line)
                    )
                    yield replace(
                        _with_handling(placed, command, probed), gives_up=failure.gives_up or failure.name in needed
                    )
            self.note_effects(command)

    def inputs(self, command: Command) -> Iterator[StartFailure]:
        """The files that it is given to read. They are never certain, since another hook may yet write one."""
        words = []
        if re.fullmatch(r"cat \S+\.md", " ".join(command.texts)) and not (command.tested or command.targets):
            words = [] if self.has_run_script else command.words[1:]
        elif not self.file and command.stdin and command.targets[:1] == [command.stdin.text]:
            words = [command.stdin] if "/dev/null" not in command.targets else []
        elif not self.file and _LAUNCHES.search(" ".join(command.texts[:2])):
            given = command.words[(script_index(command.words) or 0) + 1 :][:1]
            words = [word for word in given if word.text.endswith(SUFFIXES) and word.text.startswith(("$", "/"))]
        for word in words if command.certain else ():
            found = replace(self, follows=False).file_word([word])
            yield from (replace(each, certain=False) for each in found if each.kind is FailureKind.MISSING_SCRIPT)

    def module(self, command: Command) -> Iterator[StartFailure]:
        """A module may be installed too, and a task may have another that builds its script first."""
        path = module_path(command, self.shell_context) or task_script(command, self.shell_context)
        if path and not (_has_suffixed(os.path.splitext(path)[0]) or self.may_be_made(path)):
            yield StartFailure(FailureKind.MISSING_SCRIPT, path, certain=False)

    def note_effects(self, command: Command) -> None:
        if command.name in (*_SOURCES, "eval", "alias"):
            self.knows_path &= self.last_library is not None and self.last_library.knows_path
            if library := self.last_library:
                self.functions |= library.functions
                self.leaving |= library.leaving
                self.may_have_left |= None in library.leaving or library.may_have_left
            self.has_sourced, self.last_library = True, None
        self.may_have_left |= command.name in self.leaving and not command.function
        if command.function and self.is_library:
            return
        self.has_built |= _BUILDS.match(" ".join(word.text for word in program_words(command))) is not None
        written = [*map(parse_word, command.targets), *(command.words[1:] if command.name in _WRITERS else ())]
        self.made |= {path for word in written if word and (path := self.shell_context.locate(word))}

    def may_be_made(self, path: str) -> bool:
        """Whether an earlier command may create it. A build is assumed to add no sh or Python to an existing folder."""
        is_source = path.endswith((".sh", ".py")) and os.path.isdir(os.path.dirname(path))
        below = (each for each in self.made if not os.path.isdir(each))
        return (self.has_built and not is_source) or any(f"{path}/".startswith(f"{each}/") for each in below)

    def command(self, words: Sequence[Word]) -> Iterator[StartFailure]:
        name = words[0].text
        if name == "cd" and len(words) > 1 and self.shell_context.splits(words[1]):
            yield StartFailure(
                FailureKind.SPLIT_PATH, self.shell_context.path(self.shell_context.expand(words[1]) or "")
            )
        elif name == "cd" and len(words) == 2:
            yield from self.folder(words[1])
        elif re.search(r"/|^[A-Za-z]:\\", self.shell_context.expand(words[0]) or name):
            yield from self.file_word(words, executed=True)
        elif (
            name not in BUILT_IN and self.shell_context.expand(words[0]) == name and re.fullmatch(r"\w[\w.+@ -]*", name)
        ):
            yield from self.program(name)
        if moved := _working_folder(words):
            is_needed = moved[0] != "--project"  # an older uv does without it
            yield from (replace(each, certain=each.certain and is_needed) for each in self.folder(moved[1]))
        chain = starts([word.text for word in words])
        if name == "xargs" and chain[1:] and "{}" not in words[chain[1].index].text:
            yield from self.command(words[chain[1].index :][:1])
        if (index := script_index(words)) is not None and not (name == "xargs" and len(chain) == 2):
            yield from self.file_word(words[index:], reader=chain[-2].name)

    def folder(self, word: Word) -> Iterator[StartFailure]:
        path, text = self.shell_context.locate(word), self.shell_context.expand(word) or ""
        is_known = (
            _OF_A_PERSON.match(text) or text.startswith(f"{self.roots[-1]}/")
            if self.file
            else text != "-" and (os.path.isabs(text) or not self.has_sourced)
        )
        if path and is_known and not (os.path.exists(os.path.join(self.roots[0], text)) or os.path.exists(path)):
            failure = StartFailure(FailureKind.MISSING_SCRIPT, path, certain=self.shell_context.is_sure(word))
            yield from [failure] * (not self.may_be_made(path) and not any(each.startswith(path) for each in self.made))

    def program(self, name: str) -> Iterator[StartFailure]:
        path = self.shell_context.variables.get("PATH") if self.knows_path else None
        if path is not None and "\0" not in name and not shutil.which(name, path=path):
            yield StartFailure(FailureKind.MISSING_PROGRAM, name)

    def file_word(self, words: Sequence[Word], executed: bool = False, reader: str = "") -> Iterator[StartFailure]:
        """`words[0]` names a file. The rest follow it on the command line."""
        is_sure = self.shell_context.is_sure(words[0])
        for each in self.file_failures(words, executed, reader):
            is_made = each.kind is FailureKind.MISSING_SCRIPT and self.may_be_made(each.name)
            if not is_made and (is_sure or each.kind is not FailureKind.WRONG_INTERPRETER):
                yield replace(each, certain=each.certain and is_sure)

    def file_failures(self, words: Sequence[Word], executed: bool, reader: str) -> Iterator[StartFailure]:
        shell_context, word = self.shell_context, words[0]
        if (text := shell_context.expand(word)) is None:
            yield from self.unset_variables(word)
            return
        path = shell_context.path(text)
        is_placed = os.path.isabs(text) or (shell_context.knows_folder and not self.has_sourced)
        if not is_placed or path.startswith("/dev/") or "\0" in path:
            return
        if os.path.exists(path) and shell_context.splits(word):
            yield StartFailure(FailureKind.SPLIT_PATH, path)
        elif os.path.isfile(path):
            yield from self.fragile(word, text)
            yield from self.contents(path, executed, reader, words[1:])
        elif (executed or not os.path.isdir(path)) and not self.may_be_absent(word, text, reader):
            yield self.why_missing(text, words[1:])

    def unset_variables(self, word: Word) -> Iterator[StartFailure]:
        known = {*self.shell_context.variables, *self.shell_context.assigned, *self.given, "PWD"}
        names = [part.variable for part in word.parts if part.variable and not part.default]
        rest = "".join(part.text for part in word.parts if part.variable is None)
        rest = re.sub(r"^:\w+", "", rest)  # PowerShell's `$env:NAME`
        is_here = not self.file and rest.startswith("/") and any(os.path.isfile(root + rest) for root in self.roots)
        for name in (each for each in names if each not in known and not self.has_sourced):
            is_agents = bool(re.fullmatch(variable_prefix() + _FOLDER_VARIABLE, name))
            if is_agents or (is_here and self.knows_path and name.isidentifier()):
                yield StartFailure(FailureKind.UNSET_VARIABLE, name, certain=is_agents)

    def fragile(self, word: Word, text: str) -> Iterator[StartFailure]:
        """Report a path that works in this folder and may fail in another."""
        shell_context, path, root = self.shell_context, self.shell_context.path(text), f"{self.roots[-1]}/"
        variables = [part for part in word.parts if part.variable is not None]
        if (
            self.roots[0] == ANY_PROJECT
            and os.path.join(shell_context.cwd, text).startswith(root)
            and not path.startswith(root)
        ):
            yield StartFailure(FailureKind.OUTSIDE_PLUGIN, path)
        elif self.file:
            return
        elif not (os.path.isabs(text) or variables or shell_context.moved) and shell_context.cwd == self.roots[0]:
            yield StartFailure(FailureKind.RELATIVE_PATH, text)
        elif any(not part.quoted and part.variable != "HOME" for part in variables) and os.path.isabs(text):
            yield StartFailure(FailureKind.UNQUOTED_VARIABLE, path)

    def may_be_absent(self, word: Word, text: str, reader: str) -> bool:
        """Whether a word that names no file can still be right."""
        shell_context, is_script = self.shell_context, text.endswith(SUFFIXES)
        is_command_line = shell_context.splits(word) and any(
            part.variable in shell_context.assigned for part in word.parts
        )
        is_profile = reader in _SOURCES and not is_script
        # A script may be written for projects of several kinds.
        is_anywhere = self.file and not (os.path.isabs(text) or shell_context.moved or ("/" in text and is_script))
        is_completed = language_of(reader) == "node" and _has_suffixed(shell_context.path(text))
        return bool(is_command_line or is_profile or is_anywhere or is_completed)

    def why_missing(self, text: str, following: Sequence[Word]) -> StartFailure:
        # An agent that puts quotes around a value itself leaves them in a path that was quoted already.
        candidates = [text.replace("'", "")]
        for word in following[:6]:
            candidates.append(f"{candidates[-1]} {word.text}")
        if whole := next(filter(os.path.isfile, map(self.shell_context.path, candidates)), None):
            return StartFailure(FailureKind.SPLIT_PATH, whole)
        if (
            not os.path.isabs(text)
            and not self.shell_context.moved
            and os.path.isfile(os.path.join(self.roots[0], text))
        ):
            return StartFailure(FailureKind.OTHER_FOLDER, text)
        return StartFailure(FailureKind.MISSING_SCRIPT, self.shell_context.path(text))

    def contents(self, path: str, executed: bool, reader: str, arguments: Sequence[Word]) -> Iterator[StartFailure]:
        if executed and not os.access(path, os.X_OK):
            yield StartFailure(FailureKind.NOT_EXECUTABLE, path)
        if (source := read_script(path)) is None:
            return
        line = interpreter_line(source.text)
        if source.text.partition("\n")[0].endswith("\r") and (reader in SHELLS or (executed and line)):
            yield StartFailure(FailureKind.LINE_ENDINGS, path)
            return
        if executed and source.text.startswith("\ufeff#!"):
            yield StartFailure(FailureKind.BYTE_ORDER_MARK, path, certain=not path.endswith(".sh"))
            return
        if executed and not line and path.endswith((".py", ".js", ".mjs", ".cjs", ".ts", ".rb")):
            yield StartFailure(FailureKind.NO_INTERPRETER_LINE, path)
        if executed and line:
            wanted = next((word for word in line[1:] if word[0] != "-" and "=" not in word), None)
            if not os.path.exists(line[0]):
                yield StartFailure(FailureKind.MISSING_PROGRAM, line[0], path, 1)
            elif os.path.basename(line[0]) == "env" and line[2:] and line[1][0] != "-" and sys.platform == "linux":
                yield StartFailure(FailureKind.WORDS_FOR_ENV, " ".join(line[1:]), path, 1)
            elif os.path.basename(line[0]) == "env" and wanted and "/" not in wanted:
                yield from (replace(failure, needed_by=path, line=1) for failure in self.program(wanted))
        has_run_script, self.has_run_script = self.has_run_script, reader not in _SOURCES or self.has_run_script
        if _is_for_another(reader, source):
            yield StartFailure(FailureKind.WRONG_INTERPRETER, path)
        elif source.shell and (executed or reader in (*SHELLS, *_SOURCES)) and self.may_follow(path):
            self.seen.add(path)
            is_mode = "1" in source.shell.compared  # which branch it takes is not followed
            shell_context = self.shell_context.inside(path, () if is_mode else arguments)
            shell_context = replace(shell_context, assigned=shell_context.assigned | self.given)
            if reader in _SOURCES:  # it keeps the caller's `$0`
                shell_context = replace(
                    self.shell_context, variables={**self.shell_context.variables, "BASH_SOURCE": path}
                )
            inner = replace(
                self,
                shell_context=shell_context,
                file=path,
                is_library=reader in _SOURCES,
                has_run_script=has_run_script,
            )
            found = inner.script(source.shell)
            # What a further script is there for is less clear, and so is whether the hook needs it.
            yield from (replace(each, certain=False) for each in found) if self.file else found
            self.has_built |= _BUILDER.search(os.path.basename(path)) is not None
            self.last_library = inner if inner.is_library and source.shell.understood else None

    def may_follow(self, path: str) -> bool:
        return self.follows and (self.file is None or (path not in self.seen and len(self.seen) < _MOST_SCRIPTS))


def _working_folder(words: Sequence[Word]) -> tuple[str, Word] | None:
    """The option that sends a program to a folder, and that folder."""
    texts = [word.text for word in words]
    options = _FOLDER_OPTIONS.get(os.path.basename(texts[0]))
    if not options or (texts[0] == "npm" and not {"run", "test"} & set(texts)):  # it makes the folder to install in
        return None
    for before, word in pairwise(words[: next((each.index for each in starts(texts)[1:]), 4)]):
        if re.fullmatch(options, before.text):
            return before.text, word
        if given := re.match(f"({options})=", word.parts[0].text):
            return given[1], Word((replace(word.parts[0], text=word.parts[0].text[given.end() :]), *word.parts[1:]))
    return None


def _with_handling(failure: StartFailure, command: Command, probed: str) -> StartFailure:
    """Adjust a failure for how the hook handles it. `probed` is the text of all its tests."""
    words, fallback = program_words(command), command.fallback
    index = script_index(words)
    names = (part.variable or "" for word in words[: (index or 1) + 1] for part in word.parts)
    is_probed = (
        os.path.basename(failure.name) in probed
        or (failure.kind is FailureKind.MISSING_SCRIPT and words[index or 0].text in probed)
        or any(re.search(rf"\$\{{?{name}\b(?!}}?\"?/)", probed) for name in names if name.isidentifier())
        or (failure.kind is FailureKind.MISSING_PROGRAM and _is_a_trial(command))
        or (command.name in _SOURCES and "/dev/null" in command.targets)
    )
    is_optional = fallback is not None and fallback.texts != ["exit", "2"]
    return replace(
        failure,
        certain=failure.certain and command.certain and not is_optional and not is_probed,
        probed=failure.probed or is_probed,
        replaced=failure.replaced or _asks_version(command) or (fallback is not None and fallback.name not in BUILT_IN),
    )


def _is_for_another(reader: str, source: ScriptText) -> bool:
    """Whether neither its name nor its `#!` line is of the interpreter's language. Bun and uv run several."""
    wanted = "sh" if reader in SHELLS else None if reader in ("bun", "uv") else language_of(reader)
    names = map(os.path.basename, (*interpreter_line(source.text), source.path or ""))
    shown = {"sh" if name in SHELLS or name.endswith((".sh", ".bash")) else language_of(name) for name in names}
    return wanted is not None and wanted not in shown and any(shown)


def _has_suffixed(path: str) -> bool:
    return bool(glob.glob(f"{glob.escape(path)}.*"))


def _asks_version(command: Command) -> bool:
    return command.tested and not command.fallback and command.texts[1:] == ["--version"]


def _is_a_trial(command: Command) -> bool:
    """As in `if docker info >/dev/null` or `x=$(gh auth status 2>/dev/null)`, which expect that it may fail."""
    is_asked = command.tested or command.stdout == PIPE
    is_quiet = "/dev/null" in command.targets and not (command.source or command.redirected)
    is_plain = is_quiet and len(command.words) <= 3 and all(each.isalpha() for each in command.texts)
    return (is_asked and is_plain) or _asks_version(command)
