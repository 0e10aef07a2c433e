"""Whether a hook prints a text for somebody to act on, or only as a log of its own work."""

import re

from hookwhy.agents.common.reply import SPECIFIC
from hookwhy.scripts.ending import UNKNOWN, Ending
from hookwhy.scripts.reading import ScriptText

ADDRESSED = re.compile(
    r"(?-i:(?:(?m:^) *|[.:—!] )(?:Run|Fix|Resolve|Use|Add|Update|Review|Remove|Read|Regenerate|Verify) [\w`'/])|"
    r"[⚠💡🚨🟡❌⛔🚫❗]|(?-i:\b(?:NOTE|CRITICAL|BLOCKED|TODO)\b)|\b(?:warnings?|remind\w*|"
    r"remember|please|must|should|consider|make sure|ensure|do not|don't|important|tip|hint|suggest\w*|recommend\w*|"
    r"(?:use|run) /\w+|action required|next steps?|(?<!no )uncommitted|(?:tests?|checks?|lint) (?:are )?fail\w+|"
    r"found (?:\S+ )?(?:issues|errors|problems)|(?:issues|errors|problems|violations) (?:found|detected|in)|"
    r"before (?:committing|finishing|continuing|proceeding)|caution|heads up|"
    r"aviso|advertencia|atenção|atención|recuerda|lembrete|achtung|warnung|hinweis|rappel|внимание)\b|"
    r"警告|注意|提醒|建议|[请請]|ください|경고|주의|권장|하세요",
    re.IGNORECASE,
)
DECISION = r"""(?:permissionDecision|[dD]ecision\\?["']?\]? ?[:=,}])"""  # the key of a reply, and not the word in prose
FOR_THE_MODEL = re.compile(
    r"(?i)\b(?:ask\w*|tell|inform|remind|to) the user\b|(?-i:You MUST)|\bthe user (?:wants|asked|is asking)\b|"
    r"(?-i:\b(?:Call|Use|Invoke|Then|call|invoke) `?[a-z]+(?:_+[a-z]+)+\b(?![./(=]))|"
    r"\b(?:call|invoke|use) (?:the )?\S+ (?:MCP|tool)\b|\bfix\b[^.\n]{0,40}\bbefore (?:continuing|proceeding|finishing)"
)
_MODEL = r"(?:Claude(?! Code)|Codex|Gemini(?! CLI)|Copilot(?! CLI)|the (?:model|agent|assistant|LLM|AI))\b(?![-'./])"
_SAID_TO_REACH_IT = re.compile(
    r"(?i)\b(?:(?:tell|remind|nudge|inform|warn|instruct)s?|"
    rf"(?:shown?|back|visible|surfac\w+(?: \w+){{0,3}}) to) {_MODEL}|"
    rf"\b{_MODEL} (?:can |will |to )?(?:see|read|fix|react|know)s?\b|\binjects?\b[^.\n]{{0,60}}\bcontext\b"
)
_DENIES = re.compile(r"(?i)\b(?:not|never|no|without|instead|only|unless)\b|n't")
_GAVE_UP = (
    r"not (?:installed|available|configured|set)|\bskip|fail(?:ed)? to|could not|unable|usage|no input|\bjq\b|"
    r"not (?:in(?:side)? )?a git|anyway|corrupt|iterations|falling back|"
    r"failed \(non-|n(?:on?|ão) dispon|nicht installiert|"
    r"未安装|건너[뜀뛰]|スキップ|見つかりません|跳过|跳過|timed out|omitiendo|pulando|übersprungen"
)
# Of the hook's own needs, and not of the work that it looks at.
_LACKS = (
    r"not found|not exist|no such|absent|\bno \w+ (?:found in )?(?:input|path)|"
    r"missing|invalid|\brequired\b|(?<!\.)\bjson\b"
)
_OF_THE_WORK = r"\btests?\b|commit|branch|\blint|\bdoc|header|changelog|\bnam(?:e|ing)\b|\btypes?\b|secret|migration"
OWN_FAILURE = re.compile(rf"(?i){_GAVE_UP}|\A(?!(?s:.*)(?:{_OF_THE_WORK}))\s*.{{0,200}}(?:{_LACKS})")
WENT_WELL = re.compile(
    r"[✅✓✔]|\A\[\d+/\d+\]|\.\.\.\s*$|\b(?:ok|pass(?:ed)?|success\w*|done|completed?|finished|saved|updated|written|ran|executed|"
    r"formatted|(?:re)?generated|clean|cleared|session (?:end|start)\w*)\b|통과|완료|完成|完了",
    re.IGNORECASE,
)
_IS_A_LOG = re.compile(
    r"(?i)\A\W*(?:[\w -]+[\]:]\W*)?(?:auto-?)?(?!missing|warning|failed|detected)(?:\w+(?:ing|ed)|no)\b|error:|"
    r"(?<!\.)\blog|exited"
)
_CALLS_LOG = re.compile(r"(?:^|&&|\bthen)\s*(?:self\.)?_?log(?:_info|ger\.info)?[ (]")
_SPEECH_WORDS = 20  # more than a progress line has
# A condition that holds when a search or a check has turned something up.
_FOUND_SOMETHING = re.compile(
    r"(?<!! )-n \"?\$|-ne 0\b|-g[te] |\bgrep -\w*q|=~|\.length(?: > 0)?\)|"
    r"\.test\(|\.includes\(.error|re\.search\(|(?:code|status) !==? 0|returncode(?: != 0)?:"
)
_IS_CONDITION = re.compile(r"^\W*(?:else |el)?if\b(?! *\(?(?:!(?!=)|not ))|&&")
_NAMED_A_WARNING = re.compile(
    r"warn|remind|violation|finding|suggest|advi[cs]|issues|errors|nudge|problems|reason", re.I
)
_WHEN_DEBUGGING = re.compile(r"(?:\bif\b|\[ ).{0,40}(?:DEBUG|VERBOSE|[ (.$](?:debug|verbose)\b[)\":])")
_LOG_LEVEL = re.compile(r"⚠|❌|warning", re.IGNORECASE)
_IS_REPLY = re.compile(rf'\s*\{{\s*"(?:decision|feedback|{SPECIFIC}|systemMessage|additionalContext)"')
_BUILDS_REPLY = re.compile(rf'{SPECIFIC}|systemMessage|additionalContext|"decision"')


