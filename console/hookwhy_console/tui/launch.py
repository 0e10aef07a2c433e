"""Opening the console."""

from pathlib import Path

from hookwhy.errors import HookwhyError
from hookwhy.home import Home
from hookwhy_console.tui.app import Console
from hookwhy_console.tui.workspace import Workspace


def open_console(
    home: Home, *, database: Path | None = None, read_only: bool = False, banner: str | None = None
) -> None:
    """Returns when the user quits. `read_only` is for someone else's records, and `banner` stays on the screen."""
    console = Console(Workspace(home, database=database, read_only=read_only, banner=banner))
    console.run()
    if console.crashed:
        raise HookwhyError(console.crashed)
