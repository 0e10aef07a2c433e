"""Each agent, bare and then attached: what a hook, a tool call and an MCP server are given, and what the model reads.

Whatever may differ is in `KNOWN`, and in the table of docs/limits.md.
"""

import itertools
import json
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.real_agents.differential import conversation
from tests.real_agents.rig import PRE_TOOL, on
from tests.support.processes import HOOKWHY

OWN_VARIABLES = {"$CLAUDE_CODE_SHELL_PREFIX", "$HOOKWHY_STARTUP", "$HOOKWHY_SOURCES"}
SHELL_VARIABLES = {"$_", "$SHLVL", "$PWD"}
OVERLAY_VARIABLES = {"$BASH_ENV", "$QWEN_CODE_SYSTEM_DEFAULTS_PATH"}
KNOWN = {
    "hook": {"parent", "leads its group", *OWN_VARIABLES, *SHELL_VARIABLES},
    "tool": {"$CLAUDE_CODE_SHELL_PREFIX"},
    "server": {"parent", "leads its group", *OWN_VARIABLES, *SHELL_VARIABLES, *OVERLAY_VARIABLES},
}
PYTHON_SIGNALS = 0b11 << 31 | 1 << 24  # the Python tap leaves glibc's own two ignored, and resets SIGXFSZ
PROTECTED_PATHS = re.compile(r"denyWithinAllow.*?\]")  # under `run`, these include its settings and its plugin
# A busy Qwen Code loses the output that it has not read when a command exits. 0x5411 asks how much that is.
DRAIN = """#!/usr/bin/perl
for (1 .. 500) { ioctl(STDOUT, 0x5411, $n = pack "i", 0) && unpack "i", $n or last; select undef, undef, undef, 0.02 }
exit 127
"""
HOME_IS_HIDDEN = {"filesystem": {"denyRead": ["~/"], "allowRead": ["~/project"]}, "enabled": True}


@dataclass(frozen=True)
class Setup:
    agent: str
    way: str
    name: str = "plain"
    settings: dict = field(default_factory=dict)
    args: tuple = ()
    shell: str = "bash"
    worktree: bool = False
    confined: bool = False
    bash_env: bool = False

    def __str__(self):
        return f"{self.agent}-{self.way}-{self.name}"


def sandboxed(**settings):
    return {"settings": {"sandbox": {"enabled": True}} | settings, "confined": True}


CLAUDE = {
    "plain": {},
    "zsh": {"shell": "zsh"},
    "worktree": {"worktree": True},
    "denyRead": sandboxed(sandbox=HOME_IS_HIDDEN),
    "denyRead-zsh": sandboxed(sandbox=HOME_IS_HIDDEN) | {"shell": "zsh"},
    "read-rules": sandboxed(permissions={"deny": ["Read(~/diary)", "Read(~/.hookwhy-launchers/**)"]}),
    "outside": sandboxed(permissions={"blockReadsOutsideWorkingDirectories": True}),
    "strict-flag": {
        "args": ("--settings", json.dumps({"sandbox": HOME_IS_HIDDEN | {"allowUnsandboxedCommands": False}})),
        "confined": True,
    },
}
THROUGH_BASH = ("gemini", "codex", "copilot", "qwen")
SETUPS = [
    *(Setup("claude", way, name, **options) for way in ("install", "run") for name, options in CLAUDE.items()),
    *(Setup(agent, way) for agent in THROUGH_BASH for way in ("install", "run")),
    *(Setup(agent, "run", "own-bash-env", bash_env=True) for agent in THROUGH_BASH),
    *(Setup(agent, "install", "zsh-worktree", shell="zsh", worktree=True) for agent in ("gemini", "codex")),
]


def prepare(rig, setup):
    rig.env |= {"SHELL": shutil.which(setup.shell), "odd-name.1": "kept"}
    del rig.env["HOOKWHY_HOME"]  # so that the launchers are in the home folder, as for most people
    (rig.home / ".zshenv").write_text("echo greeting >&2\n")
    if setup.agent in THROUGH_BASH:
        (rig.home / ".bashrc").write_text("export READ_RC=yes\n")
    if setup.bash_env:
        rig.env |= {"BASH_ENV": str(rig.write(rig.home / "own", "export READ_OWN=$READ_OWN+\n")), "SHLVL": "2"}
    (rig.home / "diary").write_text("dear-diary")
    rig.write(".git/info/exclude", "*\n")  # the model is shown the status
    if setup.worktree:
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for words in (["commit", "--allow-empty", "-m", "Start"], ["worktree", "add", "../tree"]):
            subprocess.run([*git, *words], cwd=rig.project, env=rig.env, check=True, capture_output=True)
        rig.project = rig.home / "tree"
    shutil.copy(Path(__file__).with_name("probe.pl"), rig.project)
    rig.write("wait", '#!/bin/sh\nuntil [ -e server ]; do sleep 0.1; done\ncat "$HOME/diary"\n', 0o755)
    rig.write("drain", DRAIN, 0o755)
    rig.set_hooks({PRE_TOOL[rig.agent]: on("perl probe.pl hook 'a b' $0")}, **setup.settings)
    arguments = ["probe.pl", "server", "it's $HOME; `a` \\ *", ""]
    rig.add_server("probe", {"command": "perl", "args": arguments, "env": {"probe-api-key": "k"}})


