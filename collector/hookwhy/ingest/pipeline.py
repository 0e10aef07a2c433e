"""The path of every hook run and witnessed event into the database."""

from collections import defaultdict
from collections.abc import Iterable

from hookwhy import agents
from hookwhy.capture.reader import SpoolFile
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.records.evaluation import evaluate
from hookwhy.ingest.records.events import EventWriter
from hookwhy.ingest.records.inventories import InventoryWriter
from hookwhy.ingest.records.masking import ObservationMasker
from hookwhy.ingest.records.observation import Observation, parse
from hookwhy.ingest.records.sessions import SessionTracker
from hookwhy.ingest.records.snapshots import SettingsHistory, add_implied_flags, learn_secrets
from hookwhy.model.hooks import AgentContext


def ingest(batch: Batch, records: Iterable[SpoolFile | Observation]) -> None:
    """Store spool files, or observations that an importer has parsed. Storing a record again replaces it."""
    masker, sessions = ObservationMasker(batch), SessionTracker(batch)
    history, events, inventories = SettingsHistory(batch), EventWriter(batch), InventoryWriter(batch)
    # One step for all records, then the next: that keeps each step's code in the processor's caches.
    observations = [parse(record) if isinstance(record, SpoolFile) else record for record in records]
    places: dict[tuple[str | None, ...], list[Observation]] = defaultdict(list)
    for seen in observations:
        places[seen.agent, seen.cwd, *seen.env, *seen.env.values()].append(seen)
    for alike in places.values():
        agent, env = agents.for_record(alike[0].agent), alike[0].env
        if project := env.get(agent.project_variable or ""):
            learn_secrets(batch, agent, AgentContext(project, env))
        add_implied_flags(batch, agent, alike)
    matched = []
    for masked in [masker.mask(observation) for observation in observations]:
        if not (masked.run or masked.seen.payload.size or masked.payload.info.name):
            continue  # a witness that another agent ran, with the payload somewhere else
        if session := sessions.assign_session(masked):  # or it has been erased
            settings = history.match_settings(masked, session)
            inventories.note(masked.payload.agent, settings, session.num, masked.seen.at)
            matched.append((masked, session, settings))
    runs = [evaluate(batch, masked, settings) for masked, _, settings in matched]
    for (masked, session, settings), run in zip(matched, runs, strict=True):
        events.add(masked, session, settings, run)
    vacated = events.write()
    sessions.write(vacated)
