"""Who decided an event and what the model was told, from recorded runs and rows as Claude Code writes them."""

import json

import pytest

from hookwhy.ingest.service import stages
from hookwhy.ingest.service.writer import Writer
from hookwhy.model.hooks import RunStatus
from hookwhy.util.text import iso, now
from tests.support.hook_files import on, write
from tests.support.recording import Recorder, collector_held, payload
from tests.support.stage import invoke, printed
from tests.support.verdicts import specific

DENIED = "Permission to use Bash with command touch a has been denied."
NOT_GRANTED = "Claude requested permissions to use Bash, but you haven't granted it yet."
AGENT_DENIED = "Agent type 'Explore' has been denied by permission rule 'Agent(Explore)' from userSettings."
ACCEPTED = {"permissionDecision": {"decision": "accept", "source": "config"}}
ALLOW = specific("PreToolUse", permissionDecision="allow")


def rejected(kind="permission-rule", **record):
    return {"toolDenialKind": kind, "permissionDecision": {"decision": "reject", **record}}


BY_RULE = rejected(source="user_reject", reasonType="rule", ruleSource="userSettings")
BY_HOOK = rejected(source="hook", reasonType="hook", reasonCode="hook:PreToolUse")


class Call:
    """One Bash call of a recorded session, with its transcript."""

    def __init__(self, home, user_home):
        self.home, self.settings = home, user_home / ".claude" / "settings.json"
        self.transcript, self.rows = write(user_home / "transcript.jsonl", ""), []
        self.sent = payload(command="touch a", transcript_path=str(self.transcript))

    def record(self, *replies, others=(), **settings):
        """Each reply is that of a hook of its own, and they end in this order."""
        commands = [f"echo {number}" for number in range(len(replies))]
        write(self.settings, {"hooks": {"PreToolUse": [*on(*commands), *others]}, **settings})
        self.recorder = Recorder(self.home, start=now() + 1000)
        self.recorder.see(self.sent)
        for number, (command, reply) in enumerate(zip(commands, replies, strict=True)):
            self.recorder.run(self.sent, command, stdout=json.dumps(reply) if reply else "", took_ms=100 * number + 1)
        self.recorder.store()
        return self

    def add(self, kind, **row):
        self.rows.append(
            {"type": kind, "sessionId": self.sent["session_id"], "timestamp": iso(self.recorder.at), **row}
        )

    def refuse(self, text, record):
        result = {"type": "tool_result", "content": text, "is_error": True, "tool_use_id": self.sent["tool_use_id"]}
        self.add("user", message={"content": [result]}, **record)
        self.end()

    def end(self):
        self.transcript.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        self.recorder.see(payload("SessionEnd", transcript_path=str(self.transcript)))
        self.recorder.store()
        with Writer(self.home) as writer, writer.batch() as batch:
            stages.periodic(batch)


@pytest.fixture
def call(home, user_home):
    with collector_held(home):
        yield Call(home, user_home)


def decided():
    (event,) = printed("events", "event:pre_tool")
    return event["effect"], event["decided_by"]


def codes():
    return [[finding["code"] for finding in run["findings"]] for run in printed("log")]


@pytest.mark.parametrize(
    ("text", "record", "by"),
    [
        (DENIED, BY_RULE, "rule"),
        (DENIED, {}, "rule"),  # a release that records no decision
        (AGENT_DENIED, ACCEPTED, "rule"),
        (
            "The user doesn't want to proceed with this tool use.",
            rejected("user-rejected", source="user_reject"),
            "user",
        ),
        (NOT_GRANTED, rejected("user-rejected", source="config"), "agent"),
        ("<tool_use_error>Not here</tool_use_error>", {"toolDenialKind": "permission-rule"}, "agent"),
    ],
)
def test_a_refusal_outranks_a_hooks_allow_and_is_not_credited_to_it(call, text, record, by):
    call.record(ALLOW).refuse(text, record)
    assert decided() == ("blocked", by)
    assert [(row["command"], row["summary"]) for row in printed("log", "is:block")] == [(None, "touch a")]
    assert [len(printed("events", f"by:{who}")) for who in (by, "hook")] == [1, 0]
    assert [hook["blocks"] for hook in printed("hooks")] == [0]


