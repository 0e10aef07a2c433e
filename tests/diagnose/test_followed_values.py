"""Issues that show only when a value is followed through variables, functions and modules. Each has a healthy twin."""

import os
from pathlib import Path

import pytest

from hookwhy import agents
from hookwhy.diagnose.rules.hook_issues import hook_issues
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import read_script
from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, FILES, NODE, NODE_INPUT, PYTHON

pytestmark = pytest.mark.usefixtures("programs")
COMMAND = BASH + "c=$(jq -r .tool_input.command)\n"
REFUSE = " && { echo 'Not that' >&2; exit 2; }\nexit 0\n"
LIBRARIES = {
    "stdio.js": "exports.take = async () => { let s = ''; for await (const c of process.stdin) s += c;\n"
    "return JSON.parse(s); };\nexports.give = (x) => process.stdout.write(JSON.stringify(x));\n",
    "stdio.py": "import json, sys\ndef take():\n    d = json.load(sys.stdin)\n    d.get('for_others')\n    return d\n",
    "stdio.sh": 'take() { ALL=$(cat); }\nfield() { python3 -c "import json, sys\nv = json.loads(sys.argv[1])\n'
    'for k in sys.argv[2].split(\'.\'):\n    v = v.get(k)\nprint(v)" "$ALL" "$1"; }\n',
}
# The event and matcher, the hook with <> for the part that differs, that part wrong and right, and what is said.
READS = {
    "required module": (
        "PostToolUse Edit",
        NODE + "const { take } = require('./stdio');\ntake().then(({ tool_input: { <>: f } }) => id(f));\n",
        "path",
        "file_path",
        "`.tool_input.path`",
    ),
    "TypeScript": (
        "PostToolUse Bash",
        NODE + "const call = (await Bun.stdin.json()) as Call;\nconst seen: number = call!.tool_response?.<>;\n",
        "exit_code",
        "stdout",
        "`.tool_response.exit_code`",
    ),
    "events of stdin": (
        "UserPromptSubmit",
        NODE + "let s = '';\nprocess.stdin.on('data', (c) => (s += c)).on('end', () => use(JSON.parse(s)));\n"
        "function use(event) { id(event.<>); }\n",
        "message",
        "prompt",
        "Read `.prompt`",
    ),
    "imported module": ("Stop", PYTHON + "from stdio import take\nid(take().get('<>'))\n", "cost", "cwd", "`.cost`"),
    "class": (
        "Stop",
        PYTHON + "class Hook:\n    def __init__(self):\n        self.d = json.load(sys.stdin)\n"
        "    def run(self):\n        id(self.d['<>'])\nHook().run()\n",
        "cost",
        "cwd",
        "`.cost`",
    ),
    "its own field": ("Stop", PYTHON + "d = json.load(sys.stdin)\nd['<>'] = 1\nid(d['n'])\n", "m", "n", "`.n`"),
    "sourced getter": (
        "PreToolUse Bash",
        BASH + '. "$(dirname "$0")/stdio.sh"\ntake\nx=$(field <>.command)\n',
        "params",
        "tool_input",
        "`.params.command`",
    ),
    "through the environment": (
        "Stop",
        BASH + """a=$(cat) || a=""\nA="$a" node -e 'id(JSON.parse(process.env.A).<>)'\n""",
        "cost",
        "cwd",
        "`.cost`",
    ),
    "another agent's": (
        "PreToolUse Bash",
        NODE_INPUT + "if (data.<>) process.exit(0);\nid(data.tool_input.command);\n",
        "dry_run",
        "cursor_version",
        "`.dry_run`",
    ),
    "jq shorthand": ("PostToolUse", "jq -c '{cwd, <>}' >>log", "tool_output", "tool_response", "`.tool_output`"),
    "branch left out": (
        "PreToolUse Edit",
        BASH + "tool=$(jq -r .tool_name)\ncase $tool in\n  <>) echo 'Not that' >&2; exit 2;;\nesac\n",
        "Bash",
        "Edit",
        "a branch for `Bash`",
    ),
    "source left out": (
        "SessionStart startup",
        BASH + 's=$(jq -r .source)\nif [ "$s" = <> ]; then date; fi\n',
        "compact",
        "startup",
        "a branch for `compact`",
    ),
    "commands unread": (
        "PreToolUse Read|Bash",
        BASH + "jq -r '.tool_input.file_path<>' | grep -q env" + REFUSE,
        "",
        " // .tool_input.command",
        "passes every command",
    ),
}
REPLIES = {
    "helper's argument": (
        "PreToolUse",
        PYTHON + "def say(word, why=''):\n    out = {'decision': word}\n    if why:\n        out['reason'] = why\n"
        "    print(json.dumps(out))\nif os.listdir():\n    say('<>', 'Not that')\n",
        "deny",
        "block",
        "wrong-reply-shape",
    ),
    "tested value": (
        "PreToolUse",
        PYTHON
        + "word = 'block' if input() else 'warn'\nif word <> 'block':\n    print(json.dumps({'decision': word}))\n",
        "!=",
        "==",
        '"warn"',
    ),
    "second reply": (
        "PreToolUse",
        BASH + """if [ -f a ]; then echo '{"decision": "block", "reason": "No"}'<>; fi\necho '{}'\n""",
        "",
        "; exit 0",
        "a second reply",
    ),
    "reason alone": ("PostToolUse", """echo '{"<>": "Run the tests"}'""", "reason", "systemMessage", "is refused"),
    "jq's text": ("PostToolUse", """jq -r '"Run the tests in " + .cwd + " now"'<>""", "", " >>log", "nowhere"),
    "logging": (
        "PostToolUse",
        PYTHON
        + "import logging\nlogging.basicConfig(<>)\nif os.listdir():\n    logging.warning('Remove the TODO now')\n",
        "",
        "filename='log'",
        "nowhere",
    ),
    "xargs": ("PreToolUse", "jq -r .cwd | xargs sh -c 'exit 2'<>", "", " || exit 2", "123"),
    "inner program": (
        "PreToolUse",
        BASH + "python3 -c 'import sys\nif os.listdir(): sys.exit(2)'<>\nexit 0\n",
        "",
        " || exit $?",
        "never blocks",
    ),
    "exit in a comment": (
        "PostToolUse",
        BASH + "# exit if it is clean\nmypy .<> || true\n",
        "",
        " >>log",
        "its report",
    ),
    "inner shell": ("PostToolUse", "bash -c 'mypy . | tail -5<>'", "", " >>log", "never gets its report"),
    "piped group": ("PostToolUse", "(cd . && mypy .) 2>&1 | tail -5<>", "", " >>log", "never gets its report"),
    "spread": (
        "PreToolUse",
        NODE
        + "const why = { reason: 'No' };\nif (os.listdir()) console.log(JSON.stringify({ ...why, decision: '<>' }));\n",
        "deny",
        "block",
        "wrong-reply-shape",
    ),
    "caught elsewhere": (
        "PreToolUse",
        NODE + "<>\nif (os.listdir()) throw new Error('Blocked: no');\n",
        "",
        "process.on('uncaughtException', () => process.exit(2));",
        "exits 1",
    ),
    "under an option": (
        "PreToolUse",
        PYTHON + "if '--list' in <>:\n    print('Please review these rules')\n",
        "os.listdir()",
        "sys.argv",
        "nowhere",
    ),
    "module's printer": (
        "Stop",
        NODE + "import { give } from './stdio.js';\nif (due()) give({ <>: 'Run the tests' });\n",
        "feedback",
        "systemMessage",
        '"feedback"',
    ),
    "captured jq": (
        "Stop",
        BASH + """r=$(jq -n --arg t "$(date)" '{<>: $t}')\necho "$r"\n""",
        "message",
        "systemMessage",
        '"message"',
    ),
    "pasted through a function": (
        "PreToolUse Bash",
        COMMAND
        + """no() { printf '{"decision": "block", "reason": "%s"}' "$1"; }\n[ -f a ] && no "Not <>"\nexit 0\n""",
        "$c",
        "that",
        "puts `$c` into its reply",
    ),
    "printf's line break": ("Stop", """printf '{"systemMessage": "One<>two"}'""", r"\n", r"\\n", "line break"),
    "text on the way": (
        "UserPromptSubmit",
        PYTHON + "print('Looking'<>)\nif os.listdir():\n    print(json.dumps({'decision': 'block', 'reason': 'No'}))\n",
        "",
        ", file=sys.stderr",
        "text-around-json",
    ),
    "named status": (
        "PreToolUse",
        NODE + "const NO = <>;\nconst fail = (m) => { console.error(m); process.exit(NO); };\n"
        "if (os.listdir()) fail('Not on main');\n",
        "1",
        "2",
        "exits 1",
    ),
    "function's status": (
        "PreToolUse",
        BASH + "look() {\n  if [ -f a ]; then echo 'Not on main' >&2; return 1; fi\n}\nlook || exit <>\n",
        "1",
        "2",
        "exits 1",
    ),
    "status from a trap": (
        "PreToolUse",
        BASH + "<>\nif [ -f a ]; then echo 'Blocked: a' >&2; exit 1; fi\n",
        "",
        "trap '[ $? = 0 ] || exit 2' EXIT",
        "exits 1",
    ),
    "refusal and 0": ("PreToolUse", "if [ -f a ]; then echo 'BLOCKED: a' >&2; exit <>; fi", "0", "2", "exits 0"),
    "reasons in a loop": (
        "PreToolUse",
        PYTHON + "if found := os.listdir():\n    for each in found:\n        print(f'Bad {each}'<>)\n    sys.exit(2)\n",
        "",
        ", file=sys.stderr",
        "wrong-stream",
    ),
    "grouped reasons": ("PreToolUse", "if [ -f a ]; then { echo No; echo way; }<>; exit 2; fi", "", " >&2", "stdout"),
    "remark": (
        "PostToolUse",
        BASH + "touch a\nif [ ! -f b ]; then\n  echo 'Missing test for a' <>\nfi\n",
        ">&2",
        ">>log",
        "nowhere",
    ),
    "briefing": ("SessionStart", BASH + "touch a\n{ echo 'Branch: a'; echo 'Tasks: 3'; }<>\n", " >&2", "", "nowhere"),
    "staged too late": (
        "PostToolUse Bash",
        COMMAND + '[[ $c == *"git commit"* ]] && git <> | grep -q env' + REFUSE,
        "diff --cached",
        "show",
        "after the commit",
    ),
    "approval in an else": (
        "PreToolUse Edit",
        NODE + "const say = (x) => console.log(JSON.stringify(x));\n"
        "if (os.listdir()) say({ decision: 'block', reason: 'No' });\nelse say({<>});\n",
        "decision: 'approve'",
        "",
        "approves every call",
    ),
    "approval with a warning": (
        "PreToolUse Bash",
        BASH + """[ -f a ] && echo '{<>"systemMessage": "Warning: a is there"}'\nexit 0\n""",
        '"decision": "approve", ',
        "",
        "only remarks on",
    ),
}
PATTERNS = {
    "dashes in an array": (
        "PreToolUse Bash",
        COMMAND + 'bad=(\n  key # any\n  "--hard"\n)\nfor p in "${bad[@]}"; do\n'
        '  grep -q <>"$p" <<<"$c" && { echo No >&2; exit 2; }\ndone\nexit 0\n',
        "",
        "-e ",
        "reads as an option",
    ),
    "group in a variable": ("PreToolUse", COMMAND + "p='a(?!b)'\ngrep -q<> \"$p\" f" + REFUSE, "E", "P", "`(?…)`"),
    "bare pipe": ("PreToolUse", COMMAND + "grep -qE 'wget .*<> sh' f" + REFUSE, "|", "\\|", "bare `|`"),
    "repeat": ("PreToolUse", COMMAND + "grep -q<> 'k-[a-z]{9}' f" + REFUSE, "", "E", "a repeat"),
    "class in brackets": ("PreToolUse", COMMAND + "grep -qE 'k=[^<>]' f" + REFUSE, "\\s", "[:space:]", "in brackets"),
    "expression as text": ("PreToolUse", COMMAND + "grep -q<> 'rm.*home' f" + REFUSE, "F", "E", "plain text"),
    "escape after =~": ("PreToolUse", COMMAND + "[[ $c =~ rm<>+a ]]" + REFUSE, "\\s", "[[:space:]]", "only the letter"),
    "glob in a test": ("PreToolUse", COMMAND + "<>" + REFUSE, '[ "$c" = *rm* ]', "[[ $c = *rm* ]]", "not read as one"),
    "lease": (
        "PreToolUse",
        COMMAND + """grep -qE 'push.*--force<>' f && { echo 'Use --force-with-lease' >&2; exit 2; }\nexit 0\n""",
        "",
        "( |$)",
        "that it recommends",
    ),
    "capitals": (
        "PreToolUse Bash",
        NODE_INPUT + "const c = data.tool_input.command.toLowerCase();\nif (c.includes('<> table')) keep();\n",
        "DROP",
        "drop",
        "lower case",
    ),
    "no import": ("Stop", PYTHON + "<>\nid(time.time())\n", "", "import time", "never imports"),
    "status of local": (
        "Stop",
        BASH + "f() {\n  local <>x=$(ls a)\n  if [ $? -ne 0 ]; then touch a; fi\n}\nf\n",
        "",
        "x; ",
        "always 0",
    ),
    "status of a negation": ("Stop", BASH + "if <>ls a >b; then\n  s=$?\nfi\n", "! ", "", "always 0"),
    "count under set -e": (
        "Stop",
        BASH + 'set -e\nn=$(grep -c a b<>)\nif [ "$n" -gt 0 ]; then touch a; fi\n',
        "",
        " || true",
        "`set -e`",
    ),
    "quoted home": ("Stop", BASH + 'f="<>/log"\nif [ -f "$f" ]; then rm "$f"; fi\n', "~", "$HOME", "not your home"),
    "whole transcript": (
        "Stop",
        PYTHON + "d = json.load(sys.stdin)\nid(<>(open(d['transcript_path'])))\n",
        "json.load",
        "list",
        "one JSON value",
    ),
}
TWINS = READS | REPLIES | PATTERNS


