"""Text that a hook prints for the model or the user, and that reaches neither."""

import re
from collections.abc import Sequence

from hookwhy.agents.base import Agent
from hookwhy.agents.common.reply import SPECIFIC, parse_object
from hookwhy.agents.common.routing import HookReply
from hookwhy.agents.declarations import NO_CAPABILITIES
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.wording import TURN_ENDS, quoted
from hookwhy.model.decisions import Audience
from hookwhy.model.hooks import Effect, HookEntry, Kind, Outcome, ReplyIssueKind, Severity
from hookwhy.scripts.audience import (
    ADDRESSED,
    FOR_THE_MODEL,
    OWN_FAILURE,
    WENT_WELL,
    is_a_briefing,
    is_for_a_reader,
    is_terse,
)
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import ScriptText, joined

GOES_NOWHERE = Rule(
    "text-goes-nowhere",
    Severity.WARNING,
    "configuration",
    "A hook prints a reminder or a warning on a stream that the agent shows to nobody on this event.",
)
_ONLY_LOOKS = re.compile(
    r"(?:echo|printf|cat|jq|grep|test|\[|exit|true|:|cd|read|set|head|tail|wc|tr|cut|sort|date|basename|dirname|pwd|"
    r"local|command -v|git (?:status|diff|log|branch|rev-parse|rev-list|ls-files))(?: .*)?|",
    re.DOTALL,
)
# In Python or Node: a file, a request, an exit code, a program, or any module but the few that only compute.
_MAY_ACT = re.compile(
    r"\b(?:open|fetch|eval|exec|Bun|Deno|exit(?:Code)?|SystemExit)\b|\brequire\((?![^)]*\)\.readFileSync)|"
    r"\bimport\b(?!(?:[ ,]+(?:json|sys|re|datetime|os|subprocess)\b)+\s*$)|\bsubprocess\.|\bos\.(?!path)",
    re.MULTILINE,
)
_REASON = re.compile(r'"(reason|permissionDecisionReason)": ?"([^"]+)')
_FOR_TEXT = re.compile(
    r"(?i)(?:message|feedback|warning|prompt|output|stdout|suggestion|text|content|reminder)s?$|^context"
)
_DECIDES = re.compile(r"exit +[^0]|[dD]ecision|Context|systemMessage")
_CONTEXT_HEADING = re.compile(r"^ *(?:\[[^\]\n]*\bcontext\b[^\]\n]*\]|[#=-]+ .*\bcontext\b.*) *$", re.I | re.MULTILINE)
_NOTHING_TO_SAY = re.compile(rf"{WENT_WELL.pattern}|skipped|\"No \w+", re.IGNORECASE)
_NAMES_CONTEXT = re.compile(r"(?i)\b(?:\w+_)?context(?:_\w+)? ?\+?=")
_INJECTS_MESSAGE = re.compile(r"""(?i)\binject[^.]{0,80}systemMessage|systemMessage["']?: *prompt\b""")
_NO_FILE = (None, "|", "&2", "/dev/null")


def goes_unread(agent: Agent, entry: HookEntry, ending: Ending) -> bool:
    event, outcome, verdict = judged(agent, entry, ending)
    parts = list(agent.routing.parts(event, HookReply(verdict, outcome)))
    return bool(parts) and all(part.audience is Audience.NOWHERE for part in parts)


def unread_reason(agent: Agent, entry: HookEntry, ending: Ending) -> HookIssue | None:
    """Advice that is given as the reason of a reply that refuses nothing."""
    event, outcome, verdict = judged(agent, entry, ending)
    found = _REASON.search(outcome.stdout)
    if not found or not ADDRESSED.search(found[2]) or OWN_FAILURE.search(found[2]) or "systemMessage" in outcome.stdout:
        return None
    parts = agent.routing.parts(event, HookReply(verdict, outcome))
    if verdict.effect is not Effect.PROCEEDED or any(part.audience is not Audience.NOWHERE for part in parts):
        return None
    message = f'puts {quoted(found[2])} in "{found[1]}", which is not read when nothing is refused'
    return HookIssue(GOES_NOWHERE, message, _how_to_tell(agent, entry), None, ending.file, ending.line, "text")


