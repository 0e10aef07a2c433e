import os

import pytest

from tests.support.recording import collector_held
from tests.support.stage import Stage, script


@pytest.fixture
def stage(home):
    """`stage("claude")`. No collector starts, so records are stored by whatever reads them."""
    with collector_held(home):
        yield lambda name="claude", project=None: Stage(name, home, project)


@pytest.fixture
def repository_with(user_home, project, monkeypatch):
    """Make the project a repository, and put programs of these names on PATH. Each fails if it is run."""

    def prepare(programs):
        for name in programs:
            script(user_home / "bin" / name, "#!/bin/sh\nexit 99\n")
        (project / ".git").mkdir()
        monkeypatch.setenv("PATH", f"{user_home / 'bin'}:{os.environ['PATH']}")

    return prepare


@pytest.fixture
def programs(repository_with):
    repository_with(("jq", "node", "claude"))
