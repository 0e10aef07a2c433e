"""The commands in-process, on records made in-process. The hooks that they launch are real."""

import json

import pytest
from click.testing import CliRunner

from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import now
from hookwhy_console.cli.main import cli
from tests.support.recording import Recorder, collector_held


@pytest.fixture
def run(home):
    def invoke(*args, code=0, stdin=None):
        result = CliRunner().invoke(cli, [*map(str, args)], input=stdin)
        refusal = result.exception if isinstance(result.exception, HookwhyError) else None
        if result.exception and not refusal and not isinstance(result.exception, SystemExit):
            raise result.exception
        result.said = result.stderr + str(refusal or "")
        assert (refusal.exit_code if refusal else result.exit_code) == code, result.stdout + result.said
        result.rows = [json.loads(line) for line in result.stdout.splitlines()] if "--json" in args else None
        return result

    with collector_held(home):
        yield invoke


@pytest.fixture
def recorder(home):
    return Recorder(home)


@pytest.fixture
def script(project):
    def write(name, body):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(f"#!/bin/sh\n{body}\n")
        (project / name).chmod(0o755)
        return f"./{name}"

    return write


@pytest.fixture
def settings(project, recorder):
    def write(*groups, event="PreToolUse"):
        """Each group is a command, or a matcher and a handler."""
        pairs = [("", {"command": group}) if isinstance(group, str) else group for group in groups]
        table = [{"matcher": matcher, "hooks": [{"type": "command"} | handler]} for matcher, handler in pairs]
        (project / ".claude").mkdir(exist_ok=True)
        (project / ".claude" / "settings.json").write_text(json.dumps({"hooks": {event: table}}))
        recorder.at = max(recorder.at, now())  # a run from before the file was written would be judged `unknown`

    return write
