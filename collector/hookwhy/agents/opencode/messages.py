"""Turn the lines of the recording plugin into events and runs.

The plugin sees a call twice, ahead of the other plugins and behind them. Any difference is caused by those plugins,
and a call that fails without having been seen the second time was refused by one of them.
"""

import json
from dataclasses import field

from hookwhy.agents.common import fields
from hookwhy.agents.common.fields import members_at, text_at, value_at
from hookwhy.agents.opencode.config import short_name, side_of
from hookwhy.agents.opencode.events import AFTER, BEFORE, FAILED, NOT_LOADED, PROMPT
from hookwhy.agents.opencode.log import logged_failures
from hookwhy.capture.recorder import InProcessRecorder, OpenRecord
from hookwhy.capture.spool import STDERR, STDOUT
from hookwhy.model.decisions import Decision, Grounds
from hookwhy.model.hooks import JOINT_RUN, Json
from hookwhy.util.classes import dataclass

_DENIED = "The user has specified a rule which prevents you"
_REJECTED = "The user rejected permission to use this"  # also said where there is no user to ask
_ABORTED = "Tool execution aborted"
_PERMISSION = "permission.asked"
_LOG_LAG_MS = 5000  # OpenCode writes its log in batches
_LONGEST_LOAD_MS = 10_000  # an earlier line of the log may be about another project


@dataclass
class _Stage:
    """One hook of one call."""

    at: int
    payload: Json
    first: Json | None  # the message from ahead of the other plugins
    run: OpenRecord | None = None
    is_through: bool = False  # no plugin up to hookwhy's last has thrown


@dataclass
class _Session:
    tokens: int = 0
    cost: float = 0
    is_counting: bool = False  # a step has been added, so OpenCode's own totals are no longer the start
    is_busy: bool = False
    prompt: str | None = None  # the id of the latest
    told: set[str] = field(default_factory=set)  # the plugins whose failure to load it has


@dataclass
class _Plugins:
    """The user's plugins, by their position relative to hookwhy's two."""

    ahead: list[str] = field(default_factory=list)
    between: list[str] = field(default_factory=list)
    behind: list[str] = field(default_factory=list)


