"""`hookwhy test`: reading a file of cases, running them, and reporting."""

import json
import os
import shlex
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from hookwhy import agents
from hookwhy.replay import firing
from tests.support.processes import HOOKWHY

GUARD = "if grep -q 'push --force'; then echo 'No Force Push here' >&2; exit 2; fi"
CASES = """
- name: force push is refused
  event: PreToolUse
  tool: Bash
  input: {command: git push --force}
  expect: {effect: blocked, reason: force push}
- name: a plain push goes ahead
  event: pre_tool
  input: git push
  expect: proceeded
"""


def reply(**fields):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': {'hookEventName': 'PreToolUse', **fields}}))}"


def test_cases_pass_with_no_agent_and_no_history(run, settings, cases, home):
    settings(("Bash", {"command": GUARD}))
    cases(CASES)
    lines = run("test").stdout.splitlines()
    assert lines[0].startswith("✓ force push is refused  blocked") and lines[-1].startswith("2 passed in ")
    first, _ = run("test", "--json").rows
    assert (first["name"], first["passed"], first["fault"]) == ("force push is refused", True, None)
    assert first["expected"] == {"effect": "blocked", "reason": "force push"}
    assert (first["actual"]["effect"], first["actual"]["reason"]) == ("blocked", "No Force Push here")
    assert not home.database.exists()


def test_a_matcher_that_misses_fails_the_case_and_is_named(run, settings, cases):
    settings(("bash", {"command": GUARD}))
    cases(CASES)
    shown = run("test", code=1).stdout
    assert "Expected blocked, but the effect is proceeded." in shown and "does not match Bash" in shown
    assert "hookwhy-tests.yaml:3" in shown and "1 failed, 1 passed" in shown


def test_a_failure_gives_the_command_that_runs_the_same_input(run, settings, cases):
    settings(GUARD.replace("exit 2", "exit 1"))
    cases(CASES)
    shown = run("test", "-k", "FORCE", code=1).stdout
    (command,) = [shlex.split(line) for line in shown.splitlines() if line.strip().startswith("hookwhy try")]
    assert "failed open" in shown and command.pop() == "--trace"
    assert run(*command[1:], "--json").rows[0]["hooks"][0]["stderr"] == "No Force Push here\n"


@pytest.mark.parametrize(
    ("crash", "ending"),
    [
        ("no-such-program", "exited 127"),
        ("python3 -c 'import no_such_module'", "exited 1"),
        ("kill -9 $$", "was killed by SIGKILL"),
        ("sleep 9", "timed out"),
    ],
)
def test_a_crash_fails_a_case_that_has_the_expected_effect(run, settings, cases, crash, ending):
    settings(("", {"command": crash, "timeout": 0.2 if "sleep" in crash else 60}))
    cases(CASES)
    (result,) = run("test", "-k", "plain", "--json", code=1).rows
    assert result["actual"]["effect"] == "proceeded" and result["failures"][0].endswith(f"failed: it {ending}.")


@pytest.mark.parametrize("printed", ['{"decision": "deny"}', '{"decision": "block",}'])
def test_an_invalid_reply_fails_a_case_and_is_not_called_a_crash(run, settings, cases, printed):
    settings(("", {"command": f"echo '{printed}'"}))
    cases(CASES)
    (result,) = run("test", "-k", "plain", "--json", code=1).rows
    assert result["failures"][0].endswith("exited 0 without a valid reply.")


@pytest.mark.parametrize(
    ("expect", "passed"),
    [
        ("{context: USE MAKE}", True),
        ("{context: cmake}", False),
        ("{updated_input: {command: make}}", True),
        ("{updated_input: {command: mak}}", False),
        ("{updated_input: MAK}", True),
        ("{effect: [asked, allowed]}", True),
        ("{effect: allowed, reason: why}", False),
    ],
)
def test_each_expectation(run, settings, cases, expect, passed):
    settings(reply(permissionDecision="allow", updatedInput={"command": "make"}, additionalContext="Use make"))
    cases(f"- {{event: pre_tool, expect: {expect}}}")
    assert run("test", "--json", code=int(not passed)).rows[0]["passed"] is passed


def test_set_and_paths_reach_the_hook(run, cases, project):
    cases("""
        - event: pre_tool
          tool: write
          input: {file_path: .env, content: no}
          set: {permission_mode: plan, cwd: <project>/sub}
          command: cat >seen
          expect: proceeded
        """)
    run("test")
    seen = json.loads((project / "seen").read_text())
    assert seen["tool_input"] == {"file_path": f"{project}/.env", "content": "no"}
    assert (seen["tool_name"], seen["permission_mode"], seen["cwd"]) == ("Write", "plan", f"{project}/sub")


def test_one_case_runs_on_every_agent(run, cases):
    cases(
        "- {event: pre_tool, input: git push, command: sh -c 'echo no >&2; exit 2', expect: blocked}",
        agent=json.dumps(list(agents.names())),
    )
    assert [row["agent"] for row in run("test", "--json").rows] == list(agents.names())


@pytest.mark.parametrize(("agent", "file"), [("gemini", ".gemini/settings.json"), ("codex", ".codex/hooks.json")])
def test_a_fresh_checkout_needs_no_trust_or_approval(run, cases, project, agent, file):
    event = {"gemini": "BeforeTool", "codex": "PreToolUse"}[agent]
    (project / file).parent.mkdir()
    (project / file).write_text(json.dumps({"hooks": {event: [{"hooks": [{"type": "command", "command": GUARD}]}]}}))
    cases(CASES, agent)
    assert [row["actual"]["effect"] for row in run("test", "--json").rows] == ["blocked", "proceeded"]


