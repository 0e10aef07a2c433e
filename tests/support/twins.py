"""Give `doctor` one hook, in a faulty form and in its healthy twin."""

import os
from pathlib import Path

import pytest

from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, script

FILES = {
    "claude": Path(".claude/settings.json"),
    "gemini": Path(".gemini/settings.json"),
    "codex": Path(".codex/hooks.json"),
    "qwen": Path(".qwen/settings.json"),
}
HERE = '"$CLAUDE_PROJECT_DIR"'
BASH, PYTHON, NODE = (
    "#!/bin/bash\n",
    "#!/usr/bin/env python3\nimport json, os, subprocess, sys\n",
    "#!/usr/bin/env node\n",
)
NODE_INPUT = NODE + "const data = JSON.parse(require('fs').readFileSync(0, 'utf8'));\n"
PATH = BASH + "f=$(jq -r .tool_input.file_path)\n"
DENY = '"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "deny"}'
needs_dash = pytest.mark.skipif(not os.path.realpath("/bin/sh").endswith("dash"), reason="/bin/sh is not dash")


def found(event, text, agent="claude", settings=(), **options):
    """`event` may have a matcher after a space. A text that starts with `#!` is a script."""
    event, _, matcher = event.partition(" ")
    command = f'"{script("hook", text)}"' if text.startswith("#!") else text
    write(FILES[agent], {"hooks": {event: on(command, matcher=matcher or None, **options)}, **dict(settings)})
    return [each for each in diagnosed() if each["code"] != "not-trusted"]


def one(findings):
    (finding,) = findings
    return f"{finding['severity']} {finding['code']}: {finding['message']} {finding['fix']}"


def assert_twins(event, text, wrong, right, says):
    """`text` has <> for the part that differs. With `wrong` there is one finding, which has `says`."""
    finding = one(found(event, text.replace("<>", wrong)))
    assert says in finding, finding
    findings = found(event, text.replace("<>", right))
    assert findings == [], findings
