"""The root cause of a failed startup, found with no change to the program."""

import json
import os
import socket
from pathlib import Path

import pytest

from hookwhy.model.startup import ProcessState, Wait
from hookwhy.runner import stacks, tree
from hookwhy.runner.output import Tail
from hookwhy.runner.preview import preview_startup
from hookwhy.runner.watch import Watch, about
from tests.support.servers import said
from tests.support.startups import PYTHON, begin, codes, run, script, wait_for_startup

NO_FILE = "FileNotFoundError: [Errno 2] No such file or directory"
HANGS = """
import os, sys, threading
def wait_for_database():
    threading.Event().wait()
def wait_for_cache():
    threading.Event().wait()
if sys.argv[1] == "child" and os.fork():
    os.wait()
if sys.argv[1] == "thread":
    (thread := threading.Thread(target=wait_for_database)).start()
    thread.join()
wait_for_cache()
"""
NO_SOLUTION = "error: No solution found when resolving tool dependencies\n  cause: Because "
TRACEBACK = 'Traceback (most recent call last):\n  File "/app/main.py", line 3, in load\n    load()\n'


def test_a_hang_has_its_stack_and_two_hangs_are_two_problems():
    options = ("--ready-pattern", "serving", "--ready-timeout", "0.7", "--kill-unready")
    own, child = (run(*options, "--", PYTHON, "-S", script("app.py", HANGS), mode)[1] for mode in ("thread", "child"))
    if "permit" in (denied := own["processes"][0].get("no_stack", "")) or "root" in denied:
        pytest.skip(denied)
    assert "app.py:3, in wait_for_database" in said(own) and "longer timeout" not in said(own)
    assert codes(own) == codes(child) == ["not-ready"]
    assert "wait_for_cache" in child["processes"][1].get("stack", "") or "permit" in child["processes"][1]["no_stack"]


def test_a_stack_that_may_not_be_read_is_explained(monkeypatch):
    refusing = script("py-spy", "#!/bin/sh\necho 'Permission Denied: Try running again' >&2; exit 1", 0o755)
    monkeypatch.setattr(stacks.shutil, "which", lambda *_, **__: refusing)
    stack, reason = stacks.read_stack(os.getpid())
    assert stack is None and ("SYS_PTRACE" in reason or "macOS" in reason)


@pytest.mark.parametrize(("share", "code"), [(0.9, "cpu-starved"), (0.1, "not-ready")])
def test_a_starved_process_is_not_called_slow(home, monkeypatch, share, code):
    monkeypatch.setattr(tree, "snapshot", lambda pid: (ProcessState(pid, 0, ("app",), "running", Wait.CPU),))
    monkeypatch.setattr(tree, "starved_share", lambda *_: share)
    watch = Watch(home, about("app", "pipe", "command"))
    watch.learn(pid=os.getpid(), expects_ready=True, timeout_seconds=1)
    watch.timed_out()
    assert [each.code for each in preview_startup(watch).findings] == [code]
    watch.close()


@pytest.mark.parametrize(
    ("output", "kind", "message"),
    [
        (
            f"ERROR:    {TRACEBACK}KeyError: 'URL'\n\nERROR:    Application startup failed. Exiting.",
            "KeyError",
            "'URL'",
        ),
        ("".join(f"web-1  | {line}\n" for line in f"{TRACEBACK}KeyError: 'URL'".split("\n")), "KeyError", "'URL'"),
        (
            f"{TRACEBACK}ValidationError: 2 errors\nhost\n"
            "  Field required [type=missing, input_value={}]\nport\n  Bad",
            "ValidationError",
            "2 errors host Field required port Bad",
        ),
        (
            f"Exception in initializer:\n{TRACEBACK}OSError: no weights\n{TRACEBACK}BrokenProcessPool: terminated",
            "OSError",
            "no weights",
        ),
        (f"{TRACEBACK}OSError: handled\nretrying\n{TRACEBACK}ValueError: fatal", "ValueError", "fatal"),
        (json.dumps({"level": "error", "exc_info": f"{TRACEBACK}KeyError: 'URL'\n"}), "KeyError", "'URL'"),
        (f'{TRACEBACK}    raise OSError("bad\\nno host")\nOSError: bad\nno host', "OSError", "bad no host"),
        (f'{TRACEBACK}    raise OSError("bad")\nOSError: bad\nno host', "OSError", "bad"),
    ],
)
def test_the_exception_that_is_the_cause(output, kind, message):
    (tail := Tail()).add(output.encode())
    assert (tail.crash().exception_type, tail.crash().message) == (kind, message)


