"""The replay screen: show what will run, allow edits, and run on request."""

import asyncio
import threading
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.events import Key
from textual.widgets import TextArea

from hookwhy.diagnose.explain import most_telling
from hookwhy.present.blocks import facts
from hookwhy.present.labels import attempted
from hookwhy.present.layout import pretty_json
from hookwhy.present.replay import describe_replay, warnings
from hookwhy.present.words import Tone, clock, short_path, verdict_mark
from hookwhy.replay.plan import Edits, Plan, Planner
from hookwhy.replay.running import run_plan
from hookwhy.scripts.traceable import can_trace
from hookwhy.store.read.listing import Listing
from hookwhy.store.read.queries import EVENTS, RUNS, event_detail, run_detail, runs_of
from hookwhy.store.read.replays import Replay
from hookwhy.store.records import Event, Run, event_of
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import duration, escape_controls, size, with_unicode_escapes
from hookwhy_console.tui.data.workspace import Workspace
from hookwhy_console.tui.render.blocks import render, render_block
from hookwhy_console.tui.render.document import Document
from hookwhy_console.tui.render.parts import BLANK, Parts, Verbatim, heading, prose, text
from hookwhy_console.tui.screens.base import capitalised
from hookwhy_console.tui.screens.record import RunningScreen
from hookwhy_console.tui.widgets.labels import set_title

_LARGEST_EDITABLE = 100_000


class Field(TextArea):
    """An editor of escaped recorded text. Its text is used only once it has been edited."""

    def __init__(self, title: str, id: str, placeholder: str = "") -> None:
        super().__init__(id=id, highlight_cursor_line=False, placeholder=placeholder)
        self.cursor_blink, self._given = False, ""
        set_title(self, title)

    def give(self, recorded: str, edited: str | None = None) -> None:
        self._given = escape_controls(recorded)
        self.load_text(self._given if edited is None else escape_controls(edited))

    @property
    def edited(self) -> str | None:
        return None if self.text == self._given else self.text


class CommandField(Field):
    async def _on_key(self, event: Key) -> None:
        if event.key == "enter":  # the screen handles it
            event.prevent_default()


class ReplayScreen(RunningScreen):
    BINDINGS = [
        Binding("enter", "run", "Run", tooltip="Run the hook"),
        Binding("ctrl+r", "run_payload", "Run", tooltip="Run the hook on this payload"),
        Binding("t", "trace", "Trace", tooltip="Run the hook, and show the lines that it ran"),
        Binding("m", "change('command')", "Command", tooltip="Change the command"),
        Binding("p", "change('payload')", "Payload", tooltip="Change the payload"),
        Binding("o", "edit('script')", "Script", tooltip="Open the hook's script in $EDITOR"),
        Binding("O", "edit('settings')", "Open the hook's settings line in $EDITOR", show=False),
        Binding("c", "copy", "Copy the comparison", show=False),
        Binding("tab,shift+tab", "app.focus_next", "Next field", show=False),
        Binding("escape", "back", "Back", tooltip="Stop the hook, leave a field, or go back"),
    ]

    def __init__(self, workspace: Workspace, original: Run | Event, earlier: Edits | None = None) -> None:
        super().__init__(workspace)
        self._record, self._earlier = original, earlier or Edits()
        self._command = CommandField("Command", "command", "Type the hook to run on this payload")
        self._payload = Field("Payload", "payload")
        self._shown = False  # nothing runs before the user has been shown what will

    def body(self) -> ComposeResult:
        yield self._command
        yield self._payload
        yield self.pane

    def on_mount(self) -> None:
        self.run_worker(self._prepare(), group="loading")

    async def _plan(self, edits: Edits) -> Plan:
        planner = Planner(self.workspace.home, foreign=self.workspace.read_only)
        return await self.workspace.detail.read(lambda db: planner.plan(db, self._record, edits))

    async def _prepare(self) -> None:
        original, parts = self._record, self._subject()
        try:
            detail = await self.workspace.detail.read(
                lambda db: run_detail(db, original) if isinstance(original, Run) else event_detail(db, original)
            )
            self._offer_payload(detail.payload.text)
            self._command.give(await self._own_command(), self._earlier.command)
            if self._command.text:
                parts += _plan_summary(await self._plan(self._edits()))
            else:
                why = "No hook ran on this event."
                if self.workspace.read_only:
                    why = "A command that came from a bundle is never run."
                parts.append(prose(f"{why} Type a command above, and press `enter`."))
                self.set_focus(self._command)
        except HookwhyError as error:
            parts.append(prose(capitalised(str(error)), Tone.BAD))
        self.pane.show(Document("Replay", parts))
        self._shown = True

    async def _own_command(self) -> str:
        """The run's command or, for an event, that of the one hook that the settings select for it now."""
        if self.workspace.read_only:
            return ""
        try:
            return (await self._plan(Edits())).draft.command or ""
        except HookwhyError:
            if isinstance(self._record, Run):
                raise
            return ""

    def _offer_payload(self, recorded: str) -> None:
        if len(recorded) > _LARGEST_EDITABLE:
            self._payload.give(f"At {size(len(recorded))}, this is too large to edit here. Use hookwhy replay --set.")
            self._payload.read_only = True
        else:
            earlier = self._earlier.payload
            self._payload.give(_editable(recorded), earlier and _editable(earlier))
        self._payload.display = self._payload.edited is not None

    def _subject(self) -> Parts:
        original = self._record
        was = [("  was ", Tone.QUIET), verdict_mark(original)] if isinstance(original, Run) else []
        return [text(*attempted(event_of(original), 80), *was), BLANK]

    def _edits(self) -> Edits:
        return Edits(command=self._command.edited, payload=self._payload.edited)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("run", "run_payload"):  # in the payload, enter starts a new line
            return self._payload.has_focus == (action == "run_payload")
        return super().check_action(action, parameters)

    def action_run_payload(self) -> None:
        self.action_run()

    def action_trace(self) -> None:
        self.action_run(traced=True)

    def action_run(self, traced: bool = False) -> None:
        if not self._shown or self.is_launching:
            return
        if not self._command.text.strip():
            self.set_focus(self._command)
        else:
            self.set_focus(self.pane)
            self.launch(partial(self._run, traced=traced))

    async def _run(self, stop: threading.Event, traced: bool) -> None:
        self.pane.show(Document("Replay", [*self._subject(), prose("Running… `esc` stops it.", Tone.NOTABLE)]))
        try:
            plan = await self._plan(self._edits())
            replay = await asyncio.to_thread(run_plan, plan, self.workspace.home, stop, traced)
        except HookwhyError as error:
            self.pane.show(Document("Replay", [*self._subject(), prose(capitalised(str(error)), Tone.BAD)]))
        else:
            self.pane.show(render(describe_replay(replay, clock)), at_end=traced)  # where a trace's last line is

    def action_change(self, which: str) -> None:
        field = self._command if which == "command" else self._payload
        field.display = True
        if field is self._command:
            field.move_cursor(field.document.end)
        self.set_focus(field)

    async def action_copy(self) -> None:
        await self.copy_document(self.pane.document, "the comparison")

    def action_back(self) -> None:
        if self._command.text and not (self.is_launching or self.pane.has_focus):
            self._payload.display = self._payload.edited is not None
            self.set_focus(self.pane)
        else:
            super().action_back()


