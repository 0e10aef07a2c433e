"""What a comment mentions is not what the script does."""

import pytest

from hookwhy.scripts.comments import without_comments
from hookwhy.scripts.reading import ScriptText
from hookwhy.shell.parser import parse
from tests.support.twins import BASH, NODE, PYTHON, found

pytestmark = pytest.mark.usefixtures("programs")
REMARK = "reads .tool_input.command from stdin, not os.environ.get('CLAUDE_FILE_PATH') or process.env.TOOL_INPUT"
REMARKS = {
    BASH: (f"# {REMARK}\n", f"true  # {REMARK}\n"),
    PYTHON: (f"# {REMARK}\n", f"pass  # {REMARK}\n", f'"""Notes.\n\n{REMARK}\n"""\n'),
    NODE: (f"// {REMARK}\n", f"/**\n {REMARK} é\n */\n", f"let a /* {REMARK} */ = 1;\n"),
}
TWINS = {
    BASH: ("jq -r .<> >>log\n", "command", "tool_input.command"),
    PYTHON: ("open('log', 'a').write(<>)\n", "os.environ['CLAUDE_TOOL_INPUT']", "sys.stdin.read()"),
    NODE: ("globalThis[<>];\n", "process.env.CLAUDE_TOOL_INPUT", "process.stdin.read()"),
}


@pytest.mark.parametrize(("start", "remark"), [(start, each) for start, some in REMARKS.items() for each in some])
def test_a_comment_neither_hides_a_fault_nor_makes_one(start, remark):
    code, wrong, right = TWINS[start]
    code = start + remark + code
    (finding,) = found("PreToolUse Bash", code.replace("<>", wrong))
    assert (finding["code"], finding["line"]) == ("input-not-there", code.count("\n"))
    assert found("PreToolUse Bash", code.replace("<>", right)) == []


@pytest.mark.parametrize(
    ("language", "text"),
    [
        (None, "#!/bin/sh\necho '# a' \"# b\" ${#c} $# d#e\ncat <<E\n# f\nE\n"),
        ("python", "a = '# a'\nb = '''\n# b\n'''\nprint(\n    '''c'''\n)\n"),
        ("node", "#!/usr/bin/env node\nconst a = 'http://a', b = /\\/*/, c = `\n// c\n`;\n"),
    ],
)
def test_what_only_looks_like_a_comment_stays(language, text):
    assert without_comments(ScriptText(text, None if language else parse(text), "a", language)).text == text
