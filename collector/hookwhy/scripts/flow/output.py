"""Gather what a program prints into endings: one for each run of statements, with the exit code that closes it."""

import re
from dataclasses import field, replace

from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.flow.values import Payload, ReturnedCode, Values, text_of
from hookwhy.util.classes import dataclass
from hookwhy.util.messages import sounds_like_refusal

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_OBJECTS = re.compile(
    r"(?i)(?:^|[.:!] )\W*(?:do not|don't|never|use)\b|\b(?:dangerous|protected|(?:test|check|lint)s? (?:are )?fail)"
)


@dataclass
class Segment:
    """Statements that run one after the other."""

    is_default: bool = True  # it runs when no condition holds
    is_conditional: bool = False
    is_muted: bool = False  # it reports the hook's own failure, or is for debugging or for an option
    is_alone: bool = True  # so far it has only printed
    is_about_input: bool = False  # its condition has found something in the tool's input
    file: str | None = None  # whose condition it is under
    endings: list[Ending] = field(default_factory=list)  # more than one after a reply that has alternatives


class Output:
    def __init__(self, file: str | None) -> None:
        self.file, self.line, self.segment = file, 1, Segment()
        self.endings: list[Ending] = []
        self.before: frozenset[Ending] = frozenset()  # those that may have been printed on the way here
        self.last: list[Ending] = []
        self.always: set[Ending] = set()  # those under no condition
        self.acts = 0

    def write(self, values: Values, to_stderr: bool) -> None:
        self.acts += 1
        if self.segment.is_muted or Payload(is_text=True) in values:  # some hooks hand their input on
            return
        values = tuple(_COLOUR.sub("", each) if isinstance(each, str) else each for each in values)
        replies = [each for each in values if isinstance(each, str) and each.startswith("{")]
        earlier = (each for each in self.endings if each in self.before and each not in self.segment.endings)
        always = [each.streams[0] for each in earlier if each in self.always] if replies and not to_stderr else []
        first, *others = self._open()
        first.streams[0] = first.streams[0] or "".join(
            each for each in always[:1] if re.fullmatch(r"[^{]*\w[^{]*", each)
        )
        for text in replies[1:] if not others else ():
            self._keep(fork := replace(first, streams=list(first.streams)))
            fork.add(text, to_stderr)
        for each in (first, *others):
            each.add(replies[0] if replies else text_of(values), to_stderr)
        if not to_stderr:
            self.last = self.segment.endings if self.segment.is_default else []

    def exit(self, values: Values) -> None:
        self.acts += 1
        codes = exit_codes(values)
        if 2 in codes or (codes - {0} and not self.segment.is_muted):
            self.may_fail()
        if self.segment.is_muted:
            return
        for status in (each for each in values if isinstance(each, ReturnedCode)):
            for each in status.endings:
                each.exit_code = status.code
        if isinstance(values[0], str) and values[0] != UNKNOWN and len(values) == 1:
            said = " ".join((*(text for each in self.segment.endings for text in each.streams), values[0]))
            if not (self.segment.is_about_input or sounds_like_refusal(said) or _OBJECTS.search(said)):
                return  # the usual way for a program to report its own failure
            self.write(values, to_stderr=True)
        if all(isinstance(each, ReturnedCode) for each in values):
            return
        # Of 0 and one other code, the failure is what the text before it is about. A reply may go with either.
        is_reply = any("{" in each.streams[0] for each in self.segment.endings)
        if len(codes := codes if len(codes) == 1 or is_reply else codes - {0}) == 1 and None not in codes:
            for each in self._open():
                each.exit_code = next(iter(codes))

    def may_fail(self) -> None:
        for each in self.before:
            each.may_fail = True

    def close(self) -> None:
        for each in self.segment.endings:
            each.is_alone = self.segment.is_alone

    def finished(self) -> list[Ending]:
        for each in self.last:
            each.is_last = True
        return list({(each.line, *each.streams, each.exit_code): each for each in self.endings}.values())

    def _open(self) -> list[Ending]:
        if not self.segment.endings:
            self._keep(Ending(self.file, self.line, is_conditional=self.segment.is_conditional))
        return list(self.segment.endings)

    def _keep(self, ending: Ending) -> None:
        self.endings.append(ending)
        self.segment.endings.append(ending)
        self.before |= {ending}
        self.always |= {ending} if self.segment.is_default and self.segment.file is None else set()


def exit_codes(values: Values) -> set[int | None]:
    """None stands for one that is computed."""
    return set(map(_code, values))


def _code(value: object) -> int | None:
    if isinstance(value, ReturnedCode | int):
        return value.code if isinstance(value, ReturnedCode) else int(value)
    if isinstance(value, str) and value != UNKNOWN:
        return 1
    return 0 if value is None or value is ... else None
