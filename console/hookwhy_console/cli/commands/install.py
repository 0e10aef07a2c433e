"""`hookwhy install`."""

from collections.abc import Sequence

import click

from hookwhy import agents
from hookwhy.agents.common.installing import Scope, Unrecorded
from hookwhy.attach.install import InstallPlan, plan_install
from hookwhy.attach.status import inspect
from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.privacy.mask import Masker
from hookwhy.util.files import current_folder
from hookwhy.util.text import count, one_line
from hookwhy_console.cli.changes import describe, say, show_diffs, warn
from hookwhy_console.cli.common import confirm

_LISTED = 5


@click.command("install", epilog=f"AGENT is one of: {', '.join(agents.names())}")
@click.argument("agent", type=click.Choice(agents.names()), metavar="AGENT")
@click.option("--user", is_flag=True, help="Edit your user settings, to record every project.")
@click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.option("--tracked", is_flag=True, help="Edit a settings file even if git tracks it.")
@click.option("--witness-only", is_flag=True, help="Record events only, and change no existing hook.")
def command(agent: str, user: bool, dry_run: bool, yes: bool, tracked: bool, witness_only: bool) -> None:
    """Add hookwhy to an agent's settings for this project.

    Shows the changes to the agent's settings and asks first. Run it again to pick up new hooks, or after
    upgrading hookwhy. `hookwhy uninstall` puts the settings back as they were.

    \b
    Examples:
      hookwhy install claude
      hookwhy install gemini --user --dry-run
      hookwhy install codex --witness-only
    """
    home, project, scope = Home.locate(), current_folder(), Scope.USER if user else Scope.PROJECT
    plan = plan_install(agent, home, project, scope, witness_only=witness_only, tracked=tracked)
    masker = Masker(load_config(home).patterns)
    show_diffs(plan.changes, masker, in_full=dry_run)
    _show_unrecorded(plan.unrecorded, masker)
    warn(plan.warnings)
    if dry_run:
        say("Dry run: nothing was changed." if plan.changes else "Dry run: no settings need changing.")
    elif plan.receipt.installer.has_launcher:
        if plan.changes and not yes:
            confirm(f"Change {count(len(plan.changes), 'file')}?", "Nothing was changed.")
        plan.apply()
        _report(plan, home, project, masker)
    if plan.instructions:
        click.echo(plan.instructions)


def _show_unrecorded(unrecorded: Sequence[Unrecorded], masker: Masker) -> None:
    for why in dict.fromkeys(left.why for left in unrecorded):
        hooks = [left.hook for left in unrecorded if left.why == why]
        say(f"{count(len(hooks), 'hook')} left unrecorded ({why}):")
        for hook in hooks[:_LISTED]:
            where = f"{hook.file}:{hook.line}" if hook.line else hook.file
            say(f"{hook.event}  {one_line(masker.mask(hook.command)[0], 40)}  {where}", "    ")
        if len(hooks) > _LISTED:
            say(f"and {len(hooks) - _LISTED} more", "    ")


def _report(plan: InstallPlan, home: Home, project: str, masker: Masker) -> None:
    what = describe(plan.receipt)
    if plan.changes:
        say(f"Attached to {what}. Start a new session, and run `hookwhy` to watch it.")
        say(f"To undo this: {plan.receipt.command('uninstall')}")
    elif plan.receipt.files:
        repair = "Nothing to change." if plan.launcher_is_current else "Its launcher is repaired."
        say(f"Already attached to {what}. {repair}")
    attachment = inspect(plan.receipt, home, project)
    if attachment.stopped:
        warn([masker.mask(f"Not recording yet: {attachment.stopped.message}. {attachment.stopped.fix}")[0]])
    if not attachment.awaiting_approval:  # which the warnings above have covered
        warn(
            masker.mask(f"{finding.message} {finding.fix}")[0]
            for finding in attachment.findings[bool(attachment.stopped) :]
        )