def observe(rig, setup, under=()):
    rig.model.turn_numbers = itertools.count(1)
    result = rig.run("./wait; perl probe.pl tool 'a b' $0; nope 2>&1 || ./drain", under=under, args=setup.args)
    told = PROTECTED_PATHS.sub("", conversation(result)) if setup.way == "run" else conversation(result)
    seen = {("model", "read"): told, ("agent", "exit"): result.exit_code}
    for role in KNOWN:
        words = (rig.project / role).read_text().split("\0")
        (rig.project / role).unlink()
        given = dict(zip(words[::2], words[1::2], strict=True))
        given["SigIgn"] = f"{int(given['SigIgn'], 16) & ~PYTHON_SIGNALS:b}"
        for name, value in given.items():
            # Ids, ports and temporary names differ between any two runs.
            seen[role, name] = re.sub(r"[\w-]*\d[\w-]*|[A-Za-z]{12,}", "…", value) if name[0] == "$" else value
    return seen


@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_nothing_differs_but_what_is_known(make_rig, setup):
    rig = make_rig(setup.agent)
    prepare(rig, setup)
    bare = observe(rig, setup)
    if setup.way == "install":
        rig.hookwhy("install", rig.agent, "--user", "--yes")
    attached = observe(rig, setup, [HOOKWHY, "run", "--"] if setup.way == "run" else ())

    assert attached["model", "read"].splitlines() == bare["model", "read"].splitlines()
    known = KNOWN | ({"tool": OWN_VARIABLES} if setup.agent == "copilot" else {})  # whose calls do not read BASH_ENV
    keys = [(role, name) for role, name in bare | attached if name not in known.get(role, ())]
    assert [(key, bare.get(key), attached.get(key)) for key in keys if bare.get(key) != attached.get(key)] == []
    assert ("dear-diary" in attached["model", "read"]) != setup.confined
    assert attached["server", "$probe-api-key"] == "k"
    assert [(run["exit_code"], run["imported"]) for run in rig.rows("log")] == [(0, False)]


def test_every_known_variable_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text()
    assert [name for name in OWN_VARIABLES | SHELL_VARIABLES | OVERLAY_VARIABLES if f"`{name[1:]}`" not in page] == []


ONCE = '#!/bin/bash\ncat >/dev/null\n[ -e "seen-$PPID" ] && exit\ntouch "seen-$PPID"\necho Read the rules >&2\nexit 2\n'


@pytest.mark.parametrize(
    ("agent", "way"), [("claude", "run"), ("claude", "install"), ("gemini", "install"), ("qwen", "run")]
)
def test_a_guard_that_keys_on_its_parent_blocks_once(make_rig, agent, way):
    rig = make_rig(agent)
    rig.write("once.sh", ONCE, 0o755)
    rig.write("twin.sh", "#!/bin/sh\n# Not keyed on $PPID.\ncat >/dev/null\n", 0o755)
    rig.set_hooks({PRE_TOOL[agent]: on("exec ./once.sh", "./twin.sh")})
    if way == "install":
        assert "$PPID" in rig.hookwhy("install", agent, "--user", "--yes").stderr
        assert [row["hook"] for row in rig.rows("doctor") if row["code"] == "left-unwrapped"] == ["exec ./once.sh"]
    result = rig.run("touch a", "touch b", "touch c", under=[HOOKWHY, "run", "--"] if way == "run" else ())
    assert [name for name in "abc" if (rig.project / name).exists()] == ["b", "c"]
    assert ("$PPID" in result.stderr) == (way == "run")
    assert [run["command"] for run in rig.rows("log") if not run["imported"]] == ["./twin.sh"] * 3
    assert {hook["silence"] for hook in rig.rows("hooks")} <= {None, "unseen"}
    assert "did-not-fire" not in json.dumps(rig.rows("events"))
