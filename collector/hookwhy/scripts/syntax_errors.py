"""Syntax errors in a hook's command and scripts, found without running them.

Shell text is judged by the installed shell that will read it, with `-n`, JavaScript by `node --check`, and a
jq program by jq, as the body of a function that nothing calls.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import lru_cache

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.jq_paths import jq_program
from hookwhy.scripts.python_code import python_error
from hookwhy.scripts.reading import ScriptText, inline_code, inline_word, written_sources
from hookwhy.scripts.shells import ShellText, interpreter_path, shell_texts
from hookwhy.shell.syntax import Command
from hookwhy.util.classes import dataclass

# A project can put a program of its own on the PATH or in a `#!` line, and nothing of a project's is run.
_SYSTEM_FOLDERS = ("/bin/", "/usr/", "/opt/homebrew/", "/nix/store/")
_OPTIONS = {
    "bash": ("-O", "extglob", "-n"),
    "dash": ("-n",),
    "sh": ("-n",),
    "zsh": ("-f", "-n", "/dev/stdin"),
    "node": ("--check",),
    "jq": ("-n",),
}
# zsh expands some words even with -n, so not all of its complaints are about syntax.
_COMPLAINT = re.compile(
    r"^[^:\n]*:(?: (?:line )?|(?=\d+: (?:parse error|unmatched)))(\d+): (?!warning)(?:[Ss]yntax error: )?(.*)",
    re.MULTILINE,
)
_OF_NODE = re.compile(r"(?:\.[mc]?js|\[stdin\]):(\d+)\n(?:.*\n){1,4}SyntaxError: (.*)")
_OF_JQ = re.compile(r"error: (?:syntax error, )?(unexpected [^\s,]+|Invalid escape|Possibly unterminated 'if')")
_LEAVES = re.compile(r"^(?:exit\b|(?:[^\n#&|]*[;:'\"] *)?exec\W+[\w$/]).*\n", re.MULTILINE)
_CHANGES_SYNTAX = re.compile(
    r"^\s*(?:alias|emulate|setopt) |BASH_VERSION|\bexec\W+(?:\S*/)?(?:env )?(?:ba|z)sh\b", re.MULTILINE
)
_NEWER_PYTHON = re.compile(r"""\b(?:r?[ft]|[ft]r)["']|^\s*(?:type |lazy |except\b|(?:async )?(?:def|class) \w+\[)""")
_SECONDS = 5


@dataclass(frozen=True)
class ParseFailure:
    reader: str  # bash, dash or Python 3.11
    complaint: str
    file: str | None
    line: int
    certain: bool
    needs_bash: bool = False  # bash can read it


