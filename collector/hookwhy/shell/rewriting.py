"""Shell text rewritten for the parser, with every command still on its line."""

import re
from fnmatch import fnmatchcase

_CASE = re.compile(
    r'^case "?\$\{?(?P<name>\w+)(?::-(?P<default>[\w-]*))?\}?"? in *\n(?P<arms>.*?)^esac', re.MULTILINE | re.DOTALL
)
_ARM = re.compile(r"""(?:\A|(?<=;;))((?:[ \t]*+(?:#.*)?\n)*+[ \t]*+([\w"'*|. -]++)\))((?s:.*?))(;;|\Z)""")
# A top-level `if` whose only test is for one first argument, or for a terminal on stdin.
_IF = re.compile(
    r"""^(if \[\[? (?:"?\$(?:1|\{1:?-?\})"? ==? ["']?([\w-]+)["']?|-t 0) \]\]?;? *\n?then)"""
    r"""((?:(?!\b(?:if|fi|else|elif)\b).)*(?=; *fi$)|.*(?:\n(?:[ \t].*)?)*?(?=\n(?:fi|else|elif)\b))""",
    re.MULTILINE,
)
_FISH = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"^(\s*)set (?:-[lgx]+ )*(\w+) \((.*)\)$", r"\1\2=$(\3)"),
        (r"^(\s*)set (?:-[lgx]+ )*(\w+) ", r"\1\2="),
        (r"^(\s*)set ", r"\1: "),
        (r"^(\s*(?:else )?(?:if|while) )not ", r"\1! "),
        (r"; *and ", " && "),
        (r"; *or ", " || "),
        (r"^(\s*)else if (.*)", r"\1elif \2; then"),
        (r"^(\s*if .*)", r"\1; then"),
        (r"^(\s*(?:for|while) .*)", r"\1; do"),
        (r"^(\s*function \S+).*", r"\1 {"),
    )
]
_FISH_ENDS = {"if": "fi", "for": "done", "while": "done", "function": "}"}
_FISH_SUBSTITUTION = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*'|\$\()|\(""")


def for_argument(text: str, argument: str) -> str:
    """Without the top-level branches that this first argument, which may be empty, does not select."""

    def chosen(case: re.Match[str]) -> str:
        name, body = case["name"], case["arms"]
        values = re.findall(rf'\b{name}=("?\$\{{?1\b(?::-([\w-]+))?)?', text)
        is_first = name == "1" or (len(values) == 1 and values[0][0])
        word = is_first and (argument or case["default"] or "".join(each for _, each in values[:1]))
        if not word or re.search(r"\bcase\b|;&", body):
            return case[0]
        arms = list(_ARM.finditer(body))
        patterns = ((arm, each.strip(" \"'")) for arm in arms for each in arm[2].split("|"))
        taken = next((arm for arm, pattern in patterns if fnmatchcase(word, pattern)), None)
        if not taken or "".join(arm[0] for arm in arms).strip() != body.strip():
            return case[0]
        kept = (arm[0] if arm is taken else arm[1] + "\n" * arm[3].count("\n") + arm[4] for arm in arms)
        return case[0].replace(body[: arms[-1].end()], "".join(kept))

    def tested(branch: re.Match[str]) -> str:
        return branch[0] if branch[2] == argument else f"{branch[1]} :" + "\n" * branch[3].count("\n")

    return text if re.search(r"\bshift\b|\bset --", text) else _IF.sub(tested, _CASE.sub(chosen, text))


def fish_as_sh(text: str) -> str:
    """Assignments, conditions, loops and functions. Any other block is left unclosed, and so is not understood."""
    lines, ends = [], []
    for line in text.split("\n"):
        first = "".join(line.split()[:1])
        if first in ("switch", "begin", "and", "or"):
            return "{"
        ends += [_FISH_ENDS[first]] if first in _FISH_ENDS else []
        for pattern, replacement in _FISH:
            line = pattern.sub(replacement, line)
        line = _FISH_SUBSTITUTION.sub(lambda found: found[1] or "$(", line)
        lines.append(line.replace("end", ends.pop(), 1) if first == "end" and ends else line)
    return "\n".join(lines)
