"""Find secrets by the name of their key, flag, header or variable, and tell them from code."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache

from hookwhy.privacy.edits import MARK, Edit


class Named(Enum):
    PASSWORD = auto()  # may be any word or number
    TOKEN = auto()  # made by a machine, and the word has other meanings in code
    LONG_TOKEN = auto()  # the name may mean a pattern too, so the value must be one long word
    HEADER = auto()  # a scheme, then the credentials
    COOKIE = auto()


_HINTS = ("pass", "pwd", "_pw", "secret", "token", "key", "credential", "auth", "cookie", "_salt", "_pat")

_HINT = re.compile("|".join(_HINTS))
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_KEY_KINDS = (
    "api|access|secret|private|signing|encryption|master|license|account|auth|app|client|session|shared|"
    "subscription|service|role|admin|deploy|webhook|hmac|jwt|consumer|application|routing|integration|unseal|write|apim"
)
_ENDINGS = (
    (
        Named.PASSWORD,
        re.compile(r"(?:pass_?(?:word|phrase|code)|passwd|(?:^|_|ssh|store|key|db|admin|smtp)pass|_pwd?|secret)$"),
    ),
    (Named.TOKEN, re.compile(rf"(?:token|(?:{_KEY_KINDS})_?key|api_?keys|credentials?|(?:^|_)auth|_salt)$")),
    (Named.LONG_TOKEN, re.compile(r"_pat$")),
    (Named.HEADER, re.compile(r"authorization$")),
    (Named.COOKIE, re.compile(r"(?:^|_)cookie$")),
)
_NOT_SECRET = re.compile(
    r"(?:^|_)(?:(?:no|is|has|use|ask|skip|show|require|allow|with)_[a-z]+|(?:max|min|num|per|eos|bos|pad|unk|sep|cls|"
    r"mask|cancel|cancellation)_token|(?:first|second|next|last|single|multi|render|must|should|did|will)_pass)$"
)
_SUFFIX = re.compile(r"(?:_(?:\d+|value|string|base|b|data|prod|production|staging|dev|test|live|old|new|confirm))+$")
# In the environment anything may follow the telling word (GITHUB_TOKEN_WORK), unless it says otherwise.
_VARIABLE = re.compile(r"(?:^|_)(?:password|secret|token|api_key)_")
_ABOUT_A_SECRET = re.compile(
    r"_(?:file|path|dir|url|uri|endpoint|id|name|arn|type|count|limit|budget|length|len|size|ttl|timeout|expiry|"
    r"seconds|ms|days|header|prefix|env|var|field|helper|command|cmd|re|regex|patterns?|enabled|required|store|mode)$"
)
_HOLDER = re.compile(r"(?:^|_)(?:secrets?|passwords?|credentials|api_?keys)$")
_DESCRIPTION = re.compile(
    r"_(?:description|title|label|placeholder|hint|help|message|error|format|kind|version|resolved|integrity|license|"
    r"ref|source|target|provider|driver|environment|namespace|region|host|port|user|username|login|email|database|"
    r"scopes?|algorithm|method|key|property|at|date|account|project|profile|from|engine|status)$"
)
_PLAIN_KEY = re.compile(r"(?:public|pub|primary|foreign|sort|partition|cache|hash|object|storage|idempotency)_key$")

_REFERENCE = re.compile(
    r"\$(?:[A-Z_][A-Z0-9_]*+|[a-z_]++|\d|env:\w+)(?![\w$])|\$[({]|\{\{|`|%\(\w+\)s|op://|"
    r"(?:\{[\w.\[\]'\"()]*\}|<[\w .:-]*>|%\w+%|%s|[*xX.•…]+|\$)\Z|" + re.escape(MARK)
)
_PATH = re.compile(r"(?:~|\.{1,2})/|/(?:home|Users|etc|run|var|tmp|usr|opt|root|mnt|dev|srv|app|secrets?)/")
_KEYWORDS = frozenset(
    """true false null none nil undefined yes no on off str string int integer number bool boolean bytes any object
    text required optional await new not lambda function async self this include omit same-origin read write
    inherit""".split()
)

_NAME_START = re.compile(r"[\w.-]{0,64}", re.ASCII)
_NAME_REST = re.compile(r"[\w-]{0,48}", re.ASCII)
_NAME_END = re.compile(
    r"""(?P<rest>[\w-]{0,48}+)(?P<close>["']\]?)?"""
    r"(?P<sign>[ \t]{0,40}(?:: ?&?[sS]tr(?:ing)? ?=|:=|=>|\?=|=(?![=~])|:(?!:))[ \t]{0,40}|, ?|>|[ \t]{1,8})",
    re.ASCII,
)
_QUOTED = re.compile(r"""[bfru]?(?:"(?![,}\]]\s*["}\]])((?:[^"\\\n]++|\\.)*+)|'((?:[^'\\\n]++|\\.)*+))""")
# A value with no quotes ends at white space, an escape, the next pair of a list, or a shell's operator.
_BARE = re.compile(
    r"""(?:[^\s"'`\\&;,|<]++|\\(?![nrtu"'\\\s])|(?!&&|\|\||</|.[\w.-]{1,40}=|[;|][a-z]{2,12} )[&;,|<])++"""
)
_LINE = re.compile(r"""[^\r\n"'`\\]*+""")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|digest|negotiate|ntlm|bot|api-?key|oauth|aws4-hmac-sha256)(?: +|\Z)")
_EXPRESSION = re.compile(r"[&*!]?[A-Za-z_][\w]*+(?:(?:\??\.|::|->)[A-Za-z_]\w*+)*+!?(?:[(\[<]|\)[.:])|\*?[(\[{|>=-]")
_IDENTIFIER = re.compile(r"[&*!]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d?)*[!?:]?")
_TYPE = re.compile(r"(?:[A-Z]{1,2}[a-z]+\d?)+(?:Str|String|Token|Auth|Key|Field|Type|Generator)")
_METAVARIABLE = re.compile(r"(?:YOUR|MY|THE|API|ACCESS|AUTH|CLIENT|TOKEN|KEY|PASS|WORD|SECRET|VALUE|TEXT|STRING|_)+")
_DECLARATION = re.compile(r"""(?:ENV |setenv |set -[gUx]+ |(?:define|[gs]etenv|environ\.get)\(["'])\Z""")
_SETTER = re.compile(r"""(?:config set |setx |\.(?i:set(?:env|property|\w*header)?|put)\(["'])\Z""")
_ATTRIBUTE = re.compile(r'value="([^"\n]{1,256}+)"')
_TRIPLE_QUOTED = re.compile(r"""[bfru]?(?:"{3}([^"]{1,4096}+)"{3}|'{3}([^']{1,4096}+)'{3})""")
_INI_MARGIN = re.compile(r"(?: *+\d++[→\t])?[+-]?[ \t]*+")
_INI_SECTION = re.compile(rf"{_INI_MARGIN.pattern}\[[\w .:-]++\]\s*+")
_INI_LINE = re.compile(rf"{_INI_MARGIN.pattern}(?:[\w.-]++ *+=|[#;]|\s*+$)")
_INI_VALUE = re.compile(r"[\w.!?*&-]{1,256}+[ \t\r]{0,40}+(?:\n|\Z)")
_LOOK_AHEAD = 256
# What else may join a name to its value. Names stand there for other reasons too, so the value must be no plain word.
_JOINS = (
    r"""["'\])]{0,4} ?(?:\|\||\?\?|or|[!=]==?) ?["']""",  # a default, or a comparison
    r"""["'\]]{1,2}, ?["'](?=[^\s"']{1,256}+["']\))""",  # the second of two arguments
    r"""["'\]]{1,3}\)\.(?:fill|type|send_?[kK]eys)\(["']""",  # a form in a browser test
    r"""(?:\[\d{0,4}\] ?= ?| +)["'](?:Basic |Bearer )?""",  # a C array, or a directive
    r""":? ?" ?[{;]?\s{1,40}send (?:-- )?["']""",  # an expect script
    r"""" \{[^{}]{0,200}?\sdefault *= *["']""",  # a Terraform variable
    r":-",  # a shell default
    r"(?::\*\*|\*\*:| \d:| is:?) +[`\"']?",  # Markdown and prose
    r"`? +\| +`?(?=[^\s|]{1,256}+ +\|)",  # a table
    r"</name>\s{0,40}<value>",
)
_JOINED = re.compile(
    rf"""(?:{"|".join(_JOINS)})(?![\w.]{{1,64}}+[(\[])(?=[^\s"']{{0,64}}?[A-Za-z])(?=[^\s"']{{0,64}}?[\d!#%^])"""
    r"""(?:(?<!["'])|(?=[^\s"']{8,256}+["']))([^\s"'`\\<}]{8,256}?)(?=[.,]?(?:\s|$)|["'`\\<}])"""
)


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Named | None:
    """What sort of secret a key, flag or variable of this name holds, if any."""
    words = _words(name)
    stem = _SUFFIX.sub("", words)
    if _NOT_SECRET.search(stem):
        return None
    for kind, ending in _ENDINGS:
        if ending.search(stem):
            return kind
    if name == "Pwd":  # in connection strings; PWD and pwd are a folder
        return Named.PASSWORD
    if name.isupper() and not _ABOUT_A_SECRET.search(words) and not _PLAIN_KEY.search(stem):
        return Named.TOKEN if stem.endswith("_key") or _VARIABLE.search(words) else None
    return None


