"""Describe a replay, and compare its two sides."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, zip_longest

from hookwhy.diagnose.wording import within
from hookwhy.model.hooks import Cause
from hookwhy.model.trace import TraceLine
from hookwhy.present.blocks import (
    Block,
    Comparison,
    Description,
    DiffLine,
    Findings,
    Prose,
    Table,
    TableCell,
    facts,
    non_empty,
    section,
)
from hookwhy.present.labels import ListField, hook_label, text_field
from hookwhy.present.layout import pretty_json
from hookwhy.present.words import EFFECTS, Mark, Spans, TimeFormat, Tone, ending, failure_mark, joined, short_path
from hookwhy.store.read.replays import Replay, ReplayChange, RunResult
from hookwhy.util.text import SHORT_ID, duration, one_line

_CHANGES: dict[ReplayChange, tuple[str, Tone]] = {
    ReplayChange.UNCHANGED: ("=", Tone.GOOD),
    ReplayChange.NEWLY_BLOCKED: ("✗", Tone.BAD),
    ReplayChange.NO_LONGER_BLOCKED: ("!", Tone.WARNING),
    ReplayChange.NOW_CRASHES: ("!", Tone.BAD),
    ReplayChange.OTHER_EFFECT: ("≠", Tone.WARNING),
    ReplayChange.UNSETTLED: ("?", Tone.QUIET),
    ReplayChange.SKIPPED: ("-", Tone.QUIET),
}
_SHORTEST_FOLD = 20
_NOTICED = {
    "context": "context",
    "updated_input": "input",
    "reason": "reason",
    "status": "ending",
    "exit_code": "exit code",
}
_LOST_REFUSALS = ("wrong-exit-code", "wrong-reply-shape", "wrong-stream")  # in a run that failed open
_MEANINGS = {
    "no longer refuses": "Its refusal had no effect before. Now it does not try to refuse, so this still goes ahead.",
    "no longer fails": "The hook now ends without an error. What the agent does is the same.",
}
_CONTEXT_LINES = 3
_MOST_LINES = 2000  # of each side: aligning them takes quadratic time


def describe_replay(replay: Replay, when: TimeFormat, with_plan: bool = True) -> Description:
    """Pass `with_plan=False` where the command and the notes have just been shown."""
    original = f"of {'run' if replay.run else 'event'} {replay.original[:SHORT_ID]}"
    about = (("Command", replay.command), ("Folder", short_path(replay.cwd)), ("Edited", ", ".join(replay.edits)))
    summary = non_empty(
        Prose(f"Not replayed: {replay.skipped}.") if replay.skipped else None,
        Prose(_MEANINGS.get(other_difference(replay) or "", "")),
        warnings(replay.notes) if with_plan else None,
    )
    after = replay.after
    return Description(
        f"Replay {replay.id[:SHORT_ID]}" if replay.id else "Replay, not stored",
        change_mark(replay),
        joined(joined(replay.event_name, replay.tool, separator=" "), one_line(replay.summary, 120), separator="  "),
        joined(replay.agent, when(replay.at) if replay.at else None, original),
        summary=[*summary, *non_empty(_comparison(replay.before, after), Findings(after.findings, replay.project))]
        if after
        else summary,
        sections=[
            *(section("Replay", facts(about)) if with_plan else ()),
            *(section("Trace", *trace_blocks(after, replay.project)) if after else ()),
        ],
    )


def trace_blocks(side: RunResult, project: str | None) -> list[Block]:
    if (trace := side.trace) is None:
        return []
    names = {line.file for line in trace.lines if line.file}
    by_name = len({os.path.basename(name) for name in names}) == len(names)
    rows: list[Sequence[TableCell]] = [[("…", Tone.QUIET), ("earlier lines are left out", Tone.QUIET)]] * trace.is_cut
    for line in _with_loops_folded(trace.lines):
        if isinstance(line, int):
            rows.append([("…", Tone.QUIET), (f"{line} more lines of this loop", Tone.QUIET)])
            continue
        file = (os.path.basename(line.file) if by_name else within(line.file, project)) if line.file else "command"
        rows.append([(f"{file}:{line.line}", Tone.QUIET), line.text])
    rows += [["", (f"→ {side_ending(side)}", Tone.STRONG)]] * bool(trace.lines)
    return non_empty(Table(rows), Prose(trace.note or "", Tone.NOTABLE))


def _with_loops_folded(lines: Sequence[TraceLine]) -> Iterator[TraceLine | int]:
    """The first and last passes of a long loop, with the number of lines between them."""
    places = [(line.file, line.line) for line in lines]
    in_middle = (min(places[:at].count(each), places[at + 1 :].count(each)) >= 4 for at, each in enumerate(places))
    for is_folded, run in groupby(zip(in_middle, lines, strict=True), key=lambda each: each[0]):
        found = [line for _, line in run]
        yield from [len(found)] if is_folded and len(found) >= _SHORTEST_FOLD else found


def warnings(notes: Iterable[str]) -> Table:
    return Table([(("!", Tone.WARNING), Prose(note)) for note in notes])


def change_mark(replay: Replay) -> Mark:
    glyph, tone = _CHANGES[replay.change]
    if detail := other_difference(replay):
        return (f"! {detail}", Tone.BAD) if replay.changed else (f"≈ {detail}", Tone.NOTABLE)
    still_fails = replay.change is ReplayChange.UNCHANGED and replay.after and replay.after.crashed
    return f"{glyph} {replay.change}", Tone.WARNING if still_fails else tone


def other_difference(replay: Replay) -> str | None:
    """Return what the replay's change leaves unsaid: what else differs, or that a new block is a failure."""
    if replay.change is ReplayChange.NEWLY_BLOCKED and replay.after and replay.after.cause is Cause.ERROR:
        return "now failing closed"
    if replay.change is not ReplayChange.UNCHANGED or not replay.after:
        return None
    before, after = replay.before, replay.after
    if before.status and not after.status:
        return "no longer runs"
    if before.crashed and not after.crashed and not any(f.is_problem for f in after.findings):
        had_refused = before.failed_open and any(f.code in _LOST_REFUSALS for f in before.findings)
        return "no longer refuses" if had_refused else "no longer fails"
    return next((f"other {word}" for name, word in _NOTICED.items() if name in replay.differences), None)


