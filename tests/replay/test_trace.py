"""--trace shows the lines that ran, and leaves the hook's streams and exit status as they were."""

import json
import shutil
import sys

import pytest

from hookwhy.replay import shell_tracer
from hookwhy.store.read.replays import REPLAYS
from tests.support.recording import collector_held
from tests.support.stage import Stage, invoke, printed, script

SHELL = """set -eu
input=$(cat)
verb=push
refuse() { echo "no $1" >&2; }
false || status=$?
cat <<END
status $status from ${0##*/}
END
both=$({ echo out; echo err >&2; } 2>&1)
for word in a "b c"; do printf '%s\\n' "$word"; done | sort
case $input in *"$verb"*) refuse "$verb"; echo "$both"; exit 2;; esac
echo never
"""
PYTHON = """#!/usr/bin/env python3
import json, sys
call = json.load(sys.stdin)
if "push" in call["tool_input"]["command"]:
    print("no push", file=sys.stderr)
    sys.exit(2)
print("never")
"""


def tried(command, *flags, agent="claude", event="PreToolUse"):
    done = invoke("try", agent, event, "--set", "tool_input.command=git push", "--json", *flags, "--", command)
    return json.loads(done.stdout)


def ending(result):
    return [result["hooks"][0][key] for key in ("exit_code", "stdout", "stderr", "effect")]


@pytest.mark.parametrize(
    ("text", "command", "last", "seen"),
    [
        (f"#!/bin/bash\n{SHELL}", "./hook", (12, "exit 2"), "refuse push"),
        (f"#!/bin/sh\n{SHELL}", '"$CLAUDE_PROJECT_DIR"/hook', (12, "exit 2"), "refuse 'push'"),
        (SHELL, "true && sh hook", (11, "exit 2"), "status=1"),
        (PYTHON, "./hook", (6, "sys.exit(2)"), "call = json.load(sys.stdin)"),
        ("#!/bin/sh\nset -e\nfound=$(grep -c pull)\necho never\n", "./hook", (3, "grep -c pull"), "set -e"),
        ("a=1\nfalse\necho never\n", "sh -e hook", (2, "false"), "a=1"),
        ("#!/bin/sh\nset -x\nprintf() { exit 3; }\nprintf a\n", "./hook", (3, "exit 3"), "set -x"),
        ("#!/bin/bash\na=1\nset -eux\nexit 3\n", "./hook", (4, "exit 3"), "a=1"),
        ('#!/bin/bash\n[ -n "$DEBUG" ] && set -x\nexit 3\n', "./hook", (3, "exit 3"), "'[' -n '' ']'"),
        ("#!/bin/bash\npython3 - a <<END\nimport os\nos._exit(3)\nEND\n", "./hook", (4, "os._exit(3)"), "import os"),
        ("import token\nwith open(__file__):\n    exit(token.A)\n", "python3 hook", (3, "exit(token.A)"), "A = 3"),
    ],
    ids=["bash", "sh", "no first line", "python", "set -e", "sh -e", "sh -x", "bash -x", "no -x", "document", "with"],
)
def test_the_trace_ends_where_the_hook_exited(text, command, last, seen):
    path = script("hook", text)
    if "import token" in text:  # a module of its own, with the name of one that tracing could load
        script("token.py", "A = 3\n")
    traced, plain = tried(command, "--trace"), tried(command)
    assert ending(traced) == ending(plain) and "trace" not in plain
    assert traced["trace"][-1] == {"file": str(path), "line": last[0], "text": last[1]}
    assert seen in [line["text"] for line in traced["trace"]]


