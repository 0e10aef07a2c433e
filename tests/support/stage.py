"""Real hooks, in an agent's real settings, started through hookwhy's launcher as that agent starts them.

The calling process plays the agent, so that one table of failures can be built for all of them.
"""

import json
import os
import signal
import subprocess
import uuid
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner

from hookwhy import agents
from hookwhy.agents.codex import trust
from hookwhy.agents.common.hook_table import Handler
from hookwhy.capture.launcher import prelude_line, write_launcher
from hookwhy.ingest.service.sync import read_store
from hookwhy.model.hooks import AgentContext, HookEntry, Kind
from hookwhy.store.read.queries import EVENTS, RUNS, SESSIONS
from hookwhy_console.cli.main import cli
from tests.support.hook_files import write

TABLE_AGENTS = ("claude", "gemini", "codex")
FILE_AGENTS = (*TABLE_AGENTS, "agent-code")
ALL_AGENTS = (*FILE_AGENTS, "zoo")
FAIL_CLOSED = ("gemini", "agent-code", "zoo")  # on exit 126 or 127
PUSH = "git push --force"
_FILES = {
    "claude": ".claude/settings.json",
    "gemini": ".gemini/settings.json",
    "codex": ".codex/hooks.json",
    "agent-code": ".config/agent-code/config.toml",
    "zoo": "no settings file",
}


def script(path, text, mode=0o755):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="surrogateescape"))
    path.chmod(mode)
    return path


def invoke(*args):
    """A command, in this process."""
    return CliRunner().invoke(cli, args, catch_exceptions=False)


def printed(*args):
    return [json.loads(line) for line in invoke(*args, "--json").stdout.splitlines()]


def diagnosed():
    """What `doctor` finds, but for hookwhy's own attachment, which `install` did not make."""
    return [finding for finding in printed("doctor") if "attach" not in finding["code"]]


def approve_in_codex(file, hooks):
    """What the user's own "trust" in /hooks would write, in the scratch home."""
    tables = []
    for event, groups in hooks.items():
        for number, group in enumerate(groups):
            for index, raw in enumerate(group["hooks"]):
                handler = Handler(HookEntry(event, "", "", matcher=group.get("matcher")), number, index, raw, False)
                key, digest = trust.state_key(str(file), handler), trust.definition_hash(handler)
                tables.append(f'[hooks.state."{key}"]\ntrusted_hash = "{digest}"\n')
    write(file.with_name("config.toml"), "\n".join(tables))


class Stage:
    def __init__(self, name, home, project=None):
        self.name, self.agent, self.home = name, agents.get(name), home
        self.project = Path(project or os.getcwd())
        self.file = Path(os.environ["HOME"], _FILES[name])
        self.launcher = write_launcher(home.root.parent / "launcher", home, self.agent.tap)
        self.session_id, self.hooks, self.env = str(uuid.uuid4()), [], dict(os.environ)

    def event(self, kind):
        return next(name for name, spec in self.agent.events.items() if spec.kind is kind)

    def add(self, command, kind=Kind.PRE_TOOL, matcher=None, seconds=None, **options):
        if seconds:
            options["timeout"] = round(seconds / self.agent.timeout_unit_seconds, 3)
        self.hooks.append((self.event(kind), command, matcher, options))
        self.save()
        return self

    def save(self):
        if self.name == "agent-code":
            write(self.file, "".join(self._toml(*hook[:3]) for hook in self.hooks))
        elif self.name != "zoo":
            table = {}
            for event, command, matcher, options in self.hooks:
                group = {"hooks": [{"type": "command", "command": self._attached(command), **options}]}
                table.setdefault(event, []).append(group | ({"matcher": matcher} if matcher else {}))
            write(self.file, {"hooks": table})
            if self.name == "codex":
                approve_in_codex(self.file, table)

    def payload(self, kind=Kind.PRE_TOOL, command=PUSH, **fields):
        sent = self.agent.sample_payload(self.event(kind), None, AgentContext(str(self.project), self.env))
        given = {"session_id": self.session_id, "taskId": self.session_id, "command": command}
        given |= {"tool_input": {"command": command}, "tool_use_id": uuid.uuid4().hex, "timestamp": uuid.uuid4().hex}
        return {key: given.get(key, value) for key, value in sent.items()} | fields

    def fire(self, kind=Kind.PRE_TOOL, sent=None, *, skip=(), cwd=None, patience=None, keep_stdin=False):
        """Witness one event and start its hooks, but for those in `skip`. Gives the payload."""
        sent, name = sent or self.payload(kind), self.event(kind)
        env = {"AGENT_CODE_HOOK_EVENT": name, "AGENT_CODE_HOOK_TOOL": "Bash" if "tool" in name else ""}
        info = self.agent.read_event(sent, env)
        context = AgentContext(str(self.project), self.env)
        base = HookEntry(name, "true", "")
        env = self.env | dict(self.agent.launch(base, info, context).env)
        if variable := self.agent.tap.payload_variable:
            env[variable] = str(write(self.home.root.parent / "invocation.json", sent))
        data = b"" if variable else json.dumps(sent).encode() + b"\n"
        self._start([self.launcher.direct if variable else self.launcher.witness], data, env, cwd, 60)
        for event, command, matcher, options in self.hooks:
            if command in skip or not self.agent.selects(replace(base, event=event, matcher=matcher), info):
                continue
            argv = self.agent.launch(replace(base, command=self._attached(command)), info, context).argv
            argv = {"claude": [self.launcher.prefix, command], "zoo": [self.launcher.direct, *argv]}.get(
                self.name, argv
            )
            limit = patience or options.get("timeout", 60_000) * self.agent.timeout_unit_seconds
            self._start(argv, data, env, cwd, limit, keep_stdin)
        return sent

    def finish_call(self, sent):
        same = {key: sent[key] for key in ("tool_use_id", "tool_input") if key in sent}
        self.fire(Kind.POST_TOOL, self.payload(Kind.POST_TOOL, **same))

    def end(self):
        self.fire(Kind.SESSION_END)

    def read(self, listing):
        db, _ = read_store(self.home)
        with closing(db):
            return list(listing.all(db))

    @property
    def runs(self):
        return self.read(RUNS)

    @property
    def findings(self):
        """Of every run, event and session. A session's problem is also on one of its runs, and is listed once."""
        found = [finding for listing in (RUNS, EVENTS) for each in self.read(listing) for finding in each.findings]
        return found + [finding for each in self.read(SESSIONS) for finding in each.findings if finding not in found]

    def _attached(self, command):
        return command if self.name in ("claude", "zoo") else f"{prelude_line(self.launcher)}\n{command}"

    def _toml(self, event, command, matcher):
        tool = f'tool_name = "{matcher}"\n' if matcher else ""
        action = f'action = {{ type = "shell", command = {json.dumps(self._attached(command))} }}'
        return f'[[hooks]]\nevent = "{event}"\n{tool}{action}\n'

    def _start(self, argv, data, env, cwd, limit, keep_stdin=False):
        source, sink = os.pipe()
        os.write(sink, data)
        if not keep_stdin:
            os.close(sink)
        pipes = {"stdin": source, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, env=env, cwd=cwd or self.project, start_new_session=True, **pipes) as child:
            try:
                child.communicate(timeout=limit)
            except subprocess.TimeoutExpired:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGTERM)
                child.communicate(timeout=60)
        for descriptor in (source, sink) if keep_stdin else (source,):
            os.close(descriptor)
