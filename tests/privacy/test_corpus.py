"""Masking over the corpus of realistic secrets and look-alikes, as plain text and inside a payload."""

import json

import pytest

from hookwhy.privacy.echoes import EDGE, Phrases, as_lengths, find_echoes
from hookwhy.privacy.edits import MARK
from hookwhy.privacy.mask import Masker
from tests.support.corpus import leaks, load_corpus

mask = Masker().mask


def forms(text):
    return text, json.dumps({"tool_input": {"command": text}, "n": 1})


@pytest.mark.parametrize("seed", range(3))
def test_secrets_are_masked_and_look_alikes_stay(seed):
    secrets, harmless = load_corpus(seed)
    assert len(secrets) >= 150 and len(harmless) >= 100
    missed = [case.text for case in secrets if any(leaks(case.secret, mask(form)[0]) for form in forms(case.text))]
    assert [text.partition("(")[0] for text in missed] == ["page.fill"]  # nothing marks it as a secret
    assert [case.text for case in harmless if any(mask(form)[1] for form in forms(case.text))] == []
    assert all(json.loads(mask(forms(case.text)[1])[0])["n"] == 1 for case in secrets)


@pytest.mark.parametrize(
    "place",
    [
        "password: \x1b[32m'§'\x1b[39m",
        "DB_\x1b[01;31m\x1b[KPASS\x1b[m\x1b[KWORD=\x1b[1m§\x1b[0m next",
        '{\x1b[1;34m"token"\x1b[0m: \x1b[0;32m"§"\x1b[0m}',
    ],
)
def test_colour_codes_stay_and_the_secret_goes(place):
    for text, expected in zip(forms(place.replace("§", "Zx81Kq9vBm")), forms(place.replace("§", MARK)), strict=True):
        assert mask(text) == (expected, 1)


def test_a_secret_and_its_repeat_are_masked_in_a_long_text():
    filler = 'print("a line of code")\n' * 15_000
    text = f"{filler}mysql -u root -pZx81Kq9vBm\n{filler}denied: Zx81Kq9vBm\n"
    for form in forms(text):
        assert mask(form) == (form.replace("Zx81Kq9vBm", MARK), 2)


def test_the_middle_of_long_output_is_left_out_and_its_ends_are_searched():
    private, filler = "the quarterly numbers are poor", "ok " * EDGE
    text = f"first: {private}. {filler}{private} {filler}last: {private}."
    shown = as_lengths(text, find_echoes(text, [Phrases(3, [private])]))
    assert shown.startswith("first: <30 characters>. ok ") and shown.endswith("ok last: <30 characters>.")
    assert "quarterly" not in shown and len(shown) < 3 * EDGE


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        ("export JIRA_PAT=§", True),
        ('{"env": {"AZURE_DEVOPS_EXT_PAT": "§"}}', True),
        ("tool --org_pat §", True),
        ('EMAIL_PAT = r"[a-z0-9]+@[a-z0-9]+\\.[a-z]{2,8}"', False),
        ("NAME_PAT=test_something_long_enough", False),
        ("file_path=§", False),
    ],
)
def test_a_personal_access_token_is_told_from_a_pattern(text, is_secret):
    secret = "nzk4ODg2mjq3/dk+wotqyoebc7yk"
    for form in forms(text.replace("§", secret)):
        assert mask(form)[0] == (form.replace(secret, MARK) if is_secret else form)
