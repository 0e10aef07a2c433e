"""The record of something in a hook's scripts that will go wrong, and its kinds."""

from enum import Enum, auto

from hookwhy.model.issue import Issue
from hookwhy.util.classes import dataclass


class HazardKind(Enum):
    NEEDS_BASH = auto()
    ESCAPES = auto()
    STARTS_AGENT = auto()
    NO_TERMINAL = auto()
    MODULE_SYSTEM = auto()
    STRICT_EXIT = auto()
    LAST_TEST = auto()
    LINES_IN_JSON = auto()
    SYNTAX = auto()
    RELATIVE_PATTERN = auto()
    NO_ENTRY_POINT = auto()
    SEARCH = auto()
    CHANGED_INPUT = auto()
    MISSING_NEED = auto()
    MISSING_PACKAGE = auto()
    LOST_EXIT = auto()
    UNSET_VARIABLE = auto()
    OTHER_SYSTEM = auto()
    LOGIC = auto()


@dataclass(frozen=True, kw_only=True)
class Hazard(Issue):
    """The message follows the hook's name."""

    certain: bool = False
    program: str | None = None  # the one that works otherwise on another system
    here: bool = True  # it happens on this machine, not only on others
