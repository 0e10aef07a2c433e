"""The `hookwhy` executable."""

import atexit
import gc
import os
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("hookwhy needs Linux or macOS. On Windows, install and run it, and your agent, inside WSL.")
    gc.set_threshold(50_000)  # at the default, a tenth of a start is spent looking for garbage among new modules
    arguments = sys.argv[1:]
    if arguments[:1] == ["wrap"]:
        # `wrap` runs in front of a hook, where importing click would cost time and a usage error would block the call.
        from hookwhy_console.cli.wrapping import wrap

        wrap(arguments[1:])
    if sys.getfilesystemencoding() == "ascii":
        # Paths, arguments and variables are UTF-8 to the agents. Python takes that encoding only as it starts, and
        # an option, unlike PYTHONUTF8, does not reach the hooks.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    endings: list[SystemExit] = []
    atexit.register(_skip_teardown, endings)  # before any import, so that it runs after every other handler
    from hookwhy_console.cli.entry import run

    try:
        run(arguments)
    except SystemExit as ending:
        endings.append(ending)
        raise


def _skip_teardown(endings: list[SystemExit]) -> None:
    """Interpreter teardown is a tenth of a short command's time."""
    if endings and isinstance(status := endings[0].code, int) and sys.stdout and sys.stderr:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except (OSError, ValueError):
            return  # the interpreter reports it
        os._exit(status)


if __name__ == "__main__":
    main()
