"""The tap: run one hook, pass its streams through untouched, and write what happened to the spool.

This starts on every hook run, as a top-level module under `python -I -S`, so it is one file that imports only
extension modules (not even `os`) and parses nothing. `docs/spool.md` specifies the format.

Installed launchers call `main` with these arguments, whose order is therefore fixed:

    FOLDER HOME PYTHON AGENT VARIABLES PAYLOAD_VARIABLE AGENT_PID OPTIONS LC_CTYPE COMMAND [PROGRAM ARGV0 ARG...]

OPTIONS are `key=value` lines for the record. COMMAND is the hook as configured, or empty if it is just ARGV0 ARG...
LC_CTYPE is `=value`, or empty if that variable was unset.
"""

import _signal  # type: ignore[import-not-found]
import fcntl
import posix
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

STOP_SIGNALS = (_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP)
IGNORED_BY_PYTHON = (_signal.SIGPIPE, _signal.SIGXFSZ)
CHUNK = 65536
SURE_WRITE = 512 if sys.platform == "darwin" else 4096  # what a descriptor that polls writable takes without blocking
DRAIN_LIMIT = 8 << 20  # more than any pipe or socket holds: past it, a child is still writing
TICK_MS = 25
PAYLOAD_WAIT_SECONDS = 0.5
# bash prints this on starting. Behind a prefix, a prelude or BASH_ENV, so has the shell that started the tap.
LOCALE_WARNING = b"%b: warning: setlocale: LC_ALL: cannot change locale (%b)"
ENTER = __file__.rpartition("/")[0] + "/enter.py"


def encode(text: str) -> bytes:
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


class SpoolWriter:
    """Writes one spool file. A failure to write never affects the hook."""

    def __init__(self, home: str) -> None:
        self.started = time.monotonic()
        self.at = time.time_ns() // 1000
        self.path = f"{home}/spool/{self.at:016}-{posix.getpid()}-{posix.urandom(4).hex()}"
        self.home, self.length, self.fd, self.torn = home, 0, -1, False

    def start(self, fields: list[str]) -> None:
        try:
            if posix.access(self.home + "/spool.full", posix.F_OK):
                raise OSError
            self.fd = posix.open(self.path, posix.O_WRONLY | posix.O_CREAT | posix.O_EXCL | posix.O_APPEND, 0o600)
            fcntl.flock(self.fd, fcntl.LOCK_EX)
        except OSError:
            self.discard()
            try:
                posix.write(
                    posix.open(self.home + "/dropped", posix.O_WRONLY | posix.O_APPEND | posix.O_CREAT, 0o600), b"."
                )
            except OSError:
                pass
        data = encode("\0".join([f"at={self.at}", *fields, ""]))
        self.append(b"hookwhy-spool 1 frames\nS %d\n%b" % (len(data), data))
        if self.torn:
            self.close()  # the collector counts an empty file as a dropped record

    def frame(self, tag: bytes, data: bytes) -> None:
        self.append(b"%b %d\n%b" % (tag, len(data), data))

    def note(self, *fields: str, last: bool = False) -> None:
        data = encode("\0".join([*fields, "torn=1\0" if self.torn else ""]))
        self.append(b"N %d\n%b%b" % (len(data), data, b"Z 0\n" if last else b""))

    def append(self, data: bytes) -> None:
        if self.fd < 0:
            return
        try:
            if posix.write(self.fd, data) < len(data):
                raise OSError
            self.length += len(data)
        except OSError:
            self.torn = True
            try:
                posix.ftruncate(self.fd, self.length)  # so that a smaller frame, the exit above all, can follow
            except OSError:
                self.close()

    def elapsed(self) -> str:
        return f"{(time.monotonic() - self.started) * 1000:.2f}"

    def discard(self) -> None:
        try:
            posix.unlink(self.path)
        except OSError:
            pass
        self.close()

    def close(self) -> None:
        if self.fd >= 0:
            posix.close(self.fd)
            self.fd = -1


