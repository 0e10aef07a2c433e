"""What an agent has: the complete lists that hooks and settings are checked against.

Whatever is left out is not known, and is not checked. Declare a list only if it is complete, since any name outside
it is reported. Events, tool names and what a reply does are declared on `Agent`: `events`, `tools` and `judge`.
"""

from collections.abc import Mapping
from dataclasses import field

from hookwhy.agents.common.reply import SPECIFIC
from hookwhy.util.classes import dataclass

Names = frozenset[str]
COMMON_REPLY_KEYS = f"continue stopReason suppressOutput systemMessage decision reason {SPECIFIC}"


def names(*groups: str) -> Names:
    """Each group is names with spaces between them."""
    return frozenset(name for group in groups for name in group.split())


def by_key(table: Mapping[str, str], common: str = "") -> dict[str, Names]:
    """Expand a table whose keys and values are both groups of names. A key may be in several rows."""
    expanded: dict[str, Names] = {}
    for keys, group in table.items():
        for key in keys.split():
            expanded[key] = expanded.get(key, names(common)) | names(group)
    return expanded


@dataclass(frozen=True)
class ClosedSets:
    payload_fields: Mapping[str, Names] = field(default_factory=dict)  # by event, including the optional ones
    # By command that is not a hook, such as a status line: the fields under each key, and at the top under "".
    command_fields: Mapping[str, Mapping[str, Names]] = field(default_factory=dict)
    argument_commands: Names = frozenset()  # such commands that get their input as the last argument, and no stdin
    input_field: str = "tool_input"
    tool_inputs: Mapping[str, Names] = field(default_factory=dict)  # by tool: the keys in `input_field`
    absolute_path: str | None = None  # the key in `input_field` whose path is always absolute
    transcript_message: str | None = None  # the key in a line of its transcript that holds the role and the content
    result_field: str = "tool_response"
    tool_results: Mapping[str, Names] = field(default_factory=dict)  # likewise; none for a result that is text
    object_fields: Mapping[str, Names] = field(default_factory=dict)  # by other field that is an object: its keys
    subagent_transcript: str | None = None  # the field with a subagent's transcript, beside that of its session
    reply_keys: Names | None = None  # at the top of a reply, on any event
    reads_stdout: Names = frozenset()  # events on which it uses plain stdout, though not as the model's context
    variables: Names | None = None  # those that it sets for every hook
    event_variables: Mapping[str, Names] = field(default_factory=dict)  # by event: further ones
    plugin_variables: Names = frozenset()  # further ones for a plugin's hooks
    settings_keys: Names | None = None  # at the top of a settings file
    group_keys: Names | None = None  # beside a matcher
    handler_keys: Mapping[str, Names] = field(default_factory=dict)  # by handler type
    unusable_types: Mapping[str, Names] = field(default_factory=dict)  # by event: handler types that it never runs
    needs_reply: Mapping[str, str] = field(default_factory=dict)  # by event: what fails unless a hook prints something
    plugin_tool_prefix: str | None = None  # of the tools of a plugin's own MCP server, with {plugin} and {server}
    plugin_subagents: str | None = None  # the file that defines one, with {name}; it is then called PLUGIN:NAME
    hookless_flags: Names = frozenset()  # with one of these, a nested agent may not load the same hooks


NOT_KNOWN = ClosedSets()
