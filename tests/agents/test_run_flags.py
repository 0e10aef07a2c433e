"""Flags of an agent's own under `hookwhy run`. Each rule here is what the real agent does."""

import pytest

from hookwhy import agents
from hookwhy.agents.codex.flags import BYPASS_FLAG, OVERRIDES_KEY
from tests.agents.test_codex_config import approval
from tests.support.hook_files import here, load, on, working, write


def prepare(home, name, *words):
    return agents.get(name).prepare_run([name, *words], here(), home)


def toml_hook(command):
    return f'hooks.PreToolUse=[{{hooks=[{{type="command",command="{command}"}}]}}]'


def test_claudes_settings_flag_still_ends_the_values_of_the_flag_before_it(home):
    run = prepare(home, "claude", "--allowedTools", "Bash", "--settings={}", "hello")
    assert run.argv[-5:] == ("--allowedTools", "Bash", "--settings", str(run.leftovers[0]), "hello")


@pytest.mark.parametrize(("flag", "is_value"), [("--model", True), ("--allowedTools", True), ("--resume", False)])
def test_a_value_that_looks_like_claudes_settings_flag_is_left_alone(home, flag, is_value):
    assert (prepare(home, "claude", flag, "--settings={}").argv[-2:] == (flag, "--settings={}")) == is_value


@pytest.mark.parametrize("name", ["claude", "copilot"])
def test_no_plugin_is_added_to_a_list_of_plugins(home, name):
    assert prepare(home, name, "--verbose", "plugin", "list").argv == (name, "--verbose", "plugin", "list")
    assert "--plugin-dir" in prepare(home, name, "-p", "plugin list").argv


@pytest.mark.parametrize(("options", "is_attached"), [("posix:pipefail", False), ("pipefail", True)])
def test_run_says_that_a_bash_in_posix_mode_is_not_recorded(home, options, is_attached):
    run = agents.get("gemini").prepare_run(["gemini"], here(SHELLOPTS=options), home)
    assert ("POSIX mode" not in run.notes[0]) == is_attached


@pytest.mark.parametrize("setting", ["POSIXLY_CORRECT=", "SHELLOPTS=xtrace", "SHELLOPTS=errexit:allexport"])
def test_where_bash_would_show_or_skip_the_file_it_is_not_given(home, setting):
    name, value = setting.split("=")
    run = agents.get("gemini").prepare_run(["gemini"], here(**{name: value}), home)
    assert run.env == {} and f"env -u {name} gemini" in run.notes[0]


def test_opencode_gets_plugins_only_for_a_session(home):
    assert not prepare(home, "opencode", "--log-level", "INFO", "debug", "config").env
    assert prepare(home, "opencode", "run", "debug", "config").env
    assert prepare(home, "opencode", "--agent", "debug").env


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], []),
        (["-pwork", "exec"], ["profile"]),
        (["--profile", "gone"], []),
        (["-c", toml_hook("first"), "--profile=work", f"--config={toml_hook('last')}"], ["profile", "last"]),
        (["-p", "work", "--disable", "hooks", "--enable", "hooks", "-c", "features.hooks=true"], []),
        (["-c", "model=o3", "-c", "hooks", "--", "-pwork"], []),
    ],
)
def test_codex_takes_hooks_from_a_profile_and_from_overrides(home, user_home, words, expected):
    write(user_home / ".codex/work.config.toml", toml_hook("profile"))
    run = prepare(home, "codex", BYPASS_FLAG, *words)
    assert working(load("codex", **run.env)) == expected
    assert "last" not in run.env["HOOKWHY_SOURCES"]


@pytest.mark.parametrize("file", ["config.toml", "work.config.toml"])
def test_codexs_overrides_need_approval_too(home, user_home, file):
    words = ("-p", "work", "-c", toml_hook("x"))
    assert "skips 1 hook" in prepare(home, "codex", *words).notes[0]
    write(user_home / ".codex" / file, approval(OVERRIDES_KEY))
    run = prepare(home, "codex", *words)
    assert working(load("codex", **run.env)) == ["x"]
    assert [each.stat().st_mode & 0o777 for each in run.leftovers] == [0o600]


@pytest.mark.parametrize("name", ["gemini", "qwen"])
@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ([], ["One", "two"]),
        (["-e", "none", "a private prompt"], []),
        (["--extensions=one,disabled"], ["One", "disabled"]),
        (["-e", "two", "-e", "none"], ["two"]),
    ],
)
def test_only_the_named_extensions_are_loaded(home, user_home, name, words, expected):
    folder = user_home / f".{name}/extensions"
    for each in ("One", "two", "disabled"):
        write(folder / each / f"{name}-extension.json", {"name": each, "version": "1"})
        write(folder / each / "hooks/hooks.json", {"hooks": {"SessionStart": on(each)}})
    write(folder / "extension-enablement.json", {"disabled": {"overrides": ["!/*"]}})
    run = prepare(home, name, *words)
    config = load(name, **run.env)
    assert working(config) == [each.name for each in config.plugins] == expected
    assert all("started with `-e " in entry.off for entry in config.entries if entry.off)
    assert "private" not in run.env.get("HOOKWHY_SOURCES", "")
