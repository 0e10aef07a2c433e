"""Which entry of an MCP server is in force, where several files or lists have a say."""

import json
from pathlib import Path

import pytest

from hookwhy import agents
from hookwhy.diagnose.hooks import context_of
from tests.support.servers import configure

CAT = {"command": "cat"}
LOCAL = {"type": "local", "command": ["cat"]}


def write(path, value):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(value if isinstance(value, str) else json.dumps(value))


def table(**servers):
    return {"mcpServers": servers}


@pytest.fixture
def started(project):
    def load(agent, folder="."):
        servers = agents.get(agent).load_mcp(context_of(str(project / folder))).servers
        return {server.name: server for server in servers if not server.off}

    return load


def test_claude_code_falls_back_from_an_invalid_entry_and_keeps_some_names(started):
    write("../.claude.json", table(a=CAT | {"args": ["user"]}, b=CAT | {"args": ["user"]}))
    configure("claude", a=CAT | {"args": "x"}, b=CAT, workspace=CAT)
    found = started("claude")
    assert {name: server.args for name, server in found.items()} == {"a": ("user",), "b": ()}
    assert [issue.certain for issue in found["a"].issues] == [False]


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({}, "ab"),
        ({"deniedMcpServers": [{"serverName": "a"}]}, "b"),
        ({"deniedMcpServers": [{"serverCommand": ["cat", "b"]}]}, "a"),
        ({"allowedMcpServers": []}, ""),
        ({"allowedMcpServers": [{"serverName": "a"}]}, "a"),
        ({"allowedMcpServers": [{"serverName": "a"}, {"serverCommand": ["cat", "b"]}]}, "b"),
    ],
)
def test_claude_codes_lists(started, settings, names):
    configure("claude", a=CAT, b=CAT | {"args": ["b"]})
    write(".claude/settings.json", settings)
    assert "".join(started("claude")) == names


@pytest.mark.parametrize(("agent", "names"), [("gemini", "b"), ("qwen", "abc")])
def test_the_lists_of_every_layer_count(started, agent, names):
    write(f"../.{agent}/settings.json", {"mcp": {"allowed": ["a", "b", "d"], "excluded": ["d"]}})
    own = {"mcp": {"allowed": ["b", "c", "d"], "excluded": []}}
    write(f".{agent}/settings.json", table(**dict.fromkeys("abcde", CAT)) | own)
    assert "".join(started(agent)) == names


def test_gemini_cli_merges_settings_into_an_extensions_entry(started):
    manifest = {"name": "notes", "version": "1", "settings": [{"envVar": "NOTES_KEY"}]}
    write("../.gemini/extensions/notes/gemini-extension.json", manifest | table(a=CAT | {"env": {"A": "1"}}))
    write("../.gemini/extensions/notes/.env", "NOTES_KEY=3")
    write("../.gemini/extensions/bare/gemini-extension.json", {"name": "bare"} | table(b=CAT))
    configure("gemini", a={"env": {"B": "2"}, "excludeTools": ["x"]})
    (server,) = started("gemini").values()
    assert ([server.env[name] for name in ("A", "B", "NOTES_KEY")], server.exclude) == (["1", "2", "3"], ("x",))


@pytest.mark.parametrize(("level", "names"), [("TRUST_FOLDER", "a"), ("DO_NOT_TRUST", "")])
def test_qwen_code_starts_no_server_in_an_untrusted_folder(started, project, level, names):
    write("../.qwen/settings.json", table(a=CAT) | {"security": {"folderTrust": {"enabled": True}}})
    write("../.qwen/trustedFolders.json", {str(project): level})
    assert "".join(started("qwen")) == names


@pytest.mark.parametrize(
    ("other", "names"), [({"enabled": False, "args": "x"}, ""), ({"enabled": False}, "a"), ({}, "ab")]
)
def test_one_invalid_entry_stops_codex(started, other, names):
    configure("codex", a=CAT, b=CAT | other)
    assert "".join(started("codex")) == names


def test_a_codex_plugin_declares_its_servers(started):
    root = "../.codex/plugins/cache/shop/notes/local"
    write(f"{root}/.codex-plugin/plugin.json", {"name": "notes", "mcpServers": "./servers.json"})
    write(f"{root}/servers.json", {"a": CAT, "b": CAT, "c": CAT | {"args": "x"}})
    write(f"{root}/.mcp.json", table(d=CAT))
    write("../.codex/config.toml", '[plugins."notes@shop"]\nmcp_servers.b.enabled = false')
    assert "".join(started("codex")) == "a"


def test_copilot_cli_reads_one_file_in_each_folder_up_to_the_repository(started):
    write(".git/HEAD", "")
    configure("copilot", a=CAT | {"args": ["user"], "env": {"PLACE": "HOME"}})
    write(".mcp.json", table(a=CAT, b=CAT))
    write(".github/mcp.json", table(c=CAT))
    write("sub/.github/mcp.json", {"d": CAT})
    above, below = started("copilot"), started("copilot", "sub")
    assert ("".join(above), above["a"].args) == ("ab", ())
    assert ("".join(below), below["a"].args) == ("abd", ("user",))
    assert below["a"].env["PLACE"] == below["a"].env["HOME"]


@pytest.mark.parametrize(
    ("other", "names"),
    [
        ({"b": LOCAL | {"disabled": True}}, "a"),
        ({"b": LOCAL | {"timeout": {"startup": 5000}}}, "ab"),
        ({"servers": {"b": LOCAL}, "timeout": {"startup": 5000}}, "ab"),
        ({"b": {"type": "local", "command": "cat", "enabled": True}}, "a"),
        ({"b": {"type": "local", "command": "cat"}}, ""),
        ({"b": LOCAL | {"environment": {"A": "{file:absent}"}}}, ""),
        ({"a": {"environment": {"A": "1"}}}, ""),
        ({"a": {"enabled": True}}, "a"),
    ],
)
def test_opencode_checks_each_files_entry_alone(started, other, names):
    write("../.config/opencode/opencode.json", {"mcp": {"a": LOCAL}})
    write("opencode.json", {"mcp": other})
    assert "".join(started("opencode")) == names
