from tests.reference import DOCS, PAGES, render

for page in PAGES:
    (DOCS / f"{page}.md").write_text(render(page), encoding="utf-8")
