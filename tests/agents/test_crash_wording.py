"""Tell a program's failure from a deliberate exit by what it printed."""

import pytest

from hookwhy.agents.claude.reply_issues import not_shown
from hookwhy.model.hooks import Outcome, RunStatus
from hookwhy.util.messages import sounds_like_crash


@pytest.mark.parametrize(
    ("stderr", "crashed"),
    [
        ("cannot read rules: No such file or directory at /my hooks/guard.pl line 4.\n", True),
        ("Can't open 'r' for reading: 'No such file or directory' at guard.pl line 1\n", True),
        ("rules: No such file or directory at guard.pl line 4, <STDIN> line 1.\n", True),
        ("Undefined subroutine &main::check called at guard.pl line 9.\n", True),
        ("Not on this branch at guard.pl line 4.\n", False),
        ("No such file or directory at guard.pl line 4.\nNot on this branch\n", False),
        ("The tests fail:\nNo such file or directory at t/a.t line 4.\n", False),
    ],
)
def test_perl_dies_with_the_number_of_the_last_error(stderr, crashed):
    assert sounds_like_crash(stderr) is crashed


@pytest.mark.parametrize(("stderr", "fix"), [("", "End the script with `exit 0`"), ("KeyError: 'x'", "Fix the error")])
def test_a_status_line_that_crashed_is_not_told_to_hide_it(stderr, fix):
    (issue,) = not_shown("StatusLine", Outcome(RunStatus.EXITED, exit_code=1, stdout="main", stderr=stderr))
    assert issue.fix.startswith(fix)


GO_PANIC = "panic: assignment to entry in nil map\n\ngoroutine 1 [running]:\nmain.main()\n\t/p/g.go:3 +0x1d\n"
NO_SCRIPT = "/p/.venv/bin/python: can't open file '/p/no.py': [Errno 2] No such file or directory\n"


@pytest.mark.parametrize(
    ("stderr", "crashed"),
    [
        (GO_PANIC, True),
        ("fatal error: all goroutines are asleep - deadlock!\n\ngoroutine 1 [chan receive]:\n", True),
        ("flag provided but not defined: -x\nUsage of ./guard:\n", True),
        ("error: unrecognized subcommand 'a'\n\nUsage: b <COMMAND>\n\nFor more information, try '--help'.\n", True),
        ("Usage: guard [OPTIONS]\nTry 'guard --help' for help.\n\nError: No such command 'pre'.\n", True),
        ("error: Project directory `/p/hooks` does not exist\n", True),
        ("error: No environment file found at: .env\n", True),
        (f"Using CPython 3.11.7\nwarning: No `requires-python` value found in the workspace.\n{NO_SCRIPT}", True),
        ('[error] No parser could be inferred for file "/p/a.xyz".\n', True),
        ("\nOops! Something went wrong! :(\n\nESLint: 10.17.0\n", True),
        ("ruff failed\n  Cause: Failed to parse /p/ruff.toml\n", True),
        ("Makefile:2: *** missing separator.  Stop.\n", True),
        ("make: zorb: No such file or directory\nmake: *** [Makefile:1: lint] Error 127\n", True),
        ("make: *** [Makefile:1: lint] Error 1\n", False),
        ("lstat /p/main.go: no such file or directory\n", True),
        ("*.sh: *.sh: openBinaryFile: does not exist (No such file or directory)\n", True),
        ("ls: cannot access 'plan.md': No such file or directory\n", True),
        ("ls: cannot access 'plan.md': No such file or directory\nWrite a plan first\n", False),
        ("warning: Failed to parse `pyproject.toml`:\n  TOML\n\nerror: Failed to parse: pyproject.toml\n", True),
        ("[error] a.js: SyntaxError: Unexpected token (2:1)\n", False),
        ("ruff failed\nF401 `os` imported but unused\n", False),
        ("panic: is not allowed in library code\n", False),
        (f"{GO_PANIC}FAIL\texample/a\t0.1s\n", False),
        (f"The tests fail:\n{GO_PANIC}", False),
        ("Usage: git commit -m TYPE: TEXT\n", False),
        ("error: the branch is protected\n", False),
        ("warning: this is main\nNot on this branch\n", False),
    ],
)
def test_compiled_hooks_and_runners_fail_with_the_status_that_blocks(stderr, crashed):
    assert sounds_like_crash(stderr) is crashed
