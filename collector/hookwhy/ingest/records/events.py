"""The write step: group observations into events, and write each event with its runs.

Under one key, observations are ordered by their start, and a new event begins at a repeat: the same witness again,
or the same hook more often than it is configured. A late arrival redoes this from its own time on, so the result
does not depend on the order of arrival. Where an agent sends a batch of calls under one key, their events stay open
together.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import field
from functools import lru_cache, partial
from operator import attrgetter

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.records.masking import MaskedObservation
from hookwhy.ingest.records.resolution import record_decision, resolve_rows, resolved_columns
from hookwhy.ingest.records.snapshots import MatchedSettings
from hookwhy.model.decisions import Decision
from hookwhy.model.hooks import Cause, Effect, EventInfo, Kind, RunStatus
from hookwhy.store.rows import EventRow, RunRow, RunSummary, SessionRow, event_runs
from hookwhy.store.write import events as stored
from hookwhy.store.write.index import index_event, unindex_runs, write_index
from hookwhy.store.write.waits import charge_waits
from hookwhy.util.classes import dataclass
from hookwhy.util.text import make_id

# Hooks of one event start together or one after another. After a gap this long, it is another event.
_GAP = 10_000_000
_FOREVER = 1 << 62


@dataclass
class _Member:
    """A witness or a run, with its view of the event."""

    id: str
    at: int
    identity: int | str
    event: EventRow
    run: RunSummary | None = None
    stored_in: int | None = None  # the stored event that it belongs to

    @property
    def end(self) -> int:
        if self.run is None:
            return self.at
        return _FOREVER if self.run.status == RunStatus.RUNNING else self.at + int((self.run.duration_ms or 0) * 1000)


@dataclass
class _Key:
    """The new observations under one event key."""

    key: int
    agent: Agent
    info: EventInfo
    since: int
    members: list[_Member] = field(default_factory=list)

    @property
    def is_batch(self) -> bool:
        return self.agent.batches_calls and self.info.tool is not None and self.info.key is not None


class EventWriter:
    """Collects the observations of one batch, then writes them."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._keys: dict[int, _Key] = {}
        self._payloads: dict[tuple[int, int], int] = {}
        self._decisions: list[tuple[Agent, int, int, Decision]] = []
        self._awaited: dict[int, dict[str, RunRow]] = {}  # by session and id

    def add(
        self, masked: MaskedObservation, session: SessionRow, settings: MatchedSettings, run: RunRow | None
    ) -> None:
        batch, seen, parsed, info = self._batch, masked.seen, masked.payload, masked.payload.info
        key = seen.key or _event_key(session.num, parsed.key)
        if parsed.row.size and (key, parsed.row.digest) not in self._payloads:
            self._payloads[key, parsed.row.digest] = stored.save_payload(batch, key, parsed.row)
        event = EventRow(
            session=session.num,
            name=info.name,
            kind=info.kind.value,
            tool=info.tool,
            call_id=info.call_id,
            turn_id=info.turn_id,
            subagent=info.subagent,
            mode=info.permission_mode,
            subject=info.subject,
            summary=info.summary,
            cwd=info.cwd or batch.path(seen.cwd),
            project=batch.path(settings.context.project),
            payload=self._payloads.get((key, parsed.row.digest)),
            partial=parsed.partial,
            snapshot=settings.snapshot,
            environment=batch.environment(seen.env),
            imported=seen.imported,
            automatic=_is_automatic(parsed.agent, info),
        )
        if run:
            run.payload = event.payload
            if run.span_ms:
                self._awaited.setdefault(session.num, {})[run.id] = run
        member = _Member(seen.id, seen.at, run.identity if run else seen.source, event, run)
        self._key(key, parsed.agent, info, seen.at).members.append(member)
        if seen.decision:
            self._decisions.append((parsed.agent, key, seen.at, seen.decision))

    def write(self) -> set[int]:
        """Write everything that was added. Return the sessions that earlier states of the runs were taken from."""
        ids = [member.id for group in self._keys.values() for member in group.members if member.run]
        withdrawn = stored.withdraw_runs(self._batch, ids)
        for key, event in withdrawn:
            self._key(key, agents.for_record(event.agent), event.info, event.at)
        for session, runs in self._awaited.items():
            charge_waits(self._batch, session, list(runs.values()))
        known = stored.keys_in_use(self._batch, list(self._keys))
        # Vacated keys go first: a run that moves to another key takes its event's id along.
        for key in dict.fromkeys([*(key for key, _ in withdrawn), *self._keys]):
            _regroup(self._batch, self._keys[key], key in known)
        write_index(self._batch)
        for agent, key, at, decision in self._decisions:
            record_decision(self._batch, agent, stored.event_with_key(self._batch, key, at) or 0, decision)
        return {event.session for _, event in withdrawn}

    def _key(self, key: int, agent: Agent, info: EventInfo, at: int) -> _Key:
        group = self._keys[key] = self._keys.get(key) or _Key(key, agent, info, at)
        group.since = min(group.since, at)
        return group


def _is_automatic(agent: Agent, info: EventInfo) -> bool:
    return bool(info.kind is Kind.PROMPT and agent.automatic_prompt and re.match(agent.automatic_prompt, info.summary))


@lru_cache(maxsize=16)
def _event_key(session: int, key: str) -> int:
    return int(make_id(str(session), key), 16)


