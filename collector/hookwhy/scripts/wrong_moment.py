"""A hook that looks for something at a moment when it cannot be there."""

import re
from collections.abc import Iterator, Sequence

from hookwhy.agents.base import Agent
from hookwhy.agents.declarations import ToolRole
from hookwhy.model.hooks import HookEntry, Kind
from hookwhy.scripts.flow.values import FieldRead
from hookwhy.scripts.missing_input import InputIssue, MissingInput
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.shell.syntax import Command

_SECRET = re.compile(r"(?i)api.?key|secret|password|AKIA|\bsk-|ghp_|PRIVATE KEY")
_THE_FILE = re.compile(r"(?i)\$\{?(?:f|(?:\w+_)?file(?:_?path)?|path)\}?")
_READS_NEW_TEXT = re.compile(r"content|new_?str|file_text|tool_?(?:input|Args)(?![\w.\"'\]]|\W{0,8}(?:file|path))")
_MEANS_OLD_TEXT = re.compile(r"(?i)\b(?:for \w+ in|while|git) |overwrit|existing|already")  # or that of other files
_OUTCOMES = ("resultType", "result_type")
_FAILED = re.compile(r"""(?:==? ?["']?|^\s*["']?)(?:failure|denied)["')]""", re.MULTILINE)

_LEAVES_AFTER_FAILURE = re.compile(
    r"""(?:failure|denied|is_?[eE]rror)[\s"')\]:;{&]*(?:then\s+)?(?:\w+\.)?(?:exit[ (]0|return\s*(?:0|None)?[;\n])"""
)


def unwritten_text(agent: Agent, entry: HookEntry, texts: Sequence[ScriptText]) -> Iterator[MissingInput]:
    """A guard for new files that searches the file on disk for secrets, and never looks at the text in its payload."""
    writes, reads = (
        any(agent.matches(entry.matcher, tool, entry.event) for tool in agent.tool_roles.get(role, ()))
        for role in (ToolRole.WRITE, ToolRole.READ)
    )
    if (
        agent.spec(entry.event).kind is not Kind.PRE_TOOL
        or reads
        or not writes
        or _READS_NEW_TEXT.search(joined(texts))
    ):
        return
    for source in (each for each in texts if each.shell and not _MEANS_OLD_TEXT.search(each.text)):
        if search := next(filter(_searches_file, source.shell.commands if source.shell else ()), None):
            cause = f"searches the file on disk, and {entry.event} comes before the new text is written there"
            fix = "Search the text in the tool's input."
            yield MissingInput(InputIssue.WRITTEN_TEXT, cause, fix, source.path, search.line, name="text", blind=False)


def _searches_file(command: Command) -> bool:
    is_search = command.name in ("grep", "egrep", "rg") and not command.function
    return bool(is_search and _THE_FILE.fullmatch(command.texts[-1]) and _SECRET.search(" ".join(command.texts[:-1])))


def unseen_failure(
    agent: Agent, entries: Sequence[HookEntry], texts: Sequence[ScriptText], reads: Sequence[FieldRead]
) -> Iterator[MissingInput]:
    """A hook that asks whether the call failed, where failed calls have an event of their own."""
    other = next((name for name, spec in agent.events.items() if spec.failure), None)
    specs, code = [agent.spec(each.event) for each in entries], joined(texts)
    if not other or specs[0].kind is not Kind.POST_TOOL or any(each.failure for each in specs):
        return
    keys = ("is_error", "isError", *(_OUTCOMES if _FAILED.search(code) else ()))
    read = next((each for each in reads if each.path[1:] and each.path[1] in keys and not each.is_shared), None)
    if read and other.lower() not in code.lower() and not _LEAVES_AFTER_FAILURE.search(code):
        cause = f"looks for failed calls, and {entries[0].event} comes only after one that succeeded"
        fix = f"Add a hook on {other}, and read `.error` there."
        yield MissingInput(InputIssue.VALUE, cause, fix, read.file, read.line, name=read.path[-1], blind=False)
