"""Hooks whose one product, a text or a check's report, reaches nobody. Each has a healthy twin."""

from pathlib import Path

import pytest

from tests.support.hook_files import write
from tests.support.stage import diagnosed
from tests.support.twins import BASH, NODE, PATH, PYTHON, assert_twins, found, one

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("programs")]
SPAWN = NODE + "const cp = require('child_process');\n"
NEVER = "the model never gets"

# The event, the hook with <> for the part that differs, that part wrong and right, and what the finding says.
TWINS = {
    "shell that only counts": (
        "Stop",
        BASH + "n=$(find notes -name '*.md' <> | wc -l)\necho \"Notizen in diesem Ordner: $n\"\n",
        "",
        "-delete",
        NEVER,
    ),
    "Python that only reads": (
        "Stop",
        PYTHON + "from pathlib import Path\nn = Path('count').<>\nprint(f'Tareas en la lista: {n}')\nsys.exit(0)\n",
        "read_text()",
        "write_text('0')",
        NEVER,
    ),
    "Node that only asks git": (
        "Stop",
        SPAWN + "const out = cp.execSync('git <>');\nconsole.log(`Estado del repositorio: ${out}`);\n",
        "status -s",
        "tag turn",
        NEVER,
    ),
    "a count over a limit": (
        "Stop",
        BASH + 'touch stamp\nn=$(ls | wc -l)\nif [ "$n" -ge 30 ]; then\n  echo "$n Dateien liegen hier herum" <>\nfi\n',
        "",
        ">>log",
        NEVER,
    ),
    "a comment that promises the model": (
        "PostToolUse Edit",
        PATH + '# <> which page covers the file.\njq -n --arg f "$f" \'{systemMessage: ("Covered by docs/" + $f)}\'\n',
        "Tell Claude",
        "Show the user, and do not tell Claude,",
        "which the user sees and the model does not",
    ),
    "a report through a function": (
        "PostToolUse Edit",
        PYTHON + "def run(argv):\n    return subprocess.run(argv, capture_output=True, text=True)\n"
        "done = run(['mypy', '.'])\nif done.returncode:\n    print(f'[types] {done.stdout}', file=sys.stderr)\n<>",
        "",
        "    sys.exit(2)\n",
        NEVER,
    ),
    "the check's own status": (
        "PostToolUse Edit",
        BASH + "make lint >&2\nstatus=$?\n<>exit $status\n",
        "",
        '[ "$status" = 0 ] || status=2\n',
        NEVER,
    ),
    "a report left on stdout by Node": (
        "PostToolUse Edit",
        SPAWN + "try {\n  cp.execSync('npx tsc', {stdio: <>});\n} catch {\n  process.exit(2);\n}\n",
        "'inherit'",
        "['ignore', 2, 2]",
        "leaves its report on stdout",
    ),
    "a formatter that only checks": (
        "PostToolUse Edit",
        "npx prettier <> . 2>&1 | tail -3",
        "--check",
        "--write",
        NEVER,
    ),
    "work before a compaction": (
        "PreCompact",
        "echo 'The context is nearly full. <>'",
        "Write your plan to plan.md now.",
        "Keep the plan in the summary.",
        "no tool can be used",
    ),
    "exit 1 on a prompt": (
        "UserPromptSubmit",
        BASH + "if grep -q hunter2; then\n  echo 'That prompt has a password' >&2\n  exit <>\nfi\n",
        "1",
        "2",
        "does not block",
    ),
    "exit 1 with the reason on stdout": (
        "PreToolUse Bash",
        BASH + "if grep -q sudo; then\n  echo 'Blocked: no sudo' <>\nfi\n",
        "\n  exit 1",
        ">&2\n  exit 2",
        "would not get with exit 2 either",
    ),
    "exit 1 with context, which is still read": (
        "PostToolUse Edit",
        BASH + "if grep -q TODO; then\n  echo '<>'\n  exit 1\nfi\n",
        "A TODO is left",
        '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": "A TODO is left"}}',
        "the model is not told",
    ),
    "the word decision in a path": (
        "PreToolUse Edit",
        BASH + "if grep -q docs/decisions/; then\n  echo 'Those records are final' >&2\n  exit <>\nfi\n",
        "1",
        "2",
        "does not block",
    ),
    "a stop with a check's report": (
        "Stop",
        BASH + "jq -e .stop_hook_active >/dev/null && exit 0\n"
        "out=$(make test 2>&1) || jq -n --arg text \"$out\" '{<>: $text}'\n",
        "continue: false, stopReason",
        'decision: "block", reason',
        "the model is not told",
    ),
}


@pytest.fixture
def programs(repository_with):
    repository_with(("jq", "node", "npx", "make"))


@pytest.mark.parametrize("name", TWINS)
def test_a_fault_and_its_healthy_twin(name):
    assert_twins(*TWINS[name])


def test_rules_after_a_compaction_reach_the_model_only_after_a_manual_one():
    command = "echo 'Always run the tests through make here'"
    assert "after an automatic compaction" in one(found("PostCompact", command))
    assert found("PostCompact manual", command) == []


def test_a_check_in_the_background():
    assert "in the background" in one(found("Stop", "make lint", **{"async": True}))
    assert found("Stop", "make lint >lint.log 2>&1", **{"async": True}) == []


def test_plain_text_from_python_where_only_json_is_taken():
    text = PYTHON + "open('log', 'a').write('x')\nprint(<>)\n"
    assert "takes only JSON" in one(found("Stop", text.replace("<>", "'One more line in the log'"), "codex"))
    assert found("Stop", text.replace("<>", "json.dumps({})"), "codex") == []


@pytest.mark.parametrize(("key", "codes"), [("message", ["wrong-reply-shape"]), ("additionalContext", [])])
def test_text_under_a_key_of_an_agent_that_declares_none(key, codes):
    hook = {"type": "command", "bash": f"""echo '{{"{key}": "Remember the changelog"}}'"""}
    write(Path(".github/hooks/a.json"), {"version": 1, "hooks": {"postToolUse": [hook]}})
    assert [each["code"] for each in diagnosed()] == codes


def test_a_report_is_named_before_a_progress_line():
    text = BASH + "# Lets Claude see the errors.\necho 'Now on to the linter'\nmake lint 2>&1 | tail -5\n"
    assert "runs `make lint`" in one(found("PostToolUse Edit", text))


def test_a_status_that_is_only_passed_on_is_the_same_under_set_e():
    text = BASH + "set -e\ntouch stamp\nstatus=$?\n<>exit $status\n"
    assert_twins("SessionStart", text, 'echo "$status" >>log\n', "rm -f scratch\n", "under `set -e`")
