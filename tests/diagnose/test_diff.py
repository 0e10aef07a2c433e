"""`hookwhy diff`, and the change that `why` names when a hook begins to fail."""

import json
import os
from dataclasses import replace

import pytest

from hookwhy.ingest.records.startups import store_startup
from hookwhy.ingest.service.writer import Writer
from hookwhy.model.startup import Handshake, StartupReport, Step
from hookwhy.model.startup_status import settled
from hookwhy.util.text import make_id, now
from tests.replay.conftest import recorder, run, script
from tests.support.hook_files import on, write
from tests.support.recording import Recorder, payload

__all__ = ["recorder", "run", "script"]

GUARD = "./hooks/guard.sh"


def configure(project, timeout=5, matcher="Bash", **settings):
    hooks = [{"matcher": matcher, "hooks": [{"type": "command", "command": GUARD, "timeout": timeout}]}]
    write(project / ".claude/settings.json", {"hooks": {"PreToolUse": hooks}, **settings})


@pytest.fixture
def session(recorder, project, script):
    """Record one run of the guard in a named session, with the files as they are now."""
    script("hooks/guard.sh", 'grep -qf "$(dirname "$0")/rules/banned.txt" && exit 2; exit 0')
    write(project / "hooks/rules/banned.txt", "rm -rf\n")
    configure(project)

    def record(name, call="rm -rf build", store=True, **outcome):
        recorder.at = max(recorder.at, now())
        seen = recorder.run(payload(command=call, session_id=name), GUARD, after_ms=0.01, **outcome)
        if store:
            recorder.store()
        return seen

    return record


def changes(run, *ids):
    return [tuple(row.values()) for row in run("diff", *ids, "--json").rows]


def test_nothing_changed(run, session, project, script):
    session("monday")
    configure(project)  # saved again as it was
    write(project / "hooks/audit.log", "written by the hook\n")
    write(project / "package.json", {"name": "unrelated"})
    session("tuesday", took_ms=30)
    assert changes(run) == []
    assert "no change" in run("diff").stdout


@pytest.mark.parametrize(
    ("kind", "name"), [("script", "hooks/guard.sh"), ("rule_file", "hooks/rules/banned.txt")], ids=str
)
def test_an_edited_file_and_the_call_that_it_let_through(run, session, project, home, kind, name):
    session("monday", exit_code=2)
    write(project / name, (project / name).read_text() + "# a private remark\n")
    session("tuesday")
    edited, effect = changes(run)
    assert edited[:2] == (kind, name) and edited[2] != edited[3] and all(edited)
    assert effect == ("effect", "PreToolUse Bash rm -rf build", "blocked", "proceeded")
    assert f"~ edited  {name}" in run("diff").stdout
    assert not any(b"a private remark" in file.read_bytes() for file in home.root.rglob("*") if file.is_file())


def test_settings_servers_path_and_cost(run, session, project):
    session("monday")
    configure(project, timeout=1, permissions={"deny": ["Bash(git push *)"]})
    write(project / ".mcp.json", {"mcpServers": {"db": {"command": "pg-mcp"}}})
    session("tuesday", took_ms=900, env={"PATH": "/bin"})
    found = changes(run)
    entry = f"{GUARD} · matcher Bash · timeout"
    assert [each if each[0] != "mcp_server" else each[:3] for each in found] == [
        ("hook", "PreToolUse guard.sh", f"{entry} 5.0 s", f"{entry} 1.0 s"),
        ("permission", "Bash(git push *)", None, "deny"),
        ("mcp_server", "db", None),
        ("path", "PATH", os.environ["PATH"], "/bin"),
        ("cost", "PreToolUse guard.sh", "12 ms a run", "900 ms a run"),
    ]
    assert "lost" in (shown := run("diff").stdout) and "/usr/bin" in shown


