"""The words, glyphs and tones that every front end uses for records."""

import os
import re
from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from functools import cache

from hookwhy import agents
from hookwhy.model.hooks import HTTP_FAILURES, JOINT_RUN, Cause, Effect, RunStatus, SessionState, Severity
from hookwhy.store.records import Event, Run
from hookwhy.util.text import now, signal_name


class Tone(StrEnum):
    """What a colour means. Each front end has its own colours for them."""

    PLAIN = "plain"
    QUIET = "quiet"
    GOOD = "good"
    NOTABLE = "notable"
    WARNING = "warning"
    BAD = "bad"
    STRONG = "strong"
    ACCENT = "accent"  # a hook's name, or a key
    HEADING = "heading"
    FAINT = "faint"  # rules and tree lines


Span = tuple[str, Tone]
Spans = list[Span]
Mark = Span  # a status: a glyph, a space and a word
TimeFormat = Callable[[int], str]
# A cell of a list. A function is given the cell's width. None extends the cell on its left.
Cell = str | Span | Spans | Callable[[int], Spans] | None


EFFECTS: dict[Effect, Mark] = {
    Effect.PROCEEDED: ("· proceeded", Tone.QUIET),
    Effect.ALLOWED: ("✓ allowed", Tone.GOOD),
    Effect.ASKED: ("? asked", Tone.NOTABLE),
    Effect.DEFERRED: ("… deferred", Tone.NOTABLE),
    Effect.BLOCKED: ("✗ blocked", Tone.BAD),
    Effect.STOPPED: ("■ stopped", Tone.BAD),
    Effect.FEEDBACK: ("← feedback", Tone.NOTABLE),
    Effect.CONTINUED: ("↻ continued", Tone.NOTABLE),
    Effect.UNKNOWN: ("? unknown", Tone.WARNING),
}
FAILED_OPEN: Mark = ("! failed open", Tone.WARNING)
FAILED_CLOSED: Mark = ("✗ failed closed", Tone.BAD)
STATES: dict[SessionState, Mark] = {
    SessionState.LIVE: ("● live", Tone.GOOD),
    SessionState.ENDED: ("○ ended", Tone.QUIET),
    SessionState.LOST: ("◌ lost", Tone.WARNING),
}
SEVERITIES: dict[Severity, Mark] = {
    Severity.ERROR: ("✗ error", Tone.BAD),
    Severity.WARNING: ("! warning", Tone.WARNING),
    Severity.INFO: ("i info", Tone.NOTABLE),
}


PATH_START = r"""(?<![\w.~)}/-])(?<![\w)}]["'])"""  # not within a path, nor after a variable
_PLUGIN_CACHE = r"""/[^\s"']*/plugins/cache/[^/]+/(?P<plugin>[^/]+)/(?P<version>[^/"'\s]+)"""


def verdict_mark(run: Run | Event) -> Mark:
    """Return a run's status: running, failed open, failed closed, or else its effect. An event has only the last."""
    if isinstance(run, Event):
        return _effect_mark(run)
    if run.status is RunStatus.RUNNING:
        return "▸ running", Tone.NOTABLE
    return failure_mark(run.failed_open, run.effect, run.cause) or _effect_mark(run)


def failure_mark(failed_open: bool, effect: Effect, cause: Cause | None) -> Mark | None:
    if failed_open:
        return FAILED_OPEN
    return FAILED_CLOSED if effect is Effect.BLOCKED and cause is Cause.ERROR else None


def _effect_mark(record: Run | Event) -> Mark:
    word, tone = EFFECTS[record.effect]
    return ("!" + word[1:], Tone.WARNING) if record.is_problem and tone is Tone.QUIET else (word, tone)


def ending(status: RunStatus, exit_code: int | None, signal_number: int | None) -> str:
    """How a hook's process ended: `exit 2`, `SIGKILL`, `timed out`."""
    if status is RunStatus.EXITED and exit_code is not None:
        return f"HTTP {exit_code}" if exit_code in HTTP_FAILURES else f"exit {exit_code}"
    if status is RunStatus.SIGNALLED and signal_number:
        return signal_name(signal_number)
    return status.replace("_", " ")


def run_ending(run: Run) -> str:
    """As `ending`, but code that runs inside the agent has no exit code."""
    if run.exit_code is not None and run.command.startswith(JOINT_RUN):
        return "threw" if run.exit_code else "returned"
    return ending(run.status, run.exit_code, run.signal)


def clock(at: int, present: int | None = None) -> str:
    """Local time, with the day if it is not today."""
    moment, today = datetime.fromtimestamp(at / 1e6), datetime.fromtimestamp((present or now()) / 1e6).date()
    return moment.strftime("%H:%M:%S" if moment.date() == today else "%b %d %H:%M")


def age(at: int, present: int | None = None) -> str | None:
    """The time since `at` in its largest unit, such as "4m". None below a second."""
    seconds = max((present or now()) - at, 0) // 1_000_000
    units = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))
    return next((f"{seconds // length}{unit}" for unit, length in units if seconds >= length), None)


def ago(at: int, present: int | None = None) -> str:
    return f"{found} ago" if (found := age(at, present)) else "now"


def short_path(path: str | None) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if path and home and (path + "/").startswith(home + "/") else path or ""


def relative_to(project: str | None, text: str) -> str:
    """Take the project's folder off each path that starts with it."""
    if not project or project == "/" or project not in text:
        return text
    return re.sub(rf"""{PATH_START}{re.escape(project)}/(?=[^\s"'])""", "", text)


@cache
def _rooted() -> re.Pattern[str]:
    variables = "|".join(("[A-Z_]*(?:PROJECT_DIR|PLUGIN_ROOT)", *agents.plugin_variables()))
    return re.compile(rf"""(["']?)(?:\$\{{?(?:{variables})\}}?|{_PLUGIN_CACHE})(?:\1/|/(?P<rest>[^"'\s]*)\1)""")


def short_command(command: str, project: str | None = None) -> str:
    """Return the command on one line, without the project or plugin folder in front of its scripts."""
    return " ".join(relative_to(project, _rooted().sub(r"\g<rest>", command[:1000])).split())


def location(file: str | None, line: int | None, project: str | None = None) -> str:
    """Return `path:line`, with the path relative to the project, an installed plugin or the home folder."""
    file = file and re.sub(rf"^{_PLUGIN_CACHE}/", r"\g<plugin> \g<version>: ", file)
    path = short_path(file.removeprefix(f"{project}/") if file and project else file)
    return f"{path}:{line}" if path and line else path


def joined(*parts: str | None, separator: str = " · ") -> str:
    return separator.join(filter(None, parts))


def dotted(*parts: Span | None) -> Spans:
    """Join the spans that have text with dots."""
    return [span for part in parts if part and part[0] for span in ((" · ", Tone.QUIET), part)][1:]
