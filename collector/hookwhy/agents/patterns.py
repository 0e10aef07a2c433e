"""Matchers that are regular expressions in JavaScript or Rust, read with Python's."""

import re
import warnings
from functools import lru_cache

_NAMED_GROUP = re.compile(r"\(\?<(?=\w)")


@lru_cache(maxsize=256)
def compile_pattern(matcher: str) -> re.Pattern[str] | None:
    """None if it is not a valid expression."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(_NAMED_GROUP.sub("(?P<", matcher))
    except (re.error, OverflowError, RecursionError):
        return None
