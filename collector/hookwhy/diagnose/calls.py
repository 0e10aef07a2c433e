"""Follow a tool call from its pre-tool event to its result."""

import sqlite3

from hookwhy import agents
from hookwhy.agents.common.fields import input_summary
from hookwhy.model.hooks import BLOCKS, Effect, Kind
from hookwhy.store.read import evidence
from hookwhy.store.records import Event
from hookwhy.util.classes import dataclass
from hookwhy.util.text import one_line

_HORIZON = 300  # the number of later events that are searched for the result
_RECENT = 50  # and of earlier ones, for calls that are like it
_TURN_IS_OVER = (Kind.STOP, Kind.SESSION_END, Kind.ERROR)


@dataclass(frozen=True)
class CallResult:
    has_result: bool = False  # the agent reported on the call afterwards
    asked: bool = False  # the call came to a permission request
    closed: bool = False  # no later event can belong to the call
    refused_when_asked: bool = False  # a hook refused that permission request
    result_at: int | None = None  # the key of the event that has the result
    later: tuple[int, ...] = ()  # the keys of all its later events
    is_ambiguous: bool = False  # there is a result, which may be that of another call with the same input


def call_result(db: sqlite3.Connection, event: Event) -> CallResult:
    """Without call ids, calls with the same input cannot be told apart. One has a result once all of them have."""
    is_late = event.kind is Kind.PERMISSION and not agents.for_record(event.agent).asks_first
    asked, refused, closed = False, False, False
    rivals, results = 0, 0
    later: tuple[int, ...] = ()
    inputs = _inputs(db, event)
    for seen, each in enumerate(evidence.events_after(db, event, _HORIZON), 1):
        closed = seen == _HORIZON
        by_id = event.call_id is not None and each.call_id is not None
        if not (each.call_id == event.call_id if by_id else _is_alike(db, each, event, inputs)):
            if _is_other_turn(each, event):
                break
        elif each.kind == Kind.POST_TOOL:
            results += 1
            if by_id or results > rivals + _without_result(db, event, inputs):
                return CallResult(True, asked, True, refused, each.at, (*later, each.at))
        elif each.kind == event.kind and not (by_id or refused or event.effect in BLOCKS):
            rivals += each.effect not in BLOCKS
        elif each.kind == event.kind or (is_late and each.kind == Kind.PRE_TOOL):
            break
        elif not rivals:
            later += (each.at,)
            asked |= each.kind == Kind.PERMISSION
            refused |= each.kind == Kind.PERMISSION and each.effect in BLOCKS
    else:
        return CallResult(False, asked, closed, refused, later=later, is_ambiguous=results > 0)
    return CallResult(False, asked, True, refused, later=later, is_ambiguous=results > 0)


def _inputs(db: sqlite3.Connection, event: Event | evidence.BriefEvent) -> set[str]:
    """Return the summaries that a call's later events may have: they show the input as a hook rewrote it."""
    rewrites = evidence.rewrites(db, event.at) if event.kind == Kind.PRE_TOOL else []
    return {event.summary, *(one_line(input_summary(each)) for each in rewrites)} - {""}


def _is_alike(db: sqlite3.Connection, other: evidence.BriefEvent, event: Event, inputs: set[str]) -> bool:
    return (other.tool, other.subagent) == (event.tool, event.subagent) and not inputs.isdisjoint(_inputs(db, other))


def _is_other_turn(other: evidence.BriefEvent, event: Event) -> bool:
    """An interrupted turn has no event for its end, so where no id says otherwise, the next prompt ends it."""
    is_end = other.kind in _TURN_IS_OVER or (other.kind == Kind.PROMPT and event.call_id is None)
    return is_end and other.subagent == event.subagent


def _without_result(db: sqlite3.Connection, event: Event, inputs: set[str]) -> int:
    """Count the calls like this one that came just before it, were not refused, and had no result by then."""
    waiting = 0
    for each in evidence.events_before(db, event, _RECENT):
        if _is_other_turn(each, event):
            waiting = 0
        elif not _is_alike(db, each, event, inputs):
            continue
        elif each.kind == event.kind:
            waiting += each.effect not in BLOCKS
        elif each.kind == Kind.POST_TOOL or each.effect in BLOCKS:
            waiting = max(waiting - 1, 0)
    return waiting


def refused_call(db: sqlite3.Connection, event: Event) -> Event | None:
    """For a permission request, return the call's pre-tool event if the agent's record says that it was refused."""
    is_late = event.kind is Kind.PERMISSION and not agents.for_record(event.agent).asks_first
    at = evidence.call_before(db, event) if is_late and event.effect not in BLOCKS else None
    call = evidence.event_at(db, at) if at else None
    return call if call and call.decision and call.effect is Effect.BLOCKED else None


def result_of(db: sqlite3.Connection, event: Event) -> Event | None:
    """Return the event that reported the result of a call."""
    at = call_result(db, event).result_at
    return evidence.event_at(db, at) if at else None
