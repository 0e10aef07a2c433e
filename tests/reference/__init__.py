"""The reference pages that are generated from the code. `make docs` writes them."""

from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("commands", "filter", "findings", "schema")


def render(page):
    return import_module(f"{__name__}.{page}").render()