@lru_cache(maxsize=4096)
def holds_secrets(name: str) -> bool:
    """Whether the values in an object of this name are secrets, whatever their own names."""
    words = _words(name)
    return bool(_HOLDER.search(words)) and not _NOT_SECRET.search(words)


def describes_a_secret(name: str) -> bool:
    words = f"_{_words(name)}"
    return bool(_ABOUT_A_SECRET.search(words) or _DESCRIPTION.search(words))


def _words(name: str) -> str:
    return "_".join(_PARTS.findall(name)).lower()


def is_reference(value: str) -> bool:
    """Whether a value only refers to a secret: a variable, a template slot or a placeholder."""
    return _REFERENCE.match(value[:_LOOK_AHEAD]) is not None


def is_placeholder(value: str) -> bool:
    """Whether a value is a reference, or a word such as `PASSWORD` in a usage line."""
    return is_reference(value) or _METAVARIABLE.fullmatch(value) is not None


def secret_in(kind: Named, value: str) -> Edit | None:
    """What to mask in a value that is known to be literal text."""
    scheme = _SCHEME.match(value)
    start = scheme.end() if scheme else 0
    secret = value[start:]
    if not secret.strip() or is_reference(secret) or _PATH.match(secret) or secret.lower() in _KEYWORDS:
        return None
    if kind is Named.LONG_TOKEN and not re.fullmatch(r"(?=\D*\d)[\w+/=.~-]{16,}", secret):
        return None
    if kind is Named.COOKIE and ("=" not in secret or is_reference(secret.partition("=")[2])):
        return None
    if kind is not Named.PASSWORD and not scheme and len(secret) < (8 if secret.isdigit() else 4):
        return None
    return Edit(start, len(value))


