"""Parse shell text into simple commands, without running or expanding anything.

It knows enough of sh and bash to tell which programs a hook starts and whether it always starts them. It never
raises: text that it cannot follow gives a `Script` that is not `understood`, about which nothing should be claimed.
"""

import re
from functools import lru_cache
from itertools import count

from hookwhy.shell.syntax import PIPE, STDERR, Command, Part, Script, Word
from hookwhy.shell.words import UnparsedError, WordReader
from hookwhy.util.classes import dataclass

_LONGEST = 200_000
_DEEPEST, _LONGEST_PIPELINE = 24, 100
_BLANK = re.compile(r"(?:[ \t]|\\\n)+|#[^\n]*")
_LINE_END = re.compile(r"\n")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;|\n()]|&(?!>)")
_REDIRECT = re.compile(r"(\d*)(<<<|<<-?|&>>?|[<>]&|>>|>\||<>|[<>](?!\())")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(?:\[[^\]]*\])?\+?=", re.ASCII)
_TEST_END = re.compile(r"\s\]\](?![^\s;&|)])")
_FUNCTION = re.compile(r"[ \t]*\([ \t]*\)")
_IN_DOCUMENT = re.compile(r"(\$\{[^}\n]*\}|\$\w+|\$\(.*\))")
_COMPARED = re.compile(r'\bcase "?\$\{?(\w+)|\$\{?(\w+)\}?"? (?:[=!]?=|-eq|-ne) ')
_LEAVES = ("exit", "return")
_DECLARES = ("local", "export", "readonly", "declare")


@dataclass
class _Block:
    """An open compound command."""

    end: str
    sure: bool  # its body is sure to run
    start: int  # the index of its first command
    branch: int  # the one to go back to
    optional: bool  # it comes after && or ||
    fed: bool = False  # something is piped into it
    testing: bool = False  # in its condition
    function: str | None = None
    in_else: bool = False
    head: Command | None = None


@lru_cache(maxsize=512)
def parse(text: str) -> Script:
    parser = _Parser(text[:_LONGEST].replace("\r\n", "\n"))
    try:
        parser.sequence(nested=False)
        understood = len(text) <= _LONGEST
    except UnparsedError:
        understood = False
    names = frozenset(parser.functions), frozenset(parser.variables)
    tests, defaulted = " ".join(parser.tests), frozenset(parser.defaulted)
    compared = frozenset("".join(found) for found in _COMPARED.findall(parser.text))
    commands, bashisms = tuple(parser.commands), tuple(parser.bashisms)
    lists, heads, comments = parser.lists, parser.heads, tuple(parser.comments.items())
    return Script(commands, *names, tests, understood, defaulted, bashisms, compared, lists, heads, comments)


def parse_word(text: str) -> Word | None:
    """Parse text that is one word, such as the default in `${x:-default}`."""
    script = parse(f"x={text}")
    is_word = script.understood and script.commands and not script.commands[-1].words
    return script.commands[-1].values.get("x") if is_word else None


