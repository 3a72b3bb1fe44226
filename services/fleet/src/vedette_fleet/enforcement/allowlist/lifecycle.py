"""Changes to an allowlist. One made on fleet gives the organisation's agents a full update.

Each function makes its version before it writes an entry. Taking the locks in that one order
prevents deadlocks.
"""

from collections.abc import Iterable

from vedette_fleet.enforcement.allowlist import store
from vedette_fleet.enforcement.blocklist import cuts
from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.records.versions.announcements import announce
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import LimitReached
from vedette_schema.blocks import Allowed
from vedette_schema.events import AllowlistChanged
from vedette_schema.intel import Override
from vedette_schema.wire import narrow


async def add(tx: Transaction, entry: Allowed, most: int) -> store.StoredEntry:
    await blocks.lock(tx, entry.org_id)
    if await store.is_past_limit(tx, entry, most):
        raise LimitReached(most, "allowlist entries", "End one, or allow a range.")
    await _lift_covered(tx, entry)
    at = await announce(tx, entry.org_id, recut=True)
    stored = await store.save(tx, narrow(entry, store.StoredEntry, version_at=at, pending=False))
    await _review_ranges(tx, entry.org_id, [entry])
    return stored


async def remove(tx: Transaction, entry: Allowed) -> None:
    await blocks.lock(tx, entry.org_id)
    await announce(tx, entry.org_id, recut=True)
    await store.delete(tx, entry.id)
    await _review_ranges(tx, entry.org_id, [entry])


async def expire(tx: Transaction) -> bool:
    if org_id := await store.an_org_with_expired(tx):
        await blocks.lock(tx, org_id)
        await announce(tx, org_id, recut=True)
        await store.delete_expired(tx, org_id)
        await cuts.review(tx, org_id)
    return org_id is not None


async def follow(tx: Transaction, change: AllowlistChanged) -> None:
    """Copy allowlist changes from intel. They take effect at once, but lift no blocks yet.

    Lifting needs the lock on the organisation's blocks, which must be taken before a version is
    made, and this transaction may have made one. So `lift_pending` does it afterwards.
    """
    orgs = sorted({each.org_id for each in change.entries + change.ended})
    versions = {org_id: await announce(tx, org_id, recut=False) for org_id in orgs}
    for entry in change.entries:
        at = versions[entry.org_id]
        copy = narrow(entry, store.StoredEntry, source="intel", version_at=at, pending=True)
        await store.save(tx, copy)
    for entry in change.ended:
        await store.delete_intels(tx, entry.org_id, entry.value)
    for org_id in orgs:
        own = [each for each in change.entries + change.ended if each.org_id == org_id]
        await _review_ranges(tx, org_id, own)


async def forget_intels(tx: Transaction) -> None:
    """Delete every entry that came from intel. The caller has made a version."""
    await store.delete_intels(tx)
    for org_id in await blocks.orgs_with_cut_ranges(tx):
        await cuts.review(tx, org_id)


async def lift_pending(tx: Transaction) -> bool:
    """Lift the blocks covered by one entry from intel, and return whether one was waiting."""
    if entry := await store.a_pending_entry(tx):
        await _lift_covered(tx, entry)
        await store.settle(tx, entry.id)
    return entry is not None


async def _review_ranges(
    tx: Transaction, org_id: str, changed: Iterable[Allowed | Override]
) -> None:
    await cuts.review(tx, org_id, [each.value for each in changed if each.type == "ip"])


async def _lift_covered(tx: Transaction, entry: Allowed) -> None:
    await blocks.lock(tx, entry.org_id)
    if entry.type == "ip":
        covered = await blocks.active(tx, entry.org_id, within=[entry.value])
        outcome = f"Allowlisted by {entry.created_by}: {entry.reason}"
        await block_lifecycle.end(tx, entry.org_id, covered, "lifted", outcome)
