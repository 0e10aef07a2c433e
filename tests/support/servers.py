"""Configuring MCP servers for each agent in the scratch project, and probing them in this process."""

import json
import os
from pathlib import Path

import click
import tomlkit
from click.testing import CliRunner

from hookwhy_console.cli.entry import run
from tests.support import scripted_server
from tests.support.startups import PYTHON

FILES = {
    "claude": ".mcp.json",
    "gemini": ".gemini/settings.json",
    "codex": "../.codex/config.toml",
    "copilot": "../.copilot/mcp-config.json",
    "qwen": ".qwen/settings.json",
    "zoo": ".roo/mcp.json",
}


def configure(agent, **servers):
    file = Path(FILES[agent]).resolve()
    file.parent.mkdir(exist_ok=True)
    is_toml = file.suffix == ".toml"
    file.write_text(
        tomlkit.dumps({"mcp_servers": servers}) if is_toml else json.dumps({"mcpServers": servers}, indent=2)
    )
    return file


def scripted(name, script=None, args=(), **entry):
    """The entry for a server that answers from `script`."""
    (file := Path(f"{name}.json").absolute()).write_text(json.dumps(script or {}))
    return {"command": PYTHON, "args": ["-S", scripted_server.__file__, str(file), *args], **entry}


def logged(name):
    """What a scripted server noted: how it was launched, and then each message."""
    return [json.loads(line) for line in Path(f"{name}.json.log").read_text().splitlines()]


def invoke(*args, typed=None):
    return CliRunner().invoke(
        click.Command("hookwhy", callback=lambda: run([*map(os.fspath, args)])), input=typed, catch_exceptions=False
    )


def probe(*args):
    """The startups that `probe` prints, by name."""
    return {row["name"]: row for row in map(json.loads, invoke("probe", "--yes", "--json", *args).stdout.splitlines())}


def said(row):
    return " ".join(f"{finding['message']} {finding['fix']}" for finding in row["findings"])