# The trace must have each line that ends in `#ran`, and end at the one with `#last`.
MARKED = {
    "heads": "#!/bin/sh\nfor a in 1 2; do #ran\n: $a\ndone | cat\ncase $0 in #last\nnone) exit 2;;\nesac\n",
    "backticks": "#!/bin/sh\nset -e\na=`false` #last\necho never\n",
    "unset in sh": "#!/bin/sh\nset -u\na=$UNSET #last\necho never\n",
    "unset in bash": '#!/bin/bash\nset -u\nf() {\necho "$1" #last\n}\nf\n',
    "an error that it got over": "#!/bin/bash\n>absent/a\nfalse #last\n",
    "a library": '#!/bin/sh\n. "$(dirname "$0")/library" #ran\nrefuse\n',
    "time": "#!/bin/sh\ntime true 2>&-\nexit 2 #last\n",
    "its own PS4": "#!/bin/bash\nPS4='> '\nf() { set -x; }\nf\necho $_ #ran\nset +x\nexit 2 #last\n",
    "started with -x": "#!/bin/bash -x\nf() {\nexit 2 #last\n}\nf\n",
    "its options": "#!/bin/bash\necho $_\ncase $- in *x*) echo debugging;; esac\nexit 2 #last\n",
    "its own log": "#!/bin/bash\nexec 5>log\nBASH_XTRACEFD=5 #last\nset -x\n: a\nset +x\ncat log\n",
    "two options": "#!/bin/sh -e -u\nexit 3\n",
    "too long to copy": "#!/bin/sh\n" + ": a b\n" * 3000,
    "main": f"#!{sys.executable}\ndef main():\n    return 2 #ran\nexit(main()) #last\n",
    "unwinding": f"#!{sys.executable}\ndef main():\n    exit(2) #last\ntry:\n    with open(__file__):\n        main()\n"
    "except ValueError:\n    pass\n",
    "sh in Latin-1": "#!/bin/sh\necho caf\udce9 | od -c\nexit 2 #last\n",
    "python -I": f"#!{sys.executable} -I\nimport sys\nprint(sys.argv, sys.path, sys.flags, __file__, dir()) #ran\n"
    "def main():\n    1 / 0 #last\nmain()\n",
    "python -S": f"#!/usr/bin/env -S {sys.executable} -S\nimport sys\nprint(sys.path[0])\nsys.exit(2) #last\n",
    "a child of Python": f"#!{sys.executable}\nimport os, subprocess, sys\nprint(os.getenv('PYTHONPATH'), flush=True)\n"
    "if sys.argv[1:] == ['a']:\n    os.execv(__file__, [__file__, 'b']) #ran\nif sys.argv[1:]:\n    exit(2) #ran\n"
    "exit(subprocess.call([__file__, 'a'], env={})) #last\n",
    "a default PYTHONPATH": '#!/bin/bash\necho "${PYTHONPATH:-lib}" #last\n',
    "zsh": "#!/usr/bin/env zsh\nset -u\nfalse | true; echo $pipestatus $_ $(env | grep ZDOT) #ran\nset -x\n"
    "f() {\n(exit 2) #last\n}\nf\n",
    "a trap": "#!/bin/bash\nset -e\ntrap 'echo bye' EXIT #last\nfalse #ran\n",
    "a with that fails": f"#!{sys.executable}\nfor a in __file__, '':\n    with open(a): #last\n        pass\n",
    "a with that ends": f"#!{sys.executable}\nwith open(__file__):\n    pass #last\n",
    "clean-up": f"#!{sys.executable}\nimport atexit\n@atexit.register\ndef bye():\n    print(1) #ran\n"
    "try:\n    exit(2) #last\nfinally:\n    print(2) #ran\n",
    "a later thread": f"#!{sys.executable}\nimport threading as t\ndef work():\n    t.main_thread().join()\n"
    "    print(1) #ran\nt.Thread(target=work).start()\n1 / 0 #last\n",
    "a caught exit": f"#!{sys.executable}\ntry:\n    exit(0)\nexcept:\n    pass #last\n",
    "jobs": "#!/bin/bash\n[ $1 ] && exit\nexec > >(cat; ./hook again; python3 -c pass; :)\nexit 2 #last\n",
    "a trap on ERR": "#!/bin/bash\ntrap 'exit 0' ERR #last\n[ -z a ] && exit 0\nfalse #ran\n",
    "unset in a loop": "#!/bin/bash\nset -u\na=1\nfor n in 1 2; do\n: $a #last\nunset a\ndone\n",
    "a long value": "#!/bin/bash\na=$(printf %03000000d) #ran\n[ -z $a ] #last\n",
    "posix": "#!/bin/bash\nset -o posix\nexit 2 #last\n",
}


