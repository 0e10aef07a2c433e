"""Have the shells of a traced run write to its log.

bash and zsh are told to through their environment. A plain sh has no such switch, so it is given a copy of its text
with log calls in it.
"""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.base import Launch
from hookwhy.scripts.reading import ScriptText, program_words, read_script
from hookwhy.shell.context import ShellContext
from hookwhy.shell.instrument import FIELD, PLACE, RECORD, Insertion, inserted, log_calls, watch_records
from hookwhy.shell.parser import parse
from hookwhy.shell.programs import shell_text_index, starts
from hookwhy.shell.syntax import Command
from hookwhy.util.files import read_bounded

_MOST_COPIES, _MOST_BYTES = 12, 120_000  # Linux takes 128 KiB in one argument
_PLAIN_SHELLS = ("sh", "dash")
_ISOLATED_PYTHON = re.compile(
    r"(?:.*[/ ])?python[\d.]*(?: -[BOubdqs]+)* -[BOubdqs]*[IES][BEIOSubdqs]*(?: -[BEIOSubdqs]+)*"
)
# Before 4.1, bash cannot send a trace anywhere but to stderr, and a trap on DEBUG can break its pipelines.
_OLDEST_BASH = 41
# Once a script uses bash's tracing itself, that is handed over to it, and a trap logs each command as it is written.
# `$_` is kept, since scripts test it.
_OWN_TRACING = re.compile(r"\bset (?:\S+ )*?[-+][a-zA-Z]*x|xtrace|PS4|SHELLOPTS|XTRACEFD|\$-")
_BASH_START = r"""
{{ _hookwhy=$_
if ((BASH_VERSINFO[0] * 10 + BASH_VERSINFO[1] < {oldest})); then
  echo "${{BASH_VERSINFO[0]}}.${{BASH_VERSINFO[1]}}" >{log}.bash || :
elif [ -w {log} ] && [[ ! ${{_hookwhy_file-}} ]]; then
  _hookwhy_file={log}
  export _hookwhy_depth=$((${{_hookwhy_depth-0}} + 1))
  _hookwhy_log='{{ builtin printf "{record}%s{field}%s{field}%s%.0s" "${{BASH_SOURCE-}}" "$LINENO" "$BASH_COMMAND" "$_"'
  _hookwhy_log+=' >>"$_hookwhy_file" || :; }} 2>/dev/null'
  _hookwhy_watch='case $BASH_COMMAND${{_hookwhy:+}} in set*\ [-+]x* | set*\ [-+]?x* | set*\ [-+]??x* | set\ *xtrace*'
  _hookwhy_watch+=' | *PS4* | *SHELLOPTS* | *XTRACEFD* | *\$-*) builtin set +x; unset BASH_XTRACEFD; PS4="+ "; '
  _hookwhy_watch+='trap {afterwards} DEBUG; '"$_hookwhy_log;; esac"
  if [[ $- == *x* ]]; then
    {inherit}; trap "$_hookwhy_log" DEBUG
  else
    exec 197>>{log}
    BASH_XTRACEFD=197 PS4='{watch}{place}{record}${{BASH_SOURCE-}}{field}${{LINENO}}{field}'
    set -x
    if {may_take_over}; then {inherit}; trap "$_hookwhy_watch" DEBUG; fi
  fi
fi
: "$_hookwhy"; }} 2>/dev/null
"""
# zsh's own trace goes only to stderr. This file is read in place of the user's, so it first hands back ZDOTDIR.
_ZSH_START = r"""
{{ ZDOTDIR=${{_hookwhy_zsh-}}; [[ $ZDOTDIR ]] || unset ZDOTDIR; unset _hookwhy_zsh; }} 2>/dev/null
{{ [[ ! -r ${{ZDOTDIR-~}}/.zshenv ]]; }} 2>/dev/null || . ${{ZDOTDIR-~}}/.zshenv
{{ [[ ${{ZSH_EXECUTION_STRING-}} ]] || TRAPDEBUG() {{
  {{
    emulate -L zsh
    builtin print -rn -- "{record}${{funcfiletrace[1]%:*}}{field}${{funcfiletrace[1]##*:}}{field}" >>{log}
    return 0
  }} 2>/dev/null
}}; }} 2>/dev/null
"""


