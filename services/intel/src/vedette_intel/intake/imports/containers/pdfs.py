"""Reads the lines and table rows of a PDF document, with PDFium."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pypdfium2

from vedette_intel.intake.imports.containers import parts, reports, wrapping
from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.containers.reports import Line
from vedette_intel.intake.imports.containers.wrapping import Run
from vedette_intel.intake.imports.files.text import FileTooLarge, UnreadableFile

Block = list[Run]  # a paragraph or a cell
Row = list[Block]

_MAX_PAGES = 1000
_MAX_CELL_LINES = 15
# PDFium has codes of its own for a hyphen that ends a line. Fonts bring the rest.
_SPELLED = {2: "-", 0xFFFE: "-", 0xAD: "-", 0x2010: "-", 0x2011: "-", 0x200B: "", 0: ""}
_SPELLED |= dict(zip(range(0xFB00, 0xFB05), ("ff", "fi", "fl", "ffi", "ffl"), strict=True))


def read(content: bytes) -> Iterator[Part]:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise UnreadableFile("the PDF is encrypted; save a copy with no password") from None
        raise UnreadableFile("the PDF is damaged or cut short") from None
    with document:
        if len(document) > _MAX_PAGES:
            raise FileTooLarge(f"the PDF has more than the limit of {_MAX_PAGES:,} pages")
        texts: list[str] = []
        pages: list[list[Row]] = []
        for page in document:
            characters = page.get_textpage()
            texts.append(characters.get_text_range())
            pages.append(list(_rows(list(_runs(characters)))))
            page.close()
        properties = document.get_metadata_dict().values()
    if not any(pages):
        raise UnreadableFile("the PDF has no text, as with scanned pages; run OCR on it first")
    if blank := sum(not rows for rows in pages):
        yield parts.warning(f"{blank:,} of the PDF's pages have no text, and may be scanned.")
    yield parts.aside("\n".join([*properties, *texts]))
    yield from reports.read(_lines(pages))


def _runs(characters: Any) -> Iterator[Run]:
    """The text in the order of writing, divided at line ends and at gaps wider than a space."""
    run, space = None, ""
    for at in range(characters.count_chars()):
        code = pypdfium2.raw.FPDFText_GetUnicode(characters, at)
        letter = _SPELLED.get(code, chr(code))
        if not letter.strip():
            space = " " if letter else space
            continue
        left, bottom, right, top = characters.get_charbox(at, loose=True)
        height = top - bottom
        if (
            run
            and run.bottom < (top + bottom) / 2 < run.top
            and run.left <= right
            and left - run.right < 0.8 * height
        ):
            # A ligature's box is smaller than a letter's.
            box = max(right, run.right), max(top, run.top)
            run = Run(run.text + space + letter, run.left, min(bottom, run.bottom), *box)
        else:
            yield from [run] if run else []
            run = Run(letter, left, bottom, right, top)
        space = ""
    yield from [run] if run else []


def _blocks(runs: list[Run]) -> Iterator[Block]:
    """Paragraphs and cells: runs that follow closely under each other."""
    block: Block = []
    for run in runs:
        if block and not _is_under(block[-1], run):
            yield block
            block = []
        block.append(run)
    yield from [block] if block else []


def _is_under(above: Run, run: Run) -> bool:
    height = above.top - above.bottom
    return -0.5 * height < above.bottom - run.top < 1.1 * height and _is_aligned(above, run)


def _is_aligned(above: Run, run: Run) -> bool:
    """Whether they are of one size, and have about the same left edge or centre."""
    height, indent = above.top - above.bottom, run.left - above.left
    shift = min(abs(indent), abs(indent + run.right - above.right) / 2)
    return shift < 3 * height and abs(run.top - run.bottom - height) < 0.2 * height


def _is_beside(before: Block, block: Block) -> bool:
    """Whether they are cells of one row. Taller blocks are the columns of a page."""
    is_level = block[0].top > before[-1].bottom and before[0].top > block[-1].bottom
    return before[-1].right <= block[0].left and is_level and len(block) <= _MAX_CELL_LINES


class _Labels:
    """The kinds of hash that the text so far has named."""

    def __init__(self) -> None:
        self._in_prose: set[int] = set()
        self._header: list[Run] = []

    def note(self, row: Row) -> None:
        if len(row) > 1:
            self._header = _naming(row) or self._header
        else:
            for run in row[0]:
                self._in_prose = wrapping.hash_lengths(run.text) or self._in_prose

    def of(self, cell: Block, row: Row) -> set[int]:
        """The lengths that the cell's own row names, or else its column, or else the prose."""
        if len(row) == 1:
            return self._in_prose
        left, right = cell[-1].left, max(run.right for run in cell)
        column = [run for run in self._header if run.left < right and left < run.right]
        named = " ".join(run.text for run in _naming(row) or column)
        return wrapping.hash_lengths(named) or self._in_prose


def _naming(row: Row) -> list[Run]:
    return [cell[-1] for cell in row if wrapping.hash_lengths(cell[-1].text)]


def _lines(pages: list[list[Row]]) -> Iterator[Line]:
    labels = _Labels()
    margins = Counter(each for rows in pages for each in set(map(_gist, rows[:3] + rows[-3:])))
    # Without the headers and footers, which recur.
    bodies = [[row for row in rows if margins[_gist(row)] < 2] for rows in pages]
    for rows, body, following in zip(pages, bodies, [*bodies[1:], []], strict=True):
        for row in rows:
            if row and following and body and row is body[-1]:
                _mend(row, following[0], labels)
            if row:
                yield from _read_row(row, labels)
                labels.note(row)


def _gist(row: Row) -> str:
    """Its words, without any that could be a page's number."""
    text = " ".join(run.text for cell in row for run in cell)
    return re.sub(r"(?<!\S)[0-9]{1,4}(?:/[0-9]{1,4})?(?!\S)", "", text)


def _mend(row: Row, following: Row, labels: _Labels) -> None:
    """Move the first row of a page into the last of the page before, if a value spans both."""
    pairs = [(a, b) for a in row for b in following if _is_aligned(a[-1], b[0])]

    def count(cell: Block) -> int:
        return len(wrapping.joined(cell, labels.of(cell, row)))

    if any(count(a + b) < count(a) + count(b) for a, b in pairs):
        for cell, rest in pairs:
            if rest in following:
                cell += rest
                following.remove(rest)
        row += following
        row.sort(key=lambda cell: cell[0].left)
        following.clear()


def _read_row(row: Row, labels: _Labels) -> Iterator[Line]:
    first, *others = (wrapping.joined(cell, labels.of(cell, row)) for cell in row)
    if not others:
        yield from first
        return
    # Lines just above a table seem part of its first cell, but stick out at the top alone.
    above = sum(run.bottom >= max(cell[0].top for cell in row[1:]) for run in row[0])
    below = sum(run.top <= min(cell[-1].bottom for cell in row[1:]) for run in row[0])
    apart = min(max(above - below, 0), len(first) - 1)
    yield from first[:apart]
    yield [" ".join(cell) for cell in (first[apart:], *others)]


def _rows(runs: list[Run]) -> Iterator[Row]:
    row: Row = []
    for block in _blocks(runs):
        if row and not _is_beside(row[-1], block):
            yield row
            row = []
        row.append(block)
    yield from [row] if row else []
