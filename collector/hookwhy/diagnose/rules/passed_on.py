"""Tell a hook's own errors from those that it passes on: a test's, a linter's, or text from its payload."""

import os
import re
from collections.abc import Sequence

from hookwhy.diagnose.known_errors.lookup import CHECK_REPORT
from hookwhy.diagnose.rules.run_facts import ERROR_LINE, JudgedRun
from hookwhy.model.hooks import BLOCKS, Effect, Kind
from hookwhy.model.payload import parse_payload
from hookwhy.scripts.checks import checks
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.util.messages import both_ends
from hookwhy.util.nesting import map_text

_CHECKS_SYNTAX = re.compile(
    r"""sh["', ]+-n\b|\bpy_compile\b|\bcompileall\b|\bjson\.tool\b|\bjq (?:-e )?empty\b|\bnode["', ]+(?:--check|-c)\b"""
)
_INLINE_ERROR = re.compile(r"""^(?:\S*/)?\w*sh: (?:-c|\d+): |File "<(?:string|stdin)>"|^\[eval\]""", re.MULTILINE)
_COMMAND_ERROR = re.compile(rf"{_INLINE_ERROR.pattern}|^(?:\S*/)?\w*sh:(?: line )?\d+: ", re.MULTILINE)
_PASSED = re.compile(r"^(?:[ℹ#] fail 0$|(?:=+ | *Tests:? +)?\d+ pass(?:ed|ing)\b)", re.MULTILINE)
_LOCATED = re.compile(r'(?<![\w./-])([\w./-]+\.\w+)(?:: ?|(?::|",)? line )\d')
_OF_TESTS = re.compile(r"(?:^|[/_.-])(?:test|spec)s?[/_.-]")
_COMPLAINT = re.compile(r": (?:command not found|not found|No such file|Permission denied)")
_SEARCHED = 4000


def passes_on_errors(run: JudgedRun) -> bool:
    """Whether the hook did its work, and the errors in its output are another program's."""
    code, stderr = run.outcome.exit_code, both_ends(run.outcome.stderr, _SEARCHED)
    if code not in (0, 1, 2) or (code and run.verdict.effect not in (*BLOCKS, Effect.FEEDBACK)):
        return False
    rest = _without_payload(stderr, run.facts.payload)
    has_own_steps = not run.texts[1:] or re.search(r"[;|]|&&", run.texts[0].text)
    if _is_own(rest, run.texts[1:]) or (has_own_steps and _COMMAND_ERROR.search(rest)):
        return False
    output = f"{stderr}\n{run.outcome.stdout[-_SEARCHED:]}"
    if rest != stderr or CHECK_REPORT.search(output) or (code == 0 and _PASSED.search(output)):
        return True
    return any(_is_checked(run, path) for path in dict.fromkeys(_LOCATED.findall(stderr)))


def failed_with_a_check(run: JudgedRun) -> bool:
    """Whether it ended with the report of a test or a linter, and with no error of its own."""
    stderr = both_ends(run.outcome.stderr, _SEARCHED)
    return run.outcome.exit_code == 1 and bool(CHECK_REPORT.search(stderr)) and not _is_own(stderr, run.texts[1:])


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


def _is_checked(run: JudgedRun, written: str) -> bool:
    """Whether this file is the one that the tool changed, a test, or the project's code in a hook that runs a check."""
    project = run.facts.context.project
    path = os.path.normpath(os.path.join(run.facts.cwd or project, written))
    folders = tuple(f"{os.path.dirname(each.path)}/" for each in run.texts if each.path)
    if not (path.startswith(f"{project}/") and os.path.isfile(path)) or path.startswith(folders):
        return False  # a file beside the hook's script is probably its library
    if run.event.kind is Kind.POST_TOOL and path == os.path.join(project, run.event.summary):
        return True
    is_library = os.path.basename(path) in joined(run.texts) or "/node_modules/" in path
    runs_check = any(next(checks(each), None) for each in run.texts)
    return bool(_OF_TESTS.search(path.removeprefix(project))) or (runs_check and not is_library)
