"""Report whether each attachment is recording. This reads files and runs nothing."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.common.hook_table import READS_PARENT
from hookwhy.agents.common.installing import (
    BREAKS_AGENT,
    STOPS_RECORDING,
    Editors,
    Impact,
    Installer,
    Scope,
    Unrecorded,
)
from hookwhy.attach.install import launcher_is_current, open_editors
from hookwhy.attach.receipts import Receipt, marked_files
from hookwhy.attach.uninstall import find_attachments
from hookwhy.capture.launcher import chained_prefix
from hookwhy.config.home import Home
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.config_codes import LEFT_UNWRAPPED, NEEDS_ATTENTION, NOT_RECORDING
from hookwhy.model.hooks import Finding, Json, Severity
from hookwhy.model.issue import Issue
from hookwhy.scripts.parent import reading_parent
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import count, iso


@dataclass(frozen=True)
class Attachment:
    agent: str
    title: str
    scope: Scope
    project: str | None  # None for the user's scope
    file: str | None  # None for an agent that has no settings file
    launcher: str
    witness_only: bool
    installed_at: int | None
    stopped: Issue | None  # why it is not recording
    stopped_since: int | None  # the first hook known to have run unrecorded
    issues: tuple[Issue, ...]  # anything else that needs attention
    unrecorded: tuple[Unrecorded, ...]
    awaiting_approval: int

    @property
    def recording(self) -> bool:
        return self.stopped is None

    @property
    def state(self) -> str:
        """A short status, for a table or a status bar."""
        words = "recording events only" if self.witness_only else "recording"
        if self.file is None:
            words = "ready for the hooks that name its launcher"
        if self.stopped and self.stopped.kind is Impact.UNAPPROVED:
            words = "not recording unless approval is bypassed"
        elif self.stopped:
            words = "not recording" + (f" since {iso(self.stopped_since)}" if self.stopped_since else "")
        return words + (f", {count(self.awaiting_approval, 'hook')} off until approved" * bool(self.awaiting_approval))

    @property
    def findings(self) -> list[Finding]:
        """Empty for a healthy attachment."""
        found = [self._finding(NOT_RECORDING, "is not recording", self.stopped)] if self.stopped else []
        return found + [self._finding(NEEDS_ATTENTION, "needs attention", t) for t in self.issues]

    @property
    def notes(self) -> list[Finding]:
        """The hooks that are left unwrapped because recording would change them."""
        message = f"hook is left unwrapped, so its runs are not recorded: {READS_PARENT}."
        fix = "To have it recorded, use the payload's `session_id` in place of that pid, and install again."
        hooks = (left.hook for left in self.unrecorded if left.why is READS_PARENT)
        return [LEFT_UNWRAPPED.about_hook(hook, f"This {hook.event} {message}", fix) for hook in hooks]

    def as_json(self) -> Json:
        return {
            "agent": self.agent,
            "scope": self.scope,
            "project": self.project,
            "file": self.file,
            "launcher": self.launcher,
            "witness_only": self.witness_only,
            "installed_at": iso(self.installed_at),
            "recording": self.recording,
            "stopped_since": iso(self.stopped_since),
            "why": self.stopped and self.stopped.message,
            "awaiting_approval": self.awaiting_approval,
            "troubles": [{"cause": issue.message, "fix": issue.fix} for issue in self.issues],
            "unrecorded": [
                {"event": left.hook.event, "file": left.hook.file, "line": left.hook.line, "why": left.why}
                for left in self.unrecorded
            ],
        }

    def _finding(self, rule: Rule, state: str, issue: Issue) -> Finding:
        severity = Severity.ERROR if issue.kind in BREAKS_AGENT else Severity.WARNING
        message = f"hookwhy's attachment to {self.title} {state}: {issue.message}."
        return rule.finding(message, issue.fix, severity=severity, file=issue.file or self.file, line=issue.line)


def attachments(home: Home, project: str | None = None) -> list[Attachment]:
    """Return the attachments of all projects that still exist. User-scope ones are checked in `project`."""
    here = project or _current_folder()
    found = [each for each in find_attachments(here) if each.scope is Scope.USER or os.path.isdir(each.project)]
    return [inspect(receipt, home, here) for receipt in found]


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # it has been deleted, and the attachments are elsewhere
        return str(Path.home())


def inspect(receipt: Receipt, home: Home, project: str) -> Attachment:
    installer, target = receipt.installer, receipt.target(project)
    marked = marked_files(receipt)
    issues, unrecorded, awaiting = [], [], 0
    try:
        editors = open_editors(receipt, receipt.files)
    except HookwhyError as error:
        issues.append(Issue(Impact.NOT_RECORDING, "its settings cannot be read", str(error)))
    else:
        config = installer.agent.load_config(target.context)
        target = replace(target, unwrappable=reading_parent(installer.agent, config.entries, target.context))
        issues += _file_issues(installer, editors)
        issues += _own_issues(receipt, editors, home, bool(marked))
        if marked:
            issues += installer.issues(target, editors, config)
            unrecorded = installer.unrecorded(target, editors, config)
            awaiting = installer.awaiting_approval(target, editors)
            left = [each.hook for each in unrecorded]
            for entry in config.entries:
                if entry.command in target.unwrappable and entry not in left and not entry.off:
                    cause = f"a hook on {entry.event} is recorded although {READS_PARENT}"
                    fix = f"Run `{receipt.command()}` in {target.context.project} to leave it unwrapped."
                    issues.append(Issue(Impact.HARMFUL, cause, fix, entry.file, entry.line))
    marker, since = _marker(receipt)
    stops = sorted((t for t in issues if t.kind in STOPS_RECORDING), key=lambda issue: issue.kind not in BREAKS_AGENT)
    return Attachment(
        agent=receipt.agent,
        title=installer.agent.title,
        scope=receipt.scope,
        project=receipt.project if receipt.scope is Scope.PROJECT else None,
        file=next(iter([*marked, *receipt.files]), None),
        launcher=str(receipt.launcher.folder),
        witness_only=receipt.witness_only,
        installed_at=receipt.installed_at,
        stopped=stops[0] if stops else marker,
        stopped_since=since,
        issues=tuple(issue for issue in issues if issue.kind not in STOPS_RECORDING),
        unrecorded=tuple(unrecorded),
        awaiting_approval=awaiting,
    )


def _file_issues(installer: Installer, editors: Editors) -> Iterator[Issue]:
    for path, editor in editors.items():
        if issue := installer.issue(editor):
            cause = f"{installer.agent.title} cannot read {path}, because {issue.message}"
            yield Issue(Impact.NOT_RECORDING, cause, issue.fix, str(path), issue.line)


def _own_issues(receipt: Receipt, editors: Editors, home: Home, marked: bool) -> Iterator[Issue]:
    again, launcher = _repair(receipt), receipt.launcher
    if receipt.files and not marked:
        fix = f"{again} Or forget it with `{receipt.command('uninstall')}`."
        yield Issue(Impact.NOT_RECORDING, "hookwhy's entries are no longer in the settings", fix)
    elif not receipt.installed_at and launcher.folder.name not in "".join(editor.text for editor in editors.values()):
        yield Issue(Impact.INCOMPLETE, "it was installed for another folder or on another machine", again)
    elif gone := [path for path in (launcher.prelude, launcher.direct, launcher.witness) if not path.exists()]:
        yield Issue(Impact.NOT_RECORDING, f"{gone[0]} is gone", again)
    elif not receipt.installed_at:
        yield Issue(Impact.INCOMPLETE, "the note that `uninstall --all` finds it by is gone", again)
    elif missing := [path for path in receipt.needs if not os.path.exists(path)]:
        yield Issue(Impact.NOT_RECORDING, f"its launcher needs {missing[0]}, which is gone", again)
    elif Path(receipt.home) != home.root:
        yield Issue(
            Impact.INCOMPLETE,
            f"it records into {receipt.home}, not into {home.root}",
            f"Set HOOKWHY_HOME to that. Or: {again}",
        )
    elif not launcher_is_current(receipt, chained_prefix(str(launcher.prefix))):
        yield Issue(Impact.INCOMPLETE, "its launcher is out of date", again)


def _marker(receipt: Receipt) -> tuple[Issue | None, int | None]:
    """What the launcher noted when it first had to let a hook run unrecorded."""
    marker = receipt.launcher.stopped
    try:
        cause, since = marker.read_text("utf-8", errors="replace").strip(), marker.stat().st_mtime_ns // 1000
    except OSError:
        return None, None
    return Issue(Impact.NOT_RECORDING, cause or "a hook ran unrecorded", _repair(receipt)), since


def _repair(receipt: Receipt) -> str:
    command = receipt.command() + " --witness-only" * receipt.witness_only
    return f"Run `{command}`" + (f" in {receipt.project}." if receipt.scope is Scope.PROJECT else ".")
