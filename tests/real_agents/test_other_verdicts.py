"""Verdicts of Gemini CLI and Codex that the recordings do not cover: each is put to the agent and to hookwhy."""

import json
import shlex

import pytest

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
