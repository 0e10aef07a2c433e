"""The parts of shell text, as `parser.parse` returns them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import field

from hookwhy.util.classes import dataclass

PIPE, STDERR = "|", "&2"
SHELLS = ("sh", "bash", "dash", "zsh")


@dataclass(frozen=True)
class Part:
    text: str  # as written
    quoted: bool = False
    variable: str | None = None  # its name; empty for any other expansion
    default: str | None = None
    inner: tuple["Command", ...] = field(default=(), compare=False)  # the commands of a `$(…)`


@dataclass(frozen=True)
class Word:
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, text: str) -> "Word":
        return cls((Part(text, quoted=True),))

    @property
    def text(self) -> str:
        """Without its quotes, and with expansions as written."""
        return self.parts[0].text if len(self.parts) == 1 else "".join([part.text for part in self.parts])

    @property
    def is_literal(self) -> bool:
        return all(part.variable is None for part in self.parts)

    @property
    def only(self) -> Part | None:
        """The one part that is not empty, as in `"$x"`."""
        parts = [part for part in self.parts if part.text]
        return parts[0] if len(parts) == 1 else None


@dataclass(eq=False)
class Command:
    words: list[Word] = field(default_factory=list)
    assigns: list[str] = field(default_factory=list)
    values: dict[str, Word] = field(default_factory=dict)  # what it assigns, also by `local` and `export`
    line: int = 1
    start: int = 0  # offsets in the text
    end: int = 0
    word_spans: list[tuple[int, int]] = field(default_factory=list)
    certain: bool = True  # it runs every time
    at_top: bool = True  # outside every block and condition, though an earlier `exit` may come first
    tested: bool = False  # its status is a condition, so `set -e` does not apply
    branch: int = 0  # commands with the same number run one after the other
    function: str | None = None  # whose body it is in
    in_subshell: bool = False  # in parentheses, or in a block that something is piped into
    subshells: tuple[int, ...] = ()  # a number for each `(…)` and `$(…)` around it, outermost first
    source: "Command | None" = None  # the command that is piped into it
    redirected: bool = False  # its input is a file, a here-document, or a pipe into the block around it
    stdin: Word | None = None  # that file's name, or that document
    stdout: str | None = None  # PIPE (also when captured), STDERR or a file; None where it is the script's own
    merges_stderr: bool = False  # `2>&1` has sent its stderr to the script's own stdout
    targets: list[str] = field(default_factory=list)  # the files of all its redirections
    fallback: "Command | None" = None  # what follows it after `||`
    depth: int = 0  # how many blocks and conditions it is in
    in_else: bool = False  # those are all the `else` of an `if`
    in_library: bool = False  # it is from a file that the script sources

    @property
    def name(self) -> str:
        return self.words[0].text if self.words else ""

    @property
    def texts(self) -> list[str]:
        return [word.text for word in self.words]


@dataclass(frozen=True)
class Bashism:
    """Syntax that bash has and a POSIX sh lacks."""

    text: str
    line: int
    certain: bool


@dataclass(frozen=True)
class Script:
    commands: tuple[Command, ...] = ()  # in the order in which they would start
    functions: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()  # those that it reads with no default
    tests: str = ""  # the text of its [[ ]] conditions
    understood: bool = True
    defaulted: frozenset[str] = frozenset()  # the variables that it reads with a default
    bashisms: tuple[Bashism, ...] = ()
    compared: frozenset[str] = frozenset()  # the variables that a `case` or a test compares with something
    # The words of each `for NAME in` under NAME, and those of each array under `${NAME[@]}`.
    lists: Mapping[str, Sequence[Word]] = field(default_factory=dict, compare=False)
    # Each `case`, `for` and `[[`, with the words of its head and the offsets of all of it.
    heads: Sequence[Command] = field(default=(), compare=False)
    comments: Sequence[tuple[int, int]] = field(default=(), compare=False)  # the offsets of each

    @property
    def settings(self) -> list[str]:
        """The arguments of its `set` commands."""
        return [text for each in self.commands if each.name == "set" for text in each.texts[1:]]

    @property
    def is_strict(self) -> bool:
        return any(re.fullmatch(r"-[a-z]*e[a-z]*|errexit", text) for text in self.settings)
