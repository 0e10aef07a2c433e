"""Describe a configured hook or a plugin: whether it runs, what it has done and costs, and where it is set."""

import re

from hookwhy.diagnose.details import Details
from hookwhy.diagnose.hooks import HookStats
from hookwhy.diagnose.no_runs import NoRunReason
from hookwhy.diagnose.plugin_totals import SORT_KEYS, PluginStats
from hookwhy.diagnose.wording import hook_name, sentence
from hookwhy.present.blocks import Description, Findings, Prose, Table, facts, non_empty, section
from hookwhy.present.cost import cost_facts, histogram, histogram_section, share, waited
from hookwhy.present.labels import CellContext, ListField, count_field, counted, hook_label, project_name, text_field
from hookwhy.present.runs import entry_facts
from hookwhy.present.words import Mark, Spans, TimeFormat, Tone, joined, location, short_path
from hookwhy.util.text import count, duration

_NO_RUNS: Mark = ("○ no runs", Tone.NOTABLE)
_NO_RUN_REASONS = {
    NoRunReason.OFF: "not loaded",
    NoRunReason.DEAD_MATCHER: "matcher cannot match",
    NoRunReason.UNSEEN: "hookwhy cannot see it",
    NoRunReason.NO_EVENT: "its event never came",
    NoRunReason.NO_MATCH: "nothing matched",
    NoRunReason.DID_NOT_FIRE: "matched, did not fire",
    NoRunReason.NOT_RECORDED: "no run was recorded",
    NoRunReason.FILTERED: "all filtered out",
}


def no_run_mark(hook: HookStats) -> Mark:
    return _NO_RUN_REASONS[hook.silence] if hook.silence else "", Tone.WARNING if hook.is_problem else Tone.QUIET


def describe_hook(hook: HookStats, related: Details, when: TimeFormat) -> Description:
    name = hook_name(hook.command) + (f" of the plugin {hook.plugin}" if hook.plugin else "")
    status: Mark
    if hook.never_ran:
        status = ("! never ran", Tone.WARNING) if hook.is_problem else ("○ never ran", Tone.NOTABLE)
        headline = f"{name} has no runs."
    elif hook.may_have_run:
        status, headline = ("? not seen", Tone.NOTABLE), f"{name} may have run, but no run was recorded."
    elif hook.silence:
        status, headline = ("· filtered out", Tone.QUIET), f"{name} has run, but not under this filter."
    else:
        status = ("! has failed", Tone.WARNING) if hook.failures else ("✓ runs", Tone.GOOD)
        status = ("! off now", Tone.WARNING) if hook.off_now else status
        results = f"{count(hook.blocks, 'block')} and {count(hook.failures, 'failure')}"
        headline = f"{name} ran {count(hook.runs, 'time')}, with {results}."
    about = (
        ("Command", hook.command),
        ("Event", joined(hook.event, hook.agent)),
        *(entry_facts(hook.entry, hook.project) or [("Set in", hook.source)]),
        ("Now", hook.entry and not hook.configured and "no longer in the settings"),
        ("Project", short_path(hook.project)),
        ("Matched", count(hook.matched, "event")),
        ("Took", hook.p50_ms is not None and f"{duration(hook.p50_ms)} at the median, {duration(hook.p95_ms)} at p95"),
        (
            "Waited",
            hook.p50_ms and not waited(hook.cost) and "nothing: it runs in the background, or beside a slower hook",
        ),
        *cost_facts(hook.cost),
        ("Last run", hook.last_at and when(hook.last_at)),
    )
    problems = [
        each
        for run in related.runs
        for each in section("Its latest problem", Findings(run.findings, hook.project), note=when(run.at))
    ]
    why = non_empty(
        Prose(f"Why: {hook.why}.") if hook.silence else None,
        Prose(sentence(hook.off_now), Tone.WARNING) if hook.off_now else None,
    )
    sections = problems + section("Hook", facts(about)) + histogram_section(hook.cost)
    return Description("Hook", status, headline=headline, summary=why, sections=sections)


