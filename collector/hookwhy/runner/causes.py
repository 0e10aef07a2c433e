"""When a startup fails, check this machine for the cause that its error names."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from hookwhy.model.frames import own_frame
from hookwhy.model.startup import StartupIssue, StartupIssueKind, StartupReport, Target
from hookwhy.model.startup_text import without_values
from hookwhy.runner.output import find_crash
from hookwhy.util.files import read_bounded
from hookwhy.util.text import one_line

if TYPE_CHECKING:
    from hookwhy.agents.configured import McpServer

_IN_USE = re.compile(r"EADDRINUSE|address (?:is )?already in use|port \d+ is (?:already )?(?:in use|allocated)", re.I)
_PORT = re.compile(r"(?<!line )(?<!Errno )(?<![\w./-])(\d{2,5})(?![\w/-]|\.\d)")
_SETS_PORT = re.compile(r"(?<![a-z])port|bind|listen|serve|\.run\(", re.I)
_TAKES_FOLDER = re.compile(r"\b(?:chdir|listdir|scandir|iterdir)\b")
_RESPONSE = re.compile(r'^\{\s*"jsonrpc".{0,200}"(?:result|error)":', re.M)
_ABSENT = re.compile(
    r"ENOENT|no such file or directory|(?:file|folder|directory|path)\b.* does not exist"
    r"|cannot access|not a directory|can't cd",
    re.I,
)
_PATH = re.compile(r"""['"]([^'"\n]+)['"]|(?<![\w/:])(/[^\s'",:]+|[\w.-]+/[^\s'",:]+(?=: No such))""")
_CD = re.compile(r"\bcd: (?:can't cd to |(?=.*: No such))([^:]+)")


def find_causes(report: StartupReport, server: "McpServer | None") -> Iterator[StartupIssue]:
    error = f"{report.exception_type or ''} {report.message or ''}"
    output = "\n".join(filter(None, (error, report.stderr_tail, report.stdout_tail)))
    if report.target_type != Target.AGENT:
        yield from _port_holder(report, error, output)
        yield from _split_path(report, output)
        yield from _folder_of_uv(report)
        yield from _missing_folder(report, error if report.exception_type or find_crash(output) else output)
    if report.target_type == Target.MCP_SERVER and not report.handshakes and _RESPONSE.search(report.stderr_tail or ""):
        message, fix = "its response went to stderr", "Write protocol messages on stdout, and flush after each."
        yield StartupIssue(StartupIssueKind.FRAMING, message, fix, certain=True)
    if server:
        yield from _entry_issues(server, output)


def _port_holder(report: StartupReport, error: str, output: str) -> Iterator[StartupIssue]:
    """Some errors do not name the port. It is then sought in the output, the command and the failing script."""
    if not (
        lines := [line for line in (error if report.traceback_tail else output).split("\n") if _IN_USE.search(line)]
    ):
        return
    import psutil

    holders: dict[str, int | None] = {}
    with suppress(psutil.Error, OSError):
        listening = (each for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN)
        holders = {str(each.laddr[1]): each.pid for each in listening if each.laddr}
    named = _PORT.findall(lines[0])
    places = (*_port_lines(report), *report.command, os.environ.get("PORT", ""), output)
    candidates = named or _PORT.findall(" ".join(places))
    port = next((each for each in reversed(candidates) if each in holders), named[-1] if named else None)
    message = f"port {port} is in use" if port else "its port is in use"
    fix = f"Stop what listens there (`lsof -i :{port or 'PORT'}` shows it), or choose another port."
    if pid := holders.get(port or ""):
        with suppress(psutil.Error):
            argv = psutil.Process(pid).cmdline()
            # Another program's arguments may be private, so only its script and flag names are shown.
            script = [word for word in argv[1:2] if os.path.splitext(word)[1][1:].isalpha() and " " not in word]
            script = argv[1:3] if argv[1:2] == ["-m"] and "python" in argv[0].lower() else script
            flags = (word for word in without_values(argv)[1:] if word[:1] == "-" and "=" not in word)
            shown = shlex.join([*argv[:1], *script, *(flag for flag in flags if flag not in script)])
            message += f" by pid {pid}, `{one_line(shown, 120)}`"
            fix = f"Stop that process with `kill {pid}` if it is a leftover, or choose another port."
    yield StartupIssue(StartupIssueKind.PORT_IN_USE, message, fix, certain=True)


def _port_lines(report: StartupReport) -> list[str]:
    """The lines of the failing script that may set a port."""
    if own := own_frame(report.traceback_tail):
        with suppress(OSError, ValueError):
            source = read_bounded(os.path.join(report.cwd or "", own.file), 1 << 18).decode(errors="replace")
            return [line for line in source.split("\n") if _SETS_PORT.search(line)]
    return []


def _split_path(report: StartupReport, output: str) -> Iterator[StartupIssue]:
    """Find a path that was split into several arguments, or that was passed with literal quotes."""
    words, folder = report.command[1:50], report.cwd or ""
    for start, word in enumerate(words):
        if word and word in output and not os.path.lexists(os.path.join(folder, word)):
            joined = (" ".join(words[start:end]).strip("'\"") for end in range(start + 1, start + 6))
            if path := next((each for each in joined if each and os.path.lexists(os.path.join(folder, each))), None):
                message = f"it was given `{one_line(word, 200)}` in place of the path `{one_line(path, 200)}`"
                fix = "Give the whole path as one argument. In a list of arguments, put no quotes inside it."
                yield StartupIssue(StartupIssueKind.MISSING_PATH, message, fix, certain=True)
                return


def _folder_of_uv(report: StartupReport) -> Iterator[StartupIssue]:
    """uv does not say which path it missed when it cannot change to its `--directory`."""
    if report.message != "error: No such file or directory (os error 2)" or not report.cwd:
        return
    words = [part for word in report.command for part in (word.split("=", 1) if word[:2] == "--" else [word])]
    given = next((word for flag, word in pairwise(words) if flag == "--directory"), None)
    if given and not os.path.lexists(os.path.join(report.cwd, given)):
        message = f"the folder `{one_line(given, 200)}`, which it is given with `--directory`, does not exist"
        fix = "Give the full path of the folder that has the program's pyproject.toml."
        yield StartupIssue(StartupIssueKind.MISSING_PATH, message, fix, certain=True)


def _missing_folder(report: StartupReport, text: str) -> Iterator[StartupIssue]:
    if report.errno is not None or report.exitcode in (126, 127) or not report.cwd:
        return
    call = (report.traceback_tail or "").rpartition('File "')[2]  # Python's message does not name the call
    takes_folder = _TAKES_FOLDER.search(call) and not re.search(r"open\(|read_", call)
    for line in filter(_ABSENT.search, (line[:2000] for line in text.split("\n")[-20:])):
        entered = _CD.findall(line)
        for word in entered or (quoted or bare for quoted, bare in _PATH.findall(line)):
            path = os.path.normpath(os.path.join(report.cwd, word))
            is_folder = takes_folder or entered or re.search(r"(?<!file or )directory|folder|chdir|scandir", line, re.I)
            folder = path if is_folder or not os.path.splitext(path)[1] else os.path.dirname(path)
            is_path = "\0" not in word and "://" not in word and (is_folder or "/" in word)
            is_script = word.endswith((".py", ".sh", ".js", ".pl", ".rb"))  # an empty folder would not help
            if is_path and not is_script and not os.path.lexists(path if is_folder else os.path.dirname(path)):
                where = "" if os.path.isabs(word) else f" A relative path starts from {report.cwd}."
                fix = f"Correct the path, or create it: `mkdir -p {shlex.quote(folder)}`.{where}"
                yield StartupIssue(
                    StartupIssueKind.MISSING_PATH, f"the folder {folder} does not exist", fix, certain=True
                )
                return


def _entry_issues(server: "McpServer", output: str) -> Iterator[StartupIssue]:
    """Yield the issues of its entry, as certain where the output confirms them."""
    for issue in server.issues:
        is_quoted = any(word and word in output for word in issue.evidence)
        yield replace(issue, certain=issue.certain or is_quoted, evidence=())
    for name in sorted(server.withheld & set(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", output)))[:3]:
        message = f"{name} is set where the agent runs, but the server does not get it"
        fix = server.how_to_pass.format(name=name)
        yield StartupIssue(StartupIssueKind.WITHHELD, message, fix, server.file, server.line, certain=True)
