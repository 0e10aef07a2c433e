"""Find refusals and failed checks that never reach the agent through the hook's exit status."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from hookwhy.agents.base import Agent
from hookwhy.agents.common.suggest import event_of_kind
from hookwhy.agents.declarations import NO_CAPABILITIES
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.known_errors import LAST_TEST
from hookwhy.diagnose.rules.endings import judged
from hookwhy.diagnose.rules.other_effects import other_effects
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.rules.sessions import ONE_MORE_TURN
from hookwhy.diagnose.rules.unread_text import GOES_NOWHERE, goes_unread, stdout_note
from hookwhy.diagnose.wording import TURN_ENDS, quoted
from hookwhy.model.hooks import BLOCKS, AgentContext, Effect, HookEntry, Kind, ReplyIssueKind, Severity
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.audience import DECISION, OWN_FAILURE, is_for_a_reader
from hookwhy.scripts.callers import is_diverted
from hookwhy.scripts.checks import Check, checks
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.endings import endings
from hookwhy.scripts.exits import ends_in_test
from hookwhy.scripts.reading import ScriptText
from hookwhy.scripts.sources import with_delegates
from hookwhy.shell.syntax import Script

EXIT_CODE = REPLY_ISSUES[ReplyIssueKind.EXIT_CODE]
WRONG_STREAM = REPLY_ISSUES[ReplyIssueKind.WRONG_STREAM]
TEXT_AROUND_JSON = REPLY_ISSUES[ReplyIssueKind.TEXT_AROUND_JSON]
_TEXT = "a check's report"  # stands for what a check prints
_HAND_ON = 'To hand a failure to the model: `report=$(… 2>&1) || { echo "$report" >&2; exit 2; }`.'
_MAY_REFUSE = re.compile(
    r'exit[ (]+(?:2|(?!f["\x27]|main\(|\w+\.(?:returncode|status)\b|[^?;\n]{1,200}\? *1 *: *0)[a-zA-Z])|'
    r"""\b(\w+)=["']?2\b(?s:.*)\bexit "?\$\{?\1\b|exit "?\$(?:[(1]|\{1|\{\w+:-)|"""
    rf"exitCode = [^01]|return 2|{DECISION}|additionalContext"
)
_ONLY_WARNS = re.compile(r"⚠|\bwarn", re.IGNORECASE)  # exit 1 is a way to show the user a warning
_OWN_ERROR = re.compile(r"\A\W*(?:\[.*\] *|[\w-]+: )?(?i:error|fatal):(?!.* must (?!be set))|\b[A-Z]+_[A-Z]+")
# A message that says it holds nothing up, or that leaves the matter to a person.
_FOR_THE_USER = re.compile(r"advisory|non-?blocking|\brun\b.{0,40}\b(?:by hand|manually)\b", re.IGNORECASE)
# The last arm of a `case` on the script's own argument.
_OWN_USAGE = re.compile(r"(?s)=[\"']?\$\{?1\b.*\n\s*\*\)[^;]{0,200}\Z|case [\"']?\$\{?1\b.*\*\)[^;]{0,200}\Z")
_REFUSES = re.compile(rf"(?:exit|return)[ (]+2\b|{DECISION}|(?i:code|status|exit|rc) ?= ?2\b")
_MEANS_TO_BLOCK = re.compile(
    r"(?i)(?<!non-)(?<!not )(?<!n't )(?<!never )\b(?:block|prevent)|차단|阻止|拦截|ブロック|bloque"
)
_FORBIDS = re.compile(r"(?i)(?:cannot|may not|must not) (?:edit|modify|write to)|protected file|is protected")
_HEARD = (*BLOCKS, Effect.ASKED, Effect.FEEDBACK)
_CHECKING = (Kind.PROMPT, Kind.PRE_TOOL, Kind.POST_TOOL, *TURN_ENDS)
_AFTER_SCRIPT = r"""\.(?:sh|py|[mc]?js|ts)["']?(?: [\w-]+)* """
_REDIRECTS = re.compile(_AFTER_SCRIPT + r"([12&]?)>>? ?(&1|[^&\s(]\S*)")
_IN_BACKGROUND = re.compile(_AFTER_SCRIPT + r"&\s*\Z")
_TESTS = {"grep": r"-\w*q\w*|--quiet", "jq": r"-[a-z]*e[a-z]*|--exit-status"}  # the option that makes it only test
_TEST_ENDS = re.compile(r"""[\s\\)";}]*(?:&&|\|\||then\b|do\b)""")
_NEAR = 12  # lines from a check to the reply that is about it
_SUCCEEDS = (["true"], [":"], ["exit", "0"])


def status_issues(agent: Agent, entry: HookEntry, context: AgentContext, masker: Masker) -> Iterator[HookIssue]:
    if entry.type != "command" or entry.options.get("asyncRewake"):
        return
    texts = with_delegates(agent, entry, context)
    if entry.options.get("async"):
        yield from islice(_in_the_background(agent, entry, texts, masker), 1)
        return
    found = [each.masked(masker) for each in endings(texts)]
    yield from islice(other_effects(agent, entry, found, texts), 1)
    yield from _refuses_either_way(agent, entry, texts, found)
    yield from islice(_silenced(agent, entry, texts[0], found), 1)
    yield from _after_the_session(agent, entry, texts, found, masker)
    if not agent.capabilities.get(entry.event, NO_CAPABILITIES).block:
        return
    yield from _discarded(agent, entry, texts, found)
    for source in (each for each in texts if each.is_legible and not is_diverted(each, texts)):
        own = [each for each in found if each.file == source.path]
        yield from islice(
            chain(
                _acted_on(agent, entry, source, own, masker),
                _text_first(agent, entry, source, own),
                _second_reply(agent, entry, own if source.shell else ()),
            ),
            1,
        )
    yield from _too_late(agent, entry, texts[-1], found)
    if not all(each.is_legible for each in texts) or any(_effect(agent, entry, each) in _HEARD for each in found):
        return
    issues = [] if any(_REFUSES.search(each.text) for each in texts) else list(_only_fails(agent, entry, found, texts))
    if not any(_MAY_REFUSE.search(each.text) for each in texts):
        issues += (*_unread_check(agent, entry, texts, masker), *_only_tests(agent, entry, texts))
    yield from issues[:1]


def _in_the_background(
    agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], masker: Masker
) -> Iterator[HookIssue]:
    """A check in a hook that nobody waits for, and that makes no reply of its report."""
    if any(_MAY_REFUSE.search(each.text) or "systemMessage" in each.text or not each.is_legible for each in texts):
        return
    for source in (each for each in texts if not is_diverted(each, texts)):
        for check in (each for each in checks(source) if each.is_shown and not each.is_work):
            if goes_unread(agent, entry, Ending(source.path, 1, streams=[_TEXT, ""], exit_code=0)):
                message = f"runs {_name(check, masker)} in the background, and the model never gets its report"
                fix = f'Remove "async". {_HAND_ON}'
                yield HookIssue(GOES_NOWHERE, message, fix, None, source.path, check.command.line, "text", leads=True)


