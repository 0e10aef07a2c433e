"""Every configured hook, with what it did and cost or why it never ran, and the same for each plugin."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import suppress

from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.diagnose.cost import combined
from hookwhy.diagnose.hooks import HookStats, context_of, hook_report, quick_report_start
from hookwhy.diagnose.plugin_totals import by_plugin
from hookwhy.model.hooks import AgentContext
from hookwhy.present.cost import HISTOGRAM_WIDTH, waited
from hookwhy.present.hook import HookFields, no_run_mark
from hookwhy.present.words import Cell, Spans, Tone, clock, dotted, short_path
from hookwhy.store.read.evidence import recorded_projects
from hookwhy.util.text import count
from hookwhy_console.tui.data.rows import Edge, PageRequest, Row, Window
from hookwhy_console.tui.data.view import View, empty_state
from hookwhy_console.tui.render.columns import Column

_RESULTS = (
    Column(HookFields.runs, 7),
    Column(HookFields.blocks, 6),
    Column(HookFields.failed, 6),
    Column(HookFields.waited, 7),
    Column(HookFields.share, 5, spare=1),
    Column(HookFields.tokens, 6, spare=2),
    Column(HookFields.latency, HISTOGRAM_WIDTH, spare=3),
)


class HooksView(View):
    title, noun, newest = "Hooks", "hooks", Edge.TOP
    rest, slow, replayable = 1, True, False
    columns: Sequence[Column] = (
        Column(HookFields.agent, 8, needs=128),
        Column(HookFields.project, 9, grow=1, most=20, needs=160),
        Column(HookFields.event, 16, grow=1, most=18),
        Column(HookFields.matcher, 10, grow=1, most=20, needs=116, tone=Tone.QUIET),
        Column(HookFields.hook, 22, grow=6, most=48, tone=lambda hook: Tone.ACCENT if hook.configured else Tone.QUIET),
        Column(HookFields.matched, 7, needs=104),
        *_RESULTS,
        Column(HookFields.p50, 6, needs=172),
        Column(HookFields.p95, 6, needs=148),
        Column(HookFields.source, 18, grow=2, needs=192, tone=Tone.QUIET),
    )

    def __init__(self, home: Home, foreign: bool, here: bool | None = None) -> None:
        self._home, self._foreign = home, foreign
        self.here = False if foreign else here  # the current folder's alone; None until it is decided
        self._context: AgentContext | None = None

    def read(self, db: sqlite3.Connection, request: PageRequest) -> Window:
        elsewhere = request.wanted.asks_for("session", "project")
        self._context = None if elsewhere or self.here is False else self._current_context(db)
        config = load_config(self._home)
        if request.hurried and (start := quick_report_start(db, request.wanted)):
            recent = hook_report(db, request.wanted, self._context, config, start)
            note = [(f"runs since {clock(start, request.now)}, counting the rest…", Tone.WARNING)]
            # A hook with no recent run may have earlier ones, so it is left out and not shown as "never".
            return Window(self._rows([hook for hook in recent if hook.runs]), note=note, provisional=True)
        hooks = hook_report(db, request.wanted, self._context, config)
        silent = [hook for hook in hooks if hook.never_ran]
        tone = Tone.WARNING if any(hook.is_problem for hook in silent) else Tone.NOTABLE
        never = (f"{len(silent)} never fired" if silent else "", tone)
        cost = combined([hook.cost for hook in hooks])
        total = (waited(cost) and f"waited {waited(cost)}", Tone.QUIET)
        return Window(self._rows(hooks), note=dotted((count(len(hooks), "hook"), Tone.QUIET), total, never))

    def _rows(self, hooks: Sequence[HookStats]) -> list[Row]:
        return [
            Row(f"{hook.id} {hook.project}", position, hook, hook.is_problem or bool(hook.failures), status=hook.runs)
            for position, hook in enumerate(hooks)
        ]

    def heading(self) -> Spans:
        scope = short_path(self._context.project) if self._context else "as last recorded"
        return dotted((self.title, Tone.STRONG), (scope, Tone.PLAIN))

    def cells(self, row: Row, now: int) -> Sequence[Cell]:
        """The reason that a hook has no runs takes the place of its results."""
        cells = list(super().cells(row, now))
        if isinstance(row.record, HookStats) and row.record.silence:
            first = self.columns.index(_RESULTS[1])
            cells[first:-1] = no_run_mark(row.record), *[None] * (len(cells) - first - 2)
        return cells

    def empty(self) -> list[Spans]:
        if self._context:
            return empty_state("No agent has hooks in this folder", "`a` shows those recorded in any project.")
        return empty_state(
            "No hook has been recorded", *(() if self._foreign else ("`a` shows this folder's settings.",))
        )

    def _current_context(self, db: sqlite3.Connection) -> AgentContext | None:
        """Return the current folder. By default it is used only if it is a recorded project, or none is."""
        with suppress(OSError):  # the folder may be gone
            context = context_of(os.getcwd())
            if self.here:
                return context
            recorded = recorded_projects(db)
            return context if not recorded or context.project in recorded else None
        return None

    def switch_scope(self) -> None:
        self.here = self._context is None


class PluginsView(HooksView):
    title = "Hooks by plugin"
    columns = (
        Column(HookFields.agent, 8),
        Column(HookFields.plugin_and_version, 16, grow=2, most=36),
        Column(HookFields.hooks, 5, spare=4),
        *_RESULTS,
    )

    def _rows(self, hooks: Sequence[HookStats]) -> list[Row]:
        totals = enumerate(by_plugin(hooks))
        return [Row(each.id, position, each, bool(each.failures), status=each.runs) for position, each in totals]
