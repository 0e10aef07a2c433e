"""The types in which an agent declares its events, verdict table, payload keys, tools and lazily imported parts."""

from collections.abc import Mapping
from dataclasses import field
from enum import StrEnum
from functools import partial
from importlib import import_module
from typing import Any

from hookwhy.model.hooks import Effect, Kind
from hookwhy.util.classes import dataclass


@dataclass(frozen=True)
class EventSpec:
    kind: Kind
    can_block: bool = False  # a hook here can prevent the action
    timeout_seconds: float | None = None  # the default, where it differs from the agent's
    max_timeout_seconds: float | None = None  # the agent clamps a configured timeout to this
    subject_field: str | None = None  # the payload field that matchers see; None where they are ignored
    ignores_matcher: bool = False  # although it has such a field
    subjects: tuple[str, ...] = ()  # every value of that field, where it is a closed set
    usual_subjects: tuple[str, ...] = ()  # its known values, where it may have others
    matches_input: bool = False  # matchers see the tool's input, so the subject is private
    chatty: bool = False  # frequent and rarely of interest, so the timeline folds it
    witnessed: bool = True  # a silent hook is harmless here
    spelling_of: str | None = None  # the event that this is another name for, with a payload in another style
    asks: bool = False  # it is the agent's notice that a person is being asked something
    routine: bool = False  # a permission event that is sent whether or not a person is then asked
    failure: bool = False  # it is the result of a tool call that failed
    awaited: bool = True  # the agent does not go on until its hooks have ended

    @property
    def matches_tools(self) -> bool:
        return (self.subject_field or "").startswith("tool")


UNKNOWN_EVENT = EventSpec(Kind.OTHER)


@dataclass(frozen=True)
class EventCapabilities:
    """One row of an agent's verdict table: what a hook can do on an event."""

    default: Effect = Effect.PROCEEDED  # when the hook prints nothing
    block: Effect | None = None  # the effect of a refusal, by exit code or by `"decision"`
    stops: bool = False  # `"continue": false` is obeyed
    decisions: Mapping[str, Effect] = field(default_factory=dict)  # values of the event's own decision
    decision_path: tuple[str, ...] = ("permissionDecision",)  # where that is, inside `hookSpecificOutput`
    reason_path: tuple[str, ...] = ("permissionDecisionReason",)
    context: bool = False  # context in a reply reaches the model
    plain_context: bool = False  # and so does plain stdout
    turn_end: bool = False  # a block means another turn, so the agent ignores what looks like a broken hook

    @property
    def interfere(self) -> bool:
        return self.block is not None or bool(self.decisions)


NO_CAPABILITIES = EventCapabilities()


@dataclass(frozen=True)
class PayloadKeys:
    """The keys that shared code needs to know. A test checks `privacy/reduce.py` against them."""

    identity: tuple[str, ...] = ()  # identify the session, event or call, so `metadata` mode keeps their values
    tool_input: tuple[str, ...] = ("tool_input",)
    targets: tuple[str, ...] = ("command", "cmd", "file_path", "path")  # in a tool's input: what the call acts on
    reply: tuple[str, ...] = ()  # keys of a hook's reply, which are not private text
    personal: tuple[str, ...] = ()  # identify the user, so no export has their values, wherever they are repeated


class ToolRole(StrEnum):
    """What a tool does. Tools of different agents that have the same role are synonyms."""

    SHELL = "shell"
    WRITE = "write"
    EDIT = "edit"
    READ = "read"
    GREP = "grep"
    GLOB = "glob"
    FETCH = "fetch"
    SEARCH = "search"
    SUBAGENT = "subagent"
    TODO = "todo"


def lazy(target: str, method: bool = False) -> Any:
    """Declare an `Agent` attribute that is imported on first use: `read_hooks = lazy(".config:read_hooks")`.

    The module is relative to the agent's package. Only a part that is declared as a `method` gets the agent.
    """
    return _Lazy(target, method)


class _Lazy:
    def __init__(self, target: str, method: bool) -> None:
        (self.module, _, self.attribute), self.method = target.partition(":"), method

    def __set_name__(self, owner: type, name: str) -> None:
        self.package, self.name = owner.__module__.rpartition(".")[0], name

    def __get__(self, agent: object, owner: type) -> Any:
        if agent is None:
            return self
        part = getattr(import_module(self.module, self.package), self.attribute)
        return vars(agent).setdefault(self.name, partial(part, agent) if self.method else part)
