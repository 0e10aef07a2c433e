"""The command group: find commands, and list them in the help."""

from importlib import import_module
from keyword import iskeyword

import click

from hookwhy.config.home import Home
from hookwhy.version import __version__
from hookwhy_console.cli import commands

SECTIONS = {
    "Record": ("demo", "run", "install", "uninstall", "wrap", "import"),
    "Inspect": ("why", "diff", "sessions", "events", "log", "startups", "hooks", "doctor", "probe"),
    "Reproduce and share": ("replay", "try", "test", "export", "open"),
    "Maintain": ("status", "prune", "collect", "completion", "skill"),
}


class Commands(click.Group):
    """Imports a command only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}{'_' * iskeyword(cmd_name)}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and args[0] not in self.list_commands(ctx):
            from difflib import get_close_matches

            close = get_close_matches(args[0], [*self.list_commands(ctx), "--help", "--version"], 1)
            ctx.fail(f"No such command {args[0]!r}." + (f" Did you mean {close[0]!r}?" if close else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            found = [(name, command) for name in names if (command := self.get_command(ctx, name))]
            with formatter.section(title):
                formatter.write_dl([(f"{name:10}", command.get_short_help_str(66)) for name, command in found])


@click.group(cls=Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="hookwhy %(version)s")
@click.pass_context
def cli(ctx: click.Context) -> None:
    """See what your coding agent's hooks did, and why.

    With no command, opens the console.

    \b
    Examples:
      hookwhy run -- claude     record a session...
      hookwhy                   ...and watch it from another terminal
      hookwhy why               explain the latest block or failure
    """
    if not ctx.invoked_subcommand:
        from hookwhy_console.cli.summary import print_summary

        print_summary(Home.locate())
