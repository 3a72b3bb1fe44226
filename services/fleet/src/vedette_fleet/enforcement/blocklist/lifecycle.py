"""Making and ending blocks. The caller holds `store.lock`."""

from datetime import timedelta

from vedette_fleet.enforcement.blocklist import cuts, store
from vedette_fleet.enforcement.blocklist.store import StoredBlock
from vedette_fleet.records.versions import store as versions
from vedette_fleet.records.versions.announcements import announce
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.ids import new_id
from vedette_schema.blocks import Block, BlockCreated, BlockLifted, BlockStatus
from vedette_schema.events import Audience
from vedette_schema.wire import Timestamp


def draft(
    org_id: str, value: str, reason: str, by: str, now: Timestamp, duration: timedelta | None
) -> StoredBlock:
    return StoredBlock(
        id=new_id("block"),
        org_id=org_id,
        value=value,
        status="active",
        reason=reason,
        outcome=None,
        agent_id=None,
        created_by=by,
        created_at=now,
        expires_at=now + duration if duration else None,
    )


def withhold(block: StoredBlock, why: str) -> None:
    block.status, block.outcome = "withheld", why
    block.expires_at, block.ended_at = None, block.created_at


async def record(tx: Transaction, org_id: str, blocks: list[StoredBlock]) -> None:
    if made := [each for each in blocks if each.status == "active"]:
        at = await versions.new_org_version(tx, org_id, recut=False)
        pieces = await cuts.pieces(tx, org_id, [each.value for each in made if "/" in each.value])
        for block in made:
            block.version_at, block.pieces = at, pieces.get(block.value)
            tx.emit(
                BlockCreated(block.id, block.value, block.expires_at), Audience(org_id, agents=True)
            )
    if blocks:
        await store.insert(tx, blocks)


async def lengthen(
    tx: Transaction, org_id: str, blocks: list[Block], duration: timedelta | None
) -> None:
    """Make these blocks last for `duration`, and tell the agents, which keep each expiry."""
    at = await announce(tx, org_id, recut=False)
    await store.lengthen(tx, [each.id for each in blocks], duration, at)


async def end(
    tx: Transaction, org_id: str, blocks: list[Block], status: BlockStatus, outcome: str | None
) -> None:
    of_fleet = [each for each in blocks if each.scope == "fleet"]
    at = None
    # A host expires its own blocks itself, so their expiry needs no new version.
    if of_fleet or (blocks and status != "expired"):
        at = await versions.new_org_version(tx, org_id, recut=False)
    if blocks:
        await store.end(tx, [each.id for each in blocks], status, outcome, at)
    for block in of_fleet:
        tx.emit(BlockLifted(block.id, block.value), Audience(org_id, agents=True))


async def expire(tx: Transaction) -> bool:
    if org_id := await store.an_org_with_expired(tx):
        await store.lock(tx, org_id)
        await end(tx, org_id, await store.active(tx, org_id, expired_by=tx.now), "expired", None)
    return org_id is not None
