"""Findings against the real agents: the consequence that each one states must be what happened."""

import json
import shlex

import pytest

from tests.real_agents.codex_server import approve, list_hooks
from tests.real_agents.differential import say
from tests.real_agents.rig import PRE_TOOL, on
from tests.support.processes import HOOKWHY

AGENTS = ("claude", "gemini", "codex")
STOP = {"claude": "Stop", "gemini": "AfterAgent", "codex": "Stop"}
POST_TOOL = {"claude": "PostToolUse", "gemini": "AfterTool", "codex": "PostToolUse"}
BLOCK = """echo '{"decision": "block", "reason": "Not that"}'"""
REFUSE = "echo 'Blocked: not that' >&2; exit 2"
SECONDS = 4
# One hook answers each call by the script that the call is named after, so that one session tries them all.
DISPATCH = """. "./answers/$(sed -n 's/.*touch ran-\\([a-z0-9_]*\\).*/\\1/p')" """
ANSWERS = {
    "healthy_allow": ("true", None),
    "healthy_block": (REFUSE, None),
    "exit1": ("echo 'Blocked: not that' >&2; exit 1", "wrong-exit-code"),
    "banner": (f"echo Welcome; {BLOCK}", "text-around-json"),
    "cut": (f"{BLOCK} | cut -c -34", "broken-json"),
    "shape": ("""echo '{"permissionDecision": "deny"}'""", "wrong-reply-shape"),
    "gone": ("./hooks/gone.sh", "missing-script"),
    "python": ("python3 missing.py", "missing-script"),
    "mode": ("./hooks/plain.sh", "not-executable"),
    "crlf": ("./hooks/crlf.sh", "windows-line-endings"),
    "program": ("no-such-program", "missing-program"),
    "program_exit0": ("no-such-program; exit 0", "missing-program"),
    "crash": ("""python3 -c '{}["tool"]'""", "failed-open"),
    "admitted": ("echo 'no key, failed open' >&2", "reported-failure"),
    "timeout": (f"{BLOCK}; exec sleep 60", "timed-out"),
    "held": (f"{BLOCK}; sleep {SECONDS + 2} & true", "output-held"),
}


def record(rig, hooks, *calls):
    rig.set_hooks(hooks)
    if rig.agent != "claude":
        rig.hookwhy("install", rig.agent, "--user", "--yes")
    if rig.agent == "codex":
        approve(rig, list_hooks(rig)["hooks"])
    return rig.run(*calls, under=[HOOKWHY, "run", "--"], timeout=400)


def doctor(rig):
    lines = rig.hookwhy("doctor", "--json", check=False).stdout.splitlines()
    return [finding for finding in map(json.loads, lines) if finding["severity"] != "info"]


def ran(rig, name="it"):
    return (rig.project / f"ran-{name}").exists()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_call_ran_or_was_refused_as_its_finding_says(make_rig, agent):
    rig = make_rig(agent)
    for name, (text, _) in ANSWERS.items():
        rig.write(f"answers/{name}", text + "\n")
    rig.write("hooks/plain.sh", "#!/bin/sh\n")
    rig.write("hooks/crlf.sh", "#!/usr/bin/env sh\r\n", 0o755)
    hooks = {PRE_TOOL[agent]: on(DISPATCH, timeout=SECONDS * (1000 if agent == "gemini" else 1))}
    record(rig, hooks, *(f"touch ran-{name}" for name in ANSWERS))
    runs = {run["summary"].removeprefix("touch ran-"): run for run in rig.rows("log")}
    codes = {name: [finding["code"] for finding in run["findings"]] for name, run in runs.items()}
    assert codes == {name: [code] * bool(code) for name, (_, code) in ANSWERS.items()}
    for name, run in runs.items():
        for message in (finding["message"] for finding in run["findings"]):
            assert (f"`touch ran-{name}` ran" in message) == ran(rig, name), message
            assert ("was refused by a failure" in message) == (not ran(rig, name) and name != "held"), message
    others = [each for listing in ("events", "sessions") for row in rig.rows(listing) for each in row["findings"]]
    assert [finding for finding in others if finding["code"] != "slow-hook"] == []


