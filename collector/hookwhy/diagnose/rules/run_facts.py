"""What the rules know of one run, and the wording that their findings share."""

import re
from dataclasses import replace
from functools import cached_property

from hookwhy.agents.base import Agent
from hookwhy.diagnose.known_errors import KnownError, task_runners
from hookwhy.diagnose.known_errors.lookup import CHECK_REPORT, is_own_message, known_error
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.wording import ONLY_A_LENGTH, TURN_ENDS, action, ended, hook_name, let_through, quoted, sentence
from hookwhy.model.error_lines import on_one_line, telling_line, weight
from hookwhy.model.hooks import (
    BLOCKS,
    AgentContext,
    Cause,
    Effect,
    EventInfo,
    Finding,
    HookEntry,
    Outcome,
    RunStatus,
    Severity,
    Verdict,
)
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.sources import sources
from hookwhy.util.classes import dataclass
from hookwhy.util.messages import both_ends

_PHP_ERROR = r"(?:PHP )?(?:Fatal|Parse) error: .* in \S.*(?::| on line )\d+$"
ERROR_LINE = re.compile(
    rf"^(?:[\w.]*(?:Error|Exception|Expired)\b.*|\S+:\d+:.* \([\w:]*Error\)$|{_PHP_ERROR})", re.MULTILINE
)
# PHP and pnpm print their own errors on stdout, and any program does after `2>&1`.
_FAILURE_ON_STDOUT = re.compile(
    rf"^(?:{_PHP_ERROR}|\W?ERR_PNPM_(?!RECURSIVE)|Traceback \(most recent|Node\.js v\d|fatal: |\S*sh: (?:line )?\d+: )",
    re.MULTILINE,
)
_IS_OPTIONAL = re.compile(r"\b(?:p?npm|yarn|bun|deno|cargo|go|make|just|poetry|bundle) .{0,200}\|\| *(?:true|:)")
# How shells and common tools report their own failure.
TOOL_ERROR = re.compile(
    r"^(?:fatal: |\W?ERR_PNPM_(?!RECURSIVE)|\w+\.error: "
    r"|(?:\S+|[./][^\n:]+): (?:line )?\d+: |npm (?:error|ERR!) (?!code|errno|syscall|path)\S"
    r"|\S+:\d+: (?:read-only variable|bad |no matches found|parse error|\S+: parameter not set)"
    r"|(?:error|panic|jq|sed|awk|node|mktemp|mkdir|cat|cp|mv|rm|touch|find): |syntax error at |Global symbol ).*",
    re.MULTILINE,
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


@dataclass(frozen=True)
class RunFacts:
    """All text that a finding may quote is masked already."""

    agent: Agent
    event: EventInfo
    command: str
    outcome: Outcome
    verdict: Verdict
    entry: HookEntry | None
    context: AgentContext
    cwd: str | None
    input_open: bool = False  # when the hook ended, whoever started it had still not closed its stdin
    payload: bytes = b""  # not masked, and only to be compared with the output

    @property
    def hook(self) -> HookEntry:
        """Its entry in the settings, or else one that has only its command."""
        return self.entry or HookEntry(self.event.name or "", self.command, "")


def _error_output(outcome: Outcome) -> str:
    """Its stderr, or its stdout where it failed with an error there alone."""
    if outcome.exit_code in (None, 0, 2) or outcome.stderr.strip():
        return outcome.stderr
    stdout = both_ends(outcome.stdout, 4000)
    return stdout if _FAILURE_ON_STDOUT.search(stdout) and not CHECK_REPORT.search(stdout) else outcome.stderr


class JudgedRun:
    def __init__(self, facts: RunFacts) -> None:
        self.facts, self.agent, self.event = facts, facts.agent, facts.event
        self.verdict, self.entry = facts.verdict, facts.hook
        self.outcome = replace(facts.outcome, stderr=_COLOUR.sub("", _error_output(facts.outcome)))
        self.name, self.spec = hook_name(facts.command), facts.agent.spec(facts.event.name)
        self.limit = self.agent.timeout_seconds(self.event.name, facts.entry)
        self.in_background = self.entry.options.get("async") is True or self.outcome.stdout.startswith('{"async"')
        self.guards = self.spec.can_block and not self.in_background

    @cached_property
    def texts(self) -> list[ScriptText]:
        return sources(self.agent, self.entry, self.facts.context)

    @cached_property
    def errors(self) -> str:
        """The end of its stderr, without the messages that the hook's own code spells out."""
        source, lines = joined(self.texts), self.outcome.stderr[-4000:].split("\n")[-80:]
        return "\n".join(line for line in lines if not is_own_message(line, source))

    @cached_property
    def task_error(self) -> KnownError | None:
        """Why a task or a check that it runs never began, whatever the hook then made of that."""
        said = f"{both_ends(self.outcome.stdout, 3000)}\n{both_ends(self.outcome.stderr, 3000)}"
        if not self.outcome.exit_code:
            objects = self.verdict.effect in (*BLOCKS, Effect.FEEDBACK) and not self.verdict.issues
            said = both_ends(self.verdict.reason or "", 3000) * objects
        if not said.strip() or _IS_OPTIONAL.search(source := joined(self.texts)):
            return None
        echoed = self.facts.payload[:64_000].decode(errors="replace") + self.event.summary
        return known_error(_COLOUR.sub("", said), echoed=echoed, source=source, rows=task_runners.ROWS)

    def finding(self, rule: Rule, message: str, fix: str, severity: Severity | None = None) -> Finding:
        entry = self.entry
        return rule.finding(
            message, fix, severity=severity, file=entry.file or None, line=entry.line, hook=self.facts.command
        )

    def failed(self, rule: Rule, what: str, fix: str) -> Finding:
        """Build a failure finding: an error if a guard was lost or an action was stopped, else a warning."""
        interfered = self.verdict.effect in BLOCKS
        is_grave = interfered or (self.guards and self.event.kind not in TURN_ENDS)
        severity = Severity.ERROR if is_grave else Severity.WARNING
        return self.finding(rule, f"{sentence(what)} {self.consequence()}", fix, severity)

    def consequence(self) -> str:
        effect, title = self.verdict.effect, self.agent.title
        if effect is Effect.UNKNOWN:
            return f"What {title} did about that is not known."
        if effect in BLOCKS and self.event.kind in TURN_ENDS:
            return f"{title} took that for a reason to go on for another turn."
        if effect in BLOCKS:
            about = action(self.event, self.agent.shell_tool)
            if self.verdict.cause is Cause.DECISION and self.outcome.exit_code not in (126, 127):
                return f"It then blocked {about}, perhaps only for that reason."
            return f"{title} reads that as a block, so {about} was refused by a failure, not by a decision."
        if effect is Effect.FEEDBACK:
            return f"{title} gave the error to the model as feedback."
        if effect is Effect.ASKED:
            return "The request was left to the user."
        if not self.guards:
            return f"{title} carried on without it."
        if self.outcome.exit_code == 0 and self.outcome.status is RunStatus.EXITED and not self.verdict.failed_open:
            return f"It exited 0 all the same, so {let_through(self.event, self.agent.shell_tool)}."
        return f"That does not block in {title}, so {let_through(self.event, self.agent.shell_tool)}."

    def ending(self) -> str:
        return ended(self.outcome.status, self.outcome.exit_code, self.outcome.signal, bool(self.agent.joint_runs))

    def stderr_quote(self, lead: str) -> str:
        stderr = on_one_line(both_ends(self.outcome.stderr, 4000).strip())
        if not stderr and self.outcome.exit_code and not self.outcome.stdout.lstrip().startswith("{"):
            printed = telling_line(_COLOUR.sub("", both_ends(self.outcome.stdout, 4000)))
            stderr = printed * all(weight(printed))
        of_tools = (line for line in TOOL_ERROR.findall(stderr) if weight(line)[0])
        line = [*reversed(ERROR_LINE.findall(stderr)), *of_tools, telling_line(stderr)][0]
        return f"{lead} {quoted(line, 160)}" if line and not ONLY_A_LENGTH.search(line) else ""
