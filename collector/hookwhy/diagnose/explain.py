"""Explain a run, an event or a session: its headline, outcome and findings."""

import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, replace

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.declarations import NO_CAPABILITIES
from hookwhy.config.options import Config
from hookwhy.diagnose.calls import call_result, refused_call
from hookwhy.diagnose.refusals import decision_sentence
from hookwhy.diagnose.resolving import resolved_replies
from hookwhy.diagnose.results import HookResult, SkipReason, hook_results, with_changes
from hookwhy.diagnose.rule import worst_first
from hookwhy.diagnose.rules.decisions import winning_rewrites
from hookwhy.diagnose.rules.run_codes import DETACH, LONG_WAIT_MS, MAY_RUN_LONG, REPLY_ISSUES, WITHOUT_CAUSE
from hookwhy.diagnose.wording import TURN_ENDS, action, ended, let_through, listed, run_name, sentence
from hookwhy.model.decisions import Audience, Decider, Grounds, OutputPart
from hookwhy.model.hooks import (
    BLOCKS,
    Activity,
    AgentContext,
    Cause,
    Effect,
    Finding,
    HookEntry,
    Json,
    Kind,
    ReplyIssueKind,
    RunStatus,
    SessionState,
)
from hookwhy.store.read import evidence
from hookwhy.store.read.filter import where
from hookwhy.store.read.queries import EVENTS, RUNS, runs_of, session_of
from hookwhy.store.records import Event, Run, RunDetail, Session
from hookwhy.util.classes import dataclass
from hookwhy.util.text import count, duration, now

_HIDDEN = REPLY_ISSUES[ReplyIssueKind.NOT_SHOWN]
_TRANSCRIPT_LAG = 3_000_000  # microseconds by which the agent's own record of an event may come late
_SAMPLE = 200  # a session's findings are gathered from this many of its newest problems
_UNDER_WAY = {Activity.TOOL: "The call is under way.", Activity.WAITING: "The call is waiting for a person's answer."}


@dataclass(frozen=True)
class Explanation:
    record: Run | Event | Session
    headline: str
    outcome: str | None = None  # what became of the action, going by the other hooks and by later events
    findings: tuple[Finding, ...] = ()  # its own, and those of the records around it that bear on it
    hooks: tuple[HookResult, ...] = ()  # every hook configured for the event
    output: tuple[OutputPart, ...] = ()  # of a run: where each part went

    @property
    def skipped(self) -> tuple[HookResult, ...]:
        return tuple(hook for hook in self.hooks if hook.run is None)

    def to_json(self) -> Json:
        output = {"output": [asdict(part) for part in self.output]} if isinstance(self.record, Run) else {}
        hooks = [hook.to_json() for hook in self.hooks]
        return {"headline": self.headline, "outcome": self.outcome, "hooks": hooks, **output}


def explain(
    db: sqlite3.Connection, record: Run | Event | Session, compare: bool = False, config: Config | None = None
) -> Explanation:
    """With `compare` it reads today's settings, masked by `config`, to say which hooks have changed since."""
    if isinstance(record, Session):
        return Explanation(record, _session_headline(record), findings=_session_findings(db, record))
    event = record.event if isinstance(record, Run) else record
    agent, runs = agents.for_record(event.agent), runs_of(db, [event])[event.at]
    hooks = hook_results(db, agent, event, runs)
    if compare:
        hooks = with_changes(db, agent, event, hooks, config)
    if isinstance(record, Run):
        around = (*event.findings, *session_of(db, event).findings)
        findings = [*record.findings, *(finding for finding in around if finding.hook == record.command)]
        winners = {run.id for run in winning_rewrites(db, agent, event, runs)}
        lost = record.updated_input is not None and record.id not in winners
        headline, outcome = run_headline(agent, record, lost), _outcome(db, agent, event, runs, record)
        reply = resolved_replies(db, agent, event).get(record.id)
        parts = reply.parts if reply else ()
        outcome = _with_doubt(agent, [record], _long_wait(record) or outcome or _unread(agent, record, parts))
        return Explanation(record, headline, outcome, tuple(worst_first(findings)), tuple(hooks), parts)
    findings = [*event.findings, *(finding for run in runs for finding in run.findings)]
    winners = {run.id for run in winning_rewrites(db, agent, event, runs)}
    in_force = [run if run.id in winners else replace(run, updated_input=None) for run in runs]
    headline, outcome = event_headline(agent, event, in_force), _outcome(db, agent, event, runs, None)
    if _awaits_transcript(db, agent, event, hooks):
        outcome = "A hook that hookwhy cannot see may have blocked it. The transcript shows that a second or two late."
    return Explanation(record, headline, _with_doubt(agent, runs, outcome), tuple(worst_first(findings)), tuple(hooks))


