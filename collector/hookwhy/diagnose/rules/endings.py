"""Judge an ending found in a script as if it were a run's outcome."""

import re

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import EventInfo, HookEntry, Outcome, RunStatus, Verdict
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.sent_fields import ANY_MCP_TOOL, selects_mcp


def judged(agent: Agent, entry: HookEntry, ending: Ending) -> tuple[EventInfo, Outcome, Verdict]:
    stdout = re.sub(rf'("hookEventName": ?)"?{UNKNOWN}"?', rf'\1"{entry.event}"', ending.streams[0])
    stdout = re.sub(rf'(": ?){UNKNOWN}(?=\s*[,}}])', rf'\1"{UNKNOWN}"', stdout)
    tool = ANY_MCP_TOOL if selects_mcp(agent, entry) else None
    event = EventInfo(entry.event, agent.spec(entry.event).kind, tool=tool)
    outcome = Outcome(RunStatus.EXITED, ending.exit_code or 0, stdout=stdout, stderr=ending.streams[1])
    return event, outcome, agent.judge(event, outcome, entry)
