"""Run one case, and compare the result with what it expects."""

import json
import os
import shlex
import threading
import time
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.fields import as_text
from hookwhy.agents.common.subfolders import upwards
from hookwhy.config.options import Capture, Config
from hookwhy.diagnose.projects import has_own_hooks, settings_folder
from hookwhy.diagnose.wording import ended, hook_name, quoted
from hookwhy.export.case import input_of
from hookwhy.model.cases import HOME, PROJECT, Case, Expectation
from hookwhy.model.hooks import BLOCKS, AgentContext, Effect, Json
from hookwhy.privacy.mask import Masker
from hookwhy.replay.editing import AssignmentError
from hookwhy.replay.trial import Trial, joint_reply, plan_trial, run_trial
from hookwhy.store.read.replays import RunResult
from hookwhy.testing.document import CaseFileError
from hookwhy.util.classes import dataclass
from hookwhy.util.nesting import map_text


@dataclass(frozen=True)
class PlannedCase:
    case: Case
    trial: Trial
    assignments: tuple[str, ...]  # as `try --set` takes them
    then: "PlannedCase | None" = None  # the call's second gate, if both have hooks

    def trace_command(self) -> str:
        """Return the `try` command that runs the same hooks on the same input, with a trace."""
        case = self.case
        words = ["hookwhy", "try", case.agent, case.event, *(("--tool", case.tool) if case.tool else ())]
        words += [word for assignment in self.assignments for word in ("--set", assignment)]
        return shlex.join([*words, "--trace", *(("--", self.trial.hooks[0].command) if case.command else ())])


@dataclass(frozen=True)
class CaseResult:
    planned: PlannedCase
    effect: Effect
    results: Sequence[RunResult]  # one for each of the trial's hooks
    failures: Sequence[str]  # sentences
    seconds: float
    fault: str | None = None
    fix: str | None = None  # how to fail closed under the fault

    @property
    def passed(self) -> bool:
        return not self.failures

    def to_json(self) -> Json:
        case, trial = self.planned.case, self.planned.trial
        expected = replace(case.expect, reason=None, context=None, updated_input=None) if self.fault else case.expect
        return {
            "name": case.name,
            "passed": self.passed,
            "expected": expected.to_json(),
            "actual": _actual(self.effect, self.results),
            "fault": self.fault,
            "failures": list(self.failures),
            "fix": self.fix,
            **{name: getattr(case, name) for name in ("agent", "event", "tool", "file", "line")},
            "hooks": [
                asdict(result) | {"file": entry.file or None, "line": entry.line}
                for entry, result in zip(trial.hooks, self.results, strict=False)
            ],
        }


def project_of(file: str) -> str:
    """Return the folder whose hooks a file tests: its own or the nearest above with hooks, else the current project."""
    folder, here = Path(os.path.abspath(file)).parent, Path.cwd()
    if own := next(filter(has_own_hooks, upwards(folder)), None):
        return str(own)
    return str(folder) if folder in upwards(here) else settings_folder(str(here))


def plan_case(case: Case, project: str, timeout: float | None = None) -> PlannedCase:
    agent = agents.get(case.agent)
    sample = agent.sample_payload(case.event, case.tool, AgentContext(project, os.environ))
    # Some agents name the tool to a hook, and keep its input to themselves.
    has_input = sample.keys() & {*agent.payload_keys.tool_input, *agent.payload_keys.targets}
    is_withheld = case.input and agent.read_event(sample, {}, case.event).tool and not has_input
    assignments = tuple(_assignments(agent, replace(case, input=None) if is_withheld else case, sample, project))
    command = case.command and _located(case.command, project)
    try:
        trial = plan_trial(
            agent, case.event, case.tool, assignments, command, timeout or case.timeout_seconds, project=project
        )
    except AssignmentError as error:
        raise CaseFileError(f"{case.file}:{case.line}: {error}") from error
    if is_withheld:
        warning = f"{agent.title} gives hooks no tool input on {case.event}, so `input` is left out."
        trial = replace(trial, warnings=(*trial.warnings, warning))
    if case.second_gate:
        then = plan_case(replace(case, event=case.second_gate, second_gate=None), project, timeout)
        if then.trial.hooks:
            return PlannedCase(case, trial, assignments, then) if trial.hooks else then
    return PlannedCase(case, trial, assignments)


def run_case(planned: PlannedCase, config: Config, cancel: threading.Event) -> CaseResult:
    """Of a call's two gates, the result is that of the one which decides."""
    first = _run_gate(planned, config, cancel)
    if not planned.then or first.effect in BLOCKS or any(each.crashed for each in first.results):
        return first
    second = _run_gate(planned.then, config, cancel)
    has_say = second.effect is not Effect.PROCEEDED or any(each.crashed for each in second.results)
    return replace(second if has_say else first, seconds=first.seconds + second.seconds)


