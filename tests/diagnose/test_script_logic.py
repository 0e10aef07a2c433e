"""Lines that cannot do what they are written to do, and files that nothing reads. Each has a healthy twin."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from hookwhy import agents
from hookwhy.model.hooks import HookEntry
from hookwhy.scripts.issues import hook_failures
from hookwhy.scripts.start_failure import FailureKind
from tests.diagnose.test_indirect_hooks import programs  # noqa: F401
from tests.support.hook_files import here, on, write
from tests.support.servers import configure
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, FILES, HERE, NODE, PYTHON, assert_twins, found, one

pytestmark = pytest.mark.long
COMMAND = BASH + "c=$(jq -r .tool_input.command)\n"
REFUSE = " && { echo 'Not that' >&2; exit 2; }\nexit 0\n"
LINT = BASH + "[ -f a.py ] || exit 0\n"
BLOCK = """echo '{"decision": "block", "reason": "Lint first"}'"""

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
ON_LINUX = {
    "wide character": ("Stop", "printf %4s | tr ' ' '<>' >>log", "▓", "#", "single bytes"),
    "sed": ("Stop", "sed -i<> s/a/b/ notes", " ''", ".bak", "`sed -i ''`"),
    "date": ("Stop", "x=$(<>date -v-1d)", "", "date -d yesterday || ", "`date -v`"),
    "system tested": ("Stop", "<>date -j -f %s 1 >>log", "", "[ $(uname) = Darwin ] && ", "not-portable"),
    "stat order": ("Stop", "x=$(<>)", "stat -f %m a || stat -c %Y a", "stat -c %Y a || stat -f %m a", "first"),
    "digits": ("PreToolUse", COMMAND + 'echo "$c" | grep -q<> "kill \\d"' + REFUSE, "E", "P", "[0-9]"),
    "nul": ("Stop", "date >>log 2><>", "nul", "/dev/null", "makes a file"),
}
TWINS = {
    "stop for a refusal": (
        "PreToolUse",
        """grep -q sudo && echo '{"continue": false, "stopReason": "Blocked"<>}'; exit 0""",
        "",
        ', "decision": "block"',
        "only after the call",
    ),
    "bare grep": ("PreToolUse", "! grep -qi sudo<>", "", " || { echo No >&2; exit 2; }", "neither blocks"),
    "bare jq": ("PreToolUse", "jq -e '.cwd != 1' >/dev/null<>", "", " || { echo No >&2; exit 2; }", "neither blocks"),
    "default argument": (
        "PostToolUse",
        BASH + 'tool="<>"\necho "$tool" >>log\n',
        "${1:-unknown}",
        "$(cat)",
        "argument",
    ),
    "heading": ("Stop", BASH + 'if [ -f a ]; then\n  echo "Left open:"<>\nfi\n', "", " >>log", "never gets"),
    "only prints": ("PostToolUse", PYTHON + "<>print('This project has tabs')\n", "", "open('a', 'w')\n", "never gets"),
    "percent": ("Stop", BASH + 'used="$(date +%S)%"\nprintf <>"[$used]" >>log\n', "", "%b ", "a conversion"),
    "outer value": ("Stop", 'bash -c "PATH=$(pwd)<>$PATH; date >>log"', "; echo ", ":", "outer shell"),
    "later status": (
        "Stop",
        BASH + 'x=$(date | wc)\nrc=<>\necho "$x $rc" >>log\n',
        "${PIPESTATUS[1]}",
        "$?",
        "only one",
    ),
    "outer shell": ("Stop", 'bash -c "x=\\$(date); echo <>$x >>log"', "", "\\", "outer shell"),
    "quoted number": ("Stop", BASH + """echo "$(printf '%.2f' <>"$SECONDS<>")" >>log\n""", "\\", "", "afresh"),
    "path replaced": ("Stop", BASH + 'export PATH="$HOME/bin<>"\ndate >>log\n', "", ":$PATH", "replaces PATH"),
    "refusal thrown": (
        "PreToolUse",
        NODE + "if (Date.now() % 2) {\n  <>\n}\n",
        'throw new Error("BLOCKED: not that")',
        'console.error("BLOCKED: not that"); process.exit(2)',
        "exits 1",
    ),
    "format": ("Stop", """python3 -c "n = 1; open('log', 'a').write(f'<>{n:.2f}')\"""", "$", "\\$", "backslash"),
    "hex quote": ("PreToolUse", COMMAND + "echo \"$c\" | grep -q<> 'key=\\x27'" + REFUSE, "E", "P", "as a quote"),
    "parsed again": ("PreToolUse Bash", "jq -r '.tool_input<> | .command' >>log", " | fromjson", "", "an object"),
    "logger approves": ("PreToolUse", BASH + "cat >>log\necho '{<>}'\n", '"decision": "approve"', "", "approves"),
    "worktree logger": ("WorktreeCreate", BASH + "cat >>log\n<>", "", "echo /tmp/tree\n", "prints nothing"),
    "late in Japanese": (
        "PostToolUse",
        BASH + "[ -f a ] && { echo '<>' >&2; exit 2; }\nexit 0\n",
        "ブロック: 編集",
        "修正",
        "cannot-block",
    ),
    "count": ("Stop", BASH + 'n=$(grep -c a log || <>)\n[ "$n" -eq 0 ] && rm log\n', "echo 0", "true", "prints 0"),
    "process id": ("Stop", BASH + 'f=/tmp/seen-<>\n[ -f "$f" ] && exit 0\ntouch "$f"\n', "$$", "$USER", "`$$`"),
    "quoted pattern": ("PreToolUse", COMMAND + '[[ "$c" =~ <> ]]' + REFUSE, '"^rm"', "^rm", "plain text"),
    "alternatives": ("PreToolUse", COMMAND + 'echo "$c" | grep -q<> "mkfs|reboot"' + REFUSE, "", "E", "Add `-E`"),
    "whole input": ("PreToolUse", BASH + 'c=$(<>)\n[[ $c == "git push"* ]]' + REFUSE, "cat", "jq -r .cwd", "JSON"),
    "strict status": ("Stop", BASH + "set -<>\nx=$(ls a)\nif [ $? -ne 0 ]; then touch a; fi\n", "e", "u", "`set -e`"),
    "true status": ("Stop", BASH + "x=$(ls a<>)\nif [ $? -ne 0 ]; then touch a; fi\n", " || true", "", "always 0"),
    "pipe status": ("Stop", BASH + "<>\nls a | tee log >b\ns=$?\n", "", "set -o pipefail", "`| tee`"),
    "quoted field": ("PreToolUse", BASH + "c=$(jq<> .tool_input.command)\n[[ $c == git* ]]" + REFUSE, "", " -r", "-r`"),
    "text in one branch": (
        "PostToolUse",
        PYTHON
        + "if os.listdir():\n    print('Checking'<>)\n    print(json.dumps({'decision': 'block', 'reason': 'No'}))\n",
        "",
        ", file=sys.stderr",
        "text-around-json",
    ),
    "missing notes": ("SessionStart", "<>cat notes.md", "", "[ -f notes.md ] && ", "`notes.md` does not exist"),
    "feedback on stdout": ("PostToolUse", "rm a || { echo 'Tidy up first'<>; exit 2; }", "", " >&2", "wrong-stream"),
    "local": ("Stop", BASH + "<> x=$(date)\ntouch $x\n", "local", "declare", "outside a function"),
    "count in a sum": (
        "Stop",
        BASH + "n=$(grep -c a b || echo 0)\n<>touch $((n + 1))\n",
        "",
        "[ $n -gt 0 ] && ",
        "-c`",
    ),
    "status of a pipe": (
        "Stop",
        BASH + "<>\nx=$(ls | head)\ns=${PIPESTATUS[0]}\n",
        "",
        "set -o pipefail",
        "PIPESTATUS",
    ),
    "loop in a pipe": (
        "Stop",
        BASH + 'seen=0\n<>while read -r f; do\n  seen=1\ndone <list\n[ "$seen" = 1 ] && rm list\nexit 0\n',
        "ls | ",
        "",
        "which is a subshell",
    ),
    "edits unseen": (
        "PreToolUse Edit|Write",
        BASH + "jq -r '.tool_input.content<>' | grep -q secret" + REFUSE,
        "",
        " // .tool_input.new_string",
        "never sees the text of Edit",
    ),
    "result as text": (
        "PostToolUse Bash",
        PYTHON + "d = json.load(sys.stdin)\nout = d.get('tool_response', '')\nid(<>.lower())\n",
        "out",
        "str(out)",
        "an object for Bash",
    ),
    "own module": ("Stop", PYTHON + "from <> import tidy\ntidy()\n", "hook_utils", "shutil", "`hook_utils`"),
    "line break": (
        "SessionStart",
        BASH + 'cat <<END\n{"systemMessage": "On $USER:<>two tasks"}\nEND\n',
        "\n",
        "\\n",
        "line break inside a string",
    ),
    "reply on stderr": (
        "PostToolUse",
        LINT + """rm a.py; echo '{"systemMessage": "Tidy"}'<>\n""",
        " >&2",
        "",
        "stderr",
    ),
    "export": ("SessionStart", "export MODE=dev<>", "", "; touch ready", "gone when its shell exits"),
    "folder": ("Stop", f"<>date >>{HERE}/logs/ends", "", "mkdir -p logs; ", "`logs`, a folder"),
    "transcript": (
        "Stop",
        BASH + """t=$(jq -r .transcript_path)\njq 'select(<>.role == "assistant")' "$t" >>log\n""",
        "",
        ".message",
        "under `.message`",
    ),
    "absolute path": (
        "PreToolUse Edit",
        PYTHON
        + "file_path = json.load(sys.stdin)['tool_input']['file_path']\nif '..' in file_path<>:\n    os.sync()\n",
        " or file_path.startswith('/')",
        "",
        "always gives an absolute path",
    ),
    "stdin used up": (
        "PreToolUse",
        BASH + "all=$(cat)\nx=$(<>python3 -c 'import json, sys; print(json.load(sys.stdin))')\n",
        "",
        'echo "$all" | ',
        "a second time",
    ),
    "status of tail": (
        "PostToolUse",
        LINT + "<>\nif ! mypy . | tail >&2; then\n  exit 2\nfi\n",
        "",
        "set -o pipefail",
        "status of `tail`",
    ),
    "report left out": (
        "PostToolUse",
        LINT + "if ! mypy .<>; then\n  echo 'Types are wrong' >&2\n  exit 2\nfi\n",
        "",
        " >&2",
        "leaves its report on stdout",
    ),
    "report first": ("PostToolUse", LINT + f"if ! mypy .<>; then\n  {BLOCK}\nfi\n", "", " >&2", "before its reply"),
    "text first": ("PostToolUse", BASH + f"echo Checking<>\n[ -f a ] && {BLOCK}\n", "", " >&2", "before the reply"),
    "kept report": ("PostToolUse", LINT + 'r=$(mypy . | tail)\necho "$r"<>\n', "", " >>log", "never gets its report"),
    "build report": ("PostToolUse", LINT + "go build ./...<>\n", " 2>&1 | tail", "", "never gets its report"),
    "collected text": (
        "PostToolUse",
        PYTHON + "def main():\n    out = []\n    out.append('<>')\n    sys.stderr.write(' '.join(out))\n"
        "    return 0\nsys.exit(main())\n",
        "Remember to update the changelog",
        "wrote one line to the log",
        "text-goes-nowhere",
    ),
    "named text": (
        "PostToolUse",
        NODE + "const line = '<>';\nprocess.stderr.write(line);\n",
        "Please run the formatter",
        "hook was started now",
        "text-goes-nowhere",
    ),
    "debugging": (
        "PostToolUse",
        BASH + 'if [ -n "$<>" ]; then\n  echo "There are $n lines" >&2\nfi\nrm -f log\n',
        "found",
        "DEBUG",
        "text-goes-nowhere",
    ),
    "printed report": (
        "PostToolUse",
        NODE + "try { execSync('mypy .'); } catch (e) { <>(e.stdout); }\n",
        "console.log",
        "keep",
        "never gets",
    ),
    "stderr before compacting": ("PreCompact", "echo 'Remember to save your notes'<>", " >&2", "", "on stderr"),
    "reason alone": (
        "Stop",
        """[ -f todo ] && rm todo && echo '{<>, "reason": "Go on"}'""",
        '"continue": true',
        '"decision": "block"',
        "the turn ends",
    ),
    "context for the user": (
        "SessionStart",
        PYTHON + "<> = os.listdir()\nprint(json.dumps({'systemMessage': <>}))\n",
        "context",
        "greeting",
        "puts its context",
    ),
    "missing build": (
        "Stop",
        BASH + 'x="$(dirname "$0")/<>/main.js"\n[ -f "$x" ] || exit 0\nnode "$x"\n',
        "dist",
        "extras",
        "missing-script",
    ),
    "imported build": ("Stop", NODE + "await import('./<>/main.js');\n", "dist", "extras", "does not exist"),
    **(ON_LINUX if sys.platform == "linux" else {}),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    assert_twins(*TWINS[name])


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_reads_its_own_syntax_and_runs_nothing():
    text = "#!/usr/bin/env zsh\nx=$(touch made)\nfor f (*.nothing) {\n  touch $f\n"
    assert "according to zsh" in one(found("Stop", text))
    assert found("Stop", text + "}\n") == [] and not Path("made").exists()


