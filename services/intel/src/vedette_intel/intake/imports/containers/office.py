"""Tells Office documents from other ZIP archives, and finds the text around their contents."""

import html
import re
import zipfile
from collections.abc import Iterator
from typing import Literal

_MARGINS = re.compile(
    r"(?:docProps|word|ppt/slide\w+|xl/(?:drawings|threadedComments))/[^/]+\.xml"
    r"|xl/comments[^.]*\.xml|(?:meta|styles)\.xml"
)
_SHEETS = re.compile(r"xl/worksheets/[^/]+\.xml|content\.xml")
_SHEET_MARGINS = re.compile(r"<((?:\w+:)?(?:headerFooter|annotation)|draw:frame)\b.*?</\1>", re.S)
# A change of font ends a run, even in the middle of a word.
_BLOCK_END = re.compile(r"</(?!(?:\w+:)?(?:r|t|rPr|span)>)[^<>]*+>")
_TAG = re.compile(r"<[^<>]*+>")
_HEADER_CODE = re.compile(r'&(?:"[^"]*+"|K[0-9A-F]{6}|[0-9]++|[A-Z])')


def kind(archive: zipfile.ZipFile) -> Literal["xlsx", "ods", "document"] | None:
    names = set(archive.namelist())
    if "[Content_Types].xml" in names:
        return "xlsx" if "xl/workbook.xml" in names else "document"
    if names >= {"mimetype", "content.xml"}:
        with archive.open("mimetype") as file:
            return "ods" if b".spreadsheet" in file.read(100) else "document"
    return None


def margins(archive: zipfile.ZipFile) -> str:
    """Headers, footers, comments, text boxes and properties, where TLP markings often are.

    Of a document that is no spreadsheet, it is all the text.
    """
    return "\n".join(_margins(archive, is_sheet=kind(archive) != "document"))


def _margins(archive: zipfile.ZipFile, *, is_sheet: bool) -> Iterator[str]:
    for name in archive.namelist():
        if _MARGINS.fullmatch(name) or _SHEETS.fullmatch(name):
            xml = archive.read(name).decode(errors="replace")
            if is_sheet and _SHEETS.fullmatch(name):
                xml = "\n".join(match[0] for match in _SHEET_MARGINS.finditer(xml))
            text = html.unescape(_TAG.sub("", _BLOCK_END.sub("\n", xml)))
            yield _HEADER_CODE.sub(" ", text)
