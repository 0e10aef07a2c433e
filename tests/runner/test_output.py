import subprocess
import sys

import pytest

from hookwhy.runner.output import Tail, find_crash, plain

NODE_MISSING = """\
node:internal/modules/cjs/loader:1228
  throw err;
  ^

Error: Cannot find module 'express'
Require stack:
- /srv/app/server.js
    at Module._resolveFilename (node:internal/modules/cjs/loader:1225:15)
    at Object.<anonymous> (/srv/app/server.js:1:17) {
  code: 'MODULE_NOT_FOUND',
  requireStack: [ '/srv/app/server.js' ]
}

Node.js v20.19.0"""
NODE_CODED = """\
TypeError [ERR_INVALID_ARG_TYPE]: The "path" argument must be of type string
    at Object.join (node:path:1268:7)"""


def tail_of(data, chunk=4096):
    tail = Tail()
    for start in range(0, len(data), chunk):
        tail.add(data[start : start + chunk])
    return tail


def stderr_of(code):
    return subprocess.run([sys.executable, "-S", "-c", code], capture_output=True).stderr


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("raise ValueError('no model')", "ValueError", "no model"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt", ""),
        ("import json; json.loads('')", "json.decoder.JSONDecodeError", "Expecting value: line 1 column 1 (char 0)"),
        ("raise ValueError('first\\nHint: second')", "ValueError", "first"),
        ("raise RuntimeError('\\n  on the\\n  next lines')", "RuntimeError", "on the next lines"),
        ("try: {}['a']\nexcept KeyError: raise OSError('later')", "OSError", "later"),
        ("def broken(:", "SyntaxError", "invalid syntax"),
        ("raise ExceptionGroup('two', [OSError(), KeyError()])", "ExceptionGroup", "two (2 sub-exceptions)"),
    ],
)
def test_the_exception_is_picked_out_of_a_python_traceback(code, kind, message):
    crash = tail_of(b"starting up\n" + stderr_of(code), chunk=7).crash()
    assert (crash.exception_type, crash.message) == (kind, message)
    assert "starting up" not in crash.traceback


def test_a_chained_traceback_is_kept_whole():
    crash = tail_of(stderr_of("try: {}['a']\nexcept KeyError: raise OSError('later')")).crash()
    assert "KeyError: 'a'" in crash.traceback


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        (NODE_MISSING, "Error", "Cannot find module 'express'"),
        (NODE_CODED, "TypeError", 'The "path" argument must be of type string'),
    ],
)
def test_the_exception_is_picked_out_of_a_node_traceback(text, kind, message):
    crash = find_crash(f"listening\n{text}")
    assert (crash.exception_type, crash.message, crash.traceback) == (kind, message, text)


def test_a_node_message_longer_than_the_tail_keeps_its_type():
    text = "app.js:1\nthrow e\n^\n\nRangeError: " + "x" * 300_000 + "\n    at main (/srv/app.js:1:7)\n"
    assert tail_of(text.encode()).crash().exception_type == "RangeError"


@pytest.mark.parametrize("text", ["", "Error: just a line", "Usage: tool\nOptions:\n  at most 3", "x" * 70_000])
def test_ordinary_output_is_no_traceback(text):
    assert tail_of(text.encode()).crash() is None


def test_screen_output_is_kept_as_it_would_be_read():
    drawn = b"\x1b]0;title\x07\x1b[31mNot\x1b[1Clogged\x1b[0m in\r\n10%\r90%\r\n\xff"
    assert plain(drawn) == "Not logged in\n90%\n\ufffd"
