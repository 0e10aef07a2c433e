import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from hookwhy.model.phases import list_phases
from hookwhy.model.startup import Handshake, MessageSource, StartupReport, Step
from hookwhy.model.startup_status import settled
from hookwhy.util.text import now
from hookwhy_console.cli.main import cli
from tests.support.processes import HOOKWHY, RECORDINGS
from tests.support.recording import Recorder, payload
from tests.support.startups import no_collector, record, run, wait_for_startup

pytestmark = pytest.mark.usefixtures(no_collector.__name__)
FIELDS = (
    "id name status findings phase runner target_type pid exitcode alive duration_seconds timeout_seconds message "
    "exception_type traceback_tail last_handshake platform python"
)
LOG = RECORDINGS / "weft" / "task-log.jsonl"


def invoke(*args):
    result = CliRunner().invoke(cli, args, catch_exceptions=False)
    return result.stdout, result.stderr


def ended(name, exitcode, **facts):
    return StartupReport(name, "pipe", "command", now(), pid=7, exitcode=exitcode, ended_at=now(), **facts)


def test_the_table_has_failures_first_and_one_row_for_repeats_while_json_has_each(home):
    for diagnostic in (ended("web", 0), ended("indexer", 73), ended("indexer", 73), ended("mailer", -9)):
        record(home, diagnostic)
    _, repeated, killed, well = invoke("startups")[0].splitlines()
    assert "indexer" in repeated and "×2" in repeated and "SIGKILL" in killed and "completed" in well
    assert len(invoke("startups", "--each")[0].splitlines()) == 5
    rows = [json.loads(line) for line in invoke("startups", "--json")[0].splitlines()]
    assert [row["name"] for row in rows] == ["web", "indexer", "indexer", "mailer"]
    assert set(FIELDS.split()) <= set(rows[0])


def test_an_empty_listing_says_what_to_do():
    assert invoke("startups") == ("", "hookwhy: no startups yet; try `hookwhy run -- claude`\n")


def test_why_shows_a_startup_in_full_and_its_text_stays_text(home):
    nasty = "\x1b]0;owned\x07[/x]"
    said = {
        "message": nasty,
        "message_from": MessageSource.ERROR,
        "traceback_tail": nasty,
        "exception_type": "ValueError",
    }
    id = record(home, ended(f"job{nasty}", 3, command=("job", nasty), **said))
    for text in (invoke("why", id[:8])[0], invoke("startups")[0]):
        assert "\x1b" not in text and "\x07" not in text and "␛]0;owned␇[/x]" in text
    assert all(
        word in invoke("why", id[:8])[0] for word in ("How far it got", "Exit code", "Last handshake", "Traceback")
    )
    assert json.loads(invoke("why", id[:8], "--json")[0])["exitcode"] == 3


@pytest.mark.parametrize(
    ("facts", "marks"),
    [
        ({"errno": 2}, "failed not_reached not_reached not_reached"),
        ({"exitcode": 73, "ended_at": 9}, "passed failed not_reached not_reached"),
        ({"handshakes": ["booted"]}, "passed passed waiting not_reached"),
        ({"handshakes": ["booted"], "timed_out_at": 5}, "passed passed stuck not_reached"),
        ({"handshakes": ["booted", "startup_error"]}, "passed passed failed not_reached"),
        ({"handshakes": ["booted"], "followed": False}, "passed passed unseen not_reached"),
        (
            {"handshakes": ["booted"], "exitcode": 0, "ended_at": 9, "stopped": True},
            "passed passed stopped not_reached",
        ),
        ({"handshakes": ["ready"], "exitcode": 1, "ended_at": 9}, "passed passed passed failed"),
        ({"handshakes": ["ready"], "ended_at": 9, "stopped": True}, "passed passed passed passed"),
        ({"handshakes": ["ready"], "ended_at": 9, "stopped": True, "runner": "probe"}, "passed passed passed stopped"),
        ({"exitcode": 0, "ended_at": 9}, "passed unseen unseen passed"),
        (
            {"handshakes": ["ready"], "exitcode": 1, "ended_at": 9, "stopped": True, "traceback_tail": "in close"},
            "passed passed passed passed failed",
        ),
    ],
)
def test_the_ladder(facts, marks):
    handshakes = tuple(Handshake(Step(word), 2) for word in facts.get("handshakes", ()))
    diagnostic = settled(replace(StartupReport("job", "pipe", "command", 1), **facts | {"handshakes": handshakes}))
    assert [phase.mark for phase in list_phases(diagnostic)] == marks.split()


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ([], "name a command"),
        (["--ready-timeout", "nan", "true"], "above 0"),
        (["--ready-pattern", "(", "true"], "regular expression"),
        (["--kill-unready", "true"], "needs --ready-timeout"),
    ],
)
def test_run_refuses_options_that_make_no_sense(args, said):
    assert said in invoke("run", *args)[1]


