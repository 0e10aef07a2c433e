"""Keep the end of a stream, and find the traceback in it."""

import json
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, takewhile

from hookwhy.util.classes import dataclass

_KEPT = 64 << 10
_TRACEBACK_STARTS = (b"Traceback (most recent call last)", b"^\n\n", b"^\r\n\r\n")  # Python's, and Node's
_ESCAPE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]|[\x07\x0e\x0f]")
# A full-screen program moves the cursor where another would print a space or a line break.
_MOVE_ALONG = re.compile(r"\x1b\[\d*[CG]")
_MOVE_DOWN = re.compile(r"\x1b\[[\d;]*[BEHf]")

_PYTHON_START = re.compile(r"^[ +]*(?:Exception Group )?Traceback \(most recent call last\):$", re.M)
_PYTHON_FRAME = re.compile(r'^[ |]*  File ".*", line \d+', re.M)
_PYTHON_CHAIN = re.compile(r"\n(?:During handling of the above|The above exception was the direct).*\n\s*\Z")
_OF_A_PROCESS = re.compile(r'^  File ".*/multiprocessing/\w+\.py", line \d+, in (?:_bootstrap|spawn_main)$', re.M)
_PYTHON_ERROR = re.compile(r"^(?:  \| )?((?:[\w<>]+\.)*[A-Za-z_]\w*)(?:: (.*)|:?)$", re.M)
_NODE_FRAME = re.compile(r"^[ \t]+at .*:\d+:\d+\)?(?: \{)?$", re.M)
_NODE_ERROR = re.compile(
    r"^(?:<ref \*\d+> |(?:error: )?Uncaught (?:\(in promise\) )?)?([\w$]*(?:Error|Exception))(?: \[\w+\])?(?:: (.*))?$",
    re.M,
)
_GROUP_MEMBER = re.compile(r"^ {4,}\| ((?:[\w<>]+\.)*[A-Za-z_]\w*)(?:: (.*)|:?)$", re.M)
_MEMBER_END = re.compile(r"^ +\+-{16}", re.M)
_TASK_GROUP = "unhandled errors in a TaskGroup"
_RAISES_LINES = re.compile(r'^ +raise .*(?:\\n|"""|linesep)', re.M)
_HEADER = "Traceback (most recent call last):"
_CHILD = re.compile(r"^Process ([\w:.-]+):\n\Z|^(Exception in initializer):\n\Z", re.M)
# A parent raises these after a child has failed, and the child's own traceback came earlier.
_CONSEQUENCE = re.compile(
    r"Broken(?:Process|Thread)Pool|WorkerLostError|HaltServer|ChildFailedError|ProcessExitedException"
    r"|CalledProcessError|^EOFError|[Ww]orker.* (?:exited unexpectedly|failed|died)|See root cause above"
)
_EPILOGUE = re.compile(r"startup failed|exiting|failed to (?:boot|start)|shutting down|aborted|exited with", re.I)
_LOG_LINE = re.compile(r"\[?(?:\d{4}-\d\d|\d\d:\d\d|(?:DEBUG|INFO|WARN|ERROR|CRITICAL)\w*\b)|Process |Traceback ")
_NOISE = re.compile(r"\s*\[type=\w+, input_value=.*|^\s*For further information visit .*")  # the input may be private
_RELOADER = re.compile(r"reload|watchfiles|nodemon|--watch|tsx watch|waiting for file changes", re.I)
_WAITS_FOR_EDIT = re.compile(r"waiting for file changes|^Failed running '", re.I)
_INTERRUPTED = re.compile(r"KeyboardInterrupt|process already dead")  # as watchfiles is stopped
_NODE_DIED = re.compile(r"\nNode\.js v[\d.]+\Z")
_FROM_THE_TOP = re.compile(r'Traceback .*\n  File "(?:<frozen runpy>.*|.*, in <module>)\n')
_RESTARTED = re.compile(r"reloading|restarting|started|starting", re.I)
_WENT_ON = re.compile(r"\b(?:using|continuing|falling back|skipping|ignoring|starting|INFO)\b", re.I)
_STATES_A_CAUSE = re.compile(
    r"\b(?:required|missing|invalid|refused|denied|must|in use|no such|not (?:found|set|configured|exist))\b", re.I
)


@dataclass(frozen=True)
class Crash:
    exception_type: str
    message: str
    traceback: str  # and whatever followed it
    after: tuple[str, ...] = ()  # the lines that followed its message
    child: str | None = None  # the name of the child process that printed it

    @property
    def is_final(self) -> bool:
        """False if the program printed something else after this traceback."""
        last = self.traceback.rpartition("\n")[2]
        return last.startswith((" ", "}", "Node.js v", self.exception_type)) or all(map(_EPILOGUE.search, self.after))

    @property
    def is_superseded(self) -> bool:
        """Whether the program recovered from this error, and its last line states an unrelated one."""
        if not self.after or "\nNode.js v" in self.traceback or not _STATES_A_CAUSE.search(self.after[-1]):
            return False
        own, last = (set(re.findall(r"\w{4,}", text.lower())) for text in (self.message, self.after[-1]))
        # Python prints an uncaught error from the top frame, and what follows may be the rest of its message.
        is_caught = not _FROM_THE_TOP.match(self.traceback) or self.exception_type == "ModuleNotFoundError"
        return own.isdisjoint(last) and (is_caught or any(map(_WENT_ON.search, self.after[:-1])))

    @property
    def is_consequence(self) -> bool:
        return bool(_CONSEQUENCE.search(f"{self.exception_type}: {self.message}"))


