"""Say when an agent's latest launch is missing from the records, so that an older record is not taken for it."""

import sqlite3

from hookwhy import agents
from hookwhy.model.startup import Target
from hookwhy.store.read.filter import where
from hookwhy.store.read.queries import EVENTS
from hookwhy.store.read.startups import STARTUPS
from hookwhy.util.text import SHORT_ID

_SEARCHED = 50


def gap_note(db: sqlite3.Connection, folder: str, agent: str | None, after: int, for_call: bool) -> str | None:
    """With `for_call`, a session in which only some events were recorded counts too. No `agent` means any."""
    wanted = where("project", folder) & where("agent", agent) if agent else where("project", folder)
    launches = reversed(STARTUPS.page(db, wanted, limit=_SEARCHED))
    launch = next((each for each in launches if each.diagnostic.target_type == Target.AGENT), None)
    if not launch or launch.at <= after or launch.is_problem or not (name := launch.diagnostic.agent):
        return None
    which = f"the latest launch of {agents.for_record(name).title} (startup {launch.id[:SHORT_ID]})"
    advice = "if a hook should have run, `hookwhy hooks` and `hookwhy doctor` say why it did not"
    if launch.session is None:
        return f"no event of {which} has been recorded; {advice}"
    events = EVENTS.page(db, where("session", launch.session), limit=_SEARCHED) if for_call else ()
    if events and not any(event.witnessed for event in events):
        return f"of {which}, only events that ran a hook were recorded; {advice}"
    return None
