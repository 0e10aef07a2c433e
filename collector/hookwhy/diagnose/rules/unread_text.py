"""Text that a hook prints for the model or the user, and that reaches neither."""

import re
from collections.abc import Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common.reply import SPECIFIC, parse_object
from hookwhy.agents.common.routing import HookReply
from hookwhy.agents.common.suggest import event_of_kind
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
    DECISION,
    FOR_THE_MODEL,
    OWN_FAILURE,
    WENT_WELL,
    is_a_briefing,
    is_for_a_reader,
    is_news,
    is_said_to_reach_the_model,
    is_terse,
)
from hookwhy.scripts.checks import checks
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.side_effects import only_looks

GOES_NOWHERE = Rule(
    "text-goes-nowhere",
    Severity.WARNING,
    "configuration",
    "A hook prints a reminder or a warning on a stream that the agent shows to nobody on this event.",
)
_REASON = re.compile(r'"(reason|permissionDecisionReason)": ?"([^"]+)')
_FOR_TEXT = re.compile(
    r"(?i)(?:message|feedback|warning|prompt|output|stdout|suggestion|text|content|reminder)s?$|^context"
)
_DECIDES = re.compile(rf"exit +[^0]|(?:exit\(|return |exitCode = )[12]|{DECISION}|\wContext|systemMessage")
_CONTEXT_HEADING = re.compile(r"^ *(?:\[[^\]\n]*\bcontext\b[^\]\n]*\]|[#=-]+ .*\bcontext\b.*) *$", re.I | re.MULTILINE)
_NOTHING_TO_SAY = re.compile(rf"{WENT_WELL.pattern}|skipped|\"No \w+", re.IGNORECASE)
_NAMES_CONTEXT = re.compile(r"(?i)\b(?:\w+_)?context(?:_\w+)? ?\+?=")
_INJECTS_MESSAGE = re.compile(r"""(?i)\binject[^.]{0,80}systemMessage|systemMessage["']?: *prompt\b""")
_TELLS_THE_MODEL = re.compile(rf"(?i:additional_?Context)|(?:exit|return)[ (]+2|{DECISION}|_message\b")
_FAILED_ITSELF = re.compile(rf"{OWN_FAILURE.pattern}|\bexited\b")
_ASKS_TO_SAVE = re.compile(
    r"(?i)(?:^|[.:!-] |please |must |should )\W*(?:save|write|update|commit|persist|record|run|call)\b"
    r"(?![^.\n]*summar)[^\n]{0,100}\b(?:now|first|before (?:it|the |compact|continu))|"
    r"before (?:compact|continu)\w*[:,][^\n]{0,200}\b(?:save|write|update|commit|persist)\b(?![^.\n]*summar)"
)


def goes_unread(agent: Agent, entry: HookEntry, ending: Ending) -> bool:
    event, outcome, verdict = judged(agent, entry, ending)
    parts = list(agent.routing.parts(event, HookReply(verdict, outcome)))
    return bool(parts) and all(part.audience is Audience.NOWHERE for part in parts)


def stdout_note(agent: Agent, entry: HookEntry, ending: Ending) -> str:
    """A further sentence for a refusal whose reason the right exit code would still not deliver."""
    is_lost = ending.streams[0].strip() and not judged(agent, entry, replace(ending, exit_code=2))[2].reason
    is_text = "{" not in ending.streams[0] and not ending.streams[1]
    return ". That text is on stdout, which the model would not get with exit 2 either" if is_lost and is_text else ""


