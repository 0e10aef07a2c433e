"""Further forms of the faults that `doctor` knows, and what it reads beside hooks. Each has a healthy twin."""

import shutil
from pathlib import Path

import pytest

from tests.support.hook_files import write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, FILES, HERE, NODE, NODE_INPUT, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
DATA = PYTHON + "data = json.load(sys.stdin)\n"
COMMAND = DATA + "command = data['tool_input']['command']\n"
REFUSE = "print('Not that', file=sys.stderr); sys.exit(2)\n"
REFUSE_JS = " { console.error('Not that'); process.exit(2) }\n"
GUARD = f"{HERE}/guard.sh<>"

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "beside a field that is there": (
        "Stop",
        DATA + "open('log', 'a').write(f\"{data['session_id']} {data.get('<>')}\")\n",
        "last_message",
        "last_assistant_message",
        "The nearest field is `.last_assistant_message`",
    ),
    "beside a field, and not in its place": (
        "PreToolUse Bash",
        DATA + "i = data['tool_input']\nprint(i.get('script')<> i['command'], file=open('log', 'a'))\n",
        ",",
        " or",
        "`.tool_input.script`",
    ),
    "a failure that is left to the user": (
        "PostToolUse Edit",
        BASH + "if ! sort -c names; then\n  echo 'The check failed. <>' >&2\n  exit 1\nfi\n",
        "Sort the names.",
        "Run it by hand to see why.",
        "the model is not told",
    ),
    "match": (
        "PreToolUse Bash",
        DATA + "match data:\n  case {'tool_input': {'<>': c}}:\n    open(c)\n",
        "cmd",
        "command",
        "`.tool_input.cmd`",
    ),
    "in an object": (
        "PreToolUse Bash",
        DATA + "if 'rm -r' in data['tool_input']<>: " + REFUSE,
        "",
        "['command']",
        "for text",
    ),
    "includes": (
        "PreToolUse Bash",
        NODE_INPUT + "if (data.tool_input<>.includes('sudo'))" + REFUSE_JS,
        "",
        ".command",
        "for text",
    ),
    "type tested": (
        "PostToolUse Bash",
        DATA + "x = data['tool_response']\nif <>:\n  open(x.lower())\n",
        "x",
        "isinstance(x, str)",
        "for text",
    ),
    "name in place": (
        "PreToolUse Task",
        DATA + "if data.get('tool_name') == '<>': " + REFUSE,
        "Task",
        "Agent",
        "Compare with `Agent`",
    ),
    "undefined": ("Stop", PYTHON + "print(json.dumps({'continue': <>}))\n", "true", "True", "Write `True`"),
    "backspace": (
        "PreToolUse Bash",
        COMMAND + "import re\nif re.search(<>'\\bsudo', command): " + REFUSE,
        "",
        "r",
        "backspace",
    ),
    "glob for re": (
        "PreToolUse Bash",
        COMMAND + "import re\nfor p in ['<>.pem']:\n  if re.search(p, command): " + REFUSE,
        "*",
        "",
        "is a glob",
    ),
    "glob as text": (
        "PreToolUse Bash",
        COMMAND + "if any(p in command for p in ['<>.pem']): " + REFUSE,
        "*",
        "",
        "as plain text",
    ),
    "expression as text": (
        "PreToolUse Bash",
        NODE_INPUT + "if (['<>'].some(p => data.tool_input.command.includes(p)))" + REFUSE_JS,
        "curl .* sh",
        "curl",
        "as plain text",
    ),
    "glob in shell": (
        "PreToolUse",
        BASH + 'x=$(cat)\nfor p in "<>.pem"; do\n  [[ $x == *"$p"* ]] && exit 2\ndone\nexit 0\n',
        "*",
        "",
        "is a glob",
    ),
    "RegExp": (
        "PreToolUse Bash",
        NODE_INPUT + "if (new RegExp('rm<>s').test(data.tool_input.command))" + REFUSE_JS,
        "\\",
        "\\\\",
        "takes the backslash",
    ),
    "pid": (
        "Stop",
        DATA + "p = f'/tmp/n{<>}'\nif not os.path.exists(p): open(p, 'w')\n",
        "os.getpid()",
        'data["session_id"]',
        "process id",
    ),
    "finally": (
        "PreToolUse",
        PYTHON + "try:\n  if input(): " + REFUSE + "<>:\n  sys.exit(0)\n",
        "finally",
        "except OSError",
        "in `finally`",
    ),
    "only exported": (
        "Stop",
        NODE + "const fs = require('fs')\nconst tidy = () => fs.rmSync('a')\nmodule.exports = tidy\n<>",
        "",
        "tidy()\n",
        "no-entry-point",
    ),
    "True": (
        "Stop",
        BASH
        + "x=$(python3 -c \"import json,sys; print(json.load(sys.stdin).get('stop_hook_active', False))\")\n"
        + '[ "$x" = <> ] && exit 0\nrm a\n',
        "true",
        "True",
        "prints as `True`",
    ),
    "template": ("Stop", 'node -e "x = {}; fs.rmSync(\\`<>${x.a}\\`)"', "", "\\", "fails to expand"),
    "here-document": ("PreToolUse", BASH + "bash <<'END'\nx=<>\nEND\n", "$(cat)", "1", "itself the stdin of `bash`"),
    "two readers": ("PreToolUse", f"{HERE}/guard.sh <>&& {HERE}/guard.sh", "", "</dev/null ", "a second time"),
    "ls": (
        "SessionStart",
        BASH + 'set -e\nx=$(ls *.md<>)\n[ -z "$x" ] && exit 0\necho "$x"\n',
        "",
        " || true",
        "the `ls` for `x`",
    ),
    "single quotes": (
        "PreToolUse",
        "grep -q sudo && echo <>; exit 0",
        "\"{'decision': 'block'}\"",
        """'{"decision": "block"}'""",
        "not in double quotes",
    ),
    "null": ("UserPromptSubmit", """jq -n '{<>systemMessage: "Noted"}'""", "decision: null, ", "", "is null"),
    "inner key": (
        "PostToolUse",
        """echo '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "<>": "Test it"}}'""",
        "message",
        "additionalContext",
        '"message" inside',
    ),
    "order for the model": (
        "PostToolUse",
        """make -q || jq -n --arg e x '{<>: ("Fix this before continuing: " + $e)}'""",
        "systemMessage",
        'decision: "block", reason',
        "the model does not",
    ),
    "command after it": ("PreToolUse", GUARD, "; echo done >>log", "", "never blocks"),
    "background": ("PreToolUse", GUARD, " &", "", "never blocks"),
    "feedback discarded": ("PostToolUse", GUARD, " || true", "", "the model is not told"),
    "streams merged": ("PreToolUse", GUARD, " 2>&1", " >>log", "stderr to stdout"),
    "reason in a file": ("PreToolUse", GUARD, " 2>>log", " >>log", "stderr to a file"),
    "bare test": ("Stop", "python3 -m pytest<>", "", " >&2 || exit 2", "stop_hook_active"),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    script("guard.sh", BASH + "case $(cat) in *sudo*) echo 'Not that' >&2; exit 2;; esac\n")
    assert_twins(*TWINS[name])


