"""`probe` against the real agents: the same tools from each server, and the same launch."""

import json
import re
import socket
from contextlib import ExitStack

import pytest

from tests.support import scripted_server
from tests.support.processes import HOOKWHY
from tests.support.scripted_server import ABOUT, serving, tool
from tests.support.startups import PYTHON, codes

AGENTS = ["claude", "gemini", "codex", "copilot", "qwen", "opencode"]
HELLO = {"protocolVersion": "2025-06-18"} | ABOUT


def beside_a_good_one(**fields):
    return {"tools": [tool("good"), tool("odd") | fields]}


def with_property(name, schema):
    return beside_a_good_one(inputSchema={"type": "object", "properties": {name: schema}})


SCRIPTS = {
    "healthy": {},
    "oldest": {"initialize": {"result": HELLO | {"protocolVersion": "2024-11-05"}}},
    "version": {"initialize": {"result": HELLO | {"protocolVersion": "1999-01-01"}}},
    "empty": {"initialize": {"result": {}}},
    "nameless": {"initialize": {"result": {key: HELLO[key] for key in ("protocolVersion", "capabilities")}}},
    "unversioned": {"initialize": {"result": HELLO | {"serverInfo": {"name": "example"}}}},
    "incapable": {"initialize": {"result": HELLO | {"capabilities": {}}}},
    "refusing": {"initialize": {"error": {"code": -32603, "message": "no"}}},
    "locked": {"tools/list": {"error": {"code": -32603, "message": "locked"}}},
    "listless": {"tools/list": {"result": {}}},
    "paged": {
        "tools/list": {"result": {"tools": [tool("first")], "nextCursor": "more"}},
        "more": {"result": {"tools": [tool("second")]}},
    },
    "nullcursor": {"tools/list": {"result": {"tools": [tool("first")], "nextCursor": None}}},
    "schemaless": {"tools": [tool("good"), {"name": "odd"}]},
    "untyped": beside_a_good_one(inputSchema={}),
    "array": beside_a_good_one(inputSchema={"type": "array"}),
    "required": beside_a_good_one(inputSchema={"type": "object", "required": True}),
    "output": beside_a_good_one(outputSchema={"type": "array"}),
    "nulldescription": beside_a_good_one(description=None),
    "spaced": with_property("a b", {"type": "string"}),
    "pythonic": with_property("a", {"type": "str"}),
    "boolean": with_property("a", True),
    "dotted": {"tools": [tool("files.read"), tool("get-sum")]},
    "crashing": {"needs": "DATABASE_URL"},
    "eager": {"answers notifications": True},
}
NO_SUCH_METHOD = '{"jsonrpc": "2.0", "id": null, "error": {"code": -32601, "message": "no"}}'
OVER_HTTP = {
    "web": {},
    "private": {"status": 401},
    "absent": {"status": 404},
    "talkative": {"notified": (200, '{"jsonrpc": "2.0", "id": null, "result": {}}')},
    "curt": {"notified": (400, "")},
    "strict": {"notified": (400, NO_SUCH_METHOD)},
    "broken": {"notified": (500, NO_SUCH_METHOD)},
}


def scripted(rig, name, script=None, **entry):
    file = rig.write(f"{name}.json", script or {})
    entry |= {"command": PYTHON, "args": ["-S", scripted_server.__file__, str(file), *entry.get("args", ())]}
    if rig.agent == "opencode":
        words = [entry.pop("command"), *entry.pop("args")]
        entry = {"type": "local", "command": words, "environment": entry.pop("env", {}), **entry}
    rig.add_server(name, entry | ({"alwaysLoadTools": True} if rig.agent == "qwen" else {}))


def by_url(rig, name, url):
    entries = {"codex": {"url": url}, "qwen": {"httpUrl": url, "alwaysLoadTools": True}}
    entries["opencode"] = {"type": "remote", "url": url}
    rig.add_server(name, entries.get(rig.agent, {"url": url, "type": "http"}))


def probed(rig):
    done = rig.hookwhy("probe", "--agent", rig.agent, "--yes", "--json", check=False)
    return {row["name"]: row for row in map(json.loads, done.stdout.splitlines())}


def offered(request):
    """The MCP tools in a request to the model. Codex puts each server's in a namespace."""

    def names(value, prefix=""):
        if isinstance(value, list):
            return {name for each in value for name in names(each, prefix)}
        if inner := value.get("functionDeclarations") or value.get("tools"):
            return names(inner, f"{value['name'].removesuffix('__')}__" if "name" in value else "")
        return {prefix + value.get("function", value).get("name", "")}

    return {
        name
        for name in names(json.loads(request)["tools"])
        if re.match(r"mcp_|.*-|.*_(forecast|good|odd|first|second|files_read)$", name)
    }


