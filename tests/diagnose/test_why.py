import os

import pytest

from hookwhy.model.hooks import Kind
from hookwhy.store.read.queries import EVENTS, SESSIONS
from hookwhy.util.errors import HookwhyError
from tests.support.processes import hookwhy
from tests.support.recording import Recorder, payload, stored
from tests.support.stage import PUSH, invoke, printed, script

RUN_FIELDS = """id agent session_id event tool permission_mode command status exit_code signal effect reason context
    duration_ms started_at findings payload stdout stderr"""


def test_with_no_argument_it_is_this_projects_latest_block_in_a_few_lines(home, project):
    recorder = Recorder(home)
    recorder.run(payload(command="rm -rf build"), exit_code=2, stderr="No recursive deletes")
    recorder.run(payload(command="ls"))
    recorder.run(payload(command="sudo x", session_id="far", cwd=f"{project}-two"), exit_code=2, stderr="No sudo")
    recorder.store()
    (project / "src").mkdir()
    os.chdir(project / "src")
    lines = invoke("why").stdout.splitlines()
    assert lines[1:3] == ["`guard.sh` blocked `rm -rf build`.", "Reason: No recursive deletes"] and len(lines) <= 5
    (found,) = printed("why")
    assert set(RUN_FIELDS.split()) <= found.keys()
    assert (found["payload"]["tool_input"]["command"], found["stderr"]) == ("rm -rf build", "No recursive deletes")


def test_with_nothing_to_explain_it_says_where_to_look(home):
    done = hookwhy("why")
    assert (done.stdout, "hookwhy run" in done.stderr) == ("", True)
    recorder = Recorder(home)
    recorder.run(payload(cwd="/elsewhere"), exit_code=2, stderr="No")
    recorder.store()
    assert f"hookwhy why {printed('log')[0]['id'][:8]}" in hookwhy("why").stderr
    with pytest.raises(HookwhyError, match="nothing recorded matches"):
        invoke("why", "tool:Edit")


def test_why_was_that_not_blocked(stage):
    guard = script("guard.sh", "#!/bin/sh\nexit 0\n")
    play = stage().add(str(guard)).add("echo typo", matcher="bash").add("true", Kind.POST_TOOL)
    play.finish_call(play.fire())
    play.fire(Kind.PROMPT, play.payload(Kind.PROMPT, prompt="Why did git push work?"))
    assert len(play.runs) == 2
    script(guard, "#!/bin/sh\nexit 2\n")
    play.add("echo new")
    (found,) = printed("why", "git push", "since:2d")
    assert (found["event"], found["outcome"]) == ("PreToolUse", "The call ran.")
    assert found["headline"] == f"`guard.sh` exited 0, and it let `{PUSH}` through."
    assert [(hook["command"], hook["skipped"], hook["changed"]) for hook in found["hooks"]] == [
        (str(guard), None, "guard.sh has been edited"),
        ("echo typo", "its matcher `bash` does not match Bash (write `Bash`)", None),
        ("echo new", "it was not configured then", "it is new"),
    ]
    text = invoke("why", "git push", "since:2d").stdout
    assert "Changed since  guard.sh has been edited" in text and "- skipped" in text
    assert printed("why", "git push", "event:post_tool")[0]["event"] == "PostToolUse"


def test_an_event_that_no_hook_answered_and_a_session(stage):
    play = stage().add("echo 'Mind the gap'", Kind.PROMPT).add("exit 3", Kind.POST_TOOL)
    play.fire(Kind.PROMPT)
    for _ in range(2):
        play.finish_call(play.fire())
    text = invoke("why", play.read(EVENTS)[1].id[:6]).stdout
    assert (
        f"No hook run was recorded for `{PUSH}`. The call ran." in text and "The session's settings had none." in text
    )
    assert "Told the model (12 characters" in invoke("why", "is:context").stdout
    for name in (play.session_id, play.read(SESSIONS)[0].id):
        text = invoke("why", name).stdout
        assert "about 3 tokens (12 characters)" in text and "(The latest of 2.)" in text


def test_a_failed_start_is_explained_too():
    hookwhy("run", "--", "no-such-program", check=False)
    assert "program-not-found" in invoke("why").stdout
    assert printed("why", "status:failed")[0]["name"] == "no-such-program"


def test_recorded_text_stays_text(home):
    nasty = "\x1b]0;title\x07\u202e[/x]"
    recorder = Recorder(home)
    sent = payload(command=nasty, tool_name=nasty, permission_mode=nasty, session_id=nasty)
    recorder.run(sent, f"echo {nasty}", 1, stdout=nasty, stderr=f"Blocked {nasty}")
    recorder.store()
    ids = (printed("log")[0]["id"], stored(EVENTS)[0].id, stored(SESSIONS)[0].id)
    for words in (["why"], ["hooks"], *(["why", each] for each in ids)):
        text = hookwhy(*words).stdout
        assert "[/x]" in text and not set(text) & set("\x1b\x07\u202e")


@pytest.mark.parametrize(("words", "about"), [("git push", "git push"), ("git tag", "ls"), ("audit.sh", "ls")])
def test_a_call_with_the_words_comes_before_a_hook_that_only_quotes_them(home, words, about):
    recorder = Recorder(home)
    for command in ("git push", "cat audit.sh", "ls"):
        recorder.run(sent := payload(command=command), "! grep -qE 'git push|git tag'")
        recorder.run(sent, "./audit.sh")
    recorder.store()
    assert printed("why", words)[0]["summary"] == about


def test_a_tools_name_finds_its_call_and_not_the_batch_that_lists_it(home):
    recorder = Recorder(home)
    recorder.run(payload(tool_name="mcp__db__query"), exit_code=2, stderr="No")
    batch = {"session_id": payload()["session_id"], "tool_calls": [{"tool_name": "mcp__db__query"}]}
    recorder.run(batch | {"hook_event_name": "PostToolBatch", "cwd": os.getcwd()})
    recorder.store()
    assert printed("why", "query")[0]["effect"] == "blocked"


def test_with_no_argument_it_says_that_the_hook_has_changed_since(stage):
    guard = script("guard.sh", "#!/bin/sh\necho Blocked >&2; exit 1\n")
    play = stage().add(str(guard))
    play.fire()
    (run,) = play.runs
    assert "Since then" not in invoke("why").stdout
    script(guard, "#!/bin/sh\necho Blocked >&2; exit 2\n")
    assert (
        f"Since then, guard.sh has been edited.\nTo try it again: hookwhy replay {run.id[:8]}" in invoke("why").stdout
    )


@pytest.mark.parametrize(
    ("words", "about"),
    [
        ("git push -f", "git push -f origin"),
        ("git push --force", "git push --force"),
        ("git push", "git push --force-with-lease"),
        ("git pu", "git push --force-with-lease"),
        (".env", "cat .env"),
    ],
)
def test_a_call_with_the_text_as_typed_comes_before_a_later_one_that_is_only_like_it(home, words, about):
    recorder = Recorder(home)
    for command in ("git push -f origin", "git push --force", "git push --force-with-lease", "cat .env", "env"):
        recorder.run(payload(command=command))
        recorder.see(payload("PostToolUse-Bash", command=command))
    recorder.store()
    (found,) = printed("why", words)
    assert (found["event"], found["summary"]) == ("PreToolUse", about)


def test_an_unquoted_option_that_hides_the_call_is_pointed_out(home):
    recorder = Recorder(home)
    recorder.run(payload(command="rm -rf build"))
    recorder.store()
    with pytest.raises(HookwhyError, match="`-rf` leaves out what has `rf`, so quote"):
        invoke("why", "rm", "-rf")
