"""Parts of a matcher that can never match, and what to write instead.

Agents gain tools all the time, so a name that is merely unknown proves little. What counts is a name that is
evidently a slip for a real one, or text that no tool could be called.
"""

import os
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto

from hookwhy.agents.base import Agent
from hookwhy.agents.common.reply import plain_key
from hookwhy.agents.common.suggest import nearest_tool
from hookwhy.agents.declarations import EventSpec, ToolRole
from hookwhy.diagnose.grouping import HookIssue
from hookwhy.diagnose.rule import Rule
from hookwhy.diagnose.wording import command_line, hook_name, listed, quoted
from hookwhy.model.hooks import Finding, HookEntry, Kind, Severity
from hookwhy.model.issue import Issue
from hookwhy.util.classes import dataclass

DEAD_MATCHER = Rule(
    "dead-matcher",
    Severity.ERROR,
    "configuration",
    "A matcher can never match: wrong case, another agent's tool name, a path or a command. "
    "A warning where only one alternative cannot match, and a note where a name is merely unknown.",
)

SELECTS_ALL = Rule(
    "matches-everything",
    Severity.WARNING,
    "configuration",
    "A matcher that is meant to narrow selects everything: this event ignores matchers, an alternative is empty, "
    "or square brackets make a set of letters.",
)

_NAMES_ONLY = "List only tool names, as in `Edit|Write`, and test the input in the hook."
_EMPTY_ALTERNATIVE = re.compile(r"^\||\|\||[^\\]\|$")
_EXPRESSION = re.compile(r"""==|&&|["']|\btool_(?:input|name)\b""")
_GROUP = re.compile(r"(?:\^|\.\*)?\((?:\?:)?([^()]*)\)(?:\$|\.\*)?")
_WORD = re.compile(r"\^?([\w -]+)\$?")
_WITH_ARGUMENT = re.compile(r"(\w+)(?:\([^?|][^|]*\)|:.+)")
_PATH_OR_COMMAND = re.compile(r"(?:\*\*/)?\*\.\w+|.*\\\.\w+\$?|[\w.*/-]*\w/[\w.*/-]+|[a-z]+ [\w .*-]+")
_NOT_IN_A_NAME = re.compile(r"[ /;!&<>=@#~%`](?![*?])")
_GLOB = re.compile(r"(?:[\w-]++\*)++[\w-]*")
_MCP_SEPARATOR = re.compile(r"\^?mcp(__|_|:)(?=\w|\.[*+])")
_SERVER = re.compile(r"mcp__(?:(?!__)[\w-])+(?:__)?")
_OF_A_SUBAGENT = (Kind.SUBAGENT_START, Kind.SUBAGENT_STOP)
_CONDITION_SLIPS = (
    (r"[\w*]\|[\w*]|\{[\w.]+,", "lists alternatives, which a rule takes literally", "Write one handler for each."),
    (r"\(\^|\\[sbw]", "is a regular expression, and a rule has only `*`", "Write it as in `Bash(git push*)`."),
    (r"\w\(https?://", "is a URL, which a rule is not compared with", 'Remove "if", and test the URL in the hook.'),
    (r"^\s|^[\w-]+\s+\(|\)\s+$", "has a space outside its brackets", "Write it as in `Bash(git push*)`."),
    (r"^[^()]*\([^)]*$", "has no closing bracket", "Add `)` at its end."),
    (r"^(?!mcp__)[\w-]*\*", "has `*` in the tool's name", 'Name one tool, or remove "if" and use the matcher.'),
)


class MatcherIssue(Enum):
    EXPRESSION = auto()
    ONE_NAME = auto()  # a list or a pattern, where the agent compares one name
    INVALID = auto()
    SEPARATOR = auto()
    PATTERN = auto()
    INPUT = auto()  # a path or a command, where the agent compares a name, or the reverse
    MCP_NAME = auto()
    OTHER_NAME = auto()
    UNKNOWN_NAME = auto()  # probably wrong, but the agent may have gained the name


# The message of any other kind starts with the alternative that cannot match.
_UNQUOTED = (MatcherIssue.EXPRESSION, MatcherIssue.ONE_NAME, MatcherIssue.INVALID, MatcherIssue.SEPARATOR)


