"""A script is judged with what the code around it does to its output and its exit status."""

import pytest

from tests.support.stage import script
from tests.support.twins import BASH, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
GUARD = "PreToolUse Bash"
FAILS = "if grep -q rm; then echo 'Blocked: rm' >&2; exit 1; fi"
REMINDS = PYTHON + "print('Remember to add a migration')\n"
TO_CONTEXT = """jq -Rs '{hookSpecificOutput: {hookEventName: "PostToolUse", additionalContext: .}}'"""
REPLY = "print(json.dumps({'hookSpecificOutput': {'hookEventName': 'PreToolUse', 'permissionDecision': %s}}))"
CODE = PYTHON + "c = json.load(sys.stdin)['tool_input']['command']\n"

# The event, the script, a command with <> for it that leaves its fault, one that does not, and the finding's code.
CALLS = {
    "an if": (GUARD, BASH + FAILS, "if ! <>; then exit 1; fi", "if ! <>; then exit 2; fi", "wrong-exit-code"),
    "a block": (GUARD, BASH + FAILS, "<> || true", "<> || { echo See >&2; exit 2; }", "wrong-exit-code"),
    "its status": (GUARD, BASH + FAILS, "<>; exit $?", "<>; [ $? = 0 ] || exit 2", "wrong-exit-code"),
    "a pipe": ("PostToolUse", REMINDS, "<> | head", f"<> | {TO_CONTEXT}", "text-goes-nowhere"),
    "a file": ("PostToolUse", REMINDS, "<> 2>>notes", "<> >>notes", "text-goes-nowhere"),
}
# The hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "a subshell": (BASH + f"( {FAILS} ) <>\n", "", "|| exit 2", "exits 1"),
    "a trap": (BASH + f"end() {{ [ $? = 0 ] || exit <>; }}\ntrap end EXIT\n{FAILS}\n", "1", "2", "exits 1"),
    "a handler": (
        CODE + "try:\n  if 'rm' in c:\n    print('Blocked: rm', file=sys.stderr)\n    sys.exit(1)\n"
        "except <>:\n  sys.exit(2)\n",
        "OSError",
        "SystemExit",
        "exits 1",
    ),
    "a list of approved calls": (
        CODE + f"if c <> ('ls', 'pwd'):\n  {REPLY % repr('ask')}\n  sys.exit()\n{REPLY % repr('allow')}\n",
        "in",
        "not in",
        "approves every call",
    ),
    "a choice between two decisions": (
        CODE + REPLY % "'allow' if len(c) < 3 else <>",
        "'deny'",
        "'ask'",
        "approves every call",
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_caller_decides(name):
    event, text, wrong, right, code = CALLS[name]
    path = str(script("inner", text))
    assert code in one(found(event, wrong.replace("<>", path)))
    assert found(event, right.replace("<>", path)) == []


@pytest.mark.parametrize("name", TWINS)
def test_only_the_fault_is_reported(name):
    assert_twins(GUARD, *TWINS[name])


def test_a_report_may_go_to_a_log():
    assert_twins("Stop", BASH + "<>\nnpm test | tail\n", "", "exec >>log", "never gets its report")


def test_a_guard_may_search_every_value():
    text = PYTHON + "args = json.load(sys.stdin)['tool_input']\nif args.get('content') or <>:\n  sys.exit(2)\n"
    assert_twins("PreToolUse Write|Edit", text, "False", "'key' in args.values()", "never sees the text")
