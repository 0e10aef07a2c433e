"""A corpus of working set-ups, on which `doctor` must have nothing to say. The hooks were written for this test."""

import json
import os

import pytest

from tests.support.hook_files import on, write
from tests.support.stage import approve_in_codex, invoke, printed, script

PROGRAMS = "jq node npx npm uv uvx bun prettier ruff gofmt notify-send docker sctx deno pnpm git curl"
GUARD = r"""#!/usr/bin/env bash
# Don't let force pushes through.
set -euo pipefail
deny() { jq -n --arg why "$1" '{decision: "block", reason: $why}'; exit 0; }
input=$(cat)
TOOL_NAME=$(jq -r .tool_name <<<"$input")
command=$(echo "$input" | jq -r '.tool_input.command // .command // empty')
patterns=("rm -rf" 'git push (-f|--force)')
for pattern in "${patterns[@]}"; do
    if [[ $command =~ $pattern && ( $TOOL_NAME != Read ) ]]; then deny "no $pattern"; fi
done
case "$command" in
    sudo*|doas*) deny "no sudo" ;;
    (*shutdown*) no-such-pager "$command" ;;
esac
cat <<-EOF >&2
	checked isn't a program: $((1 + 1))
	EOF
"""
FILES = {
    ".hooks/guard.sh": GUARD,
    ".hooks/guard.py": "#!/usr/bin/env -S uv run --script\nimport json, sys\njson.load(sys.stdin)\n",
    ".hooks/either.py": "import os, sys\nos.environ.get('CLAUDE_TOOL_INPUT') or sys.stdin.read()\n",
    ".hooks/check.js": "#!/usr/bin/env node\nprocess.stdin.resume()\n",
    ".hooks/check.ts": "await Bun.stdin.json()\n",
    ".hooks/nvm.sh": '#!/bin/sh\n. "$HOME/.profile"\nonly-after-the-profile\n',
    ".hooks/optional.sh": "#!/bin/sh\ncommand -v shellcheck2 >/dev/null || exit 0\nshellcheck2 -\n",
    ".hooks/mac.sh": '#!/bin/sh\nif [ "$(uname)" = Darwin ]; then\n  osascript -e beep\nfi\n',
    ".hooks/beside.sh": '#!/bin/sh\ncd "$(dirname "$0")"\npython3 either.py\n',
}
HERE = '"$CLAUDE_PROJECT_DIR"/.hooks'
FORMAT = (
    "jq -r '.tool_input.file_path' | { read -r f; if echo \"$f\" | grep -q '\\.ts$'; then npx prettier \"$f\"; fi; }"
)