class TappedStream:
    """One of the three streams: copied whole, and recorded as its first and last `limit / 2` bytes."""

    def __init__(self, record: SpoolWriter, tag: bytes, limit: int, source: int, sink: int) -> None:
        self.record, self.tag, self.half, self.source, self.sink = record, tag, limit // 2, source, sink
        self.pending, self.size, self.head, self.tail = b"", 0, bytearray(), bytearray()
        self.reduce: Callable[[bytes, bytes, bytes, int], tuple[bytes, list[str]]] | None = None
        self.repeated = b""  # the start of a first line that the agent has had already

    def read(self) -> None:
        try:
            data = posix.read(self.source, CHUNK)
        except BlockingIOError:
            return None
        except OSError:
            data = b""
        if not data:
            return self.end()
        if self.sink >= 0:
            is_repeated = self.repeated and not self.size and data.startswith(self.repeated)
            self.pending = data[data.find(b"\n") + 1 :] if is_repeated else data
        return self.keep(data)

    def keep(self, data: bytes) -> None:
        room = max(self.half - self.size, 0)
        if room and self.reduce:
            self.head += data[:room]
        elif room:
            self.record.frame(self.tag, data[:room])
        self.size += len(data)
        self.tail += data[room:]
        del self.tail[: -self.half]

    def write(self) -> None:
        try:
            self.pending = self.pending[
                posix.write(self.sink, self.pending[: CHUNK if self.sink > 2 else SURE_WRITE]) :
            ]
        except BlockingIOError:
            pass
        except OSError:
            self.pending = b""
            if self.tag == b"I":
                self.close_sink()  # the hook does not read its input, which is still worth recording
            else:
                self.hang_up()

    def hang_up(self) -> None:
        """Close the hook's output, because the agent has stopped reading it."""
        self.record.note("hung_up=1")
        self.end()

    def end(self) -> None:
        if self.source >= 0:
            if self.source > 2:
                posix.close(self.source)
            self.source, self.pending = -1, b""
            self.flush()
            self.close_sink()

    def close_sink(self) -> None:
        if self.sink > 2:
            posix.close(self.sink)
        self.sink = -1

    def flush(self) -> None:
        """Write the stream's last bytes. A later flush replaces them."""
        kept = bytes(self.tail)
        notes: list[str] = []
        if self.reduce and self.size:
            kept, notes = self.reduce(self.tag, bytes(self.head), kept, self.size)
        if kept:
            self.record.frame(self.tag.lower(), kept)
            self.record.note(f"size.{self.tag.decode()}={self.size}", *notes)


