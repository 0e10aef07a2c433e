"""How the entry of a plugin's MCP server reaches the plugin's files, and which issue is blamed for a failure."""

import pytest

from hookwhy import agents
from hookwhy.agents.claude import mcp as claude
from hookwhy.agents.codex import mcp as codex
from hookwhy.agents.common.mcp_entries import entries_of
from hookwhy.agents.configured import Plugin
from tests.support.hook_files import here, write
from tests.support.servers import configure

ROOT = "${CLAUDE_PLUGIN_ROOT}"
READ = {
    "claude": lambda entry: claude._server(entry, here(), Plugin("kit", entry.plugin_root)),
    "codex": lambda entry: codex._server(entry, here()),
}


def started(line, **more):
    command, *args = line.split("|")
    return {"command": command, "args": args, **more}


@pytest.mark.parametrize(
    ("agent", "faulty", "healthy", "words"),
    [
        ("claude", started("node|srv/a.js"), started(f"node|{ROOT}/srv/a.js"), f"`{ROOT}/srv/a.js`"),
        ("claude", started("./srv/a.js"), started(f"{ROOT}/run|srv/a.js"), "in the user's project"),
        ("claude", started("uv|run|--directory=srv"), started("npx|notes|srv"), f"`{ROOT}/srv`"),
        ("claude", started("npx|tsx|srv/a.js"), started(f"pnpm|-C|{ROOT}|tsx|srv/a.js"), "in the user's project"),
        ("claude", started("node|--no-warnings|srv/a.js"), started("npx|notes|--config|srv/a.js"), "user's project"),
        ("claude", started("node|${PLUGIN_ROOT}/a.js"), started("node|of-the-user.js"), f"`{ROOT}/a.js`"),
        ("claude", started("node|${CLAUDE_PLUGIN_ROOT:-.}/a.js"), started("sh|-c|$CLAUDE_PLUGIN_ROOT/a"), "default"),
        ("codex", started("${PLUGIN_ROOT}/srv/a.js"), started("./srv/a.js", cwd="."), '"cwd": "."'),
        ("codex", started("node|a.js", cwd="${PLUGIN_ROOT}"), started("node|a.js", cwd="srv"), '"cwd": "."'),
        ("codex", started("sh|-c|$PLUGIN_ROOT/a"), started("sh|-c|[ -d $PLUGIN_ROOT ] && a"), "does not set"),
    ],
)
def test_a_path_that_misses_the_plugin(project, agent, faulty, healthy, words):
    root = project.parent / "kit"
    write(root / "srv/a.js", "")
    write(root / ".mcp.json", {"mcpServers": {"faulty": faulty, "healthy": healthy}})
    (issue,), none = (READ[agent](entry).issues for entry in entries_of(root / ".mcp.json", plugin_root=root))
    assert words in f"{issue.message} {issue.fix}" and none == ()


def test_a_servers_own_variables_are_not_taken_for_claude_codes(project):
    configure("claude", notes=started("cat|${CLAUDE_PROJECT_DIR:-.}"))
    for env, word in (({"CLAUDECODE": "1"}, "."), ({}, "/set")):
        assert agents.get("claude").load_mcp(here(CLAUDE_PROJECT_DIR="/set", **env)).servers[0].args == (word,)


@pytest.mark.parametrize(("script", "is_blamed"), [("a.js", True), ("{}/a.js", False)])
def test_an_ignored_folder_explains_a_missing_module_only_for_a_relative_script(project, script, is_blamed):
    write(project / "a.js", "")
    configure("claude", notes=started(f"node|{script.format(project)}", cwd="/tmp"))
    (issue,) = agents.get("claude").load_mcp(here()).servers[0].issues
    assert ("Cannot find" in issue.evidence) == is_blamed
