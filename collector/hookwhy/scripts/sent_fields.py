"""The payload fields that a hook can be sent, and the right name for one that it cannot."""

from collections.abc import Sequence
from difflib import get_close_matches

from hookwhy.agents.base import Agent
from hookwhy.agents.common.closed_sets import Names
from hookwhy.agents.common.reply import plain_key
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.flow.values import FieldPath

ANY_MCP_TOOL = "mcp__a__b"
_STATUS = ("exitcode", "returncode")
_MAIN = ("command", "file_path", "user_prompt")
_MEANS = {  # what people write, as a plain key, and the fields that they mean
    "tool_input": "input params parameters args arguments toolargs toolparams",
    "tool_response": "output result response tooloutput toolresult",
    "toolArgs": "toolinput input args arguments",
    "toolResult": "toolresponse tooloutput result output",
    "tool_name": "tool",
    "file_path": "path file filename filepaths files editedfile",
    "path": "filepath file filename",
    "file_text": "content",
    "command": "cmd bashcommand",
    "prompt": "userprompt message usermessage userinput",
    "hook_event_name": "event eventname hookevent hooktype eventtype",
    "stdout": "output",
    "content": "contents",
    "new_string": "newstr newtext newcontent",
    "agent_type": "agentname subagenttype subagentname",
    "last_assistant_message": "response assistantmessage",
    "cwd": "workingdirectory projectdir",
    "message": "notification",
    "reason": "exitreason",
    "agent_id": "subagentid",
    "total_cost_usd": "totalcost costusd",
    "display_name": "modelname",
    "transcript_path": "transcript messages conversation",
}


def selects_mcp(agent: Agent, entry: HookEntry) -> bool:
    is_selected = "mcp" in (entry.matcher or "") or agent.matches(entry.matcher, ANY_MCP_TOOL, entry.event)
    return is_selected and agent.spec(entry.event).matches_tools


def always_sent(agent: Agent, entry: HookEntry) -> Names:
    """The main keys that are in the input of every tool which the hook's matcher names."""
    inputs = agent.closed_sets.tool_inputs
    known = [inputs.get(tool, frozenset()) for tool in (entry.matcher or "").split("|") if tool in agent.tools]
    return frozenset(_MAIN).intersection(*known) if known and not selects_mcp(agent, entry) else frozenset()


def longer_name(key: str, names: Sequence[str]) -> str | None:
    """The only name that is `key` with words added before its last, as `display_name` is for `name`."""
    words = key.split("_")
    longer = [name for name in names if name.endswith(f"_{words[-1]}") and set(words) < set(name.split("_"))]
    return longer[0] if len(longer) == 1 else None


