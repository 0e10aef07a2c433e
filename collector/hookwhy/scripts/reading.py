"""Reading a hook's command as the agent would start it: the programs that it runs, and the scripts that it names."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

from hookwhy.agents.base import Agent
from hookwhy.agents.common.fields import text_at
from hookwhy.model.hooks import AgentContext, EventInfo, HookEntry
from hookwhy.settings.jsontree import json_in
from hookwhy.shell.context import ShellContext
from hookwhy.shell.parser import parse
from hookwhy.shell.programs import Role, is_wrapper, shell_text_index, starts
from hookwhy.shell.syntax import SHELLS, Command, Script, Word
from hookwhy.util.classes import dataclass
from hookwhy.util.files import open_regular

SUFFIXES = (".sh", ".bash", ".zsh", ".fish", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".jq", ".lua")
_SYSTEM = ("/usr/bin/", "/bin/", "/dev/", "/proc/")
_LARGEST, LONGEST_CODE, _LONGEST_LINE = 2 << 20, 100_000, 2000
_HANDS_ON = re.compile(r'(?:\b(?:python3?|py|node|bun)|exec(?: "?\$\w+"?)?) "\$@"')
_LAUNCHER = re.compile(r"(?:.*[-_])?(?:run(?:ner)?|launch(?:er)?|dispatch(?:er)?|wrapper)(?:[-_]\w+)?\.\w+|.*\.cmd")
_RUNS_TASK = re.compile(r"(?:npm|pnpm|yarn|bun)(?: (?:run|-s|--silent))+ ([\w:-]+)(?: -s| --silent)?")
_TAKES_PAYLOAD = re.compile(r"tool_input|tool_name|hook_event_name|transcript_path|stop_hook_active")
_LANGUAGES = {"python": r"python[\d.]*|uv|.*\.py", "node": r"node|bun|tsx|ts-node|deno|.*\.[mc]?[jt]s"}
_PLAIN_OPTION = re.compile(r"-[uBIESsOq]+|--(?:input-type=\w+|no-warnings)")
_CODE_OPTION = re.compile(r"-[uBIESsOq]*c|-[ep]|-pe|--eval|--print")


@dataclass(frozen=True)
class ScriptText:
    """A hook's own text, or one of its scripts."""

    text: str
    shell: Script | None  # None for another language
    path: str | None = None
    language: str | None = None  # python or node
    arguments: tuple[str, ...] = ()  # the words in the hook's command that follow it
    written: str = ""  # the text with its comments, where `text` is without them

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    @property
    def is_legible(self) -> bool:
        """Whether its code can be followed. A bundle is mostly other people's code, and slow to search."""
        if len(self.text) > LONGEST_CODE:
            return False
        if self.language == "node":
            return all(len(line) <= _LONGEST_LINE for line in self.text.split("\n"))
        return self.shell.understood if self.shell else self.language is not None


def joined(texts: Iterable[ScriptText]) -> str:
    return "\n".join(source.text for source in texts)


def as_launched(
    agent: Agent, entry: HookEntry, context: AgentContext, cwd: str | None = None
) -> tuple[Script, ShellContext]:
    """The command as the shell receives it, after the agent's own expansion."""
    launch = agent.launch(entry, EventInfo(entry.event), context)
    known = {name: context.env[name] for name in ("HOME", "PATH") if name in context.env}
    return of_argv(launch.argv), ShellContext({**known, **launch.env}, launch.cwd or cwd or context.project)


def as_written(agent: Agent, entry: HookEntry, context: AgentContext) -> tuple[Script, ShellContext]:
    """The command as written, before the agent expands anything in it."""
    launch = agent.launch(entry, EventInfo(entry.event), context)
    variables = {**context.env, **launch.env}
    named = ((agent.project_variable, context.project), (agent.plugin_variable, entry.plugin_root))
    variables |= {name: value for name, value in named if name and value}
    if entry.args is not None or re.search(r"\$\{(?:/|pathSeparator)\}", entry.command):  # which no shell expands
        return as_launched(agent, entry, context)
    return _with_inner_shells(parse(entry.command)), ShellContext(variables, launch.cwd or context.project)


def of_argv(argv: Sequence[str]) -> Script:
    return _with_inner_shells(Script((Command([Word.of(word) for word in argv]),)))


def program_words(command: Command) -> list[Word]:
    """Without `exec`, `env`, `timeout 5` and the like in front. Empty where their options make that uncertain."""
    if not is_wrapper(command.name):
        return command.words
    for each in starts(command.texts):
        if each.role is not Role.WRAPPER or (each.name == "hookwhy" and "wrap" not in command.texts):
            return command.words[each.index :]
        if each.moves:
            break
    return []


