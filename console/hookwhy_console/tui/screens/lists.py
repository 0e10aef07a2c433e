"""The list screens, and the ways from one to another."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from hookwhy.errors import HookwhyError
from hookwhy.store.filter import where
from hookwhy.store.queries import SESSIONS
from hookwhy.store.records import Run, Session
from hookwhy.store.startups import Startup
from hookwhy_console.tui.pager import Goal
from hookwhy_console.tui.screens.browser import Browser
from hookwhy_console.tui.screens.playback import PlaybackScreen
from hookwhy_console.tui.views.runs import BlocksView, RunsView
from hookwhy_console.tui.views.sessions import SessionsView
from hookwhy_console.tui.views.startups import StartupsView
from hookwhy_console.tui.views.timeline import TimelineView
from hookwhy_console.tui.workspace import Workspace


class SessionScreen(Browser):
    """A screen with one session in hand."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("p", "play", "Play the session back, executing nothing", show=False),
    ]

    @property
    def session(self) -> Session | None:
        return self.record

    def action_play(self) -> None:
        if session := self.session:
            # In a timeline, from the selected event, unless that is just the newest.
            row = None if self.pager.following or self.record is session else self.pager.selected
            self.app.push_screen(PlaybackScreen(self.workspace, session, row.key if row else session.started_at))


class SessionsScreen(SessionScreen):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, SessionsView(workspace.read_only))

    async def action_open(self) -> None:
        if self.record:
            self.app.push_screen(TimelineScreen(self.workspace, self.record))


class TimelineScreen(SessionScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("z", "fold", "Unfold or fold chatty events", show=False),
    ]

    def __init__(self, workspace: Workspace, session: Session, goal: Goal | None = None) -> None:
        self.timeline = TimelineView(session)
        super().__init__(workspace, self.timeline, goal=goal)

    @property
    def session(self) -> Session:
        return self.timeline.session

    def action_fold(self) -> None:
        self.timeline.folding = not self.timeline.folding
        self.reading.request()


class LinkedScreen(Browser):
    """A list whose rows belong to sessions."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "timeline", "Timeline", tooltip="Show this in its session's timeline"),
    ]

    async def action_timeline(self) -> None:
        if self.record and not await timeline_at(self.app, self.workspace, self.record):
            self.say("This belongs to no recorded session.", bad=True)


async def timeline_at(app: App[Any], workspace: Workspace, record: object) -> bool:
    def session(db: sqlite3.Connection) -> list[Session]:
        if isinstance(record, Run):
            return SESSIONS.select(db, "sessions.num = ?", record.event.session)
        return (
            SESSIONS.page(db, where("id", record.session), limit=1)
            if isinstance(record, Startup) and record.session
            else []
        )

    with suppress(HookwhyError):
        for found in await workspace.quick.read(session):
            goal = Goal(record.event.at, record.id) if isinstance(record, Run) else None
            await app.push_screen(TimelineScreen(workspace, found, goal))
            return True
    return False


SCREENS: dict[str, Callable[[Workspace], Browser]] = {
    "sessions": SessionsScreen,
    "blocks": lambda workspace: LinkedScreen(workspace, BlocksView()),
    "runs": lambda workspace: LinkedScreen(workspace, RunsView()),
    "startups": lambda workspace: LinkedScreen(workspace, StartupsView()),
}
