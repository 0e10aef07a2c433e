"""Calls that the model asks for together, recorded in the order in which the real agents run their hooks."""

import json
import os

import pytest

from hookwhy.ingest.service import stages
from hookwhy.ingest.service.writer import Writer
from hookwhy.util.text import iso
from tests.support.hook_files import PRELUDE, on, write
from tests.support.recording import Recorder, collector_held
from tests.support.stage import printed

DENY = json.dumps({"permissionDecision": "deny", "permissionDecisionReason": "No"})
RAN = "The call ran."
SOME = "Only some of the calls with this input have a result, so whether this one ran is not known."
ASKED = "It came to a permission request, and no result of the call was recorded."
NONE = "No result of the call was recorded, so whether it ran is not known."


@pytest.fixture
def copilot(home, user_home):
    def configure(*commands):
        write(user_home / ".copilot/hooks/mine.json", {"hooks": {"preToolUse": on(*(PRELUDE + c for c in commands))}})
        return Recorder(home, "copilot")

    with collector_held(home):
        yield configure


def call(command, stamp=1, **fields):
    sent = {"sessionId": "s", "timestamp": stamp, "cwd": os.getcwd(), "toolName": "bash"}
    return sent | {"toolArgs": {"command": command}} | fields


def calls():
    runs = printed("log")
    return [
        (event["summary"], event["effect"], [run["command"] for run in runs if run["event_id"] == event["id"]])
        for event in printed("events", "event:pre_tool")
    ]


def outcomes(kind):
    return [printed("why", event["id"])[0]["outcome"] for event in printed("events", f"event:{kind}")]


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("inputs", ["abc", "aaa"])
def test_copilot_gives_each_hook_every_call_before_the_next_hook(copilot, inputs, is_live):
    recorder = copilot("guard", "audit")
    for each in inputs:
        recorder.see(call(each))
    for each, reply in zip(inputs, ("", DENY, ""), strict=True):
        recorder.run(call(each), "guard", stdout=reply, after_ms=20_000)
    for each in inputs[::2]:
        recorder.run(call(each), "audit", after_ms=20_000)
    for batch in [[seen] for seen in recorder.pending] if is_live else [recorder.pending]:
        recorder.store(batch)
    went_on, blocked = ("proceeded", ["guard", "audit"]), ("blocked", ["guard"])
    assert calls() == [(inputs[0], *went_on), (inputs[1], *blocked), (inputs[2], *went_on)]


def test_a_rewritten_call_keeps_its_hooks(copilot):
    recorder = copilot("rewrite", "audit")
    recorder.run(call("a"), "rewrite", stdout=json.dumps({"modifiedArgs": {"command": "safe a"}}))
    recorder.run(call("b"), "rewrite")
    recorder.run(call("safe a"), "audit")
    recorder.run(call("b"), "audit", stdout=DENY)
    recorder.store()
    assert calls() == [("a", "proceeded", ["rewrite", "audit"]), ("b", "blocked", ["rewrite", "audit"])]


def test_a_hook_that_is_configured_twice_runs_twice_on_each_call(copilot):
    recorder = copilot("guard", "guard")
    for each in "abab":
        recorder.run(call(each), "guard")
    recorder.store()
    assert calls() == [("a", "proceeded", ["guard"] * 2), ("b", "proceeded", ["guard"] * 2)]


@pytest.mark.parametrize(
    ("story", "of_calls", "of_requests"),
    [
        ("call ask result", [RAN], [RAN]),
        ("call call ask ask result result", [RAN, RAN], [RAN, RAN]),
        ("call call ask ask result", [SOME, SOME], [SOME, SOME]),
        ("call blocked ask result", [RAN, None], [RAN]),
        ("blocked call ask result", [None, RAN], [RAN]),
        ("call ask prompt call ask result", [ASKED, RAN], [ASKED, RAN]),
        ("blocked result", ["The call ran all the same."], []),
    ],
)
def test_without_ids_a_call_ran_if_all_that_are_like_it_did(copilot, story, of_calls, of_requests):
    recorder = copilot("guard")
    for stamp, step in enumerate(story.split(), 1):
        if step in ("call", "blocked"):
            recorder.run(call("a", stamp), "guard", stdout=DENY * (step == "blocked"))
        elif step == "prompt":
            recorder.see({"sessionId": "s", "timestamp": stamp, "prompt": "Again"})
        else:
            recorder.see(
                call("a", stamp, **({"hookName": "permissionRequest"} if step == "ask" else {"toolResult": {}}))
            )
    recorder.see({"sessionId": "s", "timestamp": 99, "reason": "complete"})
    recorder.store()
    assert (outcomes("pre_tool"), outcomes("permission")) == (of_calls, of_requests)