class _Parser(WordReader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.depth = 0
        self.heads: list[Command] = []
        self.functions: set[str] = set()
        self.tests: list[str] = []
        self.comments: dict[int, int] = {}
        self.lists: dict[str, list[Word]] = {}
        self.documents: list[tuple[Word, Command]] = []  # here-documents that start at the next line, by delimiter
        self.blocks: list[_Block] = []
        self.closed: list[Command] = []  # those of a block that has just ended, which a redirection would apply to
        self.branch, self.branches = 0, count(1)
        self.piped = False  # after |
        self.optional = False  # after && or ||
        self.may_have_left = False

    def is_certain(self) -> bool:
        return not (self.optional or self.may_have_left) and all(block.sure for block in self.blocks)

    def blank(self) -> bool:
        """Skip spaces or a comment."""
        if (found := self.take(_BLANK)) and found[0].startswith("#"):
            self.comments[found.start()] = found.end()
        return found is not None

    def sequence(self, nested: bool) -> None:
        """To the end of the text, or to the parenthesis that closes a substitution."""
        self.depth += 1
        if self.depth > _DEEPEST:
            raise UnparsedError
        floor, optional, branch = len(self.blocks), self.optional, self.branch
        previous, joint, length = None, "", 0
        while self.at < len(self.text):
            if self.blank():
                continue
            self.piped = joint in ("|", "|&")
            if self.ahead("(("):
                self.bashism("((")
                self.skip_brackets("(", ")")
            elif not (operator := self.take(_OPERATOR)):
                if command := self.command():
                    command.source = previous if joint in ("|", "|&") else None
                    if (length := length + 1 if command.source else 0) > _LONGEST_PIPELINE:
                        raise UnparsedError
                    if previous and joint == "||":
                        previous.fallback = command
                previous, joint = command, ""
            elif operator[0] == ")" and nested and len(self.blocks) == floor:
                self.depth, self.optional, self.branch, self.closed = self.depth - 1, optional, branch, []
                return
            else:
                for each in [*self.closed, *filter(None, [previous])]:
                    each.stdout = each.stdout or (PIPE if operator[0] in ("|", "|&") else None)
                    each.tested |= operator[0] in ("&&", "||")
                if operator[0] == "|" and self.closed and not (previous and previous.words):
                    previous = self.closed[-1]  # as in `( cd a && make ) | tail`
                self.closed = []
                joint = self.operator(operator[0], joint, optional)
        if nested or self.blocks:
            raise UnparsedError

    def operator(self, operator: str, joint: str, optional: bool) -> str:
        """Return what now joins the previous command to the next."""
        if operator == "\n":
            self.skip_documents()
            if joint in ("&&", "||", "|"):
                return joint
        if operator == "|&":
            self.bashism(operator)
        if operator == "(":
            self.open(")", not self.optional)
            return joint
        if operator == ")":
            self.close(")")
        elif operator in ("&&", "||"):
            self.optional = True
            if operator == "||" or not (self.commands and self.commands[-1].name in ("echo", "printf")):
                self.branch = next(self.branches)
        elif operator not in ("|", "|&"):
            self.branch = next(self.branches) if self.optional and not optional else self.branch
            self.optional = optional
        if operator.startswith((";;", ";&")):
            self.branch = next(self.branches)
            self.skip_pattern()
        return operator

    def command(self) -> Command | None:
        command, closed = Command(line=self.line(), start=self.at), self.closed
        while self.at < len(self.text):
            if self.blank():
                continue
            if redirect := self.take(_REDIRECT):
                self.redirect(command, redirect[1], redirect[2])
            elif _OPERATOR.match(self.text, self.at):
                break
            elif not command.words and (assignment := self.take(_ASSIGNMENT)):
                command.assigns.append(assignment[1])
                if "[" in assignment[0] or "+" in assignment[0]:
                    self.bashism(assignment[0])
                earlier = (Part(f"${assignment[1]}", True, assignment[1]),) * ("+" in assignment[0])
                command.values[assignment[1]] = Word(earlier + self.value(assignment[1]).parts)
            else:
                start, word = self.at, self.word()
                if not command.words and not word.parts[0].quoted and self.keyword(word.text, command):
                    return None
                command.word_spans.append((start, self.at))
                command.words.append(word)
                if command.name in _DECLARES and (named := _ASSIGNMENT.match(word.parts[0].text)):
                    command.values[named[1]] = Word((Part(word.parts[0].text[named.end() :]), *word.parts[1:]))
                if word.text.endswith("=") and self.ahead("("):
                    self.value(word.text[:-1])
            command.end = self.at
        command.certain, command.branch = self.is_certain(), self.branch
        command.at_top, command.depth = (
            not (self.blocks or self.optional),
            self.optional + sum(block.end != "}" or block.optional for block in self.blocks),
        )
        conditions = [block for block in self.blocks if block.end not in ("function", "}")]
        command.in_else = bool(conditions) and all(block.in_else for block in conditions) and not self.optional
        command.tested = any(block.testing for block in self.blocks)
        command.redirected |= any(block.fed for block in self.blocks)
        command.in_subshell = any(block.fed or block.end == ")" for block in self.blocks)
        command.function = next((block.function for block in reversed(self.blocks) if block.function), None)
        self.may_have_left |= command.name in _LEAVES and not command.function
        for each in closed:
            each.redirected, each.stdout = each.redirected or command.redirected, each.stdout or command.stdout
        self.commands.append(command)
        self.closed = closed
        return command

    def redirect(self, command: Command, descriptor: str, operator: str) -> None:
        if operator in ("<<<", "&>", "&>>"):
            self.bashism(operator)
        self.blank()
        target = self.word()
        if operator in ("<<", "<<-"):
            self.documents.append((target, command))
        elif operator != "<<<":
            command.targets.append(target.text)
        if operator.startswith("<"):
            command.redirected, command.stdin = True, target
        elif (descriptor, operator, target.text) == ("2", ">&", "1"):
            command.merges_stderr = not command.stdout
        elif descriptor in ("", "1") and (operator, target.text) == (">&", "2"):
            command.stdout = None if command.merges_stderr else STDERR
        elif descriptor in ("", "1"):
            command.stdout = target.text

    def value(self, name: str) -> Word:
        if self.ahead("("):
            self.bashism("=(…)")
            start, items = self.at + 1, self.lists.setdefault(f"${{{name}[@]}}", [])
            self.at = start
            while not self.ahead(")"):
                items += [] if self.blank() or self.take(_LINE_END) else [self.word()]
            self.at += 1
            return Word((Part(self.text[start : self.at - 1], variable=""),))
        return self.word() if self.at < len(self.text) and self.text[self.at] not in " \t\n;&|<>)" else Word.of("")

    def keyword(self, word: str, head: Command) -> bool:
        if word in ("if", "{"):
            self.open("fi" if word == "if" else "}", not self.optional, testing=word == "if")
        elif word in ("then", "elif", "else", "do") and self.blocks:
            self.blocks[-1].sure, self.blocks[-1].testing, self.blocks[-1].in_else = (
                False,
                word == "elif",
                word == "else",
            )
            self.branch = next(self.branches)
        elif word in ("while", "until"):
            self.open("done", not self.optional, testing=True)
        elif word in ("for", "select", "case"):
            self.header(word, head)
        elif word in ("fi", "done", "esac", "}"):
            self.close(word)
        elif word == "[[":
            if not (end := _TEST_END.search(self.text, self.at)):
                raise UnparsedError
            self.bashism("[[")
            self.tests.append(self.text[self.at : end.start()])
            self.defaulted.update(re.findall(r"\$\{(\w+):?-", self.tests[-1]))
            self.variables.update(re.findall(r"\$\{?(\w+)\b(?!:?-)", self.tests[-1]))
            self.at = head.end = end.end()
            head.words = [Word((Part(self.text[head.start : head.end]),))]
            self.heads.append(head)
        elif word == "function" or _FUNCTION.match(self.text, self.at):
            self.blank()
            if word == "function":
                self.bashism(word)
                word = self.word().text
            self.functions.add(word)
            self.take(_FUNCTION)
            self.open("function", False)
            self.blocks[-1].function = word
        else:
            return word in ("!", "time")
        return True

    def header(self, keyword: str, head: Command) -> None:
        """The words of `for x in a b` and `case x in`, which are not a command."""
        words: list[Word] = []
        while self.blank() and not _OPERATOR.match(self.text, self.at) and self.at < len(self.text):
            if (word := self.word()).text == ("in" if keyword == "case" else "do"):
                break
            words.append(word)
        if keyword == "for" and words:
            self.lists.setdefault(words[0].text, []).extend(words[2:])
        self.open("esac" if keyword == "case" else "done", False)
        head.words, self.blocks[-1].head = [Word((Part(keyword),)), *words], head
        if keyword == "case":
            self.skip_pattern()

    def skip_pattern(self) -> None:
        while self.at < len(self.text) and not self.ahead("esac"):
            if self.blank():
                continue
            if not self.ahead("(", "|", "\n", ")"):
                self.word()
                continue
            self.at += 1
            if self.text[self.at - 1] == ")":
                return

    def open(self, end: str, sure: bool, testing: bool = False) -> None:
        self.blocks.append(_Block(end, sure, len(self.commands), self.branch, self.optional, self.piped, testing))
        self.branch, self.optional = self.branch if end == "}" else next(self.branches), False

    def close(self, end: str) -> None:
        if not self.blocks or (block := self.blocks.pop()).end != end:
            raise UnparsedError
        if block.head:
            block.head.end = self.at
            self.heads.append(block.head)
        for each in self.commands[block.start :] if end == ")" else ():
            each.subshells = (block.start, *each.subshells)
        if self.blocks and self.blocks[-1].function:
            block = self.blocks.pop()
        self.closed, self.branch, self.optional = self.commands[block.start :], block.branch, block.optional

    def skip_documents(self) -> None:
        for delimiter, command in self.documents:
            end = re.compile(rf"^\t*{re.escape(delimiter.text)}$", re.MULTILINE).search(self.text, self.at)
            body = self.text[self.at : end.start() if end else None].removeprefix("\n")
            pieces = [body] if any(part.quoted for part in delimiter.parts) else _IN_DOCUMENT.split(body)
            parts = (Part(text, True, text.strip("${}") if index % 2 else None) for index, text in enumerate(pieces))
            command.stdin = Word(tuple(parts))
            self.at = end.end() if end else len(self.text)
        self.documents.clear()
