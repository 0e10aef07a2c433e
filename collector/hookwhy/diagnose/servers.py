"""Check configured MCP servers by reading files. Nothing is run."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from hookwhy import agents
from hookwhy.agents.base import Agent
from hookwhy.agents.common.mcp_protocol import public_url
from hookwhy.agents.common.mcp_words import NOT_FOUND
from hookwhy.agents.configured import McpConfig, McpServer
from hookwhy.config.options import Config
from hookwhy.diagnose.rules.commands import describe_failure
from hookwhy.diagnose.rules.config_codes import MCP_COMMAND
from hookwhy.diagnose.rules.startup_codes import ISSUES
from hookwhy.diagnose.rules.startup_commands import SPLIT_COMMAND
from hookwhy.diagnose.rules.startup_wording import configured_server
from hookwhy.diagnose.wording import sentence
from hookwhy.model.hooks import AgentContext, Finding, Severity
from hookwhy.model.startup import StartupIssue, StartupIssueKind, StartupReport, Target
from hookwhy.model.startup_text import rewritten
from hookwhy.privacy.mask import Masker
from hookwhy.scripts.issues import argv_failures
from hookwhy.scripts.start_failure import LATENT, FailureKind
from hookwhy.store.read.startups import Startup
from hookwhy.util.files import read_bounded
from hookwhy.util.text import now

_SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb")
_READS_VARIABLE = re.compile(r"""(?:environ(?:\.get\(|\[)|getenv\(|\benv[.\[]|ENV\[|\$\{?)["']?([A-Z][A-Z0-9_]+)\b""")
_ABOUT_A_PATH = (
    StartupIssueKind.NOT_EXPANDED,
    StartupIssueKind.FOREIGN_PATH,
    StartupIssueKind.UNSET_VARIABLE,
    StartupIssueKind.NOT_IN_PLUGIN,
)


def file_findings(config: McpConfig) -> list[Finding]:
    return [_finding(issue, sentence(issue.message), None) for issue in config.issues]


def mcp_findings(agent: Agent, config: McpConfig, context: AgentContext) -> Iterator[Finding]:
    yield from file_findings(config)
    for server in config.servers:
        yield from server_findings(agent, server, context)


def server_findings(agent: Agent, server: McpServer, context: AgentContext) -> Iterator[Finding]:
    name = configured_server(server.name)
    for issue in (*server.issues, *([] if server.off else _withheld(server))):
        yield _finding(issue, f"{name}: {issue.message}.", server.name)
    is_address = server.url or server.command.startswith(("http://", "https://"))
    if server.off or is_address or any(issue.kind in _ABOUT_A_PATH for issue in server.issues):
        return
    if server.cwd and server.cwd != context.project and not os.path.isdir(server.cwd):
        message = f"The {name} cannot start: its working folder {server.cwd} does not exist."
        fix = 'Correct "cwd" in its entry, or create the folder.'
        yield MCP_COMMAND.finding(message, fix, file=server.file, line=server.line, hook=server.name)
        return
    own = AgentContext(server.cwd or context.project, server.env)
    for failure in argv_failures([server.command, *server.args], own):
        if failure.certain and failure.kind not in LATENT and "$" not in failure.name:
            found = describe_failure(failure, agent, None, own)
            first, *rest = server.command.split() or [""]
            is_a_line = rest and (failure.name == server.command or "/" not in first or os.path.isfile(first))
            fix = (
                SPLIT_COMMAND
                if is_a_line and not os.path.exists(os.path.join(own.project, server.command))
                else found.fix
            )
            if failure.kind is FailureKind.MISSING_SCRIPT and failure.name.startswith(f"{own.project}/"):
                fix = next((each.fix for each in server.issues if each.evidence == NOT_FOUND), fix)  # an ignored cwd
            message = f"The {name} cannot start: {found.message}. Its tools will be missing."
            yield MCP_COMMAND.finding(message, fix, file=server.file, line=server.line, hook=server.name)


def _finding(issue: StartupIssue, message: str, server: str | None) -> Finding:
    severity = Severity.ERROR if issue.certain else Severity.WARNING
    return ISSUES[issue.kind].finding(
        message, issue.fix, severity=severity, file=issue.file, line=issue.line, hook=server
    )


def _withheld(server: McpServer) -> Iterator[StartupIssue]:
    """Find withheld variables that the server's script reads, or that it hands on with `docker -e NAME`."""
    needed = {word for flag, word in zip(server.args, server.args[1:], strict=False) if flag in ("-e", "--env")}
    for word in (server.command, *server.args):
        if word.endswith(_SCRIPT_SUFFIXES):
            try:
                word = read_bounded(os.path.join(server.cwd or "", word), 1 << 18).decode(errors="replace")
            except (OSError, ValueError):
                continue
        needed.update(_READS_VARIABLE.findall(word) if " " in word or "\n" in word else ())
    for name in sorted(needed & server.withheld - {"PWD", "OLDPWD", "SHLVL"}):
        message = f"it reads {name}, which is set here but does not reach it"
        yield StartupIssue(
            StartupIssueKind.WITHHELD, message, server.how_to_pass.format(name=name), server.file, server.line
        )


def unstarted_servers(context: AgentContext, started: Collection[str], config: Config) -> list[Startup]:
    """Placeholder startups, with no id, for the configured servers whose identity is not among `started`."""
    masker, found = Masker(config.patterns), []
    for agent in agents.in_use(context):
        for server in agent.load_mcp(context).servers:
            command = () if server.url else (server.command, *server.args)
            report = StartupReport(
                server.name,
                "settings",
                Target.MCP_SERVER,
                now(),
                command=command,
                cwd=server.cwd,
                url=public_url(server.url),
                agent=agent.name,
                project=context.project,
                config_file=server.file,
                config_line=server.line,
                message=server.off or "its agent may start it unrecorded; `hookwhy probe` tries it",
            )
            if report.identity not in started:
                findings = [
                    each
                    for each in server_findings(agent, server, context)
                    if not config.silences(each.code, each.hook)
                ]
                masked = (replace(f, message=masker.mask(f.message)[0], fix=masker.mask(f.fix)[0]) for f in findings)
                report = rewritten(report, lambda text: masker.mask(text)[0], masker.mask_argv)
                found.append(Startup(report.started_at, "", report, tuple(masked)))
    return found
