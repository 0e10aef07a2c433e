"""Choose the record that `why` explains."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from hookwhy.diagnose.calls import refused_call
from hookwhy.diagnose.explain import is_long_running, most_telling
from hookwhy.diagnose.gaps import gap_note
from hookwhy.diagnose.projects import project_folders
from hookwhy.diagnose.wording import hook_name
from hookwhy.model.decisions import Decider
from hookwhy.model.hooks import BLOCKS, Effect, Kind, RunStatus
from hookwhy.model.startup import Target
from hookwhy.store.read import evidence
from hookwhy.store.read.filter import Filter, Term, parse_words, where
from hookwhy.store.read.listing import Listing
from hookwhy.store.read.lookup import find_by_id
from hookwhy.store.read.queries import EVENTS, RUNS, SESSIONS
from hookwhy.store.read.startups import STARTUPS, Startup, searchable
from hookwhy.store.records import Event, Run, Session, event_of
from hookwhy.util.errors import HookwhyError
from hookwhy.util.text import SHORT_ID, one_line

T = TypeVar("T", Run, Event, Startup)
Record = Run | Event | Session | Startup
_PAGE = 50
_LOOK_BACK = 5000  # events
_NAME_A_HOOK = ("hook", "plugin", "code", "status", "duration", "cause", "id")
_OWN_COMMAND = re.compile(r"""\bhookwhy['"]? +(?:why|log|events|sessions|hooks|startups|replay|export)\b""")
_SAY_WHICH_EVENT = ("event", "hook", "id", "is", "code", "status", "duration", "cause", "by")


class NothingWrongError(HookwhyError):
    exit_code = 0


def pick(db: sqlite3.Connection, words: Sequence[str], folder: str) -> Any:
    """Return the record that an id names, the latest match of a filter, or else the latest problem in `folder`."""
    if found := find_by_id(db, words):
        return found
    if wanted := parse_words(words):
        if found := latest_match(db, wanted):
            return found
        option = next((term.values[0] for term in wanted.terms if term.negated and term.key is None), None)
        advice = f"; `-{option}` leaves out what has `{option}`, so quote a command as a whole" if option else ""
        gap = gap_note(db, folder, None, 0, for_call=True) if _free_text(wanted) and not option else None
        raise HookwhyError(f"nothing recorded matches {wanted.text}{f'; {gap}' if gap else advice}")
    if found := latest_problem(db, folder):
        return found
    if elsewhere := latest_problem(db, None):
        advice = f"the latest in another is `hookwhy why {elsewhere.id[:SHORT_ID]}`"
    elif project_folders(db, folder) or _last(db, STARTUPS, where("project", folder), _is_of_agent):
        advice = "if a hook should have run, `hookwhy hooks` and `hookwhy doctor` say why it did not"
        advice += "; if an MCP server's tools are missing, try `hookwhy probe`"
    else:
        advice = "record a session with `hookwhy run -- claude`, or check your hooks with `hookwhy doctor`"
    raise NothingWrongError(f"no block or failure has been recorded in this project; {advice}")


def later_gap(db: sqlite3.Connection, words: Sequence[str], folder: str, record: object) -> str | None:
    """Say so if what `pick` returned as the latest may not be, since a later launch was not recorded in full."""
    if not isinstance(record, Run | Event) or find_by_id(db, words):
        return None
    return gap_note(db, folder, event_of(record).agent, record.at, for_call=bool(_free_text(parse_words(words))))


def _is_of_agent(startup: Startup) -> bool:
    return startup.diagnostic.target_type == Target.AGENT


def latest_match(db: sqlite3.Connection, wanted: Filter) -> Record | None:
    """Return the latest match. A search for a command prefers its pre-tool event to its result or a mention."""
    found = _latest_hook_record(db, wanted)
    keys = {term.key for term in wanted.terms}
    if found and keys & {None, "tool"} and keys.isdisjoint(_SAY_WHICH_EVENT):
        is_refused = "effect" not in keys and not found.is_problem and refused_call(db, event_of(found))
        if is_refused or _is_routine(found):
            calls = (each & where("event", Kind.PRE_TOOL) for each in (wanted, _as_tool_name(wanted)))
            found = next(filter(None, (_latest_hook_record(db, each) for each in calls)), found)
    startups = [each for each in STARTUPS.page(db, wanted, limit=1) if each.is_problem or not found]
    return _newest([found, *startups]) or next(iter(SESSIONS.page(db, wanted, limit=1)), None)


def latest_problem(db: sqlite3.Connection, folder: str | None) -> Record | None:
    """Return the latest block, failure, failed startup or hung hook in that folder's project, or in any project."""
    folders = None if folder is None else project_folders(db, folder)

    def is_here(path: str | None) -> bool:
        return folders is None or path in folders or path == folder

    def within(wanted: Filter) -> Filter:
        # `project:` matches any part of a path, so this only narrows the search.
        return wanted if folder is None else wanted & where("project", min(folders or [folder], key=len), folder)

    wanted, problem = within(where("is", "block", "problem")), within(where("is", "problem"))
    run = _last(db, RUNS, wanted, lambda each: is_here(each.event.project))
    if run:
        run = most_telling(_matching_runs(db, wanted, run.event) or [run])
    # An event stands for itself if it has a problem, or if it was refused and none of its runs did that.
    event = _last(db, EVENTS, wanted, lambda each: is_here(each.project))
    if run and event and event.at == run.event.at and event.effect in BLOCKS and event.decided_by is not Decider.HOOK:
        run = run if run.is_problem else None
    startup = _last(db, STARTUPS, problem, lambda each: is_here(each.diagnostic.cwd))
    sessions = [each for each in SESSIONS.page(db, problem, limit=_PAGE) if is_here(each.cwd)]
    running = RUNS.page(db, within(where("status", RunStatus.RUNNING)), limit=_PAGE)
    hung = [each for each in running if is_here(each.event.project) and is_long_running(each)]
    return _newest([run, event, startup, *hung]) or next(reversed(sessions), None)


def _latest_hook_record(db: sqlite3.Connection, wanted: Filter) -> Run | Event | None:
    def is_wanted(event: Event) -> bool:
        """An agent that runs `hookwhy why TEXT` makes a call with that text in it, which it is not asking about."""
        return event.effect in BLOCKS or "hookwhy" in wanted.text.lower() or not _OWN_COMMAND.search(event.summary)

    run, event = _last(db, RUNS, wanted, lambda each: is_wanted(each.event)), _last(db, EVENTS, wanted, is_wanted)
    # `git push -f` also matches `git push --force`, and a guard such as `grep -q "git push"` matches on every call.
    is_quoted = bool(run and _is_quoted_by_hook(run, wanted))
    newest = max(filter(None, (run and run.event, event)), key=lambda each: each.at, default=None)
    is_near = newest and _has_words(newest.summary, wanted) and not _has_text(newest.summary, wanted)
    if is_quoted or is_near:
        recent = list(filter(is_wanted, reversed(EVENTS.page(db, wanted, limit=_LOOK_BACK))))
        tests = (_has_text, _has_words) if is_quoted else (_has_text,)
        if about := next((each for test in tests for each in recent if test(each.summary, wanted)), None):
            run, event = next(iter(_matching_runs(db, wanted, about)), None), about
    if run and (not event or run.event.at >= event.at):
        runs = _matching_runs(db, wanted, run.event) or [run]
        names_a_hook = any(term.key in _NAME_A_HOOK for term in wanted.terms)
        is_refused = run.event.effect in BLOCKS and run.event.decided_by is not Decider.HOOK
        return run.event if is_refused and not names_a_hook else most_telling(runs)
    return event


def _as_tool_name(wanted: Filter) -> Filter:
    """A tool's name is in the text of the events around its call, and not in that of the call itself."""
    return Filter(tuple(t if t.key or t.negated else Term("tool", (f"*{t.values[0]}*",)) for t in wanted.terms))


def _is_quoted_by_hook(run: Run, wanted: Filter) -> bool:
    """Whether the free text is only in the hook's command, and is not the name of its script."""
    script = "" if " " in (name := hook_name(run.command)) else name
    return _has_words(run.command, wanted) and not _has_words(f"{run.event.summary} {run.reason} {script}", wanted)


def _free_text(wanted: Filter) -> list[str]:
    return [term.values[0] for term in wanted.terms if term.key is None and not term.negated]


def _has_words(text: str, wanted: Filter) -> bool:
    return all(searchable(each) in searchable(text) for each in _free_text(wanted))


def _has_text(text: str, wanted: Filter) -> bool:
    """Whether it has the free text as it was typed: with its punctuation, and not as the start of a longer word."""
    whole = (re.escape(one_line(each)) + r"(?![\w-])" * each[-1].isalnum() for each in _free_text(wanted))
    return all(re.search(each, one_line(text), re.IGNORECASE) for each in whole)


def _matching_runs(db: sqlite3.Connection, wanted: Filter, event: Event) -> list[Run]:
    ids = tuple(run.id for run in evidence.runs_of_events(db, [event.at]))[-_PAGE:]
    return RUNS.page(db, wanted & Filter((Term("id", ids),)), limit=len(ids), after=event.at - 1000) if ids else []


def _is_routine(record: Run | Event) -> bool:
    event = event_of(record)
    return event.kind is Kind.POST_TOOL or event.effect is Effect.PROCEEDED


def _last(db: sqlite3.Connection, listing: Listing[T], wanted: Filter, accept: Callable[[T], bool]) -> T | None:
    before = None
    while page := listing.page(db, wanted, limit=_PAGE if before else 1, before=before):  # the newest usually does
        if found := next(filter(accept, reversed(page)), None):
            return found
        before = page[0].at
    return None


def _newest(records: Sequence[Run | Event | Startup | None]) -> Run | Event | Startup | None:
    def moment(record: Run | Event | Startup) -> int:
        if isinstance(record, Startup):
            return record.diagnostic.ended_at or record.diagnostic.timed_out_at or record.at
        return record.at

    return max(filter(None, records), key=moment, default=None)
