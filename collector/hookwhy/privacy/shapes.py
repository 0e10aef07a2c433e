"""Secrets that are known by their look: vendors' tokens, credentials in URLs and headers, and a few programs' flags."""

import re
from collections.abc import Iterator

from hookwhy.privacy.edits import Edit
from hookwhy.privacy.names import is_reference

# Each is a prefix, and what follows it. The prefixes double as the quick test for "nothing here".
_TOKENS = {
    "sk-": r"(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|(?=[\w-]{0,40}?[A-Za-z0-9]{20})[\w-]+)",  # Anthropic, OpenAI
    "[sr]k_(?:live|test)_": r"[A-Za-z0-9]{16,}",  # Stripe
    "whsec_": r"[A-Za-z0-9+/]{24,}",
    "gh[pousr]_": r"[A-Za-z0-9]{20,}",
    "github_pat_": r"\w{22,}",
    "gl(?:pat|rt|dt|ptt)-": r"[\w-]{20,}",
    "xox[abceoprs]-": r"[A-Za-z0-9-]{10,}",  # Slack
    "xapp-": r"\d-[A-Za-z0-9-]{10,}",
    "A[KS]IA": r"[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    "AIza": r"[\w-]{30,}",  # Google
    "GOCSPX-": r"[\w-]{20,}",
    r"ya29\.": r"[\w.-]{20,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "pypi-AgE": r"[\w-]{30,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "gsk_": r"[A-Za-z0-9]{30,}",  # Groq
    "xai-": r"[A-Za-z0-9]{30,}",
    r"SG\.": r"[\w-]{16,64}\.[\w-]{16,}",  # SendGrid
    "do[por]_v1_": r"[0-9a-f]{40,}",  # DigitalOcean
    "shp(?:at|ss|ca)_": r"[0-9a-fA-F]{32,}",  # Shopify
    r"hv[sb]\.": r"[\w-]{24,}",  # Vault
    "dckr_pat_": r"[\w-]{20,}",
    "lin_api_": r"[A-Za-z0-9]{30,}",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{40,}",
    "eyJ": r"(?<![-_]eyJ)[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+){0,3}",  # a JSON web token
}
_ANY_TOKEN = "|".join(prefix + rest for prefix, rest in _TOKENS.items())
_TOKEN = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=%[0-9A-F]{{2}})|(?<=[0-9\[]m))(?:{_ANY_TOKEN})", re.ASCII)
_PREFIX = re.compile("|".join(_TOKENS).encode())
_TOKEN_BYTES = bytes(ord("x") if re.match(rb"[\w.-]", bytes([code])) else ord(" ") for code in range(256))
_LONG_WORD = re.compile(b"x" * 15 + b"x*")

_WORD = r"""(?:"(?P<double>[^"\n]{1,256})"|'(?P<single>[^'\n]{1,256})'|(?P<bare>[^\s"'\\;&|]++))"""
_OPTIONS = r"\b[^\n;&|]{0,400}?\s"
# Each is a literal in lower case that must be there, and a pattern whose last matched group is the secret.
_CONTEXTS = (
    ("://", r"""://[^\s:/@"'\\]{0,128}+:(?!\d{1,5}[?#,])([^\s/"'\\]{1,256})@(?=[\w\[$%{])"""),
    ("://", r"""://([A-Za-z0-9_-]{32,256}+):?@"""),
    ("://", r"://(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    ("://", r"(?i)[?&](?:sig|signature|x-amz-signature|x-goog-signature)=([\w%+/=-]{16,})"),
    ("bearer ", r"(?i)\bbearer +(?=[\w.~+/-]{0,64}\d)([\w.~+/-]{12,}+=*)"),
    ("curl ", rf"""\bcurl{_OPTIONS}(?:-u ?|--(?:proxy-)?user[ =])["']?[^\s:"']{{0,128}}:([^\s"'\\]++)"""),
    ("mysql", rf"\bmysql(?:dump|admin)?{_OPTIONS}-p{_WORD}"),
    ("sshpass", rf"\bsshpass +-p *{_WORD}"),
    (" login ", rf"\b(?:docker|podman|az|registry) login{_OPTIONS}-p +{_WORD}"),
    (" login ", rf"\bmachine \S{{1,128}}\s+login \S{{1,128}}\s+password +{_WORD}"),
)
Context = tuple[str, re.Pattern[str]]
CONTEXTS: tuple[Context, ...] = tuple((hint, re.compile(pattern)) for hint, pattern in _CONTEXTS)


def may_hold_token(text: str) -> bool:
    """Tokens are long words, and most of a payload is not, so only those words are searched."""
    data = text.encode("ascii", "replace")
    words = [data[word.start() : word.end()] for word in _LONG_WORD.finditer(data.translate(_TOKEN_BYTES))]
    return _PREFIX.search(b" ".join(words)) is not None


def find_tokens(text: str) -> Iterator[Edit]:
    return (Edit(*token.span()) for token in _TOKEN.finditer(text))


def find_in_context(text: str, pattern: re.Pattern[str]) -> Iterator[Edit]:
    for match in pattern.finditer(text):
        group = match.lastindex or 0
        if not is_reference(match[group]):
            yield Edit(*match.span(group))
