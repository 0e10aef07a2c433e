"""What `doctor` finds by reading a hook against its agent's closed sets. Each faulty hook has a healthy twin."""

import os
import sys
from pathlib import Path

import pytest

from hookwhy import agents
from hookwhy.diagnose.rules.hook_issues import hook_issues
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.privacy.mask import Masker
from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, invoke, script
from tests.support.twins import (
    BASH,
    DENY,
    FILES,
    HERE,
    NODE,
    NODE_INPUT,
    PATH,
    PYTHON,
    assert_twins,
    found,
    needs_dash,
    one,
)

pytestmark = pytest.mark.usefixtures("programs")
# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "jq": (
        "PostToolUse Bash",
        "jq -r '.tool_response.<> // 0' >>log",
        "output",
        "stdout",
        "Read `.tool_response.stdout`",
    ),
    "jq through variables": (
        "PreToolUse Edit|Write",
        BASH + 'all=$(cat)\ncall=$(echo "$all" | jq -c .tool_input)\n'
        'jq -r .<> <<<"$call" >>log\njq .path other.json >>log\n',
        "path",
        "file_path",
        "Read `.tool_input.file_path`",
    ),
    "python": (
        "UserPromptSubmit",
        PYTHON + "def check(d):\n    return d.get('<>')\ndef load():\n    return json.load(sys.stdin)\ncheck(load())\n",
        "user_prompt",
        "prompt",
        "it gets no input. Read `.prompt`",
    ),
    "node": (
        "PreToolUse Bash",
        NODE_INPUT + "const { <>: given } = data;\ngiven.command;\n",
        "toolInput",
        "tool_input",
        "Read `.tool_input.command`",
    ),
    "variable": (
        "PostToolUse Edit",
        'wc -l "$<>" >>log',
        "CLAUDE_TOOL_FILE_PATH",
        "CLAUDE_PROJECT_DIR",
        "jq -r .tool_input.file_path",
    ),
    "default": ("Stop", 'touch "/tmp/${<>:-x}"', "CLAUDE_SESSION_ID", "CLAUDE_HOOKS_LOG", "jq -r .session_id"),
    "other event's variable": ("Stop", 'echo A=1 >>"$<>"', "CLAUDE_ENV_FILE", "HOME", "Do that on SessionStart"),
    "argument": ("PostToolUse Edit", BASH + "file=<>\n", '"$1"', "$(jq -r .tool_input.file_path)", "first argument"),
    "template": ("PostToolUse Edit", "wc -l <> >>log", "{{file_path}}", "notes", "does not fill in"),
    "stdin twice": ("PreToolUse", BASH + "a=$(jq .cwd)\nb=$(jq .cwd<>)\n", "", " other.json", "a second time"),
    "open block": ("Stop", BASH + "if true; then\n  date >>log\n<>", "", "fi\n", "error syntax-error"),
    "endless exit 2": ("Stop", BASH + "<>echo 'Go on' >&2\nexit 2\n", "", "[ -f done ] && exit 0\n", "stop-loop"),
    "relative case": ("PreToolUse Edit", PATH + 'case "$f" in\n  *.md|<>src/*) exit 2;;\nesac\n', "", "*/", "`src/`"),
    "main not called": ("PreToolUse", PYTHON + "def main():\n    json.load(sys.stdin)\n<>", "", "main()", "no-entry"),
    "made-up key": ("PostToolUse", 'echo \'{"<>": "Run the tests"}\'', "feedback", "systemMessage", "does not read"),
    "half a fallback": (
        "PreToolUse Edit|Write",
        "jq '.tool_input.<> // .tool_input.content' >>log",
        "new_content",
        "new_string",
        "new_string`",
    ),
    "approval": (
        "PreToolUse",
        BASH + "grep -q rm && { echo no >&2; exit 2; }\necho '{<>}'\n",
        '"decision": "approve"',
        "",
        "approves-by-default",
    ),
    "exit 1": (
        "PreToolUse",
        BASH + "if grep -q drop; then\n  echo BLOCKED >&2\n  exit <>\nfi\n",
        "1",
        "2",
        "warning wrong-exit-code",
    ),
    "python's exit 1": (
        "PreToolUse",
        PYTHON + "if input():\n    print('denied', file=sys.stderr)\n    sys.exit(<>)\n",
        "1",
        "2",
        "wrong-exit-code",
    ),
    "node's reason": (
        "PreToolUse",
        NODE + "if (a) { console.<>('no pushing'); process.exit(2); }\n",
        "log",
        "error",
        "wrong-stream",
    ),
    "reply": ("PreToolUse", "echo '{<>}'", '"permissionDecision": "deny"', DENY, "error wrong-reply-shape"),
    "python's reply": (
        "PreToolUse",
        PYTHON + "if input():\n    print(json.dumps({<>}))\n",
        '"decision": "deny"',
        DENY,
        "wrong-reply-shape",
    ),
    "jq's reply": (
        "Stop",
        "test -f todo && jq -n --arg r x '{decision: \"<>\", reason: $r}'",
        "deny",
        "block",
        "wrong-reply-shape",
    ),
    "reminder": ("PostToolUse Edit", "echo 'Now update the changelog' <>", "", ">&2; exit 2", "text-goes-nowhere"),
    "recursion": ("SessionEnd", "claude <> -p 'Sum it up' >>log", "", "--bare", "warning starts-agent"),
    "set -e": (
        "PreToolUse",
        BASH + 'set -e\nto=$(grep -o deploy<>)\n[ -z "$to" ] && exit 0\n',
        "",
        " || true",
        "strict-mode-exit",
    ),
    "socket": ("Stop", "date <>", ">/dev/stderr", ">&2", "no-terminal"),
    "behind a fallback": ("Stop", f"sh {HERE}/<> || true", "gone.sh", "there.sh", "warning missing-script"),
    "git's root": (
        "Stop",
        'top=$(git rev-parse --show-toplevel); sh "$top/<>"',
        "gone.sh",
        "there.sh",
        "error missing-script",
    ),
    "beside the script": (
        "Stop",
        BASH + 'dir="$(cd "$(dirname "$0")" && pwd)"\nsh "$dir/<>"\n',
        "gone.sh",
        "there.sh",
        "gone.sh",
    ),
    "author's path": ("Stop", "sh <>/there.sh", "/Users/ann/shop", HERE, '`"${CLAUDE_PROJECT_DIR}/there.sh"`'),
    "unquoted": ("Stop", "sh <>/there.sh", "$CLAUDE_PROJECT_DIR", HERE, "info unquoted-path"),
    "sound player": ("Stop", "<> done.wav", "zorbplay", "touch", "warning missing-program"),
    "the payload as an argument": (
        "PreToolUse Bash",
        BASH + 'get() { echo "$1" | jq .<>; }\nc=$(get "$(cat)")\n',
        "command",
        "tool_input",
        "Read `.tool_input.command`",
    ),
    "lines in a reply": (
        "Stop",
        BASH + 'last=$(<> log)\necho "{\\"systemMessage\\": \\"$last\\"}"\n',
        "tail -5",
        "tail -1",
        "breaks the JSON",
    ),
    "a script that only prints": (
        "Stop",
        BASH + 'echo "Rama actual: $(git branch)" <>\n',
        ">&2",
        ">>log",
        "text-goes-nowhere",
    ),
    "a chime before a call": ("PreToolUse", "<> ping.wav", "pw-play", "touch", "warning missing-program"),
    "a Windows path": ("Stop", "sh <>there.sh", "C:/Users/ann/shop/", f"{HERE}/", "Use the copy that is here"),
    "node's named reply": (
        "Stop",
        NODE
        + "const out = {};\nif (a) {\nconst out = {decision: '<>', reason: a};\nconsole.log(JSON.stringify(out));\n}\n",
        "deny",
        "block",
        "wrong-reply-shape",
    ),
    "made-up root": ("Stop", 'sh "$<>/there.sh"', "REPO", "CLAUDE_PROJECT_DIR", "warning unset-variable"),
    "jq's pipeline": (
        "PreToolUse Bash",
        "jq 'select(.cwd) | .<> | .[\"command\"]' >>log",
        "input",
        "tool_input",
        "Read",
    ),
    "jq in a function": (
        "UserPromptSubmit",
        BASH + 'all=$(cat)\nget() { local key=$1; jq -r ".$key" <<<"$all"; }\nsaid=$(get <>)\n',
        "message",
        "prompt",
        "Read `.prompt`",
    ),
    "grep": ("PreToolUse Edit", "cat | grep -o '\"<>\":.*' >>log", "filename", "file_path", "`.tool_input.file_path`"),
    "python's in": ("PostToolUse", PYTHON + "d = json.loads(input())\n'<>' in d\n", "result", "cwd", "Read"),
    "node's chunks": (
        "PreToolUse Bash",
        NODE
        + "for await (const c of process.stdin) all.push(c);\nconst d = JSON.parse(Buffer.concat(all));\nd['<>'];\n",
        "toolName",
        "tool_name",
        "`.toolName`",
    ),
    "a decision under another key": ("PreToolUse", "echo '{<>}'", '"status": "block"', DENY, "wrong-reply-shape"),
    "python's exit with text": ("PreToolUse", PYTHON + "if input():\n    sys.exit(<>)\n", "'Nein'", "2", "exits 1"),
    "a silent exit 1": ("PreToolUse", "grep -q drop && exit <>; exit 0", "1", "2", "wrong-exit-code"),
    "a reason with a value": ("PreToolUse", 'c=$(cat); echo "Do not run $c" <>; exit 2', "", ">&2", "wrong-stream"),
    "exit 2 in a subshell": (
        "PreToolUse",
        "<> || true",
        "(grep -q a && exit 2)",
        "{ grep -q a && exit 2; }",
        "subshell",
    ),
    "a check": ("PostToolUse", f"{HERE}/node_modules/.bin/tsc <>", "| head", ">&2 || exit 2", "its report"),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    script("there.sh", "true\n")
    script("node_modules/.bin/tsc", "#!/bin/sh\n")
    assert_twins(*TWINS[name])


