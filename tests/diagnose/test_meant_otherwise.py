"""Hooks that run without an error, and do something else than they are written for. Each has a healthy twin."""

from pathlib import Path

import pytest

from hookwhy.diagnose.wording import hook_name
from tests.support.hook_files import write
from tests.support.stage import diagnosed
from tests.support.twins import BASH, FILES, NODE_INPUT, PATH, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
DATA = PYTHON + "data = json.load(sys.stdin)\n"
COMMAND = DATA + "command = data['tool_input']['command']\n"
REFUSE = "\n  print('Not that', file=sys.stderr)\n  sys.exit(2)\n"
TWINS = {
    "capitals in a pattern": (
        "PreToolUse Bash",
        COMMAND + "import re\ntext = ' '.join(command.lower().split())\nif re.search(<>, text):" + REFUSE,
        r"r'chmod\s+-R\b'",
        r"r'chmod\S*\s+-[rR]\B'",
        "in text that it has put in lower case",
    ),
    "capitals that are ignored": (
        "PreToolUse Bash",
        COMMAND + "import re\nif re.search('DROP TABLE', command.lower()<>):" + REFUSE,
        "",
        ", re.IGNORECASE",
        "add `re.IGNORECASE`",
    ),
    "the end of the turn for one call": (
        "PreToolUse Bash",
        BASH + """if grep -q sudo; then\n  echo '{"continue": false, "<>": "Not that"}'\nfi\n""",
        "reason",
        "stopReason",
        "ends the whole turn",
    ),
    "a refusal that names a JSON file": (
        "PreToolUse Edit",
        PATH + "if [[ $f == *lock* ]]; then\n  echo 'Leave package-lock.json to npm' >&2\n  exit <>\nfi\n",
        "1",
        "2",
        "exits 1, which does not block",
    ),
    "a tool's name for the user": (
        "SessionStart",
        """echo '{"systemMessage": "Two charts are open. <>"}'""",
        "Call read_chart to see them.",
        "Use show_charts.sh to see them.",
        "the user sees and the model does not",
    ),
    "the session's transcript": (
        "SubagentStop",
        BASH + 'path=$(jq -r .<>)\ngrep \'"assistant"\' "$path" >>log\n',
        "transcript_path",
        "agent_transcript_path",
        "Read `.agent_transcript_path`",
    ),
    "the editor's name for a tool": (
        "PreToolUse",
        NODE_INPUT + "if (data.tool_name !== '<>') process.exit(0);\nconsole.error('Not that');\nprocess.exit(2);\n",
        "runTerminalCommand",
        "Bash",
        "Compare with `Bash`",
    ),
    "another object than the payload": (
        "PreToolUse Bash",
        DATA + "copy = {'tool_input': {}}\n<>['tool_input']['command'] = 'ls'\nprint(json.dumps(data))\n",
        "data",
        "copy",
        "runs the call as it was",
    ),
    "a search in what may be text": (
        "PreToolUse Bash",
        DATA + "if '<>' in data:" + REFUSE,
        "toolInput",
        "rm -rf /",
        "reads `.toolInput`",
    ),
    "a program that may print the path": (
        "WorktreeCreate",
        BASH + "jq -r .name >>log\n<>\n",
        "git status >>log",
        "exec git rev-parse --show-toplevel",
        "prints nothing on WorktreeCreate",
    ),
    "a misspelt function": (
        "PreToolUse Bash",
        BASH + "refuse() {\n  grep -q sudo && echo 'Not that' >&2 && exit 2\n}\n<>\nexit 0\n",
        "refus",
        "refuse",
        "Write `refuse`",
    ),
    "a task that a message names": (
        "Stop",
        BASH + "<>\nif ! npm run verify >&2; then\n  echo 'Run npm run verify' >&2\n  exit 2\nfi\n",
        "",
        "grep -q verify package.json || exit 0",
        "asks npm for `verify`",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    write(Path("package.json"), {"scripts": {}})
    assert_twins(*TWINS[name])


def test_a_field_of_geminis_request():
    assert "Use what it has: model" in one(found("BeforeModel", "jq .llm_request.contents >>log", "gemini"))
    assert found("BeforeModel", "jq .llm_request.messages >>log", "gemini") == []


def test_a_prompt_that_needs_a_tool():
    def findings(kind, prompt):
        write(FILES["claude"], {"hooks": {"Stop": [{"hooks": [{"type": kind, "prompt": prompt}]}]}})
        return diagnosed()

    assert "has none" in one(findings("prompt", "If there is news, use the notes MCP tool to save it."))
    assert findings("agent", "If there is news, use the notes MCP tool to save it.") == []
    assert findings("prompt", "Did it use the Bash tool to run the tests?") == []


def test_what_comes_before_a_failed_cd_is_no_refusal():
    text = BASH + "echo 'Running the checks'\ncd src || exit 1\nif grep -q sudo; then\n  echo 'No sudo'\n  exit 1\nfi\n"
    assert any("prints `No sudo` and exits 1" in each["message"] for each in found("PreToolUse Bash", text))


def test_a_hook_is_named_after_its_script_behind_a_search_for_the_root():
    command = 'root="$(git rev-parse --show-toplevel || echo "$HOME")" && cd "$root" && bash hooks/lint.sh'
    assert hook_name(command) == "`lint.sh`"
