import json

import pytest

from hookwhy.util.errors import HookwhyError
from tests.support.recording import payload
from tests.support.secrets import TOKENS

PROMPT = 'Rename the "Zürich" merger files\nbefore quokka season, tell nobody'
PRIVATE = ("merger", "quokka", "nobody", "rich")


def leaked(exported):
    return [word for word in PRIVATE if word in json.dumps(exported)]


def of_type(rows, kind):
    return [row for row in rows if row["type"] == kind]


ECHOES = {
    "whole": lambda sent: f"Refused: {sent['prompt']}",
    "payload": lambda sent: f"Refused: {json.dumps(sent)}",
    "twice escaped": lambda sent: f"Refused: {json.dumps(json.dumps(sent))}",
    "repr": lambda sent: f"Refused: {sent!r}",
    "shortened": lambda sent: f"Refused: {sent['prompt'][:32]}...",
    "rewrapped": lambda sent: "Refused: " + "\n> ".join(sent["prompt"].upper().lower().split()),
}


@pytest.mark.parametrize("echo", ECHOES)
def test_a_prompt_becomes_a_length_also_where_a_hook_echoed_it(recorder, export, echo):
    sent = payload("UserPromptSubmit", prompt=PROMPT)
    said = ECHOES[echo](sent)
    recorder.run(sent, "./exit2.sh", exit_code=2, stderr=said)
    recorder.run(sent, "./reply.sh", stdout=json.dumps({"decision": "block", "reason": said}))
    recorder.run(sent, "./spoilt.sh", stdout=said + '\n{"decision": "block"}')
    recorder.run(sent, "./context.sh", stdout=said)
    rows = export(to="jsonl")
    assert leaked([rows, export()]) == []
    assert of_type(rows, "event")[0]["payload"]["prompt"] == f"<{len(PROMPT)} characters>"
    exit2, reply, *_ = of_type(rows, "run")
    assert exit2["reason"].startswith("Refused: ")
    assert json.loads(reply["stdout"])["reason"].startswith("Refused: ")
    assert leaked(export(to="jsonl", bodies=True)) == list(PRIVATE)


@pytest.mark.parametrize("prompt", ["merger", "xx quokka_plan_77 yy zz", "请把合并文件改名不要告诉别人"])
def test_short_prompts_rare_words_and_text_without_spaces(recorder, export, prompt):
    echoed = max(prompt.split(), key=len)[:10]
    recorder.run(payload("UserPromptSubmit", prompt=prompt), exit_code=2, stderr=f"no: {echoed}")
    assert of_type(export(to="jsonl"), "run")[0]["reason"] == f"no: <{len(echoed)} characters>"


def test_an_echo_of_an_earlier_event_goes_even_when_that_event_is_not_exported(recorder, export):
    recorder.see(payload("UserPromptSubmit", prompt=PROMPT))
    recorder.run(payload("Stop"), exit_code=2, stderr=f"Not finished: {PROMPT}")
    (run,) = of_type(export("event:Stop", to="jsonl"), "run")
    assert run["reason"] == f"Not finished: <{len(PROMPT)} characters>"


def test_a_reason_stays_although_the_agent_quoted_it_back(recorder, export):
    reason = "Pushing to the main branch is not allowed in this repository"
    for _ in range(2):
        recorder.run(payload(command="git push"), exit_code=2, stderr=reason)
        recorder.see(payload("Stop", last_assistant_message=f"The hook said: {reason}"))
    assert [run["reason"] for run in of_type(export(to="jsonl"), "run")] == [reason, reason]


def test_file_contents_tool_output_responses_and_context_become_lengths(recorder, export):
    write = payload("PreToolUse-Write", tool_input={"file_path": "/srv/notes.md", "content": PROMPT})
    recorder.run(write, exit_code=2, stderr=f"/srv/notes.md may not say {PROMPT}")
    recorder.run(payload("PostToolUse-Read", tool_response={"file": {"content": PROMPT}}), exit_code=1, stderr=PROMPT)
    recorder.see(payload("Stop", last_assistant_message=PROMPT))
    recorder.see(payload("PreToolUse-Agent", tool_input={"prompt": PROMPT}))
    recorder.run(payload(command="echo merger"), stdout="nobody")
    context = {"hookEventName": "PreToolUse", "permissionDecision": "ask", "additionalContext": "a quokka file"}
    recorder.run(payload(), stdout=json.dumps({"hookSpecificOutput": context}))
    recorder.run(b'{"session_id": "other", "prompt": "' + PROMPT.encode(), exit_code=1, stderr=PROMPT)
    rows = export("agent:claude", to="jsonl")
    assert leaked([rows, export("agent:claude")]) == []
    blocked = of_type(rows, "run")[0]
    assert blocked["summary"] == "/srv/notes.md"
    assert blocked["reason"] == f"/srv/notes.md may not say <{len(PROMPT)} characters>"


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("rm -rf build && git push -f", "rm -rf build && git push -f"),
        ("cat > a.txt <<'EOF'\nmerger\nEOF", "cat > a.txt <<'EOF'\n<10 characters>"),
        (
            "*** Begin Patch\n*** Add File: a.txt\n+merger\n*** End Patch\n",
            "*** Begin Patch\n*** Add File: a.txt\n<8 characters>\n*** End Patch\n",
        ),
    ],
)
def test_the_blocked_command_stays_without_the_file_that_it_carries(recorder, export, command, shown):
    recorder.run(payload(command=command), exit_code=2, stderr=f"Refused: {command}")
    rows = export(to="jsonl")
    assert of_type(rows, "event")[0]["payload"]["tool_input"]["command"] == shown
    assert of_type(rows, "run")[0]["reason"].startswith("Refused: " + (shown if shown == command else ""))
    assert leaked(rows) == []


