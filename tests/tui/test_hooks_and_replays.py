"""The Hooks and Context screens, replays that do not go smoothly, and a bundle."""

import asyncio
import json

import pytest

from hookwhy.export.bundle import open_bundle
from hookwhy.store.read.filter import parse_filter
from hookwhy_console.tui.views.hooks import HooksView
from hookwhy_console.tui.widgets.filter_bar import FilterBar
from tests.support.console import console
from tests.support.processes import hookwhy, is_gone, wait_for
from tests.support.recording import Recorder, payload
from tests.support.world import NOW

pytestmark = pytest.mark.long


async def test_declared_against_fired(home, shop):
    async with console(home, clock=lambda: NOW) as user:
        await user.press("5")
        await user.sees("Hooks · ~/code/shop", "1 never fired")
        await user.sees("guard-shell.sh 3 3 1 0 9 ms <1% 11 ·▆·····", "protect-main.sh 3 3 0 1 615 ms")
        await user.press("n")
        await user.sees("Its latest problem", "exited 1")
        await user.press("n")
        assert "scan-secrets.sh" in user.selected and "! never" in user.selected
        await user.sees("bash does not match Bash", "settings.json:37")

        await user.press("N", "enter")
        await user.sees("Runs of protect-main.sh", "! failed open")
        assert user.screen.count("PreToolUse") >= 3 and "audit-log.sh" not in user.line("make test")

        await user.press("escape", "a")
        await user.sees("as last recorded", "terraform_guard")
        await user.press("1", "h")
        await user.sees("terraform_guard")
        assert "guard-shell" not in user.screen


async def test_context_is_rendered_with_its_size_mode_and_total(home, shop):
    async with console(home, clock=lambda: NOW) as user:
        await user.press("j", "x", "g")
        assert user.selected.split()[4:7] == ["plan", "158", "260"] and "house-style" not in user.screen
        await user.sees("158 characters, of 260 in this session · plan mode", "• name the migrations that it needs")
        await user.sees("✗ blocked")


async def test_escape_or_quitting_ends_a_replay_that_hangs(home, shop):
    pids = shop / "pids"
    (shop / ".claude/hooks/guard-shell.sh").write_text(f"#!/bin/sh\nsleep 600 &\necho $! >> {pids}\nwait\n")

    def started(number):
        return pids.exists() and len(pids.read_text().split()) == number

    async with console(home, clock=lambda: NOW) as user:
        await user.press("2", "r", "enter")
        await user.until(lambda: started(1))
        await user.press("escape")
        await user.sees("Not replayed: cancelled")
        await user.press("enter")
        await user.until(lambda: started(2))
    await asyncio.to_thread(wait_for, lambda: all(is_gone(int(pid)) for pid in pids.read_text().split()))


async def test_t_shows_the_lines_that_a_replay_ran(home, shop):
    async with console(home, size=(80, 18), clock=lambda: NOW) as user:  # the comparison alone fills this
        await user.press("2", "r")
        await user.sees("runs the command above")
        await user.press("t")
        await user.sees("Trace", "guard-shell.sh:2 exit 2", "→ exit 2")
        pane = user.app.screen.pane
        await user.until(lambda: pane.vertical_scrollbar.position == pane.max_scroll_y > 0)


async def test_a_key_that_comes_before_the_plan_does_not_enter_the_command(home, shop, monkeypatch):
    monkeypatch.setattr("hookwhy_console.tui.screens.replay.ReplayScreen.on_mount", lambda _: None)
    async with console(home, clock=lambda: NOW) as user:
        await user.press("2", "r", "t", "t")
        assert user.app.screen.query_one("#command").text == "" and user.app.screen.pane.has_focus


async def test_another_hook_can_be_tried_on_an_event_that_none_answered(home, shop):
    async with console(home, clock=lambda: NOW) as user:
        await user.press("j", "enter")
        await user.filter("tool:Grep event:pre_tool")
        await user.press("r")
        await user.sees("No hook ran on this event")
        await user.type([*"echo no grep >&2; exit 2", "enter"])
        await user.sees("✗ newly blocked", "no hook ran", "no grep")


async def test_a_bundle_is_shown_and_its_commands_are_never_run(home, shop, scratch):
    hookwhy("export", "project:shop", "--include-bodies", "-o", scratch / "report.zip")
    (shop / ".claude/hooks/guard-shell.sh").write_text(f"#!/bin/sh\ntouch {shop}/ran\n")
    with open_bundle(scratch / "report.zip") as opened:
        options = {"read_only": True, "banner": "report.zip, read-only"}
        async with console(opened.home, clock=lambda: NOW, **options) as user:
            await user.sees("report.zip, read-only", "shop")
            assert "infra" not in user.screen
            await user.press("5")
            await user.sees("! never")
            await user.press("2")
            await user.filter("build")
            assert "o" not in user.app.screen.active_bindings
            await user.press("r", "enter")
            await user.sees("A command that came from a bundle is never run")
            assert "guard-shell" not in user.screen
            await user.type([*"exit 0", "enter"])
            await user.sees("no longer blocked")
        for each in (home, opened.home):
            assert not (each.root / "console.json").exists() and not list(each.spool.glob("*"))
    assert not (shop / "ran").exists()


async def test_todays_settings_are_masked_with_the_users_patterns(home, project, no_collector):
    home.prepare()
    home.config.write_text("secret_patterns = ['acme-[0-9]+']\n")
    settings = project / ".claude" / "settings.json"
    settings.parent.mkdir()

    def configure(*commands):
        hooks = [{"type": "command", "command": command} for command in commands]
        settings.write_text(json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}}))

    configure("./guard.sh")
    recorder = Recorder(home)
    recorder.run(payload(), exit_code=2, stderr="No")
    recorder.store()
    configure("./guard.sh", "./notify.sh acme-4711")
    async with console(home, size=(160, 80)) as user:
        await user.press("enter", "G", "k", "v")
        await user.sees("notify.sh [masked]")
        assert "4711" not in user.words


async def test_a_filter_with_many_matches_shows_recent_totals_and_then_all(home, no_collector, monkeypatch):
    recorder, read, windows = Recorder(home), HooksView.read, []
    for command in ["./early.sh"] * 2 + ["./late.sh"] * 5:
        recorder.run(payload(), command)
    recorder.store()
    monkeypatch.setattr("hookwhy.diagnose.hooks.QUICKLY_COUNTED", 3)
    monkeypatch.setattr(HooksView, "read", lambda *args: windows.append(read(*args)) or windows[-1])
    async with console(home) as user:
        await user.press("5")
        await user.until(lambda: windows)
        user.app.screen.on_filter_bar_changed(FilterBar.Changed(parse_filter("tool:Bash")))
        await user.until(lambda: any(each.provisional for each in windows[:-1]))
    recent, whole = next(each for each in windows if each.provisional), windows[-1]
    assert [(row.record.command, row.record.runs) for row in recent.rows] == [("./late.sh", 3)]
    assert "counting the rest" in recent.note[0][0]
    assert {row.record.command: row.record.runs for row in whole.rows} == {"./early.sh": 2, "./late.sh": 5}
