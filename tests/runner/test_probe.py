import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.hook_files import write
from tests.support.plugins import install_plugin
from tests.support.processes import HOOKWHY, hookwhy, is_gone, wait_for
from tests.support.scripted_server import ABOUT, serving, tool
from tests.support.servers import configure, invoke, logged, probe, said, scripted
from tests.support.startups import TOKEN, codes, everything_on_disk, script, startups

HELLO = {"protocolVersion": "2025-06-18"} | ABOUT


def shell(text, **entry):
    return {"command": "sh", "args": ["-c", text], **entry}


@pytest.mark.parametrize(
    ("agent", "version", "schemaless"),
    [
        ("claude", ("failed", None, "mcp-rejected"), ("ready", ["mcp__schemaless__good"], "mcp-tools-missing")),
        ("gemini", ("failed", None, "mcp-rejected"), ("failed", [], "mcp-no-tools")),
        ("codex", ("ready", ["mcp__version__forecast"]), ("failed", [], "mcp-no-tools")),
    ],
)
def test_a_server_is_judged_by_its_agents_rules(agent, version, schemaless):
    scripts = {
        "version": {"initialize": {"result": HELLO | {"protocolVersion": "1999-01-01"}}},
        "schemaless": {"tools": [tool("good"), {"name": "odd"}]},
        "locked": {"tools/list": {"error": {"code": -32603, "message": "the catalogue is locked"}}},
    }
    configure(agent, **{name: scripted(name, script) for name, script in scripts.items()})
    rows = probe()
    assert {name: (row["status"], row["tools"], *codes(row)) for name, row in rows.items()} == {
        "version": version,
        "schemaless": schemaless,
        "locked": ("failed", [], "mcp-no-tools"),
    }
    assert "the catalogue is locked" in said(rows["locked"]) and '`odd` has no "inputSchema"' in said(
        rows["schemaless"]
    )
    assert {row["id"]: row["status"] for row in startups()} == {row["id"]: row["status"] for row in rows.values()}


def test_it_asks_first_and_calls_no_tool():
    configure("claude", weather=scripted("weather"), broken=shell("exit 3"))
    for typed in ("n\n", ""):
        declined = invoke("probe", typed=typed)
        assert declined.exit_code == 1 and "sh -c 'exit 3'" in declined.stderr and "nothing was run" in declined.stderr
    assert not Path("weather.json.log").exists() and startups() == []
    done = invoke("probe", "weather", typed="y\n")
    assert done.exit_code == 0 and "1 of 1 server ready" in done.stdout
    assert [each["method"] for each in logged("weather")[1:]] == [
        "initialize",
        "notifications/initialized",
        "tools/list",
    ]
    assert invoke("probe", "--yes").exit_code == 1


def test_servers_that_are_not_read_are_named(project):
    (project / ".cursor").mkdir()
    assert "skipping" not in invoke("probe").stderr
    (project / ".cursor/mcp.json").write_text('{"mcpServers": {"notes": {"command": "notes"}}}')
    assert "mcp.json: hookwhy does not read the MCP settings of Cursor" in invoke("probe").stderr


def test_nothing_to_probe_is_explained():
    assert "there is no MCP server to start" in invoke("probe").stderr
    configure("codex", weather=shell("true", enabled=False))
    assert (
        "no MCP server called 'wether' is configured here; the names are: weather" in invoke("probe", "wether").stderr
    )
    assert "skipping weather: its entry has `enabled = false`" in invoke("probe").stderr


@pytest.mark.parametrize(
    ("agent", "folder", "word", "inherited"),
    [
        ("claude", "project", "blue", {"COLOUR", "MY_TOKEN"}),
        ("gemini", "service", "blue", {"COLOUR"}),
        ("codex", "service", "${COLOUR}", set()),
        ("zoo", "service", "${COLOUR}", set()),
    ],
)
def test_a_server_gets_its_agents_environment(agent, folder, word, inherited, monkeypatch):
    monkeypatch.setenv("COLOUR", "blue")
    monkeypatch.setenv("MY_TOKEN", "x")
    Path("service").mkdir()
    configure(agent, notes=scripted("notes", args=["${COLOUR}"], cwd="service"))
    probe()
    launch = logged("notes")[0]
    assert (Path(launch["cwd"]).name, launch["argv"]) == (folder, [word])
    assert {"COLOUR", "MY_TOKEN"} & set(launch["env"]) == inherited


