"""What a script does only when a person runs it is not held against its hook."""

import pytest

from tests.support.stage import script
from tests.support.twins import BASH, NODE, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
SAYS = "'Warning: please review these files'"
# A script that prints only with the argument `report`.
MODES = {
    "if": BASH + f'if [ "${{1:-}}" = report ]; then\n  echo {SAYS}\nfi\ndate >>log\n',
    "if on one line": BASH + f'if [[ $1 == "report" ]]; then echo {SAYS}; fi\ndate >>log\n',
    "case with a default": BASH + f'case "${{1:-log}}" in\n  log) date >>log ;;\n  report) echo {SAYS} ;;\nesac\n',
    "any argument": PYTHON + f"if len(sys.argv) > 1:\n  print({SAYS})\n",
    "a variable": PYTHON + f"wanted = 'report' in sys.argv[1:]\nif wanted and os.path.isdir('a'):\n  print({SAYS})\n",
    "node": NODE + f"const args = process.argv.slice(2)\nif (args[0] === 'report') console.log({SAYS})\n",
}


@pytest.mark.parametrize("name", MODES)
def test_output_counts_in_the_mode_that_prints_it(name):
    hook = script("hook", MODES[name])
    assert "text-goes-nowhere" in one(found("PostToolUse", f"{hook} report"))
    assert found("PostToolUse", str(hook)) == []


@pytest.mark.parametrize(
    "twins",
    [
        (BASH + f"if [ <> ]; then echo {SAYS}; fi\ndate >>log\n", "-d a", "-t 0"),
        (PYTHON + f"if <>:\n  print({SAYS})\n", "os.path.isdir('a')", "sys.stdin.isatty()"),
    ],
)
def test_a_hook_has_no_terminal_on_stdin(twins):
    assert_twins("PostToolUse", *twins, "text-goes-nowhere")


def test_a_script_may_ask_which_agent_runs_it():
    text = BASH + 'c=$(cat)\nif [ -n "$<>" ]; then date >>log; fi\n'
    assert_twins("PreToolUse", text, "CLAUDE_TOOL_NAME", "GEMINI_SESSION_ID", "does not set")