def test_a_hook_for_powershell_where_there_is_none(user_home, monkeypatch):
    monkeypatch.setenv("PATH", str(user_home / "bin"))
    assert "`pwsh`" in one(found("PreToolUse", "Test-Path a", shell="powershell"))
    script(user_home / "bin" / "pwsh", "#!/bin/sh\nexit 99\n")
    assert found("PreToolUse", "Test-Path a", shell="powershell") == []


def test_a_marketplace_whose_plugin_is_not_there():
    write(Path(".claude-plugin/marketplace.json"), {"name": "m", "plugins": [{"name": "tidy", "source": "./tidy"}]})
    assert "./tidy, does not exist" in one(diagnosed())
    write(Path("tidy/.claude-plugin/plugin.json"), {"name": "tidy"})
    assert diagnosed() == []


def test_context_that_only_sounds_like_a_refusal():
    reply = '{"hookSpecificOutput":{"hookEventName":"UserPromptSubmit","additionalContext":"BLOCKED: use a skill"}}'
    assert found("UserPromptSubmit", f"{BASH}echo '{reply}'\n") == []


def test_a_check_inside_a_block_that_is_tested():
    text = BASH + "[ -f a ] && { x=$(tsc | head -5)<> touch b; } || true"
    assert "status of `head`" in one(found("PostToolUse", text.replace("<>", " ||")))
    assert found("PostToolUse", text.replace("<>", '; [ -n "$x" ] &&')) == []