def _too_late(agent: Agent, entry: HookEntry, source: ScriptText, found: Sequence[Ending]) -> Iterator[HookIssue]:
    """A guard that forbids a change once it has been made, or that looks at what is staged after the commit."""
    if agent.spec(entry.event).kind is not Kind.POST_TOOL:
        return
    rule, fix = REPLY_ISSUES[ReplyIssueKind.CANNOT_BLOCK], f"Move the hook to {event_of_kind(agent, Kind.PRE_TOOL)}."
    for each in [each for each in found if each.exit_code == 2 and _FORBIDS.search("".join(each.streams)[:200])][:1]:
        message = f"tries to block, but {entry.event} comes after the tool has run"
        yield HookIssue(rule, message, fix, Severity.WARNING, each.file, each.line)
    staged = re.search(r"git\W{1,4}diff\W{1,4}(?:-\S+\W{1,4})*-(?:cached|staged)", source.text)
    is_guard = re.search(r"git\W.{0,12}commit", source.text) and any(each.exit_code for each in found)
    if staged and is_guard and not re.search(r"(?m)HEAD~|^\s*git (?:add|commit) ", source.text):
        message = f"checks what is staged for a commit, and {entry.event} comes after the commit is made"
        yield HookIssue(rule, message, fix, Severity.WARNING, source.path, source.line_at(staged.start()))