class ShellTracer:
    """`watched` are variables whose values are logged with each line, and `code` is all of the hook's shell text."""

    def __init__(self, log: Path, watched: Sequence[str], code: str) -> None:
        self._log, self._watched, self._switch = log, watched, log.with_name("bash_switch")
        self._variables: dict[str, str] = {}
        # `bash -c` does not read BASH_ENV when its stdin is a socket, so this goes in front of its text.
        self.bash_prefix = f". {shlex.quote(str(self._switch))}; "
        self._has_zsh = "zsh" in code and "ZDOTDIR" not in code
        zsh_start = _ZSH_START.format(log=shlex.quote(str(log)), record=RECORD, field=FIELD)
        log.with_name(".zshenv").write_bytes(os.fsencode(zsh_start))
        self.sourced: dict[str, str] = {}  # the name in the script, by the path of its copy
        switch = _BASH_START.format(
            log=shlex.quote(str(log)),
            oldest=_OLDEST_BASH,
            watch=watch_records(watched),
            place=f"{RECORD}{PLACE}{FIELD}${{_hookwhy_depth-}} $$ ${{BASHPID-}} ${{PWD-}}",
            record=RECORD,
            field=FIELD,
            inherit=":" if "RETURN" in code else "set -T",  # functions would inherit a trap on RETURN too
            may_take_over="true" if _OWN_TRACING.search(code) else "false",
            afterwards="-" if "XTRACEFD" in code else '"$_hookwhy_log"',  # the trap would show in the script's own log
        )
        self._switch.write_bytes(os.fsencode(switch))

    def prepared(self, launch: Launch, setting: ShellContext) -> Launch:
        start, argv, own = self._log.with_name("bash_env"), launch.argv, setting.variables.get("BASH_ENV")
        start.write_bytes(os.fsencode(f'[ -r "{own}" ] && . "{own}"' * bool(own)) + self._switch.read_bytes())
        if at := shell_text_index(argv):
            argv = (*argv[:at], self._inline(argv[0], argv[at], setting), *argv[at + 1 :])
        elif (text := self._rewritten(f"exec {shlex.join(argv)}", None, setting)) != f"exec {shlex.join(argv)}":
            argv = ("/bin/sh", "-c", text)
        env = {**launch.env, **self._variables, "BASH_ENV": str(start)}
        if self._has_zsh:
            env |= {"ZDOTDIR": str(self._log.parent), "_hookwhy_zsh": setting.variables.get("ZDOTDIR", "")}
        return replace(launch, argv=argv, env=env)

    def old_bash(self) -> str | None:
        """The version of a bash in the run that was too old to trace."""
        said = self._log.with_suffix(".bash")
        return said.read_text("utf-8").strip() if said.exists() else None

    def _inline(self, shell: str, text: str, setting: ShellContext) -> str:
        if os.path.basename(shell) == "zsh" and self._has_zsh and ".zshrc" not in text:  # which may use ZDOTDIR
            again = f"export _hookwhy_zsh=${{ZDOTDIR-}} ZDOTDIR={shlex.quote(str(self._log.parent))}"
            return f"{again}; {self._rewritten(text, '', setting)}"
        if os.path.basename(shell) != "bash":
            return self._rewritten(text, "", setting)
        return self.bash_prefix + self._rewritten(text, None, setting)

    def _rewritten(self, text: str, file: str | None, setting: ShellContext) -> str:
        """Return `text` with log calls, unless `file` is None, and with the scripts that it starts traced too."""
        script = parse(text)
        if not script.understood or "\r" in text or any(re.fullmatch(r"-\w*v\w*", each) for each in script.settings):
            return text
        insertions = [] if file is None else list(log_calls(text, script, str(self._log), file, self._watched))
        written = {os.path.basename(each.stdout) for each in script.commands if each.stdout}
        for command, here in setting.walk(script):
            insertions += self._python_path(text, command)
            is_written = not written.isdisjoint(os.path.basename(each) for each in command.texts)
            if len(self._variables) + len(self.sourced) < _MOST_COPIES and not is_written:
                is_sourcing = command.name == "." and file is not None
                insertions += (self._source_copy if is_sourcing else self._start_copy)(command, here)
        copy = inserted(text, insertions)
        return copy if len("".join((copy, *self._variables.values())).encode(errors="replace")) < _MOST_BYTES else text

    def _python_path(self, text: str, command: Command) -> Iterator[Insertion]:
        """Keep the log's folder, which has Python's tracer, on a PYTHONPATH that the command sets."""
        found = re.compile(r"(?<![^\s;&|(])PYTHONPATH=(?=\S)").search(text, command.start, command.end)
        if found and ("PYTHONPATH" in command.values or command.name == "env"):
            yield found.end(), f"{shlex.quote(str(self._log.parent))}:"

    def _source_copy(self, command: Command, setting: ShellContext) -> Iterator[Insertion]:
        """The shell itself checks that the file is still the one that was copied: the hook may write it first."""
        named = setting.expand(command.words[1]) if len(command.words) == 2 else None
        if not named or "/" not in named or not (source := _exactly(path := setting.path(named))):
            return
        self.sourced[copy := f"{self._log}.{len(self.sourced)}.sh"] = named
        if (text := self._rewritten(source.text, path, setting)) != source.text:
            Path(copy).write_bytes(os.fsencode(text))
            Path(f"{copy}~").write_bytes(os.fsencode(source.text))
            start, end = command.word_spans[1]
            yield start, '"$({ set -- '
            yield end, f'; cmp -s "$1" {shlex.quote(copy)}~ && set -- {shlex.quote(copy)}; printf %s "$1"; }} 2>&-)"'

    def _start_copy(self, command: Command, setting: ShellContext) -> Iterator[Insertion]:
        """Turn `SCRIPT` and `sh SCRIPT` into `sh -c COPY SCRIPT`, which has the same `$0`.

        A Python that ignores PYTHONPATH is given its tracer as the script, which then runs the real one.
        """
        if not (words := program_words(command)):
            return
        texts, name = [word.text for word in words], f"HOOKWHY_TRACE_{len(self._variables)}"
        spans = command.word_spans[len(command.words) - len(words) :]
        if at := shell_text_index(texts):
            if words[at].is_literal:
                self._variables[name] = ""
                self._variables[name] = self._inline(texts[0], texts[at], setting)
                yield spans[at][0], f'"${name}"${{_hookwhy_unset+'  # the original expands to nothing
                yield spans[at][1], "}''"
            elif os.path.basename(texts[0]) == "bash":
                yield spans[at][0], shlex.quote(self.bash_prefix)
            return
        chain = starts(texts)
        before = chain[1].index if chain[1:] else 0  # the words before the script
        if before and chain[0].name not in _PLAIN_SHELLS and not _ISOLATED_PYTHON.fullmatch(" ".join(texts[:before])):
            return
        if "--" in texts[:before] or setting.splits(word := words[before]) or not (named := setting.expand(word)):
            return
        path = (setting.locate(word) or "") if setting.is_sure(word) else ""  # a guess could run another script
        if not (source := _exactly(path)):
            return
        # The kernel passes all that follows the interpreter as one argument.
        line = source.text[2:].partition("\n")[0].strip().split(None, 1) if source.text[:2] == "#!" else ["/bin/sh"]
        if not before and not (line and os.path.exists(line[0]) and "/" in named and os.access(path, os.X_OK)):
            return
        start = spans[before][0]
        reader, added = " ".join(texts[:before] or line), "" if before else f"{shlex.join(line)} "
        if _ISOLATED_PYTHON.fullmatch(reader):
            yield start, f"{added}{shlex.quote(str(self._log.with_name('sitecustomize.py')))} "
        elif not source.language and any(os.path.basename(each) in _PLAIN_SHELLS for each in reader.split()):
            self._variables[name] = ""
            inside = replace(setting.inside(named), guessed=setting.guessed)  # the folder of a replay is known
            if (copy := self._rewritten(source.text, path, inside)) != source.text:
                self._variables[name] = copy
                yield start, f'{added}-c "${name}" '


def _exactly(path: str) -> ScriptText | None:
    """A script whose text gives the file's bytes again, whatever their encoding."""
    with suppress(OSError, ValueError):
        if (source := read_script(path)) and b"\0" not in (data := read_bounded(path, _MOST_BYTES)):
            return replace(source, text=os.fsdecode(data))
    return None
