"""Hooks of one line, as they are copied from examples, each beside the same line corrected."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.support.stage import invoke

PATH = r"""sed 's/.*"file_path": *"\([^"]*\)".*/\1/'"""
TESTS = "echo '1 failed, 2 passed in 0.1s'; false"
CODE = f"{sys.executable} -c "


def findings(event, command):
    settings, edited = Path(".claude/settings.json"), Path("my notes.md").absolute()
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}))
    edited.touch()
    options = ["--tool", "Write", "--set", f"tool_input.file_path={edited}"] * (event == "PostToolUse")
    (hook,) = json.loads(invoke("try", "claude", event, "--json", *options).stdout)["hooks"]
    return [f"{each['code']} {each['message']} {each['fix']}" for each in hook["findings"]]


@pytest.mark.parametrize(
    ("event", "faulty", "says", "corrected"),
    [
        ("PostToolUse", f"{PATH} | xargs cat", "at its space", f"{PATH} | xargs -I{{}} cat {{}}"),
        ("PostToolUse", f"cat $({PATH})", "at its space", f'cat "$({PATH})"'),
        ("PostToolUse", "echo 'a.py:1: bad'; exit 2", "objected, and not why", "echo 'a.py:1: bad' >&2; exit 2"),
        ("Stop", TESTS, "If it meant to block, exit 2", f"({TESTS}) >&2 || exit 2"),
        ("PostToolUse", TESTS, "which the model did not get", f"({TESTS}) >&2 || exit 2"),
        ("PreToolUse", "timeout 0.01 sleep 60", "the time has run out", "timeout 60 true"),
        ("PreToolUse", CODE + '"dict(a=1).get("a")"', "the shell removes", CODE + "\"dict(a=1).get('a')\""),
    ],
    ids=["xargs", "unquoted", "report", "tests at the end", "tests after a tool", "timeout", "quotes"],
)
def test_the_cause_is_named_and_its_fix_ends_it(event, faulty, says, corrected):
    (finding,) = findings(event, faulty)
    assert says in finding
    assert findings(event, corrected) == []


@pytest.mark.skipif(os.path.basename(os.path.realpath("/bin/sh")) != "dash", reason="needs dash as /bin/sh")
def test_an_error_of_dash_is_not_taken_for_a_note_to_the_user():
    assert "cannot create" in findings("SessionStart", "echo a >> $NO_SUCH_NAME")[0]
    assert findings("SessionStart", "echo 'Three tasks are open' >&2; exit 2") == []
