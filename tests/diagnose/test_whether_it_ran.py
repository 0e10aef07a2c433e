"""A hook that ran is never reported as skipped. Each set-up here behaves as it was seen to in the real agent."""

import json
import os
import signal
import subprocess
import sys

import pytest

from hookwhy import agents
from hookwhy.agents.claude import places
from hookwhy.agents.copilot import places as copilot_places
from hookwhy.capture.spec import SOURCES_VARIABLE, STARTUP_VARIABLE
from hookwhy.diagnose.results import BROKEN_OFF, DROPPED
from hookwhy.model.hooks import HookEntry, RunStatus
from tests.support.hook_files import PRELUDE, on, write
from tests.support.recording import Recorder
from tests.support.stage import diagnosed, invoke, printed

UNDER_RUN = {STARTUP_VARIABLE: "0" * 14}
FILES = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/hooks.json",
    "copilot": ".copilot/hooks/mine.json",
}


@pytest.fixture
def configure(home, user_home):
    def write_hooks(agent, hooks):
        write(user_home / FILES[agent], {"hooks": hooks})
        return Recorder(home, agent)

    return write_hooks


def call(agent, command="ls", **fields):
    event, tool = ("BeforeTool", "run_shell_command") if agent == "gemini" else ("PreToolUse", "Bash")
    sent = {"session_id": "s", "cwd": os.getcwd(), "hook_event_name": event, "tool_name": tool}
    return sent | {"tool_input": {"command": command}} | fields


def record(recorder, sent, *commands, env=UNDER_RUN, witness=True):
    """One event with a run of each command. Gives what `why` says of its hooks."""
    env = {**env, "GEMINI_PROJECT_DIR": os.getcwd()}
    for command in commands:
        recorder.run(sent, command, env=env).run.wrapped = False
    if witness:
        recorder.see(sent, env=env)
    recorder.store()
    return printed("why", printed("events")[-1]["id"])[0]["hooks"]


def counts():
    return [(hook["runs"], hook["silence"]) for hook in printed("hooks")]


@pytest.mark.parametrize(
    ("agent", "hooks"),
    [
        ("gemini", {"BeforeTool": on("guard", name="a") + on("guard", name="b")}),
        ("claude", {"PreToolUse": on("guard", **{"if": "Bash(git *)"}) + on("guard", **{"if": "Bash(ls *)"})}),
        ("copilot", {"PreToolUse": on("guard"), "preToolUse": on("guard")}),
    ],
)
def test_a_command_that_runs_twice_for_one_call_makes_one_event(configure, agent, hooks):
    stamp = {"timestamp": "2026-01-01T00:00:00.000Z"} if agent != "claude" else {"tool_use_id": "one"}
    results = record(configure(agent, hooks), call(agent, "git status; ls", **stamp), "guard", "guard")
    assert len(printed("events")) == 1 and [each["ran"] for each in results] == [True, True]


@pytest.mark.parametrize(("agent", "runs", "silence"), [("copilot", 2, "unseen"), ("claude", 1, "no_match")])
def test_the_second_of_two_equal_commands_is_left_out_only_where_the_agent_does_so(configure, agent, runs, silence):
    recorder = configure(agent, {"PreToolUse": on("guard") + on("guard", matcher="Bash")})
    _, second = record(recorder, call(agent), *["guard"] * runs)
    assert (second["matcher"], second["ran"]) == ("Bash", runs == 2)
    assert counts() == [(runs, None), (0, silence)]


def test_scripts_of_one_name_are_told_apart_by_their_folders(configure, user_home, project):
    recorder = configure("gemini", {"BeforeTool": on("$HOME/guard.sh", "$GEMINI_PROJECT_DIR/guard.sh")})
    roots = [user_home / ".gemini/extensions" / name for name in ("kit", "kit2")]
    for root in roots:
        write(root / "gemini-extension.json", {"name": root.name, "version": "1"})
        write(root / "hooks/hooks.json", {"hooks": {"BeforeTool": on("${extensionPath}/guard.sh")}})
    record(recorder, call("gemini"), *(f"{folder}/guard.sh" for folder in (user_home, project, *roots)))
    assert counts() == [(1, None)] * 4


