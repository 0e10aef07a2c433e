"""Plain tables that fit the terminal and can be added to a row at a time."""

import shutil
import sys
from collections.abc import Iterable, Sequence

import click
from rich.cells import cell_len, set_cell_size

from hookwhy.present.labels import CellContext, ListField
from hookwhy.present.words import Mark, Tone
from hookwhy.util.classes import dataclass
from hookwhy.util.text import escape_controls
from hookwhy_console.cli.render.colour import paint

_PRINTED = CellContext()
_GAP = "  "
_WIDEST = 120  # of a column, when no terminal sets a limit


@dataclass(frozen=True)
class TextColumn:
    field: ListField
    least: int | None = None  # it may be cut down to this width
    spare: int = 0  # columns with a higher number are left out first where there is no room
    expect: int = 0  # room to leave for rows that are yet to come


class TextTable:
    def __init__(self, columns: Sequence[TextColumn], sample: Sequence[object], growing: bool = False) -> None:
        sized = []
        for column in columns:
            widest = max((cell_len(_cell(column, row)[0]) for row in sample), default=0)
            if widest or growing or not column.spare:
                sized.append((column, min(max(widest, len(column.field.title), column.expect * growing), _WIDEST)))
        self._sized = _fit(sized, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sized
        self._cuts = sys.stdout.isatty()

    def print_header(self) -> None:
        self._print([(column.field.title, Tone.QUIET) for column, _ in self._sized])

    def print_rows(self, rows: Iterable[object]) -> None:
        for row in rows:
            self._print([_cell(column, row, width if self._cuts else None) for column, width in self._sized])

    def _print(self, cells: Sequence[Mark]) -> None:
        parts = []
        for (text, tone), (column, width) in zip(cells, self._sized, strict=True):
            if cell_len(text) > (width if self._cuts else _WIDEST):
                text = set_cell_size(text, width - 1) + "…"
            padding = " " * (width - cell_len(text))
            parts.append(padding + paint(text, tone) if column.field.right else paint(text, tone) + padding)
        click.echo(_GAP.join(parts).rstrip())


def print_table(columns: Sequence[TextColumn], rows: Sequence[object]) -> None:
    table = TextTable(columns, rows)
    table.print_header()
    table.print_rows(rows)


def _cell(column: TextColumn, row: object, width: int | None = None) -> Mark:
    """A value that is too long for `width` takes its short form, such as a hook's name without its folders."""
    spans = column.field.spans(row, _PRINTED)
    if width and sum(cell_len(text) for text, _ in spans) > width:
        spans = column.field.spans(row, CellContext(width=width))
    return " ".join(escape_controls("".join(text for text, _ in spans)[:1000]).split()), spans[0][1]


def _fit(sized: list[tuple[TextColumn, int]], room: int) -> list[tuple[TextColumn, int]]:
    def total(widths: Iterable[int]) -> int:
        return sum(width + len(_GAP) for width in widths) - len(_GAP)

    while total(min(width, column.least or width) for column, width in sized) > room:
        spare = max(sized, key=lambda pair: pair[0].spare)
        if not spare[0].spare:
            break
        sized.remove(spare)
    widths = [width for _, width in sized]
    while total(widths) > room:
        slack, index = max((widths[n] - (column.least or widths[n]), n) for n, (column, _) in enumerate(sized))
        if slack <= 0:
            break
        widths[index] -= 1
    return [(column, width) for (column, _), width in zip(sized, widths, strict=True)]
