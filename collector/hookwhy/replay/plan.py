"""Plan a replay: what would run, where, on which payload, and why the result may differ. Runs nothing."""

import os
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import replace

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.capture.spec import SOURCES_VARIABLE
from hookwhy.config.home import Home
from hookwhy.config.options import Config, load_config
from hookwhy.diagnose.results import whole_info
from hookwhy.diagnose.rules.decisions import CANCELLED_BY_OTHERS
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry, RunStatus
from hookwhy.model.payload import parse_payload
from hookwhy.privacy.mask import Masker, is_masked
from hookwhy.replay import editing
from hookwhy.replay.current import edited_into, of_plugin, same_hooks, still_selected, successors
from hookwhy.replay.firing import Invocation, can_run, entry_for, picked, works_only_in_checkout
from hookwhy.replay.originals import Original, load_original
from hookwhy.store.read.replays import Replay, RunResult
from hookwhy.store.records import Event, Run
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError
from hookwhy.util.files import current_folder
from hookwhy.util.text import SHORT_ID, duration, one_line

_NAME = re.compile(r"[\w.:-]{1,200}", re.ASCII)


class _SkippedError(Exception):
    """Its text is the reason."""


@dataclass(frozen=True)
class Edits:
    command: str | None = None  # another hook, as it would be written in the settings
    payload: str | None = None  # a whole text in place of the recorded one
    assignments: tuple[str, ...] = ()  # KEY=VALUE
    timeout_seconds: float | None = None


NO_EDITS = Edits()


@dataclass(frozen=True)
class Plan:
    draft: Replay  # all of the result but its second side
    config: Config
    foreign: bool
    payload: bytes
    invocation: Invocation | None = None  # None if it is skipped
    entry: HookEntry | None = None  # also None if the agent would no longer run the hook
    others: tuple[RunResult, ...] = ()  # the runs that an added hook is judged together with

    @property
    def timeout_seconds(self) -> float | None:
        return self.invocation.timeout_for(self.entry) if self.invocation and self.entry else None


