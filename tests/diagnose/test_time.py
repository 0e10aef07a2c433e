"""Hooks that hung, were slow, or looped."""

import json
import os
from contextlib import closing

import pytest

from hookwhy.diagnose import explain
from hookwhy.diagnose.pick import latest_problem
from hookwhy.ingest.service.sync import read_store
from hookwhy.model.hooks import Kind, RunStatus, Severity
from hookwhy.store.read.queries import RUNS, SESSIONS
from tests.support.hook_files import on, write
from tests.support.processes import wait_for
from tests.support.recording import Recorder, collector_held, payload, stored
from tests.support.stage import FILE_AGENTS, PUSH, TABLE_AGENTS, diagnosed, printed, script

AGAIN = "echo 'Run the tests' >&2; exit 2"


@pytest.mark.parametrize("agent", TABLE_AGENTS)
def test_a_timeout_lets_the_call_through(stage, agent):
    play = stage(agent).add("true", timeout=30 if agent != "gemini" else 30_000)
    play.add("exec sleep 60", timeout=1 if agent != "gemini" else 1000).fire()
    (finding,) = play.findings
    assert (finding.code, finding.severity) == ("timed-out", Severity.ERROR)
    assert "timeout of 1.0 s" in finding.message and f"let `{PUSH}` through" in finding.message


@pytest.mark.parametrize("agent", ["agent-code", "zoo"])
def test_a_timeout_blocks_where_the_agent_fails_closed(stage, monkeypatch, agent):
    play = stage(agent).add("sleep 60")
    monkeypatch.setattr(type(play.agent), "default_timeout_seconds", 0.5)
    play.fire(patience=0.5)
    (finding,) = play.findings
    assert finding.code == "timed-out" and "refused by a failure" in finding.message


@pytest.mark.parametrize(
    ("event", "seconds", "expected"),
    [
        ("SessionStart-startup", 40, ["interrupted"]),
        ("SessionStart-startup", 5, []),
        ("PermissionRequest-Bash", 40, []),
    ],
)
def test_a_hook_that_was_interrupted_after_a_long_wait(home, event, seconds, expected):
    recorder = Recorder(home)
    recorder.run(payload(event), exit_code=None, took_ms=seconds * 1000, status=RunStatus.CANCELLED)
    recorder.store()
    (run,) = stored(RUNS)
    assert [each.code for each in run.findings] == expected


@pytest.mark.parametrize(("event", "is_shown"), [("SessionStart-startup", True), ("PermissionRequest-Bash", False)])
def test_why_shows_a_hook_that_has_not_ended(home, monkeypatch, event, is_shown):
    with collector_held(home):
        recorder = Recorder(home)
        recorder.run(payload(event), exit_code=None, took_ms=None, status=RunStatus.RUNNING)
        recorder.store()
        (run,) = stored(RUNS)
        for seconds, expected in ((5, False), (40, is_shown)):
            monkeypatch.setattr(explain, "now", lambda seconds=seconds: run.at + seconds * 1_000_000)
            with closing(read_store(home)[0]) as db:
                assert (latest_problem(db, None) == run) is expected
                assert ("40.0 s ago" in (explain.explain(db, run).outcome or "")) is expected


def test_an_interruption_is_not_the_hooks_fault(stage):
    play = stage().add("exec sleep 60")
    play.fire(patience=0.5)
    assert ([run.status for run in play.runs], play.findings) == ([RunStatus.CANCELLED], [])


@pytest.mark.parametrize(
    ("agent", "written", "severity", "meant"),
    [
        ("gemini", 30, "error", 30000),
        ("gemini", 300, "warning", 300000),
        ("claude", 5000, "warning", 5),
        ("codex", 30000, "warning", 30),
        *(("gemini", healthy, None, None) for healthy in (500, 5000)),
        *(("claude", healthy, None, None) for healthy in (0.5, 5, 600, 1800, 3600)),
    ],
)
def test_a_timeout_in_the_wrong_unit(stage, agent, written, severity, meant):
    stage(agent).add("true", timeout=written)
    found = [(each["code"], each["severity"], each["fix"].rpartition("write ")[2]) for each in diagnosed()]
    assert found == [("timeout-unit", severity, f'"timeout": {meant}.')] * bool(severity)


def test_a_run_that_died_of_the_unit_says_so(stage):
    play = stage("gemini").add("exec sleep 60", timeout=600)
    play.fire()
    (finding,) = play.findings
    assert finding.code == "timeout-unit" and "milliseconds" in finding.message and "600000" in finding.fix


@pytest.mark.parametrize("agent", FILE_AGENTS)
def test_a_child_that_holds_the_output(stage, agent):
    play = stage(agent).add("sleep 0.6 &").add("sleep 0.6 >/dev/null 2>&1 &")
    play.fire()
    (finding,) = wait_for(lambda: play.findings)
    assert (finding.code, finding.severity, finding.hook) == ("output-held", Severity.WARNING, "sleep 0.6 &")
    assert " waited " in finding.message and ">/dev/null 2>&1 &" in finding.fix


def test_a_child_that_holds_it_past_the_timeout_costs_the_decision(stage):
    play = stage("codex").add("echo No >&2; sleep 1.3 & exit 2", timeout=1)
    play.fire(patience=60)
    (finding,) = wait_for(lambda: play.findings)
    assert (finding.code, finding.severity) == ("output-held", Severity.ERROR)
    assert "dropped its reply" in finding.message and "through" in finding.message


