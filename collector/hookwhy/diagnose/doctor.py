"""Check every agent's hooks for one folder by reading files. Nothing is run, and no recording is needed."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind
from hookwhy.config.options import Config
from hookwhy.diagnose.catalogue import every_rule
from hookwhy.diagnose.grouping import FindingGroup, group_of, grouped, revised
from hookwhy.diagnose.known_errors import WRONG_INPUT
from hookwhy.diagnose.lost_hooks import lost_hooks, under_right_event
from hookwhy.diagnose.projects import hooks_here, project_folders, servers_here
from hookwhy.diagnose.rule import worst_first
from hookwhy.diagnose.rules.commands import FAILURE_RULES
from hookwhy.diagnose.rules.config_codes import BAD_CONFIG, CONFIG_ISSUES, UNKNOWN_SILENCE
from hookwhy.diagnose.rules.duplicates import duplicates, twice
from hookwhy.diagnose.rules.hook_issues import OTHER_SYSTEM, SCRIPT_LOGIC, hook_issues, unchecked
from hookwhy.diagnose.rules.matchers import DEAD_MATCHER, matcher_findings
from hookwhy.diagnose.rules.overruling import overruled_guards
from hookwhy.diagnose.rules.run_codes import REPLY_ISSUES
from hookwhy.diagnose.rules.sharing import counterpart, differences
from hookwhy.diagnose.rules.startup_codes import ISSUES
from hookwhy.diagnose.rules.timeouts import timeout_findings
from hookwhy.diagnose.rules.unread_text import GOES_NOWHERE
from hookwhy.diagnose.servers import mcp_findings
from hookwhy.diagnose.wording import command_line, quoted, sentence
from hookwhy.model.hooks import AgentContext, Finding, HookEntry, ReplyIssueKind, Severity
from hookwhy.model.startup import StartupIssueKind
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.issues import with_copies
from hookwhy.scripts.reading import script_hashes, without_launchers
from hookwhy.scripts.start_failure import FailureKind
from hookwhy.store.read.filter import where
from hookwhy.store.read.statistics import event_tallies, latest_environment, session_scope
from hookwhy.util.classes import dataclass
from hookwhy.util.text import count

_ONE_CAUSE = (ConfigIssueKind.UNKNOWN_EVENT, ConfigIssueKind.IGNORED_KEY)
_BY_FIX = (ConfigIssueKind.BAD_SHAPE, ConfigIssueKind.UNAPPROVED)  # their messages name an event or a hook
_COPIED = {WRONG_INPUT.code, GOES_NOWHERE.code, DEAD_MATCHER.code, SCRIPT_LOGIC.code, OTHER_SYSTEM.code}
_COPIED |= {
    REPLY_ISSUES[kind].code
    for kind in (ReplyIssueKind.BROKEN_JSON, ReplyIssueKind.EXIT_CODE, ReplyIssueKind.TEXT_AROUND_JSON)
}
_OF_THE_CHECKOUT = {
    FAILURE_RULES[kind].code
    for kind in (FailureKind.NOT_EXECUTABLE, FailureKind.LINE_ENDINGS, FailureKind.MISSING_PROGRAM)
}
_HIDDEN = "This will show once the hook is loaded."


@dataclass(frozen=True)
class DoctorReport:
    """What was found for one agent."""

    agent: Agent
    hooks: int
    file: str | None  # where the first of them is
    servers: int
    findings: tuple[Finding, ...]
    recorded_path: bool  # programs were looked for on the PATH of a recorded session, not on the caller's
    commands: Sequence[HookEntry] = ()  # those that are not hooks, such as a status line
    scripts: int = 0
    unchecked: tuple[str, ...] = ()  # what reading cannot tell
    entries: tuple[HookEntry, ...] = ()


def check_agents(context: AgentContext, config: Config, db: sqlite3.Connection | None = None) -> list[DoctorReport]:
    """Return a report for each agent that is configured here. `db` supplies the recorded PATH and tool names."""
    found: list[DoctorReport] = []
    for agent in agents.in_use(context):
        report = _check(agent, context, config, db)
        for earlier in found:
            report = _beside(earlier, report, context, config)
        found.append(report)
    found = [each for each in found if each.hooks or each.servers or each.commands or each.findings]
    return _without_repeats(found, context.project)


def check_config(config: Config, file: str) -> list[Finding]:
    """Return the findings for hookwhy's own `config.toml`."""
    found = []
    for issue in config.issues:
        message = f"{sentence(issue.message)} Until that is corrected, hookwhy keeps metadata only and deletes nothing."
        found.append(BAD_CONFIG.finding(message, "Correct it.", file=file, line=issue.line))
    codes = every_rule()
    for silence in config.silenced:
        if silence.code not in codes:
            nearest = get_close_matches(silence.code, codes, 1)
            fix = f"Write `{nearest[0]}`." if nearest else "Use the code that is shown beside the finding."
            message = f"No finding has the code {quoted(silence.code)}, so this silences nothing."
            found.append(UNKNOWN_SILENCE.finding(message, fix, file=file, line=silence.line))
    return reportable(found, config)


