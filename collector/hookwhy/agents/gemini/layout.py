"""Where Gemini CLI and its fork Qwen Code keep settings, extensions and trusted folders."""

import fnmatch
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from hookwhy.agents.common.fields import list_at, members_at, text_at
from hookwhy.agents.common.hook_files import (
    LoadedHooks,
    SettingsFile,
    in_force,
    list_folder,
    recorded_arguments,
    settings_file,
)
from hookwhy.agents.common.hook_table import HookTable
from hookwhy.agents.common.options import option_values
from hookwhy.agents.configured import ConfigIssue, ConfigIssueKind, Plugin
from hookwhy.agents.gemini import PLUGIN_VARIABLE
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import json_in, read_json
from hookwhy.settings.source import FormatIssue
from hookwhy.shell.programs import program_index
from hookwhy.util.classes import dataclass

TOLERATED_IN_LAYERS = (FormatIssue.COMMENT, FormatIssue.DUPLICATE_KEY, FormatIssue.NOT_UTF8)
_TOLERATED_IN_EXTENSIONS = (FormatIssue.DUPLICATE_KEY, FormatIssue.NOT_UTF8)
UNREAD = ("hooks.json", "hooks/hooks.json", "settings.local.json")  # beside settings.json


@dataclass(frozen=True)
class FolderLayout:
    """Where one of these agents keeps its settings."""

    folder: str  # in a project
    prefix: str  # of the variables that move its files
    system: str
    manifest: str  # of an extension
    user_folder: Callable[[AgentContext], Path]
    home: Callable[[AgentContext], Path]  # a project here has no settings of its own
    name_marks: str = "-"  # what an extension's name may have besides letters and digits
    needs_version: bool = True

    def settings(self, context: AgentContext, scope: str) -> Path:
        return (self.user_folder(context) if scope == "user" else Path(context.project, self.folder)) / "settings.json"

    def files(self, context: AgentContext) -> list[tuple[str, Path]]:
        """Each with its scope, from the weakest to the strongest."""
        system = Path(context.env.get(f"{self.prefix}_SYSTEM_SETTINGS_PATH") or f"{self.system}/settings.json")
        defaults = Path(
            context.env.get(f"{self.prefix}_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json"
        )
        at_home = os.path.realpath(self.home(context)) == os.path.realpath(context.project)
        own = [(scope, self.settings(context, scope)) for scope in (["user"] if at_home else ["user", "project"])]
        return [("managed", defaults), *own, ("managed", system)]

    def layers(self, context: AgentContext) -> list[SettingsFile]:
        return [file for scope, path in self.files(context) if (file := settings_file(path, scope))]

    def trust_file(self, context: AgentContext) -> Path:
        chosen = context.env.get(f"{self.prefix}_TRUSTED_FOLDERS_PATH")
        return Path(chosen or self.user_folder(context) / "trustedFolders.json")

    def consulted(self, context: AgentContext) -> list[Path]:
        return [*(path for _, path in self.files(context)), self.trust_file(context)]

    def extensions(self, context: AgentContext, consulted: list[Path]) -> list[Plugin]:
        """The enabled ones, and any that `-e` names. Adds the paths that the result depends on to `consulted`."""
        folder = self.user_folder(context) / "extensions"
        consulted += [folder, folder / "extension-enablement.json"]
        enablement, found = json_in(consulted[-1]), []
        for installed in filter(os.path.isdir, list_folder(folder)):
            record = json_in(file := installed / f".{Path(self.manifest).stem}-install.json")
            root = Path((text_at(record, "type") == "link" and text_at(record, "source")) or installed)
            consulted += [file, root / self.manifest]
            found += extension_at(root, self.manifest)
        chosen = _chosen(context)
        return [
            each
            for each in found
            if each.name.lower() in chosen or _is_enabled(list_at(enablement, each.name, "overrides"), context.project)
        ]

    def extension_table(self, file: SettingsFile, table: HookTable) -> HookTable:
        """The hooks of an extension's file, which are lost if that file or the manifest is not accepted."""
        table.revise(lambda _: {"unseen": "it belongs to an extension, whose hooks only `hookwhy run` records"})
        manifest = settings_file(Path(file.plugin_root or "", self.manifest), file.scope)
        issue = file.unreadable(*_TOLERATED_IN_EXTENSIONS) or (manifest and table.entries and self.refusal(manifest))
        return table.drop(issue) if issue else table

    def refusal(self, manifest: SettingsFile) -> ConfigIssue | None:
        """Why the agent does not load the extension that has this manifest."""
        kind, foreign = ConfigIssueKind.BAD_SHAPE, f"[^a-zA-Z0-9{re.escape(self.name_marks)}]+"
        if re.search(foreign, name := str(manifest.get("name"))):
            cause = f"an extension's name may have only letters, digits and `{self.name_marks}`"
            valid = re.sub(foreign, "-", name).strip("-")
            return manifest.issue(kind, cause, f'Write "name": "{valid}".', "name")
        if self.needs_version and not manifest.get("version"):
            return manifest.issue(kind, 'the extension has no "version"', 'Add "version": "1.0.0".')
        return manifest.unreadable(*_TOLERATED_IN_EXTENSIONS)


def extension_sources(argv: Sequence[str]) -> list[str]:
    """`-e` as it is recorded. It can take several words, so a prompt may be among them."""
    words = list(option_values(argv[(program_index(argv) or 0) + 1 :], "-e", "--extensions", several=True))
    names = [name for word in words if re.fullmatch(r"[\w.-]*(\s*,\s*[\w.-]*)*", word) for name in word.split(",")]
    return ["-e", *map(str.strip, names or ["none"])] if words else []


def leave_out_unchosen(hooks: LoadedHooks, context: AgentContext) -> None:
    """With `-e`, the agent loads only the extensions that it names."""
    if chosen := _chosen(context):
        hooks.plugins = [each for each in hooks.plugins if each.name.lower() in chosen]
        kept = {None, *(str(each.root) for each in hooks.plugins)}
        cause = f"it was started with `-e {','.join(chosen)}`, which leaves this extension out"
        issue = ConfigIssue(ConfigIssueKind.SWITCHED_OFF, cause, "Name the extension after -e, or leave -e out.")
        hooks.switch_off(issue, lambda handler: handler.entry.plugin_root not in kept)


def _chosen(context: AgentContext) -> list[str]:
    return [name.lower() for name in option_values(recorded_arguments(context), "-e", several=True)]


def untrusted_folder(file: Path, folder: str, loss: str) -> ConfigIssue | None:
    """Return the rule that marks a folder as not trusted. One that no rule covers is no issue: the agent asks."""
    if not (document := read_json(file)):
        return None
    project, rules = Path(os.path.realpath(folder)), members_at(document.value)
    covering = [
        rule
        for rule, level in rules.items()
        if rule.isprintable()
        and project.is_relative_to(os.path.realpath(os.path.dirname(rule) if level == "TRUST_PARENT" else rule))
    ]
    if not covering or rules[rule := max(covering, key=len)] != "DO_NOT_TRUST":
        return None
    cause = f"{rule} is marked as not trusted, and {loss} in such a folder"
    return ConfigIssue(ConfigIssueKind.UNTRUSTED, cause, "Trust it with /permissions.", str(file), document.line(rule))


def checks_trust(layers: Sequence[SettingsFile]) -> object:
    """The setting that turns folder trust on or off, which a project cannot change."""
    return in_force([layer for layer in layers if layer.scope != "project"], "security", "folderTrust", "enabled")[1]


def extension_at(root: Path, manifest_name: str) -> list[Plugin]:
    """The extension whose source is in this folder, if there is one."""
    manifest = json_in(root / manifest_name)
    return [Plugin(name, root, version=text_at(manifest, "version"))] if (name := text_at(manifest, "name")) else []


def extension_variables(root: str, context: AgentContext) -> dict[str, str]:
    """The variables that the agent expands in an extension's files."""
    return {PLUGIN_VARIABLE: root, "workspacePath": context.project, "/": "/", "pathSeparator": "/"}


def fill_in(text: str, variables: Mapping[str, str]) -> str:
    """Replace an extension's variables, which count only in braces and with no default."""
    return re.sub(r"\$\{(.*?)\}", lambda found: variables.get(found[1], found[0]), text)


def _is_enabled(overrides: list[object], project: str) -> bool:
    """Each override is a folder, with `!` before it to disable and `*` after it for subfolders. The last one wins."""
    enabled = True
    for rule in overrides:
        pattern = str(rule).removeprefix("!").replace("[", "[[]").replace("?", "[?]")
        if fnmatch.fnmatchcase(project.rstrip("/") + "/", pattern):
            enabled = not str(rule).startswith("!")
    return enabled