@pytest.mark.parametrize(("reply", "seen"), [({"continue": False}, None), (None, "tests passed")])
def test_context_after_a_call_reaches_the_model_unless_the_turn_was_stopped_before_it(call, reply, seen):
    call.record(reply)
    result = call.sent | {"hook_event_name": "PostToolUse"}
    call.recorder.run(result, "report", stdout=json.dumps(specific("PostToolUse", additionalContext="tests passed")))
    call.end()
    assert [(run["effect"], run["model_saw"]) for run in printed("log", "event:post_tool")] == [("proceeded", seen)]


@pytest.mark.parametrize(
    ("text", "record", "outcome"),
    [
        (
            "[Tool call interrupted: the session ended before this call's result was recorded]",
            {"toolDenialKind": "interrupted", "toolCallEnded": "end_unknown"},
            "No result of the call was recorded, so whether it ran is not known.",
        ),
        (
            "The user doesn't want to proceed with this tool use.",
            {"toolDenialKind": "user-rejected", "toolCallEnded": "stopped_during_run"},
            "The call ran.",
        ),
    ],
    ids=["killed", "esc"],
)
def test_a_call_that_was_broken_off_was_not_refused(call, text, record, outcome):
    call.record(None).refuse(text, record)
    assert decided() == ("proceeded", None)
    assert printed("why", printed("events", "event:pre_tool")[0]["id"])[0]["outcome"] == outcome
    assert printed("events", "event:post_tool") == printed("log", "is:block") == []


def test_a_command_that_merely_fails_was_not_refused(call):
    call.record(None).refuse("Exit code 1\ntouch: cannot touch 'a': Permission denied", {})
    assert decided() == ("proceeded", None)
    assert printed("log", "is:block") == []


@pytest.mark.parametrize(
    ("rules", "named"),
    [
        (["Bash(rm *)", "Bash(touch *)", "Write"], "The permission rule `Bash(touch *)` in"),
        (["Bash(rm *)", "Bash(git *)"], "One of the permission rules `Bash(rm *)` in"),
        ([], "A permission rule in the user settings refused `touch a`."),
    ],
)
def test_why_names_the_rule_or_the_candidates(call, rules, named):
    call.record(None, permissions={"deny": rules}).refuse(DENIED, BY_RULE)
    assert printed("why")[0]["headline"].startswith(named)


@pytest.mark.parametrize(("text", "rules"), [(AGENT_DENIED, ["Agent(Explore)"]), (f"Exit code 1\n{AGENT_DENIED}", [])])
def test_a_rule_that_the_tool_itself_applies_is_named(call, text, rules):
    call.record(None, permissions={"deny": ["Agent(Plan)", "Agent(Explore)"]}).refuse(text, ACCEPTED)
    assert [rule["text"] for event in printed("events", "by:rule") for rule in event["decision"]["rules"]] == rules


@pytest.mark.parametrize("is_refused", [True, False])
def test_why_follows_a_permission_request_to_the_users_answer(call, is_refused):
    request = {key: value for key, value in call.sent.items() if key != "tool_use_id"}
    call.record(None).recorder.see(request | {"hook_event_name": "PermissionRequest"})
    call.recorder.store()
    if is_refused:
        call.refuse("The user doesn't want to proceed with this tool use.", {})
    (by_text,), (by_event,) = printed("why", "touch"), printed("why", "event:permission")
    refusal = "The user refused `touch a` at the permission prompt."
    assert (by_text["headline"] == refusal, by_event["outcome"] == refusal) == (is_refused, is_refused)


@pytest.mark.parametrize(
    ("attachment", "said"),
    [
        ({"type": "hook_additional_context", "content": ["Mind"]}, []),
        ({"type": "hook_non_blocking_error", "exitCode": 503}, ["`http://a` returned HTTP 503", "Fix the server"]),
    ],
)
def test_an_http_hook_has_failed_only_if_the_transcript_says_so(call, attachment, said):
    call.record(others=[{"hooks": [{"type": "http", "url": "http://a"}]}])
    about = {"toolUseID": call.sent["tool_use_id"], "hookEvent": "PreToolUse", "hookName": "PreToolUse:Bash"}
    call.add("attachment", attachment=attachment | about)
    call.end()
    (run,) = printed("log")
    texts = [finding[key] for finding in run["findings"] for key in ("message", "fix")]
    assert [text[: len(start)] for text, start in zip(texts, said, strict=True)] == said


