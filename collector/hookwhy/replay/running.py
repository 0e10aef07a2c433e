"""Run a planned replay, and record it."""

import threading
from collections.abc import Callable
from dataclasses import asdict, replace

from hookwhy.capture.spool import DocumentWriter
from hookwhy.config.home import Home
from hookwhy.config.options import Capture, Config
from hookwhy.diagnose.rules.run_facts import RunFacts
from hookwhy.diagnose.rules.runs import run_findings
from hookwhy.diagnose.wording import command_line
from hookwhy.model.hooks import HookEntry, RunStatus
from hookwhy.privacy.mask import Masker
from hookwhy.replay import trace_lines
from hookwhy.replay.firing import Fired, Invocation, fire
from hookwhy.replay.plan import Plan
from hookwhy.scripts.reading import script_hashes
from hookwhy.store.read.replays import Replay, RunResult
from hookwhy.store.records import pick_fields
from hookwhy.util.text import now, well_formed

CANCELLED = "cancelled"
_FROM_OUTCOME = "status exit_code signal duration_ms stdout stderr"
_FROM_VERDICT = "effect cause failed_open reason context updated_input"


def run_plan(plan: Plan, home: Home, cancel: threading.Event | None = None, traced: bool = False) -> Replay:
    """Blocks until the hook has ended. Setting `cancel`, from any thread, ends its whole process tree."""
    if plan.invocation is None:
        return plan.draft
    invocation, started = replace(plan.invocation, cancel=cancel or threading.Event(), traced=traced), now()
    if invocation.cancel.is_set() or (after := _result(plan, invocation)).status is RunStatus.CANCELLED:
        return replace(plan.draft, skipped=CANCELLED)
    replay = replace(plan.draft, after=after, at=started).cleaned(_cleaner(plan.config, invocation, plan.entry))
    if plan.foreign:  # its original is in no history of the user's
        return replay
    with DocumentWriter(home, "replay") as writer:
        kept = replace(replay, after=replay.after and replace(replay.after, trace=None))
        writer.write(asdict(kept.without_text() if plan.config.capture is Capture.METADATA else kept))
    if writer.error:
        return replace(replay, notes=(*replay.notes, f"This replay could not be stored: {writer.error}"))
    return replace(replay, id=writer.id)


def _result(plan: Plan, invocation: Invocation) -> RunResult:
    agent, event = invocation.agent, invocation.event
    if plan.entry is None:
        return RunResult(agent.combine(event, []))
    own = run_result(invocation, fire(invocation, plan.entry), plan.config)
    effect = agent.combine(event, [*(other.effect for other in plan.others), own.effect]) if plan.others else own.effect
    alike = (other for other in plan.others if other.effect is effect)
    deciding = max(alike, key=lambda other: bool(other.reason or other.context), default=own)
    if effect is not own.effect:
        own = replace(own, effect=effect, reason=deciding.reason, cause=deciding.cause)
    return replace(
        own, context=own.context or deciding.context, updated_input=own.updated_input or deciding.updated_input
    )


def run_result(invocation: Invocation, fired: Fired, config: Config) -> RunResult:
    """Build a run's result as the collector would: judge the full output, then mask it and add findings."""
    outcome, verdict, entry = fired.outcome, fired.verdict, fired.entry
    clean = _cleaner(config, invocation, entry)
    own = pick_fields(outcome, _FROM_OUTCOME) | pick_fields(verdict, _FROM_VERDICT)
    side = RunResult(command=entry.text, **own).cleaned(clean)
    if fired.trace:
        given = (*fired.variables, *invocation.agent.given_values(invocation.context))
        masker, payload = Masker(config.patterns), invocation.payload.decode(errors="replace")
        side = replace(side, trace=trace_lines.masked(fired.trace, masker, payload, command_line(entry), given))
    masked = replace(outcome, stdout=side.stdout, stderr=side.stderr)
    if masked != outcome:  # a finding quotes a piece of the output, in which a secret could not be recognised
        verdict = replace(verdict, issues=invocation.agent.judge(invocation.event, masked, entry).issues)
    verdict = replace(verdict, reason=side.reason, context=side.context, updated_input=side.updated_input)
    event = replace(invocation.event, summary=clean(invocation.event.summary))
    shown = replace(
        entry,
        command=clean(entry.command),
        args=entry.args and tuple(map(clean, entry.args)),
        scripts=script_hashes(invocation.agent, entry, invocation.context),
    )
    command = side.command or ""
    known = shown if entry.file else None
    facts = RunFacts(
        invocation.agent,
        event,
        command,
        masked,
        verdict,
        known,
        invocation.context,
        invocation.cwd,
        payload=invocation.payload,
    )
    findings = (each for each in run_findings(facts) if not config.silences(each.code, command))
    return replace(side, findings=tuple(findings))


def _cleaner(config: Config, invocation: Invocation, entry: HookEntry | None) -> Callable[[str], str]:
    if config.capture is Capture.FULL:
        return well_formed
    masker = Masker(config.patterns)
    known = masker.secrets_in(invocation.payload.decode(errors="replace")) + masker.secrets_in(
        command_line(entry) if entry else ""
    )
    known += masker.secrets_among(invocation.agent.given_values(invocation.context))
    return lambda text: well_formed(masker.mask(text, known)[0])
