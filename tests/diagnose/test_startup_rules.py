"""Each way of failing to start, built for real, beside a twin that starts well."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import hookwhy
from hookwhy.diagnose.rule import RULES
from hookwhy.diagnose.rules.startups import startup_findings
from hookwhy.model.startup import StartupReport
from hookwhy.model.startup_status import settled
from hookwhy.runner.tree import oom_kills
from tests.support.startups import PYTHON, codes, no_collector, run, script, startups

pytestmark = pytest.mark.usefixtures(no_collector.__name__)
READY = 'echo ready >> "$HOOKWHY_HANDSHAKE"'


def finding_for(command, **options):
    with pytest.raises(hookwhy.StartupError) as caught:
        hookwhy.start_subprocess("job", command, **options)
    finding = caught.value.diagnostic["findings"][0]
    assert RULES[finding["code"]].about.endswith("startup")
    return finding["code"], f"{finding['message']} {finding['fix']}"


def starts_well(command, **options):
    hookwhy.start_subprocess("twin", command, **options).wait()
    return (startups()[-1]["status"], startups()[-1]["findings"]) == ("ready", [])


def test_a_program_that_is_not_found():
    code, text = finding_for(["./job.sh"])
    assert code == "program-not-found" and "./job.sh" in text and "ENOENT, errno 2" in text
    script("job.sh", f"#!/bin/sh\n{READY}\n", 0o755)
    assert starts_well(["./job.sh"])


def test_a_program_that_is_not_permitted():
    path = script("job.sh", f"#!/bin/sh\n{READY}\n")
    code, text = finding_for([path])
    assert code == "program-not-permitted" and "EACCES, errno 13" in text and f"chmod +x {path}" in text
    assert run("--", path)[0].returncode == 126
    os.chmod(path, 0o755)
    assert starts_well([path])


@pytest.mark.parametrize(("line", "said"), [("#!/bin/sh\r", "Windows line ending"), ("#!/old/python", "/old/python")])
def test_an_interpreter_that_is_not_found(line, said):
    code, text = finding_for([script("job.sh", f"{line}\n{READY}\n", 0o755)])
    assert code == "interpreter-not-found" and said in text


def test_a_file_that_is_no_program():
    Path("job").write_bytes(b"\0\1\2")
    os.chmod("job", 0o755)
    code, text = finding_for(["./job"])
    assert code == "spawn-failed" and "ENOEXEC" in text
    assert run("--", script("job", "echo no first line is fine", 0o755))[1]["status"] == "completed"


def test_a_working_folder_that_is_not_found(project):
    code, text = finding_for(["sh", "-c", READY], cwd="data")
    assert code == "folder-not-found" and f"{project}/data" in text and "ENOENT" in text
    os.mkdir("data")
    assert starts_well(["sh", "-c", READY], cwd="data")


def test_a_working_folder_that_is_not_permitted(project):
    os.mkdir("data", 0)
    code = "import hookwhy; hookwhy.start_subprocess('job', ['true'], cwd='data')"
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    done = subprocess.run([*as_a_user, PYTHON, "-c", code], capture_output=True, text=True)
    os.rmdir("data")
    assert codes(startups()[0]) == ["folder-not-permitted"] and f"{project}/data (EACCES" in done.stderr


def test_a_missing_module_names_the_exception_and_the_interpreter():
    command = [script("job.py", f"#!{PYTHON}\nimport helper, hookwhy\nwith hookwhy.startup('job'): pass\n", 0o755)]
    _, row = run("--", *command)
    assert (codes(row), row["phase"], row["last_handshake"]) == (["missing-module"], "worker_boot", None)
    assert "ModuleNotFoundError: No module named 'helper'" in row["findings"][0]["message"]
    assert PYTHON in row["findings"][0]["message"]
    script("helper.py", "")
    assert starts_well(command)


def test_an_exit_before_any_handshake():
    code, text = finding_for(["sh", "-c", f"echo 'cannot bind port 80' >&2; exit 73; {READY}"])
    assert code == "early-exit" and "exited 73" in text and "before any handshake: cannot bind port 80" in text
    assert starts_well(["sh", "-c", f"echo 'cannot bind port 80' >&2; {READY}"])


def test_booted_and_then_silent():
    command = ["sh", "-c", f'echo booted >> "$HOOKWHY_HANDSHAKE"; sleep "$0"; {READY}']
    code, text = finding_for([*command, "600"], timeout=1)
    assert code == "not-ready" and "alive" in text and "last handshake was booted" in text and "child sleep" in text
    assert starts_well([*command, "0.3"])


def test_a_signal_is_named_and_not_taken_for_a_lack_of_memory():
    done, row = run("--", "sh", "-c", "kill -KILL $$")
    assert (done.returncode, row["exitcode"], codes(row)) == (-9, -9, ["killed-by-signal"])
    assert "SIGKILL" in row["findings"][0]["message"] and "memory" not in str(row["findings"])


def test_a_signal_is_named_through_a_wrapper_and_talk_of_memory_is_no_evidence():
    code, text = finding_for(["sh", "-c", "echo 'memory limit is 2 GB' >&2; sh -c 'kill -KILL $$'; exit $?"])
    assert code == "killed-by-signal" and "exited 137" in text and "SIGKILL" in text


def test_a_lack_of_memory_is_named_when_the_process_says_so():
    code = "import resource; resource.setrlimit(resource.RLIMIT_AS, (1 << 28, 1 << 28)); bytearray(1 << 30)"
    assert finding_for([PYTHON, "-c", code])[0] == "out-of-memory"


@pytest.mark.parametrize(
    ("line", "file"), [("0::/ci/job", "ci/job/memory.events"), ("4:memory:/", "memory/memory.oom_control")]
)
def test_a_lack_of_memory_is_named_when_the_kernel_counts_a_kill(line, file):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text("oom_kill_disable 0\noom_kill 3\n")
    assert oom_kills(script("cgroup", f"9:cpu:/\n{line}\n"), ".") == 3
    killed = StartupReport("job", "pipe", "command", 1, exitcode=-9, ended_at=2)
    assert startup_findings(settled(replace(killed, oom_killed=True)))[0].code == "out-of-memory"


@pytest.mark.parametrize(("guard", "expected"), [("True", ["missing-main-guard"]), ("__name__ == '__main__'", [])])
def test_a_script_with_no_main_guard(guard, expected):
    code = f"""
        import hookwhy
        def work():
            with hookwhy.startup("job"): pass
        if {guard}:
            hookwhy.start_process("job", work, method="spawn").join()
    """
    subprocess.run([PYTHON, script("main.py", code)], capture_output=True)
    (row,) = startups()
    assert codes(row) == expected
    assert all("main.py" in finding["message"] for finding in row["findings"])


def test_the_same_death_over_and_over_is_counted():
    for port in (8001, 8002, 8003):
        finding_for(["sh", "-c", f"echo port {port} is taken >&2; exit 1"])
    finding_for(["sh", "-c", "echo another matter >&2; exit 1"])
    first, _, third, other = startups()
    assert codes(first) == codes(other) == ["early-exit"]
    assert codes(third) == ["early-exit", "repeated-failure"] and "3 times" in third["findings"][1]["message"]


@pytest.mark.parametrize(
    ("stderr", "code"),
    [
        ("unknown flag: --fast", "bad-argument"),
        ("unknown command serve", "bad-argument"),
        ("redis: unknown command HELLO", "early-exit"),
        ("mmap cache.db: invalid argument", "early-exit"),
        ("ignoring unknown option --old\nfatal: the licence has expired", "early-exit"),
        ("on heap out of memory, raise the limit\nfatal: the licence has expired", "early-exit"),
        ("Warning: No module named ujson, falling back to json", "early-exit"),
        ("Can't locate A/B.pm in @INC (you may need it)\nBEGIN failed--compilation aborted at a.", "missing-module"),
        ("./start: 2: source: not found\nfatal: no key", "needs-bash"),
    ],
)
def test_a_cause_is_named_only_from_the_error_that_ended_it(stderr, code):
    with pytest.raises(hookwhy.StartupError) as caught:
        hookwhy.start_subprocess("job", ["sh", "-c", 'echo "$SAID" >&2; exit 1', "serve"], env={"SAID": stderr})
    assert caught.value.diagnostic["findings"][0]["code"] == code


def test_a_windows_line_ending_after_env():
    code, text = finding_for([script("job.sh", "#!/usr/bin/env sh\r\n", 0o755)])
    assert code == "interpreter-not-found" and "Windows line ending" in text


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_missing_folder_of_a_node_child_is_not_taken_for_a_missing_program():
    text = f"require('child_process').spawn('sh', ['-c', {READY!r}], {{cwd: 'data'}})"
    command = ["node", str(script("job.js", text))]
    assert "or the folder that it gives as `cwd` does not exist" in finding_for(command)[1]
    os.mkdir("data")
    assert starts_well(command)