def test_a_withheld_variable_is_the_cause(monkeypatch):
    monkeypatch.setenv("NOTES_DIR", "/notes")
    needy = {"needs": "NOTES_DIR"}
    configure("codex", without=scripted("without", needy), given=scripted("given", needy, env_vars=["NOTES_DIR"]))
    rows = probe()
    assert (codes(rows["without"]), rows["given"]["status"]) == (["mcp-variable-withheld"], "ready")
    assert 'env_vars = ["NOTES_DIR"]' in said(rows["without"])


def test_servers_start_together_and_leave_no_process():
    """Each waits for the other, and leaves a child that has a session of its own."""

    def meeting(own, other):
        serve = " ".join([(entry := scripted(own))["command"], *entry["args"]])
        return shell(f"(setsid sleep 600 & echo $! >{own}); until [ -s {other} ]; do sleep 0.02; done; exec {serve}")

    configure("claude", one=meeting("one", "two"), two=meeting("two", "one"))
    rows = probe()
    assert [row["status"] for row in rows.values()] == ["ready", "ready"]
    assert all(is_gone(pid) for name, row in rows.items() for pid in (row["pid"], int(Path(name).read_text())))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_probe_ends_a_server_that_is_starting(number):
    configure("claude", slow=shell("exec sleep 600"))
    with subprocess.Popen([HOOKWHY, "probe", "--yes"]) as process:
        (row,) = wait_for(startups)
        process.send_signal(number)
    assert row["status"] == "starting"
    wait_for(lambda: is_gone(row["pid"]))


def test_wrong_framing_is_not_called_slowness():
    configure(
        "claude",
        headers=shell(r"printf 'Content-Length: 2\r\n\r\n{}'; cat >/dev/null"),
        deaf=shell("while read l; do :; done"),
    )
    rows = probe("--timeout", "1")
    assert [row["status"] for row in rows.values()] == ["timed_out"] * 2
    assert all("one JSON message a line" in said(row) for row in rows.values())


def test_http_servers():
    with (
        serving({}) as web,
        serving({"sse": True}) as old,
        serving({"status": 401}) as private,
        serving({"status": 404}) as absent,
        socket.socket() as deaf,
    ):
        deaf.bind(("127.0.0.1", 0))
        urls = {
            "web": web,
            "private": private,
            "absent": absent,
            "refused": f"http://127.0.0.1:{deaf.getsockname()[1]}",
        }
        servers = {name: {"type": "http", "url": url} for name, url in urls.items()}
        configure("claude", **servers, old={"type": "sse", "url": old}, untyped={"url": web})
        rows = probe()
    assert {name: (row["tools"], *codes(row)) for name, row in rows.items()} == {
        "web": (["mcp__web__forecast"],),
        "old": (["mcp__old__forecast"],),
        "private": (None, "mcp-needs-sign-in"),
        "absent": (None, "mcp-unreachable"),
        "refused": (None, "mcp-unreachable"),
        "untyped": (None, "mcp-not-started"),
    }
    assert "reads no stored token" in said(rows["private"]) and "404" in said(rows["absent"])


@pytest.mark.long
@pytest.mark.parametrize(
    ("agent", "failing"), [("claude", {"400", "500"}), ("codex", {"200", "500"}), ("copilot", set())]
)
def test_an_http_response_to_a_notification(agent, failing):
    result, error = (json.dumps({"jsonrpc": "2.0", key: {"code": 1, "message": "no"}}) for key in ("result", "error"))
    with ExitStack() as stack:
        answers = {"202": "", "200": result, "400": error, "500": error}
        urls = {name: stack.enter_context(serving({"notified": (int(name), body)})) for name, body in answers.items()}
        configure(agent, **{name: {"type": "http", "url": url} for name, url in urls.items()})
        rows = probe()
    assert {name for name, row in rows.items() if row["status"] != "ready"} == failing
    assert all("HTTP 202 and no body" in said(rows[name]) for name in failing)
    assert {name for name in failing if "for each transport" in said(rows[name])} == failing & {"500"}


