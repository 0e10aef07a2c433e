"""Working hooks that resemble a fault in their code, each beside that fault."""

import pytest

from tests.support.stage import script
from tests.support.twins import BASH, NODE_INPUT, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
GUARD = "PreToolUse Bash"
COMMAND = "c=$(jq -r .tool_input.command)\n"
REFUSE = " then echo 'Not that' >&2; exit 2; fi\n"
CODE = PYTHON + "c = json.load(sys.stdin)['tool_input']['command']\n"
DENY = "{hookSpecificOutput: {hookEventName: 'PreToolUse', permissionDecision: 'deny'}}"

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "a module that it asks for first": (
        "Stop",
        PYTHON + "import importlib.util\nif not <>('zorblib'):\n  sys.exit(0)\nimport zorblib\n",
        "os.path.isdir",
        "importlib.util.find_spec",
        "`zorblib`",
    ),
    "local in zsh": (GUARD, "#!/bin/<>\nlocal c\n" + COMMAND, "bash", "zsh", "`local`"),
    "return in sh": (GUARD, "#!/bin/<>\n" + COMMAND + 'if [ -z "$c" ]; then return 0; fi\n', "bash", "sh", "`return`"),
    "a quoted pattern in zsh": (
        GUARD,
        "#!/bin/<>\n" + COMMAND + 'if [[ $c =~ "^sudo" ]];' + REFUSE,
        "bash",
        "zsh",
        "=~",
    ),
    "a quoted glob": (GUARD, BASH + COMMAND + 'if [[ $c =~ "rm <>" ]];' + REFUSE, ".*-rf", "-rf .*", "=~"),
    "a file that is cleaned up": (
        GUARD,
        BASH + 'f="/tmp/log.$$"\n[ -f "$f" ] && <>\ntrue\n',
        "exit",
        'rm "$f"',
        "`$$`",
    ),
    "a home in a message": (GUARD, BASH + 'd="~/.ssh"\necho <> >>log\n', 'x > "$d"', '"see -> $d"', "`~` in quotes"),
    "input that is replaced": (
        GUARD,
        BASH + 'c=$(cat)\n<>=$(jq -r .tool_input.command <<<"$c")\nif [[ $c =~ ^rm ]];' + REFUSE,
        "d",
        "c",
        "whole input",
    ),
    "a flag from jq": (
        GUARD,
        BASH + 'c=$(jq .tool_input.<>" ]];' + REFUSE,
        'command)\nif [[ $c == "ls',
        'run_in_background)\nif [[ $c == "true',
        "`jq -r`",
    ),
    "set -e further down": (GUARD, BASH + "<>\ngrep -q a\ns=$?\nset -e\n", "set -e", "", "`$?`"),
    "a search before set -e": (GUARD, BASH + '<>\na=$(grep a)\nset -e\n[ -z "$a" ] || ls\n', "set -e", "", "silently"),
    "a search that was tried": (
        "SessionStart",
        BASH + 'set -e\nif <>; then\n  a=$(git config a.b)\nfi\necho "${a:-none}"\n',
        "[ -d .git ]",
        "git config a.b >/dev/null",
        "silently",
    ),
    "a count from one": (
        GUARD,
        BASH + "set -e\nn=0\n<>\nif grep -q a; then ((n++)); fi\n",
        "",
        "n=$((n + 1))",
        "((n++))",
    ),
    "a plus sign": (GUARD, BASH + COMMAND + "if grep -q 'chmod <>' <<<$c;" + REFUSE, "[0-7]+", "[ugo]+s", "Add `-E`"),
    "options in a variable": (GUARD, BASH + "o=-qi\nif grep <> README.md;" + REFUSE, '"$o"', "$o todo", "as an option"),
    "a question in a string": (GUARD, CODE + "x = <>\n", 'input("a")', """'input("' in c""", "asks a question"),
    "a pattern that is changed": (
        GUARD,
        CODE + "c = c.lower()\nt = c.lower()\nfor bad in ['DROP']:\n  <>\n  if bad in t:\n    sys.exit(2)\n",
        "pass",
        "bad = bad.lower()",
        "lower case",
    ),
    "the result of an inner function": (
        GUARD,
        CODE + "def main():\n  <>\n    return 2\n  print(c, file=sys.stderr)\nmain()\n",
        "if c:",
        "def level():",
        "sys.exit(main())",
    ),
    "a handler that keeps the status": (
        GUARD,
        CODE + "status = 2 * len(c)\ntry:\n  if c:\n    sys.exit(2)\nexcept:\n  sys.exit(<>)\n",
        "0",
        "status",
        "bare `except:`",
    ),
    "its own print": (
        GUARD,
        NODE_INPUT + "const print = o => console.log(JSON.stringify(o))\nprint(" + DENY + ")\n<>\n",
        "JSON.parse(data.toolInput.command)",
        "",
        "toolInput",
    ),
    "gettext": ("SessionStart", PYTHON + "import gettext\ngettext.install('a')\nprint(<>('Hi'))\n", "t", "_", "`t`"),
    "a subshell that is tested": (
        GUARD,
        BASH + "<>\nexit 0\n",
        "(if grep -q rm;" + REFUSE + ")",
        "if ! (if grep -q rm; then exit 2; fi);" + REFUSE,
        "subshell",
    ),
    "a subshell before exit 0": (
        GUARD,
        "grep -q rm && (echo 'Not that' >&2; exit 2) || exit <>",
        "0",
        "$?",
        "subshell",
    ),
    "a marker through env": (
        "Stop",
        BASH + '[ -n "$INNER" ] && exit 0\n<> claude -p a >log\n',
        "",
        "env INNER=1",
        "again",
    ),
    "a version as a trial": (
        "SessionStart",
        BASH + "if zorb <>; then echo yes; fi\n",
        "run a.b",
        "--version",
        "`zorb`",
    ),
    "a check that exits 2": (
        "PostToolUse Write",
        BASH + "<> $(jq -r .tool_input.file_path)\n",
        "node --check",
        "bash -n",
        "report",
    ),
    "a report that says not allowed": (
        "PostToolUse Write",
        BASH + "if grep -q a; then echo '<>' >&2; exit 2; fi\n",
        "This edit is not allowed",
        "lodash is not allowed. Remove it.",
        "cannot-block",
    ),
    "a report of a forbidden pattern": (
        "PostToolUse Write",
        BASH + "if grep -q a; then echo 'Forbidden <>' >&2; exit 2; fi\n",
        "edit",
        "pattern in the query",
        "cannot-block",
    ),
    "a report on a file": (
        "PostToolUse Write",
        BASH + "if grep -q a; then echo '<>rejected' >&2; exit 2; fi\n",
        "Write ",
        "api.py: the request is ",
        "cannot-block",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_only_the_fault_is_reported(name):
    assert_twins(*TWINS[name])


@pytest.mark.parametrize(
    ("last", "codes"), [("[ -n $m ] && echo b", ["status-line-hidden"]), ("if [ -n $m ]; then echo b; fi", [])]
)
def test_a_status_line_may_end_with_an_if(last, codes):
    line = script("line", f"{BASH}m=$(jq -r .model.id)\necho a\n{last}\n")
    findings = found("Stop", "true", settings={"statusLine": {"type": "command", "command": str(line)}})
    assert [each["code"] for each in findings] == codes


def test_the_command_may_send_a_report_to_stderr():
    check = script("check", BASH + "if command -v ruff >/dev/null; then ruff check . || exit 2; fi\n")
    assert "wrong-stream" in one(found("PostToolUse", f"{check}"))
    assert found("PostToolUse", f"{check} >&2") == []
