"""Mask secrets in any text. Lines of JSON are read as JSON, so they stay valid."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from hookwhy.privacy import contexts, names, nested, private_keys, repeats, tokens
from hookwhy.privacy.edits import MARK, Edit, Unescaped, apply, shift, uncoloured

__all__ = ["MARK", "Masker", "is_masked"]

_Finder = Callable[[str], Iterable[Edit]]
_Select = Callable[[str], Sequence[_Finder]]
_NAMED = (names.find_named, nested.find_in_objects, nested.find_in_yaml)
_UNNAMED = (contexts.find_in_contexts, tokens.find_tokens)

_BODY = r'(?:[^"\\\n]++|\\.)*+'
_NUMBER = r"-?\d[\d.eE+-]*+"
# The last string of a line may be unfinished: the text was cut there.
_JSON_LINE = rf'(?:"{_BODY}(?:"|\\?$)|[ \t\r{{}}\[\],:]++|{_NUMBER}|true|false|null|NaN|-?Infinity)*+$'
_JSON_LINES = re.compile(rf'^\ufeff?(?=[ \t]*+[{{\["]){_JSON_LINE}(?:\n{_JSON_LINE})*+', re.MULTILINE)
_JSON_VALUE = re.compile(rf'"({_BODY})"?|{_NUMBER}')
_KEY_END = re.compile(r"\s*+:")
_AFTER_KEY = re.compile(r"\s*+:\s*+(\[\s*+)?")
_AFTER_ITEM = re.compile(r"\s*+,\s*+")
_LONG = 1 << 14
_DEEPEST = 8  # JSON in a string of JSON in a string of…
_PASSES = 4


def is_masked(text: str) -> bool:
    return MARK in text


class Masker:
    def __init__(self, patterns: Iterable[str] = ()) -> None:
        """`patterns` are the user's own. Where one has a group named `secret`, only that group is masked."""
        self._extra: list[_Finder] = [partial(_find_pattern, re.compile(pattern)) for pattern in patterns]

    def mask(self, text: str, known: Sequence[str] = ()) -> tuple[str, int]:
        """The masked text, and how many secrets were masked just now. `known` comes from `secrets_in`."""
        total = 0
        # Masking one secret can change how the text around it reads, so go on until nothing changes.
        for number in range(_PASSES):
            if not (edits := self._edits(text, known, only_repeats=number > 0 and len(text) > 16 * _LONG)):
                break
            known = repeats.distinctive([*known, *(text[start:end] for start, end, _ in edits)])
            text, changes = apply(text, edits)
            total += changes
            if not changes:
                break
        return text, total

    def secrets_in(self, text: str) -> tuple[str, ...]:
        """The secrets in `text`, to mask in a reply that repeats them with no name or flag beside them."""
        return repeats.distinctive(self.all_secrets_in(text))

    def all_secrets_in(self, text: str) -> list[str]:
        """With those too that are long, or that are ordinary words elsewhere."""
        return [text[start:end] for start, end, _ in self._edits(text, ())]

    def secrets_among(self, variables: Iterable[tuple[str, str]]) -> tuple[str, ...]:
        """The secrets in these names and values, which a program that was given them may print bare."""
        return tuple(secret for name, value in variables for secret in self.secrets_in(f"{name}={shlex.quote(value)}"))

    def mask_argv(self, argv: Sequence[str]) -> tuple[str, ...]:
        """A secret is often the word after a flag, so the words are also read together, as a command line."""
        line = " ".join(word.replace(" ", "\0") for word in argv)
        edits = list(contexts.find_in_contexts(line))
        masked, start = [], 0
        for previous, word in zip(("", *argv), argv, strict=False):
            own = [edit for edit in shift(edits, -start) if 0 <= edit.start < edit.end <= len(word)]
            start += len(word) + 1
            if whole := _secret_after(previous, word) or _secret_assigned(word):
                own.append(whole)
            masked.append(self.mask(apply(word, own)[0])[0])
        if masked != list(argv) and (known := self.secrets_in(shlex.join(argv))):
            return tuple(self.mask(word, known)[0] for word in masked)
        return tuple(masked)

    def _edits(self, text: str, known: Sequence[str], only_repeats: bool = False) -> list[Edit]:
        finders: list[_Finder] = [partial(repeats.find_repeats, known)] if known else []
        if only_repeats:
            return list(_find(text, lambda _: finders, 0)) if any(each in text for each in known) else []
        edits = list(_find(text, partial(_finders_for, [*self._extra, *finders]), 0))
        return [*edits, *private_keys.find_private_keys(text)] if private_keys.HINT in text else edits


