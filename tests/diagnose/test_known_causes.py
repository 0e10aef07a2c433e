"""Well-known errors in real runs, and what `metadata` mode leaves of a diagnosis."""

import json
import os
import shutil
import sys

import pytest

from hookwhy.diagnose.rules.run_codes import WITHOUT_CAUSE
from hookwhy.model.hooks import Effect
from tests.support.hook_files import write
from tests.support.stage import invoke, script

BASH, PYTHON = "#!/bin/bash\n", "#!/usr/bin/env python3\n"
IS_DASH = os.path.realpath("/bin/sh").endswith("dash")
CONTEXT = '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "additionalContext": "%s"}}'
# A hook's script, and the code of its finding in full.
HOOKS = {
    "module": (PYTHON + "import zorblib\n", "missing-module"),
    "strict": (BASH + "set -euo pipefail\nto=$(grep -o deploy | head -1)\n", "strict-mode-exit"),
    "admission": (BASH + "echo 'hook error: no rules file, allowing' >&2\n", "reported-failure"),
    "admission-in-brackets": (BASH + "echo '[guard] crashed: no input' >&2\n", "reported-failure"),
    "strict-after-progress": ("#!/bin/bash -e\necho 'Checking it' >&2\ngrep -q deploy\n", "strict-mode-exit"),
    "last-test": (BASH + "[[ $(cat) == *deploy* ]] && { echo no >&2; exit 2; }\n", "strict-mode-exit"),
    "a-programs-failure": (BASH + "set -e\necho 'Checking it'\ndate --zorb\n", "failed-open"),
    "admission-to-the-user": (BASH + """echo '{"systemMessage": "yq not found, skipping"}'\n""", "reported-failure"),
    "last-test-of-function": (
        BASH + "f() {\n  [[ $1 == a ]] && { echo no >&2; exit 2; }\n}\nf b\n",
        "strict-mode-exit",
    ),
    "admission-to-the-model": (BASH + f"echo '{CONTEXT % 'yq not found, check skipped'}'\n", "reported-failure"),
    "open-quote": (BASH + 'echo "a\n', "syntax-error"),
    "variable": (BASH + "set -u\necho $ZORB\n", "missing-variable"),
    "program": (BASH + "zorbrun\n", "missing-program"),
    "library": (BASH + 'lib=zorb\nsource "./$lib.sh"\nrefuse\n', "missing-script"),
    "started-program": (PYTHON + "import subprocess\nsubprocess.run(['zorbrun'])\n", "resource-unavailable"),
    "other-tools-field": (PYTHON + "import json; json.load(open(0))['tool_input']['file_path']\n", "input-not-there"),
    "own-key": (PYTHON + "{}['zorb']\n", "failed-open"),
    "empty-test": (BASH + "if [ $ZORB = a ]; then exit 2; fi\n", "syntax-error"),
    "bad-pattern": (BASH + "grep -E '('\n", "syntax-error"),
    "argument": (
        PYTHON + "import argparse\np = argparse.ArgumentParser()\np.add_argument('f')\np.parse_args()\n",
        "bad-argument",
    ),
    "block-of-grep": (BASH + "echo 'grep: use rg instead' >&2; exit 2\n", None),
    "too-slow": (BASH + "exit 124\n", "failed-open"),
    "node-in-a-shell": (BASH + "const limit = 3\n", "wrong-interpreter"),
    "broken-pipe": (BASH + "set -eo pipefail\nfirst=$(yes | head -1)\n", "strict-mode-exit"),
    "raised": (PYTHON + "raise RuntimeError('BLOCKED: no pushes')\n", "failed-open"),
    "refusal": (BASH + "echo 'BLOCKED: not here' >&2; exit 1\n", "wrong-exit-code"),
    "shape": (BASH + 'echo \'{"decision": "deny"}\'\n', "wrong-reply-shape"),
    "banner": (BASH + 'echo hello; echo \'{"decision": "block", "reason": "no"}\'\n', "text-around-json"),
    "block": (BASH + "echo 'No module named zorb, says the test' >&2; exit 2\n", None),
    "quiet": (BASH + "set -e\ngrep -q deploy || true\n", None),
    "own-words": (BASH + "echo 'checked for No space left on device' >&2\n", None),
    "checker": (BASH + "echo 'if true; then' >other.sh; bash -n other.sh || exit 2\n", None),
    "strict-without-a-file": (BASH + "set -e\ngrep -q a nowhere 2>/dev/null\n", "strict-mode-exit"),
    "strict-around-a-guard": (BASH + "set -e\n/bin/false\n", "failed-open"),
    "gave-up": (BASH + "echo 'cannot load the rules' >&2; exit 1\n", "failed-open"),
    "never-set": (BASH + "set -u\necho $CLAUDE_TOOL_INPUT\n", "input-not-there"),
    "crash-of-sed": (BASH + "sed -i '' s/a/b/ nowhere\n", "other-system"),
    **({"perl": ("#!/usr/bin/env perl\nuse Zorb::Lib;\n", "missing-module")} if shutil.which("perl") else {}),
    **({"brackets": ("#!/bin/sh\nif [[ a == a ]]; then exit 2; fi\n", "needs-bash")} if IS_DASH else {}),
    **({"here-string": ("#!/bin/sh\ncat <<<a\n", "needs-bash")} if IS_DASH else {}),
    **({"arithmetic": ("#!/bin/sh\nif ((count == 2)); then exit 2; fi\n", "needs-bash")} if IS_DASH else {}),
    "neither-shell": ("#!/bin/sh\nnode -e require('a').b()\n", "syntax-error"),
    "program-of-sh": ("#!/bin/sh\nzorbrun\n", "missing-program"),
    "fallback-for-bsd": (BASH + "day=$(date -v-1d || date)\n", None),
    "own-error": (BASH + "echo 'Error: database is locked for the release' >&2; exit 1\n", "failed-open"),
    "in-colour": (BASH + "printf '\\e[31m%s\\e[0m: bad token' error >&2; exit 1\n", "failed-open"),
    "caught": (BASH + "printf 'Hook error: %s %s' No 'module named zorb' >&2; exit 2\n", "missing-module"),
    "count": (BASH + 'n=$(grep -c zorb || echo 0)\nif [ "$n" -gt 0 ]; then exit 2; fi\n', "syntax-error"),
    "line-ends": (BASH + "set -o pipefail\r\n", "windows-line-endings"),
    "null-as-a-path": (BASH + "jq() { echo null; }\ncat $(jq -r .zorb)\n", "resource-unavailable"),
    "open-document": (BASH + "if true; then\n  cat <<END\n  END\nfi\n", "syntax-error"),
    "lost-status": (BASH + "echo | { echo 'Blocked: no pushes' >&2; exit 2; }\nexit 0\n", "failed-open"),
    "only-a-message": (BASH + """echo '{"systemMessage": "Blocked: no pushes"}'\n""", "failed-open"),
    "a-message-on-blocks": (BASH + """echo '{"systemMessage": "Pushes are blocked on Fridays"}'\n""", None),
    "a-caught-exception": (BASH + "printf 'Hook error: %sError: no rows' Range >&2; exit 2\n", "failed-closed"),
    "a-refusal-as-an-error": (BASH + "echo 'Hook error: PolicyError: no pushes' >&2; exit 2\n", None),
    "conflict": ("#!/bin/sh\n<<<<<<< HEAD\ntrue\n=======\n:\n>>>>>>> topic\n", "syntax-error"),
    "in-french": (
        BASH + "{ zorbrun; } 2>&1 | sed 's/line/ligne/; s/: command.*/ : introuvable/' >&2; exit 127\n",
        "missing-program",
    ),
    "own-127": (BASH + "echo 'guard: rules: none' >&2; exit 127\n", "failed-open"),
    "a-count-of-blocks": (BASH + "echo 'Blocked: 0 of 3' >&2\n", None),
    "another-scripts-error": (BASH + "echo 'set -u; : $ZORB' >checked; sh checked || exit 2\n", None),
    "pasted": (BASH + 'c="it\'s"\npython3 -c "print(\'$c\')"\n', "syntax-error"),
}


