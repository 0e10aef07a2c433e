import json
from pathlib import Path

import pytest

from hookwhy import agents
from hookwhy.model.hooks import Cause, Effect, EventInfo, Kind, ReplyIssueKind
from hookwhy.privacy.reduce import reduce_payload
from tests.support.hook_files import here, load, on, working, write
from tests.support.processes import RECORDINGS, hookwhy
from tests.support.recording import Recorder
from tests.support.stage import diagnosed, invoke, printed
from tests.support.verdicts import judge, recorded_payload, resolve, specific
from tests.support.world import NOW

COPILOT = agents.get("copilot")
PAYLOADS = sorted(path.stem for path in (RECORDINGS / "copilot" / "payloads").iterdir())
DENY = {"permissionDecision": "deny", "permissionDecisionReason": "no"}
GUARD = f"grep -q 'rm -rf' && echo '{json.dumps(DENY)}'"
BLOCK = {"decision": "block", "reason": "no"}


@pytest.mark.parametrize("name", PAYLOADS)
def test_a_recorded_payload_is_known_by_its_keys_even_without_its_text(name):
    payload = recorded_payload("copilot", name)
    for each in (payload, reduce_payload(payload, 1)):
        info = COPILOT.read_event(each, {})
        assert COPILOT.main_name(info.name) == COPILOT.main_name(name.partition("-")[0])
        assert info.session_id == payload.get("parentAgentId", payload.get("parent_agent_id", info.session_id))
        assert agents.get("claude").sender(each, {}) == "copilot"


@pytest.mark.parametrize(
    ("own", "pascal"),
    [
        ("preToolUse-subagent", "PreToolUse-subagent"),
        ("postToolUse-create", "PostToolUse-Write"),
        ("postToolUseFailure", "PostToolUseFailure"),
        ("agentStop", "Stop"),
        ("sessionStart", "SessionStart"),
        ("permissionRequest", "PermissionRequest"),
    ],
)
def test_the_two_styles_are_one_event(own, pascal):
    one, other = recorded_payload("copilot", own), recorded_payload("copilot", f"{pascal}-pascal")
    assert COPILOT.respell(one, pascal.partition("-")[0]) == other
    assert COPILOT.respell(other, own.partition("-")[0]) == one
    first, second = COPILOT.read_event(one, {}), COPILOT.read_event(other, {})
    assert (first.key, first.tool, first.summary) == (second.key, second.tool, second.summary)


@pytest.mark.parametrize(
    ("event", "answer", "issue"),
    [
        ("preToolUse", {"stdout": specific("PreToolUse", **DENY)}, ReplyIssueKind.WRONG_SHAPE),
        ("PreToolUse", {"stdout": specific("PreToolUse", **DENY)}, None),
        ("PreToolUse", {"stdout": BLOCK}, ReplyIssueKind.WRONG_SHAPE),
        ("PreToolUse", {"stderr": "no", "code": 2}, ReplyIssueKind.WRONG_STREAM),
        ("Stop", {"stderr": "tests fail", "code": 2}, ReplyIssueKind.EXIT_CODE),
        ("Stop", {"stdout": {"decision": "block"}}, ReplyIssueKind.NO_REASON),
        ("Stop", {"stdout": BLOCK}, None),
        ("SessionStart", {"stdout": specific("SessionStart", additionalContext="x")}, ReplyIssueKind.WRONG_SHAPE),
        ("SessionStart", {"stdout": {"additionalContext": "x"}}, None),
    ],
)
def test_an_answer_that_suits_claude_code_is_explained(event, answer, issue):
    assert [each.kind for each in judge("copilot", event, **answer).issues] == [issue] * bool(issue)


@pytest.mark.parametrize(("code", "reason"), [(0, "no"), (2, None)])
def test_exit_2_loses_a_reason_in_claude_codes_shape(code, reason):
    verdict = judge("copilot", "PreToolUse", specific("PreToolUse", **DENY), code=code)
    assert (verdict.effect, verdict.reason) == (Effect.BLOCKED, reason)


def test_a_crash_denies_the_call_as_an_error():
    assert judge("copilot", "preToolUse", stderr="jq: command not found", code=127).cause is Cause.ERROR
    assert judge("copilot", "preToolUse", DENY).cause is Cause.DECISION


@pytest.mark.parametrize(
    ("event", "replies", "effect"),
    [
        ("agentStop", [BLOCK, {"decision": "allow"}], Effect.PROCEEDED),
        ("agentStop", [BLOCK, {}], Effect.BLOCKED),
        ("permissionRequest", [{"behavior": "deny"}, {"behavior": "allow"}], Effect.ALLOWED),
        ("permissionRequest", [{"behavior": "allow"}, {"behavior": "deny"}], Effect.BLOCKED),
        ("preToolUse", [{"permissionDecision": "allow"}, DENY], Effect.BLOCKED),
    ],
)
def test_several_hooks(event, replies, effect):
    assert resolve("copilot", event, replies).effect is effect


