"""`make stress` runs these at full size; `--quick` is the size for CI."""

import os

import pytest

from hookwhy import agents
from hookwhy.capture.launcher import write_launcher


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="a twentieth of the runs")


@pytest.fixture
def quick(request):
    return request.config.getoption("--quick", default=True)


@pytest.fixture
def launcher(scratch, home, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    monkeypatch.setenv("CLAUDE_PID", str(os.getpid()))
    return write_launcher(scratch / "launcher", home, agents.get("claude").tap)
