"""A handler's `if` rule selects the calls that it selects in the real Claude Code."""

import json

from hookwhy import agents
from hookwhy.model.hooks import HookEntry
from tests.real_agents.rig import on

RULES = [
    *("Bash(git *)", "Bash(git:*)", "Bash(git status)", "Bash(* --version)", "Bash(echo a b)", 'Bash(echo "a b")'),
    *("Bash(echo *)", "Bash(git*)", "Bash(timeout *)"),
    *("Write(*.py)", "Write(src/**)", "Write(src/*.py)", "Write(./src/a.py)", "Write(**/deep/*)", "Write(src)"),
    *("Write(?.py)", "Write([ab].py)", "Write(deep/)", "Write(/src/**)", "Write(~/project/src/*)", "Write(*.PY)"),
    *("Write(deep/**)", "Write(./a.py)", "Edit(*.py)"),
]
COMMANDS = [
    *("git status", "git", "gitk --version", "true && git status", "true | git status", "A=1 git status"),
    *("timeout 5 git status", "nohup git status", "nice git status", "time git status", "env git status"),
    *("git status > /dev/null", "git status 2>&1", "echo 'git status'", "echo 'a; git status'", "echo a b"),
    *('echo "a b"', "echo $(git status)", "if true; then git status; fi", "(git status)", "true # ; git status"),
    *("cat <<'E'\ngit status\nE", "git  status", "'git' status"),
    *("sudo -u me git status", "echo | xargs -n1 git status", "command git status", "command -v git"),
    *("ls $(date)", 'ls "$X"', 'ls "a $(date)"', "cd $X && ls", "ls {a,b}", "cat <<E\nhi\nE", 'ls "unclosed'),
]
PATHS = ["a.py", "src/a.py", "src/deep/b.py", "lib/src/c.txt", "notes.txt", "../outside.py"]


def test_if_rules_select_what_the_agent_selects(make_rig, monkeypatch):
    rig = make_rig("claude")
    monkeypatch.setenv("HOME", str(rig.home))
    log = rig.folder / "ran"
    log.mkdir()
    groups = [on(f"cat > {log}/{index}-$$", **{"if": rule})[0] for index, rule in enumerate(RULES)]
    rig.set_hooks({"PreToolUse": [*groups, *on(f"cat > {log}/all-$$; exit 2")]})
    rig.run(*COMMANDS, *(("Write", {"file_path": str(rig.project / path), "content": "x"}) for path in PATHS))

    seen = [(file.name.partition("-")[0], json.loads(file.read_text())) for file in log.iterdir()]
    ran = {(hook, payload["tool_use_id"]) for hook, payload in seen}
    claude, wrong = agents.get("claude"), []
    events = [claude.read_event(payload, rig.env) for hook, payload in seen if hook == "all"]
    assert len(events) == len(COMMANDS) + len(PATHS)
    for event in events:
        for index, rule in enumerate(RULES):
            entry = HookEntry("PreToolUse", "hook", str(rig.settings), options={"if": rule})
            real, selected = (str(index), event.call_id) in ran, claude.selects(entry, event)
            if real != selected:
                wrong.append((event.summary.removeprefix(str(rig.home)), rule, real))
    assert not wrong, "\n".join(map(str, sorted(wrong)))
