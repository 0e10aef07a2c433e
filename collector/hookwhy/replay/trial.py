"""`try`: build a sample event, and run the hooks that match it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hookwhy.agents.base import Agent
from hookwhy.agents.common.conditions import has_words_of
from hookwhy.agents.common.routing import HookReply
from hookwhy.agents.common.subfolders import subfolder_note
from hookwhy.agents.common.suggest import event_of_kind, nearest_event, nearest_tool
from hookwhy.config.options import Config
from hookwhy.diagnose.projects import hooks_here, settings_folder
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.rules.decisions import lost_rewrite, overruled_refusal
from hookwhy.diagnose.rules.unread_text import goes_unread
from hookwhy.diagnose.wording import ABOUT_A_CALL, hook_name, listed
from hookwhy.model.hooks import BLOCKS, IN_PROCESS, AgentContext, Effect, EventInfo, HookEntry, Json, Kind
from hookwhy.present.blocks import Description
from hookwhy.present.trial import describe_trial
from hookwhy.privacy.mask import Masker
from hookwhy.replay import editing
from hookwhy.replay.firing import (
    Invocation,
    can_run,
    combined,
    entry_for,
    fire_as_agent,
    picked,
    replies_of,
    works_only_in_checkout,
)
from hookwhy.replay.running import run_result
from hookwhy.scripts.ending import Ending
from hookwhy.store.read.replays import RunResult
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError
from hookwhy.util.files import current_folder


class UnknownEventError(HookwhyError):
    exit_code = 2


@dataclass(frozen=True)
class Trial:
    invocation: Invocation
    payload: Json
    hooks: tuple[HookEntry, ...]  # those that will run
    passed_over: tuple[tuple[HookEntry, str], ...] = ()  # this event's other hooks, each with the reason
    unsure: bool = False  # the agent would also ask a hook that has no command
    notes: tuple[str, ...] = ()  # about the sample event
    warnings: tuple[str, ...] = ()  # about the settings
    only_here: tuple[str, ...] = ()  # about hooks that would not start once their plugin is installed


def plan_trial(
    agent: Agent,
    name: str,
    tool: str | None,
    assignments: Sequence[str],
    command: str | None,
    timeout: float | None = None,
    project: str | None = None,
) -> Trial:
    """With no `command`, plan for the configured hooks.

    By default they are those of the project that holds the current folder. With a `project`, as in a test, hooks
    that only wait for the user's trust or approval run too, since that is never given in a fresh checkout.
    """
    name = _own_event(agent, name)
    if agent.tools and tool not in agent.tools:  # it may be a shared name, such as `shell`
        tool = next((names[0] for role, names in agent.tool_roles.items() if role == tool), tool)
    here = project or current_folder()
    context = AgentContext(project or settings_folder(here), dict(os.environ))
    payload = agent.sample_payload(name, tool, context)
    sample_folder, notes = payload.get("cwd"), editing.assign(payload, assignments)
    event = agent.read_event(payload, {}, name)
    if event.tool is None and event.kind in ABOUT_A_CALL:  # some agents name it in a variable alone
        event = replace(event, tool=tool or agent.shell_tool, subject=tool or agent.shell_tool)
    if tool and event.tool is None:
        notes.append(f"{name} is not about a tool, so --tool changes nothing.")
    elif tool and tool not in agent.tools and (close := nearest_tool(tool, agent.tools)):
        notes.append(f"{agent.title} has no built-in tool called {tool}. Did you mean {close}?")
    cwd = context.project if command is None else here
    invocation = Invocation(agent, event, editing.encode(payload), context, cwd, timeout_seconds=timeout)
    invocation, no_folder = invocation.with_edited_folder(sample_folder, payload.get("cwd"))
    if agent.joint_runs:
        judged = " A command is judged as a plugin that throws the command's stderr after exit 2." * bool(command)
        notes.append(f"{agent.title} runs no commands as hooks, and only it can run its plugins.{judged}")
    if command is not None:
        given = _given_entry(agent, name, command, context, here)
        return Trial(invocation, payload, (given,), notes=tuple(notes), warnings=tuple(no_folder))
    config = hooks_here(agent, context)
    notes += filter(None, [subfolder_note(agent, context, here)])
    issues = (f"{i.file}{f':{i.line}' if i.line else ''}: {i.message}. {i.fix}" for i in config.issues)
    warnings = (*no_folder, *issues)
    entries = [
        replace(entry, off=None) if project and entry in config.awaiting_user else entry for entry in config.entries
    ]
    entries += agent.other_commands(context) if name in agent.not_hooks else ()
    plugins = [entry for entry in entries if entry.event == IN_PROCESS and agent.joint_runs]  # may act on any event
    chosen = [*picked(agent, entries, event), *(entry for entry in plugins if not entry.off)]
    hooks = tuple(entry for entry in chosen if can_run(entry))
    others = [entry for entry in entries if agent.is_for(entry, name) and not any(entry is hook for hook in hooks)]
    others += plugins
    unlisted = picked(agent, filter(None, (issue.unlisted for issue in config.issues)), event)
    gate = agent.second_gates.get(event.tool or "") if event.kind is Kind.PRE_TOOL else None
    if gate != name and any(entry.event == gate and not entry.off for entry in entries):
        notes.append(f"This call also meets the hooks of {gate}: `hookwhy try {agent.name} {gate}` runs those.")
    elif not (hooks or others or unlisted):
        notes.append(f"No {name} hook is configured for {agent.title} here. To try one, give its command after --.")
    passed_over = tuple((entry, _why_not(invocation, entry)) for entry in others)
    reasons = filter(None, (works_only_in_checkout(agent, entry, context) for entry in hooks))
    only_here = tuple(f"{reason}." for reason in reasons)
    unsure = len(hooks) < len(chosen) or bool(unlisted)
    return Trial(invocation, payload, hooks, passed_over, unsure, tuple(notes), warnings, only_here)


def _given_entry(agent: Agent, event: str, command: str, context: AgentContext, here: str) -> HookEntry:
    """In a plugin's own folder, a command that uses the plugin's variable is one of that plugin's hooks."""
    entry = entry_for(event, command)
    if not agent.plugin_variable or agent.plugin_variable not in command:
        return entry
    around = (each for each in hooks_here(agent, context).entries if f"{here}/".startswith(f"{each.plugin_root}/"))
    own = next(around, entry)
    return replace(entry, scope=own.scope, plugin=own.plugin, plugin_root=own.plugin_root)


