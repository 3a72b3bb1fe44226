"""Ends an organisation's blocks of an address, and withdraws its agents' reports from intel."""

import asyncio

from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.records.attacks import store as attacks
from vedette_fleet.records.intel.link import IntelLink
from vedette_fleet.records.versions import store as versions
from vedette_runtime.web.call import Call
from vedette_schema.blocks import AddressUnblocked
from vedette_schema.events import Audience, WithdrawalRequested

_POLL_SECONDS = 0.05
_POLLS = 100


async def unblock(call: Call, org_id: str, address: str, intel: IntelLink) -> None:
    """Unblock, then wait briefly for intel's answer, which tells whether others still list it."""
    by = call.caller.credential.name
    async with call.db.transaction() as tx:
        await blocks.lock(tx, org_id)
        in_force = await blocks.active(tx, org_id, values=[address])
        await block_lifecycle.end(tx, org_id, in_force, "lifted", f"By {by}")
        at = await versions.new_org_version(tx, org_id, recut=False)
        await blocks.save_unblocking(tx, org_id, address, by, at)
        await attacks.forget(tx, org_id, [address])
        tx.emit(WithdrawalRequested(org_id, address, at))
        tx.emit(AddressUnblocked(address), Audience(org_id, agents=True))
        call.audit(tx, "delete", "blocks", address, org_id)
    for _ in range(_POLLS):
        done = await blocks.unblocking(call.db, org_id, address)
        if not intel.is_current or (done and done.evidence is not None):
            return
        await asyncio.sleep(_POLL_SECONDS)
