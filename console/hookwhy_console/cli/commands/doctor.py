"""`hookwhy doctor`."""

import os
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import fields

import click

from hookwhy.agents.common.checkouts import repository_root
from hookwhy.agents.common.subfolders import subfolder_note
from hookwhy.attach.status import Attachment, attachments
from hookwhy.config.home import Home
from hookwhy.config.options import Config, load_config
from hookwhy.diagnose.doctor import DoctorReport, check_agents, check_config, reportable
from hookwhy.diagnose.grouping import others_of
from hookwhy.diagnose.hooks import context_of
from hookwhy.diagnose.rules.config_codes import NOT_ATTACHED
from hookwhy.diagnose.wording import listed, within
from hookwhy.ingest.service.sync import read_store
from hookwhy.model.hooks import AgentContext, Finding, Severity
from hookwhy.present.words import Tone, short_path
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import count, escape_controls
from hookwhy_console.cli.common import print_json, say
from hookwhy_console.cli.render.colour import paint
from hookwhy_console.cli.render.findings import finding_lines, github_annotation, prose


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one finding a line.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="`github` adds an annotation for each finding, for a GitHub Actions workflow.",
)
def command(as_json: bool, form: str) -> None:
    """Check hook and MCP settings, without running anything.

    Reads every agent's settings and plugins for this folder. In the folder of a plugin, an extension or a
    marketplace, it checks those hooks too, with nothing installed. Exits 1 if there is an error.

    \b
    Examples:
      hookwhy doctor
      hookwhy doctor --format github
      hookwhy doctor --json | jq -r '"\\(.file):\\(.line): \\(.message)"'
    """
    home, context = Home.locate(), context_of(os.getcwd())
    config = load_config(home)
    reports = _check(home, context, config)
    for note in filter(None, (subfolder_note(each.agent, context, os.getcwd()) for each in reports)):
        say(note)
    attached = [each for each in attachments(home, context.project) if each.project in (None, context.project)]
    found: list[tuple[str | None, Finding]] = [(c.agent.name, finding) for c in reports for finding in c.findings]
    found += [
        (each.agent, finding) for each in attached for finding in reportable([*each.findings, *each.notes], config)
    ]
    found += [(None, finding) for finding in check_config(config, str(home.config))]
    found += [(name, each) for name, note in _not_attached(reports, attached) for each in reportable([note], config)]
    if form == "github" and not as_json:
        root = os.environ.get("GITHUB_WORKSPACE") or str(repository_root(context) or context.project)
        found = [(agent, finding) for agent, finding in found if finding.code != NOT_ATTACHED.code]
        for _, finding in found:
            for each in (finding, *(other for _, other in others_of(finding))):
                click.echo(github_annotation(each, root))
        click.echo("\n".join(_summary(context.project, reports, [finding for _, finding in found])))
    elif as_json or form == "json":
        for agent, finding in found:
            print_json(_as_json(agent, finding) | {"others": [_as_json(*each) for each in others_of(finding)]})
    else:
        click.echo("\n".join(_report(context.project, reports, [finding for _, finding in found])))
    sys.exit(int(any(finding.severity is Severity.ERROR for _, finding in found)))


def _as_json(agent: str | None, finding: Finding) -> dict[str, object]:
    return {each.name: getattr(finding, each.name) for each in fields(Finding)} | {"agent": agent}


def _check(home: Home, context: AgentContext, config: Config) -> list[DoctorReport]:
    try:
        db, warnings = read_store(home)
        with closing(db):
            reports = check_agents(context, config, db)
    except (HookwhyError, sqlite3.DatabaseError, OSError) as error:
        reports, warnings = check_agents(context, config), [f"checking without what was recorded: {error}"]
    for warning in warnings:
        say(warning)
    return reports


def _not_attached(reports: Sequence[DoctorReport], attached: Sequence[Attachment]) -> Iterator[tuple[str, Finding]]:
    for each in reports:
        if each.file and each.agent.name not in {attachment.agent for attachment in attached}:
            message = f"hookwhy is not attached to {each.agent.title} here."
            fix = f"To record every session, run `hookwhy install {each.agent.name}`."
            yield each.agent.name, NOT_ATTACHED.finding(message, fix, file=each.file)


def _report(project: str, reports: Sequence[DoctorReport], findings: Sequence[Finding]) -> Iterator[str]:
    for finding in sorted(findings, key=lambda each: list(Severity).index(each.severity)):
        yield from finding_lines(finding, project)
        told = finding.fix
        for _, each in others_of(finding) if finding.is_problem else ():
            if each.fix not in told:
                told += each.fix
                where = within(each.file or "", project) + f":{each.line}" * bool(each.line)
                yield from prose(f"At {where}: {each.fix}", "    ")
        yield ""
    yield from _summary(project, reports, findings)


def _summary(project: str, reports: Sequence[DoctorReport], findings: Sequence[Finding]) -> Iterator[str]:
    for each in reports:
        lines = sum(command.event.endswith("StatusLine") for command in each.commands)
        others = ((lines, "status line"), (len(each.commands) - lines, "other command"), (each.servers, "MCP server"))
        what = listed([count(each.hooks, "hook"), *(count(number, noun) for number, noun in others if number)])
        what += f", and read {count(each.scripts, 'script')}" if each.scripts else ""
        path = ", with the PATH of its latest recorded session" if each.recorded_path else ""
        yield from (paint(text, Tone.QUIET) for text in prose(f"{each.agent.title}: checked {what}{path}.", "", "  "))
        if each.unchecked:
            yield from (paint(text, Tone.QUIET) for text in prose(f"Not checked: {'; '.join(each.unchecked)}.", "  "))
    if not reports:
        yield f"No agent has hooks or MCP servers for {escape_controls(short_path(project))}."
    totals = {severity: sum(each.severity is severity for each in findings) for severity in Severity}
    problems = [count(totals[each], each) for each in (Severity.ERROR, Severity.WARNING) if totals[each]]
    if problems:
        yield paint(f"{listed(problems)}.", Tone.BAD if totals[Severity.ERROR] else Tone.WARNING)
    elif reports:
        yield paint("Nothing was run: `hookwhy try` runs a hook, and `hookwhy probe` starts a server.", Tone.QUIET)
        yield paint("✓ No problems.", Tone.GOOD)
