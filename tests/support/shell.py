"""An interactive shell with job control, on a real pty."""

import fcntl
import os
import select
import subprocess
import termios

import pytest

from tests.support.processes import wait_for


class Shell:
    def __init__(self, env=os.environ, cwd=None):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (30, 100))
        self.process = subprocess.Popen(
            ["bash", "--norc", "--noediting", "-i"],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=cwd,
            env=env | {"PS1": "[$?]> ", "HISTFILE": ""},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.unread = b""
        self.expect("[0]> ")

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """What came before `text`."""

        def arrived():
            while select.select([self.master], [], [], 0)[0]:
                self.unread += os.read(self.master, 65536)
            return text.encode() in self.unread

        try:
            wait_for(arrived)
        except AssertionError:
            pytest.fail(f"no {text!r} in {self.unread!r}")
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
