"""`hookwhy why`."""

import os
from dataclasses import replace

import click

from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.diagnose.details import load_details
from hookwhy.diagnose.explain import needs_trace
from hookwhy.diagnose.pick import later_gap, pick
from hookwhy.present.blocks import Prose, section
from hookwhy.present.words import Tone
from hookwhy.store.database import read_transaction
from hookwhy.store.records import Event, Run, RunDetail
from hookwhy.util.text import SHORT_ID
from hookwhy_console.cli.common import FilterCommand, filter_argument, print_json, reading, say


@click.command(cls=FilterCommand)
@filter_argument("[ID|FILTER]")
@click.option("--json", "as_json", is_flag=True, help="Print the whole record as one JSON object.")
def command(words: tuple[str, ...], as_json: bool) -> None:
    """Explain a block, a failure or any other record.

    With no argument: this project's latest block or failure, in a few lines. With an id or a filter: that
    record or the latest match in full, with every hook that was configured for it, as ran or skipped.

    \b
    Examples:
      hookwhy why
      hookwhy why 3fa2
      hookwhy why "git push" since:2d     why was that not blocked?
      hookwhy why is:failed-open --json
    """
    home = Home.locate()
    with reading(home) as db, read_transaction(db):
        record = pick(db, words, os.getcwd())
        is_failure = isinstance(record, Run) and record.is_problem
        details = load_details(db, record, compare=bool(words) or as_json or is_failure, config=load_config(home))
        if gap := later_gap(db, words, os.getcwd(), record):
            say(f"this record is older: {gap}")
    if as_json:
        print_json(details.to_json())
        return
    from hookwhy.present.describe import describe
    from hookwhy_console.cli.render.description import print_description

    description = describe(details)
    if not words and isinstance(record, Run | Event):
        hint = Prose(f"In full: hookwhy why {record.id[:SHORT_ID]}", Tone.QUIET)
        hooks = details.explanation.hooks if details.explanation else ()
        changes = [each.changed for each in hooks if each.changed and each.run and each.run.id == record.id]
        said = [f"Since then, {each}." for each in changes]
        said += [f"To try it again: hookwhy replay {record.id[:SHORT_ID]}"] * bool(said)
        description = replace(description, sections=section("", *(Prose(each, Tone.NOTABLE) for each in said), hint))
    if isinstance(details.record, RunDetail) and needs_trace(details.record):
        offer = Prose(f"To see the lines that it runs: hookwhy replay {record.id[:SHORT_ID]} --trace", Tone.QUIET)
        description = replace(description, sections=[*description.sections, *section("", offer)])
    print_description(description)
