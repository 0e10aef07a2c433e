"""A scrolling document. It is typeset off the UI thread, and only the visible lines are drawn."""

import asyncio

from rich.segment import Segment
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from hookwhy_console.tui.data.coalescing import CoalescingTask
from hookwhy_console.tui.render.document import Document, typeset
from hookwhy_console.tui.render.tones import styles_of
from hookwhy_console.tui.widgets.labels import set_title


class DocumentView(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDING_GROUP_TITLE = "Moving"
    BINDINGS = [
        Binding("j,down", "lines(1)", "Down", show=False),
        Binding("k,up", "lines(-1)", "Up", show=False),
        Binding("pagedown,ctrl+f,ctrl+d", "pages(1)", "Page down", show=False),
        Binding("pageup,ctrl+b,ctrl+u", "pages(-1)", "Page up", show=False),
        Binding("g,home", "pages(-1000000)", "Go to the top", show=False),
        Binding("G,end", "pages(1000000)", "Go to the bottom", show=False),
    ]

    def __init__(self, document: Document | None = None) -> None:
        super().__init__()
        self.document = document or Document()
        self.typesetting = CoalescingTask(self._typeset)
        self._lines: list[list[Segment]] = []
        self._width = 0
        self._rewind = self._at_end = False

    def show(self, document: Document, *, rewind: bool = True, at_end: bool = False) -> None:
        self.document, self._rewind, self._at_end = document, self._rewind or rewind, at_end
        self.typesetting.request()

    def on_mount(self) -> None:
        self.run_worker(self.typesetting.run())
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_after_refresh(self.typesetting.request))

    def on_resize(self) -> None:
        if self.size.width != self._width:
            self.typesetting.request()

    async def _typeset(self) -> None:
        document, self._width = self.document, self.size.width
        if not self._width:
            return
        width = self._width - 2  # the scroll bar, and a space before it
        lines = await asyncio.to_thread(typeset, document, width, styles_of(self.app), self.app.no_color)
        set_title(self, document.title)
        if lines != self._lines:
            self._lines, self.virtual_size = lines, Size(width, len(lines))
            self.refresh()
        if self._rewind and document is self.document:
            self._rewind = False
            self.scroll_to(y=len(lines) * self._at_end, animate=False, immediate=True, force=True)
            self.vertical_scrollbar.position = self.scroll_y  # Textual moves it only once it is shown

    def render_line(self, y: int) -> Strip:
        y, base = y + self.scroll_offset.y, self.rich_style
        line = self._lines[y] if y < len(self._lines) else []
        return Strip(Segment.apply_style(line, base)).adjust_cell_length(self.size.width, base)

    def action_lines(self, step: int) -> None:
        self.scroll_to(y=self.scroll_y + step, animate=False, immediate=True)

    def action_pages(self, step: int) -> None:
        self.action_lines(step * max(self.size.height - 1, 1))
