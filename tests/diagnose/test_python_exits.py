"""The status that a Python hook really exits with, and the parts of a script that the hook's arguments leave out."""

import json

import pytest

from tests.support.stage import invoke, script
from tests.support.twins import BASH, PYTHON, assert_twins, found, one

pytestmark = pytest.mark.long
GUARD = "PreToolUse Bash"
CODE = PYTHON + "import enum\nc = json.load(sys.stdin)['tool_input']['command']\n"
ENUM = CODE + "class Code(enum.%s):\n  OK = 0\n  BLOCK = 2\n"
REFUSES = "  if c:\n    print('Blocked: no', file=sys.stderr)\n    %s\n"
CAUGHT = "try:\n" + REFUSES + "except<>:\n  %s\n"

# The hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "a member": (ENUM % "IntEnum" + CAUGHT % ("sys.exit(Code.BLOCK)", "sys.exit(Code.OK)"), "", " OSError", "bare"),
    "its value": (ENUM % "Enum" + CAUGHT % ("sys.exit(Code.BLOCK.value)", "pass"), "", " Exception", "bare"),
    "a constant in a function": (
        CODE + "NO = 2\ndef stop():\n  raise SystemExit(NO)\n" + CAUGHT % ("stop()", "pass"),
        " BaseException",
        " Exception",
        "never blocks",
    ),
    "an exit that raises nothing": (CODE + CAUGHT.replace("<>", "") % ("<>(2)", "pass"), "exit", "os._exit", "bare"),
    "a success that is caught": (CODE + CAUGHT % ("sys.exit(0)", "sys.exit(2)"), "", " Exception", "in its place"),
    "no number": (ENUM % "<>" + "for _ in c:\n" + REFUSES % "sys.exit(Code.BLOCK)", "Enum", "IntEnum", "`IntEnum`"),
    "a message": (CODE + "if <>:\n  raise SystemExit('bad list')\n", "'rm' in c", "os.path.isdir('a')", "exits 1"),
}
# A script that reads the tool's result in one of its modes, and the argument that selects that mode.
READS = "data = json.load(sys.stdin)\nc = data['tool_input']\n%s\n  c = data['tool_response']\n"
MODES = {
    "a variable": (PYTHON + READS % "post = '--post' in sys.argv\nif post:", "--post"),
    "a word": (PYTHON + READS % "mode = sys.argv[1]\nif mode == 'post':", "post"),
    "shell": (
        BASH + 'post=false\n[ "$1" = --post ] && post=true\ni=$(cat)\nc=$(echo "$i" | jq .tool_input)\n'
        'if $post; then c=$(echo "$i" | jq .tool_response); fi\n',
        "--post",
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_only_a_lost_status_is_reported(name):
    text, *twins = TWINS[name]
    assert_twins(GUARD, text.replace("Blocked: no", "a") if "success" in name else text, *twins)


@pytest.mark.usefixtures("programs")
@pytest.mark.parametrize("name", MODES)
def test_a_field_counts_in_the_mode_that_reads_it(name):
    text, argument = MODES[name]
    hook = script("hook", text)
    assert "`.tool_response`" in one(found(GUARD, f"{hook} {argument}"))
    assert found(GUARD, f"{hook} --other") == []


def test_a_run_names_the_handler_that_caught_its_refusal():
    hook = script("hook", TWINS["a member"][0].replace("<>", ""))
    (ran,) = json.loads(invoke("try", "claude", "PreToolUse", "--json", "--", str(hook)).stdout)["hooks"]
    assert "bare `except:`" in one(ran["findings"])