def reportable(findings: Iterable[Finding], config: Config) -> list[Finding]:
    """Drop silenced findings, sort by severity and mask the rest, since this output goes to CI logs."""
    mask = Masker(config.patterns).mask

    def masked(each: Finding) -> Finding:
        return replace(
            each, message=mask(each.message)[0], fix=mask(each.fix)[0], hook=each.hook and mask(each.hook)[0]
        )

    return [
        revised(each, masked)
        for each in worst_first(sorted(findings, key=lambda each: (each.file or "", each.line or 0)))
        if not config.silences(each.code, each.hook)
    ]


def _check(agent: Agent, context: AgentContext, config: Config, db: sqlite3.Connection | None) -> DoctorReport:
    hooks, servers = hooks_here(agent, context), servers_here(agent, context).servers
    commands = agent.other_commands(context)
    path, seen = _recorded(db, agent, context) if db and (hooks.entries or servers) else (None, {})
    given = agent.settings_variables(context).get("PATH", "")
    if search_path := path or ("$" not in given and given):
        context = AgentContext(context.project, {**context.env, "PATH": search_path})
    masker = Masker(config.patterns)
    written = (*hooks.entries, *commands)
    meant = [each for each in written if _is_meant_to_run(each, hooks.issues)]
    meant = [under_right_event(agent, each) for each in (*meant, *lost_hooks(agent, hooks, context))]
    working = [
        replace(each, scripts=script_hashes(agent, with_copies(agent, each, context), context)) for each in meant
    ]
    causes: list[tuple[object, Finding]] = [_of_issue(agent, issue) for issue in hooks.issues]
    leading: list[tuple[object, Finding]] = []
    for entry in working:
        shown = _masked(entry, masker)
        own = without_launchers(entry.scripts)
        sharing = [each for each in working if each is not entry and each.scripts.keys() & own]
        found = [(False, *each) for each in matcher_findings(agent, shown, seen.get(entry.event, ()))]
        found += ((False, each.severity, each) for each in timeout_findings(agent, shown))
        found += ((each.leads, *each.about(shown)) for each in hook_issues(agent, entry, context, sharing, masker))
        is_hidden = entry.off and not any(each.file == entry.file for each in hooks.awaiting_user)
        for leads, cause, finding in found:
            finding = replace(finding, message=f"{finding.message} {_HIDDEN}") if is_hidden else finding
            is_guess = not any((each.event, each.command) == (entry.event, entry.command) for each in written)
            (leading if leads else causes).append((cause, _at_most_a_warning(finding) if is_guess else finding))
    causes += (issue.about(_masked(entry, masker)) for entry, issue in overruled_guards(agent, working, context))
    checkout = {str(plugin.root) for plugin in agent.load_checkout(context).plugins}
    for first, second in duplicates(agent, working):
        if first.plugin_root == second.plugin_root or not {first.plugin_root, second.plugin_root} & checkout:
            causes.append(((first.file, second.file), twice(_masked(first, masker), second, context.project)))
    causes = [pair for pair in (*leading, *causes) if not config.silences(pair[1].code, pair[1].hook)]
    findings = list(grouped(causes, agent.name, context.project))
    told = {(issue.file, issue.line) for issue in hooks.issues if issue.line}  # such as a syntax error in a shared file
    findings += (
        each
        for each in mcp_findings(agent, servers_here(agent, context), context)
        if (each.file, each.line) not in told or each.code != ISSUES[StartupIssueKind.BAD_ENTRY].code
    )
    return DoctorReport(
        agent,
        len(hooks.entries),
        next((each.file for each in hooks.entries if each.plugin_root not in checkout), None),
        len(servers),
        tuple(reportable(findings, config)),
        path is not None,
        commands,
        len({script for entry in working if entry.type == "command" for script in entry.scripts}),
        tuple(unchecked(agent, working, context, masker)),
        hooks.entries,
    )


