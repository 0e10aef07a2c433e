"""The catalogue of errors, on messages as the real programs print them."""

import shutil
import subprocess

import pytest

from hookwhy.diagnose.known_errors.admissions import admitting_line
from hookwhy.diagnose.known_errors.lookup import CATALOGUE, known_error
from hookwhy.diagnose.known_errors.python_scripts import for_plugin

MODULES = "wrong-module-system"
RAW_BREAK = "parse error: Invalid string: control characters from U+0000 through U+001F must be escaped"
TRACEBACK = 'Traceback (most recent call last):\n  File "/a.py", line 2, in <module>\n'
DIRECT_CAUSE = "The above exception was the direct cause of the following exception:"
UNDEFINED = "undefined is not an object (evaluating '%s')"
PRINTED = [
    (UNDEFINED % "output.args.filePath", "input-not-there", "only before"),
    (UNDEFINED % "input.args.command", "input-not-there", "only after"),
    (UNDEFINED % "output.args.filePath.endsWith", "input-not-there", "`filePath`"),
    (UNDEFINED % "output.output.trim", "input-not-there", "MCP"),
    ("Plugin export is not a function", "hook-failed", "exports"),
    ("log: EPERM: operation not permitted, open '/a/b.log'", "resource-unavailable", "`/a/b.log`"),
    ('ResolveMessage: Could not resolve: "node:zorb". Maybe you need to "bun install"?', "missing-module", "node:zorb"),
    ("npm error notarget No matching version found for a@9.", "missing-module", "`a@9`"),
    ("TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'", "interpreter-version", "3.10"),
    ("ModuleNotFoundError: No module named 'tomllib'", "interpreter-version", "3.11"),
    ("ImportError: cannot import name 'UTC' from 'datetime' (/usr/lib/datetime.py)", "interpreter-version", "`UTC`"),
    ("    match kind:\n          ^\nSyntaxError: invalid syntax", "interpreter-version", "`match`"),
    ("ModuleNotFoundError: No module named 'distutils'", "interpreter-version", "too new"),
    ("const a = b?.c\n            ^\n\nSyntaxError: Unexpected token '.'", "interpreter-version", "14"),
    ("SyntaxError: Unexpected token import", "interpreter-version", "`import`"),
    ("ERROR: Not in a git repository. 'update' needs one.", "resource-unavailable", "outside a repository"),
    ("Hook error: Error: Unable to connect. Is the computer able to access the url?", "resource-unavailable", "fetch"),
    ("TypeError: fetch failed", "resource-unavailable", "fetch"),
    ("- LOG_LEVEL: Invalid enum value. Expected 'info', received 'INFO'", "bad-setting", "`LOG_LEVEL`"),
    ("1 validation error for Settings\nlog_level\n  Input should be 'INFO'", "bad-setting", "`log_level`"),
    ("ValidationError: 2 validation errors for Settings db_url Extra inputs are not permitted", "bad-setting", ".env"),
    ("ImportError: cannot import name 'McpError' from 'mcp' (/site-packages/mcp/a.py)", "missing-module", "version 1"),
    ("initialize was refused with error -32602: Unsupported protocol version", "startup-error", "protocol version"),
    (
        "Error: Server does not support prompts (required for a)\n    at Server.assertRequestHandlerCapability",
        "startup-error",
        "`prompts`",
    ),
    ("tool: error: argument {serve}: invalid choice: 'hook' (choose from 'serve')", "bad-argument", "`hook`"),
    ("error: unknown option '--quiet'", "bad-argument", "`--quiet`"),
    ("/bin/sh: 1: Syntax error: Unterminated quoted string", "syntax-error", "Unterminated"),
    ("bash: -c: line 2: syntax error: unexpected end of file", "syntax-error", "line 2"),
    ("./a.sh: line 3: declare: -A: invalid option", "interpreter-version", "macOS"),
    ("ModuleNotFoundError: No module named 'yaml'", "missing-module", "`yaml`"),
    ("Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod' imported from /a.mjs", "missing-module", "`zod`"),
    ("Error: Cannot find module './dist/a.js'", "missing-module", "the file"),
    ("ReferenceError: require is not defined in ES module scope, you can use", "wrong-module-system", "CommonJS"),
    ("./a.sh: line 3: /dev/tty: No such device or address", "no-terminal", "terminal"),
    ("OSError: [Errno 6] No such device or address: '/dev/tty'", "no-terminal", "terminal"),
    ("_curses.error: setupterm: could not find terminal", "no-terminal", "terminal"),
    ("sh: 1: cannot create /dev/stderr: No such device or address", "no-terminal", "socket"),
    ("./a.sh: line 3: TOKEN: unbound variable", "missing-variable", "`$TOKEN`"),
    ("Error: WEATHER_KEY environment variable is required", "missing-variable", "`WEATHER_KEY`"),
    ("Missing required environment variable: DB_URL", "missing-variable", "`DB_URL`"),
    ("fatal: environment variable 'HOST' is not set", "missing-variable", "`HOST`"),
    ("/a.ts:1\nconst a: T = 1\n      ^\n\nSyntaxError: Missing initializer in", "interpreter-version", "TypeScript"),
    ("Can't locate JSON/XS.pm in @INC (you may need to install", "missing-module", "`JSON/XS`"),
    ("Error: spawnSync eslint ENOENT", "resource-unavailable", "`eslint`"),
    ('SyntaxError: "undefined" is not valid JSON', "syntax-error", "undefined"),
    ("TypeError: the JSON object must be str, bytes or bytearray, not TextIOWrapper", "syntax-error", "a stream"),
    ("./a.sh: line 2: cd: /app: No such file or directory", "resource-unavailable", "the folder `/app`"),
    ("./a.sh: line 2: /etc/a.env: No such file or directory", "resource-unavailable", "`/etc/a.env`"),
    ("Error: Missing GITHUB_TOKEN", "missing-variable", "`GITHUB_TOKEN`"),
    ("API_KEY not set", "missing-variable", "`API_KEY`"),
    (f"{TRACEBACK}    int(os.getenv('PORT'))\nTypeError: int() argument is NoneType", "missing-variable", "`PORT`"),
    ("grep: invalid option -- P", "other-system", "`grep`"),
    ("ImportError: cannot import name 'field_validator' from 'a' (/site-packages/a.py)", "missing-module", "version"),
    ("EOFError: EOF when reading a line", "no-terminal", "terminal"),
    ("UnicodeEncodeError: 'ascii' codec can't encode character", "other-system", "`ascii`"),
    ("FileNotFoundError: [Errno 2] No such file or directory: 'rules.json'", "resource-unavailable", "`rules.json`"),
    ('  File "/a/b.py", line 2\n    def x(:\n          ^\nSyntaxError: invalid syntax', "syntax-error", "`b.py`"),
    ("json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)", "syntax-error", "empty"),
    ("/a/b.js:2\nconst x: T = 1\n      ^\n\nSyntaxError: Missing initializer in", "syntax-error", "`b.js:2`"),
    ("/a/guard:2\n/* open\n\nSyntaxError: Invalid or unexpected token", "syntax-error", "`guard:2`"),
    ("./a.sh: line 3: [: : integer expression expected", "syntax-error", "counts as false"),
    ("parse error: Invalid numeric literal at line 2, column 0", "syntax-error", "not JSON"),
    ("a.py: error: the following arguments are required: file", "bad-argument", "`file`"),
    ('npm error Missing script: "lint"', "bad-argument", "`lint`"),
    ('/a/b.js: 1: Syntax error: "(" unexpected', "wrong-interpreter", "another language"),
    ('/a/b.sh: 1: Syntax error: "(" unexpected', "needs-bash", "dash"),
    ("/a/.bin/b: line 1: import: command not found", "wrong-interpreter", "another language"),
    ("ReferenceError: Bun is not defined", "wrong-interpreter", "`Bun`"),
    ("Error: Cannot find module 'bun:sqlite'", "wrong-interpreter", "`bun`"),
    ("Error: Cannot find module 'bunyan'", "missing-module", "`bunyan`"),
    ("TypeError: FastMCP.run() got an unexpected keyword argument 'host'", "missing-module", "`host`"),
    ("Error: inputSchema must be a Zod schema or raw shape, received", "missing-module", "JSON Schema"),
    ("Error: Cannot find module '/a/lib/b' imported from /a/c.mjs", "wrong-module-system", "no file extension"),
    ("Error: Cannot find module '/a/lib/b.js' imported from /a/c.mjs", "missing-module", "the file"),
    ('Error: No "exports" main defined in /a/package.json', "missing-module", "does not export"),
    ("Error: Could not locate the bindings file. Tried:", "missing-module", "native"),
    ("npm error could not determine executable to run", "missing-module", "no program"),
    ("AttributeError: 'Server' object has no attribute 'list_tools'", "missing-module", "version 2"),
    ("we can conclude that your project's requirements are unsatisfiable.", "missing-module", "uv first"),
    ("./a.sh: line 3: /usr/bin/jq: Argument list too long", "bad-argument", "too long"),
    ("Error: Cannot find module '/h/_npx/0a1b2c3d4e5f6a7b/node_modules/a/b.cjs'", "missing-module", "npx"),
    ("Cannot find module 'a/b'\nRequire stack:\n- /h/_npx/0a1b2c3d4e5f6a7b/c.js", "missing-module", "npx"),
    ("Cannot find module 'a/b'\nRequire stack:\n- /h/own/c.js", "missing-module", "`a/b`"),
    ("SyntaxError: The requested module 'a' does not provide an export named 'z'", "missing-module", "`z`"),
    ("error: Failed to spawn: db\n  cause: No such file or directory", "resource-unavailable", "`db`"),
    ("PermissionError: [Errno 13] Permission denied: '/a.log'", "resource-unavailable", "`/a.log`"),
    ("Error: EACCES: permission denied, mkdir '/logs'", "resource-unavailable", "`/logs`"),
    ("xargs: argument line too long", "bad-argument", "too long"),
    ("xargs: unmatched single quote; by default quotes are special", "bad-argument", "a quote"),
    ("sqlite3.OperationalError: database is locked", "resource-unavailable", "locked"),
    ("./a.sh: line 4: printf: `]': invalid format character", "syntax-error", "`%`"),
    ("sh: 1: cannot create logs/a.log: Directory nonexistent", "resource-unavailable", "`logs/a.log`"),
    ("fatal: ambiguous argument 'HEAD~1': unknown revision or path", "resource-unavailable", "`HEAD~1`"),
    ("ImportError: cannot import name 'check' from 'rules' (/a/rules.py)", "missing-module", "no such name"),
    ("ImportError: cannot import name 'cache' from 'functools' (/lib/python3.8/f.py)", "interpreter-version", "3.9"),
    ("ImportError: cannot import name 'Mapping' from 'collections' (/a.py)", "interpreter-version", "too new"),
    ("AttributeError: 'PosixPath' object has no attribute 'is_relative_to'", "interpreter-version", "3.9"),
    ("TypeError: unsupported operand type(s) for |: 'NoneType' and 'type'", "interpreter-version", "3.10"),
    ("    except* OSError:\n          ^\nSyntaxError: invalid syntax", "interpreter-version", "3.11"),
    ("SyntaxError: Missing parentheses in call to 'print'. Did you", "interpreter-version", "Python 2"),
    ("TypeError: Object.groupBy is not a function\n\nNode.js v20.1.0", "interpreter-version", "22"),
    ("Error [ERR_UNKNOWN_BUILTIN_MODULE]: No such built-in module: node:fss", "missing-module", "neither"),
    ("Error: Cannot find module '@/lib/rules'", "missing-module", "neither"),
    ("AttributeError: module 'json' has no attribute 'load'", "missing-module", "hides"),
    ("file:///a/b.js:1\nmodule.a\n^\n\nReferenceError: module is not defined in ES module scope", MODULES, "`b.js`"),
    ("SyntaxError: await is only valid in async functions and the top level bodies", MODULES, "CommonJS"),
    ("SyntaxError: Named export 'a' not found. The requested module 'b' is a CommonJS module", MODULES, "`a`"),
    ('TypeError: Unknown file extension ".py" for /a.py', "wrong-interpreter", "`.py`"),
    ("./a:3: TOKEN: parameter not set", "missing-variable", "`$TOKEN`"),
    ("./a.sh: line 2: API_URL: must be set", "missing-variable", "`API_URL`"),
    ("./a.sh: line 3: $1: unbound variable", "bad-argument", "`$1`"),
    ("grep: invalid option -- 'k'", "bad-argument", "`grep`"),
    ("./a:2: no matches found: *.log", "resource-unavailable", "zsh"),
    ("jq: error (at <stdin>:1): Cannot iterate over null (null)", "syntax-error", "does not fit"),
    ("docker: Cannot connect to the Docker daemon at unix:///a.sock.", "resource-unavailable", "Docker"),
    (f"{TRACEBACK}No module named 'a'\n\n{DIRECT_CAUSE}\n\n{TRACEBACK}OSError: none", "missing-module", "`a`"),
    ("error: unknown option `cached'\nusage: git diff --no-index [<options>]", "resource-unavailable", "outside"),
    ("fatal: Unable to create '/a/.git/index.lock': File exists.", "resource-unavailable", "`index.lock`"),
    ("a ??= 1\n  ^^^\n\nSyntaxError: Unexpected token '??='", "interpreter-version", "16"),
    ("TypeError: util.styleText is not a function", "interpreter-version", "`styleText`"),
    ("node: bad option: --experimental-strip-types", "interpreter-version", "22.7"),
    ("ModuleNotFoundError: No module named 'winsound'", "other-system", "Windows"),
    ("cannot load such file -- /a/lib/b (LoadError)", "missing-module", "the file"),
    ("TERM environment variable not set.", "no-terminal", "terminal"),
    ("./a.sh: line 2: cdm: unbound variable", "missing-variable", "at that line"),
    ("error: Uncaught NotCapable: Requires env access, run again with the --allow-env flag", "bad-argument", "Deno"),
    ("Error: EAGAIN: resource temporarily unavailable, read", "resource-unavailable", "synchronous"),
    ("FileNotFoundError: [Errno 2] No such file or directory: '~/a.log'", "resource-unavailable", "only a shell"),
    ("execFileSync('ls', {cwd: 'a'})\nError: spawnSync ls ENOENT", "resource-unavailable", "`cwd`"),
    ("Error: spawnSync git status ENOENT", "bad-argument", "`git status`"),
    ("flag provided but not defined: -hook", "bad-argument", "`-hook`"),
    ('[error] No parser could be inferred for file "/p/a.xyz".', "bad-argument", "Prettier"),
    ('[error] No files matching the pattern were found: "a.js".', "bad-argument", "`a.js`"),
    ("jq: error (at <stdin>:1): Regex failure: premature end of char-class", "syntax-error", "regular expression"),
    ("ESLint couldn't find an eslint.config.* file.", "bad-setting", "ESLint"),
    ("ruff failed\n  Cause: Failed to parse /p/ruff.toml", "bad-setting", "`/p/ruff.toml`"),
    ("│ No such option: --pre    │", "bad-argument", "`--pre`"),
    ("pyenv: ruff: command not found", "resource-unavailable", "another version"),
    ("mise ERROR Config files in ~/p/mise.toml are not trusted.", "resource-unavailable", "`~/p/mise.toml`"),
    ("ImportError: libGL.so.1: cannot open shared object file: No such file", "other-system", "`libGL.so.1`"),
    ("docker: permission denied while trying to connect to the Docker daemon", "resource-unavailable", "its user"),
    ("docker: Error response from daemon: pull access denied for a/b, repository", "resource-unavailable", "`a/b`"),
    ('Conflict. The container name "/notes" is already in use by container', "resource-unavailable", "`notes`"),
    ("cannot attach stdin to a TTY-enabled container because stdin is not a terminal", "no-terminal", "container"),
    ("./a.sh: line 9: flags[@]: unbound variable", "interpreter-version", "empty array `flags`"),
    ("xcrun: error: invalid active developer path (/Library/Developer)", "interpreter-version", "macOS"),
    ("npm error ENOTEMPTY: directory not empty, rename '/h/_npx/0a1b2c3d4e5f6a7b/a'", "missing-module", "npx"),
    ("ValidationError: \n1 validation error for Settings\nkey\n  Field required", "missing-variable", "`key`"),
]


