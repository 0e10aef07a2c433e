"""Select, run and judge the hooks of one event as their agent would."""

import os
import re
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import field, replace
from pathlib import Path

from hookwhy.agents.base import Agent, Launch
from hookwhy.agents.common.environment import HookCall
from hookwhy.agents.common.routing import HookReply
from hookwhy.capture.spec import SOURCES_VARIABLE, STARTUP_VARIABLE
from hookwhy.diagnose.rules.commands import describe_failure
from hookwhy.diagnose.wording import hook_name
from hookwhy.model.hooks import AgentContext, Effect, EventInfo, HookEntry, Outcome, RunStatus, Verdict
from hookwhy.model.payload import parse_payload
from hookwhy.model.trace import Trace
from hookwhy.replay.editing import encode
from hookwhy.replay.http import call_http, is_url
from hookwhy.replay.process import run_process
from hookwhy.replay.tracing import Tracer
from hookwhy.scripts.issues import hook_failures
from hookwhy.scripts.start_failure import FailureKind
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import now

_NOT_PASSED_ON = (STARTUP_VARIABLE, SOURCES_VARIABLE)


@dataclass(frozen=True)
class Invocation:
    """One event, ready to be given to hooks."""

    agent: Agent
    event: EventInfo
    payload: bytes
    context: AgentContext  # here `env` is the agent's whole environment
    cwd: str
    cancel: threading.Event = field(default_factory=threading.Event)
    timeout_seconds: float | None = None  # in place of the hook's own
    overrides: Mapping[str, str] = field(default_factory=dict)  # variables that replace even the agent's
    traced: bool = False

    def timeout_for(self, entry: HookEntry) -> float | None:
        return self.timeout_seconds or self.agent.timeout_seconds(self.event.name, entry)

    def working_in(self, folder: str) -> "Invocation":
        """The same event while the agent works in `folder`. Some agents start their hooks there."""
        return replace(self, cwd=folder) if self.agent.hooks_follow_cd or not self.agent.project_variable else self

    def with_edited_folder(self, before: object, after: object) -> tuple["Invocation", list[str]]:
        """Follow an edit of the payload's `cwd`. Return a warning too, if the folder is missing."""
        if after == before or not isinstance(after, str):
            return self, []
        moved = self.working_in(os.path.join(self.context.project, after))
        if os.path.isdir(moved.cwd):
            return moved, []
        return self, [f"The folder {moved.cwd} does not exist, so hooks start in {self.cwd} and the result may differ."]


@dataclass(frozen=True)
class Fired:
    entry: HookEntry
    outcome: Outcome
    verdict: Verdict
    ended_at: int
    trace: Trace | None = None  # not yet masked
    variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # those of a traced run


def picked(agent: Agent, entries: Iterable[HookEntry], event: EventInfo) -> list[HookEntry]:
    """The entries that the agent would run for this event, whatever their type."""
    chosen = [entry for entry in entries if not entry.off and agent.selects(entry, event)]
    distinct: dict[object, HookEntry] = {}
    for entry in chosen:
        distinct.setdefault(agent.hook_key(entry), entry)
    return list(distinct.values())


def can_run(entry: HookEntry) -> bool:
    return entry.type in ("command", "http")


def entry_for(event: str, command: str) -> HookEntry:
    """Return an entry for a hook that the user named: a command, or the URL of an http hook."""
    return HookEntry(event, command, "", type="http" if is_url(command) else "command")


def hook_environment(invocation: Invocation, entry: HookEntry, scratch: Path) -> dict[str, str]:
    call = HookCall(entry, invocation.event, invocation.payload, invocation.context, scratch)
    withheld = re.compile(invocation.agent.withheld_variables)
    env = {name: value for name, value in invocation.context.env.items() if not withheld.fullmatch(name)}
    env |= {"PWD": invocation.cwd, **invocation.agent.hook_variables(call)}
    return {name: value for name, value in env.items() if name not in _NOT_PASSED_ON} | dict(invocation.overrides)


