"""Declared against fired."""

import json
import os
from contextlib import closing

import pytest

from hookwhy.capture.spec import STARTUP_VARIABLE
from hookwhy.diagnose.hooks import hook_report
from hookwhy.ingest.service.sync import read_store
from hookwhy.ingest.service.writer import Writer
from hookwhy.model.hooks import Kind, RunStatus
from hookwhy.store.read.evidence import characters_seen
from hookwhy.store.read.queries import EVENTS, RUNS
from hookwhy.store.write.erase import erase_events
from tests.support.hook_files import on, write
from tests.support.plugins import write_plugin
from tests.support.recording import Recorder, payload, stored
from tests.support.stage import invoke, printed
from tests.support.world import NOW, Conversation, ran

GUARD = "grep -q force && { echo No >&2; exit 2; }; exit 0"


def numbers(hook):
    return tuple(hook[name] for name in ("matched", "runs", "blocks", "failures"))


def test_every_hook_is_listed_with_its_counts_or_with_why_it_never_fired(stage, project):
    play = stage().add(GUARD).add("no-such-program").add("echo late", Kind.STOP).add("echo edit", matcher="Edit")
    play.add("echo slip", matcher="bash").add("echo", args=["direct"]).add("echo lazy")
    write(project / ".claude" / "settings.json", {"hooks": {"PreToolUse": on("echo dropped", timeout="5")}})
    for command in ("git push --force", "ls", "pwd"):
        play.fire(sent=play.payload(command=command), skip=["echo", "echo lazy"])
    hooks = {hook["command"]: hook for hook in printed("hooks")}
    assert (numbers(hooks[GUARD]), numbers(hooks["no-such-program"])) == ((3, 3, 1, 0), (3, 3, 0, 3))
    assert (hooks[GUARD]["file"], hooks[GUARD]["scope"]) == (str(play.file), "user")
    assert {command: hook["silence"] for command, hook in hooks.items() if not hook["runs"]} == {
        "echo late": "no_event",
        "echo edit": "no_match",
        "echo slip": "dead_matcher",
        "echo direct": "unseen",
        "echo lazy": "did_not_fire",
        "echo dropped": "off",
    }
    assert "3 times" in hooks["echo lazy"]["why"] and "(Bash)" in hooks["echo edit"]["why"]
    table = invoke("hooks").stdout
    assert table.count("! never") == 3 and "Never fired" in table
    assert "echo direct" in table.partition("Not seen")[2]


@pytest.mark.parametrize(
    ("command", "timeout", "silence", "says"),
    [
        ("echo $PPID", 5, "unseen", "parent's pid"),
        ("echo quick", 0.4, "unseen", "only 400 ms"),
        ("echo plain", 5, "did_not_fire", "did not fire"),
    ],
)
def test_a_hook_that_is_left_unwrapped_is_not_said_to_have_not_fired(stage, command, timeout, silence, says):
    play = stage().add("true").add(command, timeout=timeout)
    play.fire(Kind.SESSION_START)
    play.fire(skip=[command])
    play.end()
    (hook,) = (each for each in printed("hooks") if not each["runs"])
    assert hook["silence"] == silence and says in hook["why"]
    assert bool(play.findings) == (silence == "did_not_fire")


def test_it_needs_no_records_and_is_found_from_a_subfolder(project):
    assert "no agent has hooks here" in invoke("hooks").stderr
    write(project / ".claude" / "settings.json", {"hooks": {"Stop": on("notify --token=ghp_" + "a1B2" * 9)}})
    (project / "src").mkdir()
    os.chdir(project / "src")
    (hook,) = printed("hooks")
    assert (hook["silence"], hook["p50_ms"]) == ("no_event", None) and "a1B2" not in hook["command"]


def test_a_hook_keeps_its_history_through_a_new_matcher_and_after_its_removal(stage):
    play = stage().add("true", matcher="Bash").add("exit 0")
    play.fire()
    assert len(play.runs) == 2
    play.hooks.clear()
    play.add("true", matcher="Bash|Edit").fire()
    assert [(hook["command"], hook["configured"], hook["runs"]) for hook in printed("hooks")] == [
        ("true", True, 2),
        ("exit 0", False, 1),
    ]