def test_workers_whose_tracebacks_are_mixed_or_cut_short():
    header, frame = "Traceback (most recent call last):\n", '  File "/lib/multiprocessing/process.py", line 3, in {}\n'
    start, error = frame.format("_bootstrap") + "    self.run()\n", "OSError: no weights\n"
    mixed = f"Process Worker-1:\n{header}Process Worker-2:\n{start}{error}{start}{error}"
    (tail := Tail()).add(f"{mixed}Process Worker-3:\n{header}{start}".encode())
    assert [(each.exception_type, each.message) for each in tail.child_crashes()] == [("OSError", "no weights")]
    (tail := Tail()).add(f"{header}{frame.format('start')}{error}{header}{start}".encode())
    assert tail.child_crashes() == []


@pytest.mark.long
@pytest.mark.parametrize(("guard", "expected"), [("True", ["missing-main-guard"]), ("__name__ == '__main__'", [])])
def test_a_pool_that_respawns_for_lack_of_a_main_guard(guard, expected):
    source = f"""
        import multiprocessing
        if {guard}:
            multiprocessing.get_context("spawn").Pool(1).map(abs, [1])
            print("up")
    """
    with begin("--ready-pattern", "^up", "--", PYTHON, "-S", script("job.py", source)) as runner:
        try:
            row = wait_for_startup(status="failed" if expected else "ready")
        finally:
            runner.terminate()
    assert codes(row) == expected


def test_the_task_that_failed_in_nested_task_groups():
    source = """
        import asyncio
        async def serve(depth):
            if not depth:
                raise ValueError("bad DSN") from KeyError("host")
            async with asyncio.TaskGroup() as group:
                group.create_task(serve(depth - 1))
        asyncio.run(serve(2))
    """
    _, row = run("--", PYTHON, "-S", script("app.py", source))
    assert (row["exception_type"], row["message"]) == ("ValueError", "bad DSN")


def test_workers_that_are_replaced_for_ever():
    source = """
        import multiprocessing, time
        def prepare():
            time.sleep(0.1)
            open("weights.bin")
        multiprocessing.get_context("fork").Pool(2, prepare).map(abs, [1])
    """
    with begin("--ready-pattern", "serving", "--", PYTHON, "-S", script("job.py", source)) as runner:
        row = wait_for_startup(status="failed")
        runner.terminate()
    assert (codes(row), row["exception_type"]) == (["child-crashed"], "FileNotFoundError")


@pytest.mark.parametrize(
    ("function", "then", "is_failing"),
    [("<module>", "", True), ("<module>", "Started server process", False), ("handle_job", "", False)],
)
def test_workers_that_crash_after_their_parent_is_ready(function, then, is_failing):
    crash = f"Process SpawnProcess-1:\n{TRACEBACK.replace('in load', f'in {function}')}ImportError: no client\n"
    (tail := Tail()).add(f"{crash}{crash}{then}".encode())
    assert bool(tail.import_crash()) is is_failing


def test_a_reloader_fails_with_its_child_and_recovers_with_it():
    crash = script("crash", f"Process SpawnProcess-1:\n{TRACEBACK}ImportError: no client\n")
    steps = f"echo Started reloader; cat {crash}; read edit; echo Reloading; echo Started server; read end"
    with begin("--ready-pattern", "Started", "--", "sh", "-c", steps) as runner:
        assert wait_for_startup(status="failed")["message"] == "no client"
        print(file=runner.stdin, flush=True)
        assert wait_for_startup(status="ready", findings=[])
        print(file=runner.stdin, flush=True)


NODE_CRASH = "TypeError: no port\n    at /app/s.js:2:15\n\nNode.js v20.20.2\n"


@pytest.mark.parametrize(
    ("command", "stderr", "then_stdout", "is_failing"),
    [
        ("npm run dev", NODE_CRASH, "[nodemon] app crashed - waiting for file changes before starting...\n", True),
        ("nodemon s.js", NODE_CRASH, "[nodemon] waiting for file changes\n[nodemon] starting `node s.js`\n", False),
        ("node --watch s.js", NODE_CRASH, "Failed running 's.js'\n", True),
        ("tsx watch s.ts", NODE_CRASH, "", True),
        ("tsx watch s.ts", NODE_CRASH, "Listening\n", False),
        ("tsx watch s.ts", NODE_CRASH.partition("\n\n")[0], "", False),
        ("node s.js", NODE_CRASH, "", False),
        ("watchfiles job", TRACEBACK.replace("in load", "in <module>") + "KeyError: 'a'\n", "", True),
        ("watchfiles job", f"{TRACEBACK}KeyError: 'a'\n", "", False),
        ("watchfiles job", f"{TRACEBACK}KeyError: 'a'\ntrying again\n", "", False),
    ],
)
def test_a_reloader_that_reports_on_the_other_stream_or_not_at_all(command, stderr, then_stdout, is_failing):
    errors, output = Tail(), Tail()
    errors.add(stderr.encode())
    if then_stdout:
        output.add(then_stdout.encode())
    assert bool(errors.reloader_crash(command, output, owes_ready=True)) is is_failing