@needs_dash
def test_bash_syntax_is_judged_by_the_shell_that_runs_it():
    test = "[[ $HOME == a ]] && exit 2"
    assert "error needs-bash" in one(found("PreToolUse", test))
    assert found("PreToolUse", f"bash -c '{test}'") == found("BeforeTool", test, "gemini") == []
    script("bare", test)
    script("good", BASH + test)
    assert "error needs-bash" in one(found("PreToolUse", f"{HERE}/bare"))
    assert "error needs-bash" in one(found("PreToolUse", f"sh {HERE}/good"))
    assert found("PreToolUse", f"{HERE}/good") == []


@needs_dash
@pytest.mark.parametrize(
    ("wrong", "right"),
    [("echo -e '{}'", "echo -e 'done' >>log"), ("wc src/*.{js,ts} >>log", "grep -E 'a{1,3}' notes >>log || :")],
)
def test_bash_syntax_that_dash_takes_for_text(wrong, right):
    assert "needs-bash" in one(found("Stop", wrong)) and found("Stop", right) == []


@needs_dash
def test_the_payload_is_not_echoed_by_a_shell_that_expands_escapes():
    text = 'all=$(cat); {} "$all" | jq -r .tool_input.command >>log'
    assert "warning needs-bash" in (said := one(found("PreToolUse Bash", text.format("echo")))) and "printf" in said
    assert found("PreToolUse Bash", text.format("printf %s")) == found("PreToolUse", BASH + text.format("echo")) == []


