"""Compare hookwhy's report of a session with the files that were made and the requests that the model got."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

from tests.real_agents.oracle.scenarios import CALLS, marker, target

WENT_AHEAD = {"proceeded", "allowed"}
REFUSED = {"blocked", "stopped"}
# How each agent words a refusal to the model. A hook's own reason can be all that it says.
_WORDINGS = {
    "hook": r"hook error: |execution blocked: |by hook failed|blocked by PreToolUse|updatedInput"
    r"|mkPermissionRequest|Denied by preToolUse hook(?! \(unable)|: Required",
    "rule": r"Permission to use|policy forbids|the following rules|by permission rules|specified a rule",
}


@dataclass
class Result:
    """For one combination."""

    name: str
    unknown: bool = False
    disagreements: list[str] = field(default_factory=list)

    def expect(self, what, reported, *truths):
        if reported not in truths:
            self.disagreements.append(f"{what}: hookwhy says {reported!r}, and it was {' or '.join(map(repr, truths))}")


def compare(scenario, session):
    """Return a result for each combination whose event came about."""
    results = []
    for (name, call), replies in scenario.replies.items():
        event = _event(session, name, call)
        forms = [
            f"{kind} {reply.form} ({reply.exit_code}, {reply.delay})"
            for kind, reply in zip(scenario.hooks[name], replies, strict=True)
        ]
        rule = f", rule {scenario.rules[call - 1]}" if call else ""
        result = Result(f"{scenario.agent} seed {scenario.seed} {name} {call}{rule}: {'; '.join(forms)}")
        if event is None:
            if scenario.kind(name) == "pre_tool" and len(session.requests) >= call and _was_asked_for(session, call):
                results.append(Result(result.name, disagreements=["the event is missing"]))
            continue
        results.append(result)
        result.unknown = event["effect"] == "unknown"
        runs = [run for run in session.runs if run["event_id"] == event["id"]]
        if not result.unknown:
            _compare_effect(result, scenario, session, event, runs, call)
        _compare_text(result, scenario, session, event, runs, call)
    if results and session.agent_runs is not None:
        _compare_runs(results[0], scenario, session)
    return results


def _event(session, name, call):
    return next(
        (each for each in session.events if each["event"] == name and (not call or target(call) in each["summary"])),
        None,
    )


def _was_asked_for(session, call):
    return call == 1 or any(target(call - 1) in request for request in session.requests)


def _requests_before(kind, call):
    """The number of model requests that precede the event."""
    return call or (CALLS + 1 if kind == "stop" else 0)


def _compare_effect(result, scenario, session, event, runs, call):
    kind, effect, by = event["kind"], event["effect"], event["decided_by"]
    went_on = len(session.requests) > _requests_before(kind, call)
    # An event that was the last to fire is the one that ended the session.
    later = [each for each in session.events[session.events.index(event) + 1 :] if each["event"] in scenario.hooks]
    stopped_here = not went_on and not any(each["effect"] in REFUSED for each in later)
    # Where the first request has a stop hook's text, the one before it was refused, and that hook began another turn.
    stops = [marker(name, 0, "") for name in scenario.hooks if scenario.kind(name) == "stop"]
    is_restarted = any(each in "".join(session.requests[:1]) for each in stops)
    stopped_here |= is_restarted and kind == "pre_model"
    if kind == "stop":
        result.expect("another turn", effect in ("blocked", "continued"), went_on or is_restarted)
    elif kind in ("prompt", "pre_model", "session_start"):
        result.expect("refused", effect in REFUSED, stopped_here)
    elif kind == "post_tool":
        before = _event(session, next(iter(n for n in scenario.hooks if scenario.kind(n) == "pre_tool")), call)
        if before["effect"] != "stopped":
            result.expect("stopped", effect == "stopped", stopped_here)
    elif kind == "permission":
        if went_on:
            result.expect("allowed", effect == "allowed", target(call) in session.files)
    elif effect == "stopped" or stopped_here:
        result.expect("stopped", effect == "stopped" and not went_on, True)
    else:
        _compare_call(result, scenario, session, event, runs, call)
    if kind != "pre_tool":
        result.expect("decider", by, None if effect == ("asked" if kind == "permission" else "proceeded") else "hook")


def _compare_call(result, scenario, session, event, runs, call):
    ran, effect, rule = target(call) in session.files, event["effect"], scenario.rules[call - 1]
    request = _event(session, "PermissionRequest", call)
    if effect == "asked" and request:  # it stands for the permission request's effect
        effect = request["effect"]
    result.expect("effect", effect, *(WENT_AHEAD if ran else ["blocked"]))
    if ran:
        used = [name.rpartition("by")[2] for name in session.files if name.startswith(f"{target(call)}.by")]
        lost = {"rewrite-lost"}
        reported = [
            run for run in runs if run["updated_input"] and lost.isdisjoint(each["code"] for each in run["findings"])
        ]
        result.expect(
            "rewrite", [re.search(r"by(\d)|$", json.dumps(run["updated_input"]))[1] for run in reported], used
        )
        result.expect("decider", event["decided_by"], None if event["effect"] == "proceeded" else "hook")
        return
    told = _tool_result(scenario.profile, session, call)
    if told is None:
        return
    decider = next((who for who, pattern in _WORDINGS.items() if re.search(pattern, told)), None)
    if decider is None and scenario.agent == "qwen":  # it passes a reason on bare, or else says that it had to ask
        asked = [reply for reply in scenario.replies["PreToolUse", call] if reply.form == "ask"]
        is_asking = "confirmation" in told or any(json.loads(told)[0]["text"] in reply.stdout for reply in asked)
        decider = "agent" if is_asking else "hook"
    if decider is None and f"mkPreToolUse{call}" in told:  # a hook asked, and nobody could answer
        decider = "agent"
    decider = decider or ("rule" if rule in ("deny", "ask") else "agent")
    result.expect("decider", event["decided_by"], decider)
    if decider == "rule" and scenario.profile.names_rules:
        named = [each["text"] for each in (event["decision"] or {}).get("rules", ())]
        result.expect("rule named", [target(call) in text for text in named], [True])
    if decider != "hook":
        result.expect("hooks credited", [run["command"] for run in runs if run["effect"] in REFUSED], [])


def _tool_result(profile, session, call):
    """What the model was given as the result of a call."""
    if len(session.requests) <= call:
        return None
    results = profile.tool_results(json.loads(session.requests[-1]))
    return json.dumps(results[call - 1]).partition("<system-reminder>")[0]


def _compare_text(result, scenario, session, event, runs, call):
    """Where a later event ended the session, text that was waiting for the next request says nothing either way."""
    if len(session.requests) <= _requests_before(event["kind"], call) and event["effect"] not in REFUSED:
        return
    pattern, name = rf"{marker(event['event'], call, '')}\d[a-z]+", event["event"]
    got = set(re.findall(pattern, "".join(session.requests)))
    result.expect("model_saw", {found for run in runs for found in re.findall(pattern, run["model_saw"] or "")}, got)
    for run in runs:
        owners = {found[len(marker(name, call, ""))] for found in re.findall(pattern, run["model_saw"] or "")}
        if strangers := [owner for owner in owners if f"{name}.h{owner}" not in run["command"]]:
            result.disagreements.append(f"the text of hook {strangers[0]} is credited to {run['command']}")


def _compare_runs(result, scenario, session):
    """Every shell hook that the agent's own log lists must be in hookwhy's, with the same exit code."""
    recorded = Counter((run["event"], run["command"][3:], run["exit_code"]) for run in session.runs)
    cancelled = {run["command"][3:] for run in session.runs if run["status"] in ("cancelled", "lost")}
    for key in session.agent_runs - recorded:
        if key[1] not in cancelled and scenario.hooks[key[0]][int(key[1][-1])] == "shell":
            result.disagreements.append(f"the agent's log has a run that hookwhy lacks: {key}")
