"""OpenCode's recorded plugin calls, through the relay's reader and the real store; and its settings."""

import copy
import os
import re
from datetime import UTC, datetime
from itertools import count

import pytest

from hookwhy import agents
from hookwhy.agents.opencode.messages import MessageReader
from hookwhy.capture.recorder import InProcessRecorder
from hookwhy.util.text import now
from tests.support.attaching import snapshot
from tests.support.hook_files import here, issues, load, working, write
from tests.support.recording import collector_held
from tests.support.stage import diagnosed, invoke, printed
from tests.support.startups import everything_on_disk
from tests.support.verdicts import recorded_payload

AGENT = agents.get("opencode")
BEFORE, AFTER = "tool.execute.before", "tool.execute.after"
FIRST, LAST = (f"file:///launcher/hookwhy-witness-{side}.js" for side in ("first", "last"))
GUARDS = ["file:///plugins/guard.js", "audit@2"]


class Plugin:
    """Sends what `plugin.js` makes of each recorded call. Every call is the first of the recording."""

    def __init__(self, home):
        self.reader = MessageReader(InProcessRecorder(home, AGENT.tap, os.getpid(), os.getcwd()), os.getcwd())
        self.clock = count(now() // 1000 - 300, 10)

    def send(self, name, side="last", **fields):
        at = next(self.clock)
        self.reader.read({"name": name, "side": side, "at": at, "clock": at, **fields})

    def start(self, plugins=(FIRST, *GUARDS, LAST), headless=True):
        self.send("config", plugins=list(plugins), headless=headless)
        self.event("session.created")
        for side in ("first", "last"):
            self.send("chat.message", side, **recorded_payload("opencode", "chat.message"))
        return self

    def before(self, side, **changes):
        call = recorded_payload("opencode", BEFORE)
        self.send(BEFORE, side, **({"input": call["input"], "args": call["output"]["args"]} | changes))

    def passes(self, **changes):
        self.before("first")
        self.before("last", **changes)

    def after(self, side, added=""):
        call = recorded_payload("opencode", AFTER)
        call["output"]["output"] += added
        self.send(AFTER, side, **call)

    def event(self, name, **changes):
        self.send(name, **(_properties(name) | changes))

    def part(self, name, **state):
        part = copy.deepcopy(_properties(f"message.part.updated-{name}")["part"])
        self.send(part["type"], part=part | ({"callID": "call_1", "state": part["state"] | state} if state else {}))

    def fails(self, error):
        self.part("tool-error", error=error)


def _properties(name):
    return recorded_payload("opencode", f"event-{name}")["input"]["event"]["properties"]


@pytest.fixture
def plugin(home):
    with collector_held(home):
        yield Plugin(home)


def call():
    (event,) = printed("events", "event:pre_tool")
    return event["effect"], event["decided_by"]


def test_a_session_has_its_events_and_tokens(plugin):
    plugin.start().passes()
    for side in ("first", "last"):
        plugin.after(side, "Lint: 2 warnings" * (side == "last"))
    for name in ("tool-completed", "step-finish", "step-finish"):
        plugin.part(name)
    for _ in range(2):
        plugin.event("session.idle")
    plugin.send("dispose")
    kinds = ["session_start", "prompt", "pre_tool", "post_tool", "post_model", "post_model", "stop", "session_end"]
    assert [event["kind"] for event in printed("events")] == kinds
    (session,) = printed("sessions")
    assert (session["state"], session["tokens"], session["agent_version"]) == ("ended", 2480, "1.19.5")
    runs = [(run["command"], run["duration_ms"], run["model_saw"]) for run in printed("log")]
    assert runs == [("(plugins: guard.js, audit@2)", 10, seen) for seen in (None, "Lint: 2 warnings")]


@pytest.mark.parametrize(
    ("error", "cause"), [("Not on main", "decision"), ("undefined is not an object (evaluating 'a.b')", "error")]
)
def test_a_throw_is_a_block_that_no_single_plugin_is_blamed_for(plugin, project, error, cause):
    write(project / ".opencode/plugins/guard.js", "")
    plugin.start().before("first")
    plugin.fails(error)
    (run,) = printed("log")
    assert (call(), run["reason"], run["cause"], run["model_saw"]) == (("blocked", "hook"), error, cause, error)
    said = " ".join(invoke("why", run["id"]).stdout.split())
    assert "cannot tell which plugin" in said and "`guard.js`" not in said and "--trace" not in said
    assert "threw" in said and not re.search(r"exit(ed)? 2", said + invoke("log").stdout + invoke("export").stdout)
    assert [(hook["command"], hook["blocks"]) for hook in printed("hooks")] == [(run["command"], 1)]
    assert "only OpenCode can run" in printed("replay", run["id"])[0]["skip_reason"]


@pytest.mark.parametrize("age_ms", [1, 60_000])
def test_a_plugin_that_did_not_load(plugin, user_home, age_ms):
    plugin.send("config", plugins=[FIRST, *GUARDS, "file:///b.js", LAST])
    when = datetime.fromtimestamp((next(plugin.clock) - 10 - age_ms) / 1000, UTC).isoformat()
    line = f'timestamp={when} level=ERROR run=1 message="failed to load plugin" path=%s error="no \\"key\\""\n'
    write(user_home / ".local/share/opencode/log/opencode.log", line % "audit@2" + line % "of-another-project")
    plugin.send("plugin.failed", plugin=GUARDS[0], error="ResolveMessage: Cannot find package 'zorb' imported from /a")
    plugin.event("session.created")
    plugin.passes()
    runs = {run["command"]: run for run in printed("log")}
    others = ["(plugins: audit@2)", "(plugins: b.js)"] if age_ms == 1 else ["(plugins: audit@2, b.js)"]
    assert sorted(runs) == [*others, "(plugins: guard.js)"]
    said = " ".join(invoke("why", runs["(plugins: guard.js)"]["id"]).stdout.split())
    assert "as it was loaded" in said and "`zorb` is not installed" in said and "cannot tell" not in said


@pytest.mark.parametrize(
    ("hooks", "found"), [("tool: { execute: { after() {} } }", 1), ('"tool.execute.after"() {}', 0)]
)
def test_a_hook_whose_name_is_written_as_nested_objects(project, hooks, found):
    write(project / ".opencode/plugins/a.js", f"export const A = async () => ({{ {hooks} }})\n")
    assert [each.fix for each in load("opencode").issues] == ['Write one key, "tool.execute.after".'] * found


def test_a_tools_own_failure_is_no_block(plugin):
    plugin.start().passes()
    plugin.fails("File not found")
    assert (call(), printed("events")[-1]["event"]) == (("proceeded", None), "tool.error")


def test_a_throw_after_the_tool_is_feedback(plugin):
    plugin.start().passes()
    plugin.after("first")
    plugin.fails("Too late")
    assert [run["effect"] for run in printed("log")] == ["proceeded", "feedback"]


@pytest.mark.parametrize("key", ["args", "assigned"])
def test_only_a_changed_field_is_a_rewrite(plugin, key):
    plugin.start().passes(**{key: {"command": "true"}})
    (run,) = printed("log")
    expected = ({"command": "true"}, []) if key == "args" else (None, ["wrong-reply-shape"])
    assert (run["updated_input"], [each["code"] for each in run["findings"]]) == expected


@pytest.mark.parametrize(("headless", "decider"), [(True, "rule"), (False, "user")])
def test_a_rejected_permission_is_not_a_plugins_doing(plugin, headless, decider):
    plugin.start(headless=headless).passes()
    plugin.event("permission.asked", tool={"callID": "call_1"})
    assert printed("sessions", "is:waiting")
    plugin.fails("The user rejected permission to use this specific tool call.")
    assert (call(), [run["effect"] for run in printed("log")]) == (("blocked", decider), ["proceeded"])


def test_a_resumed_session_goes_on_from_its_earlier_tokens(plugin):
    plugin.send("chat.message", **recorded_payload("opencode", "chat.message"))
    for earlier in (5000, 6240):
        plugin.send("session.updated", info=_properties("session.created")["info"] | {"tokens": {"input": earlier}})
        plugin.part("step-finish")
    assert (printed("events")[0]["event"], printed("sessions")[0]["tokens"]) == ("session.resumed", 7480)


def test_a_plugin_ahead_of_the_recorder_can_still_be_seen_to_refuse(plugin):
    plugin.start([*GUARDS, FIRST, LAST]).fails("Not on main")
    assert (call(), printed("log")[0]["reason"]) == (("blocked", "hook"), "Not on main")


def test_with_a_plugin_behind_the_recorder_a_failure_is_unknown(plugin):
    plugin.start([FIRST, LAST, *GUARDS]).passes()
    plugin.fails("Not on main")
    assert call() == ("unknown", None)


def test_metadata_mode_keeps_the_block_and_no_text(plugin, home):
    home.config.write_text('capture = "metadata"')
    plugin.start().before("first", args={"command": "zanzibar"})
    plugin.fails("No zanzibar")
    assert b"zanzibar" not in everything_on_disk(home.root)
    assert call() == ("blocked", "hook")


def test_plugins_are_listed_in_the_order_of_loading(project, user_home):
    write(user_home / ".config/opencode/config.json", {"plugin": ["replaced"]})
    write(user_home / ".config/opencode/opencode.jsonc", '{"plugin": ["mine", ["tuned", {}],], // note\n}')
    write(user_home / ".config/opencode/plugins/a.ts", "")
    write(project / "opencode.json", {"plugin": ["ours", FIRST]})
    write(project / ".opencode/plugin/b.js", "")
    assert working(load("opencode")) == ["mine", "tuned", "ours", "a.ts", "b.js"]
    assert diagnosed() == []
    write(project / "opencode.json", '{"plugin": [')
    assert issues(load("opencode")) == [("unreadable", "opencode.json", 0)]


@pytest.mark.parametrize(
    ("entry", "codes"),
    [
        ({"type": "local", "command": ["sh", "-c", "{env:SCRIPT}"]}, []),
        ({"type": "local", "command": "sh"}, ["bad_entry"]),
        ({"command": ["sh"]}, ["bad_entry"]),
        ({"type": "local", "command": ["sh"], "env": {"A": "1"}}, ["ignored_key"]),
    ],
)
def test_mcp_entries(project, entry, codes):
    write(project / "opencode.json", {"mcp": {"notes": entry}})
    (server,) = AGENT.load_mcp(here(SCRIPT="serve")).servers
    assert [issue.kind for issue in server.issues] == codes
    assert codes or (server.command, server.args) == ("sh", ("-c", "serve"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *(("opencode.json", text) for text in (None, "", '{"plugin": []}')),
        ("opencode.jsonc", '\ufeff{\r\n\t// mine\r\n\t"plugin": [\r\n\t\t"a", /* b */\r\n\t],\r\n}'),
    ],
)
def test_an_install_surrounds_the_plugins_and_is_undone_exactly(user_home, name, text):
    for folder in (".config/opencode", ".opencode") if text is not None else ():
        write(user_home / folder / name, "").write_bytes(text.encode())
    before, plugins = snapshot(user_home), working(load("opencode"))
    assert invoke("install", "opencode", "--yes").exit_code == 0
    attached = snapshot(user_home)
    first, last = (next((user_home / each).glob("*.json*")).read_text() for each in (".config/opencode", ".opencode"))
    assert "witness-first" in first.partition('"a"')[0] and "witness-last" in last.rpartition('"a"')[2]
    assert (working(load("opencode")), invoke("status").exit_code) == (plugins, 0)
    invoke("install", "opencode", "--user", "--yes")
    assert snapshot(user_home) == attached
    invoke("uninstall", "opencode", "--yes")
    assert snapshot(user_home) == before


def test_run_keeps_the_users_own_overlay(home):
    own = {"OPENCODE_CONFIG_CONTENT": '{"model": "m", "plugin": ["mine"]}', "OPENCODE_CONFIG": "/mine.json"}
    prepared = AGENT.prepare_run(["opencode"], here(**os.environ | own), home)
    assert "OPENCODE_CONFIG" not in prepared.env and "rewrites" in prepared.notes[0]
    assert prepared.env["OPENCODE_CONFIG_CONTENT"].startswith('{"model": "m", "plugin": ["mine", "file://')
