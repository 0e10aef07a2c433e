"""Find a stop hook whose code never lets the turn end."""

import re
from collections.abc import Iterator

from hookwhy.agents.base import Agent
from hookwhy.agents.declarations import NO_CAPABILITIES
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.rules.sessions import AGAIN, ONE_MORE_TURN, STOP_LOOP
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.ending import Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.sources import with_delegates

_READS_FLAG = re.compile(r"stop_?hook_?active|loop_count", re.IGNORECASE)
_BRANCHES = re.compile(r"\b(?:if|switch|match|return|assert|while|FileExistsError|EEXIST)\b|&&|\|\||\?")
_LEAVES = ("exit", "exec", "source", ".", "eval", "trap", "kill")


def loop_issues(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[HookIssue]:
    if entry.type != "command" or not agent.capabilities.get(entry.event, NO_CAPABILITIES).turn_end:
        return
    if "stop_hook_active" not in agent.closed_sets.payload_fields.get(entry.event, ()):
        return
    own, *scripts = texts = with_delegates(agent, entry, context)
    if len(scripts) > 1 or _READS_FLAG.search(joined(texts)) or (scripts and own.shell and len(own.shell.commands) > 1):
        return
    if entry.options.get("async") or entry.options.get("once"):
        return
    if (ending := _only_ending(texts[-1])) and judged(agent, entry, ending)[2].effect in AGAIN:
        message = f"refuses the end of every turn and never reads `stop_hook_active`, so it keeps {agent.title} going"
        yield HookIssue(STOP_LOOP, message, ONE_MORE_TURN, None, ending.file, ending.line)
    elif (ending := _while_changed(texts[-1])) and judged(agent, entry, ending)[2].effect in AGAIN:
        message = "refuses the end of the turn for as long as git shows changes, and never reads `stop_hook_active`"
        yield HookIssue(STOP_LOOP, message, ONE_MORE_TURN, None, ending.file, ending.line)


def _while_changed(source: ScriptText) -> Ending | None:
    """Its one refusal, if it looks at nothing but git's changes and does not ask for what would clear them."""
    commands = source.shell.commands if source.shell else ()
    asked = [
        each
        for each in commands
        if each.name not in ("echo", "printf", "exit", "[", "test", "cd", "set", "wc", "tr", "")
    ]
    asked = [each for each in asked if not (each.name == "cat" and len(each.words) == 1)]
    if not asked or any(each.texts[:2] not in (["git", "status"], ["git", "diff"]) for each in asked):
        return None
    if re.search(r"(?i)commit|stash|stage|push|-[fe] ", source.text):
        return None
    return next((each for each in endings([source]) if each.exit_code == 2 or "block" in each.streams[0]), None)


def _only_ending(source: ScriptText) -> Ending | None:
    """How it ends, if it has one way to."""
    found = list(endings([source]))
    if not found:
        return None
    if not (script := source.shell):
        return found[0] if len(found) == 1 and not _BRANCHES.search(source.text) else None
    *before, last = script.commands
    if script.is_strict or any(each.name in _LEAVES for each in before):
        return None
    is_chained = not script.functions and all(each.name in ("echo", "printf") for each in before) and before
    is_sure = last.certain or (is_chained and re.fullmatch(r"[^|]*&& *exit \d+\s*", source.text) and before[0].certain)
    has_other_reply = any(each.streams[0].strip() for each in found[:-1] if not found[-1].exit_code)
    return found[-1] if is_sure and found[-1].exit_code is not None and not has_other_reply else None