def test_the_file_is_found_from_a_subfolder_and_read_however_it_was_saved(run, settings, cases, project, monkeypatch):
    settings(GUARD)
    file = cases(CASES)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert len(run("test", "--json").rows) == 2


def test_the_effects_on_several_agents_stand_side_by_side(run, settings, cases):
    settings(GUARD)
    cases(
        """
        - {name: push, event: pre_tool, input: git push --force, expect: blocked}
        - {name: own, agent: gemini, event: pre_tool, command: exit 0, expect: proceeded}
        """,
        agent="[claude, gemini]",
    )
    assert run("test", code=1).stdout.splitlines()[:3] == [
        "CASE  claude                gemini",
        "push  ✓ blocked             ✗ proceeded, no hook",
        "own   -                     ✓ proceeded",
    ]
    rows = [line.split() for line in run("test", "--faults", "-k", "push", code=1).stdout.splitlines()]
    assert ["…", "C", "locale", "✓", "blocked", "-"] in rows


def test_no_case_is_a_failure(run, cases):
    assert "there is no hookwhy-tests.yaml here" in run("test", code=1).said
    cases(CASES)
    assert "none has `pull` in its name" in run("test", "-k", "pull", code=1).said


def test_junit(run, settings, cases, project):
    settings(r"printf '\033[31m<&\001' >&2; exit 2")
    cases(CASES)
    run("test", "--junit", "out/results.xml", code=1)
    root = ElementTree.parse(project / "out/results.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("2", "2")
    assert root.find("*/testcase").get("name") == "force push is refused"
    assert root.findall(".//failure")[1].get("message") == "Expected proceeded, but the effect is blocked."


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("claude", "claud", 1, "Did you mean `claude`?"),
        ("claude", "claude, gemini", 1, "Write a list as `[claude, gemini]`."),
        ("PreToolUse", "BeforeModel", 4, "Give this case its own `agent`."),
        ("cases:", "case:", 2, "Did you mean `cases`?"),
        ("PreToolUse", "PreToolUs", 4, "Did you mean `PreToolUse`?"),
        ("Bash", "BASH", 5, "Did you mean `Bash`?"),
        ("{command:", "{cmd:", 6, "Did you mean `command`?"),
        ("{command:", "{more, command:", 6, "Quote text that has a comma."),
        ("{command:", "{comand:", 6, "Did you mean `command`?"),
        ("--force}", "--force", 6, "not valid YAML"),
        ("expect: {", "expects: {", 7, "Did you mean `expect`?"),
        ("blocked", "denied", 7, "Did you mean `blocked`?"),
        ("reason:", "reasons:", 7, "Did you mean `reason`?"),
        ("pre_tool", "pre-tool", 9, "Did you mean `pre_tool`?"),
        ("    expect: proceeded\n", "", 8, "has no `expect`"),
        ("    tool", "\ttool", 5, "Indent with spaces."),
    ],
)
def test_a_mistake_gets_its_line_and_the_nearest_word(run, settings, cases, project, old, new, line, said):
    settings("touch ran")
    file = cases(CASES)
    file.write_text(file.read_text().replace(old, new))
    message = run("test", code=2).said
    assert f"hookwhy-tests.yaml:{line}: " in message and said in message and not (project / "ran").exists()


@pytest.mark.parametrize("last", [0, 1])
def test_of_two_rewrites_the_last_to_end_counts(run, settings, cases, monkeypatch, last):
    replies, fire = [reply(updatedInput={"command": f"touch {number}"}) for number in range(2)], firing.fire

    def timed(invocation, entry, launch):
        return replace(fire(invocation, entry, launch), ended_at=1_000_000 * (entry.command == replies[last]))

    monkeypatch.setattr(firing, "fire", timed)
    settings(*(("Bash", {"command": each}) for each in replies))
    cases("- {event: pre_tool, input: ls, expect: proceeded}")
    assert run("test", "--json").rows[0]["actual"]["updated_input"] == {"command": f"touch {last}"}


def test_an_accent_matches_in_either_unicode_form(run, cases):
    cases("- {event: pre_tool, command: 'echo caf\u00e9 >&2; exit 2', expect: {reason: cafe\u0301}}")
    run("test")


def test_accents_in_cases_commands_and_paths_work_under_an_ascii_locale(settings, script, cases, project):
    script("gardé.sh", 'grep -q café && echo "refusé${PYTHONUTF8}" >&2 && exit 2')
    settings("./gardé.sh")
    cases("- {name: café, event: pre_tool, input: echo café, expect: {effect: blocked, reason: refusé0}}")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([HOOKWHY, "test", "-k", "café", "--junit", "é.xml"], env=env, capture_output=True)
    assert done.returncode == 0 and "✓ café".encode() in done.stdout, done.stdout + done.stderr
    assert "café".encode() in (project / "é.xml").read_bytes()


@pytest.mark.parametrize(("command", "code"), [("./guard.sh", 1), ('"$CLAUDE_PROJECT_DIR"/guard.sh', 0)])
def test_hooks_start_in_the_folder_that_a_case_sets(run, settings, script, cases, project, command, code):
    script("guard.sh", GUARD)
    settings(command)
    cases("- {event: pre_tool, input: git push --force, set: {cwd: <project>/web}, expect: blocked}")
    assert "web does not exist" in run("test").said
    (project / "web").mkdir()
    assert "does not exist, so" not in run("test", code=code).said
