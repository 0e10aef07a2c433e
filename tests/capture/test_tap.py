"""The habits of a transparent tap: under it, a hook and its agent see what they would see without it."""

import json
import os
import signal
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from hookwhy.capture.launcher import prelude_line
from hookwhy.capture.reader import read_spool_file
from hookwhy.store.database import open_reader
from hookwhy.store.read.queries import RUNS, run_detail
from tests.support.processes import HOOKWHY, is_gone, wait_for
from tests.support.recording import as_bytes, collector_held, payload, stored

pytestmark = pytest.mark.usefixtures("hook_env")

BEHAVIOURS = {
    "echoes": "cat; echo err >&2; exit 3",
    "binary": r"printf '\377\000\n'; printf '\376' >&2",
    "missing": "no-such-program",
    "syntax error": "if then",
    "killed": "echo last words; kill -KILL $$",
    "terminated": "kill -TERM $$",
    "broken pipe": "yes | head -1",
    "signals": "grep -E 'Sig(Blk|Ign)' /proc/self/status | sed -E 's/\\t.{9}//'",
    "descriptors": "ls /proc/self/fd",
    "environment": "env | grep -Ev '^(_|SHLVL)=' | sort",
    "name": 'echo "$0 $#"',
    "floods": "head -c 3000000 /dev/zero; head -c 3000000 /dev/zero >&2",
    "late child": "(sleep 0.1; echo late) & echo early",
}


@pytest.fixture(autouse=True)
def no_collector(home):
    with collector_held(home):
        yield


def outcome(argv, sent=b"{}", **options):
    done = subprocess.run(argv, input=sent, capture_output=True, timeout=60, **options)
    return done.returncode, done.stdout, done.stderr


def only_run(home):
    (run,) = stored(RUNS)
    with closing(open_reader(home.database)) as db:
        return run_detail(db, run)


def configure(project, command, **options):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command, **options}]}]}
    (project / ".claude").mkdir(exist_ok=True)
    (project / ".claude" / "settings.json").write_text(json.dumps({"hooks": hooks}))


