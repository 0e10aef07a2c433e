"""Findings for a run that failed: at its start, silently, with an error message, or for no known cause."""

import os
import re
from dataclasses import replace

from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.reply import parse_object
from hookwhy.diagnose.known_errors import BROKEN_PIPE, LAST_TEST, LAST_TEST_OR_STRICT, STRICT_EXIT
from hookwhy.diagnose.known_errors.admissions import admitting_line
from hookwhy.diagnose.known_errors.lookup import known_error
from hookwhy.diagnose.known_errors.python_scripts import for_plugin
from hookwhy.diagnose.rules import run_codes as codes
from hookwhy.diagnose.rules.commands import FAILURE_RULES, NOTIFIERS, describe_failure
from hookwhy.diagnose.rules.complaints import failure_in_run
from hookwhy.diagnose.rules.passed_on import crashed_program, failed_with_a_check, reports_on_syntax
from hookwhy.diagnose.rules.run_errors import has_another_way
from hookwhy.diagnose.rules.run_facts import ERROR_LINE, TOOL_ERROR, JudgedRun, RunFacts
from hookwhy.diagnose.rules.sessions import ONE_MORE_TURN
from hookwhy.diagnose.wording import ONLY_A_LENGTH, TURN_ENDS, let_through, quoted, within
from hookwhy.model.frames import frames, own_frame
from hookwhy.model.hooks import BLOCKS, Cause, Effect, Finding, Kind, RunStatus, Severity
from hookwhy.scripts.exits import UnwrittenExit, may_ask_for, unwritten_exit
from hookwhy.scripts.flow.results import followed
from hookwhy.scripts.reading import joined
from hookwhy.scripts.sources import with_delegates
from hookwhy.scripts.traceable import can_trace
from hookwhy.util.messages import sounds_like_crash, sounds_like_refusal

# Node and Python quote the line that threw, after its file.
_THROWN = re.compile(
    r"^(?!.*(?:node_modules|node:|-packages/|/lib/python)).*\n.*\b(?:throw new \w*Error|raise \w+)\(f?([\"'`].*)", re.M
)
_GAVE_UP = re.compile(
    r"(?i)\b(?:cannot|can't|could not|unable to|failed to) (?:load|read|open|parse|find|import|reach|connect)"
    r"|\bnot installed\b|^usage: |\b(?:required|run)\W+\w+ install\b|\b(?:hook|internal|unexpected) error|\berror in "
)
_ANNOUNCES = re.compile(r"(?i)\W*(?:\[[\w .-]+\] )?(?:blocked|denied|refused|rejected)\s*[:!] *[^\d\s].*")
_CAUGHT = re.compile(r"(?i:hook|internal|unexpected) error: (?:[A-Z]\w*)?(?:Error|Exception): .*")
_UNWRITTEN = {
    UnwrittenExit.STRICT: STRICT_EXIT,
    UnwrittenExit.LAST_TEST: LAST_TEST,
    UnwrittenExit.LAST_TEST_OR_STRICT: LAST_TEST_OR_STRICT,
    UnwrittenExit.BROKEN_PIPE: BROKEN_PIPE,
}
_SYSTEM_STATUS = 64  # from here on, exit statuses are those of signals, shells and tools
_GUARDING = (Kind.PRE_TOOL, Kind.PERMISSION, Kind.PROMPT)


def could_not_start(run: JudgedRun) -> Finding | None:
    facts, outcome = run.facts, run.outcome
    start = failure_in_run(run.agent, run.entry, facts.context, facts.cwd, outcome.stderr, outcome.exit_code)
    if start is None:
        return None
    run.guards &= start.name not in NOTIFIERS
    found = describe_failure(start, run.agent, run.entry, facts.context, facts.cwd)
    how = "could not do its work" if outcome.exit_code == 0 else f"failed with exit {outcome.exit_code}"
    is_itself = quoted(start.name) == run.name and outcome.exit_code
    what = f"{found.message} (exit {outcome.exit_code})" if is_itself else f"{run.name} {how}: {found.message}"
    return run.failed(FAILURE_RULES[found.kind], what, found.fix)


def strict_exit(run: JudgedRun) -> Finding | None:
    if not run.outcome.exit_code:
        return None
    kind = unwritten_exit(run.texts, run.outcome)
    loses_text = run.outcome.stdout.strip() and run.agent.can(run.event.name).plain_context
    if kind is None or (
        kind is UnwrittenExit.LAST_TEST and not (run.verdict.failed_open or run.verdict.cause or loses_text)
    ):
        return None
    known = _UNWRITTEN[kind]
    what = f"{run.name} {run.ending()} with no error message, probably because {known.cause}"
    return run.finding(known.rule, f"{what}. {run.consequence()}", known.fix)


