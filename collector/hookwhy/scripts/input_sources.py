"""Whether a hook reads stdin, and the other places where it may look for its input."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from hookwhy.agents.base import Agent
from hookwhy.model.hooks import AgentContext, HookEntry, Kind
from hookwhy.scripts.missing_input import InputIssue, MissingInput
from hookwhy.scripts.reading import ScriptText, inline_code, program_words, script_index
from hookwhy.scripts.sources import sources
from hookwhy.shell.syntax import PIPE, Command

_CODE_READS_STDIN = re.compile(r"stdin|Stdin|STDIN|readFileSync\(0|fileinput|\binput\(")
_FROM_ARGUMENT = re.compile(
    r"^[ \t]*(?:const |let )?(?:f|target|\w*(?:file|path|command|cmd|input|prompt|tool)\w*) *= *(?:Path\()?"
    r"""(?:"?\$(?:1|\{1(?::-(?:unknown|none|\$[A-Z_]+)?)?\})"?$|sys\.argv\[1[\]:]|process\.argv(?:\[2\]|\.slice\(2\)))"""
    r"|^[ \t]*if len\(sys\.argv\) (?:<|!=) 2:\n(?:.*\n){0,2}\s*(?:sys\.exit|return)"
    r"""|^const \[, ?,.*\] = process\.argv|^for \w+ in "\$@"; do"""
    r"""|^\w+=\$\((?:echo|printf \S+) "\$1" *\| *jq\b"""
    r"|(?:JSON\.parse|json\.loads)\((?:process\.argv\[2\]|sys\.argv\[1\])",
    re.IGNORECASE | re.MULTILINE,
)
_READS_ALL = re.compile(r"load\(sys\.stdin\)|sys\.stdin\.read\(|readFileSync\(0|process\.stdin\.on|\$\(cat\)")
_INTERPRETER = re.compile(r"python[\d.]*|node|(?:ba)?sh")
_GIVES_ARGUMENTS = re.compile(r"\bset --|sh -\w*c\b")
_TEMPLATE = re.compile(
    r"\{\{ *(?:tool|file|input|command|prompt)[\w.]* *\}\}|\$\{(?:tool|input)\w*\.[\w.]+\}|(?<= )\{file\w*\}(?= |$)"
)


def takes_stdin(command: Command) -> bool:
    if command.source or command.redirected or not (words := [word.text for word in program_words(command)]):
        return False
    operands = [word for word in words[1:] if not word.startswith("-") and word != "/dev/stdin"]
    if words[0] == "jq":
        return len(operands) <= 1 and not any(re.match(r"-[a-zA-Z]*n|--null", word) for word in words)
    return words[0] == "read" or (words[0], len(operands)) in (("cat", 0), ("grep", 1), ("tee", 1))


def reads_input(agent: Agent, entry: HookEntry, context: AgentContext) -> bool:
    return reads_stdin(sources(agent, entry, context))


def reads_terminal(agent: Agent, entry: HookEntry, context: AgentContext) -> bool:
    pattern = re.compile(r"""<\s*/dev/tty\b|open\(["']/dev/tty["']\s*(?:\)|,\s*["']r)""")
    return any(pattern.search(source.text) for source in sources(agent, entry, context))


def reads_stdin(texts: Sequence[ScriptText]) -> bool:
    return any(map(_takes_stdin, texts))


def _takes_stdin(source: ScriptText) -> bool:
    """In shell, code that is given something else through a pipe does not count."""
    if not (source.shell and source.shell.understood):
        return bool(_CODE_READS_STDIN.search(source.text))
    given = (each for each in source.shell.commands if not (each.source and each.source.name in ("echo", "printf")))
    return (
        any(
            takes_stdin(each) or _CODE_READS_STDIN.search(" ".join((*each.texts, *each.targets, _document(each))))
            for each in given
        )
        or "/dev/stdin" in source.text
    )


def _document(command: Command) -> str:
    return command.stdin.text if command.stdin else ""


def other_ways(agent: Agent, entry: HookEntry, texts: Sequence[ScriptText]) -> Iterator[MissingInput]:
    """Input that is looked for in an argument, in a template, or in a stdin that something else has used."""
    if agent.spec(entry.event).kind not in (Kind.PRE_TOOL, Kind.POST_TOOL, Kind.PERMISSION, Kind.PROMPT):
        return
    fix, own = "Read the JSON on stdin.", texts[0].shell
    if found := _TEMPLATE.search(texts[0].text):
        cause = f"has the placeholder `{found[0]}`, which {agent.title} does not fill in"
        yield MissingInput(InputIssue.VARIABLE, cause, fix, name=found[0], blind=not reads_stdin(texts))
    words = [word for each in own.commands if not each.function for word in each.words] if own else []
    if any(word.text == "$1" and not word.is_literal for word in words) and not _GIVES_ARGUMENTS.search(texts[0].text):
        cause = f"reads its first argument, and {agent.title} gives it none"
        yield MissingInput(InputIssue.ARGUMENT, cause, fix, name="an argument", blind=not reads_stdin(texts))
    script = os.path.basename(texts[-1].path or "")
    calls = [each for each in (own.commands if own else ()) if each.name not in ("[", "test")]
    calls = [each for each in calls if any(text.endswith(script) for text in each.texts)]
    is_bare = len(texts) == 2 and calls and all(each.texts[-1].endswith(script) and not each.source for each in calls)
    for source in texts:
        if is_bare and source.path and not reads_stdin(texts) and (line := _reads_argument(source)):
            cause = f"reads its first argument, and {agent.title} gives it none"
            yield MissingInput(InputIssue.ARGUMENT, cause, fix, source.path, line, name="an argument", blind=True)
        commands = [each for each in source.shell.commands if not each.function] if source.shell else []
        readers = [each for each in commands if _uses_up_stdin(each, () if source.path else texts[1:])]
        if len(readers) > 1 and readers[0].certain and (readers[1].name != "cat" or readers[1].stdout == PIPE):
            cause = f"reads stdin a second time, after line {readers[0].line} has used it up"
            again = 'Keep it with `input=$(cat)`, and give each reader `printf %s "$input" |`.'
            yield MissingInput(InputIssue.STDIN, cause, again, source.path, readers[1].line, name="stdin", blind=False)
        for each, following in pairwise(commands):
            is_used = each.texts and re.search(rf"\$\{{?{re.escape(each.texts[-1])}\b", " ".join(following.texts))
            if each.name == "read" and each.source and is_used and not following.in_subshell:
                cause, again = "pipes into `read`, whose variable is gone after the pipe", "Write `name=$(…)`."
                yield MissingInput(InputIssue.STDIN, cause, again, source.path, each.line, name="read", blind=False)
        for each in commands:
            is_program = _INTERPRETER.fullmatch(each.name) and each.texts[1:] in ([], ["-"], ["-s"]) and each.stdin
            if is_program and _READS_ALL.search(_document(each)):
                cause = f"reads stdin in a here-document, which is itself the stdin of `{each.name}`"
                again = "Pass the program with `-c`, or put it in a file."
                yield MissingInput(InputIssue.STDIN, cause, again, source.path, each.line, name="stdin", blind=False)


def _uses_up_stdin(command: Command, scripts: Sequence[ScriptText]) -> bool:
    if command.source or command.redirected or command.fallback:
        return False
    words = program_words(command)
    name = os.path.basename(words[script_index(words) or 0].text) if words else ""
    code = inline_code(command) or next((each for each in scripts if os.path.basename(each.path or "") == name), None)
    return bool(_READS_ALL.search(code.text)) if code else command.name in ("jq", "cat") and takes_stdin(command)


def _reads_argument(source: ScriptText) -> int | None:
    """The line on which a script takes a file or a command from its first argument."""
    lines = (source.line_at(found.start()) for found in _FROM_ARGUMENT.finditer(source.text))
    in_functions = {each.line for each in source.shell.commands if each.function} if source.shell else set()
    return next((line for line in lines if line not in in_functions), None)
