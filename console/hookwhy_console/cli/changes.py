"""Show what `install` and `uninstall` will change, and ask for confirmation."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import click

from hookwhy.agents.common.installing import Scope
from hookwhy.attach.receipts import Receipt
from hookwhy.privacy.mask import Masker
from hookwhy.settings.files import FileChange
from hookwhy.util.text import escape_controls

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_WITNESS_LINE = re.compile(r'([-+])\s*"\w+": (.*/hookwhy-witness.*?),?')


def show_diffs(changes: Iterable[FileChange], masker: Masker, in_full: bool = False) -> None:
    """Settings hold API keys, and diffs end up in scrollback and bug reports, so they are masked."""
    for change in changes:
        lines = escape_controls(masker.mask(change.diff())[0]).split("\n")
        for number, line in enumerate(lines if in_full or not sys.stdout.isatty() else _folded(lines)):
            click.secho(line, bold=number < 2 or None, fg=None if number < 2 else _COLOURS.get(line[:1]))
        say()


def _folded(lines: Iterable[str]) -> Iterator[str]:
    """Show the first of the witnesses that differ only in their event, since all would fill several screens."""
    for shared, group in groupby(lines, lambda line: (found := _WITNESS_LINE.fullmatch(line)) and found.groups()):
        first, *rest = group
        is_folded = shared and len(rest) > 2
        yield first
        yield from [f"     … and the same for {len(rest)} more events"] if is_folded else rest


def say(text: str = "", label: str = "", colour: str | None = None) -> None:
    """Print a paragraph on stderr. It is wrapped only on a terminal, and never inside a path or a flag."""
    text = label + escape_controls(text)
    if sys.stderr.isatty():
        width, indent = min(shutil.get_terminal_size().columns, 100), " " * len(label)
        text = textwrap.fill(text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    click.echo(click.style(label, fg=colour, bold=True) + text[len(label) :], err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(warning, "! ", "yellow")


def describe(receipt: Receipt) -> str:
    if not receipt.files:
        return receipt.installer.agent.title
    dotted = (folder for folder in Path(receipt.files[0]).parents if folder.name.startswith("."))
    where = "every project" if receipt.scope is Scope.USER else next(dotted, Path(receipt.files[0]).parent).parent
    return f"{receipt.installer.agent.title} in {where}"