def run_trial(trial: Trial, config: Config, traced: bool = False) -> tuple[Effect, list[RunResult]]:
    """Return the event's effect, and the result of each of `trial.hooks` up to one that ends their sequence."""
    invocation = replace(trial.invocation, traced=traced)
    fired = fire_as_agent(invocation, trial.hooks)
    effect = combined(invocation, fired, trial.unsure)
    results = [run_result(invocation, each, config) for each in fired]
    event = replace(invocation.event, summary=Masker(config.patterns).mask(invocation.event.summary)[0])
    for index in invocation.agent.routing.last_rewrites(replies := replies_of(fired))[:1]:
        results[index] = replace(results[index], rewrite_used=True)
    in_any_order = [replace(each, ended_at=0) for each in replies]  # another time, another hook may end last
    for index, (rule, message, fix) in _cancelled(invocation.agent, event, in_any_order, results):
        entry, result = fired[index].entry, results[index]
        if effect not in BLOCKS and not config.silences(rule.code, result.command):
            finding = rule.finding(message, fix, file=entry.file or None, line=entry.line, hook=result.command)
            results[index] = replace(result, findings=(*result.findings, finding))
    return effect, results


def _cancelled(
    agent: Agent, event: EventInfo, replies: Sequence[HookReply], results: Sequence[RunResult]
) -> Iterator[tuple[int, tuple[Rule, str, str]]]:
    """Yield the index of each reply that another hook's cancels, or would in a race, and what to say about it."""
    names, winners = [hook_name(each.command or "") for each in results], agent.routing.last_rewrites(replies)
    overruled = agent.routing.overruled(event, replies)
    for index, own in enumerate(results):
        rivals = [names[each] for each in winners if results[each].updated_input != own.updated_input]
        if index in overruled and own.effect in BLOCKS:
            yield index, overruled_refusal(agent, event, names[index])
        elif own.updated_input is not None and rivals:
            yield index, lost_rewrite(agent, event, names[index], listed(rivals), index in winners)


