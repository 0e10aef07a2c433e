"""A simulated agent: it sends events to the hooks in its settings, and applies their verdicts."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from hookwhy import agents
from hookwhy.agents.base import Launch
from hookwhy.capture.launcher import witness_command
from hookwhy.model.hooks import BLOCKS, Effect, HookEntry, Json, Kind
from hookwhy.replay.editing import encode
from hookwhy.replay.firing import Invocation, combined, fire_together, picked
from hookwhy.util.files import write_private
from hookwhy.util.text import iso, now
from hookwhy_console.demo.stage import Project, Stage

_TOKENS_A_STEP = 4870


class InterruptedPlayError(Exception):
    pass


class Actor:
    """No tool call is ever carried out: only hooks run."""

    def __init__(self, stage: Stage, project: Project, pace: float, stop: threading.Event) -> None:
        self._agent, self._context = agents.get(project.agent), stage.context(project)
        self._launcher, self._pace, self._stop = stage.launcher(project), pace, stop
        # A machine may have managed hooks too, and those are not the demo's to run.
        configured = self._agent.load_config(self._context).entries
        self._entries = [entry for entry in configured if entry.file.startswith(f"{stage.folder}/")]
        session = str(uuid.uuid4())
        self._transcript, self._usage, self._tokens = stage.transcripts / f"{session}.jsonl", project.usage, 0
        write_private(self._transcript, b"")
        self._known: Json = {"session_id": session, "transcript_path": str(self._transcript)}
        self._subagent: Json = {}
        self._task: Json = {}

    def __enter__(self) -> "Actor":
        self._announce(Kind.SESSION_START)
        return self

    def __exit__(self, *_: object) -> None:
        self._pace, self._stop = 0, threading.Event()
        self._announce(Kind.SESSION_END)

    def path(self, name: str) -> str:
        return f"{self._context.project}/{name}"

    def prompt(self, text: str, mode: str = "default") -> None:
        turn = str(uuid.uuid4())
        self._known |= {"prompt": text, "permission_mode": mode, "prompt_id": turn, "turn_id": turn}
        self._announce(Kind.PROMPT)

    def shell(self, command: str, output: str = "") -> None:
        self.call(self._agent.shell_tool or "", {"command": command}, output)

    def call(self, tool: str, given: Json, output: str = "") -> None:
        self._spend()
        facts = {"tool_input": given, "tool_use_id": f"call_{uuid.uuid4().hex[:20]}"}
        if self._announce(Kind.PRE_TOOL, tool, facts) not in BLOCKS:
            self._announce(Kind.POST_TOOL, tool, facts | {"tool_response": {"output": output}})

    def call_against_rule(self, tool: str, given: Json, message: str) -> None:
        """Make a call that a permission rule refuses, which only Claude Code's transcript records."""
        call = f"call_{uuid.uuid4().hex[:20]}"
        self._announce(Kind.PRE_TOOL, tool, {"tool_input": given, "tool_use_id": call})
        result = {"type": "tool_result", "content": message, "is_error": True, "tool_use_id": call}
        decision = {"decision": "reject", "source": "config", "reasonType": "rule", "ruleSource": "projectSettings"}
        row = {"type": "user", "sessionId": self._known["session_id"], "timestamp": iso(now())}
        self._note(row | {"message": {"content": [result]}, "permissionDecision": decision})

    @contextmanager
    def asking(self, command: str) -> Iterator[None]:
        """Ask for permission to run a command as Gemini CLI does, and have it granted when the block ends."""
        tool, facts = self._agent.shell_tool, {"tool_input": {"command": command}}
        self._announce(Kind.PRE_TOOL, tool, facts)
        self._announce(Kind.NOTIFICATION, facts={"details": {"type": "exec", "command": command}})
        yield
        self._announce(Kind.POST_TOOL, tool, facts)

    def pause(self, steps: float) -> None:
        if self._stop.wait(self._pace * steps):
            raise InterruptedPlayError

    def begin_subagent(self, task: str) -> None:
        self._task = {
            "tool_input": {"description": task, "prompt": task},
            "tool_use_id": f"call_{uuid.uuid4().hex[:20]}",
        }
        self._announce(Kind.PRE_TOOL, "Agent", self._task)
        self._subagent = {"agent_id": uuid.uuid4().hex[:17], "agent_type": "Explore"}
        self._announce(Kind.SUBAGENT_START)

    def end_subagent(self, report: str) -> None:
        self._announce(Kind.SUBAGENT_STOP, facts={"last_assistant_message": report})
        self._subagent = {}
        self._announce(Kind.POST_TOOL, "Agent", self._task | {"tool_response": {"output": report}})

    def end_turn(self, text: str, again: bool = False) -> bool:
        """End the model's response, and return whether the turn is over."""
        self._spend()
        facts = {"last_assistant_message": text, "prompt_response": text, "stop_hook_active": again}
        return self._announce(Kind.STOP, facts=facts) not in (Effect.BLOCKED, Effect.CONTINUED)

    def _spend(self) -> None:
        self._tokens += _TOKENS_A_STEP
        self._note(self._usage(self._tokens))

    def _note(self, row: Json) -> None:
        with self._transcript.open("a", encoding="utf-8") as transcript:
            print(json.dumps(row), file=transcript)

    def _announce(self, kind: Kind, tool: str | None = None, facts: Json | None = None) -> Effect:
        self.pause(0.3 if kind is Kind.POST_TOOL else 1)
        agent, context = self._agent, self._context
        name = next(name for name, spec in agent.events.items() if spec.kind is kind)
        sample, known = agent.sample_payload(name, tool, context), self._known | (facts or {})
        payload = {key: known.get(key, value) for key, value in sample.items()} | self._subagent
        event = agent.read_event(payload, context.env, name)
        invocation = Invocation(agent, event, encode(payload), context, context.project, self._stop)
        hooks = [*picked(agent, self._entries, event), HookEntry(name, witness_command(self._launcher), "")]
        return combined(
            invocation, fire_together(invocation, [(entry, self._attached(invocation, entry)) for entry in hooks])
        )

    def _attached(self, invocation: Invocation, entry: HookEntry) -> Launch:
        """Use the launcher's prefix for every agent, since a prelude would need bash."""
        launch = self._agent.launch(entry, invocation.event, invocation.context)
        return replace(launch, argv=(str(self._launcher.prefix), launch.argv[-1]))