def test_a_finding_does_not_quote_what_was_left_out(recorder, export):
    recorder.run(payload(command="cat >a <<EOF\nthe `quokka merger plan` is on\nEOF"), exit_code=1, stderr="Blocked")
    rows = export(to="jsonl")
    assert " characters>`" in of_type(rows, "run")[0]["findings"][0]["message"]
    assert leaked(rows) == []


def test_a_command_that_went_through_stays_only_when_it_is_asked_for_by_id(recorder, export):
    run = recorder.run(payload(command="rm -rf build"))
    assert "rm -rf build" not in export()
    assert "rm -rf build" in export(run.id)


@pytest.mark.parametrize("bodies", [False, True])
def test_the_home_folder_becomes_a_tilde(recorder, export, user_home, bodies):
    flattened = "".join(each if each.isalnum() else "-" for each in str(user_home))
    sent = payload(command=f"ls\n{user_home}/a {user_home}2/b", transcript_path=f"{user_home}/t/{flattened}-project/1")
    recorder.run(sent, f"{user_home}/guard.sh", exit_code=2, stderr=f"not in {user_home}.")
    (run,) = of_type(export(to="jsonl", bodies=bodies), "run")
    assert run["payload"]["tool_input"]["command"] == f"ls\n~/a {user_home}2/b"
    assert (run["command"], run["reason"], run["cwd"]) == ("~/guard.sh", "not in ~.", "~/project")
    assert run["payload"]["transcript_path"] == "~/t/~-project/1"


@pytest.mark.parametrize("capture", ["masked", "full"])
@pytest.mark.parametrize("bodies", [False, True])
def test_secrets_are_masked_and_counted_either_way(home, recorder, export, capture, bodies):
    home.config.write_text(f'capture = "{capture}"')
    recorder.run(payload(command=f"gh {TOKENS['github']} ACME-123"), exit_code=2, stderr=TOKENS["aws"])
    recorder.store()
    home.config.write_text("secret_patterns = ['ACME-[0-9]+']")
    rows, page = export(to="jsonl", bodies=bodies), export(bodies=bodies)
    assert not [each for each in (TOKENS["github"], TOKENS["aws"], "ACME-123") if each in json.dumps(rows) + page]
    assert rows[-1]["secrets_masked"] == 3
    assert "3 secrets masked" in page
    assert "3 secrets masked" in export.said


def test_a_secret_that_the_summary_was_shortened_through_does_not_leak_its_start(home, recorder, export):
    home.config.write_text('capture = "full"')
    recorder.run(payload(command="x" * 178 + " " + TOKENS["github"]), exit_code=2)
    assert TOKENS["github"][:12] not in json.dumps(export(to="jsonl", bodies=True))


def test_nothing_is_exported_while_the_patterns_are_in_doubt(home, recorder, export):
    recorder.see(payload())
    home.config.write_text("secret_pattern = ['ACME']")
    with pytest.raises(HookwhyError, match=r"config\.toml:1: unknown key"):
        export()


def test_the_first_few_letters_of_a_prompt_are_an_echo_too(recorder, export):
    sent = payload("UserPromptSubmit", prompt="my merger quokka plans are private")
    recorder.run(sent, exit_code=2, stderr=f"Refused: {sent['prompt'][:14]}... Try again")
    assert of_type(export(to="jsonl"), "run")[0]["reason"] == "Refused: <14 characters>... Try again"


def test_context_is_private_even_if_the_agent_ignored_it(recorder, export):
    recorder.run(payload("UserPromptSubmit"), stdout=json.dumps({"hookSpecificOutput": {"additionalContext": PROMPT}}))
    assert "additionalContext" in (report := export())
    assert leaked([report, export(to="jsonl")]) == []


def test_a_secret_that_a_scanner_quotes_is_masked_in_what_was_captured_in_full(home, recorder, export):
    (home.root / "config.toml").write_text('capture = "full"')
    recorder.run(payload(command="deploy --token c9f8e7d6"), exit_code=2, stderr="Found c9f8e7d6")
    recorder.run(payload(), "./notify --token c9f8e7d6", exit_code=2, stderr="Refused c9f8e7d6")
    rows = export(to="jsonl", bodies=True)
    assert of_type(rows, "run")[0]["reason"] == "Found [masked]"
    assert "c9f8e7d6" not in json.dumps(rows)


def test_the_timeline_names_a_hook_by_its_script_and_shows_that_it_failed_open(recorder, export):
    recorder.run(payload(), '"$CLAUDE_PROJECT_DIR"/.claude/hooks/protect-files.sh', exit_code=1, stderr="Blocked")
    assert "| `protect-files.sh` exit 1 | proceeded, **failed open** |" in (report := export())
    assert "hookwhy_reduced" not in report


@pytest.mark.parametrize("place", ["shell", ".env"])
def test_a_secret_of_the_shell_or_the_project_is_masked_where_a_hook_printed_it_bare(
    recorder, export, project, monkeypatch, place
):
    variables = {"JIRA_TOKEN": "NjQ4MjM5ODc2NTQz", "JIRA_BOARD": "Qm9hcmQ0NzExMjM0"}
    if place == "shell":
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
    else:
        (project / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    recorder.run(payload(), exit_code=1, stderr="no entry to {JIRA_BOARD} for {JIRA_TOKEN}".format(**variables))
    report = export()
    assert variables["JIRA_TOKEN"] not in report and f"to {variables['JIRA_BOARD']} for [masked]" in report
