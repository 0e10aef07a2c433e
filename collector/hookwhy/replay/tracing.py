"""Run a hook so that it logs the lines that it executes, to a file of its own and never to its streams."""

import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.base import Agent, Launch
from hookwhy.model.hooks import AgentContext, HookEntry, Outcome, RunStatus
from hookwhy.model.trace import Trace, TraceLine
from hookwhy.replay.shell_tracer import ShellTracer
from hookwhy.replay.trace_lines import INLINE_PYTHON, MOST_LINES, failed_line, secret_names, with_source_text
from hookwhy.replay.trace_notes import OLD_BASH, note_on, note_on_job, note_on_started, note_on_trap
from hookwhy.scripts.reading import of_argv, program_words, read_script, script_index, script_paths, written_sources
from hookwhy.scripts.sources import with_delegates
from hookwhy.shell.context import ShellContext
from hookwhy.shell.instrument import FIELD, OWN_NAME, PLACE, RECORD, WATCHED
from hookwhy.shell.parser import parse
from hookwhy.shell.syntax import Command

_MOST_VALUES = 200
_STARTED = f"started{FIELD}"  # a record of Python's tracer
_PLACE = re.compile(rf"{PLACE}{FIELD}(\d{{1,9}}) (\d+) (\d+) (.*)")
_SOURCING = re.compile(r"(?:source|\.) (?:'([^']+)'|(\S+))")
_KEPT_BYTES, _LONGEST_RECORD = 1 << 20, 20_000
# What bash calls a text that has no file. It keeps the last name after `-u` has ended that file.
_INLINE_BASH = ("", "main", "environment", "/etc/bash.bashrc")
_TESTS_PYTHON_PATH = re.compile(r'\$\{PYTHONPATH:?[-=?][^}]|-[znv] "?\$?\{?PYTHONPATH')
_OTHERS_CODE = re.compile(r"/(?:node_modules|\.venv|\.pyenv|\.nvm|\.asdf)/")


