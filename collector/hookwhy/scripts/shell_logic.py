"""Find logic errors in shell code that runs without an error message."""

import re
from collections.abc import Iterator

from hookwhy.scripts.early_exits import is_strict_at
from hookwhy.scripts.reading import ScriptText, interpreter_line
from hookwhy.shell.syntax import Script

Clause = tuple[int, str, str]  # the line, a clause about the hook, and the fix
QUOTES_A_COMMAND = r"(?<!in )(?<![Ll]ast )\b(?i:run|use|try|instead of) `(?!date\b)"
_NEXT_USE = r"(?:(?!\$\{?\1\b)(?s:.)){0,3000}?"
_INPUT = r"""\b(\w+)="?\$\(cat\)(?:(?!\b\1=)(?s:.)){0,3000}?"""  # a variable, while it holds the whole payload
_QUOTED_PATTERN = r"""\[\[ [^\n\]]*=~ (["'])(?:\^|[^"'\n]*\.\*(?<! \.\*(?=\1)))[^"'\n]*\1 """
# Each pattern is searched for in the text without its comments. The line is that of its named group, if it has one.
_PATTERNS = (
    (
        r""" -[ce] "[^"]{0,2000}?(?<!\\)\$\{\w+(?::[.,<>^]|\.\w)[^}]*\}""",
        "has code such as `${x.y}` or `${x:.2f}` in double quotes, where the shell fails to expand it",
        "Put a backslash before the `$`.",
    ),
    (
        r"""\b(\w+)=["']?[^\s=]{0,99}/\S{0,99}\$\$.*\n""" + _NEXT_USE + r"""(?:\[ (?:! )?-[fe]|\$\(cat) "?\$\{?\1\b"""
        r"""(?!\}?"? \]+(?: &&|; then) rm )""",
        "looks for a file with `$$` in its name, which is a new number in every run",
        "Name the file after the payload's `session_id`.",
    ),
    (
        r"""(?m)^(\w*(?:CACHE|STATE|SEEN|SESSION)_DIR)=["']?\S{0,99}\$\$(?!(?s:.*)\b(?:rm|mv) .*\$\{?\1\b(?!\}?/))""",
        "keeps its state in a folder with `$$` in its name, which is a new number in every run",
        "Name the folder after the payload's `session_id`.",
    ),
    (
        r"""\A(?!(?s:.*)\bjq\b)(?s:.*?)\b(?P<at>grep) -\w*o\w* '"command"[^']{0,40}"(?:\\K)?\(?\[\^"\][*+]"""
        r"""(?=(?s:.){0,3000}?(?:exit 2|"(?:deny|block)))""",
        "takes the command out with a `grep` that stops at its first quote, so the rest is not checked",
        "Take it out with `jq -r`.",
    ),
    (
        r"""(?m)^(?:[^'"#\n]*[;&|{] )?[ \t]*echo "[^"`\n]*""" + QUOTES_A_COMMAND + "[a-z]",
        "has backticks in a message in double quotes, where the shell runs what is between them",
        "Put a backslash before each backtick.",
    ),
    (
        r"""=["']?\$\(.*\|.*\)"?\n\s*\w+="?\$\{PIPESTATUS\[0""",
        "reads `PIPESTATUS` after `$(… | …)`, where it is the status of the pipe's last command",
        "Add `set -o pipefail`, and read `$?`.",
    ),
    (
        r"""(?m)^\s*\w+="?\$\(.*\|.*\)"?\n\s*\w+="?\$\{PIPESTATUS\[[1-9]""",
        "reads a later status of `PIPESTATUS` after `$(… | …)`, which leaves only one",
        "Read `$?`, which is the status of the pipe's last command.",
    ),
    (
        r"""\b(?:ba|z)?sh -l?c "(?:[^"\\]|\\.){0,500}?\b(\w+)=\\?\$\((?![^;&\n]*\$\{?\1\b)"""
        r"""(?:[^"\\$]|\\.|\$(?!\{?\1\b)){0,1000}\$\{?\1\b""",
        'sets and reads a variable in `sh -c "…"`, where the outer shell expands it before it is set',
        "Move that text into a script, or put it in single quotes.",
    ),
    (
        r"""(?<!\\)\$\(printf '%[\d.]*[df]' \\"\$""",
        'writes `\\"` inside `$(…)`, so `printf` gets a quote and prints the code of the character after it',
        "Leave the backslashes out: quoting starts afresh inside `$(…)`.",
    ),
    (
        r"""\b(\w+)=["']~/(?!(?s:.*)(?:\\~|#~|\beval\b|expanduser))"""
        r"""(?s:.*?)(?:(?<![-=])>|-[fd] |cat |cd )\s*"?\$\{?\1\b""",
        "has a path that starts with `~` in quotes, where it is not your home",
        "Write `$HOME`.",
    ),
    (
        r"""(?<!\[)\[ "\$[^\n\]]{1,60} [=!]?= (?:\*[^\n\]]{1,60}|\S*[\w"]\*) \]|"""
        r"""\[\[ [^\n\]]*[=!]= \S*\*\S*\{\w+,[\w,]+\}""",
        "compares with a pattern that is not read as one: `*` in `[ … ]`, or `{a,b}` in `[[ … ]]`",
        "Use `case`, with `|` between the patterns.",
    ),
    (
        _INPUT + r"""json\.loads\((?:\'\'\'|')\$\{?\1\b""",
        "pastes its input into a Python string, where the escape of a quote or a line break breaks the JSON",
        "Pipe it to Python, and call `json.load(sys.stdin)`.",
    ),
    (
        _INPUT + r"""\$\{?\1\}?"? *\| *grep -\w+ '"\w+": "(?!.*":")""",
        "looks in its input for a space after a key's colon, where there is none",
        "Take the field out with `jq -r`.",
    ),
    (
        r"""\[\[ [^\n\]]*=~ (?:[^\s"'$\\]|\\[^sbwd])*\\[sbwd]""",
        "has an escape such as `\\s` or `\\b` straight after `=~`, where the shell leaves only the letter",
        "Put the pattern in a variable, or write `[[:space:]]`.",
    ),
    (
        r"""\| *xargs [^|\n]*sh -c '[^']*\bexit 2[^']*'[^|\n]*\s*\Z""",
        "exits 2 under `xargs`, which turns that into 123, so it never blocks",
        "Take the value with `x=$(…)`, and test it in the hook's own shell.",
    ),
    (
        r"""\b(\w+)="?\$\([^\n]{0,99}python3? -c (?:(?!lower|dumps| if |print\()(?s:.)){0,300}print\([^\n]{0,60}"""
        r"""\.get\(\W{1,2}\w+\W{1,2}, *False\)\)(?!\.)(?![^\n]*\|\s*(?:tr|awk|sed))(?!(?s:.*)\bTrue\b)"""
        r"""(?s:.){0,500}?\$\{?\1\}?"? [=!]?= ["']?true\b""",
        "compares with `true` what Python prints as `True`",
        "Compare with `True`.",
    ),
    (
        r"""\bif ! .*; then\n\s*(?:local )?\w+=\$\?""",
        "reads `$?` after `if !`, where it is always 0",
        "Write `… || status=$?`, and test that.",
    ),
    (
        _QUOTED_PATTERN,
        "quotes the pattern after `=~`, which is then plain text",
        "Put the pattern in a variable, and write `=~ $pattern`.",
    ),
    (
        _INPUT + r"""\$\{?\1\}?"? (?:=~ \^|==? "?(?!null)|\| grep -\w+ ["']\^)[/\w]""",
        "tests how its whole input starts, and that is a JSON object",
        "Take the field out first, with `jq -r`.",
    ),
    (
        r"""\b(\w+)="?\$\((?:[^\n|]*\| *)?jq ["']?\.tool_[\w.]+["']?\)(?:(?!\b\1=)(?s:.)){0,1000}?"""
        r"""\$\{?\1\}?"? """
        r"""(?:(?:=~ \^|==? "?(?!null|true|false|\d))[/\w]|== \*\.\w+ )""",
        "takes a field out with `jq`, which keeps its quotes, and then compares it with plain text",
        "Write `jq -r`.",
    ),
    (
        r"""\b(\w+)\+?=".{0,300}[^%\n]%"(?s:.){0,3000}?\bprintf "[^"\n]{0,300}\$\{?\1\b""",
        "puts a value that ends in `%` into the format of `printf`, which takes it for a conversion",
        "Write `printf '%b' \"…\"`.",
    ),
    (
        r"""(?m)^(?:export )?PATH=(?!.*(?:/usr/bin|/nix/|/run/|[=:"']/bin\b))["']?(?:[\w/.:~-]|\$HOME\b)+["']?$""",
        "replaces PATH with folders that leave out the system's programs",
        "End the new value with `:$PATH`.",
    ),
    (
        r"""\$\{?(?i:f|\w*(?:file|path|name))\}?"? (?:==? |in\s+(?:[^\n()]*\|)?)["']\*[./][^"'\n]*["'][ |)]""",
        "compares with a pattern in quotes, where `*` is plain text",
        "Leave the `*` outside the quotes.",
    ),
    (
        r"""(?m)^trap ["']?exit 0["']? (?:\w+ )*EXIT\b(?!(?s:.*)\btrap )(?=(?s:.*)\bexit 2\b)""",
        "has a trap that exits 0 on every exit, so its `exit 2` never blocks",
        "Trap `ERR` alone, or remove the trap before `exit 2` with `trap - EXIT`.",
    ),
)
_READS_STATUS = re.compile(r"""[\s;]*(?:if \[+ "?\$\?|(?:local )?\w+=\$\?)""")
_ONLY_EXITS_WITH_IT = re.compile(r"""[\s;]*(\w+)=\$\?\s+(?:rm .*\s+)*exit "?\$\{?\1\b""")  # as `set -e` does too
_SETS_UP = re.compile(r"export \w+=.*|(?:source|\.) \S*/activate|nvm use.*")
_MOST = 30
_LOOP_REST = 1000  # characters
_IDLE = ("", "echo", "printf", "exit", "true", "[", "test", "cd")


