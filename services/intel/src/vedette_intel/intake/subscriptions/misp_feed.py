"""Follows a MISP feed: a manifest, and beside it a file for each event.

Events are copied to the database as they arrive. So only changed ones are downloaded, and a fetch
that fails halfway is carried on by the next.
"""

import asyncio
import hashlib
import io
import json
import re
import zlib
from typing import IO, Any

import httpx
import msgspec

from vedette_intel.intake.imports.readers import misp
from vedette_intel.intake.subscriptions.body import Body
from vedette_intel.intake.subscriptions.download import Failed, Refused, Source
from vedette_intel.intake.subscriptions.event_store import EventCopies
from vedette_intel.intake.subscriptions.pages import line
from vedette_intel.settings import IntelSettings
from vedette_schema.wire import Object

NAME = "a MISP feed"
_MANIFEST = "/manifest.json"
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_MAX_EVENTS = 100_000
_READ_AT_ONCE = 20
# Object stores answer 403 for a file that is not there.
_ABSENT = (403, 404, 410)
_OUTDATED = ""  # the version of a copy that is older than the manifest says


class Gathered(msgspec.Struct):
    uuids: list[str]
    unreadable: int = 0
    outdated: int = 0


class _Event(msgspec.Struct):
    timestamp: int
    packed: bytes


def is_manifest(document: Any, url: httpx.URL) -> bool:
    if not isinstance(document, dict) or not any(map(_UUID.fullmatch, document)):
        return False
    return url.path.endswith(_MANIFEST) or all(
        isinstance(each, dict) and "Orgc" in each for each in document.values()
    )


async def gather(
    source: Source,
    manifest: Object,
    found_at: httpx.URL,
    copies: EventCopies,
    settings: IntelSettings,
) -> Gathered:
    """Bring the copies up to date. An event that cannot be read keeps its earlier copy."""
    if len(manifest) > _MAX_EVENTS:
        raise Failed(f"The manifest has more than the limit of {_MAX_EVENTS:,} events.")
    # A redirect may lead to a signed address that is good for the manifest alone.
    base = source.home if source.home.path.endswith(_MANIFEST) else found_at
    versions, held = await asyncio.to_thread(_versions, manifest), await copies.versions()
    gathered = Gathered(sorted(versions), unreadable=len(manifest) - len(versions))
    # An applied copy stays: this manifest may be refused, and the event be unreadable next time.
    await copies.drop_unapplied(but=gathered.uuids)
    changed = [uuid for uuid, version in versions.items() if held.get(uuid) != version]
    for number, uuid in enumerate(changed, 1):
        url = base.join(f"{uuid}.json").copy_with(query=base.query or None)
        try:
            event = await _download(source, url, uuid, settings)
        except Failed as error:
            error.args = (f"Event {number:,} of {len(changed):,}: {error} Nothing was changed.",)
            raise
        if event is None:
            gathered.unreadable += 1
            continue
        # A cache may go on serving an event after the manifest has moved on.
        is_outdated = event.timestamp < _timestamp(manifest[uuid])
        gathered.outdated += is_outdated
        if not await copies.save(uuid, _OUTDATED if is_outdated else versions[uuid], event.packed):
            raise Failed("It was deleted.")
    if gathered.unreadable and (await copies.versions()).keys().isdisjoint(versions):
        raise Failed("No event of the manifest can be read. Nothing was changed.")
    return gathered


async def write(copies: EventCopies, uuids: list[str], file: IO[bytes], limit: int) -> None:
    """The events as JSON Lines."""
    # A marking in a file's first line may be taken as a banner, which would cover every event.
    file.write(b"[]\n")
    for start in range(0, len(uuids), _READ_AT_ONCE):
        packed = await copies.read(uuids[start : start + _READ_AT_ONCE])
        await asyncio.to_thread(_unpack, packed, file, limit)


def _unpack(packed: list[bytes], file: IO[bytes], limit: int) -> None:
    for each in packed:
        file.write(zlib.decompress(each))
        if file.tell() > limit:
            raise Failed(f"The source holds more than the limit of {limit:,} bytes.")


def _versions(manifest: Object) -> dict[str, str]:
    """A digest of each entry, since tags can change while the timestamp stays."""
    return {
        uuid: hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:32]
        for uuid, entry in manifest.items()
        if _UUID.fullmatch(uuid)  # it becomes part of an address
    }


async def _download(
    source: Source, url: httpx.URL, uuid: str, settings: IntelSettings
) -> _Event | None:
    body = Body(io.BytesIO(), settings)
    try:
        await source.get(url, {"Accept": "*/*"}, body.file)
    except Refused as refusal:
        if refusal.status in _ABSENT:
            return None
        raise
    return await asyncio.to_thread(_read, body, uuid)


def _read(body: Body, uuid: str) -> _Event | None:
    document = body.document()
    events = misp.events([document]) if isinstance(document, dict) else []
    if len(events) != 1 or str(events[0].get("uuid", uuid)).lower() != uuid.lower():
        return None
    # Attachments are most of some feeds, and may be malware.
    for holder in (events[0], *_parts(events[0], "Object")):
        for attribute in _parts(holder, "Attribute"):
            attribute.pop("data", None)
    return _Event(_timestamp(events[0]), zlib.compress(line(document)))


def _parts(holder: Object, name: str) -> list[Object]:
    parts = holder.get(name)
    return [each for each in parts if isinstance(each, dict)] if isinstance(parts, list) else []


def _timestamp(event: Any) -> int:
    text = str(event.get("timestamp")) if isinstance(event, dict) else ""
    return int(text) if re.fullmatch(r"[0-9]{1,12}", text) else 0
