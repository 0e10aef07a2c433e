import json
import os
import subprocess

import pytest
from click.testing import CliRunner

from hookwhy.ingest.service import stages
from hookwhy.ingest.service.writer import Writer
from hookwhy.store.read.queries import EVENTS, RUNS, SESSIONS
from hookwhy.util.text import from_iso
from hookwhy_console.cli.main import cli
from tests.support.hook_files import write
from tests.support.processes import HOOKWHY, RECORDINGS, hookwhy, wait_for
from tests.support.recording import Recorder, on_disk, payload, stored

TEXT = (RECORDINGS / "claude" / "transcript.jsonl").read_text()
LINES = TEXT.splitlines(keepends=True)
SESSION, CALL = "484665aa-e0f0-40ac-8c22-fd36980223db", "toolu_015f2863128c53462dadece4"
GUARD = "grep -q 'rm -rf' && { echo not allowed >&2; exit 2; }; exit 0"
HISTORY = [
    ("SessionStart", "exited", "proceeded", "branch: main"),
    ("UserPromptSubmit", "exited", "proceeded", "be careful"),
    ("PreToolUse", "exited", "proceeded", None),
    ("PreToolUse", "timed_out", "proceeded", None),
    ("PostToolUse", "exited", "proceeded", "lint ok"),
    ("PreToolUse", "exited", "blocked", "not allowed"),
    ("Stop", "exited", "blocked", "run the tests"),
    ("Stop", "exited", "proceeded", None),
]


@pytest.fixture
def transcript(user_home):
    return write(user_home / ".claude" / "projects" / "-home-dev-project" / f"{SESSION}.jsonl", TEXT)


