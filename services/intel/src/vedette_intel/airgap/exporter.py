"""Makes a bundle. It takes one transaction, so a failed export uses up no bundle number."""

from datetime import timedelta

from vedette_intel.airgap import store
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid, TooLarge
from vedette_runtime.ids import new_id
from vedette_schema.airgap import BundleHead, NewBundle
from vedette_schema.markings import rank

# In the order that the import needs: a campaign can be described only after its members exist.
_PAGE_SIZES = {"indicator": 5000, "campaign": 500, "rule": 20}
_HEAD_BYTES = 600  # more than the signature and the head take


async def export(
    tx: Transaction, wanted: NewBundle, org_id: str, limit: int
) -> tuple[BundleHead, list[bytes]]:
    since, ceiling = wanted.since, rank(wanted.max_tlp)
    await tx.lock("airgap export")
    base = await store.exported(tx, since) if since else None
    if since and base is None:
        raise Invalid(f"since: no bundle {since} was exported here")
    last = await store.exported(tx)
    number = last.head.number + 1 if last else 1
    earliest = last.head.created_at + timedelta(milliseconds=1) if last else tx.now
    await store.note_changes(tx, number)
    counts = await store.count_entries(tx, since or 0)
    # Marked entries are always exported in full and left out of the change tracking, so that a
    # later bundle cannot reveal one as a change or a removal.
    marked = await store.marked_pages(tx, org_id, ceiling, limit) if ceiling else []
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
        marked=sum(page.entries for page in marked),
    )
    await store.add_export(tx, head, org_id)
    return head, await _pages(tx, since or 0, [page.lines for page in marked], limit)


async def _pages(tx: Transaction, since: int, marked: list[bytes], limit: int) -> list[bytes]:
    pages, size = [], _HEAD_BYTES + sum(map(len, marked))
    _check_size(size, limit)
    for kind, at_once in _PAGE_SIZES.items():
        after = ""
        while page := await store.page(tx, kind, since, after, at_once):
            pages.append(page.lines)
            size, after = size + len(page.lines), page.last_key
            _check_size(size, limit)
    return pages + marked


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The bundle would be larger than the limit of {limit} bytes. "
            "Raise VEDETTE_MAX_AIRGAP_BYTES on both sides."
        )
