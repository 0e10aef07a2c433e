"""A script that its interpreter cannot read or load, or that does nothing once it is loaded."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from hookwhy.agents.base import Agent
from hookwhy.agents.common.fields import text_at
from hookwhy.model.hooks import AgentContext, HookEntry
from hookwhy.scripts.flow.modules import parsed
from hookwhy.scripts.hazard import Hazard, HazardKind
from hookwhy.scripts.imports import node_code
from hookwhy.scripts.python_code import dotted, parse_python
from hookwhy.scripts.reading import ScriptText, program_words, script_index
from hookwhy.scripts.shells import bashisms, real_shell, shell_texts
from hookwhy.scripts.syntax_errors import parse_failures
from hookwhy.settings.jsontree import read_json
from hookwhy.shell.syntax import Word

_PARSES_JSON = re.compile(r"jq|python[\d.]*|node")
_OF_MODULES = re.compile("import statement outside|token 'export'|'import.meta' outside|top level bodies of modules")
_EXPORTS = re.compile(r"^(?:module\.exports\b|exports\.\w+ *=|export (?:default|async|function|const))", re.MULTILINE)
_OF_COMMONJS = re.compile(r"^(?:const|let|var) [^=\n]+= *(require)\(|[(,={] ?(__dirname|__filename)\b", re.MULTILINE)
_IMPORTS = re.compile(r"^import [^\n(]*from ", re.MULTILINE)
_OF_AN_EDITOR = re.compile(r"\$\{(?:/|env:([A-Za-z_]\w*))\}")
_TAKES_BOTH = re.compile(r"\b(?:bun|tsx)\b")
_MAKES_CONSTANT = re.compile(r"path\.\w+|Set|Map|RegExp")


def unreadable(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[Hazard]:
    yield from (told := list(_editor_variables(agent, entry, context)) or list(_bash_syntax(agent, entry, context)))
    yield from () if told else _expanding_echo(agent, entry, context)
    yield from _syntax(agent, entry, context, {each.file for each in told if each.here})


def _editor_variables(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[Hazard]:
    """`${/}` and `${env:NAME}`, which VS Code fills in. Bash would not help."""
    for text in (each for each in shell_texts(agent, entry, context) if not each.file):
        parts = (part.text for each in text.script.commands for word in each.words for part in word.parts)
        if found := next(filter(None, map(_OF_AN_EDITOR.fullmatch, parts)), None):
            message = f"has `{found[0]}`, which {agent.title} leaves as it is and the shell cannot expand"
            yield Hazard(HazardKind.SYNTAX, message, f"Write `${{{found[1]}}}`." if found[1] else "Write `/`.")


def _bash_syntax(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[Hazard]:
    for text in shell_texts(agent, entry, context):
        if os.path.basename(text.shell) not in ("sh", "dash") or not (found := bashisms(text, context)):
            continue
        real, first = real_shell(text.shell, context), found[0]
        here = real not in ("bash", "zsh", "sh")
        shell = (
            f"`{text.shell}`, which is {real} here" if here else f"`{text.shell}`, which is dash on Debian and Ubuntu"
        )
        fix = _use_bash(text.file)
        message = f"uses bash syntax (`{first.text[:40]}`) and is run by {shell}"
        certain = first.certain and not first.text.startswith("&>")
        yield Hazard(HazardKind.NEEDS_BASH, message, fix, text.file, first.line, certain=certain and here, here=here)


def _expanding_echo(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[Hazard]:
    """The `echo` of dash, zsh and macOS's sh turns JSON's escapes into the characters themselves."""
    for text in shell_texts(agent, entry, context):
        if os.path.basename(text.shell) not in ("sh", "dash", "zsh"):
            continue
        commands, real = text.script.commands, real_shell(text.shell, context)
        held = {name for each in commands for name, value in each.values.items() if _is_all_input(value)}
        for each in commands:
            printed = each.source.words if each.source and each.source.name == "echo" else ()
            only = printed[1].only if len(printed) == 2 else None
            if only and only.variable in held and _PARSES_JSON.fullmatch(each.name):
                message = (
                    f"passes the payload to {each.name} through the `echo` of {real}, which expands `\\n`, so the JSON "
                    "is broken whenever a command, a file or a prompt has two lines or a backslash"
                )
                fix = f"Write `printf '%s' \"${only.variable}\"`."
                yield Hazard(HazardKind.ESCAPES, message, fix, text.file, each.line, here=real in ("dash", "zsh", "sh"))
                break


def _is_all_input(value: Word) -> bool:
    first = value.only.inner[0] if value.only and value.only.inner else None
    return bool(first and first.texts in (["cat"], ["cat", "-"]) and not first.redirected and not first.source)


def _use_bash(file: str | None) -> str:
    if file:
        return "Start the script with `#!/usr/bin/env bash`, and do not call it through `sh`."
    return "Put the command in `bash -c '…'`, or move it into a script that starts with `#!/usr/bin/env bash`."


def _syntax(agent: Agent, entry: HookEntry, context: AgentContext, with_bashisms: set[str | None]) -> Iterator[Hazard]:
    for each in parse_failures(agent, entry, context):
        kind, fix = HazardKind.SYNTAX, "Correct that line, or the quote or block that is left open before it."
        message = f"has a syntax error, according to {each.reader}: {each.complaint}"
        if (each.file or "").endswith((".cmd", ".bat")):
            message, fix = "is a Windows batch file, which no shell here can read", "Give other systems a shell script."
            each = replace(each, certain=False)
        elif each.needs_bash:
            kind, fix = HazardKind.NEEDS_BASH, _use_bash(each.file)
            message = f"uses bash syntax and is run by {each.reader}, which says: {each.complaint}"
        elif (each.file or "").endswith(".ts"):
            message, fix = (
                "is TypeScript, which this Node is too old to read",
                "Run it with `npx tsx`, or Node 22.18 or later if it has no `enum`.",
            )
        elif _OF_MODULES.search(each.complaint):
            kind, fix = HazardKind.MODULE_SYSTEM, "Rename the script to end in .mjs and update the command."
        elif not each.file:
            fix = "Correct the command. Check its quoting too, since JSON and the shell each remove a level."
        elif not each.certain and each.reader.startswith("Python"):
            fix = "Correct that line, unless it is written for a newer Python."
        if not (each.needs_bash and each.file in with_bashisms):
            yield Hazard(kind, message, fix, each.file, each.line, certain=each.certain)


def module_system(source: ScriptText, command: str) -> Iterator[Hazard]:
    if not (source.path and source.path.endswith((".js", ".mjs"))) or not source.is_legible:
        return
    code = node_code(source)
    found = None if _TAKES_BOTH.search(f"{command} {source.text[:40]}") else _OF_COMMONJS.search(code)
    if not found or re.search(
        rf"(?:const|let|var|function|typeof|dirname:|filename:) {(name := found[1] or found[2])}\b|\b{name} *=[^=]",
        source.text,
    ):
        return
    package = next(filter(None, (read_json(up / "package.json") for up in Path(source.path).parents)), None)
    if (
        source.path.endswith(".mjs")
        or (package and text_at(package.value, "type") == "module")
        or _IMPORTS.search(code)
    ):
        message = f'uses `{name}`, and Node loads it as an ES module, as under a package.json with "type": "module"'
        fix = "Rename the script to end in .cjs and update the command, or rewrite it with `import`."
        fix = fix if found[1] else f"Write `import.meta.{name.lstrip('_')}`."
        yield Hazard(HazardKind.MODULE_SYSTEM, message, fix, source.path, source.line_at(found.start()))


def no_entry_point(texts: Sequence[ScriptText]) -> Iterator[Hazard]:
    """Only the script that the command itself runs counts: any other may be loaded as a module."""
    commands = filter(None, map(program_words, texts[0].shell.commands if texts[0].shell else ()))
    started = {os.path.basename(words[script_index(words) or 0].text) for words in commands}
    for source in texts[1:]:
        if os.path.basename(source.path or "") not in started:
            continue
        if not source.text.strip():
            yield Hazard(HazardKind.NO_ENTRY_POINT, "is empty", "Write it, or remove the hook.", source.path, 1)
        elif source.is_legible and _only_defines(source):
            message = "defines functions and calls none of them, so it exits 0 without doing anything"
            fix = "Add code that reads the JSON on stdin, calls the function and prints its reply."
            yield Hazard(HazardKind.NO_ENTRY_POINT, message, fix, source.path, 1)


def _only_defines(source: ScriptText) -> bool:
    if source.language == "node":
        module = parsed(source) if _EXPORTS.search(source.text) else None
        return module is not None and not any(map(_acts, module.body))
    tree = parse_python(source.text) if source.language == "python" else None
    body = tree.body if tree else []
    functions = [each for each in body if isinstance(each, ast.FunctionDef) and not each.decorator_list]
    names = {each.name for each in functions} | {"print", "open", "sys"}
    rest = [node for each in body if each not in functions for node in ast.walk(each)]
    is_called = any(isinstance(each, ast.Expr) and isinstance(each.value, ast.Call) for each in rest)
    return bool(functions) and not is_called and not any(isinstance(n, ast.Name) and n.id in names for n in rest)


def _acts(node: ast.AST) -> bool:
    """Whether JavaScript calls anything as it loads, other than to prepare a module or a constant."""
    if isinstance(node, ast.Call):
        first = node.args[0] if node.args else None
        is_package = dotted(node.func) == "require" and not str(getattr(first, "value", ".")).startswith(".")
        return not (is_package or _MAKES_CONSTANT.fullmatch(dotted(node.func)))
    return not isinstance(node, ast.FunctionDef) and any(map(_acts, ast.iter_child_nodes(node)))
