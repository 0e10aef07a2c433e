"""The real Claude Code does the same under `hookwhy run` as without it, and the record says what happened."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.real_agents.claude_behaviours import BEHAVIOURS, REFUSE
from tests.real_agents.differential import compare, conversation, under_run
from tests.real_agents.rig import executable, on, pinned_version
from tests.support.processes import wait_for

UNDER = under_run(None)
GUARD = f"if grep -q forbidden; then {REFUSE}; fi"
SHOUT = ("mcp__echo__shout", {"text": "from the server"})
PREFIX = "CLAUDE_CODE_SHELL_PREFIX"


@pytest.fixture
def rig(make_rig):
    rig = make_rig("claude")
    rig.set_hooks({"PreToolUse": on(GUARD)})
    return rig


def with_server(rig):
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("echo_server.py"))]}
    return [SHOUT[0], "--mcp-config", str(rig.write("../mcp.json", {"mcpServers": {"echo": server}}))]


def assert_guarded(rig, **options):
    result = rig.run("touch allowed", "touch forbidden", under=UNDER, **options)
    assert [path.name for path in rig.project.iterdir() if path.is_file()] == ["allowed"], result.stderr
    assert "MK_REASON" in conversation(result)
    return result


@pytest.mark.parametrize("behaviour", BEHAVIOURS, ids=str)
def test_observing_changes_nothing(make_rig, behaviour):
    compare(make_rig, "claude", behaviour, under_run)


def test_a_session_without_hooks_is_witnessed(make_rig):
    rig = make_rig("claude")
    result = rig.run("echo hello", under=UNDER)
    assert (result.exit_code, result.stdout) == (0, "Done.\n")
    assert [event["event"] for event in rig.rows("events")] == [
        *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", "Stop", "SessionEnd")
    ]
    assert rig.rows("log") == []
    (session,) = rig.rows("sessions")
    assert (session["state"], session["cwd"]) == ("ended", str(rig.project))
    assert session["agent_version"] == pinned_version("claude")


def test_tool_calls_keep_their_shell_folder_status_and_output(make_rig):
    calls = ("mkdir sub && cd sub", "[[ $PWD == */sub ]] && echo ${BASH_VERSION:+bash} here", "echo no >&2; exit 3")
    bare, observed = make_rig("claude"), make_rig("claude")
    told = conversation(observed.run(*calls, under=UNDER))
    assert told == conversation(bare.run(*calls))
    assert "bash here" in told and "Exit code 3" in told
    assert observed.rows("log") == []


def test_an_mcp_server_works_and_is_not_taken_for_a_hook(rig):
    result = rig.run(SHOUT, under=UNDER, args=with_server(rig))
    assert "FROM THE SERVER" in conversation(result)
    assert [(run["command"], run["tool"]) for run in rig.rows("log")] == [(GUARD, SHOUT[0])]
    assert {row["name"]: row["status"] for row in rig.rows("startups")}["echo"] in ("ready", "completed")


@pytest.mark.parametrize("inner_under", [[], UNDER], ids=["bare inside", "run inside"])
@pytest.mark.parametrize("starter", ["tool call", "hook"])
def test_an_agent_started_from_inside_another(rig, starter, inner_under):
    """From a hook, the inner agent inherits both of the variables that mark one."""
    inner = shlex.join([*inner_under, str(executable("claude")), *rig.args, *with_server(rig)])
    start = f'[ -n "$INNER" ] || INNER=1 ANTHROPIC_API_KEY=dummy {inner} </dev/null >/dev/null 2>&1'
    calls = ["touch allowed", "touch forbidden", SHOUT]
    if starter == "hook":
        rig.set_hooks({"PreToolUse": on(GUARD), "UserPromptSubmit": on(start, timeout=100)})
    else:
        calls.insert(0, str(rig.write("../inner.sh", start, 0o755)))
    result = rig.run(*calls, under=UNDER)
    assert [path.name for path in rig.project.iterdir() if path.is_file()] == ["allowed"]
    assert any("FROM THE SERVER" in request for request in result.model_requests)
    runs = [run for run in rig.rows("log") if run["event"] != "UserPromptSubmit"]
    assert {run["command"] for run in runs} == {GUARD}
    assert [run["effect"] for run in runs[-3:]] == ["proceeded", "blocked", "proceeded"]
    assert len(runs) == (3 if starter == "hook" else 4)
    assert len(rig.rows("sessions")) == 2


@pytest.mark.parametrize("where", ["environment", "user", "project"])
def test_a_prefix_of_the_users_still_gets_every_command(rig, where):
    prefix = rig.write("../my prefix", '#!/bin/bash\nprintf "%s\\0" "$1" >>~/seen\nexec bash -c "$1"\n', 0o755)
    if where == "environment":
        rig.env[PREFIX] = str(prefix)
    elif where == "user":
        rig.set_hooks({"PreToolUse": on(GUARD)}, env={PREFIX: str(prefix)})
    else:
        rig.write(".claude/settings.json", {"env": {PREFIX: str(prefix)}})
    assert_guarded(rig, args=with_server(rig))
    seen = (rig.home / "seen").read_text().split("\0")[:-1]
    kinds = [
        "hook" if text == GUARD else "server" if "echo_server" in text else "touch allowed" in text for text in seen
    ]
    assert kinds == ["server", "hook", True, "hook"]
    assert [run["effect"] for run in rig.rows("log")] == ["proceeded", "blocked"]


def test_rules_that_are_relative_to_the_users_settings_file_still_hold(rig):
    secret = rig.write("conf/secret.txt", "MK_SECRET")
    own = rig.write("conf/own.json", {"permissions": {"deny": ["Read(/secret.txt)"]}})
    result = rig.run(("Read", {"file_path": str(secret)}), "true", under=UNDER, args=["--settings", own])
    assert "MK_SECRET" not in conversation(result)
    assert [run["tool"] for run in rig.rows("log")] == ["Bash"]


@pytest.mark.parametrize(
    "words", [["mcp", "list"], ["logs", "nothing"], ["--version"], ["--settings", "gone.json", "-p", "x"]]
)
def test_other_uses_of_the_program_are_unchanged(rig, words):
    bare, observed = (rig.execute([*under, executable("claude"), *words]) for under in ([], UNDER))
    assert (observed.exit_code, observed.stdout) == (bare.exit_code, bare.stdout)
    assert bare.stderr in observed.stderr


def test_a_prompt_after_a_double_dash_stays_a_prompt(rig):
    rig.args = ["-p"]
    result = rig.run(under=UNDER, args=["--", "--settings is a flag"])
    assert "--settings is a flag" in conversation(result)
    assert "UserPromptSubmit" in [event["event"] for event in rig.rows("events")]


def test_worktrees_still_work(rig):
    rig.execute(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "a"])
    result = rig.run("pwd", under=UNDER, args=["--worktree", "fix"])
    assert "worktrees/fix" in conversation(result)


def test_the_guard_holds_where_nothing_can_be_recorded(rig):
    rig.env["HOOKWHY_HOME"] = str(rig.write("../a file", "") / "hookwhy")
    assert assert_guarded(rig).exit_code == 0


def test_the_guard_holds_when_the_data_is_deleted_in_mid_session(rig):
    rig.set_hooks({"PreToolUse": on(GUARD), "UserPromptSubmit": on('rm -rf "$HOOKWHY_HOME"; exit 0')})
    assert assert_guarded(rig).exit_code == 0


def test_a_background_session_is_recorded_after_run_has_returned(rig):
    trusted = {"projects": {str(rig.project): {"hasTrustDialogAccepted": True}}}
    welcomed = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
    rig.write(rig.config / ".claude.json", welcomed | trusted)
    own = rig.write("../own.json", {"hooks": {"UserPromptSubmit": on(REFUSE)}})
    rig.args = ["--bg", "Do the task", "--settings", own]
    try:
        result = rig.run(under=UNDER)
        assert result.exit_code == 0, result.stderr
        wait_for(lambda: [run["effect"] for run in rig.rows("log")] == ["blocked"])
    finally:
        rig.execute([executable("claude"), "daemon", "stop", "--any"])