def start(launcher, script, **options):
    hook = subprocess.Popen([launcher.prefix, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
    with suppress(BrokenPipeError), hook.stdin:  # the hook may have ended already
        hook.stdin.write(as_bytes(payload()))
    return hook


@pytest.mark.parametrize("script", BEHAVIOURS.values(), ids=BEHAVIOURS)
def test_every_way_in_behaves_like_the_bare_hook(launcher, script, monkeypatch):
    monkeypatch.delenv("LANG")  # the C locale, in which Python adds LC_CTYPE
    monkeypatch.setenv("PWD", os.getcwd())
    bare = outcome(["/bin/sh", "-c", script])
    assert outcome([launcher.prefix, script]) == bare
    assert outcome([launcher.direct, "/bin/sh", "-c", script]) == bare
    assert outcome([HOOKWHY, "wrap", "--agent", "claude", "--", "/bin/sh", "-c", script]) == bare
    assert outcome(["bash", "-c", f"{prelude_line(launcher)}\n{script}"]) == outcome(["bash", "-c", script])
    assert len(stored(RUNS)) == 4


def test_an_ignored_signal_stays_ignored(launcher):
    script = "kill -HUP $$; echo alive"
    assert outcome(["nohup", launcher.prefix, script])[:2] == (0, b"alive\n")


def test_a_socket_stays_a_socket(launcher):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        script = "for n in 0 1 2; do [ -S /dev/fd/$n ] && echo socket || echo pipe; done"
        subprocess.run([launcher.prefix, script], input=b"{}", stdout=theirs, stderr=subprocess.PIPE, check=True)
        assert ours.recv(100).split() == [b"pipe", b"socket", b"pipe"]


def test_streams_flow_while_stdin_is_open(launcher, home):
    with subprocess.Popen([launcher.prefix, "read a; echo $a; read b"], stdin=-1, stdout=-1, bufsize=0) as hook:
        hook.stdin.write(b'{"async":true}\n')
        assert hook.stdout.readline()
        assert stored(RUNS)[0].status == "running"
        hook.stdin.write(b"\n")
        assert hook.wait(30) == 0
    assert only_run(home).run.status == "exited"


def test_a_large_payload_left_unread_is_still_placed(launcher, home):
    sent = payload(command="x" * 8_000_000)
    assert outcome([launcher.prefix, "exit 2"], as_bytes(sent))[0] == 2
    detail = only_run(home)
    assert (detail.run.event.session_id, detail.run.event.tool) == (sent["session_id"], "Bash")
    assert detail.run.effect == "blocked"
    assert detail.payload.cut


@pytest.mark.parametrize("program", [["/bin/sh", "-c", "exit 2"], ["./missing"]])
def test_a_payload_that_comes_just_after_the_hook_ended_is_recorded(launcher, program):
    def is_placed():  # the tap's wait is short, so a slow machine may need several tries
        with subprocess.Popen([launcher.direct, *program], stdin=subprocess.PIPE, bufsize=0) as hook:
            with suppress(subprocess.TimeoutExpired):
                hook.wait(0.15)
            with suppress(BrokenPipeError):
                hook.stdin.write(as_bytes(payload()))
            was_waiting = hook.returncode is None
        return was_waiting and stored(RUNS)[0].event.name == "PreToolUse"

    assert any(is_placed() for _ in range(10))


def test_a_payload_that_never_comes_does_not_hold_the_tap(launcher, home):
    with subprocess.Popen([launcher.prefix, "exit 2"], stdin=subprocess.PIPE) as hook:
        assert hook.wait(30) == 2
    assert only_run(home).run.exit_code == 2


def test_only_the_stored_copy_is_cut(launcher, home):
    sent = payload(command="start " + "x " * 3_000_000 + "end")
    assert outcome([launcher.prefix, "cat"], as_bytes(sent))[1] == as_bytes(sent)
    detail = only_run(home)
    assert detail.payload.size == detail.stdout.size == len(as_bytes(sent))
    assert detail.payload.cut and detail.stdout.cut
    assert len(detail.payload.data) < (4 << 20) + 100 and len(detail.stdout.data) < (1 << 20) + 100
    assert detail.payload.text.endswith(f'"{sent["tool_use_id"]}"}}') and "bytes cut here]" in detail.payload.text
    assert detail.run.event.call_id == sent["tool_use_id"]
    assert detail.run.event.summary.startswith("start x x")


def test_it_exits_at_once_though_a_child_holds_its_output(launcher, home, project):
    os.mkfifo(project / "gate")
    hook = start(launcher, "(cat gate) & exit 2")
    assert hook.wait(30) == 2
    assert only_run(home).run.exit_code == 2
    (project / "gate").write_text("late")
    with hook.stdout:
        assert hook.stdout.read() == b"late"
    wait_for(lambda: only_run(home).stdout.text == "late")
    assert only_run(home).run.held_ms > 0


def test_a_signal_to_the_group_that_ends_such_a_child_is_recorded(launcher, home):
    with start(launcher, "sleep 60 & exit 2", start_new_session=True) as hook:
        assert hook.wait(30) == 2
        os.killpg(hook.pid, signal.SIGTERM)
        (name,) = os.listdir(home.spool)
        wait_for(lambda: read_spool_file(str(home.spool), name).fields.hung_up)


def test_a_reply_that_comes_after_the_agent_stopped_listening_is_kept_but_not_obeyed(launcher, home):
    reply = json.dumps({"decision": "block", "reason": "no"})
    outcome([launcher.prefix, f"(sleep 1.5; echo '{reply}') &"], as_bytes(payload()))
    detail = only_run(home)
    assert (detail.run.effect, detail.stdout.text) == ("proceeded", f"{reply}\n")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_is_passed_on_and_discards_the_reply(launcher, home, number):
    reply = json.dumps({"decision": "block", "reason": "no"})
    with start(launcher, f"echo '{reply}'; echo $$ >pid; exec sleep 60") as hook:
        pid = int(wait_for(lambda: Path("pid").exists() and Path("pid").read_text()))
        assert os.getpgid(pid) == os.getpgid(hook.pid)
        hook.send_signal(number)
        assert hook.wait(30) == -number
    assert is_gone(pid)
    run = only_run(home).run
    assert (run.status, run.signal) == ("cancelled", number)
    assert run.effect != "blocked"


@pytest.mark.parametrize("target", ["$$", "0"])
def test_a_hooks_own_death_keeps_its_reply(launcher, home, target):
    reply = json.dumps({"decision": "block", "reason": "no"})
    with start(launcher, f"echo '{reply}'; kill -TERM {target}", start_new_session=True) as hook:
        assert hook.wait(30) == -signal.SIGTERM
    run = only_run(home).run
    assert (run.status, run.signal, run.effect) == ("signalled", signal.SIGTERM, "blocked")


@pytest.mark.parametrize(
    ("number", "timeout", "status"),
    [(signal.SIGTERM, 1, "timed_out"), (signal.SIGKILL, 1, "timed_out"), (signal.SIGKILL, 600, "lost")],
)
def test_a_killed_tap_is_judged_by_the_configured_timeout(launcher, home, project, number, timeout, status):
    script = "sleep 1; echo late; sleep 60"
    configure(project, script, timeout=timeout)
    with start(launcher, script, start_new_session=True) as hook:
        assert hook.stdout.readline() == b"late\n"
        os.killpg(hook.pid, number)
    detail = only_run(home)
    assert (detail.run.status, detail.hook.timeout_seconds) == (status, timeout)


def test_a_program_that_cannot_start_is_a_record(launcher, home, project):
    (project / "guard").write_text("exit 0")
    assert outcome([launcher.direct, "./guard"], as_bytes(payload())) == (126, b"", b"./guard: Permission denied\n")
    run = only_run(home).run
    assert (run.status, run.exit_code, run.event.name) == ("not_started", 126, "PreToolUse")


def test_a_script_with_no_interpreter_line_runs_and_is_recorded(launcher, home, project):
    (project / "guard").write_text("echo $1; exit 2")
    (project / "guard").chmod(0o755)
    assert outcome([launcher.direct, "./guard", "word"], as_bytes(payload())) == (2, b"word\n", b"")
    assert only_run(home).run.effect == "blocked"


@pytest.mark.python_tap
def test_the_tap_imports_nothing_written_in_python(launcher):
    script = r"tr '\0' '\n' </proc/$PPID/cmdline | head -3"
    python, *flags = outcome([launcher.prefix, script])[1].decode().split()
    assert flags == ["-I", "-S"]
    from hookwhy.capture import tap

    probe = (
        f"import sys; before = set(sys.modules); sys.path.append({os.path.dirname(tap.__file__)!r}); import tap; "
        "print([n for n in set(sys.modules) - before if getattr(sys.modules[n], '__file__', '').endswith('.py')])"
    )
    assert subprocess.check_output([python, *flags, "-c", probe], text=True).strip() == "['tap']"
