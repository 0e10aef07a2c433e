"""`hookwhy export`, and the report that `hookwhy run --report` writes."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.store.database import read_transaction
from hookwhy.util.errors import HookwhyError
from hookwhy_console.cli.common import FilterCommand, filter_argument, reading, say


@click.command(cls=FilterCommand)
@filter_argument("[ID|FILTER]")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, readable=False, path_type=Path),
    help="Write here, in the format that the name implies: .md, .jsonl or .zip.",
)
@click.option("--format", type=click.Choice(["markdown", "jsonl", "bundle", "otlp"]), help="The default is markdown.")
@click.option("--include-bodies", is_flag=True, help="Keep prompts, responses, file contents and tool output.")
@click.option("--follow", is_flag=True, help="With otlp: keep sending records as they arrive.")
@click.option("--resend", is_flag=True, help="With otlp: start from the beginning, not from where it last stopped.")
def command(
    words: tuple[str, ...], output: Path | None, format: str | None, include_bodies: bool, follow: bool, resend: bool
) -> None:
    """Write a bug report, with secrets masked and prompts left out.

    Secrets are always masked. Prompts, responses, file contents and tool output become lengths unless you ask for
    them. With no filter, it takes the session or startup that `why` would show, or else the latest.

    `--format otlp` sends sessions as traces to the back end that OTEL_EXPORTER_OTLP_ENDPOINT names: with no filter,
    everything that it has not sent there yet.

    \b
    Examples:
      hookwhy export                        Markdown for a GitHub issue
      hookwhy export 9444 -o report.zip     a bundle, for `hookwhy open`
      hookwhy export effect:blocked since:7d -o blocks.jsonl
      hookwhy export --format otlp --follow
    """
    home = Home.locate()
    if format == "otlp":
        if output:
            raise click.UsageError("otlp is sent to OTEL_EXPORTER_OTLP_ENDPOINT, not written to a file")
        _send(home, words, include_bodies, follow, resend)
    elif follow or resend:
        raise click.UsageError(f"--{'follow' if follow else 'resend'} needs --format otlp")
    else:
        write_report(home, words, None if str(output) == "-" else output, format, include_bodies)


def write_report(
    home: Home, words: Sequence[str], path: Path | None, name: str | None = None, bodies: bool = False
) -> None:
    from hookwhy.export.files import Format, format_of, write_file, write_stream
    from hookwhy.export.report import build_report

    format = Format(name) if name else format_of(path) if path else Format.MARKDOWN
    if format is Format.BUNDLE and not path and sys.stdout.isatty():
        raise click.UsageError("a bundle is a zip file: name it with -o report.zip")
    with reading(home) as db, read_transaction(db):
        report = build_report(db, load_config(home), words, bodies)
        if path:
            say(write_file(report, path, format))
        else:
            write_stream(report, sys.stdout.buffer, format)
            sys.stdout.buffer.flush()
            say(report.summary())


def _send(home: Home, words: tuple[str, ...], include_bodies: bool, follow: bool, resend: bool) -> None:
    try:
        from hookwhy.export.otlp import send
    except ModuleNotFoundError as error:
        raise HookwhyError(
            f"--format otlp needs the `otlp` extra ({error.name} is missing): install hookwhy[otlp] as you did hookwhy"
        ) from error
    send(home, words, say, include_bodies=include_bodies, follow=follow, resend=resend)