def test_a_reason_that_is_printed_before_the_branch_that_refuses():
    text = BASH + "%sif [ -f a ]; then\n  echo 'Not that'\n  exit 2\nfi\n"
    assert "nothing on stderr" in one(found("PreToolUse", text % "", "qwen"))
    assert found("PreToolUse", text % "[ -f b ] && echo 'It is locked' >&2\n", "qwen") == []


@pytest.mark.parametrize(
    ("beside", "says"),
    [
        ('export const RELEASE = "2"', "error invalid-settings: a.js exports `RELEASE`"),
        ("export function logPath(env) {}", "warning invalid-settings: a.js exports `logPath`"),
        ('const RELEASE = "2"', None),
        ('const text = `\nexport const RELEASE = "2"\n`', None),
        ('export const RELEASE = "2"\nexport default { id: "a", server: Guard }', None),
    ],
)
def test_an_opencode_plugin_that_exports_something_else(beside, says):
    script(".opencode/plugins/a.js", f"export const Guard = async () => ({{}})\n{beside}\n")
    assert says.lower() in one(diagnosed()).lower() if says else diagnosed() == []


def test_a_cursor_folder_with_only_rules_is_no_use_of_cursor():
    script(".cursor/rules/style.mdc", "Be brief.")
    assert not agents.get("cursor").is_in_use(here())
    write(Path(".cursor/hooks.json"), {"version": 1, "hooks": {}})
    assert agents.get("cursor").is_in_use(here())


