"""What `sessions`, `events`, `log` and `startups` have in common: options, tables, JSON Lines and following."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from operator import methodcaller
from typing import Generic, Protocol, TypeVar

import click

from hookwhy.capture.backlog import spool_names
from hookwhy.capture.wake import wake_collector
from hookwhy.config.home import Home
from hookwhy.model.hooks import Json
from hookwhy.store.database import data_version, file_identity, is_on_disk, open_reader, read_transaction
from hookwhy.store.read.filter import Filter, parse_words
from hookwhy.store.read.listing import RecordSource
from hookwhy.util.classes import dataclass
from hookwhy_console.cli.common import F, filter_argument, print_json, reading, say
from hookwhy_console.cli.render.table import TextColumn, TextTable

TABLE_ROWS = 50
_POLL_SECONDS = 0.05
_REMEMBERED = 50_000


class ListedRecord(Protocol):
    @property
    def id(self) -> str: ...

    def to_json(self) -> Json: ...


T = TypeVar("T", bound=ListedRecord)


@dataclass(frozen=True)
class ListingFormat(Generic[T]):
    plural: str
    listing: RecordSource[T]
    columns: Sequence[TextColumn]
    # A follower prints a record each time this changes, and not while it is None.
    news: Callable[[T], object]
    # How long a record must stand unchanged first.
    settle_seconds: float = 0
    to_json: Callable[[T], Json] = methodcaller("to_json")


def listing_options(function: F) -> F:
    """Add the `words`, `as_json`, `limit` and `follow` parameters."""
    limit = f"Only the newest N. The default is {TABLE_ROWS} for a table, and all for JSON."
    for option in (
        click.option("-f", "--follow", is_flag=True, help="Keep printing new records until interrupted."),
        click.option("-n", "--limit", type=click.IntRange(min=0), metavar="N", help=limit),
        click.option("--json", "as_json", is_flag=True, help="Print JSON Lines."),
        filter_argument(),
    ):
        function = option(function)
    return function


def show(view: ListingFormat[T], words: Sequence[str], as_json: bool, limit: int | None, follow: bool) -> None:
    wanted, home = parse_words(words), Home.locate()
    with reading(home) as db, read_transaction(db):  # so that following starts exactly where the listing ends
        revision = view.listing.revision(db)
        if as_json and limit is None:
            rows: Iterable[T] = view.listing.all(db, wanted)
        else:
            rows = page = view.listing.page(db, wanted, limit=TABLE_ROWS + 1 if limit is None else limit)
            if limit is None and len(page) > TABLE_ROWS:
                del page[0]
                say(f"these are the newest {TABLE_ROWS} {view.plural}; --limit shows more")
            if not (page or as_json or follow):
                if limit != 0:
                    _explain_nothing(view.plural, wanted, home)
                return
        if follow:
            rows = (row for row in rows if view.news(row) is not None)
        write = partial(_print_json, view) if as_json else _table_writer(view, rows := list(rows), follow)
        told: dict[str, object] = {}
        write(_changed(view, rows, told) if follow else rows)
    if follow:
        with suppress(KeyboardInterrupt):
            for fresh in _follow(view, home, wanted, revision, told):
                write(fresh)


def _explain_nothing(plural: str, wanted: Filter, home: Home) -> None:
    from hookwhy import agents
    from hookwhy.ingest.service.health import health

    say(f"no {plural} match" if wanted else f"no {plural} yet; try `hookwhy run -- claude`")
    named = (value for term in wanted.terms if term.key == "agent" for value in term.values if "*" not in value)
    if unknown := next((name for name in named if name.lower() not in agents.names()), None):
        say(f"no agent is called `{unknown}`; the names are: {', '.join(agents.names())}")
    if cause := health(home).unwritable:
        say(f"nothing can be recorded: {cause}")


def _print_json(view: ListingFormat[T], rows: Iterable[T]) -> None:
    for row in rows:
        print_json(view.to_json(row))
    sys.stdout.flush()


def _table_writer(view: ListingFormat[T], sample: Sequence[T], growing: bool) -> Callable[[Iterable[T]], None]:
    table = TextTable(view.columns, sample, growing)
    table.print_header()
    return table.print_rows


def _changed(view: ListingFormat[T], rows: Iterable[T], told: dict[str, object]) -> Iterator[T]:
    """Yield each row whose state has changed since it was last printed."""
    for row in rows:
        if (news := view.news(row)) is not None and told.get(row.id) != news:
            told[row.id] = news
            if len(told) > _REMEMBERED:
                del told[next(iter(told))]
            yield row


def _follow(
    view: ListingFormat[T], home: Home, wanted: Filter, revision: int, told: dict[str, object]
) -> Iterator[list[T]]:
    settling: dict[str, tuple[float, T]] = {}
    for db in _polls(home):
        previous = -1
        while db and revision != previous:
            previous = revision
            rows, revision = view.listing.changed(db, wanted, revision)
            settling |= {row.id: (time.monotonic() + view.settle_seconds, row) for row in rows}
        due = [settling.pop(key)[1] for key, (at, _) in list(settling.items()) if at <= time.monotonic()]
        if fresh := list(_changed(view, due, told)):
            yield fresh


def _polls(home: Home) -> Iterator[sqlite3.Connection | None]:
    """Yield the connection after each commit, and None in between. Reopens a replaced database file."""
    wake_at = 0.0
    while True:
        identity = file_identity(home.database)
        version: int | None = None
        with closing(open_reader(home.database)) as db:
            while identity == file_identity(home.database) and (version is None or not identity or is_on_disk(db)):
                if time.monotonic() > wake_at and spool_names(home):
                    wake_collector(home)
                    wake_at = time.monotonic() + 2
                previous, version = version, data_version(db)
                yield db if version != previous else None
                time.sleep(_POLL_SECONDS)
