"""Blocks that a person asks for."""

from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.spared.exemptions import exemptions
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Conflict, LimitReached

# The exemptions that stop even a person. `never_block` and `known` only restrain rules.
_BINDING = ("allowlist", "protected", "own")


async def add(tx: Transaction, block: blocks.StoredBlock, most: int) -> None:
    """Store a drafted block. If all of it must not be blocked, it is changed to `withheld`."""
    org_id, address = block.org_id, block.value
    await blocks.lock(tx, org_id)
    if await blocks.active(tx, org_id, scope="fleet", values=[address]):
        raise Conflict("value: is blocked already. Lift that block to set another duration.")
    if await blocks.count_manual(tx, org_id) >= most:
        raise LimitReached(most, "manual blocks", "Lift one.")
    exempt = (await exemptions(tx, org_id, [address], tx.now))[address]
    if exempt and exempt[0].kind in _BINDING:
        block_lifecycle.withhold(block, exempt[0].reason)
    await block_lifecycle.record(tx, org_id, [block])
