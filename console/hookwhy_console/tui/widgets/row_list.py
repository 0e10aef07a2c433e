"""The long list: a Line API widget that draws whatever rows its pager has at hand."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from hookwhy_console.present import Tone
from hookwhy_console.tui.columns import Spans, fit, lay_out, widths_for
from hookwhy_console.tui.pager import Goal, Pager
from hookwhy_console.tui.rows import Edge, Row
from hookwhy_console.tui.tones import ACCENT, CURSOR, IDLE_CURSOR, styles_of
from hookwhy_console.tui.view import View

_Line = tuple[Spans, str]  # with the style of the whole line


class RowList(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDING_GROUP_TITLE = "Moving"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "Down", show=False),
        Binding("k,up", "move(-1)", "Up", show=False),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", "Page down", show=False),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", "Page up", show=False),
        Binding("g,home", "jump('top')", "Go to the top", show=False),
        Binding("G,end", "jump('bottom')", "Go to the bottom", show=False),
    ]

    class Moved(Message):
        """The selection, or the number of rows that fit, has changed."""

    class Opened(Message):
        """A row was double-clicked."""

    def __init__(self, view: View, pager: Pager, clock: Callable[[], int]) -> None:
        super().__init__()
        self._view, self._pager, self._clock = view, pager, clock
        self._widths: list[int] = []
        self._lines: list[_Line] = []
        self._laid_out: dict[str, tuple[Row, Spans]] = {}
        self._strips: LRUCache[object, Strip] = LRUCache(256)
        self.message: Sequence[Spans] = ()  # shown in place of rows

    def redraw(self, *, afresh: bool = False) -> None:
        """Repaint the lines that have changed, and no others."""
        if afresh:
            self._laid_out = {}
        old, self._lines = self._lines, self._rows() if self._pager.window.rows else self._message()
        for y in range(max(len(old), len(self._lines))):
            if old[y : y + 1] != self._lines[y : y + 1]:
                self.refresh(Region(0, y, self.size.width, 1))

    def render_line(self, y: int) -> Strip:
        styles, base = styles_of(self.app), self.rich_style
        spans, whole = self._lines[y] if y < len(self._lines) else ([], Tone.PLAIN)
        key = (tuple(spans), whole, base, id(styles), self.size.width)
        if (strip := self._strips.get(key)) is None:
            base += styles[whole]
            segments = [Segment(text, base + styles.get(name, Style.null())) for text, name in spans]
            strip = self._strips[key] = Strip(segments).simplify().adjust_cell_length(self.size.width, base)
        return strip

    def _rows(self) -> list[_Line]:
        if not self._widths:
            return []
        view, now, known = self._view, self._clock(), self._laid_out
        titles = lay_out(view.columns, self._widths, [(column.title, Tone.QUIET) for column in view.columns])
        lines: list[_Line] = [([(" ", Tone.PLAIN), *titles], Tone.PLAIN)]
        self._laid_out = {}
        for index, row in enumerate(self._pager.visible, self._pager.top):
            before, spans = known.get(row.id, (None, []))
            if row.ticking or before != row:
                spans = lay_out(view.columns, self._widths, view.cells(row, now))
            self._laid_out[row.id] = row, spans
            if index == self._pager.cursor:
                lines.append(([("▌", ACCENT), *spans], CURSOR if self.has_focus else IDLE_CURSOR))
            else:
                lines.append(([(" ", Tone.PLAIN), *spans], Tone.PLAIN))
        return lines

    def _message(self) -> list[_Line]:
        width, height = self.size
        widest = max((sum(cell_len(text) for text, _ in line) for line in self.message), default=0)
        margin = max(width - widest, 0) // 2
        lines = [*([[]] * max((height - len(self.message)) * 2 // 5, 0)), *self.message]
        return [([(" " * margin, Tone.PLAIN), *fit(line, width - margin)], Tone.PLAIN) for line in lines]

    def _moved(self) -> None:
        self.redraw()
        self.post_message(self.Moved())

    def on_resize(self) -> None:
        self._widths = widths_for(self._view.columns, self.size.width - 2)
        self._laid_out = {}
        self._pager.resize(self.size.height - 1)
        self._moved()

    def watch_has_focus(self, value: bool) -> None:
        super().watch_has_focus(value)
        self.redraw()

    def action_move(self, step: int) -> None:
        self._pager.select(self._pager.cursor + step)
        self._moved()

    def action_page(self, step: int) -> None:
        self._pager.scroll(step * max(self._pager.height - 1, 1))
        self._moved()

    def action_jump(self, edge: str) -> None:
        self._pager.go(Goal(Edge(edge)))
        self._moved()

    def on_mouse_scroll_down(self) -> None:
        self._pager.scroll(3)
        self._moved()

    def on_mouse_scroll_up(self) -> None:
        self._pager.scroll(-3)
        self._moved()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and 0 < offset.y <= len(self._pager.visible):
            self._pager.select(self._pager.top + offset.y - 1)
            self._moved()
            if event.chain > 1:
                self.post_message(self.Opened())