def test_a_plugin_update_keeps_the_names_of_its_hooks(run, session, user_home, project):
    def install(version, body):
        root = user_home / ".claude/plugins/cache/shop/kit" / version
        write(root / ".claude-plugin/plugin.json", {"name": "kit", "version": version})
        hook = {"type": "command", "command": 'sh "${CLAUDE_PLUGIN_ROOT}/check.sh"'}
        write(root / "hooks/hooks.json", {"hooks": {"Stop": [{"hooks": [hook]}]}})
        write(root / "check.sh", body)
        write(root.parents[3] / "installed_plugins.json", {"plugins": {"kit@shop": [{"installPath": str(root)}]}})

    configure(project, enabledPlugins={"kit@shop": True})
    install("1.0.0", "exit 0\n")
    session("monday")
    install("2.0.0", "exit 1\n")
    session("tuesday")
    plugin, edited = changes(run)
    assert (plugin, edited[:2]) == (("plugin", "kit", "1.0.0", "2.0.0"), ("script", "kit: check.sh"))


def test_an_edit_made_before_the_collector_ran_is_not_hidden(run, session, project, recorder):
    session("monday", store=False)
    while (project / "hooks/guard.sh").stat().st_ctime_ns // 1000 <= recorder.at:
        write(project / "hooks/guard.sh", "exit 0\n")
    session("tuesday")
    assert [each[:3] for each in changes(run)] == [("script", "hooks/guard.sh", "not known")]


def test_which_sessions_are_compared(run, session, recorder):
    assert "no session has been recorded" in run("diff", code=1).said
    first = session("aaaa-first", env={"PATH": "/one"})
    assert "nothing to compare it with" in run("diff", code=1).said
    session("bbbb-second", env={"PATH": "/two"})
    session("cccc-third", env={"PATH": "/three"})
    recorder.run(payload(session_id="elsewhere", cwd="/elsewhere"), env={"PATH": "/other"})
    recorder.store()
    for ids, sides in {
        (): ("/two", "/three"),
        ("aaaa",): ("/one", "/three"),
        ("cccc",): ("/two", "/three"),
        ("bbbb", first.id): ("/two", "/one"),
    }.items():
        assert changes(run, *ids) == [("path", "PATH", *sides)]
    assert "is not a session or a startup" in run("diff", "yesterday", code=1).said


def test_two_startups(run, home, project, session):
    at = now()
    good = StartupReport("db", "subprocess", "mcp_server", at, command=("pg-mcp",), cwd=str(project), alive=False)
    good = replace(good, handshakes=(Handshake(Step.READY, at + 1),), tools=("query", "drop"), server_version="1.0")
    later = replace(good, started_at=at + 9000, tools=("query",), server_version="2.0")
    with Writer(home) as writer, writer.batch() as batch:
        for name, report in (("one", good), ("two", later)):
            store_startup(batch, make_id(name), settled(report))
    assert changes(run, make_id("two")) == [
        ("mcp_tool", "drop", "db", None),
        ("launch", "server version", "1.0", "2.0"),
    ]
    assert "cannot be compared" in run("diff", make_id("one"), session("monday").id, code=1).said


CRASH = {"exit_code": 1, "stderr": "guard.sh: 2: Syntax error: end of file unexpected"}


@pytest.mark.parametrize("later", ["monday", "tuesday"])
def test_why_names_the_change_after_which_a_hook_began_to_fail(run, session, script, later):
    healthy = session("monday")
    script("hooks/guard.sh", "if true; then")
    first, second = session(later, "ls", **CRASH), session(later, "pwd", **CRASH)
    assert "right after a change: hooks/guard.sh was edited" in " ".join(run("why").stdout.replace("`", "").split())
    onset = json.loads(run("why", second.id, "--json").stdout)["onset"]
    assert (onset["last_healthy"], onset["first_failure"]) == (healthy.id, first.id)


def test_why_blames_no_change_that_is_unrelated_or_that_the_failure_predates(run, session, script, project):
    session("monday")
    configure(project, permissions={"deny": ["Read(.env)"]})
    session("tuesday", **CRASH)
    assert "after a change" not in run("why").stdout
    script("hooks/guard.sh", "if true; then")
    session("wednesday", **CRASH)
    assert "onset" not in run("why", "--json").rows[0]