CLAUDE = {
    "inline pipeline": {"PreToolUse": on("jq -r '.tool_input.command' | grep -q 'rm -rf' && exit 2 || exit 0")},
    "logging": {"PreToolUse": on(r"""jq -r '"\(.tool_input.command) - \(.cwd // "?")"' >> ~/.log""", matcher="Bash")},
    "formatter in a group": {"PostToolUse": on(FORMAT, matcher="Edit|MultiEdit|Write")},
    "xargs": {"PostToolUse": on("jq -r .tool_input.file_path | xargs -r ruff format", matcher="Edit, Write")},
    "uv run": {"PreToolUse": on(f"uv run {HERE}/guard.py --strict"), "Stop": on("uv run pytest -q >&2", timeout=1800)},
    "uv in the first line": {"UserPromptSubmit": on(f"{HERE}/guard.py")},
    "npx": {"SessionStart": on("npx -y @scope/tool@latest hook start", matcher="startup|resume|clear|compact")},
    "uvx and bun": {"Stop": on("uvx some-tool stop", f"bun run {HERE}/check.ts", "bun run lint >&2")},
    "quoted variable": {"PreToolUse": on(f"{HERE}/guard.sh", matcher="^Bash$", timeout=5)},
    "braces": {"PreToolUse": on('bash "${CLAUDE_PROJECT_DIR}/.hooks/guard.sh"', matcher="*")},
    "a default": {"PreToolUse": on('node "${CLAUDE_PROJECT_DIR:-.}/.hooks/check.js"', matcher="")},
    "cd first": {"Stop": on('cd "$CLAUDE_PROJECT_DIR" && ./.hooks/check.js', 'cd "$CLAUDE_PROJECT_DIR"; npm test >&2')},
    "git's root": {"Stop": on('"$(git rev-parse --show-toplevel)"/.hooks/guard.sh')},
    "regex matchers": {"PreToolUse": [*on("true", matcher="Notebook.*"), *on(":", matcher="^(?!Read$).*")]},
    "grouped matchers": {"PreToolUse": [*on("true", matcher="Web(Fetch|Search)"), *on(":", matcher="^(Task|Grep)$")]},
    "MCP matchers": {"PreToolUse": [*on("true", matcher="mcp__db__.*|Bash"), *on(":", matcher="mcp__gh__create_pr")]},
    "spare spellings": {"PreToolUse": on("true", matcher="Bash|bash|run_shell_command")},
    "exec form": {"PreToolUse": on("node", args=["${CLAUDE_PROJECT_DIR}/.hooks/check.js", "--fast"])},
    "inline python": {"PreToolUse": on('python3 -c "import json,sys; d=json.load(sys.stdin); sys.exit(0)"')},
    "exec in front": {"Stop": on(f"exec env CI=1 node {HERE}/check.js", "command git status")},
    "a module": {"Stop": on("python3 -m tools.check src/gone.py", "PYTHONPATH=src timeout 20 python3 -m lint >&2")},
    "either input": {"PreToolUse": on(f"python3 {HERE}/either.py")},
    "tested first": {"Stop": on("command -v say >/dev/null && say done", "[ -x ~/gone.sh ] && ~/gone.sh; exit 0")},
    "fallbacks": {
        "Notification": on("osascript -e beep || notify-send hi", "afplay a.wav || true", matcher="idle_prompt")
    },
    "careful scripts": {"Stop": on(*(f"{HERE}/{name}.sh" for name in ("nvm", "optional", "mac", "beside")))},
    "its own PATH": {"Stop": on('PATH="$HOME/go/bin:$PATH" staticcheck ./...', "bash -lc 'rbenv exec rubocop'")},
    "no command": {
        "Stop": [{"hooks": [{"type": "prompt", "prompt": "Is it done? $ARGUMENTS"}]}],
        "PreToolUse": [{"hooks": [{"type": "http", "url": "http://localhost:8080/hook"}]}],
    },
    "background": {
        "PostToolUse": on("npm test >test.log 2>&1", **{"async": True}),
        "SessionEnd": on("nohup curl x >/dev/null &"),
    },
    "conditions": {"PreToolUse": [*on(f"{HERE}/guard.sh a", **{"if": "Bash(git *)"}), *on(f"{HERE}/guard.sh b")]},
    "one script, two tools": {
        "PreToolUse": [*on(f"{HERE}/guard.sh", matcher="Bash"), *on(f"bash {HERE}/guard.sh", matcher="Read")]
    },
    "context": {"SessionStart": on("cat <<'EOF'\nDon't touch vendor/ (ever)\nEOF", 'git log -5; echo "$(date)"')},
    "other JSON": {"PreToolUse": on("jq -r .command task.json", "curl -s localhost | jq -r .command", "sctx hook")},
}
GEMINI = {
    "bare variable": {
        "BeforeTool": on("$GEMINI_PROJECT_DIR/.hooks/guard.sh", matcher="run_shell_command", timeout=5000)
    },
    "regex": {"AfterTool": on("node .hooks/check.js", matcher="write_file|replace|read_.*", name="check")},
    "lifecycle": {"SessionStart": on("echo '{}'", matcher="startup"), "BeforeTool": on("true", matcher="mcp_db_.*")},
}
CODEX = {
    "git's root": {"PreToolUse": on('python3 "$(git rev-parse --show-toplevel)/.hooks/guard.py"', matcher="^Bash$")},
    "aliases": {
        "PostToolUse": on("gofmt -l .", matcher="Edit|Write|MultiEdit", timeout=30),
        "Stop": on("pnpm lint >&2"),
    },
}


