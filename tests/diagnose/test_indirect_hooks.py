"""Hooks that are misplaced, repeated or reached through something else. Each faulty hook has a healthy twin."""

from pathlib import Path

import pytest

from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, invoke, script
from tests.support.twins import BASH, FILES, HERE, NODE, PYTHON, assert_twins, found, one

pytestmark = pytest.mark.long
FISH = "#!/usr/bin/env fish\nset all (cat)\n"
REPLY = '{"hookSpecificOutput": {"hookEventName": "%s", "additionalContext": "Read the notes"}}'


@pytest.fixture(autouse=True)
def programs(repository_with):
    repository_with(("jq", "node", "fish"))


# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "python status": ("PreToolUse", "python3 -c \"exit(<> if '.env' in input() else 0)\"", "1", "2", "wrong-exit-code"),
    "node status": ("PreToolUse", "node -e 'process.exit(bad() ? <> : 0)'", "1", "2", "wrong-exit-code"),
    "inline report": (
        "PostToolUse",
        "python3 -c '\nimport sys\nr = check()\nif r.returncode != 0:\n    <>\n'",
        "print(r.stdout)",
        "print(r.stdout, file=sys.stderr); sys.exit(2)",
        "text-goes-nowhere",
    ),
    "windows path": ("Stop", "<>", r"'C:\dev\format.sh'", "true", "missing-script"),
    "author's folder": (
        "Stop",
        PYTHON + "subprocess.run(['ls'], cwd='<>/app')\n",
        "/Users/somebody",
        "/srv",
        "another machine",
    ),
    "nounset test": ("Stop", BASH + 'set -u\n[ -n "${QUIET<>}" ] && exit 0\ndate >>log\n', "", ":-", "`${QUIET:-}`"),
    "nounset terminal": ("Stop", BASH + 'set -eu\ntouch "${TMUX_PANE<>}"\n', "", ":-x", "missing-variable"),
    "terminal": ("Stop", "printf '\\a' >/dev/<> || true", "tty", "null", "no-terminal"),
    "value": (
        "SessionStart",
        BASH + 's=$(jq -r .source)\nif [ "$s" = <> ]; then\n  date >>log\nfi\n',
        "new",
        "startup",
        "never is",
    ),
    "event value": (
        "Stop",
        PYTHON + 'e = json.load(sys.stdin)["hook_event_name"]\nif e == "<>":\n    os.sync()\n',
        "idle",
        "Stop",
        "can be: Stop",
    ),
    "status through main": (
        "PreToolUse",
        PYTHON + "def check():\n    print('denied', file=sys.stderr)\n    return <>\n"
        "def main():\n    return check()\nsys.exit(main())\n",
        "1",
        "2",
        "wrong-exit-code",
    ),
    "fish field": (
        "PreToolUse Edit",
        FISH + 'set f (echo "$all" | jq -r .tool_input.<>)\nif not test -f "$f"\n  touch "$f"\nend\n',
        "path",
        "file_path",
        "Read `.tool_input.file_path`",
    ),
    "fish status": ("PreToolUse", FISH + "if test a\n  echo BLOCKED >&2\n  exit <>\nend\n", "1", "2", "wrong-exit"),
    "unknown context key": (
        "SessionStart",
        NODE + "const out = { <>: { a: 1 } };\nout.<>.b = 2;\nconsole.log(JSON.stringify(out));\n",
        "contextInjection",
        "stats",
        "a key that Claude Code does not read",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    assert_twins(*TWINS[name])


def test_one_cause_is_one_finding_with_every_place():
    prompt, edit = on('touch "$TOOL_INPUT"'), on('wc "$CLAUDE_FILE_PATH" >>log', matcher="Edit")
    write(FILES["claude"], {"hooks": {"PreToolUse": prompt, "PostToolUse": edit}})
    write(FILES["gemini"], {"hooks": {"AfterTool": on('wc "$TOOL_OUTPUT" >>log')}})
    (finding,) = (each for each in diagnosed() if each["code"] == "input-not-there")
    assert "The same goes for 2 others" in finding["message"]
    assert [each["agent"] for each in finding["others"]] == ["claude", "gemini"]
    assert "$CLAUDE_FILE_PATH" in finding["others"][0]["message"]
    assert invoke("doctor", "--format", "github").stdout.count("title=input-not-there") == 3
    assert ".tool_input.file_path" in invoke("doctor").stdout


def test_lost_text_is_one_finding_on_any_events():
    write(FILES["claude"], {"hooks": {e: on("echo 'Remember to run the tests'") for e in ("Stop", "PostToolUse")}})
    assert "The same goes for 1 other" in one(diagnosed())


@pytest.mark.parametrize(
    ("agent", "name", "value"),
    [
        ("claude", "hooks.json", {"before-write": "hooks/guard.sh"}),
        ("claude", "hooks.json", {"hooks": [{"event": "Stop", "command": "sh hooks/guard.sh"}]}),
        ("claude", "settings.json", {"projects": {"/app": {"hooks": {"beforeEdit": ["hooks/guard.sh"]}}}}),
        ("gemini", "hooks.json", {"before-write": "hooks/guard.sh"}),
        ("gemini", "settings.json", {"tools": {"hooks": {"BeforeTool": on("hooks/guard.sh")}}}),
        ("codex", "settings.json", {"hooks": [{"command": "hooks/guard.sh"}]}),
    ],
)
def test_hooks_where_the_agent_never_looks(agent, name, value):
    def misplaced():
        return [each["severity"] for each in diagnosed() if each["code"] == "wrong-file"]

    write(FILES[agent], {})
    write(FILES[agent].with_name(name), value)
    assert misplaced() == ["warning"]
    write(
        FILES[agent], (value if name == FILES[agent].name else {}) | {"hooks": {"SessionStart": on("hooks/guard.sh")}}
    )
    assert misplaced() == []


def test_a_plugins_hooks_in_a_manifest_of_the_wrong_name():
    write(Path(".claude-plugin/plugin.json"), {"name": "tidy"})
    write(Path("manifest.json"), {"hooks": {"PostToolUse": '"${CLAUDE_PLUGIN_ROOT}"/hooks/tidy.sh'}})
    write(Path("hooks.json"), {"Stop": '"${CLAUDE_PLUGIN_ROOT}"/hooks/tidy.sh'})
    script("hooks/tidy.sh", BASH)
    assert "warning wrong-file" in one(diagnosed()) and "The same goes for 1 other" in one(diagnosed())
    write(Path("hooks/hooks.json"), {"hooks": {"PostToolUse": on("true")}})
    assert diagnosed() == []


@pytest.mark.parametrize("argument", ["guard.py", "guard"])
def test_a_script_behind_a_launcher(argument):
    script("hooks/run_hook.sh", BASH + 'exec python3 "$(dirname "$0")/${1%.py}.py"\n')
    for field, codes in (("type", ["input-not-there"]), ("source", [])):
        script("hooks/guard.py", PYTHON + f"json.load(sys.stdin).get('{field}')\n")
        assert [each["code"] for each in found("SessionStart", f"{HERE}/hooks/run_hook.sh {argument}")] == codes


def test_hooks_that_share_only_a_launcher_are_judged_apart():
    script("run.sh", BASH + 'exec "$(dirname "$0")/$1"\n')
    script("other.sh", BASH + "true\n")
    script("say.sh", BASH + "echo 'Remember to run the tests'\n")
    hooks = {"SessionStart": on(f"{HERE}/run.sh other.sh"), "PostToolUse": on(f"{HERE}/run.sh say.sh")}
    write(FILES["claude"], {"hooks": hooks})
    assert "text-goes-nowhere" in one(diagnosed())
    script("other.sh", Path("say.sh").read_text())
    script("say.sh", BASH)
    assert diagnosed() == []


def test_only_the_branch_for_the_hooks_argument_counts():
    script("say", BASH + 'kind="${1:-}"\ncase "$kind" in\n  stop) date >>log;;\n  *)\n    jq .message >>log;;\nesac\n')
    assert "`.message`" in one(found("Stop", f"{HERE}/say notify"))
    assert found("Stop", f"{HERE}/say stop") == []


def test_a_variable_in_a_sourced_function_that_is_called():
    script("lib.sh", 'given() {\n  echo "${CLAUDE_TOOL_INPUT:-}"\n}\nnow() {\n  date\n}\n')
    text = BASH + '. "$(dirname "$0")/lib.sh"\nx=$(%s)\n'
    (finding,) = found("PreToolUse", text % "given")
    assert "$CLAUDE_TOOL_INPUT" in finding["message"] and finding["line"] == 2
    assert found("PreToolUse", text % "now") == []


def test_a_shared_script_whose_reply_names_one_event():
    write(FILES["claude"], {"hooks": {event: on(f"{HERE}/brief") for event in ("SessionStart", "SubagentStart")}})
    script("brief", BASH + f"cat <<END\n{REPLY % 'SessionStart'}\nEND\n")
    assert "the event was SubagentStart" in one(diagnosed())
    script("brief", BASH + f"e=$(jq -r .hook_event_name)\ncat <<END\n{REPLY % '$e'}\nEND\n")
    assert diagnosed() == []


def test_dotfiles_that_their_setup_links_into_the_home():
    script(".claude/say.sh", BASH)
    assert one(found("Stop", "~/.claude/say.sh")).startswith("error missing-script")
    script("setup.sh", BASH + 'ln -sfn "$PWD/.claude/say.sh" "$HOME/.claude/say.sh"\n')
    assert one(found("Stop", "~/.claude/say.sh")).startswith("info missing-script")


def test_a_file_that_a_hook_reads_is_not_misplaced():
    write(Path(".claude/hooks.json"), {"stop": f"{HERE}/hooks/tidy.sh"})
    script("hooks/tidy.sh", BASH)
    script("hooks/all.sh", BASH + "date >>log\n")
    assert "wrong-file" in one(found("Stop", f"{HERE}/hooks/all.sh"))
    script("hooks/all.sh", BASH + "wc .claude/hooks.json >>log\n")
    assert diagnosed() == []