class Tap:
    def __init__(self, arguments: list[str]) -> None:
        self.folder, self.home, self.python, self.agent, variables, payload_variable = arguments[:6]
        agent_pid, self.options, lc_ctype, self.command = arguments[6:10]
        self.program, self.argv = "".join(arguments[10:11]), arguments[11:]
        self.env = dict(posix.environ)
        self.env.pop(b"LC_CTYPE", None)  # Python adds one in the C locale
        if lc_ctype:
            self.env[b"LC_CTYPE"] = encode(lc_ctype[1:])
        self.payload_file = self.env.get(encode(payload_variable))
        self.may_be_server = "via=prefix" in self.options
        self.record = SpoolWriter(self.home)
        self.fields = [f"kind={'run' if self.argv else 'witness'}", f"agent={self.agent}", f"agent_pid={agent_pid}"]
        self.fields += [f"command={self.command}", *self.options.split("\n")]
        if not self.command:
            self.fields += [f"argv.{number}={word}" for number, word in enumerate(self.argv)]
        for name in variables.split(","):
            if (value := self.env.get(encode(name))) is not None:
                self.fields.append(f"env.{name}={value.decode(sys.getfilesystemencoding(), 'surrogateescape')}")
        self.pid, self.status = 0, -1
        self.next_heartbeat = 0.1
        self.mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, ())

    def run(self) -> "NoReturn":
        try:
            self.start()
        except BaseException:
            if not self.pid and self.status < 0:
                self.record.discard()
                self.exec_program(self.program, self.argv)
        try:
            wake_collector(self.home, self.python)
            if self.pid:
                self.supervise()
        finally:
            if self.pid and self.status < 0:
                self.status = posix.waitpid(self.pid, 0)[1]
            self.exit_like_hook()

    def start(self) -> None:
        # Blocked rather than handled, because only `sigtimedwait` tells who sent a signal.
        self.stop_signals = [number for number in STOP_SIGNALS if _signal.getsignal(number) != _signal.SIG_IGN]
        sockets = [posix.fstat(fd).st_mode >> 12 == 0o14 for fd in (0, 1, 2)]
        if self.may_be_server and sockets[0] and is_json_rpc(peek()):
            posix.stat(ENTER)  # if it is gone, this raises and the server runs as it is
            entry = ["-I", ENTER, "hookwhy.runner.mcp_entry", self.home, self.agent, self.command, "--"]
            self.exec_program(self.python, [self.python, *entry, self.program, *self.argv[1:]])
        try:
            self.fields.append(f"cwd={posix.getcwd()}")
        except OSError:
            pass
        reduce = None if bodies_allowed(self.home) else reducer(self.folder, self.home, self.options)
        self.record.start([*self.fields, "reduced=1"] if reduce else self.fields)
        ends = [channel(is_socket) for is_socket in sockets] if self.argv else [(-1, -1)] * 3
        self.input = TappedStream(self.record, b"I", 4 << 20, 0, ends[0][1])
        self.outputs = [TappedStream(self.record, tag, 1 << 20, ends[fd][0], fd) for fd, tag in ((1, b"O"), (2, b"E"))]
        self.streams = [self.input, *self.outputs]
        if b"LC_ALL" in self.env and ("via=pre" in self.options or "via=bash_env" in self.options):
            self.outputs[1].repeated = LOCALE_WARNING % (encode(self.argv[0]), self.env[b"LC_ALL"])
        for stream in self.streams:
            stream.reduce = reduce
        child_fds = [ends[0][0], ends[1][1], ends[2][1]]
        if self.payload_file is not None:
            self.record_payload_file(self.payload_file)
            child_fds[0] = 0
        if self.argv:
            self.spawn(child_fds)
            return
        while self.input.source >= 0 and not posix.isatty(0):
            select.select([0], [], [])
            self.input.read()
        self.finish()

    def record_payload_file(self, path: bytes) -> None:
        self.input.close_sink()
        try:
            self.input.source = posix.open(path, posix.O_RDONLY | posix.O_NONBLOCK)
            while self.input.source >= 0 and posix.fstat(self.input.source).st_mode >> 12 == 0o10:
                self.input.read()
        except OSError:
            pass
        self.input.end()

    def spawn(self, child_fds: list[int]) -> None:
        self.wakeup, wakeup_writer = posix.pipe()
        for fd in (wakeup_writer, self.input.sink) if self.input.sink >= 0 else (wakeup_writer,):
            posix.set_blocking(fd, False)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.set_wakeup_fd(wakeup_writer, warn_on_full_buffer=False)
        _signal.pthread_sigmask(_signal.SIG_BLOCK, self.stop_signals)
        moves = [(posix.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate(child_fds) if fd != number]
        options: dict[str, Any] = {"file_actions": moves, "setsigdef": IGNORED_BY_PYTHON, "setsigmask": self.mask}
        try:
            self.pid = posix.posix_spawnp(self.program, self.argv, self.env, **options)
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            return self.fail_to_start(error)
        except OSError:
            self.pid = posix.posix_spawn("/bin/sh", through_shell(self.program, self.argv), self.env, **options)
        for fd in child_fds:
            if fd > 2:
                posix.close(fd)
        return None

    def fail_to_start(self, error: OSError) -> None:
        """Report a program that cannot start, with the message and exit code that a shell would give."""
        message = encode(f"{self.program}: {error.strerror}\n")
        self.status = (126 if isinstance(error, PermissionError) else 127) << 8
        self.outputs[1].keep(message)
        self.input.close_sink()
        self.await_payload()
        while self.input.source >= 0 and self.input.size < DRAIN_LIMIT and select.select([0], [], [], 0.05)[0]:
            self.input.read()
        self.finish(f"errno={error.errno}", f"wait_status={self.status}", f"exited={self.record.elapsed()}")
        posix.write(2, message)

    def await_payload(self) -> None:
        """Wait for a busy agent to begin the payload, without which the run has no session or event."""
        if self.input.source >= 0 and not self.input.size and not posix.isatty(0):
            select.select([0], [], [], PAYLOAD_WAIT_SECONDS)

    def supervise(self) -> None:
        while self.status < 0:
            self.transfer(TICK_MS)
            pid, status = posix.waitpid(self.pid, posix.WNOHANG)
            self.pass_on_signals(alive=not pid)
            if pid:
                self.status = status
        ending = (f"wait_status={self.status}", f"exited={self.record.elapsed()}")
        self.pid = 0
        self.await_payload()
        limit = sum(stream.size for stream in self.streams) + DRAIN_LIMIT
        while sum(stream.size for stream in self.streams) < limit:
            waiting = any(stream.pending for stream in self.outputs)
            if not self.transfer(TICK_MS if waiting else 0) and (not waiting or self.take_signal()):
                break
        if all(stream.source < 0 for stream in self.outputs):
            return self.finish(*ending)
        self.record.note(*ending, "holding=1")
        return self.relay()

    def relay(self) -> None:
        """Fork a process that copies the output which a child of the hook still holds, so the tap can exit now."""
        if posix.fork():
            return
        self.status = 0
        for stream in self.outputs:
            if stream.source < 0:
                posix.close(1 if stream.tag == b"O" else 2)
        last_output, longest = time.monotonic(), 0.05
        while any(stream.source >= 0 for stream in self.outputs):
            sizes = [stream.size for stream in self.outputs]
            self.transfer(TICK_MS * 4, watch_agent=True)
            if sizes != [stream.size for stream in self.outputs]:
                silence, last_output = time.monotonic() - last_output, time.monotonic()
                if silence > longest:  # some agents stop listening after a silence
                    longest = silence
                    self.record.note(f"silence.{silence * 1000:.0f}={sizes[0]} {sizes[1]}")
            self.heartbeat()
        # At its timeout, an agent may end the child by a signal to the whole group.
        self.finish(f"released={self.record.elapsed()}", *["hung_up=1"] * bool(self.take_signal()))

    def transfer(self, timeout_ms: int, watch_agent: bool = False) -> bool:
        """Read and write every stream that is ready. Return whether any was."""
        poller = select.poll()
        steps: dict[int, Callable[[], object]] = {}
        for stream in self.streams:
            if stream.pending:
                poller.register(stream.sink, select.POLLOUT)
                steps[stream.sink] = stream.write
            elif stream.source >= 0:
                poller.register(stream.source, select.POLLIN)
                steps[stream.source] = stream.read
                if watch_agent and stream is not self.input:
                    poller.register(stream.sink, 0)  # hang-ups are reported all the same
                    steps[stream.sink] = stream.hang_up
        if self.pid:
            poller.register(self.wakeup, select.POLLIN)
            steps[self.wakeup] = lambda: posix.read(self.wakeup, 64)
        ready = poller.poll(timeout_ms)
        for fd, _ in ready:
            steps[fd]()
        if self.may_be_server and self.input.pending:
            self.may_be_server = False
            if is_json_rpc(self.input.pending):
                self.record.discard()  # an MCP server, whose traffic is not recorded
        return bool(ready)

    def take_signal(self) -> tuple[int, int] | None:
        """Return a pending signal and the pid that sent it (0 if unknown)."""
        if sys.platform == "darwin":
            waiting = _signal.sigpending().intersection(self.stop_signals)
            return (_signal.sigwait(waiting), 0) if waiting else None
        info = _signal.sigtimedwait(self.stop_signals, 0)
        return (info.si_signo, info.si_pid) if info else None

    def pass_on_signals(self, alive: bool) -> None:
        while received := self.take_signal():
            number, sender = received
            if not descends_from(sender, self.pid):  # `kill 0` in the hook has reached it already
                self.record.note(f"told={number}", f"told_at={self.record.elapsed()}", f"age={own_age()}")
                if alive:
                    posix.kill(self.pid, number)
        self.heartbeat()

    def heartbeat(self) -> None:
        """Note that the hook is still running. After a SIGKILL, the last note shows whether it had timed out."""
        seconds = time.monotonic() - self.record.started
        if seconds >= self.next_heartbeat:
            self.next_heartbeat = seconds + max(0.1, seconds / 20)
            self.record.note(f"alive={self.record.elapsed()}", f"age={own_age()}")

    def finish(self, *fields: str) -> None:
        for stream in self.streams:
            if stream.source >= 0:
                stream.flush()
        self.record.note(*fields, f"input_open={int(self.input.source >= 0)}", last=True)

    def exit_like_hook(self) -> "NoReturn":
        """Exit exactly as the hook did: agents treat death by a signal and exit 128+n differently."""
        if self.status > 0 and posix.WIFSIGNALED(self.status):
            number = posix.WTERMSIG(self.status)
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if number != _signal.SIGKILL:
                _signal.signal(number, _signal.SIG_DFL)
                _signal.pthread_sigmask(_signal.SIG_UNBLOCK, (number,))
            posix.kill(posix.getpid(), number)
        posix._exit(posix.WEXITSTATUS(self.status) if self.status > 0 else 0)

    def exec_program(self, program: str, argv: list[str]) -> "NoReturn":
        if not argv:
            posix._exit(0)
        import os

        for number in IGNORED_BY_PYTHON:
            _signal.signal(number, _signal.SIG_DFL)
        _signal.pthread_sigmask(_signal.SIG_SETMASK, self.mask)
        try:
            os.execvpe(program, argv, self.env)
        except OSError:
            os.execve("/bin/sh", through_shell(program, argv), self.env)


def through_shell(program: str, argv: list[str]) -> list[str]:
    """Return argv for running the program through sh, which handles a missing #! line and reports errors."""
    return ["sh", "-c", 'exec "$0" "$@"', program, *argv[1:]]


def channel(is_socket: bool) -> tuple[int, int]:
    if not is_socket:
        return posix.pipe()
    import _socket

    one, other = _socket.socketpair()
    return one.detach(), other.detach()


def peek() -> bytes:
    """Return the first bytes on a socket at stdin without consuming them. An agent sends them at once."""
    import _socket

    if not select.select([0], [], [], PAYLOAD_WAIT_SECONDS)[0]:
        return b""
    stdin = _socket.socket(fileno=0)
    try:
        return stdin.recv(CHUNK, _socket.MSG_PEEK)
    finally:
        stdin.detach()


def is_json_rpc(start: bytes) -> bool:
    return start[:1] == b"{" and b'"jsonrpc"' in start and b'"method"' in start and b'"session_id"' not in start


def process_stat(pid: int | str) -> list[bytes]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return stat.read().rpartition(b")")[2].split()
    except OSError:
        return []


def descends_from(pid: int, ancestor: int) -> bool:
    while pid > 1 and pid != ancestor:
        stat = process_stat(pid)
        pid = int(stat[1]) if stat else 0
    return pid == ancestor


def own_age() -> str:
    """Return the milliseconds since the agent started this process, which is what its timeout counts."""
    if not (stat := process_stat("self")):
        return ""
    return f"{(time.clock_gettime(time.CLOCK_BOOTTIME) - int(stat[19]) / posix.sysconf('SC_CLK_TCK')) * 1000:.0f}"


def bodies_allowed(home: str) -> bool:
    """Return whether it is known, without reading `config.toml`, that text may be written to the spool."""
    try:
        changed = posix.stat(home + "/config.toml").st_mtime_ns
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    try:
        return posix.stat(home + "/config.checked").st_mtime_ns == changed
    except OSError:
        return False


def reducer(
    folder: str, home: str, options: str
) -> "Callable[[bytes, bytes, bytes, int], tuple[bytes, list[str]]] | None":
    try:
        sys.path.append(folder.rsplit("/", 2)[0])
        from hookwhy.capture import mode

        return mode.stream_reducer(home, "enveloped=1" in options.split("\n"))
    except Exception:
        return lambda *_: (b"", [])


def wake_collector(home: str, python: str) -> None:
    try:
        lock = posix.open(home + "/collector.lock", posix.O_RDONLY | posix.O_CREAT, 0o600)
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        finally:
            posix.close(lock)
        quiet = [(posix.POSIX_SPAWN_OPEN, fd, "/dev/null", posix.O_RDWR, 0) for fd in (0, 1, 2)]
        argv = ["sh", "-c", DETACH, python, ENTER, home]
        posix.waitpid(posix.posix_spawn("/bin/sh", argv, {}, file_actions=quiet, setsid=True, setsigmask=()), 0)
    except OSError:
        pass


# `&` reparents the collector to init, so it survives an agent that kills a hook's whole process tree. The environment
# is emptied because hooks inherit API keys.
DETACH = 'cd / && exec /usr/bin/env -i "$0" -I "$1" hookwhy.ingest "$2" </dev/null >/dev/null 2>&1 &'


def main(arguments: list[str]) -> "NoReturn":
    Tap(arguments).run()