@pytest.mark.parametrize("agent", AGENTS)
def test_probe_names_the_tools_that_the_agent_offers(make_rig, agent):
    rig = make_rig(agent)
    rig.env["ENABLE_TOOL_SEARCH"] = "false"  # or Claude Code holds its MCP tools back until the model asks
    for name, script in SCRIPTS.items():
        scripted(rig, name, script)
    with ExitStack() as stack:
        for name, script in OVER_HTTP.items():
            by_url(rig, name, stack.enter_context(serving(dict(script))))
        done, rows = rig.run("true" if agent == "opencode" else "sleep 8"), probed(rig)
    assert done.exit_code == 0 and len(rows) == len(SCRIPTS) + len(OVER_HTTP)
    assert {name for row in rows.values() for name in row["tools"] or ()} == offered(done.model_requests[-1])
    assert all((row["status"] == "ready") == bool(row["tools"]) for row in rows.values())


@pytest.mark.parametrize("agent", AGENTS)
def test_probe_launches_a_server_as_the_agent_does(make_rig, agent):
    rig = make_rig(agent)
    rig.env |= {"T_PLAIN": "plain", "T_TOKEN": "hidden", "T_LISTED": "listed"}
    if agent == "claude":
        rig.set_hooks({}, env={"T_FILE": "from a file"})
    else:
        rig.write(rig.config / ".env", "T_FILE=from-a-file\n")
    words = ["${T_PLAIN}", "$T_PLAIN", "${T_UNSET}", "${T_UNSET:-default}", "${T_FILE}", "${T_TOKEN}", "~/notes"]
    words += ["{env:T_PLAIN}", "{env:T_UNSET}"]
    extra = {"env_vars": ["T_LISTED", "T_FILE"]} if agent == "codex" else {}
    env = {f"T_{index}": word for index, word in enumerate(words)}
    scripted(rig, "notes", args=words, env=env, cwd=str(rig.write("service/file", "").parent), **extra)

    def launch():
        log = rig.project / "notes.json.log"
        seen = json.loads(log.read_text().partition("\n")[0])
        log.unlink()
        return seen["cwd"], seen["argv"], {name: text for name, text in seen["env"].items() if re.match("T_", name)}

    assert rig.run("sleep 1").exit_code == 0
    real = launch()
    assert probed(rig)["notes"]["status"] == "ready"
    assert launch() == real


ODD_ENTRIES = {
    "plain": {},
    "number": {"env": {"T_PORT": 80}},
    "quoted": {"timeout": "30000"},
    "zero": {"timeout": 0},
    "remote": {"type": "http"},
    "headers": {"headers": {"a": 1}},
    "home": {"cwd": "~"},
    "star": {"includeTools": ["*"]},
    "excluding": {"excludeTools": ["forecast"]},
    "workspace": {},
}


@pytest.mark.parametrize("agent", ["claude", "gemini", "copilot", "qwen"])
def test_probe_accepts_the_entries_that_the_agent_accepts(make_rig, agent):
    rig = make_rig(agent)
    rig.env["ENABLE_TOOL_SEARCH"] = "false"
    for name, entry in ODD_ENTRIES.items():
        scripted(rig, name, **entry)
    done, rows = rig.run("sleep 3"), probed(rig)
    assert {name for row in rows.values() for name in row["tools"] or ()} == offered(done.model_requests[-1])


def test_http_servers_are_recorded_from_claude_codes_transcript(make_rig):
    rig = make_rig("claude")
    with ExitStack() as stack:
        (deaf := stack.enter_context(socket.socket())).bind(("127.0.0.1", 0))
        by_url(rig, "refused", f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp")
        for name, script in {"web": {}, "private": {"status": 401}, "absent": {"status": 404}}.items():
            by_url(rig, name, stack.enter_context(serving(script)))
        scripted(rig, "slow", {"delay": 600})
        rig.env["MCP_TIMEOUT"] = "300000"
        assert rig.run("sleep 4", under=[HOOKWHY, "run", "--"]).exit_code == 0
    agent, *servers = rig.rows("startups")
    assert {row["name"]: (row["status"], row["tools"], *codes(row)) for row in servers} == {
        "web": ("ready", ["mcp__web__forecast"]),
        "refused": ("failed", None, "mcp-unreachable"),
        "private": ("failed", None, "mcp-needs-sign-in"),
        "absent": ("failed", None, "mcp-unreachable"),
        "slow": ("completed", None),  # the session ended within its time
    }
    assert {row["session_id"] for row in servers} == {agent["session_id"]}


def test_a_server_wrapped_by_hand_under_codex_keeps_its_store_and_session(make_rig):
    rig = make_rig("codex")
    rig.hookwhy("install", "codex", "--user", "--yes")
    server = [PYTHON, scripted_server.__file__, str(rig.write("notes.json", {}))]
    rig.add_server("notes", {"command": HOOKWHY, "args": ["run", "--mcp", "--", *server]})
    assert rig.run("sleep 2").exit_code == 0
    (row,), (session,) = rig.rows("startups"), rig.rows("sessions")
    assert (row["name"], row["agent"], row["tools"]) == ("notes", "codex", ["mcp__notes__forecast"])
    assert row["session_id"] == session["session_id"]
    assert "HOOKWHY_HOME" not in (rig.project / "notes.json.log").read_text()
    assert not (rig.home / ".local/share/hookwhy").exists()
