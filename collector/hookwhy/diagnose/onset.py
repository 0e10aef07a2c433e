"""Find the change after which a hook began to fail."""

import sqlite3
from collections.abc import Sequence
from dataclasses import asdict

from hookwhy.diagnose.rules.decisions import CANCELLED_BY_OTHERS
from hookwhy.diagnose.setups import Values, changes_between, hook_title, setup_at
from hookwhy.diagnose.wording import command_line, hook_name
from hookwhy.model.changes import Change
from hookwhy.model.hooks import Json
from hookwhy.store.read.filter import where
from hookwhy.store.read.queries import RUNS, snapshot_entries
from hookwhy.store.records import Run
from hookwhy.util.classes import dataclass

_LOOK_BACK = 200  # runs
_MOST_HEALTHY = 10  # with more healthy runs between a change and the first failure, the two are not linked


@dataclass(frozen=True)
class Onset:
    changes: Sequence[Change]  # of the hook's entry, scripts, rule files and plugin, the agent's version and variables
    last_healthy: Run  # before the changes
    first_failure: Run

    def to_json(self) -> Json:
        changes = [asdict(change) for change in self.changes]
        return {"changes": changes, "last_healthy": self.last_healthy.id, "first_failure": self.first_failure.id}


def find_onset(db: sqlite3.Connection, run: Run) -> Onset | None:
    """Walk back to the latest setup under which the hook ran and never had this run's problems."""
    codes = {finding.code for finding in run.findings if finding.is_problem} - CANCELLED_BY_OTHERS
    if not codes:
        return None
    periods = _periods(db, run)
    for (earlier, runs), (later, later_runs) in zip(periods[1:], periods, strict=False):
        failures = [each for each in later_runs if any(finding.code in codes for finding in each.findings)]
        if not any(finding.code in codes for each in runs for finding in each.findings):
            is_soon = sum(each.at < failures[-1].at for each in later_runs) <= _MOST_HEALTHY
            return Onset(changes_between(earlier, later), runs[0], failures[-1]) if is_soon else None
    return None


def _periods(db: sqlite3.Connection, run: Run) -> list[tuple[Values, list[Run]]]:
    """Group the hook's runs up to this one by setup, newest first."""
    event, name = run.event, hook_name(run.command)[1:-1].partition("…")[0]
    wanted = where("agent", event.agent) & where("event", event.name or "") & where("project", event.project or "")
    if name in run.command:
        wanted &= where("hook", name)
    title = hook_title(event.name, run.command, run.plugin)
    periods = [(setup_at(db, run).values, [run])]
    for each in reversed(RUNS.page(db, wanted, limit=_LOOK_BACK, before=run.at)):
        same = (each.event.project, hook_title(each.event.name, each.command, each.plugin)) == (event.project, title)
        if not same or each.imported or _are_siblings(db, run, each):
            continue
        if changes_between(values := setup_at(db, each).values, periods[-1][0]):
            periods.append((values, []))
        periods[-1][1].append(each)
    return periods


def _are_siblings(db: sqlite3.Connection, *runs: Run) -> bool:
    """Whether two runs are of entries that were in the settings together, so that neither is an edit of the other."""
    settings = [
        [(each.event, command_line(each), each.matcher, each.options) for each in snapshot_entries(db, run.snapshot)]
        for run in runs
    ]
    own = [entries[run.entry] for run, entries in zip(runs, settings, strict=True) if run.entry is not None]
    return len(own) == 2 and own[0] != own[1] and any(own[0] in each and own[1] in each for each in settings)
