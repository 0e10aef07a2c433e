"""Tell a hook's own errors from those that it passes on: a test's, a linter's, or text from its payload."""

import os
import re
from collections.abc import Sequence

from hookwhy.diagnose.known_errors.lookup import CHECK_REPORT
from hookwhy.diagnose.rules.run_facts import ERROR_LINE, JudgedRun
from hookwhy.model.frames import frames
from hookwhy.model.hooks import BLOCKS, Effect, Kind
from hookwhy.model.payload import parse_payload
from hookwhy.scripts.checks import checks
from hookwhy.scripts.input_sources import reads_stdin
from hookwhy.scripts.reading import ScriptText, joined, read_script
from hookwhy.util.messages import both_ends, sounds_like_crash
from hookwhy.util.nesting import map_text

_CHECKS_SYNTAX = re.compile(
    r"""sh["', ]+-n\b|\bpy_compile\b|\bcompileall\b|\bjson\.tool\b|\bjq (?:-e )?empty\b|\bnode["', ]+(?:--check|-c)\b"""
)
_INLINE_ERROR = re.compile(r"""^(?:\S*/)?\w*sh: (?:-c|\d+): |File "<(?:string|stdin)>"|^\[eval\]""", re.MULTILINE)
_COMMAND_ERROR = re.compile(rf"{_INLINE_ERROR.pattern}|^(?:\S*/)?\w*sh:(?: line )?\d+: ", re.MULTILINE)
_PASSED = re.compile(r"^(?:[ℹ#] fail 0$|(?:=+ | *Tests:? +)?\d+ pass(?:ed|ing)\b)", re.MULTILINE)
_LOCATED = re.compile(r'(?<![\w./-])([\w./-]+\.\w+)(?:: ?|(?::|",)? line )\d')
_NAMES_A_TEST = re.compile(r"[/_.-](?:test|spec|lint|type-?check|smoke)s?[/_.-]")
_NAMES_A_CHECK = re.compile(r"[/_.-](?:checks?|verify|validate)[/_.-]")  # before a call, that may be the guard itself
_NOT_THE_WORK = re.compile(r"^/\.|^(?!/(?:src|app|lib|packages|tests?)/).*hook|/(?:node_modules|site-packages|venv)/")
_INSTALLED = re.compile(r"/s?bin/([\w-]+)$|-packages/(\w+)/__main__\.py$|/node_modules/((?:@[^/]+/)?\w[^/]*)/")
_GUARDING = (Kind.PRE_TOOL, Kind.PERMISSION, Kind.PROMPT)
_COMPLAINT = re.compile(r": (?:command not found|not found|No such file|Permission denied)")
_SEARCHED = 4000


def passes_on_errors(run: JudgedRun) -> bool:
    """Whether the hook did its work, and the errors in its output are another program's."""
    code, stderr = run.outcome.exit_code, both_ends(run.outcome.stderr, _SEARCHED)
    if code not in (0, 1, 2) or (code and run.verdict.effect not in (*BLOCKS, Effect.FEEDBACK)):
        return False
    rest, output = _without_payload(stderr, run.facts.payload), f"{stderr}\n{run.outcome.stdout[-_SEARCHED:]}"
    if _has_own_error(run, rest):
        return False
    output = stderr if code == 2 and sounds_like_crash(stderr) else output  # mypy counts its own failure as an error
    return bool(rest != stderr or (code == 0 and _PASSED.search(output))) or _is_of_a_check(run, stderr, output)


def failed_with_a_check(run: JudgedRun) -> bool:
    """Whether it ended with the report or the crash of a test or a linter, and with no error of its own."""
    stderr = both_ends(run.outcome.stderr, _SEARCHED)
    output = stderr.strip() or run.outcome.stdout[-_SEARCHED:]
    code = run.outcome.exit_code or 0
    is_its_status = code == 1 or ((2 < code < 124 or code == 255) and _runs_check(run))  # such as cargo's 101
    return is_its_status and not _has_own_error(run, stderr) and _is_of_a_check(run, stderr, output)