@pytest.mark.parametrize(
    ("said", "status"),
    [("Error occurred while executing hook command: ENOENT: no such file", "not_started"), ("ENOENT: x", "exited")],
)
def test_a_program_that_the_agent_could_not_start_did_not_exit(call, said, status):
    call.record(others=[{"hooks": [{"type": "command", "command": "guard", "args": []}]}])
    about = {"toolUseID": call.sent["tool_use_id"], "hookEvent": "PreToolUse", "command": "guard", "exitCode": 1}
    failure = {"type": "hook_non_blocking_error", "stderr": f"Failed with non-blocking status code: {said}"}
    call.add("attachment", attachment=about | failure)
    call.end()
    assert [run["status"] for run in printed("log")] == [status]


@pytest.mark.parametrize("note", ["", "\n\nThis hook comes from the kit@inline plugin."])
def test_the_agents_note_on_a_plugin_is_not_the_hooks_text(call, note):
    call.record(others=[{"hooks": [{"type": "command", "command": "perl", "args": ["guard.pl"]}]}])
    call.refuse(f"PreToolUse:Bash hook error: [perl guard.pl]: Frozen{note}", BY_HOOK)
    assert [(run["reason"], run["model_saw"]) for run in printed("log")] == [("Frozen", "Frozen")]


def test_a_rewrite_that_the_tool_rejects_is_a_block(call):
    call.record(None, specific("PreToolUse", permissionDecision="allow", updatedInput={"timeout": 5}))
    call.refuse("PreToolUse hook for Bash returned updatedInput that failed schema validation", BY_HOOK)
    assert decided() == ("blocked", "hook")
    assert codes() == [[], ["rewrite-rejected"]]


def test_of_two_rewrites_the_later_one_is_used(call):
    call.record(*(specific("PreToolUse", updatedInput={"command": f"touch {name}"}) for name in "bc")).end()
    assert codes() == [["rewrite-lost"], []]


@pytest.mark.parametrize(("text", "record", "effect"), [(DENIED, BY_RULE, "blocked"), ("Exit code 1", {}, "stopped")])
def test_a_stop_is_lost_when_a_rule_refuses_the_call(call, text, record, effect):
    call.record({"continue": False}).refuse(text, record)
    assert decided()[0] == effect
    assert ("reply-overruled" in codes()[0]) == (effect == "blocked")


@pytest.mark.parametrize("urls", [["http://a"], ["http://a", "http://b"]])
def test_an_unrecorded_hooks_context_and_refusal_stay_in_one_event(call, urls):
    call.record(None, others=[{"hooks": [{"type": "http", "url": url} for url in urls]}])
    told = {"type": "hook_additional_context", "content": ["Mind"], "toolUseID": call.sent["tool_use_id"]}
    call.add("attachment", attachment=told | {"hookEvent": "PreToolUse", "hookName": "PreToolUse:Bash"})
    call.refuse("PreToolUse:Bash hook error: Frozen", BY_HOOK)
    assert decided() == ("blocked", "hook")
    seen = [(run["command"], run["model_saw"]) for run in printed("log", "is:seen")]
    either = "(one of: http://a | http://b)"
    assert seen == ([(either, "Mind"), (either, "Frozen")] if urls[1:] else [("http://a", "Frozen\nMind")])


def test_each_part_of_a_reply_has_its_audience(call):
    deny = specific("PreToolUse", permissionDecision="deny", permissionDecisionReason="Frozen")
    call.record(deny | {"systemMessage": "Ask the team"}).refuse("PreToolUse:Bash hook error: Frozen", BY_HOOK)
    (why,) = printed("why")
    assert why["model_saw"] == "Frozen"
    assert [(part["name"], part["audience"]) for part in why["output"]] == [
        ("permissionDecisionReason", "model"),
        ("systemMessage", "user"),
    ]


@pytest.mark.parametrize(
    ("event", "reply", "seen"),
    [
        ("UserPromptSubmit", "Be brief", "Be brief"),
        ("PostToolUse-Bash", "Be brief", None),
        ("PreCompact-manual", "Keep the plan", "Keep the plan"),
        ("PostCompact-manual", "Keep the plan", "Keep the plan"),
        ("PostToolUse-Bash", specific("PostToolUse", additionalContext="Be brief"), "Be brief"),
        ("PostToolUse-Bash", specific("PostToolUse", updatedToolOutput="hidden"), None),
        (
            "PostToolUse-Bash",
            specific("PostToolUse", updatedToolOutput={"stdout": "hidden", "stderr": "", "interrupted": False}),
            "hidden",
        ),
        ("UserPromptSubmit", {"decision": "block", "reason": "No"}, None),
        ("Stop", {"decision": "block", "reason": "Not yet"}, "Not yet"),
    ],
)
def test_what_the_model_saw(call, event, reply, seen):
    recorder = Recorder(call.home)
    recorder.run(payload(event), "echo", stdout=reply if isinstance(reply, str) else json.dumps(reply))
    recorder.store()
    assert [run["model_saw"] for run in printed("log")] == [seen]


