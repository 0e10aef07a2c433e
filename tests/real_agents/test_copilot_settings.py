"""Which hooks the real Copilot CLI loads, and which of a handler's commands it runs, against hookwhy's reading."""

import json

import pytest

from hookwhy import agents
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.model.hooks import AgentContext, EventInfo, Kind

COPILOT = agents.get("copilot")
MARK, WRONG = {"command": "MARK"}, "touch ~/ran-wrong"
HANDLERS = {
    "plain": MARK,
    "linux": {"linux": "MARK"},
    "linux_first": {"linux": "MARK", "bash": WRONG, "command": WRONG, "osx": WRONG},
    "linux_and_powershell": {"linux": "MARK", "powershell": WRONG},
    "fallback": MARK | {"osx": WRONG, "windows": WRONG},
    "only_windows": {"windows": "MARK"},
    "null_powershell": MARK | {"powershell": None},
    "null_cwd": MARK | {"cwd": None},
    "text_args": MARK | {"args": "x"},
    "exec_too": MARK | {"exec": "true"},
    "empty_matcher": MARK | {"matcher": ""},
    "list_matcher": MARK | {"matcher": ["bash"]},
    "empty_group_matcher": {"matcher": "", "hooks": [MARK]},
    "list_group_matcher": {"matcher": ["view"], "hooks": [MARK]},
    "own_matcher": {"matcher": "view", "hooks": [MARK | {"matcher": "bash"}]},
    "own_other_matcher": {"matcher": "bash", "hooks": [MARK | {"matcher": "view"}]},
    "agent": {"hooks": [{"type": "agent", "prompt": "Is it safe?"}]},
}


def marked(name, value):
    return json.dumps(value).replace("MARK", f"touch ~/ran-{name}")


def compare(rig, events, *calls, args=()):
    context = AgentContext(str(rig.project), rig.env | {SOURCES_VARIABLE: json.dumps(args)})
    entries = [each for each in COPILOT.load_config(context).entries if not each.off]
    expected = {each.command for each in entries if any(COPILOT.selects(each, event) for event in events)}
    rig.run(*calls, args=args)
    assert expected and {f"touch ~/{path.name}" for path in rig.home.glob("ran-*")} == expected


@pytest.mark.parametrize("source", ["file", "plugin"])
def test_handlers(make_rig, source):
    rig, args = make_rig("copilot"), []
    for event in ("PostToolUse", "Stop"):
        for kind, handler in HANDLERS.items():
            name = f"{event}_{kind}"
            hooks = {event: [json.loads(marked(name, handler))], "sessionEnd": [{"bash": f"touch ~/ran-{name}_other"}]}
            if source == "file":
                rig.write(rig.config / "hooks" / f"{name}.json", {"hooks": hooks})
            else:
                rig.write(f"{name}/plugin.json", {"name": name.lower().replace("_", "-")})
                rig.write(f"{name}/hooks.json", {"hooks": hooks})
                args += ["--plugin-dir", str(rig.project / name)]
    events = [EventInfo("PostToolUse", Kind.POST_TOOL, subject="bash"), EventInfo("Stop"), EventInfo("sessionEnd")]
    compare(rig, events, "true", args=args)


def test_files(make_rig):
    rig, hooks = make_rig("copilot"), {"hooks": {"sessionEnd": [MARK]}}
    files = {
        "plain": hooks,
        ".hidden": hooks,
        ".folder/inside": hooks,
        "a/b/c/d/e/f/deep": hooks,
        "null_version": hooks | {"version": None},
        "text_switch": hooks | {"disableAllHooks": "false"},
        "failure": {"hooks": {"postToolUseFailure": [MARK | {"matcher": "bash"}]}},
    }
    for name, value in files.items():
        rig.write(rig.config / "hooks" / f"{name}.json", marked(name.rpartition("/")[2], value))
    events = [EventInfo("sessionEnd"), EventInfo("postToolUseFailure", Kind.POST_TOOL, subject="view")]
    compare(rig, events, ("view", {"path": str(rig.project / "gone")}))


def test_the_command_for_this_system_is_the_one_recorded(make_rig):
    rig = make_rig("copilot")
    file = rig.write(rig.settings, marked("it", {"hooks": {"preToolUse": [HANDLERS["linux_first"]]}}))
    before = file.read_text()
    rig.hookwhy("install", "copilot", "--user", "--yes")
    rig.run("true")
    assert [run["command"] for run in rig.rows("log")] == ["touch ~/ran-it"]
    rig.hookwhy("uninstall", "copilot", "--user", "--yes")
    assert file.read_text() == before
