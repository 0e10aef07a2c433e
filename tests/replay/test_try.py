"""`hookwhy try`."""

import json
import os

import pytest

from hookwhy import agents
from hookwhy.model.hooks import Kind
from hookwhy.replay.trial import plan_trial
from tests.support.hook_files import on, write
from tests.support.stage import invoke

PUSH = ("try", "claude", "PreToolUse", "--tool", "Bash", "--set", "tool_input.command=git push -f")
GUARD = "if grep -q 'push -f'; then echo 'no force' >&2; exit 2; fi"


def test_a_new_hook_is_tested_with_nothing_recorded(run, script, home):
    guard = script("my hooks/guard.sh", GUARD)
    shown = run(*PUSH, "--expect", "blocked", "--", guard).stdout
    assert shown.startswith("✗ blocked  PreToolUse Bash  git push -f") and "no force" in shown
    assert "the effect is proceeded" in run(*PUSH[:5], "--expect", "blocked", "--", guard, code=1).said
    assert not home.database.exists() and os.listdir(home.spool) == []


@pytest.mark.parametrize("words", [[GUARD], ["sh", "-c", GUARD]])
def test_a_command_is_shell_text_or_words(run, words):
    assert run(*PUSH, "--json", "--", *words).rows[0]["reason"] == "no force"


@pytest.mark.parametrize(
    ("agent", "event", "tool"), [("claude", "PreToolUse", "Write"), ("gemini", "BeforeTool", "write_file")]
)
def test_shared_names_stand_for_the_agents_own(run, agent, event, tool):
    (result,) = run("try", agent, "pre_tool", "--tool", "write", "--json", "--", "echo no >&2; exit 2").rows
    assert (result["event"], result["tool"], result["effect"]) == (event, tool, "blocked")


def test_a_guard_that_fails_open_is_explained(run):
    shown = run(*PUSH, "--expect", "blocked", "--", "echo Blocked >&2; exit 1", code=1).stdout
    assert "failed open" in shown and "Fix:" in shown


def test_configured_hooks_are_picked_as_the_agent_picks_them(run, settings, project):
    count = {"command": "echo . >>count"}
    settings(("bash", {"command": "touch wrong"}), ("Edit|Bash", {"command": GUARD}), ("Bash", count), ("*", count))
    (result,) = run(*PUSH, "--expect", "blocked", "--json").rows
    assert [hook["effect"] for hook in result["hooks"]] == ["blocked", "proceeded"]
    assert [hook["why"] for hook in result["passed_over"]] == [
        *("its matcher `bash` does not match Bash", "the same command is run once")
    ]
    assert (project / "count").read_text() == ".\n" and not (project / "wrong").exists()


def test_a_hook_that_only_the_agent_can_run_leaves_the_effect_unknown(run, settings):
    settings(("Bash", {"type": "prompt", "prompt": "Is this safe?"}))
    assert "only the agent can run" in run(*PUSH, "--expect", "unknown").stdout


def test_settings_that_the_agent_would_drop_are_pointed_out(run, settings):
    settings(("Bash", {"command": GUARD, "timeout": "5"}))
    assert "settings.json:1" in run(*PUSH, "--expect", "blocked", code=1).said


def test_from_a_subfolder_the_projects_hooks_run_in_the_project(run, settings, script, project, monkeypatch):
    settings(script("hooks/guard.sh", GUARD))
    monkeypatch.chdir(project / "hooks")
    assert run(*PUSH, "--json").rows[0]["reason"] == "no force"


def test_with_no_hook_it_says_so(run):
    assert "No PreToolUse hook is configured" in run(*PUSH).said


def test_the_payload_can_be_printed_and_a_timeout_set(run):
    assert '"command": "git push -f"' in run(*PUSH, "--payload", "--", "touch ran").stdout and not os.path.exists("ran")
    assert run(*PUSH, "--timeout", "0.1", "--json", "--", "sleep", "60").rows[0]["hooks"][0]["status"] == "timed_out"


@pytest.mark.parametrize(
    ("args", "code", "said"),
    [
        (("claude", "PreToolCall"), 2, "Did you mean PreToolUse?"),
        (("gemini", "Nonsense"), 2, "BeforeTool"),
        (("claude", "PreToolUse", "--tool", "bash"), 0, "Did you mean Bash?"),
        (("claude", "PreToolUse", "--set", "tool_input.comand=x"), 0, "had no tool_input.comand"),
        (("claude", "Stop", "--tool", "Bash"), 0, "not about a tool"),
        (("generic", "deploy"), 0, "No deploy hook"),
    ],
)
def test_slips_are_named(run, args, code, said):
    assert said in run("try", *args, code=code).said


@pytest.mark.parametrize("name", agents.names())
def test_every_agent_has_a_payload_for_every_event_and_a_way_to_block(run, name):
    agent = agents.get(name)
    assert [plan_trial(agent, event, None, (), "true").invocation.event.name for event in agent.events] == list(
        agent.events
    )
    gate = next(event for event, spec in agent.events.items() if spec.kind is Kind.PRE_TOOL)
    (result,) = run("try", name, gate, "--json", "--", "sh", "-c", "echo refused >&2; exit 2").rows
    assert (result["effect"], result["reason"]) == ("blocked", "refused") and result["tool"]


def test_a_secret_that_the_hook_quotes_from_its_payload_is_masked(run):
    words = ("try", "claude", "PreToolUse", "--set", "tool_input.command=deploy --token c9f8e7d6", "--json", "--")
    assert run(*words, "echo Found $(grep -o 'c9f8e[0-9]d6') >&2; exit 2").rows[0]["reason"] == "Found [masked]"


