"""Whether the user has approved a hook in Codex, worked out from the files as Codex itself does it.

An approval is a hash of the hook's definition, filed under its position. hookwhy only ever reads approvals.
"""

import hashlib
import json
import re
from enum import StrEnum

from hookwhy.agents.codex.events import EVENTS, TAKE_CONTEXT
from hookwhy.agents.codex.verdicts import CONTEXT_TOKENS
from hookwhy.agents.hook_table import Handler
from hookwhy.agents.reply import text_at, value_at
from hookwhy.model import Json

DEFAULT_TIMEOUT_SECONDS = 600


class Trust(StrEnum):
    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"
    MODIFIED = "modified"  # another definition was approved at this position


def state_key(source: str, handler: Handler) -> str:
    """`source` is the file's path, or for a plugin `NAME@MARKETPLACE:RELATIVE_PATH`."""
    return f"{source}:{_label(handler.entry.event)}:{handler.group}:{handler.index}"


def trust(key: str, handler: Handler, user_config: Json) -> Trust:
    approved = text_at(user_config, "hooks", "state", key, "trusted_hash")
    if approved is None:
        return Trust.UNTRUSTED
    return Trust.TRUSTED if approved == definition_hash(handler) else Trust.MODIFIED


def is_disabled(key: str, user_config: Json) -> bool:
    return value_at(user_config, "hooks", "state", key, "enabled") is False


def definition_hash(handler: Handler) -> str:
    """For a valid handler. Defaults are filled in and unknown keys left out, so only a change of meaning counts."""
    event, raw = handler.entry.event, handler.raw
    spec = EVENTS[event]
    timeout = raw.get("timeout")
    timeout = max((spec.timeout_seconds or DEFAULT_TIMEOUT_SECONDS) if timeout is None else timeout, 1)
    hook = {key: raw.get(key) for key in ("type", "statusMessage", "onFailure")}
    hook["timeout"] = min(timeout, spec.max_timeout_seconds or timeout)
    if raw["type"] == "command":
        hook |= {"command": raw["command"], "async": bool(raw.get("async"))}
    else:
        hook |= {"server": raw["server"], "tool": raw["tool"], "input": raw.get("input") or {}}
    if event in TAKE_CONTEXT and raw.get("additionalContextLimit") != CONTEXT_TOKENS:
        hook["additionalContextLimit"] = raw.get("additionalContextLimit")
    matcher = handler.entry.matcher if spec.subject_field else None
    definition = _present({"event_name": _label(event), "matcher": matcher, "hooks": [_present(hook)]})
    text = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _present(values: Json) -> Json:
    return {key: value for key, value in values.items() if value is not None}


def _label(event: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
