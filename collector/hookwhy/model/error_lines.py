"""Pick the line of a program's output that best says why it failed. Patterns are compiled only when one has."""

import re
from itertools import takewhile

from hookwhy.model.startup_text import without_paths

_LOOKED_AT, _WIDEST = 60, 500
_FAILURE_WORDS = (
    r"(?i)error|fatal|fail|panic|invalid|unknown|cannot|can't|could ?n|unable|denied|refused|missing|corrupt|required"
    r"|unrecognized|not (?:found|logged|set)|no such|\bmust\b|exception"
)
# These are removed first, since a stack can be longer than the lines that are looked at.
_CODE = (
    r"^.*\n[ \t]*\^+$",  # a quoted line of source
    r"^goroutine \d+ .*\[.*\]:$|^\[signal SIG.*|^\S.*\n\t\S+:\d+(?: \+0x.*)?$",  # Go
    r"^[ \t]+(?:at \S*\w ?\(.*|at \S+:\d+:\d+|\.\.\. \d+ (?:more|common frames omitted))$",  # Java, .NET, Node
    r"^\tfrom \S+:\d+:in .*|^#\d+ (?:\{main\}|\S+\(\d+\): .*)|^Stack trace:$|^  thrown in .* on line \d+$",  # Ruby, PHP
    r"^[Ss]tack backtrace:(?:\n +(?:\d+:|at) .*)+",  # Rust
)
# Lines that may have the words of an error, and do not state it.
_ASIDES = (
    r"^\W*(?:hint|note|tip|help)\b ?:|^(?:see|run|try|use) .*(?:--help|\bhelp\b)|^learn more|^https?://\S+$"
    r"|^for (?:more|further) (?:info|details)|^if (?:this|the) \w+ (?:persists|continues)|^please (?:report|file)"
    r"|\brun with --verbose\b|^\(See full trace by ",
    r"^(?:-\w\S*(?: \S+)? +)?--[\w-]+(?:[ =]\S+)? {2,}",  # an option in a help text
    r"^(?:[\W\d]|(?<=\d)[TZ])*(?:info|debug|trace)\b|\b(?:level|severity)\"?[=:] ?\"?(?:info|debug|trace)\b",
    r"\bfall(?:ing)?[ -]?back to\b|[,;.] (?:falling back|continuing|ignoring)\b",
    # What a task runner prints around the program's own output.
    r"^[>$] \S|^(?:ELIFECYCLE\s+|error )Command failed(?: with exit code \d+)?\.$|^exit status \d+$"
    r"|^g?make(?:\[\d+\])?: \*\*\* \[.*\] Error \d+|^error: (?:script|recipe) .* (?:exit(?:ed with)? code \d+)$",
    r"^error: (?:could not compile |aborting due to |compilation failed$)|^\d+ errors?$",  # a compiler's last line
)
_NPM_FOOTER = r"npm \S+ (?:A complete log|404(?:$| Note that| tarball, folder)|\s*\S+-debug[\w-]*\.log)"
_OF_NPM = r"npm (?:error|ERR!)"
_NPM_FIELD = r"npm \S+(?: (?:code|errno|syscall|path) |$)"
_NPM_ADVISES = r"npm \S+ code (?!\d)"


def last_lines(text: str) -> list[str]:
    """The last lines that contain words, newest first, without stacks. An error on several lines is joined."""
    text = on_one_line(re.sub("|".join(_CODE), "", text, flags=re.MULTILINE))
    lines = [line.strip() for line in reversed(text.split("\n")) if any(map(str.isalnum, line[:_WIDEST]))]
    found = [line for line in lines[:_LOOKED_AT] if not re.match(_NPM_FOOTER, line)]
    # npm states its error first, and goes on with details and advice.
    block = list(takewhile(lambda line: re.match(_OF_NPM, line), found))
    first = next((line for line in reversed(block) if not re.match(_NPM_FIELD, line)), None)
    return [first, *found] if first and any(re.match(_NPM_ADVISES, line) for line in block) else found


def on_one_line(text: str) -> str:
    """Put an error on one line with what it goes on to say: a Rust panic or its causes, esbuild's or Pydantic's."""
    text = re.sub(r"(?m)^(.*Error: \w+ failed with \d+ errors?:)\n", r"\1 ", text)
    text = re.sub(r"(?m)(\d validation errors? for \w+)\n(\S+)\n +([^\[\n]*\w).*", r"\1: \2: \3", text)
    text = re.sub(r"(?m)^(thread .{1,200} panicked at .*:)\n", r"\1 ", text)
    return re.sub(r"\n\nCaused by:((?:\n {2,}\S.*)+)", lambda causes: re.sub(r"\n +(?:\d+: )?", ": ", causes[1]), text)


def weight(line: str) -> tuple[bool, bool]:
    """Whether the line is no aside, and whether it has the words of an error. The heaviest line says most."""
    is_aside = re.search("|".join(_ASIDES), line[:_WIDEST], re.IGNORECASE)
    return not is_aside, bool(re.search(_FAILURE_WORDS, without_paths(line)))


def telling_line(text: str) -> str:
    return max(last_lines(text), key=weight, default="")
