"""Running the real command, waiting on conditions, and leaving no process behind."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

BIN = Path(sys.executable).parent
HOOKWHY = str(BIN / "hookwhy")
RECORDINGS = Path(__file__).parents[1] / "data" / "recordings"


def hookwhy(*args, stdin="", check=True, env=None, cwd=None):
    """Run the installed command. `env` goes on top of the scratch environment."""
    done = subprocess.run(
        [HOOKWHY, *map(str, args)],
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=120,
    )
    if check:
        assert done.returncode == 0, f"hookwhy {args} exited {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def rows(*args, **options):
    """What a command prints with `--json`."""
    return [json.loads(line) for line in hookwhy(*args, "--json", **options).stdout.splitlines()]


def wait_for(condition, timeout=30):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stop_strays(folder):
    """Kill, by id, what a test left running: whatever works in its scratch folder or was pointed at it."""
    inside = f"{folder}/"
    while strays := [process for process in psutil.process_iter() if _belongs(process, inside)]:
        for process in strays:
            with suppress(psutil.Error):
                process.kill()
        wait_for(lambda: all(is_gone(process.pid) for process in strays))


def _belongs(process, inside):
    try:
        if process.pid == os.getpid() or process.create_time() < _STARTED:
            return False
        return f"{process.cwd()}/".startswith(inside) or any(inside in word for word in process.cmdline())
    except psutil.Error:
        return False


_STARTED = psutil.Process().create_time()