@pytest.mark.parametrize(("text", "code", "says"), PRINTED)
def test_a_message_gives_its_cause(text, code, says):
    found = known_error(f"starting\n{text}\n")
    assert found.rule.code == code and says in found.cause


@pytest.mark.parametrize(
    "text",
    [
        "",
        "TypeError: unsupported operand type(s) for |: 'str' and 'int'",
        "sh: 1: jq: not found",
        "3 tests failed",
        UNDEFINED % "rules.args.length",
        "kill: EPERM: operation not permitted",
        "error: /srv/notes is not a git repository",
        "Not in a git repository, so there is no branch to show",
        "TypeError: fetch failed\n    at run (a.js:1:1) {\n  [cause]: Error: certificate has expired",
        "- format: Invalid enum value. Expected 'json', received 'xml'",
        "1 validation error for Note\ntitle\n  Input should be a valid string",
        "ssl.SSLError: unsupported protocol version",
        "initialize was refused with error -32603: no database",
        "Error: Server does not support prompts (required for prompts/list)\n    at Client.assertCapabilityForMethod",
        "The environment variable HOST is read once",
        "TypeError: unsupported operand type(s) for |: 'type' and 'int'",
        "TypeError: unsupported operand type(s) for |: 'NoneType' and 'NoneType'",
        "sh: 1: JQ_BIN: not found",
        "src/a.ts(1,17): error TS2307: Cannot find module './b' or its corresponding type declarations.",
        "a.py:1:0: E0401: Unable to import 'b' (No module named b)",
        "/etc/bash.bashrc: line 7: PS1: unbound variable",
        "sed: invalid option -- 'Q'",
        "TypeError: Rules.load() got an unexpected keyword argument 'host'",
        "AttributeError: module 'json' has no attribute 'parse'",
        "TypeError: mine.groupBy is not a function",
        "tput: No value for $TERM and no -T specified\nno pushes today",
        # A test's or a linter's report.
        "E   ModuleNotFoundError: No module named 'a'\n=== 1 error in 0.1s ===",
        "Error: connect ECONNREFUSED\n Test Files  1 failed (1)",
        "  1:1  error  Cannot find module 'a'\n\n✖ 1 problem (1 error, 0 warnings)",
        # Code that Bun, Deno and Ruby quote.
        "1 | // No space left on device\n2 | a.b\n    ^\nTypeError: null is not an object",
        "error: Uncaught TypeError: e is null\nif (e.code === 'ECONNREFUSED') {}\n    ^\n    at file:///a.ts:2:6",
        # The interpreter is new enough.
        "TypeError: a.toSorted is not a function\n\nNode.js v20.1.0",
        # The error is only quoted, or the program got over it.
        f"{TRACEBACK}    if state['a'] == 'Connection refused':\nKeyError: 'a'",
        "/a.js:2\nif (e.code === 'ECONNREFUSED') {{}}\n      ^\n\nTypeError: e is null\n\nNode.js v20.1.0",
        f"{TRACEBACK}No module named 'a'\n\nDuring handling of the above:\n\n{TRACEBACK}KeyError: 'b'",
        f"cache: Connection refused\n{TRACEBACK}KeyError: 'b'",
        "No module named ujson, falling back to json\nlint failed",
        f"{TRACEBACK}OSError: Connection refused\n\nRan 3 tests in 0.1s",
    ],
)
def test_other_messages_are_unknown(text):
    assert known_error(text) is None


