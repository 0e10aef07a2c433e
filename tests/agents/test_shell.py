import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookwhy import agents
from hookwhy.diagnose.rules.hook_issues import hook_issues
from hookwhy.diagnose.rules.matchers import matcher_findings
from hookwhy.diagnose.wording import hook_name
from hookwhy.model.hooks import HookEntry
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.inputs import input_issue
from hookwhy.scripts.issues import hook_failures
from hookwhy.scripts.reading import script_paths
from hookwhy.shell.parser import parse
from tests.support.hook_files import here
from tests.support.stage import script


@pytest.mark.parametrize(
    ("text", "always", "sometimes"),
    [
        ("a | b && c || d; e &", "a b e", "c d"),
        ("X=1 Y=$(a 'b; c') d >out 2>&1 <in", "a d", ""),
        ('a "$(b "$(c)")" `d`', "c b a", ""),
        ("if a; then b; elif c; else d; fi; e", "a e", "b c d"),
        ("for x in a b; do c; done\nwhile d; do e; done", "d", "c e"),
        ("case $x in a|b) c;; (*) d;; esac; e", "e", "c d"),
        ("f() { a; exit; }\nfunction g { b; }\nf", "f", "a exit b"),
        ("a <<EOF\nb 'c\nEOF\nd # e 'f", "a d", ""),
        ("[[ a && ( b ) ]] && c; ((x > 1)); d $((1 + 2))", "d", "c"),
        ("a || exit 0; b", "a", "exit b"),
        ("a && { b; c; }; (d; e)", "a d e", "b c"),
        ("x=(a b); c \\\n d", "c", ""),
    ],
)
def test_which_programs_a_text_starts(text, always, sometimes):
    found = parse(text)
    assert found.understood
    for certain, names in ((True, always), (False, sometimes)):
        assert [each.name for each in found.commands if each.certain == certain and each.name] == names.split()


@pytest.mark.parametrize("text", ["echo 'open", 'a "$(b', "if a; then b", "a; fi", "$(" * 5000, "${x"])
def test_text_that_cannot_be_followed_says_so(text):
    assert not parse(text).understood


PIECES = """' " ` $( ) ( { } ${ $x ; ;; && | & < << > \\ \n # = if then fi case in esac for do done [[ ]] (( a.sh /
    sh -c cd env ~ * \0 \ud800 python3 jq function exec hookwhy wrap --""".split(" ")


@given(st.lists(st.sampled_from([*PIECES, " ", " ", " "]), max_size=25).map("".join), st.sampled_from(agents.names()))
def test_no_text_breaks_the_readers(text, name):
    agent = agents.get(name)
    entry = HookEntry(
        next(name for name, spec in agent.events.items() if spec.kind == "pre_tool"), text, "", matcher=text
    )
    faults, wrong = hook_failures(agent, entry, here(PATH="/bin")), input_issue(agent, entry, here())
    assert all(fault.name for fault in faults) and (wrong is None or wrong.fix)
    assert all(finding.fix for _, finding in matcher_findings(agent, entry))
    assert hook_name(text).startswith("`") and list(script_paths(agent, entry, here())) == []
    assert all(issue.fix for issue in hook_issues(agent, entry, here(PATH="/bin"), (), Masker(())))


def test_the_scripts_that_a_command_names(project, user_home):
    one, two = script("hooks/one.py", "", 0o644), script(user_home / "two", "")
    script("log.sh", "")
    command = """python3 "$CLAUDE_PROJECT_DIR"/hooks/one.py gone.py >log.sh && sh -c '~/two'"""
    assert list(script_paths(agents.get("claude"), HookEntry("Stop", command, ""), here())) == [str(one), str(two)]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("powershell -ExecutionPolicy Bypass -File hooks/stop.ps1", "stop.ps1"),
        ("conda run -n web python hooks/guard.py", "guard.py"),
        ("ruff check app.py", "ruff check app.py"),
    ],
)
def test_a_hook_is_named_after_its_script_and_not_after_a_file_that_it_checks(command, name):
    assert hook_name(command) == f"`{name}`"
