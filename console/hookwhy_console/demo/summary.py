"""What the demo prints when it has no console to show."""

import click

from hookwhy.home import Home
from hookwhy.store.filter import Filter, Term, where
from hookwhy.store.queries import RUNS, SESSIONS
from hookwhy.store.records import Session
from hookwhy.store.startups import groups
from hookwhy.text import SHORT_ID, inert
from hookwhy_console.cli import columns
from hookwhy_console.cli.commands.startups import print_groups
from hookwhy_console.cli.common import reading
from hookwhy_console.cli.table import Column, paint, print_table
from hookwhy_console.demo.stage import Stage
from hookwhy_console.present import SEVERITIES, Tone, short_command


def print_summary(home: Home, stage: Stage, since: int) -> None:
    """Of this play alone: the home may hold other records too."""
    played = where("project", str(stage.folder)) & Filter((Term("since", ("",), operator=">=", number=since),))
    with reading(home) as db:
        sessions, runs, startups = list(SESSIONS.all(db, played)), list(RUNS.all(db, played)), groups(db, played)
    project: Column[Session] = Column("PROJECT", lambda session: (session.cwd or "").rpartition("/")[2])
    click.echo("\nSessions")
    print_table([project if c.title == "PROJECT" else c for c in columns.SESSIONS if c.title != "ACTIVE"], sessions)
    click.echo("\nWhat the hooks did, leaving out those that had nothing to say")
    told = [run for run in runs if run.reason or run.context or run.is_problem]
    print_table([column for column in columns.RUNS if column.title not in ("TIME", "TOOL", "REASON")], told)
    click.echo("\nWhat is wrong with them")
    for run in runs:
        for finding in [finding for finding in run.findings if finding.is_problem][:1]:
            hook = inert(short_command(run.command, run.event.project))
            click.echo(f"{paint(run.id[:SHORT_ID], Tone.QUIET)}  {paint(*SEVERITIES[finding.severity])}  {hook}")
            click.echo(click.wrap_text(inert(f"{finding.message} Fix: {finding.fix}"), 78, " " * 10, " " * 10))
    click.echo("\nWorkers")
    print_groups(startups)
    click.echo()
