"""Describe a startup."""

import errno
import shlex
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hookwhy.diagnose.rules.startup_wording import without_subject
from hookwhy.diagnose.startup_changes import ENTRY, StartupChange, startup_changes
from hookwhy.model import phases
from hookwhy.model.startup import StartupReport, Status, Target
from hookwhy.model.startup_text import LEFT_OUT
from hookwhy.present.blocks import (
    Code,
    Description,
    Facts,
    Findings,
    Prose,
    Section,
    Syntax,
    Table,
    TableCell,
    facts,
    non_empty,
    section,
)
from hookwhy.present.labels import CellContext, ListField, text_field, time_of_day
from hookwhy.present.words import Cell, Mark, TimeFormat, Tone, clock, joined, location, short_path
from hookwhy.store.read.startup_history import StartupHistory
from hookwhy.store.read.startups import Startup
from hookwhy.util.text import SHORT_ID, count, duration, signal_name

if TYPE_CHECKING:
    from hookwhy.diagnose.details import Details


STATUSES: dict[Status, Mark] = {
    Status.STARTING: ("▸ starting", Tone.NOTABLE),
    Status.READY: ("✓ ready", Tone.GOOD),
    Status.COMPLETED: ("· completed", Tone.QUIET),
    Status.FAILED: ("✗ failed", Tone.BAD),
    Status.TIMED_OUT: ("! timed out", Tone.BAD),
}
_PHASES: dict[phases.PhaseStatus, Mark] = {
    phases.PhaseStatus.PASSED: ("✓", Tone.GOOD),
    phases.PhaseStatus.WAITING: ("▸", Tone.NOTABLE),
    phases.PhaseStatus.FAILED: ("✗", Tone.BAD),
    phases.PhaseStatus.STUCK: ("!", Tone.BAD),
    phases.PhaseStatus.STOPPED: ("■", Tone.PLAIN),
    phases.PhaseStatus.UNSEEN: ("?", Tone.QUIET),
    phases.PhaseStatus.NOT_REACHED: ("·", Tone.QUIET),
}


def status_mark(startup: Startup) -> Mark:
    if not startup.id:
        return ("✗ no record", Tone.BAD) if startup.is_problem else ("○ no record", Tone.QUIET)
    word, tone = STATUSES[startup.diagnostic.status]
    return ("!" + word[1:], Tone.WARNING) if startup.is_problem and tone is not Tone.BAD else (word, tone)


def kind(diagnostic: StartupReport, with_agent: bool = False) -> str:
    if diagnostic.source != "hookwhy":
        return f"{diagnostic.source} {diagnostic.target_type}"
    if with_agent and diagnostic.agent and diagnostic.target_type == Target.MCP_SERVER:
        return f"{diagnostic.agent} MCP server"
    return diagnostic.target_type.replace("mcp_", "MCP ")


def end(diagnostic: StartupReport) -> str:
    """Return how it ended, such as "exit 3", "SIGKILL" or "ENOENT"."""
    if diagnostic.errno is not None:
        return errno.errorcode.get(diagnostic.errno, f"errno {diagnostic.errno}")
    if diagnostic.exitcode is None or (diagnostic.exitcode == 0 and diagnostic.status is Status.TIMED_OUT):
        return ""
    return f"exit {diagnostic.exitcode}" if diagnostic.exitcode >= 0 else signal_name(-diagnostic.exitcode)


def took(diagnostic: StartupReport) -> str:
    return duration(None if diagnostic.startup_seconds is None else diagnostic.startup_seconds * 1000)


def cause(startup: Startup) -> str:
    """Return what went wrong, without the name and the exit code."""
    diagnostic = startup.diagnostic
    issue = min(diagnostic.issues, key=lambda each: (not each.certain, not each.file), default=None)
    if issue and (issue.certain or not (diagnostic.failed and (diagnostic.message or diagnostic.errno))):
        return issue.message
    if diagnostic.errno is None and diagnostic.status is Status.FAILED and diagnostic.message:
        return ": ".join(filter(None, (diagnostic.exception_type, diagnostic.message)))
    tools = count(len(diagnostic.tools), "tool") if diagnostic.tools else ""
    return without_subject(startup.summary, diagnostic) or tools