def is_long_running(run: Run) -> bool:
    is_awaited = run.status is RunStatus.RUNNING and not run.background and run.event.kind not in MAY_RUN_LONG
    return is_awaited and now() - run.at >= LONG_WAIT_MS * 1000


def _long_wait(run: Run) -> str | None:
    return f"It started {duration((now() - run.at) / 1000)} ago. {DETACH}" if is_long_running(run) else None


def _awaits_transcript(db: sqlite3.Connection, agent: Agent, event: Event, hooks: Sequence[HookResult]) -> bool:
    is_open = (
        event.effect not in BLOCKS and agent.spec(event.name).can_block and 0 <= now() - event.at < _TRANSCRIPT_LAG
    )
    has_unseen = any(each.reason is SkipReason.UNSEEN and each.entry and not each.entry.lacks_prelude for each in hooks)
    return is_open and has_unseen and agent.transcript is not None and not call_result(db, event).has_result


def _with_doubt(agent: Agent, runs: Sequence[Run], outcome: str | None) -> str | None:
    is_shared = agent.joint_runs and any(", " in run.command for run in runs)  # it names several plugins
    return f"{outcome or ''} {agent.joint_runs}.".lstrip() if is_shared else outcome


def run_headline(agent: Agent, run: Run, rewrite_lost: bool = False) -> str:
    event, name = run.event, run_name(run)
    about = action(event.info, agent.shell_tool)
    end = ended(run.status, run.exit_code, run.signal, bool(agent.joint_runs))
    if run.status is RunStatus.RUNNING:
        return f"{name} is still running on {about}."
    if run.effect is Effect.UNKNOWN:
        return f"{name} {end} on {about}. What {agent.title} did about it is not known."
    if agent.joint_runs and event.kind is Kind.OTHER and run.exit_code:
        return f"{name} {end} as it was loaded, so the session had none of its hooks."
    if run.verdict in (*BLOCKS, Effect.CONTINUED):
        return f"{name} refused {about}, and {agent.title} did not obey it."
    if run.verdict and run.effect is Effect.BLOCKED:
        return f"{name} rewrote the input of {about}, and the tool rejected it."
    if hidden := next((each for each in run.findings if each.code == _HIDDEN.code), None):
        return hidden.message
    if run.failed_open:
        return f"{name} {'failed' if run.exit_code == 0 else end}, and {let_through(event.info, agent.shell_tool)}."
    if run.effect is Effect.BLOCKED and run.cause is Cause.ERROR:
        return f"{name} failed (it {end}), and {agent.title} took that for a block of {about}."
    if run.effect is Effect.CONTINUED or (run.effect is Effect.BLOCKED and event.kind in TURN_ENDS):
        return f"{name} kept {agent.title} going for another turn."
    did = {
        Effect.BLOCKED: f"blocked {about}",
        Effect.STOPPED: f"stopped {agent.title} at {about}",
        Effect.ALLOWED: f"allowed {about}" + ", which skips the permission prompt" * _skips_prompt(run),
        Effect.ASKED: f"left {about} to the user's permission",
        Effect.DEFERRED: f"deferred {about}",
        Effect.FEEDBACK: f"gave the model feedback on {about}, after the fact",
    }.get(run.effect)
    extras = [
        *([f"added {count(len(run.context), 'character')} of context"] if run.context and run.model_saw else []),
        *(["rewrote the tool's input"] if run.updated_input is not None and not rewrite_lost else []),
        *(["gave a new input that was not used"] if rewrite_lost else []),
        *(
            ["replaced the tool's output"]
            if run.effect is Effect.PROCEEDED and run.model_saw and not run.context
            else []
        ),
    ]
    if did or extras:
        return f"{name} {listed([did or f'ran on {about}', *extras])}."
    if run.background:
        return f"{name} ran in the background on {about}, and {agent.title} did not wait for it."
    if agent.spec(event.name).can_block and run.status is RunStatus.EXITED:
        return f"{name} {end}, and {let_through(event.info, agent.shell_tool)}."
    if run.exit_code and event.name not in agent.events:  # such as a status line, whose text is then hidden
        return f"{name} {end} on {about}."
    return f"{name} {end} on {about}, and {agent.title} went on."


