"""A fix that renames a key must leave its value meaning the same."""

import pytest

from tests.support.hook_files import load, on, write


@pytest.mark.parametrize(
    ("agent", "event", "key", "fix"),
    [
        ("claude", "Stop", "timeout_ms", 'Write "timeout", and give it in seconds.'),
        ("claude", "Stop", "timeoutSec", 'Write "timeout".'),
        ("gemini", "AfterAgent", "timeoutSec", 'Write "timeout", and give it in milliseconds.'),
        ("gemini", "AfterAgent", "timeoutMs", 'Write "timeout".'),
    ],
)
def test_a_timeout_in_another_unit(user_home, agent, event, key, fix):
    write(user_home / f".{agent}/settings.json", {"hooks": {event: on("true", **{key: 5000})}})
    assert [each.fix for each in load(agent).issues] == [fix]
