"""What Gemini CLI, Qwen Code and Codex accept in the files of an extension or a plugin."""

import pytest

from tests.support.hook_files import on, write
from tests.support.stage import diagnosed

HOOKS = {"hooks": {"SessionStart": on("true")}}
MANIFESTS = {"gemini": "gemini-extension.json", "qwen": "qwen-extension.json", "codex": ".codex-plugin/plugin.json"}


def fixes(project, agent, manifest=None, command="true"):
    write(project / MANIFESTS[agent], {"name": "kit", "version": "1"} | (manifest or {}))
    write(project / "hooks/hooks.json", {"hooks": {"SessionStart": on(command)}})
    return [each["fix"] for each in diagnosed() if each["severity"] != "info"]


@pytest.mark.parametrize(
    ("agent", "wrong", "right", "fix"),
    [
        ("gemini", {"name": "my_kit"}, {"name": "my-kit"}, 'Write "name": "my-kit".'),
        ("gemini", {"version": ""}, {}, 'Add "version": "1.0.0".'),
        ("qwen", {"name": "my kit"}, {"name": "my_kit", "version": ""}, 'Write "name": "my-kit".'),
        ("codex", {"hooks": "own.json"}, {"hooks": "hooks/hooks.json"}, 'Write "./own.json".'),
        ("codex", {"hooks": "./gone.json"}, {"hooks": "./own.json"}, "Restore it, or correct the path."),
        ("codex", HOOKS, {"hooks": HOOKS}, 'Write "hooks": {"hooks": {…}}.'),
    ],
)
def test_a_manifest(project, agent, wrong, right, fix):
    write(project / "own.json", HOOKS)
    assert (fixes(project, agent, wrong), fixes(project, agent, right)) == ([fix], [])


@pytest.mark.parametrize("agent", ["codex", "qwen"])
def test_an_empty_table_in_the_manifest_replaces_the_usual_file(project, agent):
    assert fixes(project, agent, {}, "/gone/a.sh") and not fixes(project, agent, {"hooks": {}}, "/gone/a.sh")


@pytest.mark.parametrize(("agent", "name"), [("gemini", "extensionPath"), ("qwen", "CLAUDE_PLUGIN_ROOT")])
def test_the_folder_is_put_into_the_command_and_is_no_variable(project, agent, name):
    write(project / "a.sh", "true\n")
    write(project / "reads.sh", 'sh "$CLAUDE_PLUGIN_ROOT/a.sh"\n')
    assert fixes(project, agent, command=f'sh "${name}/a.sh"')
    assert not fixes(project, agent, command=f'sh "${{{name}}}/a.sh"')
    command, export = f'sh "${{{name}}}/reads.sh"', f'export CLAUDE_PLUGIN_ROOT="${{{name}}}";'
    assert fixes(project, agent, command=command) == [f"Start the command with `{export}`."]
    assert not fixes(project, agent, command=f"{export} {command}")


def test_the_folder_is_not_put_into_a_default(project):
    assert fixes(project, "gemini", command='sh "${CLAUDE_PLUGIN_ROOT:-${extensionPath}}/a.sh"')
