"""Ends an organisation's blocks of an address, and withdraws its agents' reports from intel."""

import asyncio
from ipaddress import ip_network

from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.records.attacks import store as attacks
from vedette_fleet.records.intel.link import IntelLink
from vedette_fleet.records.versions import store as versions
from vedette_runtime.web.call import Call
from vedette_schema.blocks import AddressUnblocked, Block
from vedette_schema.events import Audience, WithdrawalRequested
from vedette_schema.ranges import RangeSet

_POLL_SECONDS = 0.05
_POLLS = 100
_SUBSCRIBER_PREFIX = 64


async def unblock(call: Call, org_id: str, value: str, intel: IntelLink) -> None:
    """Unblock, then wait briefly for intel's answer, which tells whether others still list it."""
    by = call.caller.credential.name
    async with call.db.transaction() as tx:
        await blocks.lock(tx, org_id)
        near = await blocks.active(tx, org_id, overlapping=[value])
        ending = [each for each in near if _ends(each, value)]
        await block_lifecycle.end(tx, org_id, ending, "lifted", f"By {by}")
        others = {each.value for each in ending}
        if _is_one_subscriber(value):
            others.update(await attacks.attackers_within(tx, org_id, [value]))
        # Intel answers in order, so its answer for the last means that it has dealt with all.
        values = [*sorted(others - {value}), value]
        at = await versions.new_org_version(tx, org_id, recut=False)
        await blocks.save_unblockings(tx, org_id, values, by, at)
        await attacks.forget(tx, org_id, values)
        for each in values:
            tx.emit(WithdrawalRequested(org_id, each, at))
        tx.emit(AddressUnblocked(value), Audience(org_id, agents=True))
        call.audit(tx, "delete", "blocks", value, org_id)
    for _ in range(_POLLS):
        done = await blocks.unblocking(call.db, org_id, value)
        if not intel.is_current or (done and done.evidence is not None):
            return
        await asyncio.sleep(_POLL_SECONDS)


def _ends(block: Block, value: str) -> bool:
    """Whether unblocking `value` ends a block that overlaps it.

    A person's wider range stays, and so do the attackers in a range that many people share.
    """
    if block.value == value:
        return True
    if RangeSet.of([block.value]).covering(value):
        return block.agent_id is not None
    return _is_one_subscriber(value)


def _is_one_subscriber(value: str) -> bool:
    return "/" in value and ip_network(value).prefixlen >= _SUBSCRIBER_PREFIX
