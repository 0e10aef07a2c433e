"""A hook that expects a path or a transcript in another form than its agent gives."""

import re
from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import HookEntry, Kind
from hookwhy.scripts.flow.values import FieldRead
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.missing_input import InputIssue, MissingInput
from hookwhy.scripts.path_patterns import relative_pattern
from hookwhy.scripts.reading import ScriptText, joined

_READS_ROLE = re.compile(
    r"""(?:\.role|\.get\(["']role["']\)|\[["']role["']\]) *===? *\\?["'](?:assistant|user)"""
    r"""|\btype["')\]]* *===? *\\?["']tool_use"""
)
_LOADS_WHOLE = re.compile(
    r"(?:json\.load\(open|JSON\.parse\((?:fs\.)?readFileSync)\([^()\n]*transcript_?[pP]ath|"
    r"open\([^()\n]*transcript_path.* as (\w+):\s+\w+ ?= ?json\.load\(\1\)"
)
_REFUSES_ABSOLUTE = re.compile(r"""["']\.\./?["'].{0,80}(?: or |\|\| )file_?[pP]ath\.starts[wW]ith\(["']/["']\)""")


def transcript_role(agent: Agent, source: ScriptText) -> Iterator[Hazard]:
    key = agent.closed_sets.transcript_message
    if key and (found := _LOADS_WHOLE.search(source.text)) and "jsonl" not in source.text.lower():
        message = f"parses the transcript as one JSON value, and {agent.title} writes one on each line"
        yield Hazard(HazardKind.LOGIC, message, "Parse it line by line.", source.path, source.line_at(found.start()))
    if not key or "transcript_path" not in source.text or not (found := _READS_ROLE.search(source.text)):
        return
    # Where it does read the message, the fault is to take the only role from the object that has the message.
    owner = re.search(r"(?<![\w.])\w+$", source.text[max(found.start() - 80, 0) : found.start()])
    is_of_the_line = owner and re.search(rf"""\b{owner[0]}(?:\??\.|\.get\(["']|\[["']){key}\b""", source.text)
    is_only_test = len(re.findall(r"""\brole\b|\btype\W+(?:assistant|user)\b""", source.text)) == 1
    if (is_of_the_line and is_only_test) or not re.search(rf"""[."']{key}\b""", source.text):
        message = f"looks for a role or a call in the transcript, whose lines have it under `.{key}` in {agent.title}"
        fix = f"Read `.{key}.role` and `.{key}.content`."
        yield Hazard(HazardKind.LOGIC, message, fix, source.path, source.line_at(found.start()))


def wrong_transcript(
    agent: Agent, entries: Sequence[HookEntry], texts: Sequence[ScriptText], reads: Sequence[FieldRead]
) -> Iterator[MissingInput]:
    """A hook for the end of a subagent that looks for the assistant's messages in the main session's transcript."""
    own, code = agent.closed_sets.subagent_transcript, joined(texts)
    if not own or own in code or any(agent.spec(each.event).kind is not Kind.SUBAGENT_STOP for each in entries):
        return
    read = next((each for each in reads if each.path == ("transcript_path",)), None)
    if read and "assistant" in code and "subagents" not in code:
        cause = "looks for the subagent's messages in `.transcript_path`, which is the main session's transcript"
        yield MissingInput(InputIssue.VALUE, cause, f"Read `.{own}`.", read.file, read.line, name=own, blind=False)


def relative_paths(agent: Agent, source: ScriptText) -> Iterator[Hazard]:
    field = agent.closed_sets.absolute_path
    if field and field in source.text and (refusal := _REFUSES_ABSOLUTE.search(source.text)):
        message = f"takes a `{field}` that starts with `/` for unsafe, and {agent.title} always gives an absolute path"
        fix = f"Test whether it is inside ${agent.project_variable}."
        yield Hazard(HazardKind.RELATIVE_PATTERN, message, fix, source.path, source.line_at(refusal.start()))
    if field and source.is_legible and (found := relative_pattern(source, field)):
        message = f"tests whether `{field}` starts with `{found[0]}`, and {agent.title} gives an absolute path there"
        fix = (
            f"Take ${agent.project_variable} and its slash off the front first, or look for `/{found[0]}` in the path."
        )
        yield Hazard(HazardKind.RELATIVE_PATTERN, message, fix, source.path, found[1])
