"""`hookwhy replay`."""

import json
import os
import shutil
import signal
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from hookwhy.capture.reader import Captured
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.ingest.service.sync import read_store
from hookwhy.model.hooks import Effect, RunStatus
from hookwhy.replay.plan import Edits, Planner
from hookwhy.replay.running import run_plan
from hookwhy.store.read.filter import parse_filter
from hookwhy.store.read.queries import EVENTS, RUNS, SESSIONS
from hookwhy.store.read.replays import REPLAYS
from tests.support.processes import HOOKWHY, hookwhy, is_gone, rows, wait_for
from tests.support.recording import Recorder, fire, on_disk, payload, stored
from tests.support.terminal import Terminal

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
PLAN_ONLY = """grep -q '"permission_mode": *"plan"' && echo Mind the decisions; exit 0"""


def refusing(word):
    return f"if grep -q '{word}'; then echo 'no {word}' >&2; exit 2; fi"


def one_run(recorder, command="./guard.sh", sent=None, **options):
    seen = recorder.run(payload() if sent is None else sent, command, **options)
    recorder.store()
    return seen.id


@pytest.fixture
def history(recorder, script):
    """Three calls that a guard against `rm` answered, each seen by a logger too and followed by another event."""
    script("guard.sh", refusing("rm -rf"))
    ids = {}
    for command in ("ls", "rm -rf /x", "git push"):
        sent, blocked = payload(command=command), command.startswith("rm")
        ids[command] = recorder.run(sent, exit_code=2 * blocked, stderr="no rm -rf\n" * blocked).id
        recorder.run(sent, "true")
        recorder.see(payload("PostToolUse-Bash", command=command))
    recorder.store()
    return ids


def test_check_passes_until_the_guard_changes_and_then_names_the_calls(run, history, script):
    assert run("replay", "hook:guard", "--check", "--yes").stdout == "3 unchanged\n"
    script("guard.sh", refusing("git push"))
    result = run("replay", "tool:Bash", "--check", "--yes", "--json", code=1)
    changed = {row["id"]: (row["before"]["effect"], row["after"]["reason"]) for row in result.rows if row["changed"]}
    assert changed == {history["rm -rf /x"]: ("blocked", None), history["git push"]: ("proceeded", "no git push")}
    assert "4 unchanged, 1 newly blocked, 1 no longer blocked" in result.said
    table = run("replay", "hook:guard", "--yes").stdout
    assert history["git push"][:8] in table and history["ls"][:8] not in table


@pytest.mark.parametrize(("now", "mark"), [("exit 0", "≈ no longer fails"), ("exit 3", "≈ other exit code")])
def test_a_repaired_hook_with_the_same_effect_no_longer_fails(run, recorder, script, now, mark):
    script("guard.sh", now)
    failed = one_run(recorder, sent=payload("PostToolUse-Bash"), exit_code=1, stderr="oops")
    assert mark in run("replay", failed, "--check", "--yes").stdout


@pytest.mark.parametrize(
    ("now", "matcher", "total"),
    [
        ("echo No >&2; exit 2", "Bash", "2 newly blocked"),
        ("if then", "Bash", "2 newly blocked (now failing closed: 2)"),
        ("exit 0", "Bash", "2 unchanged in effect (no longer refuses: 2)"),
        ("echo No >&2; exit 2", "Edit", "2 unchanged in effect (no longer runs: 2)"),
    ],
)
def test_a_wrong_fix_of_a_guard_is_told_from_the_right_one(run, recorder, script, settings, now, matcher, total):
    settings(guard := script("guard.sh", "echo 'Blocked: not here' >&2; exit 1"))
    for _ in range(2):
        one_run(recorder, exit_code=1, stderr="Blocked: not here\n")
    script("guard.sh", now)
    settings((matcher, {"command": guard}))
    assert run("replay", "hook:guard", "--yes").stdout.splitlines()[-1] == total


def test_another_command_sees_each_event_once(run, history, script):
    result = run("replay", "event:PreToolUse", "--command", script("new.sh", refusing("rm -rf")), "-y", "--json")
    assert [(row["before"]["effect"], row["changed"]) for row in result.rows] == [
        *(("proceeded", False), ("blocked", False), ("proceeded", False))
    ]


def test_a_copy_of_a_hook_is_compared_with_that_hook_on_its_own_events(run, history, script):
    result = run("replay", "tool:Bash", "--command", script("next/guard.sh", "exit 0"), "-y", "--json")
    assert [row["id"] for row in result.rows] == list(history.values())
    assert "Only PreToolUse events" in result.said


