"""The fix for a failed run fits its cause: a word that the shell runs by accident is not something to install."""

import json
import shutil
import sys

import pytest

from hookwhy.agents.common.value_types import TEXT, type_mismatch
from hookwhy.model.hooks import Kind
from hookwhy.store.read.queries import RUNS
from tests.support.hook_files import write
from tests.support.recording import Recorder, payload, stored
from tests.support.stage import diagnosed, invoke, script


def fixes(text):
    path = script("hook", text if text.startswith("#!") else f"#!/bin/bash\n{text}\n")
    done = invoke("try", "claude", "PreToolUse", "--json", "--", str(path))
    return " ".join(each["fix"] for each in json.loads(done.stdout)["hooks"][0]["findings"])


@pytest.mark.long
@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("x=1\n$x=2", "no `$` before the name"),
        ("reason=Not on main", "Put the value in quotes"),
        ("$(echo zorb)", "Remove the `$(`"),
        ("x=zorb\nif $x == zorb; then exit 2; fi", "between `[` and `]`"),
        ("// the guard", "Write `#`"),
        ("Refuse all risky commands", "make it a comment"),
        ("echo a \\ \n  zorb", "Remove that space"),
        ("“zorb”", "plain quotes"),
        ('echo "Use `zorb` instead" >&2; exit 2', "before each backtick"),
        ("cat >&2 <<END\nRun `zorb -a` first\nEND\nexit 2", "before each backtick"),
        ("#!/bin/sh\n'%HOME%\\a'", "Write `$NAME`"),
        ("print No", "Write `echo`"),
        # Each of these does need the program.
        ("LEVEL=high zorb check", "Install `zorb`"),
        ("$(zorb env)", "Install `zorb`"),
        ("tool=zorb\n$tool check", "Install `zorb`"),
        ('echo "Version: `zorb -v`" >&2; exit 1', "Install `zorb`"),
        ("Zorb check.r", "Install `Zorb`"),
        ("echo a |\\\n  zorb", "Install `zorb`"),
    ],
)
def test_the_fix_for_a_word_that_is_not_found(text, fix):
    assert fix in fixes(text)


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(
    ("code", "fix"),
    [
        ("let s = ''; process.stdin.on('data', c => s += c); JSON.parse(s)", "readFileSync"),
        ("JSON.parse(process.stdin.read()).tool_name", "readFileSync"),
        ("process.stdin.on('data', c => JSON.parse('null').a)", "Fix the error"),
    ],
)
def test_a_payload_that_is_parsed_before_it_has_come(code, fix):
    assert fix in fixes(f"#!{shutil.which('node')}\n{code}\n")


@pytest.mark.long
@pytest.mark.parametrize(
    ("line", "is_about_a_field"),
    [
        ("call['tool_input'].get('file_path').lower()", True),
        ("path=call['tool_input'].get('file_path')\npath.lower()", True),
        ("path = call['tool_input'].get('nothing')\npath.lower()", False),
        ("path = call['tool_input'].get('file_path')\ncall.get('other').lower()", False),
    ],
)
def test_a_crash_on_a_field_of_another_tool(line, is_about_a_field):
    text = f"#!{sys.executable}\nimport json, sys\ncall = json.load(sys.stdin)\n{line}\n"
    assert ("or match only Edit" in fixes(text)) is is_about_a_field


@pytest.mark.parametrize(("key", "fix"), [("matcher", '"a|b c"'), ("command", "\"a 'b c'\""), ("reason", "a string")])
def test_a_list_in_place_of_a_text(key, fix):
    assert fix in type_mismatch(key, ["a", "b c"], TEXT)[1]


def test_a_guard_is_not_simply_told_to_approve():
    assert fixes("""echo '{"decision": "allow"}'""").startswith("To raise no objection, print nothing.")
    assert fixes("""echo '{"decision": "deny"}'""").startswith("Print {")


@pytest.mark.parametrize(("pattern", "fix"), [(r"TASK-\d+\.md$", "check the path"), ("mcp__notes__.*", '"matcher"')])
def test_a_pattern_for_files_is_no_matcher(stage, pattern, fix):
    stage().add("true", pattern=pattern)
    (finding,) = diagnosed()
    assert fix in finding["fix"]


def test_a_toml_file_is_corrected_in_toml(user_home):
    write(user_home / ".codex/config.toml", '[[hooks]]\nevent = "Stop"\ncommand = "true"\n')
    assert "`[[hooks.EVENT]]`" in diagnosed()[0]["fix"]


@pytest.mark.parametrize(("name", "code"), [("gate.sh", "relative-path"), ("other.sh", "missing-script")])
def test_a_script_that_is_looked_for_in_an_inner_repository(stage, project, name, code):
    script("ci/gate.sh", "#!/bin/sh\n")
    script("bin/git", '#!/bin/sh\necho "${PWD%/src}"\n')
    write(project / "lib/.git", "gitdir: ../.git/modules/lib")
    (project / "lib/src").mkdir()
    play = stage().add(f'sh "$({project}/bin/git rev-parse --show-toplevel)/ci/{name}"')
    play.fire(cwd=project / "lib/src", sent=play.payload(cwd=str(project / "lib/src")))
    (finding,) = play.findings
    assert (finding.code, "`lib`, the repository" in finding.message) == (code, name == "gate.sh")


@pytest.mark.parametrize(
    ("test", "expected"), [('event == "PreToolUse"', []), ('event != "Stop"', ["wrong-reply-shape"])]
)
def test_a_refusal_is_left_to_the_event_on_which_it_works(stage, test, expected):
    reply = '{"hookSpecificOutput": {"hookEventName": event, "permissionDecision": "deny"}, "systemMessage": "No"}'
    text = f'import json\nevent = json.load(open(0))["hook_event_name"]\nif {test}:\n    print(json.dumps({reply}))\n'
    stage().add(f"python3 {script('rules.py', text)}", Kind.PROMPT)
    assert [each["code"] for each in diagnosed()] == expected


@pytest.mark.parametrize(
    ("stderr", "fix"),
    [
        ("Blocked: not on main\nexit status 2\n", "Build the program"),
        ("Blocked: not on main\nexit status 1\n", "Exit 2"),
        ("panic: no rules\n\ngoroutine 1 [running]:\nexit status 2\n", "Fix the error"),
    ],
)
def test_a_program_that_exits_2_under_go_run_is_not_told_to_exit_2(home, stderr, fix):
    recorder = Recorder(home)
    recorder.run(payload(), "go run ./guard", exit_code=1, stderr=stderr)
    recorder.store()
    assert stored(RUNS)[0].findings[0].fix.startswith(fix)