def crashed_program(run: JudgedRun) -> str | None:
    """The installed program that the hook ran, where the stack on stderr is that program's alone."""
    stderr = both_ends(run.outcome.stderr, _SEARCHED)
    files = [each.file for each in frames(stderr) if not each.file.startswith("<frozen")]
    is_python = "Traceback (most recent" in stderr
    if not files or _is_own(stderr, run.texts[1:]) or _INLINE_ERROR.search(stderr):
        return None
    if not is_python and any(each.language == "node" for each in run.texts):
        return None  # Node leaves out the outer frames
    found = _INSTALLED.search(files[0])
    return name if found and (name := found[found.lastindex or 0]) not in run.name else None


def _has_own_error(run: JudgedRun, stderr: str) -> bool:
    """A test in Python or Node is the project's code even where the hook's command names it."""
    own = [each for each in run.texts[1:] if each.shell or not _is_a_check(run, each.path or "")]
    has_own_steps = not run.texts[1:] or re.search(r"[;|]|&&", run.texts[0].text)
    return _is_own(stderr, own) or bool(has_own_steps and _COMMAND_ERROR.search(stderr))


def _is_of_a_check(run: JudgedRun, stderr: str, output: str) -> bool:
    paths = (os.path.join(run.facts.cwd or run.facts.context.project, each) for each in _LOCATED.findall(stderr))
    return bool(CHECK_REPORT.search(output)) or any(_is_checked(run, os.path.normpath(each)) for each in set(paths))


def reports_on_syntax(run: JudgedRun) -> bool:
    """Whether the hook checks the syntax of other files, and its stderr is about none of its own."""
    stderr = run.outcome.stderr[:_SEARCHED]
    scripts = [] if _CHECKS_SYNTAX.search(run.texts[0].text) else run.texts[1:]  # or it names them to check them
    is_own = _INLINE_ERROR.search(stderr) or _is_own(stderr, scripts)
    return not is_own and _CHECKS_SYNTAX.search(joined(run.texts)) is not None


def _is_own(stderr: str, scripts: Sequence[ScriptText]) -> bool:
    names = (re.escape(os.path.basename(each.path)) for each in scripts if each.path)
    return any(re.search(rf'(?<![^\s/"]){name}(?:[:"]| line )', stderr) for name in names)


def _without_payload(stderr: str, payload: bytes) -> str:
    """Take out each error message that the hook was given, such as a tool's, or one in a prompt."""
    values: list[str] = []

    def keep(value: str) -> str:
        values.append(value.strip())
        return value

    if _COMPLAINT.search(stderr) or ERROR_LINE.search(stderr):
        map_text(parse_payload(payload), keep)
    for value in values:
        if ": " in value and value in stderr and (_COMPLAINT.search(value) or ERROR_LINE.search(value)):
            stderr = stderr.replace(value, "")
    return stderr


def _is_checked(run: JudgedRun, path: str) -> bool:
    """Whether this file is the one that the tool changed, a check, or the project's code in a hook that runs one."""
    if not _is_of_the_project(run, path):
        return False
    if run.event.kind is Kind.POST_TOOL and path == os.path.join(run.facts.context.project, run.event.summary):
        return True
    folders = tuple(f"{os.path.dirname(each.path)}/" for each in run.texts if each.path)
    is_library = os.path.basename(path) in joined(run.texts) or path.startswith(folders)
    return _is_a_check(run, path) or (not is_library and _runs_check(run))


def _runs_check(run: JudgedRun) -> bool:
    words = (word for source in run.texts if source.shell for each in source.shell.commands for word in each.texts[:2])
    paths = (os.path.normpath(os.path.join(run.facts.context.project, each)) for each in words)
    return any(next(checks(each), None) for each in run.texts) or any(_is_a_check(run, each) for each in paths)


def _is_a_check(run: JudgedRun, path: str) -> bool:
    """A script of the project that is named as a test or a linter, and takes no payload."""
    name = path.removeprefix(run.facts.context.project)
    is_named = _NAMES_A_TEST.search(name) or (run.event.kind not in _GUARDING and _NAMES_A_CHECK.search(name))
    source = read_script(path) if is_named and _is_of_the_project(run, path) else None
    return source is not None and not reads_stdin([source])


def _is_of_the_project(run: JudgedRun, path: str) -> bool:
    """Not installed in it, and not in a folder for hooks."""
    project, plugin = run.facts.context.project, run.entry.plugin_root
    is_inside = path.startswith(f"{project}/") and not (plugin and path.startswith(f"{plugin}/"))
    return is_inside and os.path.isfile(path) and not _NOT_THE_WORK.search(path.removeprefix(project))
