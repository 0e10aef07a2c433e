"""Find replies that are built in a way that makes them invalid."""

import re
from collections.abc import Iterator

from hookwhy.agents.base import Agent
from hookwhy.agents.common.reply import SPECIFIC
from hookwhy.model.hooks import HookEntry, Kind
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.printing import RAW, literal, printed
from hookwhy.scripts.reading import ScriptText
from hookwhy.shell.expansion import expanded
from hookwhy.shell.syntax import Script, Word
from hookwhy.util.text import one_line

_PRINTS_JSON = r"(?:(?:log|write|print)\(\s*(?:JSON\.stringify|json\.dumps)|json\.dump(?=.*stdout))\(\s*%s\b"
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_PRINTS_OBJECT = re.compile(rf"""(?:print|console\.log)\(\s*\{{\s*["']?(?:decision|{SPECIFIC}|systemMessage)\b""")
_CHANGES_INPUT = re.compile(r"""\b(\w+)(?:\.tool_input\.\w+|\[["']tool_input["']\]\[["']\w+["']\]) *=[^=]""")


def printed_object(source: ScriptText) -> Iterator[Hazard]:
    if (found := _PRINTS_OBJECT.search(source.text)) and not re.search(r"(?:def|function|const) print\b", source.text):
        message, fix = "prints its reply as an object, not as JSON", "Use `json.dumps` or `JSON.stringify`."
        yield Hazard(HazardKind.LINES_IN_JSON, message, fix, source.path, source.line_at(found.start()))


def changed_input(agent: Agent, entry: HookEntry, source: ScriptText) -> Iterator[Hazard]:
    """A script that edits its payload and prints it back."""
    found = _CHANGES_INPUT.search(source.text)
    found = found if found and re.search(_PRINTS_JSON % found[1], source.text) else None
    if found and agent.spec(entry.event).kind is Kind.PRE_TOOL and not re.search("hookSpecific|updated", source.text):
        message = f"changes `tool_input` and prints its payload back, and {agent.title} runs the call as it was"
        fix = f'Print the new input under "{SPECIFIC}", as the reply that rewrites a call.'
        yield Hazard(HazardKind.CHANGED_INPUT, message, fix, source.path, source.line_at(found.start()))


def lines_in_json(script: Script, file: str | None) -> Iterator[Hazard]:
    """Find a reply that has a program's unescaped output inside a JSON string."""
    for command in (each for each in expanded(script) if not each.function and each.name != "jq"):
        if command.stdout and not command.stdout.endswith((".jsonl", ".json")):
            continue
        text = "".join(printed(command, RAW)[:1]).lstrip()
        is_in_string = any(RAW in each for each in _JSON_STRING.findall(text)) or f'"{RAW}' in text
        if re.match(r'\{\s*"', text) and is_in_string:
            words = filter(None, (*command.words, command.stdin))
            parts = (part for word in words for part in word.parts if RAW in literal(Word((part,)), RAW))
            name = next((one_line(part.text, 40) for part in parts), "a value")
            what = "record" if command.stdout else "reply"
            message = f"puts `{name}` into its {what} as it is, so a quote or a second line in it breaks the JSON"
            fix = "Build it with `jq -n --arg text \"…\" '{…: $text}'`."
            yield Hazard(HazardKind.LINES_IN_JSON, message, fix, file, command.line)
            return
