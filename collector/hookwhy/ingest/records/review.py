"""Compute the findings that depend on later records.

Each batch queues the few events that need a review. Reviews run between batches, and repeat until no more records can
affect the event. An event that changes afterwards is queued again.
"""

from collections.abc import Iterator

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.diagnose.calls import CallResult, call_result
from hookwhy.diagnose.coverage import is_conclusive
from hookwhy.diagnose.rules import decisions
from hookwhy.diagnose.rules.events import DID_NOT_FIRE, expected, unenforced, unfired, with_call_result
from hookwhy.diagnose.rules.sessions import session_findings
from hookwhy.diagnose.stop_limit import is_past_limit
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.records.resolution import record_decision
from hookwhy.ingest.records.silencing import apply_silences, reindex, set_findings
from hookwhy.model.decisions import Decision, Grounds
from hookwhy.model.hooks import Effect, EventInfo, Finding, Kind, RunStatus, SessionState
from hookwhy.store.read.evidence import event_at
from hookwhy.store.read.queries import meta, runs_of, snapshot_entries
from hookwhy.store.records import Event, Run, Session
from hookwhy.store.write import reviews
from hookwhy.util.text import now

_CURSOR = "reviewed"
_WAIT = 15_000_000  # for a hook's first record, when nothing later shows that the agent has moved on
_AT_NEXT_RECORD = 1 << 62
_AT_ONCE = 2000


def after_batch(batch: Batch) -> None:
    db, since = batch.db, meta(batch.db, _CURSOR) or 0
    apply_silences(batch, since)
    sessions, events = set(batch.sessions), list(_triage(batch, since))
    sessions.update(session for session, _ in events)
    if not sessions and not (batch.config.silenced and (meta(db, "ingested") or 0) > since):
        return
    reviews.queue_reviews(batch, sessions, events)
    batch.set_meta(_CURSOR, batch.stamp())


def periodic(batch: Batch) -> None:
    after_batch(batch)  # other stages' periodic may have written events
    db, present = batch.db, now()
    due, sessions = reviews.due_reviews(batch, present, _AT_ONCE)
    if not due:
        return
    for num, at in due:
        event = event_at(batch.db, at)
        again = _review(batch, sessions[num], event, present) if event and event.session == num else None
        reviews.reschedule(batch, num, at, again)
    for num, session in sessions.items():
        before, findings = reviews.all_findings(batch, "sessions", num), session_findings(db, session)
        set_findings(batch, "sessions", num, findings)
        if findings != before or (session.findings and not session.problems):
            _mark_runs(batch, num, before, findings)
    batch.set_meta(_CURSOR, batch.stamp())  # what was just written needs no review


def _mark_runs(batch: Batch, session: int, before: list[Finding], findings: list[Finding]) -> None:
    """Put each of a session's own problems on one run of its hook, where it is counted and listed."""
    for code in {each.code for each in (*before, *findings) if each.is_problem} - {DID_NOT_FIRE.code}:
        marked = reviews.runs_with_code(batch, session, code)
        current = {each.hook: each for each in findings if each.code == code}
        for hook in current.keys() - {command for _, _, command in marked}:
            marked += reviews.latest_run(batch, session, hook)
        for at, event, command in marked:
            kept = [each for each in reviews.all_findings(batch, "runs", at) if each.code != code]
            if set_findings(batch, "runs", at, [*kept, *filter(None, [current.get(command)])]):
                reindex(batch, event)


def _shown_by_result(agent: Agent, event: Event, after: CallResult) -> Grounds | None:
    """Return what the result of a call says about an event that the hooks' replies left open."""
    if event.decision or not after.has_result or agent.reports_vetoed_calls:
        return None
    if event.effect is Effect.ASKED and all(spec.kind is not Kind.PERMISSION for spec in agent.events.values()):
        return Grounds.USER_APPROVED
    return Grounds.RAN if event.effect is Effect.UNKNOWN else None


def _triage(batch: Batch, since: int) -> Iterator[tuple[int, int]]:
    """Yield the session of each event written since then, with the event itself if it needs a review."""
    counts: dict[tuple[object, ...], int] = {}
    changed = reviews.changed_events(batch, since)
    for at, session, agent, name, kind, subject, snapshot, witnessed, has_findings, ran, awaits_result in changed:
        if witnessed and snapshot and (key := (agent, name, subject, snapshot)) not in counts:
            info, entries = EventInfo(name, Kind(kind), subject=subject), snapshot_entries(batch.db, snapshot)
            hooks = expected(agents.for_record(agent), entries, info)
            counts[key] = len({entry.command for entry in hooks})
        lacks_a_run = witnessed and snapshot and ran < counts[agent, name, subject, snapshot]
        yield session, at if lacks_a_run or awaits_result or has_findings else reviews.WHOLE_SESSION


def _review(batch: Batch, session: Session, event: Event, present: int) -> int | None:
    """Update an event's findings. Return when to review it again, or None."""
    db, agent = batch.db, agents.for_record(event.agent)
    after = call_result(db, event) if event.kind is Kind.PRE_TOOL else CallResult(closed=True)
    if grounds := _shown_by_result(agent, event, after):
        record_decision(batch, agent, event.at, Decision(grounds))
        event = event_at(db, event.at) or event
    if event.effect is Effect.STOPPED and agent.routing.stops_after_call:
        for later in (each for at in after.later if (each := event_at(db, at)) and not each.decision):
            record_decision(batch, agent, later.at, Decision(Grounds.AFTER_STOP))
    runs, is_over = runs_of(db, [event])[event.at], session.state is not SessionState.LIVE
    settles_at = _settles_at(runs, event)
    is_settled = is_over or after.has_result or present >= settles_at or reviews.turn_has_ended(batch, event)
    if is_settled and not event.decision and is_past_limit(db, agent, event, settles_at - _WAIT):
        record_decision(batch, agent, event.at, Decision(Grounds.BLOCK_LIMIT))
        event = event_at(db, event.at) or event
        runs = runs_of(db, [event])[event.at]
    findings = list(unenforced(agent, event, runs, after))
    missing = list(unfired(db, agent, event, runs)) if is_settled else []
    if missing and is_conclusive(db, event):
        findings += missing
    changed = set_findings(batch, "events", event.at, findings)
    after = CallResult(after.has_result, after.asked, after.closed or is_over)
    cancelled = list(decisions.cancelled_replies(db, agent, event, runs))
    for run in runs:
        stored = reviews.all_findings(batch, "runs", run.at)
        known = [each for each in stored if each.code not in decisions.CODES]
        if event.kind is Kind.PRE_TOOL:
            known = [with_call_result(agent, event, runs, after, each) for each in known]
        known += [each for owner, each in cancelled if owner is run and all(each.code != old.code for old in known)]
        changed |= known != stored and set_findings(batch, "runs", run.at, known)
    if changed:
        reindex(batch, event.at)
    if not is_settled:
        return settles_at
    return None if after.closed else _AT_NEXT_RECORD


def _settles_at(runs: list[Run], event: Event) -> int:
    """Return when to stop waiting for more runs. Hooks may run in sequence, so the wait starts after the last."""
    if any(run.status is RunStatus.RUNNING for run in runs):
        return _AT_NEXT_RECORD
    return max([event.at, *(run.at + int((run.duration_ms or 0) * 1000) for run in runs)]) + _WAIT