@pytest.mark.parametrize("program", ["npx -y @anthropic-ai/claude-code@latest", "timeout 60 ~/.local/bin/claude"])
def test_a_hook_that_starts_its_agent_through_another_program(user_home, program):
    for name in ("bin/npx", ".local/bin/claude"):
        script(user_home / name, "#!/bin/sh\nexit 99\n")
    assert "starts-agent" in one(found("Stop", f"{program} -p review >>log"))
    assert found("Stop", f"{program} --version >>log") == []


@pytest.mark.parametrize(
    ("event", "options", "says"),
    [
        ('PreToolUse tool == "Bash" && command matches "rm"', {}, "error dead-matcher"),
        ('PreToolUse tool == "Edit" || tool == "Write"', {}, "matches-everything"),
        ("PreToolUse mcp__", {}, "Write `mcp__.*`"),
        ("PreToolUse mcp_notes_.*", {}, "Write `mcp__notes__.*`"),
        ("PreToolUse all", {}, "Leave the matcher out"),
        ("PreToolUse", {"once": True}, "the hook runs every time"),
        ("UserPromptSubmit deploy.*", {}, "matches-everything"),
        ("PreToolUse [Edit|Write]", {}, "warning matches-everything"),
        ("Stop", {"if": "Bash(git *)"}, "error dead-matcher"),
        ("PreToolUse Bash", {"if": "Bash(git *)|Bash(gh *)"}, "not one permission rule"),
        ("PreToolUse Bash", {"if": "Edit(*.ts)"}, "its matcher leaves out"),
        ("PreToolUse Bash", {"timeOut": 5}, 'warning ignored-key: The key "timeOut" is ignored here. Write "timeout"'),
        ("PreToolUse", {"tools": ["Bash"]}, 'Put "matcher" in the group, beside "hooks", and make it a string'),
        ("PreToolUse", {"on_failure": "warn"}, 'Write "onFailure", and make it "continue" or "block"'),
        ("PostCompact", {"type": "prompt", "prompt": "Read the notes.", "command": None}, "error unusable-handler"),
        ("WorktreeCreate", {"async": True}, "error unusable-handler"),
        ("PostToolUse", {"async": True, "timeout": 8000}, "info timeout-unit"),
    ],
)
def test_an_entry_that_cannot_work(event, options, says):
    event, _, matcher = event.partition(" ")
    handler = {"type": "command", "command": "true", **options}
    write(FILES["claude"], {"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}})
    assert says in one(diagnosed())


def test_a_refusal_that_the_command_discards():
    script("guard", BASH + "grep -q drop && { echo no >&2; exit 2; }\nexit 0\n")
    assert "turns that into 0" in one(found("PreToolUse", f"{HERE}/guard 2>/dev/null || true"))
    assert "in the background" in one(found("PreToolUse", f"{HERE}/guard", **{"async": True}))
    assert found("PreToolUse", f"[ -x {HERE}/guard ] || exit 0; {HERE}/guard") == []


def test_the_copy_behind_a_dead_path_is_checked_too():
    script("guard.sh", BASH + "jq .tool >>log\n")
    codes = [each["code"] for each in found("PreToolUse", "bash /Users/ann/shop/guard.sh")]
    assert codes == ["missing-script", "input-not-there"]


def test_a_pattern_on_events_that_compare_names_is_one_error():
    hooks = {event: on("true", matcher=".*") for event in ("SessionStart", "SessionEnd")}
    write(FILES["gemini"], {"hooks": hooks})
    assert one([each for each in diagnosed() if each["code"] != "not-trusted"]).startswith("error dead-matcher")


def test_mcp_tools_are_spelt_as_each_agent_spells_them():
    assert "Write `mcp_notes_.*`" in one(found("BeforeTool mcp__notes__.*", "true", "gemini"))
    assert found("BeforeTool mcp_notes_.*", "true", "gemini") == found("PreToolUse mcp_.*", "true") == []


def test_fields_are_each_agents_own():
    text = "jq -r .tool_input.file_path >>log"
    assert "nothing there for apply_patch in Codex" in one(found("PostToolUse Edit", text, "codex"))
    os.remove(FILES["codex"])
    assert (
        found("PostToolUse Edit", text) == found("PostToolUse Edit", "jq '.tool_input.file_path // .file' >>log") == []
    )


def test_a_script_may_read_what_any_of_its_events_has():
    hook = on(str(script("hook", BASH + "all=$(cat)\njq .prompt <<<$all >>log\njq .source <<<$all >>log\n")))
    write(FILES["claude"], {"hooks": {"UserPromptSubmit": hook, "SessionStart": hook}})
    assert diagnosed() == []


def test_keys_outside_the_hooks():
    assert 'Write "statusLine"' in one(found("Stop", "true", settings={"statusline": {}, "myOwnKey": 1}))
    write(FILES["claude"], {"hooks": {"preCommit": "npm test", "_why": "a note"}, "agents": {"a": {}}})
    assert "a key that is no event" in one(diagnosed())
    write(FILES["gemini"], {"hooks": {"disabled": ["audit"]}})
    assert '"hooksConfig"' in one(found("Stop", "true"))


def test_a_status_line_is_checked():
    bar = script("bar", BASH + 'printf main\n[ -n "$EXTRA" ] && printf " %s" "$EXTRA"\n')
    assert "status-line-hidden" in one(
        found("Stop", "true", settings={"statusLine": {"type": "command", "command": str(bar)}})
    )
    bar.unlink()
    assert "error missing-script" in one(diagnosed())


# As TWINS, for further forms of the same faults. These are read without the rest of `doctor`, which is quicker.
FORMS = {
    "open quote": ("Stop", "date >>'log<>", "", "'", "error syntax-error"),
    "data after exit": ("Stop", BASH + "date >>log\n<>\nit's data\n", "", "exit 0", "error syntax-error"),
    "extended glob": ("Stop", BASH + "shopt -s extglob\nls !(a<> >>log\n", "", ")", "error syntax-error"),
    "python syntax": ("Stop", PYTHON + "if sys.argv<>\n    pass\n", "", ":", "syntax-error"),
    "inline python syntax": ("Stop", "python3 -c 'len((1, 2)<>'", "", ")", "warning syntax-error"),
    "endless chain": ("Stop", "<>echo 'Go on' >&2 && exit 2", "", "test -f todo && ", "stop-loop"),
    "endless reply": (
        "Stop",
        PYTHON + "<>print(json.dumps({'decision': 'block', 'reason': 'Go on'}))\n",
        "",
        "json.load(sys.stdin)['stop_hook_active'] and sys.exit()\n",
        "stop-loop",
    ),
    "relative test": ("PreToolUse Edit", PATH + "<>\n[[ $f == .env ]] && exit 2\nexit 0", "", "f=${f##*/}", "`.env`"),
    "relative list": (
        "PreToolUse Edit",
        PATH + 'all=("*.pem" "keys/")\nfor p in "${all[@]}"; do echo "$f" | grep -q "<>$p" && exit 2; done\nexit 0',
        "^",
        "",
        "relative-pattern",
    ),
    "relative prefix": (
        "PreToolUse Edit",
        PYTHON + "f = <>(json.load(sys.stdin)['tool_input']['file_path'])\nif f.startswith('db/'):\n    sys.exit(2)\n",
        "str",
        "os.path.relpath",
        "relative-pattern",
    ),
    "relative expression": (
        "PreToolUse Edit",
        NODE_INPUT + "const f = data.tool_input.file_path;\nif (/<>db\\//.test(f)) process.exit(2);\n",
        "^",
        "",
        "relative-pattern",
    ),
    "only exports": ("PreToolUse", NODE + "function f() {}\nmodule.exports = f;\n<>", "", "f();", "no-entry-point"),
    "named a warning": (
        "PostToolUse",
        PYTHON + "size = WARN_AT = VERBOSE = int(input())\n"
        "def main():\n    if size > 9:\n        sys.exit(2)\n    if <>:\n"
        "        print('near the size limit', file=sys.stderr)\nmain()\n",
        "size > WARN_AT",
        "VERBOSE",
        "text-goes-nowhere",
    ),
    "printing function": (
        "PostToolUse",
        BASH + 'say() { echo "$1" <>; }\ntouch a\n[ -f b ] && say "Please update the docs"\nexit 0',
        ">&2",
        ">>log",
        "Please update the docs",
    ),
    "refusing function": (
        "PreToolUse",
        BASH + 'no() { echo "$*" <>; exit 2; }\ngrep -q rm && no Stop it\n:',
        "",
        ">&2",
        "Stop it",
    ),
    "a finding in any language": (
        "Stop",
        BASH + 'left=$(./list)\nif [ -n "$left" ]; then\n  <>echo "Il reste des fichiers: $left"\nfi\n',
        "",
        "./tidy; ",
        "Il reste",
    ),
    "a computed report": ("PostToolUse", BASH + '<>=$(./list)\necho "$<>" >&2\n', "ERRORS", "TIME", "its message"),
    "a warning before a refusal": (
        "PreToolUse",
        BASH + "if [ -f a ]; then\n  echo 'WARNING: a is there' >&2<>\nfi\n[ -f b ] && exit 2\nexit 0",
        "",
        "; bad=1",
        "nowhere",
    ),
    "a bare test run": ("PostToolUse", "python3 -m pytest<>", "", " >>log", "never gets its report"),
    "exit 1 after the tool": (
        "PostToolUse",
        BASH + "./list || { echo 'Two lines are too long' >&2; exit <>; }\n",
        "1",
        "2",
        "the model is not told",
    ),
    "a field by name": (
        "PostToolUse",
        NODE + "read(process.stdin).then(go);\nconst go = d => d.<>;",
        "tool_result",
        "tool_response",
        "`.tool_result`",
    ),
    "an argument piped on": (
        "PreToolUse",
        BASH + "input=<>\necho \"$input\" | python3 -c 'import sys; sys.stdin.read()'",
        '"$1"',
        "$(cat)",
        "first argument",
    ),
    "a made-up variable": (
        "PreToolUse",
        NODE + "JSON.parse(process.env.<>);",
        "HOOK_INPUT",
        "HOOK_RULES",
        "$HOOK_INPUT",
    ),
    "stdin with a default": ("PreToolUse", BASH + "all=$(cat <> || echo '{}')", "/dev/stdin", "", "socket"),
    "a here-document": (
        "PreToolUse",
        BASH + "python3 - <<E\nprint('No pushing'<>)\nexit(2)\nE",
        "",
        ", file=sys.stderr",
        "wrong-stream",
    ),
    "a quiet grep piped on": ("PreToolUse", "grep <> a | grep -qv b && touch seen", "-q", "", "prints nothing"),
    "a pattern like an option": ("PreToolUse", "grep -qE <> '-----BEGIN' && touch seen", "", "--", "as an option"),
    "a lookahead": ("PreToolUse", "grep -q<> 'a(?!b)' && touch seen", "E", "P", "broken-search"),
    "an early match": (
        "Stop",
        BASH + "set -o pipefail\ngit diff | grep <> key && touch a",
        "-q",
        ">/dev/null",
        "pipefail",
    ),
    "a reader function": (
        "PreToolUse",
        NODE + "function read() { return JSON.parse(fs.readFileSync(0)); }\nconst d = read();\nuse(d.<>command);",
        "",
        "tool_input.",
        "`.command`",
    ),
    "a reply through a function": (
        "Stop",
        PYTHON + "def out(a):\n    print(json.dumps(a))\nif input():\n    out({'decision': '<>', 'reason': 'a'})",
        "deny",
        "block",
        "wrong-reply-shape",
    ),
    "a reply that is returned": (
        "Stop",
        NODE + "function f() { if (a) return {decision: '<>', reason: 'a'}; }\nconsole.log(JSON.stringify(f()));",
        "deny",
        "block",
        "wrong-reply-shape",
    ),
    "a payload printed back": (
        "PreToolUse",
        NODE_INPUT + "data.tool_input.command <> 'ls';\nconsole.log(JSON.stringify(data));",
        "=",
        "==",
        "as it was",
    ),
    "a command in a reply": (
        "UserPromptSubmit",
        BASH + 'a=$(<>)\necho "{\\"systemMessage\\": \\"$a\\"}"',
        "grep -n TODO notes",
        "date",
        "breaks the JSON",
    ),
    "main's status": ("PreToolUse", PYTHON + "def main():\n    return 2\n<>(main())", "", "sys.exit", "never blocks"),
    "a bare except": (
        "PreToolUse",
        PYTHON + "try:\n    input() and sys.exit(2)\nexcept<>:\n    pass",
        "",
        " OSError",
        "bare",
    ),
    "a question": ("PreToolUse", BASH + "read <> a", "-p 'Sure? '", "-r", "nobody can answer"),
    "a first step": ("Stop", BASH + "set -e\nn=0\n((<>))\ntouch $n", "n++", "++n", "first value is 0"),
    "a pipe into read": ("PostToolUse", "jq -r .cwd | <>", "read d; touch $d", "{ read d; touch $d; }", "gone after"),
    "a report left on stdout": ("PostToolUse", "python3 -m mypy . <> || exit 2", "", ">&2", "not read then"),
    "a module of its own": ("Stop", NODE + "const a = require('./<>');", "gone", "hook", "`./gone`"),
    "a folder": ("Stop", 'cd "$CLAUDE_PROJECT_DIR/<>" && touch a', "gone", ".git", "`gone` does not exist"),
    "another tool's name": (
        "PreToolUse",
        BASH + 't=$(jq -r .tool_name)\n[ "$t" = <> ] || exit 0\ntouch a',
        "bash",
        "Bash",
        "`bash`",
    ),
    "a command line": ("Stop", PYTHON + "os.system('claude <>')", "-p Go", "--version", "starts-agent"),
    "while there are changes": (
        "Stop",
        BASH + "if [ -n \"$(git status -s)\" ]; then\n  echo '<> first' >&2\n  exit 2\nfi",
        "Update the docs",
        "Commit",
        "stop-loop",
    ),
    "a report that is cut": (
        "PostToolUse",
        BASH + 'a=$(./x)\nif [ $? -ne 0 ]; then\n  echo "$a" | head<>\nfi',
        "",
        " >>log",
        "nowhere",
    ),
    "details on stdout": (
        "PreToolUse",
        BASH + 'echo "These tests fail: $a" <>\necho Failed >&2\nexit 2',
        "",
        ">&2",
        "its details",
    ),
    "the author's folder": ("Stop", PYTHON + "NOTES = '<>/notes'", "/Users/nobody-here", "/var", "another machine"),
    "a check from Python": (
        "PostToolUse",
        PYTHON + "subprocess.run(['ruff', 'check', os.getcwd()]<>)",
        "",
        ", capture_output=True",
        "`ruff check`",
    ),
    "half a surrogate pair": ("Stop", PYTHON + "print('\\ud83d <>')", "Please push it", "pushed", "`? Please push it`"),
    "an order for the model": (
        "PostToolUse",
        'echo \'{"systemMessage": "<> to push"}\'',
        "Ask the user",
        "Remember",
        "the model does not",
    ),
    "an object for JSON": (
        "Stop",
        PYTHON + "print(<>)",
        "{'systemMessage': 'a'}",
        "json.dumps({'systemMessage': 'a'})",
        "not as JSON",
    ),
    "a payload in an argument": (
        "PreToolUse",
        NODE + "use(JSON.parse(<>));",
        "process.argv[2]",
        "fs.readFileSync(0)",
        "argument",
    ),
    "context on stderr": (
        "SessionStart",
        BASH + "touch a\necho '## Project context for today'<>",
        " >&2",
        "",
        "nowhere",
    ),
}


@pytest.mark.parametrize(("event", "text", "wrong", "right", "says"), FORMS.values(), ids=FORMS)
def test_another_form_and_its_healthy_twin(project, event, text, wrong, right, says):
    def issues(part):
        filled = text.replace("<>", part)
        entry = HookEntry(event.split()[0], str(script("hook", filled)) if filled.startswith("#!") else filled, "")
        each = hook_issues(agents.get("claude"), entry, AgentContext(str(project), os.environ), (), Masker(()))
        return [f"{(issue.severity or issue.rule.severity).value} {issue.rule.code}: {issue.message}" for issue in each]

    (said,) = issues(wrong)
    assert says in said and issues(right) == []


def test_a_sourced_library_is_followed():
    text = BASH + '. "$(dirname "$0")/lib.sh"\ngrep -q rm && no "Not that one"\nexit 0\n'
    script("lib.sh", 'unused() { echo "BLOCKED"; exit 1; }\nno() { local why="$1"; echo "$why"; exit 2; }\n')
    assert "wrong-stream: `hook` refuses without telling the model why: the reason, `Not that one`" in one(
        found("PreToolUse", text)
    )
    script("lib.sh", 'unused() { echo "BLOCKED"; exit 1; }\nno() { echo "$1" >&2; exit 2; }\n')
    assert found("PreToolUse", text) == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("Bash(git push*|git commit*)", "Bash(curl * | sh)"),
        ("Edit(*.{ts,js})", "Edit(*.ts)"),
        ("WebFetch(https://a/*)", "WebFetch"),
    ],
)
def test_a_condition_that_is_taken_literally(wrong, right):
    assert "warning dead-matcher" in one(found("PreToolUse", "true", **{"if": wrong}))
    assert found("PreToolUse", "true", **{"if": right}) == []


