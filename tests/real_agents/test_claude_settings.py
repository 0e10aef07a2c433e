"""hookwhy's reading of settings says that a hook will run exactly when the real Claude Code runs it."""

import json

import pytest

from hookwhy import agents
from hookwhy.model.hooks import AgentContext
from tests.real_agents.rig import executable, on
from tests.support.claude_forms import SKILLS, write_plugins, write_skills
from tests.support.hook_files import working

USER, SHARED, LOCAL = "../.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"
MANIFEST, PLUGIN_HOOKS = "../plugin/.claude-plugin/plugin.json", "../plugin/hooks/hooks.json"
PLUGIN = ["--plugin-dir", "../plugin"]
FOLDERS = {"env": {"CLAUDE_CODE_PLUGIN_DIRS": "relative:~/plugin"}}


def table(name, **more):
    return {"SessionStart": on(f"touch {name}"), **more}


def file(name, **more):
    return {"hooks": table(name), **more}


CASES = {
    "every file": (
        {USER: file("a"), SHARED: file("b"), LOCAL: file("c"), "../own": file("d")},
        ["--settings", "../own"],
    ),
    "comment": ({USER: "// mine\n" + json.dumps(file("a")), SHARED: file("b")}, []),
    "byte-order mark": ({USER: "\ufeff" + json.dumps(file("a"))}, []),
    "bad guard": ({USER: {"hooks": table("a", PermissionRequest=on("x", timeout="5"))}}, []),
    "bad other hook": ({USER: {"hooks": table("a", Notification=on("x", timeout="5"))}}, []),
    "unknown event": ({USER: {"hooks": table("a", PreToolCall=on("x"))}}, []),
    "bad other setting": ({USER: file("a", permissions={"allow": "Bash"})}, []),
    "bad nested settings": (
        {
            USER: file("a", sandbox={"enabled": "true"}),
            SHARED: file("b", attribution={"commit": False}),
            LOCAL: file("c", statusLine={"type": "command", "command": "true", "padding": "0"}),
            "../own": file("d", attribution={"commit": ""}, permissions={"additionalDirectories": []}),
        },
        ["--settings", "../own"],
    ),
    "wrong files": ({".claude/hooks.json": file("a"), "../.claude/settings.local.json": file("b")}, []),
    "switched off": ({USER: file("a", disableAllHooks=True), SHARED: {"disableAllHooks": False}}, []),
    "switched back on": ({USER: file("a", disableAllHooks=True), LOCAL: {"disableAllHooks": False}}, []),
    "chosen sources": ({USER: file("a"), SHARED: file("b")}, ["--setting-sources", "project"]),
    "bare": ({USER: file("a"), PLUGIN_HOOKS: file("b")}, ["--bare", *PLUGIN]),
    "plugin": (
        {
            MANIFEST: {"name": "p", "hooks": ["./x.json", table("a")]},
            PLUGIN_HOOKS: file("b"),
            "../plugin/x.json": file("c"),
        },
        PLUGIN,
    ),
    "plugin without the outer key": ({MANIFEST: {"name": "p"}, PLUGIN_HOOKS: table("a")}, PLUGIN),
    "plugin folder in the user's variable": ({USER: FOLDERS, MANIFEST: {"name": "p"}, PLUGIN_HOOKS: file("a")}, []),
    "plugin folder in the project's variable": ({LOCAL: FOLDERS, MANIFEST: {"name": "p"}, PLUGIN_HOOKS: file("a")}, []),
}


def assert_agrees(rig, flags=(), ignored=()):
    rig.run(args=flags)
    config = agents.get("claude").load_config(
        AgentContext(str(rig.project), rig.env | {"HOOKWHY_SOURCES": json.dumps(flags)})
    )
    expected = {entry.command for entry in config.entries if entry.event == "SessionStart" and not entry.off}
    assert {
        f"touch {path.name}" for path in rig.project.iterdir() if path.is_file() and path.name not in ignored
    } == expected
    return config


@pytest.mark.parametrize("case", CASES)
def test_which_hooks_run(make_rig, case):
    rig, (files, flags) = make_rig("claude"), CASES[case]
    for path, content in files.items():
        rig.write(path, content)
    assert_agrees(rig, flags)


def test_an_installed_plugin(make_rig):
    rig = make_rig("claude")
    shop = {"name": "shop", "owner": {"name": "test"}, "plugins": [{"name": "p", "source": "./plugin"}]}
    rig.write("../.claude-plugin/marketplace.json", shop)
    rig.write(MANIFEST, {"name": "p", "version": "1.0.0"})
    rig.write(PLUGIN_HOOKS, file("a"))
    for words in (["marketplace", "add", rig.home], ["install", "p@shop"]):
        assert rig.execute([executable("claude"), "plugin", *words]).exit_code == 0
    assert [entry.plugin_root for entry in assert_agrees(rig).entries] == [str(rig.home / "plugin")]


