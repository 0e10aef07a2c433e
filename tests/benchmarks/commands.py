"""The commands that people run most, from start to exit, against a Python that imports only what each must."""

import json
import subprocess
import sys

from hookwhy.capture.backlog import spool_names
from hookwhy.config.home import Home
from tests.benchmarks.figures import Figure, clean_env, interleaved
from tests.benchmarks.history import LAST_PROJECT
from tests.support.processes import HOOKWHY, wait_for

YARDSTICK = "import click, json, sqlite3"


def measure(big_home, folder, quick):
    empty, recording = clean_env(folder / "empty"), clean_env(folder / "recording")
    full = empty | {"HOOKWHY_HOME": str(big_home.root)}

    def command(env, *argv):
        return lambda: subprocess.run(argv, env=env, cwd=LAST_PROJECT, input=b"", capture_output=True, check=True)

    command(empty, HOOKWHY, "collect", "--once")()
    assert b"hook run" in command(full, HOOKWHY, "why")().stdout
    failure = command(full, HOOKWHY, "log", "-n", "1", "--json", "is:failed-open")().stdout
    commands = {
        "python": command(empty, sys.executable, "-c", YARDSTICK),
        "log -n 20": command(full, HOOKWHY, "log", "-n", "20"),
        "why": command(full, HOOKWHY, "why"),
        "why ID": command(full, HOOKWHY, "why", json.loads(failure)["id"]),
        "run -- true": command(recording, HOOKWHY, "run", "--", "true"),
        "empty log": command(empty, HOOKWHY, "log", "-n", "20"),
    }
    home = Home(folder / "recording" / "hookwhy")
    try:
        # The collector that `run` starts has finished with its record before the next command is timed.
        took = interleaved(commands, 5 if quick else 60, lambda: wait_for(lambda: not spool_names(home)))
    finally:
        command(recording, HOOKWHY, "collect", "--stop")()

    def ratio(name, one, other, at_most):
        return Figure(name, took[one] / took[other], "×", at_most, note=f"{took[one]:.0f} against {took[other]:.0f} ms")

    return [
        ratio(f'`log -n 20`, against `python -c "{YARDSTICK}"`', "log -n 20", "python", 2),
        ratio("`why`, likewise", "why", "python", 2),
        ratio("`why ID` for a failure, likewise", "why ID", "python", 2),
        ratio("`run -- true`, likewise", "run -- true", "python", 2),
        ratio("`log -n 20`, against an empty store", "log -n 20", "empty log", 1.2),
    ]
