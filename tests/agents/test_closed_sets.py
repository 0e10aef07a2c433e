"""Each agent's closed sets hold everything that the real agent was seen to send."""

import json
from pathlib import Path

import pytest

from hookwhy import agents
from hookwhy.model.hooks import AgentContext

RECORDINGS = Path(__file__).parents[1] / "data/recordings"


def outside(agent, event, payload):
    sets, tool = agent.closed_sets, payload.get("tool_name")
    found = set(payload) - sets.payload_fields.get(event, set(payload))
    for key, known in ((sets.input_field, sets.tool_inputs), (sets.result_field, sets.tool_results)):
        if isinstance(payload.get(key), dict) and tool in known:
            found |= set(payload[key]) - known[tool]
    for key, known in sets.object_fields.items():
        found |= set(payload.get(key, ())) - known
    return found


@pytest.mark.parametrize("agent", agents.every(), ids=agents.names())
def test_recorded_and_sample_payloads_are_inside_the_sets(agent):
    assert set(agent.closed_sets.payload_fields) | set(agent.closed_sets.unusable_types) <= set(agent.events)
    for file in (RECORDINGS / agent.name / "payloads").glob("*.json"):
        payload = json.loads(file.read_text())
        assert not outside(agent, agent.read_event(payload, {}).name, payload), file.name
    for event in agent.events:
        for tool in agent.closed_sets.tool_inputs:
            assert not outside(agent, event, agent.sample_payload(event, tool, AgentContext("/shop", {}))), event
