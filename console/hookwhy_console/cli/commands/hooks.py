"""`hookwhy hooks`."""

import os
from typing import Any

import click

from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.diagnose.hooks import HookStats, context_of, hook_report
from hookwhy.diagnose.plugin_totals import SORT_KEYS, by_plugin
from hookwhy.diagnose.wording import sentence
from hookwhy.present.hook import HookFields, hook_file
from hookwhy.present.labels import hook_label
from hookwhy.present.words import Tone
from hookwhy.store.database import read_transaction
from hookwhy.store.read.filter import parse_words
from hookwhy.util.text import escape_controls, one_line
from hookwhy_console.cli.common import FilterCommand, filter_argument, print_json, reading, say
from hookwhy_console.cli.render.colour import paint
from hookwhy_console.cli.render.findings import prose
from hookwhy_console.cli.render.table import TextColumn, print_table

_RESULTS = [
    TextColumn(HookFields.runs),
    TextColumn(HookFields.blocks),
    TextColumn(HookFields.failed),
    TextColumn(HookFields.waited),
    TextColumn(HookFields.share, spare=2),
    TextColumn(HookFields.tokens, spare=3),
    TextColumn(HookFields.latency, spare=6),
]
_PLUGIN_COLUMNS = [
    TextColumn(HookFields.agent, spare=4),
    TextColumn(HookFields.plugin, least=14),
    TextColumn(HookFields.version, spare=7),
    TextColumn(HookFields.hooks),
    *_RESULTS,
]
COLUMNS = [
    TextColumn(HookFields.agent, spare=4),
    TextColumn(HookFields.event, least=10),
    TextColumn(HookFields.matcher, least=7, spare=2),
    TextColumn(HookFields.hook, least=14),
    TextColumn(HookFields.matched),
    *_RESULTS,
    TextColumn(HookFields.p50, spare=1),
    TextColumn(HookFields.p95, spare=3),
    TextColumn(HookFields.scope),
    TextColumn(HookFields.file, least=22, spare=5),
]


@click.command(cls=FilterCommand)
@filter_argument()
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@click.option("--by", type=click.Choice(["hook", "plugin"]), default="hook", help="One row for each hook, or plugin.")
@click.option("--sort", type=click.Choice(list(SORT_KEYS)), help="Sort by this, the largest first.")
def command(words: tuple[str, ...], as_json: bool, by: str, sort: str | None) -> None:
    """List the configured hooks, and what each one did and cost.

    Counts this project's records, unless the filter names a session or a project. A hook that never fired comes
    with the reason. WAITED is the time that the agent waited for it, SHARE is that time as a share of the sessions,
    and TOKENS estimates what it added to the model's context.

    \b
    Examples:
      hookwhy hooks
      hookwhy hooks since:1d event:pre_tool
      hookwhy hooks --by plugin --sort tokens
      hookwhy hooks session:9444 --json
    """
    if by == "plugin" and sort in ("p50", "p95"):
        raise click.UsageError(f"only a hook has a {sort}; sort plugins by `waited`")
    wanted, home = parse_words(words), Home.locate()
    is_elsewhere = wanted.asks_for("session", "project")
    with reading(home) as db, read_transaction(db):
        hooks = [] if is_elsewhere else hook_report(db, wanted, context_of(os.getcwd()), load_config(home))
        if not hooks and (hooks := hook_report(db, wanted)) and not is_elsewhere:
            say("there are none in this project; these were recorded in others")
    rows: list[Any] = by_plugin(hooks) if by == "plugin" else list(hooks)
    if sort == "name":
        rows.sort(key=lambda each: SORT_KEYS["name"](each).casefold())
    elif sort:
        rows.sort(key=lambda each: -(SORT_KEYS[sort](each) or 0))
    if as_json:
        for each in rows:
            print_json(each.to_json())
    elif hooks and by == "plugin":
        print_table(_PLUGIN_COLUMNS, rows)
    elif hooks:
        print_table(COLUMNS, rows)
        names_agent = len({hook.agent for hook in hooks}) > 1
        _print_reasons("Off now", [hook for hook in hooks if hook.off_now], names_agent)
        _print_reasons("Never fired", [hook for hook in hooks if hook.never_ran], names_agent)
        _print_reasons("Not seen", [hook for hook in hooks if hook.may_have_run], names_agent)
    else:
        say("no hooks match" if wanted else "no agent has hooks here, and no run has been recorded")


def _print_reasons(title: str, silent: list[HookStats], names_agent: bool) -> None:
    if silent:
        click.echo(f"\n{title}")
    for hook in sorted(silent, key=lambda each: not each.is_problem):
        label = f"{hook.event}  {hook_label(hook.command, hook.project, None, hook.plugin)}"
        name = escape_controls(one_line(f"{hook.agent} " * names_agent + label, 70))
        mark = paint("!", Tone.WARNING) if hook.is_problem or hook.off_now else " "
        click.echo(f"{mark} {name}  {paint(hook_file(hook), Tone.QUIET)}")
        clause = hook.why or hook.off_now or ""
        why = f"{clause}." if clause.startswith("hookwhy") else sentence(clause)
        click.echo("\n".join(prose(why, "    ")))
