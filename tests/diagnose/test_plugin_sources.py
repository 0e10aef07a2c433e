"""`doctor` in the folder where a plugin is written, which is not a project that it is used in."""

from pathlib import Path

import pytest

from tests.support.hook_files import on, write
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, HERE, one

pytestmark = pytest.mark.long
ROOT = '"${CLAUDE_PLUGIN_ROOT}"'
HEALTHY = f"sh {ROOT}/scripts/a.sh"


def checked(command=HEALTHY, folder="plugins/p", **manifest):
    write(Path(folder, ".claude-plugin/plugin.json"), {"name": "p", **manifest})
    write(Path(folder, "hooks/hooks.json"), {"hooks": {"SessionEnd": on(command)}})
    script(Path(folder, "scripts/a.sh"), "cat >/dev/null\n")
    return diagnosed()


@pytest.mark.parametrize("folder", [".", "plugins/p"])
@pytest.mark.parametrize("command", ["sh scripts/a.sh", f"sh {HERE}/scripts/a.sh", f"{ROOT}/start.sh"])
def test_its_own_script_is_looked_for_in_the_users_project(folder, command):
    script(Path(folder, "start.sh"), BASH + "sh scripts/a.sh\n")
    told = one(checked(command, folder))
    assert told.startswith("warning relative-path") and '"${CLAUDE_PLUGIN_ROOT}/scripts/a.sh"' in told
    assert checked(folder=folder) == []


@pytest.mark.parametrize(
    "command", ["./gradlew tidy >/dev/null", f"cd {HERE} && ./gradlew tidy >/dev/null", f"{ROOT}/start.sh"]
)
def test_the_users_files_need_not_be_there(command):
    script("start.sh", BASH + 'python3 "$(git rev-parse --show-toplevel)/manage.py" tidy >/dev/null\n')
    assert checked(command, ".") == []


def test_a_script_beside_the_plugins_folder():
    script("plugins/shared/a.sh", "cat >/dev/null\n")
    assert "outside the plugin's folder" in one(checked(f"sh {ROOT}/../shared/a.sh"))
    assert checked(f"sh {ROOT}/hooks/../scripts/a.sh") == []


def test_a_marketplace_with_a_folder_for_its_plugins():
    plugins = [{"name": "p", "source": "p"}]
    write(Path(".claude-plugin/marketplace.json"), {"metadata": {"pluginRoot": "./all"}, "plugins": plugins})
    assert "`all/p/gone.sh` does not exist" in one(checked(f"sh {ROOT}/gone.sh", "all/p"))
    assert checked(folder="all/p") == []


# Each was tried with the real Claude Code: it ran the plugin's hook with the second value, and not with the first.
@pytest.mark.parametrize(
    ("key", "wrong", "right"),
    [
        ("name", "my p", "My_P"),
        ("version", 1, "1"),
        ("agents", "./agents", ["./agents/x.md"]),
        ("commands", [{"name": "a"}], {"a": {"source": "./agents/x.md"}}),
        ("skills", "skills", "."),
        ("mcpServers", ".mcp.json", {}),
        ("dependencies", {}, []),
    ],
)
def test_a_manifest_that_costs_the_plugin_its_hooks(key, wrong, right):
    assert f'the value of "{key}"' in one(checked(**{key: wrong}))
    assert checked(**{key: right}, author="me") == []


@pytest.mark.parametrize("folder", [".", "plugins/p"])
def test_its_mcp_server_has_the_plugins_variables(folder):
    server = {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/server.sh"]}
    write(Path(folder, ".mcp.json"), {"mcpServers": {"db": server}})
    assert "server.sh` does not exist" in one(checked(folder=folder))
    script(Path(folder, "server.sh"), "cat\n")
    assert checked(folder=folder) == []


def test_an_option_in_a_command_for_the_shell():
    assert "CLAUDE_PLUGIN_OPTION_" in one(checked(HEALTHY + ' "${user_config.key}"'))


def test_an_extensions_paths():
    server = {"command": "sh", "args": ["${extensionPath}${/}server.sh"]}
    write(Path("gemini-extension.json"), {"name": "e", "version": "1", "mcpServers": {"db": server}})
    write(Path("hooks/hooks.json"), {"hooks": {"SessionEnd": on("sh ${extensionPath}${/}a.sh")}})
    script("a.sh", BASH + "jq -r .prompt >>/dev/null\n")
    assert {each["code"] for each in diagnosed()} == {"input-not-there", "mcp-cannot-start"}


def marketplace_of(*plugins, **more):
    return {"name": "shelf", "owner": {"name": "x"}, "plugins": list(plugins), **more}


@pytest.mark.parametrize("file", [".github/plugin/marketplace.json", ".plugin/marketplace.json", "marketplace.json"])
@pytest.mark.parametrize(("base", "source"), [("", "all/p"), ("", "./all/p"), ("./all", "p"), ("./all", "./p")])
def test_a_marketplace_for_copilot(file, base, source):
    write(Path(file), marketplace_of({"name": "p", "source": source}, metadata={"pluginRoot": base}))
    write(Path("all/p/plugin.json"), {"name": "p"})
    hook = {"type": "command", "bash": 'sh "$PLUGIN_ROOT"/a.sh'}
    write(Path("all/p/hooks.json"), {"version": 1, "hooks": {"sessionEnd": [hook]}})
    assert "`all/p/a.sh` does not exist" in one(diagnosed())
    script(Path("all/p/a.sh"), "cat >/dev/null\n")
    assert diagnosed() == []


LISTED = {"name": "p", "source": "p"}


@pytest.mark.parametrize(
    ("faulty", "words"),
    [
        (marketplace_of(LISTED, owner=None), 'no "owner"'),
        (marketplace_of(LISTED, metadata={"pluginRoot": "all"}), "all/p, does not exist"),
        (marketplace_of(LISTED | {"hooks": "more.json"}), 'ignores "hooks"'),
    ],
)
def test_what_copilot_rejects_or_ignores_in_a_marketplace(faulty, words):
    write(Path("p/hooks.json"), {"version": 1, "hooks": {}})
    write(Path(".github/plugin/marketplace.json"), marketplace_of({"name": "unread", "source": "nowhere"}))
    write(Path(".plugin/marketplace.json"), faulty)
    assert words in one(diagnosed())
    elsewhere = {"name": "q", "source": {"source": "github", "repo": "x/y", "path": "q"}}
    write(Path(".plugin/marketplace.json"), marketplace_of(LISTED | {"hooks": "./hooks.json"}, elsewhere))
    assert diagnosed() == []
