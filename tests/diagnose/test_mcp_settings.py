"""What `doctor` says of MCP settings. Each faulty entry has a healthy twin."""

import json
from pathlib import Path

import pytest

from hookwhy.config.options import load_config
from hookwhy.diagnose.doctor import check_agents
from hookwhy.diagnose.hooks import context_of
from tests.support.servers import configure

NOTES = {"command": "sh"}
URL = "http://127.0.0.1:1/mcp"


@pytest.fixture
def check(home, project):
    return lambda: [
        each for report in check_agents(context_of(str(project)), load_config(home)) for each in report.findings
    ]


def run(*args, **entry):
    return {"command": "cat", "args": list(args), **entry}


@pytest.mark.parametrize(
    ("agent", "faulty", "healthy", "code", "words"),
    [
        ("claude", {"url": URL}, {"url": URL, "type": "http"}, "mcp-not-started", 'Add "type": "http"'),
        ("claude", run() | {"args": "x"}, run("x"), "mcp-not-started", '"args"'),
        ("claude", run() | {"args": "-n x"}, run("-n", "x"), "mcp-not-started", "its own string"),
        ("claude", {"notes": run()}, run(), "mcp-not-started", "up one level"),
        ("gemini", {"url": "localhost:1/mcp"}, {"url": URL}, "mcp-not-started", "http://"),
        ("claude", run("${workspaceFolder}/x"), run("./x"), "mcp-unset-variable", "VS Code"),
        ("claude", run("~"), run("${HOME}"), "mcp-not-expanded", "Write `${HOME}`"),
        ("claude", run("${DIR}/x"), run("${DIR:-.}/x"), "mcp-unset-variable", "DIR"),
        ("claude", run("$HOME/x"), run("${HOME}/x"), "mcp-not-expanded", "Write `${HOME}`"),
        ("claude", run("~/notes.py"), run("${HOME}/notes.py"), "mcp-not-expanded", "`~`"),
        ("claude", run(cwd="/tmp"), run(), "mcp-ignored-key", "ignores `cwd`"),
        ("claude", run("C:\\notes\\index.js"), run("notes.py"), "mcp-foreign-path", "another system"),
        ("gemini", run("/Users/nobody/index.js"), run("notes.py", cwd="."), "mcp-foreign-path", "another system"),
        ("gemini", run("$DIR"), run("$HOME"), "mcp-unset-variable", "DIR"),
        (
            "gemini",
            run("notes.py"),
            run("notes.py", env={"MY_TOKEN": "$MY_TOKEN"}),
            "mcp-variable-withheld",
            "MY_TOKEN",
        ),
        ("codex", run("notes.py"), run("notes.py", env_vars=["MY_TOKEN"]), "mcp-variable-withheld", "env_vars"),
        ("zoo", run("${HOME}/x"), run("${workspaceFolder}/x"), "mcp-not-expanded", "Write `${env:HOME}`"),
        ("zoo", run("${env:DIR}"), run("${env:HOME}"), "mcp-unset-variable", "where you start Zoo Code."),
        ("zoo", {"url": URL, "type": "http"}, {"url": URL}, "mcp-not-started", "streamable-http"),
        ("codex", run("${HOME}/x"), run("x"), "mcp-not-expanded", "does not expand"),
        ("claude", {"command": "cat /srv/notes.py"}, run("x"), "mcp-cannot-start", 'each of its arguments in "args"'),
        ("claude", run(timeout="30000"), run(timeout=30000, headers=1), "mcp-not-started", "Write it as 30000"),
        ("claude", run(type="http"), run(type="stdio", url=1), "mcp-not-started", '"type": "stdio"'),
        ("claude", {"command": ["cat", "x"]}, run("x"), "mcp-not-started", "Keep only the program"),
        ("claude", {"command": "cat "}, run(), "mcp-not-expanded", "a space or a quote"),
        ("claude", run("{env:HOME}"), run("${HOME}"), "mcp-not-expanded", "Write `${HOME}`"),
        ("gemini", run(timeout=60), run(timeout=60000), "mcp-not-started", "write 60000"),
        ("gemini", run(env={"PORT": 80}), run(80), "mcp-not-started", "in quotes"),
        ("qwen", run(includeTools=["*"]), run(includeTools=["a"], env={"PORT": 80}), "mcp-no-tools", "exact names"),
        ("codex", run(tools=["*"]), run(tool_timeout_sec=0), "mcp-not-started", "Codex does not start"),
        ("codex", run(http_headers={}), run(), "mcp-not-started", 'Remove "http_headers"'),
        ("codex", run(env={"DIR": "${DIR}"}), run(env_vars=["DIR"]), "mcp-not-expanded", 'Remove it from "env"'),
        ("copilot", run(80), run("80", tools=["*"], cwd="~"), "mcp-not-started", "skips it"),
        ("copilot", run(includeTools=["a"]), run(tools=["a"]), "mcp-ignored-key", 'Write "tools"'),
        ("copilot", run("${GITHUB_TOKEN}"), run("${A}", env={"A": "b"}), "mcp-not-expanded", "another name"),
        ("codex", run(cwd="nowhere"), run(cwd="."), "mcp-cannot-start", "nowhere"),
        ("codex", {"command": "cat notes.py"}, run("x"), "mcp-cannot-start", 'each of its arguments in "args"'),
    ],
)
def test_a_faulty_entry(check, monkeypatch, agent, faulty, healthy, code, words):
    if "withheld" in code:
        monkeypatch.setenv("MY_TOKEN", "x")
    Path("notes.py").write_text("import os\nprint(os.environ['MY_TOKEN'])\n")
    file = configure(agent, notes=faulty)
    (finding,) = check()
    assert (finding.code, finding.file, bool(finding.line)) == (code, str(file), True)
    assert words in f"{finding.message} {finding.fix}"
    configure(agent, notes=healthy)
    assert check() == []


@pytest.mark.parametrize(
    ("file", "text", "code", "words"),
    [
        (".mcp.json", '{"mcpServers": {"notes": {"command": "sh"},}}', "mcp-not-started", "comma"),
        (".mcp.json", json.dumps({"servers": {"notes": NOTES}}), "mcp-wrong-file", 'under "mcpServers"'),
        (".mcp.json", json.dumps({"mcpServers": [NOTES]}), "mcp-wrong-file", "is a list"),
        (".claude/../mcp.json", json.dumps({"mcpServers": {"notes": NOTES}}), "mcp-wrong-file", ".mcp.json"),
        (".claude/settings.json", json.dumps({"mcpServers": {"notes": NOTES}}), "mcp-wrong-file", ".mcp.json"),
        (".gemini/mcp.json", json.dumps({"mcpServers": {"notes": NOTES}}), "mcp-wrong-file", "settings.json"),
        ("../.codex/config.toml", '[mcpServers.notes]\ncommand = "sh"', "mcp-wrong-file", "mcp_servers"),
    ],
)
def test_a_file_that_starts_no_server(check, file, text, code, words):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text(text)
    (finding,) = check()
    assert finding.code == code and words in f"{finding.message} {finding.fix}"


def test_a_file_as_windows_saves_it_and_a_variable_from_the_settings(check):
    file = configure("claude", notes=run("${DIR}"))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert [each.code for each in check()] == ["mcp-unset-variable"]
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text('{"env": {"DIR": "notes"}}')
    assert check() == []
