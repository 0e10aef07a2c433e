"""What the commands print on a terminal of 80 columns."""

from tests.support.processes import HOOKWHY
from tests.support.recording import collector_held
from tests.support.stage import Stage, script
from tests.support.terminal import Terminal


def shown(*words, keys=""):
    with Terminal(HOOKWHY, *words, size=(80, 24)) as terminal:
        terminal.quit(keys)
        return terminal.output.decode()


def test_a_hook_keeps_its_name_where_its_path_does_not_fit(home, project):
    (project / "tools/agent/hooks").mkdir(parents=True)
    script("tools/agent/hooks/no-push.sh", "exit 0\n")
    with collector_held(home):
        Stage("claude", home).add("sh tools/agent/hooks/no-push.sh").fire()
        assert "no-push.sh" in shown("log")


def test_install_shows_equal_witnesses_once():
    asked, whole = shown("install", "claude", keys="n\n"), shown("install", "claude", "--dry-run")
    assert "more events" in asked and '"SessionStart"' in asked and '"SessionEnd"' not in asked
    assert "more events" not in whole and '"SessionEnd"' in whole
