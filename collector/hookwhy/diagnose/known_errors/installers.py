"""Errors of npm, npx, pip and uv, before the program that they are to install or start has run."""

from hookwhy.diagnose.known_errors import BAD_SETTING, UNAVAILABLE, VERSION, KnownError
from hookwhy.diagnose.rules.startup_codes import MISSING_MODULE

_NPM = r"^npm (?:ERR!|error) "
_OUTSIDE = (
    "If the package is not one of the project's, give npx `--prefix` and a folder with no package.json, such as your "
    "home, as its first options. Otherwise use the project's own package manager, or correct that key."
)
ROWS = (
    KnownError(
        VERSION,
        r"(?:requires|does not satisfy)\s+Python ?(>=[\d.]*\d)",
        "a package needs Python `{name}`, and uv chose an older one",
        "Give uv `--python` and `{name}` as its first options, with quotes around the second in a shell.",
        given=r"No solution found when resolving (?:script|tool|`--with`) dependencies",
    ),
    KnownError(
        MISSING_MODULE,
        r"^npm (?:ERR!|error) could not determine executable to run",
        "npx found the package, and it names no program to run, or several",
        "Check the package's name and version. Choose among several programs with `npx -p PACKAGE PROGRAM`.",
    ),
    KnownError(
        MISSING_MODULE,
        r"your project's requirements are unsatisfiable|Failed to (?:build `\S+ @ file://|parse: `\S*pyproject\.toml)",
        "uv first installs the project of the folder where it runs, and that failed",
        "If the script does not need that project, write `uv run --no-project`. If it does, get `uv sync` to work.",
    ),
    KnownError(
        MISSING_MODULE,
        r"No solution found when resolving (?:script|tool|`--with`) dependencies",
        "uv cannot find the packages that it asks for, in versions that fit together",
        "Check the names and versions that uv's message gives, and that uv can reach its index.",
    ),
    KnownError(
        MISSING_MODULE,
        r"^error: externally-managed-environment",
        "it runs pip on the system's own Python, which refuses to install packages",
        "Install them in a virtual environment, and run the script with that environment's Python.",
    ),
    KnownError(
        MISSING_MODULE,
        r"^npm (?:ERR!|error) (?:code E404|Invalid package name|npx canceled due to missing)",
        "npx could not find the package to run",
        "Check the package's name, and install it in the project.",
    ),
    KnownError(
        UNAVAILABLE,
        _NPM + r"code (E401|ENEEDAUTH)\b",
        "npm's registry wants a sign-in, or rejects the token that npm has (`{name}`)",
        "Run `npm login`, or renew the token in .npmrc. `npm config get registry` there shows which registry it is.",
    ),
    KnownError(
        BAD_SETTING,
        _NPM + r"code EBADDEVENGINES\b",
        'npm first reads the package.json of the folder where it runs, and stops at its "devEngines"',
        _OUTSIDE,
    ),
    KnownError(
        BAD_SETTING,
        _NPM + r"code EOVERRIDE\b",
        'npm first reads the package.json of the folder where it runs, and stops at its "overrides"',
        _OUTSIDE,
    ),
    KnownError(
        MISSING_MODULE,
        _NPM + r"notarget No matching version found for (\S+)\.$",
        "npm's registry has no `{name}`",
        "Ask for a version that `npm view PACKAGE versions` lists.",
    ),
)