@dataclass(frozen=True, kw_only=True)
class DeadPart(Issue):
    """An issue in one alternative of a matcher."""

    text: str
    meant: str | None = None  # the name to write instead

    @property
    def certain(self) -> bool:
        return self.kind is not MatcherIssue.UNKNOWN_NAME


def matcher_findings(agent: Agent, entry: HookEntry, seen: Collection[str] = ()) -> Iterator[tuple[object, Finding]]:
    """Each with its cause. `seen` are subjects that were recorded, which are real whatever the agent declares."""
    yield from (issue.about(entry) for issue in (*_selects_all(agent, entry), *_dead_condition(agent, entry)))
    if not (dead := dead_parts(agent, entry, seen)):
        return
    is_alive = _may_name_a_server(entry, dead) or matches_anything(agent, entry, seen)
    for part in dead:
        severity = Severity.INFO if not part.certain else Severity.WARNING if is_alive else Severity.ERROR
        result = "does not run for it" if is_alive else "never runs"
        whole = quoted(entry.matcher or "")
        is_whole = part.text == entry.matcher and part.kind not in _UNQUOTED
        cause = f"The matcher {part.message}" if is_whole else f"In the matcher {whole}, {part.message}"
        message = f"{cause}, so {hook_name(command_line(entry))} {'' if part.certain else 'probably '}{result}."
        yield part.kind, DEAD_MATCHER.about_hook(entry, message, part.fix, severity)


def _selects_all(agent: Agent, entry: HookEntry) -> Iterator[HookIssue]:
    matcher, spec = (entry.matcher or "").strip(), agent.spec(entry.event)
    is_known = entry.event in agent.events and (agent.closed_sets.group_keys or spec.ignores_matcher)
    if not is_known or not re.search(r"\w", matcher):
        return
    if spec.subject_field is None or spec.ignores_matcher:
        if plain_key(matcher) not in (plain_key(entry.event), "all", "any", "always", "default"):
            message = f"runs on every {entry.event}: {agent.title} ignores the matcher {quoted(matcher)} there"
            yield HookIssue(
                SELECTS_ALL, message, "Remove the matcher, and test the payload in the hook.", cause="ignored"
            )
    elif _EMPTY_ALTERNATIVE.search(matcher) and agent.matches(matcher, "any name", entry.event):
        message = f"runs for everything: its matcher {quoted(matcher)} has an empty alternative beside a `|`"
        yield HookIssue(SELECTS_ALL, message, _NAMES_ONLY, cause="empty")
    elif re.fullmatch(r"\[[^]]*]", matcher) and (named := _names_in(matcher, _names(agent, entry))):
        message = f"runs for any name with one of the letters in its matcher, since {quoted(matcher)} is in brackets"
        yield HookIssue(SELECTS_ALL, message, f"Write `{'|'.join(named)}`.", cause="brackets")


def _dead_condition(agent: Agent, entry: HookEntry) -> Iterator[HookIssue]:
    rule = entry.options.get("if")
    if not (rule and isinstance(rule, str)) or entry.event not in agent.events:
        return
    tool, start = rule.partition("(")[0].strip(), f"never runs: its `if`, {quoted(rule)},"
    if not agent.spec(entry.event).matches_tools:
        yield HookIssue(DEAD_MATCHER, f"{start} is about a tool call, and {entry.event} is none", 'Remove "if".')
    elif re.search(r"\)\s*(?:\|\|?|&&|,|or)\s*\w+\(", rule) or not re.fullmatch(r"[\w*-]+", tool):
        yield HookIssue(
            DEAD_MATCHER,
            f"{start} is not one permission rule",
            "Write one handler for each `Tool(pattern)`.",
            cause="rules",
        )
    elif slip := next((each for each in _CONDITION_SLIPS if re.search(each[0], rule)), None):
        yield HookIssue(DEAD_MATCHER, f"{start} {slip[1]}", slip[2], Severity.WARNING, cause=slip[1])
    elif tool in agent.tools and not agent.matches(entry.matcher, tool, entry.event):
        message, fix = (
            f"{start} names a tool that its matcher leaves out",
            f"Add `{tool}` to the matcher, or correct the rule.",
        )
        if matches_anything(agent, entry):  # or the matcher is at fault, and is reported
            yield HookIssue(DEAD_MATCHER, message, fix, Severity.WARNING, cause="left out")
    elif (
        tool not in agent.tools
        and (meant := nearest_tool(tool, agent.tools))
        and not agent.matches(tool, meant, entry.event)
    ):
        yield HookIssue(DEAD_MATCHER, f"{start} names no tool of {agent.title}", f"Write `{meant}`.")