def script_index(words: Sequence[Word]) -> int | None:
    """The index of the script among the arguments of an interpreter, or of what starts one."""
    texts = [word.text for word in words]
    if len(chain := starts(texts)) < 2 or chain[-1].role:
        return None
    reader, index = chain[-2], chain[-1].index
    text = texts[index]
    filled_in = re.findall(r"xargs .*?-[IJ] ?(\S+)", " ".join(texts))
    if texts[index - 1] == "-m" or re.match(r"\w{2,}:|@", text) or any(each in text for each in filled_in):
        return None
    if any(each.moves for each in chain) and not text.startswith(("/", "$")):
        return None
    if reader.role is not Role.INTERPRETER:  # `uv run` and `npx` look for a program too
        return index if text.endswith(SUFFIXES) and ("/" in text or text.endswith(".py")) else None
    is_task = reader.name in ("bun", "deno") and not text.startswith(("/", "$", "."))
    is_path = "/" in text and not is_task
    return index if text.endswith(SUFFIXES) or is_path or words[index].parts[-1].variable else None


def module_path(command: Command, shell_context: ShellContext) -> str | None:
    """The file that `python -m` needs, where the module's package is in the hook's folder or on its PYTHONPATH."""
    last = starts(command.texts)[-1].index if "-m" in command.texts else 0
    if command.texts[last - 1 : last] != ["-m"] or not re.fullmatch(r"\w+(?:\.\w+)*", command.texts[last]):
        return None
    given = command.values.get("PYTHONPATH", Word.of(shell_context.variables.get("PYTHONPATH", "")))
    roots = (*(shell_context.expand(given) or "").split(":"), *["."] * shell_context.knows_folder)
    names = command.texts[last].split(".")
    for root in (Path(shell_context.path(each)) for each in roots if each):
        module = root.joinpath(*names)
        path = f"{module}/__main__.py" if os.path.isdir(module) else f"{module}.py"
        if os.path.isfile(path) or os.path.isfile(root / names[0] / "__init__.py"):
            return path
    return None


def task_script(command: Command, shell_context: ShellContext) -> str | None:
    """The path of the script that a task of package.json consists of."""
    found = _RUNS_TASK.fullmatch(" ".join(word.text for word in program_words(command)))
    package = found and shell_context.locate(Word.of("package.json"))
    task = parse(text_at(json_in(Path(package)), "scripts", found[1]) or "").commands if found and package else ()
    words = task[0].words if len(task) == 1 and task[0].words else [Word.of("")]
    script = words[script_index(words) or 0]
    return shell_context.locate(script) if script.is_literal and script.text.endswith(SUFFIXES) else None


def language_of(*names: str) -> str | None:
    """Infer the language from the names of interpreters, or of a file."""
    found = (key for name in names for key, pattern in _LANGUAGES.items() if re.fullmatch(pattern, name))
    return next(found, None)


def inline_word(command: Command) -> tuple[Word, str] | None:
    """The program in `python -c TEXT`, `node -e TEXT` or a here-document, and its language."""
    words = program_words(command)
    last = starts([word.text for word in words])[-1:]
    if not (last and last[0].role is Role.INTERPRETER and (language := language_of(last[0].name))):
        return None
    rest = list(dropwhile(lambda word: _PLAIN_OPTION.fullmatch(word.text), words[last[0].index + 1 :]))
    if rest[1:] and _CODE_OPTION.fullmatch(rest[0].text):
        return rest[1], language
    is_document = command.stdin and "\n" in command.stdin.text and (not rest or rest[0].text == "-")
    return (command.stdin, language) if command.stdin and is_document else None


def inline_code(command: Command) -> ScriptText | None:
    if not (found := inline_word(command)):
        return None
    text = "".join(part.text if part.variable is None else "_" for part in found[0].parts)
    return ScriptText(text, None, None, found[1])


def line_of_inline_code(command: Command, line: int) -> int:
    """Where a line of that program stands in the script. A here-document starts a line later."""
    found = inline_word(command)
    return command.line + line - bool(found and found[0] is not command.stdin)


