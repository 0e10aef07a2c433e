"""Records in lists: what a field is, and the labels and fields of events and runs."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from hookwhy import agents
from hookwhy.diagnose.refusals import decider_label
from hookwhy.diagnose.wording import hook_name
from hookwhy.model.hooks import BLOCKS, RunStatus
from hookwhy.present.words import (
    EFFECTS,
    PATH_START,
    Mark,
    Span,
    Spans,
    Tone,
    clock,
    relative_to,
    run_ending,
    short_command,
    short_path,
    verdict_mark,
)
from hookwhy.store.records import Event, Run, event_of
from hookwhy.util.classes import dataclass
from hookwhy.util.text import SHORT_ID, duration, one_line

_FOLDERS = re.compile(rf"{PATH_START}(?<![^\s\"'])[\w.~/-]*/(?=[\w-]+\.\w+)")
_INTERPRETER = re.compile(r"^(?:\S*/)?(?:python[\d.]*|node|bash|sh|uv run) (?=\w)")
_TICKING_LIMIT_MS = 86_400_000


@dataclass(frozen=True)
class CellContext:
    """What the console knows about a cell. A table that is printed once knows none of it."""

    now: int | None = None
    width: int | None = None
    extra: Any = None  # what the list has read besides the record


@dataclass(frozen=True)
class ListField:
    """One value of a record, as a column of any list shows it."""

    title: str
    value: Callable[[Any, CellContext], str | Span | Spans | None] = lambda record, context: None
    order: Callable[[Any], Any] | None = None  # a record's value to sort by; None goes last
    right: bool = False

    def named(self, title: str) -> "ListField":
        return ListField(title, self.value, self.order, self.right)

    def spans(self, record: object, context: CellContext, tone: Tone = Tone.PLAIN) -> Spans:
        """`tone` is for a value that has none of its own."""
        value = self.value(record, context) or ""
        return value if isinstance(value, list) else [(value, tone) if isinstance(value, str) else value]


def text_field(title: str, read: Callable[[Any], str | Mark | None]) -> ListField:
    return ListField(title, lambda record, _: read(record), read)


def count_field(title: str, read: Callable[[Any], int | None], tone: Tone = Tone.PLAIN) -> ListField:
    return ListField(title, lambda record, cell: counted(read(record), cell, tone), read, right=True)


def counted(number: int | None, cell: CellContext, tone: Tone = Tone.PLAIN) -> Span:
    """A large number is shortened where the width is fixed."""
    for unit, size, least in (("M", 1_000_000, 1_000_000), ("k", 1000, 10_000)):
        if number and number >= least and cell.width is not None:
            return f"{number / size:.{1 if number < size * 99.95 else 0}f}{unit}", tone
    return ("" if number is None else f"{number:,}"), tone if number else Tone.QUIET


ID = text_field("ID", lambda record: (record.id[:SHORT_ID], Tone.QUIET))
TIME = ListField("TIME", lambda record, cell: clock(record.at, cell.now), lambda record: record.at)


def project_name(path: str | None) -> str:
    return short_path(path).rstrip("/").rpartition("/")[2] or path or ""


def summary(event: Event) -> str:
    """Return the event's summary with paths relative to the project."""
    return relative_to(event.project, event.summary)


def tool_name(event: Event) -> str:
    return short_tool(event.agent, event.tool or event.name or "(unnamed)")


def short_tool(agent: str, name: str) -> str:
    """Return the tool's name, or "shell" for a shell tool with a long name."""
    return "shell" if len(name) > len("PowerShell") and name == agents.for_record(agent).shell_tool else name


def attempted(event: Event, width: int = 200) -> Spans:
    return [(tool_name(event), Tone.STRONG), (f" {one_line(summary(event), width)}", Tone.PLAIN)]


def attempted_by(record: Run | Event, width: int) -> Spans:
    return [*attempted(event_of(record), width), ("  by ", Tone.QUIET), (one_line(actor(record, 24), 48), Tone.ACCENT)]


def hook_label(command: str, project: str | None, width: int | None, plugin: str | None = None) -> str:
    """Return the command without folders, and without its interpreter if it is longer than the width.

    With no width, a hook keeps its folders below the project. A plugin's hook is always its plugin and script.
    """
    name = short_command(command, project)
    if plugin:
        return f"{plugin}: {_INTERPRETER.sub('', _FOLDERS.sub('', name))}"
    if width is None:
        return name
    name = _FOLDERS.sub("", name)
    return _INTERPRETER.sub("", name) if len(name) > width else name