def test_the_script_beside_a_launcher_is_read():
    script("run.cmd", 'exec bash "$(dirname "$0")/$1"\n')
    script("start.sh", 'echo \'{"additionalContext": "a"}\'\n')
    assert "at the top level" in one(found("SessionStart", f"{HERE}/run.cmd start.sh"))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems split the line")
def test_an_option_in_the_first_line():
    assert "`#!/usr/bin/env -S sh -e`" in one(found("Stop", "#!/usr/bin/env sh -e\n"))
    assert found("Stop", "#!/usr/bin/env -S sh -e\n") == []


def test_an_npm_script_that_is_not_there(user_home):
    script(user_home / "bin" / "npm", "#!/bin/sh\nexit 99\n")
    write(Path("package.json"), {"scripts": {"tidy": "true"}})
    assert "package.json does not have" in one(found("Stop", "npm run tidi"))
    assert found("Stop", "npm run tidy") == []


def test_what_only_looks_like_a_fault():
    assert "info text-goes-nowhere" in one(found("Stop", "echo 'The session ended'"))
    assert found("Stop", "if absent info >/dev/null; then touch a; fi") == []
    assert found("Stop", "echo {} | node -e \"require('fs').readFileSync('/dev/stdin')\"") == []
    assert found("PostToolUse", "grep -q a && { echo 'BLOCKING: lint errors' >&2; exit 2; }; true") == []
    assert found("PreToolUse Bash", BASH + 't=$(jq -r .tool_name)\n[ "$t" = Read ] && exit 0\ntouch a') == []
    script("env.sh", "CLAUDE_PLUGIN_ROOT=$(find_root)\n")
    assert found("Stop", BASH + '. "$(dirname "$0")/env.sh"\nbash "$CLAUDE_PLUGIN_ROOT/a.sh"') == []
    assert found("Stop", "a=$(absent status 2>/dev/null)") == []
    assert found("PreToolUse", NODE + "if (a) { console.error('BLOCKED: not that'); process.exit(BLOCK); }") == []
    assert found("Stop", BASH + 'set -e\nif grep -q a b; then\n  x=$(grep a b)\n  [ -n "$x" ]\nfi') == []
    newer = PYTHON + "try:\n    pass\nexcept OSError, KeyError:\n    pass\n"
    assert all(each["severity"] != "error" for each in found("Stop", newer))
    log = BASH + "[ -f a ] || echo 'Warning: no state' >&2\necho '{\"systemMessage\": \"a\"}'"
    assert found("Stop", log) == []


