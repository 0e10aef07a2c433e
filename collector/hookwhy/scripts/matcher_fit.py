"""A script that is written for other tools or values than its matcher selects."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.suggest import nearest_tool
from hookwhy.agents.declarations import ToolRole
from hookwhy.model.hooks import AgentContext, HookEntry, Kind
from hookwhy.scripts.compared_names import branches_for, compared_names
from hookwhy.scripts.flow.values import FieldRead
from hookwhy.scripts.missing_input import InputIssue, MissingInput
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.sent_fields import SentFields

_WRITTEN_TEXT = {"content": "new_string", "new_string": "content"}
_EVERY_VALUE = r"\b(?:ti|\w*inp\w*|args)\.(?:items|values)\(|Object\.(?:values|entries)\(\S*[iI]nput|\.\. ?\| ?strings"


def half_of_the_writes(
    agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], reads: Sequence[FieldRead], payload: SentFields
) -> Iterator[MissingInput]:
    """A guard for new files and for edits, which looks at the text of only one kind."""
    sets, everything = agent.closed_sets, joined(texts)
    if agent.spec(entry.event).kind is not Kind.PRE_TOOL or "tool_name" in everything:
        return
    for read in (each for each in reads if each.path[0] == sets.input_field and each.path[-1] in _WRITTEN_TEXT):
        other = _WRITTEN_TEXT[read.path[-1]]
        missed = [
            tool for tool in payload.tools if tool in (entry.matcher or "") and other in sets.tool_inputs.get(tool, ())
        ]
        if missed and not re.search(rf"""[."']{other}\b|{_EVERY_VALUE}""", everything):
            name = f"`.{'.'.join(read.path)}`"
            cause, fix = f"reads {name} alone, so it never sees the text of {missed[0]}", f"Read `{other}` too."
            yield MissingInput(InputIssue.WRITTEN_TEXT, cause, fix, read.file, read.line, name=name, blind=False)
            return


def unchecked_tool(
    agent: Agent, entry: HookEntry, texts: Sequence[ScriptText], reads: Sequence[FieldRead], payload: SentFields
) -> Iterator[MissingInput]:
    """A guard whose matcher names the shell beside other tools, and that reads only what those have."""
    sets, shell = agent.closed_sets, agent.shell_tool or ""
    keys = [each for each in reads if each.path[0] == sets.input_field and each.path[1:]]
    is_named = shell in (entry.matcher or "").split("|") and agent.spec(entry.event).kind is Kind.PRE_TOOL
    is_suspect = is_named and keys and shell in sets.tool_inputs
    is_suspect = is_suspect and not any(
        payload.first_missing(each.path) or each.path[1] in sets.tool_inputs[shell] for each in keys
    )
    if is_suspect and (
        not re.search(
            r"""[."']command\b|\bcommand\b *[,}]|tool_input\W*$|"""
            r"""(?:dumps|stringify|str)\(\w*[iI]nput|\b(\w+)="?\$\(cat\)(?s:.*)\$\1"? *\| *grep""",
            joined(texts),
            re.MULTILINE,
        )
    ):
        name = f"`.{'.'.join(keys[0].path)}`"
        cause, fix = (
            f"is run for {shell} too and reads {name} alone, so it passes every command",
            "Read `command` too.",
        )
        yield MissingInput(InputIssue.TOOL, cause, fix, keys[0].file, keys[0].line, name=name, blind=False)


def tool_names(
    agent: Agent, entry: HookEntry, context: AgentContext, source: ScriptText, payload: SentFields
) -> Iterator[MissingInput]:
    """A script that acts only for tools that it is never run for, or a guard with a branch for one."""
    is_guard = agent.spec(entry.event).kind is Kind.PRE_TOOL and re.search(r"exit[ (]2|deny|block", source.text)
    for group, line in branches_for(source) if is_guard and payload.tools and len(entry.matcher or "") > 2 else ():
        main = {name for role in ToolRole for name in agent.tool_roles.get(role, ())[:1]}.intersection(group)
        if main and not set(group) & set(payload.tools):
            cause, fix = (
                f"has a branch for `{min(main)}`, which its matcher leaves out",
                f"Add `{min(main)}` to the matcher.",
            )
            yield MissingInput(InputIssue.TOOL, cause, fix, source.path, line, name=min(main), blind=False)
            return
    if not payload.tools or not (compared := compared_names(source, payload.tool_field)):
        return
    names, line = compared
    # A payload may call a tool by another name than the agent's own.
    sent = [agent.sample_payload(entry.event, tool, context).get(payload.tool_field, tool) for tool in payload.tools]
    covered = {tool for tool in sent for name in names if fnmatchcase(tool, name) or "mcp" in name}
    for group, at in (
        branches_for(source, payload.tool_field) if covered and is_guard else ()
    ):  # one branch beside live ones
        meant = {nearest_tool(name, sent) for name in group} - {None}
        if meant and meant.isdisjoint(covered) and not any(name in agent.tools for name in group):
            names, line, covered = sorted(group, key=lambda name: not nearest_tool(name, sent)), at, set()
            break
    if not covered and any(nearest_tool(name, agent.tools) for name in names):
        cause = f"looks for the tool `{names[0]}`, and is sent no tool of that name in {agent.title}"
        right = nearest_tool(names[0], sent)
        fix = (
            f"Compare with `{right}`."
            if right
            else f"Its matcher selects {', '.join(payload.tools[:4])}: correct one of the two."
        )
        yield MissingInput(InputIssue.TOOL, cause, fix, source.path, line, name=names[0], blind=False)


def compared_values(
    agent: Agent, entries: Sequence[HookEntry], source: ScriptText, reads: Sequence[FieldRead]
) -> Iterator[MissingInput]:
    """A script that compares a field with a closed set of values only with others."""
    specs = [agent.spec(entry.event) for entry in entries]
    sets = {"hook_event_name": [*(entry.event for entry in entries), *(e for a in agents.every() for e in a.events)]}
    if (subject := specs[0].subject_field) and all(spec.subjects for spec in specs if spec.subject_field == subject):
        sets[subject] = [value for spec in specs for value in spec.subjects]
        left_out = {
            value for value in sets[subject] if not any(agent.matches(e.matcher, value, e.event) for e in entries)
        }
        for group, line in [each for each in branches_for(source, subject) if each[0] and left_out.issuperset(each[0])][
            :1
        ]:
            cause, fix = (
                f"has a branch for `{group[0]}`, which its matcher leaves out",
                f"Add `{group[0]}` to the matcher.",
            )
            yield MissingInput(InputIssue.VALUE, cause, fix, source.path, line, name=group[0], blind=False)
    for field, values in sets.items():
        compared = compared_names(source, field) if any(read.path == (field,) for read in reads) else None
        if compared and not any(fnmatchcase(value, name) for name in compared[0] for value in (*values, "null")):
            name, right = compared[0][0], specs[0].subjects if field == subject else [entries[0].event]
            cause = f"compares `.{field}` with `{name}`, which it never is in {agent.title}"
            fix = f"Compare with what it can be: {', '.join(right)}."
            yield MissingInput(InputIssue.VALUE, cause, fix, source.path, compared[1], name=name, blind=False)
