"""Tells a container from its first bytes."""

from typing import Literal

from vedette_intel.intake.imports.files import formats, text

Kind = Literal["zip", "xlsx", "ods", "pdf", "html", "office"]

_SIGNATURES: dict[bytes, Kind] = {
    b"PK\x03\x04": "zip",
    b"PK\x05\x06": "zip",  # with no files
    b"%PDF-": "pdf",
    b"\xd0\xcf\x11\xe0": "office",
}


def of(file: text.TextFile) -> Kind | None:
    """A spreadsheet counts as a ZIP archive until it is opened. Plain text is None."""
    start = next(file.blocks(), b"").lstrip()
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    return "html" if formats.is_web_page(next(file.pieces(), "")) else None
