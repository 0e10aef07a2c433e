"""The privacy rules of every export. Each record passes through here before any format sees it."""

import json
import os
import re
import shlex
import sqlite3
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from hookwhy import agents
from hookwhy.agents.common.environment import read_dotenv
from hookwhy.config.options import Config
from hookwhy.diagnose.rules.startups import startup_findings
from hookwhy.export.bodies import Bodies, without_echoes
from hookwhy.export.event import ExportedEvent
from hookwhy.model.hooks import AgentContext, Finding, HookEntry
from hookwhy.model.startup_text import rewritten, without_bodies
from hookwhy.privacy.echoes import Phrases, as_lengths, find_echoes
from hookwhy.privacy.edits import MARK, Unescaped
from hookwhy.privacy.mask import Masker
from hookwhy.privacy.reduce import has_lengths
from hookwhy.store.read.exports import session_payloads
from hookwhy.store.read.queries import environment
from hookwhy.store.read.startups import Startup, group_of
from hookwhy.store.records import Body, Session
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import well_formed

T = TypeVar("T")

_OWN_IDS = ("id", "startup", "session", "death", "parent_id")  # made by hookwhy, and needed to link records
_ARGVS = ("command", "args")
_REMEMBERED = 4096
_SAMPLED = 5  # a session's payloads that are searched for personal values
_CUT_WORD = re.compile(r"(?<![^\s`\"'=:])[^\s`\"'=:…]{1,200}…")


