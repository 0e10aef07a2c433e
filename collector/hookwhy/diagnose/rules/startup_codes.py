"""The findings that a startup can have. `startups.py` chooses among them."""

from hookwhy.diagnose.rule import Rule
from hookwhy.model.hooks import Severity
from hookwhy.model.startup import StartupIssueKind


def _rule(code: str, summary: str, severity: Severity = Severity.ERROR) -> Rule:
    return Rule(code, severity, "startup", summary)


PROGRAM_NOT_FOUND = _rule("program-not-found", "The program or its script does not exist, or is not on PATH.")
PROGRAM_NOT_PERMITTED = _rule("program-not-permitted", "The program may not be executed.")
INTERPRETER_NOT_FOUND = _rule("interpreter-not-found", "A script's `#!` line names an interpreter that cannot be run.")
FOLDER_NOT_FOUND = _rule("folder-not-found", "The working folder does not exist.")
FOLDER_NOT_PERMITTED = _rule("folder-not-permitted", "The working folder may not be entered.")
SPAWN_FAILED = _rule("spawn-failed", "The process could not be created, for another reason.")
EARLY_EXIT = _rule("early-exit", "It exited before it was ready.")
NEVER_READY = _rule("never-ready", "It exited 0 without ever reporting that it was ready.")
STARTUP_ERROR = _rule("startup-error", "It reported an error while initialising.")
MISSING_MODULE = _rule("missing-module", "A Python or Node module could not be imported.")
MISSING_MAIN_GUARD = _rule("missing-main-guard", "multiprocessing ran the main script again, and it has no main guard.")
NOT_READY = _rule("not-ready", "It was alive, but not ready within its timeout.")
KILLED_BY_SIGNAL = _rule("killed-by-signal", "An unexpected signal ended it.")
OUT_OF_MEMORY = _rule("out-of-memory", "It ran out of memory, according to its output or the kernel.")
FAILED_LATER = _rule("failed-later", "It started, and failed in its work or while shutting down.")
WORK_TIMED_OUT = _rule("work-timed-out", "An imported task started, and ran past its time limit.")
RUNNER_LOST = _rule("runner-lost", "The hookwhy process that was watching it was killed.")
AGENT_BAD_FLAG = _rule("agent-bad-flag", "The agent rejected its command line.")
AGENT_NOT_LOGGED_IN = _rule("agent-not-logged-in", "The agent has no valid login or API key.")
AGENT_API_UNREACHABLE = _rule("agent-api-unreachable", "The agent could not reach its API.")
AGENT_BAD_STATE = _rule("agent-bad-state", "The agent could not read its own settings or state.")
AGENT_FAILED = _rule("agent-failed", "The agent failed before its first tool call or finished turn.")
MCP_STRAY_OUTPUT = _rule(
    "mcp-stray-output", "An MCP server printed something other than protocol on stdout.", Severity.WARNING
)
LATE_READY = _rule("late-ready", "It became ready after its timeout had passed.", Severity.INFO)
REPEATED_FAILURE = _rule("repeated-failure", "The same problem has come up before.", Severity.INFO)


ISSUES = {
    StartupIssueKind.BAD_ENTRY: _rule(
        "mcp-not-started", "The agent does not start a configured server: its file or entry is invalid, or not trusted."
    ),
    StartupIssueKind.REJECTED: _rule("mcp-rejected", "The agent rejects the server's part of the handshake."),
    StartupIssueKind.NO_TOOLS: _rule("mcp-no-tools", "The server connected, and the agent got none of its tools."),
    StartupIssueKind.UNREACHABLE: _rule(
        "mcp-unreachable", "An HTTP server refused the connection, or did not respond as an MCP server."
    ),
    StartupIssueKind.SIGN_IN: _rule("mcp-needs-sign-in", "An HTTP server needs a sign-in."),
    StartupIssueKind.EXITED: _rule("mcp-exited", "A server exited unexpectedly during its session."),
    StartupIssueKind.CHILD_CRASHED: _rule(
        "child-crashed", "A worker, or a reloader's child, crashed while its parent kept running."
    ),
    StartupIssueKind.TOOLS_DROPPED: _rule(
        "mcp-tools-missing", "The agent drops some of a server's tools, or the server lists none.", Severity.WARNING
    ),
    StartupIssueKind.WRONG_FILE: _rule(
        "mcp-wrong-file", "Servers are in a file, or under a key, that the agent does not read."
    ),
    StartupIssueKind.IGNORED_KEY: _rule(
        "mcp-ignored-key", "The agent ignores a key of a server's entry, such as `cwd`."
    ),
    StartupIssueKind.UNSET_VARIABLE: _rule("mcp-unset-variable", "A server's entry uses a variable that is not set."),
    StartupIssueKind.NOT_EXPANDED: _rule(
        "mcp-not-expanded", "A server's entry has a `~` or a variable that the agent passes on as written."
    ),
    StartupIssueKind.FOREIGN_PATH: _rule(
        "mcp-foreign-path", "A server's entry has a path or a program of another system."
    ),
    StartupIssueKind.NOT_IN_PLUGIN: _rule(
        "mcp-relative-path", "A plugin's server has a relative path, which starts from the user's project."
    ),
    StartupIssueKind.WITHHELD: _rule(
        "mcp-variable-withheld", "A server needs a variable that the agent does not pass on."
    ),
    StartupIssueKind.FRAMING: _rule("mcp-wrong-framing", "A stdio server does not write one JSON message a line."),
    StartupIssueKind.PORT_IN_USE: _rule("port-in-use", "Another process listens on its port."),
    StartupIssueKind.MISSING_PATH: _rule("missing-folder", "A folder that it needs does not exist."),
    StartupIssueKind.STARVED: _rule("cpu-starved", "It timed out while it was mostly waiting for a processor."),
}
