import json

import pytest

from hookwhy import agents
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry, Kind
from tests.support.processes import RECORDINGS
from tests.support.verdicts import recorded_payload

CLAUDE = agents.get("claude")
PAYLOADS = sorted(path.stem for path in (RECORDINGS / "claude" / "payloads").iterdir())
PLACE = AgentContext("/project", {})


@pytest.mark.parametrize("name", PAYLOADS)
def test_real_payloads_are_read_and_samples_look_like_them(name):
    payload = recorded_payload("claude", name)
    event = CLAUDE.read_event(payload, {})
    assert (event.name, event.session_id) == (name.partition("-")[0], payload["session_id"])
    assert CLAUDE.sender(payload, {}) == "claude"
    assert (event.subject is None) == (CLAUDE.events[event.name].subject_field is None)
    assert event.summary or payload.get("tool_input") == {}
    assert set(CLAUDE.sample_payload(event.name, event.tool, PLACE)) - {"prompt_id"} <= set(payload)


@pytest.mark.parametrize("name", CLAUDE.events)
def test_every_event_has_a_sample(name):
    event = CLAUDE.read_event(CLAUDE.sample_payload(name, None, PLACE), {})
    assert (event.name, event.cwd) == (name, "/project")
    assert event.summary


def test_a_tool_call():
    payload = recorded_payload("claude", "PreToolUse-Bash-subagent")
    event = CLAUDE.read_event(payload, {"AI_AGENT": "claude-code_2-1-358_harness"})
    assert (event.kind, event.tool, event.summary, event.call_id) == (
        Kind.PRE_TOOL,
        "Bash",
        "ls",
        payload["tool_use_id"],
    )
    assert (event.subagent, event.permission_mode, event.agent_version) == (payload["agent_id"], "default", "2.1.358")


@pytest.mark.parametrize("junk", [None, 5, [], [1], {"a": []}, True])
def test_fields_of_the_wrong_type(junk):
    keys = {key for name in PAYLOADS for key in recorded_payload("claude", name)}
    event = CLAUDE.read_event(dict.fromkeys(keys, junk), {}, "PreToolUse")
    assert (event.name, event.tool, event.cwd) == ("PreToolUse", None, None)


@pytest.mark.parametrize(("fields", "name"), [({"workspace": {}}, "StatusLine"), ({"query": "a"}, "FileSuggestion")])
def test_commands_that_are_not_hooks_are_named_and_chatty(fields, name):
    assert CLAUDE.read_event({"session_id": "s", **fields}, {}).name == name
    assert CLAUDE.spec(name).chatty and name not in CLAUDE.events


@pytest.mark.parametrize(
    ("payload", "sender"),
    [
        ({"conversation_id": "c", "cursor_version": "2.4", "session_id": "c"}, "cursor"),
        ({"timestamp": 1, "toolName": "bash"}, "copilot"),
        ({"timestamp": "2026-01-01T00:00:00Z", "session_id": "s", "hook_event_name": "PreToolUse"}, "copilot"),
        ({}, "claude"),
    ],
)
def test_other_programs_that_run_these_hooks(payload, sender):
    assert CLAUDE.sender(payload, {}) == sender


def test_matchers_as_the_real_agent_reads_them():
    match = [None, "", "*", "Bash", "Edit|Bash", "Edit, Bash", " Bash", "Ba.*", "as.", "^Bash$", "B*", "(?<x>Bash)"]
    miss = ["bash", "Bas", "Bash(*)", "Bash(touch *)", "Edit Bash", "Edit,Ba.*", "(?i)bash", "**", "Ba++sh", r"\ABash"]
    assert [matcher for matcher in match + miss if CLAUDE.matches(matcher, "Bash", "PreToolUse")] == match
    assert CLAUDE.matches("Task", "Agent", "PreToolUse")


@pytest.mark.parametrize(
    ("rule", "tool", "summary", "selected"),
    [
        ("Bash", "Bash", "ls", True),
        ("Bash(git *)", "Bash", "git", True),
        ("Bash(git:*)", "Bash", "A=1 echo hi && timeout 5 git push | cat", True),
        ("Bash(git *)", "Bash", "github; echo 'a; git push'", False),
        ("Bash(rm *)", "Bash", "ls $(rm x)", True),
        ("Bash(rm *)", "Bash", 'echo "a `rm x`"', True),
        ("Bash(rm *)", "Bash", "ls $(pwd)", False),
        ("Bash(rm -r *)", "Bash", "ls $(pwd)", True),
        ("Bash(rm *)", "Bash", "cd $(pwd) && ls", True),
        ("Bash(rm *)", "Bash", 'ls "$X"', True),
        ("Bash(rm *)", "Bash", 'X=1; ls "$X" "$HOME"; echo "exit $?"', False),
        ("Bash(rm *)", "Bash", "cat <<E\nhi\nE", True),
        ("Bash(git push *)", "Bash", "git commit -m \"$(cat <<'E'\nIt's {a,b}\nE\n)\"", False),
        ("Bash(rm *)", "Bash", "ls {a,b}", True),
        ("Bash(rm *)", "Bash", 'echo "unclosed', True),
        ("Write(*.md)", "Bash", 'ls "$X"', False),
        ("Bash(touch)", "Bash", "touch a", False),
        ("Edit|Bash", "Bash", "ls", False),
        ("Write(*.md)", "Write", "/project/src/a.md", True),
        ("Write(src/**)", "Write", "/project/src/a.md", True),
        ("Write(src/**)", "Write", "/project/lib/src/a.md", False),
        ("Edit(*.md)", "Write", "/project/a.md", False),
        ("Bash", None, "", False),
    ],
)
def test_the_if_of_a_handler(rule, tool, summary, selected):
    event = EventInfo("PreToolUse", tool=tool, subject=tool, summary=summary, cwd="/project")
    assert CLAUDE.selects(HookEntry("PreToolUse", "x", "f", options={"if": rule}), event) is selected


def test_exec_form_gets_its_folders_filled_in_and_no_shell():
    entry = HookEntry("Stop", "${CLAUDE_PLUGIN_ROOT}/x", "f", args=("${CLAUDE_PROJECT_DIR}", "$HOME"), plugin_root="/p")
    assert CLAUDE.launch(entry, EventInfo("Stop"), PLACE).argv == ("/p/x", "/project", "$HOME")
    launch = CLAUDE.launch(HookEntry("Stop", "echo hi", "f"), EventInfo("Stop"), PLACE)
    assert (launch.argv, launch.env["CLAUDE_PROJECT_DIR"]) == (("/bin/sh", "-c", "echo hi"), "/project")


def test_version_without_running_it(tmp_path):
    package = tmp_path / "node_modules" / "@anthropic-ai" / "claude-code"
    package.mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": "@anthropic-ai/claude-code", "version": "2.1.3"}))
    assert CLAUDE.version(str(package / "bin" / "claude.exe")) == "2.1.3"
    (tmp_path / "claude").symlink_to(tmp_path / "share" / "claude" / "versions" / "2.0.14")
    assert CLAUDE.version(str(tmp_path / "claude")) == "2.0.14"
    assert CLAUDE.version("/bin/sh") is None
