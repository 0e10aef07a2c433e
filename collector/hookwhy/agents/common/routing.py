"""Combine the replies of an event's hooks: whose decision counts, and where each part of their output goes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common.fields import as_text, members_at
from hookwhy.agents.common.reply import SPECIFIC, has_failed, parse_object, trim
from hookwhy.model.decisions import REFUSED_BY, Audience, Decider, Decision, Grounds, OutputPart
from hookwhy.model.hooks import BLOCKS, Cause, Effect, EventInfo, Kind, Outcome, RunStatus, Verdict
from hookwhy.util.classes import dataclass

_TEXT_KEYS = (
    *("permissionDecisionReason", "reason", "message", "stopReason", "additionalContext", "context"),
    *("systemMessage", "updatedToolOutput", "updatedMCPToolOutput"),
)
_REASON_TO_MODEL = (Kind.PRE_TOOL, Kind.PERMISSION, Kind.POST_TOOL, Kind.STOP, Kind.SUBAGENT_STOP)
CLOSE_FINISH = 30_000  # microseconds: the agent may have seen two such endings in either order
NO_REQUEST = "no request to the model followed"


@dataclass(frozen=True)
class HookReply:
    """One run, with the verdict that it has alone."""

    verdict: Verdict
    outcome: Outcome
    ended_at: int = 0
    position: int | None = None  # of its entry in the settings


@dataclass(frozen=True)
class ResolvedReply:
    effect: Effect
    cause: Cause | None
    parts: tuple[OutputPart, ...]

    @property
    def model_saw(self) -> str | None:
        return "\n".join(part.text for part in self.parts if part.audience is Audience.MODEL) or None


@dataclass(frozen=True)
class Resolution:
    effect: Effect
    decided_by: Decider | None
    replies: tuple[ResolvedReply, ...]


@dataclass(frozen=True)
class Delivery:
    """The mutable state used to route the output of an event's hooks."""

    event: EventInfo
    replies: Sequence[HookReply]
    parts: list[list[OutputPart]]  # for each reply
    effect: Effect
    decision: Decision | None

    @property
    def grounds(self) -> Grounds | None:
        return self.decision.grounds if self.decision else None

    def drop(self, note: str, index: int | None = None, text: str | None = None) -> None:
        """Mark what was meant for the model as not delivered: all of it, or one reply's part with this text."""
        for own in self.parts if index is None else [self.parts[index]]:
            for position, part in enumerate(own):
                if part.audience is Audience.MODEL and text in (None, part.text):
                    own[position] = replace(part, audience=Audience.NOWHERE, note=note)

    def send(self, index: int, text: str | None) -> None:
        """Mark one reply's part with this text as delivered to the model."""
        own = self.parts[index]
        own[:] = [replace(part, audience=Audience.MODEL, note=None) if part.text == text else part for part in own]


class Routing:
    """The usual rules. An agent subclasses this where it differs."""

    overruling = "another hook"  # whose reply counts, where `overruled` finds one that does not
    shows_failures = True  # the user sees the stderr of a hook that failed
    reads_stderr = False  # as the reply, where stdout is empty
    stops_after_call = False  # told to stop before a call, the agent first goes through with that call
    stop_limit = 0  # in a row of refusals of a turn's end, the one that it ignores without recording that
    cancel_a_stop: tuple[Grounds, ...] = ()  # after these refusals, the agent goes on although a hook told it to stop

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def resolve(self, event: EventInfo, replies: Sequence[HookReply], decision: Decision | None = None) -> Resolution:
        """Return the result of the event and of each reply. The agent's own `decision` outranks the replies."""
        default = self.agent.can(event.name).default
        grounds = decision.grounds if decision else None
        verdicts = [reply.verdict for reply in replies]
        ignored = list(range(len(replies))) if grounds is Grounds.BLOCK_LIMIT else self.overruled(event, replies)
        if grounds in self.cancel_a_stop:
            ignored += [index for index, verdict in enumerate(verdicts) if verdict.effect is Effect.STOPPED]
        for index in ignored:
            verdicts[index] = replace(verdicts[index], effect=default)
        if grounds is Grounds.BAD_REWRITE and not any(verdict.effect in BLOCKS for verdict in verdicts):
            for index in self.last_rewrites(replies)[:1] if len(self.last_rewrites(replies)) == 1 else ():
                verdicts[index] = replace(verdicts[index], effect=Effect.BLOCKED, cause=Cause.ERROR)
        inferred = self.agent.combine(event, [verdict.effect for verdict in verdicts])
        effect, decided_by = _settle(inferred, None if inferred in (default, Effect.UNKNOWN) else Decider.HOOK, grounds)
        parts = [list(self.parts(event, reply)) for reply in replies]
        self.deliver(Delivery(event, replies, parts, effect, decision))
        pairs = zip(verdicts, parts, strict=True)
        return Resolution(effect, decided_by, tuple(ResolvedReply(v.effect, v.cause, tuple(own)) for v, own in pairs))

    def overruled(self, event: EventInfo, replies: Sequence[HookReply]) -> list[int]:
        """Return the indexes of the replies whose decision another hook's reply cancels."""
        return []

    def last_rewrites(self, replies: Sequence[HookReply]) -> list[int]:
        """Return the index of the rewrite that the tool gets: the last to end. Several, if they ended together."""
        return latest(replies, [n for n, reply in enumerate(replies) if reply.verdict.updated_input is not None])

    def delivery_rank(self, effect: Effect, ended_at: int, position: int) -> tuple[int, ...]:
        """Return a sort key for the order in which the model gets the texts of one event's hooks."""
        return effect not in BLOCKS, position

    def parts(self, event: EventInfo, reply: HookReply) -> Iterator[OutputPart]:
        """Yield each part of a run's output with where it would go if no other hook ran."""
        verdict, named = reply.verdict, _named_texts(reply.outcome, self.reads_stderr)
        if verdict.reason and (name := _take(named, verdict.reason) or _unrecorded(reply)):
            yield OutputPart(name, verdict.reason, self.reason_audience(event, verdict))
        if verdict.context:
            included = [name for name, text in named.items() if text.strip() in verdict.context]
            sources = [name] if (name := _take(named, verdict.context)) else included or ["context"]
            named = {key: text for key, text in named.items() if key not in sources}
            yield OutputPart(" and ".join(sources), verdict.context, Audience.MODEL)
        for name, text in named.items():
            yield self.other_part(event, reply, OutputPart(name, text, Audience.NOWHERE))

    def reason_audience(self, event: EventInfo, verdict: Verdict) -> Audience:
        can = self.agent.can(event.name)
        if verdict.effect in (Effect.BLOCKED, Effect.FEEDBACK) and (event.kind in _REASON_TO_MODEL or can.turn_end):
            return Audience.MODEL
        return Audience.NOWHERE if verdict.effect is Effect.PROCEEDED else Audience.USER

    def other_part(self, event: EventInfo, reply: HookReply, part: OutputPart) -> OutputPart:
        """Route a part that is neither the verdict's reason nor its context."""
        outcome = reply.outcome
        if outcome.status in (RunStatus.TIMED_OUT, RunStatus.CANCELLED):
            return replace(part, note="the hook was cut off, and its output was discarded")
        if part.name == "systemMessage" and not reply.verdict.failed_open and self.agent.shows_system_message:
            return replace(part, audience=Audience.USER)
        if part.name == "stderr" and self.shows_failures and has_failed(outcome) and reply.verdict.cause is None:
            return replace(part, audience=Audience.USER)
        return replace(part, note=f"{self.agent.title} does not pass it on from this reply")

    def deliver(self, delivery: Delivery) -> None:
        """Adjust the routing of each part for the other hooks' replies and the agent's decision."""
        effect = delivery.effect
        if delivery.grounds is Grounds.BLOCK_LIMIT:
            delivery.drop("the agent ended the turn")
        elif delivery.grounds is Grounds.AFTER_STOP:
            delivery.drop(f"a hook had stopped the turn before the call, and {NO_REQUEST}")
        elif effect is Effect.STOPPED or (effect is Effect.BLOCKED and delivery.event.kind is Kind.PROMPT):
            delivery.drop(NO_REQUEST)