def test_an_event_that_no_hook_answered_needs_a_command(run, recorder):
    recorder.see(payload(command="touch ran"))
    recorder.store()
    (event,) = stored(EVENTS)
    assert "--command" in run("replay", event.id, code=1).said
    assert "--command" in run("replay", "tool:Bash", code=1).said
    shown = run("replay", event.id, "--command", refusing("touch"), "--yes").stdout
    assert "newly blocked" in shown and "no hook ran" in shown and "+ no touch" in shown
    assert not os.path.exists("ran")


def test_context_that_is_added_only_in_plan_mode_shows_under_set(run, recorder, script):
    id = one_run(recorder, script("context.sh", PLAN_ONLY), payload("UserPromptSubmit", permission_mode="default"))
    assert run("replay", id, "-y", "--json").rows[0]["differences"] == []
    (row,) = run("replay", id, "--set", "permission_mode=plan", "-y", "--json", "--check").rows
    assert (row["before"]["context"], row["after"]["context"], row["changed"]) == (None, "Mind the decisions", False)
    assert "context\n+ Mind the decisions" in run("replay", id, "--set", "permission_mode=plan", "-y").stdout


def test_an_edit_that_the_matcher_would_not_let_through_is_run_only_by_id(run, recorder, settings):
    settings(("Bash", {"command": "exit 2"}))
    id = one_run(recorder, "exit 2", exit_code=2)
    for words, effect in (("effect:blocked", "proceeded"), (id, "blocked")):
        result = run("replay", words, "--set", "tool_name=Read", "-y", "--json")
        assert "would not run this hook" in result.said and result.rows[0]["after"]["effect"] == effect


@pytest.mark.parametrize(
    ("command", "effect"), [("cd src\ngit push", "blocked"), ('ls "$X"', "blocked"), ("cd src\nls", "proceeded")]
)
def test_a_condition_that_was_added_is_tested_on_the_whole_command(run, recorder, settings, command, effect):
    settings("exit 2")
    id = one_run(recorder, "exit 2", payload(command=command), exit_code=2)
    settings(("", {"command": "exit 2", "if": "Bash(git push *)"}))
    assert run("replay", id, "-y", "--json").rows[0]["after"]["effect"] == effect


@pytest.mark.parametrize(("exit_code", "change"), [(0, "unchanged"), (2, "no longer blocked")])
def test_a_hook_that_was_deleted_from_the_settings_is_run_only_by_id(
    run, recorder, settings, script, exit_code, change
):
    settings(script("guard.sh", "touch ran; exit 2"))
    id = one_run(recorder, exit_code=exit_code)
    settings()
    (row,) = run("replay", "hook:guard", "--json", "--check", code=int(exit_code > 0)).rows
    assert (row["change"], row["after"]["status"]) == (change, None) and not os.path.exists("ran")
    assert "no longer in the settings" in run("replay", id, "-y").said and os.path.exists("ran")


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("n\n", 1), ("", 1)])
def test_it_shows_what_will_run_and_asks(run, recorder, project, answer, code):
    result = run("replay", one_run(recorder, "touch ran"), stdin=answer, code=code)
    assert "touch ran" in result.said and "~/project" in result.said
    assert (project / "ran").exists() == (code == 0)


def test_the_hook_gets_the_recorded_bytes_folder_and_variables(run, recorder, project, monkeypatch):
    (project / "sub").mkdir()
    sent = json.dumps(payload(), indent=3).encode() + b"\r\n\xff"
    env = {"CLAUDE_PROJECT_DIR": str(project), "PATH": "/bin:/usr/bin:/recorded", "HOOKWHY_STARTUP": "abc"}
    monkeypatch.chdir(project / "sub")
    id = one_run(recorder, 'cat >got; echo "$CLAUDE_PROJECT_DIR $PATH $MINE $HOOKWHY_STARTUP."', sent, env=env)
    monkeypatch.chdir("/")
    monkeypatch.setenv("MINE", "kept")
    assert run("replay", id, "-y", "--json").rows[0]["after"]["stdout"] == f"{project} /bin:/usr/bin:/recorded kept .\n"
    assert (project / "sub" / "got").read_bytes() == sent