@pytest.mark.parametrize(
    ("printed", "source", "says"),
    [
        ("/bin/sh: 1: Bad substitution", 'node "${extensionPath}${/}a.js"', "placeholder"),
        ("/bin/sh: 1: Bad substitution", 'echo "${a/b/c}" ${user_config.key}', "bash syntax"),
        (f"jq: {RAW_BREAK}", '#!/bin/bash\necho "$lines" | jq -rs last', "jq -s"),
        (f"jq: {RAW_BREAK}", '#!/bin/sh\necho "$lines" | jq -rs last', "`echo` of sh"),
    ],
)
def test_the_code_tells_two_causes_of_one_message_apart(printed, source, says):
    assert says in known_error(printed, source=source).cause


@pytest.mark.parametrize(("imported", "is_own"), [("tidy.core", True), ("tidy.other", False)])
def test_a_plugin_that_imports_itself_by_the_name_of_its_source_folder(tmp_path, imported, is_own):
    (tmp_path / "core").mkdir()
    known = for_plugin(known_error("No module named 'tidy'"), f"from {imported} import a", str(tmp_path))
    assert ("its own files" in known.cause, "install" in known.fix) == (is_own, not is_own)


def test_no_version_is_blamed_that_is_new_enough():
    text = "TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'"
    assert known_error(text, "3.9").rule.code == "interpreter-version" and known_error(text, "3.10") is None