def lower_case(text: str) -> str:
    """Lower-case a text without changing offsets. `İ` would otherwise become two characters."""
    return text.replace("İ", "I").lower()


def may_name_a_secret(text: str) -> bool:
    """Rules out `author`, `max_tokens` and `bypassPermissions` before any JSON has to be parsed."""
    lower = lower_case(text)
    for hint in filter(lower.__contains__, _HINTS):
        position = 0
        while (at := lower.find(hint, position)) >= 0:
            rest = _NAME_REST.match(text, at + len(hint))
            start, position = _name_start(text, at), rest.end() if rest else at + 1
            if kind_of(name := text[start:position]) or holds_secrets(name):
                return True
    return False


def _name_start(text: str, hint: int) -> int:
    lead = _NAME_START.match(text[max(0, hint - 64) : hint][::-1])
    return hint - (lead.end() if lead else 0)


def find_named(text: str) -> Iterator[Edit]:
    lower = lower_case(text)
    position = 0
    while hint := _HINT.search(lower, position):
        rest = _NAME_REST.match(text, hint.end())
        start, position = _name_start(text, hint.start()), rest.end() if rest else hint.end()
        name = text[start:position]
        if kind := kind_of(name):
            edit, end = None, position
            if after := _NAME_END.match(text, hint.end()):
                edit, end = _read_value(text, kind, name, text[max(0, start - 1) : start], after)
            joined = None if edit else _JOINED.match(text, position)
            if joined and (kind is Named.PASSWORD or len(joined[1]) >= 16):
                edit, end = _literal(kind, text, *joined.span(1)), joined.end()
            if edit:
                yield edit
            if edit or end - position > _LOOK_AHEAD:  # never read a long value twice
                position = end


