"""Follows another Vedette's change feed."""

from typing import Any

import httpx
import msgspec

from vedette_intel.intake.subscriptions.download import Failed
from vedette_intel.intake.subscriptions.pages import Pages, line
from vedette_schema.wire import Object, Wire

_PAGE_SIZE = 5000
# Only these metadata keys are passed on. The import could mistake others for a date, a status or a
# confidence.
_METADATA = ("ports", "malware", "mitreIds", "campaign")


# Looser than the feed's own types, so that a later release can add a category or a marking.
class _Removal(Wire):
    value: str


class _Ioc(Wire):
    value: str
    type: str
    listed: bool
    pieces: list[str] | None = None
    category: str | None = None
    first_seen: str | None = None
    metadata: Object = {}
    tlp: str | None = None


class _Page(Wire):
    iocs: list[_Ioc]
    removed: list[_Removal]
    next_cursor: str
    has_more: bool


class _Envelope(Wire):
    data: _Page


def is_page(document: Any) -> bool:
    data = document.get("data") if isinstance(document, dict) else None
    return isinstance(data, dict) and {"iocs", "nextCursor"} <= data.keys()


class ChangeFeed(Pages):
    name = "a change feed"
    accept = "application/json"
    format = "jsonl"
    exact = True

    def __init__(self) -> None:
        super().__init__()
        self._cursors: set[str] = set()

    def take(self, page: Any, response: httpx.Response) -> httpx.URL | None:
        try:
            data = msgspec.convert(page, _Envelope).data
        except (msgspec.ValidationError, UnicodeError):
            raise Failed("The answer is not a page of a change feed.") from None
        for removal in data.removed:
            self.records.pop(removal.value, None)
        for ioc in data.iocs:
            if ioc.listed:
                self.records[ioc.value] = _lines(ioc)
            else:
                self.records.pop(ioc.value, None)
        if not data.has_more:
            return None
        if data.next_cursor in self._cursors:
            raise Failed("The source's pages go round in a circle.")
        self._cursors.add(data.next_cursor)
        limit = response.url.params.get("limit", _PAGE_SIZE)
        return response.url.copy_merge_params({"cursor": data.next_cursor, "limit": limit})


def _lines(ioc: _Ioc) -> bytes:
    """The entry as JSON lines, with no last-seen time: the source has allowed for its age."""
    said = {"type": ioc.type, "category": ioc.category, "firstSeen": ioc.first_seen, "tlp": ioc.tlp}
    said |= {name: ioc.metadata.get(name) for name in _METADATA}
    known = {name: value for name, value in said.items() if value}
    values = [ioc.value] if ioc.pieces is None else ioc.pieces
    return b"".join(line({"indicator": value} | known) for value in values)
