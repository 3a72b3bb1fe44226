"""Makes a bundle. It takes one transaction, so a failed export uses up no bundle number."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import timedelta
from typing import IO

from vedette_intel.airgap import store
from vedette_intel.intake.imports.spool import require_room
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, TooLarge
from vedette_runtime.ids import new_id
from vedette_schema.airgap import BundleHead, NewBundle
from vedette_schema.markings import rank

# In the order that the import needs: a campaign can be described only after its members exist.
_PAGE_SIZES = {"indicator": 2000, "campaign": 500, "rule": 20}
_HEAD_BYTES = 600  # more than the signature and the head take


async def export(
    tx: Transaction, wanted: NewBundle, org_id: str, file: IO[bytes], limit: int
) -> BundleHead:
    """Write the entries to `file`, and return the head that goes before them."""
    since, ceiling = wanted.since, rank(wanted.max_tlp)
    await tx.lock("airgap export")
    base = await store.exported(tx, since) if since else None
    if since and base is None:
        raise Invalid(f"since: no bundle {since} was exported here")
    last = await store.exported(tx)
    number = last.head.number + 1 if last else 1
    earliest = last.head.created_at + timedelta(milliseconds=1) if last else tx.now
    await store.prepare_for_whole_tables(tx)
    await store.note_changes(tx, number)
    counts = await store.count_entries(tx, since or 0)
    for kind, at_once in _PAGE_SIZES.items():
        await _write(store.lines(tx, kind, since or 0, at_once), file, limit)
    # Marked entries are always exported in full and left out of the change tracking, so that a
    # later bundle cannot reveal one as a change or a removal.
    marked = 0
    if ceiling:
        pages = store.marked_lines(tx, org_id, ceiling, _PAGE_SIZES["indicator"])
        marked = await _write(pages, file, limit)
    head = BundleHead(
        id=new_id("bundle"),
        number=number,
        created_at=max(tx.now, earliest),
        since=since,
        since_id=base.head.id if base else None,
        indicators=counts.get("indicator", 0),
        campaigns=counts.get("campaign", 0),
        rules=counts.get("rule", 0),
        removals=counts.get("removal", 0),
        max_tlp=wanted.max_tlp,
        marked=marked,
    )
    await store.add_export(tx, head, org_id)
    return head


async def _write(pages: AsyncGenerator[list[str]], file: IO[bytes], limit: int) -> int:
    """Returns the number of lines."""
    count = 0
    async with aclosing(pages):
        async for lines in pages:
            await asyncio.to_thread(file.write, "\n".join([*lines, ""]).encode())
            count += len(lines)
            _check_size(file, limit)
            require_room(file.tell())
    return count


def _check_size(file: IO[bytes], limit: int) -> None:
    if _HEAD_BYTES + file.tell() > limit:
        raise TooLarge(
            f"The bundle would be larger than the limit of {limit} bytes. "
            "Raise VEDETTE_MAX_AIRGAP_BYTES on both sides."
        )
