"""What a real session says stays out of hookwhy's files and exports, as far as each capture mode promises."""

import json
from pathlib import Path

import pytest

from tests.real_agents.rig import PRE_TOOL, on
from tests.support.processes import HOOKWHY
from tests.support.secrets import TOKENS
from tests.support.startups import everything_on_disk

PROMPT = f"negotiate the zanzibar merger using {TOKENS['github']}"
GUARD = 'input=$(cat); case $input in *forbidden*) echo "No: $input" >&2; exit 2;; esac'


@pytest.mark.parametrize("capture", ["masked", "metadata"])
@pytest.mark.parametrize("agent", ["claude", "gemini", "codex"])
def test_canaries(make_rig, agent, capture):
    rig = make_rig(agent)
    home = Path(rig.env["HOOKWHY_HOME"])
    rig.write(home / "config.toml", f'capture = "{capture}"')
    rig.write("notes.txt", f"quokkas are hiding\nAWS={TOKENS['aws']}\n")
    after = "AfterTool" if agent == "gemini" else "PostToolUse"
    rig.set_hooks({PRE_TOOL[agent]: on(GUARD), after: on("cat >&2; exit 1")})
    rig.args = [PROMPT if word == "Do the task" else word for word in rig.args]
    rig.hookwhy("install", agent, "--user", "--yes")
    rig.run("cat notes.txt", "touch forbidden", under=[HOOKWHY, "run", "--report", "report.md", "--"])

    assert not (rig.project / "forbidden").exists()
    assert [run["effect"] for run in rig.rows("log", "event:pre_tool")] == ["proceeded", "blocked"]
    exported = (rig.project / "report.md").read_text() + rig.hookwhy("export", "--format", "jsonl").stdout
    rig.hookwhy("collect", "--stop")
    stored = everything_on_disk(home).decode(errors="replace")
    for secret in (TOKENS["github"], TOKENS["aws"]):
        assert secret not in stored + exported
    for word in ("zanzibar", "quokkas"):
        assert (word in stored) == (capture == "masked")
        assert word not in exported
    assert str(rig.home) not in exported
    assert ("touch forbidden" in exported) == (capture == "masked")
    assert json.loads(exported.splitlines()[-1])["startups"] == 1