@pytest.mark.parametrize(
    ("agent", "sent", "env", "command", "effect"),
    [
        ("claude", {"hook_event_name": "PreToolUse"}, {}, "no-such-program", "proceeded"),
        ("gemini", {"hook_event_name": "BeforeTool"}, {}, "no-such-program", "blocked"),
        ("codex", {"hook_event_name": "PreToolUse"}, {}, "[ -p /dev/stdin ] && echo no >&2 && exit 2", "blocked"),
        (
            "agent-code",
            {},
            {"AGENT_CODE_HOOK_EVENT": "pre_tool_use", "AGENT_CODE_HOOK_TOOL": "Bash"},
            "[[ $AGENT_CODE_HOOK_TOOL == Bash ]]",
            "proceeded",
        ),
        (
            "zoo",
            {"phase": "preToolUse"},
            {},
            """sh -c '[ -z "$(cat)" ] && grep -q phase "$ZOO_CODE_HOOK_INVOCATION_FILE"'""",
            "proceeded",
        ),
    ],
)
def test_each_agent_launches_and_judges_in_its_own_way(run, home, agent, sent, env, command, effect):
    id = one_run(Recorder(home, agent), command, sent, env=env)
    assert run("replay", id, "-y", "--json").rows[0]["after"]["effect"] == effect
    assert os.listdir(os.environ["TMPDIR"]) == []


def test_the_timeout_is_that_of_the_current_settings(run, recorder, settings):
    settings(("", {"command": "sleep 60", "timeout": 30}))
    id = one_run(recorder, "sleep 60")
    settings(("", {"command": "sleep 60", "timeout": 0.2}))
    result = run("replay", id, "-y", "--json")
    assert result.rows[0]["after"]["status"] == "timed_out" and "it was 30.0 s" in result.said


def test_a_masked_command_is_taken_from_the_settings_and_never_run_as_it_is(run, recorder, settings, home, project):
    command = f"echo {TOKEN} | tee seen"
    settings(command)
    id = one_run(recorder, command)
    result = run("replay", id, "-y")
    assert (project / "seen").read_text().strip() == TOKEN and "taken from" in result.said
    assert TOKEN not in result.output and TOKEN.encode() not in on_disk(home)
    (project / "seen").unlink()
    settings()
    assert run("replay", id, "-y", "--json").rows[0]["skipped"]
    settings(command, command.replace(TOKEN, TOKEN[:-1] + "Q"))
    (row,) = run("replay", id, "-y", "--json", "--check", code=1).rows
    assert row["skipped"] and "masked secret" in row["skip_reason"]
    assert run("replay", id, "--command", "echo [masked] >seen", "-y", "--json").rows[0]["skipped"]
    assert not (project / "seen").exists()


def test_a_masked_payload_and_a_folder_that_is_gone_are_pointed_out(run, recorder, project, monkeypatch):
    (gone := project / "gone").mkdir()
    monkeypatch.chdir(gone)
    id = one_run(recorder, "pwd", payload(command=f"login {TOKEN}"), env={"CLAUDE_PROJECT_DIR": str(gone)})
    monkeypatch.chdir(project)
    shutil.rmtree(gone)
    result = run("replay", id, "-y", "--json")
    assert "were masked" in result.said and f"{gone} is gone" in result.said
    assert result.rows[0]["after"]["stdout"] == f"{project}\n"


def test_what_cannot_be_compared_is_skipped_and_fails_the_check(run, recorder, home):
    recorder.run(payload(), "touch ran").payload = Captured(b'{"session_id": "s", "tool_input": "ab', b'yz"}', 9 << 20)
    recorder.run(payload(), "touch ran").reduce()
    recorder.run(payload(), "touch ran", status=RunStatus.RUNNING)
    recorder.run(payload(), "touch ran").agent = "future"
    recorder.store()
    result = run("replay", "hook:touch", "--check", "--json", code=1)
    reasons = ("was cut", "was stripped", "still running", "how future launches")
    assert [why in row["skip_reason"] for why, row in zip(reasons, result.rows, strict=True)] == [True] * 4
    assert {(row["skipped"], row["changed"], row["after"]) for row in result.rows} == {(True, False, None)}
    assert "nothing was compared" in result.said and not os.path.exists("ran") and stored(REPLAYS) == []


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        ((), 2, "Give the id"),
        (("tool:Nothing",), 1, "nothing recorded matches"),
        (("0123abcd",), 1, "no record has an id"),
        (("tool:Bash", "--set", "nonsense"), 2, "KEY=VALUE"),
        (("tool:Bash", "--set", "tool_name.x=1"), 2, "not an object"),
        (("tool:Bash", "--command", " "), 1, "empty"),
        (("tool:Bash", "--timeout", "nan"), 2, "seconds above 0"),
    ],
)
def test_mistakes_are_named(run, history, args, code, cause):
    assert cause in run("replay", *args, "--yes", code=code).said


