"""The parts of the collector that other kinds of record plug into."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from hookwhy.capture.reader import Progress
from hookwhy.ingest.batch import Batch
from hookwhy.model import Json

_MODULES = ("startups", "replays", "transcripts", "review")


@cache
def _functions(name: str) -> dict[str, Callable[..., Any]]:
    modules = {
        each: import_module(f"hookwhy.ingest.{each}") for each in _MODULES if find_spec(f"hookwhy.ingest.{each}")
    }
    return {each: getattr(module, name) for each, module in modules.items() if hasattr(module, name)}


def store_document(batch: Batch, kind: str, record_id: str, at: int, document: Json, progress: Progress) -> None:
    _functions("store_document")[f"{kind}s"](batch, record_id, at, document, progress)


def after_batch(batch: Batch) -> None:
    for function in _functions("after_batch").values():
        function(batch)


def upkeep(batch: Batch) -> None:
    for function in _functions("upkeep").values():
        function(batch)