def _after_the_session(
    agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], found: Sequence[Ending], masker: Masker
) -> Iterator[HookIssue]:
    """A check that reports or fails when the session is over, in an agent that shows neither."""
    if agent.spec(entry.event).kind is not Kind.SESSION_END or not (stop := event_of_kind(agent, Kind.STOP)):
        return
    if not goes_unread(agent, entry, Ending(None, 1, streams=[_TEXT, _TEXT], exit_code=1)):
        return
    for source in (each for each in texts if not is_diverted(each, texts)):
        last = max((each.line for each in found if each.file == source.path and each.exit_code), default=0)
        for check in (each for each in checks(source) if not each.is_work):
            is_logged = (
                check.command.tested and bool(source.shell) and ">" in re.sub(r">&\d|> ?/dev/null", "", source.text)
            )
            if check.command.line > last and (is_logged or not check.is_shown):
                continue  # its result may be for a log
            message = f"runs {_name(check, masker)} on {entry.event}, where a failure stops nothing and is not shown"
            rule, fix = REPLY_ISSUES[ReplyIssueKind.CANNOT_BLOCK], f"Move the hook to {stop}, and refuse there."
            yield HookIssue(rule, message, fix, Severity.WARNING, source.path, check.command.line)
            return


def _effect(agent: Agent, entry: HookEntry, ending: Ending) -> Effect:
    return judged(agent, entry, ending)[2].effect


def _ends_well(script: Script | None) -> bool:
    """Whether it always exits 0."""
    if not (script and script.understood and script.commands):
        return False
    last = script.commands[-1]
    if last.source and last.name in ("tee", "head", "tail") and "pipefail" not in script.settings:
        return last.at_top
    if any(each.fallback is last for each in script.commands):
        return last.texts in _SUCCEEDS
    is_idle = last.texts in _SUCCEEDS or (last.name in ("echo", "printf") and not last.source)
    return is_idle and last.at_top and not script.is_strict


def _discarded(
    agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], found: Sequence[Ending]
) -> Iterator[HookIssue]:
    """An exit 2 that ends only a subshell, or a script that the command follows with `|| true`."""
    for ending in (each for each in found if each.exit_code == 2):
        source = next(each for each in texts if each.path == ending.file)
        outer = source if ending.in_subshell else texts[0] if ending.file else None
        if not (outer and (_ends_well(outer.shell) or _IN_BACKGROUND.search(outer.text))):
            continue
        passes_on = r"\$\?|PIPESTATUS|\|\| *exit(?! +0)|\bif (?:! )?\([^(]" + r"|\bexec |\bexit 2" * (
            outer is not source
        )
        if re.search(passes_on, outer.text):
            continue
        effect = _effect(agent, entry, ending)
        if effect in _HEARD and _effect(agent, entry, replace(ending, exit_code=0)) not in _HEARD:
            if ending.in_subshell:
                cause, file = "exits 2 in a subshell or an inner program, and then ends with 0", ending.file
                fix = "Write `{ …; }` for `( … )`. After a loop or a program, add `|| exit $?`."
            else:
                cause, file = "exits 2, and the rest of its command turns that into 0", None
                fix = "End the command with the script, with no `|| true`, pipe, `&` or other command after it."
            result = "the model is not told" if effect is Effect.FEEDBACK else "it never blocks"
            yield HookIssue(EXIT_CODE, f"{cause}, so {result}", fix, Severity.WARNING, file, ending.line)
            return


