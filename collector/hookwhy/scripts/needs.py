"""Find what a hook's code needs and does not exist: a file beside it, a task of npm or make, or a folder."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookwhy.agents.common.fields import members_at
from hookwhy.scripts.reading import SUFFIXES, ScriptText, program_words, read_script
from hookwhy.settings.jsontree import read_json
from hookwhy.shell.context import ShellContext
from hookwhy.shell.parser import parse_word
from hookwhy.shell.syntax import Command, Script, Word

_HOME = r""" ?(?:Path\()?r?["']?((?:/Users|/home|[A-Z]:[/\\]+Users)[/\\]+[\w.-]+)[/\\]"""
_ASSIGNED = r"^(?:export |readonly |const )?\w+ ?=|[(,{] ?cwd ?[=:]"
_AN_OPERAND = r"|^(?:(?!echo|printf)[^#\n]){0,300}?(?:\bcd| --[a-z-]+)[ =]|(?:;|&&) (?:then )?cd "  # in shell
_NO_PERSON = ("user", "runner", "node", "vscode", "linuxbrew", "claude", "ubuntu", "Shared")  # containers have these
# A file beside the script, as Python and Node write its path.
_OWN_FOLDER = r"__dirname|Path\(__file__\)(?:\.resolve\(\))?\.parent|dirname\((?:os\.path\.\w+\(__file__\)|__file__)\)"
_BELOW = r"""((?:\s*[,/]\s*["'][\w./-]+["'])+)"""
_STARTS_PROCESS = re.compile(r"subprocess\.|child_process")
_LOOKS_FIRST = re.compile(r"exists|is_?file|access|write_text|writeFile", re.IGNORECASE)
# A bare name after pnpm or yarn may be a program too, which these are not.
_RUNS_TASK = {
    "package.json": r"npm (?:run ([\w:-]+)|(test))|"
    r"(?:(?:pnpm|yarn)(?: run)?|bun run) ((?:lint|type-?check|format|build)(?::[\w:-]+)?)",
    "Makefile": r"make (\w[\w-]*)",
    "justfile": r"just (\w[\w-]*)",
}
_HAS_MORE_TASKS = re.compile(
    r"^(?:[-s]?include|import|mod|set fallback|\.DEFAULT:|[^\s=:]*[%$][^=\n]*:)|\(eval", re.MULTILINE
)
_TASK_OPTIONS = re.compile(r" (?:-s|--silent|--quiet|--no-print-directory|--(?: .*|$))(?= |$)")


def missing_needs(source: ScriptText, start: ShellContext | None) -> Iterator[tuple[str, int]]:
    """Yield each as a clause about the hook, with its line. `start` is None for a plugin, which runs in any project."""
    if not source.is_legible:
        return
    if source.path and _STARTS_PROCESS.search(source.text) and not _LOOKS_FIRST.search(source.text):
        folders = "|".join(
            (_OWN_FOLDER, *re.findall(rf"(\w+) = (?:os\.path\.)?(?:{_OWN_FOLDER});?$", source.text, re.MULTILINE))
        )
        for found in re.finditer(rf"\b(?:{folders}){_BELOW}", source.text):
            name = os.path.join(*re.findall(r"[\w.-][\w./-]*", found[1]) or [""])
            paths = (Path(each).parent / name for each in (source.path, os.path.realpath(source.path)))
            if name.endswith(SUFFIXES) and not any(map(os.path.exists, paths)):
                yield f"needs `{name}` beside it, which does not exist", source.line_at(found.start())
    personal = f"(?:{_ASSIGNED}{_AN_OPERAND * bool(source.shell)}){_HOME}"
    for found in re.finditer(personal, source.text, re.MULTILINE) if start or source.language else ():
        if found[1].rpartition("/")[2] not in _NO_PERSON and not os.path.exists(found[1]):
            yield f"has a path in `{found[1]}`, which is a folder of another machine", source.line_at(found.start())
            break
    for command, shell_context in start.walk(source.shell) if start and source.shell else ():
        if (task := _missing_task(command, shell_context)) and not _is_tested_for(task[0], source.text):
            yield f"asks {task[1]} for `{task[0]}`, which {task[2]} does not have", command.line


def _is_tested_for(task: str, text: str) -> bool:
    """Whether the script names it a second time, other than in a message."""
    return re.sub(r"""\becho (?:-e )?(["']).*?\1(?! *\|)""", "", text).count(task) != 1


def _missing_task(command: Command, shell_context: ShellContext) -> tuple[str, str, str] | None:
    """The task, the program and the file that lists that program's tasks."""
    words, folder = program_words(command), shell_context.locate(Word.of("."))
    for index in (index for index, word in enumerate(words[:-1]) if word.text in ("-C", "--prefix", "--dir", "--cwd")):
        words, folder = [*words[:index], *words[index + 2 :]], shell_context.locate(words[index + 1])
        break
    line = _TASK_OPTIONS.sub("", " ".join(word.text for word in words))
    for name, pattern in _RUNS_TASK.items():
        if not (folder and (found := re.fullmatch(pattern, line)) and (file := read_script(f"{folder}/{name}"))):
            continue
        task = found[found.lastindex or 0]
        if name == "package.json":
            package = read_json(f"{folder}/{name}")
            is_there = not package or task in members_at(package.value, "scripts")
        else:
            others = (glob.glob(f"{glob.escape(folder)}/{each}") for each in (f"{task}*", "GNUmakefile"))
            is_open = _HAS_MORE_TASKS.search(file.text) or any(others)
            is_there = bool(
                is_open or re.search(rf"^(?:\S[^#=\n]*\s|@)?{task}(?![\w-])[^\n]*:", file.text, re.MULTILINE)
            )
        return None if is_there else (task, words[0].text, name)
    return None


def missing_folder(
    texts: Sequence[ScriptText], start: ShellContext, settings: str
) -> tuple[str, str | None, int] | None:
    """The first folder of the project that a redirection needs, with the script and the line."""
    for source in (each for each in texts if each.shell and not re.search(r"\b(?:cd|source) |-[dfw] ", each.text)):
        for command, shell_context in (start.inside(source.path) if source.path else start).walk(
            source.shell or Script()
        ):
            word = parse_word(command.stdout or "") if command.stdout in command.targets else None
            word = parse_word(f"{word.text.partition('/$(')[0]}/name") if word and "/$(" in word.text else word
            folder = os.path.dirname((word and shell_context.locate(word)) or "")
            if folder.startswith(f"{start.cwd}/") and not os.path.exists(folder) and not _is_made(texts, settings):
                return os.path.relpath(folder, start.cwd), source.path, command.line
    return None


def _is_made(texts: Sequence[ScriptText], settings: str) -> bool:
    """Whether the hook, its settings file or a script near either makes any folder."""
    folders = {os.path.dirname(each.path) for each in texts if each.path} | {f"{os.path.dirname(settings)}/hooks"}
    near = (path for each in folders for path in glob.glob(f"{glob.escape(each)}/*") if path.endswith(SUFFIXES))
    return any(
        re.search("mkdir|makedirs", each.text) for each in (*texts, *map(read_script, (settings, *near))) if each
    )
