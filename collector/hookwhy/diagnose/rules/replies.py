"""Judge the literal output in a hook's code, as its agent would judge a run that printed it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.reply import SPECIFIC, parse_object
from hookwhy.agents.declarations import NO_CAPABILITIES
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.rules.unread_text import (
    GOES_NOWHERE,
    goes_nowhere,
    goes_unread,
    is_lost_context,
    lost_in_compaction,
    stdout_note,
    unread_key,
    unread_reason,
)
from hookwhy.diagnose.wording import quoted
from hookwhy.model.hooks import BLOCKS, AgentContext, Effect, HookEntry, ReplyIssueKind, Severity
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.audience import OWN_FAILURE
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.sources import with_delegates
from hookwhy.util.messages import sounds_like_refusal

_COMPUTED_DECISION = re.compile(rf'"(?:\w*[dD]ecision|behavior|continue|{SPECIFIC}|updatedInput)": ?"?{UNKNOWN}')
_OPENS_REPLY = re.compile(r"""(?m)^\s*\{|\{\s*\\?["']""")
_UNQUOTED_KEY = re.compile(r"\s*\{\s*'?(?:\w*[dD]ecision|permission|continue|hookSpecific\w+|systemMessage)'?\s*:")
_DISPATCHES = re.compile(r"argv|\$\{?1\b")
_MAKES_JSON = re.compile(r"""[dD]ecision|hookSpecific|systemMessage|json\.dump|JSON\.stringify|jq -\w*n|\{\\?["']""")
_HAS_OPTIONS = re.compile(r"--help\b")
_WARNS = re.compile(r"\W*(?:\[[^\]]*\]\W*)?(?:⚠|💡|warning|remind|tip|note)", re.IGNORECASE)
_BLOCKING = re.compile(
    "(?i)blocking|refusing to run"
)  # as in "blocking issues", which claims to have prevented nothing
_SAME_TEXT = (ReplyIssueKind.BROKEN_JSON, ReplyIssueKind.WRONG_STREAM, ReplyIssueKind.TEXT_AROUND_JSON)


def reply_issues(
    agent: Agent, entry: HookEntry, context: AgentContext, sharing: Sequence[HookEntry], masker: Masker
) -> Iterator[HookIssue]:
    """A script that serves several events is at fault only if an ending is wrong on all of them."""
    if entry.type != "command" or entry.event not in agent.events or not agent.capabilities:
        return
    texts = with_delegates(agent, entry, context)
    everything = joined(texts)
    entries = list(sharing)
    if "hook_event_name" in everything or (_DISPATCHES.search(everything) and len(texts[0].text.split()) > 2):
        entries += [replace(entry, event=event) for event in agent.events if event in everything]
    found = [each.masked(masker) for each in endings(texts)]
    is_shared = _serves_others(agent, entry, texts)
    told: dict[Rule, HookIssue] = {}
    for ending in (each for each in _with_details(found, texts) if "".join(each.streams).strip()):
        is_warning = ending.is_alone and texts[-1].shell and _WARNS.match(ending.streams[1])
        if ending.exit_code is None and not (ending.streams[0].strip() or is_warning) and ending.may_fail:
            continue
        if _names_another_event(entry, ending, found):
            continue
        before = (each for each in found if each.file == ending.file and each.line < ending.line)
        if (
            ending.exit_code == 2
            and not ending.streams[1]
            and judged(agent, entry, ending)[2].effect is Effect.PROCEEDED
        ):
            # Where an empty stderr cancels a refusal, what the hook printed there on its way counts.
            earlier = "".join(each.streams[1] for each in before if each.exit_code is None)
            ending = replace(ending, streams=[ending.streams[0], earlier])
        is_for_all = ending.certain and "hookEventName" in ending.streams[0]  # so it must be right on each event
        first = _issue(agent, entry, ending, texts)
        if not first or not _is_worse(first, told.get(first.rule)):
            continue
        if any((each.file, each.line) == (first.file, first.line) for each in told.values() if each.file):
            continue
        if not (is_for_all or _is_wrong_on_all(agent, entry, entries, ending, texts)):
            continue
        if ending.certain or not is_shared or first.rule is GOES_NOWHERE or "{" not in ending.streams[0]:
            told[first.rule] = first
    if any(REPLY_ISSUES[kind] in told for kind in _SAME_TEXT):
        told.pop(GOES_NOWHERE, None)  # the same text, with a better fix
    yield from told.values()


def _names_another_event(entry: HookEntry, ending: Ending, found: Sequence[Ending]) -> bool:
    """Whether the reply's event is chosen by a condition, and another choice is the right one."""
    right = f'"hookEventName": "{entry.event}"'
    choices = [each.streams[0] for each in found if (each.file, each.line) == (ending.file, ending.line)]
    return right not in ending.streams[0] and "hookEventName" in ending.streams[0] and right in "".join(choices)


def _is_worse(issue: HookIssue, told: HookIssue | None) -> bool:
    return not told or told.severity is Severity.INFO or (issue.leads and not (told.leads or issue.severity))


def _is_wrong_on_all(
    agent: Agent, entry: HookEntry, entries: Sequence[HookEntry], ending: Ending, texts: Sequence[ScriptText]
) -> bool:
    """A refusal that works on another of the events is meant for that one, even if it has a lesser issue there."""

    def blocks(each: HookEntry) -> bool:
        return judged(agent, each, ending)[2].effect in BLOCKS

    return all(_issue(agent, each, ending, texts) for each in entries) and (
        blocks(entry) or not any(map(blocks, entries))
    )


def _with_details(found: Sequence[Ending], texts: Sequence[ScriptText]) -> Iterator[Ending]:
    """Where nothing goes to stderr, the text that is printed on the way to a bare exit 2 is meant as its reason."""
    has_stderr = re.search(r"stderr|>&2|console\.(?:error|warn)", joined(texts))
    for before, each in zip((None, *found), found, strict=False):
        is_bare = each.exit_code == 2 and not each.streams[0] and not has_stderr
        yield (
            replace(before, exit_code=2)
            if is_bare and before and before.exit_code is None and "{" not in before.streams[0]
            else each
        )


def _serves_others(agent: Agent, entry: HookEntry, texts: Sequence[ScriptText]) -> bool:
    """A script with another agent's name in its code may keep some of its replies for that agent."""
    names = [each.name for each in agents.every() if each.executables and each is not agent]
    is_borrowed = Path(entry.file).parent.name in (f".{name}" for name in names)  # then its own name counts too
    others = "|".join(names + [agent.name] * is_borrowed)
    code = joined(texts)
    for source in texts:  # what a script is called says nothing about whom it serves
        code = code.replace(Path(source.path).name, "") if source.path else code
    return re.search(rf"(?i)(?<![a-z.])(?:{others})(?![a-z_]*(?:_dir|_root|\.md))", code) is not None


def _issue(agent: Agent, entry: HookEntry, ending: Ending, texts: Sequence[ScriptText]) -> HookIssue | None:
    _, outcome, verdict = judged(agent, entry, ending)
    is_reply = parse_object(outcome.stdout) is not None
    is_unquoted = _UNQUOTED_KEY.match(outcome.stdout)
    if not is_reply and (is_unquoted or _has_line_break(outcome.stdout)):
        flaw = "a key that is not in double quotes" if is_unquoted else "a line break inside a string"
        message, rule = f"has a reply with {flaw}, which is not JSON", REPLY_ISSUES[ReplyIssueKind.BROKEN_JSON]
        fix = (
            "Keep the double quotes inside single ones" if is_unquoted else "Write `\\n`"
        ) + ", or build the reply with `jq -n --arg`."
        return HookIssue(rule, message, fix, Severity.WARNING, ending.file, ending.line, rule)
    is_partial = (
        not is_reply and _OPENS_REPLY.search(outcome.stdout) and (UNKNOWN in outcome.stdout or not ending.certain)
    )
    *text, last = outcome.stdout.strip().split("\n")
    follows_text = "{" not in "".join(text) and parse_object(last) is not None
    is_unknown = outcome.stdout.strip() == UNKNOWN and not ending.exit_code
    if is_unknown and any(issue.kind is ReplyIssueKind.BROKEN_JSON for issue in verdict.issues):
        return None  # it may well be JSON
    if (is_partial and not follows_text) or _COMPUTED_DECISION.search(outcome.stdout):
        return None
    for issue in verdict.issues:
        may_be_reply = ending.may_be_reply and _MAKES_JSON.search(joined(texts))
        is_open = ending.exit_code is None and (ending.may_fail or issue.kind is not ReplyIssueKind.BROKEN_JSON)
        if not (is_reply or follows_text) and (is_open or (may_be_reply and issue.meant is None)):
            continue
        message = issue.does or issue.message
        is_lost = issue.meant in BLOCKS and verdict.effect not in BLOCKS and agent.spec(entry.event).can_block
        if issue.kind is ReplyIssueKind.CANNOT_BLOCK:
            if verdict.effect is Effect.FEEDBACK and not sounds_like_refusal(_BLOCKING.sub("", verdict.reason or "")):
                continue
            message = f"tries to block, but {message}"
        elif issue.kind is ReplyIssueKind.WRONG_STREAM and verdict.effect in BLOCKS:
            message = f"refuses without telling the model why: {message}"
        elif not issue.does:
            message = f"has a reply that {agent.title} does not read as intended: {message}"
        message += stdout_note(agent, entry, ending) if issue.kind is ReplyIssueKind.EXIT_CODE and is_lost else ""
        is_one = issue.kind in (ReplyIssueKind.WRONG_SHAPE, ReplyIssueKind.EXIT_CODE, ReplyIssueKind.WRONG_STREAM)
        cause: object = REPLY_ISSUES[issue.kind] if is_one else issue.fix.replace(entry.event, "")
        cause = (cause, "refusal") if is_lost and issue.kind is ReplyIssueKind.WRONG_SHAPE else cause
        severity = Severity.ERROR if is_lost and ending.certain else Severity.WARNING
        return HookIssue(REPLY_ISSUES[issue.kind], message, issue.fix, severity, ending.file, ending.line, cause)
    is_split = UNKNOWN in outcome.stdout and UNKNOWN not in outcome.stderr and "{" not in outcome.stdout
    is_split = is_split and not ending.may_be_reply and verdict.reason == outcome.stderr.strip()
    is_text = "{" not in outcome.stdout and not (ending.may_be_reply and _MAKES_JSON.search(joined(texts)))
    if ending.exit_code == 2 and (is_split or (is_text and verdict.effect is Effect.FEEDBACK and not verdict.reason)):
        message = "exits 2 with its details on stdout, and the model gets only what is on stderr"
        rule = REPLY_ISSUES[ReplyIssueKind.WRONG_STREAM]
        return HookIssue(
            rule, message, "Print the details on stderr too.", Severity.WARNING, ending.file, ending.line, rule
        )
    can = agent.capabilities.get(entry.event, NO_CAPABILITIES)
    is_unheard = can.block is Effect.FEEDBACK and verdict.effect is Effect.PROCEEDED and not verdict.background
    said = outcome.stderr or outcome.stdout
    is_refusal = sounds_like_refusal(said) and not OWN_FAILURE.search(said)
    if ending.exit_code == 1 and is_unheard and is_refusal and not verdict.context:
        message = f"prints {quoted(said)} and exits 1, so the model is not told"
        rule = REPLY_ISSUES[ReplyIssueKind.EXIT_CODE]
        return HookIssue(rule, message, agent.how_to_block, Severity.WARNING, ending.file, ending.line, rule)
    is_let_through = ending.exit_code == 0 and verdict.effect is Effect.PROCEEDED and can.block is Effect.BLOCKED
    is_let_through &= not re.search(r"exit[ (]2|[dD]ecision", joined(texts))  # or its author knows how to
    if (
        is_let_through
        and is_refusal
        and not is_reply
        and not can.turn_end
        and sounds_like_refusal(" ".join(said.split()[:2]))
    ):
        message = f"prints {quoted(said)} and exits 0, which does not block in {agent.title}"
        rule = REPLY_ISSUES[ReplyIssueKind.EXIT_CODE]
        return HookIssue(rule, message, agent.how_to_block, Severity.WARNING, ending.file, ending.line, rule)
    if entry.event in agent.closed_sets.reads_stdout and outcome.stdout.strip():
        return None if verdict.background else lost_in_compaction(agent, entry, ending, texts)
    if ending.exit_code or verdict.background or entry.options.get("asyncRewake"):
        return None
    if not ending.certain and any(_HAS_OPTIONS.search(source.text) for source in texts[1:]):
        return None  # a program that people run too has output that is meant for them
    if is_reply and (unread := unread_reason(agent, entry, ending)):
        return unread
    if is_reply:
        return None if verdict.reason or verdict.context else unread_key(agent, entry, ending, outcome, texts)
    is_lost = goes_unread(agent, entry, ending) or (
        not verdict.context and is_lost_context(agent, entry, ending, texts)
    )
    return goes_nowhere(agent, entry, ending, texts) if is_lost else None


def _has_line_break(text: str) -> bool:
    """Whether a line break inside a string is all that makes the reply invalid."""
    return "\\\n" not in text and bool(_MAKES_JSON.search(text) and parse_object(re.sub(rf"\n|\\{UNKNOWN}", " ", text)))