def matches_anything(agent: Agent, entry: HookEntry, seen: Collection[str] = ()) -> bool:
    return any(agent.matches(entry.matcher, name, entry.event) for name in (*_names(agent, entry), *seen))


def dead_parts(agent: Agent, entry: HookEntry, seen: Collection[str] = ()) -> list[DeadPart]:
    matcher, names = entry.matcher or "", _names(agent, entry)
    if agent.spec(entry.event).matches_input and matcher in (agent.shell_tool, "Bash"):
        cause = f"{quoted(matcher)} is a tool's name, and on {entry.event} {agent.title} matches the command"
        fix = "Remove the matcher, or write a pattern for commands, such as `curl|wget`."
        return [DeadPart(MatcherIssue.INPUT, cause, fix, text=matcher)]
    if subagents := list(_own_subagents(agent, entry)):
        return subagents
    if not names or not matcher or agent.matches(matcher, "any name", entry.event):
        return []
    names = (*names, *seen)
    matched = {name for name in names if agent.matches(matcher, name, entry.event)}
    if not matched and (whole := _dead_whole(agent, entry, names)):
        return [whole]
    if own := list(_own_servers(agent, entry)):
        return own
    inner = group[1] if (group := _GROUP.fullmatch(matcher)) else matcher
    if re.search(r"[()\[\]{}]", inner) and not all(
        _WITH_ARGUMENT.fullmatch(part) or _WORD.fullmatch(part) for part in inner.split("|")
    ):
        if matched or "mcp" in matcher or agent.matches(matcher, "mcp__a__b", entry.event):
            return []
        if re.search(r"\\\.\w|\w/", matcher) and agent.spec(entry.event).matches_tools:
            cause = f"{quoted(matcher)} describes a path, and a matcher sees only the tool's name"
            return [DeadPart(MatcherIssue.INPUT, cause, _NAMES_ONLY, text=matcher)]
        cause = f"{quoted(matcher)} fits no name that hookwhy knows in {agent.title}"
        return [DeadPart(MatcherIssue.UNKNOWN_NAME, cause, _NAMES_ONLY, text=matcher)]
    parts = (_dead_part(agent, entry, part, names, matched) for part in re.split("[|,]", inner) if part.strip())
    return [part for part in parts if part]


def _names(agent: Agent, entry: HookEntry) -> tuple[str, ...]:
    spec = agent.spec(entry.event)
    return spec.subjects or spec.usual_subjects or (agent.tools if spec.matches_tools else ())


def _names_in(text: str, names: Collection[str]) -> list[str]:
    return [word for word in re.findall(r"[\w-]+", text) if word in names]


def _own_servers(agent: Agent, entry: HookEntry) -> Iterator[DeadPart]:
    """A plugin's matcher that names one of its own servers as the plugin does, and not as the agent does."""
    form, matcher = agent.closed_sets.plugin_tool_prefix, entry.matcher or ""
    if not (form and entry.plugin and entry.plugin_root and "mcp__" in matcher):
        return
    for server in agent.plugin_servers(entry.plugin_root):
        prefix = re.sub(r"[^\w-]", "_", form.format(plugin=entry.plugin, server=server))
        if (found := re.search(rf"mcp__{re.escape(server)}__(\w*)", matcher)) and not agent.matches(
            matcher, f"{prefix}{found[1] or 'tool'}", entry.event
        ):
            cause = f"`mcp__{server}__` is not how {agent.title} names the tools of a plugin's own server"
            yield DeadPart(MatcherIssue.MCP_NAME, cause, f"Start it with `{prefix}`.", text=found[0])


