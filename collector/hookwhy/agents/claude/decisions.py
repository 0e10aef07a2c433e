"""Read who decided a tool call from the row of Claude Code's transcript that holds its result."""

import re

from hookwhy.agents.common import fields
from hookwhy.agents.common.fields import members_at
from hookwhy.model.decisions import Decision, Grounds
from hookwhy.model.hooks import Json

_SCOPES = {
    "userSettings": "user",
    "projectSettings": "project",
    "localSettings": "local",
    "flagSettings": "flag",
    "policySettings": "managed",
    "cliArg": "command line",
}
# The texts also identify a refusal in transcripts of releases that record no `permissionDecision`.
_BY_TEXT = {
    Grounds.BAD_REWRITE: r"\w+ hook for \S+ returned updatedInput that failed",
    Grounds.USER_REFUSED: r"The user doesn't want to (?:proceed with|take) this",
    Grounds.HOOK: r"PreToolUse:\S+ hook error: ",
    Grounds.DENY_RULE: r"Permission to use .* has been denied\.\Z|File is in a directory that is denied by your",
    Grounds.NOBODY_TO_ASK: r"Claude requested permissions to .* but you haven't granted it yet",
}
_WRAPPER = re.compile(r"</?tool_use_error>")
# The Agent tool applies its rules itself, after the call has been recorded as accepted.
_DENIED_BY_TOOL = re.compile(r"Agent type '.*' has been denied by permission rule '.*' from (\w+)")


def read_decision(row: Json, text: str, failed: bool) -> Decision | None:
    """Return None for a call that simply ran."""
    if row.get("toolCallEnded") == "stopped_during_run":  # the rest of the row is that of a refusal by the user
        return Decision(Grounds.RAN)
    record = members_at(row, "permissionDecision")
    source, code = fields.text(record, "source") or "", fields.text(record, "reasonCode") or ""
    text = _WRAPPER.sub("", text).strip() if failed else ""
    if denied := _DENIED_BY_TOOL.match(text):
        return Decision(Grounds.DENY_RULE, text, _SCOPES.get(denied[1], denied[1]))
    if record.get("decision") == "accept" or not failed:
        return Decision(Grounds.USER_APPROVED) if source.startswith("user_") else None
    worded = next((grounds for grounds, pattern in _BY_TEXT.items() if re.match(pattern, text, re.DOTALL)), None)
    if not record and not row.get("toolDenialKind"):
        return Decision(worded, text) if worded else None
    if not record and not worded and row["toolDenialKind"] == "permission-rule":
        return Decision(Grounds.IN_PROCESS, text)
    rule = fields.text(record, "ruleSource")
    needed_approval = row.get("toolDenialKind") == "user-rejected"
    if code == "hook:PermissionRequest":
        grounds = Grounds.PERMISSION_HOOK
    elif worded in (Grounds.BAD_REWRITE, Grounds.USER_REFUSED):
        grounds = worded
    elif source == "hook":
        grounds = Grounds.HOOK
    elif needed_approval and source.startswith("user_"):
        grounds = Grounds.USER_REFUSED
    elif needed_approval:
        grounds = Grounds.ASK_RULE if rule else Grounds.NOBODY_TO_ASK
    else:
        grounds = Grounds.DENY_RULE if rule or record.get("reasonType") == "rule" else worded or Grounds.AGENT_REFUSED
    return Decision(grounds, text, rule and _SCOPES.get(rule, rule))
