"""What `replay` and `try` share: their options, and turning a signal into an orderly end."""

import math
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from hookwhy_console.cli.common import F, say


def _seconds(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not (value > 0 and math.isfinite(value)):
        raise click.BadParameter("it must be a positive number of seconds")
    return value


def firing_options(function: F) -> F:
    """Gives the command `assignments` and `timeout`."""
    timeout = click.option(
        "--timeout", type=float, callback=_seconds, metavar="SECONDS", help="In place of the hook's own timeout."
    )
    assignments = click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Edit the payload; a.b is a nested key. Text stays text, and KEY:=VALUE is always JSON. Repeatable.",
    )
    return assignments(timeout(function))


@contextmanager
def interruptible(cancel: threading.Event) -> Iterator[None]:
    """Hooks have sessions of their own, so no signal to this process reaches them. It sets `cancel` instead."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        received.append(number)
        cancel.set()

    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    previous = {each: signal.signal(each, note) for each in endings if signal.getsignal(each) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
    if received:
        say("interrupted; the hook and what it had started were stopped")
        sys.exit(128 + received[0])