def lost_in_compaction(agent: Agent, entry: HookEntry, ending: Ending, texts: Sequence[ScriptText]) -> HookIssue | None:
    """Text for the session, on an event whose stdout goes with the summary or only with a compaction by command."""
    text = ending.streams[0]
    if agent.spec(entry.event).kind is not Kind.COMPACT or ending.exit_code or "{" in text:
        return None
    if not goes_unread(agent, entry, ending):
        if not (found := _ASKS_TO_SAVE.search(text)):
            return None
        said = quoted(found[0].lstrip(".:!- "))
        message = f"prints {said}, which only joins the request for the summary, when no tool can be used"
        fix = "Have the hook save it itself, or say what the summary must keep."
    elif agent.matches(entry.matcher, "auto", entry.event) and (lost := goes_nowhere(agent, entry, ending, texts)):
        if lost.severity:
            return None
        message = f"prints {_said(text)} on stdout, which the model never gets after an automatic compaction"
        fix = f"Move the hook to {event_of_kind(agent, Kind.SESSION_START)}, with the matcher `compact`."
    else:
        return None
    return HookIssue(GOES_NOWHERE, message, fix, None, ending.file, ending.line, "compaction")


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
    is_meant = "systemMessage" in reply and _is_for_the_model(agent, entry, said, texts)
    if agent.shows_system_message and (is_context or is_meant or FOR_THE_MODEL.search(said)):
        what = "its context" if is_context else "its text" if said == UNKNOWN else quoted(said)
        message = f'puts {what} in "systemMessage", which the user sees and the model does not'
        fix = _how_to_tell_the_model(agent, entry) or "Word it for the user."
        return HookIssue(GOES_NOWHERE, message, fix, None, ending.file, ending.line, "text")
    is_idle = _NOTHING_TO_SAY.search(outcome.stdout) and not any(key.startswith("context") for key in reply)
    if known is None and goes_unread(agent, entry, ending) and not _FAILED_ITSELF.search(outcome.stdout):
        known = frozenset()
    if known is None or (reply.get("systemMessage") and agent.shows_system_message) or is_idle:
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


def _is_for_the_model(agent: Agent, entry: HookEntry, text: str, texts: Sequence[ScriptText]) -> bool:
    """Whether the comments promise the model something, and this is news from a hook that tells it nothing."""
    if (
        WENT_WELL.search(text.strip().partition("\n")[0].partition("\\n")[0])
        or OWN_FAILURE.search(text)
        or _TELLS_THE_MODEL.search(joined(texts))
    ):
        return False
    is_plain = agent.capabilities.get(entry.event, NO_CAPABILITIES).plain_context
    if is_plain and any(each.streams[0].strip() and "{" not in each.streams[0] for each in endings(texts)):
        return False
    return any(map(is_said_to_reach_the_model, texts[1:]))


def _said(text: str) -> str:
    lines = [line for line in text.splitlines() if re.search(r"\w", line)]
    return quoted(next(filter(ADDRESSED.search, lines), lines[0])) if lines else "its message"


def goes_nowhere(agent: Agent, entry: HookEntry, ending: Ending, texts: Sequence[ScriptText]) -> HookIssue | None:
    text, is_stdout = next(filter(str.strip, ending.streams)), bool(ending.streams[0].strip())
    only_prints = only_looks(texts[-1]) and not (ending.file and _DECIDES.search(texts[-1].text))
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
    is_report = UNKNOWN in text and ending.is_conditional and bool(source.language) and any(checks(source))
    if not (is_terse(text) and _DECIDES.search(source.text)):  # or its exit code is what to report
        is_report = is_report and is_terse(text) and is_news(text)
        is_meant = is_meant or is_report or _is_for_the_model(agent, entry, text, texts)
    if not (only_prints or is_meant):
        return None
    severity = Severity.INFO if not is_meant and len(text.split()) < 9 and WENT_WELL.search(text) else None
    stream = "stdout" if is_stdout else "stderr"
    message = f"prints {_said(text)} on {stream}, which the model never gets after exit 0 on {entry.event}"
    where, leads = (ending.file, ending.line), ADDRESSED.search(text) is not None
    return HookIssue(GOES_NOWHERE, message, _how_to_tell(agent, entry), severity, *where, "text", leads)