def _skips_prompt(run: Run) -> bool:
    event = run.event
    is_call = event.kind in (Kind.PRE_TOOL, Kind.PERMISSION)
    return is_call and event.effect is Effect.ALLOWED and event.decided_by is Decider.HOOK


def is_decided_elsewhere(event: Event, runs: Sequence[Run]) -> bool:
    """Return whether the agent's record decided the event, and none of these runs did."""
    if event.decision is None or event.decision.grounds in (Grounds.RAN, Grounds.OUTPUT_IGNORED, Grounds.AFTER_STOP):
        return False
    return event.decided_by is not Decider.HOOK or all(run.effect not in BLOCKS for run in runs)


def needs_trace(detail: RunDetail) -> bool:
    """Whether the run's cause is unknown, and a trace could show it."""
    if not _lacks_cause(run := detail.run):
        return False
    from hookwhy.scripts.traceable import can_trace

    entry = detail.hook or HookEntry(run.event.name or "", run.command, "")
    context = AgentContext(run.event.project or detail.cwd or "/", detail.env)
    return can_trace(agents.for_record(run.event.agent), entry, context)


def _lacks_cause(run: Run) -> bool:
    """Whether neither the hook nor a rule says why it ended as it did."""
    if agents.for_record(run.event.agent).joint_runs:
        return False  # a replay could add nothing
    has_said = run.cause is not Cause.ERROR and (run.reason or run.context)
    return not has_said and run.status is not RunStatus.RUNNING and all(f.code in WITHOUT_CAUSE for f in run.findings)


def most_telling(runs: Sequence[Run]) -> Run:
    """Return the run that decided the event, or else the one that failed."""

    def weight(run: Run) -> tuple[bool, ...]:
        decided = run.effect is run.event.effect and run.effect is not Effect.PROCEEDED
        return run.effect in BLOCKS, run.is_problem, decided, bool(run.context), run.updated_input is not None

    return max(reversed(runs), key=weight)


def event_headline(agent: Agent, event: Event, runs: Sequence[Run]) -> str:
    about = action(event.info, agent.shell_tool)
    if is_decided_elsewhere(event, runs) and (decided := decision_sentence(agent, event, runs)):
        return decided
    if not runs:
        return f"No hook run was recorded for {about}."
    run = most_telling(runs)
    if len(runs) == 1 or run.is_problem or run.effect is not Effect.PROCEEDED or run.status is RunStatus.RUNNING:
        return run_headline(agent, run)
    return f"{count(len(runs), 'hook')} ran on {about}, and none objected."


