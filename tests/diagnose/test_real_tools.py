"""On what real toolchains printed: a tool that never began, beside one that reports on the work."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from hookwhy.diagnose.rules.startups import startup_findings
from hookwhy.model.startup import MessageSource, StartupReport
from tests.support.stage import invoke, script
from tests.support.startups import no_collector, run, startups

LINT = "a.py:1:8: F401 `os` imported but unused\nFound 1 error.\n"
NO_SCRIPT = "\u2009ERR_PNPM_NO_SCRIPT\u2009 Missing script: lint\n"
BANNER = "\n> app@1.0.0 lint\n> oxlint src\n\n"
PHP = "\nFatal error: Uncaught Error: Call to undefined function a() in /p/g.php:1\nStack trace:\n#0 {main}\n"
RUSTC = "error[E0308]: mismatched types\n --> src/main.rs:1:22\nerror: could not compile `g` due to 1 previous error\n"
BIOME = (
    "biome.json:1:2 deserialize ━━\n\n  × Found an unknown key `a`.\n\n  × Biome exited because the configuration …\n"
)


def said(event, command, status, stdout="", stderr=""):
    """The findings for a hook whose first word is a program that ends in this way."""
    Path("out").write_text(stdout)
    Path("err").write_text(stderr)
    tool = script(f"bin/{command.split()[0]}", f"#!/bin/sh\ncat out; cat err >&2; exit {status}\n")
    settings, hook = Path(".claude/settings.json"), {"type": "command", "command": f"{tool.parent}/{command}"}
    settings.parent.mkdir(exist_ok=True)
    settings.write_text(json.dumps({"hooks": {event: [{"hooks": [hook]}]}}))
    (result,) = json.loads(invoke("try", "claude", event, "--json").stdout)["hooks"]
    return " ".join(f"{each['message']} {each['fix']}" for each in result["findings"])


@pytest.mark.parametrize(
    ("command", "output", "cause"),
    [
        ("pnpm run lint", NO_SCRIPT, "no script `lint`"),
        ("npm run lint", f"{BANNER}sh: 1: oxlint: not found\n", "Install the project's dependencies"),
        ("cargo check", "error: could not find `Cargo.toml` in `/p` or any parent directory\n", "needs a `Cargo.toml`"),
        ("deno task lint", "Task not found: lint\n", "no task `lint`"),
        ("poetry run flake8", "Command not found: flake8\n", "needs `flake8`"),
        ("tsc --noEmit", "Version 7.1.2\ntsc: The TypeScript Compiler - Version 7.1.2\n", "no `tsconfig.json`"),
        ("pytest tests", "ERROR: file or directory not found: tests\n", "gives pytest `tests`"),
        ("biome check", BIOME, "its own settings (Found an unknown key `a`)"),
    ],
    ids=lambda value: value.split()[0][:12],
)
def test_a_check_that_never_began_is_not_taken_for_its_report(command, output, cause):
    assert cause in said("Stop", f"{command} >&2 || exit 2", 1, output)
    assert said("Stop", f"{command} >&2 || exit 2", 1, LINT) == ""


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("pnpm run lint >&2 || true; echo 'Commit first' >&2; exit 2", NO_SCRIPT),
        ("npm test >&2 || exit 2", f"{BANNER}sh: 1: zorb: not found\nnot ok 1 starts zorb\n"),
        ("tracker >&2 || exit 2", "Task not found: T-12\n"),
    ],
    ids=["tolerated", "in a test", "another program's words"],
)
def test_what_only_resembles_that(command, output):
    assert said("Stop", command, 1, output) == ""


def test_an_error_on_stdout_is_quoted_and_not_hidden():
    assert said("SessionStart", "php g.php", 255, PHP).endswith(
        "g.php:1`. Claude Code carried on without it. Fix the error."
    )
    assert said("SessionStart", "php g.php", 0, PHP) == ""


def test_a_reply_that_passes_the_output_on():
    faulty, healthy = (json.dumps({"decision": "block", "reason": each}) for each in (NO_SCRIPT, LINT))
    assert "no script `lint`" in said("Stop", "gate", 0, faulty)
    assert said("Stop", "gate", 0, healthy) == ""


def test_stdout_is_quoted_only_for_an_error():
    assert "saying `error TS5058: No path`" in said("Stop", "tsc -p a", 1, "error TS5058: No path\n")
    assert "saying" not in said("Stop", "tsc -p a", 1, "Checking types\n")


def test_a_compiler_is_the_hook_or_its_check():
    assert "saying `error[E0308]: mismatched types`" in said("PreToolUse", "cargo run", 101, stderr=RUSTC)
    assert "which the model did not get" in said("PostToolUse", "cargo check", 101, stderr=RUSTC)


def test_mypy_counts_its_own_failure_as_an_error():
    count = "Found 1 error in 1 file (errors prevented further checking)\n"
    assert "Cannot read" in said(
        "Stop", "mypy src", 2, count, "src: error: Cannot read file: No such file or directory\n"
    )
    assert said("Stop", "mypy src", 2, count, "src/a.py:1: error: invalid syntax  [syntax]\n") == ""


@pytest.mark.parametrize(
    ("stderr", "is_a_claim"),
    [
        ("\x1b[1m\x1b[31merror[no-var]\x1b[0m: `var` keyword is not allowed.\n", False),
        ("a.ts(1,1): error TS1039: Initializers are not allowed in ambient contexts.\n", False),
        ("Editing this file is not allowed.\n", True),
    ],
)
def test_a_linters_rule_is_no_claim_to_have_blocked(stderr, is_a_claim):
    assert ("tried to block" in said("PostToolUse", "deno lint || exit 2", 1, stderr=stderr)) is is_a_claim


def test_the_words_that_cost_a_stop_hook_its_block_are_quoted():
    report = f"running 1 test\n{'called `Result::unwrap()` on an `Err` value: ' * 2}No such file or directory\n"
    assert "`…No such file or directory`" in said("Stop", "cargo test || exit 2", 101, stderr=report)


@pytest.mark.usefixtures(no_collector.__name__)
def test_stdout_of_a_server_that_failed():
    run("--", "sh", "-c", "echo 'Fatal error: no class'; exit 255")
    died = StartupReport.from_json(startups()[-1])

    def fixes(**facts):
        return " ".join(each.fix for each in startup_findings(replace(died, **facts))[1:])

    assert fixes(stray_line="Fatal error: no class", message_from=MessageSource.OUTPUT) == ""
    assert "on stderr" in fixes(stray_line="Starting", message_from=MessageSource.ERROR)
    assert "`--silent`" in fixes(stray_line="> app@1.0.0 start", message_from=MessageSource.ERROR)