def fired(play):
    play.fire()
    return {os.path.basename(run.command.split()[-1]): run for run in play.runs}


def staged(stage, agent):
    play = stage(agent)
    for name, (text, _) in HOOKS.items():
        play.add(str(script(name, text)))
    return play


def test_each_cause_is_named_with_a_safe_fix(stage):
    runs = fired(staged(stage, "claude"))
    assert {name: [f.code for f in run.findings] for name, run in runs.items()} == {
        name: [code] * bool(code) for name, (_, code) in HOOKS.items()
    }
    assert "It ran under `/" in runs["module"].findings[0].message
    assert "zorb.sh" in runs["library"].findings[0].message and "merge" in runs["conflict"].findings[0].message
    assert runs["own-key"].findings[0].fix.endswith("own-key:2.") and "trace" in runs["too-slow"].findings[0].fix
    assert "SIGPIPE" in runs["broken-pipe"].findings[0].message and "exit 2" in runs["raised"].findings[0].fix
    assert "exit 2" in runs["own-error"].findings[0].fix and "exit 2" not in runs["in-colour"].findings[0].fix
    unsafe = ("strict", "too-slow", "a-programs-failure", "broken-pipe", "own-key", "gave-up", "strict-around-a-guard")
    assert not [name for name in unsafe if "exit 2" in runs[name].findings[0].fix.lower()]


