import json
import re

import pytest

from hookwhy import agents
from hookwhy.agents.claude import places
from tests.support.hook_files import WITNESS, here, issues, load, on, working, write


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    monkeypatch.setattr(places, "MANAGED_FOLDER", tmp_path / "managed")
    return tmp_path / "managed" / "managed-settings.json"


@pytest.fixture
def user(user_home):
    return user_home / ".claude" / "settings.json"


def stop(command, **more):
    return {"hooks": {"Stop": on(command)}, **more}


def plugin(folder, command):
    write(folder / ".claude-plugin" / "plugin.json", {"name": folder.name})
    write(folder / "hooks" / "hooks.json", stop(command))
    return str(folder)


def with_flags(*words):
    return load("claude", HOOKWHY_SOURCES=json.dumps([*map(str, words)]))


def test_every_source_with_its_scope_and_line(user, project, managed, tmp_path):
    write(user, stop("user", enabledPlugins={"on@shop": True, "off@shop": True}))
    write(project / ".claude" / "settings.json", stop("project", enabledPlugins={"off@shop": False}))
    write(project / ".claude" / "settings.local.json", {"hooks": {"Stop": on("local", WITNESS)}})
    write(managed, stop("managed"))
    copies = {f"{name}@shop": [{"installPath": plugin(tmp_path / name, name)}] for name in ("on", "off")}
    write(user.parent / "plugins" / "installed_plugins.json", {"plugins": copies})
    front = "---\nname: a\ndescription: a: b\n"
    front += "hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: %s\n---\n"
    write(project / ".claude" / "skills" / "review" / "SKILL.md", front % "skill")
    write(project / ".claude" / "agents" / "tester.md", front % "subagent")
    flag = write(tmp_path / "own.json", stop("flag"))
    config = with_flags("--settings", flag, "--plugin-dir", plugin(tmp_path / "loose", "loose"))
    assert [(entry.command, entry.scope, entry.line) for entry in config.entries] == [
        *((scope, scope, 8) for scope in ("user", "project", "local", "flag")),
        *(("on", "plugin", 8), ("loose", "plugin", 8), ("skill", "skill", 8), ("subagent", "skill", 8)),
        ("managed", "managed", 8),
    ]
    assert config.issues == ()
    assert {entry.file for entry in config.entries} <= set(config.files)
    assert (config.entries[4].plugin_root, config.entries[7].event) == (str(tmp_path / "on"), "SubagentStop")


def test_a_subfolder_gets_the_repositorys_local_settings_but_not_its_shared_ones(project):
    (project / ".git").mkdir()
    write(project / ".claude" / "settings.json", stop("shared"))
    write(project / ".claude" / "settings.local.json", stop("local"))
    assert working(load("claude", project / "src")) == ["local"]


def test_in_the_home_folder_the_users_file_counts_once(user, user_home):
    write(user, stop("user"))
    write(user_home / ".claude.json", stop("state"))
    config = load("claude", user_home)
    assert (working(config), config.issues) == (["user"], ())


BAD_GROUPS = [
    ({"type": "command", "command": "bad"}, 'no inner "hooks"'),
    (on("bad", timeout="5")[0], '"timeout" is "5".* Write it as 5'),
    (on("bad", timeout=0)[0], "above 0"),
    ({"hooks": [{"command": "bad"}]}, 'no "type"'),
    (on("bad", matcher=["Edit", "Write"])[0], r"Edit\|Write"),
]


@pytest.mark.parametrize(("group", "said"), BAD_GROUPS)
@pytest.mark.parametrize(("event", "left", "lost"), [("PreToolUse", [], 2), ("PostToolUse", ["good"], 1)])
def test_a_bad_guard_costs_the_file_and_another_bad_hook_only_itself(user, group, said, event, left, lost):
    write(user, {"hooks": {"Stop": on("good"), event: [group]}})
    config = load("claude")
    assert (working(config), issues(config)) == (left, [("bad_shape", "settings.json", lost)])
    (issue,) = config.issues
    assert re.search(said, f"{issue.message}. {issue.fix}") and issue.line > 13


GOOD = json.dumps(stop("good"), indent=2)


@pytest.mark.parametrize(
    ("text", "issue", "line"),
    [
        (f"// mine\n{GOOD}", "unreadable", 1),
        (GOOD.replace('"good"', '"good",'), "unreadable", 8),
        (GOOD[:-1], "unreadable", 13),
        (json.dumps(stop("good", model=5), indent=2), "bad_shape", 14),
        (json.dumps(stop("good", PreToolUse=on("x")), indent=2), "bad_shape", 14),
    ],
)
def test_what_else_costs_the_file(user, text, issue, line):
    write(user, text)
    config = load("claude")
    assert (working(config), issues(config), config.issues[0].line) == ([], [(issue, "settings.json", 1)], line)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_no_obstacle_to_this_agent(user, encoding):
    write(user, "").write_bytes(GOOD.encode(encoding))
    config = load("claude")
    assert (working(config), config.issues) == (["good"], ())


