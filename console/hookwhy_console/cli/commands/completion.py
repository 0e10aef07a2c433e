"""`hookwhy completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def command(ctx: click.Context, shell: str) -> None:
    """Print a script that completes commands, options and filters.

    \b
    Examples:
      eval "$(hookwhy completion bash)"     in ~/.bashrc
      eval "$(hookwhy completion zsh)"      in ~/.zshrc
      hookwhy completion fish | source      in config.fish
    """
    click.echo(_SHELLS[shell](ctx.find_root().command, {}, "hookwhy", "_HOOKWHY_COMPLETE").source())
