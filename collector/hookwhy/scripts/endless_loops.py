"""Find a shell loop that nothing ends, in a hook that the agent waits for."""

import re
from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import HookEntry
from hookwhy.scripts.exits import is_strict
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.reading import ScriptText, joined

_FOREVER = re.compile(r"\bwhile (?:true|:|\[ (?:1|true) \])\s*;?\s*\Z")
_MAY_END = re.compile(r"\b(?:break|exit|return|exec|kill|eval)\b|\$\{\w+:?\?")
# A job that is left behind, a time limit, or code that is not in view.
_MAY_BE_MEANT = re.compile(r"(?<![&>|])&(?![&>])|\b(?:setsid|timeout|trap|source|coproc|tmux|screen)\b|(?m:^\s*\. )")


def endless_loop(agent: Agent, entry: HookEntry, source: ScriptText, texts: Sequence[ScriptText]) -> Iterator[Hazard]:
    is_awaited = agent.spec(entry.event).awaited and not (
        entry.options.get("async") or entry.options.get("asyncRewake")
    )
    if not (source.shell and source.is_legible and is_awaited and "while" in source.text):
        return
    for head in (each for each in source.shell.commands if each.name in ("true", ":", "[") and each.depth <= 1):
        if not _FOREVER.search(source.text[max(head.start - 6, 0) : head.end]) or head.function or head.stdout:
            continue
        body = _body(source.text[head.end :])
        is_called = any(re.search(rf"\b{re.escape(name)}\b", body) for name in source.shell.functions)
        if not (is_called or is_strict(texts) or _MAY_END.search(body) or _MAY_BE_MEANT.search(joined(texts))):
            message = f"has a loop with no way out, so {agent.title} waits for it until its timeout"
            fix = "Add a `break`, or start the loop in the background with its output redirected."
            yield Hazard(HazardKind.LOGIC, message, fix, source.path, head.line)


def _body(rest: str) -> str:
    """The text up to the `done` of the loop that it starts in, or all of it."""
    depth = 0
    for found in re.finditer(r"(?m)(?:^|;)\s*(do|done)\b", rest):
        depth += 1 if found[1] == "do" else -1
        if not depth:
            return rest[: found.end()]
    return rest
