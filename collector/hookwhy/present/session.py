"""Describe a session."""

from hookwhy import agents
from hookwhy.diagnose.cost import Cost
from hookwhy.diagnose.details import Details
from hookwhy.diagnose.explain import Explanation
from hookwhy.diagnose.wording import quoted
from hookwhy.present.activity import activity_words, state_mark
from hookwhy.present.blocks import Description, Findings, Prose, Table, facts, section
from hookwhy.present.cost import cost_facts
from hookwhy.present.labels import attempted_by
from hookwhy.present.startup import status_mark
from hookwhy.present.words import TimeFormat, Tone, joined, short_path, verdict_mark
from hookwhy.store.records import Session
from hookwhy.util.text import SHORT_ID, count, duration


def describe_session(session: Session, explanation: Explanation, related: Details, when: TimeFormat) -> Description:
    since, cost = session.now and session.now.since, related.cost or Cost()
    tokens = count(session.tokens, "token") if session.tokens else ""
    about = (
        ("Project", short_path(session.cwd)),
        ("Branch", session.branch),
        ("Process", session.now and joined(f"pid {session.pid}", session.pane and f"tmux pane {session.pane}")),
        ("Agent", joined(agents.for_record(session.agent).title, session.agent_version, separator=" ")),
        ("Agent's id", session.session_id),
        ("Started", when(session.started_at)),
        ("Lasted", duration(sum(cost.session_ms.values()) or (session.last_at - session.started_at) / 1000)),
        *cost_facts(cost, "the session, for hooks"),
        ("Used", joined(count(session.turns, "turn"), tokens, f"${session.cost_usd:.2f}" if session.cost_usd else "")),
        ("Source", session.imported and "imported from a transcript"),
    )
    times = {key: f"×{length} " for key, length in related.loops.items() if length > 1}
    runs = Table(
        [
            (
                (run.id[:SHORT_ID], Tone.QUIET),
                verdict_mark(run),
                [(times.get(run.at, ""), Tone.WARNING), *attempted_by(run, 60)],
            )
            for run in reversed(related.runs)
        ]
    )
    startups = Table([(status_mark(each), Prose(each.summary or each.diagnostic.name)) for each in related.startups])
    return Description(
        f"Session {session.id[:SHORT_ID]}",
        state_mark(session),
        context=joined(session.agent, when(session.started_at)),
        headline=explanation.headline,
        outcome=f"It has waited since {when(since)} for an answer about {quoted(activity_words(session)[0])}."
        if since and session.is_waiting
        else "",
        sections=[
            *section("Latest blocks and problems", runs),
            *section("Startups", startups),
            *section("", Findings(explanation.findings, session.cwd)),
            *section("Session", facts(about)),
        ],
    )
