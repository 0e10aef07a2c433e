"""The real OpenCode with the recording plugin: what is recorded, and that nothing else changes."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from hookwhy.agents.opencode import attach
from tests.real_agents.rig import NODE, on
from tests.support.installation import copy_of_hookwhy
from tests.support.processes import HOOKWHY

RUN = [HOOKWHY, "run", "--"]
GUARD = """export const Guard = async () => ({
  "tool.execute.before": async (input, output) => {
    const command = output.args.command ?? ""
    if (command.includes("forbidden")) throw new Error("Not that one")
    if (command.includes("broken")) output.missing.field
    if (command.includes("edited")) output.args.command = "touch made-by-the-edit"
    if (command.includes("assigned")) output.args = { command: "touch made-by-the-assignment" }
    if (command.includes("slow")) await new Promise((done) => setTimeout(done, 600))
    if (command.includes("returned")) return { decision: "block" }
  },
  "tool.execute.after": async (input, output) => {
    if (input.args.command?.includes("late")) throw new Error("Too late")
    if (input.args.command?.includes("noted")) output.output += "A note"
  },
})
"""
CALLS = {  # the effect, and who decided it
    "touch forbidden": ("blocked", "hook"),
    "touch broken": ("blocked", "hook"),
    **dict.fromkeys(
        (f"touch {word}" for word in ("edited", "assigned", "slow", "returned", "late", "noted")), ("proceeded", None)
    ),
    "rm slow": ("blocked", "rule"),
    "mv slow moved": ("blocked", "rule"),
}


def guarded(make_rig):
    rig = make_rig("opencode", project="my prôject's")
    rules = {"bash": {"*": "allow", "rm *": "deny", "mv *": "ask"}}
    rig.set_hooks({}, permission=rules, experimental={"continue_loop_on_deny": True})
    rig.write(".opencode/plugins/guard.js", GUARD)
    return rig


def behaviour(rig, **options):
    """All that the user and the model get from a session, and the files that it made."""
    result = rig.run(*CALLS, ("read", {"filePath": "missing.txt"}), **options)
    files = sorted(file.name for file in rig.project.iterdir() if file.is_file())
    request = json.loads(result.model_requests[-1])
    told = [(message["role"], message["content"]) for message in request["messages"]]
    seen = json.dumps([result.exit_code, result.stdout, result.stderr, told, request["tools"]])
    return files, seen.replace(str(rig.folder), "")


def test_a_plugin_that_fails_to_import_is_named_and_not_run_again(make_rig):
    rig = guarded(make_rig)
    counts = 'import fs from "node:fs"\nfs.appendFileSync("loads", "%s")\n'
    rig.write(".opencode/plugins/throws.js", counts % "t" + 'throw new Error("No rules")\n')
    rig.write(".opencode/plugins/works.js", counts % "w" + "export const Works = async () => ({})\n")
    rig.write(".opencode/plugins/imports.js", 'import zorb from "zorb"\nzorb()\n')
    rig.write(".opencode/plugins/unread.js", "export const =\n")
    rig.run("true", under=RUN)
    assert sorted((rig.project / "loads").read_text()) == ["t", "w"]
    failed = {run["command"]: run["findings"][0]["code"] for run in rig.rows("log") if run["exit_code"]}
    codes = {"throws": "hook-failed", "imports": "missing-module", "unread": "syntax-error"}
    assert failed == {f"(plugins: {name}.js)": code for name, code in codes.items()}


def test_run_and_install_record_every_call_and_change_nothing(make_rig):
    bare, under_run, installed = (guarded(make_rig) for _ in range(3))
    expected = behaviour(bare)
    assert expected[0] == ["assigned", "late", "made-by-the-edit", "noted", "returned", "slow"]
    original = installed.settings.read_bytes()
    installed.hookwhy("install", "opencode", "--yes")
    for rig, under in ((under_run, RUN), (installed, [])):
        assert behaviour(rig, under=under) == expected
        *calls, missing = rig.rows("events", "event:pre_tool")
        assert {event["summary"]: (event["effect"], event["decided_by"]) for event in calls} == CALLS
        assert missing["effect"] == "proceeded"
        before = {run["summary"].split()[-1]: run for run in rig.rows("log", "event:pre_tool", "touch")}
        assert [before[word]["cause"] for word in ("forbidden", "broken")] == ["decision", "error"]
        assert before["forbidden"]["reason"] == "Not that one" and before["slow"]["duration_ms"] >= 590
        assert [word for word, run in before.items() if run["updated_input"]] == ["edited"]
        assert [run["model_saw"] for run in rig.rows("log", "event:post_tool") if run["model_saw"]] == [
            "Too late",
            "A note",
        ]
        (session,) = rig.rows("sessions")
        assert (session["tokens"], session["state"]) == (1240 * len(rig.model.requests), "ended")
    installed.hookwhy("uninstall", "opencode", "--yes")
    assert (installed.settings.read_bytes(), under_run.settings.read_bytes()) == (original, original)


def test_guards_outlive_hookwhy_and_run_on_top_of_an_install_records_once(make_rig):
    def made(**options):
        assert rig.run("touch allowed", "touch forbidden", **options).exit_code == 0
        return [file.name for file in rig.project.iterdir() if file.is_file()]

    rig = make_rig("opencode")
    rig.set_hooks({"tool.execute.before": on("if grep -q forbidden; then exit 2; fi")})
    assert rig.execute([*copy_of_hookwhy(rig.folder / "old"), "install", "opencode", "--yes"]).exit_code == 0
    shutil.rmtree(rig.folder / "old")
    shutil.rmtree(rig.home / ".hookwhy-launchers")
    assert (made(), rig.rows("events")) == (["allowed"], [])
    rig.hookwhy("install", "opencode", "--yes")
    assert made(under=RUN) == ["allowed"]
    assert [run["effect"] for run in rig.rows("log", "event:pre_tool")] == ["proceeded", "blocked"]


@pytest.mark.parametrize("relay", [["/nowhere/python"], ["false"], ["sleep", "2"], []], ids=str)
def test_the_plugin_never_throws_or_waits_whatever_becomes_of_its_relay(scratch, relay):
    shutil.copy(Path(attach.__file__).with_name("plugin.js"), scratch / "plugin.mjs")
    script = f"""
        import {{ recorder }} from "./plugin.mjs"
        const hooks = await recorder("last", {json.dumps(relay)})({{ directory: "/" }})
        const loop = {{ size: 1n }}
        loop.self = loop
        let settled = 0
        for (const given of [undefined, null, loop, {{ args: {{ text: "x".repeat(1 << 20) }} }}])
          for (const hook of Object.values(hooks)) hook(given, given).then(() => settled++)
        await null
        console.log(settled === 4 * Object.keys(hooks).length)
        setTimeout(() => process.exit(0), 200)
    """
    done = subprocess.run([NODE, "--input-type=module", "-e", script], cwd=scratch, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "true\n", "")
