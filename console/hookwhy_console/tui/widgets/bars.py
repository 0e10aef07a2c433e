"""The lines above and below a list that appear only when there is something to say."""

from collections.abc import Sequence

from textual.content import Content
from textual.widgets import Static

from hookwhy.store.records import Run
from hookwhy_console.present import Tone, short_command, verdict_mark
from hookwhy_console.present_startup import cause, status_mark
from hookwhy_console.tui.bulletin import Notice
from hookwhy_console.tui.columns import Spans
from hookwhy_console.tui.tones import ACCENT, STRONG
from hookwhy_console.tui.widgets.labels import label

_MOST_WARNINGS = 2


class WarningBar(Static):
    def show(self, warnings: Sequence[str]) -> None:
        lines = [f"! {warning}" for warning in warnings[:_MOST_WARNINGS]]
        if len(warnings) > _MOST_WARNINGS:
            lines[-1] += f" ({len(warnings) - _MOST_WARNINGS} more in `hookwhy status`)"
        self.display = bool(lines)
        self.update(Content("\n").join(label(line) for line in lines))


class NoticeBar(Static):
    def show(self, notice: Notice | None) -> None:
        self.display = notice is not None
        if notice:
            more = f" (+{notice.earlier} before it)" if notice.earlier else ""
            self.update(label([("! ", STRONG), (f"jumps to{more}: ", Tone.QUIET), *_words(notice)]), layout=False)

    async def on_click(self) -> None:
        await self.app.run_action("jump")


def _words(notice: Notice) -> Spans:
    record = notice.record
    if isinstance(record, Run):
        hook = short_command(record.command, record.event.project)
        about = record.event.summary[:60] or record.event.name
        return [verdict_mark(record), (f"  {about}", Tone.PLAIN), ("  by ", Tone.QUIET), (hook, ACCENT)]
    return [status_mark(record), (f"  {record.diagnostic.name}", Tone.PLAIN), (f"  {cause(record)}", Tone.QUIET)]
