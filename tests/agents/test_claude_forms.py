"""Plugins and front matter that Claude Code loads, or drops without a word."""

import pytest

from hookwhy import agents
from hookwhy.model.hooks import EventInfo, HookEntry
from hookwhy.scripts.issues import hook_failures
from tests.support.claude_forms import OPTION, PLUGINS, SKILLS, write_plugins, write_skills
from tests.support.hook_files import here, issues, load, on, working, write
from tests.support.plugins import install_plugin

FRONT = "---\n%shooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: %s\n---\n"


def test_plugins(user_home):
    expected, config = write_plugins(user_home), load("claude")
    assert set(working(config)) == expected
    assert {f"touch {name}" for name in PLUGINS} <= {entry.command for entry in config.entries}
    assert sum(issue.hooks_off for issue in config.issues) >= len(PLUGINS) - len(expected)


def test_a_copy_outlives_a_wrong_marketplace_entry(user_home):
    write_plugins(user_home)
    copies = {"entry-author@shop": [{"installPath": str(user_home / "shop/entry-author")}]}
    write(user_home / ".claude/plugins/installed_plugins.json", {"plugins": copies})
    assert "touch entry-author" in working(load("claude"))


def test_front_matter(project):
    expected, config = write_skills(project), load("claude")
    assert set(working(config)) == expected
    lines = {issue.file.split("/")[-2]: issue.line for issue in config.issues}
    assert lines == {name: 7 if name == "word-yes" else 2 for name, form in SKILLS.items() if not form[0]}


def test_files_whose_front_matter_is_not_used(project):
    root = install_plugin("")
    write(root / ".claude-plugin/plugin.json", {"name": "kit", "skills": "./more"})
    write(root / "more/a/SKILL.md", FRONT % ("", "declared"))
    write(root / "commands/a.md", FRONT % ("", "command"))
    write(project / ".claude/agents/a.md", FRONT % ("name: a\ndescription: A\n", "described"))
    write(project / ".claude/agents/b.md", FRONT % ("name: b\n", "undescribed"))
    write(project / ".claude/commands/late.md", "\n" + FRONT % ("", "late"))
    config = load("claude")
    assert working(config)[1:] == ["described", "declared"]
    assert issues(config) == [("bad_shape", "late.md", 1), ("bad_shape", "b.md", 1), ("wrong_file", "a.md", 1)]


@pytest.mark.parametrize(("given", "sensitive", "lost"), [({}, False, 1), ({"key": "a"}, False, 0), ({}, True, 0)])
def test_an_option_that_has_only_a_default(given, sensitive, lost):
    root = install_plugin("", pluginConfigs={"kit@shop": {"options": given}})
    option = OPTION | {"default": "a", "sensitive": sensitive}
    write(root / ".claude-plugin/plugin.json", {"name": "kit", "userConfig": {"key": option}})
    write(root / "hooks/hooks.json", {"hooks": {"Stop": on("echo", args=["${user_config.key}"])}})
    assert len(load("claude").issues) == lost


@pytest.mark.parametrize(
    ("text", "scope", "lacks"),
    [
        ("${CLAUDE_PLUGIN_ROOT}", "project", ["CLAUDE_PLUGIN_ROOT"]),
        ("${CLAUDE_PLUGIN_ROOT:-}", "project", []),
        ("${CLAUDE_PLUGIN_ROOT}", "skill", []),
        ("${CLAUDE_PLUGIN_DATA}", "skill", ["CLAUDE_PLUGIN_DATA"]),
        ("${CLAUDE_PLUGIN_DATA}", "plugin", []),
    ],
)
def test_a_plugins_variable_elsewhere(tmp_path, text, scope, lacks):
    agent, root = agents.get("claude"), None if scope == "project" else str(tmp_path)
    entry = HookEntry("Stop", f'[ -n "{text}" ] || true', "file", scope=scope, plugin_root=root)
    assert [each.name for each in hook_failures(agent, entry, here())] == lacks
    assert bool(agent.launch(entry, EventInfo("Stop"), here()).refusal) == bool(lacks)


@pytest.mark.parametrize(("args", "missing"), [(None, ["pwsh"]), ((), [])])
def test_the_shell_is_not_needed_with_args(args, missing):
    entry = HookEntry("Stop", "/bin/sh", "file", args=args, options={"shell": "powershell"})
    assert [each.name for each in hook_failures(agents.get("claude"), entry, here(PATH="/nowhere"))] == missing


@pytest.mark.parametrize(
    ("command", "args", "fails"),
    [
        ("${CLAUDE_PLUGIN_DATA}/venv/bin/python", (), False),
        ("$CLAUDE_PLUGIN_DATA/venv/bin/python", (), True),
        ("/bin/sh", ("${user_config.folder}/a.sh",), False),
        ('"$CLAUDE_PLUGIN_OPTION_FOLDER/a.sh"', None, False),
        ('"$CLAUDE_PLUGIN_DIR/a.sh"', None, True),
    ],
)
def test_values_that_a_plugin_gets_only_when_it_runs(tmp_path, command, args, fails):
    write(tmp_path / "a.sh", "true")
    entry = HookEntry("Stop", command, "file", scope="plugin", args=args, plugin_root=str(tmp_path))
    assert bool(hook_failures(agents.get("claude"), entry, here())) == fails
