"""A guard under the launcher, whose answer must be the same whatever else goes wrong."""

import subprocess

from hookwhy.capture.launcher import witness_command
from tests.support.processes import rows
from tests.support.recording import as_bytes, payload

GUARD = "cat >/dev/null; echo refused >&2; exit 2"


def guard(launcher, sent=None, under=(), witness=False):
    data = as_bytes(sent or payload())
    if witness:
        done = subprocess.run([*under, "sh", "-c", witness_command(launcher)], input=data, capture_output=True)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    done = subprocess.run([*under, launcher.prefix, GUARD], input=data, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (2, b"", b"refused\n")


def status():
    (found,) = rows("status")
    return found | {"said": " ".join(found["warnings"])}
