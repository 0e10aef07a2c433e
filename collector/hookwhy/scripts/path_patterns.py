"""A relative pattern that a hook tests against the start of a path that is always absolute."""

import re
from collections.abc import Iterator

from hookwhy.scripts.reading import ScriptText

_ASSIGNS = r"(?:^|[;({{]|&&)\s*(?:(?:local|export|const|let|var) )?({name})(?:: ?\w+)? ?=(?![=~]) ?(.*)"
_REWRITES = re.compile(
    r"rel(?:ative|path)|basename|\.(?:name|stem|suffix|parts)|replace|split|slice|sub(?:str|string)?\(|removeprefix|"
    r"lstrip|ltrimstr|\[\w*:|#|\|\s*(?:sed|cut|awk|xargs)|^(?!str\(|String\()\w+\("
)
# How each language tests the start of PATH against WHAT, which is a literal or a name.
_WHAT = r"""(?P<what>[^\s)]+)"""
_TESTS = {
    None: (
        r"""\[ +"?\$\{?PATH\}?"? +(?:[=!]?= +|=~ +\^)""" + _WHAT,
        r"""\$\{?PATH\}?"? *\| *grep +(?:-\w+ +)*["']\^""" + _WHAT,
        r"""\bgrep +(?:-\w+ +)*["']\^""" + _WHAT + r""" *<<< *"?\$\{?PATH\b""",
        r"""\bcase +"?\$\{?PATH\}?"? +in\s+(?P<arms>(?s:.*?))\besac\b""",
    ),
    "python": (
        r"(?<![\w.])PATH(?:\.startswith\(\s*\(?\s*| [=!]= | (?:not )?in (?=[A-Z_]+:|[\[({]))" + _WHAT,
        r"\bfnmatch(?:case)?\(PATH, " + _WHAT,
        r"""\bre\.(?:(?:full)?match\(r?["']\^?|search\(r?["']\^)""" + _WHAT + r"""["'], PATH\b""",
    ),
    "node": (r"(?<![\w.])PATH(?:\??\.startsWith\(\s*| [=!]==? )" + _WHAT, r"/\^(?P<what>\S+)/i?\.test\(PATH\)"),
}
_RELATIVE = re.compile(r"\.?\w[\w-]*(?:/|\.\w)[\w./-]*|\.\w[\w.-]*")


def relative_pattern(source: ScriptText, field: str) -> tuple[str, int] | None:
    """Return the first such pattern and its line. `field` is the key that holds the path."""
    text = source.text
    for variable in _holders(text, field):
        for test in _TESTS[source.language]:
            for found in re.finditer(test.replace("PATH", variable), text):
                for pattern in _patterns(found, text):
                    start = _RELATIVE.match(pattern.replace("\\", ""))
                    # With `*/src/` or the like beside it, the author has allowed for both forms.
                    if start and not re.search(rf"[/*]\)?{re.escape(start[0])}", text.replace("\\", "")):
                        return start[0], source.line_at(found.start())
    return None


def _holders(text: str, field: str) -> Iterator[str]:
    """The variables that are given the field as it came, and never anything else."""
    if field not in text:
        return
    for name, value in re.findall(_ASSIGNS.format(name=r"\w+"), text, re.MULTILINE):
        is_field = re.search(rf"""[."']{field}\b""", value) and not _REWRITES.search(value.partition(";")[0])
        if is_field and len(re.findall(rf"(?<![\w$.]){name} ?=(?![=~])", text)) == 1:
            yield name


def _patterns(test: re.Match[str], text: str) -> list[str]:
    if arms := test.groupdict().get("arms"):
        heads = [] if "case " in arms else re.findall(r"(?:\A|;;)\s*([^\s()#][^()\n]*)\)", arms)
        return [each.strip(" \"'") for head in heads for each in head.split("|")]
    what = (test.groupdict().get("what") or "").lstrip("([{")
    is_shell = "$" in test[0].partition(what)[0] or "grep" in test[0]
    name = re.match(r'"?\$\{?(\w+)' if is_shell else r"(\w+):?$", what)
    if not name:
        is_expression = not is_shell and not re.search(r"""["']|\.test\(""", test[0])
        return [] if is_expression else [what.lstrip("\"'")]
    line_end = text.find("\n", test.end()) % (len(text) + 1)
    loops = re.findall(rf"""\b{name[1]} (?:in|of) "?\$?\{{?(\w+)""", text[:line_end])
    values = re.search(rf"\b{loops[-1] if loops else name[1]} ?= ?[\[({{]([^\])}}]*)", text)
    return re.findall(r"""["']([^"'\n]+)["']""", values[1]) if values else []