@pytest.fixture(autouse=True)
def workshop(user_home, monkeypatch):
    """A project with a space in its name, and the programs that these hooks use. Running one leaves a trace."""
    project, trace = user_home / "my shop", user_home / "ran"
    for name in PROGRAMS.split():
        script(user_home / "bin" / name, f"#!/bin/sh\ntouch '{trace}'\n")
    for name, text in FILES.items():
        script(project / name, text)
    monkeypatch.setenv("PATH", f"{user_home / 'bin'}:{os.environ['PATH']}")
    monkeypatch.chdir(project)
    yield project
    assert not trace.exists()


def assert_silent():
    assert [(each["code"], each["severity"]) for each in printed("doctor")] == [("not-attached", "info")]
    assert invoke("doctor").exit_code == 0


@pytest.mark.parametrize("name", CLAUDE)
def test_claude_code(workshop, name):
    write(workshop / ".claude" / "settings.json", {"hooks": CLAUDE[name]})
    assert_silent()


@pytest.mark.parametrize("name", GEMINI)
def test_gemini_cli(workshop, name):
    write(workshop / ".gemini" / "settings.json", "// ours\n" + json.dumps({"hooks": GEMINI[name]}, indent="\t"))
    assert_silent()


@pytest.mark.parametrize("name", CODEX)
def test_codex(user_home, name):
    approve_in_codex(write(user_home / ".codex" / "hooks.json", {"hooks": CODEX[name]}), CODEX[name])
    assert_silent()


def test_agent_code(workshop):
    action = """{ type = "shell", command = "jq -r .command | grep -qv sudo" }"""
    write(
        workshop / ".agent/settings.toml", f'[[hooks]]\nevent = "pre_tool_use"\ntool_name = "Bash"\naction = {action}\n'
    )
    assert_silent()


def test_a_plugin_with_a_hook_and_a_server(workshop, user_home):
    plugin = script(user_home / "a plugin" / "run.js", FILES[".hooks/check.js"]).parent
    write(plugin / ".claude-plugin" / "plugin.json", {"name": "safe"})
    write(plugin / "hooks" / "hooks.json", {"hooks": {"PreToolUse": on('node "${CLAUDE_PLUGIN_ROOT}/run.js"')}})
    write(plugin / ".mcp.json", {"mcpServers": {"db": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/run.js"]}}})
    write(user_home / ".claude/plugins/installed_plugins.json", {"plugins": {"safe@x": [{"installPath": str(plugin)}]}})
    write(workshop / ".claude" / "settings.json", {"enabledPlugins": {"safe@x": True}})
    assert_silent()
    assert "1 hook and 1 MCP server" in invoke("doctor").stdout


def test_settings_that_are_a_link_with_crlf_and_a_byte_order_mark(user_home):
    text = json.dumps({"hooks": {"Stop": on('~/"my shop"/.hooks/check.js')}}, indent=2).replace("\n", "\r\n")
    (user_home / ".claude").mkdir()
    (user_home / ".claude" / "settings.json").symlink_to(write(user_home / "dotfiles" / "claude.json", "\ufeff" + text))
    assert_silent()


def test_the_guard_is_read_to_its_end(workshop):
    """The corpus proves nothing if its longest script is silent only because it was not understood."""
    script(workshop / ".hooks" / "guard.sh", GUARD.replace("input=$(cat)", "input=$(catt)"))
    write(workshop / ".claude" / "settings.json", {"hooks": CLAUDE["quoted variable"]})
    assert "`catt` (.hooks/guard.sh:5)" in printed("doctor")[0]["message"]
