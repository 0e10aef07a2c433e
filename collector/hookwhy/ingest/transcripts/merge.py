"""Merge a transcript's events and runs into the store, without repeating what is already there."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common.transcripts import TracedEvent, TracedRun, TranscriptReader
from hookwhy.capture import spool
from hookwhy.capture.reader import Captured
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.pipeline import ingest
from hookwhy.ingest.records.observation import CapturedRun, Observation
from hookwhy.ingest.records.resolution import record_decision
from hookwhy.model.decisions import REFUSED_BY, Decider, Decision, Grounds
from hookwhy.model.hooks import BLOCKS, Cause, Effect, EventInfo, HookEntry, Kind, RunStatus
from hookwhy.privacy.reduce import reduce_text
from hookwhy.store.read.queries import payload_body, snapshot_entries
from hookwhy.store.rows import EventRow, RunSummary, event_runs
from hookwhy.store.write.events import event_with_key, session_events
from hookwhy.store.write.sessions import erased_at, has_recorded_runs, session_row
from hookwhy.util.classes import dataclass
from hookwhy.util.text import make_id, one_line, well_formed

UNNAMED = "(a hook that the transcript does not name)"
_NEARBY = 10_000_000  # a recorded event and its trace are no further apart than this, plus the time its hooks took
_LONGEST_HOOK = 600_000_000
_WRITE_DELAY = 200_000  # a call's row may be stamped this long after its hooks have started
_CLOCK_GRAIN = 4_000  # of file times, which date a witness
_FORK = Kind.SESSION_START, "fork"  # the transcript of such a session begins with a copy of another's


@dataclass(frozen=True)
class MergeCounts:
    events: int = 0
    runs: int = 0


def session_number(batch: Batch, agent: Agent, session_id: str) -> int | None:
    row = session_row(batch, make_id(agent.name, session_id))
    return row.num if row else None


def is_erased(batch: Batch, agent: Agent, session_id: str) -> bool:
    return bool(erased_at(batch, make_id(agent.name, session_id)))


def merge_events(
    batch: Batch, agent: Agent, reader: TranscriptReader, events: Sequence[TracedEvent], whole: bool
) -> MergeCounts:
    """Store the events. Without `whole`, only refusals are added, and runs and decisions of recorded events."""
    by_session: dict[str, list[tuple[TracedEvent, EventInfo]]] = defaultdict(list)
    for traced in events:
        if (whole or traced.runs or traced.decision) and (info := agent.read_event(traced.payload, {})).session_id:
            by_session[info.session_id].append((traced, info))
    observations: list[Observation] = []
    decisions: list[tuple[int | None, int, Decision]] = []
    for session_id, found in by_session.items():
        if not is_erased(batch, agent, session_id):
            session = _Session(batch, agent, reader, session_id, min(traced.at for traced, _ in found))
            observations += [seen for traced, info in found for seen in session.observe(traced, info, whole)]
            decisions += session.decisions
    if observations:
        ingest(batch, observations)
    for at, key, decision in decisions:
        record_decision(batch, agent, event_with_key(batch, key, at) or 0, decision)
    for session_id, found in by_session.items():
        if version := found[-1][0].version:
            changes = {"agent_version": batch.clean(version)[:40]}
            batch.update("sessions", changes, id=make_id(agent.name, session_id), agent_version=None)
    runs = sum(seen.run is not None for seen in observations)
    return MergeCounts(len(observations) - runs, runs)


class _Session:
    def __init__(self, batch: Batch, agent: Agent, reader: TranscriptReader, session_id: str, since: int) -> None:
        self.batch, self.agent, self.reader = batch, agent, reader
        self.by_call: dict[tuple[str | None, str], EventRow] = {}
        self.by_key: dict[int, EventRow] = {}
        self.recorded: dict[tuple[str | None, str | None], list[EventRow]] = defaultdict(list)
        self.recorded_times: list[int] = []
        self.decisions: list[tuple[int | None, int, Decision]] = []  # with the time and the key of the event
        row = session_row(batch, make_id(agent.name, session_id))
        number, self.started_at = (row.num, row.started_at) if row else (None, 0)
        self.is_tapped = has_recorded_runs(batch, number)
        for stored in session_events(batch, number, since - _LONGEST_HOOK):
            self.by_key[stored.key] = stored
            if stored.call_id:
                self.by_call[stored.name, stored.call_id] = stored
            if not stored.imported:
                self.recorded[agent.main_name(stored.name), stored.subagent].append(stored)
                self.recorded_times.append(stored.at)
        self.fork = next((each for each in self.by_key.values() if (each.kind, each.subject) == _FORK), None)

    def observe(self, traced: TracedEvent, info: EventInfo, whole: bool) -> Iterator[Observation]:
        own_key = int(traced.id, 16)
        stored = self.by_call.get((info.name, info.call_id)) if info.call_id else self.by_key.get(own_key)
        if stored is None and traced.decision and info.tool:
            stored = self._by_input(traced, info)
        elif stored is None and traced.follows in self.by_call and not self.by_call[traced.follows].imported:
            stored = self._by_earlier_event(self.by_call[traced.follows], traced, info)
        elif stored is None and not info.call_id:
            stored = self._by_time(traced, info)
        if self.fork and traced.at < self.fork.at and stored is not self.fork:
            return
        # A refusal is added even if no hook or witness saw the call, but not one from before the recording began.
        is_refusal = traced.decision is not None and traced.decision.grounds in REFUSED_BY and info.tool is not None
        is_added = whole and (info.call_id or not self._was_recording(traced.at))
        if stored is None and not (is_added or (is_refusal and traced.at >= self.started_at)):
            return
        if traced.decision:
            self.decisions.append(
                (stored.at, stored.key, traced.decision) if stored else (None, own_key, traced.decision)
            )
        if stored and not traced.runs:
            return
        event = Observation(
            id=make_id("transcript", traced.id),
            agent=self.agent.name,
            at=stored.at if stored else traced.at,
            payload=self._payload(traced, stored),
            source="transcript",
            cwd=info.cwd,
            key=stored.key if stored else own_key,
            imported=True,
        )
        if stored is None:
            yield event
        runs, entries = event_runs(self.batch.db, stored.at) if stored else [], self._entries(stored, info)
        for number, (name, run) in enumerate(self._whole_runs(traced, entries, info, runs).items(), 1):
            run_id = make_id("transcript", str(stored.at) if stored and not stored.imported else traced.id, name)
            suspects = self._candidates(run, entries, info, traced)
            entry = suspects[0] if len(suspects) == 1 else None
            candidates = [entry] if entry else [] if run.label else entries
            was_started = run.outcome.status is not RunStatus.NOT_STARTED
            if self.is_tapped and was_started and candidates and not any(each.unseen for each in candidates):
                continue  # the tap's to report, even if its record has not arrived yet
            if not self._is_stored(run_id, run, entry, runs):
                captured = self._captured_run(run, entry, info)
                if entry and stored and stored.snapshot:
                    captured.entry_at = stored.snapshot, snapshot_entries(self.batch.db, stored.snapshot).index(entry)
                elif suspects:
                    captured.command = f"(one of: {' | '.join(self.reader.labels(each)[0] for each in suspects)})"
                yield replace(event, id=run_id, at=event.at + number, run=captured)

    def _whole_runs(
        self, traced: TracedEvent, entries: Sequence[HookEntry], info: EventInfo, stored: Sequence[RunSummary]
    ) -> dict[str, TracedRun]:
        """Join the two unnamed rows that one reply can leave, for its context and for its decision."""
        runs = dict(traced.runs)
        unnamed = {name: run.verdict for name, run in runs.items() if run.label is None and run.verdict}
        if len(unnamed) == 2:
            (first, told), (second, decided) = unnamed.items()
            is_tapped = any(self._is_stored("", runs[name], None, stored) for name in unnamed)
            has_one_suspect = len(self._candidates(runs[second], entries, info, traced)) == 1
            if told.context and not decided.context and has_one_suspect and not is_tapped:
                runs[first] = replace(runs.pop(second), verdict=replace(decided, context=told.context))
        return runs

    def _by_input(self, traced: TracedEvent, info: EventInfo) -> EventRow | None:
        """Return the recorded call that has no id and has this input. Equal calls that fit are taken in order."""
        taken, summary = {at for at, _, _ in self.decisions}, one_line(self.batch.clean(info.summary))
        start, end = traced.at - _CLOCK_GRAIN - _WRITE_DELAY, (traced.until or traced.at + _NEARBY) + _CLOCK_GRAIN
        calls = [each for each in self.recorded[info.name, info.subagent] if start <= each.at <= end]
        calls = [each for each in calls if each.call_id is None and each.tool == info.tool and each.at not in taken]
        same = [each for each in calls if each.summary in (summary, reduce_text(info.summary), "")]
        if traced.decision and traced.decision.grounds is not Grounds.UNSTATED:
            by_hook = traced.decision.grounds is Grounds.HOOK
            same = [
                each for each in same if (each.decided_by == Decider.HOOK and each.effect in BLOCKS) == by_hook
            ] or same
        return next((each for each in same if each.at >= traced.at - _CLOCK_GRAIN), same[-1] if same else None)

    def _by_earlier_event(self, earlier: EventRow, traced: TracedEvent, info: EventInfo) -> EventRow | None:
        """Return the call's later event. A quick hook can settle it before its witness has started."""
        calls = [each for each in self.recorded[info.name, info.subagent] if each.tool == info.tool]
        calls = [each for each in calls if earlier.at < each.at <= traced.at + _WRITE_DELAY]
        return next((each for each in calls if each.summary == earlier.summary), calls[0] if calls else None)

    def _by_time(self, traced: TracedEvent, info: EventInfo) -> EventRow | None:
        """Return the recorded event nearest in time. A prompt is logged before its hooks, and a block after them."""
        candidates = self.recorded[info.name, info.subagent]
        index = bisect_left(candidates, traced.at - _CLOCK_GRAIN, key=lambda stored: stored.at)
        before = candidates[index - 1] if index and candidates[index - 1].at > traced.at - _LONGEST_HOOK else None
        after = candidates[index] if index < len(candidates) and candidates[index].at < traced.at + _NEARBY else None
        if not traced.noted_afterwards:
            return after or (before if before and before.at > traced.at - _NEARBY else None)
        return after if after and after.at <= traced.at + _CLOCK_GRAIN else before

    def _was_recording(self, at: int) -> bool:
        index = bisect_left(self.recorded_times, at - _NEARBY)
        return index < len(self.recorded_times) and self.recorded_times[index] <= at + _NEARBY

    def _payload(self, traced: TracedEvent, stored: EventRow | None) -> Captured:
        """Return the recorded payload if it is whole, or else the one rebuilt from the transcript."""
        body = payload_body(self.batch.db, stored.payload if stored and not stored.imported else None)
        whole = body.data and not body.cut and not body.stripped
        return _capture(body.data if whole else json.dumps(traced.payload).encode(), spool.PAYLOAD_LIMIT)

    def _entries(self, stored: EventRow | None, info: EventInfo) -> list[HookEntry]:
        entries = snapshot_entries(self.batch.db, stored.snapshot) if stored and stored.snapshot else ()
        return [entry for entry in entries if self.agent.is_for(entry, info.name) and not entry.off]

    def _candidates(
        self, run: TracedRun, entries: Sequence[HookEntry], info: EventInfo, event: TracedEvent
    ) -> list[HookEntry]:
        """Return the entries that a run may belong to."""
        if run.label is not None:
            label = self._masked(run.label)
            return [entry for entry in entries if label in self.reader.labels(entry)][:1]
        if run.outcome.status is RunStatus.NOT_STARTED:
            entries = [entry for entry in entries if entry.type != "command"]
        # Where the transcript has lost the call's input, any hook that matches the tool is a suspect.
        plain = [(entry, entry if info.summary else replace(entry, options={})) for entry in entries]
        suspects = [entry for entry, rules in plain if entry.unseen and self.agent.selects(rules, info)]
        named = {self._masked(each.label) for each in event.runs.values() if each.label}  # these gave another reply
        return [entry for entry in suspects if named.isdisjoint(self.reader.labels(entry))] or suspects

    def _is_stored(self, run_id: str, run: TracedRun, entry: HookEntry | None, runs: Sequence[RunSummary]) -> bool:
        verdict, recorded = run.verdict, [other for other in runs if not other.imported]
        if earlier := next((other for other in runs if other.id == run_id), None):
            return verdict is None or verdict.effect == (earlier.verdict or earlier.effect)
        if run.label is None:
            if verdict and verdict.context:
                context = self.batch.clean(verdict.context)
                return any(other.context == context or (other.context and other.stripped) for other in recorded)
            same = [other for other in recorded if verdict and (other.verdict or other.effect) == verdict.effect]
            same = [other for other in same if other.reason or other.stripped or not run.gave_reason]
            told = self.batch.clean(verdict.reason or "") if verdict else ""
            return any(
                each.stripped or each.cause == Cause.ERROR or (each.reason or "").strip() in told for each in same
            )
        if "hookwhy" in run.label and " wrap " in run.label:
            return bool(recorded)
        names = {self._masked(run.label), entry.command if entry and not entry.unseen else None}
        if any(self._masked(other.command) in names for other in recorded):
            return True
        # The name fits no known hook, so a recorded run that ended alike may well be this one.
        effect = verdict.effect if verdict else Effect.UNKNOWN
        alike = (
            other.effect == effect or (not verdict and other.exit_code == run.outcome.exit_code) for other in recorded
        )
        return entry is None and any(alike)

    def _captured_run(self, run: TracedRun, entry: HookEntry | None, info: EventInfo) -> CapturedRun:
        if entry is None and run.timeout_seconds:  # all that is known of its settings
            entry = HookEntry(
                info.name or "", self._masked(run.label or UNNAMED), "", timeout_seconds=run.timeout_seconds
            )
        outcome = run.outcome
        stdout, stderr = (
            _capture(well_formed(text).encode(), spool.OUTPUT_LIMIT) for text in (outcome.stdout, outcome.stderr)
        )
        return CapturedRun(
            command=self.reader.labels(entry)[0] if entry else run.label or UNNAMED,
            status=outcome.status,
            exit_code=outcome.exit_code if entry is None or entry.type == "command" or not run.verdict else None,
            duration_ms=outcome.duration_ms,
            stdout=stdout,
            stderr=stderr,
            entry=entry,
            verdict=run.verdict,
        )

    def _masked(self, text: str) -> str:
        """Mask text as snapshots do, which is in every capture mode."""
        return well_formed(self.batch.masker.mask(text)[0])


def _capture(data: bytes, limit: int) -> Captured:
    if len(data) <= limit:
        return Captured(data, b"", len(data))
    return Captured(data[: limit // 2], data[-limit // 2 :], len(data))