def test_a_sequential_group_hands_each_hook_the_rewritten_input(run, project, script, monkeypatch):
    rewrite = script("rewrite.sh", """echo '{"hookSpecificOutput": {"tool_input": {"command": "rm -rf x"}}}'""")
    guard = script("guard.sh", "if grep -q 'rm -rf'; then echo no >&2; exit 2; fi")
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    (project / ".gemini").mkdir()
    for sequential, effect in ((True, "blocked"), (False, "proceeded")):
        group = {"sequential": sequential, "hooks": [{"type": "command", "command": each} for each in (rewrite, guard)]}
        (project / ".gemini" / "settings.json").write_text(json.dumps({"hooks": {"BeforeTool": [group]}}))
        assert len(run("try", "gemini", "BeforeTool", "--expect", effect, "--json").rows[0]["hooks"]) == 2


def test_a_secret_that_the_hook_quotes_from_its_own_command_is_masked(run, script):
    hook = script("notify.sh", 'echo "Refused $2" >&2; exit 2')
    assert run(*PUSH, "--json", "--", hook, "--token", "c9f8e7d6").rows[0]["reason"] == "Refused [masked]"


def test_a_plugin_that_only_opencode_can_run_makes_the_effect_unknown(run, project):
    assert run("try", "opencode", "tool.execute.before", "--json").rows[0]["effect"] == "proceeded"
    (project / ".opencode/plugins").mkdir(parents=True)
    (project / ".opencode/plugins/guard.js").write_text("export const Guard = async () => ({})\n")
    (result,) = run("try", "opencode", "tool.execute.before", "--json").rows
    assert (result["effect"], [each["command"] for each in result["passed_over"]]) == ("unknown", ["guard.js"])


def test_the_hooks_of_a_second_gate_are_named(run, project):
    (project / ".cursor").mkdir()
    hooks = {"beforeShellExecution": [{"command": "exit 2"}]}
    (project / ".cursor/hooks.json").write_text(json.dumps({"version": 1, "hooks": hooks}))
    assert "hookwhy try cursor beforeShellExecution" in run("try", "cursor", "preToolUse").said
    assert "also meets" not in run("try", "cursor", "preToolUse", "--tool", "Read").said
    assert "also meets" not in run("try", "cursor", "beforeShellExecution", "--expect", "blocked").said


@pytest.mark.parametrize(("other", "codes"), [("allow", ["reply-overruled"]), ("deny", [])])
def test_a_refusal_that_another_hook_cancels_is_explained(run, project, other, codes):
    reply = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": other}})
    write(project / ".qwen" / "settings.json", {"hooks": {"PreToolUse": on("echo no >&2; exit 2", f"echo '{reply}'")}})
    (result,) = run("try", "qwen", "PreToolUse", "--json").rows
    assert [each["code"] for each in result["hooks"][0]["findings"]] == codes


@pytest.mark.parametrize(("second", "codes"), [("ls -a", ["rewrite-lost"] * 2), ("ls", [])])
def test_rewrites_that_race_are_explained(run, settings, second, codes):
    def rewrite(command):
        reply = {"hookEventName": "PreToolUse", "updatedInput": {"command": command}}
        return f"echo '{json.dumps({'hookSpecificOutput': reply})}'"

    settings(rewrite("ls"), rewrite(second) + " # another")
    (result,) = run(*PUSH, "--json").rows
    assert [each["code"] for hook in result["hooks"] for each in hook["findings"]] == codes


@pytest.mark.parametrize(("then", "codes"), [("echo {}", ["strict-mode-exit"]), ("false", ["failed-closed"])])
def test_an_inline_test_that_was_false_is_named_unless_a_program_may_have_failed(run, then, codes):
    (result,) = run("try", "copilot", "preToolUse", "--json", "--", f"grep -q nowhere && {then}").rows
    assert [each["code"] for each in result["hooks"][0]["findings"]] == codes


@pytest.mark.parametrize(("ending", "codes"), [("", []), ("; exit 1", ["status-line-hidden"])])
def test_the_status_line_is_tried_like_a_hook(project, ending, codes):
    command = f"grep -o display_name{ending}"
    write(project / ".claude/settings.json", {"statusLine": {"type": "command", "command": command}})
    (hook,) = json.loads(invoke("try", "claude", "statusLine", "--json").stdout)["hooks"]
    assert (hook["stdout"], [each["code"] for each in hook["findings"]]) == ("display_name\n", codes)


@pytest.mark.parametrize(("is_plugin", "effect"), [(True, "blocked"), (False, "proceeded")])
def test_a_given_command_has_the_variables_of_the_plugin_around_it(project, is_plugin, effect):
    write(project / "hooks/hooks.json", {"hooks": {"Stop": on("true")}})
    if is_plugin:
        write(project / ".claude-plugin/plugin.json", {"name": "kit"})
    done = invoke("try", "claude", "PreToolUse", "--json", "--", 'if [ -d "$CLAUDE_PLUGIN_ROOT" ]; then exit 2; fi')
    assert json.loads(done.stdout)["effect"] == effect


@pytest.mark.parametrize(
    ("command", "effect", "said"),
    [("ls", "proceeded", "`Bash(git push *)` does not cover"), ("ls $DIR", "blocked", "cannot fully read")],
)
def test_a_condition_that_does_not_match_is_explained(run, settings, command, effect, said):
    settings(("Bash", {"command": "exit 2", "if": "Bash(git push *)"}))
    assert said in run(*PUSH[:6], f"tool_input.command={command}", "--expect", effect).stdout
    assert "condition" not in run(*PUSH, "--expect", "blocked").stdout
