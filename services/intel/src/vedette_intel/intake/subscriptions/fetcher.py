"""Gets the whole of a source as one file, or fails."""

import asyncio
import io
from typing import IO, Any

import httpx
import msgspec

from vedette_intel.intake.subscriptions import change_feed, contents, misp_feed, taxii
from vedette_intel.intake.subscriptions.body import Body
from vedette_intel.intake.subscriptions.download import Failed, Refused, Source
from vedette_intel.intake.subscriptions.event_store import EventCopies
from vedette_intel.intake.subscriptions.pages import Pages
from vedette_intel.settings import IntelSettings
from vedette_schema.intel import ImportFormat

_MAX_PAGES = 10_000
_ANYTHING = "*/*"


class Fetched(msgspec.Struct, kw_only=True):
    """What a fetch found. A paged source gets no ETag or date: one page's do not cover the rest."""

    kind: str | None = None  # of a source that was gathered from several answers
    format: ImportFormat | None = None
    exact: bool = False
    events: list[str] = []  # the UUIDs in a MISP feed's manifest
    unreadable_events: int = 0
    is_error_notice: bool = False
    etag: str | None = None
    last_modified: str | None = None


async def fetch(
    source: Source,
    body: Body,
    validators: dict[str, str],
    copies: EventCopies,
    settings: IntelSettings,
) -> Fetched | None:
    """Fill `body`. None means that the source has not changed."""
    try:
        response = await _first(source, validators, body.file)
    except Refused as refusal:
        if refusal.status == 304 and validators:
            return None
        raise
    document = await asyncio.to_thread(body.document)
    if misp_feed.is_manifest(document, response.url):
        return await _misp_feed(source, document, response, copies, body.file, settings)
    pages: Pages
    if change_feed.is_page(document):
        pages = change_feed.ChangeFeed()
    elif taxii.is_answer(document, response):
        pages = taxii.collection_at(response.url)
    elif "next" in response.links or contents.has_more_pages(document):
        raise Failed(
            "The source comes in pages, and only those of TAXII 2.1 and of Vedette's change feed "
            "can be followed. Subscribe to an address that gives all of it."
        )
    else:
        return _validated(Fetched(is_error_notice=contents.is_error_notice(document)), response)
    await _gather(source, pages, document, response, settings)
    body.file.seek(0)
    body.file.truncate()
    await asyncio.to_thread(_write, pages, body.file)
    return Fetched(kind=pages.name, format=pages.format, exact=pages.exact)


async def _misp_feed(
    source: Source,
    manifest: Any,
    response: httpx.Response,
    copies: EventCopies,
    file: IO[bytes],
    settings: IntelSettings,
) -> Fetched:
    found = await misp_feed.gather(source, manifest, response.url, copies, settings)
    file.seek(0)
    file.truncate()
    await misp_feed.write(copies, found.uuids, file, settings.max_import_bytes)
    fetched = Fetched(
        kind=misp_feed.NAME, format="jsonl", events=found.uuids, unreadable_events=found.unreadable
    )
    return fetched if found.outdated else _validated(fetched, response)


async def _first(source: Source, validators: dict[str, str], file: IO[bytes]) -> httpx.Response:
    """Some TAXII servers refuse an Accept header that names anything beside their type."""
    likely, other = _ANYTHING, taxii.Collection.accept
    if taxii.looks_like_collection(source.home):
        likely, other = other, likely
    try:
        return await source.get(source.home, validators | {"Accept": likely}, file)
    except Refused as refusal:
        if refusal.status != 406:
            raise
    return await source.get(source.home, validators | {"Accept": other}, file)


async def _gather(
    source: Source, pages: Pages, page: Any, response: httpx.Response, settings: IntelSettings
) -> None:
    number, size = 1, 0
    try:
        while url := await asyncio.to_thread(pages.take, page, response):
            if number == _MAX_PAGES:
                raise Failed(f"The source has more than the limit of {_MAX_PAGES:,} pages.")
            number += 1
            body = Body(io.BytesIO(), settings)
            response = await source.get(url, {"Accept": pages.accept}, body.file)
            page = await asyncio.to_thread(body.document)
            # The limit on the download does not bound pages that came packed.
            if (size := size + body.unpacked) > settings.max_import_bytes:
                limit = settings.max_import_bytes
                raise Failed(f"The source holds more than the limit of {limit:,} bytes.")
    except Failed as error:
        error.args = (f"Page {number:,}: {error} Nothing was changed.",)
        raise
    except (UnicodeError, RecursionError):
        raise Failed(f"Page {number:,} cannot be read. Nothing was changed.") from None


def _write(pages: Pages, file: IO[bytes]) -> None:
    # Not `writelines`: a spooled file may move to disk only between calls.
    for chunk in pages.chunks():
        file.write(chunk)


def _validated(fetched: Fetched, response: httpx.Response) -> Fetched:
    fetched.etag = _validator(response.headers.get("etag"))
    fetched.last_modified = _validator(response.headers.get("last-modified"))
    return fetched


def _validator(text: str | None) -> str | None:
    return text if text and text.isascii() and text.isprintable() and len(text) < 1000 else None
