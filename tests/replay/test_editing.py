"""`--set`, and the diff of two outputs."""

import pytest

from hookwhy.present.blocks import DiffLine
from hookwhy.present.replay import diff_lines
from hookwhy.replay.editing import AssignmentError, assign, decode, encode, moved


def sample():
    return {"mode": "default", "active": False, "input": {"command": "ls"}, "calls": [{"tool": "a"}], "none": None}


@pytest.mark.parametrize(
    ("assignment", "change", "added"),
    [
        ("mode=plan", {"mode": "plan"}, []),
        ("input.command=true", {"input": {"command": "true"}}, []),
        ("input.command=a=b", {"input": {"command": "a=b"}}, []),
        ("mode=", {"mode": ""}, []),
        ("mode:=null", {"mode": None}, []),
        ("active=true", {"active": True}, []),
        ('input={"x": 1}', {"input": {"x": 1}}, []),
        ("calls.0.tool=b", {"calls": [{"tool": "b"}]}, []),
        ("none.key=NaN", {"none": {"key": "NaN"}}, ["none.key"]),
        ("new.deep=7", {"new": {"deep": 7}}, ["new.deep"]),
    ],
)
def test_assignments(assignment, change, added):
    payload = sample()
    assert assign(payload, [assignment]) == [f"The payload had no {key}; it is added." for key in added]
    assert payload == sample() | change


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("mode", "KEY=VALUE"),
        ("=1", "KEY=VALUE"),
        ("a..b=1", "KEY=VALUE"),
        ("mode:=plan", "takes JSON"),
        ("mode.x=1", "mode is not an object"),
        ("calls.1.tool=b", "calls is a list of 1"),
        ("calls.x=b", "calls is a list of 1"),
    ],
)
def test_bad_assignments_name_the_cause(assignment, cause):
    with pytest.raises(AssignmentError, match=cause):
        assign(sample(), [assignment])


def test_encoding_is_compact_and_survives_lone_surrogates():
    assert encode({"a": "é", "b": "\ud800"}) == '{"a":"é","b":"\\ud800"}\n'.encode()
    assert decode(encode({"b": "\ud800"})) == {"b": "\ud800"}


def test_only_paths_under_the_project_move():
    payload = {"cwd": "~/shop", "files": ["~/shop/a", "~/shopping", "rm ~/shop/a"]}
    assert moved(payload, "~/shop", "/ci") == {"cwd": "/ci", "files": ["/ci/a", "~/shopping", "rm ~/shop/a"]}


def test_a_diff_points_at_the_key_of_a_json_reply():
    lines = diff_lines('{"a": 1, "b": 2}', '{"a": 1, "b": 3}')
    assert [line for line in lines if line.differs] == [DiffLine('  "b": 2', '  "b": 3')]


def test_a_diff_finds_a_change_deep_in_a_long_output():
    old = [f"line {number}" for number in range(50_000)]
    lines = diff_lines("\n".join(old), "\n".join([*old[:30_000], "changed", *old[30_001:]]))
    assert [line for line in lines if line.differs] == [DiffLine("line 30000", "changed")] and len(lines) < 20


def test_a_new_key_that_is_one_level_down_is_pointed_out():
    assert assign({"tool_input": {"command": "ls"}}, ["command=rm"]) == [
        "The payload had no command; it is added. Did you mean tool_input.command?"
    ]
