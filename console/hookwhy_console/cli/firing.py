"""Options and signal handling shared by the commands that run hooks."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

from hookwhy_console.cli.common import F, positive_seconds, say

timeout_option = click.option(
    "--timeout", type=float, callback=positive_seconds, metavar="SECONDS", help="Override the hook's own timeout."
)


trace_option = click.option(
    "--trace", is_flag=True, help="Show the lines that a shell or Python hook ran, up to where it exited."
)


def firing_options(function: F) -> F:
    """Add the `assignments` and `timeout` options."""
    assignments = click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Edit the payload; a.b is a nested key. Text stays text, and KEY:=VALUE is always JSON. Repeatable.",
    )
    return assignments(timeout_option(function))


@contextmanager
def interruptible(cancel: threading.Event) -> Iterator[None]:
    """Turn a signal into a `cancel` event. Hooks run in their own sessions, so they do not get the signal."""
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
        say("interrupted; everything that was started has been stopped")
        sys.exit(128 + received[0])