@pytest.fixture
def history(home):
    recorder = Recorder(home)
    for took in range(1, 101):
        sent = payload(session_id="aaaa" if took <= 60 else "bbbb", tool_name="Bash" if took % 2 else "Edit")
        recorder.run(sent, "./guard.sh", 2 if took % 10 == 0 else 0, stderr="No" * (took % 10 == 0), took_ms=took)
    recorder.run(payload("UserPromptSubmit", session_id="bbbb"), "./guard.sh", stdout="Mind the café")
    recorder.run(payload(session_id="cccc", cwd="/elsewhere"), "./other.sh")
    recorder.store()
    return recorder


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", (100, 10, 50, 95, 5050)),
        ("since:1d", (100, 10, 50, 95, 5050)),
        ("session:bbbb", (40, 4, 80, 98, 3220)),
        ("tool:Edit", (50, 10, 50, 96, 2550)),
        ("effect:blocked session:aaaa", (6, 6, 30, 60, 210)),
    ],
)
def test_tallies_and_rows_give_the_same_figures(history, words, expected):
    (hook,) = printed("hooks", "event:pre_tool", *words.split())
    assert tuple(hook[name] for name in ("runs", "blocks", "p50_ms", "p95_ms", "total_ms")) == expected


def test_tallies_follow_a_run_that_ends_and_one_that_is_erased(home, history):
    seen = history.run(payload(session_id="aaaa"), "./guard.sh", None, status=RunStatus.RUNNING, took_ms=None)
    history.store()
    seen.run.status, seen.run.exit_code, seen.run.duration_ms = RunStatus.EXITED, 127, 1
    history.store([seen])
    assert numbers(printed("hooks", "event:PreToolUse")[0]) == (101, 101, 10, 1)
    events = stored(EVENTS)
    with Writer(home) as writer, writer.batch() as batch:
        erase_events(batch, [event.at for event in events[:70]])
    assert numbers(printed("hooks", "event:PreToolUse")[0]) == (31, 31, 3, 1)
    with Writer(home) as writer, writer.batch() as batch:
        erase_events(batch, [event.at for event in events[70:]])
        left = [batch.db.execute(f"SELECT * FROM {table}").fetchall() for table in ("run_tallies", "event_tallies")]
    assert left == [[], []]


def test_context_totals_and_each_hooks_own_filter(home, history):
    db, _ = read_store(home)
    with closing(db):
        told = [run for run in RUNS.all(db) if run.model_saw]
        assert "Mind the café" in [run.model_saw for run in told]
        totals = characters_seen(db, {run.event.session for run in told})
        assert sum(totals.values()) == sum(len(run.model_saw) for run in told)
        assert characters_seen(db, [0]) == {}
        hooks = hook_report(db)
        assert [RUNS.count(db, hook.filter) for hook in hooks] == [hook.runs for hook in hooks]
        assert sorted(hook.runs for hook in hooks) == [1, 1, 100]


@pytest.mark.parametrize(("latest", "is_configured"), [(["--plugin-dir", "kit"], True), ([], False)])
def test_a_plugin_from_the_command_line_counts_while_the_latest_session_has_it(home, project, latest, is_configured):
    root = write_plugin(project / "kit", "true")
    for number, flags in enumerate((["--plugin-dir", "kit"], latest)):
        talk = Conversation(home, "claude", project, f"session {number}", NOW + number * 10**9)
        talk.env |= {"HOOKWHY_SOURCES": json.dumps(flags), "CLAUDE_PLUGIN_ROOT": str(root)}
        talk.call("Bash", {"command": "ls"}, *[ran(f'sh "{root}/guard.sh"', 5)] * bool(flags), takes=None)
        talk.store()
    assert [(hook["plugin"], hook["configured"]) for hook in printed("hooks")] == [("kit", is_configured)]