def _silenced(agent: Agent, entry: HookEntry, command: ScriptText, found: Sequence[Ending]) -> Iterator[HookIssue]:
    """A script's reply, or the reason for its refusal, on a stream that the hook's command redirects."""
    if not (redirect := _REDIRECTS.search(command.text)) or re.search(
        r"[({].*" + re.escape(redirect[0]) + r".*[)}]", command.text
    ):
        return
    if redirect[2] != "/dev/null" and command.text.count(redirect[2].strip("\"';")) > 1:
        return  # it reads that file again
    stream = int(redirect[1] == "2")
    rest = command.text[redirect.end() :] + re.sub(r"[^;&|\n]*\Z", "", command.text[: redirect.start()])
    for ending in (each for each in found if each.file and each.streams[stream].strip()):
        if os.path.basename(ending.file or "") in re.sub(r"(?:\[|test) -\w \S+", "", rest):
            continue  # another command runs that script
        verdict = judged(agent, entry, ending)[2]
        kept = "".join(ending.streams) if redirect[2] == "&1" else ending.streams[0] * stream
        without = judged(agent, entry, replace(ending, streams=[kept, ending.streams[1] * (1 - stream)]))[2]
        is_meant = verdict.effect in _HEARD or ending.streams[stream].lstrip().startswith("{")
        if is_meant and (verdict.reason, verdict.context) != (without.reason, without.context):
            target = {"/dev/null": "/dev/null", "&1": "stdout"}.get(redirect[2], "a file")
            message = f"sends its {('stdout', 'stderr')[stream]} to {target}, and with it what it has to tell the model"
            yield HookIssue(WRONG_STREAM, message, "Take that redirection out of the command.", Severity.WARNING)


def _refuses_either_way(
    agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], found: Sequence[Ending]
) -> Iterator[HookIssue]:
    """`grep -q … && refuse` as the last command, in an agent that takes exit 1 for a refusal too."""
    source = texts[-1]
    if not (source.shell and ends_in_test(source)) or _ends_well(texts[0].shell) or _ends_well(source.shell):
        return
    last = source.shell.commands[-1]
    is_refusal = any(each.line == last.line and _effect(agent, entry, each) in BLOCKS for each in found)
    if is_refusal and _effect(agent, entry, Ending(source.path, last.line, exit_code=1)) in BLOCKS:
        message = f"exits 1 when its last test is false, which blocks in {agent.title}, so it refuses either way"
        yield HookIssue(LAST_TEST.rule, message, "End it with `exit 0`.", None, source.path, last.line)


def _acted_on(
    agent: Agent, entry: HookEntry, source: ScriptText, found: Sequence[Ending], masker: Masker
) -> Iterator[HookIssue]:
    """A check that the hook acts on, whose status is lost or whose report is left on stdout."""
    for check in checks(source):
        last, line, name = check.last, check.command.line, _name(check, masker)
        where = Severity.WARNING, source.path, line
        is_tested = last.tested and bool(_TEST_ENDS.match(source.text, last.end))  # and not only a block around it
        is_asked = last.fallback.texts not in _SUCCEEDS if last.fallback else is_tested
        if is_asked and last.name in ("head", "tail", "tee") and "pipefail" not in source.text:
            message = f"tests the status of `{last.name}` in place of that of {name}, so it never sees a failure"
            yield HookIssue(EXIT_CODE, message, "Add `set -o pipefail`, in bash.", *where)
        answers = (each for each in found if each.line >= line and (each.exit_code == 2 or "{" in each.streams[0]))
        is_asked = is_asked or not source.shell or bool(re.match(r"\s*(?:if \[+ |\w+=)\$\?", source.text[last.end :]))
        if not (check.is_on_stdout and is_asked and (answer := next(answers, None))):
            continue
        verdict = judged(agent, entry, _after_text(answer))[2]
        fix = "Redirect that command with `>&2` alone." if last.merges_stderr else "Add `>&2` to that command."
        fix = fix if source.shell else "Send that program's stdout to stderr."
        is_run_again = sum(each.command.texts == check.command.texts for each in checks(source)) > 1
        if answer.exit_code == 2 and _TEXT not in (verdict.reason or "") and not is_run_again:
            message = f"exits 2 when {name} fails, and leaves its report on stdout, which is not read then"
            yield HookIssue(WRONG_STREAM, message, fix, *where, WRONG_STREAM)
        elif verdict.effect is not _effect(agent, entry, answer) and answer.line <= line + _NEAR:
            message = f"lets {name} print before its reply, which is then not JSON and does nothing"
            yield HookIssue(TEXT_AROUND_JSON, message, fix, *where, TEXT_AROUND_JSON)