@pytest.mark.parametrize(
    ("matcher", "own", "pascal"),
    [("bash", True, True), ("Bash", False, True), ("bas", False, False), ("b.*", True, False), ("*", False, True)],
)
def test_a_matcher_goes_by_the_spelling_of_its_event(matcher, own, pascal):
    assert [COPILOT.matches(matcher, "bash", event) for event in ("preToolUse", "PreToolUse")] == [own, pascal]


def test_hooks_come_from_every_source_in_order(project, user_home):
    user = user_home / ".copilot"
    write(
        user / "hooks/more/a.json", {"hooks": {"preToolUse": [{"bash": "file", "command": "other", "timeoutSec": 5}]}}
    )
    write(user / "settings.json", "// mine\n" + json.dumps({"hooks": {"PreToolUse": on("settings")}}))
    write(project / ".github/hooks/a.json", {"version": 1, "hooks": {"preToolUse": [{"exec": "direct", "args": []}]}})
    write(project / ".claude/settings.json", {"hooks": {"PreToolUse": on("claude", args=["lost"]), "Setup": on("x")}})
    write(user / "kit/hooks.json", {"hooks": {"preToolUse": [{"command": "plugin", "cwd": "bin"}]}})
    write(user / "config.json", {"installedPlugins": [{"name": "kit", "cache_path": f"{user}/kit", "enabled": True}]})
    config = load("copilot")
    assert (working(config), config.issues) == (["file", "settings", "direct", "claude", "plugin"], ())
    assert [(entry.timeout_seconds, entry.args) for entry in config.entries[::3]] == [(5, None), (None, None)]
    assert COPILOT.launch(config.entries[-1], EventInfo(None), here()).cwd == f"{project}/bin"
    assert all(COPILOT.selects(entry, EventInfo("preToolUse", Kind.PRE_TOOL)) for entry in config.entries)


@pytest.mark.parametrize(
    ("file", "bad", "left"),
    [
        (".github/hooks/a.json", {"bash": "x", "timeoutSec": "5"}, ["good"]),
        (".github/hooks/a.json", {"bash": "x", "matcher": ""}, ["good"]),
        (".github/hooks/a.json", "x", ["good"]),
        (".github/hooks/a.json", {"bash": "x", "powershell": None}, ["good"]),
        (".github/hooks/a.json", {"bash": "x", "exec": "x"}, ["good"]),
        (".claude/settings.json", {"matcher": "", "hooks": [{"command": "x"}]}, []),
        (".claude/settings.json", {"windows": "x"}, ["good"]),
        (".claude/settings.json", {"hooks": [{"type": "prompt", "prompt": "Is it safe?"}]}, []),
        (".claude/settings.json", {"hooks": [{"type": "agent", "prompt": "Is it safe?"}]}, []),
    ],
)
def test_a_bad_handler_costs_itself_in_a_hook_file_and_all_in_settings(project, file, bad, left):
    write(project / file, {"hooks": {"PreToolUse": [{"command": "good"}, bad]}})
    config = load("copilot")
    assert (working(config), len(config.issues)) == (left, 1)


@pytest.mark.parametrize(("event", "left"), [("PostToolUse", []), ("Stop", ["x", "good"])])
def test_an_empty_matcher_costs_a_plugin_its_hooks_where_matchers_are_read(user_home, event, left):
    kit = user_home / "kit"
    write(kit / "hooks.json", {"hooks": {event: [{"command": "x", "matcher": ""}], "sessionEnd": [{"bash": "good"}]}})
    installed = [{"name": "kit", "cache_path": str(kit), "enabled": True}]
    write(user_home / ".copilot/config.json", {"installedPlugins": installed})
    assert working(load("copilot")) == left


def test_the_command_for_this_system_comes_first(project):
    hooks = [{"linux": "own", "osx": "own", "bash": "other"}, {"windows": "other", "command": "fallback"}]
    write(project / ".github/hooks/a.json", {"hooks": {"preToolUse": hooks}})
    assert (working(config := load("copilot")), config.issues) == (["own", "fallback"], ())


def test_it_is_not_checked_unasked_in_a_project_for_claude_code(project, user_home):
    write(project / ".claude/settings.json", {"hooks": {"PreToolUse": on("guard")}})
    assert COPILOT not in agents.in_use(here())
    (user_home / ".copilot").mkdir()
    assert COPILOT in agents.in_use(here())


@pytest.mark.parametrize("agent", ["copilot", "qwen"])
def test_install_names_the_project(project, agent):
    assert f" in {project}. Start" in " ".join(invoke("install", agent, "--yes").output.split())


