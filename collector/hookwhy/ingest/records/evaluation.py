"""The evaluation step: work out a run's status, verdict and findings, and build its row."""

import json
from dataclasses import replace
from functools import lru_cache

from hookwhy.agents.base import Agent
from hookwhy.capture.reader import Captured
from hookwhy.diagnose.rules.plugins import plugin_in_use, with_plugin_findings
from hookwhy.diagnose.rules.run_facts import RunFacts
from hookwhy.diagnose.rules.runs import run_findings
from hookwhy.ingest.batch import Batch
from hookwhy.ingest.records.masking import MaskedObservation, mask_stream
from hookwhy.ingest.records.observation import CapturedRun
from hookwhy.ingest.records.snapshots import EntryMatch, MatchedSettings
from hookwhy.model.hooks import Effect, EventInfo, HookEntry, Outcome, RunStatus, Verdict
from hookwhy.store.records import dump_list
from hookwhy.store.rows import RunRow
from hookwhy.util.text import make_id, well_formed

_UNKNOWN = Verdict(Effect.UNKNOWN)


def evaluate(batch: Batch, masked: MaskedObservation, settings: MatchedSettings) -> RunRow | None:
    """Return the row of the observation's run, or None for a witness."""
    if not (run := masked.run):
        return None
    seen, agent, event, match = masked.seen, masked.payload.agent, masked.payload.info, settings.match
    captured, entry, stdout, stderr = run.captured, match.entry, run.stdout, run.stderr
    command = batch.clean(captured.command) if run.command_secrets else well_formed(captured.command)
    if entry and entry.command != run.command and not captured.wrapped and entry.args is None:
        command = well_formed(entry.command)  # as configured, not as the agent expanded it
    awaited_hold_ms = captured.held_ms or 0
    if captured.held_ms:
        launch = agent.launch(entry or HookEntry(event.name or "", "", ""), event, settings.context)
        if launch.held_output_grace is not None:
            awaited_hold_ms = min(awaited_hold_ms, launch.held_output_grace * 1000)
            captured = _without_late_output(captured, launch.held_output_grace, seen.reduced)
            stdout = mask_stream(batch, captured.stdout, seen.reduced, run.secrets)
            stderr = mask_stream(batch, captured.stderr, seen.reduced, run.secrets)
    outcome = Outcome(
        status=captured.status_within(agent.timeout_seconds(event.name, entry)),
        exit_code=captured.exit_code,
        signal=captured.signal,
        stdout=well_formed(stdout.masked),
        stderr=well_formed(stderr.masked),
        duration_ms=captured.duration_ms,
        held_ms=captured.held_ms,
        output_cut=captured.incomplete or (captured.stdout.has_gap and not seen.reduced),
    )
    is_async = entry and any(entry.options.get(key) is True for key in ("async", "asyncRewake"))
    verdict = replace(_UNKNOWN, background=True) if is_async else _UNKNOWN
    if outcome.status is not RunStatus.RUNNING:
        given = captured.verdict
        verdict = _mask_verdict(batch, given, run.secrets) if given else _judge(agent, event, outcome, match)
        if (stdout.secrets or stderr.secrets) and not given:  # masking must not change the effect
            raw = _judge(agent, event, replace(outcome, stdout=stdout.raw, stderr=stderr.raw), match)
            verdict = replace(verdict, effect=raw.effect, cause=raw.cause, failed_open=raw.failed_open)
    facts = RunFacts(
        agent,
        event,
        command,
        outcome,
        verdict,
        entry,
        settings.context,
        seen.cwd,
        captured.input_open,
        seen.payload.head,
    )
    plugin = plugin_in_use(facts, settings.entries)
    findings = [] if outcome.status is RunStatus.RUNNING else with_plugin_findings(facts, plugin, run_findings(facts))
    is_awaited = agent.spec(event.name).awaited and not verdict.background
    return RunRow(
        at=seen.at,
        id=seen.id,
        identity=_identity(captured.command, seen.env.get(agent.plugin_variable or "", "")),
        copies=match.copies,
        status=outcome.status.value,
        exit_code=outcome.exit_code,
        signal=outcome.signal,
        duration_ms=outcome.duration_ms,
        held_ms=outcome.held_ms,
        effect=verdict.effect.value,
        cause=verdict.cause and verdict.cause.value,
        failed_open=verdict.failed_open,
        problem=any(finding.is_problem for finding in findings),
        imported=seen.imported,
        snapshot=match.snapshot,
        entry=match.index,
        config_known=match.known,
        environment=batch.environment(seen.env),
        cwd=batch.path(seen.cwd),
        stdout_size=run.captured.stdout.size,
        stderr_size=run.captured.stderr.size,
        masked=run.command_secrets + run.stdout.secrets + run.stderr.secrets,
        stripped=seen.reduced,
        command=command,
        findings=(text := dump_list(findings)) and batch.clean(text),  # they quote paths and scripts too
        reason=verdict.reason and batch.clean(verdict.reason),  # again, now that JSON escapes are decoded
        context=verdict.context and batch.clean(verdict.context),
        updated_input=None if verdict.updated_input is None else batch.clean(json.dumps(verdict.updated_input)),
        stdout=run.stdout.stored,
        stderr=run.stderr.stored,
        background=verdict.background,
        span_ms=(outcome.duration_ms or 0) + awaited_hold_ms if is_awaited else 0,
        plugin=plugin.name if plugin else None,
        plugin_version=plugin.version if plugin else None,
        verdict=None,
        model_saw=None,
    )


@lru_cache(maxsize=256)
def _identity(command: str, plugin_root: str) -> int:
    return int(make_id(command, plugin_root), 16)


def _without_late_output(run: CapturedRun, grace_seconds: float, reduced: bool) -> CapturedRun:
    """Drop what a child of the hook wrote after the agent had stopped reading."""
    read = replace(run, age_ms=run.age_ms if run.status is RunStatus.CANCELLED else None)
    for milliseconds, out, err in run.silences:
        if milliseconds >= grace_seconds * 1000:
            read.stdout, read.stderr = _first(run.stdout, out, reduced), _first(run.stderr, err, reduced)
            read.incomplete |= reduced and 0 < out < run.stdout.size
            break
    return read


def _first(output: Captured, size: int, reduced: bool) -> Captured:
    if size >= output.size or (reduced and size):
        return output
    return Captured((output.head + (b"" if output.has_gap else output.tail))[:size], b"", size)


def _judge(agent: Agent, event: EventInfo, outcome: Outcome, match: EntryMatch) -> Verdict:
    verdict = agent.judge(event, outcome, match.entry)
    if match.known:
        return verdict
    base = match.entry or HookEntry(event.name or "", "", "")
    candidates = [*(replace(base, options=options) for options in ({}, *agent.doubtful_options)), match.other or base]
    if any(agent.judge(event, outcome, entry).effect != verdict.effect for entry in candidates):
        return Verdict(
            Effect.UNKNOWN, "The hook's settings changed before they were read, and the effect depends on them."
        )
    return verdict


def _mask_verdict(batch: Batch, verdict: Verdict, known: tuple[str, ...]) -> Verdict:
    reason, context = (text and batch.clean(text, known) for text in (verdict.reason, verdict.context))
    return replace(verdict, reason=reason, context=context)
