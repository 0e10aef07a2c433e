import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

from hookwhy.attach.receipts import all_receipts
from hookwhy.attach.status import attachments
from hookwhy.capture.launcher import Launcher
from hookwhy.config.home import Home
from hookwhy.model.hooks import Severity
from tests.support.attaching import Attacher
from tests.support.processes import HOOKWHY, hookwhy


@pytest.fixture
def gemini(project):
    agent = Attacher("gemini", project)
    agent.write(agent.settings("./guard.sh"))
    agent.install()
    return agent


@pytest.mark.parametrize("agent", ["claude", "gemini", "agent-code"], indirect=True)  # Codex waits for approval
def test_a_healthy_attachment_has_no_findings(agent, home):
    assert attachments(home) == []
    agent.write(agent.settings("./guard.sh"))
    agent.install()
    status = agent.status()
    assert (status.state, status.findings, status.unrecorded) == ("recording", [], ())
    assert (status.file, status.project) == (str(agent.file), str(agent.project))


def test_a_launcher_that_could_not_record_says_since_when_and_why(gemini, home):
    home.root.write_text("a file where the data folder should be")
    hook = gemini.read()["hooks"]["BeforeTool"][0]["hooks"][0]["command"].replace("./guard.sh", "exit 2")
    assert subprocess.run(["bash", "-c", hook], input=b"{}").returncode == 2
    status = gemini.status()
    assert status.state.startswith("not recording since 2") and "cannot be written" in status.stopped.message
    assert status.as_json()["why"] == status.stopped.message


def test_a_package_that_has_gone_shows_before_any_hook_runs_and_install_repairs_it(gemini):
    (receipt,) = all_receipts()
    replace(receipt, needs=("/old/venv/bin/python",)).save()
    receipt.launcher.prelude.write_text("# as an older version wrote it\n")
    settings = gemini.file.read_bytes()
    assert "/old/venv/bin/python" in gemini.status().stopped.message
    assert "repaired" in gemini.install().stderr
    assert (gemini.status().findings, gemini.file.read_bytes()) == ([], settings)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda agent: agent.write(agent.settings("./guard.sh")), "no longer in the settings"),
        (lambda agent: agent.write(agent.read() | {"hooksConfig": {"enabled": False}}), "hooksConfig.enabled"),
        (lambda agent: agent.write(b"\xef\xbb\xbf" + agent.file.read_bytes()), "byte-order mark"),
        (lambda agent: shutil.rmtree(agent.status().launcher), "is gone"),
    ],
)
def test_what_stops_recording_is_named(gemini, damage, words):
    damage(gemini)
    (finding,) = gemini.status().findings
    assert (finding.code, finding.severity) == ("not-recording", Severity.WARNING) and words in finding.message


def test_a_damaged_receipt_does_not_hide_an_attachment(gemini):
    all_receipts()[0].path.write_text("[1")
    assert "hookwhy install gemini" in gemini.status().findings[0].fix
    gemini.uninstall()
    assert gemini.read() == gemini.settings("./guard.sh")


def test_another_data_folder_is_named(gemini, home):
    (status,) = attachments(Home(Path("/elsewhere")))
    assert f"records into {home.root}" in status.findings[0].message


def test_a_missing_prefix_is_an_error_because_it_breaks_the_agent(project):
    claude = Attacher("claude", project)
    claude.install()
    os.remove(Launcher(Path(claude.status().launcher)).prefix)
    assert claude.status().findings[0].severity is Severity.ERROR
    claude.install()
    assert claude.status().findings == []


def test_the_status_command_lists_attachments(gemini):
    assert "/.gemini/settings.json): recording" in hookwhy("status").stdout


def test_status_works_in_a_folder_that_has_been_deleted(gemini, home, scratch):
    (scratch / "gone").mkdir()
    os.chdir(scratch / "gone")
    (scratch / "gone").rmdir()
    assert [(each.agent, each.state) for each in attachments(home)] == [("gemini", "recording")]


def test_a_deleted_project_is_not_complained_of(gemini, home, user_home):
    os.chdir(user_home)
    shutil.rmtree(gemini.project)
    assert attachments(home) == []


@pytest.mark.parametrize("at_install", [True, False])
def test_the_command_given_for_another_configuration_folder_reaches_it(project, user_home, monkeypatch, at_install):
    claude, other = Attacher("claude", project), {"CLAUDE_CONFIG_DIR": str(user_home / "my work")}
    with mock.patch.dict(os.environ, other if at_install else {}):
        claude.install("--user")
    with mock.patch.dict(os.environ, {} if at_install else other):
        advice = claude.uninstall("--user").output.splitlines()[-1].partition(": ")[2]
        subprocess.run(advice.replace("hookwhy uninstall", f"{HOOKWHY} uninstall --yes"), shell=True, check=True)
    assert attachments(Home.locate()) == []


def test_the_command_that_picks_up_a_newer_hook_names_the_other_configuration_folder(project, user_home):
    gemini, folder = Attacher("gemini", project), user_home / "work"
    gemini.file = gemini.write(gemini.settings("./guard.sh"), folder / ".gemini" / "settings.json")
    with mock.patch.dict(os.environ, {"GEMINI_CLI_HOME": str(folder)}):
        gemini.install("--user")
        gemini.add_hook("./newer.sh")
        assert "`hookwhy install gemini --user`" in gemini.status().unrecorded[0].why
    assert f"`env GEMINI_CLI_HOME={folder} hookwhy install gemini --user`" in gemini.status().unrecorded[0].why
