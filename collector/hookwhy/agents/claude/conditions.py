"""Whether Claude Code runs a handler that has an `if`. It does unless it can rule that out by reading the call.

The forms below were found by giving commands to the real program.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from hookwhy.agents.claude.events import FORMER_NAMES
from hookwhy.agents.common.conditions import meets_condition
from hookwhy.model.hooks import EventInfo
from hookwhy.shell.parser import parse, parse_word
from hookwhy.shell.syntax import Command, Part, Script, Word

_WRAPPER = r"(?:nohup|nice|timeout|env|sudo|doas|xargs|command(?! -[vV])|builtin|exec|setsid|stdbuf|watch)"
_WRAPPERS = re.compile(rf"(?:{_WRAPPER}(?: -[ugI] \S+| -\S+| \w+=\S*| \d\S*)*+ )*")
_RUNS_ITS_ARGUMENTS = re.compile(rf"{_WRAPPER}|time|python[\d.]*|node|perl|ruby|\w*sh|eval|source|find|test|\[")
_NAME_ONLY = re.compile(r"Bash\([^\s*]+ ?\*\)")
_LONGEST = 10_000
_ODD_SPACE = re.compile(r"\\[ \t]|[^\S \t\n]")
_QUOTED_DOCUMENT = re.compile(r"""<<-? *['"\\](\w+)['"]?\n(?:.*?\n)??\t*\1$""", re.DOTALL | re.MULTILINE)
_PLAIN_TEXT = re.compile(r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#[^\n]*""", re.DOTALL)
# Outside quotes: a group, a brace expansion, arithmetic, an array, a process substitution, any other here-document.
_NOT_READ = re.compile(r"""(?<!\S)\{\s|\{\S*(?:,|\.\.)|\(\((?![\d\W]*\)\))|(?<!\$)\(\(|[<>=!]\(|\$'|(?<!<)<<(?!<)""")
# What it knows of a variable: its value, or only that it is set.
_PRESET = dict.fromkeys("PATH PWD OLDPWD USER SHELL TMPDIR RANDOM UID HOSTNAME ? $".split(), False) | {"HOME": True}


def runs_for(rule: str, event: EventInfo) -> bool:
    if meets_condition(rule, event, FORMER_NAMES, _WRAPPERS):
        return True
    if event.tool != "Bash" or not rule.startswith("Bash("):
        return False
    text = _QUOTED_DOCUMENT.sub("", event.summary)
    script, bare = parse(text), _PLAIN_TEXT.sub("''", text)
    if len(event.summary) > _LONGEST or _ODD_SPACE.search(event.summary) or _NOT_READ.search(bare):
        return True
    if not script.understood or script.functions or any(head.name == "case" for head in script.heads):
        return True
    words = (word for command in script.commands for word in (*command.words, *command.values.values()))
    inner = (part.text[1:-1] for word in words for part in word.parts if part.variable == "" and part.text[0] == "`")
    if any(runs_for(rule, replace(event, summary=each)) for each in inner):
        return True
    # Where only the arguments of a lone command are unknown, it still goes by the program's name.
    unknown = list(_unknown_words(script, text != event.summary))
    is_lone = not re.search(r"[;|<>\n]|&&|^\(|^\w+=|^time ", bare.strip())
    return bool(unknown) and not (is_lone and all(_is_argument(*each) for each in unknown) and _NAME_ONLY.match(rule))


def _unknown_words(script: Script, has_document: bool) -> Iterator[tuple[Command, Word]]:
    variables = dict(_PRESET)
    for command in (*script.commands, *parse(f": {script.tests}").commands):
        words = [] if command.name == "export" else [*command.words, *filter(None, [command.stdin])]
        for word in [*words, *map(_as_word, command.targets)]:
            has_text = any(part.quoted and part.variable is None and part.text.strip("-") for part in word.parts)
            if not all(_is_known(part, variables, has_text, has_document) for part in word.parts):
                yield command, word
        for name, value in command.values.items():
            if not all(_is_known(part, variables, True, has_document) for part in value.parts):
                yield command, value
            if command.at_top and command.name in ("", "export"):
                variables[name] = value.is_literal and re.fullmatch(r"[^*?]+", value.text) is not None
        if command.name == "read":
            variables |= dict.fromkeys(command.texts[1:], False)


def _as_word(text: str) -> Word:
    """The parser keeps only the text of a file's name in a redirection."""
    return parse_word(f'"{text}"') or Word.of(text)


def _is_known(part: Part, variables: dict[str, bool], has_text: bool, has_document: bool) -> bool:
    """A value that it cannot know is accepted inside a quoted text, where it cannot become an option or a command."""
    if part.variable is None or part.text.startswith("$(("):
        return True
    if part.text.startswith(("$(", "`")):
        return has_text or (part.quoted and has_document and [each.texts for each in part.inner] == [["cat"]])
    return part.text[1] != "{" and part.variable in variables and (has_text or variables[part.variable])


def _is_argument(command: Command, word: Word) -> bool:
    is_bare = len(word.parts) == 1 and word.text[1] != "{"
    is_substituted = all(not part.variable and not part.text.startswith("${") for part in word.parts)
    return (is_bare or is_substituted) and word in command.words[1:] and not _RUNS_ITS_ARGUMENTS.fullmatch(command.name)
