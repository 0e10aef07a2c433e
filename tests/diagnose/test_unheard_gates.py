"""Guards and gates that run, and whose test or report is lost on the way. Each has a healthy twin."""

from pathlib import Path

import pytest

from tests.diagnose.test_indirect_hooks import programs  # noqa: F401
from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, PYTHON, assert_twins, found

pytestmark = pytest.mark.long
REFUSE = " && { echo 'Not that' >&2; exit 2; }\nexit 0\n"
ONCE = "jq -e .stop_hook_active >/dev/null && exit 0\n"
ASK = """{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}"""

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "merged into stdout": (
        "Stop",
        BASH + ONCE + "if ! make check <>; then\n  echo 'make failed' >&2\n  exit 2\nfi\n",
        "2>&1",
        ">&2",
        "leaves its report on stdout",
    ),
    "redirections in the wrong order": (
        "Stop",
        BASH + ONCE + "make test <> || { echo 'It failed' >&2; exit 2; }\n",
        "2>&1 >&2",
        ">&2 2>&1",
        "`>&2` alone",
    ),
    "field as a variable": (
        "Stop",
        BASH + '<>[ "$stop_hook_active" = true ] && exit 0\ndate >>log\n',
        "",
        "stop_hook_active=$(jq -r .stop_hook_active)\n",
        "jq -r .stop_hook_active",
    ),
    "field as a variable that is set afterwards": (
        "Stop",
        BASH + '[ -n "$<>" ] && exit 0\nexport <>=1\ndate >>log\n',
        "STOP_HOOK_ACTIVE",
        "IN_MY_HOOK",
        "jq -r .stop_hook_active",
    ),
    "stop for a gate": (
        "Stop",
        BASH + ONCE + """[ -f notes ] || echo '{<>: "Write the notes before finishing"}'\n""",
        '"continue": false, "stopReason"',
        '"decision": "block", "reason"',
        "the model is not told",
    ),
    "stop at a limit": (
        "Stop",
        BASH + ONCE + """[ -f done ] && echo '{"continue": false, "stopReason": "<>"}'\nexit 0\n""",
        "Blocked: the tests failed",
        "The budget is used up. Please restart.",
        "the model is not told",
    ),
    "ask and exit 2": ("PreToolUse", BASH + f"grep -q sudo || exit 0\necho '{ASK}'\nexit <>\n", "2", "0", "nobody is"),
    "state folder of one run": (
        "PostToolUse",
        BASH
        + 'SEEN_DIR="/tmp/seen-<>"\nmkdir -p "$SEEN_DIR"\nentry="$SEEN_DIR/a"\n[ -f "$entry" ] || date >"$entry"\n',
        "$$",
        "$USER",
        "new number in every run",
    ),
    "computed name in a missing folder": ("Stop", "cat > <>/$(date +%s).json", "out", ".claude", "`out`"),
    "another home in an option": ("Stop", "sort --output <>/a/b c || true", "/Users/kim", "/tmp", "another machine"),
    "another home to work in": ("Stop", "if [ -f a ]; then cd <>/a && date >b; fi", "/Users/kim", "/tmp", "another"),
    "command cut at a quote": (
        "PreToolUse Bash",
        BASH + "c=$(<>)\n" + 'echo "$c" | grep -q -e --no-verify' + REFUSE,
        """grep -o '"command": *"[^"]*"' | cut -d'"' -f4""",
        "jq -r .tool_input.command",
        "first quote",
    ),
    "rule in an error": (
        "PostToolUse Bash",
        "git log -1 --format=%s | grep -q ^fix || { echo 'ERROR: The subject must start with fix' >&2; exit <>; }",
        "1",
        "2",
        "the model is not told",
    ),
    "inline Python behind an option": (
        "PostToolUse Bash",
        """python3 -u -c 'import json, sys; print(json.load(sys.stdin)["<>"])' >>log""",
        "tool_output",
        "tool_response",
        "Read `.tool_response`",
    ),
    "second cat": (
        "PreToolUse Bash",
        BASH + 'all=$(cat)\nc=$(<> | jq -r .tool_input.command)\necho "$c $all" >>log\n',
        "cat",
        'echo "$all"',
        "a second time",
    ),
    "another field of the shell": (
        "PreToolUse Bash|Read",
        BASH + "jq -r .tool_input.<> | grep -q 9" + REFUSE,
        "file_path",
        "timeout",
        "passes every command",
    ),
    "backticks in a refusal": (
        "PreToolUse Bash",
        BASH + 'grep -q sudo || exit 0\necho "Run <>make<> yourself" >&2\nexit 2\n',
        "`",
        "\\`",
        "the shell runs",
    ),
    "jq with no input": ("PreToolUse", BASH + "all=$(cat)\njq <> '{}' >>log\n", "-c", "-cn", "a second time"),
    "quoted glob": (
        "PreToolUse Edit",
        BASH + 'f=$(jq -r .tool_input.file_path)\n[[ "$f" == <> ]]' + REFUSE,
        '"*.env"',
        '*".env"',
        "plain text",
    ),
    "trap": ("PreToolUse", BASH + "trap 'exit 0' <>\ngrep -q sudo" + REFUSE, "EXIT", "ERR", "never blocks"),
    "reminder about a failure": (
        "Stop",
        BASH + '<>echo "Run the tests, or say why they could not run" >&2\n',
        "",
        "command -v make >/dev/null || ",
        "never gets",
    ),
    "guard in a home": (
        "PreToolUse",
        '<>bash "$HOME/guard.sh" || true',
        "",
        '[ -f "$HOME/guard.sh" ] && ',
        "not exist",
    ),
    "task that lints": ("PostToolUse Edit", "make lint_docs <>|| true", "", ">>log ", "never gets its report"),
    "message to inject": (
        "PostToolUse",
        PYTHON + '# <> through systemMessage.\nimport json\nprint(json.dumps({"systemMessage": open("a").read()}))\n',
        "Injects the open items",
        "Shows the open items",
        "the model does not",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    assert_twins(*TWINS[name])


@pytest.mark.parametrize(
    ("matcher", "is_dead"), [("scout", True), ("tidy:scout", False), ("sco.t", False), ("Plan", False)]
)
def test_a_matcher_for_a_plugins_own_subagent(matcher, is_dead):
    write(Path(".claude-plugin/plugin.json"), {"name": "tidy"})
    write(Path("agents/scout.md"), "---\nname: scout\ndescription: Looks\n---\n")
    write(Path("hooks/hooks.json"), {"hooks": {"SubagentStop": on("date >>log", matcher=matcher)}})
    assert [each["fix"] for each in diagnosed()] == ["Write `tidy:scout`."] * is_dead


def test_a_windows_path_leads_to_the_projects_copy():
    script("tools/guard.sh", BASH + 'echo "$CLAUDE_TOOL_INPUT" >>log\n')
    fixes = {each["code"]: each["fix"] for each in found("PreToolUse", r"bash D:\work\tools\guard.sh")}
    assert fixes["missing-script"] == 'Write `"${CLAUDE_PROJECT_DIR}/tools/guard.sh"`.'
    assert "input-not-there" in fixes


@pytest.mark.parametrize(
    "text",
    ['log() { echo "$session_id" >>log; }\nsession_id=$(date +%s)\nlog', 'echo "Files in use `ls`, last run `id`"'],
)
def test_a_variable_or_backticks_that_are_meant(text):
    assert found("SessionStart", f"{BASH}{text}\n") == []