def marketplace(rig, **entry):
    shop = {"name": "shop", "owner": {"name": "test"}, "plugins": [{"name": "p", "source": "./plugin", **entry}]}
    rig.write("../.claude-plugin/marketplace.json", shop)
    known = {"source": {"source": "directory", "path": str(rig.home)}, "installLocation": str(rig.home)}
    rig.write(rig.config / "plugins/known_marketplaces.json", {"shop": known | {"lastUpdated": "2026-01-01T00:00:00Z"}})


@pytest.mark.parametrize(
    ("entry", "enabled", "running"),
    [
        ({"hooks": table("b")}, True, ["touch b"]),
        ({"hooks": {"Stop": on("true")}}, True, ["touch a", "true"]),
        ({"hooks": table("b"), "strict": False}, True, []),
        ({"hooks": [table("b")]}, True, ["touch a"]),
        ({"hooks": [table("b", PreToolUse=on("true"))]}, True, []),
        ({"hooks": "./other.json"}, True, ["touch a"]),
        ({}, ["1.0.0"], []),
    ],
)
def test_hooks_in_a_marketplace_entry(make_rig, entry, enabled, running):
    rig = make_rig("claude")
    marketplace(rig, **entry)
    rig.write(MANIFEST, {"name": "p"})
    rig.write(PLUGIN_HOOKS, file("a"))
    rig.write("../plugin/other.json", file("c"))
    rig.set_hooks({}, enabledPlugins={"p@shop": enabled})
    assert working(assert_agrees(rig)) == running


@pytest.mark.parametrize(("folder", "running"), [(".", ["touch a", "touch c"]), ("below", ["touch a"])])
def test_a_worktree_has_the_local_settings_of_its_main_checkout(make_rig, folder, running):
    rig = make_rig("claude")
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "../branch"]):
        assert rig.execute([*git, *words]).exit_code == 0
    for path, name in ((LOCAL, "a"), (SHARED, "b"), (f"../branch/{LOCAL}", "c")):
        rig.write(path, file(name))
    rig.project = rig.home / "branch" / folder
    rig.project.mkdir(exist_ok=True)
    assert sorted(working(assert_agrees(rig, ignored=[".git"]))) == running


def front_matter(name, event="SessionStart"):
    return f"---\nname: {name}\ndescription: Works\nhooks: {json.dumps({event: on(f'touch {name}')})}\n---\nWork.\n"


@pytest.mark.parametrize("trusted", [True, False])
def test_a_projects_subagents_and_plugins_need_trust(make_rig, trusted):
    rig = make_rig("claude")
    rig.write(rig.config / ".claude.json", {"projects": {str(rig.project): {"hasTrustDialogAccepted": trusted}}})
    rig.write(".claude/agents/team/a.md", front_matter("a"))
    rig.write(".claude/skills/p/.claude-plugin/plugin.json", {"name": "p"})
    rig.write(".claude/skills/p/hooks/hooks.json", file("b"))
    rig.write(SHARED, file("c"))
    assert len(working(assert_agrees(rig, ["--agent", "a"]))) == (3 if trusted else 1)


def test_the_hooks_of_a_plugins_subagent_are_ignored(make_rig):
    rig = make_rig("claude")
    rig.write(MANIFEST, {"name": "p"})
    rig.write("../plugin/agents/a.md", front_matter("a"))
    assert [bool(entry.off) for entry in assert_agrees(rig, [*PLUGIN, "--agent", "p:a"]).entries] == [True]


def test_a_plugins_subagent_is_matched_by_its_full_name(make_rig):
    rig = make_rig("claude")
    matchers = {"bare": "scout", "full": "p:scout", "pattern": "scou.", "anchored": "^scout$"}
    hooks = [group for name, matcher in matchers.items() for group in on(f"touch {name}", matcher=matcher)]
    rig.write(MANIFEST, {"name": "p"})
    rig.write(PLUGIN_HOOKS, {"hooks": {"SubagentStart": hooks}})
    rig.write("../plugin/agents/scout.md", "---\nname: scout\ndescription: Looks\n---\nLook.\n")
    rig.run(("Agent", {"description": "Look", "prompt": "Look", "subagent_type": "p:scout"}), args=PLUGIN)
    assert {name for name in matchers if (rig.project / name).exists()} == {"full", "pattern"}


def test_forms_of_plugins_and_of_front_matter(make_rig):
    rig = make_rig("claude")
    expected = write_plugins(rig.home) | write_skills(rig.project)
    rig.run(*(("Skill", {"skill": name}) for name in SKILLS), "true", args=["--allowedTools", "Skill"])
    assert {f"touch {path.name}" for path in rig.project.iterdir() if path.is_file()} == expected
