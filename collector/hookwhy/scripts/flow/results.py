"""The results of analysing a program. The analysis is imported only for a hook that has Python or JavaScript."""

from hookwhy.scripts.comments import read_code
from hookwhy.scripts.ending import Ending
from hookwhy.scripts.flow.values import FieldRead, ProgramInput
from hookwhy.scripts.reading import ScriptText


def followed(source: ScriptText, given: ProgramInput | None = None) -> tuple[list[FieldRead], list[Ending]]:
    if not source.language:
        return [], []
    from hookwhy.scripts.flow.program import walked

    if any(read_code(each.path or "") != each for each in walked(source, given)[2]):
        walked.cache_clear()
    return walked(source, given)[:2]
