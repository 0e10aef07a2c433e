"""A replay runs the hook that the agent would run today, with the variables that it would give it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.hook_files import on, write
from tests.support.plugins import GUARD, install_plugin, write_plugin
from tests.support.recording import payload

REFUSES = "echo No >&2; exit 2"


def record(recorder, command, root=None, about="ls", **outcome):
    recorder.at += 5_000_000
    env = {"CLAUDE_PLUGIN_ROOT": str(root)} if root else None
    seen = recorder.run(payload(command=about), command, env=env, **outcome)
    recorder.store()
    return seen.id


def test_a_plugin_gets_the_settings_env_and_its_options(run, recorder):
    options = {"kit@shop": {"options": {"strict_mode": True}}}
    script = 'echo "$POLICY $CLAUDE_PLUGIN_OPTION_STRICT_MODE ${CLAUDE_PLUGIN_DATA##*/}"'
    root = install_plugin(script, env={"POLICY": "strict"}, pluginConfigs=options)
    (row,) = run("replay", record(recorder, GUARD, root), "-y", "--json").rows
    assert row["after"]["stdout"] == "strict true kit-shop\n"


def test_after_an_update_the_installed_version_runs(run, recorder):
    original = record(recorder, GUARD, install_plugin(REFUSES), exit_code=2, stderr="No\n")
    run("replay", original, "--check", "-y")
    install_plugin("exit 0", "2.0.0")
    (row,) = run("replay", original, "--check", "-y", "--json", code=1).rows
    assert row["change"] == "no longer blocked" and "2.0.0" in row["notes"][0]


def test_a_plugin_that_is_switched_off_no_longer_blocks(run, recorder):
    original = record(recorder, GUARD, install_plugin(REFUSES), exit_code=2, stderr="No\n")
    install_plugin(REFUSES, enabledPlugins={"kit@shop": False})
    (row,) = run("replay", original, "--check", "-y", "--json", code=1).rows
    assert row["change"] == "no longer blocked" and "switched off" in row["notes"][0]


def test_a_users_bundle_runs_against_the_authors_checkout(run, recorder, scratch, monkeypatch):
    original = record(recorder, GUARD, install_plugin(REFUSES), exit_code=2, stderr="No\n")
    run("export", original, "--include-bodies", "-o", bundle := scratch / "report.zip")
    checkout = write_plugin(scratch / "checkout", 'echo "$CLAUDE_PLUGIN_ROOT"', "1.1.0")
    (named,) = run("replay", "--from", bundle, "--plugin", checkout, "-y", "--json").rows
    monkeypatch.chdir(checkout)
    (here,) = run("replay", "--from", bundle, "-y", "--json").rows
    for row in (named, here):
        assert (row["change"], row["after"]["stdout"]) == ("no longer blocked", f"{checkout}\n")


def test_an_added_guard_is_judged_with_the_others(run, recorder, settings, script):
    settings(first := script("first.sh", "! grep -q forbidden || exit 2"))
    record(recorder, first, about="touch forbidden", exit_code=2)
    record(recorder, first, about="touch risky")
    added = script("added.sh", "! grep -q risky || exit 2")
    rows = run("replay", "event:pre_tool", "--command", added, "-y", "--json").rows
    assert [row["change"] for row in rows] == ["unchanged", "newly blocked"]
    assert [row["differences"] for row in rows] == [[], ["effect"]]


def test_check_fails_when_a_hook_that_worked_crashes(run, recorder, script):
    original = record(recorder, script("log.sh", "exit 0"))
    run("replay", original, "--check", "-y")
    script("log.sh", "no-such-program")
    assert run("replay", original, "--check", "-y", "--json", code=1).rows[0]["change"] == "now crashing"


def test_agent_code_gives_its_context_to_a_tried_hook(run):
    hook = 'test -n "$AGENT_CODE_HOOK_CONTEXT"'
    run("try", "agent-code", "pre_tool_use", "--expect", "proceeded", "--", hook)


@pytest.fixture
def policy_server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["tool_input"]["command"]
            decision = {"permissionDecision": "deny", "permissionDecisionReason": f"{self.headers['Team']}: {asked}"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/check"
        server.shutdown()


def test_try_replay_and_test_call_an_http_hook(run, recorder, project, policy_server):
    hook = {"type": "http", "url": policy_server, "headers": {"Team": "$TEAM"}, "allowedEnvVars": ["TEAM"]}
    write(project / ".claude/settings.json", {"hooks": {"PreToolUse": on("true")}})
    original = record(recorder, "true")
    (row,) = run("replay", original, "--command", policy_server, "-y", "--json").rows
    assert (row["change"], row["after"]["reason"]) == ("newly blocked", "None: ls")
    write(project / ".claude/settings.json", {"env": {"TEAM": "web"}, "hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    run("try", "claude", "PreToolUse", "--expect", "blocked")
    case = "{event: pre_tool, input: git push, expect: {effect: blocked, reason: 'web: git push'}}"
    write(project / "hookwhy-tests.yaml", f"agent: claude\ncases: [{case}]\n")
    run("test")


@pytest.mark.parametrize("command", ["sh guard.sh", 'sh "$CLAUDE_PROJECT_DIR/guard.sh"', GUARD])
def test_a_script_that_is_found_only_in_the_checkout_confirms_nothing(run, recorder, scratch, monkeypatch, command):
    original = record(recorder, GUARD, install_plugin(REFUSES), exit_code=127)
    run("export", original, "--include-bodies", "-o", bundle := scratch / "report.zip")
    monkeypatch.chdir(checkout := write_plugin(scratch / "checkout", REFUSES))
    write(checkout / "hooks/hooks.json", {"hooks": {"PreToolUse": on(command)}})
    write(checkout / "hookwhy-tests.yaml", "cases: [{agent: claude, event: pre_tool, expect: blocked}]")
    is_broken, fix = command != GUARD, 'Write `"${CLAUDE_PLUGIN_ROOT}/guard.sh"`'
    (row,) = run("replay", "--from", bundle, "-y", "--json").rows
    assert row["change"] == ("skipped" if is_broken else "newly blocked")
    (case,) = run("test", "--json", code=int(is_broken)).rows
    said = (row["skip_reason"] or "", " ".join(case["failures"]), run("try", "claude", "pre_tool").said)
    assert [fix in each for each in said] == [is_broken] * 3


@pytest.mark.parametrize(("matcher", "change"), [("Bash", "newly blocked"), ("Edit", "unchanged")])
def test_a_command_taken_from_the_settings_must_still_be_picked(run, recorder, settings, matcher, change):
    command = f"TOKEN=ghp_{'a1B2c3D4e5' * 3}f6G7h8; exit 2"
    settings(("Bash", {"command": command}))
    original = record(recorder, command, exit_code=1)
    settings((matcher, {"command": command}))
    assert run("replay", original, "-y", "--json").rows[0]["change"] == change
