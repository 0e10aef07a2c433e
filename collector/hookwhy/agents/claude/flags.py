"""The command-line flags that change where Claude Code takes its hooks and MCP servers from."""

from collections.abc import Iterator, Sequence

from hookwhy.agents.common.hook_files import recorded_arguments
from hookwhy.model.hooks import AgentContext
from hookwhy.util.classes import dataclass

SWITCHES = ("--bare", "--safe-mode", "--restricted", "--strict-mcp-config")
_VALUED = ("--settings", "--plugin-dir", "--setting-sources", "--mcp-config")
# The word after each of these is its value, even one that looks like a flag.
OTHER_VALUED = (
    "--add-dir --agent --agents --allowed-tools --allowedTools --append-system-prompt --append-system-prompt-file "
    "--autocompact --betas --debug-file --disallowed-tools --disallowedTools --effort --environment "
    "--fallback-model --file --input-format --json-schema --max-budget-usd --max-turns --model -n --name "
    "--output-format --permission-mode --permission-prompt-tool --permission-prompts --plugin-url "
    "--remote-control-session-name-prefix --session-id --system-prompt --system-prompt-file "
    "--system-prompt-snapshot --tools"
).split()


@dataclass(frozen=True)
class ClaudeFlag:
    name: str
    value: str
    words: range  # where it stands among the arguments


def scan(arguments: Sequence[str]) -> Iterator[ClaudeFlag]:
    index = 0
    while index < len(arguments) and arguments[index] != "--":
        start, index = index, index + 1
        name, equals, value = arguments[start].partition("=")
        if name in SWITCHES or (equals and name in _VALUED):
            yield ClaudeFlag(name, value, range(start, index))
        elif name in _VALUED and index < len(arguments):
            index += 1
            yield ClaudeFlag(name, arguments[index - 1], range(start, index))
            while name == "--mcp-config" and index < len(arguments) and not arguments[index].startswith("-"):
                index += 1
                yield ClaudeFlag(name, arguments[index - 1], range(start, index))
        elif name in OTHER_VALUED and not equals:
            index += 1


def recorded_flags(context: AgentContext) -> list[ClaudeFlag]:
    """The flags that `hookwhy run` noted for this agent."""
    return list(scan(recorded_arguments(context)))


def values(flags: Sequence[ClaudeFlag], name: str) -> list[str]:
    return [flag.value for flag in flags if flag.name == name]


def is_inline(value: str) -> bool:
    return value.strip().startswith("{") and value.strip().endswith("}")