@pytest.mark.parametrize("name", MARKED)
def test_a_traced_run_ends_as_a_plain_one_does(name):
    if name == "zsh" and not shutil.which("zsh"):
        pytest.skip("needs zsh")
    files = {"hook": MARKED[name]}
    if "library" in name:
        files["library"] = "absent\nrefuse() {\nexit 2 #last\n}\n"
    lines = [
        (str(script(file, text)), number, line)
        for file, text in files.items()
        for number, line in enumerate(text.split("\n")[:20], 1)
    ]
    traced = tried("./hook", "--trace")
    seen = [(line["file"], line["line"]) for line in traced["trace"]]
    assert ending(traced) == ending(tried("./hook"))
    assert all(line[:2] in seen for line in lines if line[2].endswith("#ran"))
    assert all(line[:2] == seen[-1] for line in lines if line[2].endswith("#last"))


@pytest.mark.parametrize(("agent", "event"), [("claude", "PreToolUse"), ("gemini", "BeforeTool")])
def test_an_inline_command(agent, event):
    result = tried("n=3; [ $n -gt 5 ] && exit 2\nexit 0", "--trace", agent=agent, event=event)
    lines = [(line["file"], line["line"], line["text"].replace("'", "")) for line in result["trace"]]
    assert lines == [(None, 1, "n=3"), (None, 1, "[ 3 -gt 5 ]"), (None, 2, "exit 0")]


@pytest.mark.parametrize("shell", ["sh", "bash -euo pipefail"])
def test_a_shell_inside_the_command(shell):
    result = tried(f"{shell} -c 'n=2; exit $n'", "--trace")
    assert (result["effect"], result["trace"][-1]["text"]) == ("blocked", "exit 2")


@pytest.mark.parametrize(
    "command", ["""sh -c 'echo "}$1" $#; exit 2' sh a""", 'n=2; bash -c "echo \\$0; exit $n"', "bash -c 'exit 2\nfi'"]
)
def test_a_shell_with_arguments_or_a_computed_text(command):
    traced = tried(command, "--trace")
    assert ending(traced) == ending(tried(command)) and traced["trace"][-1]["text"] == "exit 2"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_long_payload_does_not_hide_the_rest_of_its_line(shell):
    script("hook", f'#!/bin/{shell}\ninput=$(cat)\n: "$input" after\n')
    result = tried("./hook", "--trace", "--set", "tool_input.description=" + "It's long. " * 30)
    assert result["trace"][-1]["text"] == ": '<payload>' after"


def test_a_syntax_error_quotes_the_text_as_it_was_written():
    assert ending(tried("bash -c fi", "--trace")) == ending(tried("bash -c fi"))


@pytest.mark.parametrize("sourcing", ["cd ~/shared; . ./rules.sh; cd /", ". ~/shared/rules.sh"])
def test_a_library_elsewhere_is_shown_under_its_own_path(user_home, sourcing):
    (library := user_home / "shared" / "rules.sh").parent.mkdir()
    library.write_text("refuse() {\nexit 2\n}\n")
    script("hook", f"#!/bin/bash\n{sourcing}\nrefuse\n")
    assert tried("./hook", "--trace")["trace"][-1] == {"file": str(library), "line": 2, "text": "exit 2"}


def test_a_trace_is_bounded_and_masked(monkeypatch):
    monkeypatch.setenv("SHOP_API_TOKEN", "k3Jq9zPw71xRb2Lm")
    script("hook", '#!/bin/bash\nfor n in {1..400}; do : $n; done\n: "$SHOP_API_TOKEN" $(printf %0900d)\n')
    hook = tried("./hook", "--trace")["hooks"][0]
    assert (len(hook["trace"]), hook["trace_cut"], len(hook["trace"][-1]["text"])) == (200, True, 300)
    assert "k3Jq9z" not in json.dumps(hook)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_secret_is_masked_though_no_line_shows_its_name(shell):
    script("token", "k3Jq9z'Pw71xRb2Lm\n")
    script("hook", f'#!/bin/{shell}\nread -r SHOP_TOKEN <token\nregion=eu-w3st9\n: "$SHOP_TOKEN" $region\n')
    assert tried("./hook", "--trace")["trace"][-1]["text"] == ": '[masked]' eu-w3st9"


