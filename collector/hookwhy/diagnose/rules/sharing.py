"""Compare what one hook means to two agents that both read its file."""

import re
from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.wording import quoted
from hookwhy.model.hooks import BLOCKS, AgentContext, Effect, HookEntry, Severity, Verdict
from hookwhy.scripts.audience import OWN_FAILURE
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import joined
from hookwhy.scripts.sources import with_delegates

MEANS_DIFFERENT = Rule(
    "differs-between-agents",
    Severity.WARNING,
    "configuration",
    "Several agents read a hook's file, and they start it, select it or take its reply differently.",
)
_GUARDING = (*BLOCKS, Effect.ASKED, Effect.ALLOWED, Effect.CONTINUED)  # any other difference is only a note
_DOES = {
    Effect.BLOCKED: "blocks",
    Effect.STOPPED: "ends the turn",
    Effect.ASKED: "asks the user",
    Effect.ALLOWED: "skips the permission prompt",
    Effect.FEEDBACK: "tells the model",
    Effect.CONTINUED: "gets another turn",
    Effect.DEFERRED: "defers the call",
}


def counterpart(owner: Agent, entry: HookEntry, other: Agent, theirs: Sequence[HookEntry]) -> HookEntry | None:
    """Return the same handler as the other agent reads it, if both run it."""
    kind = owner.spec(entry.event).kind
    same = (each for each in theirs if (each.file, each.line, each.command) == (entry.file, entry.line, entry.command))
    return next((each for each in same if other.spec(each.event).kind is kind and not (each.off or entry.off)), None)


def differences(
    owner: Agent, own: HookEntry, other: Agent, theirs: HookEntry, context: AgentContext
) -> Iterator[HookIssue]:
    if own.args and theirs.args is None:
        message = f'gets its "args" in {owner.title}, and {other.title} runs the bare command without them'
        yield HookIssue(MEANS_DIFFERENT, message, 'Write the whole command line in "command".')
        return
    if (rule := own.options.get("if")) and "if" not in theirs.options:
        message = f"runs only for {quoted(str(rule))} in {owner.title}, and {other.title} ignores that condition"
        yield HookIssue(MEANS_DIFFERENT, message, "Test the call inside the hook too.", cause="if")
    yield from _selection(owner, own, other, theirs)
    yield from _answers(owner, own, other, theirs, context)


def _selection(owner: Agent, own: HookEntry, other: Agent, theirs: HookEntry) -> Iterator[HookIssue]:
    if not all(agent.spec(e.event).matches_tools for agent, e in ((owner, own), (other, theirs))):
        return
    for role in sorted(owner.tool_roles.keys() & other.tool_roles.keys()):
        name, their_name = owner.tool_roles[role][0], other.tool_roles[role][0]
        if owner.matches(own.matcher, name, own.event) and not other.matches(theirs.matcher, their_name, theirs.event):
            message = f"runs for {name} in {owner.title}, and not for the same tool in {other.title}"
            yield HookIssue(
                MEANS_DIFFERENT, message, f"Write the matcher as whole names, such as `{name}|{their_name}`."
            )
            return


def _answers(
    owner: Agent, own: HookEntry, other: Agent, theirs: HookEntry, context: AgentContext
) -> Iterator[HookIssue]:
    """Judge each literal reply in the hook's code as each agent would. The first that differs is reported."""
    if own.type != "command":
        return
    texts = with_delegates(owner, own, context)
    prefixes = set(other.variable_prefixes) - set(owner.variable_prefixes)
    # A script that reads a variable of the other agent's may keep each answer for one of them.
    tells_apart = any(re.search(rf"\b{prefix}_", joined(texts)) for prefix in prefixes)
    for ending in (each for each in endings(texts) if each.certain or not tells_apart):
        if ending.may_be_reply or (ending.exit_code is None and not ending.streams[0].strip()):
            continue
        if ending.exit_code == 1 and not ending.certain and OWN_FAILURE.search(ending.streams[1]):
            continue  # what it does when it lacks something is no reply
        one, two = judged(owner, own, ending)[2], judged(other, theirs, ending)[2]
        if Effect.UNKNOWN in (one.effect, two.effect) or _does(one) == _does(two):
            continue
        if one.issues and not two.issues:
            continue  # the owner's report has that issue, and its fix
        answer = f"exit {ending.exit_code}" if ending.exit_code else "reply"
        message = f"has a reply that {_does(one)} in {owner.title} and {_does(two)} in {other.title}: its {answer}"
        fixes = (f"For {other.title}: {issue.fix}" for issue in two.issues)
        fix = next(fixes, "Give each agent a hook of its own, and compare them with `hookwhy test`.")
        is_about_a_guard = owner.spec(own.event).can_block and not {one.effect, two.effect}.isdisjoint(_GUARDING)
        yield HookIssue(
            MEANS_DIFFERENT, message, fix, None if is_about_a_guard else Severity.INFO, ending.file, ending.line
        )
        return


def _does(verdict: Verdict) -> str:
    added = "rewrites the input" if verdict.updated_input else "adds context" if verdict.context else "does nothing"
    return _DOES.get(verdict.effect, added)