@pytest.mark.parametrize(
    ("command", "is_named"),
    [("{python} g.py", True), ("./start", True), ("PATH={folder}:$PATH python3 g.py", False)],
    ids=["directly", "from a script", "on another PATH"],
)
def test_the_interpreter_is_named_only_where_it_is_known(project, command, is_named):
    write(project / "g.py", "import zorblib\n")
    script("start", f"{BASH}exec {sys.executable} g.py\n")
    command = command.format(python=sys.executable, folder=os.path.dirname(sys.executable))
    (finding,) = json.loads(invoke("try", "claude", "PreToolUse", "--json", "--", command).stdout)["hooks"][0][
        "findings"
    ]
    assert finding["message"].partition("It ran under `")[2].partition("`")[0] == sys.executable * is_named


@pytest.mark.parametrize(("line", "code"), [("(a := 1)", "interpreter-version"), ("(a := )", "syntax-error")])
def test_syntax_that_only_the_hooks_python_rejects(line, code):
    said = f'  File "g.py", line 1\n    {line}\n       ^\nSyntaxError: invalid syntax'
    script("g.py", f"{line}\n")
    script("bin/python3.7", f"{BASH}echo '{said}' >&2; exit 1\n")
    done = invoke("try", "claude", "PreToolUse", "--json", "--", "bin/python3.7 g.py")
    assert [each["code"] for each in json.loads(done.stdout)["hooks"][0]["findings"]] == [code]


@pytest.mark.parametrize(("rest", "severity"), [("", "warning"), ("exit(2)", "error")])
def test_a_missing_sound_player_is_a_lost_guard_only_if_a_refusal_could_follow(rest, severity):
    script("hook.py", f"import subprocess\nsubprocess.run(['afplay'], env={{'PATH': '/none'}})\n{rest}")
    done = invoke("try", "claude", "PreToolUse", "--json", "--", "python3 hook.py")
    (finding,) = json.loads(done.stdout)["hooks"][0]["findings"]
    assert finding["severity"] == severity and "Install" not in finding["fix"]


@pytest.mark.skipif(not IS_DASH, reason="needs dash as sh")
@pytest.mark.parametrize(("shell", "codes"), [("sh", ["needs-bash"]), ("bash", [])])
def test_an_echo_that_spoils_the_reply(shell, codes):
    script("hook", f"""#!/bin/{shell}\necho -e '{{"decision": "block", "reason": "no"}}'\n""")
    done = invoke("try", "claude", "PreToolUse", "--json", "--", "./hook")
    assert [each["code"] for each in json.loads(done.stdout)["hooks"][0]["findings"]] == codes


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_metadata_mode_may_say_less_but_nothing_different(stage, home, agent):
    play = staged(stage, agent)
    play.fire()
    full = {run.command: run for run in play.runs}
    write(home.config, 'capture = "metadata"\n')
    play.fire()
    reduced = [run for run in play.runs if run.id != full[run.command].id]
    assert len(reduced) == len(HOOKS) and not any("not here" in str(run) for run in reduced)
    for run in reduced:
        whole = full[run.command]
        assert run.effect in (whole.effect, Effect.UNKNOWN), run.command
        assert run.cause in (whole.cause, None), run.command
        codes = {each.code for each in whole.findings}
        assert {each.code for each in run.findings} <= codes | (WITHOUT_CAUSE if codes else set()), run.command