@pytest.mark.parametrize(("agent", "is_twice"), [("claude", False), ("gemini", True)])
def test_another_name_makes_a_second_run_only_where_hooks_have_names(configure, agent, is_twice):
    configure(agent, {call(agent)["hook_event_name"]: on("true", name="a") + on("true", name="b")})
    assert ("registered-twice" in [finding["code"] for finding in diagnosed()]) == is_twice


@pytest.mark.parametrize(("is_imported", "silence"), [(True, "not_recorded"), (False, "did_not_fire")])
def test_a_run_from_the_transcript_does_not_show_that_hooks_were_tapped(configure, is_imported, silence):
    recorder, sent = configure("claude", {"PreToolUse": on("guard", "quiet")}), call("claude")
    record(recorder, sent, env={})
    seen = recorder.run(sent, "guard")
    seen.imported, seen.run.entry_at = is_imported, (1, 0)
    recorder.store()
    assert counts() == [(1, None), (0, silence)]


@pytest.mark.parametrize("env", [UNDER_RUN, {}], ids=["run", "install"])
def test_a_session_that_is_tapped_once_it_is_resumed_was_not_tapped_before(configure, env):
    recorder = configure("claude", {"PreToolUse": on("guard") + on("edits", matcher="Edit", once=True)})
    record(recorder, call("claude", tool_name="Edit"), env={})
    record(recorder, {"session_id": "s", "hook_event_name": "SessionStart", "source": "resume"}, env=env)
    record(recorder, call("claude"), "guard", env=env)
    first = printed("why", printed("events")[0]["id"])[0]["hooks"]
    assert ["may not have been recording" in each["skipped"] for each in first] == [True, True]
    assert counts() == [(1, None), (0, "not_recorded")]


def test_an_unapproved_hook_that_the_session_loaded_is_not_called_off(configure):
    env = UNDER_RUN | {SOURCES_VARIABLE: json.dumps(["--dangerously-bypass-hook-trust"])}
    record(configure("codex", {"PreToolUse": on("echo $PPID")}), call("codex"), env=env)
    (hook,) = printed("hooks")
    assert hook["silence"] == "unseen" and "A new session may not load it" in hook["why"]


@pytest.mark.parametrize(("witness", "silence"), [(True, "no_match"), (False, "unseen")])
def test_only_a_witness_shows_that_no_call_matched_an_unseen_hook(configure, witness, silence):
    recorder = configure("gemini", {"BeforeTool": on(PRELUDE + "guard") + on("echo $PPID", matcher="write_file")})
    record(recorder, call("gemini"), "guard", witness=witness)
    assert counts() == [(1, None), (0, silence)]


@pytest.mark.parametrize(
    ("command", "is_open"), [("$TOOL push", True), ("cd src\ngit push", True), ("ls " * 99, True), ("git log", False)]
)
def test_an_unseen_hook_may_have_run_unless_its_condition_is_ruled_out(configure, command, is_open):
    recorder = configure("claude", {"PreToolUse": on("guard", args=[], **{"if": "Bash(git push *)"})})
    (result,) = record(recorder, call("claude", command))
    assert ("may have run" in result["skipped"]) == is_open


@pytest.mark.parametrize(
    ("command", "is_covered"), [("cd src\ngit push", True), ("ls $X", True), ("cat <<'E'\nIt's\nE", False)]
)
def test_a_condition_is_tested_on_the_whole_command(configure, command, is_covered):
    hooks = {"PreToolUse": on(PRELUDE + "log") + on(PRELUDE + "guard", **{"if": "Bash(git push *)"})}
    _, result = record(configure("claude", hooks), call("claude", command), "log")
    assert ("does not cover" in result["skipped"]) != is_covered