def _finders_for(always: list[_Finder], text: str) -> list[_Finder]:
    """Select the rules that could match. Most records need none, and cost only this check."""
    if len(text) > _LONG:  # its parts are checked one by one instead
        return [*always, *_NAMED, *_UNNAMED]
    for _ in range(_DEEPEST):
        if "\\" not in text or not (inner := Unescaped(text)).changed:
            break
        text = inner.text
    if "\x1b" in text:
        return [*always, *_NAMED, *_UNNAMED]
    named = _NAMED if names.may_name_a_secret(text) else ()
    return [*always, *named, *(finder for finder in _UNNAMED if any(finder(text)))]


def _find_pattern(pattern: re.Pattern[str], text: str) -> Iterator[Edit]:
    group = pattern.groupindex.get("secret", 0)
    return (Edit(*match.span(group)) for match in pattern.finditer(text) if match[group])


def _find(text: str, select: _Select, depth: int) -> Iterator[Edit]:
    if "\x1b" in text and (plain := uncoloured(text)).changed:
        yield from plain.restore(_find(plain.text, select, depth + 1) if depth < _DEEPEST else ())
        return
    if not (finders := select(text)):
        return
    position = 0
    if '"' in text or text.lstrip()[:1] == "[":
        for lines in _JSON_LINES.finditer(text):
            yield from shift(_find_in_plain(text[position : lines.start()], select, depth), position)
            if chosen := finders if len(lines[0]) == len(text) else select(lines[0]):
                yield from shift(_find_in_json(lines[0], chosen, select, depth), lines.start())
            position = lines.end()
    yield from shift(_find_in_plain(text[position:], select, depth), position)


def _find_in_plain(text: str, select: _Select, depth: int) -> Iterator[Edit]:
    if not (finders := select(text)):
        return
    for finder in finders:
        yield from finder(text)
    # A line may be the tail of a JSON string, or a shell command with quoted JSON in it.
    end = 0
    while depth < _DEEPEST and (at := text.find("\\", end)) >= 0:
        start, end = text.rfind("\n", 0, at) + 1, text.find("\n", at) + 1 or len(text)
        if (inner := Unescaped(text[start:end])).changed:
            yield from shift(inner.restore(_find(inner.text, select, depth + 1)), start)


def _find_in_json(text: str, finders: Sequence[_Finder], select: _Select, depth: int) -> Iterator[Edit]:
    previous, position = "", 0
    kind: names.Named | None = None  # of the key that this value, or the list that it is in, belongs to
    label: names.Named | None = None  # {"name": "DB_PASSWORD", "value": …}
    in_list = False
    if nested.find_in_objects in finders:
        yield from nested.find_in_objects(text)
    for token in _JSON_VALUE.finditer(text):
        gap, position = (position, token.start()), token.end()
        is_key = _KEY_END.match(text, position)
        follows_item = _AFTER_ITEM.fullmatch(text, *gap)
        if keyed := _AFTER_KEY.fullmatch(text, *gap):
            kind, in_list = label if previous.lower() == "value" else _kind(previous), bool(keyed[1])
        elif not (in_list and follows_item):
            kind, in_list = None, False
        if token[1] is None:
            if (kind and names.secret_in(kind, token[0])) or any(any(finder(token[0])) for finder in finders):
                yield Edit(*token.span(), f'"{MARK}"')
            previous = ""
            continue
        inner = Unescaped(token[1]) if "\\" in token[1] else None
        value = inner.text if inner else token[1]
        whole = None
        if not is_key:
            whole = names.secret_in(kind, value) if kind else _secret_after(previous, value) if follows_item else None
            if keyed:
                label = _kind(value) if previous.lower() in ("name", "key") else None
        if inner and depth < _DEEPEST:
            edits = list(_find(value, select, depth + 1))
        else:
            edits = [edit for finder in finders for edit in finder(value)]
        if whole:
            edits.append(whole)
        if edits:
            yield from shift(inner.restore(edits) if inner else edits, token.start(1))
        previous = value


def _kind(name: str) -> names.Named | None:
    return names.kind_of(name) if len(name) <= 100 and name.count(" ") < 3 and "/" not in name else None


def _secret_after(flag: str, word: str) -> Edit | None:
    kind = _kind(flag) if flag.startswith("-") and "=" not in flag and not word.startswith("-") else None
    return names.secret_in(kind, word) if kind else None


def _secret_assigned(word: str) -> Edit | None:
    """In one word of a command line, a value runs to the end, spaces and all."""
    name, _, value = word.partition("=")
    kind = _kind(name) if re.fullmatch(r"[\w.-]+", name) else None
    edit = names.secret_in(kind, value) if kind and (name.startswith("-") or name.isupper()) else None
    return edit and Edit(len(name) + 1 + edit.start, len(word))