def _run_gate(planned: PlannedCase, config: Config, cancel: threading.Event) -> CaseResult:
    started, project = time.monotonic(), planned.trial.invocation.context.project
    trial = replace(planned.trial, invocation=replace(planned.trial.invocation, cancel=cancel))
    effect, results = run_trial(trial, config)
    masker = Masker(config.patterns)

    def as_recorded(text: str) -> str:
        text = _located(text, project)
        return text if config.capture is Capture.FULL else masker.mask(text)[0]

    expect = planned.case.expect
    texts = {name: map_text(getattr(expect, name), as_recorded) for name in ("reason", "context", "updated_input")}
    failures = [f"{hook_name(each.command or '')} {_failure(each)}." for each in results if each.crashed]
    failures += _mismatches(replace(expect, **texts), _actual(effect, results))
    failures += (masker.mask(each)[0] for each in trial.only_here)
    return CaseResult(planned, effect, results, failures, time.monotonic() - started)


def _failure(result: RunResult) -> str:
    if result.status and result.exit_code != 0:
        return f"failed: it {ended(result.status, result.exit_code, result.signal, False)}"
    if any(each.code == "reported-failure" for each in result.findings):
        return "reported a failure of its own"
    return "exited 0 without a valid reply"


def _actual(effect: Effect, results: Sequence[RunResult]) -> Json:
    rewritten = next((each.updated_input for each in results if each.rewrite_used), None)
    return joint_reply(effect, results) | {"updated_input": rewritten}


def _mismatches(expect: Expectation, actual: Json) -> Iterator[str]:
    if expect.effects and actual["effect"] not in expect.effects:
        silent = expect.effects == (Effect.ALLOWED,) and actual["effect"] is Effect.PROCEEDED
        hint = " A hook that does not object, and does not approve explicitly, gives `proceeded`." * silent
        yield f"Expected {' or '.join(expect.effects)}, but the effect is {actual['effect']}.{hint}"
    for name in ("reason", "context", "updated_input"):
        wanted, found = getattr(expect, name), actual[name]
        if wanted and not _contains(found, wanted):
            label = name.replace("_", " ")
            instead = f"it is {quoted(as_text(found), 200)}" if found else "there is none"
            yield f"Expected {quoted(as_text(wanted), 200)} in the {label}, but {instead}."


def _contains(found: object, wanted: object) -> bool:
    """Text is searched for in any letter case. A mapping must have the wanted fields, with exactly their values."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(key in found and found[key] == value for key, value in wanted.items())
    values = found.values() if isinstance(found, dict) else ()
    texts = [as_text(each) for each in (found, *values) if each is not None]
    return any(_folded(str(wanted)) in _folded(text) for text in texts)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())


def _located(text: str, project: str) -> str:
    return text.replace(PROJECT, project).replace(HOME, os.path.expanduser("~"))


def main_field(agent: Agent, event: str, payload: Json) -> str | None:
    """Return the key, in the input, of the command, path or prompt that the event is about."""
    summary = agent.read_event(payload, {}, event).summary
    return next((key for key, value in input_of(agent, payload)[1].items() if value == summary), None)


def _assignments(agent: Agent, case: Case, sample: Json, project: str) -> Iterator[str]:
    holder, inputs = input_of(agent, sample)
    given = case.input or {}
    if isinstance(given, str):
        if not (key := main_field(agent, case.event, sample)):
            raise CaseFileError(f"{case.file}:{case.line}: here `input` must be a mapping, such as `{{key: value}}`.")
        given = {key: given}
    given, fields = map_text([given, case.fields], lambda text: _located(text, project))
    for key, value in given.items():  # where the agent sends an absolute path, so does the case
        if isinstance(value, str) and str(inputs.get(key)).startswith(project):
            given[key] = os.path.join(project, value)
    if given and (
        key := next((key for key in agent.payload_keys.tool_input if isinstance(sample.get(key), str)), None)
    ):
        given = {key: json.dumps(given, ensure_ascii=False)}  # the agent sends this input as JSON text
    if holder and any("." in key or "=" in key or key.endswith(":") or not key for key in given):
        given, holder, inputs = {holder: inputs | given}, None, sample
    for prefix, known, values in ((f"{holder}." if holder else "", inputs, given), ("", sample, fields)):
        for key, value in values.items():
            is_text = isinstance(value, str) and isinstance(known.get(key), str)
            yield f"{prefix}{key}={value}" if is_text else f"{prefix}{key}:={json.dumps(value, ensure_ascii=False)}"
