"""Replay records: the original and replayed results, their differences, and their queries."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from enum import StrEnum
from typing import Any

from hookwhy.model.hooks import BLOCKS, HTTP_FAILURES, Cause, Effect, Finding, Json, RunStatus
from hookwhy.model.trace import Trace
from hookwhy.store.read.filter import Filter, Term
from hookwhy.store.read.listing import Listing
from hookwhy.store.read.search import Compiled, compare, id_prefix, like, session_matches, signed
from hookwhy.store.read.sql import FALSE, Sql, all_of, join
from hookwhy.store.read.startups import searchable
from hookwhy.store.records import Event, Run, load_findings
from hookwhy.util.classes import dataclass
from hookwhy.util.text import iso

_COMPARED = ("effect", "status", "exit_code", "signal", "reason", "context", "updated_input", "stdout", "stderr")


class ReplayChange(StrEnum):
    UNCHANGED = "unchanged"
    NEWLY_BLOCKED = "newly blocked"
    NO_LONGER_BLOCKED = "no longer blocked"
    NOW_CRASHES = "now crashing"  # with the same effect
    OTHER_EFFECT = "otherwise changed"
    UNSETTLED = "not comparable"  # the effect of the original is unknown
    SKIPPED = "skipped"


CHANGES = frozenset(ReplayChange) - {ReplayChange.UNCHANGED, ReplayChange.UNSETTLED, ReplayChange.SKIPPED}


@dataclass(frozen=True)
class RunResult:
    """One hook's result. For an event with no hook, only the effect."""

    effect: Effect
    command: str | None = None
    status: RunStatus | None = None
    exit_code: int | None = None
    signal: int | None = None
    cause: Cause | None = None
    failed_open: bool = False
    reason: str | None = None
    context: str | None = None
    updated_input: Json | None = None
    duration_ms: float | None = None
    stdout: str = ""
    stderr: str = ""
    findings: tuple[Finding, ...] = ()
    trace: Trace | None = None  # never stored
    rewrite_used: bool = False  # in a trial: of all its hooks' rewrites, the tool would get this one

    def to_json(self) -> Json:
        fields = {name: value for name, value in asdict(self).items() if name not in ("trace", "rewrite_used")}
        return fields | (self.trace.to_json() if self.trace else {})

    @property
    def crashed(self) -> bool:
        """Whether the hook failed, as opposed to deciding or having nothing to say."""
        if self.status is not RunStatus.EXITED:
            return self.status in (RunStatus.SIGNALLED, RunStatus.TIMED_OUT, RunStatus.NOT_STARTED)
        if self.failed_open or self.cause is Cause.ERROR or any(f.code == "reported-failure" for f in self.findings):
            return True
        return self.exit_code not in (0, 2, None) and self.cause is None

    @classmethod
    def from_json(cls, value: Json) -> "RunResult":
        typed: Json = {
            "effect": Effect(value["effect"]),
            "status": value["status"] and RunStatus(value["status"]),
            "cause": value["cause"] and Cause(value["cause"]),
            "findings": load_findings(json.dumps(value["findings"])),
        }
        return cls(**value | typed)

    def cleaned(self, clean: Callable[[str], str]) -> "RunResult":
        """Return a copy with each text passed through a mask."""
        texts = self._texts(clean, "command")
        if self.updated_input:
            texts["updated_input"] = json.loads(clean(json.dumps(self.updated_input)))
        findings = (
            replace(f, message=clean(f.message), fix=clean(f.fix), hook=f.hook and clean(f.hook)) for f in self.findings
        )
        return replace(self, findings=tuple(findings), **texts)

    def without_text(self) -> "RunResult":
        from hookwhy.privacy.reduce import reduce_text

        return replace(self, updated_input=None, findings=(), **self._texts(reduce_text))

    def _texts(self, change: Callable[[str], str], *more: str) -> Json:
        names = ("reason", "context", "stdout", "stderr", *more)
        return {name: change(text) for name in names if (text := getattr(self, name))}


