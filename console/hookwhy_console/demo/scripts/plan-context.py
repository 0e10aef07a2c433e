#!/usr/bin/env python3
"""With each prompt in plan mode: remind the model of the decisions that a plan has to respect."""

import json
import sys

DECISIONS = """## Architectural decisions
- Money is an integer number of cents, never a float.
- Discounts apply before tax, and are rounded once for each order.
- A migration that has been applied is never edited."""

if json.load(sys.stdin).get("permission_mode") == "plan":
    print(json.dumps({"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": DECISIONS}}))
