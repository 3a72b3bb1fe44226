"""Every link in the project's Markdown leads somewhere, and the index names every page."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
INDEX = ROOT / "docs/README.md"
MANUAL = sorted(INDEX.parent.rglob("*.md"))


@cache
def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives the headings. It numbers those that repeat."""
    seen = Counter()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(each.content for each in heading.children)
            name = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{name}-{seen[name]}" if seen[name] else name
            seen[name] += 1


def links(page):
    """Each link or image within the project: as it is written, its file and its anchor."""
    for block in tokens(page):
        for token in block.children or []:
            link = token.attrGet("href") or token.attrGet("src")
            if link and not (url := urlsplit(link)).scheme:
                target = page.parent / unquote(url.path) if url.path else page
                yield link, target.resolve(), unquote(url.fragment)


def broken_links(page):
    return [
        link
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def test_every_link_leads_to_a_file_and_a_heading():
    pages = [*ROOT.glob("*.md"), *MANUAL]
    assert not [
        f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)
    ]


def test_the_index_names_every_page():
    indexed = {target for _, target, _ in links(INDEX)}
    assert not {page.resolve() for page in MANUAL if page != INDEX} - indexed


def test_a_missing_file_or_heading_is_found(tmp_path):
    (tmp_path / "other.md").write_text("# An agent's `id`\n# Twice\n# Twice\n```\n# Code\n```\n")
    good = ["#here", "other.md#an-agents-id", "other.md#twice-1", "https://vedette.example/a#b"]
    bad = ["#there", "gone.md", "other.md#twice-2", "other.md#code"]
    rows = "".join(f"| [a link]({link}) |\n" for link in good + bad)
    page = tmp_path / "page.md"
    page.write_text(f"# Here\n\n| Links |\n|---|\n{rows}\n![an image](gone.png)\n")

    assert broken_links(page) == [*bad, "gone.png"]