def actor(record: Run | Event, width: int | None = None) -> str:
    """Name a run's hook. For an event, name who refused it, or else the hook that its finding is about."""
    if isinstance(record, Run):
        return hook_label(record.command, record.event.project, width, record.plugin)
    hooks = (hook_name(finding.hook).strip("`") for finding in record.findings if finding.hook)
    return decider_label(record) or next(hooks, "a hook")


def end_of(record: Run | Event) -> str:
    return run_ending(record) if isinstance(record, Run) else ""


def reason_of(record: Run | Event) -> str | None:
    """Return a run's reason. For an event, return what the model was told, or else its finding."""
    if isinstance(record, Run):
        return record.reason
    return (record.decision and record.decision.message) or next((each.message for each in record.findings), None)


def elapsed_ms(run: Run, now: int) -> float | None:
    if run.status is not RunStatus.RUNNING:
        return run.duration_ms
    return min(max(now - run.at, 0) / 1000, _TICKING_LIMIT_MS)


def timer(milliseconds: float) -> str:
    """Format a running time in whole seconds."""
    return f"{int(milliseconds // 1000)} s" if milliseconds < 59_000 else duration(max(milliseconds, 60_000))


def took(run: Run | Event, now: int | None) -> str:
    if isinstance(run, Event):
        return ""
    return timer(elapsed_ms(run, now) or 0) if now and run.status is RunStatus.RUNNING else duration(run.duration_ms)


def is_notable(run: Run | Event) -> bool:
    return run.effect in BLOCKS or run.is_problem


def time_of_day(at: int) -> str:
    return datetime.fromtimestamp(at / 1e6).strftime("%H:%M:%S")


def day_of(at: int) -> str:
    return datetime.fromtimestamp(at / 1e6).strftime("%b %d")


def _about(event: Event) -> str | Spans:
    return attempted(event) if event.tool or not event.summary else event.summary


def _told(run: Run) -> Spans:
    is_reason = bool(run.reason and run.reason in (run.model_saw or ""))
    return [(f"{EFFECTS[run.effect][0]}  " * is_reason, Tone.BAD), (one_line(run.model_saw or ""), Tone.PLAIN)]


def _call_text(record: Run | Event) -> str:
    return f"{event_of(record).tool or ''} {event_of(record).summary}"


class RunFields:
    """The fields of a hook run, and of an event in a list of runs or of events."""

    agent = text_field("AGENT", lambda each: event_of(each).agent)
    project = text_field("PROJECT", lambda each: project_name(event_of(each).project))
    event = ListField("EVENT", lambda each, _: event_of(each).name or "(unnamed)", lambda each: event_of(each).name)
    tool = text_field("TOOL", lambda each: event_of(each).tool)
    mode = text_field("MODE", lambda each: event_of(each).permission_mode)
    hook = ListField("HOOK", lambda each, cell: actor(each, cell.width), lambda each: actor(each, 0))
    effect = ListField(
        "EFFECT", lambda each, _: verdict_mark(each), lambda each: (not is_notable(each), verdict_mark(each)[0][2:])
    )
    event_effect = text_field("EFFECT", lambda event: EFFECTS[event.effect])
    decider = text_field("BY", lambda event: event.decided_by)
    end = text_field("END", end_of)
    took = ListField(
        "TOOK", lambda each, cell: took(each, cell.now), lambda each: getattr(each, "duration_ms", None), right=True
    )
    summary = text_field("ABOUT", lambda each: event_of(each).summary)
    about = ListField("ABOUT", lambda each, _: _about(event_of(each)), _call_text)
    reason = text_field("REASON", reason_of)
    block_reason = ListField("REASON", lambda each, _: reason_of(each) or ("no reason given", Tone.QUIET), reason_of)
    attempt = ListField(
        "ATTEMPTED",  # `extra` is the number of refusals that the row stands for
        lambda each, cell: [
            (f"×{cell.extra:,} " if (cell.extra or 0) > 1 else "", Tone.WARNING),
            *attempted(event_of(each)),
        ],
        _call_text,
    )
    characters = ListField(
        "CHARS",
        lambda run, cell: counted(len(run.model_saw or ""), cell, Tone.WARNING if is_notable(run) else Tone.PLAIN),
        lambda run: len(run.model_saw or ""),
        right=True,
    )
    session_total = ListField("SESSION TOTAL", lambda _, cell: counted(cell.extra, cell, Tone.QUIET), right=True)
    told = ListField("TOLD THE MODEL", lambda run, _: _told(run))
