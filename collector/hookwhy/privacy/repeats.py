"""Find bare repeats of a secret that was recognised elsewhere, as in a scanner's report."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from hookwhy.privacy.edits import MARK, Edit, Unescaped

_MOST = 32  # each costs one search of the text, and masking must stay linear
_LONGEST = 256
# `postgres`, `my-app` and `5432` are passwords in one place and ordinary words everywhere else.
_ORDINARY = re.compile(r"[A-Za-z_. /-]{0,19}|[\d_. /:-]*|[a-z_. /-]*|.{0,5}")
_SHORTEST_PIECE, _MOST_INDEXED = 8, 100_000
_WORDS = re.compile(r"(?:[A-Z]?+[a-z]{2,}+|[\W_])*+[a-z]?|[A-Z\W_]*")


def distinctive(values: Iterable[str]) -> tuple[str, ...]:
    """Keep the values that are too unusual to be anything but the secret."""
    spellings = (each for value in values if len(value) <= _LONGEST for each in (value, Unescaped(value).text))
    distinct = dict.fromkeys(each.strip('"') for each in spellings if MARK not in each)
    return tuple(islice((each for each in distinct if not _ORDINARY.fullmatch(each)), _MOST))


def find_repeats(secrets: Sequence[str], text: str) -> Iterator[Edit]:
    for secret in secrets:
        end = 0
        while (start := text.find(secret, end)) >= 0:
            end = start + len(secret)
            # A short one inside a longer word, such as a hash, is chance.
            if len(secret) >= 12 or not (text[max(0, start - 1) : start].isalnum() or text[end : end + 1].isalnum()):
                yield Edit(start, end)


class Pieces:
    """Finds what was cut from a secret, as by `${TOKEN:0:20}`, unless that is short or made of ordinary words."""

    def __init__(self, secrets: Iterable[str]) -> None:
        every = (piece for secret in dict.fromkeys(secrets) for piece in _pieces(secret))
        self._known = set(islice(every, _MOST_INDEXED))

    def find(self, text: str) -> Iterator[Edit]:
        start = 0
        for is_known, run in groupby(map(self._known.__contains__, _pieces(text)) if self._known else ()):
            following = start + len(list(run))
            if is_known and not _WORDS.fullmatch(text, start, end := following + _SHORTEST_PIECE - 1):
                yield Edit(start, end)
            start = following


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + _SHORTEST_PIECE] for start in range(len(text) - _SHORTEST_PIECE + 1))
