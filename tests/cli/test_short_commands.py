"""A command is shortened for a list without turning it into another command."""

import pytest

from hookwhy.present.labels import hook_label


@pytest.mark.parametrize(
    ("command", "width", "shown"),
    [
        ('sh "/app/hooks/a.sh" --rules=/app/rules', None, 'sh "hooks/a.sh" --rules=rules'),
        ("sh /usr/src/app/a.sh", None, "sh /usr/src/app/a.sh"),
        ('sh "$HOME"/app/a.sh ~/app/b', None, 'sh "$HOME"/app/a.sh ~/app/b'),
        ("ls /app/ -l", None, "ls /app/ -l"),
        ("sh /opt/tools/hooks/a.sh", 20, "sh a.sh"),
        ('"$(pwd)"/.claude/hooks/a.sh', 20, '"$(pwd)"/.claude/hooks/a.sh'),
    ],
)
def test_only_the_start_of_a_path_is_taken_off(command, width, shown):
    assert hook_label(command, "/app", width) == shown