def joint_reply(effect: Effect, results: Sequence[RunResult]) -> Json:
    return {
        "effect": effect,
        "reason": "\n".join(each.reason for each in results if each.reason and each.effect is effect) or None,
        "context": "\n".join(each.context for each in results if each.context) or None,
    }


def trial_description(trial: Trial, effect: Effect, sides: Sequence[RunResult], masker: Masker) -> Description:
    event = replace(trial.invocation.event, summary=masker.mask(trial.invocation.event.summary)[0])
    skipped = [(replace(e, command=masker.mask(e.command)[0]), masker.mask(why)[0]) for e, why in trial.passed_over]
    results = list(zip(trial.hooks, sides, strict=False))
    left = (replace(entry, command=masker.mask(entry.command)[0]) for entry in trial.hooks[len(sides) :])
    skipped += [(entry, "an earlier hook had decided") for entry in left]
    remarked = [(entry, result, list(_remarks(trial.invocation, entry, result))) for entry, result in results]
    return describe_trial(event, effect, remarked, skipped, trial.invocation.context.project)


def _remarks(invocation: Invocation, entry: HookEntry, result: RunResult) -> Iterator[str]:
    agent, event = invocation.agent, invocation.event
    has_condition = event.tool == agent.shell_tool and not agent.selects(entry, replace(event, summary=""))
    if has_condition and not has_words_of(str(entry.options.get("if")), event):
        yield f"Its condition does not match, but {agent.title} runs it for a command that it cannot fully read."
    if _is_unread(agent, entry, result):
        yield f"The model never gets this text after exit 0 on {entry.event}."


def _is_unread(agent: Agent, entry: HookEntry, result: RunResult) -> bool:
    """Whether it printed plain text that the agent shows to nobody, and no finding says so."""
    if result.exit_code != 0 or result.findings or result.stdout.lstrip().startswith("{") or entry.options.get("async"):
        return False
    if entry.event not in agent.capabilities or entry.event in agent.closed_sets.reads_stdout:
        return False
    return goes_unread(agent, entry, Ending(None, 0, streams=[result.stdout, result.stderr], exit_code=0))


def _own_event(agent: Agent, name: str) -> str:
    if any(spec is agent.spec(name) for spec in agent.events.values()):  # an agent may know an event by many names
        return name
    if own := next((each for each in agent.not_hooks if each.lower() == name.lower()), event_of_kind(agent, name)):
        return own
    close = nearest_event(name, names := (*agent.events, *agent.not_hooks))
    hint = f"Did you mean {close}?" if close else f"Its events are {', '.join(names)}."
    raise UnknownEventError(f"{agent.title} has no event called {name}. {hint}")


def _why_not(invocation: Invocation, entry: HookEntry) -> str:
    agent, event = invocation.agent, invocation.event
    if entry.off:
        return entry.off
    if event.subject is not None and not agent.matches(entry.matcher, event.subject, entry.event):
        return f"its matcher `{entry.matcher}` does not match {event.subject}"
    if entry.event != IN_PROCESS and not agent.selects(entry, event):
        return f"its condition `{entry.options.get('if')}` does not cover this call"
    if not can_run(entry):
        return f"only the agent can run a hook of type {entry.type}"
    return "the same command is run once"
