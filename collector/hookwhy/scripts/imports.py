"""The modules that a Python or Node script always loads, and that cannot be found."""

import ast
import glob
import os
import re
import sys
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from hookwhy.agents.common.closed_sets import names
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.python_code import parse_python
from hookwhy.scripts.reading import ScriptText, read_script

_LOADS = re.compile(
    r"(?:^(?:const|let|var|\}) [^\n=;]*= *require\(|^(?:import(?! type)|\}) [^\n;]*from "
    r"|await import\((?=.{2,9}/dist/))"
    r"""["'](?:(\.\.?/[\w./-]+)|((?:@[\w-]+/)?\w[\w.-]*)(?:/[\w./-]*)?)["']""",
    re.MULTILINE,
)
_TEMPLATE = re.compile("`[^`]*`")
_OF_NODE = names(
    "assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain",
    "events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl",
    "stream string_decoder sys timers tls tty url util v8 vm wasi worker_threads zlib",
)
_OWN_NAME = re.compile(r"lib|utils|common|shared|helpers|_?hook_(?:utils|lib|common)")
_NO_DEPENDENCIES = re.compile(r"^# /// script\n(?:# requires-python.*\n|# dependencies = \[\]\n)*# ///", re.MULTILINE)
_FINDS_MORE = re.compile(
    r"sys\.path|addsitedir|\bpip\b|execv|module\.paths|NODE_PATH|PYTHONPATH|npm install| -m | --(?:with|import|loader)"
)
_MANIFESTS = (
    "requirements*.txt",
    "pyproject.toml",
    "setup.*",
    "Pipfile",
    "environment.y*ml",
    "*.lock",
    "package*.json",
)


_PACKAGES = {"bs4": "beautifulsoup", "PIL": "pillow", "cv2": "opencv", "sklearn": "scikit"}  # where the names differ
_Cause = tuple[HazardKind, str, str]  # with a clause about the module, and the fix
_NO_FILE = HazardKind.MISSING_NEED, "which does not exist among its files", "Restore it, or correct the name."
_NOT_EXACT = HazardKind.MISSING_NEED, "and Node adds no extension in an `import`", "Write the file's whole name."
_RELATIVE = (
    HazardKind.MISSING_NEED,
    "and a script has no package to be relative to",
    "Drop the dot, or use `python -m`.",
)
_NO_PACKAGE = (
    HazardKind.MISSING_PACKAGE,
    "which is not installed for it and which the project does not declare",
    "Declare and install the package that has it, or remove the import.",
)


def missing_imports(source: ScriptText, command: str, interpreter: str | None, home: str) -> Iterator[Hazard]:
    """`interpreter` is the path of the one that runs it, if that is known. Without it, packages are not judged."""
    if not (source.path and source.is_legible):
        return
    script = Path(os.path.realpath(source.path))
    known = None if _FINDS_MORE.search(f"{command}\n{source.text}") else interpreter
    for name, line, (kind, cause, fix) in (_of_node if source.language == "node" else _of_python)(
        source, script, known, home
    ):
        if kind is not HazardKind.MISSING_PACKAGE or not _is_declared(name, script):
            yield Hazard(kind, f"loads `{name}`, {cause}", fix, source.path, line)


def node_code(source: ScriptText) -> str:
    """With blanks in place of its template literals."""
    return _TEMPLATE.sub(lambda found: re.sub(".", " ", found[0]), source.text)


def _of_node(source: ScriptText, script: Path, node: str | None, home: str) -> Iterator[tuple[str, int, _Cause]]:
    is_plain = node and os.path.basename(node) == "node" and script.suffix != ".ts"  # Bun fetches what it lacks
    places = [*(up / "node_modules" for up in script.parents), Path(home, ".node_modules"), Path("/usr/share/nodejs")]
    for found in _LOADS.finditer(node_code(source)):
        own, package, line = found[1], found[2], source.line_at(found.start())
        if own and not _has(script.parent, re.sub(r"\.[mc]?js$", "", own)):  # TypeScript is imported as .js
            yield own, line, _NO_FILE
        elif own and is_plain and "require(" not in found[0] and not os.path.isfile(script.parent / own):
            yield own, line, _NOT_EXACT
        elif package and is_plain and package not in _OF_NODE and not any(_has(each, package) for each in places):
            yield package, line, _NO_PACKAGE


def _of_python(source: ScriptText, script: Path, python: str | None, home: str) -> Iterator[tuple[str, int, _Cause]]:
    tree = parse_python(source.text) if source.language == "python" else None
    is_isolated = bool(python and os.path.basename(python) == "uv" and _NO_DEPENDENCIES.search(source.written))
    places = [] if is_isolated else _package_folders(python, home)
    for node in takewhile(lambda each: not _asks_for_module(each), tree.body if tree else ()):
        modules = [each.name for each in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and not node.level:
            modules = [node.module or ""]
        elif isinstance(node, ast.ImportFrom) and python and "__package__" not in source.text:
            yield "." * node.level + (node.module or ""), node.lineno, _RELATIVE
        for name in modules if python else ():
            package = script.parent / name.partition(".")[0]
            if os.path.isfile(package / "__init__.py") and not _has(script.parent, name.replace(".", "/")):
                yield name, node.lineno, _NO_FILE
        for name in sorted({each.partition(".")[0] for each in modules} - sys.stdlib_module_names):
            is_own = _OWN_NAME.fullmatch(name) and "# /// script" not in source.written
            near = (_has(up, name, below) for up in script.parents[:3] for below in ("", "*/", "*/*/"))
            if (is_own or is_isolated or places) and not any(_has(each, name) for each in places) and not any(near):
                yield name, node.lineno, _NO_FILE if is_own else _NO_PACKAGE


def _asks_for_module(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "find_spec" in ast.unparse(node.test)


def _package_folders(python: str | None, home: str) -> list[Path]:
    """Empty where a launcher chooses the Python, or an editable install adds folders of its own."""
    if not (python and re.fullmatch(r"python3[\d.]*", os.path.basename(real := os.path.realpath(python)))):
        return []
    prefixes = (Path(python).parent.parent, Path(real).parent.parent, Path("/usr/local"), Path(home, ".local"))
    folders = [each for prefix in prefixes for each in prefix.glob("lib*/python3*/*-packages")]
    folders += [each for prefix in prefixes[:2] for each in prefix.glob("lib*/python3*")]
    is_open = sys.platform != "linux" or any(_has(each, "__editable__") for each in folders)
    return [] if is_open else folders


def _has(folder: Path, name: str, below: str = "") -> bool:
    return any(glob.iglob(f"{glob.escape(str(folder))}/{below}{name}*"))


def _is_declared(name: str, script: Path) -> bool:
    files = (read_script(str(path)) for up in script.parents[:5] for each in _MANIFESTS for path in up.glob(each))
    pattern = _PACKAGES.get(name, name).replace("_", "[-_]")
    return any(re.search(pattern, each.text, re.IGNORECASE) for each in files if each)