def _own_subagents(agent: Agent, entry: HookEntry) -> Iterator[DeadPart]:
    """Likewise for one of its own subagents."""
    form, is_about_one = agent.closed_sets.plugin_subagents, agent.spec(entry.event).kind in _OF_A_SUBAGENT
    for name in re.findall(r"[\w-]+", entry.matcher or "") if form and is_about_one and entry.plugin else ():
        is_own = os.path.isfile(f"{entry.plugin_root}/{(form or '').format(name=name)}")
        if is_own and not agent.matches(entry.matcher, full := f"{entry.plugin}:{name}", entry.event):
            cause = f"`{name}` is not how {agent.title} names a plugin's own subagent"
            yield DeadPart(MatcherIssue.OTHER_NAME, cause, f"Write `{full}`.", text=name)


def _may_name_a_server(entry: HookEntry, dead: list[DeadPart]) -> bool:
    matcher = entry.matcher or ""
    return matcher.startswith(".*(") or matcher.count("mcp_") > sum("mcp_" in part.text for part in dead)


def _dead_whole(agent: Agent, entry: HookEntry, names: Collection[str]) -> DeadPart | None:
    matcher, title = entry.matcher or "", agent.title
    named = [name for part in re.split("[|,]", matcher) if (name := part.strip(" ^$()")) in names]
    if _EXPRESSION.search(matcher):
        cause = f"the text is an expression, and {title} reads it as a pattern for a name"
        return DeadPart(MatcherIssue.EXPRESSION, cause, _NAMES_ONLY, text=matcher)
    if (named or matcher in ("*", ".*")) and not agent.matches(
        f"{next(iter(names))}|x", next(iter(names)), entry.event
    ):
        fix = "Write one hook for each name." if named else "Leave the matcher out to match everything."
        return DeadPart(
            MatcherIssue.ONE_NAME, f"{title} compares the whole text with one name on {entry.event}", fix, text=matcher
        )
    is_path_or_call = _PATH_OR_COMMAND.fullmatch(matcher) or _WITH_ARGUMENT.fullmatch(matcher)
    if agent.matcher_rules and agent.matcher_rules.dialect(matcher) is None and not is_path_or_call:
        fix = "Write `.*` for any text, and put `\\` before a bracket that is meant literally."
        if matcher.startswith("(?i)"):
            meant = [nearest_tool(word, names) or word for word in matcher[4:].strip("^$()").split("|")]
            fix = f"Inline flags are not supported. Write `{'|'.join(meant)}`."
        return DeadPart(
            MatcherIssue.INVALID, f"the text is not a valid regular expression in {title}", fix, text=matcher
        )
    if len(named) > 1 or (named and named[0] != matcher.strip(" ^$()") and "," in matcher):
        cause = f"the spaces or commas count as part of a name in {title}"
        parts = [part.strip() for part in re.split("[|,]", matcher) if part.strip()]
        right = "|".join(named if len(named) == len(parts) else parts)
        return DeadPart(MatcherIssue.SEPARATOR, cause, f"Write `{right}`.", text=matcher)
    return None


