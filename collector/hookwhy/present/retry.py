"""Describe a probe or a retry before it runs, and while it does."""

from collections.abc import Sequence

from hookwhy.diagnose.startup_changes import startup_changes
from hookwhy.model.startup import StartupReport, Status
from hookwhy.present.blocks import Block, Code, Comparison, Description, Findings, Prose, facts, non_empty, section
from hookwhy.present.startup import cause, change_table, command_line, phase_table, status_mark, took, tool_list
from hookwhy.present.words import Tone, location, short_path
from hookwhy.store.read.startups import Startup
from hookwhy.util.text import SHORT_ID, duration


def launch_blocks(report: StartupReport, notes: Sequence[str] = ()) -> list[Block]:
    """What will be launched."""
    rows = {
        "Folder": None if report.url else short_path(report.cwd),
        "Configured in": report.config_file and location(report.config_file, report.config_line, report.project),
        "Ready pattern": report.ready_pattern,
        "Timeout": report.timeout_seconds and duration(report.timeout_seconds * 1000),
    }
    return non_empty(
        Code(report.url or command_line(report.command)),
        facts(rows.items()),
        *(Prose(note, Tone.WARNING) for note in notes),
    )


def describe_launch(startup: Startup, blocks: Sequence[Block]) -> Description:
    report, sections = startup.diagnostic, section("Launch", *blocks)
    problems = non_empty(Findings([each for each in startup.findings if each.is_problem], report.cwd))
    return Description("Retry", status_mark(startup), report.name, summary=problems, sections=sections)


def why_inconclusive(before: StartupReport, after: StartupReport) -> str | None:
    """Say why a retry with no problem does not show that the program works."""
    if before.config_file and not after.config_file:
        return f"It starts, but it is not in {short_path(before.config_file)} now, so its agent may not start it."
    if after.stopped and after.status is Status.COMPLETED:
        return "It was stopped before it had failed or become ready."
    if after.stopped and (after.duration_seconds or 0) < (lived := before.died_after_seconds):
        return (
            f"It starts, as it did before. It failed only after {duration(lived * 1000)}, and a retry stops it once "
            "it is ready, so this does not show whether it is fixed."
        )
    return None


def describe_retry(before: Startup, after: Startup, output: str = "") -> Description:
    report = after.diagnostic
    values = [
        ("Status", status_mark(before), status_mark(after), before.diagnostic.status is not report.status),
        ("Took", (took(before.diagnostic), Tone.PLAIN), (took(report), Tone.PLAIN), False),
    ]
    is_over = report.status is not Status.STARTING
    if not is_over:
        headline = ""
    elif after.is_problem:
        headline = "It has a problem."
        errors = {(each.exception_type, each.message) for each in (before.diagnostic, report)}
        if before.is_problem and (cause(before) == cause(after) or (report.message and len(errors) == 1)):
            headline = "It fails as before."
        elif before.is_problem and report.failed:
            headline = "It fails in another way now."
    else:
        headline = why_inconclusive(before.diagnostic, report) or ("It is fixed." if before.is_problem else "It works.")
    return Description(
        f"Retry {after.id[:SHORT_ID]}",
        status_mark(after),
        report.name,
        headline=headline,
        summary=non_empty(
            Comparison(values, ()) if is_over else None,
            Findings([f for f in after.findings if f.is_problem], report.cwd),
        ),
        sections=[
            *section("How far it got", phase_table(report)),
            *section("What changed", change_table(startup_changes(before.diagnostic, report))),
            *tool_list(report),
            *section("Output", Code(output)),
        ],
    )
