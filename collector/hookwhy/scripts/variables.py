"""Variables that a hook expects from its agent, and that the agent does not set.

A user may set any variable, so a name counts only if it evidently stands for the event or for the agent's folders.
"""

import re
from collections.abc import Iterator, Sequence

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.suggest import variable_prefix
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.reading import ScriptText, joined
from hookwhy.scripts.sent_fields import SentFields
from hookwhy.util.classes import dataclass

_READ_IN_CODE = re.compile(
    r"""(?:environ(?:\.get\(|\[)|getenv\(|env(?:\.get\(|[.\[])|ENV\[|printenv |\$env:)\s*["']?([A-Z][A-Z_]\w*)"""
)
_SOURCING = (".", "source", "eval")
_NOUNSET = re.compile(r"^set (?:-[a-z]*u|-o nounset)", re.MULTILINE)
_MAY_BE_UNSET = re.compile(
    r'\[ -[nz] "\$\{?([A-Z][A-Z_]+)\}?"|\$\{?((?:ITERM|KITTY|WEZTERM|TMUX|ZELLIJ)_\w+)', re.MULTILINE
)
# A variable that is named with only these words stands for a part of the event, not for a user's option.
_EVENT_WORDS = """TOOL USE INPUT OUTPUT RESULT RESPONSE NAME ARGS ARG PARAMS COMMAND BASH FILE FILES FILEPATH PATH PATHS
    USER PROMPT MESSAGE SESSION ID HOOK EVENT TYPE NOTIFICATION TRANSCRIPT CONTENT EXIT CODE EDITED CHANGED MODIFIED
    SUBAGENT AGENT STOP REASON ACTIVE CWD WORKING DIRECTORY JSON DATA PAYLOAD ARGUMENTS TOKENS COST DURATION
    TASK DESCRIPTION CONVERSATION LAST CURRENT TARGET STATUS ERROR TEXT SUMMARY""".split()
_THE_SUBJECT = re.compile("(?:(?:EDITED|CHANGED|MODIFIED)_FILES?|FILE_?PATHS?|USER_PROMPT)")  # even in a script
_FOLDER = re.compile("(?:CODE_)?(?:PROJECT|PLUGIN|WORKSPACE|WORKING|REPO)_(?:DIR|ROOT|PATH)")


@dataclass(frozen=True)
class UnsetVariable:
    name: str
    fix: str
    file: str | None
    line: int
    blind: bool = False  # the hook has no other input
    remedy: str | None = None  # the same for those whose fixes differ only in an example


def unset_variables(
    agent: Agent,
    entries: Sequence[HookEntry],
    context: AgentContext,
    texts: Sequence[ScriptText],
    sent: SentFields,
    has_stdin: bool,
) -> Iterator[UnsetVariable]:
    """`entries` are the hook and those that share its script."""
    sets, everything = agent.closed_sets, joined(texts)
    given = {*context.env, *(sets.variables or ())}
    given |= sets.plugin_variables if any(entry.plugin_root for entry in entries) else set()
    given |= {name for entry in entries for name in sets.event_variables.get(entry.event, ())}
    for source, name in _reads(texts):
        # What a script assigns is not there for the command that starts it. `X=${X:-…}` only gives a default.
        assignment = rf"""\b{name}=(?!"?\$\{{?{name}\b)|\b(?:read|for)\b.* {name}\b|{name}["']\] *=[^=]"""
        use = re.search(rf"""[${{"'.]{name}\b""", source.text)
        is_field = "_" in name and name.lower() in sent.levels.get((), ()) and not has_stdin and len(texts) <= 2
        is_in_order = source.shell and not source.shell.functions  # so a later assignment does not count
        before = (
            everything[: everything.find(source.text) + use.start()] if is_field and use and is_in_order else everything
        )
        if name in given or re.search(assignment, before if source.path else source.text):
            continue
        stem = re.sub(f"^{variable_prefix()}", "", name)
        commands = source.shell.commands if source.shell else ()  # a library's are on the line that sources it
        lines = (each.line for each in commands if any(name in w.text for w in (*each.words, *each.values.values())))
        where = source.path, min([source.line_at(use.end() if use else 0), *lines])
        is_optional = re.search(rf"""{name}(?::?[-+]|["'], )|-[nzd] "?\$\{{?{name}\b""", source.text)
        if is_optional and has_stdin and any(name in (each.closed_sets.variables or ()) for each in agents.every()):
            continue  # it asks which agent this is
        if events := [event for event, names in sets.event_variables.items() if name in names]:
            yield UnsetVariable(name, f"Do that on {events[0]}, where it is set.", *where)
        elif stem != name and stem == "ENV_FILE" and sets.variables is not None and not is_optional:
            yield UnsetVariable(name, "Set the variables before the agent starts.", *where)
        elif stem != name and _FOLDER.fullmatch(stem):
            fix = _folder_fix(agent, entries[0], name, source)
            if fix and sets.variables is not None and source.shell and not is_optional:
                yield UnsetVariable(name, fix, *where)
        elif is_field or _is_about_the_event(agent, name, stem, has_stdin, source):
            words = stem.lower().split("_")
            field = next(filter(None, (sent.nearest(("".join(words[n:]),)) for n in range(len(words)))), None)
            if has_stdin and (field is None or stem == "TOOL_INPUT" or field[-1] in everything.replace(name, "")):
                continue
            if field and field[-1] == sets.input_field and "command" in sent.likely.get(field, ()):
                field = (*field, "command")
            fix = "Read the JSON on stdin" + (f", as in `jq -r .{'.'.join(field)}`." if field else ".")
            blind = not has_stdin and (not is_optional or "TOOL" in name) and "SESSION" not in name
            yield UnsetVariable(name, fix, *where, blind, "stdin")


