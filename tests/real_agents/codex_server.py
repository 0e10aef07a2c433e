"""Asks the real Codex what it makes of its hooks, and approves them as a user would in `/hooks`."""

import itertools
import json
import os
import signal
import subprocess
from contextlib import contextmanager

from tests.real_agents.rig import executable


class Server:
    def __init__(self, process):
        self.process, self.numbers = process, itertools.count(1)

    def send(self, **message):
        self.process.stdin.write(json.dumps(message) + "\n")
        self.process.stdin.flush()

    def wait(self, wanted):
        return next(message for line in self.process.stdout if wanted(message := json.loads(line)))

    def call(self, method, **params):
        self.send(id=(number := next(self.numbers)), method=method, params=params)
        answer = self.wait(lambda message: message.get("id") == number and "method" not in message)
        assert "result" in answer, answer
        return answer["result"]


@contextmanager
def serve(rig, cwd=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    argv = [executable("codex"), "app-server"]
    with subprocess.Popen(argv, cwd=cwd or rig.project, env=rig.env, start_new_session=True, **pipes) as process:
        try:
            server = Server(process)
            server.call("initialize", clientInfo={"name": "tests", "version": "1"})
            server.send(method="initialized")
            yield server
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def list_hooks(rig, cwd=None):
    """Its answer to `hooks/list`: `hooks`, `warnings` and `errors`."""
    with serve(rig, cwd) as server:
        return server.call("hooks/list", cwds=[str(cwd or rig.project)])["data"][0]


def asks_the_user(rig, command):
    """Run one turn, as an IDE does, in which the command needs approval. Says whether Codex asked for it."""
    rig.model.play([command])
    with serve(rig) as server:
        thread = server.call("thread/start", approvalPolicy="untrusted", sandbox="danger-full-access")["thread"]
        server.call("turn/start", threadId=thread["id"], input=[{"type": "text", "text": "Do the task"}])
        last = server.wait(lambda message: message.get("method", "").endswith(("/requestApproval", "turn/completed")))
        return last["method"] != "turn/completed"


def approve(rig, hooks):
    with (rig.config / "config.toml").open("a") as config:
        for hook in hooks:
            definition, _, contents = hook["currentHash"].partition("/")  # only a plugin's hook has both
            key = json.dumps(hook["key"], ensure_ascii=False)
            config.write(f'\n[hooks.state.{key}]\ntrusted_hash = "{definition}"\n')
            config.write(f'trusted_content_hash = "{contents}"\n' if contents else "")


def trust_project(rig, folder=None, level="trusted"):
    with (rig.config / "config.toml").open("a") as config:
        config.write(f'\n[projects.{json.dumps(str(folder or rig.project))}]\ntrust_level = "{level}"\n')
