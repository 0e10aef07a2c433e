"""`hookwhy status`."""

import sqlite3
import sys
from collections.abc import Sequence
from dataclasses import asdict

import click

from hookwhy.attach.status import Attachment, attachments
from hookwhy.capture import native
from hookwhy.config.home import Home
from hookwhy.diagnose.versions import NewerAgent, newer_agents
from hookwhy.ingest.service.health import Health, health
from hookwhy.model.hooks import Json
from hookwhy.present.words import Tone, ago, short_path
from hookwhy.store.read.exports import store_totals
from hookwhy.store.read.statistics import latest_versions
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import count, iso, size
from hookwhy.version import __version__
from hookwhy_console.cli.common import print_json, reading
from hookwhy_console.cli.render.colour import paint
from hookwhy_console.cli.render.findings import prose

_COUNTED = {"sessions": "session", "events": "event", "runs": "hook run", "startups": "startup"}


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """Show whether recording works, and where hookwhy is attached.

    Exits 1 only if the database cannot be read.

    \b
    Examples:
      hookwhy status
      hookwhy status --json | jq .warnings
    """
    home = Home.locate()
    refusal, totals, versions = None, {}, {}
    try:
        with reading(home) as db:
            state, totals, versions = health(home, db), store_totals(db), latest_versions(db)
    except (HookwhyError, sqlite3.OperationalError) as error:
        state, refusal = health(home), str(error)
    attached, newer = attachments(home), newer_agents(versions)
    warnings = [*filter(None, [refusal]), *state.warnings]
    warnings += [f"{finding.message} {finding.fix}" for each in attached for finding in each.findings]
    if as_json:
        print_json(_as_json(state, totals, attached) | {"newer_agents": [*map(asdict, newer)], "warnings": warnings})
    else:
        _print(state, totals, attached, newer, warnings)
    sys.exit(1 if refusal else 0)


def _as_json(state: Health, totals: Json, attached: Sequence[Attachment]) -> Json:
    config = state.config
    return {
        "version": __version__,
        "home": str(state.home.root),
        "capture": config.capture,
        "tap": "native" if native.working() else "python",
        "retention_days": config.retention_days,
        "retention_bytes": config.retention_bytes,
        "collector_pid": state.collector_pid,
        "database": str(state.home.database),
        "database_bytes": state.database_bytes,
        **(totals | {"last_at": iso(totals.get("last_at"))}),
        "spool_files": state.backlog.files,
        "spool_bytes": state.backlog.size,
        "dropped": state.dropped,
        "set_aside": state.set_aside,
        "damaged_databases": [str(path) for path in state.damaged],
        "attachments": [each.as_json() for each in attached],
    }


def _print(
    state: Health, totals: Json, attached: Sequence[Attachment], newer: Sequence[NewerAgent], warnings: Sequence[str]
) -> None:
    config, backlog = state.config, state.backlog
    limits = [f"{config.retention_days:g} days"] if config.retention_days else []
    limits += [size(config.retention_bytes)] if config.retention_bytes else []
    stored = ", ".join(count(totals[key], noun) for key, noun in _COUNTED.items() if totals.get(key))
    lines = [
        ("Home", short_path(str(state.home.root))),
        ("Capture", config.capture),
        ("Tap", "native" if native.working() else "Python; reinstall with a C compiler for the faster native one"),
        ("Collector", f"running (pid {state.collector_pid})" if state.collector_pid else "idle; it starts on demand"),
        ("Spool", f"{count(backlog.files, 'open record')}, {size(backlog.size)}" if backlog.files else "empty"),
        ("Stored", stored or ("nothing yet" if totals else "unknown")),
        ("History", f"{size(state.database_bytes)}; " + (f"limit {' or '.join(limits)}" if limits else "no limit")),
    ]
    if totals.get("last_at"):
        lines.append(("Last event", f"{ago(totals['last_at'])}; {count(totals['live_sessions'], 'session')} live"))
    for number, each in enumerate(attached):
        where = short_path(each.file or each.launcher)
        lines.append(("" if number else "Attached", f"{each.title}, {each.scope} ({where}): {each.state}"))
        lines += [("", f"  not recorded: a hook on {left.hook.event}; {left.why}") for left in each.unrecorded]
    if not attached:
        lines.append(("Attached", "nowhere; `hookwhy run -- claude` records once, `hookwhy install AGENT` always"))
    for number, agent in enumerate(newer):
        text = f"{agent.title} {agent.version} is newer than {agent.tested}, the last that hookwhy was tested with"
        lines.append(("" if number else "Untested", text))
    for label, text in lines:
        click.echo(paint(f"{label:12}", Tone.QUIET) + "\n".join(prose(text, " " * 12))[12:])
    for number, warning in enumerate(warnings):
        click.echo(("" if number else "\n") + paint("! ", Tone.WARNING) + "\n".join(prose(warning, "  "))[2:])