def script_paths(agent: Agent, entry: HookEntry, context: AgentContext) -> Iterator[str]:
    """Yield the paths of the hook's scripts that exist now."""
    if entry.type != "command":
        return
    script, start = as_written(agent, entry, context)
    for command, shell_context in start.walk(script):
        if (module := module_path(command, shell_context)) and os.path.isfile(module):
            yield module
        if (task := task_script(command, shell_context)) and (inner := read_script(task)):
            yield from [task] * bool(_TAKES_PAYLOAD.search(inner.text))  # any other is a tool for people
        launcher, started = "", script_index(command.words)
        for index, word in enumerate(command.words):
            text = shell_context.expand(word) or ""
            path = shell_context.path(text)
            if _LAUNCHER.fullmatch(os.path.basename(launcher)) and text and "/" not in text:
                beside = (os.path.join(os.path.dirname(launcher), text + suffix) for suffix in ("", *SUFFIXES))
                text = path = next(filter(os.path.isfile, beside), path)
            launcher = path
            if path.startswith(_SYSTEM) or path.endswith(".ps1") or not os.path.isfile(path):
                continue
            if path.endswith(SUFFIXES) or index == started or ("/" in text and os.access(path, os.X_OK)):
                yield path


def without_launchers(paths: Collection[str]) -> set[str]:
    return {path for path in paths if not _is_launcher(path)} or set(paths)


def _is_launcher(path: str) -> bool:
    """By its name, or because it hands its arguments to an interpreter."""
    source = None if _LAUNCHER.fullmatch(os.path.basename(path)) else read_script(path) or ScriptText("", None)
    return source is None or (source.shell is not None and _HANDS_ON.search(source.text) is not None)


def script_hashes(agent: Agent, entry: HookEntry, context: AgentContext) -> dict[str, str]:
    paths = [module_file(entry)] if entry.type == "module" else script_paths(agent, entry, context)
    return {path: digest for path in paths if (digest := file_hash(path))}


def module_file(entry: HookEntry) -> str:
    """Where the code that an agent loads into itself is, unless it is a package."""
    name = entry.command
    if name.startswith("file://"):
        from urllib.parse import unquote

        name = unquote(name.removeprefix("file://"))
    return os.path.normpath(os.path.join(entry.plugin_root or os.path.dirname(entry.file), name))


def file_hash(path: str) -> str | None:
    with suppress(OSError, ValueError), open_regular(path) as file:
        return hashlib.sha256(file.read(_LARGEST)).hexdigest()[:16]
    return None


def written_sources(agent: Agent, entry: HookEntry, context: AgentContext) -> list[ScriptText]:
    own = ScriptText(entry.text, as_written(agent, entry, context)[0], written=entry.text)
    return [own, *filter(None, map(read_script, dict.fromkeys(script_paths(agent, entry, context))))]


def read_script(path: str) -> ScriptText | None:
    """None for a compiled program, or a file that cannot be read."""
    try:
        with open_regular(path) as file:
            if b"\0" in (data := file.read(256)):
                return None
            text = (data + file.read(_LARGEST >> 3)).decode(errors="replace")
    except (OSError, ValueError):
        return None
    names = [os.path.basename(word) for word in interpreter_line(text)]
    is_shell = (
        any(name in SHELLS for name in names)
        if names
        else path.endswith((".sh", ".bash", ".zsh")) or text.startswith(": <<")
    )
    return ScriptText(text, parse(text) if is_shell else None, path, None if is_shell else language_of(*names, path))


def interpreter_line(text: str) -> list[str]:
    return text[2:300].partition("\n")[0].split() if text.startswith("#!") else []


def _with_inner_shells(script: Script, depth: int = 4) -> Script:
    """With each `sh -c TEXT` replaced by the commands of that text."""
    commands: list[Command] = []
    for command in script.commands:
        texts = [word.text for word in program_words(command)]
        if not (depth and (index := shell_text_index(texts))):
            commands.append(command)
            continue
        inner = _with_inner_shells(parse(texts[index]), depth - 1)
        if any(re.fullmatch("-[a-z]*[li][a-z]*|--login", each) for each in texts[1:index]):  # its profile sets PATH
            commands.append(Command(assigns=["PATH"]))
        commands += (
            replace(
                each,
                certain=each.certain and command.certain,
                fallback=each.fallback or command.fallback,
                subshells=(*command.subshells, -1 - command.start, *each.subshells),
            )
            for each in inner.commands
        )
        script = replace(
            script,
            functions=script.functions | inner.functions,
            variables=script.variables | inner.variables,
            defaulted=script.defaulted | inner.defaulted,
            tests=f"{script.tests} {inner.tests}",
            understood=script.understood and inner.understood,
        )
    return replace(script, commands=tuple(commands))
