"""The closed sets that are declared for an agent are the real program's."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hookwhy import agents
from tests.real_agents.rig import executable, on

CLAUDE = agents.get("claude")
SETS = CLAUDE.closed_sets


@pytest.fixture
def claude(make_rig):
    return make_rig("claude")


def test_keys_and_events_are_those_of_the_settings_schema(claude):
    schema = json.loads(claude.execute([executable("claude"), "--settings-schema"]).stdout)["properties"]
    group = schema["hooks"]["additionalProperties"]["items"]["properties"]
    handlers = [each["properties"] for each in group["hooks"]["items"]["anyOf"]]
    assert (set(schema), set(group)) == (SETS.settings_keys, SETS.group_keys)
    assert set(schema["hooks"]["propertyNames"]["enum"]) == set(CLAUDE.events)
    public = {kind: keys - {"rewakeMessage", "rewakeSummary"} for kind, keys in SETS.handler_keys.items()}
    assert {each["type"]["const"]: set(each) for each in handlers} == public


def test_tool_inputs_handler_types_and_where_plain_text_goes(claude):
    def hooks(event):
        asked = [{"hooks": [{"type": "prompt", "prompt": f"MK_PROMPT_{event}."}]}]
        return [*asked, *on(f"cat >/dev/null; touch {event}; echo MK_TEXT_{event}.")]

    events = ("SessionStart", "PostToolUse", "PreCompact", "PostCompact", "SessionEnd")
    claude.set_hooks({event: hooks(event) for event in events} | {"Stop": on("touch Stop", **{"if": "Bash(*)"})})
    requests = list(claude.run("touch a").model_requests)
    for prompt in ("/compact", "Go on"):
        claude.args = ["-p", prompt, "--continue"]
        requests += claude.run().model_requests
    sent = "".join(requests)
    assert {event for event in (*events, "Stop") if (claude.project / event).exists()} == set(events)
    asked = {event for event in events if rf"MK_PROMPT_{event}.\n\nARGUMENTS" in sent}
    assert asked == set(events) - SETS.unusable_types.keys()
    assert not any(json.loads(each).get("tools") for each in requests if "MK_PROMPT_PostToolUse." in each)
    reaching = {event for event in events if f"MK_TEXT_{event}." in sent}
    assert reaching == {"SessionStart", *SETS.reads_stdout.intersection(events)}
    for tool in next(filter(None, (json.loads(each).get("tools") for each in requests))):
        if tool["name"] in SETS.tool_inputs:
            assert set(tool["input_schema"]["properties"]) <= SETS.tool_inputs[tool["name"]]


def test_http_hooks_are_not_called_at_the_start_of_a_session(claude):
    called = set()

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            called.add(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["hook_event_name"])
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        group = [{"hooks": [{"type": "http", "url": f"http://127.0.0.1:{server.server_port}/"}]}]
        claude.set_hooks(dict.fromkeys(events := ("Setup", "SessionStart", "Stop"), group))
        claude.run(args=["--init"])
        server.shutdown()
    assert called == {event for event in events if "http" not in SETS.unusable_types.get(event, ())}


def test_copilot_runs_a_hook_as_if_its_unknown_keys_were_not_there(make_rig):
    rig = make_rig("copilot")
    rig.env["GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS"] = "true"
    unknown = {"timeoutSeconds": 0.01, "workingDirectory": ".github", "environment": {"MARK": "set"}, "async": True}
    hook = {"type": "command", "bash": 'sleep 0.1; touch "ran$MARK"; exit 2'} | unknown
    rig.write(".github/hooks/guard.json", {"version": 1, "hooks": {"preToolUse": [hook]}})
    rig.run("touch forbidden")
    assert [(rig.project / name).exists() for name in ("ran", "forbidden")] == [True, False]


def test_copilots_tool_inputs(make_rig):
    declared = agents.get("copilot").closed_sets.tool_inputs
    tools = json.loads(make_rig("copilot").run("true").model_requests[0])["tools"]
    offered = {each["function"]["name"]: set(each["function"]["parameters"]["properties"]) for each in tools}
    assert {name: offered[name] for name in declared} == declared