@pytest.mark.parametrize(("words", "effect"), [(("deny", "allow"), "proceeded"), (("allow", "deny"), "blocked")])
def test_in_gemini_the_last_hook_before_the_model_wins(call, user_home, words, effect):
    write(user_home / ".gemini/settings.json", {"hooks": {"BeforeModel": on(*(f"echo {word}" for word in words))}})
    recorder, sent = Recorder(call.home, "gemini", start=now() + 1000), payload("BeforeModel", "gemini")
    for word in reversed(words):
        recorder.run(sent, f"echo {word}", stdout=json.dumps({"decision": word}))
    recorder.store()
    assert [event["effect"] for event in printed("events")] == [effect]


def test_a_session_counts_the_problems_that_the_log_lists(call):
    recorder = Recorder(call.home)
    for _ in range(5):
        recorder.run(payload("Stop"), "echo", 2, stderr="Not yet", after_ms=50)
    recorder.store()
    call.record(None).end()
    assert printed("sessions")[0]["problems"] == len(printed("log", "is:problem")) == 1


def test_the_current_session_is_the_one_in_the_environment(call, monkeypatch):
    recorder = Recorder(call.home)
    for name in ("mine", "other"):
        recorder.run(payload(command=f"touch {name}", session_id=name), "true")
    recorder.store()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "mine")
    assert [run["summary"] for run in printed("log", "session:current")] == ["touch mine"]


@pytest.mark.parametrize(("version", "is_newer"), [("2.1.358", False), ("2.1.99", False), ("2.10.0", True)])
def test_status_names_an_agent_that_is_newer_than_the_tested_one(call, version, is_newer):
    call.record(None).refuse(DENIED, BY_RULE | {"version": version})
    assert (f"Claude Code {version} is newer than 2.1.358" in invoke("status").stdout) == is_newer


@pytest.mark.parametrize(
    ("agent", "event", "fields", "seen"),
    [
        ("gemini", "SessionStart", {"source": "startup"}, "Note"),
        ("gemini", "SessionStart", {"source": "clear"}, None),
        ("gemini", "AfterTool", {"tool_name": "invoke_agent"}, "Note"),
        ("gemini", "AfterTool", {"tool_name": "complete_task"}, None),
        ("codex", "SubagentStart", {"agent_type": "default"}, "Note"),
        ("qwen", "SubagentStart", {"agent_type": "general-purpose"}, None),
    ],
)
def test_context_that_an_agent_accepts_and_does_not_send(call, agent, event, fields, seen):
    recorder, reply = Recorder(call.home, agent), specific(event, additionalContext="Note")
    recorder.run({"session_id": "s", "hook_event_name": event} | fields, "echo", stdout=json.dumps(reply))
    recorder.store()
    assert [run["model_saw"] for run in printed("log")] == [seen]


@pytest.mark.parametrize(
    ("status", "headline"),
    [
        (RunStatus.CANCELLED, "The user interrupted `touch a` while its hooks were running."),
        (RunStatus.EXITED, "The user refused `touch a` at the permission prompt."),
    ],
)
def test_esc_during_a_hook_is_no_answer_at_the_prompt(call, status, headline):
    call.record().recorder.run(call.sent, "slow", status=status)
    call.recorder.store()
    call.refuse("The user doesn't want to proceed with this tool use.", {"toolDenialKind": "user-rejected"})
    (event,) = printed("events", "event:pre_tool")
    assert printed("why", event["id"])[0]["headline"] == headline


@pytest.mark.parametrize(("source", "has_note"), [("resume", True), ("startup", False)])
def test_why_doubts_the_context_of_a_resumed_gemini_session(call, source, has_note):
    recorder, reply = Recorder(call.home, "gemini"), json.dumps(specific("SessionStart", additionalContext="Note"))
    seen = recorder.run({"session_id": "s", "hook_event_name": "SessionStart", "source": source}, "echo", stdout=reply)
    recorder.store()
    (part,) = printed("why", seen.id)[0]["output"]
    assert (part["audience"], "history may replace it" in (part["note"] or "")) == ("model", has_note)
