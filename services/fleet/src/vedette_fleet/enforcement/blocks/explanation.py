"""Explains an address or a block: what blocks or spares it, and which agents enforce that."""

import msgspec

from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.blocklist.store import StoredBlock, UnblockRecord
from vedette_fleet.enforcement.spared.exemptions import exemptions
from vedette_fleet.records.intel import store as intel
from vedette_fleet.records.threats import store as threats
from vedette_fleet.records.versions.receipts import Obstacle, receipt
from vedette_fleet.records.versions.store import Change
from vedette_fleet.visibility import cleared_org
from vedette_runtime.db.queries import Queries
from vedette_runtime.web.call import Call
from vedette_schema.addresses import AddressStanding, Exemption, Unblocking
from vedette_schema.blocks import Block, BlockDetail, Receipt
from vedette_schema.wire import EPOCH, Timestamp, narrow

_CUT_FROM_LISTS = ("allowlist", "own", "known")


class _AddressFacts(msgspec.Struct):
    org_id: str
    address: str
    blocks: list[StoredBlock]
    entries: list[intel.Listing]
    exemptions: list[Exemption]
    unblocked: UnblockRecord | None

    @property
    def in_force(self) -> list[StoredBlock]:
        return [each for each in self.blocks if each.status == "active"]

    @property
    def listings(self) -> list[str]:
        return [each.value for each in self.entries]

    @property
    def listed(self) -> bool:
        """Whether intel's lists bring the address to the organisation's agents."""
        return bool(self.listings) and not any(e.kind in _CUT_FROM_LISTS for e in self.exemptions)

    @property
    def marked(self) -> list[str]:
        return [each.value for each in self.entries if each.marked]

    @property
    def withdrawing(self) -> bool:
        return self.unblocked is not None and self.unblocked.evidence is None

    @property
    def obstacle(self) -> Obstacle | None:
        """Why agents still drop the address although its block has ended, if they do."""
        if self.listed and self.withdrawing and self.listings == [self.address] and not self.marked:
            return Obstacle("waiting", "Intel has yet to withdraw the agents' evidence.")
        if self.listed:
            return Obstacle("notEnforcing", "It still drops the address, which intel lists.")
        if any(each.scope == "fleet" for each in self.in_force):
            return Obstacle("notEnforcing", "It drops the address again, for a newer block.")
        return None

    @property
    def listing_warnings(self) -> list[str]:
        if not self.listed:
            return []
        causes = [f"as a part of {each}" for each in self.listings if each != self.address]
        if self.address in self.listings:
            causes.insert(0, self._evidence_left())
        return [
            f"Intel lists it{' too' * bool(self.blocks)}, {' and '.join(causes)}, so agents block "
            "it unless it is allowlisted."
        ]

    def _evidence_left(self) -> str:
        if self.address in self.marked:
            return "on your organisation's restricted evidence"
        if self.withdrawing:
            return "at least until it has withdrawn your agents' evidence"
        if self.unblocked and self.unblocked.sources:
            return f"on the word of {', '.join(self.unblocked.sources)}"
        return "on its evidence or by a pin"


async def of_address(call: Call, org_id: str, address: str) -> AddressStanding:
    db, facts, unblocking = call.db, await _gather(call, org_id, address), None
    if done := facts.unblocked:
        reach = await _receipt_of_end(db, facts, done.version_at)
        unblocking = Unblocking(done.at, done.created_by, done.evidence, reach)
    since = [each.version_at for each in facts.in_force if each.version_at]
    since += [each.listing_at for each in facts.entries if facts.listed]
    everywhere = Change(org_id, min(since), address, blocking=True) if since else None
    return AddressStanding(
        org_id=org_id,
        value=address,
        blocked=facts.listed or bool(facts.in_force),
        listed=facts.listed,
        listings=facts.listings,
        marked_listings=facts.marked,
        blocks=[narrow(each, Block) for each in facts.blocks],
        receipt=await receipt(db, everywhere) if everywhere else None,
        exemptions=facts.exemptions,
        activity=await threats.activity(db, org_id, cleared_org(call.caller.credential), address),
        unblocking=unblocking,
        warnings=facts.listing_warnings,
    )


async def of_block(call: Call, block: StoredBlock) -> BlockDetail:
    db = call.db
    if block.status == "withheld":
        warnings = [f"It was not blocked. {block.outcome}"]
        return narrow(block, BlockDetail, receipt=None, warnings=warnings)
    if block.status == "active":
        return narrow(block, BlockDetail, receipt=await _receipt_in_force(db, block), warnings=[])
    facts, at, reach = await _gather(call, block.org_id, block.value), block.version_at, None
    if at:
        # Intel's delisting comes in a later version than the end of the block.
        at = max(at, facts.unblocked.version_at) if facts.unblocked else at
        reach = await _receipt_of_end(db, facts, at)
    return narrow(block, BlockDetail, receipt=reach, warnings=facts.listing_warnings)


async def _gather(call: Call, org_id: str, address: str) -> _AddressFacts:
    db, inside = call.db, cleared_org(call.caller.credential) == org_id
    # Read the unblocking first. Intel delists before it answers, so if this shows the answer,
    # the listings that are read next show the delisting too.
    unblocked = await blocks.unblocking(db, org_id, address)
    return _AddressFacts(
        org_id,
        address,
        await blocks.latest(db, org_id, address),
        await intel.listings_around(db, address, org_id if inside else None),
        (await exemptions(db, org_id, [address], call.now))[address],
        unblocked,
    )


async def _receipt_in_force(db: Queries, block: StoredBlock) -> Receipt:
    agent_id = block.agent_id if block.scope == "host" else None
    at = block.version_at or EPOCH
    return await receipt(
        db, Change(block.org_id, at, block.value, blocking=True, agent_id=agent_id)
    )


async def _receipt_of_end(db: Queries, facts: _AddressFacts, at: Timestamp) -> Receipt:
    holders = frozenset(e.agent_id for e in facts.in_force if e.scope == "host" and e.agent_id)
    return await receipt(
        db, Change(facts.org_id, at, facts.address, holders=holders), facts.obstacle
    )
