import json
from dataclasses import replace
from pathlib import Path

import pytest

from hookwhy.model.startup import Handshake, Step
from hookwhy.runner.watch import about
from tests.support.processes import is_gone
from tests.support.servers import configure, invoke, probe, scripted
from tests.support.startups import TOKEN, no_collector, record, script, startups  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_collector")


def retry(id, *options):
    return json.loads(invoke("replay", id, "--yes", "--json", *options).stdout)


def failed(home, *command, **facts):
    report = about("app", "pipe", "command", command)
    return record(home, replace(report, exitcode=1, ended_at=report.started_at, **facts))


def test_a_server_is_retried_as_it_is_configured_now():
    configure("gemini", notes=scripted("notes", {"needs": "NOTES_DIR"}))
    id = probe()["notes"]["id"]
    still = invoke("replay", id, "--yes", "--check")
    assert still.exit_code == 1 and "It fails as before." in still.stdout and "│ KeyError: 'NOTES_DIR'" in still.stderr
    configure("gemini", notes=scripted("notes", {"needs": "NOTES_DIR"}, env={"NOTES_DIR": "/notes"}))
    result = retry(id)
    assert (result["before"]["status"], result["after"]["status"], result["changed"]) == ("failed", "ready", True)
    assert (startups()[-1]["retry_of"], result["after"]["tools"]) == (id, ["mcp_notes_forecast"])
    assert "fixed since" in invoke("why", result["id"]).stdout


def test_a_program_is_stopped_once_it_is_ready(home):
    id = failed(home, "sh", script("app", "touch ran; echo serving; sleep 600"), ready_pattern="^serving")
    assert invoke("replay", id, typed="n\n").exit_code == 1 and not Path("ran").exists()
    after = retry(id)["after"]
    assert (after["status"], after["findings"], is_gone(after["pid"])) == ("ready", [], True)


def test_what_was_not_recorded_is_pointed_out(home):
    notes = " ".join(retry(failed(home, "true", "--token", TOKEN, message="API_URL is not set"))["notes"])
    assert "Argument 2 was recorded masked" in notes and "API_URL, which its error names, is not set here" in notes


@pytest.mark.parametrize("options", [(), ("--command", "true")])
def test_a_command_from_a_bundle_is_never_launched(home, options):
    id = failed(home, "touch", "ran")
    assert invoke("export", id, "-o", "shared.zip").exit_code == 0
    done = invoke("replay", id, "--from", "shared.zip", "--yes", *options)
    assert done.exit_code and not Path("ran").exists()
    assert ("apply to hooks" if options else "from a bundle is never run") in done.stderr


@pytest.mark.parametrize(("lived", "is_fixed"), [(3600, False), (0.000001, True)])
def test_a_retry_that_ends_before_the_time_of_the_crash_shows_no_fix(home, lived, is_fixed):
    ready = (Handshake(Step.READY, None),)
    command = "sh", script("app", "echo serving; sleep 600")
    id = failed(home, *command, ready_pattern="^serving", handshakes=ready, duration_seconds=lived)
    done = invoke("replay", id, "--yes", "--check")
    said = done.stdout
    assert (done.exit_code, "does not show whether" in done.stderr) == ((0, False) if is_fixed else (1, True))
    assert ("It is fixed." in said, "It starts, as it did before." in said) == (is_fixed, not is_fixed)
    assert ("fixed since" in invoke("why", startups()[-1]["id"]).stdout) == is_fixed


def test_a_server_that_starts_with_a_warning_is_not_called_failing():
    said = []
    for behaviour in ({"needs": "NOTES_DIR"}, {"tools": []}, {"needs": "NOTES_DIR"}):
        configure("gemini", notes=scripted("notes", behaviour))
        said.append(invoke("why", probe()["notes"]["id"]).stdout)
    assert "warning since" in said[1] and "failing since" not in said[1]
    assert "failing since" in said[2]


def test_a_server_that_has_left_the_settings_is_not_called_fixed():
    configure("gemini", notes=scripted("notes", {"needs": "NOTES_DIR"}))
    id = probe()["notes"]["id"]
    configure("gemini", notes_renamed=scripted("other"))
    scripted("notes")
    done = invoke("replay", id, "--yes", "--check")
    assert done.exit_code == 1 and "It starts, but it is not in" in done.stdout


def test_the_same_error_without_the_hint_about_its_entry_is_the_same_failure():
    configure("gemini", notes=scripted("notes", {"needs": "NOTES_DIR"}, environment={"NOTES_DIR": "/notes"}))
    id = probe()["notes"]["id"]
    configure("gemini", notes=scripted("notes", {"needs": "NOTES_DIR"}))
    assert "It fails as before." in invoke("replay", id, "--yes").stdout
