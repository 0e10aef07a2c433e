"""Verdicts of Gemini CLI and Codex that the recordings do not cover: each is put to the agent and to hookwhy."""

import json
import shlex

import pytest

from hookwhy import agents
from tests.real_agents import mock_model
from tests.real_agents.codex_server import approve, asks_the_user, list_hooks
from tests.real_agents.rig import on
from tests.support.verdicts import judge, specific

BLOCK = {"decision": "block", "reason": "MARK"}
STOP = {"continue": False, "stopReason": "MARK"}
CLOSED = {"options": {"onFailure": "block"}}
# What the agent then does: how many requests it makes, whether the tool runs, and whether the model sees its output.
NORMAL, NO_TURN, NO_TOOL, NO_RESULT = (2, True, True), (0, False, False), (2, False, False), (2, True, False)
DENY = {"permissionDecision": "deny", "permissionDecisionReason": "MARK"}
CASES = [
    ("gemini", "SessionStart", {"stdout": STOP}, "proceeded", NORMAL),
    ("gemini", "SessionStart", {"stdout": specific("SessionStart", additionalContext="MARK")}, "proceeded", NORMAL),
    ("gemini", "BeforeModel", {"stdout": BLOCK}, "blocked", NO_TURN),
    ("gemini", "BeforeToolSelection", {"stdout": BLOCK}, "proceeded", NORMAL),
    ("gemini", "AfterModel", {"stdout": STOP}, "stopped", (1, False, False)),
    ("gemini", "AfterTool", {"stderr": "MARK", "code": 2}, "feedback", NO_RESULT),
    ("gemini", "AfterTool", {"stdout": STOP}, "stopped", (1, True, False)),
    ("codex", "SessionStart", {"stdout": "MARK"}, "proceeded", NORMAL),
    ("codex", "SessionStart", {"stderr": "MARK", "code": 2}, "proceeded", NORMAL),
    ("codex", "SessionStart", {"stdout": STOP}, "stopped", NO_TURN),
    ("codex", "SessionStart", {"code": 1, **CLOSED}, "blocked", NO_TURN),
    ("codex", "UserPromptSubmit", {"stdout": "[note] MARK"}, "proceeded", NORMAL),
    ("codex", "PreModelRequest", {"stdout": BLOCK}, "proceeded", NORMAL),
    ("codex", "PreToolUse", {"stdout": BLOCK, "options": {"async": True}}, "proceeded", NORMAL),
    ("codex", "PreToolUse", {"stdout": "\ufeff" + json.dumps(BLOCK)}, "proceeded", NORMAL),
    ("codex", "PreToolUse", {"stdout": BLOCK | {"stopReason": None}}, "blocked", NO_TOOL),
    ("codex", "PreToolUse", {"stdout": BLOCK | {"continue": None}}, "proceeded", NORMAL),
    ("codex", "PreToolUse", {"stdout": specific("Stop", **DENY)}, "blocked", NO_TOOL),
    (
        "codex",
        "PreToolUse",
        {"stdout": specific("PreToolUse", permissionDecision="allow"), **CLOSED},
        "blocked",
        NO_TOOL,
    ),
    (
        "codex",
        "PreToolUse",
        {"stdout": specific("PreToolUse", permissionDecision="allow", updatedInput={"cmd": "ls"})},
        "blocked",
        NO_TOOL,
    ),
    ("codex", "PostToolUse", {"stdout": BLOCK}, "feedback", NO_RESULT),
    ("codex", "PostToolUse", {"stdout": STOP}, "feedback", NO_RESULT),
    ("codex", "PostToolUse", {"code": 1, **CLOSED}, "feedback", NO_RESULT),
    ("codex", "Stop", {"stdout": "words", **CLOSED}, "blocked", (3, True, True)),
]


def hook(stdout="", stderr="", code=0, options=None):
    """It answers the first event only."""
    text = stdout if isinstance(stdout, str) else json.dumps(stdout)
    answer = f"printf %s {shlex.quote(text)}; printf %s {shlex.quote(stderr)} >&2; exit {code}"
    return on(f"[ -e answered ] && exit; touch answered; {answer}", **(options or {}))