def unread_key(
    agent: Agent, entry: HookEntry, ending: Ending, outcome: Outcome, texts: Sequence[ScriptText]
) -> HookIssue | None:
    """A reply whose only text is under a key that the agent does not have."""
    reply, known = parse_object(outcome.stdout) or {}, agent.closed_sets.reply_keys
    said, kind = str(reply.get("systemMessage")), agent.spec(entry.event).kind
    if kind in TURN_ENDS and reply.get("continue") is True and reply.get("reason") and "decision" not in reply:
        message = 'replies with "continue": true and a "reason", and the turn ends without anybody being told'
        rule, fix = REPLY_ISSUES[ReplyIssueKind.WRONG_SHAPE], f"To get another turn: {agent.how_to_block}"
        return HookIssue(rule, message, fix, Severity.WARNING, ending.file, ending.line)
    if reply.get("ok") is False and known and "ok" not in known and not (reply.keys() & known) - {"reason"}:
        message = 'replies with "ok": false, which is read only from a hook of type prompt or agent'
        rule = REPLY_ISSUES[ReplyIssueKind.WRONG_SHAPE]
        return HookIssue(rule, message, agent.how_to_block, Severity.WARNING, ending.file, ending.line, rule)
    is_context = said == UNKNOWN and kind is Kind.SESSION_START and bool(_NAMES_CONTEXT.search(joined(texts)))
    is_context = is_context or (UNKNOWN in said and any(_INJECTS_MESSAGE.search(each.written) for each in texts))
    is_context = is_context and not re.search("(?i)additional_?Context", joined(texts))
    if agent.shows_system_message and (is_context or FOR_THE_MODEL.search(said)):
        what = "its context" if is_context else quoted(said)
        message = f'puts {what} in "systemMessage", which the user sees and the model does not'
        fix = _how_to_tell_the_model(agent, entry) or "Word it for the user."
        return HookIssue(GOES_NOWHERE, message, fix, None, ending.file, ending.line, "text")
    is_idle = _NOTHING_TO_SAY.search(outcome.stdout) and not any(key.startswith("context") for key in reply)
    if known is None or reply.get("systemMessage") or is_idle:
        return None
    if not (key := next((key for key in reply if key not in known and _FOR_TEXT.search(key) and reply[key]), None)):
        return None
    message = f'has a reply with text under "{key[:40]}", a key that {agent.title} does not read'
    rule = REPLY_ISSUES[ReplyIssueKind.WRONG_SHAPE]
    return HookIssue(rule, message, _how_to_tell(agent, entry), Severity.WARNING, ending.file, ending.line, rule)


def _how_to_tell_the_model(agent: Agent, entry: HookEntry) -> str:
    can = agent.capabilities.get(entry.event, NO_CAPABILITIES)
    reply = f'{{"{SPECIFIC}": {{"hookEventName": "{entry.event}", "additionalContext": "{UNKNOWN}"}}}}'
    reply = f'{{"{agent.context_key}": "{UNKNOWN}"}}' if agent.context_key else reply
    is_known = agent.context_key or SPECIFIC in (agent.closed_sets.reply_keys or ())
    return f"To tell the model, print {reply}." if is_known and can.context and not can.turn_end else ""


def _how_to_tell(agent: Agent, entry: HookEntry) -> str:
    has_user = agent.shows_system_message and agent.spec(entry.event).kind is not Kind.SESSION_END
    to_user = f' To tell the user, print {{"systemMessage": "{UNKNOWN}"}}.' * has_user
    return (_how_to_tell_the_model(agent, entry) + to_user).strip() or "Write it to a file."


def is_lost_context(agent: Agent, entry: HookEntry, ending: Ending, texts: Sequence[ScriptText]) -> bool:
    """Whether it calls itself context, where the hook could give some and gives none."""
    can = agent.capabilities.get(entry.event, NO_CAPABILITIES)
    if not can.context or "additionalContext" in joined(texts):
        return False
    if can.plain_context:
        has_stdout = any(each.streams[0].strip() for each in endings(texts))
        is_briefing = agent.spec(entry.event).kind is Kind.SESSION_START and is_a_briefing(ending.streams[1])
        is_briefing &= not (ending.is_conditional and ending.exit_code is not None)
        return not has_stdout and (is_briefing or _CONTEXT_HEADING.search(ending.streams[1]) is not None)
    return _CONTEXT_HEADING.search(ending.streams[0]) is not None or ending.prints_document


def _only_looks(source: ScriptText) -> bool:
    """Whether the script has no side effects, so that its output is its only purpose."""
    if not source.shell:
        return bool(source.language) and not _MAY_ACT.search(source.text)
    return all(
        _ONLY_LOOKS.fullmatch(" ".join(each.texts)) and each.stdout in _NO_FILE for each in source.shell.commands
    )


def goes_nowhere(agent: Agent, entry: HookEntry, ending: Ending, texts: Sequence[ScriptText]) -> HookIssue | None:
    text, is_stdout = next(filter(str.strip, ending.streams)), bool(ending.streams[0].strip())
    only_prints = _only_looks(texts[-1]) and not (ending.file and _DECIDES.search(texts[-1].text))
    only_prints &= is_stdout or texts[-1].shell is not None  # a program's stderr is its log
    is_heading = text.rstrip().endswith(":")
    only_prints &= (is_heading or not is_terse(text)) and (
        ending.certain or not (ending.file and OWN_FAILURE.search(text))
    )
    if not is_stdout and agent.spec(entry.event).kind is Kind.SESSION_END and ending.file:
        return None
    source = next(each for each in texts if each.path == ending.file)
    is_on_call = agent.spec(entry.event).kind in (Kind.PRE_TOOL, Kind.POST_TOOL)
    is_meant = is_for_a_reader(ending, source, is_on_call) or is_lost_context(agent, entry, ending, texts)
    if not (only_prints or is_meant):
        return None
    severity = Severity.INFO if not is_meant and len(text.split()) < 9 and WENT_WELL.search(text) else None
    lines = [line for line in text.splitlines() if re.search(r"\w", line)]
    said = quoted(next(filter(ADDRESSED.search, lines), lines[0])) if lines else "its message"
    stream = "stdout" if is_stdout else "stderr"
    message = f"prints {said} on {stream}, which the model never gets after exit 0 on {entry.event}"
    where, leads = (ending.file, ending.line), ADDRESSED.search(text) is not None
    return HookIssue(GOES_NOWHERE, message, _how_to_tell(agent, entry), severity, *where, "text", leads)
