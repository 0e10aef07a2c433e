"""Find the git checkout that a folder belongs to, without running git, and the plugins that a checkout lists."""

import os
from pathlib import Path

from hookwhy.agents.common.fields import list_at, text_at
from hookwhy.model.hooks import AgentContext
from hookwhy.settings.jsontree import json_in
from hookwhy.settings.source import read_source


def main_checkout(root: Path) -> Path:
    """Return the checkout that a linked worktree belongs to, or else `root` itself."""
    pointer = read_source(root / ".git")
    if not pointer or not pointer.text.startswith("gitdir:"):
        return root
    private = Path(os.path.normpath(root / pointer.text.removeprefix("gitdir:").strip()))
    return private.parent.parent.parent if private.parent.name == "worktrees" else root


def repository_root(context: AgentContext) -> Path | None:
    project = Path(context.project)
    return next((folder for folder in (project, *project.parents) if os.path.exists(folder / ".git")), None)


def up_to_repository(context: AgentContext) -> list[Path]:
    """The project's folder and those above it, as far as the root of its repository if it has one."""
    project, root = Path(context.project), repository_root(context)
    return [up for up in (project, *project.parents) if root is None or up.is_relative_to(root)]


def listed_folders(folder: Path, *marketplaces: str) -> list[Path]:
    """Where the plugins of the folder's marketplace files may be: below it, or below their "pluginRoot"."""
    found: list[Path] = []
    for marketplace in (json_in(folder / name) for name in marketplaces):
        base = text_at(marketplace, "metadata", "pluginRoot") or ""
        for each in list_at(marketplace, "plugins"):
            if source := text_at(each, "source") or text_at(each, "source", "path"):
                found += (folder / source, folder / base / source)
    return list(dict.fromkeys(Path(os.path.normpath(each)) for each in found))
