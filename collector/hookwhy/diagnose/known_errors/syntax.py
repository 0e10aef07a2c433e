"""Errors in parsing a script, a pattern or JSON."""

from hookwhy.diagnose.known_errors import NEEDS_BASH, SYNTAX, KnownError

CONFLICT = KnownError(  # tried first, since dash says the same of bash syntax
    SYNTAX,
    r"syntax error near unexpected token `<<<'|Syntax error: redirection unexpected|^ *<{7} .*\n *\^+\n+SyntaxError",
    "its script still has the `<<<<<<<` markers of a merge conflict",
    "Resolve the conflict, and remove the markers.",
    given=r"(?m)^<{7} (?s:.*)^>{7} ",
)
ROWS = (
    KnownError(
        SYNTAX,
        r"^(?:[^\n:]*/)?([^\n:/]+(?:: -c)?:(?: line | ?)\d+: "
        r"(?:unexpected EOF while|[Ss]yntax error(?::| near| in conditional)|parse error near|unmatched ).*)",
        "a shell found a syntax error (`{name}`)",
        "Correct that line, or the quote or block that is left open before it.",
        "sh",
    ),
    KnownError(
        SYNTAX,
        r'^ *File "<string>", line \d+\n(?:.*\n){1,3}SyntaxError',
        "Python cannot parse its `-c` code, into which the shell pastes a variable that may hold a quote",
        "Pass the value as an argument or on stdin, never as part of the code, where it could also be run.",
        given=r'python[\d.]* -c "(?:[^"\\]|\\.)*\$',
    ),
    KnownError(
        SYNTAX,
        r'^ *File "<string>", line \d+(?:, in <module>)?\n(?:.*\n){0,3}(?:Syntax|Name)Error',
        "its `-c` code is in double quotes and has more of them inside, which the shell removes",
        "Use single quotes inside the code, or move it into a script.",
        given=r'python[\d.]* -c "(?:[^"\\$]|\\.)*[\[( ]"[\w.]',
    ),
    KnownError(
        SYNTAX,
        r'File "<stdin>", line \d+(?s:.*)JSONDecodeError: Expecting value: line 1 column 1',
        "Python reads its code from a here-document, so its stdin no longer has the payload",
        "Put the code in a file or after `-c`, so that stdin is left for the payload.",
        given=r"<<(?s:.*)sys\.stdin",
    ),
    KnownError(
        SYNTAX,
        r'^ *File "(?:[^"\n]*/)?([^"\n]+)", line \d+\n(?:.*\n){1,3}(?:Syntax|Indentation|Tab)Error',
        "Python cannot parse `{name}`",
        "Correct the line that the error names. If it is new syntax, use a newer Python.",
        "python",
    ),
    KnownError(
        SYNTAX,
        r"^(?:file://)?/(?:[^\n]*/)?((?:[^/\n]+\.[mc]?js|[^/\n.]+):\d+)\n(?!.*\bthrow\b).*\n[ \t]*\^*\n+"
        r"SyntaxError: (?!The requested|Named)",
        "Node cannot parse `{name}`",
        "Correct that line. If it is new syntax or TypeScript, use a newer Node.js or compile it first.",
        "node",
    ),
    KnownError(
        SYNTAX, r"^BuildMessage: .*\n +at (?:.*/)?(.+:\d+):\d+$", "Bun cannot parse `{name}`", "Correct that line."
    ),
    KnownError(
        SYNTAX,
        r": (?:\[|test): .*(?:(?:unary|binary) operator|integer(?: expression)?) expected"
        r"|: (?:\[|test): (?:too many arguments|Illegal number)",
        "one of its tests is malformed, as with a variable that is empty or not quoted, and so counts as false",
        'Put each variable in double quotes, and give a number a default: `"${{n:-0}}"`.',
    ),
    KnownError(
        SYNTAX,
        r"^\S+: (?:line )?\d+: \[: missing `?\]",
        "one of its tests has no `]` of its own, and so counts as false",
        "Put a space before the `]`. Join tests as `[ … ] && [ … ]`.",
    ),
    KnownError(
        SYNTAX,
        r"^\S+: line \d+: (?:\S+: )?0$",
        "a number has two lines, as from `grep -c … || echo 0`: grep prints its 0 and fails as well",
        "Write `|| true` there, and give the variable a default: `${{n:-0}}`.",
        given=r"\bgrep\b.*\|\| *echo",
    ),
    KnownError(
        SYNTAX,
        r'(?:invalid arithmetic operator|value too great for base|in expression) \(error token is "(.*)"',
        "its arithmetic met `{name}`, and a shell takes only whole numbers, with a leading 0 as octal",
        "Check the value. Write `10#$n` for one that may start with 0, and use awk or jq for fractions.",
    ),
    KnownError(
        SYNTAX,
        r"^sed: -e expression #\d+, char \d+: unknown option to .s'",
        "a value in its `s/…/…/` has the delimiter in it, as a path does",
        "Use a delimiter that the value does not have, such as `|`.",
    ),
    KnownError(
        SYNTAX,
        r"^grep: warning: \? at start of expression",
        "`grep -E` has no `(?…)` groups, so its pattern does not match what it is meant to",
        "Write it without them, or use `grep -P` where that exists.",
    ),
    KnownError(
        SYNTAX,
        r"printf: .*: (?:(?:invalid|missing) format character|invalid (?:directive|conversion))",
        "a `%` in the format of its `printf` starts no conversion, so the output stops there",
        "Keep variables out of the format, as in `printf '%b' \"$text\"`, and write a percent sign there as `%%`.",
    ),
    KnownError(
        SYNTAX,
        r"^grep: ((?:missing (?:clos|term)|[Uu]nmatched|Invalid (?:reg|range|char|back)|Trailing back).*)",
        "grep rejects one of its patterns (`{name}`)",
        "Escape the pattern's special characters, or search for plain text with `grep -F`.",
    ),
    KnownError(
        SYNTAX,
        r"TypeError: Cannot read propert\w+ .*\bof null|SyntaxError: Unexpected end of JSON input",
        "it parses stdin before the payload has arrived",
        'Read it with `fs.readFileSync(0, "utf8")`.',
        given=r"JSON\.parse\(process\.stdin\.read\(\)|\A(?!(?s:.*)\(.(?:end|close)\W)(?s:.*)stdin\.on\(.data.*\+=",
    ),
    KnownError(
        SYNTAX,
        r"JSONDecodeError: Expecting value: line 1 column 1|SyntaxError: (?:Unexpected end of JSON input"
        r"|JSON Parse error: Unexpected EOF)",
        "the text that it parses as JSON is empty, or is something else",
        "If that is stdin, read it once and keep it: a second read gets nothing. If it is a file, check its content.",
    ),
    KnownError(
        SYNTAX,
        r"JSONDecodeError: (.*line \d+ column \d+)|^jq: (invalid JSON text passed to --argjson)"
        r"|SyntaxError: (?!Unexpected token u )(.* JSON at position \d+)",
        "a text that it parses is not JSON (`{name}`)",
        "Correct that text, or the file that it is from. JSON has no comments, no trailing commas and only one value.",
    ),
    KnownError(
        SYNTAX,
        r"TypeError: the JSON object must be str, bytes or bytearray, not '?(?:_io\.)?TextIOWrapper",
        "it gives a stream to `json.loads`, which takes text",
        "Write `json.load`.",
    ),
    KnownError(
        SYNTAX,
        r'"undefined" is not valid JSON|Unexpected token u in JSON at position 0',
        "the value that it parses as JSON is undefined",
        "If that is a hook's payload, read it from stdin: it is not in an argument or a variable.",
    ),
    KnownError(
        SYNTAX,
        r"^jq: error \(at [^\n]*\): (Cannot (?:iterate over|index) .+|.*(?:cannot be|requires string inputs).*)",
        "its jq filter does not fit its input (`{name}`)",
        "Compare the filter with the input. Where a value may be absent, write `[]?` or give a default with `//`.",
    ),
    KnownError(
        SYNTAX,
        r"^jq: error \(at [^\n]*\): Regex failure: (.+)",
        "a regular expression in its jq filter is not valid (`{name}`)",
        "Correct it. To match a character such as `(` itself, put it in brackets: `[(]`.",
    ),
    KnownError(
        SYNTAX,
        r"^jq: error: (\w+/\d) is not defined",
        "its jq has no function `{name}`",
        "Correct the name. A field needs a `.` before it, text needs quotes, and a new function needs a newer jq.",
    ),
    KnownError(
        SYNTAX,
        r'^jq: error: Could not open (?:file )?\{"',
        "it gives JSON to jq as the name of a file",
        "Give it on stdin: `printf '%s' \"$input\" | jq …`.",
    ),
    KnownError(
        SYNTAX,
        r"^jq: \d+ compile errors?",
        "its jq filter does not compile",
        "Correct the filter. Check its quoting too, since JSON and the shell each remove a level.",
    ),
    KnownError(
        SYNTAX,
        r"parse error: Invalid string: control characters from U\+0000",
        "one line of what it gives to `jq -s` is not JSON, and jq then reads none of them",
        "Skip such lines: put `jq -cR 'fromjson?'` before it in the pipe.",
        given=r"#!.*bash(?s:.*)\bjq (?:-\w+ )*(?:-[a-z]*s|--slurp)",
    ),
    KnownError(
        NEEDS_BASH,
        r"parse error: Invalid string: control characters from U\+0000",
        "jq got JSON with a raw line break or tab in a string, as after the `echo` of sh and zsh, which expands `\\n`",
        "Pass JSON on with `printf '%s' \"$input\"`, not with `echo`, and build it with `jq -n --arg`.",
        "sh",
    ),
    KnownError(
        SYNTAX,
        r"^(?:jq: )?parse error: .* at line \d+, column \d+$",
        "the text that it gives to jq is not JSON",
        "Check what jq is given. If that is the payload, pass it whole and in double quotes.",
    ),
)