def test_a_hook_that_waits_for_the_end_of_stdin(stage):
    play = stage().add("cat >/dev/null", timeout=1).add("read line", timeout=30)
    play.fire(keep_stdin=True)
    (finding,) = play.findings
    assert (finding.code, finding.hook) == ("waiting-for-input", "cat >/dev/null")


@pytest.mark.parametrize(("agent", "seconds"), [("claude", 1.5), ("codex", 1)])
def test_the_budget_at_the_end_of_a_session(stage, agent, seconds):
    play = stage(agent).add("true", Kind.SESSION_END).add("exec sleep 60", Kind.SESSION_END)
    play.fire(Kind.SESSION_END, patience=seconds)
    (finding,) = [each for each in play.findings if each.hook != "true"]
    assert finding.code == "session-end-budget" and f"after {seconds:.1f} s" in finding.message


def test_a_hook_that_slows_every_call_is_given_its_share(stage, user_home):
    play = stage().add("npx formatter", Kind.POST_TOOL).add("true", Kind.POST_TOOL)
    npx = script(user_home / "bin" / "npx", "#!/bin/sh\nsleep 1\n")
    play.env["PATH"] = f"{npx.parent}:{os.environ['PATH']}"
    for _ in range(3):
        play.fire(Kind.POST_TOOL)
    (finding,) = [each for each in play.findings if each.hook != "true"]
    assert finding.code == "slow-hook" and "in 3 runs" in finding.message and "% of this" in finding.message
    assert "`npx`" in finding.fix


@pytest.mark.parametrize(
    ("name", "durations", "slow"),
    [
        ("PreToolUse-Bash", [2000, 2100, 1900], True),
        ("PreToolUse-Bash", [20, 20, 20, 30_000], False),
        ("PreToolUse-Bash", [5000, 5000], False),
        ("Stop", [9000, 9000, 9000], False),
    ],
)
def test_only_what_is_slow_on_most_calls_counts(home, name, durations, slow):
    recorder = Recorder(home)
    for took in durations:
        recorder.run(payload(name, session_id="one"), took_ms=took, after_ms=60_000)
    recorder.store()
    assert len(stored(RUNS)) == len(durations)
    assert [finding.code for finding in stored(SESSIONS)[0].findings] == ["slow-hook"] * slow


@pytest.mark.parametrize("agent", TABLE_AGENTS)
@pytest.mark.parametrize("checks", [False, True])
def test_a_stop_hook_that_never_lets_go(stage, agent, checks):
    play = stage(agent).add("""grep -q 'active": true' && exit 0; """ * checks + AGAIN, Kind.STOP)
    for turn in range(6):
        play.fire(Kind.STOP, play.payload(Kind.STOP, stop_hook_active=bool(turn % 2 if checks else turn)))
    assert [finding.code for finding in play.findings] == ["stop-loop"] * (not checks)
    for finding in printed("why")[0]["findings"]:
        assert "6 times in a row" in finding["message"] and "stop_hook_active" in finding["fix"]


def test_a_few_rounds_of_real_work_are_not_a_loop(stage):
    play = stage().add(AGAIN, Kind.STOP)
    for _ in range(3):
        play.fire(Kind.STOP)
        play.fire()
    assert play.findings == []


@pytest.mark.parametrize("copy", ["#!/bin/sh\nexit 0\n", "#!/bin/sh\necho another\n"])
def test_a_script_that_settings_and_a_plugin_both_register(project, user_home, copy):
    script("guard.sh", "#!/bin/sh\nexit 0\n")
    plugin = script(user_home / "plugin" / "guard.sh", copy).parent
    write(plugin / ".claude-plugin" / "plugin.json", {"name": "safe"})
    write(plugin / "hooks" / "hooks.json", {"hooks": {"PreToolUse": on('"${CLAUDE_PLUGIN_ROOT}"/guard.sh')}})
    write(
        user_home / ".claude/plugins/installed_plugins.json", {"plugins": {"safe@shop": [{"installPath": str(plugin)}]}}
    )
    hooks = {"PreToolUse": on('"$CLAUDE_PROJECT_DIR"/guard.sh', matcher="Bash")}
    write(project / ".claude" / "settings.json", {"hooks": hooks, "enabledPlugins": {"safe@shop": True}})
    found = diagnosed()
    assert [each["code"] for each in found] == ["registered-twice"] * ("exit 0" in copy)
    assert all(
        ".claude/settings.json:" in json.dumps(each) and "hooks/hooks.json:" in each["message"] for each in found
    )


@pytest.mark.parametrize(("agent", "runs_twice"), [("codex", True), ("agent-code", True), ("claude", False)])
def test_the_same_command_twice_matters_only_where_both_run(stage, agent, runs_twice):
    play = stage(agent).add("true").add("true")
    assert [each["code"] for each in diagnosed()] == ["registered-twice"] * runs_twice
    assert play.findings == []


def test_a_session_in_which_both_ran_has_the_finding_too(stage):
    path = script("guard.sh", "#!/bin/sh\nexit 0\n")
    play = stage().add(str(path)).add(f"sh {path}")
    play.fire()
    assert [finding.code for finding in play.findings] == ["registered-twice"]
