"""Whether an agent that keeps no record of it has stopped obeying the refusals of a turn's end."""

import sqlite3

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import Effect, Kind
from hookwhy.model.payload import parse_payload
from hookwhy.store.read import evidence
from hookwhy.store.read.queries import payload_body
from hookwhy.store.records import Event

_AT_ONCE = 5_000_000  # an agent that obeys gives the hook's reason to the model as a prompt, within this time


def is_past_limit(db: sqlite3.Connection, agent: Agent, event: Event, ended_at: int) -> bool:
    """The user may have raised the limit, so the turn must also be seen not to go on."""
    limit = agent.routing.stop_limit
    if not (limit and event.kind is Kind.STOP and event.effect is Effect.BLOCKED and event.witnessed):
        return False
    following = next(evidence.events_after(db, event, 1), None)
    if following and following.kind in (Kind.PROMPT, Kind.PRE_TOOL, Kind.STOP) and following.at < ended_at + _AT_ONCE:
        return False
    payloads = (parse_payload(payload_body(db, each).data) for each in evidence.stop_payloads(db, event, limit))
    return [each.get("stop_hook_active") for each in payloads] == [True] * (limit - 1) + [False]