def describe_plugin(total: PluginStats) -> Description:
    owner = (
        f"The plugin {joined(total.plugin, total.version, separator=' ')} has" if total.plugin else "The settings have"
    )
    results = f"{count(total.runs, 'run')}, {count(total.blocks, 'block')} and {count(total.failures, 'failure')}"
    rows = [
        (waited(hook.cost), f"{hook.runs:,}", hook.event, (hook_label(hook.command, hook.project, 40), Tone.ACCENT))
        for hook in sorted(total.hooks, key=lambda hook: -hook.cost.waited_ms)
    ]
    return Description(
        "Plugin" if total.plugin else "Hooks outside plugins",
        ("! has failed", Tone.WARNING) if total.failures else ("✓ runs", Tone.GOOD) if total.runs else _NO_RUNS,
        headline=f"{owner} {count(len(total.hooks), 'hook')}, with {results}.",
        summary=non_empty(facts(cost_facts(total.cost))),
        sections=section("Hooks", Table(rows, ("waited", "runs", "event", "hook"))) + histogram_section(total.cost),
    )


def hook_file(hook: HookStats) -> str:
    return location(hook.entry.file, hook.entry.line, hook.project) if hook.entry else ""


def _runs(each: HookStats | PluginStats, cell: CellContext) -> Mark:
    if isinstance(each, HookStats) and each.never_ran:
        return ("! never", Tone.WARNING) if each.is_problem else ("never", Tone.NOTABLE)
    if isinstance(each, HookStats) and each.may_have_run:
        return "?", Tone.NOTABLE
    if isinstance(each, HookStats) and each.off_now:
        return f"! {counted(each.runs, cell)[0]}", Tone.WARNING
    return counted(each.runs, cell)


def _source(hook: HookStats, cell: CellContext) -> str:
    brief = re.sub(r" \S*/", " ", hook.source)
    fitting = (words for words in (hook.source, brief) if len(words) <= (cell.width or 0) or not hook.entry)
    return next(fitting, brief.partition(" ")[2])


def _plugin(total: PluginStats, _: CellContext) -> Spans:
    return [(total.name, Tone.ACCENT if total.plugin else Tone.PLAIN), (f" {total.version or ''}", Tone.QUIET)]


class HookFields:
    """The fields of a configured hook, and of a plugin's totals."""

    agent = text_field("AGENT", lambda each: each.agent)
    project = text_field("PROJECT", lambda hook: project_name(hook.project))
    event = text_field("EVENT", lambda hook: hook.event)
    matcher = text_field("MATCHER", lambda hook: hook.matcher)
    hook = ListField(
        "HOOK", lambda hook, cell: hook_label(hook.command, hook.project, cell.width, hook.plugin), SORT_KEYS["name"]
    )
    plugin = text_field("PLUGIN", lambda total: total.name)
    version = text_field("VERSION", lambda total: total.version)
    plugin_and_version = ListField("PLUGIN", _plugin, SORT_KEYS["name"])
    hooks = count_field("HOOKS", lambda total: len(total.hooks))
    matched = count_field("MATCHED", lambda hook: hook.matched)
    runs = ListField("RUNS", _runs, SORT_KEYS["runs"], right=True)
    blocks = count_field("BLOCKS", lambda each: each.blocks, Tone.BAD)
    failed = count_field("FAILED", lambda each: each.failures, Tone.WARNING)
    waited = ListField("WAITED", lambda each, _: waited(each.cost), SORT_KEYS["waited"], right=True)
    share = ListField("SHARE", lambda each, _: share(each.cost), SORT_KEYS["share"], right=True)
    tokens = ListField(
        "TOKENS", lambda each, cell: counted(each.cost.tokens or None, cell), SORT_KEYS["tokens"], right=True
    )
    latency = ListField("LATENCY", lambda each, _: (histogram(each.cost), Tone.ACCENT))
    p50 = ListField("P50", lambda hook, _: duration(hook.p50_ms), SORT_KEYS["p50"], right=True)
    p95 = ListField("P95", lambda hook, _: duration(hook.p95_ms), SORT_KEYS["p95"], right=True)
    source = ListField("SOURCE", _source, lambda hook: hook.source)
    scope = text_field(
        "SOURCE", lambda hook: "unknown" if not hook.entry else hook.entry.scope if hook.configured else "removed"
    )
    file = text_field("FILE", lambda hook: (hook_file(hook), Tone.QUIET))