def test_replays_are_stored_apart_and_erased_with_their_original(run, history):
    before = [stored(listing) for listing in (SESSIONS, EVENTS, RUNS)]
    (row,) = run("replay", history["ls"], "--set", "tool_input.command=rm -rf /", "-y", "--json").rows
    run("replay", history["git push"], "-y")
    assert [stored(listing) for listing in (SESSIONS, EVENTS, RUNS)] == before
    (replay,) = stored(REPLAYS, parse_filter("is:problem effect:blocked tool:Bash event:pre_tool hook:guard newly"))
    assert (replay.id, replay.run, replay.after.effect) == (row["replay_id"], history["ls"], Effect.BLOCKED)
    assert "Edited   tool_input.command=rm -rf /" in run("why", replay.id).stdout
    run("prune", f"id:{replay.event}", "--yes")
    assert [each.run for each in stored(REPLAYS)] == [history["git push"]]


def test_a_replay_whose_original_was_erased_meanwhile_is_dropped(run, history, home):
    with closing(read_store(home)[0]) as db:
        plan = Planner(home).plan(db, RUNS.with_id(db, history["ls"])[0])
    run("prune", "tool:Bash", "--yes")
    assert run_plan(plan, home).after and stored(REPLAYS) == []


@pytest.mark.parametrize(
    ("mode", "kept"), [("masked", {b"CANARY"}), ("metadata", set()), ("full", {b"CANARY", TOKEN.encode()})]
)
def test_the_capture_mode_holds_in_the_spool_and_in_the_store(run, recorder, home, mode, kept):
    id = one_run(recorder, "cat >&2; exit 2")
    home.config.write_text(f'capture = "{mode}"\n')
    run("replay", id, "--set", f"tool_input.command=echo CANARY {TOKEN}", "-y")
    for _ in ("in the spool", "stored"):
        assert {word for word in (b"CANARY", TOKEN.encode()) if word in on_disk(home)} == kept
        assert [replay.after.effect for replay in stored(REPLAYS)] == [Effect.BLOCKED]


def test_recorded_text_stays_text(run, recorder):
    id = one_run(recorder, "printf '\\033]0;x\\007' >&2; exit 2 # \x1b[2J", payload(command="\x1b[31m"), stdout="\x9b")
    result = run("replay", id, "-y")
    assert "␛]0;x" in result.stdout and not {"\x1b", "\x07", "\x9b"} & set(result.output)


def test_an_editor_can_replace_the_payload_and_cancel(run, history, home):
    with closing(read_store(home)[0]) as db:
        (original,) = RUNS.with_id(db, history["ls"])
        text = json.dumps(json.loads(Planner(home).plan(db, original).payload), indent=2)
        same = Planner(home).plan(db, original, Edits(original.command, text))
        edited = Planner(home).plan(db, original, Edits(payload=text.replace('"ls"', '"rm -rf /"')))
    assert same.draft.edits == () and run_plan(edited, home).change == "newly blocked"
    (cancel := threading.Event()).set()
    assert run_plan(edited, home, cancel).skipped == "cancelled" and len(stored(REPLAYS)) == 1


def test_a_hook_that_records_itself_is_not_recorded_again():
    fire(refusing("rm"), payload(command="rm x"))
    (original,) = rows("log")
    wrapped = f"{HOOKWHY} wrap --agent claude -- sh -c 'exit 0'"
    assert rows("replay", original["id"], "--command", wrapped, "-y")[0]["change"] == "no longer blocked"
    assert "unchanged" in hookwhy("replay", original["id"], "-y").stdout
    assert rows("log") == [original]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_tree_and_runs_no_more(recorder, number):
    for _ in range(2):
        one_run(recorder, "sleep 60 & echo $! >>pids; wait")
    replaying = subprocess.Popen([HOOKWHY, "replay", "tool:Bash", "-y"], stderr=subprocess.PIPE, text=True)
    wait_for(lambda: os.path.exists("pids") and Path("pids").read_text())
    replaying.send_signal(number)
    assert "interrupted" in replaying.communicate(timeout=60)[1] and replaying.returncode == 128 + number
    assert [is_gone(int(pid)) for pid in Path("pids").read_text().split()] == [True]


