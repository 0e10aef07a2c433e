"""Make an error of Python more exact by a look at the script that failed."""

import ast
import os
import re
import sys
import warnings
from contextlib import suppress
from dataclasses import replace

from hookwhy.diagnose.known_errors import ANY_PYTHON_MODULE, SYNTAX, KnownError
from hookwhy.diagnose.known_errors.interpreters import too_old

_LONGEST = 100_000


def for_python_script(known: KnownError, output: str, text: str, version: str, program: str | None) -> KnownError:
    """`version` is that of the Python that ran, or empty. `program` is what started the script."""
    if known.language != "python":
        return known
    if known.rule is SYNTAX and _has_newer_syntax(output, text, version):
        ours = "{}.{}".format(*sys.version_info)
        return too_old("python", ours, "", f"the syntax of `{known.name}`", is_least=False)
    if known.pattern != ANY_PYTHON_MODULE or "\n# /// script\n" not in f"\n{text}":
        return known
    fix = f"List the package that provides `{known.name}` in its `# /// script` block, and start it as `uv run SCRIPT`."
    if os.path.basename(program or "").startswith("python"):
        fix = "It lists its dependencies in a `# /// script` block, which Python ignores: start it with `uv run`."
    return replace(known, fix=fix)


def for_plugin(known: KnownError, source: str, root: str | None) -> KnownError:
    """A plugin may import its own files through the name that its folder has only where it is written."""
    if known.pattern != ANY_PYTHON_MODULE or not root or os.path.exists(os.path.join(root, known.name)):
        return known
    for part in re.findall(rf"\b(?:from|import) {re.escape(known.name)}(?:\.| import )(\w+)", source):
        if any(os.path.exists(os.path.join(root, part + suffix)) for suffix in ("", ".py")):
            cause = f"it imports its own files through `{known.name}`, and the plugin's folder has another name here"
            fix = f"Import `{part}` without `{known.name}` before it, with the plugin's folder on `sys.path`."
            return replace(known, cause=cause, fix=fix, language=None)
    return known


def _has_newer_syntax(output: str, text: str, version: str) -> bool:
    """Whether our own Python is newer, and can parse it. The file may have been corrected since it failed."""
    ran, shown = tuple(map(int, re.findall(r"\d+", version)[:2])), re.search(r"^ {4}(.+)\n *\^", output[-4000:], re.M)
    if ran and ran < sys.version_info[:2] and len(text) < _LONGEST and shown and shown[1] in text:
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return bool(ast.parse(text))
    return False