@pytest.mark.parametrize(("under_run", "silence"), [(True, "no_event"), (False, "unseen")])
def test_a_missing_prelude_is_not_blamed_where_run_needs_none(home, user_home, project, under_run, silence):
    hooks = {"BeforeTool": on("true", "echo unrecorded"), "PreCompress": on("echo never")}
    write(user_home / ".gemini/settings.json", {"hooks": hooks})
    env = {"HOME": str(user_home), "GEMINI_PROJECT_DIR": str(project)} | (
        {STARTUP_VARIABLE: "0" * 14} if under_run else {}
    )
    recorder = Recorder(home, "gemini")
    recorder.run({"session_id": "s", "cwd": str(project), "hook_event_name": "BeforeTool"}, "true", env=env)
    recorder.store()
    (idle,) = printed("hooks", "hook:never")
    assert (idle["silence"], "prelude" in idle["why"]) == (silence, not under_run)
    assert ("cannot see it" in invoke("why", printed("events")[0]["id"]).stdout) != under_run


@pytest.mark.parametrize(("configured", "scope"), [("echo hi", "user"), ("echo other", None)])
def test_a_status_line_has_its_source_while_it_is_configured(home, user_home, project, configured, scope):
    write(user_home / ".claude/settings.json", {"statusLine": {"type": "command", "command": configured}})
    recorder, env = Recorder(home), {"HOME": str(user_home), "CLAUDE_PROJECT_DIR": str(project)}
    recorder.run({"session_id": "s", "cwd": str(project), "workspace": {}}, "echo hi", env=env)
    recorder.store()
    assert [(hook["event"], hook["scope"]) for hook in printed("hooks")] == [("StatusLine", scope)]
    with closing(read_store(home)[0]) as db:
        assert [hook.entry and hook.entry.scope for hook in hook_report(db)] == [scope]


@pytest.mark.parametrize(("options", "is_in_doubt"), [({"args": []}, True), ({}, False)])
def test_a_new_event_is_in_doubt_until_the_transcript_can_tell_of_an_unseen_hook(
    home, user_home, project, monkeypatch, options, is_in_doubt
):
    write(user_home / ".claude/settings.json", {"hooks": {"PreToolUse": on("/bin/guard", **options)}})
    recorder = Recorder(home)
    recorder.see(payload(cwd=str(project)), env={"HOME": str(user_home), "CLAUDE_PROJECT_DIR": str(project)})
    recorder.store()
    (event,) = stored(EVENTS)
    for age, expected in ((1_000_000, is_in_doubt), (9_000_000, False)):
        monkeypatch.setattr("hookwhy.diagnose.explain.now", lambda age=age: event.at + age)
        assert ("may have blocked" in printed("why", event.id)[0]["outcome"]) == expected


def test_a_matcher_is_counted_by_the_rules_of_its_own_spelling_of_the_event(home, user_home, project):
    hooks = {event: [{"type": "command", "bash": event, "matcher": "Bash"}] for event in ("preToolUse", "PreToolUse")}
    write(user_home / ".copilot/hooks/mine.json", {"version": 1, "hooks": hooks})
    recorder = Recorder(home, "copilot")
    recorder.see({"sessionId": "s", "timestamp": 1, "cwd": str(project), "toolName": "bash", "toolArgs": {}})
    recorder.store()
    assert {hook["command"]: hook["matched"] for hook in printed("hooks")} == {"preToolUse": 0, "PreToolUse": 1}


@pytest.mark.parametrize("term", ["since:2999-01-01", "tool:Edit", "effect:blocked", "unrelated"])
def test_a_hook_whose_runs_are_filtered_out_is_not_said_to_have_never_fired(stage, term):
    play = stage().add("true").add("echo late", Kind.STOP)
    play.fire()
    assert [hook["silence"] for hook in printed("hooks", term)] == ["filtered", "no_event"]
    table, reasons = invoke("hooks", term).stdout.split("Never fired")
    assert table.count("never") == 1 and "true" not in reasons
    assert ("No Stop event that matches the filter" in reasons) is term.startswith(("since", "tool"))


@pytest.mark.parametrize(
    ("matcher", "is_disabled", "is_off"), [("Bash", True, True), ("bash", False, True), ("Bash|Edit", False, False)]
)
def test_a_hook_that_has_run_is_said_to_be_off_now(stage, project, matcher, is_disabled, is_off):
    play = stage().add("true", matcher="Bash")
    play.fire()
    assert play.runs
    play.hooks.clear()
    play.add("true", matcher=matcher).save()
    write(project / ".claude" / "settings.local.json", {"disableAllHooks": is_disabled})
    assert ("Off now" in invoke("hooks").stdout) is is_off
