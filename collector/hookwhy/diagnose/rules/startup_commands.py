"""Causes in a startup's command: a program that cannot be run, or that rejects its arguments."""

import errno
import os
import re
import shlex

from hookwhy.diagnose.known_errors import ARGUMENTS
from hookwhy.diagnose.known_errors.lookup import GOT_OVER
from hookwhy.diagnose.rules import startup_codes as codes
from hookwhy.diagnose.rules.startup_wording import StartupCause, who
from hookwhy.model.startup import StartupReport, Target, ending
from hookwhy.util.text import one_line

SPLIT_COMMAND = 'Give the program its own string, and put each of its arguments in "args", or after it in a list.'
_SHELL_COMPLAINT = re.compile(r"((?:[^:]|://)+): (?:command )?(not found|No such file or directory|Permission denied)$")
_BAD_ARGUMENT = re.compile(
    r"(?:unrecognized|unknown|unexpected|invalid|illegal|no such|bad) (?:option|argument|flag|command|choice)"
    r"(?P<given>.*)|arguments are required|missing (?:required )?(?:argument|option)|flag provided but not defined"
    r"|error: argument -|Invalid value for '|required option '",
    re.IGNORECASE,
)
_REJECTS = re.compile(r"\b(?:unrecognized|unknown|invalid|unsupported)\b", re.IGNORECASE)
# A line that names a program and its arguments, and then nothing but headings and indented lines.
_ONLY_USAGE = re.compile(r"(?i)(usage: +[\w./@-]+ [^\n]*[<\[][^\n]*)(?:\n(?:[ \t][^\n]*|[\w ]+:|))*")


def never_started(d: StartupReport) -> StartupCause | None:
    if d.errno is None or d.fatal_issue:
        return None
    path, missing = d.errno_path or d.name, d.errno in (errno.ENOENT, errno.ENOTDIR)
    why = f"{errno.errorcode.get(d.errno, 'error')}, errno {d.errno}"
    start = f"{who(d)} never started:"
    if d.command[:1] == ("",):
        message = f"{start} the name of its program is empty ({why})."
        return codes.PROGRAM_NOT_FOUND, message, "Check for a variable that is not set."
    if path == d.cwd != d.program:
        if missing:
            message = f"{start} its working folder {path} does not exist ({why})."
            return codes.FOLDER_NOT_FOUND, message, "Create the folder, or start it in another."
        message = f"{start} it may not enter its working folder {path} ({why})."
        return codes.FOLDER_NOT_PERMITTED, message, "Give this user the `x` permission on it, or start it in another."
    if d.program and path != d.program:
        if path.endswith("\r"):
            message = f"{start} the #! line of {d.program} has a Windows line ending ({why})."
            return codes.INTERPRETER_NOT_FOUND, message, f"Convert it: dos2unix {shlex.quote(d.program)}"
        message = f"{start} {d.program} asks for the interpreter {path}, which cannot be run ({why})."
        return (
            codes.INTERPRETER_NOT_FOUND,
            message,
            "Correct its #! line, or rebuild the environment that it belongs to.",
        )
    if missing and d.program:
        message = f"{start} {path} is there, but the loader that it was built for is not ({why})."
        return codes.SPAWN_FAILED, message, "Use a build made for this system."
    if missing:
        where = "does not exist" if "/" in path else "is not on PATH"
        message = f"{start} the program {path} {where} ({why}{f'; working folder {d.cwd}' if d.cwd else ''})."
        if d.config_file and " " in path and "/" not in path.split(" ")[0]:
            return codes.PROGRAM_NOT_FOUND, message, SPLIT_COMMAND
        return codes.PROGRAM_NOT_FOUND, message, "Check the spelling, install it, or give its full path."
    if d.errno == errno.EISDIR:
        return codes.SPAWN_FAILED, f"{start} {path} is a folder ({why}).", "Name the program that is in it."
    if d.errno in (errno.EACCES, errno.EPERM):
        fix = f"If it is the right file, make it executable: chmod +x {shlex.quote(path)}"
        return codes.PROGRAM_NOT_PERMITTED, f"{start} {path} may not be executed ({why}).", fix
    fix = "Check that it is a program for this system, and that the machine has not reached its limit on processes."
    return codes.SPAWN_FAILED, f"{start} {path} could not be run: {os.strerror(d.errno)} ({why}).", fix


def shell_complaint(d: StartupReport) -> StartupCause | None:
    if d.exitcode not in (126, 127) or not (found := _SHELL_COMPLAINT.search(d.message or "")):
        return None
    start, name = f"{who(d)} {ending(d.exitcode)}:", found[1].strip(" '‘’")
    if name.endswith(("\\r", "\r")):
        fix = "Save the script with LF endings, as `dos2unix` does."
        return codes.INTERPRETER_NOT_FOUND, f"{start} a script's #! line has a Windows line ending.", fix
    if found[2] == "Permission denied":
        fix = f"If it is the right file, make it executable: chmod +x {shlex.quote(name)}"
        return codes.PROGRAM_NOT_PERMITTED, f"{start} {name} may not be executed (EACCES, errno {errno.EACCES}).", fix
    message = f"{start} the program {name} was not found (ENOENT, errno {errno.ENOENT})."
    return codes.PROGRAM_NOT_FOUND, message, "Install it or give its full path; its PATH may not be your shell's."


def _is_about_arguments(line: str, d: StartupReport) -> bool:
    """The same words come from a system call, a database and a settings file."""
    if not (found := _BAD_ARGUMENT.search(line)) or GOT_OVER.search(line):
        return False
    if found["given"] is None or re.search(r"""(?:^|[\s'"`‘])--?[\w ]""", line):
        return True
    words = {part for word in d.command[1:] for part in word.lstrip("-").split("=")}
    return not words.isdisjoint(re.findall(r"[\w./-]*\w", found["given"])) or "usage:" in (d.stderr_tail or "").lower()


def bad_argument(d: StartupReport) -> StartupCause | None:
    lines = f"{d.message or ''}\n{d.stderr_tail or ''}".split("\n")
    # An error in the program's own words counts if it names one of its flags, or ends with its last argument.
    given = {word.partition("=")[0] for word in d.command[1:] if word.startswith("--")} | set(d.command[2:][-1:])
    last_words = {word.strip("'\"`.,:") for word in lines[0].split()[-1:] + re.findall(r"--[\w-]+", lines[0])}
    own = lines[0] if _REJECTS.search(lines[0]) and given & last_words - {"", "--"} and d.exitcode else None
    if d.target_type == Target.AGENT or d.handshakes or d.traceback_tail:
        return None
    where = "in its entry" if d.config_file else "on its command line"
    if not (line := next((each for each in lines if _is_about_arguments(each, d)), own)):
        if not (d.exitcode and (usage := _ONLY_USAGE.fullmatch(d.stderr_tail or d.stdout_tail or ""))):
            return None
        message = f"{who(d)} printed only its usage, so an argument is probably missing: {one_line(usage[1], 300)}."
        return ARGUMENTS, message, f"Give it those arguments {where}."
    return (
        ARGUMENTS,
        f"{who(d)} rejected its arguments: {one_line(line, 300).rstrip('.')}{'' if line.endswith('?') else '.'}",
        f"Correct them {where}; its --help lists them.",
    )
