"""Hooks that look like a fault and are none, each beside the fault that it looks like. One cause is told once."""

import json
from pathlib import Path

import pytest

from hookwhy.diagnose.wording import hook_name
from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, FILES, HERE, NODE, NODE_INPUT, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
DATA = PYTHON + "data = json.load(sys.stdin)\n"
KEEP = "open('log', 'a').write(data['prompt'] + str(x))\n"
REFUSE = "if (/sudo/.test(data.tool_input.command)) { console.error('Not that'); process.exit(2) }\n"
OPTIONS = "import argparse\nargs = argparse.ArgumentParser().parse_args()\n"
LOG = BASH + 'log() { echo "$*" >&2; }\nmake >/dev/null\n'

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "fallback on the next line": (
        "UserPromptSubmit",
        DATA + "x = (data.get('<>')\n  or data.get('dialog'))\n" + KEEP,
        "chat",
        "session_id",
        "`.chat`",
    ),
    "fallback in a loop": (
        "UserPromptSubmit",
        DATA
        + "def who(d):\n  for key in ('<>', 'dialog'):\n    if d.get(key):\n      return 1\nx = who(data)\n"
        + KEEP,
        "chat",
        "session_id",
        "`.chat`",
    ),
    "asks which event it is": (
        "PreToolUse Bash",
        NODE_INPUT + "if (data.tool_response <> undefined) process.exit(0)\n" + REFUSE,
        "===",
        "!==",
        "`.tool_response`",
    ),
    "serves another agent": (
        "UserPromptSubmit",
        DATA + 'x = 0\nif os.getenv("CLIENT") == "<>":\n  x = data["dialog"]\n' + KEEP,
        "new",
        "gemini",
        "`.dialog`",
    ),
    "an option that is not given": (
        "Stop",
        f"python3 {HERE}/tool.py <>",
        "--report",
        "--quiet",
        "You should commit",
    ),
    "a log": ("PostToolUse", LOG + '[ -n "$A" ] && log "<>"\nexit 0\n', "You must run make", "Stack is $A", "nowhere"),
    "called in an assignment": ("Stop", NODE + "const tidy = () => 0\nmodule.exports = tidy<>\n", "", "()", "no-entry"),
    "a file of its own run": (
        "Stop",
        PYTHON + "p = f'/tmp/n{os.getpid()}'\nif os.path.exists(p):\n  os.<>(p)\n",
        "stat",
        "remove",
        "process id",
    ),
    "a check that is acted on": ("Stop", "python3 -m pytest<>", "", " && touch passed || touch failed", "nowhere"),
    "its own commit": (
        "PostToolUse",
        BASH + "<>\ngit diff --cached --quiet && exit 0\nmake || { echo 'No git commit' >&2; exit 2; }\n",
        "",
        "git add .",
        "after the commit",
    ),
    "only without jq": (
        "Stop",
        BASH + 'set -e\nif <>; then\n  id=$(jq .id a)\nelse\n  id=$(grep id a)\nfi\n[ -z "$id" ] && exit 0\nrm a\n',
        "[ -f b ]",
        "command -v jq >/dev/null",
        "strict-mode-exit",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    script("tool.py", PYTHON + OPTIONS + "if args.report:\n  print('You should commit now')\n")
    assert_twins(*TWINS[name])


def test_a_branch_for_another_agents_tool():
    arms = "  Write)\n    jq -r .tool_input.file_path <<<$x >>log ;;\n  <>)\n    echo patched >>log ;;\n"
    text = BASH + f'x=$(cat)\ntool=$(jq -r .tool_name <<<$x)\ncase "$tool" in\n{arms}esac\n'
    assert found("PostToolUse apply_patch", text.replace("<>", "apply_patch"), "codex") == []
    tool, field = (each["message"] for each in found("PostToolUse apply_patch", text.replace("<>", "Edit"), "codex"))
    assert "the tool `Write`" in tool
    assert "file_path" in field


@pytest.mark.parametrize("command", ["if ! <>; then exit 2; fi; echo ok >>log", "exec <>; echo", "{ <> 2>&1; } >&2"])
def test_a_command_that_passes_a_refusal_on(command):
    script("guard.sh", BASH + "grep -q sudo && { echo 'Not that' >&2; exit 2; }\nexit 0\n")
    assert found("PreToolUse", command.replace("<>", f"{HERE}/guard.sh")) == []


def test_a_matcher_that_cannot_match_is_the_one_cause():
    assert "describes a path" in one(found(r"PreToolUse (Edit|Write).*src/[^/]+", "true", **{"if": "Edit(src/*)"}))
    assert found("PreToolUse (Edit|Write).*", "true", **{"if": "Edit(src/*)"}) == []


def test_a_library_that_answers_by_event():
    block = """echo '{"decision": "block", "reason": "No"}'"""
    text = BASH + f"source {HERE}/lib.sh\nbegin SessionStart\n"
    script("lib.sh", f'begin() {{\n  EVENT=$1\n  case "$EVENT" in\n    Pre*) {block} ;;\n  esac\n}}\n')
    assert found("SessionStart", text) == []
    script("lib.sh", f"begin() {{\n  {block}\n}}\n")
    assert "cannot-block" in one(found("SessionStart", text))


def test_a_status_line_with_no_output_to_hide():
    for command, count in (("[ -f a ] && cat a", 0), ("printf here; [ -f a ] && cat a", 1)):
        write(FILES["claude"], {"statusLine": {"type": "command", "command": command}})
        assert len(diagnosed()) == count


def test_the_file_that_the_settings_are_made_from():
    script("tidy.sh", BASH)
    write(Path(".claude/hooks/hooks.json"), {"hooks": {"Stop": on("$ROOT/tidy.sh")}})
    assert found("Stop", f"{HERE}/tidy.sh") == []
    assert "wrong-file" in [each["code"] for each in found("Stop", "true")]


def test_lost_execute_bits_are_one_finding_for_all_agents():
    for agent, event in (("claude", "Stop"), ("gemini", "AfterAgent")):
        (path := script(f"{agent}.sh", BASH)).chmod(0o644)
        write(FILES[agent], {"hooks": {event: on(json.dumps(str(path)))}})
    assert "The same goes for 1 other" in one([each for each in diagnosed() if each["code"] == "not-executable"])


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("bash a/with-nvm.sh node a/guard.js", "`guard.js`"),
        ("uv run a/run_hook.py a/guard.py strict", "`guard.py`"),
        ("node lint.js rules.js", "`node lint.js rules.js`"),
        ("timeout 5 npx tsx a/guard.ts", "`guard.ts`"),
        ("[ -f a/guard.sh ] && a/guard.sh", "`guard.sh`"),
        ("python3 -m black a.py", "`python3 -m black a.py`"),
        ("ruff src/a.py", "`ruff src/a.py`"),
        ("npx eslint -c eslint.config.js .", "`npx eslint -c eslint.config.js .`"),
        ("git add a.py && git push", "`git add a.py && git push`"),
    ],
)
def test_a_hook_is_named_after_the_script_that_its_launcher_starts(command, name):
    assert hook_name(command) == name


@pytest.mark.parametrize(("matcher", "count"), [("Bash", 1), ("mcp__db__.*", 0), ("", 0)])
def test_a_new_output_for_mcp_tools(matcher, count):
    reply = '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedMCPToolOutput": "a"}}'
    assert len(found(f"PostToolUse {matcher}", f"echo '{reply}'")) == count