def shell_logic(source: ScriptText, script: Script) -> Iterator[Clause]:
    code, shells = source.text, {each.rpartition("/")[2] for each in interpreter_line(source.text)}
    is_zsh = "zsh" in shells or (source.path or "").endswith(".zsh") or (not source.path and "zsh -" in code)
    for pattern, message, fix in _PATTERNS:
        if is_zsh and pattern is _QUOTED_PATTERN:
            continue
        if (found := re.search(pattern, code)) and not ("PIPESTATUS[0" in found[0] and "pipefail" in code):
            yield code.count("\n", 0, found.start(found.lastgroup or 0)) + 1, message, fix
    yield from _lost_status(source, script)
    yield from _doubled_count(source, script)
    yield from _set_in_a_pipe(source, script)
    yield from _lost_variables(source, script)
    needs_function = () if is_zsh else ("local",) if shells & {"sh", "dash"} else ("local", "return")
    for each in script.commands if source.path else ():
        if each.name in needs_function and not (each.function or each.fallback or 'BASH_SOURCE[0]}" ' in code):
            fix = "Write `exit`." if each.name == "return" else "Leave `local` out."
            yield each.line, f"uses `{each.name}` outside a function, where it fails", fix


def _lost_status(source: ScriptText, script: Script) -> Iterator[Clause]:
    """A `$?` that can only be 0."""
    fallbacks = {each.fallback for each in script.commands}
    is_fatal = not re.search(r"set \+\w*e|\btrap\b.*ERR", source.text)
    for each in script.commands if source.path else ():
        if not (each.end and _READS_STATUS.match(source.text, each.end)):
            continue
        inner = [command for word in each.values.values() for part in word.parts for command in part.inner]
        last = inner[-1] if inner and not each.words else each
        is_fallback = last in fallbacks
        if each.name in ("local", "export") and inner:
            yield (
                each.line,
                f"reads `$?` after `{each.name} x=$(…)`, where it is always 0",
                "Declare it on a line before.",
            )
        elif last.name == "true" and is_fallback:
            yield each.line, "reads `$?` after `|| true`, where it is always 0", "Write `|| status=$?`."
        elif last.name in ("head", "tail", "tee") and last.source and "pipefail" not in source.text:
            yield each.line, f"reads `$?` after `| {last.name}`, where it is always 0", "Add `set -o pipefail`."
        elif (
            is_fatal
            and is_strict_at(script, each)
            and not (each.function or each.tested or is_fallback)
            and (each.at_top or inner)
            and not _ONLY_EXITS_WITH_IT.match(source.text, each.end)
        ):
            cause = "reads `$?` after a command whose failure has already ended the script under `set -e`"
            yield each.line, cause, "Start with `status=0`, and end that command with `|| status=$?`."


