"""The real agents under `hookwhy install`: what it must record, and what it must never change."""

import json
import shutil
import sys

import pytest

from tests.real_agents import codex_server, echo_server
from tests.real_agents.claude_behaviours import BEHAVIOURS
from tests.real_agents.differential import compare
from tests.real_agents.rig import PRE_TOOL, WITH_COMMAND_HOOKS, on
from tests.support.installation import copy_of_hookwhy
from tests.support.processes import HOOKWHY

GUARD = "if grep -q forbidden; then echo 'not that one' >&2; exit 2; fi"


def guarded(make_rig, agent, **options):
    rig = make_rig(agent, **options)
    rig.set_hooks({PRE_TOOL[agent]: on(GUARD)})
    return rig


def made(rig, **options):
    """Which of two commands got through. The guard is against the second."""
    result = rig.run("touch allowed", "touch forbidden", **options)
    assert result.exit_code == 0, result.stdout + result.stderr
    files = [file for file in (rig.project / "allowed", rig.project / "forbidden") if file.exists()]
    for file in files:
        file.unlink()
    return [file.name for file in files]


def recorded(rig):
    return [(run["command"], run["effect"]) for run in rig.rows("log")]


def pre_tool_events(rig):
    return len([event for event in rig.rows("events") if event["kind"] == "pre_tool"])


ONCE = [(GUARD, "proceeded"), (GUARD, "blocked")]


@pytest.mark.parametrize("behaviour", BEHAVIOURS, ids=str)
def test_an_install_changes_nothing_that_claude_does(make_rig, behaviour):
    def attach(rig):
        rig.hookwhy("install", "claude", "--user", "--yes")
        return []

    compare(make_rig, "claude", behaviour, attach)


@pytest.mark.parametrize("agent", WITH_COMMAND_HOOKS)
def test_run_on_top_of_installs_in_both_scopes_records_nothing_twice(make_rig, agent):
    rig = guarded(make_rig, agent, project="my prôject's")
    if agent == "codex":
        codex_server.trust_project(rig)
    rig.hookwhy("install", agent, "--user", "--yes")
    rig.hookwhy("install", agent, "--yes")
    assert made(rig, under=[HOOKWHY, "run", "--"]) == ["allowed"]
    assert (recorded(rig), pre_tool_events(rig), len(rig.rows("sessions"))) == (ONCE, 2, 1)


@pytest.mark.parametrize("agent", WITH_COMMAND_HOOKS)
def test_guards_outlive_hookwhy_and_an_upgrade_repairs_the_launcher(make_rig, agent):
    rig = guarded(make_rig, agent)
    original, old = rig.settings.read_bytes(), copy_of_hookwhy(rig.folder / "old")
    assert rig.execute([*old, "install", agent, "--user", "--yes"]).exit_code == 0
    attached = rig.settings.read_bytes()
    shutil.rmtree(rig.folder / "old")
    shutil.rmtree(rig.env["HOOKWHY_HOME"], ignore_errors=True)
    assert made(rig) == ["allowed"]
    assert ("exited with code 2" if agent == "copilot" else "not that one") in rig.model.requests[-1]
    assert "not recording since" in rig.hookwhy("status", check=False).stdout

    rig.hookwhy("install", agent, "--user", "--yes")
    assert rig.settings.read_bytes() == attached
    assert (made(rig), recorded(rig)) == (["allowed"], ONCE)

    rig.hookwhy("collect", "--stop")
    shutil.rmtree(rig.env["HOOKWHY_HOME"])
    rig.hookwhy("uninstall", "--all", "--yes")
    assert rig.settings.read_bytes() == original

    rig.settings.write_bytes(attached)  # as a session that was started before the uninstall has them
    assert (made(rig), recorded(rig)) == (["allowed"], [])


@pytest.mark.parametrize("agent", WITH_COMMAND_HOOKS)
def test_witness_only_records_events_and_no_hooks(make_rig, agent):
    rig = guarded(make_rig, agent)
    rig.hookwhy("install", agent, "--user", "--yes", "--witness-only")
    assert (made(rig), pre_tool_events(rig)) == (["allowed"], 2)
    assert [run for run in rig.rows("log") if not run.get("imported")] == []