def parse_failures(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[ParseFailure]:
    yield from filter(None, (_of_shell(text, context) for text in shell_texts(agent, entry, context)))
    texts = written_sources(agent, entry, context)
    # Another command or a variable may put a different Python first.
    is_direct = len(texts) == 2 and texts[0].shell and len(texts[0].shell.commands) == 1 and "=" not in entry.command
    for source in texts:
        if source.language == "python" and source.is_legible:
            yield from _of_python(source, interpreter_path(agent, entry, context, "python") if is_direct else None)
        elif source.language == "node" and is_direct and not _has_node_options(agent, texts[0], context):
            yield from _of_node(source, _installed(interpreter_path(agent, entry, context, "node") or "", context))
        yield from _of_jq(source, _installed("jq", context))
        for command in source.shell.commands if source.shell and source.shell.understood else ():
            code = inline_code(command)
            if code and code.language == "python" and _is_literal(command):
                for each in _of_python(code, None):
                    yield ParseFailure(each.reader, each.complaint, source.path, command.line, certain=False)


def _has_node_options(agent: Agent, hook: ScriptText, context: AgentContext) -> bool:
    """They may add a loader for another syntax."""
    return " -" in hook.text.partition("/")[0] or "NODE_OPTIONS" in {*context.env, *agent.settings_variables(context)}


def _is_literal(command: Command) -> bool:
    found = inline_word(command)
    return found is not None and found[0].is_literal


def _of_shell(text: ShellText, context: AgentContext) -> ParseFailure | None:
    shell = _installed(text.shell, context)
    if not (shell and text.text) or "\r\n" in text.text or _CHANGES_SYNTAX.search(text.text):
        return None
    if not (found := _complaint(shell, text.text)):
        return None
    # A shell reads as it goes, so data or another language may follow the line where it leaves.
    if any(not _complaint(shell, text.text[: each.end()]) for each in list(_LEAVES.finditer(text.text))[:3]):
        return None
    bash = _installed("bash", context)
    needs_bash = bash is not None and not _complaint(bash, text.text)
    return ParseFailure(os.path.basename(shell), found[1], text.file, found[0], True, needs_bash)


def _installed(name: str, context: AgentContext) -> str | None:
    path = os.path.realpath(shutil.which(name, path=context.env.get("PATH")) or "/")
    is_system = path.startswith(_SYSTEM_FOLDERS) and not path.startswith(f"{os.path.realpath(context.project)}/")
    return path if is_system and os.path.basename(path) in _OPTIONS else None


def _of_node(source: ScriptText, node: str | None) -> Iterator[ParseFailure]:
    """Node reads the file itself, since its name and the nearest package.json say which kind of module it is."""
    path, complaint = source.path or "", ""
    if node and path.endswith((".js", ".mjs", ".cjs")):
        complaint = _check(node, source.text, path)
    elif node and path.endswith(".ts") and "bad option" in _check(node, "", "--experimental-strip-types"):
        complaint = _check(node, source.text)  # a Node that knows no types reads it as CommonJS
    if found := _OF_NODE.search(complaint):
        yield ParseFailure("Node", found[2], path, int(found[1]), certain=True)


def _of_jq(source: ScriptText, jq: str | None) -> Iterator[ParseFailure]:
    """jq is slow to start, so only a suspect program is tried. One with a `;` could end the function, and run."""
    for command in source.shell.commands if jq and source.shell and source.shell.understood else ():
        program = jq_program(command, reads_stdin=False) or ""
        is_suspect = re.search(r'\\["!.$]', program) or program.count("if ") > program.count("elif ") + program.count(
            "end"
        )
        if (
            is_suspect
            and ";" not in program
            and (found := _OF_JQ.search(_check(jq or "", "", f"def unused: {program}\n; empty")))
        ):
            yield ParseFailure("jq", found[1], source.path, command.line, certain=False)
            return


def _complaint(shell: str, text: str) -> tuple[int, str] | None:
    found = _COMPLAINT.search(_check(shell, text))
    return (min(int(found[1]), text.rstrip().count("\n") + 1), found[2]) if found else None


@lru_cache(maxsize=256)
def _check(program: str, text: str, *more: str) -> str:
    """Return the error that it reports. `text` goes to its stdin."""
    argv = [program, *_OPTIONS[os.path.basename(program)], *more]
    try:
        done = subprocess.run(
            argv, input=text, capture_output=True, encoding="utf-8", errors="replace", env={}, cwd="/", timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stderr if done.returncode else ""


def _of_python(source: ScriptText, interpreter: str | None) -> Iterator[ParseFailure]:
    """It is certain only where the hook's Python is of the version that read it, and no newer one could."""
    if "\ufffd" in source.text or not (error := python_error(source.text)):
        return
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    name = os.path.basename(os.path.realpath(interpreter)) if interpreter else ""
    is_same = name == f"python{version}"
    line = error.lineno or 1
    nearby = source.text.split("\n")[max(line - 2, 0) : line]
    is_newer = "f-string" in error.msg or any(map(_NEWER_PYTHON.search, nearby))
    if is_same or not (name.startswith("python2") or is_newer):
        yield ParseFailure(f"Python {version}", error.msg, source.path, line, is_same and not is_newer)
