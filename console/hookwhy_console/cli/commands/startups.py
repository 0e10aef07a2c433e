"""`hookwhy startups`."""

import os

import click

from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.diagnose.hooks import context_of
from hookwhy.diagnose.servers import unstarted_servers
from hookwhy.present.startup import cause
from hookwhy.store.read.filter import parse_words
from hookwhy.store.read.startup_history import latest_of_each
from hookwhy.store.read.startups import STARTUPS, groups
from hookwhy_console.cli.common import FilterCommand, reading, say
from hookwhy_console.cli.listing import TABLE_ROWS, ListingFormat, listing_options, show
from hookwhy_console.cli.render.startups import STARTUPS as STARTUP_COLUMNS
from hookwhy_console.cli.render.startups import print_groups

VIEW = ListingFormat(
    "startups", STARTUPS, STARTUP_COLUMNS, news=lambda startup: (startup.diagnostic.status, startup.is_problem)
)


@click.command(cls=FilterCommand)
@listing_options
@click.option("--each", is_flag=True, help="One row for each startup, in order of time, as with --json and --follow.")
def command(words: tuple[str, ...], as_json: bool, limit: int | None, follow: bool, each: bool) -> None:
    """List launches of agents, MCP servers, workers and commands.

    Failures come first, with the repeats of each on one row, and then the rest. Both parts are oldest first.

    \b
    Examples:
      hookwhy startups
      hookwhy startups status:failed,timed_out since:1h
      hookwhy startups code:missing-module --json
    """
    if as_json or follow or each or limit == 0:
        return show(VIEW, words, as_json, limit, follow)
    wanted = parse_words(words)
    with reading() as db:
        found = groups(db, wanted, limit or TABLE_ROWS + 1)
        started = {identity for identity, _, _ in latest_of_each(db, wanted)}
    if not wanted:
        for server in unstarted_servers(context_of(os.getcwd()), started, load_config(Home.locate())):
            report = server.diagnostic
            say(f"{report.name} ({report.agent}) is configured, and has no recorded launch: {cause(server)}")
    if not found:
        return say("no startups match" if wanted else "no startups yet; try `hookwhy run -- claude`")
    if limit is None and len(found) > TABLE_ROWS:
        del found[-1]
        say(f"these are {TABLE_ROWS} rows, the newest failures before anything else; --limit shows more")
    return print_groups(found)