def _text_first(agent: Agent, entry: HookEntry, source: ScriptText, found: Sequence[Ending]) -> Iterator[HookIssue]:
    """A line that is printed outside every condition, and a reply further down."""
    always = (each for each in (source.shell.commands if source.shell else ()) if each.at_top and not each.stdout)
    line = next((each.line for each in always if re.match(r"echo [^{$-]", " ".join(each.texts))), None)
    for reply in (each for each in found if line and each.line > line and each.streams[0].lstrip().startswith("{")):
        if _effect(agent, entry, reply) is not _effect(agent, entry, _after_text(reply)):
            message = f"prints text before the reply on line {reply.line}, which is then not JSON and does nothing"
            fix = "Add `>&2` to that `echo`."
            yield HookIssue(TEXT_AROUND_JSON, message, fix, Severity.WARNING, source.path, line, TEXT_AROUND_JSON)


def _second_reply(agent: Agent, entry: HookEntry, found: Sequence[Ending]) -> Iterator[HookIssue]:
    """A reply with no `exit` after it, and then the one that the script always ends with."""
    for first, last in [found[-2:]] if len(found) > 1 else ():
        are_replies = all(each.streams[0].lstrip().startswith("{") for each in (first, last))
        is_passed = first.exit_code is None and first.is_conditional and first.is_alone and first.line < last.line
        if are_replies and is_passed and last.is_last and not last.in_else and _effect(agent, entry, first) in _HEARD:
            both = replace(last, streams=[first.streams[0] + last.streams[0], ""])
            if _effect(agent, entry, both) not in _HEARD:
                message = f"prints a second reply on line {last.line} after this one, and the two are not JSON"
                yield HookIssue(
                    TEXT_AROUND_JSON, message, "Add `exit 0` after it.", Severity.WARNING, first.file, first.line
                )


def _after_text(ending: Ending) -> Ending:
    return replace(ending, streams=[f"{_TEXT}\n{ending.streams[0]}", ending.streams[1]])


def _name(check: Check, masker: Masker) -> str:
    return quoted(masker.mask(" ".join(check.command.texts))[0])


