"""Asks the real Codex what it makes of its hooks, and approves them as a user would in `/hooks`."""

import json
import os
import signal
import subprocess

from tests.real_agents.rig import executable


def list_hooks(rig, cwd=None):
    """Its answer to `hooks/list`: `hooks`, `warnings` and `errors`."""
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "tests", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(cwd or rig.project)]}},
    ]
    with subprocess.Popen(
        [executable("codex"), "app-server"],
        cwd=cwd or rig.project,
        env=rig.env,
        text=True,
        start_new_session=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            server.stdin.writelines(json.dumps(request) + "\n" for request in requests)
            server.stdin.flush()
            answer = next(message for line in server.stdout if (message := json.loads(line)).get("id") == 2)
        finally:
            os.killpg(server.pid, signal.SIGKILL)
    return answer["result"]["data"][0]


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
