"""A run is tied to its settings entry as it stood then."""

import json
import time
from contextlib import closing

import pytest

from hookwhy.store.database import open_reader
from hookwhy.store.read.queries import RUNS, run_detail
from hookwhy.util.text import now
from tests.support.processes import wait_for
from tests.support.recording import Recorder, payload, stored


@pytest.fixture
def settings(project):
    path = project / ".claude" / "settings.json"
    path.parent.mkdir()

    def write(command="./guard.sh", **options):
        handler = {"type": "command", "command": command, **options}
        text = json.dumps(
            {"env": {"OTHER": "not a hook"}, "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [handler]}]}}
        )
        started = time.time_ns()
        wait_for(lambda: path.write_text(text) and path.stat().st_ctime_ns > started)  # file times lag the clock
        return path

    return write


def run_now(record, exit_code, command="./guard.sh"):
    record.at = now()
    seen = record.run(payload(), command, exit_code=exit_code, stderr="oops", after_ms=0)
    seen.run.wrapped = False


def details(home):
    runs = stored(RUNS)
    with closing(open_reader(home.database)) as db:
        return [run_detail(db, run) for run in runs]


def test_each_run_keeps_the_entry_of_its_time(home, settings, project):
    record = Recorder(home)
    (project / "guard.sh").write_text("one")
    path = settings(timeout=5)
    run_now(record, 1)
    record.store()
    (project / "guard.sh").write_text("two")
    settings(timeout=9, onFailure="block")
    run_now(record, 1)
    record.store()
    first, second = details(home)
    assert (first.hook.file, first.hook.matcher, first.hook.timeout_seconds) == (str(path), "Bash", 5)
    assert (first.run.effect, second.run.effect, second.hook.timeout_seconds) == ("proceeded", "blocked", 9)
    assert first.hook.scripts.keys() == {str(project / "guard.sh")} and first.hook.scripts != second.hook.scripts
    assert b"not a hook" not in b"".join(file.read_bytes() for file in home.root.glob("hookwhy.db*"))


@pytest.mark.parametrize("change", ["edit", "remove the hook", "delete the file"])
def test_an_effect_that_depends_on_settings_changed_since_is_unknown(home, settings, change):
    record = Recorder(home)
    settings(onFailure="block")
    run_now(record, 1)
    run_now(record, 2)
    path = settings("./other.sh" if change == "remove the hook" else "./guard.sh")
    if change == "delete the file":
        path.unlink()
    record.store()
    assert [(each.run.effect, each.run.config_known) for each in details(home)] == [
        ("unknown", False),
        ("blocked", False),
    ]


def test_an_edit_that_leaves_the_entry_alone_raises_no_doubt(home, settings):
    record = Recorder(home)
    settings(onFailure="block")
    run_now(record, 0)
    record.store()
    run_now(record, 1)
    settings(onFailure="block")
    record.store()
    assert [(each.run.effect, each.run.config_known) for each in details(home)][1] == ("blocked", True)


def test_a_wrapped_command_finds_its_entry(home, settings, project):
    settings('hookwhy wrap --agent claude -- "$CLAUDE_PROJECT_DIR"/guard.sh', onFailure="block")
    record = Recorder(home)
    record.run(payload(), f"{project}/guard.sh", exit_code=1)
    record.store()
    assert details(home)[0].run.effect == "blocked"


def test_only_its_own_folder_dates_a_deleted_script(home, settings, project):
    record, old = Recorder(home), project / "hooks" / "old.sh"
    old.parent.mkdir()
    old.touch()
    settings("./hooks/old.sh")
    run_now(record, 0, "./hooks/old.sh")
    record.store()
    old.unlink()
    folder = settings().parent
    run_now(record, 0)
    ran, other = time.time_ns() + 1_000_000, folder / "notes"
    wait_for(lambda: other.touch() or other.unlink() or folder.stat().st_mtime_ns > ran)
    record.store()
    first, second = stored(RUNS)
    assert first.event.snapshot != second.event.snapshot == second.snapshot