class Tail:
    """The last part of a stream, and the first part of the latest traceback in it, in bounded memory."""

    def __init__(self) -> None:
        self.end = b""
        self._opening = b""
        self._cut = False
        self._first: Crash | None = None  # kept once the buffer overflows
        self.tracebacks = self.size = 0
        self.written_at = 0.0

    def add(self, data: bytes) -> None:
        recent = self.end[-40:] + data
        if (start := max(map(recent.rfind, _TRACEBACK_STARTS))) >= 0:
            self._opening = recent[start : start + _KEPT]
            self.tracebacks += 1
        elif 0 < len(self._opening) < _KEPT:
            self._opening += data
        end = self.end + data
        self.size += len(data)
        self.written_at = time.monotonic()
        if len(end) > _KEPT and self.tracebacks and not self._cut:
            self._first = next(iter(python_crashes(plain(end))), None)
        self._cut = self._cut or len(end) > _KEPT
        self.end = end[-_KEPT:]

    def text(self) -> str:
        text = plain(self.end)
        return "…" + text if self._cut else text

    @property
    def ends_mid_line(self) -> bool:
        return bool(plain(self.end.rpartition(b"\n")[2]).strip())

    def crash(self) -> Crash | None:
        text = self.text()
        if found := find_crash(text):
            earlier = [*filter(None, [self._first]), *python_crashes(text)] if found.is_consequence else []
            cause = next((each for each in earlier if each.child and not each.is_consequence), None)
            cause = cause or next((each for each in reversed(earlier) if not each.is_consequence), None)
            return replace(cause, after=found.after) if cause else found
        # A message longer than the tail has pushed its exception line out of the buffer.
        if self._cut and (found := find_crash(plain(self._opening), opening=True)):
            return Crash(found.exception_type, found.message, text)
        return None

    def child_crashes(self) -> list[Crash]:
        """The crashes of child processes, and any traceback that has been printed over and over."""
        found = python_crashes(self.text())
        times = Counter((each.exception_type, each.message) for each in found)
        return [each for each in found if each.child or times[each.exception_type, each.message] > 2]

    def import_crash(self) -> Crash | None:
        """The error with which several children have died while importing, if none has started since."""
        if self.end.count(b", in <module>") < 2:  # spares a busy server the parsing
            return None
        found = [each for each in python_crashes(self.text()) if each.child and ", in <module>\n" in each.traceback]
        if len(found) < 2 or found[-1].message != found[-2].message or any(map(_RESTARTED.search, found[-1].after)):
            return None
        return found[-2]

    def reloader_crash(self, command: str, other: "Tail", owes_ready: bool) -> Crash | None:
        """The crash of a reloader's child, if nothing has been restarted since. `other` is the other stream."""
        text, beside = self.text(), other.text()
        crash = find_crash(text) if _RELOADER.search(f"{command}\n{text}\n{beside}") else None
        if crash is None or len(crash.after) > 3:
            return None
        if crash.child and not any(map(_RESTARTED.search, crash.after)):
            return crash
        last = beside.rpartition("\n")[2]
        if _WAITS_FOR_EDIT.search(crash.after[-1] if crash.after else last):
            return crash
        if not all(map(_INTERRUPTED.search, crash.after)) or other.written_at > self.written_at:
            return None
        # These reloaders say nothing. Python prints a caught exception in the same way as one that ends it.
        is_uncaught = owes_ready and "watchfiles" in command and _FROM_THE_TOP.match(crash.traceback)
        return crash if is_uncaught or _NODE_DIED.search(text) else None