@pytest.mark.parametrize(("agent", "event", "answer", "effect", "seen"), CASES)
def test_verdict(make_rig, agent, event, answer, effect, seen):
    rig = make_rig(agent)
    rig.set_hooks({event: hook(**answer)})
    requests = rig.run("touch ran; echo OUT$((1 + 1))").model_requests
    assert (len(requests), (rig.project / "ran").exists(), "OUT2" in "".join(requests)) == seen
    verdict = judge(agent, event, **answer)
    assert verdict.effect == effect
    if effect == "proceeded":
        assert ("MARK" in "".join(requests)) == ("MARK" in (verdict.context or ""))


@pytest.mark.parametrize(
    ("answer", "effect"),
    [
        ({}, "asked"),
        ({"code": 1}, "asked"),
        ({"stdout": BLOCK}, "asked"),
        ({"stdout": specific("PermissionRequest", decision={"behavior": "allow"})}, "allowed"),
        ({"stdout": specific("PermissionRequest", decision={"behavior": "deny"})}, "blocked"),
        ({"stdout": specific("PermissionRequest", decision={"behavior": "deny", "interrupt": True})}, "asked"),
        ({"stderr": "no", "code": 2}, "blocked"),
        ({"code": 1, **CLOSED}, "blocked"),
    ],
)
def test_a_permission_request_in_codex(make_rig, answer, effect):
    rig = make_rig("codex")
    rig.set_hooks({"PermissionRequest": hook(**answer)})
    approve(rig, list_hooks(rig)["hooks"])
    asked = asks_the_user(rig, "touch ran")
    assert (rig.project / "answered").exists()
    assert ("asked" if asked else "allowed" if (rig.project / "ran").exists() else "blocked") == effect
    assert judge("codex", "PermissionRequest", **answer).effect == effect


SPAWN = {
    "type": "function_call",
    "namespace": "multi_agent_v1",
    "name": "spawn_agent",
    "arguments": '{"message": "Go"}',
}
PATCH = {
    "type": "custom_tool_call",
    "name": "apply_patch",
    "input": "*** Begin Patch\n*** Add File: a\n+a\n*** End Patch\n",
}


@pytest.fixture
def codex(make_rig, monkeypatch):
    """Its model can also be given a whole output item to send."""

    def turn(call, number):
        events = mock_model.openai_turn(None if isinstance(call, dict) else call, number)
        if isinstance(call, dict):
            events[1]["item"] = call | {"call_id": f"call_{number}"}
        return events

    monkeypatch.setitem(mock_model.TURNS, "/v1/responses", turn)
    return make_rig("codex")


@pytest.mark.parametrize("event", ["PreCompact", "PostCompact"])
@pytest.mark.parametrize(
    ("answer", "effect"),
    [({"stderr": "no", "code": 2}, "proceeded"), ({"stdout": STOP}, "stopped"), ({"code": 1, **CLOSED}, "blocked")],
)
def test_compaction_in_codex(codex, event, answer, effect):
    codex.set_hooks({event: hook(**answer)})
    result = codex.run("true", args=["-c", "model_auto_compact_token_limit=1000"])
    assert (codex.project / "answered").exists()
    assert (len(result.model_requests) == 3) == (effect == "proceeded")
    assert judge("codex", event, **answer).effect == effect


@pytest.mark.parametrize(
    ("event", "answer", "effect", "requests"),
    [
        ("SubagentStart", {"stdout": STOP}, "proceeded", 4),
        ("SubagentStart", {"code": 1, **CLOSED}, "blocked", 3),
        ("SubagentStop", {"stderr": "no", "code": 2}, "blocked", 5),
    ],
)
def test_subagents_in_codex(codex, event, answer, effect, requests):
    # The parent has to take the script's next call before its child does, and to outlive the child.
    hooks = {"SubagentStart": on("sleep 2")}
    codex.set_hooks(hooks | {event: hooks.get(event, []) + hook(**answer)})
    assert len(codex.run(SPAWN, "sleep 6").model_requests) == requests
    assert judge("codex", event, **answer).effect == effect


@pytest.mark.parametrize(("call", "expected"), [(PATCH, {"Edit", "Write"}), (SPAWN, {"Agent"})])
def test_matcher_aliases_in_codex(codex, call, expected):
    names = ("Edit", "Write", "MultiEdit", "Agent", "Task")
    codex.set_hooks({"PreToolUse": [group for name in names for group in on(f"touch m-{name}", matcher=name)]})
    codex.run(call, args=["-m", "gpt-5.5"] * (call is PATCH))
    assert {path.name.removeprefix("m-") for path in codex.project.glob("m-*")} == expected
    assert {name for name in names if agents.get("codex").matches(name, call["name"], "PreToolUse")} == expected