def failure(run: JudgedRun) -> Finding | None:
    outcome, verdict = run.outcome, run.verdict
    what = f"{run.name} {run.ending()}{run.stderr_quote(', saying')}"
    repair = _how_to_repair(run)
    if verdict.cause is Cause.ERROR:
        is_refusal = outcome.exit_code == 1 and _ANNOUNCES.match(outcome.stderr[:300])  # where any failure blocks
        if is_refusal or (outcome.exit_code == 2 and reports_on_syntax(run)):
            return None
        return run.failed(codes.FAILED_CLOSED, what, f"{repair} Until then this happens every time it fails.")
    caught = verdict.effect in BLOCKS and not outcome.stdout and _CAUGHT.fullmatch(outcome.stderr[:2000].strip())
    if caught and caught[0] not in joined(run.texts):
        return run.failed(codes.FAILED_CLOSED, what, repair)
    if verdict.cause is not None or outcome.status in (RunStatus.LOST, RunStatus.CANCELLED):
        return None
    crashed = outcome.status is not RunStatus.EXITED or sounds_like_crash(outcome.stderr) or _has_error(run.errors)
    if run.entry.type == "http" and (verdict.failed_open or outcome.exit_code):
        fix = "Fix the server at that URL. To refuse, it has to answer 200 with the refusal as JSON."
        return run.failed(codes.FAILED_OPEN if verdict.failed_open else codes.HOOK_FAILED, what, fix)
    if verdict.failed_open:
        # Blocking in place of such a failure would refuse every call.
        has_died = outcome.exit_code == 255 and f'die "{outcome.stderr.strip()}' in joined(run.texts)  # as Perl does
        crashed |= ((outcome.exit_code or 0) >= _SYSTEM_STATUS and not has_died) or bool(TOOL_ERROR.search(run.errors))
        crashed |= not may_ask_for(with_delegates(run.agent, run.entry, run.facts.context), outcome.exit_code)
        how = run.agent.how_to_block[0].lower() + run.agent.how_to_block[1:]
        fix = f"If it meant to block, {how}" + f" {ONE_MORE_TURN}" * (run.event.kind in TURN_ENDS)
        if failed_with_a_check(run):
            crashed = False
        elif crashed or _GAVE_UP.search(outcome.stderr[-300:]):
            fix = repair
        elif not outcome.stderr.strip():  # any command's status may have become the hook's
            fix = f"Find the line that it ends at{_with_a_trace(run)}. If that line is meant to block, {how}"
        elif _has_error(said := outcome.stderr.strip()[-300:].rpartition("\n")[2]) or said not in joined(run.texts):
            fix = f"If that message reports a failure, deal with its cause. {fix}"  # such as a caught exception
        if (thrown := _THROWN.search(outcome.stderr[-4000:])) and sounds_like_refusal(thrown[1]):
            fix = f"An exception does not block. In place of that one, {how}"
        finding = run.failed(codes.FAILED_OPEN, what, fix)
        return finding if crashed else run.finding(codes.FAILED_OPEN, finding.message, fix, Severity.WARNING)
    if _report_is_unheard(run):
        message = f"{run.name} {run.ending()} with the report of a check, which the model did not get."
        return run.finding(codes.HOOK_FAILED, message, "To give it to the model, write `CHECK >&2 || exit 2`.")
    # Exit 2 is how a hook shows the user a note, and `test -f x && do-it` exits 1 when it has nothing to do.
    is_deliberate = outcome.exit_code == 2 or (outcome.exit_code == 1 and not outcome.stderr.strip())
    is_deliberate &= not re.fullmatch(r"\S+: \d+: .*", run.errors.strip())  # dash's own failures are status 2
    has_only_reply = outcome.status is RunStatus.EXITED and outcome.exit_code is None  # from a transcript
    is_harmless = outcome.exit_code == 0 or has_only_reply or (is_deliberate and not crashed)
    if is_harmless or (verdict.effect not in (Effect.PROCEEDED, Effect.ASKED) and not crashed):
        return None
    is_broken = crashed or run.agent.joint_runs or TOOL_ERROR.search(run.errors)  # exit 0 would only hide that
    fix = repair if is_broken else "Fix the error, or exit 0 where there is nothing to report."
    return run.failed(codes.HOOK_FAILED, what, fix)


def _report_is_unheard(run: JudgedRun) -> bool:
    """Whether a check failed to no effect, where exit 2 would have given its report to the model."""
    if run.verdict.effect is not Effect.PROCEEDED or run.verdict.context or run.in_background:
        return False
    with_exit_2 = replace(run.outcome, exit_code=2, stdout="", stderr="report")
    return failed_with_a_check(run) and run.agent.judge(run.event, with_exit_2, run.entry).effect is Effect.FEEDBACK


