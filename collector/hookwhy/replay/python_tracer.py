"""Copied to `sitecustomize.py` for a traced run, so it runs in the hook's own Python, which may be any from 2.7 on.

It imports only what Python has loaded or built in, since a file beside the hook may have the name of any other module.
A Python that ignores PYTHONPATH is given this file as its script, with the real one as the first argument.
"""

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType, TracebackType  # noqa: F401
    from typing import Any  # noqa: F401

_LOG = 198  # far from the descriptors that the hook may close and use again
# The instruction at which a module ends, unless an exception ends it.
_RETURN = bytearray(compile("pass", "", "exec").co_code)[-2 if sys.version_info >= (3, 6) else -1]


def start():  # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != here]
    for_children = os.path.join(here, "")
    given = os.environ.pop("PYTHONPATH", "").split(os.pathsep)
    rest = [entry for entry in given if entry not in (here, for_children)]
    if any(rest):
        os.environ["PYTHONPATH"] = os.pathsep.join(rest)
    os.putenv("PYTHONPATH", os.pathsep.join([for_children] + rest))  # noqa: RUF005  # which `os.environ` does not show
    nameless = () if for_children in given else ("<string>", "<stdin>")  # a child's text is in none of the files
    depth = str(int(os.environ.pop("_hookwhy_depth", "0")) + 1)
    os.putenv("_hookwhy_depth", depth)
    opened = os.open(os.path.join(here, "log"), os.O_WRONLY | os.O_APPEND)
    os.dup2(opened, _LOG)
    os.close(opened)
    with open(os.path.join(here, "folders"), "rb") as listed:
        folders = tuple(getattr(os, "fsdecode", str)(listed.read()).split("\0"))
    starts = {}  # type: dict[str, bytes]  # of the records of each file; empty for one that is not traced
    inline = set()  # type: set[CodeType]  # of `-c` or stdin, whose file name generated code has too
    logging = [os.getpid()]  # emptied at the end
    exited = []  # type: list[tuple[str, int]]  # the `sys.exit` that is ending the program

    def record_start(file):  # type: (str) -> bytes
        path = file if file in ("<string>", "<stdin>") else os.path.abspath(file)
        is_own = path.startswith(folders) and not any(each in path for each in ("<", "-packages/", "/lib/python"))
        text = "\x1e@\x1f" + depth + " 0 0 .\x1e" + path + "\x1f" if is_own or path in nameless else ""
        return text if isinstance(text, bytes) else os.fsencode(text)

    def is_traced(code):  # type: (CodeType) -> bool
        return bool(starts.get(code.co_filename)) and (code in inline or not code.co_filename.startswith("<"))

    def log(file, line):  # type: (str, int) -> None
        if logging and logging[0] in (os.getpid(), os.getppid()):  # not a fork that has outlived the hook
            try:
                os.write(_LOG, starts[file] + str(line).encode() + b"\x1f")
            except OSError:  # the hook has closed the descriptor
                del logging[:]

    def on_line(frame, event, value):  # type: (FrameType, str, Any) -> object
        code = frame.f_code
        if event == "line" and frame.f_lineno:
            log(code.co_filename, frame.f_lineno)
        elif code.co_name == "<module>" and frame.f_globals.get("__name__") == "__main__":
            if event == "exception" and issubclass(value[0], SystemExit):
                exited[:] = origin(value[2])
            elif event == "return" and bytearray(code.co_code)[frame.f_lasti] == _RETURN:
                del exited[:]
        return on_line

    def origin(below):  # type: (TracebackType | None) -> list[tuple[str, int]]
        """The last traced line in a traceback, if it has one."""
        places = []  # type: list[tuple[str, int]]
        while below:
            places += [(below.tb_frame.f_code.co_filename, below.tb_lineno)] * is_traced(below.tb_frame.f_code)
            below = below.tb_next
        return places[-1:]

    def on_exit():  # type: () -> None
        """Log the line that ended the program again, after the clean-up and the threads that came later."""
        for file, line in origin(getattr(sys, "last_traceback", None)) or exited:
            log(file, line)
        del logging[:]

    def add_inline(code):  # type: (CodeType) -> None
        inline.add(code)
        for each in code.co_consts:
            if isinstance(each, type(code)):
                add_inline(each)

    def hand_on(arguments):  # type: (dict[str, Any]) -> None
        """Add this file's folder to an environment that the hook has made for a child."""
        env = arguments.get("env")
        if isinstance(env, (dict, type(os.environ))) and isinstance(env.get("PYTHONPATH", ""), str):
            arguments["env"] = dict(
                env, PYTHONPATH=os.pathsep.join(filter(None, (for_children, env.get("PYTHONPATH"))))
            )

    def on_audit(event, given):  # type: (str, Any) -> None
        """Log the folder and the words of each program that the hook starts, since that may leave no lines."""
        if event not in ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.system"):
            return
        try:
            words = ["sh", "-c", given[0]] if event == "os.system" else given[1]
            if isinstance(words, (list, tuple)):
                parts = [os.path.abspath((event == "subprocess.Popen" and given[2]) or ".")] + list(words)  # noqa: RUF005
                os.write(_LOG, b"\x1estarted\x1f" + b"\0".join(os.fsencode(each)[:4000] for each in parts[:20]))
        except Exception:  # an error here would stop the call
            return

    def on_call(frame, _event, _value):  # type: (FrameType, str, object) -> object
        code = frame.f_code
        if code.co_filename not in starts:
            try:
                starts[code.co_filename] = record_start(code.co_filename)
            except Exception:  # the folder is gone, or Python is shutting down
                return None
        if code.co_name == "start" and frame.f_globals.get("__name__") == "threading":
            frame.f_globals["settrace"](on_call)
        if code.co_name == "_execute_child" and frame.f_globals.get("__name__") == "subprocess":
            hand_on(frame.f_locals)
        if not starts[code.co_filename]:
            return None
        if code.co_filename.startswith("<") and frame.f_back is None:
            add_inline(code)
        return on_line if is_traced(code) else None

    own = sys.modules.pop(__name__)
    try:
        if __name__ == "sitecustomize":
            __import__("sitecustomize")  # the one that this file hides
    except ImportError:
        sys.modules["sitecustomize"] = own
    start.module = own  # type: ignore[attr-defined]  # Python 2 empties a module that nothing holds
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(on_audit)
    atexit.register(on_exit)  # the first, so it runs last
    sys.settrace(on_call)  # type: ignore[arg-type]


def run_script():  # type: () -> None
    del sys.argv[0]
    path = os.path.join(os.getcwd(), sys.argv[0]) if sys.version_info >= (3, 9) else sys.argv[0]
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        sys.path[0] = os.path.dirname(os.path.realpath(path))
    main = type(sys)("__main__")
    vars(main).update({name: value for name, value in globals().items() if name[:2] == "__"})
    main.__file__, main.__doc__ = path, None
    start()
    sys.modules["__main__"] = main
    try:
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec")
        exec(code, vars(main))
    except BaseException:
        report = sys.excepthook

        def without_this_file(kind, error, below):  # type: (Any, Any, Any) -> None
            while below and below.tb_frame.f_globals is globals():
                below = error.__traceback__ = below.tb_next
            report(kind, error, below)

        sys.excepthook = without_this_file
        raise


if __name__ == "sitecustomize":
    start()
elif __name__ == "__main__":
    run_script()