class Planner:
    """Reads each project's settings once. `foreign` marks a bundle, of which only the payloads are used."""

    def __init__(self, home: Home, foreign: bool = False, plugin: str | None = None) -> None:
        """`plugin` is the checkout in which a bundle's plugin hooks are run; by default the current folder."""
        self._config, self._foreign, self._plugin = load_config(home), foreign, plugin
        self._masker = Masker(self._config.patterns)
        self._settings: dict[object, tuple[HookEntry, ...]] = {}
        self._contexts: dict[object, AgentContext] = {}

    def plan(self, db: sqlite3.Connection, record: Run | Event, edits: Edits = NO_EDITS, chosen: bool = True) -> Plan:
        """A record that the user has `chosen`, and not a filter, is run even if its hook has left the settings."""
        self.check(edits)
        original = load_original(db, record, edits.command, self._remains)
        if isinstance(record, Run) and edits.command == record.command and self._remains(original):
            edits = replace(edits, command=None)  # an editor that was left as it was
        event, agent = original.event, agents.for_record(original.event.agent)
        original = replace(original, event=replace(event, summary=whole_info(db, agent, event).summary))
        notes: list[str] = []
        context, cwd = self._context(agent, original, notes)
        is_bare = edits.command is None and isinstance(record, Event)
        added = self._picked_now(agent, original, context, notes) if is_bare else None
        draft = Replay(
            event=event.id,
            run=original.run.id if original.run else None,
            agent=event.agent,
            event_name=event.name,
            tool=event.tool,
            summary=event.summary,
            project=event.project,
            command=self._mask(edits.command or original.side.command or ""),
            cwd=cwd,
            before=original.side,
        )
        try:
            if event.agent not in agents.names():
                raise _SkippedError(f"hookwhy does not know how {event.agent} launches hooks")
            if agent.joint_runs:
                raise _SkippedError(f"only {agent.title} can run its plugins")
            payload, edited = self._payload(original, edits, context, notes)
            info = self._read(agent, original, payload, context)
            entry = added or self._entry(agent, original, edits.command, context, notes, chosen)
            is_checkouts = self._foreign and edits.command is None
            if is_checkouts and entry and (reason := works_only_in_checkout(agent, entry, context)):
                raise _SkippedError(reason)
        except _SkippedError as reason:
            return Plan(replace(draft, skipped=str(reason)), self._config, self._foreign, original.payload.data)
        if edited:
            summary = one_line(self._mask(info.summary))
            tool = info.tool and one_line(self._mask(info.tool))
            draft = replace(draft, edits=edited, payload=payload.decode(errors="replace"), tool=tool, summary=summary)
            was_selected = entry and not edits.command and agent.selects(entry, original.event.info)
            if entry and was_selected and not agent.selects(entry, info):
                entry = entry if chosen else None
                notes.append(f"{agent.title} would not run this hook for the edited payload: it does not match.")
        if original.others:
            notes.append("It is judged together with the other hooks' recorded results. `hook:NAME` replaces one.")
        elif any(finding.code in CANCELLED_BY_OTHERS for finding in original.side.findings):
            notes.append("Its reply did not count. A replay runs it alone, and `hookwhy try` with the other hooks.")
        invocation = Invocation(agent, info, payload, context, cwd, timeout_seconds=edits.timeout_seconds)
        if edited and not self._foreign:
            folders = (parse_payload(each).get("cwd") for each in (original.payload.data, payload))
            invocation, no_folder = invocation.with_edited_folder(*folders)
            notes += no_folder
        command = entry.text if entry else draft.command
        draft = replace(draft, command=self._mask(command), cwd=invocation.cwd, notes=tuple(notes))
        return Plan(draft, self._config, self._foreign, payload, invocation, entry, original.others)

    def check(self, edits: Edits) -> None:
        """Raise HookwhyError for edits that cannot apply to any record."""
        for assignment in edits.assignments:
            editing.parse_assignment(assignment)
        if edits.command is None and self._foreign and not any(map(self._checkout_hooks, agents.every())):
            raise HookwhyError(
                "a command that came from a bundle is never run; name the hook to run with --command, "
                "or a plugin's checkout with --plugin"
            )
        if edits.command is not None and not edits.command.strip():
            raise HookwhyError("the command is empty")

    def _mask(self, text: str) -> str:
        return self._masker.mask(text)[0]

    def _context(self, agent: Agent, original: Original, notes: list[str]) -> tuple[AgentContext, str]:
        recorded, project, cwd = original.env, original.event.project, original.cwd
        if self._foreign:
            if cwd and project and cwd.startswith(f"{project}/"):
                notes.append("It ran in a subfolder of the project. Here it does not, so the result may differ.")
            recorded, project, cwd = {}, current_folder(), None
        elif not (project and os.path.isdir(project)):
            here = cwd if cwd and os.path.isdir(cwd) else current_folder()
            notes.append(f"The project folder {project} is gone, so {here} is used instead and the result may differ.")
            recorded = {name: here if value == project else value for name, value in recorded.items()}
            project, cwd = here, None
        elif cwd and not os.path.isdir(cwd):
            notes.append(f"The folder {cwd} is gone, so the hook runs in {project} and the result may differ.")
            cwd = None
        key = (agent.name, project, *recorded.items())
        if key not in self._contexts:
            self._contexts[key] = AgentContext(project, _environment(agent, recorded))
        return self._contexts[key], cwd or project

    def _payload(
        self, original: Original, edits: Edits, context: AgentContext, notes: list[str]
    ) -> tuple[bytes, tuple[str, ...]]:
        """The payload to send, and notes on how it was edited."""
        body, payload = original.payload, original.payload.data
        edited: tuple[str, ...] = ()
        if original.side.status is RunStatus.RUNNING:
            raise _SkippedError("the original is still running")
        if edits.payload is not None and edits.payload.strip() != body.text.strip():
            whole = editing.decode(text := edits.payload.encode(errors="replace"))
            if whole is None or whole != editing.decode(payload):
                payload, edited = text if whole is None else editing.encode(whole), ("the whole payload",)
        if not edited:
            if body.stripped:
                how = "export it with --include-bodies" if self._foreign else "`metadata` capture keeps none"
                raise _SkippedError(f"the payload's text was stripped ({how})")
            if body.cut:
                raise _SkippedError("the payload was cut, so only part of it is stored")
            if not payload:
                raise _SkippedError("no payload was recorded")
            if original.event.imported:
                notes.append("The payload was rebuilt from a transcript, so it may lack fields that the hook reads.")
        if (edited or body.masked) and is_masked(payload.decode(errors="replace")):
            notes.append("Secrets in the payload were masked, so the result may differ for that reason.")
        project = original.event.project or ""
        moves = self._foreign and "/" in project[1:] and project != context.project
        value = editing.decode(payload) if moves else None
        if value and (there := editing.moved(value, project, context.project)) != value:
            notes.append("Paths under the recorded project are moved to the current folder.")
            payload = editing.encode(there)
        if edits.assignments:
            if (value := editing.decode(payload)) is None:
                raise _SkippedError("the payload is too deep or not a JSON object, so --set cannot edit it")
            notes += editing.assign(value, edits.assignments)
            payload, edited = editing.encode(value), edited + edits.assignments
        return payload, edited

    def _read(self, agent: Agent, original: Original, payload: bytes, context: AgentContext) -> EventInfo:
        info = agent.read_event(parse_payload(payload), context.env, original.event.name)
        if info.tool is None and original.event.tool:  # some agents name it in a variable alone
            info = replace(info, tool=original.event.tool, subject=original.event.subject)
        if not self._foreign:
            return info
        # An agent puts some of these into the hook's variables, and even into the text of its command.
        name, tool = (text if _NAME.fullmatch(text or "") else None for text in (info.name, info.tool))
        return replace(info, name=name, tool=tool, session_id=None)

    def _entry(
        self,
        agent: Agent,
        original: Original,
        command: str | None,
        context: AgentContext,
        notes: list[str],
        chosen: bool,
    ) -> HookEntry | None:
        """Return the hook to run, or None if the agent would no longer run it for this event."""
        name, then, recorded = original.event.name or "", original.hook, original.side.command or ""
        if command is not None:
            if is_masked(command):
                raise _SkippedError("the command has a masked secret in it; write the secret out, or use a variable")
            if not self._foreign:
                return _other_hook(name, command, then)
            root = self._checkout if self._plugin or (then and then.plugin_root) else None
            return replace(_stand_in(agent, name if _NAME.fullmatch(name) else "", command, then), plugin_root=root)
        if then and not can_run(then):
            raise _SkippedError(f"only the agent can run a hook of type {then.type}")
        if self._foreign:
            own = self._checkout_hooks(agent)
            if not (then and then.plugin_root and (found := of_plugin(own, then))):
                raise _SkippedError("it is not a hook of the plugin in this checkout")
            return still_selected(agent, original, successors(found, original, self._mask), notes)
        configured = self._configured(agent, context)
        now = same_hooks(configured, original, self._mask)
        if then and then.plugin_root and not now and (installed := of_plugin(configured, then)):
            version = installed[0].plugin_version or installed[0].plugin_root
            notes.append(f"Its plugin has changed since, so the one now installed is used: {version}.")
            return still_selected(agent, original, successors(installed, original, self._mask), notes)
        if not now and (edited := edited_into(configured, original, self._mask)):
            notes.append("Its command has changed in the settings, so the one there now is used.")
            return still_selected(agent, original, [edited], notes)
        # A stand-in folder has other settings, and those that were given as an argument are not kept.
        was_argument = then and then.scope == "flag" and not os.path.exists(then.file)
        is_gone = then and not now and context.project == original.event.project and not was_argument
        if then and is_gone and (then.plugin or not chosen):
            why = "its plugin is switched off or removed" if then.plugin else "it is no longer in the settings"
            notes.append(f"{agent.title} would not run it now: {why}.")
            return None
        if is_masked(recorded) or (original.run and original.run.imported):
            if len({(entry.command, entry.args) for entry in now}) != 1:
                what = "has a masked secret in it" if is_masked(recorded) else "comes from a transcript"
                where = "more than one hook" if now else "no hook"
                raise _SkippedError(
                    f"its command {what}, and {where} in the current settings matches it; use --command"
                )
            if entry := still_selected(agent, original, now, notes):
                notes.append(f"The command is taken from {entry.file}, as it stands now.")
            return entry
        if not recorded:
            raise _SkippedError("its command was not recorded; use --command")
        if then and now and not still_selected(agent, original, now, notes):
            return None
        if is_gone:
            notes.append("It is no longer in the settings, so the agent would not run it.")
        root = context.env.get(agent.plugin_variable or "")
        entry = next(iter(now), then) or HookEntry(name, recorded, "", plugin_root=root)
        old, new = agent.timeout_seconds(name, then), agent.timeout_seconds(name, entry)
        if then and old and new and old != new:
            notes.append(f"Its timeout is now {duration(new * 1000)}; it was {duration(old * 1000)}.")
        is_exec_form = entry.args is not None and entry.text == recorded
        return entry if is_exec_form else replace(entry, command=recorded, args=None)

    def _picked_now(self, agent: Agent, original: Original, context: AgentContext, notes: list[str]) -> HookEntry:
        """For an event on which no hook ran, return the one that today's settings give it."""
        name = original.event.id[:SHORT_ID]
        found = [] if self._foreign else picked(agent, self._configured(agent, context), original.event.info)
        if len(found) > 1:
            raise HookwhyError(
                f"no hook ran on event {name}, and {len(found)} would now; name one with --command, "
                f"or run them together with `hookwhy test --add {name}` and `hookwhy test`"
            )
        if not found or not can_run(found[0]):
            raise HookwhyError(f"no hook ran on event {name}; name one to try on it with --command")
        notes.append("No run was recorded on this event. This is the hook that the settings select for it now.")
        return found[0]

    def _remains(self, original: Original) -> bool:
        """Whether the hook of a run is still configured. Of a bundle's hooks, that is not known."""
        if self._foreign:
            return False
        agent = agents.for_record(original.event.agent)
        configured, then = self._configured(agent, self._context(agent, original, [])[0]), original.hook
        return bool(same_hooks(configured, original, self._mask) or (then and of_plugin(configured, then)))

    @property
    def _checkout(self) -> str:
        return os.path.abspath(self._plugin) if self._plugin else current_folder()

    def _checkout_hooks(self, agent: Agent) -> tuple[HookEntry, ...]:
        if (key := (agent.name, "checkout")) not in self._settings:
            self._settings[key] = agent.load_checkout(AgentContext(self._checkout, dict(os.environ))).entries
        return self._settings[key]

    def _configured(self, agent: Agent, context: AgentContext) -> tuple[HookEntry, ...]:
        if (key := (agent.name, context.project, *context.env.items())) not in self._settings:
            self._settings[key] = agent.load_config(context).entries
        return self._settings[key]


def _environment(agent: Agent, recorded: Mapping[str, str]) -> dict[str, str]:
    """The caller's environment, with PATH, HOME and the agent's own variables as recorded."""
    own = (*agent.tap.variables, SOURCES_VARIABLE) if recorded else ()
    inherited = {name: value for name, value in os.environ.items() if name not in own}
    return inherited | {name: value for name, value in recorded.items() if not is_masked(value)}


def _other_hook(event: str, command: str, then: HookEntry | None) -> HookEntry:
    """An entry for `--command`, with the original's timeout and options."""
    entry = entry_for(event, command)
    return replace(then, command=command, args=None) if then and then.type == entry.type else entry


def _stand_in(agent: Agent, event: str, command: str, then: HookEntry | None) -> HookEntry:
    """Keep only the parts of a bundle's entry that affect the verdict: known options, and a capped timeout."""
    if then is None:
        return entry_for(event, command)
    limits = [
        seconds for seconds in (then.timeout_seconds, agent.timeout_seconds(event, None)) if seconds and seconds > 0
    ]
    options = {k: v for known in agent.doubtful_options for k, v in known.items() if then.options.get(k) == v}
    return replace(entry_for(event, command), timeout_seconds=min(limits, default=None), options=options)
