"""`python -I enter.py MODULE ARG... [-- COMMAND...]`: how hookwhy starts one of its own modules in a new process.

`-I` keeps a hook's environment and working folder out of Python. It also hides a package that was installed with
`pip install --user` or `--target`, so the package is found from where this file is. If the module is not there to be
run, COMMAND runs in its place.
"""

import importlib.util
import os
import runpy
import signal
import sys


def _find_package() -> None:
    root = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    if root not in sys.path:  # as a user's packages do, it goes after the standard library and before the system's
        sites = [index for index, folder in enumerate(sys.path) if folder.endswith("-packages")]
        sys.path.insert(min(sites, default=len(sys.path)), root)


def _is_there(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except Exception:
        return False


def main(module: str, arguments: list[str]) -> None:
    _find_package()
    if "--" in arguments and not _is_there(module):
        command = arguments[arguments.index("--") + 1 :]
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
