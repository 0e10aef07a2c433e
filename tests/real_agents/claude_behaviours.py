"""Things that hooks do, and what Claude Code makes of each."""

import json

from tests.real_agents.differential import MARKER, Behaviour, say
from tests.support.verdicts import specific


def decide(decision, **more):
    return specific("PreToolUse", permissionDecision=decision, permissionDecisionReason="MK_REASON", **more)


def as_plugin(rig, hooks):
    rig.write("../plugin/.claude-plugin/plugin.json", {"name": "guard"})
    rig.write("../plugin/hooks/hooks.json", {"hooks": hooks})
    rig.write("../plugin/guard.sh", f"#!/bin/sh\n{REFUSE}\n", 0o755)
    return ["--plugin-dir", rig.home / "plugin"]


def in_project(rig, hooks):
    rig.write(".claude/settings.json", {"hooks": hooks})
    rig.write(".claude/guard.sh", f"#!/bin/sh\n{REFUSE}\n", 0o755)


def in_flag_file(rig, hooks):
    return ["--settings", rig.write("../own.json", {"hooks": hooks, "env": {"WORD": "MK_ENV"}})]


def in_inline_flag(rig, hooks):
    return [f"--settings={json.dumps({'hooks': hooks, 'env': {'WORD': 'MK_ENV'}})}"]


def needing_permission(rig, hooks):
    rig.set_hooks(hooks)
    rig.args = rig.args[: rig.args.index("--allowedTools")]


DENY = say(decide("deny"))
REFUSE = f"{say('MK_REASON')} >&2; exit 2"
FROM_ENV = 'echo "$WORD" >&2; exit 2'
ONCE = """grep -q '"stop_hook_active":true' && exit 0; """
REASON, CONTEXT = ("MK_REASON",), ("MK_CONTEXT",)

BEHAVIOURS = [
    Behaviour("silent", "cat >/dev/null", "proceeded", True),
    Behaviour("exit 2", REFUSE, "blocked", False, REASON),
    Behaviour("exit 1", f"{say('MK_REASON')} >&2; exit 1", "proceeded", True),
    Behaviour("missing program", "no-such-program", "proceeded", True),
    Behaviour("syntax error", "if then", "blocked", False),
    Behaviour("deny", DENY, "blocked", False, REASON),
    Behaviour("allow", say(decide("allow")), "allowed", True, configure=needing_permission),
    Behaviour("ask", say(decide("ask")), "asked", False, REASON),
    Behaviour("stop", say({"continue": False}), "stopped", True),  # the turn ends only after the call
    Behaviour("context", say(specific("PreToolUse", additionalContext="MK_CONTEXT")), "proceeded", True, CONTEXT),
    Behaviour(
        "rewritten input",
        say(specific("PreToolUse", updatedInput={"command": f"touch {MARKER}"})),
        "proceeded",
        True,
        call="true",
    ),
    Behaviour("banner before a deny", f"echo hello; {DENY}", "proceeded", True),
    Behaviour("killed", "kill -KILL $$", "proceeded", True, status="signalled"),
    Behaviour("deny, then a signal", f"{DENY}; kill -TERM $$", "blocked", False, REASON, "signalled"),
    Behaviour("deny, then a timeout", f"{DENY}; sleep 60", "proceeded", True, (), "timed_out", options={"timeout": 2}),
    Behaviour(
        "timeout that fails closed",
        "sleep 60",
        "blocked",
        False,
        status="timed_out",
        options={"timeout": 2, "onFailure": "block"},
    ),
    Behaviour("background child", f"sleep 20 & {DENY}", "blocked", False, REASON),
    Behaviour(
        "reply after the agent stopped reading",
        f"(sleep 3; {DENY}) &",
        "proceeded",
        True,
        call=f"sleep 4; touch {MARKER}",
    ),
    Behaviour(
        "async reply",
        f"{say({'async': True})}; until [ -e {MARKER} ]; do sleep 0.1; done; touch seen; exit 2",
        "proceeded",
        True,
        call=f"touch {MARKER}; until [ -e seen ]; do sleep 0.1; done; sleep 1",
    ),
    Behaviour("large payload left unread", REFUSE, "blocked", False, REASON, call=f"touch {MARKER} # {'x' * 600_000}"),
    Behaviour("stderr is a socket", f"{say('MK_LOST')} >/dev/stderr; exit 2", "blocked", False),
    Behaviour("bytes that are not UTF-8", f"printf '\\377' >&2; {REFUSE}", "blocked", False, REASON),
    Behaviour("plugin", '"${CLAUDE_PLUGIN_ROOT}/guard.sh"', "blocked", False, REASON, configure=as_plugin),
    Behaviour(
        "project path with spaces",
        '"$CLAUDE_PROJECT_DIR"/.claude/guard.sh',
        "blocked",
        False,
        REASON,
        project="Zoë's new project",
        configure=in_project,
    ),
    Behaviour("own --settings file", FROM_ENV, "blocked", False, ("MK_ENV",), configure=in_flag_file),
    Behaviour("own inline --settings", FROM_ENV, "blocked", False, ("MK_ENV",), configure=in_inline_flag),
    Behaviour("refused prompt", REFUSE, "blocked", False, event="UserPromptSubmit"),
    Behaviour("context at the start", say("MK_CONTEXT"), "proceeded", True, CONTEXT, event="SessionStart"),
    Behaviour("feedback", REFUSE, "feedback", True, REASON, event="PostToolUse"),
    Behaviour("another turn", ONCE + REFUSE, "blocked", True, REASON, event="Stop"),
    Behaviour(
        "permission granted",
        say(specific("PermissionRequest", decision={"behavior": "allow"})),
        "allowed",
        True,
        event="PermissionRequest",
        configure=needing_permission,
    ),
]
