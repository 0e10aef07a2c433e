"""What commands share: messages, JSON output, filters on the command line, and an up-to-date store."""

import json
import math
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import click

from hookwhy.config.home import Home
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import escape_controls

F = TypeVar("F", bound=Callable[..., Any])

_NEGATED_TERM = re.compile(r"-[^-\d].+", re.DOTALL)
_SHORT_OPTION_WITH_NUMBER = re.compile(r"-\w\d+")


def say(message: str) -> None:
    """Print a message on stderr."""
    click.echo(f"hookwhy: {escape_controls(message)}", err=True)


def print_json(value: object, flush: bool = False) -> None:
    """Print one line of JSON. It is all ASCII, so no recorded control character reaches a terminal."""
    print(json.dumps(value).replace("\x7f", "\\u007f"), flush=flush)


def confirm(question: str, refusal: str = "nothing was run") -> None:
    """Raise HookwhyError unless the user agrees."""
    try:
        agreed = click.confirm(question, err=True)
    except click.Abort:
        click.echo(err=True)
        raise HookwhyError(f"{refusal.rstrip('.')}. To go ahead without being asked, pass --yes.") from None
    if not agreed:
        raise HookwhyError(refusal)


def exit_on_signals() -> None:
    """Turn SIGTERM and SIGHUP into SystemExit, so that `with` blocks clean up."""
    import signal

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))


def positive_seconds(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (value > 0 and math.isfinite(value)):
        raise click.BadParameter("it must be a number of seconds above 0")
    return value


@contextmanager
def reading(home: Home | None = None) -> Iterator[sqlite3.Connection]:
    """Open the store, after ingesting everything recorded so far."""
    from hookwhy.ingest.service.sync import read_store

    db, warnings = read_store(home or Home.locate())
    for warning in warnings:
        say(warning)
    with closing(db):
        yield db


class FilterCommand(click.Command):
    """A command that takes filter terms, so that `-agent:codex` is not read as a cluster of options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.params if isinstance(param, click.Option) and not param.is_flag]
        with_value = {name for option in options for name in option.opts}

        def marked(before: str, word: str) -> str:
            is_term = _NEGATED_TERM.fullmatch(word) and not _SHORT_OPTION_WITH_NUMBER.fullmatch(word)
            return f" {word}" if is_term and before not in with_value else word

        try:
            return super().parse_args(ctx, list(map(marked, ["", *args], args)))
        except click.NoSuchOption as error:
            from hookwhy.store.read.filter import KEYS

            if key := KEYS.get(error.option_name.lstrip("-")):
                ctx.fail(f"No such option {error.option_name!r}. Write it as a filter term, such as {key.example}.")
            raise


def filter_argument(metavar: str = "[FILTER]") -> Callable[[F], F]:
    """Add the `words` argument, for `parse_words`. Use it with `cls=FilterCommand`."""
    return click.argument("words", nargs=-1, metavar=metavar, shell_complete=_complete_filter)


def _complete_filter(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from hookwhy.store.read.filter import KEYS

    key, colon, _ = typed.partition(":")
    terms = [f"{key}:{choice}" for choice in KEYS[key].choices] if colon and key in KEYS else [f"{k}:" for k in KEYS]
    return [term for term in terms if term.startswith(typed)]
