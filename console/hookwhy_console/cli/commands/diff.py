"""`hookwhy diff`."""

import os
from dataclasses import asdict

import click

from hookwhy.diagnose.diff import choose_sides, compare
from hookwhy.diagnose.gaps import gap_note
from hookwhy.present.diff import describe_difference
from hookwhy.present.words import clock
from hookwhy.store.database import read_transaction
from hookwhy.store.records import Session
from hookwhy_console.cli.common import print_json, reading, say
from hookwhy_console.cli.render.description import print_description


@click.command()
@click.argument("ids", nargs=-1, metavar="[A [B]]")
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each change: kind, name, before, after.")
def command(ids: tuple[str, ...], as_json: bool) -> None:
    """List what changed between two sessions or two startups.

    With no id, it compares this project's last two sessions. With one id, that record and the latest of its kind.
    It compares versions, plugins, hooks, scripts, rule files, permission rules, MCP servers and tools, PATH, each
    hook's cost, and the effects of calls that were the same.

    \b
    Examples:
      hookwhy diff
      hookwhy diff 77b0c1de            what has changed since this session?
      hookwhy diff 77b0 9444 --json
    """
    if len(ids) > 2:
        raise click.UsageError("Give two ids at most.")
    with reading() as db, read_transaction(db):
        difference = compare(db, *choose_sides(db, ids, os.getcwd()))
        latest = difference.after if len(ids) < 2 else None
        if isinstance(latest, Session) and (gap := gap_note(db, os.getcwd(), latest.agent, latest.last_at, False)):
            say(f"these sessions are older: {gap}")
    if not as_json:
        print_description(describe_difference(difference, clock))
        return
    for note in difference.notes:
        say(note)
    for change in difference.changes:
        print_json(asdict(change))
