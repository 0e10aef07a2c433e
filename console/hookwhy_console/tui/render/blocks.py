"""Render a description as a document of Rich renderables."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

import rich.table
from rich import box
from rich.console import RenderableType
from rich.text import Text

from hookwhy.present.blocks import (
    Block,
    Code,
    Comparison,
    Description,
    DiffLine,
    Facts,
    Findings,
    Prose,
    Syntax,
    Table,
    TableCell,
)
from hookwhy.present.layout import pretty_json, spans_of, traceback_tone
from hookwhy.present.words import SEVERITIES, Tone, joined, location
from hookwhy.util.text import count
from hookwhy_console.tui.render.document import Document
from hookwhy_console.tui.render.parts import (
    BLANK,
    PREVIEW,
    Barred,
    Parts,
    PathText,
    Verbatim,
    as_json,
    hanging,
    heading,
    indented,
    prose,
    text,
)

_DIFF_LINES = 300
_LONGEST_MARKDOWN = 48_000


def render(description: Description, full: bool = False, payload: str | None = None) -> Document:
    """Unless `full`, long text is cut to a preview."""
    word, tone = description.status
    parts: Parts
    if description.headline:
        parts = [hanging([(text((word[0], f"{tone}.strong")), prose(description.headline, Tone.STRONG))])]
    else:
        parts = [text((word, f"{tone}.strong"), (f"  {description.subject}", Tone.STRONG))]
        parts += [text((description.context, Tone.QUIET))] * bool(description.context)
    if description.outcome:
        parts.append(indented(prose(description.outcome)))
    for block in description.summary:
        if isinstance(block, Findings | Comparison):
            parts += [BLANK, *render_block(block, full)]
        else:
            parts += map(indented if description.headline else lambda part: part, render_block(block, full))
    for section in description.sections:
        parts += heading(section.title, section.note) if section.title else [BLANK]
        for block in section.blocks:
            parts += render_block(block, full)
    return Document(description.name, parts, payload)


def render_block(block: Block, full: bool = True) -> Parts:
    match block:
        case Prose():
            return [prose(block.text, block.tone)]
        case Facts():
            return [hanging(((text((name, Tone.QUIET)), PathText(value)) for name, value in block.rows), gap=2)]
        case Table():
            headings = [[text((title, Tone.QUIET)) for title in block.headings]] if block.headings else []
            return [hanging([*headings, *([_cell(cell) for cell in row] for row in block.rows)], gap=2)]
        case Code():
            return [_code(block, full)]
        case Findings():
            return list(_findings(block))[1:]
        case Comparison():
            return [_comparison(block)]


def _cell(cell: TableCell) -> RenderableType:
    return prose(cell.text, cell.tone) if isinstance(cell, Prose) else text(*spans_of(cell))


def _code(block: Code, full: bool) -> RenderableType:
    content = block.text
    if block.syntax is Syntax.JSON and (laid_out := pretty_json(content, None if full else PREVIEW)):
        return Verbatim(laid_out, full, as_json)
    if block.syntax is Syntax.REASON:
        return Barred(Verbatim(content, full), block.tone)
    if block.syntax is Syntax.TRACEBACK:
        return Text("\n", overflow="fold").join(text((each, traceback_tone(each))) for each in content.splitlines())
    if block.syntax is Syntax.MARKDOWN and len(content) <= (_LONGEST_MARKDOWN if full else PREVIEW):
        from hookwhy_console.tui.render.markdown import render_markdown

        return Barred(render_markdown(content))
    return Verbatim(content, full)


def _findings(block: Findings) -> Iterator[RenderableType]:
    for finding in block.findings:
        word, tone = SEVERITIES[finding.severity]
        rows: list[tuple[RenderableType, ...]] = [(text((word[0], f"{tone}.strong")), prose(finding.message))]
        if finding.fix:
            rows.append((BLANK, prose(finding.fix, lead=text(("Fix: ", f"{Tone.GOOD}.strong")))))
        about = joined(f"{word[2:]} {finding.code}", location(finding.file, finding.line, block.project))
        yield from (BLANK, hanging([*rows, (BLANK, text((about, Tone.QUIET)))]))


def _comparison(block: Comparison) -> rich.table.Table:
    table = rich.table.Table(
        box=box.MINIMAL, show_edge=False, pad_edge=False, expand=True, border_style=Tone.FAINT, header_style=Tone.STRONG
    )
    table.add_column(no_wrap=True)
    for title in ("Recorded", "Replayed"):
        table.add_column(title, ratio=1, overflow="fold")
    for label, before, after, differs in block.values:
        table.add_row(_row_name(label, differs), text(before), text(after))
    for title, lines in block.diffs:
        if len(lines) > 1:
            table.add_section()
        _add_diff(table, title, lines)
    return table


def _row_name(label: str, differs: bool) -> Text:
    return text((("≠ " if differs else "  ") + label.capitalize(), Tone.STRONG if differs else Tone.QUIET))


def _add_diff(table: rich.table.Table, title: str, lines: Sequence[DiffLine]) -> None:
    differs = any(line.differs for line in lines)
    for index, line in enumerate(lines[:_DIFF_LINES]):
        if line.before is None and line.after is None:
            sides: Parts = [text(("  ⋯", Tone.FAINT))] * 2
        elif line.differs:
            sides = [
                _changed("-", line.before, line.after, Tone.BAD),
                _changed("+", line.after, line.before, Tone.GOOD),
            ]
        else:
            sides = [text((f"{'  ' * differs}{side}", Tone.QUIET)) for side in (line.before, line.after)]
        table.add_row(BLANK if index else _row_name(title, differs), *sides)
    if len(lines) > _DIFF_LINES:
        table.add_row(BLANK, text((f"… {count(len(lines) - _DIFF_LINES, 'more line')}", Tone.QUIET)))


def _changed(sign: str, line: str | None, other: str | None, tone: Tone) -> RenderableType:
    """Return the line behind its sign. Where the other side has a line too, the words that differ are coloured."""
    if line is None:
        return BLANK
    words, others = line[:1000].split(" "), (line if other is None else other)[:1000].split(" ")
    same = {a + i for a, _, size in SequenceMatcher(None, words, others).get_matching_blocks() for i in range(size)}
    spans = [(" " * bool(n) + word, Tone.PLAIN if n in same else f"{tone}.strong") for n, word in enumerate(words)]
    return hanging([(text((sign, f"{tone}.strong")), text(*spans, ("…" if len(line) > 1000 else "", tone)))])
