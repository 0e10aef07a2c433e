"""The findings for one hook run, worked out as it is stored."""

from dataclasses import dataclass

from hookwhy.agents.base import Agent
from hookwhy.config import Config
from hookwhy.diagnose.rule import Rule
from hookwhy.model import EventInfo, Finding, HookEntry, Outcome, Place, Severity, Verdict

FAILED_OPEN = Rule("failed-open", Severity.ERROR, "run", "A guard failed, and the action went ahead.")


@dataclass(frozen=True, slots=True)
class RunFacts:
    """All text here is masked already."""

    agent: Agent
    event: EventInfo
    command: str
    outcome: Outcome
    verdict: Verdict
    entry: HookEntry | None
    place: Place
    cwd: str | None


def run_findings(facts: RunFacts, config: Config) -> list[Finding]:
    if not facts.verdict.failed_open:
        return []
    message = f"The hook failed, which does not block in {facts.agent.title}, so the action went ahead."
    return [FAILED_OPEN.finding(message, facts.agent.how_to_block, hook=facts.command)]