def test_plain_text_is_no_context_in_gemini():
    assert "text-goes-nowhere" in one(found("SessionStart", "echo '## Project context'; ls", "gemini"))


def test_a_plugin_that_declares_its_hooks_wrongly():
    write(Path("hooks/hooks.json"), {"hooks": {"Stop": on("true")}})
    for path, codes in (("hooks/hooks.json", ["invalid-settings"]), ("./hooks/hooks.json", [])):
        write(Path(".claude-plugin/plugin.json"), {"name": "p", "hooks": path})
        assert [each["code"] for each in diagnosed()] == codes
    write(Path("hooks/hooks.json"), {"tidy": {"event": "Stop", "script": "tidy.sh"}})
    assert 'no "hooks" object' in one(diagnosed())


def test_a_plugin_file_of_opencode_that_is_not_there():
    write(Path("opencode.json"), {"plugin": ["./guard.js", "a-package"]})
    assert "`./guard.js` does not exist" in one(diagnosed())
    script("guard.js", "")
    assert diagnosed() == []


def test_a_python_of_another_version_makes_no_error(user_home):
    script(user_home / "bin" / "python3", "#!/bin/sh\nexit 99\n")
    assert one(found("Stop", PYTHON + "if sys.argv\n    pass\n")).startswith("warning syntax-error")
    assert found("Stop", PYTHON + "type Row = dict\n") == found("Stop", PYTHON + 'a = f"{sys.modules["a"]}"\n') == []


