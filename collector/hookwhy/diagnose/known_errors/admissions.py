"""Recognise the messages in which a hook that exits 0 reports that it did not do its work."""

import re

from hookwhy.diagnose.known_errors.lookup import GOT_OVER

_FAILED = r"\b(?:error|failed|not (?:found|installed|available)|missing|unavailable|unreachable|timed out)\b.{0,120}"
_OF_ANY_HOOK = (
    r"\bfail(?:ed|ing) open\b",
    r"\b(?:hook|guard|internal|unexpected)\]? (?:error|crashed)\b",
    r"\berror in (?:\S+ ){0,3}(?:hook|guard)\b",
    r"\b(?:failed to|unable to|could not|error) (?:pars|read)\w* (?:\w+ ){0,2}(?:input|stdin|payload|JSON)\b",
    _FAILED + r"\b(?:allowing|skipping (?:\w+ ){0,2}(?:checks?|guard|scan)"
    r"|(?:guard|checks?) (?:is |are )?(?:disabled|skipped|inactive))",
)
_OF_A_GUARD = (
    r"\b(?:not (?:found|installed|available)|could not (?:load|open|find)|failed to (?:load|open))\b.{0,120}"
    r"\b(?:skipp(?:ing|ed)|allowed|disabled|bypass\w*)\b",
    r"\b(?:error|exception) (?:in|during|while|running) (?:\S+ ){0,3}(?:check|validat|scan)\w*",
)
# These alone do not say that it gave up.
_AN_ERROR = r"\b(?:No module named\b|Cannot find (?:module|package)\b(?! [a-z]+ [a-z]))"
_AN_ERROR_OF_A_GUARD = (
    rf"{_AN_ERROR}|\bimport error\b|\b(?:hook|guard) failed\b|^(?:\[[^\]]*\] )?(?:error|exception|fatal): "
    r"|(?:^|[:\]] |\()(?-i:(?:Key|Type|Attribute|Value|Name|Reference|JSONDecode)Error)[:(]"
)
# A guard's good news has the same words.
_FOUND_NOTHING = re.compile(
    r"(?i)\b(?:no|0|without) (?:\w+ )?(?:errors?|failed|missing)\b|\b(?:errors?|failed|missing)[:=] ?0\b"
    r"|\bnot found (?:in|on|among) (?:\w+[ -]){0,3}\w*(?:list|patterns|rules|command|diff|prompt|content)\b"
    r"|\b(?:pattern|secret|match(?:es)?|violation|keyword|threat|issue|marker)s? (?:was |were )?not found\b"
    r"|\b(?:not found|missing)\W+using (?:the )?(?:default|built-in)"
)
_IN_QUOTES = re.compile(r'(?<![:{\[,])(?<![:,] )"[^"\n]* [^"\n]*"')  # a phrase, and no value of a log record in JSON


def admitting_line(output: str, of_guard: bool, echoed: str) -> str | None:
    """`echoed` is text that the hook was given, and may repeat."""
    phrases = "|".join(_OF_ANY_HOOK + _OF_A_GUARD * of_guard)
    for line in output.split("\n"):
        own = _FOUND_NOTHING.sub("…", _IN_QUOTES.sub("…", line[:500]))
        found = re.search(phrases, own, re.IGNORECASE)
        if not found and not GOT_OVER.search(own):
            found = re.search(_AN_ERROR_OF_A_GUARD if of_guard else _AN_ERROR, own, re.IGNORECASE)
        if found and found[0] not in echoed:
            return line
    return None
