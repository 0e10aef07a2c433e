"""Start an interactive command on its own pty, with resizing, Ctrl-C and Ctrl-Z unchanged.

The kernel ignores Ctrl-Z for a process group with no parent in its own session. So a small monitor process leads the
pty's session, as a shell would, and reports each stop and the exit of the command.
"""

import os
import select
import signal
import termios
import threading
import time
import tty
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fcntl import ioctl
from typing import Any, NoReturn, TextIO

from hookwhy.runner.child import Child, Observers, copy_size, spawn
from hookwhy.runner.relay import write_all
from hookwhy.runner.signals import Signalled, Signals, in_foreground


def is_interactive() -> bool:
    """Whether both stdin and stdout are this process's own terminal."""
    try:
        return os.tcgetpgrp(0) == os.tcgetpgrp(1)
    except OSError:
        return False


def is_raw(descriptor: int) -> bool:
    """Whether this is a terminal on which a line feed alone does not return the cursor."""
    try:
        return not termios.tcgetattr(descriptor)[1] & termios.OPOST
    except termios.error:
        return False


def _pass_hang_up(group: int) -> None:
    """Forward SIGHUP as a shell does. The command may have exited already, and its status must still be reported."""
    with suppress(OSError):
        os.killpg(group, signal.SIGHUP)


class TerminalChild(Child):
    def __init__(self, observers: Observers, signals: Signals) -> None:
        super().__init__(observers, signals)
        self._modes: list[Any] | None = None  # the real terminal's, while it is raw
        self._reports: list[int] = []
        self._hung_up = False
        self._keys = threading.Lock()

    def connect(self) -> None:
        self._master, slave = os.openpty()
        if in_foreground():  # otherwise these would be the modes of the shell's line editor
            termios.tcsetattr(slave, termios.TCSANOW, termios.tcgetattr(0))
        copy_size(1, self._master)
        self._ours, self._theirs = {1: os.dup(self._master)}, {0: slave, 1: slave, 2: slave}
        if not os.isatty(2):
            self._connect(2)

    def start(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._take_terminal()
        try:
            super().start(argv, env)
        except OSError:
            self._give_terminal_back()
            raise
        threading.Thread(target=self._pass_keys, daemon=True).start()
        threading.Thread(target=self._read_reports, daemon=True).start()

    def poll(self) -> int | None:
        while self._reports:
            status = self._reports.pop(0)
            if not os.WIFSTOPPED(status):
                os.waitpid(self._monitor, 0)
                return os.waitstatus_to_exitcode(status)
            self._suspend()
        if not self._hung_up and not os.isatty(0):
            self._hang_up()
        self._take_terminal()  # `fg` sends no signal to a job that is running
        return None

    def receive(self, signalled: Signalled) -> None:
        with suppress(OSError, termios.error):
            if signalled.number == signal.SIGWINCH:
                copy_size(1, self._master)
            elif signalled.number == signal.SIGCONT and self._modes and in_foreground():
                tty.setraw(0, termios.TCSANOW)  # after a stop from outside, the shell has had the terminal
            elif signalled.by_terminal or signalled.number == signal.SIGHUP:
                os.killpg(self.pid, signalled.number)
            elif signalled.is_for_child:
                os.kill(self.pid, signalled.number)

    def finish(self) -> None:
        super().finish()
        self._give_terminal_back()

    def _hang_up(self) -> None:
        """Close the command's terminal, because the real one has closed."""
        self._hung_up = True
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), self._master, inheritable=False)
        self._relays[0].drop()

    def _suspend(self) -> None:
        """Stop when the command stops, so that the user's shell gets the terminal, and resume it afterwards."""
        time.sleep(0.05)  # so that its last output is copied while the terminal is still raw
        self._give_terminal_back()
        self._signals.suspend()
        self._take_terminal()
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGCONT)

    def _take_terminal(self) -> None:
        if self._modes is not None or not in_foreground():
            return
        with self._keys, suppress(termios.error, OSError):
            modes = termios.tcgetattr(0)
            tty.setraw(0, termios.TCSANOW)
            self._modes = modes
            copy_size(1, self._master)

    def _give_terminal_back(self) -> None:
        with self._keys, suppress(termios.error):
            modes, self._modes = self._modes, None
            if modes is not None and in_foreground():
                termios.tcsetattr(0, termios.TCSADRAIN, modes)

    def _pass_keys(self) -> None:
        with suppress(OSError):
            while True:
                select.select([0] if self._modes else [], [], [], 0.1)
                with self._keys:  # what is typed once the terminal has been given back is the shell's
                    if not self._modes or not select.select([0], [], [], 0)[0]:
                        continue
                    if not (keys := os.read(0, 4096)):
                        return
                if b"\x03" in keys:
                    self.typed_interrupt()
                write_all(self._master, keys)

    def _read_reports(self) -> None:
        for line in self._monitor_says:
            self._reports.append(int(line))
            self._signals.wake()
        self._reports.append(signal.SIGHUP)  # what the command gets if its monitor is killed
        self._signals.wake()

    def _spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> int:
        reading, writing = os.pipe()
        self._monitor = os.fork()
        if self._monitor == 0:
            self._be_monitor(argv, env, open(writing, "w", 1, "utf-8"))  # noqa: SIM115
        os.close(writing)
        self._monitor_says = open(reading, encoding="utf-8")  # noqa: SIM115
        pid = int(self._monitor_says.readline())
        if pid < 0:
            raise OSError(-pid, os.strerror(-pid))
        return pid

    def _be_monitor(self, argv: Sequence[str], env: Mapping[str, str], report: TextIO) -> NoReturn:
        slave = self._theirs[0]

        def take_foreground() -> None:
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTOU])
            os.tcsetpgrp(slave, os.getpgrp())
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

        def prepare() -> None:
            os.setpgid(0, 0)
            take_foreground()
            self._signals.unblock()

        try:
            for descriptor in (self._master, *self._ours.values()):
                os.close(descriptor)
            os.setsid()
            ioctl(slave, termios.TIOCSCTTY, 0)
            try:
                process = spawn(argv, env, self._theirs, prepare)
            except OSError as error:
                print(-(error.errno or 1), file=report)
            else:
                signal.signal(signal.SIGHUP, lambda *_: _pass_hang_up(process.pid))
                self._signals.unblock()
                print(process.pid, file=report)
                while os.WIFSTOPPED(status := os.waitpid(process.pid, os.WUNTRACED)[1]):
                    print(status, file=report)
                print(status, file=report)
            take_foreground()  # or what the command left running would get SIGHUP as the session ends
        finally:
            os._exit(0)