class Scrubber:
    def __init__(self, db: sqlite3.Connection, config: Config, include_bodies: bool) -> None:
        if config.errors:
            issues = "\n".join(config.errors)
            raise HookwhyError(f"nothing is exported until the secret patterns can be read. Fix this:\n{issues}")
        self.secrets = 0  # in the records so far, counting those that were masked as they were stored
        self._db, self._config = db, config
        self._masker = Masker(config.patterns)
        self._bodies = None if include_bodies else Bodies(db, self.text)
        self._known: tuple[str, ...] = ()  # the secrets of the record in hand, if it was stored with them
        # The secrets that a hook may have had and printed bare. The agent was most likely started from such a shell.
        self._given = set(self._masker.secrets_among(os.environ.items()))
        self._contexts: set[tuple[object, ...]] = set()  # whose settings have been read for them
        self._personal: set[str] = set()
        self._homes: set[str] = set()
        self._home: re.Pattern[str] | None = None
        self._short_text = lru_cache(maxsize=_REMEMBERED)(self._clean)
        # One record has the same text several times: each run has the payload, and a reason repeats the output.
        self._long_text = lru_cache(maxsize=4)(self._clean)
        self._snapshots: dict[int | None, tuple[HookEntry, ...]] = {}
        self._add_home(os.path.expanduser("~"))

    def text(self, text: str) -> str:
        """Mask secrets, and replace the home folder with `~`."""
        return (self._short_text if len(text) < _REMEMBERED else self._long_text)(text, self._known)

    def session(self, session: Session) -> Session:
        if agents.for_record(session.agent).payload_keys.personal:
            payloads = session_payloads(self._db, session.num, -1, session.last_at + 1000)
            self._add_personal(body.text for body in islice(payloads, _SAMPLED))
        self._add_home((env := environment(self._db, session.environment)).get("HOME"))
        self._add_given(session.agent, session.cwd, env)
        session = self._deep(replace(session, pid=None, branch=None, pane=None, tmux_socket=None, now=None))
        if not (self._bodies and session.findings):
            return session
        private = [self._bodies.history(session.num, session.last_at + 1000)]
        return replace(session, findings=without_echoes(session.findings, private, [session.cwd or ""]))

    def event(self, exported: ExportedEvent, in_focus: bool = False) -> ExportedEvent:
        self._add_home(exported.env.get("HOME"))
        self._add_given(exported.event.agent, exported.event.project, exported.env)
        self._add_personal(body.text for body in {exported.payload, *(each.payload for each in exported.runs)})
        if (snapshot := exported.event.snapshot) not in self._snapshots:
            self._snapshots[snapshot] = self._deep(exported.configured)
        given = (exported.payload.text, *(each.run.command for each in exported.runs))
        stored, exported = exported, self._scrub_given(replace(exported, configured=()), *given)
        exported = replace(exported, configured=self._snapshots[snapshot])
        if _marks(exported) > _marks(stored):
            exported = _without_cut_words(exported)
        self.secrets += exported.payload.masked
        self.secrets += sum(r.run.command.count(MARK) + r.stdout.masked + r.stderr.masked for r in exported.runs)
        return self._bodies.strip(exported, in_focus) if self._bodies else exported

    def startup(self, startup: Startup) -> Startup:
        self._add_given(None, startup.diagnostic.cwd, {})
        startup = self._scrub_given(startup, shlex.join(startup.diagnostic.command))
        whole = startup.diagnostic
        self.secrets += json.dumps(whole.to_json()).count(MARK)
        if not self._bodies or (bare := without_bodies(whole)) == whole:
            return startup
        # An agent's prompt is one of its arguments, and its error may quote that.
        private = [Phrases(3, (word for word in whole.command if word not in bare.command and " " in word))]
        bare = rewritten(bare, lambda text: as_lengths(text, find_echoes(text, private)), tuple)
        findings = startup_findings(bare, group_of(self._db, startup).count)
        kept = tuple(each for each in findings if not self._config.silences(each.code, bare.name))
        return replace(startup, diagnostic=bare, findings=self._deep(kept))

    def _scrub_given(self, record: T, *given: str) -> T:
        """Scrub a record, also masking bare repeats of any secret that its process was `given`."""
        self._known = tuple(secret for text in given for secret in self._masker.secrets_in(text))
        try:
            return self._deep(record)
        finally:
            self._known = ()

    def _deep(self, value: T, name: str = "") -> T:
        """Scrub every string at any depth, so that a field added to a record later is covered too."""
        result: Any = value
        if isinstance(value, str):
            result = value if isinstance(value, Enum) or name in _OWN_IDS else self.text(value)
        elif isinstance(value, Body):
            text = self.text(value.text)
            result = replace(value, data=text.encode(), masked=text.count(MARK))
        elif isinstance(value, tuple) and name in _ARGVS:
            result = tuple(map(self.text, self._masker.mask_argv(value)))
        elif isinstance(value, tuple):
            result = tuple(map(self._deep, value))
        elif isinstance(value, dict) and value:  # as JSON, since a key can be what shows its value to be secret
            result = json.loads(self.text(json.dumps(value, ensure_ascii=False)))
        elif is_dataclass(value) and not isinstance(value, type):
            result = replace(value, **{f.name: self._deep(getattr(value, f.name), f.name) for f in fields(value)})
        scrubbed: T = result
        return scrubbed

    def _clean(self, text: str, known: tuple[str, ...]) -> str:
        text = well_formed(self._masker.mask(text, [*known, *(each for each in self._given if each in text)])[0])
        return self._home.sub("~", text) if self._home else text

    def _add_given(self, agent_name: str | None, folder: str | None, env: dict[str, str]) -> None:
        """From now on, mask the secrets in this folder's `.env`, and those that the settings hand to hooks today."""
        if (key := (agent_name, folder, *env.items())) in self._contexts:
            return
        self._contexts.add(key)
        values = list(read_dotenv(Path(folder, ".env")).items()) if folder else []
        agent = agents.for_record(agent_name) if agent_name else None
        if agent and (project := env.get(agent.project_variable or "")):
            values += agent.given_values(AgentContext(project, env))
        if new := set(self._masker.secrets_among(values)) - self._given:
            self._given |= new
            self._snapshots.clear()
            self._short_text.cache_clear()
            self._long_text.cache_clear()

    def _add_personal(self, payloads: Iterable[str]) -> None:
        """From now on, mask the values in these payloads that identify the user, such as an email address."""
        found = {Unescaped(value).text for text in payloads for value in _personal_field().findall(text)}
        if new := {value for value in found if MARK not in value and not has_lengths(value)} - self._personal:
            self._personal |= new
            spellings = (re.escape(each) for value in self._personal for each in (value, quote(value, safe="")))
            self._masker = Masker([*self._config.patterns, f"(?i){'|'.join(spellings)}"])
            self._snapshots.clear()
            self._short_text.cache_clear()
            self._long_text.cache_clear()

    def _add_home(self, folder: str | None) -> None:
        if not folder or (folder := folder.rstrip("/")) in self._homes or not folder.startswith("/"):
            return
        self._homes |= {folder, os.path.realpath(folder)} - {"/"}
        spellings = {
            spelling
            for home in self._homes
            # In JSON, and flattened into one folder's name as agents do for their transcripts.
            for spelling in (home, json.dumps(home)[1:-1], home.replace("/", "\\/"), re.sub("[^A-Za-z0-9]", "-", home))
        }
        choices = "|".join(
            re.escape(each) + (r"(?![\w-]|\.\w)" if each[0] != "-" else r"(?=[-/])")
            for each in sorted(spellings, key=len, reverse=True)
        )
        self._home = re.compile(rf"(?=[-/\\])(?:(?<![\w.\\-])|(?<=\\[nrt])|(?<=-[A-Za-z])|(?<=\dm))(?:{choices})")
        self._short_text.cache_clear()
        self._long_text.cache_clear()


@cache
def _personal_field() -> re.Pattern[str]:
    """Every agent's keys count in every payload, since one agent's hook can be recorded under another's name."""
    keys = "|".join(key for agent in agents.every() for key in agent.payload_keys.personal)
    return re.compile(rf'"(?:{keys})"\s*+:\s*+"((?:[^"\\]|\\.){{3,320}})"')


def _marks(exported: ExportedEvent) -> int:
    bodies = (exported.payload, *(body for run in exported.runs for body in (run.stdout, run.stderr)))
    return sum(body.data.count(MARK.encode()) for body in bodies)


def _without_cut_words(exported: ExportedEvent) -> ExportedEvent:
    """Drop the last word of text that was truncated before masking: it may be the start of a secret."""

    def cut(text: str) -> str:
        return _CUT_WORD.sub("…", text)

    def edited(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(replace(each, message=cut(each.message), fix=cut(each.fix)) for each in findings)

    event = replace(exported.event, summary=cut(exported.event.summary), findings=edited(exported.event.findings))
    runs = (
        replace(each, run=replace(each.run, event=event, findings=edited(each.run.findings))) for each in exported.runs
    )
    return replace(exported, event=event, runs=tuple(runs))