@pytest.mark.parametrize("name", ["PreToolCall", "BeforeTool", "pre_tool_use"])
def test_an_unknown_event_names_the_nearest(user, name):
    write(user, {"hooks": {name: on("lost"), "Stop": on("good"), "_comment": "mine"}})
    config = load("claude")
    assert (working(config), issues(config)) == (["good"], [("unknown_event", "settings.json", 1)])
    assert config.issues[0].fix == "Rename it to PreToolUse."


def test_hooks_in_a_file_that_is_not_read(project):
    write(project / ".claude" / "hooks.json", stop("lost"))
    config = load("claude")
    assert (working(config), issues(config)) == ([], [("wrong_file", "hooks.json", 1)])
    write(project / ".claude" / "settings.json", stop("lost"))
    assert load("claude").issues == ()


@pytest.mark.parametrize(
    ("file", "left"), [("settings.json", ["managed"]), ("settings.local.json", ["user", "managed"])]
)
def test_only_a_private_file_can_switch_hooks_back_on(user, project, managed, file, left):
    write(user, stop("user", disableAllHooks=True))
    write(managed, stop("managed"))
    write(project / ".claude" / file, {"disableAllHooks": False})
    config = load("claude")
    assert working(config) == left
    assert issues(config) == ([] if "user" in left else [("switched_off", "settings.json", 1)])


@pytest.mark.parametrize(("key", "left"), [("allowManagedHooksOnly", ["managed"]), ("disableAllHooks", [])])
def test_managed_switches(user, managed, key, left):
    write(user, stop("user"))
    write(managed, stop("managed", **{key: True}))
    assert working(load("claude")) == left


@pytest.mark.parametrize(
    ("flags", "left"),
    [(["--bare"], []), (["--safe-mode"], []), (["--restricted"], []), (["--setting-sources=project"], ["project"])],
)
def test_flags_that_switch_hooks_off(user, project, flags, left):
    write(user, stop("user"))
    write(project / ".claude" / "settings.json", stop("project"))
    assert working(with_flags(*flags)) == left


def test_hooks_that_bypass_the_prefix_say_so(user):
    others = [{"type": "http", "url": "http://localhost/x"}, {"type": "prompt", "prompt": "Done?"}]
    write(user, {"hooks": {"Stop": [*on("shell", onFailure="block"), *on("exec", args=[]), {"hooks": others}]}})
    entries = load("claude").entries
    assert [bool(entry.unseen) for entry in entries] == [False, True, True, True]
    assert entries[0].options == {"onFailure": "block"}


@pytest.mark.parametrize("junk", [None, 5, "x", [], [None], {"a": None}, {"Stop": [{"hooks": [{"type": []}]}]}])
def test_junk_anywhere_raises_nothing(user, project, tmp_path, junk):
    write(user, {"hooks": {"Stop": on("good")}, "enabledPlugins": {"a@b": True}})
    files = ["plugins/installed_plugins.json", "plugins/known_marketplaces.json", "skills/a/.claude-plugin/plugin.json"]
    for file in [*(user.parent / name for name in files), project / ".claude/settings.json", project / ".mcp.json"]:
        write(file, dict.fromkeys(("hooks", "plugins", "b", "mcpServers"), junk))
    write(user.parent / "skills" / "a" / "SKILL.md", f"---\nhooks: {json.dumps(junk)}\n---\n")
    assert working(load("claude")) == ["good"]
    assert agents.get("claude").mcp_servers(here()) == []


def test_mcp_servers(project, user_home):
    mine = {"mcpServers": {"db": {"command": "local-db", "args": ["${HOME}/x", "${PORT:-5}", "${TOKEN}"]}}}
    write(user_home / ".claude.json", {"mcpServers": {"notes": {"command": "notes"}}, "projects": {str(project): mine}})
    write(project / ".mcp.json", {"mcpServers": {"db": {"command": "db"}, "web": {"type": "http", "url": "x"}}})
    assert [(server.name, server.command, server.args) for server in agents.get("claude").mcp_servers(here())] == [
        ("notes", "notes", ()),
        ("db", "local-db", (f"{user_home}/x", "5", "${TOKEN}")),
        ("web", "", ()),
    ]