def test_on_a_terminal_it_asks_and_shows_progress(history):
    with Terminal(HOOKWHY, "replay", "hook:guard") as terminal:
        terminal.expect("Run all 3?")
        assert terminal.quit("y\n") == 0
    assert b"3/3" in terminal.output and b"3 unchanged" in terminal.output


@pytest.mark.parametrize(
    ("before", "after", "ran"),
    [
        (["./guard.sh"], ["./guard.sh || true"], "./guard.sh || true"),
        (["./guard.sh"], ["true", ("Bash", {"command": "sh guard.sh"})], "sh guard.sh"),
        (["exit 1", "true"], ["exit 2", "true"], "exit 2"),
        (["./guard.sh a", "./guard.sh b"], ["sh guard.sh a", "sh guard.sh b"], "sh guard.sh a"),
        (["./guard.sh a", "./guard.sh b"], ["./guard.sh b"], None),
        (["./guard.sh", "./log.sh"], ["sh log.sh", "true"], None),
        (["./guard.sh"], [("Edit", {"command": "true"})], None),
    ],
)
def test_an_edited_command_is_replayed_as_it_stands_and_a_removed_one_as_it_was(
    run, recorder, settings, script, before, after, ran
):
    script("guard.sh", "exit 2")
    settings(*before)
    id = one_run(recorder, before[0])
    settings(*after)
    result = run("replay", id, "-y", "--json")
    assert result.rows[0]["command"] == (ran or before[0])
    assert ("no longer in the settings" in result.said) is (ran is None)
    assert run("replay", id, "--command", before[0], "-y", "--json").rows[0]["command"] == before[0]


def test_check_fails_when_an_edit_of_the_command_disarms_a_guard(run, recorder, settings, script):
    settings(script("guard.sh", "echo No >&2; exit 2"))
    one_run(recorder, exit_code=2, stderr="No\n")
    settings("./guard.sh || true")
    assert "no longer blocked" in run("replay", "hook:guard", "--check", "-y", code=1).stdout


def test_a_hook_that_has_not_run_is_pointed_to_the_command_option(run, history):
    assert "with --command" in run("replay", "hook:new.sh", code=1).said
    assert "--command" not in run("replay", "tool:Edit", code=1).said


def test_a_hook_that_is_left_out_is_named_and_a_reason_is_shown_once(run, recorder, settings, script):
    settings("./gone.sh", script("guard.sh", "echo Not $((2 + 3)) >&2; exit 2"))
    one_run(recorder, "./gone.sh"), one_run(recorder)
    settings("./guard.sh")
    assert "`gone.sh`: Claude Code would not run it now" in run("replay", "event:PreToolUse", "-y").said
    assert run("replay", "hook:guard", "-y").stdout.count("Not 5") == 1


def test_a_hook_from_settings_that_lasted_for_one_session_is_run_as_recorded(run, recorder, settings, project):
    settings("exit 2")
    file = (project / ".claude" / "settings.json").rename(project / "argument.json")
    id = one_run(recorder, "exit 2", exit_code=2, env={SOURCES_VARIABLE: json.dumps(["--settings", str(file)])})
    file.unlink()
    assert run("replay", id, "-y", "--json").rows[0]["after"]["effect"] == "blocked"


@pytest.mark.parametrize(("edit", "folder"), [("cwd=web", "project/web"), ("permission_mode=plan", "project")])
def test_an_edit_of_the_payloads_folder_moves_the_hook(run, recorder, project, edit, folder):
    (project / "web").mkdir()
    recorder.run(payload(), "pwd")
    recorder.store()
    (row,) = run("replay", "hook:pwd", "--command", "pwd", "--set", edit, "--yes", "--json").rows
    assert row["after"]["stdout"].strip() == row["cwd"] == folder.replace("project", str(project))


@pytest.mark.parametrize(("matchers", "said"), [(["Edit"], "--command"), (["Bash"], None), (["Bash", "*"], "2 would")])
def test_an_event_with_no_run_is_replayed_on_the_hook_that_matches_now(run, recorder, settings, matchers, said):
    recorder.see(payload())
    recorder.store()
    settings(*((each, {"command": f"echo '{each}' >&2; exit 2"}) for each in matchers))
    (event,) = run("events", "--json").rows
    done = run("replay", event["id"], "--yes", "--json", code=1 if said else 0)
    assert said in done.said if said else done.rows[0]["change"] == "newly blocked"