def export_fix(agent: Agent, entry: HookEntry | None, name: str) -> str | None:
    """How a script gets its plugin's folder, where the agent only puts that into the command's text."""
    own = agent.plugin_variable
    if not (own and entry and entry.plugin_root) or own in agent.closed_sets.plugin_variables or "PROJECT" in name:
        return None
    return f'Start the command with `export {name}="${{{own}}}";`.'


def _folder_fix(agent: Agent, entry: HookEntry, name: str, source: ScriptText) -> str | None:
    """None where the command's text gives the name its value."""
    right = agent.plugin_variable if "PLUGIN" in name and entry.plugin_root else agent.project_variable
    if not ("PLUGIN" in name and (export := export_fix(agent, entry, name))):
        return f"Use ${right or '(git rev-parse --show-toplevel)'}."
    if source.path:
        return None if f"{name}=" in entry.command else export
    return None if name == right and f"${{{name}}}" in source.text else f"Write `${{{right}}}`."


def unset_under_nounset(agent: Agent, source: ScriptText, command: str) -> Iterator[tuple[str, int]]:
    """A variable with no default that the script expects may be unset, or that only some terminals set."""
    shell, strict = source.shell, _NOUNSET.search(source.text)
    if not (shell and strict) or re.search(r"set \+\w*[uo]", source.text):
        return
    if any(each.name in _SOURCING for each in shell.commands):
        return
    for found in _MAY_BE_UNSET.finditer(source.text, strict.end()):
        name = found[1] or found[2]
        is_given = name in ("HOME", "PATH", "PWD", "USER") or re.match(rf"BASH|{variable_prefix()}", name)
        is_set = re.search(rf"(?<![\w${{]){name}\b|\{{{name}[^}}\w#%]", f"{source.text} {command}")
        # A terminal's variable under a condition may follow a test of which terminal it is.
        always = (word for each in shell.commands if each.at_top for word in (*each.words, *each.values.values()))
        is_read = name in shell.variables if found[1] else any(name in word.text for word in always)
        if is_read and not (is_given or is_set or name in (agent.closed_sets.variables or ())):
            yield name, source.line_at(found.end())
            return


def _is_about_the_event(agent: Agent, name: str, stem: str, has_stdin: bool, source: ScriptText) -> bool:
    is_setting = (
        stem.startswith("CODE_")
        or stem.endswith(("_DATA", "_ACTIVE", "SESSION_FILE"))
        or stem in ("PATH", "AGENT", "USER")
    )
    is_event = not is_setting and all(word in _EVENT_WORDS for word in stem.upper().split("_"))
    if stem == name:
        return not has_stdin and (
            name.startswith("TOOL_")
            or (is_event and (name.startswith("HOOK_") or not source.path or bool(_THE_SUBJECT.fullmatch(name))))
        )
    return stem.startswith("TOOL_") or (is_event and agent.closed_sets.variables is not None)


def _reads(texts: Sequence[ScriptText]) -> Iterator[tuple[ScriptText, str]]:
    """A shell text that sources another may get any name from it but the agent's."""
    for source in texts:
        found = set(_READ_IN_CODE.findall(source.text))
        found.update(
            *(re.findall(r"[A-Z][A-Z_]+", each) for each in re.findall(r"\{(.*)\} = process\.env", source.text))
        )
        if (shell := source.shell) and shell.understood:
            found |= shell.variables | shell.defaulted
            if any(command.name in _SOURCING for command in shell.commands):
                found = {name for name in found if re.match(variable_prefix(), name)}
        yield from ((source, name) for name in sorted(found) if name.isidentifier())