@pytest.mark.parametrize("wrapper", ["sudo", "sudo -u me env A=1", "ls | xargs -n1", "timeout -k 1 5", "echo"])
def test_a_condition_sees_a_command_behind_a_wrapper(wrapper):
    claude, entry = agents.get("claude"), HookEntry("PreToolUse", "guard", "", options={"if": "Bash(git push *)"})
    assert claude.selects(entry, claude.read_event(call("claude", f"{wrapper} git push"), {})) == (wrapper != "echo")


def test_a_removed_hook_that_the_agent_still_runs_is_listed_once(configure):
    record(configure("gemini", {"BeforeTool": on("guard")}), call("gemini", "one"), "guard")
    record(configure("gemini", {}), call("gemini", "two"), "guard")
    assert counts() == [(2, None)]


@pytest.mark.parametrize(("status", "silence"), [(RunStatus.RUNNING, "not_recorded"), (None, "did_not_fire")])
def test_a_hook_that_waits_for_its_turn_has_not_failed_to_fire(configure, status, silence):
    recorder, sent = configure("copilot", {"PreToolUse": on("slow", "second")}), call("copilot")
    recorder.run(sent, "slow", None if status else 0, status=status, env=UNDER_RUN)
    _, second = record(recorder, sent)
    assert ("still running" in second["skipped"]) == bool(status)
    assert counts() == [(1, None), (0, silence)]


@pytest.mark.parametrize(("seconds", "is_sure"), [(5, False), (-5, True)], ids=["after", "before"])
def test_a_hook_may_have_run_if_a_record_was_dropped_after_its_event(configure, home, seconds, is_sure):
    hooks = {"PreToolUse": on("guard", "quiet") + on("edits", matcher="Edit"), "Stop": on("bye")}
    recorder = configure("claude", hooks)
    os.utime(write(home.dropped, "."), (recorder.at / 1e6 + seconds,) * 2)
    _, quiet, _ = record(recorder, call("claude"), "guard")
    assert quiet["skipped"] == ("it matched, and no run was recorded" if is_sure else f"it matched, and {DROPPED}")
    silences = [silence for _, silence in counts()]
    assert silences == [None, "did_not_fire" if is_sure else "not_recorded", "not_recorded", "not_recorded"]


def test_an_empty_spool_file_counts_as_such_a_drop(configure, home):
    recorder = configure("claude", {"PreToolUse": on("guard", "quiet")})
    recorder.run(call("claude"), "guard", env=UNDER_RUN)
    recorder.store()
    os.utime(write(home.spool / "1-empty", ""), (0, 0))
    assert printed("hooks")[1]["why"] == f"1 event matched and no run was recorded: {DROPPED}"


@pytest.mark.parametrize("order", [1, -1])
def test_only_the_events_that_were_tapped_count_against_a_hook(configure, order):
    recorder = configure("claude", {"PreToolUse": on("guard", "quiet")})
    for session, env, commands in [("witnessed", {}, []), ("tapped", UNDER_RUN, ["guard"])][::order]:
        for command in "ab":
            record(recorder, call("claude", command, session_id=session), *commands, env=env)
    assert printed("hooks")[1]["why"] == (
        "it did not fire, 2 times, though its event came and matched; "
        "on 2 other events, a run may not have been recorded"
    )


@pytest.mark.parametrize(
    ("event", "exit_code", "is_left_out"),
    [("PreToolUse", 2, True), ("PreToolUse", 0, False), ("PostToolUse", 2, False)],
)
def test_a_managed_block_keeps_claudes_other_hooks_from_starting(
    configure, scratch, monkeypatch, event, exit_code, is_left_out
):
    monkeypatch.setattr(places, "MANAGED_FOLDER", scratch / "managed")
    write(scratch / "managed/managed-settings.json", {"hooks": {event: on("policy")}})
    recorder, sent = configure("claude", {event: on("mine")}), call("claude", hook_event_name=event)
    recorder.run(sent, "policy", exit_code, stderr="No", env=UNDER_RUN)
    _, mine = record(recorder, sent)
    assert (mine["skipped"] == "an earlier hook had decided, so Claude Code left the rest out") == is_left_out
    assert (0, "no_match" if is_left_out else "did_not_fire") in counts()


