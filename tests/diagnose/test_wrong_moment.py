"""Hooks that look too early or too late, that never end, or that are sent to a folder which is not there."""

from pathlib import Path

import pytest

from tests.support.hook_files import write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, HERE, PATH, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
REFUSE = "; then echo 'Not that' >&2; exit 2; fi\n"
LOOP = "while true; do\n  for n in 1 2; do date >>log; done\n  %s\ndone"

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "a key that is kept": (
        "PreToolUse Write",
        PATH + 'if grep -q "PRIVATE KEY" "$f"; then echo "Do not <> a key" >&2; exit 2; fi',
        "add",
        "overwrite",
        "on disk",
    ),
    "a secret on disk": ("PreToolUse Write", PATH + 'if grep -q <> "$f"' + REFUSE, "password", "@generated", "on disk"),
    "no break": (
        "SessionStart",
        BASH + "[ -f off ] && exit 0\n" + LOOP % "<>",
        "sleep 1",
        "sleep 1 || break",
        "no way",
    ),
    "a loop in front": ("SessionStart", BASH + LOOP % "sleep 1" + "<>\nexit 0", "", " >log 2>&1 &", "no way out"),
    "a loop under set -e": ("SessionStart", BASH + "set -<>\n" + LOOP % "sleep 1", "u", "e", "no way out"),
    "a failure after a success": (
        "PostToolUse",
        PYTHON + "open('log', 'a').write(str(json.load(sys.stdin)['tool_response'].get('<>')))\n",
        "is_error",
        "stderr",
        "PostToolUseFailure",
    ),
}


def for_copilot(event, text):
    hooks = {event: [{"type": "command", "bash": str(script("hook", BASH + text))}]}
    write(Path(".github/hooks/hooks.json"), {"version": 1, "hooks": hooks})
    return [each for each in diagnosed() if each["code"] != "not-trusted"]


@pytest.mark.parametrize("name", TWINS)
def test_only_the_fault_is_reported(name):
    assert_twins(*TWINS[name])


def test_copilot_has_another_event_for_a_failed_call():
    text = 'if [ "$(jq -r .toolResult.resultType)" = "%s" ]; then date >>log; fi\n'
    assert "postToolUseFailure" in one(for_copilot("postToolUse", text % "failure"))
    assert for_copilot("postToolUse", text % "success") == []
    assert for_copilot("postToolUse", text.replace("then", "then exit 0; else") % "failure") == []


def test_a_check_comes_too_late_where_the_end_of_a_session_shows_nothing():
    text = "npm test >/dev/null || exit 1\n"
    assert found("SessionEnd", BASH + text) == []
    assert "agentStop" in one(for_copilot("sessionEnd", text))
    assert for_copilot("sessionEnd", "npm test >log\n") == []
    assert for_copilot("sessionEnd", text.replace("test", "run lint --fix")) == []


@pytest.mark.parametrize(
    ("option", "says"), [("--directory ", "reads as a block"), ("--project=", "warning missing-script")]
)
def test_a_folder_that_uv_is_sent_to(project, option, says):
    command = f"{script('uv', BASH)} run {option}{HERE}/tools guard --directory other"
    assert says in one(found("PreToolUse", command))
    (project / "tools").mkdir()
    assert found("PreToolUse", command) == []
