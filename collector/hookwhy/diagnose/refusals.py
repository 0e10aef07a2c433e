"""Sentences for an event that a permission rule, the user or the agent decided."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from hookwhy.diagnose.wording import action, listed, quoted, sentence, within
from hookwhy.model.decisions import Decider, Decision, Grounds, PermissionRule
from hookwhy.model.hooks import Effect, RunStatus
from hookwhy.store.records import Event, Run

if TYPE_CHECKING:
    from hookwhy.agents.base import Agent


_SENTENCES = {
    Grounds.DENY_RULE: "{rule} refused {about}",
    Grounds.ASK_RULE: "{rule} requires approval for {about}, and nobody could be asked, so it was refused",
    Grounds.NOBODY_TO_ASK: "{about} needed approval and nobody could be asked, so {agent} refused it",
    Grounds.USER_REFUSED: "the user refused {about} at the permission prompt",
    Grounds.AGENT_REFUSED: "{agent} itself refused {about}",
    Grounds.POLICY: "a policy refused {about}: {rule}, or one that is built into {agent}",
    Grounds.IN_PROCESS: "code inside {agent} refused {about}: the hooks module of {plugins}, or a check of its own",
    Grounds.UNSTATED: "{agent} refused {about}, and its record does not say who decided that",
    Grounds.USER_APPROVED: "the user approved {about} at the permission prompt",
    Grounds.BLOCK_LIMIT: "{agent} ended the turn, because hooks had refused that too many times in a row",
    Grounds.PERMISSION_HOOK: "{about} went to a permission request, and a hook there refused it",
    Grounds.HOOK: "a hook that was not recorded refused {about}",
    Grounds.BAD_REWRITE: "a hook rewrote the input of {about}, and the tool rejected it",
}


def decision_sentence(agent: "Agent", event: Event, runs: Sequence[Run] = ()) -> str | None:
    """Say what the agent's own record says of the event, if it has one that decided it."""
    decision = event.decision
    if decision is None or decision.grounds not in _SENTENCES or event.effect is Effect.STOPPED:
        return None
    if decision.grounds is Grounds.UNSTATED and event.decided_by is Decider.HOOK:
        return None
    if decision.grounds is Grounds.UNSTATED and event.decided_by is Decider.AGENT:
        decision = replace(decision, grounds=Grounds.NOBODY_TO_ASK)
    about, rule = action(event.info, agent.shell_tool), _rule_phrase(decision, event.project)
    if decision.grounds is Grounds.USER_REFUSED and any(run.status is RunStatus.CANCELLED for run in runs):
        return f"The user interrupted {about} while its hooks were running."  # the record is that of a refusal
    plugins = " or ".join(f"the plugin {name}" for name in decision.plugins)
    return sentence(_SENTENCES[decision.grounds].format(about=about, rule=rule, agent=agent.title, plugins=plugins))


def decider_label(event: Event) -> str | None:
    """Name who decided the event in a few words, unless it was a hook."""
    if event.decision is None or event.decided_by is Decider.HOOK:
        return None
    if event.decided_by is Decider.RULE and event.decision.certain and event.decision.rules:
        return f"rule {event.decision.rules[0].text}"
    labels = {Decider.RULE: "a permission rule", Decider.USER: "the user", Decider.AGENT: "the agent"}
    undecided = {Grounds.POLICY: "a policy", Grounds.IN_PROCESS: "a plugin or the agent"}
    return labels[event.decided_by] if event.decided_by else undecided.get(event.decision.grounds)


def rule_location(rule: PermissionRule, project: str | None) -> str:
    file, home = within(rule.file, project), os.path.expanduser("~/")
    return (f"~/{file.removeprefix(home)}" if file.startswith(home) else file) + (f":{rule.line}" if rule.line else "")


def _rule_phrase(decision: Decision, project: str | None) -> str:
    names = [f"{quoted(rule.text)} in {rule_location(rule, project)}" for rule in decision.rules]
    if not names:
        where = {None: "", "command line": " on the command line", "session": " set in this session"}
        return "a permission rule" + where.get(decision.scope, f" in the {decision.scope} settings")
    if decision.certain or (len(names) == 1 and decision.grounds is not Grounds.POLICY):
        return f"the permission rule{'s' * (len(names) > 1)} {listed(names)}" + " (probably)" * (not decision.certain)
    return f"one of the permission rules {listed(names)}" if names[1:] else f"the permission rule {names[0]}"