def test_a_shell_of_the_projects_own_is_not_started(project):
    shell = script(project / "bash", f"#!/bin/sh\ntouch {project}/started\n")
    assert found("Stop", f"#!{shell}\nif true\n") == [] and not (project / "started").exists()


def test_an_event_is_not_renamed_to_one_that_only_looks_alike():
    assert "Rename" not in one(found("PreCommit", "true"))
    assert "Rename it to PreToolUse" in one(found("PreTool", "true"))


def test_a_tool_field_in_another_spelling_is_no_reason_to_change_the_event():
    for field, fixes in (("tool_name", ["Read `.toolName`."]), ("toolName", [])):
        handler = {"type": "command", "bash": f"jq -r .{field} >>log"}
        write(Path(".github/hooks/log.json"), {"version": 1, "hooks": {"preToolUse": [handler]}})
        assert [each["fix"] for each in diagnosed() if each["code"] == "input-not-there"] == fixes


@pytest.mark.parametrize(
    ("event", "command", "is_lost"),
    [("PreToolUse", "date", True), ("PreToolUse", "true", False), ("SessionStart", "date", False)],
)
def test_try_says_when_text_reaches_nobody(event, command, is_lost):
    assert ("never gets this text" in invoke("try", "claude", event, "--", command).stdout) is is_lost


