"""The interactive Claude Code in one tmux window, and the console in another."""

import shlex
import subprocess
from contextlib import suppress

import pytest

from tests.real_agents.rig import executable, on
from tests.support.processes import HOOKWHY, wait_for


class Tmux:
    def __init__(self, rig):
        self.rig = rig

    def __call__(self, *words, check=True):
        argv = ["tmux", "-u", "-f", "/dev/null", "-S", self.rig.folder / "tmux", *words]
        options = {"env": self.rig.env, "cwd": self.rig.project, "capture_output": True, "text": True}
        return subprocess.run(argv, check=check, **options).stdout

    def start(self, name, *argv):
        command = f"{shlex.join(map(str, argv))}; echo exited $?; sleep 600"
        self("new-session", "-d", "-s", name, "-x", "140", "-y", "40", command)

    def expect(self, name, text):
        try:
            wait_for(lambda: text in self("capture-pane", "-p", "-t", name), timeout=90)
        except AssertionError:
            pytest.fail(f"no {text!r} in:\n{self('capture-pane', '-p', '-t', name)}")
        return self("capture-pane", "-p", "-t", name)

    def press_until(self, name, key, text):
        """A dialog ignores keys for a moment after it appears."""
        for _ in range(30):
            self("send-keys", "-t", name, key)
            with suppress(AssertionError):
                return wait_for(lambda: text in self("capture-pane", "-p", "-t", name), timeout=3)
        return self.expect(name, text)

    def submit(self, name, text):
        self("send-keys", "-t", name, "-l", text)
        self.expect(name, text)
        self("send-keys", "-t", name, "Enter")


@pytest.fixture
def tmux(make_rig):
    rig = make_rig("claude")
    welcomed = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
    rig.write(
        rig.config / ".claude.json", welcomed | {"projects": {str(rig.project): {"hasTrustDialogAccepted": True}}}
    )
    tmux = Tmux(rig)
    yield tmux
    tmux("kill-server", check=False)


def test_the_console_shows_a_block_without_a_keypress(tmux):
    rig = tmux.rig
    rig.write("guard.sh", "#!/bin/sh\necho 'not on my watch' >&2; exit 2\n", 0o755)
    rig.set_hooks({"PreToolUse": on("./guard.sh")}, statusLine={"type": "command", "command": "echo my status"})
    tmux.start("console", HOOKWHY)
    tmux.expect("console", "hookwhy run")

    tmux.start("agent", HOOKWHY, "run", "--", executable("claude"), "--permission-mode", "manual")
    tmux.expect("agent", "my status")
    rig.model.play(["rm -rf build"])
    tmux.submit("agent", "Tidy up")
    assert "guard.sh" in tmux.expect("console", "blocked")
    tmux.expect("console", "rm -rf build")

    tmux.expect("agent", "Done.")
    tmux.submit("agent", "/exit")
    tmux.expect("agent", "exited 0")
    tmux.expect("console", "ended")
    assert {run["event"] for run in rig.rows("log")} == {"PreToolUse", "StatusLine"}
    (real,), (sample,) = rig.rows("why", "event:StatusLine"), rig.rows("try", "claude", "StatusLine", "--payload")
    assert sample.keys() <= real["payload"].keys()


def test_the_users_answers_at_the_permission_prompt(tmux):
    rig = tmux.rig
    rig.set_hooks({"PreToolUse": on("true")}, statusLine={"type": "command", "command": "echo my status"})
    tmux.start("agent", HOOKWHY, "run", "--", executable("claude"), "--permission-mode", "manual")
    tmux.expect("agent", "my status")
    rig.model.play(["touch refused"] * 2)  # the request for the session's title may take one
    tmux.submit("agent", "Make a file")
    tmux.expect("agent", "Do you want to proceed")
    wait_for(
        lambda: (
            [(s["now_about"], s["pane"]) for s in rig.rows("sessions", "is:waiting")] == [("Bash touch refused", "%0")]
        )
    )
    tmux.press_until("agent", "Escape", "Interrupted")
    wait_for(lambda: [session["now"] for session in rig.rows("sessions")] == ["idle"])
    rig.model.play(["touch approved"])
    tmux.submit("agent", "Make another")
    tmux.expect("agent", "Do you want to proceed")
    tmux.press_until("agent", "Enter", "Done.")

    def decisions():
        return [(event["effect"], event["decided_by"]) for event in rig.rows("events", "event:pre_tool")]

    wait_for(lambda: decisions() == [("blocked", "user"), ("allowed", "user")])
    assert [path.name for path in rig.project.iterdir() if path.is_file()] == ["approved"]
    assert [(row["summary"], row["command"]) for row in rig.rows("log", "is:block")] == [("touch refused", None)]


def test_a_call_that_the_user_interrupts_was_not_refused(tmux):
    rig = tmux.rig
    rig.set_hooks({"PreToolUse": on("true")}, statusLine={"type": "command", "command": "echo my status"})
    allowed = ["--permission-mode", "manual", "--allowedTools", "Bash"]
    tmux.start("agent", HOOKWHY, "run", "--", executable("claude"), *allowed)
    tmux.expect("agent", "my status")
    rig.model.play(["touch began; tail -f began"] * 2)  # the request for the session's title may take one
    tmux.submit("agent", "Watch a file")
    wait_for((rig.project / "began").exists, timeout=90)
    tmux.press_until("agent", "Escape", "Interrupted")
    wait_for(lambda: any(event["decision"] for event in rig.rows("events", "event:pre_tool")))
    (why,) = rig.rows("why", "event:pre_tool")
    assert (why["effect"], why["outcome"], rig.rows("log", "is:block")) == ("proceeded", "The call ran.", [])