def _facts(startup: Startup) -> Facts:
    diagnostic = startup.diagnostic
    exitcode, timeout = diagnostic.exitcode, diagnostic.timeout_seconds
    how = [end(diagnostic) if (exitcode or 0) < 0 else "", "asked to stop" if diagnostic.stopped else ""]
    notes = f" ({', '.join(filter(None, how))})" if any(how) else ""
    alive = "alive when it timed out" if diagnostic.status is Status.TIMED_OUT and diagnostic.alive else ""
    rows = {
        "Pid": ", ".join(filter(None, (str(diagnostic.pid or ""), alive))),
        "Exit code": "" if exitcode is None else f"{exitcode}{notes}",
        "Last handshake": startup.id and (diagnostic.last_handshake or "none"),
        "Phase": startup.id and diagnostic.phase,
        "Exception": diagnostic.exception_type,
        "Message": diagnostic.message,
        "Took": took(diagnostic),
        "Timeout": duration(timeout * 1000) if timeout else "",
        "Command": command_line(diagnostic.command),
        "URL": diagnostic.url,
        "Server version": diagnostic.server_version,
        "Folder": short_path(diagnostic.cwd),
        "Python": " ".join(filter(None, (short_path(diagnostic.python), diagnostic.python_version))),
        "Agent": " ".join(filter(None, (diagnostic.agent, diagnostic.agent_version))),
        "Configured in": diagnostic.config_file and location(diagnostic.config_file, diagnostic.config_line),
        "Session": startup.session and startup.session[:SHORT_ID],
        "Started under": diagnostic.parent_id and diagnostic.parent_id[:SHORT_ID],
        "Retry of": diagnostic.retry_of and diagnostic.retry_of[:SHORT_ID],
        "Runner": startup.id and joined(diagnostic.runner, diagnostic.platform, separator=", "),
    }
    return facts(rows.items())


def command_line(argv: tuple[str, ...]) -> str:
    return " ".join(word if word.endswith(LEFT_OUT) else shlex.quote(word) for word in argv)


def describe_startup(startup: Startup, related: "Details", when: TimeFormat) -> Description:
    report, group = startup.diagnostic, related.repeats
    repeats = f"{group.count:,} times since {when(group.first_at)}" if group and group.count > 1 else ""
    history = related.history or StartupHistory(startup)
    attempts = [
        ((each.id[:SHORT_ID], Tone.QUIET), when(each.at), status_mark(each), cause(each))
        for each in reversed(history.recent)
    ]
    worked = history.last_working and when(history.last_working.at)
    children = [
        ((each.id[:SHORT_ID], Tone.QUIET), status_mark(each), each.diagnostic.name) for each in related.startups
    ]
    fixed = related.fixed_since and f"It has worked since {when(related.fixed_since)}. This is an earlier launch."
    return Description(
        f"Startup {startup.id[:SHORT_ID]}" if startup.id else "Configured server",
        status_mark(startup),
        report.name,
        joined(kind(report), startup.id and when(report.started_at), repeats),
        summary=non_empty(
            Prose(fixed, Tone.GOOD) if fixed else None, Findings([each for each in startup.findings if each.is_problem])
        ),
        sections=[
            *section("How far it got", phase_table(report) if startup.id else None),
            *section("Changed since it last worked", change_table(changes_since_working(history)), note=worked or ""),
            *tool_list(report),
            *section("Process", _facts(startup)),
            *section("What it was doing", Code("\n".join(_process_lines(report)), Syntax.TRACEBACK)),
            *_output(report),
            *section("", Findings([each for each in startup.findings if not each.is_problem])),
            *section("Recent attempts", Table(attempts * (len(attempts) > 1)), note=since(history, when, "since ")[0]),
            *section("Started under it", Table(children[-50:])),
        ],
    )


def startup_cells(startup: Startup) -> Sequence[Cell]:
    """Return its row in a session's timeline."""
    report = startup.diagnostic
    words = [
        ("◆ ", Tone.FAINT),
        (f"{kind(report)} ", Tone.QUIET),
        (report.name, Tone.STRONG),
        (f"  {cause(startup)}", Tone.QUIET),
    ]
    return (time_of_day(startup.at), Tone.QUIET), words, status_mark(startup), (took(report), Tone.QUIET), None