def run(*args):
    result = CliRunner().invoke(cli, [*map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def rows(*args):
    return [json.loads(line) for line in run(*args, "--json").stdout.splitlines()]


def history():
    return [(row["event"], row["status"], row["effect"], row["reason"] or row["context"]) for row in rows("log")]


def upkeep(home):
    with Writer(home) as writer, writer.batch() as batch:
        stages.periodic(batch)


def test_a_past_session_becomes_history_once(transcript):
    assert "imported 7 events and 8 hook runs from 1 session" in run("import", "claude").stderr
    assert history() == HISTORY
    assert all(row["imported"] for row in rows("log"))
    assert rows("log", "effect:blocked", "tool:Bash")[0]["command"] == GUARD
    assert "timeout of 1.0 s" in rows("log", "status:timed_out")[0]["findings"][0]["message"]
    (session,) = rows("sessions")
    assert (session["state"], session["agent_version"], session["cwd"]) == ("ended", "2.1.358", "/home/dev/project")
    assert (session["tokens"], session["cost_usd"]) == (6560, pytest.approx(0.02464))
    assert "nothing new" in run("import", "claude").stderr
    assert "nothing new" in run("import", "claude", write(transcript.with_name("copy.jsonl"), TEXT)).stderr
    assert history() == HISTORY
    assert rows("sessions")[0]["tokens"] == 6560


@pytest.mark.parametrize("is_marked", [True, False])
def test_the_history_that_a_fork_copied_is_not_imported_again(transcript, home, is_marked):
    mark = {"forkedFrom": {"sessionId": SESSION}} if is_marked else {}
    copied = (json.loads(line.replace(SESSION, "fork")) | mark for line in LINES)
    write(transcript.with_name("fork.jsonl"), "".join(json.dumps(row) + "\n" for row in copied))
    if not is_marked:
        recorder = Recorder(home)
        recorder.at = max(from_iso(row["timestamp"]) for row in map(json.loads, LINES) if "timestamp" in row) + 10**8
        recorder.see({"session_id": "fork", "hook_event_name": "SessionStart", "source": "fork"})
        recorder.store()
    run("import", "claude")
    assert history() == HISTORY


@pytest.mark.parametrize("requested_in", [SESSION, "fork"])
def test_a_fork_is_known_by_the_session_in_which_its_replies_were_requested(transcript, requested_in):
    mark = {"assistant": {"requestSessionId": requested_in}}
    copied = [row | mark.get(row["type"], {}) for row in map(json.loads, TEXT.replace(SESSION, "fork").splitlines())]
    own = {"type": "user", "sessionId": "fork", "timestamp": "2027-06-01T00:00:00Z", "message": {"content": "Go on"}}
    write(transcript.with_name("fork.jsonl"), "".join(json.dumps(row) + "\n" for row in (*copied, own)))
    run("import", "claude")
    assert len(rows("events")) == (8 if requested_in == SESSION else 15)
    assert len(history()) == len(HISTORY) * (1 if requested_in == SESSION else 2)


def test_a_growing_file_gives_the_same_history(transcript):
    for end in range(700, len(TEXT) + 700, 700):
        transcript.write_text(TEXT[:end])
        run("import", "claude")
    assert history() == HISTORY
    assert len(rows("events")) == 7


def test_follow(transcript):
    transcript.write_text("".join(LINES[:8]))
    with subprocess.Popen([HOOKWHY, "import", "claude", "--follow"], stderr=subprocess.PIPE) as follower:
        try:
            assert b"imported" in follower.stderr.readline()
            transcript.write_text(TEXT)
            wait_for(lambda: len(stored(RUNS)) == len(HISTORY))
        finally:
            follower.terminate()
    assert history() == HISTORY


def test_broken_lines_are_counted_and_stop_nothing(transcript):
    junk = [json.dumps(dict.fromkeys(json.loads(line), value)) + "\n" for line in LINES for value in (None, [1], {})]
    transcript.write_bytes(b"\xff{not json\n[1]\n" + "".join(junk).encode() + TEXT.encode())
    assert "skipped 2 lines" in run("import", "claude").stderr
    assert history() == HISTORY


@pytest.mark.parametrize(
    ("name", "said"), [("gone", "does not exist"), ("notes.txt", "found no Claude Code transcript")]
)
def test_a_wrong_path(project, name, said):
    write(project / "notes.txt", "hello\n")
    done = hookwhy("import", "claude", name, check=False)
    assert done.returncode == 1 and said in done.stderr


def test_secrets_are_masked(transcript, home):
    secret = "ghp_" + "a1B2" * 9
    transcript.write_text(
        TEXT.replace("not allowed", f"no {secret}").replace("touch a", secret).replace("oops", secret)
    )
    run("import", "claude")
    assert len(history()) == len(HISTORY)
    assert secret.encode() not in on_disk(home)


def test_metadata_mode_keeps_verdicts_and_no_text(transcript, home):
    write(home.config, 'capture = "metadata"\n')
    transcript.write_text(TEXT.replace(": run the tests", ": private words").replace('"be careful', '"private words'))
    run("import", "claude")
    assert [row[:3] for row in history()] == [row[:3] for row in HISTORY]
    assert not [text for text in (b"private words", b"greeting", b"rm -rf build") if text in on_disk(home)]


def test_a_pruned_session_stays_gone(transcript):
    run("import", "claude")
    run("prune", f"session:{SESSION[:8]}", "--yes")
    assert "pruned" in run("import", "claude").stderr
    assert rows("sessions") == []


def recorded_call(home, transcript):
    sent = payload(command="rm -rf build", session_id=SESSION, tool_use_id=CALL, transcript_path=str(transcript))
    recorder = Recorder(home, start=from_iso("2026-12-25T05:23:05.900Z"))
    recorder.see(sent)
    return recorder, sent


def test_a_recorded_run_is_not_repeated(transcript, home):
    recorder, sent = recorded_call(home, transcript)
    recorder.run(sent, GUARD, exit_code=2, stderr="not allowed")
    recorder.store()
    upkeep(home)
    run("import", "claude")
    assert [(row["imported"], row["effect"]) for row in rows("log", "rm -rf")] == [(False, "blocked")]
    assert len(rows("events", "rm -rf")) == 1


def test_a_recorded_session_gains_what_the_tap_did_not_see(transcript, home):
    recorded_call(home, transcript)[0].store()
    for end in range(len(LINES) + 1):
        transcript.write_text("".join(LINES[:end]))
        upkeep(home)
    assert [(run.command, run.imported) for run in stored(RUNS)] == [(GUARD, True)]
    assert [(event.effect, event.imported) for event in stored(EVENTS)] == [("blocked", False)]
    assert [session.tokens for session in stored(SESSIONS)] == [6560]


def codex_total(tokens):
    return {"payload": {"type": "token_count", "info": {"total_token_usage": {"total_tokens": tokens}}}}


@pytest.mark.parametrize(
    ("agent", "lines"),
    [
        ("gemini", [{"id": name, "tokens": {"total": 1240}} for name in "aaab"]),
        ("codex", [codex_total(1240), codex_total(2480), {"payload": {"type": "token_count", "info": None}}]),
    ],
)
def test_tokens_of_the_other_agents(home, tmp_path, agent, lines):
    path, recorder = tmp_path / "transcript.jsonl", Recorder(home, agent)
    recorder.see(payload("SessionStart", agent, transcript_path=str(path)))
    recorder.store()
    for line in lines:
        with path.open("a") as file:
            print(json.dumps(line), file=file)
        upkeep(home)
    assert [session.tokens for session in stored(SESSIONS)] == [2480]


def test_a_transcript_path_that_is_a_pipe_is_not_opened(home, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    recorded_call(home, tmp_path / "pipe")[0].store()
    upkeep(home)
    assert [session.tokens for session in stored(SESSIONS)] == [None]


def test_imported_runs_count_for_the_hook_that_is_configured_now(transcript, project):
    write(transcript, TEXT.replace("/home/dev/project", str(project)))
    hooks = [{"matcher": "Bash", "hooks": [{"type": "command", "command": GUARD}]}]
    write(project / ".claude/settings.json", {"hooks": {"PreToolUse": hooks}})
    run("import", "claude")
    found = [(row["scope"], row["blocks"], row["silence"]) for row in rows("hooks") if row["command"] == GUARD]
    assert found == [("project", 1, None)]
