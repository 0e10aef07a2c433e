"""The record of something that keeps a hook's command from starting, and its kinds."""

from enum import Enum, auto

from hookwhy.util.classes import dataclass


class FailureKind(Enum):
    MISSING_SCRIPT = auto()
    MISSING_PROGRAM = auto()
    MISSING_FOLDER = auto()  # the one that the settings give the hook to start in
    NOT_EXECUTABLE = auto()
    LINE_ENDINGS = auto()
    SPLIT_PATH = auto()
    UNSET_VARIABLE = auto()
    OTHER_FOLDER = auto()  # a relative path that is right only in the project's folder, where the hook is not
    RELATIVE_PATH = auto()  # the same while it is there
    NOT_IN_PLUGIN = auto()  # a plugin's script is looked for in the user's project
    OUTSIDE_PLUGIN = auto()  # a file beside the plugin's folder, which is not installed with it
    UNQUOTED_VARIABLE = auto()  # a path that would be split if its folder had a space
    WORDS_FOR_ENV = auto()  # Linux passes the rest of a `#!` line as one word
    NO_INTERPRETER_LINE = auto()  # so a shell reads a script in another language
    BYTE_ORDER_MARK = auto()  # it hides the `#!` line
    WRONG_INTERPRETER = auto()


# The hook works here and now.
LATENT = (FailureKind.RELATIVE_PATH, FailureKind.UNQUOTED_VARIABLE, FailureKind.OUTSIDE_PLUGIN)
MISREAD = (FailureKind.NO_INTERPRETER_LINE, FailureKind.BYTE_ORDER_MARK, FailureKind.WRONG_INTERPRETER)


@dataclass(frozen=True)
class StartFailure:
    kind: FailureKind
    name: str  # the program, the path or the variable
    needed_by: str | None = None  # the script that names it, where the hook's own text does not
    line: int | None = None  # in that script
    certain: bool = True  # the hook always comes to it, and has no fallback for it
    probed: bool = False  # the hook tests for it first
    gives_up: bool = False  # the hook exits 0 at once without it
    replaced: bool = False  # after `||` there is another program to do its work
    exit_code: int | None = None  # what the hook will exit with, where that is plain