class MessageReader:
    """Reads the messages about one project folder."""

    def __init__(self, recorder: InProcessRecorder, folder: str) -> None:
        self._recorder, self._folder = recorder, folder
        self._listed: list[str] = []
        self._not_loaded: dict[str, str] = {}  # each with its error
        self._loading: tuple[float, float] | None = None  # its start and end, until the log has been read for them
        self._plugins = _Plugins()
        self._rejection = Grounds.USER_REFUSED
        self._sessions: dict[str, _Session] = {}
        self._parents: dict[str, str] = {}  # a subagent has a session of its own
        self._calls: dict[tuple[str, str], dict[str, _Stage]] = {}

    def read(self, message: Json) -> None:
        name, at = message["name"], int(message["at"] * 1000)
        session = next(filter(None, (text_at(message, *key, "sessionID") for key in ((), ("input",), ("part",)))), "")
        if name == "config":
            self._listed, self._not_loaded = message.get("plugins") or [], {}
            self._plugins = _arranged(self._listed)
            self._loading = max(message.get("since", 0), message["at"] - _LONGEST_LOAD_MS), message["at"]
            self._rejection = Grounds.ASK_RULE if message.get("headless") else Grounds.USER_REFUSED
        elif name == NOT_LOADED:
            self._not_loaded[message["plugin"]] = message["error"]
        elif name == "dispose":
            self._record_not_loaded(at - 1)
            for each in list(self._sessions):
                self._event(at, "session.closed", each)
            self._sessions.clear()
        elif name in ("session.created", "session.updated"):
            self._start_session(at, info := message["info"], is_new=name == "session.created")
            if (totals := self._sessions.get(info["id"])) and not totals.is_counting:  # as a resumed one has them
                totals.tokens, totals.cost = _tokens(info), fields.amount(info, "cost") or 0
        elif session:
            self._start_session(at, {"id": session}, is_new=False)
            self._record_not_loaded(at - 1)
            self._in_session(name, at, session, message)

    def _record_not_loaded(self, at: int) -> None:
        """Plugins load before there is a session, so each session gets a run for each plugin that it lacks."""
        if loading := self._loading:
            self._not_loaded |= {url: error for url, error in logged_failures(*loading) if url in self._listed}
            self._loading = loading if at / 1000 - loading[1] < _LOG_LAG_MS else None
        self._plugins = _arranged([each for each in self._listed if each not in self._not_loaded])
        for session, totals in self._sessions.items():
            for plugin in sorted(self._not_loaded.keys() - totals.told):
                totals.told.add(plugin)
                payload = self._begin(at, self._payload(NOT_LOADED, session, {"message": plugin})).payload
                self._thrown(self._recorder.run(at, payload, _label([short_name(plugin)])), 1, self._not_loaded[plugin])

    def _in_session(self, name: str, at: int, session: str, message: Json) -> None:
        totals = self._sessions[self._root(session)]
        if name in (BEFORE, AFTER):
            self._hook(name, at, session, message)
        elif name == "tool":
            self._result(at, session, message["part"])
        elif name == PROMPT and (prompt := text_at(message, "output", "message", "id")) != totals.prompt:
            totals.prompt, totals.is_busy = prompt, True
            texts = (text_at(part, "text") for part in message["output"]["parts"] if not part.get("synthetic"))
            self._event(at, name, session, prompt="\n".join(filter(None, texts)))
        elif name == "step-finish":
            totals.is_counting = True
            totals.tokens += _tokens(message["part"])
            totals.cost += fields.amount(message["part"], "cost") or 0
            self._event(at, "step.finished", session, usage={"tokens": totals.tokens, "cost_usd": totals.cost})
        elif name == _PERMISSION:
            self._asked(at, session, message)
        elif name == "session.idle" and session in self._parents:
            self._event(at, "subagent.idle", session)
        elif name == "session.idle" and totals.is_busy:  # it is announced more than once
            totals.is_busy = False
            self._event(at, name, session)
        elif name in ("session.error", "session.compacted"):
            said = text_at(message, "error", "data", "message") or text_at(message, "error", "name")
            self._event(at, name, session, **({"message": said} if said else {}))

    def _start_session(self, at: int, info: Json, is_new: bool) -> None:
        """Start a session when its first message arrives."""
        if (session := info["id"]) in self._sessions or session in self._parents:
            return
        if parent := text_at(info, "parentID"):
            self._start_session(at, {"id": parent}, is_new=False)
            self._parents[session] = parent
            self._event(at, "subagent.created", session, message=info.get("title"))
            return
        self._sessions[session] = _Session()
        version = {"agent_version": info.get("version")} if is_new else {}
        self._event(at - 1, "session.created" if is_new else "session.resumed", session, **version)

    def _hook(self, name: str, at: int, session: str, message: Json) -> None:
        given, is_first = message["input"], message["side"] == "first"
        stages = self._calls.setdefault((session, given["callID"]), {})
        if is_first or not (stage := stages.get(name)) or stage.is_through:
            call = _call(given["tool"], given["callID"], message.get("args", given.get("args")))
            result = {"tool_output": _output(message)} if name == AFTER else {}
            stage = stages[name] = self._begin(
                at, self._payload(name, session, call | result), message if is_first else None
            )
        if is_first:
            if self._plugins.between:
                stage.run = self._recorder.run(at, stage.payload, _label(self._plugins.between))
            return
        stage.is_through = True
        if stage.run and stage.first:
            stage.run.stream(STDOUT, _changes(stage.first, message))
            stage.run.end(0, max(message["clock"] - stage.first["clock"], 0.001))

    def _begin(self, at: int, payload: Json, first: Json | None = None) -> _Stage:
        self._recorder.event(at, payload)
        return _Stage(at, payload, first)

    def _asked(self, at: int, session: str, message: Json) -> None:
        call_id = text_at(message, "tool", "callID") or ""
        stages = self._calls.get((session, call_id), {})
        about = (
            stages[BEFORE].payload if BEFORE in stages else _call(message["permission"], call_id, message["metadata"])
        )
        self._recorder.event(at, about | self._payload(_PERMISSION, session, {"request_id": message["id"]}))

    def _result(self, at: int, session: str, part: Json) -> None:
        stages, state = self._calls.pop((session, part["callID"]), {}), part["state"]
        if state["status"] != "error":
            return
        error, plugins = str(state.get("error")), self._plugins
        call = _call(part["tool"], part["callID"], state.get("input"))
        stage = stages.get(AFTER) or stages.get(BEFORE)
        is_aborted = error == _ABORTED or value_at(part, "metadata", "providerExecuted") is True
        if stage and stage.run and not stage.is_through:
            self._thrown(stage.run, None if is_aborted else 2, error, (at - stage.at) / 1000)
        elif not stage and plugins.ahead and not is_aborted:
            stage = self._begin(at, self._payload(BEFORE, session, call))
            self._thrown(self._recorder.run(at, stage.payload, _label(plugins.ahead)), 2, error)
        elif stage and error.startswith((_DENIED, _REJECTED)):
            grounds = Grounds.DENY_RULE if error.startswith(_DENIED) else self._rejection
            self._recorder.event(stage.at, stage.payload, Decision(grounds, error))
        elif stage and plugins.behind and not is_aborted:  # one of those threw, or the tool failed
            self._thrown(self._recorder.run(stage.at + 1, stage.payload, _label(plugins.behind)), None, error)
        else:
            self._event(at, FAILED, session, **call, error=error)

    @staticmethod
    def _thrown(run: OpenRecord, exit_code: int | None, error: str, milliseconds: float | None = None) -> None:
        run.stream(STDERR, error)
        run.end(exit_code, milliseconds)

    def _event(self, at: int, name: str, session: str, **more: object) -> None:
        self._recorder.event(at, self._payload(name, session, more))

    def _payload(self, name: str, session: str, more: Json) -> Json:
        subagent = {"agent_id": session} if session in self._parents else {}
        return {"hook_event_name": name, "session_id": self._root(session), **subagent, "cwd": self._folder, **more}

    def _root(self, session: str) -> str:
        return self._root(self._parents[session]) if session in self._parents else session


