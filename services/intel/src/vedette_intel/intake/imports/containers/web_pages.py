"""Reads the article of an HTML page as a person sees it, with lexbor."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from vedette_intel.intake.imports.containers import parts, reports
from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.containers.reports import Line
from vedette_intel.intake.imports.files import tables
from vedette_intel.intake.imports.files.text import UnreadableFile
from vedette_schema.refang import is_defanged

_UNSEEN = ["script", "style", "template", "noscript", "iframe", "object"]
_FURNITURE = (
    "nav, aside, footer, body > header, address, button, select, svg, del, s, strike, sup,"
    " [hidden], [style*='display:none' i], [style*='display: none' i], [role=navigation],"
    " [role=banner], [role=contentinfo], [role=complementary], #comments, .comments, #footer,"
    " .footer, #sidebar, .sidebar, #nav, .nav, .navbar, #menu, .menu, .breadcrumb"
)
_BLOCK = re.compile(
    r"address|article|aside|blockquote|br|caption|center|d[dlt]|details|div|fig\w+|footer|form"
    r"|h[1-6r]|header|li|main|nav|[ou]l|p|pre|section|summary|t(?:able|body|head|[dhr])|textarea"
)
_HEADING = re.compile(r"h[1-6]|caption")
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))
_ERROR_TITLE = re.compile(
    r"\A\W*(?:[45][0-9]{2}|error|(?:sign|log)[ -]?in|just a moment|attention required)\b"
    r"|\b(?:not found|access denied|forbidden|unavailable|(?:page|site|access|request) blocked)\b",
    re.IGNORECASE,
)
_OF_THREATS = re.compile(
    r"\b(?:iocs?|indicators?|c2|c&c|md5|sha-?(?:1|256)|(?:block|black)list|hxxps?)\b|\[\.\]",
    re.IGNORECASE,
)


def read(html: str) -> Iterator[Part]:
    page = LexborHTMLParser(html)
    page.strip_tags(_UNSEEN, recursive=True)
    title = " ".join(node.text() for node in page.css("head > title"))
    labels = (
        node.attributes.get("alt") or node.attributes.get("content") or ""
        for node in page.css("img[alt], meta[content]")
    )
    # A banner is often in the header or the footer.
    yield parts.aside("\n".join([title, *labels, *map(_flat, _lines(page.body, set()))]))
    content = page.css_first("main") or page.body
    unwanted = {node.mem_id for node in page.css(_FURNITURE)}
    unwanted |= {node.mem_id for node in page.css("a[href]") if _shows_its_target(node)}
    lines = _lines(content, unwanted)
    # Such pages show the visitor's own address, and ids that look like hashes.
    if _ERROR_TITLE.search(title) or not (_OF_THREATS.search(title) or any(map(_tells, lines))):
        raise UnreadableFile(
            "the file is an HTML page that is no report of indicators, perhaps an error or a "
            "sign-in form"
        )
    yield from reports.read(lines)


def _tells(line: Line) -> bool:
    is_header = isinstance(line, list) and all(tables.kind(cell) for cell in line[:1])
    return (is_header and not any(map(tables.holds, line))) or bool(_OF_THREATS.search(_flat(line)))


def _shows_its_target(link: LexborNode) -> bool:
    """A report does not send its readers to a threat, so a live link is a reference."""
    text, target = link.text().strip(), link.attributes.get("href") or ""
    if is_defanged(text) or re.fullmatch(r"[0-9a-fA-F]{32,128}", text):
        return False
    # The target may also be a page about the value, as in /ip/192.0.2.1.
    about = re.search(r"[^/:]/(.*)", target)
    return "." in text and " " not in text and not (about and text in about[1])


def _flat(line: Line) -> str:
    return line if isinstance(line, str) else " | ".join(line)


def _lines(node: LexborNode | None, unwanted: set[int]) -> list[Line]:
    lines: list[Line] = []
    words: list[str] = []

    def end_line() -> None:
        for line in "".join(words).translate(_INVISIBLE).split("\n"):
            if text := " ".join(line.split()):
                lines.append(text)
        words.clear()

    def visit(parent: LexborNode, is_pre: bool) -> None:
        for child in parent.iter(include_text=True):
            tag = child.tag or ""
            if child.is_text_node:
                text = child.text_content or ""
                words.append(text if is_pre else text.replace("\n", " "))
            elif child.mem_id in unwanted:
                # Keeps a value beside a link from seeming to stand alone.
                words.append(" (link) " if tag == "a" else " ")
            elif _HEADING.fullmatch(tag):
                end_line()
                depth = 7 if tag == "caption" else int(tag[1])
                lines.append(f"{'#' * depth} {' '.join(map(_flat, _lines(child, unwanted)))}")
            elif tag == "tr" and (row := _row(child, unwanted)):
                end_line()
                lines.append(row)
            elif _BLOCK.fullmatch(tag):
                end_line()
                visit(child, is_pre or tag in ("pre", "textarea"))
                end_line()
            else:
                visit(child, is_pre)

    if node:
        visit(node, False)
    end_line()
    return lines


def _row(row: LexborNode, unwanted: set[int]) -> list[str] | None:
    """None for a row that only lays out the page."""
    own = [cell for cell in row.iter() if cell.tag in ("td", "th")]
    if len(own) < 2 or row.css_first("table, pre, h1, h2, h3, h4"):
        return None
    return [" ".join(map(_flat, _lines(cell, unwanted))) for cell in own]