def latest(replies: Sequence[HookReply], among: Sequence[int]) -> list[int]:
    """Return those of these indexes whose run may have been the last to end, the most likely first."""
    order = sorted(among, key=lambda index: -replies[index].ended_at)
    return [index for index in order if replies[order[0]].ended_at - replies[index].ended_at < CLOSE_FINISH]


def in_settings_order(replies: Sequence[HookReply]) -> list[int]:
    return sorted(range(len(replies)), key=lambda index: (replies[index].position or 0, replies[index].ended_at))


def _settle(effect: Effect, by: Decider | None, grounds: Grounds | None) -> tuple[Effect, Decider | None]:
    if grounds is Grounds.BLOCK_LIMIT:
        return Effect.PROCEEDED, Decider.AGENT
    if effect is Effect.STOPPED or grounds in (None, Grounds.OUTPUT_IGNORED, Grounds.AFTER_STOP):
        return effect, by
    if grounds is Grounds.UNSTATED and effect in (Effect.BLOCKED, Effect.ASKED):
        return Effect.BLOCKED, by if effect is Effect.BLOCKED else Decider.AGENT  # which had nobody to ask
    if grounds in REFUSED_BY:
        return Effect.BLOCKED, REFUSED_BY[grounds]
    if grounds is Grounds.PERMISSION_HOOK:  # the block itself is the permission request's
        return Effect.ASKED, Decider.HOOK
    if grounds is Grounds.USER_APPROVED:
        return Effect.ALLOWED, Decider.USER
    return (Effect.PROCEEDED, None) if effect is Effect.UNKNOWN else (effect, by)


def _named_texts(outcome: Outcome, reads_stderr: bool) -> dict[str, str]:
    """Return the texts in a JSON reply by their keys, or else the streams themselves."""
    stdout, stderr = trim(outcome.stdout), trim(outcome.stderr)
    if stdout.startswith('{"async"'):
        stdout = trim(stdout.partition("\n")[2])
    if (reply := parse_object(stdout or stderr * reads_stderr)) is None:
        return {name: text for name, text in (("stdout", stdout), ("stderr", stderr)) if text}
    specific = members_at(reply, SPECIFIC)
    members = reply | specific | members_at(specific, "decision")
    texts = {key: as_text(members[key]) for key in _TEXT_KEYS if members.get(key)}
    return texts | ({"stderr": stderr} if stdout and stderr else {})


def _take(named: dict[str, str], text: str) -> str | None:
    """Remove the part that has this text, and return its name."""
    name = next((name for name, each in named.items() if each.strip() == text.strip()), None)
    if name is None and text in named.get("stderr", "") + named.get("stdout", ""):  # the agent uses only its start
        return "stderr" if text in named.get("stderr", "") else "stdout"
    named.pop(name or "", None)
    return name


def _unrecorded(reply: HookReply) -> str | None:
    """Name a reason that is known only from a transcript. One that hookwhy wrote for a failure is no output."""
    return "reason" if reply.verdict.cause is not Cause.ERROR else None
