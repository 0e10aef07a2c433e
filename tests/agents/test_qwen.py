import json
import subprocess
import sys

import pytest

from hookwhy import agents
from hookwhy.model.hooks import Effect, EventInfo, Kind, ReplyIssueKind
from hookwhy.store.read.queries import SESSIONS
from tests.support.hook_files import here, load, on, working, write
from tests.support.processes import HOOKWHY, RECORDINGS, wait_for
from tests.support.recording import as_bytes, stored
from tests.support.stage import diagnosed, invoke, printed
from tests.support.verdicts import judge, recorded_payload, resolve, specific
from tests.support.world import NOW, Conversation

QWEN = agents.get("qwen")
BLOCK = {"decision": "block", "reason": "no"}
ALLOW, DENY = (specific("PreToolUse", permissionDecision=word) for word in ("allow", "deny"))


@pytest.mark.parametrize("name", sorted(path.stem for path in (RECORDINGS / "qwen" / "payloads").iterdir()))
def test_a_recorded_payload(name):
    payload = recorded_payload("qwen", name)
    info = QWEN.read_event(payload, {})
    assert info.name in QWEN.events and info.session_id
    assert (info.kind is Kind.PROMPT) == (name == "UserPromptSubmit")  # and not the empty one after a tool
    assert agents.get("claude").sender(payload, {}) == "qwen"


@pytest.mark.parametrize(
    ("replies", "effects"),
    [
        ([DENY, ALLOW], ["proceeded", "proceeded"]),
        ([ALLOW, DENY], ["proceeded", "blocked"]),
        ([ALLOW, BLOCK], ["proceeded", "proceeded"]),
        ([BLOCK, {"decision": "allow"}], ["blocked", "proceeded"]),
        ([{"continue": False}, ALLOW], ["blocked", "proceeded"]),
    ],
)
def test_an_allow_cancels_a_refusal(replies, effects):
    resolution = resolve("qwen", "PreToolUse", replies)
    assert [reply.effect for reply in resolution.replies] == effects
    assert (resolution.effect is Effect.BLOCKED) == ("blocked" in effects)


@pytest.mark.parametrize(
    ("event", "answer", "issue"),
    [
        ("PreToolUse", {"stdout": "no", "code": 2}, ReplyIssueKind.WRONG_STREAM),
        ("PreToolUse", {"stderr": "no", "code": 2}, None),
        ("PreToolUse", {"stdout": specific("PreToolUse", updatedInput={"command": "ls"})}, ReplyIssueKind.WRONG_SHAPE),
        ("PreToolUse", {"stdout": BLOCK, "options": {"async": True}}, ReplyIssueKind.CANNOT_BLOCK),
        ("PostToolUse", {"stdout": BLOCK}, ReplyIssueKind.WRONG_SHAPE),
        ("PostToolUse", {"stdout": specific("PostToolUse", additionalContext="x")}, None),
    ],
)
def test_an_answer_that_suits_claude_code_is_explained(event, answer, issue):
    assert [each.kind for each in judge("qwen", event, **answer).issues] == [issue] * bool(issue)


@pytest.mark.parametrize(
    ("matcher", "matches"), [("Bash", True), ("Edit | Bash", True), ("shell", True), ("^Bash$", False), ("Edit", False)]
)
def test_another_name_for_a_tool_counts_only_as_it_is(matcher, matches):
    assert QWEN.matches(matcher, "run_shell_command", "PreToolUse") is matches


def test_hooks_come_from_every_source_in_the_order_that_they_are_merged(project, user_home):
    user = user_home / ".qwen"
    write(user / "settings.json", {"hooks": {"Stop": on("user", timeout=5000)}})
    write(project / ".qwen/settings.json", {"hooks": {"Stop": on("echo '$HOME'", timeout=999)}})
    write(user / "extensions/kit/qwen-extension.json", {"name": "kit"})
    write(user / "extensions/kit/hooks/hooks.json", {"Stop": on("${CLAUDE_PLUGIN_ROOT}/x '$HOME'")})
    write(project / ".claude/settings.json", {"hooks": {"Stop": on("not read")}})
    entries = load("qwen").entries
    assert [(QWEN.launch(entry, EventInfo(None), here()).argv[-1], entry.timeout_seconds) for entry in entries] == [
        (f"echo '{user_home}'", 999),
        ("user", 5),
        (f"{user}/extensions/kit/x '$HOME'", None),
    ]


