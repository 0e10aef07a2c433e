"""`hookwhy probe`."""

import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import click

from hookwhy import agents
from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.diagnose.doctor import reportable
from hookwhy.diagnose.hooks import context_of
from hookwhy.diagnose.projects import servers_here
from hookwhy.diagnose.servers import file_findings
from hookwhy.diagnose.wording import listed
from hookwhy.model.hooks import Finding, Severity
from hookwhy.model.startup import Status
from hookwhy.present import startup as present
from hookwhy.present.words import Tone, joined, short_path
from hookwhy.runner.preview import preview_startup
from hookwhy.runner.probe import Probe
from hookwhy.runner.watch import Watch
from hookwhy.store.read.startups import Startup
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import SHORT_ID, count, escape_controls
from hookwhy_console.cli.common import confirm, positive_seconds, print_json, say
from hookwhy_console.cli.firing import interruptible
from hookwhy_console.cli.render.colour import paint
from hookwhy_console.cli.render.findings import finding_lines, line

_AT_ONCE = 16


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME...]")
@click.option("--agent", type=click.Choice(agents.names()), help="Only this agent's servers.")
@click.option(
    "--timeout",
    type=float,
    callback=positive_seconds,
    metavar="S",
    help="For each server. By default its agent's timeout, up to 60 s.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.option("--json", "as_json", is_flag=True, help="One startup a line, as in `startups --json`.")
def command(names: tuple[str, ...], agent: str | None, timeout: float | None, yes: bool, as_json: bool) -> None:
    """Start this project's MCP servers, and check their tools.

    Each gets the environment, folder and variable expansion that its agent gives it, and is stopped once it has listed
    its tools. No tool is called, and no stored sign-in is read. Exits 1 unless all are ready.

    \b
    Examples:
      hookwhy probe
      hookwhy probe database --agent codex --yes
    """
    home, context = Home.locate(), context_of(os.getcwd())
    chosen = [agents.get(agent)] if agent else agents.in_use(context)
    configs = [(each, servers_here(each, context)) for each in chosen]
    probes = [Probe(each, server, context.project, timeout) for each, config in configs for server in config.servers]
    lost = reportable((finding for _, config in configs for finding in file_findings(config)), load_config(home))
    _print_findings(lost, context.project, as_json)
    for each, config in configs:
        for file in config.unread:
            say(f"skipping {short_path(file)}: hookwhy does not read the MCP settings of {each.title}")
    probes = _select(probes, names, context.project)
    watches = [probe.watch(home) for probe in probes]
    if launched := [watch for probe, watch in zip(probes, watches, strict=True) if not probe.server.off]:
        _announce(launched, context.project)
        if not yes:
            confirm(f"Start {'it' if len(launched) == 1 else f'all {len(launched)}'}?")

    cancel, done = threading.Event(), list[Startup]()
    width = max(len(_label(watch)) for watch in watches)
    with interruptible(cancel), ThreadPoolExecutor(_AT_ONCE) as pool:
        running = {pool.submit(probe.run, watch, cancel): watch for probe, watch in zip(probes, watches, strict=True)}
        _waiting(watches)
        for future in as_completed(running):
            future.result()
            done.append(startup := preview_startup(watch := running[future]))
            watches.remove(watch)
            _waiting(())
            if as_json:
                print_json(startup.to_json(), flush=True)
            else:
                click.echo(_result(startup, _label(watch).ljust(width)))
            _waiting(watches)
    for error in {str(watch.writer.error) for watch in running.values() if watch.writer and watch.writer.error}:
        say(f"not recorded: {error}")
    ready = sum(each.diagnostic.status is Status.READY for each in done)
    if not as_json:
        click.echo()
        _print_findings([finding for each in done for finding in each.findings], context.project, as_json)
        summary = f"{ready} of {count(len(done), 'server')} ready."
        hint = " `hookwhy why ID` shows one in full." * (ready < len(done))
        click.echo(paint(summary, Tone.BAD if hint else Tone.GOOD) + hint)
    sys.exit(int(ready < len(done) or (not names and any(each.severity is Severity.ERROR for each in lost))))


def _select(probes: Sequence[Probe], names: Sequence[str], project: str) -> list[Probe]:
    def is_called(probe: Probe, name: str) -> bool:
        return name in (probe.server.name, probe.server.name.rpartition(":")[2])

    if unknown := [name for name in names if not any(is_called(probe, name) for probe in probes)]:
        known = listed(sorted({probe.server.name for probe in probes}), 12)
        raise HookwhyError(
            f"no MCP server called {unknown[0]!r} is configured here" + f"; the names are: {known}" * bool(known)
        )
    chosen = [probe for probe in probes if not names or any(is_called(probe, name) for name in names)]
    for probe in chosen:
        if probe.skipped:
            say(f"skipping {probe.server.name}: {probe.skipped}")
        elif probe.server.pause:
            say(probe.server.pause)
    if not (chosen := [probe for probe in chosen if not probe.skipped]):
        raise HookwhyError(f"there is no MCP server to start for {short_path(project)}")
    return chosen


def _label(watch: Watch) -> str:
    return line(f"{watch.facts.name} ({watch.facts.agent})")


def _announce(watches: Sequence[Watch], project: str) -> None:
    """Print every command in full, since the user is asked to approve them."""
    click.echo("This will start or contact", err=True)
    for watch in watches:
        report = watch.masked(whole=True)
        folder = "" if report.url or report.cwd == project else f"in {short_path(report.cwd)}"
        target = escape_controls(report.url or present.command_line(report.command)).replace("\n", "\n    ")
        own = watch.server.own_variables if watch.server else ()
        about = line(joined(folder, f"with {', '.join(own)}" if own else ""))
        click.echo(
            f"  {_label(watch)}  {click.style(target, bold=True)}  {paint(about, Tone.QUIET)}".rstrip(), err=True
        )


def _waiting(watches: Sequence[Watch]) -> None:
    if sys.stderr.isatty():
        text = f"waiting for {listed([line(watch.facts.name)[:20] for watch in watches], 3)}…" if watches else ""
        click.echo(f"\r\x1b[K{text}", nl=False, err=True)


def _result(startup: Startup, label: str) -> str:
    report, (word, tone) = startup.diagnostic, present.status_mark(startup)
    tools = count(len(report.tools), "tool") if report.tools is not None else ""
    id = paint(startup.id[:SHORT_ID], Tone.QUIET)
    return f"{paint(f'{word:11}', tone)}  {label}  {id}  {present.took(report):>7}  {tools}".rstrip()


def _print_findings(findings: Sequence[Finding], project: str, to_stderr: bool) -> None:
    for finding in findings:
        click.echo("\n".join((*finding_lines(finding, project), "")), err=to_stderr)
