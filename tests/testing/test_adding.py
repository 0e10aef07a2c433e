"""`hookwhy test --add`."""

import pytest

from hookwhy.model.hooks import Kind
from tests.support.stage import FILE_AGENTS, Stage

GUARD = "if grep -q 'push --force'; then echo 'no force push' >&2; exit 2; fi"
ADDED = """\
- name: git push --force
  event: PreToolUse
  tool: Bash
  input: {command: git push --force}
  expect: {effect: blocked, reason: no force push}
"""
OLD = "{event: Stop, expect: proceeded}"


def indented(width):
    return "".join(" " * width + line for line in ADDED.splitlines(keepends=True))


@pytest.fixture
def blocked(run, home):
    def record(agent="claude", command="git push --force"):
        stage = Stage(agent, home).add(GUARD)
        stage.fire(sent=stage.payload(command=command))
        return stage.runs[-1].id

    return record


@pytest.mark.parametrize("agent", FILE_AGENTS)
def test_an_added_case_passes_until_the_guard_is_broken(run, blocked, home, agent):
    run("test", "--add", blocked(agent))
    assert run("test", "--json").rows[0]["expected"] == {"effect": "blocked", "reason": "no force push"}
    Stage(agent, home).add("true")
    run("test", code=1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Ours.\n", f"# Ours.\nagent: claude\ncases:\n{indented(2)}"),
        ("agent: claude\ncases: []  # soon\n", f"agent: claude\ncases:  # soon\n{indented(2)}"),
        (f"agent: claude  # ours\ncases:\n- {OLD}", f"agent: claude  # ours\ncases:\n- {OLD}\n{ADDED}"),
        (
            f"cases:\n    - {OLD}\n\n# Last.\nagent: claude\n",
            f"cases:\n    - {OLD}\n{indented(4)}\n# Last.\nagent: claude\n",
        ),
    ],
)
def test_comments_layout_and_encoding_are_kept(run, blocked, project, before, after):
    file, id = project / "hookwhy-tests.yaml", blocked()
    for saved in (str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")):
        file.write_bytes(saved(before))
        run("test", "--add", id)
        assert file.read_bytes() == saved(after)


def test_secrets_are_masked_and_paths_are_portable(run, blocked, project, user_home):
    id = blocked(command=f"cd {project}/src; git push --force {user_home}/x --token c9f8e7d6a5")
    assert "Secrets were masked" in run("test", "--add", id).said
    text = (project / "hookwhy-tests.yaml").read_text()
    assert "cd <project>/src; git push --force <home>/x --token [masked]" in text and str(user_home) not in text
    run("test")


def test_a_file_with_a_mistake_is_left_alone(run, blocked, project):
    (file := project / "hookwhy-tests.yaml").write_text("cases: [\n")
    assert "not valid YAML" in run("test", "--add", blocked(), code=2).said and file.read_text() == "cases: [\n"


@pytest.mark.parametrize(("words", "effect"), [(("deny", "allow"), "proceeded"), (("allow", "deny"), "blocked")])
def test_an_added_case_expects_the_reply_that_won(run, home, words, effect):
    stage = Stage("gemini", home)
    for word in words:
        stage.add(f"""echo '{{"decision": "{word}", "reason": "{word} it"}}'""", Kind.PRE_MODEL)
    stage.fire(Kind.PRE_MODEL)
    run("test", "--add", stage.runs[-1].id)
    assert run("test", "--json").rows[0]["expected"]["effect"] == effect


def test_a_command_that_ends_like_the_name_of_a_secret_is_not_masked(run, blocked):
    result = run("test", "--add", blocked(command="gh auth token"))
    assert "- name: gh auth token\n" in result.stdout and "masked" not in result.output