def test_a_refusal_in_the_transcript_goes_to_the_call_that_the_hook_blocked(home, user_home):
    recorder, transcript = Recorder(home, "gemini"), user_home / "chat.jsonl"
    sent = {"session_id": "s", "hook_event_name": "BeforeTool", "transcript_path": str(transcript)}
    sent |= {"tool_name": "run_shell_command", "tool_input": {"command": "a"}}
    asked_at = iso(recorder.at)
    recorder.run(sent | {"timestamp": "1"}, "guard")
    recorder.run(sent | {"timestamp": "2"}, "guard", 2, stderr="No")
    result = [{"functionResponse": {"response": {"error": "Tool execution blocked: No"}}}]
    refused = {"id": "c", "name": "run_shell_command", "args": {"command": "a"}, "result": result}
    transcript.write_text(json.dumps({"id": "m", "timestamp": asked_at, "toolCalls": [refused]}) + "\n")
    recorder.see({"session_id": "s", "hook_event_name": "SessionEnd"})
    recorder.store()
    with Writer(home) as writer, writer.batch() as batch:
        stages.periodic(batch)
    decided = [(each["effect"], bool(each["decision"])) for each in printed("events", "event:pre_tool")]
    assert decided == [("proceeded", False), ("blocked", True)]


def test_qwen_calls_of_one_millisecond_are_told_apart_by_their_ids(home):
    recorder = Recorder(home, "qwen")
    sent = {"session_id": "s", "hook_event_name": "PreToolUse", "timestamp": "1", "tool_name": "run_shell_command"}
    for hook, each in (("guard", "a"), ("audit", "b"), ("guard", "b"), ("audit", "a")):
        recorder.run(sent | {"tool_call_id": each, "tool_input": {"command": each}}, hook)
    recorder.store()
    assert calls() == [("a", "proceeded", ["guard", "audit"]), ("b", "proceeded", ["audit", "guard"])]


@pytest.mark.parametrize(
    ("given", "results", "expected"),
    [("a", 1, [RAN]), ("a", 0, [NONE]), ("ab", 2, [RAN, RAN]), ("ab", 1, [SOME, SOME]), ("sa", 1, [SOME, SOME])],
)
def test_a_rewritten_call_has_the_result_with_its_new_input(copilot, given, results, expected):
    recorder, rewrite = copilot("rewrite"), json.dumps({"modifiedArgs": {"command": "s"}})
    for stamp, each in enumerate(given, 1):
        recorder.run(call(each, stamp), "rewrite", stdout=rewrite * (each != "s"))
    for stamp in range(results):
        recorder.see(call("s", 10 + stamp, toolResult={}))
    recorder.see({"sessionId": "s", "timestamp": 99, "reason": "complete"})
    recorder.store()
    assert outcomes("pre_tool") == expected


@pytest.mark.parametrize(("asked", "expected"), [("notes/add", RAN), ("notes/list", ASKED)])
def test_copilot_spells_a_servers_tool_in_another_way_when_it_asks(copilot, asked, expected):
    recorder = copilot()
    recorder.see(call("a", 1, toolName="notes-add"))
    recorder.see(call("a", 2, toolName=asked, hookName="permissionRequest"))
    recorder.see(call("a", 3, toolName="notes-add", toolResult={}))
    recorder.see({"sessionId": "s", "timestamp": 99, "reason": "complete"})
    recorder.store()
    assert outcomes("permission") == [expected]
