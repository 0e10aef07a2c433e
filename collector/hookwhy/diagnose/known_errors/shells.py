"""Errors of bash syntax under another shell, and of variables and settings that are missing or wrong."""

from hookwhy.diagnose.known_errors import ARGUMENTS, BAD_SETTING, NEEDS_BASH, NO_VARIABLE, SYNTAX, KnownError

_DASH = r"^\S[^\n]*?: \d+: (?:[^\n:]+: )?"
_NAME = r"""[`'"]?(?!TERM\b)([A-Z][A-Z0-9_]{2,80})\b[`'"]?"""
_CREDENTIAL = r"([A-Z][A-Z0-9_]{1,60}_(?:KEY|TOKEN|SECRET|PASSWORD|URL|URI))"
_VARIABLE = r"env(?:ironment)? var(?:iable)?"
_UNSET = r"(?:is )?(?:required|missing|not (?:set|defined)|(?<!: )(?<!command )not found|must be set)"
USE_BASH = (
    "Run it with bash: start the script with `#!/usr/bin/env bash` and do not call it through `sh`. "
    "Move an inline command into such a script, or put it in `bash -c '…'`."
)
_SHELL = r"^\S[^\n]*?:(?: line | ?)\d+: "


ROWS = (
    KnownError(
        SYNTAX,
        r"^(?:\S*/)?\w*sh: (?:line )?1: (?:.*: )?[Bb]ad substitution",
        "its command has a placeholder such as `${{/}}`, which this agent does not replace and no shell can read",
        "Write `/` for `${{/}}`, and this agent's own variables for the others.",
        given=r"\$\{(?:/|(?!user_config\.)\w+\.[\w.]+)\}",
    ),
    KnownError(
        NEEDS_BASH,
        r"^trap: (ERR|DEBUG|RETURN|SIG[A-Z]+): bad trap|"
        + _DASH
        + r"(?:(\[\[|source|function|declare|typeset|shopt|pushd|let|mapfile|readarray|disown|\w+\+=.*): not found"
        r"|Illegal option (-o pipefail|-[Eadnst])\b|(Bad for loop variable)|Syntax error: (Bad function name))",
        "it is run by a POSIX sh such as dash, not by bash, and that shell rejects its bash syntax (`{name}`)",
        USE_BASH,
        "sh",
    ),
    KnownError(
        NEEDS_BASH,
        _DASH + r"""(?:(Bad substitution)|Syntax error: (redirection unexpected|"[(&]" unexpected))""",
        "it is run by a POSIX sh such as dash, not by bash, and that shell rejects a line (`{name}`), as it does "
        "bash syntax",
        f"{USE_BASH} If bash rejects that line too, correct it.",
        "sh",
    ),
    KnownError(
        ARGUMENTS,
        _SHELL + r"\$?(\d): (?:unbound variable|parameter (?:null or )?not set)",
        "it reads the argument `${name}`, and was given none",
        "Pass that argument to the script or the function. A hook's payload is on stdin, never in an argument.",
    ),
    KnownError(
        NEEDS_BASH,
        _DASH + r"\[: [^\n=-][^\n]*: unexpected operator",
        "a POSIX sh such as dash rejects one of its tests, as it does bash's `==` or a variable that is not quoted",
        "Write `=` for `==` between `[` and `]`, and put each variable in double quotes.",
        "sh",
    ),
    KnownError(
        NO_VARIABLE,
        _SHELL + r"\$?([a-z_]\w*|\w+\[[^\]\n]*\]): (?:unbound variable|parameter (?:null or )?not set)",
        "`{name}` has no value at that line, and the script treats that as an error",
        "Correct the name, or give it a value on every path to that line.",
    ),
    KnownError(
        NO_VARIABLE,
        _SHELL + r"\$\{?(\w+)\}?: ambiguous redirect",
        "it redirects to `${name}`, which is empty or has a space",
        "Give it a value, and put it in double quotes.",
    ),
    KnownError(
        NO_VARIABLE,
        r"^(?:pydantic\S*ValidationError: )?\d+ validation errors? for \w*Settings\n(\w+)\n +Field required",
        "its settings have no value for `{name}`, which it reads from an environment variable or a .env file",
        "Set that variable where the program is started. If it is the library's own setting, install the version of "
        "the library that the program was written for.",
    ),
    KnownError(
        BAD_SETTING,
        r"\d+ validation errors? for \w*Settings\s(\w+)\s+Extra inputs are not permitted",
        "its settings do not allow `{name}`, which is probably from another program's .env in the folder where it ran",
        'Start it in another folder, or give its settings class `extra="ignore"`.',
    ),
    KnownError(
        BAD_SETTING,
        r"\d+ validation errors? for \w*Settings\s(\w+)\s+Input should be "
        r"|^\W*([A-Z][A-Z0-9]*_[A-Z0-9_]+): Invalid (?:enum value|option: expected)",
        "it rejects the value of its setting `{name}`",
        "Correct that value. If you did not set it for this program, look in the variables that it inherits, and for "
        "another program's .env or settings file in the folder where it ran.",
    ),
    KnownError(
        NO_VARIABLE,
        _SHELL + r"\$?(\w+): (?:unbound variable|parameter (?:null or )?not set)",
        "`${name}` is not set, and the script treats that as an error",
        "Set it where the program is started. If optional, write `${{{name}:-}}` and skip the step that needs it.",
    ),
    KnownError(
        NO_VARIABLE,
        r"(?:raise KeyError\(key\) from None|<frozen os>.* in __getitem__)\nKeyError: '(\w+)'",
        "the environment variable `{name}` is not set",
        "Set it where the program is started. If optional, read it with `os.environ.get`.",
    ),
    KnownError(
        NO_VARIABLE,
        rf"\b{_NAME} (?i:{_VARIABLE} {_UNSET})|(?i:\b{_VARIABLE}) {_NAME} (?i:{_UNSET})|{_SHELL}{_NAME}: .*{_UNSET}$"
        rf"|(?i:\bmissing (?:required )?{_VARIABLE}s?:?) {_NAME}|(?i:\bplease set (?:the )?){_NAME} (?i:{_VARIABLE})",
        "it needs the environment variable `{name}`",
        'Set it where the program is started, as under "env" in the entry of an MCP server.',
    ),
    KnownError(
        NO_VARIABLE,
        r"^(?:[\d/]{10} [\d:]{8} )?(?:\w*Error: |ERROR:? |error: )?"
        rf"(?:{_CREDENTIAL} {_UNSET}|(?i:missing(?: required)?|please set) {_CREDENTIAL})\b"
        rf'|key not found: "{_CREDENTIAL}" \(KeyError\)',
        "it asks for `{name}`, which is probably an environment variable",
        'Set it where the program is started, as under "env" in the entry of an MCP server.',
    ),
    KnownError(
        NO_VARIABLE,
        r"""(?:getenv|environ\.get)\(["'](\w+)["']\)(?:\.\w+\(.*\n(?:[ ~^]+\n)?AttributeError: 'NoneType'"""
        r"|\)\n(?:[ ~^]+\n)?TypeError: (?:int|float)\(\) argument.*NoneType)",
        "the environment variable `{name}` is not set",
        'Set it where the program is started, as under "env" in the entry of an MCP server.',
    ),
)