def since(history: StartupHistory, when: TimeFormat, word: str = "") -> Mark:
    if history.failing_since:
        return f"failing {word}{when(history.failing_since)}", Tone.BAD
    if history.warning_since:
        return f"warning {word}{when(history.warning_since)}", Tone.WARNING
    return (f"fixed {word}{when(history.fixed_since)}" if history.fixed_since else ""), Tone.GOOD


def changes_since_working(history: StartupHistory) -> list[StartupChange]:
    before = history.last_working
    return startup_changes(before.diagnostic, history.latest.diagnostic) if before else []


def change_table(changes: Sequence[StartupChange]) -> Facts:
    rows = ((c.what, "edited" if c.what == ENTRY else f"was {c.before}\nnow {c.after}") for c in changes)
    return facts((what[0].upper() + what[1:], text) for what, text in rows)


def tool_list(report: StartupReport) -> list[Section]:
    return section("Tools", Prose(", ".join(report.tools or ())), note=str(len(report.tools or ())))


def phase_table(report: StartupReport) -> Table:
    return Table([phase_row(each) for each in phases.list_phases(report)])


def _process_lines(report: StartupReport) -> Iterator[str]:
    for each in report.processes:
        indent = "  " * each.depth
        yield f"{indent}{each.pid} {command_line(each.command)}: {each.doing}"
        if (each.stack and not report.traceback_tail) or (each.stack and each.depth):
            yield textwrap.indent(each.stack, indent)
        elif each.no_stack:
            yield f"{indent}  no stack: {each.no_stack}"


def phase_row(result: phases.PhaseResult) -> list[TableCell]:
    glyph, tone = _PHASES[result.mark]
    words = Tone.PLAIN if tone is Tone.GOOD else tone
    return [[(glyph, tone), (f" {result.label}", words)], (f"{result.when:>8}", Tone.QUIET), (result.note, words)]


def _output(report: StartupReport) -> list[Section]:
    """Return the traceback and the streams. The traceback is removed from the stream that it came from."""
    traceback = report.traceback_tail or ""
    found = section("Traceback" if report.exception_type else "Stack", Code(traceback, Syntax.TRACEBACK))
    for title, text in (("Stderr", report.stderr_tail or ""), ("Output", report.stdout_tail or "")):
        if traceback and text.endswith(traceback.lstrip("…")):
            text = text.removesuffix(traceback.lstrip("…")).strip("…\n")
        found += section(title, Code(text))
    return found


def _since_cell(_: Startup, cell: CellContext) -> Mark:
    """Drop the first word if it does not fit. The status column has the same information."""
    words, tone = since(cell.extra, lambda at: clock(at, cell.now))
    return words if cell.width is None or len(words) <= cell.width else words.partition(" ")[2], tone


class StartupFields:
    """A cell's `extra` is the startup's history."""

    status = ListField("STATUS", lambda each, _: status_mark(each), lambda each: status_mark(each)[0][2:])
    name = text_field("NAME", lambda each: each.diagnostic.name)
    script = text_field("NAME", lambda each: each.diagnostic.script or each.diagnostic.name)
    agent_and_kind = text_field("KIND", lambda each: kind(each.diagnostic, with_agent=True))
    kind = text_field("KIND", lambda each: kind(each.diagnostic))
    phase = text_field("PHASE", lambda each: each.diagnostic.phase)
    end = text_field("END", lambda each: end(each.diagnostic))
    took = ListField(
        "TOOK", lambda each, _: took(each.diagnostic), lambda each: each.diagnostic.duration_seconds, right=True
    )
    latest = ListField(
        "LATEST",
        lambda each, cell: each.id and clock(each.at, cell.now),
        lambda each: each.at if each.id else None,
        right=True,
    )
    recent = ListField(
        "RECENT", lambda _, cell: [(word[0], tone) for word, tone in map(status_mark, cell.extra.recent)]
    )
    since = ListField("SINCE", _since_cell)
    changed = ListField("CHANGED", lambda _, cell: ", ".join(each.what for each in changes_since_working(cell.extra)))
    cause = text_field("CAUSE", cause)