@pytest.mark.parametrize("agent", AGENTS)
def test_a_block_after_the_tool_is_too_late(make_rig, agent):
    rig = make_rig(agent)
    record(rig, {POST_TOOL[agent]: on(REFUSE)}, "touch ran-it")
    (finding,) = rig.rows("why")[0]["findings"]
    assert finding["code"] == "cannot-block" and "`touch ran-it` had already run" in finding["message"] and ran(rig)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_stop_hook_loops_as_many_times_as_is_said(make_rig, agent):
    rig = make_rig(agent)
    again = "echo >>turns; [ $(wc -l <turns) -gt 4 ] || { echo Again >&2; exit 2; }"
    result = record(rig, {STOP[agent]: on(again)})
    (finding,) = rig.rows("sessions")[0]["findings"]
    assert finding["code"] == "stop-loop" and "4 times in a row" in finding["message"]
    assert len(result.model_requests) == 5


@pytest.mark.parametrize("agent", AGENTS)
def test_a_dead_matcher_never_runs_and_the_suggested_one_blocks(make_rig, agent):
    rig = make_rig(agent)
    record(rig, {PRE_TOOL[agent]: on(REFUSE, matcher="bash")}, "touch ran-it")
    (finding,) = doctor(rig)
    assert finding["code"] == "dead-matcher" and ran(rig)
    assert [hook["silence"] for hook in rig.rows("hooks")] == ["dead_matcher"]
    assert "does not match" in rig.rows("why", "touch")[0]["hooks"][0]["skipped"]
    rig = make_rig(agent)
    record(rig, {PRE_TOOL[agent]: on(REFUSE, matcher=finding["fix"].split("`")[1])}, "touch ran-it")
    assert (doctor(rig), ran(rig), rig.rows("sessions")[0]["problems"]) == ([], False, 0)


@pytest.mark.parametrize(
    ("agent", "command"), [("claude", "$CLAUDE_PROJECT_DIR/guard.sh"), ("gemini", '"$GEMINI_PROJECT_DIR"/guard.sh')]
)
def test_a_path_with_a_space_breaks_and_the_suggested_form_works(make_rig, agent, command):
    for healthy in (False, True):
        rig = make_rig(agent, "my shop")
        rig.write("guard.sh", "#!/bin/sh\ntouch ran-guard\n", 0o755)
        record(rig, {PRE_TOOL[agent]: on(command)}, "touch ran-it")
        findings = [*doctor(rig), *rig.rows("log")[0]["findings"]]
        assert ([each["code"] for each in findings], ran(rig, "guard")) == (
            ["unquoted-path"] * 2 * (not healthy),
            healthy,
        )
        command = findings and findings[0]["fix"].split("`")[1]


def test_a_relative_path_breaks_after_cd(make_rig):
    rig = make_rig("claude")
    rig.write("sub/keep", "")
    rig.write("guard.sh", f"#!/bin/sh\ngrep -q touch || exit 0\n{REFUSE}\n", 0o755)
    record(rig, {"PreToolUse": on("./guard.sh")}, "touch ran-first", "cd sub", f"touch {rig.project}/ran-it")
    assert [[each["code"] for each in run["findings"]] for run in rig.rows("log")] == [[], [], ["relative-path"]]
    assert (ran(rig, "first"), ran(rig)) == (False, True)


def test_thirty_is_milliseconds_in_gemini(make_rig):
    rig = make_rig("gemini")
    record(rig, {"BeforeTool": on(f"sleep 1; {REFUSE}", timeout=30)}, "touch ran-it")
    assert ([finding["code"] for finding in doctor(rig)], ran(rig)) == (["timeout-unit"], True)


@pytest.mark.parametrize(
    ("code", "edit"),
    [
        ("invalid-settings", lambda text: text.replace("77", '"77"')),
        ("unreadable-settings", lambda text: "// mine\n" + text),
        ("unknown-event", lambda text: text.replace("PreToolUse", "PreToolCall")),
        ("hooks-switched-off", lambda text: text.replace("{", '{"disableAllHooks": true,', 1)),
    ],
)
def test_a_guard_that_doctor_says_is_skipped_does_not_guard(make_rig, code, edit):
    rig = make_rig("claude")
    rig.set_hooks({"PreToolUse": on(REFUSE, timeout=77)})
    rig.settings.write_text(edit(rig.settings.read_text()))
    rig.run("touch ran-it")
    assert ([finding["code"] for finding in doctor(rig)], ran(rig)) == ([code], True)