def plain(data: bytes) -> str:
    """Remove colours, and keep only the last state of a redrawn line."""
    text = _MOVE_DOWN.sub("\n", _MOVE_ALONG.sub(" ", data.decode(errors="replace")))
    lines = (line.rstrip().rpartition("\r")[2] for line in _ESCAPE.sub("", text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")


def find_crash(text: str, opening: bool = False) -> Crash | None:
    """Find the last Python or Node traceback in `text`. An `opening` may end before its frames."""
    text = _without_log_prefixes(text)
    found = [crash for crash in (_python_crash(text), _node_crash(text, opening)) if crash]
    return max(found, key=lambda each: each[0])[1] if found else None


def python_crashes(text: str) -> list[Crash]:
    """Find the Python tracebacks in `text`, the last 50 at most, oldest first."""
    text, found = _without_log_prefixes(text), list[Crash]()
    for _ in range(50):
        if last := _python_crash(text):
            found.insert(0, last[1])
            text = text.removesuffix(last[1].traceback)
        elif _HEADER in text:  # its process was stopped while it printed this one, or is still printing it
            text = text[: text.rindex(_HEADER)]
        else:
            break
    return found


def _without_log_prefixes(text: str) -> str:
    """Remove what a logger puts before a traceback's first line, or before each of its lines."""
    lines, prefix = "\n".join(map(_from_json_log, text.split("\n"))).split("\n"), None
    for index, line in enumerate(lines):
        start, header, rest = line.partition(_HEADER)
        if header and not rest and start.strip(" +|") and "Exception Group" not in start:
            prefix = re.compile(re.sub(r"\d+", r"\\d+", re.escape(start[:300].rstrip())) + "(?: |$)")
            if prefix.match("".join(lines[index + 1 : index + 2])):
                prefix = re.compile(
                    prefix.pattern.removesuffix("(?: |$)") + f"(?: {{{len(start) - len(start.rstrip())}}}|$)"
                )
            else:
                prefix = None
            lines[index] = header
        elif prefix and (found := prefix.match(line)):
            lines[index] = line[found.end() :]
    return "\n".join(lines)


def _from_json_log(line: str) -> str:
    """Replace a log record in JSON by the traceback in it."""
    if line.startswith("{") and _HEADER in line:
        with suppress(ValueError, RecursionError):
            texts = (value for value in json.loads(line).values() if isinstance(value, str) and _HEADER in value)
            return next(texts, line).rstrip()
    return line


def _first_member(text: str) -> re.Match[str] | None:
    """The first exception in a printed exception group that is not itself a group. Of a chain, the last."""
    members = (list(_GROUP_MEMBER.finditer(part)) for part in _MEMBER_END.split(text))
    errors = ([each for each in found if each[2] or each[1].endswith("Error")] for found in members)
    return next((found[-1] for found in errors if found and _TASK_GROUP not in found[-1][0]), None)


def _python_crash(text: str) -> tuple[int, Crash] | None:
    frames = list(_PYTHON_FRAME.finditer(text))
    if not frames:
        return None
    headers = [match.start() for match in _PYTHON_START.finditer(text, 0, frames[-1].start())]
    # The members of an exception group have frames of their own, after the line that names the group.
    first = next(frame for frame in frames if frame.start() >= (headers[-1] if headers else 0))
    if not (error := _PYTHON_ERROR.search(text, first.end())):
        return None
    start = headers.pop() if headers else first.start()
    while headers and _PYTHON_CHAIN.search(text[max(start - 200, 0) : start]):
        start = headers.pop()
    rest = text[error.end() + 1 :].split("\n")
    following = rest if error[2] else dropwhile(lambda line: not line, rest)
    # Processes that fail together print their tracebacks into each other's.
    more = list(takewhile(lambda line: line.strip() and not _starts_other_output(line), following))
    # A further line may also be other output, so it counts only where its form or the `raise` shows otherwise.
    is_continued = (
        error[0].endswith(":")
        or any(line.startswith((" ", "- ", "* ")) for line in more[:2])
        or _RAISES_LINES.search(text, frames[-1].end(), error.start())
    )
    more = more if is_continued and not error[0].startswith("  |") else []
    message = (
        " ".join(" ".join((error[2] or "", *(_NOISE.sub("", line) for line in more))).split())
        if more
        else error[2] or ""
    )
    after = tuple(filter(str.strip, rest))[len(more) :]
    named = _CHILD.search(text[max(start - 200, 0) : start])
    child = named and (named[1] or "a pool initialiser")
    child = child or ("a worker" if _OF_A_PROCESS.search(text, start, error.start()) else None)
    kind = error[1]
    if message.startswith(_TASK_GROUP) and (member := _first_member(text[error.end() :])):
        kind, message = member[1], member[2] or ""
    return error.start(), Crash(kind, message, text[start:], after, child)


def _starts_other_output(line: str) -> bool:
    return bool(_LOG_LINE.match(line) or _PYTHON_FRAME.match(line))


def _node_crash(text: str, opening: bool) -> tuple[int, Crash] | None:
    frames = list(_NODE_FRAME.finditer(text))
    if not frames and not opening:
        return None
    errors = list(_NODE_ERROR.finditer(text, 0, frames[-1].start() if frames else len(text)))
    if not errors:
        return None
    start = errors[-1].start()
    rest = text[frames[-1].end() :].split("\n") if frames else []
    after = tuple(line for line in rest if line and not line.startswith((" ", "}", "Node.js v")))
    if text[:start].endswith("^\n\n"):  # Node quotes the line that threw above the error
        start = sum(len(line) + 1 for line in text[:start].split("\n")[:-5])
    message, below = errors[-1][2] or "", text[errors[-1].end() :].lstrip("\n").partition("\n")[0]
    if message.endswith(":") and not _NODE_FRAME.match(below):  # as esbuild lists its errors
        message = f"{message} {below.strip()}".strip()
    return errors[-1].start(), Crash(errors[-1][1], message, text[start:], after)