def _arranged(plugins: list[str]) -> _Plugins:
    sides = [side_of(each) for each in plugins]
    last = max((index for index, side in enumerate(sides) if side == "last"), default=len(sides))
    first = sides.index("first") if "first" in sides else last
    groups = (plugins[:first], plugins[first:last], plugins[last:])
    return _Plugins(*([short_name(each) for each in group if not side_of(each)] for group in groups))


def _label(plugins: list[str]) -> str:
    return f"{JOINT_RUN}{', '.join(plugins)})"


def _call(tool: str, call_id: str, arguments: object) -> Json:
    return {"tool_name": tool, "call_id": call_id, "tool_input": arguments}


def _output(message: Json) -> str:
    """What the model is to get from a tool: a built-in tool's text, or the texts of an MCP result."""
    if isinstance(content := value_at(message, "output", "content"), list):
        return "\n\n".join(filter(None, (text_at(each, "text") for each in content)))
    return text_at(message, "output", "output") or ""


def _changes(first: Json, last: Json) -> str:
    """What the plugins changed, as a reply. `toolInput` is a new input that has no effect."""
    before, after = _output(first), _output(last)
    changes = {
        "updatedInput": last.get("args") if last.get("args") != first.get("args") else None,
        "toolInput": last.get("assigned") if last.get("assigned") != last.get("args") else None,
        "context": after.removeprefix(before).strip() if after != before else None,
    }
    found = {key: value for key, value in changes.items() if value is not None}
    return json.dumps(found, ensure_ascii=False) if found else ""


def _tokens(holder: Json) -> int:
    counts = members_at(holder, "tokens")
    counts = counts | members_at(counts, "cache")
    return sum(fields.whole(counts, key) or 0 for key in ("input", "output", "reasoning", "read", "write"))
