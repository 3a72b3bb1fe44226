"""Gets the whole of a source as one file, or fails."""

import asyncio
import io
from typing import IO, Any

import httpx
import msgspec

from vedette_intel.intake.subscriptions import change_feed, contents, taxii
from vedette_intel.intake.subscriptions.body import Body
from vedette_intel.intake.subscriptions.download import Failed, Refused, Source
from vedette_intel.intake.subscriptions.pages import Pages
from vedette_intel.settings import IntelSettings

_MAX_PAGES = 10_000
_ANYTHING = "*/*"


class Fetched(msgspec.Struct, kw_only=True):
    """What a fetch found. A paged source gets no ETag or date: one page's do not cover the rest."""

    pages: type[Pages] | None = None
    is_error_notice: bool = False
    etag: str | None = None
    last_modified: str | None = None


async def fetch(
    source: Source, body: Body, validators: dict[str, str], settings: IntelSettings
) -> Fetched | None:
    """Fill `body`. None means that the source has not changed."""
    try:
        response = await _first(source, validators, body.file)
    except Refused as refusal:
        if refusal.status == 304 and validators:
            return None
        raise
    document = await asyncio.to_thread(body.document)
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
        return Fetched(
            is_error_notice=contents.is_error_notice(document),
            etag=_validator(response.headers.get("etag")),
            last_modified=_validator(response.headers.get("last-modified")),
        )
    await _gather(source, pages, document, response, settings)
    body.file.seek(0)
    body.file.truncate()
    await asyncio.to_thread(_write, pages, body.file)
    return Fetched(pages=type(pages))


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


def _validator(text: str | None) -> str | None:
    return text if text and text.isascii() and text.isprintable() and len(text) < 1000 else None
