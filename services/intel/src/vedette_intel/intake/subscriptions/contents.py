"""What a file is, beyond its entries: empty, an error notice, or one page of several."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from vedette_intel.intake.imports.entry import Entry, Notice, NotReadable
from vedette_intel.intake.imports.files import tables, text
from vedette_intel.intake.imports.readers import dispatch
from vedette_intel.intake.imports.upload import Upload
from vedette_intel.intake.subscriptions.body import Body
from vedette_schema.wire import Object

_FAILURES = {"error", "fail", "failed", "failure"}
# Their readers complain of every line that is neither an entry nor a part of the format.
_STRICT_FORMATS = ("list", "hosts", "adblock", "rpz")
_COMPLAINTS = {"message", "msg", "detail", "reason"}


def has_more_pages(document: Any) -> bool:
    top = _top(document)
    link = top.get("next")
    return any(top.get(name) is True for name in ("hasmore", "more")) or (
        isinstance(link, str) and link.startswith(("http://", "https://", "/", "?"))
    )


def is_error_notice(document: Any) -> bool:
    """A JSON notice is well-formed, and may name an address: the caller's own."""
    top = _top(document)
    if any(top.get(name) not in (None, False, "", "0", [], {}) for name in ("error", "errors")):
        return True
    if any(top.get(name) is False for name in ("ok", "success")):
        return True
    if str(top.get("status")).lower() in _FAILURES:
        return True
    is_flat = not any(isinstance(each, list | dict) for each in top.values())
    return is_flat and bool(_COMPLAINTS & top.keys())


def is_empty(body: Body) -> bool:
    """Whether a file with no indicator is well-formed: only comments, a header or empty lists."""
    if (document := body.document()) is not None:
        return _is_empty_document(document)
    try:
        # By its looks, whatever format was asked for: some readers pass over words in silence.
        kind, items = dispatch.read(body.lines, None)
        if kind in _STRICT_FORMATS and all(isinstance(item, Notice) for item in items):
            return True
        return _is_header(body.lines())
    except (text.UnreadableFile, NotReadable):
        return False


def digest(upload: Upload) -> str:
    """Of the values alone, since a feed's comments often give the time of the request."""
    items = upload.entries()
    values = (item.indicator.value.encode() for item in items if isinstance(item, Entry))
    # A sum does not depend on their order.
    return f"{sum(int.from_bytes(hashlib.sha256(value).digest()) for value in values):x}"


def _top(document: Any) -> Object:
    return {tables.key(k): v for k, v in document.items()} if isinstance(document, dict) else {}


def _is_empty_document(document: Any) -> bool:
    if not isinstance(document, dict):
        return bool(document == [])
    if not document or document.keys() <= {"type", "id", "spec_version"}:  # a bare STIX bundle
        return True
    # One level down is where an envelope keeps its list, and a MISP event its attributes.
    values = list(document.values())
    values += [inner for each in values if isinstance(each, dict) for inner in each.values()]
    lists = [each for each in values if isinstance(each, list)]
    return bool(lists) and not any(lists)


def _is_header(lines: Iterator[str]) -> bool:
    """Whether the one line that is no comment names a table's columns."""
    data = (line for line in map(str.strip, lines) if line and not line.startswith(("#", ";")))
    rows = list(islice(data, 2))
    if len(rows) != 1:
        return False
    names = max((rows[0].split(delimiter) for delimiter in tables.DELIMITERS), key=len)
    return any(tables.kind(tables.key(name)) for name in names)
