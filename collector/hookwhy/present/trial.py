"""Describe a trial: hooks run on a sample event."""

from collections.abc import Sequence

from hookwhy.model.hooks import Effect, EventInfo, HookEntry
from hookwhy.present.blocks import Description, Findings, Prose, Section, Table, facts, section
from hookwhy.present.replay import new_input, side_ending, side_mark, trace_blocks
from hookwhy.present.words import EFFECTS, Tone, joined, location, short_command
from hookwhy.store.read.replays import RunResult
from hookwhy.util.text import duration, one_line


def describe_trial(
    event: EventInfo,
    effect: Effect,
    results: Sequence[tuple[HookEntry, RunResult, Sequence[str]]],
    skipped: Sequence[tuple[HookEntry, str]],
    project: str,
) -> Description:
    """Each result has its remarks. `skipped` has each configured hook that was not run, with the reason."""
    sections = [each for entry, result, remarks in results for each in _result(entry, result, project, remarks)]
    for entry, why in skipped:
        note = location(entry.file, entry.line, project)
        sections += section(short_command(entry.command, project), Prose(f"not run: {why}", Tone.QUIET), note=note)
    subject = joined(joined(event.name, event.tool, separator=" "), one_line(event.summary), separator="  ")
    return Description("", EFFECTS[effect], subject, sections=sections)


def _result(entry: HookEntry, result: RunResult, project: str, remarks: Sequence[str]) -> list[Section]:
    reply = {"reason": result.reason, "context": result.context, "new input": new_input(result)}
    streams = {"stdout": result.stdout.strip(), "stderr": result.stderr.strip()}
    ended = [side_mark(result), (f", {side_ending(result)}, {duration(result.duration_ms)}", Tone.PLAIN)]
    return section(
        short_command(result.command or "", project),
        Table([[ended]]),
        facts([*reply.items(), *(each for each in streams.items() if each[1] not in reply.values())]),
        *(Prose(each, Tone.QUIET) for each in remarks),
        *trace_blocks(result, project),
        Findings(result.findings, project),
        note=location(entry.file, entry.line, project),
    )