def _regroup(batch: Batch, new: _Key, is_stored: bool) -> None:
    """Merge the new members with those stored under the same key."""
    if not is_stored:
        for group in _split(new, {member.id: member for member in new.members}.values()):
            _write_event(batch, new, group, None)
        return
    old = {event.at: event for event in stored.events_from(batch, new.key, 0 if new.is_batch else new.since - _GAP)}
    members = {member.id: member for event in old.values() for member in _stored_members(batch, event)}
    before = Counter(member.stored_in for member in members.values())
    members |= {member.id: member for member in new.members}
    changed = []
    for group in _split(new, members.values()):
        homes = [member.stored_in for member in group]
        if homes[0] and homes.count(homes[0]) == len(group) == before[homes[0]] and new.since > group[-1].at:
            del old[homes[0]]  # unchanged
        else:
            changed.append(group)
    stored.delete_events(batch, old)
    for group in changed:
        # An event keeps its id while it keeps a member, or the time of a member that was rewritten.
        homes = [member.stored_in for member in group if member.stored_in in old]
        homes += [at for at in old if 0 <= at - group[0].at < 100]
        _write_event(batch, new, group, old.pop(homes[0]) if homes and homes[0] else None)
    if old:
        stored.delete_unused_payloads(batch, new.key)


def _split(new: _Key, members: Iterable[_Member]) -> list[list[_Member]]:
    groups: list[list[_Member]] = []
    end = 0
    for member in sorted(members, key=attrgetter("at", "id")):
        reachable = groups if new.is_batch else groups[-1:] if member.at <= end + _GAP else []
        if free := [group for group in reachable if _has_room(group, member)]:
            (min(free, key=partial(_misfit, new, member)) if free[1:] else free[0]).append(member)
        else:
            groups.append([member])
            end = 0
        end = max(end, member.end)
    return groups


def _has_room(group: list[_Member], member: _Member) -> bool:
    # A transcript's run is placed in its event already, and several unnamed ones have the same identity.
    if member.run and member.run.imported:
        return True
    same = [other for other in group if other.identity == member.identity]
    if member.run is None or not 0 < len(same) < member.run.copies:
        return not same
    # The second of two equal hooks gets the same input as the first, unless a hook has rewritten it.
    is_rewritten = any(other.run and other.run.updated_input for other in group)
    return is_rewritten or member.event.partial or any(_is_same_input(other, member) for other in same)


def _is_same_input(one: _Member, other: _Member) -> bool:
    return one.event.partial or one.event.summary == other.event.summary


def _misfit(new: _Key, member: _Member, group: list[_Member]) -> tuple[bool, bool]:
    """Each hook goes through a batch's calls in order, and leaves out those that an earlier hook has decided."""
    runs = [other.run for other in group if other.run]
    verdicts = ((Effect(run.verdict or run.effect), Cause(run.cause) if run.cause else None) for run in runs)
    is_other_call = not _is_same_input(group[0], member) and not any(run.updated_input for run in runs)
    return any(new.agent.ends_sequence(new.info, *verdict) for verdict in verdicts), is_other_call


def _stored_members(batch: Batch, event: EventRow) -> list[_Member]:
    witnesses = [
        _Member(id, at, source, event, None, event.at) for id, source, at in json.loads(event.witnesses or "[]")
    ]
    runs = event_runs(batch.db, event.at)
    return witnesses + [_Member(run.id, run.at, run.identity, event, run, event.at) for run in runs]


def _write_event(batch: Batch, key: _Key, group: list[_Member], old: EventRow | None) -> None:
    runs = [member.run for member in group if member.run]
    witnesses = [[member.id, member.identity, member.at] for member in group if not member.run]
    best = min(group, key=lambda member: (member.event.partial, member.event.imported, member.run is None))
    event = best.event if best.stored_in is None else EventRow(**vars(best.event))  # stored members share their row
    event.at, event.key, event.id = group[0].at, key.key, old.id if old else _new_id(batch, group[0])
    event.decision = old.decision if old else None
    changed = {run.id for run in resolve_rows(key.agent, key.info, event, runs)}
    if not old or old.decided_by != event.decided_by:  # which is in the index row of every run
        changed = {run.id for run in runs}
    event.witnesses = json.dumps(witnesses, separators=(",", ":")) if witnesses else None
    event.findings, event.muted, event.problem = (old.findings, old.muted, old.problem) if old else (None, None, False)
    event.ingested = batch.stamp()
    event.at = batch.insert("events", vars(event))
    for member in group:
        if isinstance(run := member.run, RunRow):
            run.event, run.session, run.ingested = event.at, event.session, batch.stamp()
            run.at = batch.insert("runs", vars(run))
            changed.add(run.id)
        elif run and (member.stored_in != event.at or run.id in changed):
            batch.update("runs", {"event": event.at, "ingested": batch.stamp(), **resolved_columns(run)}, at=run.at)
            unindex_runs(batch, [run.at])
            changed.add(run.id)
    index_event(batch, key.agent, event, runs, only=changed)


def _new_id(batch: Batch, first: _Member) -> str:
    """Return an unused event id. After regrouping, the id derived from a stored member may belong to another event."""
    return make_id("event", first.id, *([] if first.stored_in is None else [str(batch.stamp())]))
