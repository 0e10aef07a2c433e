"""A hook's script is found however its command leads to it, and so is what would keep it from loading."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.hook_files import on
from tests.support.stage import diagnosed, script
from tests.support.twins import BASH, HERE, found, one

pytestmark = pytest.mark.long
QUIET = {
    ".py": "import sys\nsys.stdin.read()\n",
    ".sh": "#!/bin/sh\ncat >/dev/null\n",
    ".js": "process.stdin.resume()\n",
}
OWN_FOLDER = '"$(dirname "$0")"'
CURSOR_HOOKS = json.dumps({"version": 1, "hooks": {"stop": [{"command": "true"}]}})
needs_node = pytest.mark.skipif(not (shutil.which("node") or "").startswith("/usr/"), reason="no system Node")


@pytest.fixture(autouse=True)
def programs(repository_with):
    repository_with("jq uv npx pnpm npm bun make timeout".split() + ["node"] * (not shutil.which("node")))


def problems(text):
    return [each for each in found("SessionEnd", text) if each["severity"] != "info"]


# The hook, the file that it needs, and how sure it is that the hook fails without it.
WAYS = {
    "backticks": ("python3 `git rev-parse --show-toplevel`/t/a.py", "t/a.py", "error"),
    "pwd": ('python3 "$(pwd)/t/a.py"', "t/a.py", "error"),
    "variables": ('r=$(git rev-parse --show-toplevel) && h="$r/t" && bash "$h/a.sh"', "t/a.sh", "warning"),
    "xargs": (f"xargs -I{{}} python3 {HERE}/t/a.py {{}}", "t/a.py", "error"),
    "uv": (f"uv run --with rich --python 3.12 {HERE}/t/a.py", "t/a.py", "error"),
    "node options": (f"node --no-warnings -r dotenv/config {HERE}/t/a.js", "t/a.js", "error"),
    "node without a suffix": (f"node {HERE}/t/a", "t/a.js", "error"),
    "package runner": (f"pnpm exec tsx {HERE}/t/a.js", "t/a.js", "error"),
    "wrappers": (f"env -u DEBUG timeout -k 1 5 bash -euo pipefail {HERE}/t/a.sh", "t/a.sh", "error"),
    "module": (f"PYTHONPATH={HERE} python3 -m t.a", "t/a.py", "warning"),
    "default": ('bash "${TOOLS:-$CLAUDE_PROJECT_DIR/t}/a.sh"', "t/a.sh", "warning"),
    "cut path": (BASH + 'source "${0%/*}/t/a.sh"\n', "t/a.sh", "error"),
    "after an exit": (BASH + f'[ -t 0 ] && exit 0\nd=$(cd {OWN_FOLDER} && pwd)\nsh "$d/t/a.sh"\n', "t/a.sh", "warning"),
    "interpreter in a variable": (BASH + f'"${{PYTHON:-python3}}" {OWN_FOLDER}/t/a.py\n', "t/a.py", "error"),
    "library's variable": (BASH + f'd=/x\n. {OWN_FOLDER}/t/lib.sh\nsh "$d/a.sh"\n', "t/a.sh", "error"),
    "after a subshell": (f"(cd {HERE}/t && true); sh ./t/a.sh", "t/a.sh", "error"),
    "launcher's argument": (f"{HERE}/t/run.sh a", "t/a.py", "warning"),
    "launcher's path": (f"{HERE}/t/wrap.sh {HERE}/t/a.py", "t/a.py", "warning"),
    "subprocess": (
        "#!/usr/bin/env python3\nimport subprocess\nfrom pathlib import Path\n"
        "subprocess.run(['sh', Path(__file__).parent / 't' / 'a.sh'])\n",
        "t/a.sh",
        "warning",
    ),
}


@pytest.mark.parametrize(("text", "file", "severity"), WAYS.values(), ids=WAYS)
def test_a_missing_script(text, file, severity):
    script("t/__init__.py", "")
    script("t/lib.sh", 'd="$(dirname "${BASH_SOURCE[0]}")"\n')
    script("t/run.sh", BASH + f'name=$1\nshift\nexec python3 {OWN_FOLDER}/"$name.py" "$@"\n')
    script("t/wrap.sh", BASH + 'exec python3 "$@"\n')
    told = one(problems(text))
    assert told.startswith(f"{severity} missing-script") and "t/a" in told
    script(file, QUIET[Path(file).suffix])
    assert problems(text) == []


@pytest.mark.parametrize(
    "text",
    [
        f"make -s gen >/dev/null && {HERE}/out/context.sh",
        f"echo true >{HERE}/new.sh; sh {HERE}/new.sh",
        f"uv run --directory {HERE}/t a.py",
        "xargs -I NAME python3 ./NAME.py",
        "python3 -m json.tool >/dev/null",
        "npx -y highlight.js",
        BASH + 'need() { command -v "$1" >/dev/null || exit 0; }\nneed absent\nabsent\n',
        BASH + f'choose() {{ d={HERE}/t; }}\nd={HERE}/x\nchoose\nsh "$d/a.sh"\n',
        BASH + f"enter() {{ cd {HERE}/t; }}\ncd {HERE}\nenter\nsh a.sh\n",
        BASH + "python3 /dev/stdin <<<pass\n",
        BASH + 'run="$CLAUDE_PROJECT_DIR/t/a.sh --quiet"\n$run\n',
        BASH + f'e={HERE}/.env\nsource "$e"\nsource {HERE}/local.sh 2>/dev/null\ncat >/dev/null\n',
        f"(cd {HERE}/t && sh ./a.sh); (cd t && sh ./a.sh)",
        BASH + f'd={HERE}/new\n[ -d "$d" ] || d={HERE}/t\nsh "$d/a.sh"\n',
        BASH + f'd={HERE}/x\nrun() {{ sh "$d/a.sh"; }}\nd={HERE}/t\nrun\n',
        BASH + f's={HERE}/x.sh\nfor s in t/*.sh; do sh "$s"; done\n',
        BASH + f'cd {HERE}\nif [ -n "$A" ]; then cd t; exit; fi\nsh t/a.sh\n',
    ],
)
def test_a_path_that_only_seems_to_be_missing(text):
    for suffix, body in QUIET.items():
        script(f"t/a{suffix}", body)
    assert problems(text) == []


@pytest.mark.parametrize("healthy", ["tidy() { true; }\n", "PATH=$PATH:/opt/bin\n", 'eval "$(cat)"\n', '. "$RC"\n'])
def test_a_program_after_a_sourced_file(healthy):
    text = BASH + f". {OWN_FOLDER}/lib.sh\ntidy\n"
    script("lib.sh", "other() { true; }\n")
    assert "missing-program" in one(problems(text))
    script("lib.sh", healthy)
    assert problems(text) == []


def test_a_located_script_is_read():
    script("t/__init__.py", "")
    script("t/a.py", "import json, sys\nopen(json.load(sys.stdin)['why'])\n")
    assert "input-not-there" in one(problems("python3 -m t.a"))


# The command, its script, that script's text when wrong and when right, and what the finding says.
LOADING = {
    "Python for bash": ("bash", "a.py", QUIET[".py"], "#!/bin/sh\ntrue\n", "wrong-interpreter"),
    "sh for Node": ("node", "a.sh", QUIET[".sh"], "#!/usr/bin/env node\n" + QUIET[".js"], "Use `bash`"),
    "mark": ("", "a.py", "\ufeff#!/usr/bin/env python3\n", "#!/usr/bin/env python3\n", "byte-order mark"),
    "empty": ("sh", "a.sh", "\n", "true\n", "is empty"),
    "relative import": ("python3", "a.py", "from .near import x\n", "from near import x\n", "no package"),
    "uv script": (
        "uv run",
        "a.py",
        "# /// script\n# dependencies = []\n# ///\nimport zorb\n",
        '# /// script\n# dependencies = ["zorb"]\n# ///\nimport zorb\n',
        "missing-module",
    ),
    "Node package": ("node", "a.js", "const z = require('zorb')\n", "const z = require('declared')\n", "`zorb`"),
    "comment": ("node", "a.js", "const z = require('./z')\n", "/*\nconst z = require('./z')\n*/\ngo()\n", "`./z`"),
    "no extension": ("node", "a.mjs", "import x from './near'\n", "import x from './near.mjs'\n", "no extension"),
    "__dirname": ("node", "a.mjs", "open(__dirname)\n", "const __dirname = '.'\nopen(__dirname)\n", "import.meta"),
    "Node syntax": pytest.param("node", "a.js", "go({;\n", "go({});\n", "error syntax", marks=needs_node),
    "import in .cjs": pytest.param("node", "a.cjs", "import 'fs'\n", "require('fs')\n", "in .mjs", marks=needs_node),
}


@pytest.mark.parametrize(("program", "file", "wrong", "right", "says"), LOADING.values(), ids=LOADING)
def test_a_script_that_cannot_be_loaded(program, file, wrong, right, says):
    script("near.py", "x = 1\n")
    script("near.mjs", "export default 1\n")
    script("package.json", json.dumps({"dependencies": {"declared": "1"}}))
    script(file, wrong)
    assert says in one(problems(f"{program} {HERE}/{file}"))
    script(file, right)
    assert problems(f"{program} {HERE}/{file}") == []


@pytest.mark.skipif(sys.platform != "linux", reason="the folders of other systems' Pythons are not known")
@pytest.mark.parametrize("remedy", ["requirements.txt", "py/lib/python3.11/site-packages/zorb.py"])
def test_a_python_package_that_nothing_provides(remedy):
    script("py/bin/python3", "#!/bin/sh\nexit 99\n")
    script("py/lib/python3.11/site-packages/other.py", "")
    script("hooks/of/ours/a.py", "import zorb\n")
    command = f"{HERE}/py/bin/python3 {HERE}/hooks/of/ours/a.py"
    assert "loads `zorb`" in one(problems(command))
    script(remedy, "zorb\n")
    assert problems(command) == []


@needs_node
def test_checking_a_node_script_does_not_run_it(project):
    script("a.js", f"require('fs').writeFileSync({json.dumps(str(project / 'ran'))}, '')\n")
    assert problems(f"node {HERE}/a.js") == [] and not (project / "ran").exists()


@pytest.mark.parametrize(
    ("command", "file", "text"),
    [
        (f"make -s -C {HERE}/web <>", "web/Makefile", "all tidy: x\n\ttrue\n"),
        (f"cd {HERE}/web && npm run <> -- --fix", "web/package.json", '{"scripts": {"tidy": "true"}}'),
    ],
)
def test_a_missing_task(command, file, text):
    script(file, text)
    assert "for `sweep`" in one(problems(command.replace("<>", "sweep")))
    assert problems(command.replace("<>", "tidy")) == []


def test_a_whole_command_line_beside_args():
    script("a.py", QUIET[".py"])
    assert 'Write "command": "python3"' in one(found("SessionEnd", "python3 -u", args=["${CLAUDE_PROJECT_DIR}/a.py"]))
    assert found("SessionEnd", "python3", args=["-u", "${CLAUDE_PROJECT_DIR}/a.py"]) == []


@pytest.mark.parametrize("shell", ["bash --norc -e -c", "sh -eu -c", "bash -o pipefail -c"])
def test_a_command_inside_a_shell_with_options(shell):
    command = f"{shell} 'sh {HERE}/a.sh'"
    assert "`a.sh` does not exist" in one(problems(command))
    script("a.sh", QUIET[".sh"])
    assert problems(command) == []


def test_a_script_in_a_neighbouring_folder_is_pointed_to():
    script(".claude/hooks/a.sh", QUIET[".sh"])
    assert '"${CLAUDE_PROJECT_DIR}/.claude/hooks/a.sh"' in one(problems(f"sh {HERE}/hooks/a.sh"))


def test_a_tilde_in_quotes_is_named_as_the_cause(user_home):
    script(user_home / "a.sh", QUIET[".sh"])
    assert "does not expand `~` in quotes" in one(problems('sh "~/a.sh"'))
    assert problems('sh "$HOME/a.sh"') == []


def test_the_path_of_the_settings_is_the_one_that_is_searched(project):
    script("tools/tidy", QUIET[".sh"])
    assert "missing-program" in one(found("SessionEnd", "tidy"))
    assert found("SessionEnd", "tidy", settings={"env": {"PATH": f"{project}/tools:/usr/bin:/bin"}}) == []
    assert "expands no variable" in one(found("SessionEnd", "true", settings={"env": {"PATH": "$PATH:/opt/bin"}}))


@pytest.mark.parametrize(
    ("file", "handler", "says"),
    [
        (".github/hooks/a.json", {"bash": "./gone.sh"}, "`gone.sh` does not exist"),
        (".github/hooks/a.json", {"bash": "./a.sh", "cwd": "gone"}, 'its "cwd", `gone`, does not exist'),
        (".github/hooks/a.json", {"bash": "t/a.sh", "cwd": "${workspaceRoot}"}, "not expand `${workspaceRoot}`"),
        (".github/hooks/a.json", {"bash": "./a.sh", "cwd": "$COPILOT_PROJECT_DIR/t"}, "not expand `$COPILOT_"),
        (".github/hooks/a.json", {"bash": "./a.sh", "cwd": "~/t"}, "does not expand `~`"),
        (".github/hooks/a.json", {"bash": "./t/a.sh", "cwd": "t"}, "the hook starts in another"),
        (".github/hooks/a.json", {"exec": "$COPILOT_PROJECT_DIR/t/a.sh"}, "no shell expands `$COPILOT_"),
        (".github/hooks/a.json", {"exec": "sh t/a.sh"}, 'with "exec", all of'),
        (".github/hooks/a.json", {"bash": "$D/a.sh", "env": {"D": "~/t"}}, 'does not expand `~` in "env"'),
        (".github/hooks/a.json", {"windows": "t/a.ps1"}, "no command for this system"),
        (".github/hooks.json", {"bash": "./t/a.sh"}, "does not read this file"),
    ],
)
def test_a_copilot_hook_that_cannot_start(file, handler, says):
    script("t/a.sh", QUIET[".sh"])
    written = script(file, json.dumps({"version": 1, "hooks": {"sessionEnd": [handler]}}))
    assert says in one(diagnosed())
    written.unlink()
    script(
        ".github/hooks/a.json", json.dumps({"version": 1, "hooks": {"sessionEnd": [{"bash": "./a.sh", "cwd": "t"}]}})
    )
    assert diagnosed() == []


@pytest.mark.parametrize(
    ("wrong", "right", "says"),
    [
        ((".cursor/hooks/hooks.json", CURSOR_HOOKS), (".cursor/hooks.json", CURSOR_HOOKS), "Cursor does not read"),
        ((".codex/config.toml", '[[hooks]]\ncommand = "true"\n'), (".codex/config.toml", ""), "once it is trusted"),
    ],
)
def test_settings_that_would_be_of_no_use(wrong, right, says):
    written = script(*wrong)
    assert says in one(diagnosed())
    written.unlink()
    script(*right)
    assert diagnosed() == []


def test_a_relative_path_is_fragile_in_codex_too():
    def notes(path):
        script(".codex/hooks.json", json.dumps({"hooks": {"Stop": on(f"sh {path}")}}))
        return [each["message"] for each in diagnosed() if each["code"] == "relative-path"]

    script("a.sh", QUIET[".sh"])
    assert "started in a subfolder" in notes("./a.sh")[0] and not notes('"$(git rev-parse --show-toplevel)/a.sh"')
