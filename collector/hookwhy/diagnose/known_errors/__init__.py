"""The catalogue of well-known error messages, each with its cause and a fix. Hooks and startups share it.

Rows are tried in order, so the specific ones come first. `{name}` in a cause or a fix is the pattern's first group
that matched, and `{file}` is the script that failed. A fix must be safe to follow whatever else is wrong.
"""

from dataclasses import replace

from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.run_codes import SILENT_EXIT
from hookwhy.model.hooks import Severity
from hookwhy.util.classes import dataclass


def _rule(code: str, summary: str) -> Rule:
    return Rule(code, Severity.ERROR, "run and startup", summary)


MODULE_SYSTEM = _rule("wrong-module-system", "Node loaded a CommonJS script as an ES module, or the reverse.")
VERSION = _rule("interpreter-version", "The interpreter is too old or too new for the script, or is not installed.")
INTERPRETER = _rule("wrong-interpreter", "A shell runs JavaScript or Python, or Node runs a script for Bun or Deno.")
NEEDS_BASH = _rule("needs-bash", "Bash syntax is run by a shell that lacks it, such as a `/bin/sh` that is dash.")
NO_TERMINAL = _rule("no-terminal", "It uses a terminal, or opens its output by name, and has neither.")
NO_VARIABLE = _rule("missing-variable", "It needs an environment variable that is not set.")
BAD_SETTING = _rule("bad-setting", "A program rejected one of its own settings, from a variable or a file.")
OTHER_SYSTEM = _rule("other-system", "A program or an option is made for another operating system or processor.")
SYNTAX = _rule("syntax-error", "The script, a jq filter in it, or the JSON that it reads does not parse.")
UNAVAILABLE = _rule(
    "resource-unavailable", "It could not use the network, a file, another program or a git repository."
)
ARGUMENTS = _rule("bad-argument", "A program rejected its command line, or that was too long.")
WRONG_INPUT = Rule(
    "input-not-there",
    Severity.WARNING,
    "command",
    "The hook reads what this agent does not give it: a variable, a field of the payload, or stdin.",
)


@dataclass(frozen=True)
class KnownError:
    rule: Rule
    pattern: str
    cause: str  # a clause
    fix: str
    language: str | None = None  # whose interpreter is worth naming: python, node or sh
    needs: str | None = None  # the row does not apply from this version of that interpreter on
    given: str = ""  # a pattern that the output or the program's code must have too
    name: str = ""  # what stood for `{name}`, once the row has matched


BASH_ERROR = r"^\S[^\n]*?: line \d+: "
NO_PYTHON_MODULE = r"No module named '?"
ANY_PYTHON_MODULE = NO_PYTHON_MODULE + r"([\w.]+)"
NO_NODE_MODULE = r"""Cannot find (?:module|package) ['"]"""

STRICT_EXIT = KnownError(
    SILENT_EXIT,
    "",  # it prints nothing, so the script's text is the evidence
    "under `set -e` the first command that fails ends the script, as a `grep` that finds nothing does",
    "Add `|| true` to a command that may find nothing, but not to a check. A trace shows the command that it ended at.",
)
LAST_TEST = replace(
    STRICT_EXIT,
    cause="a script ends with the status of its last command, here a test that was false",
    fix="End the script with `exit 0`. This run was not a refusal.",
)
LAST_TEST_OR_STRICT = replace(
    STRICT_EXIT,
    cause="it ends with a test, whose status becomes its own, or else `set -e` ended it at an earlier command",
    fix="End the script with `exit 0`. If it still fails, a trace shows the command that it ended at.",
)
BROKEN_PIPE = replace(
    STRICT_EXIT,
    cause="a reader such as `head` or `grep -q` left a pipe early, and `pipefail` counts the writer's SIGPIPE",
    fix="Keep the writer's output in a variable, and give it to the reader with `<<<`. This run was not a refusal.",
)
