"""Where a hook looks for its input, and whether its agent puts it there."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.model.issue import Issue
from hookwhy.scripts.assumed_forms import wrong_transcript
from hookwhy.scripts.compared_names import branches_for
from hookwhy.scripts.flow.values import FieldPath, FieldRead
from hookwhy.scripts.input_sources import other_ways, reads_stdin
from hookwhy.scripts.matcher_fit import compared_values, half_of_the_writes, tool_names, unchecked_tool
from hookwhy.scripts.missing_input import InputIssue, MissingInput
from hookwhy.scripts.payload_reads import ANY_LEVEL, payload_reads
from hookwhy.scripts.reading import LONGEST_CODE, ScriptText, joined
from hookwhy.scripts.sent_fields import SentFields, longer_name
from hookwhy.scripts.sources import with_delegates
from hookwhy.scripts.variables import unset_variables
from hookwhy.scripts.wrong_moment import unseen_failure, unwritten_text

# A member that is named like a main field, as in `.toolInput`, `.get("user_prompt")` or `data["tool_output"]`.
_MEMBER = re.compile(
    r"""(?:\.|\.get\(["']|\w\[["'])((?:tool|user)_?(?i:input|output|result|response|name|args|params|prompt))\b(?!\(|\.(?:log|json|sh|py))"""
)
_HARMLESS = ("_", "stop_hook_active")  # what stands for a computed name, and a test that is never wrong
_PARSED_AGAIN = re.compile(
    r"""\.(\w+) *\| *fromjson(?!\?)|(?:json\.loads|JSON\.parse)\(\w+(?:\.get\(["']|\[["']|\.)(tool\w+)"""
)
_IS_THERE = r"\.%s *(?:!==? *undefined|=== *[\"'](?:string|object))"  # as a script asks which event it is
_READS_ARGUMENT = r"(?i)argv|argparse|\$\{?!?[0-9@*#]"
# Fields that share a line and do not stand in for each other: in a destructuring, or in separate calls of jq.
_NO_CHOICE = re.compile(r"\} *(?::.*)?= |\A(?!.*(?:// *\(*\.|\|\|.*jq ))(?:.*?\bjq ){2}")
# Nor do those in one formatted string or `print`, unless it has a default, a condition or a nested `get`.
_FORMATS = re.compile(r"""\bf["']|`.*\$\{|\\\(\.|\bprint\(""")
_CHOICE = re.compile(r"//|\|\||\?\?|\b(?:or|if)\b| \? |\.get\([^)]*\.get\(")
_MODES = (
    r"""["'](--?\w[\w-]*)["'] (?:not )?in \S*arg[vs]""",
    r"""(?:arg[vs]\S{0,12}\.includes|add_argument)\(\s*["'](--?\w[\w-]*)""",
    r"""FIRST(?:(?::-[\w-]*)?\}?" [=!]?= | [=!]==? )["']?([\w-]+)""",
    r"(?m)^\s*(?:-\w\|)?(--\w[\w-]*)\)",
)
_NO_MODES = ("--help", "-h", "--debug", "--verbose", "-v", "--version", "--dry-run")
_BRANCH_LINES = 10
_IF_EMPTY = re.compile(r'(?:-z "?\$\{?|\bif (?:not |\(!))(\w+)\b.*\s+\1 ?=(?!=)')
_TESTS_TYPE = re.compile(r"""isinstance|typeof|type *==|\btry (?:\(|from)""")


def input_issue(agent: Agent, entry: HookEntry, context: AgentContext) -> Issue | None:
    """The issue that leaves a hook with no input at all, if there is one."""
    return next((issue for issue in input_issues(agent, entry, context) if issue.blind), None)


def input_issues(
    agent: Agent, entry: HookEntry, context: AgentContext, sharing: Sequence[HookEntry] = ()
) -> Iterator[MissingInput]:
    """`sharing` are the hooks that run the same script. It may read whatever any of them is sent."""
    sets, variable = agent.closed_sets, agent.tap.payload_variable
    if entry.type != "command" or entry.event not in (*agent.events, *sets.command_fields, *sets.argument_commands):
        return
    texts = with_delegates(agent, entry, context)
    if variable or entry.event in sets.argument_commands:
        if reads_stdin(texts) and not re.search(variable or _READS_ARGUMENT, joined(texts)):
            cause = f"reads stdin, where {agent.title} sends nothing"
            fix = f"Read the JSON file that ${variable} names." if variable else "Read the JSON in its last argument."
            yield MissingInput(InputIssue.STDIN, cause, fix, name="stdin", blind=True)
        return
    reads = payload_reads(texts)
    paths = {read.path[read.path[0] == ANY_LEVEL :] for read in reads}
    payload = SentFields(agent, [entry, *sharing], paths, context, joined(texts))
    reads = [replace(each, path=payload.locate(each.path[1])) if each.path[0] == ANY_LEVEL else each for each in reads]
    reads = [each for each in reads if each.path and each.path[0] not in _HARMLESS]
    reads += _by_name(texts, payload, reads) if (has_stdin := bool(reads) or reads_stdin(texts)) else ()
    started = with_delegates(agent, entry, context, helpers=True)
    for each in unset_variables(agent, [entry, *sharing], context, started, payload, has_stdin):
        cause, name = f"reads ${each.name}, which {agent.title} does not set", f"${each.name}"
        where = each.file, each.line
        yield MissingInput(
            InputIssue.VARIABLE, cause, each.fix, *where, name=name, blind=each.blind, remedy=each.remedy
        )
    yield from other_ways(agent, entry, texts)
    yield from _parsed_again(agent, entry, context, texts)
    yield from list(_fields(agent, entry, context, texts, reads, payload)) or half_of_the_writes(
        agent, entry, texts, reads, payload
    )
    yield from unchecked_tool(agent, entry, texts, reads, payload)
    yield from _objects_as_text(agent, reads, payload, joined(texts))
    yield from wrong_transcript(agent, [entry, *sharing], texts, reads)
    yield from unseen_failure(agent, [entry, *sharing], texts, [e for e in reads if not payload.first_missing(e.path)])
    yield from unwritten_text(agent, entry, texts) if not sharing else ()
    yield from tool_names(agent, entry, context, texts[-1], payload) if payload.levels else ()
    yield from compared_values(agent, [entry, *sharing], texts[-1], reads)


def _by_name(texts: Sequence[ScriptText], payload: SentFields, reads: Sequence[FieldRead]) -> Iterator[FieldRead]:
    """Where the payload could not be followed: another name for one of its fields, and the right one nowhere."""
    everything, followed = joined(texts), {read.path[0] for read in reads}
    for source in (each for each in texts if len(each.text) <= LONGEST_CODE):
        for found in _MEMBER.finditer(source.text):
            key = found[1]
            if key in followed or not payload.first_missing((key,)):
                continue
            followed.add(key)
            right = payload.nearest((key,))
            is_own = re.search(rf"""[{{,]\s*["']?{key}["']?\s*[:,}}]|\.{key} *=[^=]""", everything)
            if right and len(right) == 1 and not is_own and not re.search(rf"""[."'{{,] ?{right[0]}\b""", everything):
                yield FieldRead((key,), source.path, source.line_at(found.start()))


def _fields(
    agent: Agent,
    entry: HookEntry,
    context: AgentContext,
    texts: Sequence[ScriptText],
    reads: Sequence[FieldRead],
    payload: SentFields,
) -> Iterator[MissingInput]:
    good = [read for read in reads if not payload.first_missing(read.path)]
    parents = {read.path[:-1] for read in reads}
    useful = [read for read in good if read.path not in parents and read.path[0] not in payload.common]
    useful = [read for read in useful if read.path != (payload.tool_field,)]
    sets, everything, told = agent.closed_sets, joined(texts), set()
    names_another = any(f'"{each.name}"' in everything for each in agents.every() if each is not agent and each.events)
    for read in sorted(reads, key=lambda each: (each.line, -len(each.path))):
        if not (missing := payload.first_missing(read.path)) or missing in told:
            continue
        longest = max((each.path for each in reads if each.path[: len(missing)] == missing), key=len)
        right = payload.nearest(longest[:2])
        if read.is_shared and (useful or not right or any(missing[0] in each for each in sets.payload_fields.values())):
            continue  # a library reads for other hooks too
        if right and right[0] not in sets.payload_fields.get(entry.event, right):
            continue  # it is told for the hook on the event that has the right field
        line = "".join(
            each.text.split("\n", read.line)[read.line - 1]
            for each in texts
            if each.path == read.file and each.text.count("\n") >= read.line - 1
        )
        is_listed = _NO_CHOICE.search(line) or (_FORMATS.search(line) and not _CHOICE.search(line))
        is_fallback = not is_listed and any(
            (each.file, each.line) == (read.file, read.line)
            for each in good
            if each.path not in parents or each.path not in (*payload.likely, (sets.input_field,), missing[:-1])
        )
        if _is_unused(line, everything):
            continue
        is_fallback |= _is_second_try(read, texts, good)
        is_of_an_event = any(missing == (name,) for each in sets.payload_fields.values() for name in each)
        if _is_in_dead_branch(read, texts, payload) or (is_of_an_event and re.search(_IS_THERE % missing, line)):
            continue
        if good and _is_of_another_mode(agent, missing, read, texts):
            continue
        told.add(missing)
        if _is_read(right, missing, good, everything) if right else is_fallback:
            continue
        is_test = re.match(r"\s*(?:if|(?:const )?is\w+ =)", line)
        if useful and (names_another or (is_test and not right and _is_of_another(agent, missing, context))):
            continue  # it serves several agents
        tools = [tool for tool in payload.tools if tool in sets.tool_results or len(payload.tools) < 4] or payload.tools
        owner = " and ".join(tools[:3]) if missing[1:] and tools else entry.event
        owner = "its own tools" if missing[1:] and missing[:1] in payload.of_own_tools and tools[3:] else owner
        has = sorted(payload.likely.get(missing[:-1], frozenset()) - payload.common, key=lambda name: (len(name), name))
        fix = f"Read `.{'.'.join(right)}`." if right else f"Use what it has: {', '.join(has[:8])}."
        if missing in ((sets.input_field,), ("tool_name",)) and not agent.spec(entry.event).matches_tools:
            right, fix = None, "Put the hook on an event that is about a tool call."
        elif not right and (longer := longer_name(missing[-1], has)):
            fix = f"The nearest field is `.{'.'.join((*missing[:-1], longer))}`."
        elif not (right or has):
            fix = f"Read `.{missing[0]}` itself, which is text." if missing[1:] else "Do without it."
        name, blind = f"`.{'.'.join(longest[:2])}`", bool(right) and not useful
        cause = f"reads {name} from its input, which has nothing there for {owner} in {agent.title}"
        yield MissingInput(
            InputIssue.FIELD, cause, fix, read.file, read.line, name=name, blind=blind, remedy=None if right else "list"
        )


def _is_unused(line: str, everything: str) -> bool:
    """Whether the line gives a variable a value that cannot fail to be read, and no other line names the variable."""
    holder = re.match(r"\s*(\w+) = \w+\.get\(", line)
    name = holder and re.compile(rf"\b{holder[1]}\b")
    return bool(name and len(name.findall(everything)) == len(name.findall(line)))


def _is_second_try(read: FieldRead, texts: Sequence[ScriptText], good: Sequence[FieldRead]) -> bool:
    """Whether it fills a variable that a field which is there has left empty."""
    lines = next((each.text.split("\n") for each in texts if each.path == read.file), [])
    if not (test := _IF_EMPTY.search("\n".join(lines[max(read.line - 2, 0) : read.line]))):
        return False
    earlier = (lines[each.line - 1] for each in good if each.file == read.file and each.line < read.line)
    return any(re.search(rf"\b{test[1]} ?=(?!=)", each) for each in earlier)


def _is_in_dead_branch(read: FieldRead, texts: Sequence[ScriptText], payload: SentFields) -> bool:
    """In a branch for tools that the hook is not sent, beside one for a tool that it is."""
    branches = [
        each for source in texts if source.path == read.file for each in branches_for(source, payload.tool_field)
    ]
    is_live = {line: not set(names).isdisjoint(payload.tools) for names, line in branches}
    own = max((line for line in is_live if 0 <= read.line - line <= _BRANCH_LINES), default=None)
    return own is not None and not is_live[own] and any(is_live.values())


def _is_of_another_mode(agent: Agent, path: FieldPath, read: FieldRead, texts: Sequence[ScriptText]) -> bool:
    """A field of another event or tool, in a script whose arguments choose what it does."""
    sets, source = agent.closed_sets, next((each for each in texts[1:] if each.path == read.file), None)
    tables = {(): sets.payload_fields, (sets.input_field,): sets.tool_inputs, (sets.result_field,): sets.tool_results}
    if not source or not any(path[-1] in names for names in tables.get(path[:-1], {}).values()):
        return False
    return any(each[1] not in (*texts[0].text.split(), *_NO_MODES) for each in _modes(source))


def _modes(source: ScriptText) -> Iterator[re.Match[str]]:
    """Each option or word that a script looks for in its arguments."""
    first = r'"?\$\{?1\b' if source.shell else r"argv\[[12]\]"
    holders = "|".join((first, *(rf"\b{name}\b" for name in re.findall(rf"(\w+) ?= ?\S*{first}", source.text))))
    for pattern in _MODES:
        yield from re.finditer(pattern.replace("FIRST", f"(?:{holders})"), source.text)


def _is_of_another(agent: Agent, path: FieldPath, context: AgentContext) -> bool:
    others = (each for each in agents.every() if each is not agent and each.executables)
    return any(path[0] in each.sample_payload(next(iter(each.events)), None, context) for each in others if each.events)


def _objects_as_text(
    agent: Agent, reads: Sequence[FieldRead], payload: SentFields, text: str
) -> Iterator[MissingInput]:
    sets = agent.closed_sets
    for read in (each for each in reads if each.as_text and not payload.first_missing(each.path)):
        table = {sets.input_field: sets.tool_inputs, sets.result_field: sets.tool_results}.get(read.path[0], {})
        tools = [tool for tool in payload.tools if tool in text] or payload.tools
        if tools and all(map(table.get, tools)):
            name = f"`.{read.path[0]}`"
            cause, fix = f"takes {name} for text, and it is an object for {tools[0]}", "Read one of its keys."
            yield MissingInput(InputIssue.RESULT, cause, fix, read.file, read.line, name=name, blind=False)
            return


def _is_read(right: FieldPath, wrong: FieldPath, good: Collection[FieldRead], text: str) -> bool:
    """Whether the hook reads the right field too, so that the wrong one is a fallback or is for another agent."""
    is_named = len(right) > len(wrong) and all(
        re.search(rf"""[."']{key}\b""", text) for key in right
    )  # but not followed
    return is_named or any(read.path[: len(right)] == right for read in good)


def _parsed_again(
    agent: Agent, entry: HookEntry, context: AgentContext, texts: Sequence[ScriptText]
) -> Iterator[MissingInput]:
    """A field that is taken for JSON text, as other agents and older releases send it."""
    for source in texts:
        if not (found := _PARSED_AGAIN.search(source.text)) or _TESTS_TYPE.search(source.text):
            continue
        key, line = found[1] or found[2], source.line_at(found.start())
        if key in agent.payload_keys.tool_input and isinstance(
            agent.sample_payload(entry.event, None, context).get(key), dict
        ):
            cause, fix = f"parses `.{key}` as JSON text, and {agent.title} sends an object", "Read its fields directly."
            yield MissingInput(InputIssue.FIELD, cause, fix, source.path, line, name=key, blind=False)
