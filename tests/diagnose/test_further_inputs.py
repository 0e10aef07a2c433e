"""Inputs that never come, in scripts that are further away or in other forms. Each has a healthy twin."""

import os
from pathlib import Path

import pytest

from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, HERE, NODE, NODE_INPUT, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
TOOL = BASH + "tool=$(jq -r .tool_name)\n"
NO_TOOL = "is sent no tool of that name"

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
ROLE = "for line in open(json.load(sys.stdin)['transcript_path']):\n    row = json.loads(line)\n"
TWINS = {
    "tools in a case": (
        "PreToolUse",
        TOOL + 'case "$tool" in\n  <>) ;;\n  *) exit 0 ;;\nesac\ndate >>log\n',
        "write_file|replace",
        "write_file|Write",
        NO_TOOL,
    ),
    "tools in a pattern": (
        "PreToolUse",
        TOOL + '[[ ! "$tool" =~ ^(<>)$ ]] && exit 0\ndate >>log\n',
        "editFiles|create_file",
        "Edit|Write",
        NO_TOOL,
    ),
    "tools in a constant": (
        "PreToolUse",
        PYTHON
        + "WATCHED = {<>}\nif json.load(sys.stdin)['tool_name'] not in WATCHED:\n    sys.exit(0)\nos.remove('x')\n",
        "'write_file', 'replace'",
        "'Write', 'Edit'",
        NO_TOOL,
    ),
    "one dead branch of a guard": (
        "PreToolUse",
        NODE_INPUT + "const tool = data.tool_name;\nconst no = () => { console.error('No'); process.exit(2); };\n"
        "if (tool === 'Write') no();\nif (tool === '<>') no();\n",
        "run_shell_command",
        "Bash",
        "Compare with `Bash`",
    ),
    "a field with no matcher": (
        "PreToolUse",
        BASH + "jq -r .tool_input.<> >>log\n",
        "filePath",
        "sql",
        "Read `.tool_input.file_path`",
    ),
    "a payload that is cast": (
        "PreToolUse Bash",
        PYTHON + "from typing import cast\ndata = cast(dict, json.load(sys.stdin))\nos.remove(data<>['command'])\n",
        "",
        "['tool_input']",
        "Read `.tool_input.command`",
    ),
    "a variable before an argument": (
        "PreToolUse Bash",
        NODE + "const fs = require('fs');\nfs.appendFileSync('log', <> || process.argv[2]);\n",
        "process.env.TOOL_INPUT_command",
        "fs.readFileSync(0)",
        "$TOOL_INPUT_command",
    ),
    "a variable without a prefix": (
        "PostToolUse Edit",
        BASH + '<>touch "$EDITED_FILE"\n',
        "",
        "EDITED_FILE=$(jq -r .tool_input.file_path)\n",
        "$EDITED_FILE",
    ),
    "an argument that is demanded": (
        "PostToolUse Edit",
        PYTHON + "if <>:\n    sys.exit(0)\nos.remove('stamp')\n",
        "len(sys.argv) < 2",
        "not sys.stdin.read()",
        "first argument",
    ),
    "an editor's separator": ("Stop", 'touch "${CLAUDE_PROJECT_DIR}<>log"', "${/}", "/", "cannot expand"),
    "a second field for an empty variable": (
        "PreToolUse Bash",
        BASH + 'in=$(cat)\nc=$(jq -r .tool_input.command <<<"$in")\nif [ -z "$c" ]; then\n'
        '  <>=$(jq -r .tool_input.patch <<<"$in")\nfi\necho "$c$d" >>log\n',
        "d",
        "c",
        "`.tool_input.patch`",
    ),
    "a value that is never used": (
        "PostToolUse Edit",
        PYTHON + "data = json.load(sys.stdin)\ntool_result = data.get('tool_result', {})\nopen('log', 'a').write(<>)\n",
        "str(tool_result)",
        "data['cwd']",
        "`.tool_result`",
    ),
    "an event that is chosen for the agent": (
        "PostToolUse Edit",
        NODE + "const hookEventName = process.env.OTHER ? 'AfterTool' : '<>';\n"
        "console.log(JSON.stringify({hookSpecificOutput: {hookEventName, additionalContext: 'Saved'}}));\n",
        "PreToolUse",
        "PostToolUse",
        "the event was PostToolUse",
    ),
    "an argument that is given to jq": (
        "PreToolUse Bash",
        BASH + 'line=$(<>jq -r .tool_input.command)\necho "$line" >>log\n',
        'echo "$1" | ',
        "",
        "reads its first argument",
    ),
    "a JSON string inside another": (
        "PostToolUse Edit",
        BASH + 'text=$(git status | jq -Rs .)\necho "{\\"systemMessage\\": <>}"\n',
        '\\"Changes: \\"${text}\\"\\"',
        "${text}",
        "breaks the JSON",
    ),
    "a role beside the message": (
        "Stop",
        PYTHON + ROLE + "    if row.get(<>) == 'assistant':\n        open('log', 'a').write(str(row.get('message')))\n",
        "'role'",
        "'type'",
        "`.message.role`",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    assert_twins(*TWINS[name])


@pytest.mark.parametrize(
    ("caller", "name", "text", "wrong", "right"),
    [
        (BASH + f"exec {HERE}/inner.sh --strict\n", "inner.sh", BASH + "jq -r <> >>log\n", ".cmd", ".cwd"),
        (
            BASH + f'{HERE}/inner.sh "$(jq -r .cwd)"\nexit 0\n',
            "inner.sh",
            BASH + 'echo "$1 ${<>:-}" >>log\n',
            "CLAUDE_SESSION_ID",
            "USER",
        ),
        (
            PYTHON + "import inner\nos.remove(inner.wanted())\n",
            "inner.py",
            "import json, sys\ndef wanted():\n    return json.load(sys.stdin)<>['command']\n",
            "",
            "['tool_input']",
        ),
    ],
    ids=["with an option", "a helper", "a library"],
)
def test_a_script_that_the_hook_uses(caller, name, text, wrong, right):
    script(name, text.replace("<>", wrong))
    assert "input-not-there" in one(found("PreToolUse Bash", caller))
    script(name, text.replace("<>", right))
    assert found("PreToolUse Bash", caller) == []


@pytest.mark.parametrize("path", ["~/.claude/kit/guard.sh", '"$CODEX_PROJECT_DIR/hooks/guard.sh"', "./guard.sh"])
@pytest.mark.parametrize(("field", "others"), [("command", 1), ("tool_input.command", 0)])
def test_a_script_behind_a_wrong_path_is_checked_too(path, field, others):
    script("hooks/guard.sh", BASH + f"jq -r .{field} >>log\n")
    codes = [each["code"] for each in found("PreToolUse Bash", f"bash {path}")]
    assert codes[1:] == ["input-not-there"] * others
    assert codes[0] in ("missing-script", "unset-variable")


def test_a_search_for_a_key_that_every_matched_tool_has():
    text = BASH + 'set -eo pipefail\nf=$(grep -o \'"file_path":"[^"]*"\' | cut -d: -f2)\n[ -z "$f" ] || date >>log\n'
    assert "strict-mode-exit" in one(found("PostToolUse Edit|Bash", text))
    assert found("PostToolUse Edit|Write", text) == []


def test_an_answer_that_is_read_after_its_question():
    text = BASH + 'echo "Go on?" >>log\nread -r <>\n'
    assert_twins("PreToolUse Bash", text, "answer", "payload", "nobody can answer")


@pytest.mark.parametrize(("field", "others"), [("command", ["input-not-there"]), ("tool_input.command", [])])
def test_the_hooks_of_a_plugin_whose_manifest_is_refused(field, others):
    write(Path(".claude-plugin/plugin.json"), {"name": "tidy", "agents": "./agents"})
    write(Path("agents/scout.md"), "---\nname: scout\ndescription: Looks\n---\n")
    write(Path("hooks/hooks.json"), {"hooks": {"PreToolUse": on(f"jq -r .{field} >>log", matcher="Bash")}})
    assert [each["code"] for each in diagnosed()] == ["invalid-settings", *others]


def test_a_folder_of_the_project_that_a_script_enters():
    Path("web").mkdir()
    assert_twins("Stop", BASH + f"cd {HERE}/<> || exit 0\ntouch stamp\n", "site", "web", "does not exist")


@pytest.mark.parametrize(("end", "codes"), [("", ["syntax-error"]), ("}", [])])
def test_an_opencode_plugin_that_does_not_parse(end, codes):
    write(Path(".opencode/plugins/note.ts"), f"export const Note = async () => {{\n  return {{}}\n{end}\n")
    assert [each["code"] for each in diagnosed()] == codes


def test_the_agent_itself_may_be_missing_where_doctor_runs(monkeypatch):
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    assert "info missing-program" in one(found("Notification", "claude --version >>log"))
    assert "warning missing-program" in one(found("Notification", "gemini --version >>log"))


def test_a_check_in_a_development_shell(monkeypatch):
    monkeypatch.setenv("PATH", f"{script('bin/nix', BASH).parent}:{os.environ['PATH']}")
    assert_twins("PostToolUse Edit", BASH + "nix develop --command ruff <> .\n", "check", "format", "never gets")