def test_the_holder_of_a_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        _, row = run(
            "--",
            PYTHON,
            "-S",
            script("app.py", f"import socket\nPORT = {port}\nsocket.socket().bind(('127.0.0.1', PORT))"),
        )
    assert codes(row) == ["port-in-use"] and f"Port {port} is in use by pid {os.getpid()}" in said(row)


@pytest.mark.parametrize(
    ("stderr", "code", "words"),
    [
        ("ls: unrecognized option '--frobnicate'", "bad-argument", "--frobnicate"),
        ("cat: data/index.db: No such file or directory", "missing-folder", "mkdir -p"),
        ("cat: logs/index.db: No such file or directory", "early-exit", "logs/index.db"),
        ("sh: 1: cd: can't cd to my app", "missing-folder", "/my app'"),
        ("bash: line 1: cd: server: No such file or directory", "missing-folder", "/server"),
        ("sh: 1: cd: can't cd to logs", "early-exit", "logs"),
        (f"{TRACEBACK}    os.listdir(name)\n{NO_FILE}: 'plugins'", "missing-folder", "mkdir -p"),
        (f"{TRACEBACK}    open(name)\n{NO_FILE}: 'plugins'", "early-exit", "plugins"),
        ('Error: the model "acme/small" does not exist', "early-exit", "acme/small"),
        (f"{TRACEBACK}ModuleNotFoundError: No module named 'tomllib'", "interpreter-version", "3.11"),
        (f"{TRACEBACK}    raise KeyError(key) from None\nKeyError: 'DB_URL'", "missing-variable", "/app/main.py:3"),
        (f"{TRACEBACK}  File \"<frozen os>\", line 679, in __getitem__\nKeyError: 'DB'", "missing-variable", "`DB`"),
        (f"{TRACEBACK}KeyError: 'DB_URL'", "early-exit", "/app/main.py:3"),
        (f"{TRACEBACK}ModuleNotFoundError: No module named 'kit.old'", "missing-module", "parent package is there"),
        (f"{TRACEBACK}ModuleNotFoundError: No module named 'kit'", "missing-module", "package that provides"),
        (f"{TRACEBACK}ModuleNotFoundError: No module named 'a.b'; 'a' is not a package", "missing-module", "rename"),
        ("Error: no\n    at file:///my%20app/%C3%A9.mjs:4:1", "early-exit", "/my app/é.mjs:4"),
        ("Error: no\n    at /my%20app/a.cjs:4:1", "early-exit", "/my%20app/a.cjs:4"),
        ("python3: can't open file '/a/b.py': [Errno 2] No such file or directory", "program-not-found", "`/a/b.py`"),
        ("sh: 0: cannot open start.sh: No such file", "program-not-found", "restore or build"),
        ("Error: Unable to access jarfile a.jar", "program-not-found", "`a.jar`"),
        ("python3: No module named kit.__main__; 'kit' is a package", "program-not-found", "nothing to run"),
        ("Unknown transport: stdoi", "bad-argument", "stdoi"),
        ("Error: invalid --zone 'Pariss': not a known name", "bad-argument", "Pariss"),
        ("Error: invalid licence", "early-exit", "licence"),
        ("start.sh: 2: set: Illegal option -o pipefail", "needs-bash", "bash"),
        ("npm error code E404\nnpm error A complete log of this run can be found in: x", "missing-module", "npx"),
        (
            "npm error code E401\nnpm error Bad token\nnpm error Try:\nnpm error   npm login",
            "resource-unavailable",
            "npm error Bad token",
        ),
        ("npm error code EBADDEVENGINES\nnpm error EBADDEVENGINES Invalid name", "bad-setting", "--prefix"),
        ("npm error code EOVERRIDE\nnpm error Override for a@1 conflicts", "bad-setting", '"overrides"'),
        (f"{NO_SOLUTION}a==1 requires Python >=3.12", "interpreter-version", "`--python` and `>=3.12`"),
        (f"{NO_SOLUTION}a was not found in the package registry", "missing-module", "Check the names"),
        ("IO exception: Could not set lock on file: a.db", "resource-unavailable", "other copy"),
        ("error: Connection refused", "resource-unavailable", "Start that service"),
        ("error: Connection refused\nconnected\nerror: the schema is too old", "early-exit", "schema"),
    ],
)
def test_an_error_gets_its_own_fix(home, stderr, code, words):
    Path("logs").mkdir()
    watch = Watch(home, about("app", "pipe", "command", ("app", "--zone", "Pariss", "stdoi")))
    watch.stderr.add(stderr.encode())
    watch.ended(1)
    (finding,) = preview_startup(watch).findings
    assert finding.code == code and words in f"{finding.message} {finding.fix}"
    watch.close()
