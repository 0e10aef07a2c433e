"""`hookwhy replay`."""

import sqlite3
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from textwrap import indent

import click

from hookwhy.config.home import Home
from hookwhy.diagnose.wording import hook_name
from hookwhy.present import replay as present
from hookwhy.present.labels import ID
from hookwhy.present.replay import ReplayFields
from hookwhy.present.words import clock, short_path
from hookwhy.replay.originals import select
from hookwhy.replay.plan import Edits, Plan, Planner
from hookwhy.replay.running import CANCELLED, run_plan
from hookwhy.store.database import open_reader
from hookwhy.store.read.lookup import find_by_id
from hookwhy.store.read.replays import CHANGES, Replay, ReplayChange
from hookwhy.store.read.startups import Startup
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import count, duration, escape_controls
from hookwhy_console.cli import changes
from hookwhy_console.cli.common import FilterCommand, confirm, filter_argument, print_json, reading, say
from hookwhy_console.cli.firing import firing_options, interruptible, trace_option
from hookwhy_console.cli.render.description import print_description
from hookwhy_console.cli.render.findings import line, prose
from hookwhy_console.cli.render.table import TextColumn, print_table

COLUMNS = [
    TextColumn(ReplayFields.original),
    TextColumn(ID.named("REPLAY"), spare=3),
    TextColumn(ReplayFields.before, spare=2),
    TextColumn(ReplayFields.after, spare=1),
    TextColumn(ReplayFields.change),
    TextColumn(ReplayFields.event, least=10, spare=4),
    TextColumn(ReplayFields.hook, least=14),
    TextColumn(ReplayFields.summary, least=16),
    TextColumn(ReplayFields.reason, least=24, spare=5),
]


