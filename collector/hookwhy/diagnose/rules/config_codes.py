"""The findings that only `doctor` has."""

from hookwhy.agents.configured import ConfigIssueKind
from hookwhy.diagnose.rule import Rule
from hookwhy.model.hooks import Severity


def _rule(code: str, summary: str, severity: Severity = Severity.ERROR) -> Rule:
    return Rule(code, severity, "configuration", summary)


CONFIG_ISSUES = {
    ConfigIssueKind.UNREADABLE: _rule(
        "unreadable-settings", "The agent cannot read a settings file: a comment, a trailing comma, a byte-order mark."
    ),
    ConfigIssueKind.BAD_SHAPE: _rule(
        "invalid-settings", "An entry has the wrong shape. The agent skips it, or the whole file."
    ),
    ConfigIssueKind.UNKNOWN_EVENT: _rule(
        "unknown-event", "Hooks are listed under an event that this agent does not have."
    ),
    ConfigIssueKind.WRONG_FILE: _rule("wrong-file", "Hooks are in a file that the agent does not read."),
    ConfigIssueKind.SWITCHED_OFF: _rule(
        "hooks-switched-off", "A setting or a variable switches hooks off.", Severity.WARNING
    ),
    ConfigIssueKind.UNTRUSTED: _rule(
        "not-trusted",
        "A hook or its folder has not been approved, so the agent skips it. A note where the agent has never run.",
    ),
    ConfigIssueKind.SHADOWED: _rule("hooks-shadowed", "Another file, or a repeated key or name, replaces these hooks."),
    ConfigIssueKind.IGNORED_KEY: _rule(
        "ignored-key", "A key is misspelt, misplaced or another agent's, and does nothing.", Severity.WARNING
    ),
}
CONFIG_ISSUES[ConfigIssueKind.UNAPPROVED] = CONFIG_ISSUES[ConfigIssueKind.UNTRUSTED]
MCP_COMMAND = _rule("mcp-cannot-start", "The program or the script of a configured MCP server is not there.")
BAD_CONFIG = _rule("invalid-config", "hookwhy's own `config.toml` is invalid.")
UNKNOWN_SILENCE = _rule("unknown-code", "A `[[silence]]` names a code that no finding has.", Severity.WARNING)
NOT_ATTACHED = _rule(
    "not-attached", "An agent has hooks here, and hookwhy is not installed in its settings.", Severity.INFO
)
NOT_RECORDING = _rule(
    "not-recording", "hookwhy is attached and cannot record. An error where that breaks the agent.", Severity.WARNING
)
LEFT_UNWRAPPED = _rule(
    "left-unwrapped", "A hook's runs are not recorded, because recording would change what it does.", Severity.INFO
)
NEEDS_ATTENTION = _rule(
    "attachment-needs-attention",
    "hookwhy's attachment is out of date or incomplete. An error where a guard is off because of it.",
    Severity.WARNING,
)
