import time

import pytest

from tests.support.recording import collector_held
from tests.support.world import build_world


@pytest.fixture(autouse=True)
def utc(scratch, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def no_collector(home):
    with collector_held(home):
        yield


@pytest.fixture
def shop(home, no_collector, monkeypatch):
    """The sample morning, seen from its Claude Code project."""
    project = build_world(home)
    monkeypatch.chdir(project)
    return project
