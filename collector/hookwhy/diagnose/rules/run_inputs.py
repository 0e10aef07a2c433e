"""Findings for a run that read something that its agent did not give it."""

import os
import re
import time
from collections.abc import Iterator

from hookwhy.diagnose.known_errors import ARGUMENTS, WRONG_INPUT
from hookwhy.diagnose.rules.run_facts import JudgedRun, RunFacts
from hookwhy.diagnose.wording import let_through, listed, quoted
from hookwhy.model.hooks import Cause, Effect, Finding
from hookwhy.model.issue import Issue
from hookwhy.scripts.inputs import input_issue
from hookwhy.scripts.reading import joined

_MISSING_KEY = re.compile(r"^KeyError: '(\w+)'\s*\Z", re.MULTILINE)
_NO_VALUE = re.compile(r"'NoneType' object has no attribute '(\w+)'|properties of undefined \(reading '(\w+)'\)")
_NO_FILE = re.compile(r"(?im)^.*(?:no such file|no files? match|did not match any|not exist|not found).*")
_FRESH_SECONDS = 30  # for which a script is taken to be unchanged, where no snapshot has its hash
_inputs: dict[tuple[object, ...], Issue | None] = {}


def cached_input_issue(facts: RunFacts) -> Issue | None:
    """Return the hook's input issue. The result is cached, since every healthy run needs it."""
    entry = facts.entry
    version = tuple(entry.scripts.values()) if entry else time.monotonic() // _FRESH_SECONDS
    key = (facts.agent.name, facts.event.name, facts.command, facts.context.project, version)
    if key not in _inputs:
        if len(_inputs) > 1024:
            _inputs.clear()
        _inputs[key] = input_issue(facts.agent, facts.hook, facts.context)
    return _inputs[key]


def wrong_input(run: JudgedRun) -> Finding | None:
    if run.verdict.effect is not Effect.PROCEEDED and run.verdict.cause is not Cause.ERROR:
        return None
    if not (found := cached_input_issue(run.facts)):
        return None
    if run.outcome.exit_code != 0:
        return run.failed(WRONG_INPUT, f"{run.name} {found.message}, and {run.ending()}", found.fix)
    result = f", so {let_through(run.event, run.agent.shell_tool)}" if run.guards else ""
    return run.finding(WRONG_INPUT, f"{run.name} {found.message}. It had nothing to go on{result}.", found.fix)


def missing_field(run: JudgedRun) -> Finding | None:
    """It crashed on a field that other tools have, and this one lacks."""
    inputs, tool = run.agent.closed_sets.tool_inputs, run.event.tool or ""
    for key, fix in _failed_keys(run) if run.outcome.exit_code and tool in inputs else ():
        having = [name for name, fields in inputs.items() if key in fields]
        if having and tool not in having:
            what = f"{run.name} {run.ending()} on the key `{key}`, which the input of {tool} does not have"
            return run.failed(WRONG_INPUT, what, f"{fix}, or match only {listed(having)}.")
    return None


def split_path(run: JudgedRun) -> Finding | None:
    """A program found no file under the first word of the tool's path, which the shell or xargs had split."""
    path, stderr = run.event.summary, run.outcome.stderr[:4000]
    first, space, _ = path.partition(" ")
    if not (space and first.startswith("/") and run.event.tool not in (None, run.agent.shell_tool)) or path in stderr:
        return None
    alone = rf"[ \"'`/]{re.escape(os.path.basename(first))}(?:[\"'`:]|$)"
    if not any(re.search(alone, line) for line in _NO_FILE.findall(stderr)):
        return None
    what = f"{run.name} split a path at its space, and looked for {quoted(first)}"
    fix = 'Put the path in double quotes, as in `"$file"` or `"$(jq …)"`. With xargs, use `xargs -I{} PROGRAM {}`.'
    return run.failed(ARGUMENTS, what, fix)


def _failed_keys(run: JudgedRun) -> Iterator[tuple[str, str]]:
    """The keys that the error may be about, each with the start of a fix."""
    stderr = run.outcome.stderr[-4000:]
    if found := _MISSING_KEY.search(stderr):
        yield found[1], "Read it with `.get`"
    elif found := _NO_VALUE.search(stderr):
        # Python and Node both quote the line, where the key or a variable stands before the attribute.
        for name in re.findall(rf"""(\w+)(?:["'][)\]])?\.{found[1] or found[2]}\b""", stderr)[:3]:
            assigned = re.findall(rf"""\b{name} ?= ?.*[."'](\w+)["')\];]*$""", joined(run.texts), re.MULTILINE)
            yield assigned[0] if len(assigned) == 1 else name, "Exit 0 where it is absent"