def test_install_is_not_offered_for_a_managed_hook(user_home, scratch, monkeypatch):
    write(user_home / ".qwen/settings.json", {})
    write(scratch / "system.json", {"hooks": {"PreToolUse": on("policy")}})
    monkeypatch.setenv("QWEN_CODE_SYSTEM_SETTINGS_PATH", str(scratch / "system.json"))
    (hook,) = printed("hooks", "agent:qwen")
    assert hook["why"].endswith("it is in the managed settings, whose hooks only `hookwhy run` records")


def test_a_plugin_on_copilots_command_line_is_listed_without_run(configure, project):
    write(project / "kit/plugin.json", {"name": "kit"})
    write(project / "kit/hooks.json", {"hooks": {"PreToolUse": on("guard")}})
    recorder, env = configure("copilot", {}), {"COPILOT_PROJECT_DIR": str(project)}
    argv = [sys.executable, "-c", "print(flush=True); input()", "--plugin-dir", "kit"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        recorder.pid = process.pid
        during = record(recorder, call("copilot"), env=env)
        process.communicate(b"\n")
    assert record(recorder, call("copilot", "pwd"), env=env) == during
    assert [(hook["plugin"], hook["silence"], hook["matched"]) for hook in printed("hooks")] == [("kit", "unseen", 2)]


@pytest.mark.parametrize("is_edited", [True, False])
def test_why_says_that_an_opencode_plugin_has_been_edited_since(home, project, is_edited):
    plugin = write(project / ".opencode/plugins/guard.js", "export const Guard = async () => ({})\n")
    recorder = Recorder(home, "opencode")
    sent = {"session_id": "s", "cwd": str(project), "hook_event_name": "plugin.failed"}
    recorder.run(sent, "(plugins: guard.js)", 1, stderr="SyntaxError: Unexpected token")
    recorder.store()
    plugin.write_text(plugin.read_text() + "// fixed\n" * is_edited)
    assert ("Since then, .opencode/plugins/guard.js has been edited." in invoke("why").stdout) == is_edited


@pytest.mark.parametrize(("seconds", "is_later"), [(5, True), (-5, False)])
def test_why_says_that_the_script_of_an_imported_run_has_been_saved_since(configure, project, seconds, is_later):
    recorder = configure("claude", {"PreToolUse": on("sh guard.sh")})
    seen = recorder.run(call("claude"), "sh guard.sh", 1, stderr="Broken")
    seen.imported, seen.env = True, {}
    recorder.store()
    os.utime(write(project / "guard.sh", "exit 0\n"), (recorder.at / 1e6 + seconds,) * 2)
    assert ("Since then, guard.sh has been saved again." in invoke("why").stdout) == is_later


@pytest.mark.parametrize(
    ("hooks", "silences"),
    [
        ({"preToolUse": on("policy")}, ["off", "off"]),
        ({"PreToolUse": on("policy")}, ["off", "unseen"]),
        ({"preToolUse": [{"bash": "policy"}]}, ["unseen", "unseen"]),
    ],
)
def test_a_group_in_a_copilot_policy_file_never_runs(configure, scratch, monkeypatch, hooks, silences):
    configure("copilot", {})
    monkeypatch.setattr(copilot_places, "POLICY_FOLDER", scratch / "policy.d")
    write(scratch / "policy.d/rules.json", {"version": 1, "hooks": hooks | {"agentStop": [{"bash": "bye"}]}})
    found = {hook["command"]: hook["silence"] for hook in printed("hooks")}
    assert [found["policy"], found["bye"]] == silences


def start(source):
    return {"session_id": "s", "cwd": os.getcwd(), "hook_event_name": "SessionStart", "source": source}


@pytest.mark.parametrize("then", [[], on("late", matcher="Edit")], ids=["added", "matcher"])
@pytest.mark.parametrize(("source", "is_newer"), [(None, True), ("compact", True), ("resume", False)])
def test_a_hook_that_is_newer_than_its_session_may_not_have_been_loaded(configure, then, source, is_newer):
    record(configure("claude", {"PreToolUse": on("guard") + then}), start("startup"))
    recorder = configure("claude", {"PreToolUse": on("guard") + on("late")})
    if source:
        record(recorder, start(source))
    _, late = record(recorder, call("claude"), "guard")
    cause = "it was added or changed after the session started, so Claude Code may not have loaded it"
    assert (late["skipped"] == cause) == is_newer
    assert printed("hooks")[1]["why"] == (
        "it did not fire, 1 time, though its event came and matched" + f": {cause}" * is_newer
    )


@pytest.mark.parametrize(("source", "is_killed"), [("resume", True), ("compact", False)])
def test_a_hook_did_not_fail_to_fire_if_the_agent_was_killed_before_its_turn(configure, source, is_killed):
    recorder = configure("copilot", {"PreToolUse": on("slow", "second")})
    record(recorder, call("copilot"), "slow")
    record(recorder, start(source))
    _, second = printed("why", printed("events")[0]["id"])[0]["hooks"]
    assert second["skipped"] == (BROKEN_OFF if is_killed else "it matched, and no run was recorded")
    assert counts() == [(1, None), (0, "not_recorded" if is_killed else "did_not_fire")]


@pytest.mark.parametrize(
    ("error", "audience", "note"),
    [
        (None, "model", None),
        ({"message": "Not found"}, "nowhere", "the call failed, and the model gets only its error"),
    ],
)
def test_gemini_drops_the_context_that_follows_a_failed_call(configure, error, audience, note):
    recorder = configure("gemini", {"AfterTool": on("hint")})
    sent = call("gemini", hook_event_name="AfterTool", tool_response={"llmContent": "", "error": error})
    recorder.run(sent, "hint", stdout=json.dumps({"hookSpecificOutput": {"additionalContext": "See docs/"}}))
    recorder.store()
    (run,) = printed("log")
    assert (run["model_saw"], run["findings"]) == (None if error else "See docs/", [])
    assert [(part["audience"], part["note"]) for part in printed("why", run["id"])[0]["output"]] == [(audience, note)]


@pytest.mark.parametrize(
    ("seconds", "said", "fix"),
    [
        (50, "after 2.0 s, before its timeout of 50.0 s.", "If the timeout was raised during the session, restart"),
        (3, "at its timeout of 3.0 s.", "Make it faster"),
    ],
)
def test_a_hook_that_is_killed_long_before_its_timeout_did_not_reach_it(configure, seconds, said, fix):
    recorder = configure("gemini", {"BeforeTool": on("guard", timeout=seconds * 1000)})
    recorder.run(call("gemini"), "guard", None, took_ms=2000, status=RunStatus.CANCELLED).run.signal = signal.SIGTERM
    recorder.store()
    (finding,) = printed("log")[0]["findings"]
    assert finding["message"].startswith(f"`guard` was killed {said}") and finding["fix"].startswith(fix)


@pytest.mark.parametrize(
    ("active", "then", "effect"),
    [
        ("-++++++++", "SessionEnd", "proceeded"),
        ("-+++++++", "SessionEnd", "blocked"),
        ("-+++-++++", "SessionEnd", "blocked"),
        ("-++++++++", "UserPromptSubmit", "blocked"),
    ],
)
def test_copilot_ignores_the_ninth_refusal_of_a_turns_end(configure, active, then, effect):
    recorder, sent = configure("copilot", {"Stop": on("again")}), {"session_id": "s", "cwd": os.getcwd()}
    for number, each in enumerate(active):
        stop = sent | {"hook_event_name": "Stop", "stop_hook_active": each == "+", "timestamp": number + 1}
        recorder.run(stop, "again", stdout='{"decision": "block", "reason": "Again"}')
        recorder.see(stop, after_ms=20)
    for name in dict.fromkeys((then, "SessionEnd")):
        recorder.see(sent | {"hook_event_name": name})
    recorder.store()
    assert [run["effect"] for run in printed("log")] == ["blocked"] * (len(active) - 1) + [effect]
