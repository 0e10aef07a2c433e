"""Find shell scripts that exit with an unintended failure status."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import HookEntry
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.shell.expansion import expanded
from hookwhy.shell.syntax import Command, Script

_FINDS = re.compile(r"ls .*\*|(?:command -v|which|pgrep|lsof) |git (?:config|describe|.*@\{u)")
# The lines before a search: it has just been seen to match, or is only for a machine without jq.
_IS_EXPECTED = re.compile(
    r"\bif .*(?:grep -q|\bls |> ?/dev/null).*(?:\n.*){0,4}\Z|\bif command -v jq\b(?s:.*)\belse\b(?!(?s:.*)\bfi\b)"
)
_FIRST_STEP = re.compile(r"(?:^[ \t]*|; then )(\(\( *(\w+)\+\+ *\)\))(?:[ \t]*$|; fi)", re.MULTILINE)


def is_strict_at(script: Script, command: Command) -> bool:
    """Whether a `set -e` comes before the command."""
    earlier = tuple(each for each in script.commands if each.name == "set" and each.line <= command.line)
    return replace(script, commands=earlier).is_strict


def strict_exit(script: Script, file: str | None, text: str, sent: Collection[str]) -> Iterator[Hazard]:
    """Find a search in `x=$(…)` under `set -e`, where the script tests for the empty result that it never gets."""
    if not script.is_strict or "+e" in script.settings:
        return
    step = _FIRST_STEP.search(text)
    if step and re.search(rf"\b{step[2]}=0\b", text) and not re.search(rf"(?m)^{step[2]}=[^0]", text[: step.start()]):
        line, fix = text.count("\n", 0, step.start()) + 1, f"Write `{step[2]}=$(({step[2]} + 1))`."
        message = f"ends silently with exit 1 under `set -e` at `{step[1]}`, whose first value is 0"
        owner = next((each.function for each in reversed(script.commands) if each.line < line), None)
        calls = [each for each in script.commands if each.name == owner and each.function in (None, "main")]
        if owner is None or any(not (each.tested or each.stdout) for each in calls):
            yield Hazard(HazardKind.STRICT_EXIT, message, fix, file, line)
    conditions = " ".join(
        (script.tests, *(" ".join(each.texts) for each in script.commands if each.name in ("[", "test")))
    )
    has_pipefail = "pipefail" in script.settings
    for command in expanded(script):
        if command.words or command.tested or command.function or command.stdout:
            continue
        for name, word in command.values.items():
            inner = word.only.inner if word.only else ()
            failing = inner if has_pipefail else inner[-1:]
            finder = next((each.name for each in failing if _may_find_nothing(each)), None)
            is_sent = any(f'"{key}"' in word for key in sent for each in inner for word in each.texts)
            if not finder or is_sent or any(each.tested for each in inner):
                continue
            before = "\n".join(text.split("\n")[: command.line - 1][-10:])
            if _IS_EXPECTED.search(before) or not is_strict_at(script, command):
                continue
            if (
                re.search(rf"""-[zn] "?\$\{{?{name}\b|\$\{{?{name}\}}?"? -(?:gt|eq|ne) "?0""", conditions)
                or f"${{{name}:-" in text[command.end :]
            ):
                message = f"ends silently under `set -e` whenever the `{finder}` for `{name}` finds nothing"
                yield Hazard(HazardKind.STRICT_EXIT, message, "Add `|| true` to that command.", file, command.line)
                return


def _may_find_nothing(command: Command) -> bool:
    """Whether it fails in the ordinary case that there is nothing to print."""
    line = " ".join(command.texts)
    return "-v" not in command.texts if command.name == "grep" else _FINDS.match(line) is not None


def last_test(agent: Agent, entry: HookEntry, script: Script, file: str | None, text: str) -> Iterator[Hazard]:
    """A status line is shown only after exit 0."""
    if entry.event in agent.events or len(script.commands) < 2:
        return
    *earlier, test, last = script.commands
    is_last = (
        test.name in ("[", "test") and "&&" in text[test.end : last.start] and not test.fallback and not last.certain
    )
    if is_last and last.words and any(each.words and not (each.stdout or each.tested) for each in earlier):
        message = f"exits 1 when its last test is false, and {agent.title} then shows none of its output"
        yield Hazard(HazardKind.LAST_TEST, message, "End the script with `exit 0`.", file, last.line)
