"""Reads the sheets of an .xlsx or .ods workbook, with calamine."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import date
from typing import IO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from vedette_intel.intake.imports.containers import parts
from vedette_intel.intake.imports.containers.parts import Part
from vedette_intel.intake.imports.files.text import FileTooLarge

_MAX_CELLS = 10_000_000
_TOO_WIDE = f"a sheet spans more than the limit of {_MAX_CELLS:,} cells, with the empty ones"
# A spreadsheet keeps 15 digits of a number.
_EXACT = 1e15


def read(file: IO[bytes]) -> Iterator[Part]:
    book = CalamineWorkbook.from_filelike(file)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    texts = {each.name: _text(book, each.name) for each in sheets}
    visible = [
        each.name
        for each in sheets
        if each.visible == SheetVisibleEnum.Visible and texts[each.name].strip()
    ]
    wanted = [name for name in visible if not parts.is_aside(name, is_alone=len(visible) == 1)]
    yield parts.names(texts)
    for name, text in texts.items():
        if name in wanted:
            yield parts.of_text(parts.shown(name), text)
        elif text.strip():
            why = parts.NO_THREATS if name in visible else "it is hidden"
            yield parts.aside(text)
            yield parts.left_out(f"The sheet {parts.shown(name)}", why)


def as_text(rows: Iterable[list[str]], width: int) -> str:
    """The rows as a spreadsheet saves them, with tabs. A lone column needs no quotes."""
    if width == 1:
        return "".join(f"{''.join(row)}\n" for row in rows)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def _text(book: CalamineWorkbook, name: str) -> str:
    try:
        sheet = book.get_sheet_by_name(name)
    except CalamineError as error:
        if "limit" in str(error):
            raise FileTooLarge(_TOO_WIDE) from None
        raise
    if not (sheet.start and sheet.end):
        return ""
    if sheet.height * sheet.width > _MAX_CELLS:
        raise FileTooLarge(_TOO_WIDE)
    rows = ([_cell(each) for each in row] for row in sheet.to_python())
    # Empty rows stay, so that a problem's line is its row.
    return "\n" * sheet.start[0] + as_text((row if any(row) else [] for row in rows), sheet.width)


def _cell(value: object) -> str:
    if isinstance(value, float):
        # In full, a hash that was taken for a number would be another hash.
        return str(int(value)) if value.is_integer() and abs(value) < _EXACT else f"{value:.15G}"
    return value.isoformat() if isinstance(value, date) else str(value).strip()
