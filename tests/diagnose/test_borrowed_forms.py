"""Values and replies that are right somewhere else: in another agent, in a shell, or in a smaller range."""

from pathlib import Path

import pytest

from tests.support.hook_files import load, write
from tests.support.stage import invoke, script
from tests.support.twins import BASH, DENY, found, one


def test_gemini_runs_a_plugin_handler_as_a_command():
    assert found("BeforeTool", "true", "gemini", type="plugin") == []
    assert '"type": "command"' in load("gemini").entries[0].unseen
    assert "invalid-settings" in one(found("BeforeTool", "true", "gemini", type="runtime"))


@pytest.mark.parametrize("form", [int, str])
def test_a_timeout_beyond_geminis_timer(form):
    assert "killed after 1 ms" in one(found("BeforeTool", "true", "gemini", timeout=form(2**31)))
    assert found("BeforeTool", "true", "gemini", timeout=form(2**31 - 1)) == []


@pytest.mark.parametrize(("agent", "event"), [("claude", "PreToolUse"), ("gemini", "BeforeTool")])
def test_cancel_is_a_refusal(agent, event):
    assert '"deny"' in one(found(event, """grep -q rm && echo '{"cancel": true}'; exit 0""", agent))
    assert found(event, """grep -q rm && echo '{"cancel": false}'; exit 0""", agent) == []


def test_a_script_that_is_only_named_after_another_agent():
    text = BASH + f"if grep -q rm; then echo '{{{DENY}}}'; fi\n"
    assert "wrong-reply-shape" in one(found("BeforeTool", str(script("claude.sh", text)), "gemini"))
    assert (
        found("BeforeTool", str(script("claude.sh", text.replace("grep -q rm", '[ "$1" = claude ]'))), "gemini") == []
    )


@pytest.mark.parametrize(("key", "heading"), [("windows", "? unknown"), ("linux", "· proceeded")])
def test_try_does_not_pass_a_copilot_guard_for_another_system(user_home, key, heading):
    hooks = {"preToolUse": [{"type": "command", key: "true"} | ({"osx": "true"} if key == "linux" else {})]}
    write(user_home / ".copilot/hooks/a.json", {"version": 1, "hooks": hooks})
    assert invoke("try", "copilot", "preToolUse").stdout.startswith(heading)


@pytest.mark.parametrize("rule", ["Bash (git *)", "Bash(git *) ", "Bash(git *", "*", "*(git *)"])
def test_a_condition_that_is_nearly_a_rule(rule):
    assert "never runs" in one(found("PreToolUse", "true", **{"if": rule}))
    assert found("PreToolUse", "true", **{"if": "Bash(git *)"}) == []


def test_the_fix_for_a_comma_keeps_each_alternative():
    assert "`Edit.*|Bash`" in one(found("PreToolUse Edit.*, Bash", "true"))
    assert found("PreToolUse Edit.*|Bash", "true") == []


def test_a_variable_in_the_settings_env(user_home):
    script(Path(user_home, "a.sh"), BASH)
    told = one(found("Stop", '"$TOOLS/a.sh"', settings={"env": {"TOOLS": "$HOME"}}))
    assert 'does not expand `$HOME` in "env"' in told
    assert found("Stop", '"$TOOLS/a.sh"', settings={"env": {"TOOLS": str(user_home)}}) == []


@pytest.mark.parametrize(
    ("command", "options", "fix"),
    [
        ('"${env:HOME}/guard.sh"', {}, "Write `${HOME}`."),
        ("sh", {"args": ["${env:HOME}/guard.sh"]}, 'in "command", with `${HOME}`.'),
        ("sh", {"args": ["${HOOK_DIR}/guard.sh"]}, 'like this: `"${CLAUDE_PROJECT_DIR}/…"`.'),
    ],
)
def test_a_variable_that_no_shell_would_fill_in(user_home, command, options, fix):
    script(user_home / "guard.sh", BASH)
    assert one(found("PreToolUse", command, **options)).endswith(fix)
    assert found("PreToolUse", '"${HOME}/guard.sh"') == []
