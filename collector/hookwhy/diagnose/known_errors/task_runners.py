"""Errors of task runners, build tools and checkers that stop before they have run or checked anything.

None of these is a report on the work, so they count even in a hook that passes its check's output on.
"""

from hookwhy.diagnose.known_errors import ARGUMENTS, BAD_SETTING, UNAVAILABLE, KnownError
from hookwhy.diagnose.rules.startup_codes import MISSING_MODULE

_PNPM = r"^\W?ERR_PNPM_\w+\s+"
_CHANGE_FOLDER = "Change to the right folder first, and skip that step where there is none."
ROWS = (
    KnownError(
        ARGUMENTS,
        rf"""(?:^npm (?:ERR!|error) |{_PNPM})[Mm]issing script: "?([^"\n]+)|^error: Script not found "(.+)\"""",
        "the package.json where it ran has no script `{name}`",
        "Add that script, or change to the right package's folder first.",
    ),
    KnownError(
        ARGUMENTS,
        rf'(?:^error |{_PNPM})Command "(.+)" not found',
        "the package where it ran has no script or installed program `{name}`",
        "Install the project's dependencies, add that script, or change to the right package's folder first.",
    ),
    KnownError(
        ARGUMENTS,
        r"^error: [Jj]ustfile does not contain recipe `(.+?)`|^Task not found: (\S+)$",
        "the project where it ran has no task `{name}`",
        "Add that task, or change to the right folder first.",
        given=r"[Jj]ustfile|\bdeno task\b",
    ),
    KnownError(
        UNAVAILABLE,
        r"^make: \*\*\* No (?:rule to make target '[\w-]+'\.|targets)",
        "it runs make in a folder that has no Makefile, or none with that target",
        "Change to the right folder first, and skip that step where the target is missing.",
    ),
    KnownError(
        UNAVAILABLE,
        r"^npm (?:ERR!|error) enoent .*package\.json",
        "it runs npm in a folder that has no package.json",
        "Change to the package's folder first, and skip that step where there is none.",
    ),
    KnownError(
        UNAVAILABLE,
        r"error: could not find `(Cargo\.toml)` in|^Could not locate (Gemfile)|^error: [Nn]o (justfile) found"
        rf"|^Poetry could not find a (pyproject\.toml)|(?:{_PNPM}No|^error Couldn't find a) (package\.json)"
        r"|^=+> (\S+\.yaml) is not a file",
        "it runs a tool that needs a `{name}`, in a folder that has none",
        _CHANGE_FOLDER,
    ),
    KnownError(
        UNAVAILABLE,
        r"^pattern \S+ directory prefix \S+ does not contain main module|^go: (?:go\.mod file not|cannot find main)",
        "it runs Go in a folder that has no `go.mod`",
        _CHANGE_FOLDER,
    ),
    KnownError(
        UNAVAILABLE,
        r"^tsc: The TypeScript Compiler - Version",
        "tsc printed its help, as it does in a folder that has no `tsconfig.json`",
        _CHANGE_FOLDER,
    ),
    KnownError(
        ARGUMENTS,
        r"^ERROR: file or directory not found: (.+)",
        "it gives pytest `{name}`, which is not there",
        "Correct the path, or skip that step where it is missing.",
    ),
    KnownError(
        MISSING_MODULE,
        # The script's command is printed first.
        r"^[>$] (?:.{0,200} )?([\w.-]+)(?: .*)?\n(?:.*\n){0,8}?\S*sh: (?:line )?(?:1: )?\1: (?:command )?not found"
        r"|^bundler: command not found: (\S+)|Could not find gem '([\w-]+)|^Command not found: (\S+)$",
        "the project's task needs `{name}`, which is not installed",
        "Install the project's dependencies, which a fresh clone or worktree lacks. If `{name}` is not one of them, "
        "add it, or put it on the PATH.",
        given=r"sh: |bundle|gem '|poetry",
    ),
    KnownError(
        UNAVAILABLE,
        r"^make(?:\[\d+\])?: (\S+): (?:No such file or directory|Command not found)\n.*\] Error 127"
        r"|^error: no such command: `(.+)`",
        "make or cargo cannot find the command `{name}`",
        "Install it, or correct its name.",
    ),
    KnownError(
        BAD_SETTING,
        r"^(\S*[Mm]akefile:\d+: \*\*\* missing separator.*)\.  Stop|^● Validation Error:\s+(.+?)\.?$"
        r"|^An error has occurred: InvalidConfigError: \n(?:==> .*\n)*=+> (.+)"
        r"|^  × (.+?)\.?$(?=(?s:.*)Biome exited because the configuration)",
        "a tool that it runs stops at its own settings ({name})",
        "Correct those settings. They may be written for another version of that tool.",
    ),
)
