from dataclasses import replace

from hookwhy.diagnose.locations import Location, locate
from hookwhy.ingest.records.startups import store_startup
from hookwhy.ingest.service.writer import Writer
from hookwhy.runner.watch import about
from hookwhy.store.read.startups import Startup
from hookwhy.store.write.documents import set_session
from tests.support.console import console
from tests.support.servers import configure, probe, scripted
from tests.support.startups import record
from tests.support.world import NOW, Conversation


async def test_fixing_a_server_and_watching_it_turn_green(home):
    needy = {"needs": "NOTES_DIR"}
    configure("claude", notes=scripted("notes", needy, env={"NOTES_DIR": "/notes"}))
    probe()
    configure("claude", notes=scripted("notes", needy), web={"url": "http://127.0.0.1:1/mcp"})
    probe("notes")
    async with console(home, size=(170, 50)) as user:
        await user.press("4")
        await user.sees("✓✗", "Changed since it last worked")
        assert all(text in user.selected for text in ("notes", "failing", "entry", "KeyError"))
        assert 'a "url" and no "type"' in user.line("✗ no record")
        configure("claude", notes=scripted("notes", needy, env={"NOTES_DIR": "/notes"}))
        await user.press("r")
        await user.sees("launches this")
        await user.press("enter")
        await user.sees("It is fixed.", "mcp__notes__forecast")
        await user.until(lambda: not user.app.screen.is_launching)
        await user.press("escape")
        await user.sees("✓✗✓", "fixed")


async def test_every_program_has_a_row(home):
    report = about("job", "pipe", "command", ["job"])
    for number in range(510):
        record(
            home,
            replace(
                report,
                name=f"job-{number}",
                started_at=report.started_at + number,
                ended_at=report.started_at,
                exitcode=0,
            ),
        )
    async with console(home) as user:
        await user.press("4")
        await user.sees("job-509")
        await user.press("G")
        await user.until(lambda: "job-0 " in user.selected)


def test_o_opens_the_failing_line_or_else_the_entry():
    report = replace(about("notes", "probe", "mcp_server"), config_file="/p/.mcp.json", config_line=7)
    traceback = '  File "/p/notes.py", line 3, in load\n  File "<frozen os>", line 679, in __getitem__'
    crashed = replace(report, exception_type="KeyError", traceback_tail=traceback)
    assert locate(None, Startup(0, "a", crashed)) == (Location("/p/notes.py", 3), Location("/p/.mcp.json", 7))
    assert locate(None, Startup(0, "b", report)) == (None, Location("/p/.mcp.json", 7))


async def test_a_server_is_in_its_sessions_timeline_from_its_first_moment(home, project):
    (talk := Conversation(home, "claude", project, "morning", NOW)).event("SessionStart", source="startup")
    talk.store()
    with Writer(home) as writer, writer.batch() as batch:
        store_startup(batch, "a1", replace(about("notes", "pipe", "mcp_server"), started_at=NOW, pid=1, alive=True))
        set_session(batch, "a1", batch.value("SELECT id FROM sessions"))
    async with console(home, clock=lambda: NOW) as user:
        await user.press("enter")
        await user.sees("SessionStart", "notes")
        assert "starting" in user.line("notes")