@pytest.mark.parametrize(("key", "expected"), [("timeout", ["mcp-ignored-key"]), ("startup_timeout_sec", [])])
def test_another_agents_timeout_in_a_codex_server(key, expected):
    configure("codex", notes={"command": "cat", key: 60})
    assert [each["code"] for each in diagnosed()] == expected


def test_an_argument_for_a_file_that_sh_sources():
    script("say.sh", 'touch "$1"\n')
    assert "`. FILE ARGUMENT`" in one(found("Stop", f". {HERE}/say.sh done"))
    assert found("Stop", f"sh {HERE}/say.sh done") == []


@pytest.mark.parametrize("start", ['bash "$here/inner.sh"', 'all=$(cat)\necho "$all" | "$here/inner.sh"'])
def test_the_script_that_a_hook_ends_with(start):
    outer = BASH + f'here=$(dirname "$0")\n{start}\n'
    script("inner.sh", BASH + "jq -r .command >>log\n")
    assert "`.command`" in one(found("PreToolUse Bash", outer))
    script("inner.sh", BASH + "jq -r .tool_input.command >>log\n")
    assert found("PreToolUse Bash", outer) == []


def test_a_variable_that_is_tested_before_a_path_uses_it():
    text = BASH + '%s bash "$CLAUDE_PLUGIN_ROOT/setup.sh"\n'
    assert "unset-variable" in one(found("SessionStart", text % "[ -d .git ] &&"))
    assert found("SessionStart", text % '[ -n "${CLAUDE_PLUGIN_ROOT:-}" ] &&') == []


