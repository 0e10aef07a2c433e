"""Sessions whose settings are not the ones that hookwhy finds from the folder and shell that it is typed in."""

import json

import pytest

from hookwhy.agents.codex.config import read_hooks
from hookwhy.agents.codex.trust import definition_hash
from hookwhy.util.errors import HookwhyError
from tests.support.hook_files import PRELUDE, WITNESS, here, on, write
from tests.support.stage import invoke, printed
from tests.support.world import NOW, Conversation, ran

GUARD = {"hooks": {"PreToolUse": on("guard.sh")}}


def session(home, folder, *runs, at=NOW, **env):
    folder.mkdir(parents=True, exist_ok=True)
    talk = Conversation(home, "claude", folder, f"session {at}", at)
    talk.env |= env
    talk.call("Bash", {"command": "rm -rf build"}, *runs, takes=None)
    talk.store()


@pytest.mark.parametrize("has_own", [False, True])
def test_a_start_in_a_subfolder_is_named_unless_that_is_a_project_too(home, project, has_own):
    write(project / ".claude/settings.json", GUARD)
    if has_own:
        write(project / "src/.claude/settings.json", {"hooks": {"Stop": on("true")}})
    session(home, project / "src")
    assert any("subfolder" in hook["skipped"] for hook in printed("why", "build")[0]["hooks"]) != has_own
    assert ("subfolder" in printed("hooks")[0]["why"]) != has_own


def test_a_hook_that_a_flag_left_out_is_not_said_to_have_failed_to_fire(home, project):
    write(project / ".claude/settings.json", GUARD)
    session(home, project, HOOKWHY_SOURCES=json.dumps(["--setting-sources", "user"]))
    (hook,) = printed("hooks")
    assert (hook["matched"], "--setting-sources" in hook["why"]) == (0, True)


@pytest.mark.parametrize("place", ["worktree", "profile"])
def test_a_hook_in_other_settings_is_removed_only_once_it_is(home, project, user_home, place):
    folder = project / ".claude/worktrees/one" if place == "worktree" else project
    config = folder / ".claude" if place == "worktree" else user_home / "work"
    file = write(config / "settings.json", GUARD)
    session(home, project, at=NOW - 10**9)
    session(home, folder, ran("guard.sh", 5), CLAUDE_CONFIG_DIR=str(user_home / "work"))
    assert [hook["configured"] for hook in printed("hooks")] == [True]
    file.unlink()
    assert [hook["configured"] for hook in printed("hooks")] == [False]


def test_a_hook_of_an_extension_that_a_flag_turned_on_is_removed_only_once_it_is(home, project, user_home):
    extensions = user_home / ".gemini/extensions"
    write(extensions / "extension-enablement.json", {"lint": {"overrides": ["!/*"]}})
    write(extensions / "lint/gemini-extension.json", {"name": "lint", "version": "1"})
    file = write(extensions / "lint/hooks/hooks.json", {"hooks": {"BeforeAgent": on("lint.sh")}})
    for at, flags, runs in ((NOW - 10**9, ["-e", "lint"], [ran("lint.sh", 5)]), (NOW, [], [])):
        talk = Conversation(home, "gemini", project, f"session {at}", at)
        talk.env["HOOKWHY_SOURCES"] = json.dumps(flags)
        talk.event("BeforeAgent", *runs)
        talk.store()
    assert [hook["configured"] for hook in printed("hooks")] == [True]
    file.unlink()
    assert [hook["configured"] for hook in printed("hooks")] == [False]


@pytest.mark.parametrize("is_bypassed", [True, False])
def test_a_record_that_nothing_approved_could_have_made_shows_a_bypass(home, project, user_home, is_bypassed):
    hooks = {"PreToolUse": on(PRELUDE + "never", matcher="apply_patch")}
    file = write(user_home / ".codex/hooks.json", {"hooks": hooks | {"Stop": on(WITNESS)}})
    if not is_bypassed:
        witness = read_hooks(here()).unapproved[-1]
        write(
            file.with_name("config.toml"),
            f'[hooks.state."{file}:stop:0:0"]\ntrusted_hash = "{definition_hash(witness)}"',
        )
    talk = Conversation(home, "codex", project, "session", NOW)
    talk.call("Bash", {"command": "rm -rf build"}, takes=None)
    talk.store()
    (told,) = printed("why", "build")[0]["hooks"]
    assert ("approved" in told["skipped"], told["changed"]) == (not is_bypassed, None)
    assert printed("hooks")[0]["silence"] == ("no_match" if is_bypassed else "off")


def test_diff_names_the_session_before_in_another_folder(home, project):
    session(home, project, at=NOW - 10**9)
    session(home, project / "src")
    before, after = (each["id"][:8] for each in printed("sessions"))
    with pytest.raises(HookwhyError, match=f"hookwhy diff {before} {after}"):
        invoke("diff")


@pytest.mark.parametrize("command", [["doctor"], ["try", "claude", "Stop"]])
def test_a_check_from_a_subfolder_says_that_the_agent_would_skip_the_hooks(project, monkeypatch, command):
    write(project / ".claude/settings.json", {"hooks": {"Stop": on("true")}})
    assert "subfolder" not in invoke(*command).stderr
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert "Claude Code skips 1 hook if it is started in this subfolder" in invoke(*command).stderr
