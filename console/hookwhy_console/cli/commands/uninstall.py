"""`hookwhy uninstall`."""

import shlex

import click

from hookwhy import agents
from hookwhy.agents.common.installing import Scope
from hookwhy.attach.receipts import Receipt
from hookwhy.attach.uninstall import UninstallPlan, find_attachment, find_attachments, plan_uninstall
from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.privacy.mask import Masker
from hookwhy.util.errors import HookwhyError
from hookwhy.util.files import current_folder
from hookwhy.util.text import count
from hookwhy_console.cli.changes import describe, say, show_diffs, warn
from hookwhy_console.cli.common import confirm


@click.command("uninstall")
@click.argument("agent", type=click.Choice(agents.names()), required=False, metavar="[AGENT]")
@click.option("--all", "everything", is_flag=True, help="Remove every attachment, in every project.")
@click.option("--user", is_flag=True, help="Remove what `install --user` added.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def command(agent: str | None, everything: bool, user: bool, yes: bool) -> None:
    """Remove hookwhy from an agent's settings.

    A file that has not changed since the install gets its exact bytes back. From any other, only hookwhy's
    parts are removed. Recorded history is kept.

    \b
    Examples:
      hookwhy uninstall claude
      hookwhy uninstall codex --user
      hookwhy uninstall --all --yes
    """
    if bool(agent) == everything:
        raise click.UsageError("Name one agent, or pass --all.")
    receipts = _chosen(agent, Scope.USER if user else Scope.PROJECT)
    masker = Masker(load_config(Home.locate()).patterns)
    plans: list[UninstallPlan] = []
    errors: list[str] = []
    for receipt in receipts:  # one file that cannot be edited must not keep the others attached
        try:
            plans.append(plan := plan_uninstall(receipt))
        except HookwhyError as error:
            errors.append(str(error))
        else:
            show_diffs(plan.changes, masker)
            warn(plan.warnings)
    if plans and not yes:
        confirm(f"Remove {count(len(plans), 'attachment')}?", "Nothing was changed.")
    for plan in plans:
        try:
            plan.apply()
        except HookwhyError as error:
            errors.append(str(error))
        else:
            say(f"Detached from {describe(plan.receipt)}.")
            if plan.receipt.installer.needs_launcher and plan.receipt.launcher.folder.exists():
                say(f"{plan.receipt.launcher.folder} stays for sessions that are still running. It records nothing.")
    if errors:
        raise HookwhyError("\n".join(errors))


def _chosen(agent: str | None, scope: Scope) -> list[Receipt]:
    project = current_folder()
    if agent and (receipt := find_attachment(agent, project, scope)):
        return [receipt]
    found = find_attachments(project)
    if agent is None and (wanted := [r for r in found if scope is Scope.PROJECT or r.scope is scope]):
        return wanted
    say(f"Nothing to remove: hookwhy is not attached {'for the user' if scope is Scope.USER else 'here'}.")
    for other in found:
        if agent in (None, other.agent):
            there = f"cd {shlex.quote(other.project)} && " * (other.scope is Scope.PROJECT and other.project != project)
            say(f"It is attached to {describe(other)}: {there}{other.command('uninstall')}")
    return []