@pytest.mark.long
@pytest.mark.parametrize(("agent", "expected"), [("gemini", ["mcp-no-tools"]), ("claude", [])])
def test_a_stdio_response_to_a_notification(agent, expected):
    configure(agent, eager=scripted("eager", {"answers notifications": True}), quiet=scripted("quiet", {}))
    assert {name: codes(row) for name, row in probe().items()} == {"eager": expected, "quiet": []}


def test_a_traceback_is_the_cause_only_if_the_server_did_not_get_over_it():
    caught = "import sys, traceback\ntry: import zorblib\nexcept ImportError: traceback.print_exc(); sys.exit({!r})"
    texts = {
        "other": caught.format("TOKEN is required"),
        "same": caught.format("zorblib is required"),
        "vague": caught.format("Fatal error"),
        "uncaught": "message = 'bad settings\\nTOKEN is required'\nraise ValueError(message)",
    }
    configure("claude", **{name: {"command": sys.executable, "args": ["-Sc", text]} for name, text in texts.items()})
    rows = probe()
    assert "TOKEN is required" in said(rows["other"]) and "zorblib" not in said(rows["other"])
    assert codes(rows["same"]) == codes(rows["vague"]) == ["missing-module"]
    assert "ValueError: bad settings" in said(rows["uncaught"])


@pytest.mark.parametrize(("agent", "expected"), [("copilot", ["mcp-rejected"]), ("claude", [])])
def test_a_server_that_exits_at_a_method_that_it_does_not_know(agent, expected):
    configure(agent, frail=scripted("frail", {"crashes at": ["server/discover"]}), sound=scripted("sound"))
    assert {name: codes(row) for name, row in probe().items()} == {"frail": expected, "sound": []}


def test_a_path_that_is_split_or_quoted_in_the_arguments(project):
    (project / "My Notes").mkdir()
    given = {"split": ["My", "Notes"], "quoted": ['"My Notes"'], "absent": ["My", "Files"]}
    start = ["-c", 'ls "$1" >/dev/null', "sh"]
    configure("claude", **{name: {"command": "sh", "args": [*start, *args]} for name, args in given.items()})
    assert {name for name, row in probe().items() if "the path `My Notes`" in said(row)} == {"split", "quoted"}


@pytest.mark.long
def test_a_host_that_is_not_allowed_is_no_sign_in():
    with serving({"status": 403, "body": "Invalid Host header"}) as host, serving({"status": 403}) as private:
        configure("claude", host={"type": "http", "url": host}, private={"type": "http", "url": private})
        rows = probe()
    assert "allowed hosts" in said(rows["host"]) and codes(rows["private"]) == ["mcp-needs-sign-in"]


@pytest.mark.long
def test_a_server_that_a_shell_reads_or_starts_in_the_background():
    bare = script("server", 'import { serve } from "./serve.js";\nconst server = serve();\n', 0o755)
    configure("claude", bare=shell(str(bare)), behind=shell("cat & wait"))
    rows = probe()
    assert codes(rows["bare"]) == ["wrong-interpreter"] and "`exec`" in said(rows["behind"])