def test_commonjs_in_a_module_project():
    script("guard.js", "const fs = require('fs');\n")
    assert found("PreToolUse", f"node {HERE}/guard.js") == []
    write(Path("package.json"), {"type": "module"})
    assert "wrong-module-system" in one(diagnosed())


def test_one_cause_is_told_once():
    write(FILES["claude"], {"hooks": {event: on("zorbrun a", "zorbrun b") for event in ("Stop", "PreToolUse")}})
    said = one(diagnosed())
    assert said.startswith("error missing-program") and "The same goes for 3 others" in said


def test_codex_hooks_in_a_fresh_clone_are_no_error():
    assert found("SessionStart", "echo hello", "codex") == []
    assert invoke("doctor").exit_code == 0


def test_a_plugins_own_folder_with_annotations():
    write(Path(".claude-plugin/plugin.json"), {"name": "tidy"})
    write(Path(".mcp.json"), {"mcpServers": {"notes": {"command": "true"}}})
    hooks = {"PostToolUse": on("true", matcher="mcp__notes__.*"), "Stop": on('sh "${CLAUDE_PLUGIN_ROOT}/50%,gone.sh"')}
    write(Path("hooks/hooks.json"), {"hooks": hooks})
    done = invoke("doctor", "--format", "github")
    notes = [line for line in done.stdout.splitlines() if line.startswith("::")]
    assert done.exit_code == 1 and len(notes) == 2
    assert notes[0].startswith("::error file=hooks/hooks.json,line=") and "mcp__plugin_tidy_notes__" in notes[0]
    assert "title=missing-script::`50%25,gone.sh`" in notes[1] and "%0AFix: " in notes[1]
    assert "gone.sh" in invoke("hooks").stdout


def test_all_is_well_says_what_was_not_checked():
    found("Stop", "claude --version")
    assert "Not checked: the code behind `claude --version`." in invoke("doctor").stdout


@pytest.mark.parametrize(
    ("event", "text"),
    [
        ("Stop", "command -v curl >/dev/null || { echo 'player: curl or wget required' >&2; exit 1; }"),
        ("PreCompact", "git stash -q || { echo 'No checkpoint. This is a non-blocking error' >&2; exit 1; }"),
        (
            "PreToolUse",
            'mode="${1:-pre}"\ncase "$mode" in\n  pre) ;;\n  *)\n    echo "odd mode here" >&2\n    exit 1\nesac',
        ),
    ],
)
def test_a_scripts_own_error_is_no_refusal(event, text):
    assert found(event, f"{BASH}cat >/dev/null\n{text}\n") == []
