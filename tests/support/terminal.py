"""The console as a real process on a real pty."""

import fcntl
import os
import select
import subprocess
import termios
import time
from contextlib import suppress

from tests.support.processes import HOOKWHY


class Terminal:
    def __init__(self, *args, env=None, size=(140, 40), cwd=None):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, size[::-1])
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            args or [HOOKWHY],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=env or os.environ,  # not the inherited one, to which readline adds a size
            cwd=cwd,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.output = bytearray()  # since the last `forget`

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def type(self, keys):
        os.write(self.master, keys.encode())

    def forget(self):
        self.output.clear()

    def read(self, seconds):
        """Whether anything came within that time."""
        with suppress(OSError):  # it has exited
            if select.select([self.master], [], [], seconds)[0]:
                self.output += os.read(self.master, 1 << 20)
                return True
        return False

    def expect(self, text, patience=60):
        """Gives the time, by `perf_counter`, at which it was seen."""
        deadline = time.monotonic() + patience
        while text.encode() not in self.output:
            alive = self.read(0.2) or self.process.poll() is None
            assert alive and time.monotonic() < deadline, f"no {text!r} in {bytes(self.output[-3000:])!r}"
        return time.perf_counter()

    def linger(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def quit(self, keys="q"):
        """Gives the exit code."""
        self.type(keys)
        deadline = time.monotonic() + 60
        while self.read(0.05) or self.process.poll() is None:
            assert time.monotonic() < deadline, "it did not quit"
        return self.process.returncode
