"""What a session is doing now, and how busy it has been."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

from hookwhy import agents
from hookwhy.model import BLOCKS, Effect, Kind, SessionState
from hookwhy.store.filter import where
from hookwhy.store.queries import EVENTS, RUNS
from hookwhy.store.records import Event, Session
from hookwhy_console.present import Tone
from hookwhy_console.tui.views.words import hook_name, summary

BUCKETS = 10
_LEVELS = "▁▂▃▄▅▆▇█"
_LIVE_SPAN = 30 * 60 * 1_000_000
_BUSIEST = 300  # events counted in one bucket, which bounds the cost of a huge session
_LOOK_BACK = 24
_RESTS = (Kind.STOP, Kind.SESSION_START, Kind.INTERRUPT, Kind.ERROR, Kind.SESSION_END)


@dataclass(frozen=True)
class Doing:
    words: str
    tone: Tone = Tone.QUIET
    since: int | None = None  # when its timer started


def sparkline(db: sqlite3.Connection, session: Session, now: int) -> str:
    """Events over the session's life; for a live one, over the last half hour at most."""
    start, end = session.started_at, session.last_at + 1
    if session.state is SessionState.LIVE:
        end = max(end, now)
        start = max(start, end - _LIVE_SPAN)
    edges = [start + (end - start) * index // BUCKETS for index in range(BUCKETS + 1)]
    one = f"(SELECT count(*) FROM (SELECT 1 FROM events WHERE session = ?1 AND at >= ?{{}} AND at < ?{{}} LIMIT {_BUSIEST}))"
    query = "SELECT " + ", ".join(one.format(index + 2, index + 3) for index in range(BUCKETS))
    counts = db.execute(query, (session.num, *edges)).fetchone()
    top = max(*counts, len(_LEVELS) - 1)
    return "".join(_LEVELS[-(-number * (len(_LEVELS) - 1) // top)] for number in counts)


def doing(db: sqlite3.Connection, session: Session) -> Doing:
    """For a live session."""
    for run in RUNS.page(db, where("session", session.id) & where("status", "running"), limit=1):
        return Doing(f"▸ hook {hook_name(run.command, run.event.project, 0)}", Tone.NOTABLE, run.at)
    latest = "events.at IN (SELECT at FROM events WHERE session = ? ORDER BY at DESC LIMIT ?)"
    return _after(EVENTS.select(db, latest, session.num, _LOOK_BACK))


def last_prompt(db: sqlite3.Connection, session: Session) -> str:
    found = EVENTS.page(db, where("session", session.id) & where("event", Kind.PROMPT), limit=1)
    return found[0].summary if found else ""


def _after(events: Sequence[Event]) -> Doing:
    if not events:
        return Doing("idle")
    if not any(event.witnessed for event in events):
        # Only the events that some hook answered were seen, so silence means nothing.
        return Doing(f"last seen: {events[-1].name or 'an event'}")
    finished: set[object] = set()
    moving: Event | None = None
    for event in reversed(events):
        call = event.call_id or (event.tool, event.summary)
        if event.kind is Kind.NOTIFICATION and not moving and "permission" in f"{event.subject} {event.summary}".lower():
            return Doing("? waiting for permission", Tone.WARNING, event.at)
        if event.kind in (Kind.OTHER, Kind.NOTIFICATION) or agents.for_record(event.agent).spec(event.name).chatty:
            finished |= {call} if event.call_id and event.kind is Kind.OTHER else set()
            continue
        if event.kind in (Kind.PRE_TOOL, Kind.PERMISSION) and event.effect not in BLOCKS and call not in finished:
            asking = event.kind is Kind.PERMISSION and event.effect is not Effect.ALLOWED
            if not moving and (asking or event.effect is Effect.ASKED):
                return Doing("? waiting for permission", Tone.WARNING, event.at)
            if event.kind is Kind.PRE_TOOL and (not moving or moving.kind in (Kind.POST_TOOL, Kind.PERMISSION)):
                if not moving or moving.kind is Kind.PERMISSION or _overlaps(event, moving, events):
                    return Doing(f"▸ {event.tool} {summary(event)}", Tone.NOTABLE, event.at)
        if event.kind in _RESTS and event.effect is not Effect.CONTINUED and not moving:
            return Doing("✗ stopped by an error", Tone.BAD) if event.kind is Kind.ERROR else Doing("idle")
        if event.kind in (*_RESTS, Kind.PROMPT) and moving:
            break
        finished |= {call} if event.kind is Kind.POST_TOOL else set()
        moving = moving or event
    if moving is None or moving.effect is Effect.STOPPED or (moving.kind is Kind.PROMPT and moving.effect in BLOCKS):
        return Doing("idle")
    return Doing("▸ compacting" if moving.kind is Kind.COMPACT else "▸ thinking", Tone.NOTABLE, moving.at)


def _overlaps(call: Event, ended: Event, events: Sequence[Event]) -> bool:
    """Whether a call with no result began along with the one that has just ended, rather than being abandoned."""
    starts = (event.at for event in events if event.kind is Kind.PRE_TOOL and event.call_id == ended.call_id)
    return call.call_id is not None and abs(next(starts, 0) - call.at) < 1_000_000