def fire(invocation: Invocation, entry: HookEntry, launch: Launch | None = None) -> Fired:
    """Run one hook and judge its outcome. `launch` replaces the agent's own way of starting it."""
    agent = invocation.agent
    if entry.event != invocation.event.name and agent.is_for(entry, invocation.event.name):
        payload = agent.respell(parse_payload(invocation.payload), entry.event)
        invocation = replace(invocation, payload=encode(payload), event=replace(invocation.event, name=entry.event))
    if invocation.timeout_seconds:
        entry = replace(entry, timeout_seconds=invocation.timeout_seconds)
    with tempfile.TemporaryDirectory(prefix="hookwhy-", ignore_cleanup_errors=True) as folder:
        scratch, tracer, env = Path(folder), None, {}
        if invocation.traced:
            tracer = Tracer(scratch, agent, entry, invocation.context, invocation.cwd)
        if entry.type == "http":
            outcome = _call(invocation, entry, scratch)
        else:
            env = hook_environment(invocation, entry, scratch)
            launch = launch or invocation.agent.launch(
                entry, invocation.event, AgentContext(invocation.context.project, env)
            )
            with tracer.bounded() if tracer else nullcontext():
                outcome = _run(invocation, entry, tracer.prepared(launch, env) if tracer else launch, env, scratch)
            outcome, env = tracer.without_copies(outcome) if tracer else outcome, {**env, **launch.env}
        verdict = invocation.agent.judge(invocation.event, outcome, entry)
        fired = Fired(entry, outcome, verdict, now())
        if not tracer:
            return fired
        trace, values = tracer.trace(outcome)
        return replace(fired, trace=trace, variables=(*env.items(), *values))


def _run(invocation: Invocation, entry: HookEntry, launch: Launch, env: dict[str, str], scratch: Path) -> Outcome:
    agent, stdin = invocation.agent, invocation.payload
    if launch.refusal:
        return Outcome(
            RunStatus.EXITED, 1, stderr=f"{agent.title} does not start it: {launch.refusal}\n", duration_ms=0
        )
    if variable := agent.tap.payload_variable:
        (file := scratch / "payload.json").write_bytes(stdin)
        stdin, env = b"", env | {variable: str(file)}
    return run_process(launch, stdin, invocation.cwd, env, invocation.timeout_for(entry), invocation.cancel)


def _call(invocation: Invocation, entry: HookEntry, scratch: Path) -> Outcome:
    agent, payload = invocation.agent, invocation.payload
    if not (request := agent.http_request(HookCall(entry, invocation.event, payload, invocation.context, scratch))):
        raise HookwhyError(f"{agent.title} has no hooks of type http")
    return call_http(entry.command, request, payload, invocation.timeout_for(entry), invocation.cancel)


def fire_together(invocation: Invocation, hooks: Sequence[tuple[HookEntry, Launch | None]]) -> list[Fired]:
    with ThreadPoolExecutor(max(len(hooks), 1)) as pool:
        try:
            return list(pool.map(lambda hook: fire(invocation, *hook), hooks))
        except BaseException:
            invocation.cancel.set()  # or the pool would wait for hooks that nobody is going to end
            raise


def fire_as_agent(invocation: Invocation, entries: Sequence[HookEntry]) -> list[Fired]:
    """Run hooks in parallel, or in sequence where the agent would, passing each the previous one's payload."""
    if not invocation.agent.runs_in_sequence(entries):
        return fire_together(invocation, [(entry, None) for entry in entries])
    results = []
    for entry in entries:
        results.append(fired := fire(invocation, entry))
        is_last = invocation.agent.ends_sequence(invocation.event, fired.verdict.effect, fired.verdict.cause)
        if is_last or invocation.cancel.is_set():
            break
        invocation = replace(
            invocation,
            payload=encode(
                invocation.agent.passed_on(invocation.event, parse_payload(invocation.payload), fired.outcome)
            ),
        )
    return results


def replies_of(results: Sequence[Fired]) -> list[HookReply]:
    return [HookReply(each.verdict, each.outcome, each.ended_at, index) for index, each in enumerate(results)]


def combined(invocation: Invocation, results: Sequence[Fired], unsure: bool = False) -> Effect:
    """Return the event's effect. `unsure`: the agent would also run a hook that only it can run."""
    effect = invocation.agent.routing.resolve(invocation.event, replies_of(results)).effect
    return invocation.agent.combine(invocation.event, [effect, Effect.UNKNOWN]) if unsure else effect


def works_only_in_checkout(agent: Agent, entry: HookEntry, context: AgentContext) -> str | None:
    """Say why a plugin's hook would start here and not for its users, whose project is another folder."""
    for failure in hook_failures(agent, entry, context) if entry.plugin_root else ():
        is_needed = failure.kind is FailureKind.NOT_IN_PLUGIN and failure.certain and not failure.probed
        if is_needed and not failure.replaced and os.path.isfile(os.path.join(context.project, failure.name)):
            issue = describe_failure(failure, agent, entry, context)
            return f"{hook_name(entry.text)} cannot start once it is installed: {issue.message}. {issue.fix[:-1]}"
    return None
