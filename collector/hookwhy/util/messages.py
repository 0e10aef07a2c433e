"""Distinguish a refusal from a crash by a hook's output. The tap imports this: standard library only."""

import re

_REFUSAL = (
    r"(?i)\b(?:(?<!non-)(?<!not )block(?:ed|ing)|(?<!connection )refus(?:ed|ing)|rejected|forbidden|prohibited"
    r"|disallowed|not allowed|(?<!permission )(?<!access )denied)\b"
    r"|ブロック[:：し]|차단[됨합되]|已(?:阻止|拦截|攔截)|\bbloquead[oa]\b"
)
# What a report on a change has: a place in a file, a finding such as "blocking call", or a request to correct it.
_REPORT = (
    r"(?i)\A\S+\.\w+(?::|\(\d)|\A\S*(?:error|warning)\["
    r"|\b(?:blocking|forbidden|prohibited|disallowed) (?:call|issue|error|problem|I/?O|pattern|import)"
    r"|[.:;,] (?:please )?(?:remove|replace|fix) "
)
_CRASH = r"(?m)Traceback \(most recent call last\)|^\s+at .*:\d+:\d+"
# How interpreters and common tools fail with exit 2, which most agents take for a block.
_CANNOT_RUN = (
    r"(?is)\A(?:(?-i:(?:\S+: line \d+: )?warning:|Using CPython|Creating virtual environment|Installed \d+) [^\n]*\n"
    r"(?:  [^\n]*\n)*\n?)*"
    r"(?:\S*python[\d.]*: can't open file|\S*(?:sh|awk): (?:[\w./-]+: )*(?:line \d+: )?"
    r"(?:can't open|cannot open|syntax error|unexpected EOF|illegal option|illegal number|missing [})\]] near)"
    r"|make: \*\*\* No (?:rule to make target '[\w-]+'\.|targets)|\S*makefile:\d+: \*\*\* missing separator"
    r"|make: \S+: (?:No such file or directory|Command not found)\n[^\n]*\] Error 127"
    r"|\S+: (?:line )?\d+: (?:syntax error|unexpected EOF|arithmetic expression|(?:\w+: )?illegal option"
    r"|set: \S+\s?: invalid option)|jq: (?:error|invalid JSON text|Unknown option)"
    r"|Can't (?:locate \S+ in @INC|open perl script)|usage: .*: error: "
    # uv
    r"|error: (?:Failed to (?:spawn|parse: `?\S*(?:pyproject|uv)\.)|No interpreter found for|TOML parse error at"
    r"|failed to [^\n]*(?:cache at|/\.cache/uv)|Failed to (?:fetch|download): `|No `pyproject\.toml` found"
    r"|Project directory `|No environment file found at|(?:Extra|Group) `\S+` is not defined"
    r"|No such file or directory \(os error 2\)\s*\Z)"
    # A formatter or a linter that could not check the file.
    r"|\[error\] No (?:parser could be inferred|files matching the pattern)|Oops! Something went wrong! :\(\s+ESLint"
    r"|ruff failed\n  Cause: "
    # gofmt, mypy, ShellCheck or ls, with a path that is not there and nothing else to say.
    r"|(?:l?stat |ls: cannot access |[^\n]*?: (?:can't read file|Cannot read file|openBinaryFile))"
    r"[^\n]*no such file or directory\)?\s*\Z"
    # A crash of Go's, but not one in a test; then a command line that Go's flag, clap or Click rejects.
    r"|(?!.*\n(?:FAIL\b|testing\.))(?:panic|fatal error): .*\ngoroutine \d+ |flag provided but not defined: "
    r"|error: .*\nFor more information, try '--help'|Usage: [^\n]*\nTry '[^\n]* (?:--help|-h)' for help"
    r"|grep: (?:[^\n]*: No such file|missing|unmatched|invalid|unrecognized option|trailing backslash)"
    r"|sed: can't read |[^\n]+?: line \d+: \w+: -\w: invalid option"
    # Perl's `die` exits with errno, which is 2 after any missing file. A warning has the same end, but more follows it.
    r"|(?:[^\n]*No such file or directory'?|Undefined subroutine \S+ called|Can't (?:call|locate object) method [^\n]*)"
    r" at [^\n]+ line \d+(?:, <\S*> (?:line|chunk) \d+)?\.?\s*\Z"
    # The same, as metadata mode keeps them.
    r"|<\d+ characters: (?:can't open|cannot open|syntax error|unexpected EOF|in @INC|jq: error|Failed to spawn"
    r"|could not run|grep: |error: (?:the following|unrecognized) arguments))"
)
# What JavaScript's trim() removes: unlike Python's strip(), a byte-order mark too, and not the C0 separators.
SPACE = "\t\n\v\f\r \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def both_ends(text: str, each: int = 64_000) -> str:
    """The part of a long output that is searched."""
    return text if len(text) <= 2 * each else f"{text[:each]}\n{text[-each:]}"


def sounds_like_refusal(text: str) -> bool:
    """Whether the text reads as a deliberate refusal, not as a program's failure."""
    text = both_ends(text)
    return bool(re.search(_REFUSAL, text)) and not re.search(_CRASH, text)


def claims_to_prevent(reason: str) -> bool:
    """Whether feedback on a call that has run is worded as if it had kept the call from running."""
    claim = reason[:300].partition("\n")[0]
    return sounds_like_refusal(claim[:80]) and not re.search(_REPORT, claim)


def sounds_like_crash(stderr: str) -> bool:
    """Whether the hook's own logic never ran. A hook that passes on a linter's or a test's errors did not crash."""
    return re.match(_CANNOT_RUN, stderr[:4096].lstrip()) is not None
