"""Reconstruct hook events from Claude Code's transcript."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from hookwhy.agents.claude import traces
from hookwhy.agents.claude.decisions import read_decision
from hookwhy.agents.claude.events import EVENTS
from hookwhy.agents.claude.mcp_traces import traced_servers
from hookwhy.agents.claude.places import config_folder
from hookwhy.agents.claude.verdicts import judge
from hookwhy.agents.common import fields
from hookwhy.agents.common.fields import list_at, members_at, value_at
from hookwhy.agents.common.transcripts import TokenTotals, TracedEvent, TracedRun, TranscriptReader, timestamp
from hookwhy.capture.launcher import is_witness
from hookwhy.model.decisions import REFUSED_BY, Decision, Grounds
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry, Json, Verdict
from hookwhy.util.text import make_id

_MESSAGE_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_TOTAL_TOKENS = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
_TOOL_BLOCKED = re.compile(r"(?:<tool_use_error>)?PreToolUse:\S+ hook error: (.*?)(?:</tool_use_error>)?", re.DOTALL)
_PROMPT_BLOCKED = re.compile(r"(\w+) operation blocked by hook:\n(.*?)(?:\n\nOriginal prompt: (.*))?", re.DOTALL)
_OUTPUT_IGNORED = "PostToolUse hook returned updatedToolOutput that does not match"
_BLOCK_LIMIT = re.compile(r"A hook blocked the turn from ending \d+ consecutive times")
_NOT_TYPED = ("<command-", "<local-command-", "<bash-", "<task-notification", "[Request interrupted")
_REMEMBERED = 256

T = TypeVar("T")


class ClaudeTranscript(TranscriptReader):
    def __init__(self, totals: TokenTotals) -> None:
        super().__init__(totals)
        self._mode: str | None = None
        self._is_in_copy = False
        self._last_stop: TracedEvent | None = None
        self._calls: dict[str, Json] = {}
        self._events: dict[str, TracedEvent] = {}
        self._latest: dict[str, TracedEvent] = {}  # by name, for hook rows that carry no id of their event

    def feed(self, row: Json) -> bool:
        kind, at = row.get("type"), timestamp(row)
        self.session_id = fields.text(row, "sessionId") or self.session_id
        if kind == "cost-state":
            self._totals(row)
        elif at is None or self.session_id is None or "forkedFrom" in row or self._is_copied(row, at):
            return False
        elif kind == "assistant":
            self._assistant(row, at)
            return True
        elif kind == "user":
            return self._user(row, at)
        elif kind == "attachment":
            self._attachment(row, at, members_at(row, "attachment"))
        elif kind == "system":
            self._system(row, at)
        return False

    @staticmethod
    def companions(path: Path) -> list[Path]:
        return sorted((path.with_suffix("") / "subagents").glob("**/agent-*.jsonl"))

    @staticmethod
    def archive(context: AgentContext) -> Path:
        return config_folder(context) / "projects"

    @staticmethod
    def labels(entry: HookEntry) -> tuple[str, ...]:
        expanded = entry.text.replace("${CLAUDE_PLUGIN_ROOT}", entry.plugin_root or "")
        return (entry.text, expanded, *filter(None, [fields.text(entry.options, "statusMessage")]))

    def _is_copied(self, row: Json, at: int) -> bool:
        """A fork starts with another session's rows. Only the model's replies say so, and the rest go with them."""
        if row.get("type") == "assistant":
            self._is_in_copy = fields.text(row, "requestSessionId") not in (None, self.session_id)
            if self._is_in_copy:
                self.changed = {key: event for key, event in self.changed.items() if event.at > at}
                self.servers[:] = [each for each in self.servers if each.at > at]
                self._latest.clear()
        elif self._is_in_copy:
            is_start = value_at(row, "attachment", "hookName") == "SessionStart:fork"
            self._is_in_copy = not (
                is_start or _is_prompt(row) or _PROMPT_BLOCKED.match(fields.text(row, "content") or "")
            )
        return self._is_in_copy

    def _totals(self, row: Json) -> None:
        models = [usage for usage in members_at(row, "modelUsage").values() if isinstance(usage, dict)]
        self.totals.reported = sum(fields.whole(usage, key) or 0 for usage in models for key in _TOTAL_TOKENS) or None
        self.totals.cost_usd = fields.amount(row, "totalCostUSD")

    def _assistant(self, row: Json, at: int) -> None:
        message = members_at(row, "message")
        message_id, usage = fields.text(message, "id") or _row_id(row, at), members_at(message, "usage")
        self.totals.count(message_id, sum(fields.whole(usage, key) or 0 for key in _MESSAGE_TOKENS))
        self._latest.clear()
        for block in _blocks(message, "tool_use"):
            if call_id := fields.text(block, "id"):
                _remember(self._calls, call_id, {"tool_name": block.get("name"), "tool_input": block.get("input")})
                self._tool_event(row, at, "PreToolUse", call_id)
        if message.get("stop_reason") == "end_turn" and not row.get("isApiErrorMessage") and (said := _text(message)):
            self._event(row, at, _stop(row), message_id, {"last_assistant_message": said})

    def _user(self, row: Json, at: int) -> bool:
        message = members_at(row, "message")
        self._mode = fields.text(row, "permissionMode") or self._mode
        if results := _blocks(message, "tool_result"):
            for block in results:
                self._result(row, at, block)
            return False
        if not _is_prompt(row):
            return False
        self._latest.clear()
        self._event(row, at, "UserPromptSubmit", _row_id(row, at), {"prompt": _text(message)})
        return True

    def _result(self, row: Json, at: int, block: Json) -> None:
        call_id, said = fields.text(block, "tool_use_id") or "", _text(block)
        failed = block.get("is_error") is True
        grounds = (decision := read_decision(row, said, failed)) and decision.grounds
        if grounds is Grounds.AGENT_REFUSED and row.get("toolDenialKind") == "interrupted":
            return  # the session ended during the call, which may have run
        if decision:
            self._decide(self._tool_event(row, at, "PreToolUse", call_id), decision)
        if grounds is Grounds.HOOK and (blocked := _TOOL_BLOCKED.fullmatch(said)):
            run = traces.from_block(blocked[1], "PreToolUse")
            framing = value_at(row, "permissionDecision", "hookFraming")
            gave_reason = run.label is None and isinstance(framing, dict) and "standIn" not in framing
            self._add(self._tool_event(row, at, "PreToolUse", call_id), [replace(run, gave_reason=gave_reason)])
        elif grounds is Grounds.PERMISSION_HOOK:
            name = "PermissionRequest"
            self._add(self._tool_event(row, at, name, call_id), [traces.from_block(said, name)])
        elif grounds in REFUSED_BY or grounds is Grounds.RAN:
            return
        elif failed:
            self._tool_event(row, at, "PostToolUseFailure", call_id, {"error": said})
        else:
            self._tool_event(row, at, "PostToolUse", call_id, {"tool_response": row.get("toolUseResult", said)})

    def _attachment(self, row: Json, at: int, attachment: Json) -> None:
        if attachment.get("type") == "deferred_tools_delta" and not row.get("isSidechain"):
            self.servers.append(traced_servers(attachment, at, fields.text(row, "version")))
        name, text = fields.text(attachment, "hookEvent"), fields.text(attachment, "content") or ""
        if name and text.startswith(_OUTPUT_IGNORED) and (call_id := fields.text(attachment, "toolUseID")):
            self._decide(self._tool_event(row, at, name, call_id), Decision(Grounds.OUTPUT_IGNORED, text))
        if not name or not (runs := list(traces.from_attachment(attachment, name))):
            return
        began = at - min(int(runs[0].outcome.duration_ms or 0) * 1000, at - 1)
        group = fields.text(attachment, "toolUseID") or _row_id(row, at)
        subject = (fields.text(attachment, "hookName") or "").partition(":")[2]
        field = EVENTS[name].subject_field if name in EVENTS else None
        details = {field: subject} if field and subject else {}
        if field == "tool_name":
            event = self._tool_event(row, began, name, group, details)
        elif name in self._latest and (name != "SessionStart" or group == name):
            event = self._latest[name]
        else:
            event = self._event(row, began, name, group, details)
        self._add(event, runs)

    def _system(self, row: Json, at: int) -> None:
        if row.get("subtype") == "stop_hook_summary":
            name = _stop(row)
            event = self._latest.get(name) or self._event(row, at, name, _row_id(row, at), {})
            self._add(event, traces.from_stop_summary(row, name, {run.label for run in event.runs.values()}))
            self._last_stop = self._latest.pop(name)
        elif self._last_stop and _BLOCK_LIMIT.match(text := fields.text(row, "content") or ""):
            self._decide(self._last_stop, Decision(Grounds.BLOCK_LIMIT, text))
        elif blocked := _PROMPT_BLOCKED.fullmatch(fields.text(row, "content") or ""):
            name, reason, prompt = blocked.groups()
            event = self._event(row, at, name, _row_id(row, at), {"prompt": prompt} if prompt else {})
            self._add(event, [traces.from_block(reason, name)])
        elif (ending := members_at(row, "promptSubmitEnding", "ending")).get("kind") == "stopped_by_hook":
            name = "UserPromptSubmit"
            event = self._latest.get(name) or self._event(row, at, name, _row_id(row, at), {})
            self._add(event, [traces.from_stop(fields.text(ending, "reason"))])

    def _tool_event(self, row: Json, at: int, name: str, call_id: str, details: Json | None = None) -> TracedEvent:
        call = self._calls.get(call_id, {}) | ({} if name == "PermissionRequest" else {"tool_use_id": call_id})
        event = self._event(row, at, name, call_id, (details or {}) | call)
        event.follows = ("PreToolUse", call_id) if name == "PermissionRequest" else None
        return event

    def _event(self, row: Json, at: int, name: str, identity: str, details: Json) -> TracedEvent:
        key = make_id(self.session_id or "", name, identity)
        if key not in self._events:
            common = {
                "session_id": self.session_id,
                "cwd": fields.text(row, "cwd"),
                "prompt_id": fields.text(row, "promptId"),
                "permission_mode": self._mode,
                "agent_id": fields.text(row, "agentId"),
                "hook_event_name": name,
            }
            payload = {field: value for field, value in (common | details).items() if value is not None}
            timed = fields.amount(members_at(row, "attachment"), "durationMs") is not None
            afterwards = name == "PermissionRequest" or row["type"] in ("system", "attachment")
            self.changed[key] = TracedEvent(key, at, payload, fields.text(row, "version"), afterwards and not timed)
            _remember(self._events, key, self.changed[key])
        self._latest[name] = self._events[key]
        return self._events[key]

    def _decide(self, event: TracedEvent, decision: Decision) -> None:
        event.decision = decision
        self.changed[event.id] = event

    def _add(self, event: TracedEvent, runs: Iterable[TracedRun]) -> None:
        for run in runs:
            if run.verdict and _is_repeat(run, run.verdict, event):
                continue
            if run.label is None or not is_witness(run.label):
                event.runs[run.label or make_id(repr(run))] = run
                self.changed[event.id] = event


def _is_repeat(row: TracedRun, verdict: Verdict, event: TracedEvent) -> bool:
    """Whether this row repeats an earlier run. The agent logs a hook's output, and then its effect."""
    info, label = EventInfo(event.payload["hook_event_name"]), row.label
    earlier = [
        run.verdict or judge(info, run.outcome, None) for run in event.runs.values() if label in (None, run.label)
    ]
    if verdict.context:
        return any(other.context == verdict.context for other in earlier)
    told, earlier = verdict.reason or "", [other for other in earlier if other.reason or not row.gave_reason]
    alike = (other for other in earlier if other.effect is verdict.effect or (label is None and other.reason == told))
    return any(not told or (other.reason or "").strip()[:500] in told for other in alike)


def _is_prompt(row: Json) -> bool:
    text = _text(members_at(row, "message")) if row.get("type") == "user" else ""
    is_made = text.startswith(_NOT_TYPED) or any(map(row.get, ("isMeta", "isSidechain", "isCompactSummary")))
    return bool(text) and not is_made


def _remember(table: dict[str, T], key: str, value: T) -> None:
    table[key] = value
    if len(table) > _REMEMBERED:
        del table[next(iter(table))]


def _row_id(row: Json, at: int) -> str:
    return fields.text(row, "uuid") or str(at)


def _stop(row: Json) -> str:
    return "SubagentStop" if row.get("isSidechain") else "Stop"


def _blocks(message: Json, kind: str) -> list[Json]:
    return [block for block in list_at(message, "content") if value_at(block, "type") == kind]


def _text(message: Json) -> str:
    parts = (fields.text(block, "text") or "" for block in _blocks(message, "text"))
    return fields.text(message, "content") or "\n".join(parts)
