"""A hook is not blamed for the errors of the code that it checks, or for those in its payload."""

import json
import shutil

import pytest

from hookwhy.model.hooks import Kind
from tests.support.hook_files import write
from tests.support.stage import invoke, script
from tests.support.twins import BASH

pytestmark = pytest.mark.long
FAILS = "import os, unittest\nclass T(unittest.TestCase):\n  def test(self): assert not os.system('zorbrun')\n"
PASSES = "import sys, unittest\nclass T(unittest.TestCase):\n  def test(self): print('Error: bad', file=sys.stderr)\n"
UNITTEST = "python3 -m unittest"
# The event, the hook's text, and the project's files.
CHECKS = {
    "a failed test": ("PreToolUse", f"{UNITTEST} || exit 2", {"test_a.py": FAILS}),
    "a test that passes noisily": ("PreToolUse", f"{UNITTEST} || exit 2", {"test_a.py": PASSES}),
    "a test before a reply": (
        "Stop",
        f"""{UNITTEST} || echo '{{"decision": "block", "reason": "a"}}'""",
        {"test_a.py": FAILS},
    ),
    "a test script": ("PreToolUse", "bash tests/*.sh || exit 2", {"tests/a.sh": "zorbrun\n"}),
    "the code under a lint script": (
        "Stop",
        "bash tools/lint.sh; true",
        {"tools/lint.sh": "python3 -m app\n", "app.py": "import zorblib\n"},
    ),
    "the edited file": ("PostToolUse", "python3 ./*.py; true", {"edited.py": "import zorblib\n"}),
}


def tried(event, text, *options, agent="claude"):
    hook = script("hooks/gate.sh", f"{BASH}{text}\n")
    result = json.loads(invoke("try", agent, event, *options, "--json", "--", str(hook)).stdout)
    return result["hooks"][0]["findings"]


def codes(findings):
    return [each["code"] for each in findings]


@pytest.mark.parametrize("name", CHECKS)
def test_only_the_hooks_own_error_counts(project, name):
    event, text, files = CHECKS[name]
    for path, content in files.items():
        write(project / path, content)
    options = ("--tool", "Write", "--set", f"tool_input.file_path={project}/edited.py") * (event == "PostToolUse")
    assert tried(event, text, *options) == []
    assert codes(tried(event, f"zorblint\n{text}", *options)) == ["missing-program"]


def test_advice_on_an_error_is_no_admission():
    assert tried("SessionStart", "echo 'Cannot find module errors mean: run npm ci' >&2") == []
    assert codes(tried("SessionStart", "echo 'setup: Cannot find module zorb' >&2")) == ["reported-failure"]


def test_a_library_of_the_hook_is_its_own(project):
    write(project / "hooks/run_tests.sh", "zorbrun\n")
    assert codes(tried("PreToolUse", "bash hooks/run_*.sh || exit 2")) == ["missing-program"]


@pytest.mark.parametrize("crash", ["import zorblib", "assert 1 == 2"])
def test_a_crashed_test_script_is_a_failed_check(project, crash):
    write(project / "tests/smoke.py", crash)
    write(project / "tools/guard.py", crash)
    assert tried("preToolUse", "python3 tests/smoke.py", agent="copilot") == []
    assert tried("preToolUse", "python3 tools/guard.py", agent="copilot") != []
    (finding,) = tried("Stop", "python3 tests/smoke.py")
    assert finding["code"] == "failed-open" and finding["fix"].startswith("If it meant to block")


@pytest.mark.parametrize("crash", ["import zorblib", "[][1]"])
def test_a_crashed_linter_is_named(crash):
    linter = script(".venv/bin/zorblint", f"#!/usr/bin/env python3\n{crash}\n")
    (finding,) = tried("Stop", f"{linter} .")
    assert "`zorblint`" in finding["message"] + finding["fix"] and "ran under" not in finding["message"]
    (finding,) = tried("Stop", f"python3 -c '{crash}'")
    assert "crash" not in finding["message"] + finding["fix"]


def test_a_failed_test_blocks_where_exit_1_does(project):
    write(project / "test_a.py", "import zorblib\n")
    assert tried("preToolUse", UNITTEST, agent="copilot") == []
    (finding,) = tried("PreToolUse", UNITTEST)
    assert finding["code"] == "failed-open" and "exit 2" in finding["fix"]


@pytest.mark.parametrize("error", ["bash: zorb: command not found", "ModuleNotFoundError: No module named 'zorb'"])
def test_an_error_from_the_payload_is_not_the_hooks(stage, error):
    text = 'python3 -c \'import json; print(json.load(open(0))["tool_response"]["stderr"])\' >&2'
    assert tried("PostToolUse", text, "--set", f"tool_response.stderr={error}") == []
    play = stage().add(str(script("logs", f"{BASH}{text}\n")), Kind.POST_TOOL)
    play.add(str(script("fails", f"{BASH}{text}\nzorbrun\n")), Kind.POST_TOOL)
    play.fire(Kind.POST_TOOL, play.payload(Kind.POST_TOOL, tool_response={"stderr": error}))
    assert sorted(len(run.findings) for run in play.runs) == [0, 1]


@pytest.mark.parametrize(
    "text", ["Reply in this form:\n```json\n%s\n```\nKeep it short.", "What does %s do?", "Send `%s`."]
)
def test_an_example_in_context_is_no_reply(project, text):
    reply = '{"decision": "block", "reason": "no"}'
    write(project / "notes", text % reply)
    assert tried("UserPromptSubmit", "cat notes") == []
    write(project / "notes", f"Checking\n{reply}\nDone\n")
    assert codes(tried("UserPromptSubmit", "cat notes")) == ["text-around-json"]


@pytest.mark.parametrize(
    ("text", "program", "says"),
    [
        ("git diff --cached --quiet; true", "git", "outside a repository"),
        ('echo a >>"~/log"', "bash", "Write `$HOME`"),
        ("python3 -m zorblint || exit 2", "python3", "`zorblint` cannot be imported"),
        ("setopt err_exit", "bash", "a command of zsh"),
        ("""perl -e 'die "Use carton\\n"' """, "perl", "If it meant to block"),
    ],
)
def test_the_true_cause_is_named(text, program, says):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    (finding,) = tried("PreToolUse", text)
    assert says in finding["message"] + finding["fix"]