class Tracer:
    """For one run. `scratch` is deleted after it."""

    def __init__(self, scratch: Path, agent: Agent, entry: HookEntry, context: AgentContext, cwd: str) -> None:
        self.folder, self.cwd = scratch / "trace", cwd
        self.scripts, self.texts = list(script_paths(agent, entry, context)), written_sources(agent, entry, context)
        delegates = with_delegates(agent, entry, context)
        self.texts += delegates[len(self.texts) :]
        self.folder.mkdir()
        self.log = self.folder / "log"
        self.log.touch()
        code = "\n".join(each.text for each in (*self.texts, *delegates) if each.shell)
        self._shell = ShellTracer(self.log, secret_names(code), code)
        folders = (*map(os.path.dirname, self.scripts), cwd, entry.plugin_root or cwd)
        linked = (os.path.dirname(os.path.realpath(each)) for each in self.scripts)
        home = context.env.get("HOME", "/")
        above = [each for path in self.scripts if (each := str(Path(path).parent.parent)).startswith(f"{home}/")]
        self._own = tuple({f"{each}/" for each in (*folders, *above, *linked, *map(os.path.realpath, folders))})
        self._sourced: set[str] = set()
        self._kept, self._is_cut, self._code = b"", False, code

    def prepared(self, launch: Launch, env: Mapping[str, str]) -> Launch:
        env = {**env, **launch.env}
        shutil.copyfile(Path(__file__).with_name("python_tracer.py"), self.folder / "sitecustomize.py")
        (self.folder / "folders").write_bytes(os.fsencode("\0".join(self._own)))
        launch = self._shell.prepared(launch, ShellContext(env, self.cwd))
        if not env.get("PYTHONPATH") and _TESTS_PYTHON_PATH.search(self._code):
            return launch
        path = os.pathsep.join(filter(None, (str(self.folder), env.get("PYTHONPATH"))))
        return replace(launch, env={**launch.env, "PYTHONPATH": path})

    def without_copies(self, outcome: Outcome) -> Outcome:
        """The shell's errors name the file that it sources, which was a copy, and quote the text that it was given."""
        for copy, name in (*self._shell.sourced.items(), (self._shell.bash_prefix, "")):
            stdout, stderr = (each.replace(copy, name) for each in (outcome.stdout, outcome.stderr))
            outcome = replace(outcome, stdout=stdout, stderr=stderr)
        return outcome

    @contextmanager
    def bounded(self) -> Iterator[None]:
        """Keep the log small while the hook runs, since a loop can write to it until the timeout."""

        def trim() -> None:
            while not done.wait(0.05):
                if self.log.stat().st_size > 2 * _KEPT_BYTES:
                    self._take()

        done = threading.Event()
        (thread := threading.Thread(target=trim, daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def _take(self) -> None:
        """Empty the log, and keep the start of each of its last records. One can hold a whole payload."""
        with self.log.open("r+b", buffering=0) as file:
            new = file.read(), file.read()  # the second has what was written during the first
            file.truncate(0)
        records = b"".join((self._kept, *new)).split(RECORD.encode())
        kept = RECORD.encode().join(each[:_LONGEST_RECORD] for each in records)
        self._kept, self._is_cut = kept[-_KEPT_BYTES:], self._is_cut or len(kept) > _KEPT_BYTES

    def trace(self, outcome: Outcome) -> tuple[Trace, list[tuple[str, str]]]:
        """The end of the log, not yet masked, and the values that it shows for the watched variables."""
        self._take()
        is_cut, records = self._is_cut, self._kept.decode(errors="replace").split(RECORD)[1:]
        values = [each.split(FIELD, 2)[1:] for each in dict.fromkeys(records) if each.startswith(WATCHED + FIELD)]
        logged = self._lines(records)
        lines = with_source_text(logged, self.texts)
        files = filter(None, map(read_script, {each.file for each in lines if each.file}))
        failed = failed_line(lines, outcome, [*self.texts, *files])
        is_shell_last = bool(lines) and not failed and lines[-1] in logged  # Python's records have no text
        lines += failed
        note = note_on(lines, self.scripts, is_shell_last, outcome) or note_on_started(self._untraced(records, logged))
        if version := self._shell.old_bash():
            note = OLD_BASH.format(version)
        elif outcome.status is RunStatus.EXITED:
            note = note or note_on_trap(lines) or note_on_job(lines, outcome)
        if outcome.status is RunStatus.TIMED_OUT and is_cut:
            note = "Tracing slows a hook that runs this many lines, so it may not time out without it."
        trace = Trace(tuple(lines[-MOST_LINES:]), is_cut or len(lines) > MOST_LINES, note)
        return trace, [(each[0], each[-1]) for each in values[-_MOST_VALUES:]]

    def _untraced(self, records: Sequence[str], logged: Sequence[TraceLine]) -> Iterator[tuple[Command, str]]:
        """Each command that started a script of the hook's which left no line, with that script's path."""
        seen = {os.path.basename(each.file) for each in logged if each.file}
        by_python = [each.removeprefix(_STARTED).split("\0") for each in records if each.startswith(_STARTED)]
        started = [(folder, of_argv(words)) for folder, *words in by_python[-MOST_LINES:] if words]
        started += [(self.cwd, parse(text)) for text in dict.fromkeys(each.text for each in logged[-MOST_LINES:])]
        for folder, command in ((folder, each) for folder, script in started for each in script.commands):
            words = program_words(command) if command.words else []
            index = script_index(words) if words else None
            if words and (index or "/" in words[0].text):
                path = os.path.normpath(os.path.join(folder, words[index or 0].text))
                if os.path.basename(path) not in seen and self._is_own(path):
                    yield command, path

    def _is_own(self, path: str) -> bool:
        is_near = path.startswith(self._own) or path in self._sourced
        return path in self.scripts or (is_near and not _OTHERS_CODE.search(path))

    def _lines(self, records: Sequence[str]) -> list[TraceLine]:
        """The hook's own lines, without those of the jobs that went on in the background after bash's `exit`."""
        lines: list[TraceLine] = []
        folders, depth, exit_depth = [self.cwd], None, None
        for record in filter(None, records):
            if place := _PLACE.fullmatch(record):
                depth = int(place[1]), place[2] != place[3]  # a subshell is deeper than its shell
                folders = list(dict.fromkeys((os.path.join(self.cwd, place[4]), *folders[:20])))
                continue
            is_left_behind = depth is not None and exit_depth is not None and depth > exit_depth
            if not is_left_behind and (line := self._line(record, folders)):
                lines.append(line)
                exit_depth = depth if line.text.partition(" ")[0] == "exit" else None
                if sourcing := _SOURCING.match(line.text):
                    self._sourced.add(os.path.normpath(os.path.join(folders[0], sourcing[1] or sourcing[2])))
            depth = None
        return lines

    def _line(self, record: str, folders: Sequence[str]) -> TraceLine | None:
        """`folders` are those that the hook has been in, latest first. A relative path starts from one of them."""
        file, _, rest = record.partition(FIELD)
        number, _, text = rest.partition(FIELD)
        is_added = OWN_NAME in text or text.startswith("builtin set +x") or str(self.folder) in record
        if not number.isdecimal() or len(number) > 9 or is_added:
            return None
        path = file if file in INLINE_PYTHON else None
        if file not in (*_INLINE_BASH, *INLINE_PYTHON):
            same_end = [each for each in self.scripts if each.endswith(f"/{os.path.normpath(file)}")]
            paths = [*same_end, *(os.path.normpath(os.path.join(each, file)) for each in folders)]
            path = next(filter(os.path.isfile, paths), paths[0])
            if not self._is_own(path):
                return None
        return TraceLine(path, int(number), text.removesuffix("\n"))
