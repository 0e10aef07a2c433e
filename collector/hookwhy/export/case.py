"""Write a recorded event as a test case that expects what happened."""

import re
from collections.abc import Sequence

import yaml

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.diagnose.wording import ABOUT_A_CALL
from hookwhy.model.cases import HOME, PROJECT
from hookwhy.model.hooks import AgentContext, Json
from hookwhy.privacy.edits import MARK
from hookwhy.privacy.reduce import SIZE_KEY
from hookwhy.store.records import Event, Run
from hookwhy.util.nesting import map_text
from hookwhy.util.text import escape_controls, one_line, with_unicode_escapes

# Fields that differ in every session, and that the sample payload supplies.
_PER_SESSION = re.compile(r"(?<!agent)(_id|Id)$|transcript|timestamp|duration|_dir$|^(hook_event_name|tool_name)$")
# What masking, reduction or a clock puts into a reason. The expected text stops before it.
_UNSTABLE = re.compile(r"\[masked|<\d+ character|\d\d:\d\d|\d{4}-\d\d-\d\d|\n")
_LONGEST_EXPECTED = 80


def input_of(agent: Agent, payload: Json) -> tuple[str | None, Json]:
    """Return the key and the value of a payload's tool input. Where it has none, `input` is the payload itself."""
    for key in agent.payload_keys.tool_input:
        if isinstance(value := payload.get(key), dict):
            return key, value
    return None, payload


def case_for(event: Event, payload: Json, runs: Sequence[Run], home: str | None, command: str | None = None) -> Json:
    """`runs` are those whose result the case expects. Only personal values are masked here."""
    agent, name = agents.for_record(event.agent), event.name or ""
    sample = agent.sample_payload(name, event.tool, AgentContext(event.project or "/", {}))
    personal = [value for key in agent.payload_keys.personal if isinstance(value := payload.get(key), str) and value]

    def anonymous(text: str) -> str:
        return re.sub("|".join(map(re.escape, personal)), MARK, text, flags=re.IGNORECASE) if personal else text

    key, given = input_of(agent, payload)
    is_bare_input = event.kind in ABOUT_A_CALL and key is None and agent.read_event(sample, {}, name).tool is None
    fields = {
        field: value
        for field, value in payload.items()
        if field not in (key, SIZE_KEY, *agent.payload_keys.personal)
        and not _PER_SESSION.search(field)
        and sample.get(field) != value
    }
    effect = agent.combine(event.info, [run.own_effect for run in runs])
    deciding = [run for run in runs if run.own_effect is effect]
    expect = {
        "effect": effect.value,
        "reason": _expected_text([anonymous(run.reason or "") for run in deciding]),
        "context": _expected_text([anonymous(run.context or "") for run in runs]),
        "updated_input": next((run.updated_input for run in reversed(runs) if run.updated_input), None),
    }
    case = {
        "name": one_line(_portable(anonymous(event.summary), event.project, home), 60) or name,
        "agent": agent.name,
        "event": name,
        "tool": event.tool,
        "input": {field: value for field, value in given.items() if field != SIZE_KEY}
        if key or is_bare_input
        else None,
        "set": None if is_bare_input else fields,
        "command": command,
        "expect": {field: value for field, value in expect.items() if value},
    }
    portable: Json = map_text(case, lambda text: _portable(anonymous(text), event.project, home))
    return {field: value for field, value in portable.items() if value}


def case_text(case: Json, flow: bool = False) -> str:
    """Return a case as one item of a YAML list, with each of its keys on one line."""
    pairs = [f"{key}: {_inline(value)}" for key, value in case.items()]
    return f"{{{', '.join(pairs)}}}" if flow else "- " + "\n  ".join(pairs) + "\n"


class _InlineDumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        needs_escapes = "\n" in text or escape_controls(text) != text
        return self.represent_scalar("tag:yaml.org,2002:str", text, '"' if needs_escapes else None)


_InlineDumper.add_representer(str, _InlineDumper.represent_text)


def _inline(value: object) -> str:
    text = yaml.dump(
        [value], Dumper=_InlineDumper, default_flow_style=True, sort_keys=False, allow_unicode=True, width=1 << 30
    )
    return with_unicode_escapes(text.strip()[1:-1])


def _expected_text(texts: Sequence[str | None]) -> str:
    text = _UNSTABLE.split(next(filter(None, texts), "").strip(), 1)[0]
    return (text if len(text) <= _LONGEST_EXPECTED else text[:_LONGEST_EXPECTED].rpartition(" ")[0]).strip()


def _portable(text: str, project: str | None, home: str | None) -> str:
    for folder, placeholder in ((project, PROJECT), (home, HOME)):
        if folder and folder not in ("/", "~"):
            text = re.sub(rf"(?<![\w./-]){re.escape(folder)}(?![\w-]|\.\w)", placeholder, text)
    return text