async def replay_screen(workspace: Workspace, record: object) -> ReplayScreen:
    """Build the screen for a run, an event's most relevant run, or a replay's original with the same edits."""
    edits = None
    if isinstance(record, Replay):
        other = record.command if record.command != record.before.command else None
        edits, wanted = Edits(command=other, payload=record.payload), record.original
        listing: Listing[Any] = RUNS if record.run else EVENTS
        if not (found := await workspace.quick.read(lambda db: listing.with_id(db, wanted))):
            raise HookwhyError("The original of this replay is no longer stored.")
        record = found[0]
    elif isinstance(event := record, Event):
        runs = await workspace.quick.read(lambda db: runs_of(db, [event])[event.at])
        record = most_telling(runs) if runs else event
    if not isinstance(record, Run | Event):
        raise HookwhyError("Select an event or a hook run to replay.")
    return ReplayScreen(workspace, record, edits)


def _plan_summary(plan: Plan) -> Parts:
    draft = plan.draft
    if draft.skipped:
        return [prose(f"This cannot be replayed as it is: {draft.skipped}.", Tone.WARNING)]
    if plan.entry is None:
        keys = "`enter` compares the recorded result with that of no hook, and `m` gives another command to run."
        return [*render_block(warnings(draft.notes)), BLANK, prose(keys, Tone.STRONG)]
    limit = duration(plan.timeout_seconds * 1000) if plan.timeout_seconds else None
    about = facts((("Folder", short_path(draft.cwd)), ("Timeout", limit), ("Payload", size(len(plan.payload)))))
    keys = "`enter` runs the command above on the recorded payload."
    if plan.invocation and can_trace(plan.invocation.agent, plan.entry, plan.invocation.context):
        keys += " `t` also shows the lines that ran."
    parts = [
        prose(keys, Tone.STRONG),
        text("The hook's own side effects are real. The recorded tool call is never run."),
    ]
    parts += [BLANK, *render_block(about), BLANK, *render_block(warnings(draft.notes))]
    if len(draft.command) > 150 or "\n" in draft.command:  # the field above may be too small to show it all
        parts += [*heading("The whole command"), Verbatim(draft.command)]
    return parts


def _editable(recorded: str) -> str:
    """Pretty-print a payload. Control characters become JSON escapes, so that they survive an edit."""
    content = pretty_json(recorded)
    return with_unicode_escapes(content) if content else recorded