def test_a_made_up_variable_is_empty(make_rig):
    rig = make_rig("claude")
    record(rig, {"PreToolUse": on(f'case "$CLAUDE_TOOL_INPUT" in *touch*) {REFUSE};; esac')}, "touch ran-it")
    (finding,) = rig.rows("why")[0]["findings"]
    assert finding["code"] == "input-not-there" and "`touch ran-it` ran" in finding["message"] and ran(rig)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_work_at_the_end_of_a_session_is_cut_off(make_rig, agent):
    rig = make_rig(agent)
    record(rig, {"SessionEnd": on("sleep 8; touch ran-it")})
    assert ([finding["code"] for finding in rig.rows("log")[0]["findings"]], ran(rig)) == (
        ["session-end-budget"],
        False,
    )


def test_a_script_that_is_registered_twice_runs_twice(make_rig):
    rig = make_rig("claude")
    path = shlex.quote(str(rig.write("count.sh", "#!/bin/sh\necho >>runs\n", 0o755)))
    rig.write(".claude/settings.json", {"hooks": {"PreToolUse": on(f"sh {path}")}})
    record(rig, {"PreToolUse": on(path)}, "touch ran-it")
    assert [each["code"] for each in (*doctor(rig), *rig.rows("sessions")[0]["findings"])] == ["registered-twice"] * 2
    assert (rig.project / "runs").read_text() == "\n\n"


@pytest.mark.parametrize("name", ["there.txt", "gone.txt"])
def test_gemini_sends_context_only_after_a_call_that_worked(make_rig, name):
    rig = make_rig("gemini")
    rig.write("there.txt", "text\n")
    hooks = {"AfterTool": on(say({"hookSpecificOutput": {"additionalContext": "MK_hint"}}))}
    is_seen = "MK_hint" in record(rig, hooks, ("read_file", {"file_path": name})).model_requests[-1]
    assert is_seen == (name == "there.txt")
    assert [run["model_saw"] for run in rig.rows("log")] == ["MK_hint" if is_seen else None]


@pytest.mark.parametrize(
    ("agent", "reply"),
    [
        ("gemini", {"hookSpecificOutput": {"tool_input": {"command": "touch ran-new"}}}),
        ("copilot", {"modifiedArgs": {"command": "touch ran-new", "description": "Run it"}}),
    ],
)
def test_a_rewritten_call_with_no_id_is_tied_to_its_result(make_rig, agent, reply):
    rig = make_rig(agent)
    record(rig, {PRE_TOOL[agent]: on(say(reply))}, "touch ran-it")
    assert (ran(rig), ran(rig, "new")) == (False, True)
    assert [why["outcome"] for why in rig.rows("why", rig.rows("log")[0]["id"])] == ["The call ran."]


@pytest.mark.parametrize("cwd", ["sub", "gone", "${COPILOT_PROJECT_DIR}/sub", "~/project/sub"])
def test_copilot_takes_a_hooks_folder_as_it_is_written(make_rig, cwd):
    rig = make_rig("copilot")
    rig.write("sub/note", "")
    rig.write(rig.settings, {"version": 1, "hooks": {"sessionStart": [{"bash": "touch ../ran-it", "cwd": cwd}]}})
    rig.run()
    assert ran(rig) == (cwd == "sub")
    assert ['"cwd"' in finding["message"] for finding in doctor(rig)] == [True] * (cwd != "sub")


@pytest.mark.parametrize("name", ["guard", "other"])
def test_qwen_loads_one_hook_of_a_name(make_rig, name):
    rig = make_rig("qwen")
    rig.set_hooks({"SessionStart": on("true", name="guard") + on("touch ran-it", name=name)})
    rig.run()
    assert ([each["code"] for each in doctor(rig)], ran(rig)) == (
        ["hooks-shadowed"] * (name == "guard"),
        name != "guard",
    )


@pytest.mark.parametrize(("agent", "cap"), [("copilot", None), ("qwen", None), ("qwen", "20")])
def test_only_the_refusals_of_a_turns_end_that_were_obeyed_are_blocks(make_rig, agent, cap):
    rig = make_rig(agent)
    rig.env |= {"QWEN_CODE_STOP_HOOK_BLOCK_CAP": cap} if cap else {}
    result = record(rig, {"Stop": on(f"echo >>turns; [ $(wc -l <turns) -gt 10 ] || {BLOCK}")})
    *obeyed, last = rig.rows("log")
    assert [run["model_saw"] for run in obeyed] == ["Not that"] * (len(result.model_requests) - 1)
    assert (last["effect"], last["model_saw"]) == ("proceeded", None)
    assert ("stop-block-limit" in [finding["code"] for finding in last["findings"]]) == (not cap)