@pytest.mark.parametrize(("event", "text", "wrong", "right", "says"), TWINS.values(), ids=TWINS)
def test_an_issue_and_its_healthy_twin(project, event, text, wrong, right, says):
    def issues(part):
        filled, (name, _, matcher) = text.replace("<>", part), event.partition(" ")
        command = str(script("hook", filled)) if filled.startswith("#!") else filled
        entry, context = HookEntry(name, command, "", matcher=matcher or None), AgentContext(str(project), os.environ)
        found = hook_issues(agents.get("claude"), entry, context, (), Masker(()))
        return [f"{each.rule.code}: {each.message}. {each.fix}" for each in found]

    for name, library in LIBRARIES.items():
        script(name, library)
    (said,) = issues(wrong)
    assert says in said and issues(right) == []


@pytest.mark.parametrize(
    ("rest", "codes"), [(" 2>/dev/null", ["wrong-stream"]), (" | tee log", ["wrong-exit-code"]), ("", [])]
)
def test_a_refusal_that_the_command_throws_away(project, rest, codes):
    guard = script("guard.sh", BASH + "[ -f a ]" + REFUSE)
    entry, context = HookEntry("PreToolUse", f"{guard}{rest}", ""), AgentContext(str(project), os.environ)
    assert [each.rule.code for each in hook_issues(agents.get("claude"), entry, context, (), Masker(()))] == codes


