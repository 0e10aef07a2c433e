"""The line that is quoted from a failed program's output."""

import pytest

from hookwhy.model.error_lines import telling_line
from tests.support.startups import run, script

GO_STACK = "goroutine 1 [running]:\n" + "main.loadErrors(0x0)\n\t/src/main.go:14 +0x25\n" * 50
JAVA_STACK = "\tat a.ErrorHandler.fail(ErrorHandler.java:10)\n" * 80 + "\t... 3 more\n"
# What comes before the telling line, that line, and what follows it.
OUTPUTS = [
    ("", "panic: assignment to entry in nil map", f"\n{GO_STACK}exit status 2"),
    ("", 'Exception in thread "main" a.NoToken: none', JAVA_STACK),
    (f"a.StartError: no start\n{JAVA_STACK}", "Caused by: a.SqlException: no table", JAVA_STACK),
    ("", "s.rb:3:in `load': no name (ArgumentError)", "\tfrom s.rb:9:in `fail_fast'"),
    ("", "PHP Fatal error:  Uncaught Error: no", "Stack trace:\n#0 /a/s.php(3): fail()\n#1 {main}"),
    ("", "Error: bad token", "Usage:\n  srv [flags]\n\nFlags:\n      --fail-fast   stop at the first error"),
    (
        "",
        "error[E0308]: mismatched types",
        " --> src/main.rs:1:22\nerror: could not compile `g` due to 1 previous error",
    ),
    ("", "G.java:1: error: cannot find symbol", "  symbol:   class Gson\n1 error\nerror: compilation failed"),
    ("rake aborted!\n", "No Rakefile found", "(See full trace by running task with --trace)"),
    ("", "unrecognized option `--a'", "Usage: srv\n  -S LEVEL   --severity=LEVEL   The least of the errors to show"),
    ("usage: srv [-h]\n", "srv: error: no folder", ""),
    ("", "error: no profile", "hint: use --bare to ignore this error"),
    ("", "Error: Sign-in failed", "If this error persists, write to us"),
    ("", "You must install the runtime", "Learn more:\nhttps://example.com/a/launch-failed"),
    ("", "2026-01-02T10:00:00Z ERROR wrong password", "2026-01-02T10:00:01Z INFO stopping, 1 error"),
    ("", '{"level":"fatal","msg":"no workspace"}', '{"level":"info","msg":"error reporter flushed"}'),
    ("", "[10:00:00] INFO could not bind", "[10:00:01] INFO bye"),
    ("No module named 'fast' (ImportError), falling back\n", "the licence has expired", ""),
    ("> srv@1.0.0 start\n", "Bad workspace", " ELIFECYCLE  Command failed with exit code 2."),
    ("$ node srv.js\n", "Bad workspace", "error Command failed with exit code 1.\ninfo Visit the docs."),
    ("", "Bad workspace", 'error: script "start" exited with code 1'),
    ("", "Bad workspace", "make: *** [Makefile:2: run] Error 1"),
    ("> srv@1.0.0 start\n", "make: *** [Makefile:2: run] Error 1", ""),
    ("error: no cache\n", "error: no port", "Bye"),
    ("Starting\n", "Bye", ""),
    ("", "Note that the folder is missing", "Bye"),
    ("", "--port must be a number", "Bye"),
]


@pytest.mark.parametrize(("before", "line", "after"), OUTPUTS, ids=[line for _, line, _ in OUTPUTS])
def test_the_line_that_states_the_error_is_picked(before, line, after):
    assert telling_line(f"{before}{line}\n{after}\n") == line


@pytest.mark.parametrize(
    ("output", "line"),
    [
        (
            "thread 'main' panicked at src/main.rs:4:39:\nno HOME\nstack backtrace:\n   0: core::panic\n"
            "             at /a/panicking.rs:7:5\nnote: Some details are omitted",
            "thread 'main' panicked at src/main.rs:4:39: no HOME",
        ),
        (
            "Error: loading\n\nCaused by:\n    0: reading a.toml\n    1: No such file (os error 2)",
            "Error: loading: reading a.toml: No such file (os error 2)",
        ),
    ],
)
def test_an_error_on_several_lines_is_joined(output, line):
    assert telling_line(output) == line


def test_a_startup_is_not_blamed_on_an_error_that_it_got_over():
    text = "#!/bin/sh\necho 'error: no cache, falling back'; echo 'the licence has expired' >&2; exit 1\n"
    assert run("--", script("job.sh", text, 0o755))[1]["message"] == "the licence has expired"


@pytest.mark.parametrize(
    ("below", "message"), [("s.ts:1:11: ERROR: no\n", "1 error: s.ts:1:11: ERROR: no"), ("", "1 error:")]
)
def test_a_node_error_that_goes_on_below(below, message):
    stack = f"Error: Transform failed with 1 error:\n{below}    at fail (/a/main.js:1:15)\n\nNode.js v20.20.2"
    _, startup = run("--", "sh", "-c", 'echo "$0" >&2; exit 1', stack)
    assert startup["message"].endswith(message)
