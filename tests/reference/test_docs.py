import re
import subprocess
import sys

import pytest

from tests.reference import DOCS, PAGES


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    # In a process of its own: click keeps the help option that a command had when some other test first called it.
    script = f"from tests.reference import render; print(render({page!r}), end='')"
    fresh = subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], cwd=DOCS.parent, encoding="utf-8")
    assert (DOCS / f"{page}.md").read_text(encoding="utf-8") == fresh, "run `make docs`"


def test_links_lead_somewhere_and_every_page_is_in_the_readme():
    readme = DOCS.parent / "README.md"
    targets = {
        page: {
            (page.parent / link).resolve() for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
        }
        for page in (readme, *DOCS.glob("*.md"))
    }
    assert [(page.name, link.name) for page, links in targets.items() for link in links if not link.exists()] == []
    assert {page.resolve() for page in DOCS.glob("*.md")} <= targets[readme]
