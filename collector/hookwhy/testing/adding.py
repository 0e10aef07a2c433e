"""Append a recorded event to a test file, leaving the rest of the file as it is."""

import json
import os
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml

from hookwhy import agents
from hookwhy.agents.common.subfolders import upwards
from hookwhy.config.options import Config
from hookwhy.diagnose.resolving import reply_of
from hookwhy.export.case import case_for, case_text
from hookwhy.model.cases import TEST_FILE
from hookwhy.model.hooks import Effect, Json, RunStatus
from hookwhy.privacy.mask import Masker, is_masked
from hookwhy.settings.source import decode
from hookwhy.store.read.queries import event_detail
from hookwhy.store.records import Event, Run, event_of
from hookwhy.store.rows import event_runs
from hookwhy.testing.cases import read_cases
from hookwhy.testing.document import LARGEST, CaseFileError, YamlDocument, read_test_file
from hookwhy.util.classes import dataclass
from hookwhy.util.errors import HookwhyError
from hookwhy.util.files import write_private
from hookwhy.util.text import SHORT_ID, size

_TRAILING_LINES = re.compile(r"(?:^(?:#.*|\.\.\.)?[ \t]*\r?\n)*\Z", re.MULTILINE)


@dataclass(frozen=True)
class AddedCase:
    file: str
    line: int
    text: str
    notes: tuple[str, ...]


def find_test_file(folder: str) -> str | None:
    return next((str(each / TEST_FILE) for each in upwards(Path(folder)) if (each / TEST_FILE).exists()), None)


def add_case(db: sqlite3.Connection, record: Run | Event, config: Config, file: str | None = None) -> AddedCase:
    """By default the file is that of the record's project."""
    event = event_of(record)
    case, notes = _case(db, record, event, config)
    if file is None:
        folder = event.project if event.project and os.path.isdir(event.project) else os.getcwd()
        file = find_test_file(folder) or os.path.join(folder, TEST_FILE)
    data = read_test_file(file) if os.path.exists(file) else b""
    document = YamlDocument(file, data)
    before = read_cases(document)
    top = document.mapping(document.root, "the file") if document.root else {"agent": None}
    if "agent" in top and (top["agent"] is None or top["agent"].value == event.agent):
        del case["agent"]
    if any(each.name == case["name"] for each in before):
        case["name"] += f" ({event.id[:SHORT_ID]})"
    if any(each.name == case["name"] for each in before):
        raise HookwhyError(f"{file} already has a case for this event")
    source = decode(data)
    if source.encode(document.text) != data:
        raise CaseFileError(f"{file} is not valid {source.encoding.upper()}, so it is left as it is")
    changed = source.encode(_with_case(document, case, event.agent))
    if len(changed) > LARGEST:
        raise HookwhyError(f"with this event's payload, {file} would be larger than {size(LARGEST)}")
    after = read_cases(YamlDocument(file, changed))
    if [each.name for each in after] != [*(each.name for each in before), case["name"]]:
        raise CaseFileError(f"cannot add to the layout of {file}. Add this to its cases:\n{case_text(case)}")
    target = Path(file).resolve()
    write_private(target, changed, target.stat().st_mode & 0o777 if target.exists() else 0o644)
    return AddedCase(file, after[-1].line, case_text(case), tuple(notes))


def _case(db: sqlite3.Connection, record: Run | Event, event: Event, config: Config) -> tuple[Json, list[str]]:
    detail, name = event_detail(db, event), f"event {event.id[:SHORT_ID]}"
    if config.errors:
        raise HookwhyError("nothing is added while config.toml has errors, since its secret patterns may be missing")
    if event.agent not in agents.names() or event.name not in agents.get(event.agent).events:
        raise HookwhyError(f"hookwhy cannot build the payload of {name}, so it cannot be a case")
    if detail.payload.stripped or detail.payload.cut or not isinstance(payload := detail.payload.value, dict):
        raise HookwhyError(f"the payload of {name} was not stored whole, so it cannot be a case")
    # A hook that is in no settings file would not be picked, so the case names it.
    lone = [run for run in ([record] if isinstance(record, Run) else detail.runs) if run.entry is None]
    runs = lone if len(lone) == 1 and not lone[0].imported and not detail.configured else detail.runs
    if any(run.status is RunStatus.RUNNING or run.own_effect is Effect.UNKNOWN for run in runs):
        raise HookwhyError(f"the effect of {name} is not known, so there is nothing to expect")
    masker, command = Masker(config.patterns), runs[0].command if runs is lone else None
    known = masker.secrets_in(detail.payload.text) + masker.secrets_among(os.environ.items())

    def mask(text: str) -> str:
        return masker.mask(text, known)[0]

    # These are masked before they are shortened, which could leave part of a secret that is no longer recognised.
    event = replace(event, summary=mask(agents.get(event.agent).read_event(payload, detail.env, event.name).summary))
    runs = [
        replace(run, reason=mask(run.reason or ""), context=mask(run.context or ""))
        for run in _as_combined(db, event, runs)
    ]
    text = mask(json.dumps(case_for(event, payload, runs, detail.env.get("HOME"), command), ensure_ascii=False))
    notes = ["Secrets were masked. If the hook looks for one, put a made-up one in its place."] * is_masked(text)
    if any(run.is_problem for run in runs):
        notes.append("A hook had a problem on this event. Change `expect` to what should have happened.")
    return json.loads(text), notes


def _with_case(document: YamlDocument, case: Json, agent: str) -> str:
    text, root = document.text, document.root
    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline * (bool(text) and not text.endswith("\n"))

    def lines(indent: int, heading: str = "") -> str:
        item = "".join(" " * indent + line + "\n" for line in case_text(case).split("\n")[:-1])
        return (heading + item).replace("\n", newline)

    if not isinstance(root, yaml.MappingNode):
        return text + lines(2, f"agent: {agent}\ncases:\n")
    keys = [key.value for key, _ in root.value]
    if "cases" not in keys:
        return text + lines(2, "cases:\n")
    index = keys.index("cases")
    cases = root.value[index][1]
    start, end = cases.start_mark.index, cases.end_mark.index
    if isinstance(cases, yaml.SequenceNode) and cases.flow_style and cases.value:
        last = cases.value[-1].end_mark.index
        return f"{text[:last]}, {case_text(case, flow=True)}{text[last:]}"
    if not (isinstance(cases, yaml.SequenceNode) and cases.value):  # `cases:` or `cases: []`
        line_end = text.index("\n", end) + 1
        return text[:start].rstrip(" ") + text[end:line_end] + lines(2) + text[line_end:]
    following = root.value[index + 1][0].start_mark if index + 1 < len(keys) else None
    head = text[: following.index - following.column] if following else text
    trailing = _TRAILING_LINES.search(head)
    at = trailing.start() if trailing else len(head)
    return text[:at] + lines(cases.start_mark.column) + text[at:]


def _as_combined(db: sqlite3.Connection, event: Event, runs: Sequence[Run]) -> list[Run]:
    """Drop the decisions and rewrites that lost to another of these runs. A case has no rules and no user."""
    routing, rows = agents.get(event.agent).routing, {row.id: row for row in event_runs(db, event.at)}
    replies = [reply_of(rows[run.id]) for run in runs]
    resolved, used = routing.resolve(event.info, replies).replies, routing.last_rewrites(replies)
    return [
        replace(
            run,
            effect=reply.effect,
            verdict=None,
            reason=run.reason if reply.effect is run.own_effect else None,
            updated_input=run.updated_input if used == [index] else None,
        )
        for index, (run, reply) in enumerate(zip(runs, resolved, strict=True))
    ]
