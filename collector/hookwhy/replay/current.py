"""Find a recorded hook among the hooks that are configured today."""

import os
from collections.abc import Callable, Sequence

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import HookEntry
from hookwhy.replay.firing import can_run
from hookwhy.replay.originals import Original, is_same_hook

Mask = Callable[[str], str]


def same_hooks(entries: Sequence[HookEntry], original: Original, mask: Mask) -> list[HookEntry]:
    """Return the entries that have the original's event and command, and its plugin folder."""
    then = original.hook
    names = {mask(original.side.command or ""), then and mask(then.text)}
    same = [e for e in entries if e.event == original.event.name and can_run(e) and mask(e.text) in names]
    if then is None:
        return same
    same = [entry for entry in same if entry.plugin_root == then.plugin_root]
    return [entry for entry in same if (entry.file, entry.matcher) == (then.file, then.matcher)] or same


def edited_into(entries: Sequence[HookEntry], original: Original, mask: Mask) -> HookEntry | None:
    """Return the entry that the original's has become by an edit of its command, if only one can be that."""
    if (then := original.hook) is None:
        return None
    before, today = (
        {mask(e.text): e for e in each if (e.file, e.event) == (then.file, then.event) and can_run(e)}
        for each in (original.configured, entries)
    )
    gone = [entry for text, entry in before.items() if text not in today]
    added = [entry for text, entry in today.items() if text not in before]
    tests: tuple[Callable[[HookEntry], bool], ...] = (
        lambda entry: is_same_hook(entry.text, then.text),
        lambda entry: entry.matcher == then.matcher and sum(each.matcher == then.matcher for each in gone) == 1,
    )
    for test in tests:
        old, new = list(filter(test, gone)), list(filter(test, added))
        if new and len(old) == len(new):  # several that were edited together are taken to have kept their order
            return next((b for a, b in zip(old, new, strict=True) if mask(a.text) == mask(then.text)), None)
    return None


def of_plugin(entries: Sequence[HookEntry], then: HookEntry) -> list[HookEntry]:
    """Return the entries of any version of the plugin that `then` belongs to."""
    if not then.plugin_root:
        return []
    if then.plugin:
        return [entry for entry in entries if entry.plugin == then.plugin]
    # Format 1 recorded no name. An installed plugin is in a folder NAME or NAME/VERSION.
    return [entry for entry in entries if entry.plugin in then.plugin_root.split(os.sep)[-2:]]


def successors(plugin: Sequence[HookEntry], original: Original, mask: Mask) -> list[HookEntry]:
    """Among another version's hooks, return those that take the place of the original."""
    then = original.hook
    on_event = [entry for entry in plugin if entry.event == original.event.name and can_run(entry)]
    tests: tuple[Callable[[HookEntry], object], ...] = (
        lambda entry: then and mask(entry.text) == then.text,
        lambda entry: is_same_hook(entry.text, original.side.command or ""),
        lambda entry: then and entry.matcher == then.matcher,
    )
    return next(filter(None, (list(filter(test, on_event)) for test in tests)), on_event)


def still_selected(agent: Agent, original: Original, now: Sequence[HookEntry], notes: list[str]) -> HookEntry | None:
    """Return the entry that the agent would run for the original event. If there is none, add a note on why."""
    info, then = original.event.info, original.hook
    # The original did run. Where its own entry reads as off or unmatched, that reading says nothing about today.
    was_off, was_selected = bool(then and then.off), not then or agent.selects(then, info)
    for entry in now:
        if (was_off or not entry.off) and (not was_selected or agent.selects(entry, info)):
            return entry
    why = "it no longer matches this event" if now else "its plugin has no hook on this event"
    why = f"{now[0].off} ({now[0].file})" if now and now[0].off else why
    notes.append(f"{agent.title} would not run it now: {why}.")
    return None