def _read_value(text: str, kind: Named, name: str, before: str, after: re.Match[str]) -> tuple[Edit | None, int]:
    """The secret that follows a name, if it is one, and how far the text was read."""
    sign, start = after["sign"].strip(), after.end()
    flag = name.startswith("-") and sign in ("", "=", ",")
    if sign == ">":
        end = text.find("<", start, start + _LOOK_AHEAD)
        element = before == "<" and end > 0 and text.startswith(f"</{name}>", end)
        return (_literal(kind, text, start, end), end) if element else (None, start)
    at = after.end("rest") - len(name)
    lead = text[max(0, at - 24) : at]
    declared = name.startswith(("aws_", "_auth")) or (name.isupper() and _DECLARATION.search(lead) is not None)
    declared |= _SETTER.search(lead) is not None
    if sign == "," and not (after["close"] and (flag or declared or kind is Named.HEADER)):
        return None, start
    if sign == ":" and name.lower() == "pass" and _is_test_result(name, lead, text[start : start + 6]):
        return None, start
    if not sign and after["close"] and (attribute := _ATTRIBUTE.match(text, start)):
        return _literal(kind, text, *attribute.span(1)), attribute.end()
    if lead.endswith("://") or (not sign and (after["close"] or not (flag or declared))):
        return None, start
    if quoted := _TRIPLE_QUOTED.match(text, start) or _QUOTED.match(text, start):
        if before in ("'", '"') and not after["close"] and text[start] == before:
            return None, start  # the quote closes the text that the name is in: input("Password: ")
        value = quoted[quoted.lastindex or 0]
        if (not after["close"] and value[:1] in " ),;") or (
            sign == "," and not (flag or declared) and not _SCHEME.match(value)
        ):
            return None, start
        return _literal(kind, text, *quoted.span(quoted.lastindex or 0)), quoted.end()
    if sign == ",":
        return None, start
    if kind is Named.COOKIE or (kind is Named.HEADER and _SCHEME.match(text, start)):
        return _read_header(text, kind, start) if sign == ":" or kind is Named.HEADER else (None, start)
    scheme = _SCHEME.match(text, start)
    bare = _BARE.match(text, scheme.end() if scheme and text[start].isupper() else start)
    if not bare:
        return None, start
    start, end = bare.start(), bare.start() + len(bare[0].rstrip(";,&|}]" + ")" * ("(" not in bare[0])))
    value = text[start:end][:_LOOK_AHEAD]
    assigned = after["sign"] == "=" and (flag or before in ("?", "&", ";") or (name.isupper() and "(" not in value))
    if flag and not sign:
        code = value.startswith(("-", "<", ">", "|", "[")) or _METAVARIABLE.fullmatch(value) is not None
    elif assigned or (sign == "=" and _INI_VALUE.match(text, start) and _is_in_section(text, at)):
        code = False
    else:
        in_statement = name.startswith(("self.", "this.")) or text.endswith(f", {name}", 0, after.end("rest"))
        following = ";" if in_statement and after["sign"] == " = " else text[end : end + 8]
        code = _is_code(kind, name, after["sign"], value, following)
    if code or text.startswith(MARK, start):
        return None, bare.end()
    return _literal(kind, text, start, end), end


def _is_test_result(name: str, lead: str, value: str) -> bool:
    """`PASS: test_login` and `tests pass: 42`. In YAML such a key is indented."""
    return not lead.endswith("  ") and (name == "PASS" or re.match(r"\d{1,4}\b", value) is not None)


def _is_in_section(text: str, at: int) -> bool:
    """Whether this line is in an `.ini` file, where a bare word is a value and never a variable."""
    *above, margin = text[max(0, at - 2 * _LOOK_AHEAD) : at].split("\n")
    other = next((line for line in reversed(above) if not _INI_LINE.match(line)), "")
    return _INI_MARGIN.fullmatch(margin) is not None and _INI_SECTION.fullmatch(other) is not None


def _read_header(text: str, kind: Named, start: int) -> tuple[Edit | None, int]:
    scheme = _SCHEME.match(text, start)
    several = kind is Named.COOKIE or (scheme and scheme[0].lower().startswith(("digest", "oauth", "aws4")))
    value = (_LINE if several else _BARE).match(text, scheme.end() if scheme else start)
    if not value or (kind is Named.COOKIE and not re.match(r"[\w.-]+=\S", value[0][:_LOOK_AHEAD])):
        return None, value.end() if value else start
    return _literal(kind, text, start, value.end()), value.end()


def _literal(kind: Named, text: str, start: int, end: int) -> Edit | None:
    edit = secret_in(kind, text[start:end])
    return edit and Edit(start + edit.start, end)


def _is_code(kind: Named, name: str, sign: str, value: str, following: str) -> bool:
    """Whether a value with no quotes is an expression, a type or prose. `.ini` and YAML files have secrets there."""
    if _EXPRESSION.match(value) or not any(map(str.isalnum, value)):
        return True
    if _TYPE.fullmatch(value):
        return True
    if not _IDENTIFIER.fullmatch(value):
        return False
    word = value.lower().strip("&*!?:_")
    if following[:1] in (",", ")", ";", "}") or word in name.lower() or ("." in value and kind_of(value)):
        return True
    if sign == "=":
        return False
    if not word.replace("_", "").isalnum():
        return True
    if re.match(r" +[^\s#]", following) or ("_" in value and "=" in sign):
        return not value[-1].isdigit()
    return kind is not Named.PASSWORD and len(value) < (20 if "=" in sign else 12) and not name.isupper()
