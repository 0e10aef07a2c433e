"""Suggest the right name for a misnamed tool or event, using the names that all agents declare."""

import difflib
from collections.abc import Collection, Iterable
from itertools import chain

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.reply import plain_key
from hookwhy.agents.declarations import ToolRole
from hookwhy.model.hooks import Kind

# The editor reads other agents' hook files, and gives those hooks its own names for tools.
_OF_VS_CODE = {
    ToolRole.SHELL: "runTerminalCommand run_in_terminal",
    ToolRole.WRITE: "create_file",
    ToolRole.EDIT: "editFiles replace_string_in_file insert_edit_into_file",
}


def nearest_tool(word: str, names: Collection[str]) -> str | None:
    """Among `names`: the word in another case, another agent's name for the same tool, or a close spelling."""
    groups = {role: _OF_VS_CODE.get(role, "").split() for role in ToolRole}
    for agent in agents.every():
        for role, own in agent.tool_roles.items():
            groups[role] += own
    return _nearest(word.strip(), names, groups.values(), 0.85)


def nearest_event(word: str, names: Collection[str]) -> str | None:
    """Like `nearest_tool`, for events. Each agent's first event of a kind is a synonym of the others'."""
    groups: dict[Kind, list[str]] = {kind: [] for kind in Kind}
    for agent in agents.every():
        for kind, name in {spec.kind: name for name, spec in reversed(list(agent.events.items()))}.items():
            groups[kind] += (name, *agent.event_aliases.get(kind, ()))
    del groups[Kind.OTHER]
    key = plain_key(word)
    same = (name for name in names if plain_key(name) in (key.replace("begin", "start"), key.replace("end", "stop")))
    garbled = (name for name in names if sorted(plain_key(name)) == sorted(key))
    cut_short = (name for name in names if len(key) > 4 and plain_key(name).startswith(key))
    return next(same, None) or _nearest(word, names, groups.values(), 0.8) or next(chain(garbled, cut_short), None)


def event_of_kind(agent: Agent, *kinds: str) -> str | None:
    """The agent's own name for a shared one, such as `pre_tool`."""
    return next(
        (name for name, spec in agent.events.items() if spec.kind in kinds and spec.kind is not Kind.OTHER), None
    )


def _nearest(word: str, names: Collection[str], groups: Iterable[list[str]], cutoff: float) -> str | None:
    known, word = {plain_key(name): name for name in names}, plain_key(word)
    if word in known:
        return known[word]
    synonyms = next((group for group in groups if word in map(plain_key, group)), ())
    close = difflib.get_close_matches(word, known, 1, cutoff)
    return next((known[each] for each in (*map(plain_key, synonyms), *close) if each in known), None)


def variable_prefix() -> str:
    """A pattern for the start of any agent's variable names."""
    return f"(?:{'|'.join(prefix for agent in agents.every() for prefix in agent.variable_prefixes)})_"
