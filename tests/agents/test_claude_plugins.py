"""Claude Code's less common sources of hooks, and the settings that switch some of them off."""

import pytest

from hookwhy.agents.claude import places
from tests.support.hook_files import issues, load, on, working, write
from tests.support.recording import Recorder, collector_held, payload
from tests.support.stage import invoke, printed


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    monkeypatch.setattr(places, "MANAGED_FOLDER", tmp_path / "managed")
    return tmp_path / "managed" / "managed-settings.json"


@pytest.fixture
def kit(user_home):
    """An installed plugin beside one hook of the user's own."""
    folder = user_home / ".claude"
    root = folder / "plugins/cache/shop/kit/1.0.0"
    write(folder / "settings.json", {"hooks": {"Stop": on("mine")}, "enabledPlugins": {"kit@shop": True}})
    copies = [{"installPath": str(root), "version": "1.0.0"}]
    write(folder / "plugins/installed_plugins.json", {"plugins": {"kit@shop": copies}})
    write(root / "hooks/hooks.json", {"hooks": {"Stop": on("${CLAUDE_PLUGIN_ROOT}/check.sh")}})
    return root


def front_matter(command):
    hooks = f"hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: {command}\n"
    return f"---\nname: {command}\ndescription: Works\n{hooks}---\n"


@pytest.mark.parametrize(("locked", "running"), [(True, 2), (["hooks"], 2), (["skills"], 3), (False, 3)])
def test_a_policy_that_allows_only_plugins(kit, managed, locked, running):
    write(managed, {"strictPluginOnlyCustomization": locked, "hooks": {"Stop": on("managed")}})
    assert working(load("claude")) == ["mine", "${CLAUDE_PLUGIN_ROOT}/check.sh", "managed"][-running:]


def test_the_servers_policy_applies_unless_another_provider_is_used(kit, user_home):
    write(user_home / ".claude/remote-settings.json", {"allowManagedHooksOnly": True})
    assert issues(load("claude")) == [("switched_off", "remote-settings.json", 2)]
    assert issues(load("claude", CLAUDE_CODE_USE_BEDROCK="1")) == []


def test_a_marketplace_entry_replaces_the_plugins_hooks_for_its_events(kit, user_home, tmp_path):
    write(user_home / ".claude/plugins/known_marketplaces.json", {"shop": {"installLocation": str(tmp_path)}})
    listed = [None, {"name": "other", "hooks": {"Stop": on("other")}}, {"name": "kit", "hooks": {"Stop": on("listed")}}]
    write(tmp_path / ".claude-plugin/marketplace.json", {"plugins": listed})
    config = load("claude")
    assert (working(config), issues(config)) == (["mine", "listed"], [("shadowed", "marketplace.json", 1)])
    assert (config.entries[-1].plugin, config.entries[-1].plugin_version) == ("kit", "1.0.0")


def test_subagents_in_subfolders_count_but_not_those_of_a_plugin(kit, user_home):
    write(kit / "agents/team/ignored.md", front_matter("ignored"))
    folder = write(user_home / ".claude/agents/team/a/careful.md", front_matter("careful")).parent
    (folder / "loop").symlink_to(folder.parent)
    config = load("claude")
    assert (working(config)[2:], issues(config)) == (["careful"], [("wrong_file", "ignored.md", 1)])


def test_a_hooks_module_is_listed_as_unseen_and_is_no_problem(kit):
    write(kit / "hooks/hooks.json", {"modules": ["./gate.ts"]})
    write(kit / "hooks/gate.ts", "")
    assert [(row["command"], row["silence"]) for row in printed("hooks", "plugin:kit")] == [("hooks/gate.ts", "unseen")]
    assert [each for each in printed("doctor") if "gate.ts" in str(each)] == []


def test_a_plugins_run_is_shown_by_its_plugin_and_script(kit, home):
    with collector_held(home):
        recorder, sent = Recorder(home), payload("Stop")
        recorder.run(sent, "mine")
        recorder.run(sent, f"{kit}/check.sh", env={"CLAUDE_PLUGIN_ROOT": str(kit)})
        recorder.store()
        assert [(run["plugin"], run["plugin_version"]) for run in printed("log", "plugin:kit")] == [("kit", "1.0.0")]
        for words in (["log"], ["hooks"], ["why", "plugin:kit"]):
            shown = invoke(*words).stdout
            assert "kit" in shown and "check.sh" in shown and "plugins/cache" not in shown, shown