class SentFields:
    """The fields that some hooks can be sent. Where a level is not in `levels`, its fields are not known."""

    def __init__(
        self, agent: Agent, entries: Sequence[HookEntry], read: set[FieldPath], context: AgentContext, code: str = ""
    ) -> None:
        sets, events = agent.closed_sets, {entry.event for entry in entries}
        if ("hook_event_name",) in read:  # it may have a branch for any event, even one whose fields are not known
            events = {*sets.payload_fields, *(event for event in agent.events if sets.payload_fields and event in code)}
        self.levels: dict[FieldPath, Names] = {}
        self.result = sets.result_field
        self.of_own_tools: dict[FieldPath, Names] = {}  # where MCP tools come too, and the hook is not written for them
        self.common = frozenset.intersection(*sets.payload_fields.values()) if sets.payload_fields else frozenset()
        if events and events <= sets.payload_fields.keys():
            self.levels[()] = frozenset().union(*(sets.payload_fields[event] for event in events))
        calls = [entry for entry in entries if agent.spec(entry.event).matches_tools]
        self.tools = [tool for tool in agent.tools if any(agent.matches(e.matcher, tool, e.event) for e in calls)]
        is_open = any(selects_mcp(agent, entry) for entry in calls)
        own = (sets.payload_fields[entry.event] for entry in entries if entry.event in sets.payload_fields)
        self.likely: dict[FieldPath, Names] = {(): frozenset().union(*own)} if self.levels else {}
        self.tool_field = "toolName" if "toolName" in self.likely.get((), ()) else "tool_name"
        inputs = dict.fromkeys((sets.input_field, *agent.payload_keys.tool_input), sets.tool_inputs)
        for key, table in (inputs | {sets.result_field: sets.tool_results}).items():
            known = [table[tool] for tool in self.tools if tool in table]
            if known and key in self.levels.get((), ()):
                self.likely[key,] = frozenset().union(*known)
                if not is_open and len(known) == len(self.tools):
                    branches = (self.tool_field,) in read and key in inputs
                    self.levels[key,] = self.likely[key,].union(*table.values() if branches else ())
                elif key in inputs and "mcp" not in " ".join((code, *(e.matcher or "" for e in calls))).lower():
                    self.of_own_tools[key,] = frozenset().union(*table.values())
        for key in sets.object_fields.keys() & self.likely.get((), ()):
            self.levels[key,] = self.likely[key,] = sets.object_fields[key]
        if levels := sets.command_fields.get(entries[0].event):
            self.levels = self.likely = {(key,) if key else (): names for key, names in levels.items()}
            self.common = frozenset()
        elif not sets.payload_fields and (calls or len(events) < 2):  # its sample shows where the main fields are
            sample = agent.sample_payload((calls or entries)[0].event, agent.shell_tool, context)
            self.likely = {(key,): frozenset(value) for key, value in sample.items() if isinstance(value, dict)}
            self.likely[()] = frozenset(sample)

    def locate(self, key: str) -> FieldPath:
        """The path of a key that is searched for at any level. Empty where it may be in a part that is not known."""
        if found := next(((*level, key) for level, names in self.likely.items() if key in names), None):
            return found
        if found := next(((*level, key) for level in self.of_own_tools if self.first_missing((*level, key))), None):
            return found
        is_known = () in self.levels and (not self.tools or len(self.levels) > 1)
        if is_known and plain_key(key) in _STATUS and (self.result,) in self.levels:
            return self.result, key
        return (key,) if is_known and self.nearest((key,)) else ()

    def first_missing(self, path: FieldPath) -> FieldPath | None:
        for depth, key in enumerate(path[:2]):
            if key not in self.levels.get(path[:depth], (key,)):
                return path[: depth + 1]
        if path[0] == self.result and path[:1] in self.likely and plain_key("".join(path[1:2])) in _STATUS:
            return path[:2]  # it is meant for the shell, even where the matcher selects other tools too
        if path[1:] and path[1] not in self.of_own_tools.get(path[:1], path):
            return path[:2] if (self.nearest(path[:2], likeness=1) or ())[:-1] == path[:1] else None
        # Without closed sets, all that can be told is that a main field is somewhere else.
        is_elsewhere = not self.levels and path[-1] in _MAIN and self.nearest(path) not in (None, path)
        return path if is_elsewhere else None

    def nearest(self, path: FieldPath, likeness: float = 0.85) -> FieldPath | None:
        """The field that `path` stands for: the same name in another place, another spelling, or a synonym."""
        order = sorted(self.likely, key=lambda level: level != path[:-1])
        fields = [(*level, name) for level in order for name in sorted(self.likely[level])]
        fields = [each for each in fields if each != path[:-1] and not each[-1].startswith("-")]
        for word in map(plain_key, reversed(path[-2:])):
            meant = [plain_key(name) for name, others in _MEANS.items() if word in others.split()]
            close = get_close_matches(word, [plain_key(each[-1]) for each in fields], 1, likeness)
            for wanted in (word, *meant, *close):
                if found := next((each for each in fields if plain_key(each[-1]) == wanted), None):
                    return found
        return None