def test_run_writes_a_report_and_keeps_the_exit_status():
    done, _ = run("--report", "report.md", "--", "sh", "-c", "echo cannot bind >&2; exit 73")
    assert done.returncode == 73 and "exited 73" in Path("report.md").read_text()
    done, _ = run("--report", "no/such/folder/report.md", "--", "true")
    assert done.returncode == 0 and "no report written" in done.stderr


def test_import_weft_says_what_it_added():
    assert "12 of them failed" in invoke("import", "weft", str(LOG))[1]
    assert "nothing new" in invoke("import", "weft", str(LOG))[1]


def test_import_weft_follows_a_growing_log():
    Path("log.jsonl").touch()
    with subprocess.Popen([HOOKWHY, "import", "weft", "log.jsonl", "--follow"], stderr=subprocess.PIPE) as follower:
        assert b"0 tasks" in follower.stderr.readline()
        Path("log.jsonl").write_bytes(LOG.read_bytes())
        assert b"never started" in follower.stderr.readline()
        follower.terminate()
    assert wait_for_startup(name="function-exit73")["exitcode"] == 73


def test_why_says_that_a_failed_startup_has_worked_since(home, project):
    record(home, ended("indexer", 73, cwd=str(project)))
    record(home, ended("web", 0, cwd=str(project)))
    assert "has worked since" not in invoke("why")[0]
    record(home, ended("indexer", 0, cwd=str(project)))
    assert invoke("why")[0].splitlines()[1].startswith("It has worked since ")
    record(home, ended("indexer", 73, cwd=str(project)))
    assert "has worked since" not in invoke("why")[0]


def test_why_does_not_advise_recording_after_an_agent_ran_and_no_hook_did(home, project):
    record(home, StartupReport("gemini", "pipe", "agent", now(), exitcode=0, ended_at=now(), cwd=str(project)))
    assert "if a hook should have run" in str(CliRunner().invoke(cli, ["why"]).exception)


def test_a_server_with_no_record_is_not_said_to_have_not_started(project):
    (project / ".gemini").mkdir()
    (project / ".gemini" / "settings.json").write_text(json.dumps({"mcpServers": {"notes": {"command": "cat"}}}))
    assert "notes (gemini) is configured, and has no recorded launch" in CliRunner().invoke(cli, ["startups"]).stderr


@pytest.mark.parametrize(
    ("agent", "minutes", "is_said"), [("claude", 1, True), ("claude", -9, False), ("qwen", 1, False)]
)
def test_why_and_diff_say_when_a_later_launch_left_no_record(home, project, agent, minutes, is_said):
    recorder = Recorder(home)
    for session in ("one", "two"):
        recorder.run(payload(command="git push", session_id=session), exit_code=2, stderr="No")
    recorder.store()
    at = recorder.at + minutes * 60_000_000
    record(home, StartupReport(agent, "pipe", "agent", at, exitcode=0, ended_at=at, cwd=str(project), agent=agent))
    for words in (["why"], ["why", "git push"], ["diff"]):
        assert ("no event of the latest launch" in CliRunner().invoke(cli, words).stderr) is is_said