def _dead_part(agent: Agent, entry: HookEntry, part: str, names: Collection[str], matched: set[str]) -> DeadPart | None:
    text, spec = part.strip(), agent.spec(entry.event)
    if text in names:
        if text in matched:
            return None
        cause = f"the space or comma beside `{text}` counts as part of the name"
        return DeadPart(MatcherIssue.SEPARATOR, cause, "Separate names by `|`.", text=part)
    if any(agent.matches(text, name, entry.event) for name in matched):
        return None
    server = text.rstrip("_")
    forms = (entry.matcher, f"{server}__.*") if _SERVER.fullmatch(text) else ()
    if [agent.matches(form, f"{server}__tool", entry.event) for form in forms] == [False, True]:
        return DeadPart(
            MatcherIssue.MCP_NAME,
            f"`{text}` is a server, and no tool has just that name",
            f"Write `{server}__.*`.",
            text=text,
        )
    if server == "mcp" and not agent.matches(entry.matcher, "mcp__server__tool", entry.event):
        cause = f"`{text}` is compared with the whole name, and no tool has just that name"
        return DeadPart(MatcherIssue.MCP_NAME, cause, "Write `mcp__.*`.", text=text)
    if _GLOB.fullmatch(text) and not agent.matches(entry.matcher, text.replace("*", "name"), entry.event):
        cause = f"{quoted(text)} is a regular expression, in which `*` only repeats the character before it"
        return DeadPart(MatcherIssue.PATTERN, cause, f"Write `{text.replace('*', '.*')}`.", text=text)
    if "mcp" in text.lower():
        return _other_spelling(agent, entry, text)
    if spec.matches_tools and (call := _WITH_ARGUMENT.fullmatch(text)) and (tool := nearest_tool(call[1], names)):
        cause = f"{quoted(text)} describes the tool's input, and a matcher sees only its name"
        return DeadPart(
            MatcherIssue.INPUT, cause, f"Write `{tool}`, and test the input in the hook.", text=text, meant=tool
        )
    if (foreign := _NOT_IN_A_NAME.search(text)) and (named := _names_in(text, names)):
        needed = "a space" if foreign[0] == " " else quoted(foreign[0])
        cause = f"{quoted(text)} fits only a name that has {needed}"
        right = f"^(?!{'$|'.join(named)}$)" if text.startswith("!") else "|".join(named)
        return DeadPart(MatcherIssue.PATTERN, cause, f"Write `{right}`.", text=text)
    word = _WORD.fullmatch(text)
    if word and (meant := nearest_tool(word[1], names) or _longer_subject(spec, word[1])):
        if meant in matched:
            return None  # a spare spelling, as in settings that several agents share
        cause = f"`{word[1]}` is not what {agent.title} calls `{meant}`"
        if meant.lower() == word[1].lower():
            cause = f"`{word[1]}` does not match `{meant}`, since case counts"
        return DeadPart(MatcherIssue.OTHER_NAME, cause, f"Write `{meant}`.", text=text, meant=meant)
    if plain_key(text) in ("all", "any", "always", "alltools"):
        return DeadPart(MatcherIssue.OTHER_NAME, f"`{text}` is read as a name", "Leave the matcher out.", text=text)
    if values := spec.subjects or spec.usual_subjects:
        cause = f"{quoted(text)} is not a {spec.subject_field} of {entry.event}"
        is_certain = (spec.subjects and not matched) or text in agent.tools
        kind = MatcherIssue.OTHER_NAME if is_certain else MatcherIssue.UNKNOWN_NAME
        return DeadPart(kind, cause, f"The values are {listed(list(values), 9)}.", text=text) if word else None
    if _PATH_OR_COMMAND.fullmatch(text):
        cause = f"{quoted(text)} looks like a file or a command, and a matcher sees only the tool's name"
        return DeadPart(MatcherIssue.INPUT, cause, "Match the tool, and test its input in the hook.", text=text)
    if word:
        fix = f"Check the name. Some that {agent.title} uses: {', '.join(_examples(agent))}."
        cause = f"`{word[1]}` is no tool that hookwhy knows in {agent.title}"
        return DeadPart(MatcherIssue.UNKNOWN_NAME, cause, fix, text=text)
    return None


def _longer_subject(spec: EventSpec, word: str) -> str | None:
    return next((name for name in spec.subjects or spec.usual_subjects if word in name.split("_")), None)


def _other_spelling(agent: Agent, entry: HookEntry, text: str) -> DeadPart | None:
    """An MCP tool that is named with another agent's separator."""
    form = agent.mcp_protocol.tool_name("server", "tool") if agent.mcp_protocol else ""
    written, right = _MCP_SEPARATOR.match(text), _MCP_SEPARATOR.match(form)
    if not (written and right) or re.search(rf"mcp{right[1]}(?!_)", entry.matcher or ""):
        return None
    meant = text.replace(written[1], right[1], 2)
    if agent.matches(text, re.sub(r"\.[*+]", "name", meant).strip("^$"), entry.event):
        return None
    cause = f"{quoted(text)} is not how {agent.title} names an MCP tool, which is `{form}`"
    is_whole = meant.count(right[1]) > 1 or "*" in meant
    return DeadPart(
        MatcherIssue.MCP_NAME, cause, f"Write `{meant if is_whole else f'{meant}{right[1]}.*'}`.", text=text
    )


def _examples(agent: Agent) -> list[str]:
    roles = (ToolRole.SHELL, ToolRole.EDIT, ToolRole.WRITE, ToolRole.READ)
    return list(dict.fromkeys(name for role in roles for name in agent.tool_roles.get(role, ())[:1]))
