"""The results of analysing a program. The analysis is imported only for a hook that has Python or JavaScript."""

from hookwhy.scripts.comments import read_code
from hookwhy.scripts.flow.values import Followed, ProgramInput
from hookwhy.scripts.reading import ScriptText


def followed(source: ScriptText, given: ProgramInput | None = None) -> Followed:
    if not source.language:
        return Followed()
    from hookwhy.scripts.flow.program import walked

    if any(read_code(each.path or "") != each for each in walked(source, given).libraries):
        walked.cache_clear()
    return walked(source, given)
