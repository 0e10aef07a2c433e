"""Words that a shell took for a program, and that their author never meant as one. Installing them is no fix."""

import re
from difflib import get_close_matches

from hookwhy.scripts.reading import read_script
from hookwhy.scripts.shell_logic import QUOTES_A_COMMAND
from hookwhy.scripts.start_failure import StartFailure
from hookwhy.shell.parser import parse
from hookwhy.shell.syntax import Script

_START = r"(?m:^|[;&|]|\b(?:if|then|do) ) *"
_NAME_IS_VALUE = rf"\A(?!(?s:.*)(?:{_START}|\()NAME\b)(?s:.*)"
_ASSIGN = "To set a variable, write `name=value`, with no `$` before the name and no space around the `=`."
# A pattern for the word, one for the script, what the word is, and the fix. A `\Z` is the end of the word's line.
_FORMS = (
    (r"\[+[^\[].*", "", "is taken as the name of a program", "Put a space after the `[`."),
    (r"[^\s/]*=.*", "", "is taken as the name of a program", _ASSIGN),
    (r"\w+", rf"(?:{_START}NAME \+?=.*|\w= NAME *)\Z", "is taken as the name of a program", _ASSIGN),
    (r"\w+", rf"{_START}[a-z_]+=\w+ NAME[\w ]*\Z", "is part of a value, and is run", "Put the value in quotes."),
    (".*[“”].*", "", "has typographic quotes, which a shell does not read as quotes", "Write plain quotes."),
    (r"%\w+%.*", "", "has a variable as Windows writes it", "Write `$NAME`, and `/` between folders."),
    ("//", "", "starts no comment in a shell", "Write `#`."),
    (".+", r"\\[ \t]+\n\s*NAME", "is run, since a space follows the `\\` on the line before", "Remove that space."),
    (
        ".+",
        rf"{QUOTES_A_COMMAND}NAME\b",
        "is in backticks in a message, where the shell runs it",
        "Put a backslash before each backtick.",
    ),
    (
        "[A-Z][a-z]+",
        r"(?m:^) *NAME(?: [A-Za-z,']+){3}.*\Z",
        "starts a sentence, which is run as a command",
        "Print the sentence with `echo`, or make it a comment with `#`.",
    ),
    (
        "[^/]+",
        rf"""{_NAME_IS_VALUE}\b(?:if|elif|while) "?\$\{{?\w+\}}?"? (?:[=!]?=|-eq|-ne|-gt|-lt) .*\Z""",
        "is a value, which is run as a command",
        "Put the comparison between `[` and `]`.",
    ),
    (
        "[^/]+",
        rf"""{_NAME_IS_VALUE}(?:^|; ) *\$\([^()]*\) *\Z""",
        "is the output of a `$(…)`, which is run as a command",
        "Remove the `$(` and `)`, or assign the output to a variable.",
    ),
    ("print", "", "is no command of this shell", "Write `echo`."),
    ("(?:un)?setopt|autoload|emulate|zmodload", "", "is a command of zsh", "Run it with zsh: `#!/usr/bin/env zsh`."),
    ("l[la]", "", "is an alias, which a hook does not inherit", "Write the command that it stands for."),
)


def not_a_program(failure: StartFailure, command: str) -> tuple[str, str] | None:
    """Return what the word is, as a clause about it, and the fix. `command` is the hook's own text."""
    source = read_script(failure.needed_by) if failure.needed_by else None
    line = "".join(source.text.split("\n")[: failure.line][-1:]) if source else command
    for word, around, clause, fix in _FORMS:
        text = line[-1000:] if around.endswith(r"\Z") or not source else source.text
        if re.fullmatch(word, failure.name) and re.search(around.replace("NAME", re.escape(failure.name)), text):
            return clause, fix
    script = (source.shell if source else parse(command)) or Script()
    meant = get_close_matches(failure.name, script.functions, 1, 0.8)
    if meant and meant[0] != failure.name and failure.name not in meant[0].split("_"):
        return (
            "is neither a program nor one of its functions",
            f"Write `{meant[0]}`, or install a program of that name.",
        )
    return None
