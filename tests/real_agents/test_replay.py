"""What a real agent recorded can be replayed, and a replay comes out as the agent's own run does."""

import json

import pytest

from tests.real_agents.rig import PRE_TOOL, on
from tests.support.processes import HOOKWHY

UNDER = [HOOKWHY, "run", "--"]
CALLS = ("touch harmless", "touch forbidden", "touch risky")


def guard(word):
    return f"#!/bin/sh\nif grep -q 'touch {word}'; then echo 'no {word}' >&2; exit 2; fi\n"


def made(rig):
    return sorted(path.name for path in rig.project.iterdir() if path.is_file())


@pytest.mark.parametrize("agent", ["claude", "gemini", "codex"])
def test_check_reports_exactly_the_calls_that_an_edited_guard_treats_differently(make_rig, agent):
    rig = make_rig(agent, "my project")
    rig.write("hooks/guard.sh", guard("forbidden"), 0o755)
    folder = {"claude": '"$CLAUDE_PROJECT_DIR"', "gemini": "$GEMINI_PROJECT_DIR", "codex": "."}[agent]
    rig.set_hooks({PRE_TOOL[agent]: on(f"{folder}/hooks/guard.sh")})
    if agent != "claude":
        rig.hookwhy("install", agent, "--user", "--yes")
    rig.run(*CALLS, under=UNDER)
    assert made(rig) == ["harmless", "risky"]
    for name in made(rig):
        (rig.project / name).unlink()
    assert rig.hookwhy("replay", "hook:guard.sh", "--check", "--yes").stdout == "3 unchanged\n"

    rig.write("hooks/guard.sh", guard("risky"), 0o755)
    checked = rig.hookwhy("replay", "hook:guard.sh", "--check", "--yes", "--json", check=False)
    replays = [json.loads(line) for line in checked.stdout.splitlines()]
    assert checked.exit_code == 1 and made(rig) == []
    assert {row["summary"]: row["change"] for row in replays if row["changed"]} == {
        "touch forbidden": "no longer blocked",
        "touch risky": "newly blocked",
    }
    assert [row["id"] for row in replays] == [run["id"] for run in rig.rows("log")]

    rig.run(*CALLS, under=UNDER)
    assert made(rig) == ["forbidden", "harmless"]
    assert [row["after"]["effect"] for row in replays] == [run["effect"] for run in rig.rows("log")[3:]]


def test_set_predicts_the_context_of_a_real_session_in_plan_mode(make_rig):
    rig = make_rig("claude")
    rig.set_hooks({"UserPromptSubmit": on("""grep -q '"permission_mode":"plan"' && echo MK_DECISIONS; exit 0""")})
    assert "MK_DECISIONS" not in "".join(rig.run(under=UNDER).model_requests)
    (original,) = rig.rows("log")
    (replay,) = rig.rows("replay", original["id"], "--set", "permission_mode=plan", "--yes")
    assert (replay["before"]["context"], replay["after"]["context"]) == (None, "MK_DECISIONS")
    assert "MK_DECISIONS" in "".join(rig.run(under=UNDER, args=["--permission-mode", "plan"]).model_requests)