@pytest.mark.parametrize(
    ("source", "printed", "is_known"),
    [
        ("echo \"$c: last time it gave No module named 'a'\"", "ls: last time it gave No module named 'a'", False),
        ('print(f"could not load it: {error}")', "could not load it: No module named 'a'", True),
        ("if 'Connection refused' in text:", "could not reach it: Connection refused", True),
        ("echo cannot go on: KEY env var is required", "cannot go on: KEY env var is required", True),
    ],
)
def test_a_sentence_of_the_programs_own_only_quotes_an_error(source, printed, is_known):
    assert (known_error(printed, source=source) is not None) == is_known


def test_an_error_in_what_the_program_was_given_is_not_its_own():
    assert known_error("checked: grep ECONNREFUSED log", echoed="grep ECONNREFUSED log") is None


@pytest.mark.parametrize(
    ("line", "admits"),
    [
        ("Error: division by zero", True),
        ("guard failed: Cannot read properties of null", True),
        ("WARN: jq is missing; guard inactive", True),
        ("policy server timed out, allowing by default", True),
        ('{"level": "warn", "msg": "hook error in the rules"}', True),
        ("scan: No module named 'yaml'", True),
        ("No module named 'yaml'; using json", False),
        ("No error found, allowing command", False),
        ("12 checks, 0 failed; allowing", False),
        ("Dangerous pattern not found, command allowed", False),
        ("Command not found in denylist, allowing", False),
        ('checked git commit -m "handle unexpected error"', False),
        ("Last time this raised KeyError: id", False),
        ("logged: explain this internal error", False),
    ],
)
def test_a_guards_admission_is_told_from_its_good_news(line, admits):
    assert admitting_line(f"starting\n{line}", True, "explain this internal error") == (line if admits else None)


@pytest.mark.skipif(not shutil.which("dash"), reason="needs dash")
@pytest.mark.parametrize(
    "text",
    [
        "[[ a ]]",
        "[ a == a ]",
        "cat <<< a",
        "a=(1 2)",
        "source ./a",
        "a=b; echo ${a:0:1}",
        "read -a b",
        "a+=b",
        "trap : ERR",
        "typeset a",
        "a |& b",
    ],
)
def test_what_dash_says_of_bash_syntax_is_known(text):
    said = subprocess.run(["dash", "-c", text], capture_output=True, text=True, input="").stderr
    assert known_error(said).rule.code == "needs-bash"


def test_every_row_can_be_filled_in_and_none_advises_blocking():
    assert not [row for row in CATALOGUE if "exit 2" in (row.cause + row.fix).format(name="x", file="y").lower()]
