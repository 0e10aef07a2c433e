"""A valid reply that has another effect than its words ask for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.rules.sessions import ONE_MORE_TURN
from hookwhy.diagnose.wording import TURN_ENDS
from hookwhy.model.hooks import Effect, HookEntry, Kind, ReplyIssueKind, Severity
from hookwhy.scripts.checks import checks
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.reading import ScriptText

_ASKS_FOR_WORK = re.compile(
    r"(?i)\b(?:blocked|(?:tests?|checks?|lint|gate) fail\w+|(?:please|must) (?:fix|run|write|update)|"
    r"before (?:end|finish|stopp|complet|continu)ing)\b"
)
_ONLY_A_REASON = re.compile(r'(?s)(?!.*(?:"stopReason|[dD]ecision"|"systemMessage)).*"reason"')


def other_effects(
    agent: Agent, entry: HookEntry, found: Sequence[Ending], texts: Sequence[ScriptText]
) -> Iterator[HookIssue]:
    verdicts = [(each, judged(agent, entry, each)[2]) for each in found]
    can_continue = any(verdict.effect is Effect.BLOCKED for _, verdict in verdicts)
    is_only_stop = agent.spec(entry.event).kind in TURN_ENDS and not can_continue
    is_guard = agent.spec(entry.event).kind is Kind.PRE_TOOL
    for ending, verdict in verdicts:
        where = Severity.WARNING, ending.file, ending.line
        is_refusal = ending.exit_code == 2 and verdict.effect is Effect.BLOCKED
        is_report = verdict.reason == UNKNOWN and any(any(checks(each)) for each in texts)
        if is_refusal and judged(agent, entry, replace(ending, exit_code=0))[2].effect is Effect.ASKED:
            message = "asks and then exits 2, which blocks, so nobody is asked"
            yield HookIssue(REPLY_ISSUES[ReplyIssueKind.EXIT_CODE], message, "Exit 0 after that reply.", *where)
        elif (
            is_only_stop
            and verdict.effect is Effect.STOPPED
            and (is_report or _ASKS_FOR_WORK.search(verdict.reason or ""))
        ):
            message = 'objects with "continue": false, which ends the turn, and the model is not told'
            fix = f"To get another turn: {agent.how_to_block} {ONE_MORE_TURN}"
            yield HookIssue(REPLY_ISSUES[ReplyIssueKind.WRONG_SHAPE], message, fix, *where)
        elif is_guard and verdict.effect is Effect.STOPPED and _ONLY_A_REASON.match(ending.streams[0]):
            message = 'refuses with "continue": false, which ends the whole turn'
            fix = f'To refuse only the call: {agent.how_to_block} To end the turn, say why in "stopReason".'
            yield HookIssue(REPLY_ISSUES[ReplyIssueKind.WRONG_SHAPE], message, fix, *where)
