"""What bash does on starting is the same for a recorded hook, although a second bash runs it."""

import os
import socket
import subprocess

import pytest

from hookwhy import agents
from hookwhy.capture import launcher as launchers
from hookwhy.model.hooks import AgentContext
from hookwhy.store.read.queries import RUNS
from tests.support.launching import through_prefix
from tests.support.recording import as_bytes, collector_held, payload, stored

HOOK = 'echo "$0 $- $SHLVL ${OLDPWD-} ${READ-} $SHELLOPTS"; cat >/dev/null; declare -F; absent; exit 2'
MISSING = {"LC_ALL": "xx_XX.UTF-8"}
CONDITIONS = {
    "a missing locale": MISSING,
    "options": {"SHELLOPTS": "nounset:noclobber:noglob:pipefail:keyword", "BASHOPTS": "failglob:nocasematch"},
    "errexit": {"SHELLOPTS": "errexit"},
    "functions": {"BASH_FUNC_own%%": "() { :; }", "BASH_FUNC_read%%": "() { echo read; }"},
    "folders and ENV": {"OLDPWD": "/usr", "ENV": "./own"},
}


def outcome(argv, env, program=None):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(as_bytes(payload()))
        ours.shutdown(socket.SHUT_WR)
        done = subprocess.run(argv, executable=program, env=env, stdin=theirs, capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr


def for_a_run(home, env):
    return env | agents.get("qwen").prepare_run(["qwen"], AgentContext(os.getcwd(), env), home).env


@pytest.mark.parametrize("tap", ["default", "python"])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_each_way_in(launcher, home, project, monkeypatch, condition, tap):
    if tap == "python":
        monkeypatch.setenv("HOOKWHY_TAP", tap)
        launchers.write_launcher(launcher.folder, home, agents.get("qwen").tap)
    for path, text in launchers.quoted_prelude_script(launcher, home, agents.get("cursor").tap).items():
        path.write_bytes(text)
    (project / "own").write_text("export READ=yes\n")
    env = os.environ | {"SHLVL": "2"} | CONDITIONS[condition]
    bare = outcome(["bash", "-c", HOOK], env)
    with collector_held(home):
        assert outcome(["bash", "-c", f"{launchers.prelude_line(launcher)}\n{HOOK}"], env) == bare
        assert outcome(["bash", "-c", launchers.QUOTED_START + HOOK + launchers.quoted_prelude(launcher)], env) == bare
        assert outcome(["bash", "-c", HOOK], for_a_run(home, env) | {"QWEN_PROJECT_DIR": "."}) == bare
        assert [run.exit_code for run in stored(RUNS)] == [bare[0]] * 3


def test_the_record_has_the_warning_once_and_a_hooks_own_is_passed_on(launcher, home):
    def recorded(hook, env):
        return outcome(["bash", "-c", f"{launchers.prelude_line(launcher)}\n{hook}"], env)

    with collector_held(home):
        said = recorded("echo no >&2; exit 2", os.environ | MISSING)[2].decode()
        assert [run.reason for run in stored(RUNS)] == [said.strip()]
        for hook, env in [("LC_ALL=yy bash -c :; :", {"LC_ALL": "C"}), ("bash -c :; :", MISSING)]:
            assert recorded(hook, os.environ | env) == outcome(["bash", "-c", hook], os.environ | env)


def test_a_prefix_where_sh_is_bash(launcher, home, hook_env):
    """Only the second shell is really /bin/sh, so the hook prints what that would, were it bash."""
    warning = "/bin/sh: warning: setlocale: LC_ALL: cannot change locale (xx_XX.UTF-8)"
    hook = f"[ $BASH ] || echo '{warning}' >&2; exit 2"
    with collector_held(home):
        assert outcome(through_prefix(launcher, hook), os.environ | MISSING, "bash")[2].count(b"setlocale") == 1


def test_a_witness_is_silent_with_the_variables_of_its_entry(launcher, home, project, user_home):
    (project / "own").write_text("echo hello\n")
    (user_home / ".bashrc").write_text("echo hello\n")
    env = os.environ | MISSING | {"BASH_ENV": "./own", "SHELLOPTS": "xtrace", "SHLVL": "0"} | launchers.WITNESS_ENV
    with collector_held(home):
        assert outcome(["bash", "-c", launchers.witness_command(launcher)], env) == (0, b"", b"")


@pytest.mark.parametrize("argv", [["bash", "-c", "echo $SHLVL; printenv SHLVL"], ["./script"]])
def test_a_tool_call_and_a_script_under_run(home, project, argv):
    (project / "script").write_text('#!/bin/bash\n[[ $_ == "$0" ]] && echo not sourced\n')
    (project / "script").chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name != "SHLVL"} | MISSING | {"_": argv[0]}
    bare, attached = (
        subprocess.run(argv, env=each, input=b"", capture_output=True) for each in (env, for_a_run(home, env))
    )
    assert bare.stdout and (attached.stdout, attached.stderr) == (bare.stdout, bare.stderr)
