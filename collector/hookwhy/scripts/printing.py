"""The text that a shell command prints, as far as its words show it."""

import json
import re

from hookwhy.scripts.ending import UNKNOWN
from hookwhy.scripts.jq_paths import jq_program
from hookwhy.shell.expansion import results
from hookwhy.shell.syntax import PIPE, Command, Part, Word

RAW = "\u2e3a"  # like `UNKNOWN`, for text that may have quotes or several lines
_FREE_TEXT = re.compile(
    r"(?:head|tail)(?: -n ?| -)(?!1\b)\d|cat \S+\.(?:md|txt)\b|"
    r"git (?:status|diff)\b|git log(?!.* -(?:n ?)?1\b)|grep -\w*n|"
    r"jq -r \.(?:tool_input\.(?:command|content|new_string)|prompt)\b(?!.*\|)|jq -\w*R\w* \.$|"
    r"(?:npx|pnpm|bunx|(?:npm|bun|yarn|make) (?:run|test|lint|check|build)|uv run|ruff|pytest|cargo|tsc|eslint|mypy|"
    r"go (?:vet|test|build))\b(?!.*-version)"
)
_LISTS_CHANGES = re.compile(r"git (?:status(?: -[-\w]+)*|diff --stat.*)")
_RULED_LINE = re.compile(r"[\u2500-\u257f]{8,}")
_COLOUR = re.compile(r"\\(?:033|e|x1[bB])\[[\d;]*m|\$\{?(?:RED|GREEN|YELLOW|BLUE|CYAN|MAGENTA|BOLD|DIM|NC|RESET)\}?$")
_ESCAPES = {"n": "\n", "t": " ", "\\": "\\"}
_JQ_MESSAGE = re.compile(r'(?:\A|\bthen|\|)\s*("(?:[^"\\]|\\.|" *\+ *[.\w]+ *\+ *")+")\s*(?:\Z|else|elif|end)')
_JQ_RESULT = re.compile(r"(?:\A|\bthen|\belse|\|)\s*(?=\{)")
_OBJECT_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`\\]|\\.)*`|[\w$.]+|\S""", re.DOTALL)


def printed(command: Command, raw: str = UNKNOWN, depth: int = 3) -> list[str]:
    """More than one text for a jq program that chooses between replies, and none where nothing is known."""
    words = [literal(word, raw, depth) for word in command.words[1:]]
    if command.name == "echo":
        text = " ".join(word for word in words if word not in ("-e", "-n"))
        return [] if _RULED_LINE.fullmatch(text) else [(_unescaped(text) if "-e" in words else text) + "\n"]
    if command.name in ("head", "tail") and command.source and command.source.name in ("echo", "printf"):
        return printed(command.source, raw, depth)
    if command.name == "printf" and words and words[0] != "-v":
        values = iter(words[1:])
        return [re.sub(r"%[-\d.]*([sdbq])", lambda found: _converted(found[1], next(values, "")), _unescaped(words[0]))]
    if command.texts == ["cat"] and command.stdin and "\n" in command.stdin.text:
        return [literal(command.stdin, raw, depth)]
    if is_document(command) and command.stdout != PIPE:
        return [f"the text of {words[0].rpartition('/')[2]}\n"]
    lister = command.source if command.name in ("head", "tail") and command.source else command
    if command.stdout != PIPE and not command.tested and _LISTS_CHANGES.fullmatch(" ".join(lister.texts)):
        return [f"the output of {' '.join(lister.texts[:2])}\n"]
    program = jq_program(command, reads_stdin=False) or ""
    if command.stdout != PIPE and "-r" in command.texts and (message := _JQ_MESSAGE.search(program)):
        text = _unescaped(re.sub(r'\\\(.*?\)|" *\+ *[.\w]+(?: *\+ *")?', UNKNOWN, message[1]))
        return [text.strip('"').replace('\\"', '"') + "\n"]
    replies = (_object_literal(program[found.end() :]) for found in _JQ_RESULT.finditer(program))
    return [json.dumps(each, ensure_ascii=False) + "\n" for each in replies if each is not None]


def is_document(command: Command) -> bool:
    return command.name == "cat" and len(command.words) == 2 and command.texts[1].endswith((".md", ".txt"))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([nt\\])", lambda found: _ESCAPES[found[1]], text)


def _converted(conversion: str, value: str) -> str:
    return _unescaped(value) if conversion == "b" else value


def literal(word: Word, raw: str = UNKNOWN, depth: int = 3) -> str:
    pieces = (part.text if part.variable is None else _computed(part, raw, depth) for part in word.parts)
    return _COLOUR.sub("", "".join(pieces))[:4000]


def _computed(part: Part, raw: str, depth: int) -> str:
    """A substitution's text is followed only where one command prints all of it."""
    if _COLOUR.match(part.text):
        return ""
    ends = results(part)
    if len(ends) == 1 and depth and len(texts := printed(ends[0], raw, depth - 1)) == 1:
        return texts[0].rstrip("\n")
    return raw if ends and _FREE_TEXT.match(" ".join(ends[-1].texts)) else UNKNOWN


def _object_literal(text: str) -> object:
    """Read the object at the start of a jq program. None if there is none, or its keys are computed."""
    tokens = [found[0] for found in _OBJECT_TOKEN.finditer(text[:4000])][::-1]

    def value(depth: int) -> object:
        if tokens[-1] == "{" and depth < 8:
            tokens.pop()
            members = {}
            while (key := tokens.pop()) != "}":
                if key != ",":
                    if not re.fullmatch(r"""["']?\w+["']?""", key):
                        raise IndexError
                    members[key.strip("\"'")] = value(depth + 1) if tokens[-1] == ":" and tokens.pop() else UNKNOWN
            return members
        taken, level = [], 0
        while level or tokens[-1] not in (",", "}"):
            taken.append(tokens.pop())
            level += (taken[-1] in ("(", "[", "{")) - (taken[-1] in (")", "]", "}"))
        pieces = [each for each in taken if each not in ("(", ")", "+")]
        if any(each[0] in "\"'" for each in pieces) and all(each[0] in "\"'$." for each in pieces):
            return re.sub(r"\\\(.*?\)", UNKNOWN, "".join(e[1:-1] if e[0] in "\"'" else UNKNOWN for e in pieces))
        return {"true": True, "false": False, "null": None}.get("".join(taken).lower(), UNKNOWN)

    try:
        found = value(0)
        return found if tokens[-1:] in ([], ["else"], ["elif"], ["end"]) else None
    except IndexError:
        return None
