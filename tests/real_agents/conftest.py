"""Rigs live in the test's scratch folder, so whatever they leave running is stopped with the test."""

import pytest

from tests.real_agents.rig import Rig


@pytest.fixture
def make_rig(scratch):
    """`make_rig("claude")`, as often as a test needs: each rig has a folder and a HOOKWHY_HOME of its own."""
    rigs = []

    def make(agent, project="project"):
        rigs.append(Rig(agent, scratch / f"rig{len(rigs)}", project))
        return rigs[-1]

    yield make
    for rig in rigs:
        rig.close()
