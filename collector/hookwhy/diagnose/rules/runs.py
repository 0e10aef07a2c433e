"""Compute the findings for one hook run as it is stored.

A run gets the most specific finding for the cause of its failure, and one for each unrelated issue.
"""

from collections.abc import Iterator

from hookwhy.diagnose.known_errors import INTERPRETER, NEEDS_BASH, NO_VARIABLE, VERSION
from hookwhy.diagnose.rules.passed_on import failed_with_a_check, passes_on_errors
from hookwhy.diagnose.rules.run_errors import task_never_began, well_known
from hookwhy.diagnose.rules.run_facts import JudgedRun, RunFacts
from hookwhy.diagnose.rules.run_failures import (
    admission,
    admitted,
    announced,
    could_not_start,
    failure,
    refusal_in_words,
    strict_exit,
)
from hookwhy.diagnose.rules.run_inputs import cached_input_issue, missing_field, split_path, wrong_input
from hookwhy.diagnose.rules.run_replies import lost_status, reply_findings
from hookwhy.diagnose.rules.run_timing import cut_off, held_output, held_to_the_end
from hookwhy.model.hooks import Effect, Finding, RunStatus

_OTHER_CAUSES = (wrong_input, missing_field, strict_exit, failure, admission, refusal_in_words)
_DOUBTS = (cached_input_issue, admitted, announced)  # about a run that ended well


def run_findings(facts: RunFacts) -> list[Finding]:
    outcome, verdict = facts.outcome, facts.verdict
    is_plain = outcome.exit_code == 0 and outcome.status is RunStatus.EXITED and verdict.cause is None
    is_plain = is_plain and not (outcome.stderr or outcome.held_ms or verdict.issues or verdict.failed_open)
    if is_plain and (verdict.effect is not Effect.PROCEEDED or not any(doubt(facts) for doubt in _DOUBTS)):
        return []
    return list(_findings(JudgedRun(facts)))


def _findings(run: JudgedRun) -> Iterator[Finding]:
    if not run.task_error and passes_on_errors(run):
        yield from reply_findings(run)
        yield from filter(None, [wrong_input(run), held_to_the_end(run) or held_output(run)])
        return
    known = None if failed_with_a_check(run) else well_known(run)
    # A shell says "not found" of these too.
    is_shell_itself = known and known.code in (NEEDS_BASH.code, VERSION.code, INTERPRETER.code)
    if (
        cause := held_to_the_end(run)
        or cut_off(run)
        or lost_status(run)
        or task_never_began(run)
        or (known if is_shell_itself else could_not_start(run))
    ):
        yield cause
        return
    if cause := split_path(run):
        yield cause
    elif issues := reply_findings(run):
        yield from issues
    elif known:  # a variable that the agent never sets is not for the user to set
        yield (wrong_input(run) if known.code == NO_VARIABLE.code else None) or known
    elif cause := next(filter(None, (rule(run) for rule in _OTHER_CAUSES)), None):
        yield cause
    yield from filter(None, [held_output(run)])