@pytest.mark.skipif(not shutil.which("jq", path="/usr/bin"), reason="needs jq")
def test_jq_reads_its_own_syntax(user_home):
    (user_home / "bin/jq").unlink()
    assert "according to jq" in one(found("Stop", """jq '.cwd | test("\\.git")' >>log"""))
    assert found("Stop", """jq '.cwd | test("\\\\.git")' >>log""") == []


def test_a_field_that_a_status_line_is_not_given():
    def status_line(field):
        command = f'x=$(cat); printf %s "$x" | jq -r .cwd; printf %s "$x" | jq -r {field}'
        write(FILES["claude"], {"statusLine": {"type": "command", "command": command}})
        return diagnosed()

    assert "Read `.cost.total_cost_usd`" in one(status_line(".cost.total_cost"))
    assert "`.usage.tokens`" in one(status_line(".usage.tokens"))
    assert status_line(".rate_limits.five_hour.resets_at") == status_line(".model.id") == []


def test_the_script_of_a_task(user_home):
    script(user_home / "bin/npm", BASH)
    write(Path("package.json"), {"scripts": {"guard": "node guard.js"}})
    assert "`guard.js` does not exist" in one(found("PreToolUse Bash", "npm run -s guard"))
    script("guard.js", NODE_INPUT + "if (data.tool_input.cmd)" + REFUSE_JS)
    assert "`.tool_input.cmd`" in one(found("PreToolUse Bash", "npm run -s guard"))
    script("guard.js", NODE_INPUT + "if (data.tool_input.command)" + REFUSE_JS)
    assert found("PreToolUse Bash", "npm run -s guard") == []


def test_a_cursor_plugin_in_a_marketplace():
    write(Path(".cursor-plugin/marketplace.json"), {"plugins": [{"name": "tidy", "source": "tidy"}]})
    write(Path("tidy/.cursor-plugin/plugin.json"), {"name": "tidy"})
    hooks = [{"command": "./tidy.sh"}, {"command": '"${CURSOR_PLUGIN_ROOT}/tidy.sh" again'}]
    write(Path("tidy/hooks/hooks.json"), {"hooks": {"afterFileEdit": hooks}})
    assert "error missing-script" in one(diagnosed())
    script("tidy/tidy.sh", BASH + "jq .tool_input.file_path >>log\n")
    assert "Read `.file_path`" in one(diagnosed())
    script("tidy/tidy.sh", BASH + "jq .file_path >>log\n")
    assert diagnosed() == []


@pytest.mark.parametrize(
    ("setting", "says"),
    [
        ('notify = ["sh", "HOME/argument.sh"]', None),
        ('notify = ["sh", "HOME/stdin.sh"]', "its last argument"),
        ('notify = ["sh", "~/argument.sh"]', "no shell expands `~`"),
        ('notify = ["sh HOME/argument.sh"]', "cannot do its work"),
        ('notify = "HOME/argument.sh"', "does not start"),
        ('[tui]\nnotify = ["true"]', "inside [tui]"),
    ],
)
def test_the_notify_program_of_codex(user_home, setting, says):
    script(user_home / "argument.sh", BASH + 'echo "$1" >>log\n')
    script(user_home / "stdin.sh", BASH + "jq .type >>log\n")
    script(user_home / ".codex/config.toml", setting.replace("HOME", str(user_home)))
    assert says in one(diagnosed()) if says else diagnosed() == []


def test_codex_ignores_a_projects_notify():
    script(".codex/config.toml", 'notify = ["true"]')
    assert "warning ignored-key" in one(diagnosed())


@pytest.mark.parametrize("file", [".cursor/hooks.json", ".github/hooks/a.json"])
def test_the_fix_for_lost_text_is_a_reply_that_works(file):
    def findings(text):
        hook = {"type": "command", "command": f"echo '{text}'"}
        write(Path(file), {"version": 1, "hooks": {"postToolUse": [hook]}})
        return diagnosed()

    reply = one(findings("Remember to run the tests")).partition("To tell the model, print ")[2].rstrip(".")
    assert reply and findings(reply.replace("…", "Remember to run the tests")) == []