@click.command(cls=FilterCommand)
@filter_argument("ID|FILTER")
@click.option("--command", "other", metavar="CMD", help="Run this hook instead, written as in the agent's settings.")
@firing_options
@trace_option
@click.option("--check", is_flag=True, help="Exit 1 if an effect changed, a hook now crashes, or nothing was compared.")
@click.option(
    "--from",
    "bundle",
    type=click.Path(path_type=Path),
    metavar="BUNDLE",
    help="Take the events from a bundle. Needs --command, or a plugin's checkout.",
)
@click.option(
    "--plugin",
    type=click.Path(exists=True, file_okay=False),
    metavar="FOLDER",
    help="With --from: the checkout whose hooks are run. By default the current folder.",
)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Only the newest N.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each replay.")
def command(
    words: tuple[str, ...],
    other: str | None,
    assignments: tuple[str, ...],
    timeout: float | None,
    trace: bool,
    check: bool,
    bundle: Path | None,
    plugin: str | None,
    limit: int | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Run recorded hooks or a startup again, and compare the results.

    Each hook is launched as its agent would launch it, with its side effects. The recorded tool call is never run.

    Given a startup's id, it launches that program as it is configured now, and stops it once it is ready. --timeout
    is then the time to become ready, and --check exits 1 unless the retry shows that it works.

    \b
    Examples:
      hookwhy replay 3fa2c1d0 --trace
      hookwhy replay 3fa2c1d0 --set permission_mode=plan
      hookwhy replay hook:guard.py since:7d --check --yes
      hookwhy replay --from history.zip --command ./guard.py --check --yes
    """
    if not words and not bundle:
        raise click.UsageError("Give the id of a hook run or an event, or a filter such as hook:guard.py since:7d.")
    if plugin and not bundle:
        raise click.UsageError("--plugin goes with --from.")
    home, edits = Home.locate(), Edits(other, None, assignments, timeout)
    planner = Planner(home, foreign=bundle is not None, plugin=plugin)
    planner.check(edits)
    with _source(home, bundle) as db:
        if isinstance(startup := find_by_id(db, words), Startup):
            from hookwhy_console.cli.retry import retry_startup

            if other or assignments or trace:
                raise click.UsageError("--command, --set and --trace apply to hooks, and this is a startup.")
            return retry_startup(startup, bundle is not None, timeout, yes, as_json, check)
        selection = select(db, words, other, limit)
        plans = [planner.plan(db, record, edits, selection.by_id or trace) for record in selection.records]
    if runnable := [plan for plan in plans if plan.entry]:
        _announce(runnable, selection.note)
        if not yes:
            confirm(f"Hooks can have side effects. Run {'it' if len(runnable) == 1 else f'all {len(runnable):,}'}?")
    left_out = (plan.draft for plan in plans if plan.invocation and not plan.entry)
    changes.warn(dict.fromkeys(f"{hook_name(each.command)}: {note}" for each in left_out for note in each.notes))
    in_full = len(plans) == 1 or ((selection.by_id or trace) and not as_json)
    total, notable, cancel = present.ReplayTotals(), [], threading.Event()
    with interruptible(cancel):
        for replay in _run(plans, home, cancel, trace, with_bar=not in_full and not (as_json and sys.stdout.isatty())):
            if as_json:
                print_json(replay.to_json(), flush=True)
            elif in_full:
                click.echo(nl=bool(runnable or total.counts))
                print_description(present.describe_replay(replay, clock, with_plan=False))
            elif replay.after and (replay.change is not ReplayChange.UNCHANGED or present.other_difference(replay)):
                notable.append(replay)
            total.add(replay)
        if notable:
            print_table(COLUMNS, notable)
        if not in_full or as_json:
            for reason, times in Counter(plan.draft.skipped for plan in plans if plan.draft.skipped).items():
                say(f"{times:,} skipped: {reason}")
        if len(plans) > 1:
            click.echo("\n" * (not as_json and bool(notable or in_full)) + "\n".join(prose(str(total))), err=as_json)
    if check:
        _check(total.counts)
    return None


@contextmanager
def _source(home: Home, bundle: Path | None) -> Iterator[sqlite3.Connection]:
    if bundle is None:
        with reading(home) as db:
            yield db
        return
    from hookwhy.export.bundle import open_bundle

    with open_bundle(bundle) as opened, closing(open_reader(opened.database)) as db:
        yield db


def _announce(plans: Sequence[Plan], note: str | None) -> None:
    """Print every distinct command in full, since the user is asked to approve them."""
    click.echo("This will run", err=True)
    runs = Counter((plan.draft.command, plan.draft.cwd, plan.draft.event_name, plan.timeout_seconds) for plan in plans)
    for (text, cwd, event, timeout), times in runs.items():
        limit = f", for at most {duration(timeout * 1000)}" if timeout else ""
        about = f"on {count(times, (event or 'unnamed') + ' event')}, in {short_path(cwd)}{limit}"
        click.secho(indent(escape_controls(text), "  "), bold=True, err=True)
        click.echo(f"    {line(about)}", err=True)
    notes = Counter(each for plan in plans for each in plan.draft.notes)
    counted = [
        text if times == len(plans) else f"{text} ({times:,} of {len(plans):,})" for text, times in notes.items()
    ]
    changes.warn([*filter(None, [note]), *counted])


def _run(plans: Sequence[Plan], home: Home, cancel: threading.Event, trace: bool, with_bar: bool) -> Iterator[Replay]:
    """Run replays one at a time in recorded order, since a hook may keep state between runs."""
    hidden, unstored = not (with_bar and sys.stderr.isatty()), set[str]()
    with click.progressbar(plans, label="Replaying", file=sys.stderr, hidden=hidden, show_pos=True) as bar:
        for plan in bar:
            if (replay := run_plan(plan, home, cancel, trace)).skipped == CANCELLED:
                break
            unstored.update(replay.notes[len(plan.draft.notes) :])
            yield replay
    changes.warn(unstored)


def _check(counts: Counter[ReplayChange]) -> None:
    if changed := sum(counts[change] for change in CHANGES):
        raise HookwhyError(f"the check failed: {count(changed, 'result')} changed")
    if not counts[ReplayChange.UNCHANGED]:
        raise HookwhyError("the check failed: nothing was compared")
