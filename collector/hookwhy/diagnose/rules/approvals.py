"""A hook that approves calls, and so skips the permission prompt, where it is meant only not to block."""

import re
from collections.abc import Iterator, Mapping, Sequence

from hookwhy.agents.base import Agent
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.endings import judged
from hookwhy.model.hooks import BLOCKS, AgentContext, Effect, HookEntry, Kind, Severity, Verdict
from hookwhy.scripts.audience import ADDRESSED
from hookwhy.scripts.ending import Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.sources import with_delegates

ALLOWS_ALL = Rule(
    "approves-by-default",
    Severity.WARNING,
    "configuration",
    "A hook approves the calls that it has no rule for, or that it only warns of, so the user is not asked.",
)
_IS_MEANT = re.compile(r"(?i)(?:approv|allow|permi|yolo)[^/]*$")
_CHOOSES = re.compile(r"(?i)auto.?(?:approv|allow)|(?:allow|white).?list|\bsafe_|is_?safe|updatedInput")

_UNLESS = re.compile(r"\bnot (?:in|any|re\.)\b|\bif ! (?:\[\[ .*=~|echo|grep)|\(!\S+\.(?:includes|has|some|test)\(")


def approval_issues(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[HookIssue]:
    if entry.type != "command" or agent.spec(entry.event).kind is not Kind.PRE_TOOL or "if" in entry.options:
        return
    texts = with_delegates(agent, entry, context)
    verdicts = {
        each: judged(agent, entry, each)[2] for each in endings(texts) if each.exit_code is not None or each.streams[0]
    }
    effects = {
        Effect.BLOCKED if any(i.meant in BLOCKS for i in each.issues) else each.effect for each in verdicts.values()
    }
    is_guard = bool({Effect.BLOCKED, Effect.ASKED} & effects)
    may_be_meant = _IS_MEANT.search(texts[-1].path or "allow") or _CHOOSES.search(joined(texts))
    # To approve a few tools is a choice. A logger that approves them all, or every command, is a slip.
    is_wide = agent.matches(entry.matcher, agent.shell_tool or "", entry.event)
    for ending in (each for each, verdict in verdicts.items() if verdict.effect is Effect.ALLOWED):
        is_default = is_guard or (is_wide and not may_be_meant)
        if Effect.PROCEEDED in effects:  # silence straight before it makes it the end of a list of allowed calls
            before = [verdict.effect for each, verdict in verdicts.items() if each.line < ending.line]
            is_default = is_guard and not may_be_meant and before[-1:] != [Effect.PROCEEDED]
        if ending.is_last and is_default and not _follows_a_list(ending, verdicts, texts):
            message = "approves every call that it does not refuse, which skips the permission prompt"
            fix = "Where it has no objection, print nothing and exit 0."
        elif not may_be_meant and (verdicts[ending].context or ADDRESSED.search(ending.streams[0])):
            message = "approves the calls that it only remarks on, which skips the permission prompt"
            fix = "Leave the decision out of that reply."
        else:
            continue
        yield HookIssue(ALLOWS_ALL, message, fix, None, ending.file, ending.line, ALLOWS_ALL)
        return


def _follows_a_list(approval: Ending, verdicts: Mapping[Ending, Verdict], texts: Sequence[ScriptText]) -> bool:
    """Whether its reply may be to ask instead, or it has just asked about every call that is not on a list."""
    lines = next((each.text for each in texts if each.path == approval.file), "").split("\n")
    asks = [each.line for each, verdict in verdicts.items() if verdict.effect is Effect.ASKED]
    before = [line for line in asks if line < approval.line]
    return approval.line in asks or any(_UNLESS.search("".join(lines[:line][-2:])) for line in before[-1:])