def _only_fails(
    agent: Agent, entry: HookEntry, found: Sequence[Ending], texts: Sequence[ScriptText]
) -> Iterator[HookIssue]:
    """A hook that can refuse only by exiting 1, whatever it prints."""
    kind = agent.spec(entry.event).kind
    for ending in (each for each in found if each.exit_code in (1, 3) and kind in _CHECKING):
        before = (
            each for each in reversed(found) if each.exit_code is None and 0 < ending.line - each.line <= _NEAR // 2
        )
        told = (ending,) if ending.after_failure else (ending, *before)  # what precedes `cd … || exit 1` is no reason
        said = next(filter(None, ("".join(each.streams).strip() for each in told)), "")
        source = next((each for each in texts if each.path == ending.file), texts[0])
        is_meant = _MEANS_TO_BLOCK.search(source.written)
        is_other = _OWN_ERROR.search(said) if kind is not Kind.PRE_TOOL else not is_meant and _ONLY_WARNS.search(said)
        is_other = is_other or OWN_FAILURE.search(said) or _FOR_THE_USER.search(said)
        if _OWN_USAGE.search("\n".join(source.text.split("\n")[: ending.line])):
            continue
        is_check = any(0 <= ending.line - each.command.line <= 2 for each in checks(source))
        is_silent = is_check or (not ending.after_failure and (ending.file is None or is_meant or ending.is_last))
        is_objection = not is_other if said else is_silent
        if said == UNKNOWN:
            is_objection = is_for_a_reader(ending, source) or kind is Kind.PRE_TOOL or any(checks(source))
        if (
            is_objection
            and (said or is_check or kind is Kind.PRE_TOOL)
            and (verdict := judged(agent, entry, ending)[2]).effect is Effect.PROCEEDED
            and not verdict.context
        ):
            result = "so the model is not told" if kind is Kind.POST_TOOL else f"which does not block in {agent.title}"
            message = f"{f'prints {quoted(said)} and ' * (len(said) > 1)}exits {ending.exit_code}, {result}"
            message += stdout_note(agent, entry, ending)
            fix = f"If it is meant to object here: {agent.how_to_block}" + f" {ONE_MORE_TURN}" * (kind in TURN_ENDS)
            yield HookIssue(EXIT_CODE, message, fix, Severity.WARNING, ending.file, ending.line, EXIT_CODE)
            return


def _only_tests(agent: Agent, entry: HookEntry, texts: Sequence[ScriptText]) -> Iterator[HookIssue]:
    """A guard that ends with a test of its input, whose only result is the exit code 0 or 1."""
    source = texts[-1]
    if agent.spec(entry.event).kind is not Kind.PRE_TOOL or not (source.shell and source.shell.commands):
        return
    last = source.shell.commands[-1]
    option = _TESTS.get(last.name)
    is_test = option and any(re.fullmatch(option, text) for text in last.texts[1:]) and last.at_top
    failure = Ending(source.path, last.line, exit_code=1)
    if is_test and not _ends_well(texts[0].shell) and _effect(agent, entry, failure) is Effect.PROCEEDED:
        message = f"ends with a test by `{last.name}`, which exits 0 or 1, and neither blocks in {agent.title}"
        fix = f"Act on the test with `if`. To refuse: {agent.how_to_block}"
        yield HookIssue(EXIT_CODE, message, fix, Severity.WARNING, source.path, last.line, EXIT_CODE)


def _unread_check(agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], masker: Masker) -> Iterator[HookIssue]:
    """A linter or a test whose report is left on a stream that the model does not get."""
    for source in (each for each in texts if not is_diverted(each, texts)):
        for check in (each for each in checks(source) if each.is_shown):
            is_kept = check.printer is check.command and not check.command.fallback and not _ends_well(source.shell)
            report = _after_text(Ending(source.path, check.command.line, exit_code=0))
            kind = agent.spec(entry.event).kind
            if is_kept and check.command.texts[:2] == ["bash", "-n"]:
                continue  # it fails with 2, and reports on stderr
            if is_kept and kind in TURN_ENDS and (check.printer.stdout or check.command.tested):
                continue  # the user is shown stderr after a failure, which may be all that is wanted
            if goes_unread(agent, entry, report):
                message = f"runs {_name(check, masker)}, and the model never gets its report on {entry.event}"
                if is_kept and kind in (Kind.PRE_TOOL, *TURN_ENDS):
                    message += ", where only exit 2 blocks and most checks fail with 1"
                fix = _HAND_ON + f" {ONE_MORE_TURN}" * (kind in TURN_ENDS)
                may_be_meant = is_kept and kind in TURN_ENDS and not judged(agent, entry, report)[2].issues
                severity = Severity.INFO if may_be_meant else None  # the user does see that it failed
                yield HookIssue(GOES_NOWHERE, message, fix, severity, source.path, report.line, "text", leads=True)
                return
