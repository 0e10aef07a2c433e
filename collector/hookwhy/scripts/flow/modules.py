"""Find and parse a script, and the modules of its project that it imports."""

import ast
import os
import re
from pathlib import Path

from hookwhy.scripts.comments import read_code
from hookwhy.scripts.flow.javascript import parse_javascript
from hookwhy.scripts.python_code import parse_python
from hookwhy.scripts.reading import ScriptText

_NODE_ENDS = ("", ".js", ".ts", ".cjs", ".mjs", "/index.js", "/index.ts")
_PYTHON_FOLDERS = ("", "lib", "utils", "..", "../lib", "../scripts")  # those that hooks add to `sys.path`


def parsed(source: ScriptText | None) -> ast.Module | None:
    if not (source and source.language and source.is_legible):
        return None
    return parse_python(source.text) if source.language == "python" else parse_javascript(source.text)


def own_module(name: str, importer: str | None, is_python: bool) -> ScriptText | None:
    if not importer or not re.fullmatch(r"[\w.]{1,99}" if is_python else r"\.\.?/[\w./-]{1,99}", name):
        return None
    folder = Path(os.path.realpath(importer)).parent
    if is_python:
        stem = "../" * max(len(name) - len(name.lstrip(".")) - 1, 0) + name.lstrip(".").replace(".", "/")
        paths = [folder / below / f"{stem}{end}" for below in _PYTHON_FOLDERS for end in (".py", "/__init__.py")]
    else:
        paths = [folder / f"{stem}{end}" for stem in (name, name.removesuffix(".js")) for end in _NODE_ENDS]
    return next(filter(None, (read_code(os.path.realpath(path)) for path in paths if os.path.isfile(path))), None)