@pytest.mark.parametrize("is_edit", [False, True])
def test_another_entry_of_the_same_script_is_no_earlier_version(run, recorder, project, is_edit):
    def record(command, configured, **outcome):
        write(project / ".claude/settings.json", {"hooks": {"PreToolUse": on(*configured)}})
        recorder.at = max(recorder.at, now())
        recorder.run(payload(), command, after_ms=0.01, **outcome)
        recorder.store()

    both = [f"{GUARD} --paths", f"{GUARD} --secrets"]
    record(both[0], both[:1] if is_edit else both)
    record(both[1], both[1:] if is_edit else both, **CRASH)
    assert ("onset" in run("why", "hook:secrets", "--json").rows[0]) == is_edit


def test_a_variable_in_the_settings_is_listed_without_its_value(run, session, project, home):
    configure(project, env={"DB_PASSWORD": "first-plum", "STRICT": "1", "SAME": "x"})
    session("monday")
    configure(project, env={"DB_PASSWORD": "second-plum", "SAME": "x", "CLAUDE_CODE_SHELL_PREFIX": "/tap"})
    session("tuesday", exit_code=1)
    found = [(kind, name, after is None) for kind, name, _, after in changes(run) if kind != "effect"]
    assert found == [("variable", "DB_PASSWORD", False), ("variable", "STRICT", True)]
    assert "STRICT in the settings' env was removed" in " ".join(run("why").stdout.replace("`", "").split())
    assert not any(b"-plum" in file.read_bytes() for file in home.root.rglob("*") if file.is_file())


def test_a_script_that_is_no_longer_executable(run, session, project):
    session("monday")
    (project / GUARD).chmod(0o644)
    session("tuesday", exit_code=126)
    assert changes(run) == [("mode", "hooks/guard.sh", "executable", "not executable")]
    assert "was made not executable" in " ".join(run("why").stdout.split())


def test_the_folder_that_codex_puts_on_path_at_each_launch_is_no_change(run, home, project):
    recorder = Recorder(home, "codex")
    for name, rest in (("aaaa-one", "/bin"), ("bbbb-two", "/bin"), ("cccc-six", "/usr/bin")):
        recorder.run(payload(session_id=name), env={"PATH": f"/tmp/arg0/codex-arg0{name[:4]}:{rest}"})
    recorder.store()
    assert changes(run, "aaaa", "bbbb") == []
    assert changes(run) == [("path", "PATH", "/bin", "/usr/bin")]


def test_a_refusal_that_another_hook_cancels_is_not_blamed_on_its_own_edit(run, home, project, script):
    recorder = Recorder(home, "qwen")
    allow = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
    for commands in ([GUARD], [GUARD, "true"]):
        script(GUARD, f"echo No >&2; exit 2  # {len(commands)}")
        write(project / ".qwen/settings.json", {"hooks": {"PreToolUse": on(*commands)}})
        recorder.at, sent = max(recorder.at, now()), payload(tool_name="run_shell_command")
        refusal = recorder.run(sent, GUARD, exit_code=2, stderr="No\n", after_ms=0.01)
        for other in commands[1:]:
            recorder.run(sent, other, stdout=allow, after_ms=0.01)
        recorder.store()
    (found,) = run("why", refusal.id, "--json").rows
    assert [each["code"] for each in found["findings"]] == ["reply-overruled"] and "onset" not in found
    assert "A replay runs it alone" in run("replay", refusal.id, "-y").said


@pytest.mark.parametrize("name", [".opencode/plugins/guard.js", "lib/my guard.js"])
def test_an_edit_of_an_opencode_plugin(run, home, project, name):
    recorder, listed = Recorder(home, "opencode"), [(project / name).as_uri()] * name.startswith("lib")
    write(project / "opencode.json", {"plugin": ["audit@2", *listed]})
    for day in ("monday", "tuesday"):
        write(project / name, f"export const Guard = async () => ({{}})  // {day}\n")
        recorder.at = max(recorder.at, now())
        recorder.see({"hook_event_name": "session.created", "session_id": day, "cwd": str(project)}, after_ms=0.01)
        recorder.store()
    assert [each[:2] for each in changes(run)] == [("script", name)]