@pytest.mark.parametrize(("passes", "is_folded"), [(50, True), (10, False)])
def test_the_middle_of_a_long_loop_is_folded(passes, is_folded):
    script("hook", f"#!/bin/bash\nfor n in {{1..{passes}}}; do\n: pass $n\ndone\n")
    shown = invoke("try", "claude", "Stop", "--trace", "--", "./hook").stdout
    assert (shown.count(": pass"), "84 more lines of this loop" in shown) == (8 if is_folded else 10, is_folded)


def test_a_piece_of_a_secret_is_masked(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "shop-production_k3Jq9zPw71xRb2Lm")
    monkeypatch.setenv("LONG_TOKEN", "a." + "Zx81Qp" * 60)
    pieces = '${SHOP_TOKEN:0:20} ${SHOP_TOKEN#*_} $(echo "$LONG_TOKEN" | cut -d. -f2)'
    script("hook", f"#!/bin/bash\n: {pieces} production eu-w3st9-b2Lm\n")
    assert tried("./hook", "--trace")["trace"][-1]["text"] == ": [masked] [masked] [masked] production eu-w3st9-b2Lm"


def test_an_old_bash_runs_untraced_and_says_so(monkeypatch):
    monkeypatch.setattr(shell_tracer, "_OLDEST_BASH", 1000)
    script("hook", "#!/bin/bash\necho $_ $-\nexit 2\n")
    traced = tried("./hook", "--trace")
    assert ending(traced) == ending(tried("./hook")) and len(traced["trace"]) == 1
    assert "cannot be traced, since it would write the trace to the hook's stderr" in traced["hooks"][0]["trace_note"]


@pytest.mark.parametrize(
    ("last", "note"),
    [
        ("perl -e 1", "`perl` is not sh, bash, zsh or Python"),
        ("python3 -I guard.py", "No line of `guard.py` was traced. With -I, -E or -S"),
        ("./absent.sh", "No line of `absent.sh` was traced. It may have failed before its first line"),
        ("trap 'exit 0' EXIT; false", "The trap that hook:2 sets runs after"),
        ("trap : EXIT; trap - EXIT", ""),
        (f"{sys.executable} guard.py", ""),
        ("grep -q push", ""),
    ],
    ids=["perl", "python -I", "absent", "trap", "no trap", "python", "grep"],
)
def test_a_trace_that_ends_before_the_hook_says_so(last, note):
    script("guard.py", PYTHON)
    script("hook", f"#!/bin/bash\n{last}\n")
    said = tried("./hook", "--trace")["hooks"][0]["trace_note"]
    assert said.startswith(note) if note else said is None


STARTS = {
    "subprocess.run(['./inner.sh'])": "No line of `inner.sh` was traced. An sh script",
    "subprocess.run(['sh', pathlib.Path('sub.sh')], cwd='lib')": "No line of `sub.sh` was traced. An sh script",
    "subprocess.run('true && sh inner.sh', shell=True)": "No line of `inner.sh`",
    "os.system('./inner.sh a')": "No line of `inner.sh`",
    "os.execv('./inner.sh', ['./inner.sh'])": "No line of `inner.sh`",
    "subprocess.run([sys.executable, '-I', 'inner.py'])": "No line of `inner.py` was traced. With -I, -E or -S",
    "subprocess.run(['perl', 'inner.pl'])": "`inner.pl` is not sh, bash",
    "subprocess.run([sys.executable, 'inner.py'])": "",
    "subprocess.run(['bash', 'inner.sh'])": "",
    "subprocess.run(['cat', './inner.sh'])": "",
}


@pytest.mark.parametrize("call", STARTS)
def test_a_script_that_python_starts_is_traced_or_named(project, call):
    (project / "lib").mkdir()
    for name in ("inner.sh", "lib/sub.sh", "inner.py", "inner.pl"):
        script(name, "#!/bin/sh\necho in\n" if name.endswith(".sh") else "print(1);\n")
    script("hook", f"#!{sys.executable}\nimport os, pathlib, subprocess, sys\n{call}\nsys.exit(2)\n")
    traced = tried("./hook", "--trace")
    said = traced["hooks"][0]["trace_note"]
    assert ending(traced) == ending(tried("./hook"))
    assert said.startswith(STARTS[call]) if STARTS[call] else said is None


