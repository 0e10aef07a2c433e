"""Find a hook that is registered in two places and so runs twice."""

import os
from collections.abc import Iterator, Sequence
from itertools import combinations

from hookwhy.agents.base import Agent
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.wording import command_line, hook_name, position
from hookwhy.model.hooks import Finding, HookEntry, Severity
from hookwhy.shell.parser import parse

TWICE = Rule(
    "registered-twice",
    Severity.WARNING,
    "command",
    "The same script, with the same arguments, is registered in two places and runs twice for one event.",
)


def duplicates(agent: Agent, entries: Sequence[HookEntry]) -> Iterator[tuple[HookEntry, HookEntry]]:
    """Yield pairs of duplicates. Scripts are compared by hash, since a plugin has its own copy."""
    groups: dict[tuple[object, ...], list[HookEntry]] = {}
    for entry in entries:
        if entry.type == "command" and not entry.off and entry.scope != "skill":
            groups.setdefault(
                (entry.event, entry.options.get("if") and str(entry.options["if"]), *_work(entry)), []
            ).append(entry)
    for group in groups.values():
        pairs = (pair for pair in combinations(group[:20], 2) if _both_run(agent, *pair) and overlap(agent, *pair))
        yield from filter(None, [next(pairs, None)])


def twice(first: HookEntry, second: HookEntry, project: str | None) -> Finding:
    places = [f"{position(entry, project)} ({entry.scope})" for entry in (first, second)]
    message = f"{hook_name(command_line(first))} is registered at {places[0]} and at {places[1]}"
    return TWICE.about_hook(first, f"{message}, so it runs twice on {first.event}.", "Remove one of the two.")


def _work(entry: HookEntry) -> tuple[object, ...]:
    if not entry.scripts:
        return command_line(entry), entry.plugin_root if "$" in entry.command else None
    names = {os.path.basename(path) for path in entry.scripts}
    words = [word.text for command in parse(command_line(entry)).commands for word in command.words]
    last = max((n for n, word in enumerate(words) if os.path.basename(word) in names), default=-1)
    assignments = command_line(entry) if any(each.assigns for each in parse(command_line(entry)).commands) else None
    return frozenset(entry.scripts.values()), frozenset(names), tuple(words[last + 1 :]), assignments


def _both_run(agent: Agent, one: HookEntry, other: HookEntry) -> bool:
    return agent.hook_key(one) != agent.hook_key(other)


def overlap(agent: Agent, one: HookEntry, other: HookEntry) -> bool:
    """Whether one event can select both hooks."""
    spec = agent.spec(one.event)
    if one.matcher == other.matcher or spec.subject_field is None:
        return True
    subjects = spec.subjects or agent.tools
    return any(all(agent.matches(each.matcher, subject, each.event) for each in (one, other)) for subject in subjects)