def is_for_a_reader(ending: Ending, source: ScriptText, is_on_call: bool = False) -> bool:
    """Decide from its words, the identifiers around it, and the condition under which it is printed."""
    text = next(filter(str.strip, ending.streams), "")
    if _IS_REPLY.match(ending.streams[1]):
        return True
    before, own = ["", *source.text.split("\n")[: ending.line]][-2:]
    condition = next(filter(_IS_CONDITION.search, (own, before)), "").partition("then")[0]
    is_finding = ending.is_alone and _FOUND_SOMETHING.search(condition) and not WENT_WELL.search(text)
    if any(map(_WHEN_DEBUGGING.search, source.text.split("\n")[: ending.line][-4:])):
        return False
    is_own_failure = re.search(_GAVE_UP, text, re.IGNORECASE) or (OWN_FAILURE.search(text) and not is_finding)
    if is_own_failure and not ending.certain:
        return False
    if _CALLS_LOG.search(own) and (not ADDRESSED.search(text) or "error:" in text.lower()):
        return False
    builds_reply = _BUILDS_REPLY.search(source.text)
    if not ending.streams[0].strip() and builds_reply and not is_finding:
        text = _LOG_LEVEL.sub("", text)  # its author knows how to reply, and uses stderr as a log
        if not ADDRESSED.search(text):
            return False
    if not is_terse(text) and (is_finding or ADDRESSED.search(text) or len(text.split()) >= _SPEECH_WORDS):
        return True
    is_remark = ending.is_alone and ending.is_conditional and not builds_reply
    is_listing = UNKNOWN in text and (re.search(r"join\(|\.std(?:out|err)\b(?!\.write|\))|\[@\]", own) or ":\n" in text)
    if is_remark and is_on_call and is_news(text) and (is_listing or not is_terse(text)):
        return True
    if is_finding and re.search(r"-ne 0|code|status|grep", condition) and not builds_reply:
        return True  # the output of a program that failed
    names = [name for name in re.findall(r"\w+", f"{condition} {own}".replace("console.", "_")) if name not in text]
    is_named = any(_NAMED_A_WARNING.search(name) for name in names if name != "_warn") and not WENT_WELL.search(text)
    return is_named and ending.file is not None and not (ending.may_be_reply and builds_reply)


def is_said_to_reach_the_model(source: ScriptText) -> bool:
    """Whether the script's comments say that what it prints is for the model."""
    code = {line.strip() for line in source.text.split("\n")}
    comments = (line for line in source.written.split("\n") if line.strip() not in code)
    return any(_SAID_TO_REACH_IT.search(line) and not _DENIES.search(line) for line in comments)


def is_news(text: str) -> bool:
    return not (WENT_WELL.search(text) or _IS_A_LOG.search(text))


def is_a_briefing(text: str) -> bool:
    """Several lines, none of which reports progress or a failure."""
    lines = [line for line in text.splitlines() if re.search(r"\w", line)]
    return len(lines) > 1 and not any(
        each.search(line) for line in lines for each in (WENT_WELL, _IS_A_LOG, OWN_FAILURE)
    )


def is_terse(text: str) -> bool:
    """Under three words, where a word in a script without spaces is about two characters."""
    return len(text.split()) + len(re.findall(r"[\u3040-\u9fff]", text)) // 2 < 3