@pytest.mark.parametrize(
    ("text", "left"), [("// note\n{%s}", ["guard"]), ("{%s,}", []), ('{"disableAllHooks": true, %s}', [])]
)
def test_settings_that_switch_hooks_off(project, text, left):
    write(
        project / ".qwen/settings.json",
        text % '"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "guard"}]}]}',
    )
    config = load("qwen")
    assert (working(config), len(config.issues)) == (left, 1 - len(left))


@pytest.mark.parametrize(("last", "state"), [("Stop", "ended"), ("UserPromptSubmit", "lost")])
def test_a_session_that_goes_after_its_turn_has_ended(last, state):
    agent = [
        sys.executable,
        "-c",
        "import subprocess, sys; subprocess.run(sys.argv[1:])",
        HOOKWHY,
        "wrap",
        "--agent=qwen",
    ]
    subprocess.run(agent, input=as_bytes(recorded_payload("qwen", last)), check=True)
    assert wait_for(lambda: [each.state for each in stored(SESSIONS) if each.state != "live"]) == [state]


@pytest.mark.parametrize(
    ("replies", "matcher", "is_lost"),
    [
        ((DENY, ALLOW), None, True),
        ((ALLOW, DENY), None, False),
        ((ALLOW, BLOCK), None, True),
        ((DENY, {}), None, False),
        ((DENY, ALLOW), "write_file", False),
    ],
)
def test_doctor_finds_a_guard_that_another_hook_cancels(project, replies, matcher, is_lost):
    first, second = (f"echo '{json.dumps(reply)}'" for reply in replies)
    groups = on(first, matcher="run_shell_command") + on(second, matcher=matcher)
    write(project / ".qwen" / "settings.json", {"hooks": {"PreToolUse": groups}})
    assert ("reply-overruled" in [each["code"] for each in diagnosed()]) == is_lost


@pytest.mark.parametrize(("matcher", "silence"), [("write_file", "no_match"), ("run_shell_command", "unseen")])
def test_a_hook_with_no_prelude_that_nothing_matched_is_put_down_to_its_matcher(home, project, matcher, silence):
    write(project / ".qwen/settings.json", {"hooks": {"PreToolUse": on("guard", matcher=matcher)}})
    talk = Conversation(home, "qwen", project, "one", NOW)
    talk.call("run_shell_command", {"command": "ls"})
    talk.store()
    assert [hook["silence"] for hook in printed("hooks")] == [silence]


def test_settings_with_a_byte_order_mark_are_read_and_attached_to(project):
    file = write(project / ".qwen/settings.json", "\ufeff" + json.dumps({"hooks": {"PreToolUse": on("true")}}))
    assert [entry.off for entry in QWEN.load_config(here()).entries] == [None]
    invoke("install", "qwen", "--yes")
    assert file.read_bytes().startswith(b"\xef\xbb\xbf") and b"hookwhy-prelude" in file.read_bytes()


@pytest.mark.parametrize(
    ("name", "matcher", "left"), [("guard", None, ["a"]), ("other", None, ["a", "b"]), ("guard", "edit", ["a", "b"])]
)
def test_of_two_hooks_with_one_name_and_matcher_the_first_is_loaded(project, name, matcher, left):
    groups = on("a", name="guard") + on("b", name=name)
    groups[0]["matcher"], groups[1]["matcher"] = None, matcher
    write(project / ".qwen/settings.json", {"hooks": {"PreToolUse": groups}})
    assert working(load("qwen")) == left


@pytest.mark.parametrize(("shell", "program"), [("powershell", "powershell"), ("sh", "bash")])
def test_a_hook_can_ask_for_powershell(project, shell, program):
    write(project / ".qwen/settings.json", {"hooks": {"Stop": on("x", shell=shell)}})
    assert QWEN.launch(load("qwen").entries[0], EventInfo("Stop"), here()).argv[0] == program
