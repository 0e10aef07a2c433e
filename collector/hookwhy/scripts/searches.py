"""Find a `grep` or a `=~` that cannot match what it is meant to match."""

import re
from collections.abc import Iterator
from itertools import islice

from hookwhy.scripts.ending import UNKNOWN
from hookwhy.shell.expansion import alternatives, expanded
from hookwhy.shell.syntax import Command, Script, Word

_QUIET = re.compile(r"-[a-zA-Z]*q[a-zA-Z]*|--quiet")
_LONG_OUTPUT = re.compile(r"git (?:diff|show|log)\b(?!.*--(?:name|stat|oneline|format))")
_DIALECTS = {"--extended-regexp": "E", "--perl-regexp": "P", "--fixed-strings": "F"}
_TESTS = ((r"=~ \$\{?(\w+)", "E", "`=~`"), (r'== \*"\$\{?(\w+)\}?"\*', "F", "`==`"))  # with the dialect of each
_SHELL = r"(?:ba|z)?sh\b"
# The dialects (G is grep's own), what the pattern has, a clause about it, and the fix.
_FORMS = (
    ("F", r"\A\*\.\w+\Z", "is a glob, and is compared as plain text", "Leave the `*` out."),
    ("F", r"\w\.\*|\\s[+*]", "is a regular expression, and is compared as plain text", "Use `=~` or `grep -E`."),
    (
        "G",
        rf"^(?!.*\\\|).*\w\|(?!{_SHELL})(?:\\\.)?\w",
        "has alternatives without `-E`, so `|` is plain text",
        "Add `-E`.",
    ),
    (
        "G",
        r"\]\{\d+,?\d*\}|(?:\w-\w|:\]|\[\^)[^\]]*\]\+",
        "has a repeat without `-E`, which is then plain text",
        "Add `-E`.",
    ),
    (
        "E",
        r"(?<!\\)\(\?[!=<:i]",
        "has a `(?…)` group, which only `grep -P` has",
        "Write plain groups, or use two `grep`s.",
    ),
    ("GE", r"\\x27", "has the escape `\\x27`, which is not read as a quote", "Write the quote itself."),
    ("GE", r"(?<!\\)\\d", "has `\\d`, which is a plain `d` on Linux", "Write `[0-9]`."),
    (
        "GE",
        r"(?<!\\)\[(?:[^\]\[\\]|\\[^sw\]])*\\[sw]",
        "has `\\s` or `\\w` in brackets, where it is a backslash and a letter",
        "Write `[:space:]` or `[:alnum:]_` there.",
    ),
    (
        "E",
        rf"^(?!.*[^\\]\|).*\w\\\|(?!{_SHELL})\w",
        "has `\\|` between alternatives, which is plain text in an extended expression",
        "Write `|`.",
    ),
    (
        "EP",
        rf"(?:curl|wget)[^|()]*[* +]\|(?: |\.\*|\\s[*+])*(?:{_SHELL}|\(ba\)\?sh)",
        "has a bare `|` for a pipe, which means `or`, so either half matches alone",
        "Write `\\|`.",
    ),
)


def broken_searches(script: Script, text: str) -> Iterator[tuple[int, str, str]]:
    """Yield the line of each, what it does as a clause about the hook, and the fix."""
    for each in expanded(script):
        if each.source and _is_quiet(each.source):
            yield (
                each.line,
                "pipes `grep -q`, which prints nothing, into another command",
                "Put `-q` on the last `grep` only.",
            )
        if each.name != "grep":
            continue
        yield from ((each.line, *form) for form in list(_in_grep(each, script))[:1])
        is_long = each.source and _LONG_OUTPUT.match(" ".join(each.source.texts))
        if is_long and _is_quiet(each) and "pipefail" in script.settings:
            cause = "pipes git into `grep -q` under `pipefail`, where an early match in long output counts as none"
            yield each.line, cause, "Write `>/dev/null` in place of `-q`."
    for test, dialect, reader in _TESTS:
        for use in islice((each for each in re.finditer(test, text) if each[0] in script.tests), 20):
            is_also_a_glob = re.search(rf"(?:== |in\s+)\*?\$\{{?{use[1]}\b", text)
            patterns = () if is_also_a_glob else map(_known_text, alternatives(script, use[1]))
            for message, fix in [form for pattern in patterns for form in _wrong_forms(pattern, dialect, reader)][:1]:
                yield text.count("\n", 0, use.start()) + 1, message, fix


def _in_grep(command: Command, script: Script) -> Iterator[tuple[str, str]]:
    words = command.words[1:]
    options = [word.text for word in words if word.text.startswith("-") and not word.parts[0].quoted]
    flags = "".join(_DIALECTS.get(each, "" if each.startswith("--") else each) for each in options)
    operands = (word for word in words if word.text not in options and not word.text.isdecimal())
    if "f" in flags or not (first := next(operands, None)):
        return
    name = first.only.variable if first.only else None
    is_bare = name and not first.parts[0].quoted
    if sum(1 for _ in operands) > (command.source is None and not command.redirected) and (
        is_bare or first.text[:1] == "-"
    ):
        return  # with a pattern after it, that is an option
    for pattern in map(_known_text, alternatives(script, name) if name else [first]):
        if re.match(r"-(?!-\w+=)[- a-z]", pattern) and "e" not in flags and "--" not in options:
            yield (
                f"gives `grep` the pattern `{pattern[:30]}`, which it reads as an option, so it never matches",
                "Put `-e` before it.",
            )
        yield from _wrong_forms(pattern, next((each for each in "FPE" if each in flags), "G"), "`grep`")


def _known_text(word: Word) -> str:
    return "".join(part.text if part.variable is None else UNKNOWN for part in word.parts)


def _wrong_forms(pattern: str, dialect: str, reader: str) -> Iterator[tuple[str, str]]:
    for dialects, form, clause, fix in _FORMS:
        if dialect in dialects and re.search(form, pattern[:500]):
            yield f"gives {reader} a pattern that {clause}", fix


def _is_quiet(command: Command) -> bool:
    return command.name == "grep" and any(map(_QUIET.fullmatch, command.texts[1:3]))
