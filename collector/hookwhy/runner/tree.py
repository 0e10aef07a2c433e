"""Inspect and end a process tree, and read the kernel's count of out-of-memory kills."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hookwhy.model.startup import ProcessState, Wait

if TYPE_CHECKING:
    import psutil

_STARTED = time.time()
_MOST_SHOWN = 20
_MOST_STACKS = 5
_GRACE_SECONDS = 2
# Parts of the names of the kernel functions that a process can sleep in.
_WAITS = (
    ("nanosleep|hrtimer", Wait.SLEEP, "sleeping"),
    ("futex", Wait.LOCK, "waiting on a lock or another thread"),
    ("do_wait|kernel_wait", Wait.OTHER, "waiting for a child process"),
    ("flock|setlk|locks_", Wait.LOCK, "waiting for a file lock"),
    ("wait_for_partner|fifo_open", Wait.OTHER, "waiting for the other end of a named pipe"),
    ("pipe_write", Wait.FULL_PIPE, "blocked writing to a full pipe"),
    ("pipe_read|pipe_wait", Wait.INPUT, "waiting for input from a pipe"),
    ("tty_read|wait_woken", Wait.INPUT, "waiting for input"),
    ("accept", Wait.LISTENING, "waiting for a connection"),
    ("unix_stream|sk_wait|skb_wait", Wait.OTHER, "waiting for input from a socket"),
    ("poll|select", Wait.OTHER, "idle in an event loop"),
    ("sigsuspend|pause|sigtimedwait", Wait.OTHER, "waiting for a signal"),
)


def snapshot(pid: int) -> tuple[ProcessState, ...]:
    import psutil

    from hookwhy.runner.stacks import read_stack

    states: list[ProcessState] = []
    for depth, process in _family(pid)[:_MOST_SHOWN]:
        with suppress(psutil.Error):
            command = tuple(process.cmdline()) or (process.name(),)
            wait, doing = _activity(process)
            is_python = _is_python(process) and not _is_helper(command)
            wanted = is_python and sum(bool(each.stack or each.no_stack) for each in states) < _MOST_STACKS
            stack, no_stack = read_stack(process.pid) if wanted else (None, None)
            if not _is_helper(command):
                states.append(ProcessState(process.pid, depth, command, doing, wait, stack, no_stack))
    return tuple(states)


def _is_helper(command: tuple[str, ...]) -> bool:
    return "multiprocessing.resource_tracker" in command[-1]


def _is_python(process: "psutil.Process") -> bool:
    import psutil

    with suppress(psutil.Error):
        return os.path.basename(process.exe()).lower().startswith("python")
    return False


def starved_share(pids: Iterable[int], seconds: float) -> float:
    """The largest share of `seconds` that one of these processes spent waiting for a processor. Linux only."""
    waits = (_read(f"/proc/{pid}/schedstat").split()[1:2] for pid in pids)
    return max((int(wait[0]) / 1e9 / max(seconds, 0.001) for wait in waits if wait), default=0)


def with_variable(name: str, value: str) -> list[int]:
    """Find processes by their environment, which also finds those that have left their tree."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.create_time() >= _STARTED - 2 and process.environ().get(name) == value:
                found.append(process.pid)
    return found


def end(*pids: int) -> None:
    """Send SIGTERM to the whole tree, then SIGKILL to what is left. Reaps nothing."""
    import psutil

    family = list(dict.fromkeys(process for pid in pids for _, process in _family(pid)))  # parents first
    for process in family:
        with suppress(psutil.Error):
            process.terminate()
            process.resume()
    deadline = time.monotonic() + _GRACE_SECONDS
    while (family := [process for process in family if lives(process)]) and time.monotonic() < deadline:
        time.sleep(0.02)
    for process in [process for survivor in family for _, process in _family(survivor.pid)]:
        with suppress(psutil.Error):
            process.kill()


def is_alive(pid: int) -> bool:
    return any(lives(process) for _, process in _family(pid)[:1])


def lives(process: "psutil.Process") -> bool:
    import psutil

    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _family(pid: int) -> list[tuple[int, "psutil.Process"]]:
    import psutil

    def walk(process: psutil.Process, depth: int) -> Iterator[tuple[int, psutil.Process]]:
        yield depth, process
        with suppress(psutil.Error):
            for child in process.children():
                yield from walk(child, depth + 1)

    try:
        return list(walk(psutil.Process(pid), 0))
    except psutil.Error:
        return []


def _activity(process: "psutil.Process") -> tuple[Wait, str]:
    import psutil

    for _ in range(3):  # one that polls is running now and then
        if (status := process.status()) != psutil.STATUS_RUNNING:
            break
        time.sleep(0.007)
    if status == psutil.STATUS_RUNNING:
        return Wait.CPU, f"running, {sum(process.cpu_times()[:2]):.1f} s of CPU so far"
    if status != psutil.STATUS_SLEEPING:
        words = {psutil.STATUS_DISK_SLEEP: "waiting for the disk", psutil.STATUS_ZOMBIE: "exited"}
        return Wait.OTHER, words.get(status, status)
    channel = _read(f"/proc/{process.pid}/wchan")
    wait, doing = next((row[1:] for row in _WAITS if re.search(row[0], channel)), (Wait.OTHER, "waiting"))
    with suppress(psutil.Error):
        for each in sorted(process.net_connections(), key=lambda each: not each.raddr):
            if each.raddr and each.status in (psutil.CONN_SYN_SENT, psutil.CONN_ESTABLISHED):
                verb = "connecting" if each.status == psutil.CONN_SYN_SENT else "connected"
                return Wait.NETWORK, f"{doing}, {verb} to {each.raddr[0]}:{each.raddr[1]}"
            if each.laddr and each.status == psutil.CONN_LISTEN and wait in (Wait.OTHER, Wait.LISTENING):
                return Wait.LISTENING, f"{doing}, listening on port {each.laddr[1]}"
    return wait, doing


def oom_kills(cgroups: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> int:
    """The number of out-of-memory kills in this control group."""
    for line in _read(cgroups).splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.oom_control" if controllers else "memory.events"
            if found := re.search(r"^oom_kill (\d+)", _read(os.path.join(root, controllers, group[1:], name)), re.M):
                return int(found[1])
    return 0


def _read(path: str) -> str:
    try:
        return Path(path).read_text("utf-8", errors="replace")
    except OSError:
        return ""