def test_secrets_reach_the_server_and_no_record(home, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", secret := "tangerine-Walrus-42")
    with serving(script := {}) as url:
        web = {"type": "http", "url": f"{url}/${{DB_PASSWORD}}?key={TOKEN}", "headers": {"X-Key": "${DB_PASSWORD}"}}
        configure("claude", web=web, loud=shell("echo cannot use ${DB_PASSWORD} >&2; exit 1"))
        shown = invoke("startups").output + invoke("probe", "--yes").output + json.dumps(startups())
    assert script["requests"][0][1]["X-Key"] == secret and "cannot use" in shown
    assert all(each not in shown and each.encode() not in everything_on_disk(home.root) for each in (secret, TOKEN))


def test_each_wrong_framing_is_named():
    answer = '{"jsonrpc": "2.0", "id": 1, "result": {}}'
    forms = {
        "no line end": f"printf %s '{answer}'",
        "same line": f"echo 'starting{answer}'",
        "on the same line": """echo 'starting{"result": {}, "jsonrpc": "2.0", "id": 1}'""",
        "not JSON": "echo \"{'jsonrpc': '2.0'}\"",
        "to stderr": f"echo '{answer}' >&2",
    }
    configure("gemini", **{name: {"command": "sh", "args": ["-c", f"read a; {form}"]} for name, form in forms.items()})
    rows = probe()
    assert {name: codes(row) for name, row in rows.items()} == {name: ["mcp-wrong-framing"] for name in forms}
    assert all(said(row).count(name) > 1 for name, row in rows.items())


def test_a_command_with_its_arguments_in_it():
    configure("claude", notes={"command": "cat notes.txt"}, absent={"command": "/no folder/cat"})
    assert {name: '"args"' in said(row) for name, row in probe().items()} == {"notes": True, "absent": False}


def test_the_list_gives_the_same_cause_as_the_finding():
    configure("claude", notes={"command": sys.executable, "args": ["~/notes.py"]})
    assert codes(probe()["notes"]) == ["mcp-not-expanded"]
    assert "is not expanded" in invoke("startups").stdout


AWAITS = """
import asyncio, sys
async def connect():
    await asyncio.Event().wait()
async def load():
    await asyncio.to_thread(sys.stdin.readline)
    await asyncio.sleep(600)
if sys.argv[1] == "prompt":
    input("Key: "), input("Region: ")
asyncio.run(globals()[sys.argv[1]]())
"""


@pytest.mark.long
def test_a_hung_server_has_the_line_that_waits():
    Path("app.py").write_text(AWAITS)
    names = ("connect", "load", "prompt")
    configure("claude", **{name: {"command": sys.executable, "args": ["app.py", name]} for name in names})
    rows = probe("--timeout", "4")
    if denied := rows["connect"]["processes"][0].get("no_stack"):
        pytest.skip(denied)
    assert "app.py:4, in connect" in said(rows["connect"]) and "app.py:7, in load" in said(rows["load"])
    assert "Content-Length" not in said(rows["load"]) and "It prompts" in said(rows["prompt"])
    assert [(codes(row), row["stderr_tail"]) for row in rows.values()] == [(["not-ready"], None)] * 3


def test_a_response_may_give_its_id_as_text():
    script = {"initialize": {"id": "1", "result": HELLO}, "tools/list": {"id": "2", "result": {"tools": [tool("a")]}}}
    with serving(dict(script)) as url:
        configure("claude", local=scripted("local", script), web={"type": "http", "url": url})
        tools = {name: row["tools"] for name, row in probe().items()}
    assert tools == {"local": ["mcp__local__a"], "web": ["mcp__web__a"]}


def test_names_and_switches_that_one_agent_reads_in_its_own_way():
    configure("codex", **{"my notes": scripted("a"), "@my/notes.2": scripted("b")})
    configure("copilot", é=scripted("c"), off=scripted("d", disabled=True), none=scripted("e", tools=[]))
    assert {name: (row["status"], row["tools"]) for name, row in probe().items()} == {
        "my notes": ("failed", None),
        "@my/notes.2": ("ready", ["mcp___my_notes_2__forecast"]),
        "é": ("ready", ["xn--9ca-forecast"]),
        "none": ("failed", []),
    }


def test_a_timeout_that_was_meant_as_seconds():
    configure("gemini", notes=shell("sleep 600", timeout=30))
    configure("copilot", waits=scripted("waits", timeout=30))
    rows = probe()
    assert "in milliseconds" in said(rows["notes"])
    assert (rows["waits"]["status"], rows["waits"]["timeout_seconds"]) == ("ready", 60)


@pytest.mark.long
def test_a_redirect_is_named_where_it_leads_nowhere():
    with ExitStack() as stack:
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        targets = {"dead": f"http://127.0.0.1:{deaf.getsockname()[1]}/mcp/", "moved": stack.enter_context(serving({}))}
        scripts = {name: {"status": 307, "headers": {"Location": f"{url}?key=hidden"}} for name, url in targets.items()}
        scripts["parsed"] = {"status": 400, "body": "InternalServerError: stream is not readable"}
        urls = {name: stack.enter_context(serving(each)) for name, each in scripts.items()}
        configure("claude", **{name: {"type": "http", "url": url} for name, url in urls.items()})
        rows = probe()
    assert f"redirects to {targets['dead']}, where" in said(rows["dead"]) and rows["moved"]["status"] == "ready"
    assert "body parser" in said(rows["parsed"])


@pytest.mark.long
def test_an_event_stream_that_names_no_endpoint():
    with serving({"sse": True, "silent": True}) as url:
        configure("claude", web={"type": "sse", "url": url})
        assert "Streamable HTTP" in said(probe("--timeout", "3")["web"])


@pytest.mark.parametrize(("minutes", "is_said"), [(1, True), (16, False)])
def test_a_plugins_server_that_claude_code_still_skips_is_named(user_home, minutes, is_said):
    write(install_plugin("true") / ".mcp.json", {"mcpServers": {"db": {"command": "false"}}})
    failed = {"plugin:kit:db": {"timestamp": (time.time() - minutes * 60) * 1000}}
    write(user_home / ".claude/mcp-needs-auth-cache.json", failed)
    done = hookwhy("probe", "--yes", "--json", check=False)
    again = hookwhy("replay", json.loads(done.stdout)["id"], "--yes", check=False)
    assert ["for 15 minutes" in each.stdout + each.stderr for each in (done, again)] == [is_said] * 2


def test_a_folder_in_place_of_the_program(project):
    (project / "server").mkdir()
    configure("claude", notes={"command": "./server"})
    assert "server is a folder" in said(probe()["notes"])


def test_an_address_as_the_command():
    configure("claude", web={"command": "http://127.0.0.1:1/mcp"}, bridge=shell("exit 3 # http://127.0.0.1:1/mcp"))
    rows = probe()
    assert (codes(rows["web"]), codes(rows["bridge"])) == (["mcp-not-started"], ["early-exit"])
    assert '"type": "http"' in said(rows["web"])
    assert [json.loads(line)["code"] for line in invoke("doctor", "--json").stdout.splitlines()] == ["mcp-not-started"]


@pytest.mark.parametrize(("agent", "advice"), [("codex", "stdio bridge"), ("claude", "configure it as SSE")])
def test_sse_where_streamable_http_is_expected(agent, advice):
    with serving({"sse": True}) as old, serving({"status": 405}) as other:
        configure(agent, old={"type": "http", "url": old}, other={"type": "http", "url": other})
        rows = probe()
    assert "speaks the older SSE" in said(rows["old"]) and advice in said(rows["old"])
    assert "HTTP 405" in said(rows["other"]) and "older" not in said(rows["other"])


def test_a_protocol_version_that_the_server_refuses():
    with serving({"status": 400, "body": "Unsupported protocol version"}) as web, serving({"status": 400}) as other:
        configure("claude", web={"type": "http", "url": web}, other={"type": "http", "url": other})
        rows = probe()
    assert {name: "protocol version" in said(row) for name, row in rows.items()} == {"web": True, "other": False}


def test_a_server_that_prints_only_its_usage():
    texts = {
        "bare": "Usage: boards <organisation>",
        "options": "usage: boards [options] FOLDER\n\nOptions:\n  -q  be quiet",
        "variable": "Usage: TOKEN=<token> boards",
        "quota": "Usage: 100% of the quota [plan free]",
        "then": "Usage: boards [FOLDER]\nThe database is gone",
    }
    configure("claude", **{name: shell('echo "$SAID" >&2; exit 1', env={"SAID": text}) for name, text in texts.items()})
    assert {name for name, row in probe().items() if codes(row) == ["bad-argument"]} == {"bare", "options"}


def test_the_folder_that_uv_does_not_name():
    uv = script("uv", "#!/bin/sh\necho 'error: No such file or directory (os error 2)' >&2; exit 2", 0o755)
    forms = {"apart": ["--directory", "path/to"], "joined": ["--directory=path/to"], "there": ["--directory", "."]}
    configure("claude", **{name: {"command": str(uv), "args": [*args, "run"]} for name, args in forms.items()})
    assert {name for name, row in probe().items() if "`path/to`" in said(row)} == {"apart", "joined"}
