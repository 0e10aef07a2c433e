import asyncio
import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import hookwhy
from tests.support.processes import is_gone
from tests.support.startups import PYTHON, TOKEN, codes, script, startups, wait_for_startup

WORKER = """
    import os, sys, time, hookwhy
    def work(mode):
        if mode == "exit": os._exit(73)
        if mode == "import": import no_such_module
        with hookwhy.startup("inner name"):
            if mode == "raise": raise ValueError("no model")
            if mode == "hang": time.sleep(600)
            if mode == "kill": os.kill(os.getpid(), 9)
    if __name__ == "__main__":
        work(sys.argv[1])
"""
PARENT = """
    import json, sys, hookwhy
    from worker import work
    if __name__ == "__main__":
        for mode in sys.argv[2:]:
            try:
                hookwhy.start_process(mode, work, (mode,), method=sys.argv[1]).join()
            except hookwhy.StartupError as error:
                print(json.dumps(error.diagnostic))
"""
EXPECTED = {
    "well": ("ready", None, "ready", None),
    "exit": ("failed", 73, None, None),
    "raise": ("failed", 1, "startup_error", "ValueError"),
    "kill": ("failed", -9, "booted", None),
}


def outcome(row):
    return row["status"], row["exitcode"], row["last_handshake"], row["exception_type"]


def worker(mode):
    return [PYTHON, script("worker.py", WORKER), mode]


def test_importing_is_light_and_an_unsupervised_worker_leaves_no_trace(scratch):
    code = """
        import sys
        before = set(sys.modules)
        import hookwhy
        assert set(sys.modules) - before == {"hookwhy"}
        with hookwhy.startup("alone"):
            pass
        assert not {"psutil", "sqlite3", "subprocess", "dataclasses"} & set(sys.modules)
    """
    env = os.environ | {"HOOKWHY_HOME": str(scratch / "unused")}
    subprocess.run([PYTHON, script("light.py", code)], check=True, env=env)
    assert not (scratch / "unused").exists()


@pytest.mark.parametrize("handshake", [None, "/no/such/folder/file", "gone", "."])
def test_the_exception_is_raised_again_whatever_became_of_the_supervisor(monkeypatch, handshake):
    if handshake:
        monkeypatch.setenv("HOOKWHY_HANDSHAKE", handshake)
    with pytest.raises(KeyError), hookwhy.startup("name"):
        raise KeyError
    assert not Path("gone").exists()


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_multiprocessing_workers(method):
    worker("")
    modes = EXPECTED if method == "fork" else ["well", "raise"]
    with tempfile.TemporaryDirectory(dir="/tmp") as short:  # a fork server's socket has room for about 100 characters
        command = [PYTHON, script("parent.py", PARENT), method, *modes]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TMPDIR": short})
    rows = startups()
    assert {row["name"]: outcome(row) for row in rows} == {mode: EXPECTED[mode] for mode in modes}
    assert [json.loads(line) for line in done.stdout.splitlines()] == rows[1:]
    assert "ValueError: no model" in done.stderr


def test_a_subprocess_is_returned_once_ready_and_keeps_the_streams_it_was_given(capfd):
    code = (
        "import sys, hookwhy\nwith hookwhy.startup('w'): pass\nprint(input().upper()); print('later', file=sys.stderr)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = hookwhy.start_subprocess("echoer", [PYTHON, "-c", code], text=True, **pipes)
    assert [(row["name"], row["status"], row["pid"]) for row in startups()] == [("echoer", "ready", process.pid)]
    assert process.communicate("hello\n")[0] == "HELLO\n" and process.returncode == 0


def test_an_import_error_before_any_handshake_is_read_from_stderr():
    with pytest.raises(hookwhy.StartupError, match="No module named 'no_such_module'") as caught:
        hookwhy.start_subprocess("indexer", [*worker("import"), f"--api-key={TOKEN}"])
    diagnostic = pickle.loads(pickle.dumps(caught.value)).diagnostic
    assert outcome(diagnostic) == ("failed", 1, None, "ModuleNotFoundError")
    assert diagnostic["python"] == sys.executable and TOKEN not in json.dumps(diagnostic)


def test_a_nested_block_does_not_make_its_worker_ready():
    code = """
        import hookwhy
        with hookwhy.startup("outer"):
            with hookwhy.startup("inner"): pass
            raise OSError("after the inner block")
    """
    with pytest.raises(hookwhy.StartupError, match="after the inner block"):
        hookwhy.start_subprocess("outer", [PYTHON, script("nested.py", code)])


def test_a_hung_worker_is_ended():
    with pytest.raises(hookwhy.StartupError) as caught:
        hookwhy.start_subprocess("indexer", worker("hang"), timeout=1)
    assert (caught.value.diagnostic["status"], caught.value.diagnostic["alive"]) == ("timed_out", True)
    assert caught.value.process.returncode == -15


def test_a_worker_that_is_spared_can_still_be_ready_late():
    late = ["sh", "-c", 'read go; echo ready >> "$HOOKWHY_HANDSHAKE"']
    with pytest.raises(hookwhy.StartupError) as caught:
        hookwhy.start_subprocess("slow", late, timeout=0.1, kill_unready=False, stdin=subprocess.PIPE)
    caught.value.process.communicate(b"\n")
    assert codes(wait_for_startup(status="ready")) == ["late-ready"]


async def test_asyncio_workers_start_side_by_side():
    commands = {mode: worker(mode) for mode in EXPECTED}
    starts = [hookwhy.start_async_subprocess(mode, command) for mode, command in commands.items()]
    well, *failures = await asyncio.gather(*starts, return_exceptions=True)
    assert await well.wait() == 0
    assert [outcome(error.diagnostic) for error in failures] == list(EXPECTED.values())[1:]
    assert {row["name"]: outcome(row) for row in startups()} == EXPECTED


async def test_cancelling_the_wait_leaves_no_worker_behind():
    start = asyncio.ensure_future(hookwhy.start_async_subprocess("sleeper", ["sleep", "600"]))
    row = await asyncio.to_thread(wait_for_startup, status="starting")
    start.cancel()
    with pytest.raises(asyncio.CancelledError):
        await start
    assert is_gone(row["pid"]) and startups()[0]["status"] == "timed_out"


def test_workers_start_when_nothing_can_be_recorded(monkeypatch):
    monkeypatch.setenv("HOOKWHY_HOME", "/dev/null/home")
    assert hookwhy.start_subprocess("indexer", worker("well")).wait() == 0