def _doubled_count(source: ScriptText, script: Script) -> Iterator[Clause]:
    """A test for more than 0 is false either way, so only another use of the count is at fault."""
    for each in script.commands:
        for name, word in each.values.items():
            inner = " ".join(" ".join(command.texts) for command in (word.only.inner if word.only else ())[-2:])
            if not re.fullmatch(r"grep -\w*c.* echo 0", inner):
                continue
            use = rf"""\$\{{?{name}\}}?"? (?:(-gt|-ge|-ne)|-lt|-le|(?:-eq|==?) "?0)|\$?\(\([^()\n]*\b{name}\b"""
            use += rf"""|(?:--argjson \w+ "?|": ?)\$\{{?{name}\b"""
            if (first := re.search(use, source.text[each.end :])) and not first[1]:
                cause = "adds `|| echo 0` to a `grep -c`, which prints 0 itself, so a count of none is not a number"
                yield each.line, cause, "Write `|| true`."


def _set_in_a_pipe(source: ScriptText, script: Script) -> Iterator[Clause]:
    """A variable that starts with a value, is changed only in loops that are piped into, and is read after them."""
    assigned = [(name, each) for each in script.commands if not each.words for name in each.values]
    in_loops = [(name, each) for name, each in dict(assigned).items() if each.in_subshell and each.redirected]
    for name, last in in_loops[:_MOST] if not re.search("lastpipe|zsh", source.text) else ():
        outside = [each for other, each in assigned if other == name and not each.in_subshell]
        inside = max(each.end for each in script.commands if each.in_subshell and each.start < last.end + _LOOP_REST)
        is_read = re.match(rf"(?s).*?\bdone\b.{{0,{_LOOP_REST}}}\$\{{?#?{name}\b", source.text[inside:])
        if len(outside) == 1 and outside[0].start < last.start and is_read:
            cause = f"sets `{name}` in a loop that is piped into, which is a subshell, and reads it after the loop"
            yield last.line, cause, "Feed the loop with `done < <(…)`, in bash."


def _lost_variables(source: ScriptText, script: Script) -> Iterator[Clause]:
    """A hook that does nothing after it has set variables."""
    last = next((each for each in reversed(script.commands) if each.name not in _IDLE), None)
    if not last or last.function or not _SETS_UP.fullmatch(" ".join(last.texts)) or "ENV_FILE" in source.text:
        return
    if not any(re.search(rf"\$\{{?{name}\b", source.text[last.end :]) for name in last.values):
        cause = "ends by setting variables, which are gone when its shell exits"
        yield last.line, cause, "Set them before the agent starts, or in the agent's own settings."
