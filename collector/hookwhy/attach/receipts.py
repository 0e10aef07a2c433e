"""Store and load receipts: the file beside each launcher that records what it is attached to.

Launchers and receipts are outside hookwhy's data folder and its package, so deleting either breaks no agent and
`uninstall` still finds everything. A receipt holds paths and white space, never a setting's value.
"""

import json
import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, field
from pathlib import Path

from hookwhy import agents
from hookwhy.agents.common.installing import Installer, InstallTarget, Scope
from hookwhy.capture.launcher import Launcher, launchers_folder
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.editor import Memo
from hookwhy.settings.source import read_source
from hookwhy.util.classes import dataclass
from hookwhy.util.files import make_private_folder, write_private
from hookwhy.util.text import make_id

_MARKS = ("hookwhy-prefix", "hookwhy-prelude", "hookwhy-witness")


@dataclass(frozen=True)
class Receipt:
    path: Path
    agent: str
    scope: Scope
    project: str
    env: dict[str, str]
    files: tuple[str, ...]
    home: str = ""  # the data folder that it records into
    needs: tuple[str, ...] = ()  # the interpreter and the tap that the launcher names
    witness_only: bool = False
    installed_at: int | None = None  # None: nothing is known of an install here
    memos: dict[str, Memo] = field(default_factory=dict)
    made_folders: tuple[str, ...] = ()

    @property
    def launcher(self) -> Launcher:
        return Launcher(self.path.parent)

    @property
    def installer(self) -> Installer:
        return agents.get(self.agent).installer()

    def target(self, project: str | None = None) -> InstallTarget:
        """Return the install target. A user-scope attachment applies to every project, so it uses `project`."""
        here = project if project and self.scope is Scope.USER else self.project
        context, files = AgentContext(here, self.env), tuple(map(Path, self.files))
        return InstallTarget(self.agent, context, self.scope, files, self.launcher, self.witness_only, self._selector())

    def command(self, verb: str = "install") -> str:
        return self.target().command(verb)

    def _selector(self) -> tuple[str, ...]:
        """Return `env` with the variables that select this attachment and that this shell has otherwise, if any."""
        here = self.installer.context(self.project, os.environ, {})
        if self.scope is Scope.PROJECT or _real(self.files) == _real(self._files(here.env)):
            return ()
        differing = (name for name in sorted({*self.env, *here.env}) if self.env.get(name) != here.env.get(name))
        # A variable counts if changing it alone moves the files.
        moving = [name for name in differing if self._files({**self.env, name: here.env.get(name, "")}) != self.files]
        unset = [f"-u {name}" for name in moving if name not in self.env]
        given = [f"{name}={shlex.quote(self.env[name])}" for name in moving if name in self.env]
        return ("env", *unset, *given) if moving else ()

    def _files(self, env: Mapping[str, str]) -> tuple[str, ...]:
        return tuple(map(str, self.installer.files(AgentContext(self.project, env), self.scope)))

    def save(self) -> None:
        make_private_folder(self.path.parent.parent)
        make_private_folder(self.path.parent)
        write_private(self.path.parent / ".gitignore", b"*\n")  # a home folder may be a repository
        write_private(self.path, json.dumps(asdict(self) | {"path": None}, indent=2).encode())


def all_receipts() -> list[Receipt]:
    found = [_load(path) for path in sorted(launchers_folder(Path.home()).glob("*/attachment-*.json"))]
    return [receipt for receipt in found if receipt]


def receipt_for(name: str, project: str, scope: Scope) -> Receipt:
    """The receipt of an agent's install at this place, or a blank one."""
    installer = agents.get(name).installer()
    context = installer.context(project, os.environ, {})
    files = tuple(map(str, installer.files(context, scope)))
    if _real(files) == _real(tuple(map(str, installer.files(context, Scope.USER)))):
        scope = Scope.USER  # as in the home folder, whose project settings are the user's
    for receipt in all_receipts():
        # A project's files can be other ones than at the install, as after a `git init` above it.
        same_project = scope is receipt.scope is Scope.PROJECT and receipt.project == project
        if receipt.agent == name and (same_project or _real(receipt.files) == _real(files)):
            return receipt
    key = make_id(name, *_real(files))[:8]
    folder = name if installer.shares_launcher else f"{name}-{key}"
    path = launchers_folder(Path.home()) / folder / f"attachment-{key}.json"
    return Receipt(path, name, scope, project, dict(context.env), files)


def marked_files(receipt: Receipt) -> list[str]:
    """The files that have hookwhy's parts in them, or that should and cannot be read."""
    sources = {file: source for file in receipt.files if (source := read_source(file))}
    return [
        file
        for file, source in sources.items()
        if any(mark in source.text for mark in _MARKS) or (receipt.installed_at and not source.is_readable)
    ]


def remove_launcher(launcher: Launcher) -> None:
    shutil.rmtree(launcher.folder, ignore_errors=True)
    with suppress(OSError):
        launcher.folder.parent.rmdir()


def _real(files: tuple[str, ...]) -> list[str]:
    return [os.path.realpath(file) for file in files]


def _load(path: Path) -> Receipt | None:
    """Return None for a damaged receipt. hookwhy's entries can still be recognised in the settings."""
    try:
        kept = json.loads(path.read_bytes())
        receipt = Receipt(
            path,
            agent=kept["agent"],
            scope=Scope(kept["scope"]),
            project=str(kept["project"]),
            env=_texts(kept["env"]),
            files=tuple(map(str, kept["files"])),
            home=str(kept["home"]),
            needs=tuple(map(str, kept["needs"])),
            witness_only=bool(kept["witness_only"]),
            installed_at=int(kept["installed_at"]),
            memos={file: _texts(memo) for file, memo in kept["memos"].items()},
            made_folders=tuple(map(str, kept["made_folders"])),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
    return receipt if receipt.agent in agents.names() else None


def _texts(table: dict[str, object]) -> dict[str, str]:
    return {key: str(value) for key, value in table.items()}
