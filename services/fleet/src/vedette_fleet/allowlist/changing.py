"""Changes to an allowlist. Each brings the organisation's agents a full update at once."""

from vedette_fleet.allowlist import store
from vedette_fleet.allowlist.rules import Allowlist
from vedette_fleet.blocks import blocking
from vedette_fleet.blocks import store as blocks
from vedette_fleet.updates import store as updates
from vedette_runtime.bundles import version
from vedette_runtime.db.transaction import Transaction
from vedette_schema.blocks import Allowed
from vedette_schema.events import Audience
from vedette_schema.fleet import BundleUpdated
from vedette_schema.wire import Timestamp, narrow


async def add(tx: Transaction, entry: Allowed) -> store.Stored:
    await blocks.lock(tx, entry.org_id)
    covered = Allowlist([entry])
    lifted = [
        each for each in await blocks.active(tx, entry.org_id) if covered.covers("ip", each.value)
    ]
    outcome = f"Allowlisted by {entry.created_by}: {entry.reason}"
    await blocking.end(tx, entry.org_id, lifted, "lifted", outcome)
    at = await _announce(tx, entry.org_id)
    return await store.save(tx, narrow(entry, store.Stored, version_at=at))


async def remove(tx: Transaction, entry: Allowed) -> None:
    await blocks.lock(tx, entry.org_id)
    await store.delete(tx, entry.id)
    await _announce(tx, entry.org_id)


async def expire(tx: Transaction) -> bool:
    if org_id := await store.an_org_with_expired(tx):
        await blocks.lock(tx, org_id)
        await store.delete_expired(tx, org_id)
        await _announce(tx, org_id)
    return org_id is not None


async def _announce(tx: Transaction, org_id: str) -> Timestamp:
    at = await updates.new_org_version(tx, org_id, recut=True)
    tx.emit(BundleUpdated(version(at)), Audience(org_id, agents=True))
    return at
