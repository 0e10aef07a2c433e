"""Errors of a plugin that runs inside its agent: a wrong export, or a missing part of `(input, output)`."""

from hookwhy.diagnose.known_errors import WRONG_INPUT, KnownError
from hookwhy.diagnose.rules.run_codes import HOOK_FAILED

_UNDEFINED = r"^undefined is not an object \(evaluating '"  # and then the expression, whose last part failed
ROWS = (
    KnownError(
        HOOK_FAILED,
        r"^Plugin export is not a function",
        "one of its exports is not a function",
        "Export only plugin functions from this file, with `export` and not `module.exports`.",
    ),
    KnownError(
        WRONG_INPUT,
        _UNDEFINED + r"output\.args\.(\w+)'",
        "it reads `output.args`, which is there only before the tool runs",
        "After the tool, write `input.args.{name}`.",
    ),
    KnownError(
        WRONG_INPUT,
        _UNDEFINED + r"input\.args\.(\w+)'",
        "it reads `input.args`, which is there only after the tool has run",
        "Before the tool, write `output.args.{name}`.",
    ),
    KnownError(
        WRONG_INPUT,
        _UNDEFINED + r"(?:in|out)put\.args\.(\w+)\.\w+'",
        "it reads the argument `{name}`, which this call does not have",
        "Check `input.tool` first, since it is called for every tool.",
    ),
    KnownError(
        WRONG_INPUT,
        _UNDEFINED + r"output\.output\.\w+'",
        "it reads `output.output`, which the result of an MCP tool does not have",
        "Skip a result whose `output.output` is not a string. An MCP tool's text is in `output.content`.",
    ),
)
