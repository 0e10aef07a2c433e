"""A second installation of hookwhy, which a test may delete."""

import shutil
import venv
from pathlib import Path

import click

import hookwhy
import hookwhy_console


def copy_of_hookwhy(folder):
    """Makes a virtual environment there, borrowing this one's dependencies, and gives the command to run it."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    for package in (hookwhy, hookwhy_console):
        shutil.copytree(Path(package.__file__).parent, packages / package.__name__)
    (packages / "dependencies.pth").write_text(str(Path(click.__file__).parents[1]))
    return [str(folder / "bin" / "python"), "-m", "hookwhy_console"]