def _outcome(db: sqlite3.Connection, agent: Agent, event: Event, runs: Sequence[Run], run: Run | None) -> str | None:
    if is_decided_elsewhere(event, runs) and (decided := decision_sentence(agent, event, runs)):
        allowed = [run_name(each) for each in runs if each.effect is Effect.ALLOWED and event.effect in BLOCKS]
        if run:
            return decided
        return f"{listed(allowed)} allowed it, which does not outrank that." if allowed else None
    blockers = [run_name(each) for each in runs if each.effect in BLOCKS]
    if blockers and run and run.effect not in BLOCKS and event.effect in BLOCKS:
        return f"{listed(blockers)} {'blocked it' if event.effect is Effect.BLOCKED else 'stopped the agent'}."
    if event.kind not in (Kind.PRE_TOOL, Kind.PERMISSION) or (blockers and agent.reports_vetoed_calls):
        return None
    after = call_result(db, event)
    if not (after.has_result or after.is_ambiguous) and (call := refused_call(db, event)):
        return decision_sentence(agent, call)
    if after.has_result and event.effect is Effect.STOPPED:
        return f"The call ran first: {agent.title} stops only after it. To prevent a call, deny it."
    # A bundle may have a call without the event that showed its result.
    if after.has_result or (event.decision and event.decision.grounds is Grounds.RAN):
        return "The call ran all the same." if blockers else "The call ran."
    if (current := session_of(db, event).now) and current.about == event.at and current.activity in _UNDER_WAY:
        return _UNDER_WAY[current.activity]
    if blockers or event.effect is Effect.UNKNOWN:
        return None
    if after.is_ambiguous:
        return "Only some of the calls with this input have a result, so whether this one ran is not known."
    if after.asked or event.effect is Effect.ASKED:
        return "It came to a permission request, and no result of the call was recorded."
    only_hooks = not event.witnessed and evidence.has_startup(db, event.session)
    advice = f" To record results too, run `hookwhy install {agent.name}`." * only_hooks
    return f"No result of the call was recorded, so whether it ran is not known.{advice}"


def _unread(agent: Agent, run: Run, parts: Sequence[OutputPart]) -> str | None:
    """Say so if a run printed something that nobody got, or that only the user got in place of a prompt."""
    event, audiences = run.event, {part.audience for part in parts}
    names, can = [part.name for part in parts], agent.capabilities.get(event.name or "", NO_CAPABILITIES)
    if event.kind is Kind.PROMPT and event.effect is Effect.BLOCKED and audiences == {Audience.USER}:
        advice = " To add a note to a prompt instead, print it on stdout and exit 0." * (
            can.plain_context and not run.findings
        )
        return f"The model got neither the prompt nor the reason.{advice}"
    if audiences != {Audience.NOWHERE}:
        return None
    is_plain = "stdout" in names and can.context and not can.plain_context
    advice = f" On {event.name}, the model gets only `additionalContext` from a JSON reply." * is_plain
    return f"Its {listed(names)} did not reach the model or the user.{advice}"


def _session_headline(session: Session) -> str:
    state = {
        SessionState.LIVE: "is live",
        SessionState.ENDED: "has ended",
        SessionState.LOST: "was lost: its process exited without an end event",
    }[session.state]
    numbers = ((session.events, "event"), (session.runs, "hook run"), (session.blocks, "block"))
    totals = [count(*pair) for pair in (*numbers, (session.problems, "problem"))]
    return f"This session of {agents.for_record(session.agent).title} {state}. {sentence(listed(totals))}"


def _session_findings(db: sqlite3.Connection, session: Session) -> tuple[Finding, ...]:
    """Return the session's findings, then the latest finding with each code for each hook."""
    wanted = where("session", session.id) & where("is", "problem")
    records: list[Run | Event] = [*EVENTS.page(db, wanted, limit=_SAMPLE), *RUNS.page(db, wanted, limit=_SAMPLE)]
    groups: dict[tuple[str, str | None], list[Finding]] = {}
    for record in records:
        for finding in record.findings:
            groups.setdefault((finding.code, finding.hook), []).append(finding)
    for finding in session.findings:
        groups.pop((finding.code, finding.hook), None)
    at_least = "at least " if session.problems > _SAMPLE else ""
    latest = [
        replace(same[-1], message=f"{same[-1].message} (The latest of {at_least}{len(same)}.)") if same[1:] else same[0]
        for same in groups.values()
    ]
    return tuple(worst_first([*session.findings, *latest]))