def test_claude_from_an_ide_with_a_minimal_path_has_its_hooks_and_servers_recorded(make_rig):
    rig = guarded(make_rig, "claude")
    server = {"command": sys.executable, "args": [echo_server.__file__]}
    rig.write(".mcp.json", {"mcpServers": {"echo": server}})
    rig.write(".claude/settings.local.json", {"enableAllProjectMcpServers": True})
    rig.hookwhy("install", "claude", "--yes")
    (tools := rig.folder / "bin").mkdir()
    for name in ("grep", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    as_from_an_ide = ["/usr/bin/env", "-u", "HOOKWHY_HOME", f"PATH={tools}"]
    calls = ["touch forbidden", ("mcp__echo__shout", {"text": "from the server"})]
    result = rig.run(*calls, under=as_from_an_ide, args=["--allowedTools", "mcp__echo__shout"])
    assert "FROM THE SERVER" in result.model_requests[-1]
    assert recorded(rig) == ONCE[::-1]
    (startup,) = rig.rows("startups")
    assert "echo" in startup["name"] and startup["status"] in ("ready", "completed")


@pytest.mark.parametrize("under", [(), (HOOKWHY, "run", "--")], ids=["alone", "under run"])
def test_claude_still_sends_everything_through_the_users_own_prefix(make_rig, under):
    rig = make_rig("claude")
    seen = rig.folder / "seen"
    mine = rig.write("mine", f'#!/bin/sh\nprintf "%s\\n" "$1" >>{seen}\nexec bash -c "$1"\n', 0o755)
    rig.set_hooks({"PreToolUse": on(GUARD)}, env={"CLAUDE_CODE_SHELL_PREFIX": str(mine)})
    rig.hookwhy("install", "claude", "--yes")
    assert (made(rig, under=under), recorded(rig)) == (["allowed"], ONCE)
    assert (seen.read_text().count(GUARD), seen.read_text().count("touch allowed")) == (2, 1)


def test_gemini_runs_no_disabled_hook_and_no_hook_twice(make_rig):
    rig = make_rig("gemini")
    off, both = "echo off >>ran", "echo both >>ran"
    rig.set_hooks({"BeforeTool": on(off, both, GUARD)})
    rig.write(".gemini/settings.json", {"hooks": {"BeforeTool": on(both)}, "hooksConfig": {"disabled": [off]}})
    rig.hookwhy("install", "gemini", "--user", "--yes")
    rig.hookwhy("install", "gemini", "--yes")
    assert (made(rig), recorded(rig)) == (["allowed"], ONCE)
    assert (rig.project / "ran").read_text() == "both\nboth\n"


@pytest.mark.parametrize("file", ["hooks.json", "config.toml"])
def test_codex_approvals_are_as_install_and_status_say(make_rig, file):
    def waiting():
        listed = codex_server.list_hooks(rig)
        assert listed["warnings"] == listed["errors"] == []
        return [hook for hook in listed["hooks"] if hook["trustStatus"] != "trusted"]

    rig = guarded(make_rig, "codex")
    config = rig.config / "config.toml"
    if file == "config.toml":
        rig.settings.unlink()
        table = f'\n[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = {json.dumps(GUARD)}\n'
        config.write_text(config.read_text() + table)
    rig.args.remove("--dangerously-bypass-hook-trust")
    codex_server.approve(rig, [guard := waiting()[0]])

    assert "1 hook of yours will stay off" in rig.hookwhy("install", "codex", "--user", "--yes").stderr
    assert f"{len(waiting())} hooks off until approved" in rig.hookwhy("status", check=False).stdout
    assert made(rig) == ["allowed", "forbidden"]

    assert "stay off" not in rig.hookwhy("uninstall", "codex", "--user", "--yes").stderr
    assert waiting() == []

    rig.hookwhy("install", "codex", "--user", "--yes")
    wrapped = next(hook for hook in waiting() if hook["key"] == guard["key"])
    config.write_text(config.read_text().replace(guard["currentHash"], wrapped["currentHash"]))
    codex_server.approve(rig, waiting())
    assert "approved" not in rig.hookwhy("status").stdout
    assert (made(rig), recorded(rig)) == (["allowed"], ONCE)

    assert "1 hook of yours will stay off" in rig.hookwhy("uninstall", "codex", "--user", "--yes").stderr
    assert [hook["key"] for hook in waiting()] == [guard["key"]]


def test_claude_attached_from_a_subfolder_is_recorded_there_and_at_the_root(make_rig):
    rig = guarded(make_rig, "claude")
    root, rig.project = rig.project, rig.write("packages/one/README", "").parent
    rig.hookwhy("install", "claude", "--yes")
    assert made(rig) == ["allowed"]
    rig.project = root
    assert (made(rig), recorded(rig)) == (["allowed"], ONCE * 2)


@pytest.mark.parametrize("how", ["install", "run"])
@pytest.mark.parametrize(("agent", "program"), [("qwen", "powershell"), ("claude", "pwsh")])
def test_a_hook_for_powershell_gets_its_own_text_and_is_not_called_silent(make_rig, agent, program, how):
    rig = make_rig(agent)
    stand_in = rig.write(f"../bin/{program}", '#!/bin/sh\nfor last; do :; done\nprintf %s "$last" >given\n', 0o755)
    rig.env["PATH"] += f":{stand_in.parent}"
    rig.set_hooks({"Stop": on("Write-Output done", shell="powershell")})
    if how == "install":
        rig.hookwhy("install", agent, "--user", "--yes")
    rig.run(under=[HOOKWHY, "run", "--"] * (how == "run"))
    assert (rig.project / "given").read_text().split("\n")[0] == "Write-Output done"
    (hook,) = rig.rows("hooks")
    assert hook["runs"] == 1 if agent == "claude" else hook["silence"] == "unseen" and "PowerShell" in hook["why"]
    assert rig.rows("log", "is:problem") == []
