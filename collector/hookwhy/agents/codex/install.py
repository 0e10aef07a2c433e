"""Attaching to Codex, which skips a new or changed hook until the user approves it. hookwhy never approves one."""

import os
from pathlib import Path

from hookwhy.agents.codex import agent, places, tables, trust
from hookwhy.agents.codex.flags import BYPASS_FLAG
from hookwhy.agents.common.checkouts import main_checkout
from hookwhy.agents.common.fields import members_at
from hookwhy.agents.common.hook_table import Handler, Origin
from hookwhy.agents.common.install_parts import PreludeInstaller
from hookwhy.agents.common.installing import Editors, Impact, InstallTarget, Scope
from hookwhy.agents.configured import ConfigIssueKind, HookConfig
from hookwhy.model.hooks import AgentContext, HookEntry, Json
from hookwhy.model.issue import Issue
from hookwhy.settings.editor import Editor
from hookwhy.settings.source import FormatIssue
from hookwhy.settings.tomltree import read_toml
from hookwhy.util.text import count

_WHERE = "in Codex, at startup or in /hooks"


class CodexInstaller(PreludeInstaller):
    def files(self, context: AgentContext, scope: Scope) -> tuple[Path, ...]:
        folder, config = places.user_folder(context), _user_config(context)
        if scope is Scope.PROJECT and (nested := places.project_folders(context, config)):
            root = places.project_root(context, config)
            folders = [main_checkout(root) / path.relative_to(root) / ".codex" for path in nested]
            folder = next(filter(os.path.isdir, reversed(folders)), folders[0])
        return folder / "hooks.json", folder / "config.toml"

    def issue(self, editor: Editor) -> Issue | None:
        if editor.path.suffix == ".toml":
            return next((issue for issue in editor.issues if issue.kind is not FormatIssue.BOM), None)
        return super().issue(editor)

    def attach(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[str]:
        # Codex complains when one folder has hooks in both files, so the witness joins those that are there.
        witnessing = [editor for editor in editors.values() if any(c.is_witness for c in self.commands(editor))]
        used = [editor for editor in editors.values() if any(self.commands(editor))]
        chosen = [*witnessing, *used, *editors.values()][0]
        for editor in editors.values():
            self.set_preludes(editor, target, config)
            self.set_witnesses(editor, target if editor is chosen else None)
        waiting, warnings = _unapproved(target, editors), []
        if guards := sum(not handler.is_witness for handler in waiting):
            hint = " With --witness-only, yours are not changed." * (not target.witness_only)
            warnings.append(f"Codex skips a new or changed hook until you approve it. {_stay_off(guards)}{hint}")
        if any(handler.is_witness for handler in waiting):
            warnings.append(f"Events are recorded only once you approve hookwhy's own hooks {_WHERE}.")
        if not target.witness_only and (why := _why_no_prelude()):
            warnings.append(f"Your hooks are left as they are, unrecorded: {why}.")
        return warnings

    def reason_to_leave(self, target: InstallTarget, hook: HookEntry, config: HookConfig) -> str | None:
        return super().reason_to_leave(target, hook, config) or _why_no_prelude()

    def detach_warnings(self, target: InstallTarget, editors: Editors) -> list[str]:
        waiting = len(_unapproved(target, editors))
        return [f"Codex remembers one approval for each position in a file. {_stay_off(waiting)}"] if waiting else []

    def awaiting_approval(self, target: InstallTarget, editors: Editors) -> int:
        return sum(each.is_attached for each in _unapproved(target, editors))

    def issues(self, target: InstallTarget, editors: Editors, config: HookConfig) -> list[Issue]:
        waiting = [each for each in _unapproved(target, editors) if each.is_attached]
        witnesses = sum(handler.is_witness for handler in waiting)
        found = super().issues(target, editors, config)
        blocker = self.witness_blocker(target, editors)
        if witnesses and (blocker is None or blocker.kind is ConfigIssueKind.UNAPPROVED):
            cause = f"Codex skips {witnesses} of hookwhy's own hooks until they are approved"
            cause += f", except in a session that is started with {BYPASS_FLAG}"
            found = [Issue(Impact.UNAPPROVED if blocker else Impact.INCOMPLETE, cause, f"Approve them {_WHERE}.")]
        if guards := len(waiting) - witnesses:
            cause = f"Codex skips {count(guards, 'wrapped hook')} of yours until approved"
            fix = f"Approve them {_WHERE}, or undo this with `{target.command('uninstall')}`."
            found.append(Issue(Impact.HARMFUL, cause, fix))
        return found


def _user_config(context: AgentContext) -> Json:
    return members_at((document := read_toml(places.user_config(context))) and document.value)


def _stay_off(hooks: int) -> str:
    return f"{count(hooks, 'hook')} of yours will stay off, guarding nothing, until approved {_WHERE}."


def _unapproved(target: InstallTarget, editors: Editors) -> list[Handler]:
    """List unapproved hooks in the editors' current content, which may not have been written yet."""
    user = _user_config(target.context)
    return [
        handler
        for path, editor in editors.items()
        for handler in tables.read(editor.get("hooks"), Origin(str(path), target.scope, editor.line)).handlers
        if not handler.entry.off
        and not trust.is_disabled(key := trust.state_key(str(path), handler), user)
        and trust.trust(key, handler, user) is not trust.CodexTrust.TRUSTED
    ]


def _why_no_prelude() -> str | None:
    shell = agent.account_shell()
    if os.path.basename(shell) in ("bash", "zsh"):
        return None
    return f"Codex runs hooks with your account's shell, {shell}, and only bash and zsh can hand one to hookwhy"
