"""Errors of a plugin that runs inside its agent, and reads a part of `(input, output)` that is not there."""

from hookwhy.diagnose.known_errors import WRONG_INPUT, KnownError

_UNDEFINED = r"^undefined is not an object \(evaluating '"  # and then the expression, whose last part failed
ROWS = (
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
