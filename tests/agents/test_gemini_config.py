import json
import subprocess

import pytest

from hookwhy import agents
from hookwhy.model.hooks import EventInfo
from tests.support.hook_files import PRELUDE, WITNESS, here, issues, load, on, working, write
from tests.support.stage import diagnosed

GEMINI = agents.get("gemini")
GUARD = {"hooks": {"BeforeTool": on("guard")}}


@pytest.fixture
def settings(project):
    return project / ".gemini" / "settings.json"


@pytest.fixture
def user(user_home):
    return user_home / ".gemini"


def test_hooks_come_from_every_source(settings, user, scratch):
    write(user / "settings.json", "// mine\n" + json.dumps({"hooks": {"AfterAgent": on("user")}}, indent=2))
    write(settings, {"hooks": {"BeforeTool": on(PRELUDE + "project", WITNESS, matcher="write_file", timeout=5000)}})
    write(user / "extensions/lint/gemini-extension.json", {"name": "lint", "version": "1"})
    write(user / "extensions/lint/hooks/hooks.json", {"hooks": {"AfterTool": on("extension")}})
    system = write(scratch / "system.json", {"hooks": {"SessionEnd": on("system")}})
    config = load("gemini", GEMINI_CLI_SYSTEM_SETTINGS_PATH=str(system))
    assert [(e.command, e.scope, e.line, e.timeout_seconds, bool(e.unseen)) for e in config.entries] == [
        ("user", "user", 9, None, True),
        ("project", "project", 8, 5, False),
        ("system", "managed", 8, None, True),
        ("extension", "extension", 8, None, True),
    ]
    assert config.issues == ()
    assert {entry.file for entry in config.entries} <= set(config.files)


def test_settings_are_read_once_in_the_home_folder(user, user_home):
    write(user / "settings.json", GUARD)
    assert working(load("gemini", user_home)) == ["guard"]


@pytest.mark.parametrize("text", ['{\n"hooks": {},\n}', "\ufeff{}", "{", "", "[]"])
def test_a_file_that_does_not_parse_stops_every_hook(settings, user, text):
    write(user / "settings.json", GUARD)
    write(settings, text)
    config = load("gemini")
    (issue,) = config.issues
    assert (working(config), issue.file, issue.hooks_off) == ([], str(settings), 1)
    assert "does not start" in issue.message


@pytest.mark.parametrize(
    ("content", "issue", "fix"),
    [
        ({"hooks": {"PreToolUse": on("lost")}}, "unknown_event", "BeforeTool"),
        ({"hooks": {"BeforeTool": [{"type": "command", "command": "lost"}]}}, "bad_shape", '"hooks"'),
        ({"BeforeTool": on("lost")}, "bad_shape", 'inside "hooks"'),
        (f'{{"hooks": {{"BeforeTool": {json.dumps(on("lost"))}, "BeforeTool": []}}}}', "shadowed", "Merge"),
        ({"hooks": {"BeforeTool": on("lost")}, "hooksConfig": {"disabled": ["lost"]}}, "switched_off", "list"),
        ({"hooks": {"AfterTool": on(PRELUDE + "x", name="x")}, "hooksConfig": {"disabled": ["x"]}}, "switched_off", ""),
    ],
)
def test_a_mistake_costs_only_its_own_hook(settings, user, content, issue, fix):
    write(user / "settings.json", GUARD)
    write(settings, content)
    config = load("gemini")
    assert (working(config), issues(config)) == (["guard"], [(issue, "settings.json", 1)])
    assert fix in config.issues[0].fix
    assert config.issues[0].line


def test_hooks_in_a_file_that_is_not_read(settings):
    write(settings.with_name("hooks.json"), GUARD)
    assert issues(load("gemini")) == [("wrong_file", "hooks.json", 1)]


def test_the_switch_for_all_hooks_goes_by_the_strongest_file(settings, user):
    write(user / "settings.json", GUARD | {"hooksConfig": {"enabled": False}})
    assert issues(load("gemini")) == [("switched_off", "settings.json", 1)]
    write(settings, {"hooksConfig": {"enabled": True}})
    assert working(load("gemini")) == ["guard"]


@pytest.mark.parametrize(("timeout", "seconds"), [(30, 0.03), ("5000", 5), (0, 0.001), ("5s", 0.001)])
def test_timeouts_are_milliseconds(settings, timeout, seconds):
    write(settings, {"hooks": {"BeforeTool": on("guard", timeout=timeout)}})
    assert load("gemini").entries[0].timeout_seconds == pytest.approx(seconds)


def test_folder_trust_goes_by_the_longest_rule(project, user, user_home):
    write(user / "settings.json", GUARD)
    write(user / "trustedFolders.json", {str(user_home): "DO_NOT_TRUST"})
    assert issues(load("gemini")) == [("untrusted", "trustedFolders.json", 1)]
    assert working(load("gemini", GEMINI_CLI_TRUST_WORKSPACE="true")) == ["guard"]
    write(user / "trustedFolders.json", {str(user_home): "DO_NOT_TRUST", str(project / "src"): "TRUST_PARENT"})
    assert working(load("gemini")) == ["guard"]


def test_a_linked_extension_can_be_disabled_for_a_folder(project, user, user_home):
    source = user_home / "code"
    write(user / "extensions/lint/.gemini-extension-install.json", {"type": "link", "source": str(source)})
    write(
        source / "gemini-extension.json",
        {"name": "lint", "version": "1", "mcpServers": {"db": {"command": "serve", "args": ["-q"]}}},
    )
    write(source / "hooks/hooks.json", GUARD)
    write(user / "extensions/extension-enablement.json", {"lint": {"overrides": [f"!{project}/*"]}})
    assert (working(load("gemini")), working(load("gemini", source))) == ([], ["guard"])
    assert [(s.name, s.command, s.args) for s in GEMINI.mcp_servers(here(source))] == [("db", "serve", ("-q",))]


def test_launch_expands_variables_as_the_agent_does(settings, user_home):
    command = """printf '%s|' '$HOME' $GEMINI_PROJECT_DIR "$GEMINI_CWD" "$LEVEL" """
    write(settings, {"hooks": {"BeforeTool": on(command, env={"LEVEL": "high"})}})
    (entry,) = load("gemini").entries
    launch = GEMINI.launch(entry, EventInfo("BeforeTool"), here("/my project"))
    printed = subprocess.run(launch.argv, env=launch.env, capture_output=True, text=True).stdout
    assert printed == f"{user_home}|/my project|'/my project'|high|"
    assert "high" not in repr(entry)


def test_run_says_how_to_get_the_hooks_until_they_are_attached(settings, home):
    assert "hookwhy install gemini" in GEMINI.prepare_run(["gemini"], here(), home).notes[0]
    write(settings, {"hooks": {"SessionStart": on(WITNESS)}})
    assert GEMINI.prepare_run(["gemini"], here(), home).notes == ()


@pytest.mark.parametrize(
    ("timeout", "says"), [("30s", '"timeout": "30s" for 1 ms'), (0, '"timeout": 0 for'), ("9000", "")]
)
def test_a_timeout_that_it_cannot_use_is_quoted_as_written(settings, timeout, says):
    write(settings, {"hooks": {"BeforeTool": on("true", timeout=timeout)}})
    assert [says in each["message"] for each in diagnosed()] == [True] * bool(says)
