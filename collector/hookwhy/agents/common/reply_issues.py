"""Build the issues that several agents find in a hook's reply."""

from collections.abc import Sequence

from hookwhy.agents.common.fields import text_at
from hookwhy.agents.common.reply import SPECIFIC, trim
from hookwhy.model.hooks import Effect, Json, Outcome, ReplyIssue, ReplyIssueKind
from hookwhy.util.messages import sounds_like_refusal


def present(*issues: ReplyIssue | None) -> tuple[ReplyIssue, ...]:
    return tuple(filter(None, issues))


def wrong_shape(message: str, fix: str, meant: Effect | None = None) -> ReplyIssue:
    if meant is Effect.ALLOWED and fix.startswith("Print {"):  # a guard says "allow" of all that it does not refuse
        fix = f"To raise no objection, print nothing. To approve the call with no permission prompt, p{fix[1:]}"
    return ReplyIssue(ReplyIssueKind.WRONG_SHAPE, message, fix, meant=meant)


def lost_refusal(
    kind: ReplyIssueKind, printed: str, code: int | None, why: str, fix: str, meant: Effect | None = Effect.BLOCKED
) -> ReplyIssue:
    """A hook printed this and exited so in order to refuse. The clause `why` says why that did not."""
    did, does = ("was killed", "is killed") if code is None else (f"exited {code}", f"exits {code}")
    if printed:
        did, does = f"printed {printed} and {did}", f"prints {printed} and {does}"
    return ReplyIssue(kind, f"{did}, {why}", fix, meant=meant, does=f"{does}, {why}")


def cannot_block(event: str, fix: str, meant: Effect | None = Effect.BLOCKED) -> ReplyIssue:
    return ReplyIssue(ReplyIssueKind.CANNOT_BLOCK, f"a {event} hook cannot prevent anything", fix, meant=meant)


def only_a_warning(title: str, outcome: Outcome) -> ReplyIssue | None:
    if outcome.exit_code != 1 or not sounds_like_refusal(f"{trim(outcome.stdout)}\n{trim(outcome.stderr)}"):
        return None
    why = f"which is only a warning in {title}"
    return lost_refusal(ReplyIssueKind.EXIT_CODE, "a refusal", 1, why, "Exit 2 to block.")


def lost_context(title: str, event: str, reply: Json, takers: Sequence[str]) -> ReplyIssue | None:
    """For an agent that reads context from `hookSpecificOutput`, on the events `takers`."""
    stray, placed = text_at(reply, "additionalContext"), text_at(reply, SPECIFIC, "additionalContext")
    if event not in takers and (stray or placed):
        message = f'{title} does not give "additionalContext" to the model on {event}'
        return wrong_shape(message, f"Add context on one of: {', '.join(takers)}.")
    if stray and not placed:
        message = f'"additionalContext" is at the top level, where {title} does not read it'
        return wrong_shape(message, f'Print {{"{SPECIFIC}": {{"additionalContext": "…"}}}}.')
    return None
