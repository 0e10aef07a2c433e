"""The part of a Markdown report that is about one hook run: what it did, and a case that reproduces it."""

from collections.abc import Sequence

from hookwhy import agents
from hookwhy.diagnose.explain import run_headline
from hookwhy.export.case import case_for, case_text
from hookwhy.export.event import ExportedEvent, is_notable
from hookwhy.export.markup import code, fence, render_block
from hookwhy.model.cases import HOME, TEST_FILE
from hookwhy.model.hooks import Effect, Json, RunStatus
from hookwhy.present.runs import brief_facts
from hookwhy.present.words import joined, verdict_mark
from hookwhy.privacy.mask import is_masked
from hookwhy.privacy.reduce import has_lengths
from hookwhy.store.records import Run, RunDetail
from hookwhy.util.text import count, one_line

MOST_LINES = 60
_LONGEST_CASE = 20_000
_LONGEST_LINE = 300
_FINDINGS = 2
_OTHERS = 4


def leading_run(exported: ExportedEvent, id: str | None) -> RunDetail | None:
    """Return the run with this id, or else the only one that the event can be about."""
    named = [each for each in exported.runs if each.run.id == id]
    runs = named or [each for each in exported.runs if is_notable(each.run)] or exported.runs
    return runs[0] if len(runs) == 1 else None


def run_report(exported: ExportedEvent, detail: RunDetail, versions: str, footer: str) -> list[str]:
    """Return the blocks of a whole report, in at most MOST_LINES lines. The hook's output gets the spare ones."""
    run, event = detail.run, exported.event

    others = [_other(each.run) for each in exported.runs if each is not detail]
    more = [f"{len(others) - _OTHERS} more"] * (len(others) > _OTHERS)
    rows = [*render_block(brief_facts(detail)), f"- Versions: {versions}"]
    rows += [f"- Other hooks on the event: {'; '.join(others[:_OTHERS] + more)}"] * bool(others)
    findings = sorted((*run.findings, *event.findings), key=lambda each: not each.is_problem)
    sentences = [run_headline(agents.for_record(event.agent), run)]
    for each in findings[:_FINDINGS]:
        sentences += [f"{each.severity.capitalize()} {each.code}: {each.message}", f"Fix: {each.fix}"]
    if rest := findings[_FINDINGS:]:
        sentences.append(f"Also: {', '.join(each.code for each in rest)}")
    head = [
        f"# hookwhy report: {code(joined(verdict_mark(run)[0][2:], event.name, event.tool), 120)}",
        "\n".join(rows),
        fence("\n".join(one_line(each, 600) for each in sentences), limit=4000),
    ]
    tail = [*reproduction(exported, detail), footer]
    streams = [(title, body.text.strip()) for title, body in (("Stderr", detail.stderr), ("Stdout", detail.stdout))]
    # The reason stands for a stream that has nothing else.
    streams = [(title, text) for title, text in streams if text and text != one_line(run.reason or "", 500)]
    output: list[str] = []
    for index, (title, text) in enumerate(streams):
        room = (MOST_LINES - _lines([*head, *output, *tail])) // (len(streams) - index)
        output.append(f"{title}:\n{_excerpt(text, room - 4)}")
    return [*head, *output, *tail]


def reproduction(exported: ExportedEvent, detail: RunDetail) -> list[str]:
    """Return a test file that expects this run's result, or the reason why there is none."""
    run, event, payload = detail.run, exported.event, detail.payload.value
    if event.agent not in agents.names() or event.name not in agents.get(event.agent).events:
        return _no_case("hookwhy cannot build the payload of this event")
    if detail.payload.cut or not isinstance(payload, dict):
        return _no_case("the payload was not stored whole")
    if run.status is RunStatus.RUNNING or run.own_effect is Effect.UNKNOWN:
        return _no_case("the effect of this run is not known")
    command = None if detail.hook or run.imported else run.command  # a hook in no settings file would not be picked
    case = case_for(event, payload, [run], None, command)
    case |= {key: _with_home(case[key]) for key in ("input", "set") if key in case}
    rewritten = case["expect"].pop("updated_input", {})
    # `~/` may be the hook's own text or stand for the user's home folder, so the expected text stops before it.
    case["expect"] = {key: text for key, value in case["expect"].items() if (text := value.partition("~/")[0].strip())}
    if kept := {key: value for key, value in rewritten.items() if not has_lengths(str(value))}:
        case["expect"]["updated_input"] = kept
    if len(text := "cases:\n" + case_text(case)) > _LONGEST_CASE:
        return _no_case("the payload is too large. A bundle (`-o report.zip --include-bodies`) can be replayed")
    where = "the plugin's folder" if run.plugin else "the project"
    intro = f"To reproduce it, save this as `{TEST_FILE}` in {where} and run `hookwhy test`. It expects what happened."
    if run.is_problem:
        intro += " To test a fix, change `expect` to what should have happened."
    if has_lengths(text) or is_masked(text):
        intro += " If the hook reads text that is masked or shown as a length, fill that in."
    return [intro, fence(text, "yaml", _LONGEST_CASE)]


def _no_case(why: str) -> list[str]:
    return [f"There is no case that reproduces it: {why}."]


def _with_home(fields: Json) -> Json:
    """An export writes the home folder as `~`, which no agent sends in a path."""
    paths = {key: value for key, value in fields.items() if "path" in key.lower() and isinstance(value, str)}
    return fields | {key: HOME + value[1:] for key, value in paths.items() if value.startswith("~/")}


def _other(run: Run) -> str:
    return f"{code(run.command, 60)} {code(verdict_mark(run)[0][2:])}"


def _excerpt(text: str, room: int) -> str:
    """Keep the first lines and more of the last, which is where a traceback has its cause."""
    lines = [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in text.splitlines()]
    if len(lines) > room:
        first = (room - 1) // 3
        last = room - 1 - first
        lines[first : len(lines) - last] = [f"[… {count(len(lines) - first - last, 'line')} left out …]"]
    return fence("\n".join(lines), limit=MOST_LINES * _LONGEST_LINE)


def _lines(blocks: Sequence[str]) -> int:
    return "\n\n".join(blocks).count("\n") + 1
