"""Whatever is in the settings of these agents, reading them raises nothing."""

import json

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from hookwhy import agents
from tests.support.hook_files import here, load, on, write

ODD = st.sampled_from(
    [None, True, 0, -1, 1.5, 10**30, "", "\0", "\ud800", "*(", "DO_NOT_TRUST", [], [[]], {}, {"": {}}]
)
HANDLER = {
    "type": "command",
    "command": "x",
    "timeout": 5,
    "name": "n",
    "async": False,
    "onFailure": "block",
    "env": {},
}
GROUPS = [{"matcher": "Bash", "sequential": True, "hooks": [HANDLER, {"type": "mcp_tool", "server": "s", "tool": "t"}]}]
SERVERS = {"db": {"command": "serve", "args": ["-q"]}}
FILES = {
    ".gemini/settings.json": {
        "hooks": {"BeforeTool": GROUPS},
        "hooksConfig": {"enabled": True, "disabled": ["n"]},
        "security": {"folderTrust": {"enabled": True}},
        "mcpServers": SERVERS,
    },
    ".gemini/trustedFolders.json": {"/": "TRUST_FOLDER", "\0": "TRUST_PARENT", "\ud800": "DO_NOT_TRUST"},
    ".gemini/extensions/e/gemini-extension.json": {"name": "e", "version": "1"},
    ".gemini/extensions/e/.gemini-extension-install.json": {"type": "link", "source": "/nowhere"},
    ".gemini/extensions/extension-enablement.json": {"e": {"overrides": ["!/*"]}},
    ".codex/hooks.json": {"hooks": {"PreToolUse": GROUPS}},
    ".codex/plugins/cache/m/p/1/.codex-plugin/plugin.json": {"hooks": ["./a.json", {"hooks": {"Stop": GROUPS}}]},
    ".codex/config.toml": {
        "hooks": {"Stop": GROUPS, "state": {"p@m:plugin.json#hooks[1]:stop:0:0": {"trusted_hash": "x"}}},
        "plugins": {"p@m": {"enabled": True}},
        "project_root_markers": [".git"],
        "features": {"hooks": True},
        "mcp_servers": SERVERS,
    },
    ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "x", "loop_limit": 1, "matcher": "Stop"}]}},
    ".config/opencode/opencode.json": {
        "plugin": ["a", ["b", {}]],
        "mcp": {"db": {"type": "local", "command": ["{file:a}"], "environment": {"A": "b"}, "timeout": 5}},
    },
    ".config/agent-code/config.toml": {
        "hooks": [{"event": "stop", "tool_name": "Bash", "action": {"type": "shell", "command": "x"}}],
        "mcp_servers": SERVERS,
    },
}


def variants(value, odd):
    """`value` with each of its parts in turn replaced by `odd`."""
    yield odd
    if isinstance(value, dict):
        yield from (value | {key: other} for key, part in value.items() for other in variants(part, odd))
    elif isinstance(value, list):
        yield from (
            [*value[:n], other, *value[n + 1 :]] for n, part in enumerate(value) for other in variants(part, odd)
        )


def save(path, value):
    if path.suffix == ".json":
        return write(path, json.dumps(value))
    try:
        return write(path, tomlkit.dumps(value))
    except (TypeError, ValueError, AttributeError):  # TOML has no such value
        return write(path, json.dumps(value))


@pytest.mark.long
@settings(max_examples=20)
@given(st.sampled_from(list(FILES)), ODD)
def test_odd_values_anywhere(user_home, name, odd):
    for other, value in FILES.items():
        save(user_home / other, value)
    agent = agents.get(
        next(agent for agent in ("gemini", "codex", "agent-code", "opencode", "cursor") if agent in name)
    )
    for value in variants(FILES[name], odd):
        save(user_home / name, value)
        config = agent.load_config(here())
        assert all(issue.message and issue.fix and issue.hooks_off >= 0 for issue in config.issues)
        assert all(isinstance(server.command, str) for server in agent.mcp_servers(here()))


def test_a_hook_wrapped_by_hand_is_seen(user_home):
    write(user_home / ".gemini/settings.json", {"hooks": {"BeforeTool": on("hookwhy wrap --agent gemini -- guard")}})
    assert load("gemini").entries[0].unseen is None