def side_mark(side: RunResult | None) -> Mark:
    if side is None:
        return "", Tone.QUIET
    return failure_mark(side.failed_open, side.effect, side.cause) or EFFECTS[side.effect]


def side_ending(side: RunResult) -> str:
    return ending(side.status, side.exit_code, side.signal) if side.status else "no hook ran"


def new_input(side: RunResult) -> str:
    return "" if side.updated_input is None else json.dumps(side.updated_input, ensure_ascii=False)


def _comparison(before: RunResult, after: RunResult) -> Comparison:
    marks, ends = (side_mark(before), side_mark(after)), (side_ending(before), side_ending(after))
    values = [
        ("effect", *marks, marks[0] != marks[1]),
        ("ended", (ends[0], Tone.PLAIN), (ends[1], Tone.PLAIN), ends[0] != ends[1]),
        ("took", (duration(before.duration_ms), Tone.QUIET), (duration(after.duration_ms), Tone.QUIET), False),
    ]
    texts = {
        "hook": (before.command, after.command) if after.command not in (before.command, None) else ("", ""),
        "reason": (before.reason, after.reason),
        "context": (before.context, after.context),
        "new input": (new_input(before), new_input(after)),
        "stdout": (before.stdout, after.stdout),
        "stderr": (before.stderr, after.stderr),
    }
    if all((side.reason or "").strip() == side.stderr.strip() for side in (before, after)):
        del texts["stderr"]
    diffs = [(label, diff_lines(old or "", new or "")) for label, (old, new) in texts.items() if old or new]
    return Comparison(values, diffs)


def diff_lines(before: str, after: str) -> list[DiffLine]:
    from difflib import SequenceMatcher

    old, new = _lines(before, True), _lines(after, True)
    if old == new and before != after:
        old, new = _lines(before, False), _lines(after, False)
    start = next((n for n, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1]), 0)
    start = start - _CONTEXT_LINES if start > _MOST_LINES // 2 else 0
    gap = [DiffLine(None, None)]
    lines, more = gap * bool(start), max(len(old), len(new)) > start + _MOST_LINES
    old, new = old[start : start + _MOST_LINES], new[start : start + _MOST_LINES]
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        block = [DiffLine(*pair) for pair in zip_longest(old[a:b], new[c:d])]
        if tag == "equal" and len(block) > 4 * _CONTEXT_LINES:
            block[_CONTEXT_LINES:-_CONTEXT_LINES] = gap
        lines += block
    return lines + gap * more


def _lines(text: str, laid_out: bool) -> list[str]:
    """Split text into lines. Pretty-printed JSON has one key on each, so the diff points at the key."""
    text = (laid_out and pretty_json(text)) or text
    return text.removesuffix("\n").split("\n") if text else []


class ReplayTotals:
    """Counts replays by their change."""

    def __init__(self) -> None:
        self.counts: Counter[ReplayChange] = Counter()
        self._details: dict[ReplayChange, Counter[str]] = defaultdict(Counter)

    def add(self, replay: Replay) -> None:
        self.counts[replay.change] += 1
        self._details[replay.change].update(filter(None, [other_difference(replay)]))

    def __str__(self) -> str:
        parts = {change: f"{self.counts[change]:,} {change}" for change in ReplayChange if self.counts[change]}
        for change, counts in self._details.items():
            if details := ", ".join(f"{detail}: {times:,}" for detail, times in counts.items()):
                parts[change] += " in effect" * (change is ReplayChange.UNCHANGED) + f" ({details})"
        return ", ".join(parts.values()) or "nothing was replayed"


def _about(replay: Replay) -> Spans:
    edited = ("  edited" if replay.edits else "", Tone.QUIET)
    return [(replay.tool or replay.event_name or "", Tone.STRONG), (f" {replay.summary}", Tone.PLAIN), edited]


class ReplayFields:
    original = text_field("ORIGINAL", lambda each: (each.original[:SHORT_ID], Tone.QUIET))
    before = text_field("BEFORE", lambda each: side_mark(each.before))
    after = text_field("AFTER", lambda each: each.after and side_mark(each.after))
    change = ListField("CHANGE", lambda each, _: change_mark(each), lambda each: (not each.changed, change_mark(each)))
    event = text_field("EVENT", lambda each: each.event_name)
    hook = ListField(
        "HOOK",
        lambda each, cell: hook_label(each.command or "", each.project, cell.width),
        lambda each: hook_label(each.command or "", each.project, 0),
    )
    summary = text_field("ABOUT", lambda each: each.summary)
    about = ListField("ABOUT", lambda each, _: _about(each), summary.order)
    reason = text_field("REASON", lambda each: each.after and each.after.reason)
