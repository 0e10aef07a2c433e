"""The names that a hook's code compares with the tool's name, or with another field of its payload."""

import re

from hookwhy.scripts.reading import ScriptText

_HOLDER = r"""\b(\w+) ?=(?!=)(?:(?!; *\w+=).|(?<=-c ["'])\n(?:.*\n){1,5}?){0,200}[."']FIELD\b.*"""
_IN_PLACE = r"""FIELD(?:["'](?:, ?["']{2})?[\])])?"""
_NAME = r"""["']?[\w*.-]+["']?"""
_QUOTED = r"""["'][\w.-]+["']"""
_LIST = rf"[\[({{]\s*{_QUOTED}(?:,\s*{_QUOTED})*,?\s*[\])}}]"
_TESTS = (
    rf"""\$\{{?VAR\}}?"? +[=!]?= +({_NAME})""",
    rf"\bVAR ?[=!]==? ?({_QUOTED})",
    rf"\bVAR (?:not )?in ({_LIST})",
    rf"({_LIST})\.includes\(VAR\)",
    r"""\$\{?VAR\}?"? +=~ +\^\(([\w|]+)\)\$""",
)
_CASE = r'case "?\$\{?VAR\}?"? in((?s:.*?))\besac'
_ARM = re.compile(r"""(?m)^[ \t]*([\w"| ]+)\)(?!\s*(?:exit 0|;;(?!\s*\*\)\s*exit 0)))""")
_NAMED_LIST = re.compile(rf"\b([A-Z_]+)(?:: [\w\[\], .]+)? = (?:new Set\(|frozenset\()?({_LIST})")
_OTHER_TEST = (
    r"""VAR\}?"?(?: +(?:=~|in\b|not in\b)|\.(?:lower|toLower|starts|includes| *\|))|"""
    r"(?:has|includes|test|switch ?)\(VAR\)"
)


def branches_for(source: ScriptText, field: str = "tool_name") -> list[tuple[list[str], int]]:
    """The names in each test or `case` arm that leads to work of its own, with its line."""
    holder = re.search(_HOLDER.replace("FIELD", field), source.text)
    if not (holder and source.is_legible) or not (source.shell or re.split("[_A-Z]", field)[0] in holder[1].lower()):
        return []
    found: dict[int, list[str]] = {}
    for each in re.finditer("|".join(_TESTS).replace("VAR", holder[1]), source.text):
        if _selects(each):
            found.setdefault(source.line_at(each.start()), []).extend(_names(each))
    for case in re.finditer(_CASE.replace("VAR", holder[1]), source.text):
        for arm in _ARM.finditer(source.text, *case.span(1)):
            found[source.line_at(arm.start(1))] = re.findall(r"\w+", arm[1])
    return [(names, line) for line, names in found.items()]


def _names(test: re.Match[str]) -> list[str]:
    return re.findall(r"[\w*.-]+", "".join(filter(None, test.groups())))


def compared_names(source: ScriptText, field: str = "tool_name") -> tuple[list[str], int] | None:
    """Return the names and the line of the first. None unless each test of the field is against literals."""
    holder = re.search(_HOLDER.replace("FIELD", field), source.text)
    if not source.is_legible or (re.search("(?i)lower|upper|\\btr\\b", holder[0]) if holder else source.shell):
        return None
    variable = _IN_PLACE.replace("FIELD", field)
    if holder and (source.shell or "tool" in holder[1].lower() or not field.startswith("tool")):
        variable = holder[1]
    tests = re.compile("|".join(_TESTS).replace("VAR", variable))
    text = source.text
    for name, items in _NAMED_LIST.findall(text):
        listed = " ".join(items.split())
        text = text.replace(f" in {name}:", f" in {listed}:")
        text = re.sub(rf"\b{name}\.(?:has|includes)\(", f"{listed}.includes(", text)
    found, case = list(tests.finditer(text)), re.compile(_CASE.replace("VAR", variable))
    heads = [head for each in case.findall(text) for head in re.findall(r"(?:\A|;;)\s*([^\s()][^()\n]*)\)", each)]
    rest = tests.sub("", re.sub(rf'case "?\$\{{?{variable}\}}?"? in', "", text))
    if re.search(_OTHER_TEST.replace("VAR", variable), rest):
        return None
    lines = [text.count("\n", 0, each.start()) + 1 for each in found if _selects(each)]
    lines += [line for _, line in branches_for(source, field)] if heads else []
    if not lines or re.search(rf"""\b{variable} = \w+\.get\(["']name["']""", text):
        return None
    names = [name for each in found for name in _names(each)]
    names += [each.strip(" \"'") for head in heads for each in head.split("|") if each.strip() != "*"]
    return (list(dict.fromkeys(names)), min(lines)) if names else None


def _selects(test: re.Match[str]) -> bool:
    """Whether the script goes on to its work for the tools named, and not for all the others."""
    before, after = test.string[max(test.start() - 3, 0) : test.start()], test.string[test.end() : test.end() + 200]
    is_negated = bool(re.search("!=|not in", test[0]) or before.rstrip(' "').endswith("!")) != bool(
        re.match(r" *\]+ *\|\|", after)
    )
    return is_negated == bool(re.match(r"(?:.*\n){0,2}.*\b(?:exit[ (]0|return\b)", after))
