"""`hookwhy try`."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import asdict

import click

from hookwhy import agents
from hookwhy.config.home import Home
from hookwhy.config.options import load_config
from hookwhy.model.hooks import Effect, HookEntry, Json
from hookwhy.privacy.mask import Masker
from hookwhy.replay.trial import Trial, joint_reply, plan_trial, run_trial, trial_description
from hookwhy.store.read.replays import RunResult
from hookwhy.util.errors import HookwhyError
from hookwhy_console.cli import changes
from hookwhy_console.cli.common import print_json
from hookwhy_console.cli.firing import firing_options, interruptible, trace_option
from hookwhy_console.cli.render.description import print_description


@click.command()
@click.argument("agent", type=click.Choice(agents.names()), metavar="AGENT")
@click.argument("event")
@click.argument("words", nargs=-1, metavar="[-- CMD...]")
@click.option("--tool", metavar="NAME", help="The tool that the event is about; by default the agent's shell.")
@firing_options
@trace_option
@click.option(
    "--expect",
    type=click.Choice([effect.value for effect in Effect]),
    metavar="EFFECT",
    help=f"Exit 1 unless this is the effect: {', '.join(Effect)}.",
)
@click.option("--payload", "payload_only", is_flag=True, help="Print the payload, and run nothing.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as one JSON object.")
def command(
    agent: str,
    event: str,
    words: tuple[str, ...],
    tool: str | None,
    assignments: tuple[str, ...],
    timeout: float | None,
    trace: bool,
    expect: str | None,
    payload_only: bool,
    as_json: bool,
) -> None:
    """Run a hook, or the configured hooks, on a sample event.

    With no command after --, it runs the hooks that AGENT would pick in this folder, and says why it skips
    the others. Nothing is recorded, and the tool call in the payload is never run. EVENT and --tool take the
    agent's own names, or shared ones such as pre_tool and shell.

    \b
    Examples:
      hookwhy try claude PreToolUse --tool Bash --set tool_input.command='git push -f' --expect blocked
      hookwhy try claude UserPromptSubmit --set permission_mode=plan -- ./context.py
      hookwhy try gemini BeforeTool --tool write_file --payload
    """
    trial = plan_trial(agents.get(agent), event, tool, assignments, _command_text(words), timeout)
    config = load_config(Home.locate())
    masker = Masker(config.patterns)
    if payload_only:
        print_json(trial.payload)
        return
    changes.warn(masker.mask(note)[0] for note in (*trial.notes, *trial.warnings, *trial.only_here))
    with interruptible(trial.invocation.cancel):
        effect, sides = run_trial(trial, config, trace)
    if as_json:
        print_json(_as_json(trial, effect, sides, masker))
    else:
        print_description(trial_description(trial, effect, sides, masker))
    if expect and effect != expect:
        hint = "; a hook that has no objection and no explicit approval gives `proceeded`"
        mixed_up = (expect, effect) == (Effect.ALLOWED, Effect.PROCEEDED)
        raise HookwhyError(f"expected {expect}, but the effect is {effect}{hint * mixed_up}")


def _command_text(words: Sequence[str]) -> str | None:
    """One word is shell text, as in the settings, unless it names a file."""
    if not words:
        return None
    if not words[0].strip():
        raise click.UsageError("The command is empty.")
    return words[0] if len(words) == 1 and not os.path.isfile(words[0]) else shlex.join(words)


def _as_json(trial: Trial, effect: Effect, sides: Sequence[RunResult], masker: Masker) -> Json:
    event = trial.invocation.event
    traces = [side.trace for side in sides if side.trace]
    return ({"trace": [asdict(line) for each in traces for line in each.lines]} if traces else {}) | {
        "agent": trial.invocation.agent.name,
        "event": event.name,
        "tool": event.tool,
        **joint_reply(effect, sides),
        "hooks": [side.to_json() | _source(entry) for entry, side in zip(trial.hooks, sides, strict=False)],
        "passed_over": [
            {"command": masker.mask(entry.command)[0], **_source(entry), "why": why} for entry, why in trial.passed_over
        ],
    }


def _source(entry: HookEntry) -> Json:
    return {"file": entry.file or None, "line": entry.line}