@pytest.mark.skipif(sys.platform != "linux", reason="afplay is installed")
def test_a_notifier_of_another_system_is_a_note():
    finding = one(found("Stop", "afplay done.aiff"))
    assert finding.startswith("info") and "paplay" in finding and "Install" not in finding


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hooks.json", '{"Stop": [{"command": "tidy.sh" "now"}]}'),
        ("hooks.yaml", "Stop:\n  - command: tidy.sh\n"),
        ("hooks/tidy.json", '{"hooks": {"Stop": [{"command": "tidy.sh"}]}}'),
    ],
)
def test_hooks_in_a_file_of_another_name_or_syntax(name, text):
    script(Path(".claude", name), text)
    assert "warning wrong-file" in one([each for each in diagnosed() if each["code"] != "missing-program"])
    script("tidy.sh", BASH)
    assert found("Stop", f"{HERE}/tidy.sh") == []


@pytest.mark.parametrize(
    ("manifest", "root", "event"),
    [
        (".claude-plugin/plugin.json", "CLAUDE_PLUGIN_ROOT", "Stop"),
        ("gemini-extension.json", "extensionPath", "AfterAgent"),
    ],
)
@pytest.mark.parametrize("name", ["settings.json", "hooks.json", "hooks/tidy.json"])
def test_a_plugins_hooks_in_a_file_that_is_not_read(manifest, root, event, name):
    write(Path(manifest), {"name": "tidy", "version": "1"})
    script("tidy.sh", BASH)
    write(Path(name), {"hooks": {event: on(f'"${{{root}}}/tidy.sh"')}})
    assert "warning wrong-file" in one(diagnosed())
    write(Path("hooks/hooks.json"), {"hooks": {event: on("true")}})
    assert diagnosed() == []