def test_a_changed_module_is_read_again():
    source = read_script(str(script("hook", PYTHON + "from words import WORD\nprint(WORD)\n")))
    for word in ("one", "two"):
        script("words.py", f"WORD = '{word}'\n")
        assert [each.streams[0] for each in endings([source])] == [f"{word}\n"]


@pytest.mark.parametrize(
    "text",
    [
        PYTHON + "".join(f"def f{n}():\n    f{n + 1}()\n    f{n + 1}()\n" for n in range(200)) + "f0()\n",
        NODE + "x = " + "[\n" * 900 + "]\n" * 900,
        NODE + "const a = {}; a.a = a; a.b = a; console.log(JSON.stringify(a));\n",
        BASH + "x=a\n" + 'x="$x$x$x"\n' * 200 + 'f() { f; f; echo "$x"; }\nf\n',
        BASH + "f() { return 1; }\ng() { f; }\n",
    ],
    ids=["calls", "nesting", "cycle", "growth", "only functions"],
)
def test_code_that_would_never_end_is_cut_short(text):
    source = read_script(str(script("hook", text)))
    assert all(len("".join(each.streams)) < 5000 for each in endings([source]))


LOGS = "echo $<> >>log"


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "settings", "code"),
    [
        (FILES["claude"], {"hooks": {"beforeBash": on(LOGS)}}, "unknown-event"),
        (FILES["claude"], {"hooks": [{"event": "PreToolUse", "command": LOGS}]}, "invalid-settings"),
        (FILES["claude"], {"PreToolUse": on(LOGS)}, "invalid-settings"),
        (Path(".claude/hooks.json"), {"post-tool-use": {"command": LOGS}}, "wrong-file"),
    ],
)
def test_an_issue_behind_one_that_keeps_the_hook_from_loading(name, settings, code):
    write(name, settings)
    text = name.read_text()
    name.write_text(text.replace("<>", "CLAUDE_TOOL_INPUT"))
    first, hidden = sorted(diagnosed(), key=lambda each: each["code"] != code)
    assert (first["code"], hidden["code"], hidden["severity"]) == (code, "input-not-there", "warning")
    assert "once the hook is loaded" in hidden["message"]
    name.write_text(text.replace("<>", "CLAUDE_PROJECT_DIR"))
    assert [each["code"] for each in diagnosed()] == [code]