@dataclass(frozen=True)
class Replay:
    event: str  # the ids of the original
    run: str | None
    agent: str
    event_name: str | None
    tool: str | None
    summary: str
    project: str | None
    command: str
    cwd: str
    before: RunResult
    after: RunResult | None = None
    skipped: str | None = None  # why it was not run, or not to its end
    edits: tuple[str, ...] = ()
    payload: str | None = None  # only if it was edited
    notes: tuple[str, ...] = ()  # why the result may differ for reasons other than the hook
    id: str = ""  # empty if it is not stored
    at: int = 0  # also its key
    ingested: int = 0

    @property
    def original(self) -> str:
        return self.run or self.event

    @property
    def change(self) -> ReplayChange:
        if self.after is None:
            return ReplayChange.SKIPPED
        before, after = self.before.effect, self.after.effect
        if before is Effect.UNKNOWN:
            return ReplayChange.UNSETTLED
        if before is after:
            crashes = self.after.crashed and not self.before.crashed
            return ReplayChange.NOW_CRASHES if crashes else ReplayChange.UNCHANGED
        if (before in BLOCKS) == (after in BLOCKS) or after is Effect.UNKNOWN:
            return ReplayChange.OTHER_EFFECT
        return ReplayChange.NEWLY_BLOCKED if after in BLOCKS else ReplayChange.NO_LONGER_BLOCKED

    @property
    def changed(self) -> bool:
        return self.change in CHANGES

    @property
    def differences(self) -> tuple[str, ...]:
        """The names of the fields that differ between the two sides."""
        if self.after is None:
            return ()
        before = self.before
        # A whole event has no process of its own, and a transcript may have only a reply or an HTTP status.
        has_only_reply = before.status is RunStatus.EXITED and before.exit_code in (None, *HTTP_FAILURES)
        names = _COMPARED if self.run and not has_only_reply else ("effect", "reason", "context", "updated_input")
        return tuple(name for name in names if getattr(self.before, name) != getattr(self.after, name))

    def to_json(self) -> Json:
        return {
            "id": self.original,
            "changed": self.changed,
            "skipped": self.after is None,
            "before": self.before.to_json(),
            "after": self.after and replace(self.after, trace=None).to_json(),
            **(self.after.trace.to_json() if self.after and self.after.trace else {}),
            "change": self.change,
            "differences": self.differences,
            "skip_reason": self.skipped,
            "replay_id": self.id or None,
            "event_id": self.event,
            "event": self.event_name,
            **{name: getattr(self, name) for name in ("agent", "tool", "summary", "command", "cwd", "edits", "notes")},
            "started_at": iso(self.at or None),
        }

    @classmethod
    def from_document(cls, document: Json) -> "Replay":
        """The reverse of `asdict`."""
        typed: Json = {name: document[name] and RunResult.from_json(document[name]) for name in ("before", "after")}
        typed |= {name: tuple(document[name]) for name in ("edits", "notes")}
        return cls(**document | typed)

    def cleaned(self, clean: Callable[[str], str]) -> "Replay":
        return replace(
            self,
            summary=clean(self.summary),
            command=clean(self.command),
            cwd=clean(self.cwd),
            before=self.before.cleaned(clean),
            after=self.after and self.after.cleaned(clean),
            edits=tuple(map(clean, self.edits)),
            payload=self.payload and clean(self.payload),
            notes=tuple(map(clean, self.notes)),
        )

    def without_text(self) -> "Replay":
        """Return a copy with text replaced by lengths, for `metadata` mode."""
        from hookwhy.privacy.reduce import reduce_text

        return replace(
            self,
            summary=reduce_text(self.summary),
            before=self.before.without_text(),
            after=self.after and self.after.without_text(),
            edits=tuple(edit.partition("=")[0] for edit in self.edits),
            payload=None,
        )


def compile_replays(wanted: Filter) -> Compiled:
    """Compile a filter. `effect:` is the replayed one, `is:problem` a changed one; other keys test the original."""
    return Compiled(all_of(signed(term, _condition(term)) for term in wanted.terms))


def _condition(term: Term) -> Sql:
    def field(path: str) -> str:
        return f"json_extract(replays.document, '$.{path}')"

    of_event = (
        "EXISTS (SELECT 1 FROM events e JOIN sessions s ON s.num = e.session WHERE e.id = replays.event AND ({}))"
    )
    match term.key:
        case None:
            return Sql("instr(replays.words, ?) > 0", (searchable(term.values[0]),))
        case "effect":
            return like("replays.effect", term)
        case "agent" | "tool":
            return like(field(term.key), term)
        case "status" | "cause":
            return like(field(f"after.{term.key}"), term)
        case "project" | "hook":
            return like(field("command" if term.key == "hook" else "project"), term, "%", "%")
        case "event":
            return join(" OR ", [like("e.name", term), like("e.kind", term)]).within(of_event)
        case "mode":
            return like("e.mode", term).within(of_event)
        case "session":
            return session_matches(term, "s").within(of_event)
        case "since" | "until":
            return compare("replays.at", term)
        case "duration":
            return compare(field("after.duration_ms"), term)
        case "id":
            return join(" OR ", (id_prefix(f"replays.{column}", term) for column in ("id", "run", "event")))
        case "is":
            flags = {
                "problem": "replays.changed",
                "block": "replays.effect IN ('blocked', 'stopped')",
                "failed-open": field("after.failed_open"),
                "context": f"{field('after.context')} NOT NULL",
            }
            return join(" OR ", (Sql(flags.get(flag, "0")) for flag in term.values))
    return FALSE


def _replay(row: Sequence[Any]) -> Replay:
    return replace(Replay.from_document(json.loads(row[0])), id=row[1], at=row[2], ingested=row[3])


REPLAYS = Listing(
    "replays", "at", "replays.document, replays.id, replays.at, replays.ingested", "", _replay, compile_replays
)


def replays_of(db: sqlite3.Connection, original: Run | Event) -> list[Replay]:
    """Return the replays of a record, oldest first. Those of an event include those of its runs."""
    return REPLAYS.select(db, "replays.run = ?" if isinstance(original, Run) else "replays.event = ?", original.id)