def test_a_script_that_pnpm_does_not_have(user_home):
    script(user_home / "bin" / "pnpm", BASH)
    write(Path("package.json"), {"scripts": {"lint": "true"}})
    assert "which package.json does not have" in one(found("SessionEnd", "pnpm format"))
    assert found("SessionEnd", "pnpm lint") == []


def test_gemini_reads_a_reply_on_stderr():
    assert found("AfterTool", """rm a.py; echo '{"systemMessage": "Tidy"}' >&2""", "gemini") == []


def test_a_pipeline_that_is_too_long_to_follow():
    assert found("Stop", BASH + "x=$(cat" + " | cat" * 2000 + ")\n") == []


def test_unknown_events_are_one_finding():
    write(FILES["claude"], {"hooks": {"PreCommit": on("true"), "AfterEdit": on("true"), "stop": on("true")}})
    assert "The same goes for 2 others" in one(diagnosed())


def test_a_plugins_skill_starts_from_the_plugins_folder():
    write(Path(".claude-plugin/plugin.json"), {"name": "tidy"})
    hooks = json.dumps({"Stop": on('"${CLAUDE_PLUGIN_ROOT}/tidy.sh"')})
    script("skills/sweep/SKILL.md", f"---\nhooks: {hooks}\n---\n")
    script("skills/sweep/tidy.sh", BASH)
    assert "error missing-script" in one(diagnosed())
    script("tidy.sh", BASH)
    assert diagnosed() == []


def test_another_tools_steps_in_a_subagent_are_one_finding():
    hooks = "hooks:\n  pre:\n    - Gather the open tasks\n  post: echo done\n"
    script(".claude/agents/a.md", f"---\nname: a\ndescription: Works\n{hooks}---\n")
    assert "unknown-event" in one(diagnosed())


def test_a_folder_in_place_of_a_plugins_hooks_file():
    write(Path(".claude-plugin/plugin.json"), {"name": "tidy", "hooks": "./hooks"})
    script("hooks/tidy.sh", BASH)
    assert "paths of .json files" in one(diagnosed())


def test_scripts_behind_one_interpreter_finder_are_judged_apart():
    script("py.sh", BASH + 'exec python3 "$@"\n')
    script("note.py", PYTHON + "open('log', 'a').write(json.load(sys.stdin)['prompt'])\n")
    script("other.py", PYTHON + "open('log', 'a').write(json.load(sys.stdin)['prompt'])\n")
    note, other = (on(f"{HERE}/py.sh {HERE}/{name}.py") for name in ("note", "other"))
    write(FILES["claude"], {"hooks": {"Stop": note, "UserPromptSubmit": other}})
    assert "`.prompt`" in one(diagnosed())
    write(FILES["claude"], {"hooks": {"UserPromptSubmit": note + other}})
    assert diagnosed() == []


def test_a_guard_that_gives_up_without_jq(user_home, monkeypatch):
    text = BASH + "command -v jq >/dev/null || exit 0\njq -e .tool_input.command >/dev/null" + REFUSE
    assert found("PreToolUse Bash", text) == []
    (user_home / "bin/jq").unlink()
    monkeypatch.setenv("PATH", str(user_home / "bin"))
    assert "warning missing-program" in one(found("PreToolUse Bash", text))
    assert found("SessionEnd", BASH + "command -v jq >/dev/null || exit 0\njq . >>log\n") == []


def test_a_plugins_path_that_starts_from_another_agents_variable():
    plugin = Path("tidy").absolute()
    script("tidy/src/a.js", NODE)
    entry = HookEntry("Stop", 'node "${PLUGIN_ROOT}/src/a.js"', "", plugin_root=str(plugin))
    (failure,) = hook_failures(agents.get("claude"), entry, here(PATH=os.environ["PATH"]))
    assert (failure.kind, failure.name) == (FailureKind.UNSET_VARIABLE, "PLUGIN_ROOT")
    assert hook_failures(agents.get("codex"), entry, here(PATH=os.environ["PATH"])) == []