def _beside(owner: DoctorReport, report: DoctorReport, context: AgentContext, config: Config) -> DoctorReport:
    """Revise the report of an agent that also reads another's files. Issues that only it has there are warnings."""
    masker, causes = Masker(config.patterns), []
    for entry in owner.entries:
        if theirs := counterpart(owner.agent, entry, report.agent, report.entries):
            shown = _masked(entry, masker)
            causes += [issue.about(shown) for issue in differences(owner.agent, entry, report.agent, theirs, context)]
    shared = [entry for entry in report.entries if any(entry.file == each.file for each in owner.entries)]
    borrowed = {name for entry in shared for name in (entry.file, _masked(entry, masker).command)}
    told = {(each.code, each.file, each.line) for each in owner.findings}
    covered = {
        (rule.code, each.hook) for _, each in causes for rule in (*REPLY_ISSUES.values(), DEAD_MATCHER, GOES_NOWHERE)
    }
    kept = [
        revised(each, _as_borrowed) if borrowed & {each.file, each.hook} else each
        for each in report.findings
        if (each.code, each.file, each.line) not in told and (each.code, each.hook) not in covered
    ]
    kept += grouped(causes, report.agent.name, context.project)
    return replace(report, findings=tuple(reportable(kept, config)))


def _as_borrowed(finding: Finding) -> Finding:
    """A refusal that holds in both agents, and only loses its reason in the second, is worth a note."""
    is_minor = finding.code == REPLY_ISSUES[ReplyIssueKind.WRONG_STREAM].code
    return replace(finding, severity=Severity.INFO) if is_minor else _at_most_a_warning(finding)


def _at_most_a_warning(finding: Finding) -> Finding:
    return replace(finding, severity=Severity.WARNING) if finding.is_problem else finding


def _without_repeats(reports: list[DoctorReport], project: str) -> list[DoctorReport]:
    """An issue of the checkout, or one that was copied from one agent's hooks to another's, goes with the first."""
    kept: list[list[Finding]] = [[] for _ in reports]
    firsts: dict[object, tuple[list[Finding], int, FindingGroup]] = {}
    for report, findings in zip(reports, kept, strict=True):
        for each in report.findings:
            is_copied = each.code in _COPIED and each.severity is Severity.WARNING
            if isinstance(each, FindingGroup) and (is_copied or each.code in _OF_THE_CHECKOUT):
                owner, index, first = firsts.setdefault(key := (each.code, each.cause), (findings, len(findings), each))
                if first is not each:
                    owner[index] = merged = group_of((*first.members, *each.members), each.cause, project)
                    firsts[key] = owner, index, merged
                    continue
            findings.append(each)
    return [replace(report, findings=tuple(findings)) for report, findings in zip(reports, kept, strict=True)]


def _masked(entry: HookEntry, masker: Masker) -> HookEntry:
    """Mask it before a message shortens it: the start of a secret no longer looks like one."""
    return replace(entry, command=masker.mask(command_line(entry))[0], args=None)


def _is_meant_to_run(entry: HookEntry, issues: Iterable[ConfigIssue]) -> bool:
    """A hook that is disabled by an error is checked too, so that one pass reports every issue."""
    unmeant = (each for each in issues if each.kind not in (ConfigIssueKind.SWITCHED_OFF, ConfigIssueKind.IGNORED_KEY))
    return not entry.off or any(
        each.file == entry.file
        or each.kind is ConfigIssueKind.UNTRUSTED
        or (each.hooks_off and entry.plugin_root and entry.plugin_root == str(Path(each.file or "").parent.parent))
        for each in unmeant
    )


def _recorded(db: sqlite3.Connection, agent: Agent, context: AgentContext) -> tuple[str | None, dict[str, list[str]]]:
    """The PATH of the project's latest session, and what matchers were compared with on each event."""
    wanted = where("agent", agent.name)
    scope = session_scope(wanted, project_folders(db, context.project))
    seen: dict[str, list[str]] = {}
    for tally in event_tallies(db, wanted, scope):
        seen.setdefault(tally.name, []).extend(filter(None, [tally.subject]))
    return latest_environment(db, scope).get("PATH"), seen


def _of_issue(agent: Agent, issue: ConfigIssue) -> tuple[object, Finding]:
    rule = CONFIG_ISSUES[issue.kind]
    result = f" As a result, {agent.title} skips {count(issue.hooks_off, 'hook')}." if issue.hooks_off else ""
    is_harmless = not issue.hooks_off and issue.kind is not ConfigIssueKind.UNREADABLE
    severity = issue.severity or (Severity.WARNING if is_harmless else None)
    message = sentence(issue.message) + result
    cause = None if issue.kind in _ONE_CAUSE else issue.fix if issue.kind in _BY_FIX else issue.message
    return cause, rule.finding(message, issue.fix, severity=severity, file=issue.file, line=issue.line)
