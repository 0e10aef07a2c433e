"""`sessions`, `events`, `log`, `status` and `wrap`, through the installed command."""

import json
import re
import signal
import subprocess
import sys

import pytest

from hookwhy_console.cli.main import SECTIONS, cli
from tests.support.processes import HOOKWHY, hookwhy, rows
from tests.support.recording import Recorder, fire, payload
from tests.support.stage import invoke, printed

FIELDS = {
    "sessions": "id agent agent_version session_id cwd state started_at",
    "events": "id agent session_id event tool permission_mode effect at",
    "log": "id agent session_id event tool permission_mode command status exit_code signal effect reason context "
    "duration_ms started_at findings",
}


@pytest.mark.parametrize("command", FIELDS)
def test_json_has_the_promised_fields(command):
    fire("echo no >&2; exit 2")
    (row,) = rows(command)
    assert set(FIELDS[command].split()) <= row.keys()
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", row.get("started_at") or row["at"])
    assert row["id"][:8] in hookwhy(command).stdout


def test_limit_keeps_the_newest_and_json_is_unlimited(home):
    record = Recorder(home)
    for number in range(60):
        record.run(payload(command=f"step {number}"))
    record.store()
    assert len(rows("log")) == 60
    assert [row["summary"] for row in rows("log", "-n2", "-agent:codex", "-nothing")] == ["step 58", "step 59"]
    table = hookwhy("log")
    assert len(table.stdout.splitlines()) == 51 and "newest 50" in table.stderr


def test_reading_an_empty_home_says_so_and_makes_nothing(home):
    done = hookwhy("log")
    assert (done.stdout, "no hook runs yet" in done.stderr) == ("", True)
    assert "No sessions yet" in hookwhy().stdout
    assert "nothing yet" in hookwhy("status").stdout
    assert not home.root.exists()


@pytest.mark.parametrize(("name", "is_unknown"), [("claude-code", True), ("Claude", False), ("cl*", False)])
def test_an_empty_listing_says_when_no_agent_has_the_name(name, is_unknown):
    assert ("the names are: claude" in hookwhy("log", f"agent:{name}").stderr) == is_unknown


def test_an_empty_listing_says_when_nothing_can_be_recorded(home):
    home.root.write_text("a file in the way")
    assert f"{home.root} cannot be written" in hookwhy("log").stderr


def test_a_deleted_working_folder_is_named_as_the_cause(project):
    project.rmdir()
    assert "folder has been deleted" in hookwhy("doctor", check=False).stderr


def test_recorded_text_cannot_steer_the_terminal():
    fire(r"printf '\033]0;x\007\302\233[/b]' >&2; exit 2", payload(command="\x1b[2J\u202eevil"))
    for command in (["log"], ["events"], ["log", "--json"], []):
        assert not re.search("[\x07\x1b\x9b\u202e]", hookwhy(*command).stdout)
    assert "␛[2J" in hookwhy("log").stdout


def test_a_bad_filter_is_a_usage_error_with_a_pointer():
    done = hookwhy("log", "tool:Bash", "efect:blocked", check=False)
    assert done.returncode == 2
    assert done.stderr.splitlines()[1:] == ["  tool:Bash efect:blocked", "            ^^^^^^^^^^^^^"]


@pytest.mark.parametrize("command", ["log", "events"])
def test_follow_prints_each_match_once_from_before_the_store_exists(command):
    argv = [HOOKWHY, command, "effect:blocked", "--follow", "--json"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as follower:
        for name in ("first", "second"):
            fire("exit 0", payload(command="passes"))
            fire("exit 2", payload(command=name))
            assert json.loads(follower.stdout.readline())["summary"] == name
        follower.send_signal(signal.SIGINT)
        assert follower.communicate(timeout=30) == (b"", b"")


def test_a_closed_pipe_is_no_error(home):
    record = Recorder(home)
    for _ in range(300):
        record.run(payload())
    record.store()
    done = subprocess.run(f"{HOOKWHY} log --json | head -1", shell=True, capture_output=True)
    assert (len(done.stdout.splitlines()), done.stderr) == (1, b"")


@pytest.mark.parametrize("options", [["--agent", "clod"], ["--agnet", "claude"], ["--agent"], []])
def test_a_mistake_in_wrap_leaves_the_hooks_answer_standing(options):
    done = hookwhy("wrap", *options, "--", "sh", "-c", "echo ran; exit 7", check=False)
    assert (done.returncode, done.stdout) == (7, "ran\n") and "unrecorded" in done.stderr
    assert hookwhy("wrap", *options, check=False).returncode == 1


def test_wrap_takes_the_event_from_its_flag():
    hookwhy("wrap", "--agent=claude", "--event", "PreToolUse", "--", "sh", "-c", "exit 2", stdin="?", check=False)
    assert [(row["event"], row["effect"]) for row in rows("log")] == [("PreToolUse", "blocked")]


def test_the_list_of_commands_cuts_no_summary_short():
    assert "..." not in hookwhy("--help").stdout.partition("Options:")[2]


def test_every_command_has_help_with_examples_and_none_imports_textual():
    names = [name for section in SECTIONS.values() for name in section if cli.get_command(None, name)]
    script = f"""
import sys
from click.testing import CliRunner
from hookwhy_console.cli.main import cli
print([name for name in {names} if "Example" not in CliRunner().invoke(cli, [name, "--help"]).output])
print("textual" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\nFalse\n"


def test_completion_knows_commands_and_filters():
    assert "_HOOKWHY_COMPLETE" in hookwhy("completion", "bash").stdout
    for typed, expected in (("ses", "sessions"), ("log effect:bl", "effect:blocked")):
        words = {"COMP_WORDS": f"hookwhy {typed}", "COMP_CWORD": str(len(typed.split()))}
        assert hookwhy(env=words | {"_HOOKWHY_COMPLETE": "bash_complete"}).stdout == f"plain,{expected}\n"


@pytest.mark.parametrize(("event", "length"), [("Stop", 2), ("UserPromptSubmit", 10)])
def test_a_stop_hooks_refusals_in_a_row_do_not_crowd_a_sessions_other_problems_out(home, event, length):
    recorder = Recorder(home)
    recorder.run(payload(), "./guard.sh", exit_code=1, stderr="Blocked")
    for number in range(12):
        recorder.run(payload(event, prompt_id=str(number)), "./again.sh", exit_code=2, stderr="Not yet")
    recorder.store()
    text = invoke("why", printed("sessions")[0]["id"]).stdout
    table = text.partition("Latest blocks and problems\n")[2].partition("\n\n")[0]
    assert (len(table.splitlines()), "×12" in table) == (length, event == "Stop")
