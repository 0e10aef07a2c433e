"""Describe the results of cases, and write them as JUnit XML."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby
from xml.etree import ElementTree

from hookwhy.present.blocks import Code, Description, Prose, Syntax, non_empty, section
from hookwhy.present.words import Tone, joined, location
from hookwhy.privacy.mask import Masker
from hookwhy.replay.trial import trial_description
from hookwhy.scripts.traceable import can_trace
from hookwhy.testing.running import CaseResult
from hookwhy.util.text import escape_controls

_LONGEST_COMMAND = 4000


def title(result: CaseResult, with_agent: bool) -> str:
    case = result.planned.case
    details = joined(case.agent if with_agent else None, result.fault, separator=", ")
    return f"{case.name} [{details}]" if details else case.name


def describe_failure(result: CaseResult, masker: Masker, with_agent: bool, folder: str | None) -> Description:
    case, trial = result.planned.case, result.planned.trial
    hooks = trial_description(trial, result.effect, result.results, masker)
    none = Prose(f"No {case.event} hook is configured here.") if not trial.hooks and not trial.passed_over else None
    fix = Prose(f"Fix: {result.fix}") if result.fix else None
    command = masker.mask(result.planned.trace_command())[0]
    has_lines = any(can_trace(trial.invocation.agent, hook, trial.invocation.context) for hook in trial.hooks)
    is_offered = has_lines and not result.fault and len(command) <= _LONGEST_COMMAND
    return replace(
        hooks,
        status=("✗ failed", Tone.BAD),
        subject=title(result, with_agent),
        context=joined(location(case.file, case.line, folder), hooks.subject),
        summary=non_empty(*map(Prose, result.failures), none, fix),
        sections=[*hooks.sections, *section("Trace it", Code(command, Syntax.COMMAND) if is_offered else None)],
    )


def junit_xml(results: Sequence[CaseResult], with_agent: bool, explain: Callable[[CaseResult], str]) -> bytes:
    root = ElementTree.Element("testsuites", _totals(results), name="hookwhy")
    for file, group in groupby(results, lambda result: result.planned.case.file):
        own = list(group)
        suite = ElementTree.SubElement(root, "testsuite", _totals(own), name=_xml(file))
        for result in own:
            case = result.planned.case
            about = {"name": title(result, with_agent), "classname": f"hookwhy.{case.agent}", "file": file}
            attributes = {name: _xml(value) for name, value in about.items()}
            element = ElementTree.SubElement(suite, "testcase", attributes, line=str(case.line))
            element.set("time", f"{result.seconds:.3f}")
            if not result.passed:
                failure = ElementTree.SubElement(element, "failure", message=_xml(" ".join(result.failures)))
                failure.text = _xml(explain(result))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _totals(results: Sequence[CaseResult]) -> dict[str, str]:
    failures, seconds = sum(not each.passed for each in results), sum(each.seconds for each in results)
    return {"tests": str(len(results)), "failures": str(failures), "errors": "0", "time": f"{seconds:.3f}"}


def _xml(text: str) -> str:
    """Replace the characters that XML does not allow."""
    return escape_controls(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
