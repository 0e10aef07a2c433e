"""The linters, tests and builds that a hook runs, and where their output goes."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice

from hookwhy.agents.common.closed_sets import names
from hookwhy.scripts.reading import ScriptText, program_words, script_index
from hookwhy.shell.expansion import expanded
from hookwhy.shell.syntax import PIPE, STDERR, Command, Word
from hookwhy.util.classes import dataclass

_RUNNERS = names(
    "npx bunx npm pnpm yarn bun uv uvx poetry python python3 cargo go ruff biome deno",
    "dotnet flutter dart gradlew mvn mix make just bundle swift terraform gradle gleam zig sbt cabal forge rake",
    "composer php task turbo nx mise rails mvnw helm tofu stack pipenv pdm hatch docker docker-compose xcodebuild",
)
_ON_STDOUT = names("tsc vue-tsc eslint mypy pyright flake8 pylint pytest ruff phpstan shellcheck")
_CHECKERS = _ON_STDOUT - {"ruff"} | names(
    "vitest jest rubocop rspec phpunit py_compile golangci-lint swiftlint stylelint oxlint yamllint markdownlint",
    "svelte-check tsgo knip mocha unittest basedpyright bandit phpcs psalm pest standardrb detekt",
    "ktlint luacheck cppcheck clang-tidy hadolint actionlint ansible-lint tflint markdownlint-cli2",
)
_CHECKS_WITH_OPTION = names("prettier black isort rustfmt fmt format")  # --check
_NAMED_AS_A_CHECK = re.compile(r"(?:\w+[-_])?(?:validate|verify|check|lint|test)s?(?:[-_]\w+)*\.(?:sh|py|[mc]?js|ts)")
_CHECK = re.compile(
    r"(?:test|lint|check|type-?check|vet|clippy|credo|analyze|build|compile|validate|nextest)(?::\w+)?|"
    r"(?:lint|check|validate)[_-]\w+(?<!staged)(?<!fix)|[:\w]*(?:compile|test|lint)[A-Z]\w+"
)
_NAMES_A_CHECK = re.compile(r"^\$\{?\w*(?:LINT|TYPE_?CHECK|TEST)_(?:CMD|COMMAND)\b")
_NUMBERS = re.compile(r"-[EHir]*n[EHir]*")  # a search that lists its findings
_SYNTAX_CHECKS = (("php", "-l"), ("node", "--check"), ("bash", "-n"), ("ruby", "-c"), ("node", "--test"))
_IS_WORK = re.compile(r"(?:--|.*:)(?:fix|fix-only|write|apply|auto-?correct)|-[aA]|build|compile")
_STARTS_PROGRAMS = re.compile(r"subprocess|child_process|execSync")
# A command as a list, a program and a list, or a line, with the call that it is given to and the rest of that call.
_COMMAND = re.compile(
    r"""(?:(subprocess\.(?:run|call|check_call)|(?:exec|execFile|spawn)Sync)\(|\b(?:run|exec)\w*\(|= ?(?=\[))\s*"""
    r"""((?:["'][\w-]+["'],\s*)?\[[^\]]*\]|f?["'`][^\n]*?["'`])(?=((?:[^()]|\([^()]*\)){0,300}))"""
)
_INHERITS = re.compile(r"""stdio: *["']inherit""")
_PRINTS_OUTPUT = re.compile(r"(?:print|write|console\.\w+)\(.{0,80}\w\??\.stdout\b(?!\.write)")
_SHOWN = (None, STDERR)
_MOST = 30  # of one script


@dataclass(frozen=True)
class Check:
    command: Command
    last: Command  # of its pipeline
    printer: Command  # `last`, or the end of the pipeline that prints the variable which holds its output

    @property
    def is_on_stdout(self) -> bool:
        """Whether its report is sure to be left on the hook's stdout."""
        is_there = not _ON_STDOUT.isdisjoint(self.command.texts) or self.last.name in ("head", "tail")
        return (is_there or self.last.merges_stderr) and not (self.last.stdout or self.command.function)

    @property
    def is_work(self) -> bool:
        """Whether it is a repair or a build, which may be run for its effect alone."""
        return any(map(_IS_WORK.fullmatch, self.command.texts))

    @property
    def is_shown(self) -> bool:
        """Whether the hook passes its report on."""
        is_alone = self.printer is self.command and not self.is_work
        is_passed_on = is_alone or self.printer.name in ("head", "tail", "grep", "echo", "printf")
        return is_passed_on and self.printer.stdout in _SHOWN and not self.command.function


def checks(source: ScriptText) -> Iterator[Check]:
    commands = expanded(source.shell) if source.shell else list(_started_in_code(source))
    trimmed = {each.source for each in commands if each.name in ("head", "tail")}
    found = (each for each in commands if _is_check(each) or (each in trimmed and _runs_own_check(each)))
    for command in islice(found, _MOST):
        last = _end_of_pipe(command, commands)
        yield Check(command, last, next(_printers(last, commands), last))


def _end_of_pipe(command: Command, commands: Sequence[Command]) -> Command:
    while reader := next((each for each in commands if each.source is command), None):
        command = reader
    return command


def _printers(command: Command, commands: Sequence[Command]) -> Iterator[Command]:
    for each in commands[commands.index(command) :]:
        if each.name in ("echo", "printf") and any(command in part.inner for word in each.words for part in word.parts):
            last = _end_of_pipe(each, commands)
            yield from [last] * (last.stdout in _SHOWN and not last.tested and '{"' not in " ".join(each.texts))


def _started_in_code(source: ScriptText) -> Iterator[Command]:
    """The commands that Python or Node starts. Output that it takes and then prints is counted as stderr."""
    for found in _COMMAND.finditer(source.text) if _STARTS_PROGRAMS.search(source.text) else ():
        is_left = (
            _INHERITS.search(found[3]) if source.language == "node" else not re.search(r"_output|stdout|\*\*", found[3])
        )
        is_printed = found[1] and _PRINTS_OUTPUT.search(source.text, found.end(3), found.end(3) + 300)
        stdout = None if found[1] and is_left else STDERR if is_printed else PIPE
        words = " ".join(re.findall(r"""["'`]([^"'`]+)["'`]""", found[2])).split()
        yield Command([Word.of(word) for word in words], line=source.line_at(found.start()), stdout=stdout)


def _runs_own_check(command: Command) -> bool:
    words = program_words(command)
    return bool(words and _NAMED_AS_A_CHECK.fullmatch(words[script_index(words) or 0].text.rpartition("/")[2]))


def _is_check(command: Command) -> bool:
    words = [each.rpartition("/")[2] for word in program_words(command) for each in word.text.split()[:4]]
    words = words[1:] if words[:1] == ["eval"] else words
    if tuple(words[:2]) in _SYNTAX_CHECKS or any(
        _NAMES_A_CHECK.search(each) for each in command.texts[: 1 + (command.name == "eval")]
    ):
        return True
    if words[:1] == ["nix"] and "--command" in words:
        words = words[words.index("--command") + 1 :]
    if words[:1] == ["grep"] and _NUMBERS.fullmatch("".join(words[1:2])):
        return True
    if words[:1] == ["xargs"] and ">" not in command.texts[-1]:
        words = list(dropwhile(re.compile(r"xargs|-.*|\{\}|\d|(?:ba)?sh").fullmatch, words))
    if not words or "--version" in words or words[1:2] in (["install"], ["add"]):
        return False
    if "--check" in words and not _CHECKS_WITH_OPTION.isdisjoint(words):
        return True
    operands = [word for word in words[1:] if not word.startswith("-")][:5] if words[0] in _RUNNERS else []
    operands = (
        operands if words[0].startswith("docker") and "exec" in operands else operands[: 3 * (words[0] != "docker")]
    )
    return not _CHECKERS.isdisjoint((words[0], *operands)) or any(map(_CHECK.fullmatch, operands))