def _with_a_trace(run: JudgedRun) -> str:
    return ", with a trace" * can_trace(run.agent, run.entry, run.facts.context)


def _how_to_repair(run: JudgedRun) -> str:
    if program := crashed_program(run):
        return f"The crash is in `{program}`, which the hook runs. Check its settings, or install it again."
    if own := own_frame(run.outcome.stderr[-4000:]):
        return f"Fix the error at {within(os.path.normpath(own.file), run.facts.context.project)}:{own.line}."
    is_silent = run.outcome.status is RunStatus.EXITED and not run.outcome.stderr.strip()
    return (
        f"Find the command that fails{_with_a_trace(run)}."
        if is_silent and run.entry.type == "command"
        else "Fix the error."
    )


def _has_error(stderr: str) -> bool:
    has_stack = re.search(r"^(?:Traceback \(most recent|Node\.js v\d)", stderr, re.MULTILINE)
    return bool(has_stack or ERROR_LINE.search(stderr)) or "Traceback" in "".join(ONLY_A_LENGTH.findall(stderr))


def refusal_in_words(run: JudgedRun) -> Finding | None:
    """A guard that announces a refusal and exits 0, as when `main()` returns 2 and nothing passes that on."""
    if shown := announced(run.facts):
        message = f'{run.name} said {quoted(shown, 160)} under "systemMessage", which only shows a message. '
        fix = f"If that is a refusal, it needs a decision too. {run.agent.how_to_block}"
        return (
            run.finding(codes.FAILED_OPEN, message + run.consequence(), fix, Severity.WARNING) if run.guards else None
        )
    said = _ANNOUNCES.match(run.outcome.stderr[:300])
    is_let_through = run.verdict.effect is Effect.PROCEEDED and run.outcome.exit_code == 0 and not run.outcome.stdout
    if not (said and is_let_through and run.guards and run.event.kind in _GUARDING):
        return None
    message = f"{run.name} said {quoted(said[0].strip(), 160)}. {run.consequence()}"
    fix = f"If that is a refusal, its status is lost on the way, and a trace shows where. {run.agent.how_to_block}"
    if lost := next((each for source in run.texts for each in followed(source).lost_exits), None):
        message, fix = f"{message} On line {lost[0]} it {lost[1]}.", lost[2]
    return run.finding(codes.FAILED_OPEN, message, fix, Severity.WARNING)


def announced(facts: RunFacts) -> str | None:
    """The refusal that a guard words in a reply that has a message for the user and nothing else."""
    stdout, is_let_through = facts.outcome.stdout[:8000], facts.verdict.effect is Effect.PROCEEDED
    if not (is_let_through and facts.event.kind in _GUARDING and '"systemMessage"' in stdout):
        return None
    reply = parse_object(stdout) or {}
    said = _ANNOUNCES.match(text_at(reply, "systemMessage") or "") if len(reply) == 1 else None
    return said[0].strip() if said else None


def admission(run: JudgedRun) -> Finding | None:
    if run.outcome.exit_code != 0 or run.verdict.cause or not (said := admitted(run.facts)):
        return None
    if has_another_way(run, said):
        return None
    result = f" That does not block, so {let_through(run.event, run.agent.shell_tool)}." if run.guards else ""
    message, source = f"{run.name} exited 0, but said {quoted(said, 160)}.{result}", joined(run.texts)
    detail = re.match(r"(?:\n[ \t].*)*", run.outcome.stderr[:8000].partition(said)[2])  # indented lines below it
    if not (known := known_error(said) or (detail and detail[0] and known_error(detail[0], source=source))):
        return run.finding(codes.ADMITTED, message, "Fix the cause that it names.")
    known = for_plugin(known, source, run.entry.plugin_root)
    return run.finding(codes.ADMITTED, f"{message} The cause: {known.cause}.", known.fix)


def admitted(facts: RunFacts) -> str | None:
    """The line in which a hook says that it did not do its work. For a guard, more phrases and stdout count too."""
    stdout, said = facts.outcome.stdout[:8000], facts.outcome.stderr[:8000]
    is_guard = facts.event.kind in _GUARDING
    outermost = frames(said)[:1] if said.startswith("Traceback (most recent call last):") else []
    if any(is_guard or os.path.basename(each.file) in facts.command for each in outermost):
        return str([said.rstrip().rpartition("\n")[2], *ERROR_LINE.findall(said)][-1])
    if facts.event.kind is Kind.PRE_TOOL:
        if stdout.lstrip().startswith("{"):
            stdout = text_at(parse_object(stdout), "systemMessage") or (facts.verdict.context or "")[:300]
        said = f"{said}\n{stdout}"
    return admitting_line(said, is_guard, facts.event.summary) if said.strip() else None