@pytest.mark.parametrize(("shell", "is_named"), [("bash", True), ("sh", False)])
def test_an_untraced_script_in_the_middle_is_named(shell, is_named):
    script("inner.sh", "#!/bin/sh\nexit 1\n")
    script("hook", f"#!/bin/{shell}\n./inner.sh || exit 2\n")
    assert ("`inner.sh`" in str(tried("./hook", "--trace")["hooks"][0]["trace_note"])) == is_named


def test_why_offers_no_trace_that_would_show_nothing(home):
    script("hook.js", "process.exit(0)\n"), script("hook.py", "pass\n")
    shown = ["python3 hook.py", "python3 -c pass", "cat | grep -q a || true", "sh -c 'a=1; exit 0'"]
    other = ["node hook.js", "cd . && node hook.js", "node -e 1", "cd . && perl -e 1", "cat", "/bin/true"]
    with collector_held(home):
        play = Stage("claude", home)
        for command in shown + other:
            play.add(command)
        play.fire()
        offered = [run.command for run in play.runs if "--trace" in invoke("why", run.id).stdout]
    assert sorted(offered) == sorted(shown)


def test_another_language_and_a_hook_that_cannot_start():
    script("hook.pl", "#!/usr/bin/perl\nexit 2;\n")
    assert "`hook.pl` is not sh, bash, zsh or Python" in tried("./hook.pl", "--trace")["hooks"][0]["trace_note"]
    assert "`perl` is not sh, bash" in tried("perl -e 1", "--trace")["hooks"][0]["trace_note"]
    script("locked", "#!/bin/sh\nexit 2\n", 0o644)
    assert ending(tried("./locked", "--trace")) == ending(tried("./locked"))


def test_why_offers_the_trace_and_a_replay_does_not_store_it(home):
    with collector_held(home):
        play = Stage("claude", home).add(str(script("hook", "#!/bin/sh\nmark=unseen\nexit 3\n")))
        play.fire()
        short = play.runs[0].id[:8]
        assert f"hookwhy replay {short} --trace" in invoke("why").stdout
        assert printed("replay", short, "--trace", "--yes")[0]["trace"][-1]["text"] == "exit 3"
        assert "hook:2     mark=unseen" in invoke("replay", short, "--trace", "--yes").stdout
        assert [each.after.trace for each in play.read(REPLAYS)] == [None, None]


@pytest.mark.parametrize("command", ["cp new old; . ./old", "cat new >old; sh ./old"])
def test_a_script_that_the_hook_writes_first(command):
    script("old", "exit 3\n"), script("new", "exit 4\n")
    assert tried(command, "--trace")["hooks"][0]["exit_code"] == 4


def test_a_module_that_python_is_told_to_run(project):
    (project / "guard.py").write_text(PYTHON)
    assert tried("PYTHONPATH=. python3 -m guard", "--trace")["trace"][-1]["text"] == "sys.exit(2)"


def test_the_copy_that_sh_is_given_is_not_shown():
    lines = tried(f"sh {script('guard.sh', SHELL)}", "--trace", agent="gemini", event="BeforeTool")["trace"]
    assert lines[-1]["text"] == "exit 2" and "_hookwhy" not in json.dumps(lines)


@pytest.mark.parametrize("options", ["-u -c", "-Bc"])
def test_inline_python_behind_other_options(options):
    result = tried(f"python3 {options} 'import sys\nsys.exit(3)'", "--trace")
    assert result["hooks"][0]["trace"][-1] == {"file": None, "line": 2, "text": "sys.exit(3)"}


@pytest.mark.parametrize(("language", "is_advised"), [("/bin/sh", True), ("/usr/bin/perl", False)])
def test_a_trace_is_advised_only_where_there_can_be_one(language, is_advised):
    script("hook", f"#!{language}\nexit 3;\n")
    (finding,) = tried("./hook")["hooks"][0]["findings"]
    assert ("with a trace" in finding["fix"]) == is_advised