@pytest.mark.parametrize(("code", "is_left_out"), [(1, True), (0, False)])
def test_why_says_that_a_refusal_left_the_later_hooks_out(home, project, code, is_left_out):
    write(project / ".github/hooks/a.json", {"hooks": {"preToolUse": [{"bash": "first"}, {"bash": "second"}]}})
    recorder = Recorder(home, "copilot", start=NOW)
    recorder.run(recorded_payload("copilot", "preToolUse-subagent") | {"cwd": str(project)}, "first", exit_code=code)
    recorder.store()
    said = " ".join(invoke("why", printed("log")[0]["id"]).stdout.split())
    assert "second" in said and ("an earlier hook had decided" in said) is is_left_out


def test_install_names_a_hook_file_that_cannot_be_read(project):
    (file := project / ".github/hooks/guard.json").parent.mkdir(parents=True)
    text = json.dumps({"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "true"}]}})
    for encoding, is_named in (("utf-8", False), ("utf-16", True)):
        file.write_text(text, encoding)
        assert ("guard.json, line 1" in hookwhy("install", "copilot", "--dry-run").stderr) is is_named


@pytest.mark.parametrize(
    ("wrong", "right", "fix"),
    [
        ({"timeoutSec": 5000}, {"timeoutSec": 5}, 'write "timeoutSec": 5.'),
        ({"bash": "jq -r .tool_input >>log"}, {"bash": "jq -r .toolArgs >>log"}, "Read `.toolArgs`."),
        ({"env": {"LOG": "${HOME}/log"}}, {"env": {"LOG": "pa$sword"}}, "export it in the command."),
        ({"args": ["x"]}, {"args": []}, "put the arguments in the command."),
        ({"bash": GUARD}, {"bash": f"{GUARD}; exit 0"}, "End it with `exit 0`."),
    ],
)
def test_doctor_gives_fixes_in_its_terms(project, wrong, right, fix):
    def fixes(handler):
        hooks = {"preToolUse": [{"type": "command", "bash": "true"} | handler]}
        write(project / ".github" / "hooks" / "guard.json", {"version": 1, "hooks": hooks})
        return [each["fix"] for each in diagnosed() if each["code"] not in ("not-attached", "missing-program")]

    assert [each.endswith(fix) for each in fixes(wrong)] == [True]
    assert fixes(right) == []


@pytest.mark.parametrize("file", ["~/.copilot/settings.json", ".github/copilot/settings.json", ".claude/settings.json"])
def test_a_plugin_of_a_marketplace_in_a_folder_runs_in_place(project, file):
    shelf = project.parent / "shelf"
    write(shelf / ".claude-plugin/marketplace.json", {"plugins": [{"name": n, "source": n} for n in ("kit", "other")]})
    hooks = [{"command": "plain"}, {"command": "dot", "cwd": "."}, {"command": "own", "cwd": "${PLUGIN_ROOT}/bin"}]
    for name in ("kit", "other"):
        write(shelf / name / "hooks.json", {"hooks": {"preToolUse": hooks}})
    known = {"shelf": {"source": {"source": "directory", "path": str(shelf)}}}
    write(project / Path(file).expanduser(), {"extraKnownMarketplaces": known, "enabledPlugins": {"kit@shelf": True}})
    folders = [COPILOT.launch(entry, EventInfo(None), here()).cwd for entry in load("copilot").entries]
    assert folders == [f"{shelf}/kit", str(project), f"{shelf}/kit/bin"]
    write(project / ".github/copilot/settings.local.json", {"enabledPlugins": {"kit@shelf": False}})
    assert load("copilot").entries == ()


@pytest.mark.parametrize(("key", "started", "lost"), [("mcpServers", 1, 0), (None, 1, 0), ("servers", 0, 1)])
def test_the_key_for_servers_in_the_projects_file(project, key, started, lost):
    servers = {"notes": {"command": "sh"}}
    write(project / ".mcp.json", {key: servers} if key else servers)
    config = COPILOT.load_mcp(here())
    assert (len(config.servers), len(config.issues)) == (started, lost)


@pytest.mark.parametrize(
    ("words", "trusted", "env", "is_off"),
    [
        (["-p", "Go"], None, {}, True),
        (["--yolo", "--prompt=Go"], "../other", {"COPILOT_ALLOW_ALL": "1"}, True),
        (["-p", "Go"], ".", {}, False),
        (["-p", "Go"], "..", {}, False),
        (["-p", "Go"], None, {"GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true"}, False),
        ([], None, {}, False),
    ],
)
def test_with_a_prompt_a_projects_hooks_need_a_trusted_folder(home, project, user_home, words, trusted, env, is_off):
    for folder in (user_home / ".copilot", project / ".github"):
        write(folder / "hooks" / "guard.json", {"version": 1, "hooks": {"preToolUse": [{"bash": folder.name}]}})
    write(user_home / ".copilot" / "config.json", {"trustedFolders": [str(project / trusted)] if trusted else []})
    sources = COPILOT.prepare_run(["copilot", *words], here(**env), home).env["HOOKWHY_SOURCES"]
    entries = load("copilot", HOOKWHY_SOURCES=sources, **env).entries
    assert {each.command: bool(each.off) for each in entries} == {".copilot": False, ".github": is_off}
