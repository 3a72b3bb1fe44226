"""Explains an address or a block: what blocks or spares it, and which agents enforce that."""

import msgspec

from vedette_fleet.enforcement.blocklist import cuts
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.blocklist.store import StoredBlock, UnblockRecord
from vedette_fleet.enforcement.spared.exemptions import exemptions
from vedette_fleet.enforcement.spared.store import never_blocked_in
from vedette_fleet.records.attacks import store as attacks
from vedette_fleet.records.intel import store as intel
from vedette_fleet.records.threats import store as threats
from vedette_fleet.records.versions.receipts import Obstacle, receipt
from vedette_fleet.records.versions.store import Change
from vedette_fleet.visibility import cleared_org
from vedette_runtime.db.queries import Queries
from vedette_runtime.web.call import Call
from vedette_schema.addresses import AddressStanding, Exemption, Unblocking
from vedette_schema.blocks import Block, BlockDetail, Receipt
from vedette_schema.ranges import RangeSet
from vedette_schema.wire import EPOCH, Timestamp, narrow

_CUT_FROM_LISTS = ("allowlist", "own", "known")
_CUT_BECAUSE = {
    "allowlist": "it is allowlisted",
    "own": "an agent has it or connects from it",
    "known": "somebody signed in from it",
    "protected": "it is protected, or in a special range",
}
_MOST_NAMED = 10


class _AddressFacts(msgspec.Struct):
    org_id: str
    address: str
    blocks: list[StoredBlock]
    cut_from: list[str]  # blocked ranges that hold the address, but are served without it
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
        of_fleet = [each.value for each in self.in_force if each.scope == "fleet"]
        if self.address in of_fleet:
            return Obstacle("notEnforcing", "It drops the address again, for a newer block.")
        if of_fleet:
            return Obstacle("notEnforcing", f"It still enforces the block of {of_fleet[0]}.")
        return None

    @property
    def warnings(self) -> list[str]:
        others = {each.value for each in self.in_force} - {self.address}
        around = sorted(each for each in others if self._lies_in(each))
        found = [
            f"It is blocked as a part of {each}. Unblock that range, or allowlist {self.address} "
            "to cut it out."
            for each in around
        ]
        if inside := sorted(others.difference(around)):
            found.append(f"Parts of it have blocks of their own: {_some(inside)}.")
        found += [f"It is cut out of the blocked range {each}." for each in self.cut_from]
        return found + self.listing_warnings

    def _lies_in(self, value: str) -> bool:
        return RangeSet.of([value]).covering(self.address) is not None

    @property
    def listing_warnings(self) -> list[str]:
        if not self.listed:
            return []
        causes = [
            f"as a part of {each}" if self._lies_in(each) else f"in its part {each}"
            for each in self.listings
            if each != self.address
        ]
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
    sources = [address]
    if "/" in address:
        sources += await attacks.attackers_within(db, org_id, [address])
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
        activity=await threats.activity(db, org_id, cleared_org(call.caller.credential), sources),
        unblocking=unblocking,
        warnings=facts.warnings,
    )


async def of_block(call: Call, block: StoredBlock) -> BlockDetail:
    db = call.db
    if block.status == "withheld":
        warnings = [f"It was not blocked. {block.outcome}"]
        return narrow(block, BlockDetail, receipt=None, warnings=warnings)
    if block.status == "active":
        warnings = [] if block.pieces is None else await _cut_out(db, block)
        if not block.agent_id and (near := await never_blocked_in(db, block.org_id, block.value)):
            warnings.append(
                f"Some hosts never block {', '.join(near)}, as an administrator's address or "
                "fleet's. The others now drop it, which may lock you out."
            )
        return narrow(
            block, BlockDetail, receipt=await _receipt_in_force(db, block), warnings=warnings
        )
    facts, at, reach = await _gather(call, block.org_id, block.value), block.version_at, None
    if at:
        # Intel's delisting comes in a later version than the end of the block.
        at = max(at, facts.unblocked.version_at) if facts.unblocked else at
        reach = await _receipt_of_end(db, facts, at)
    return narrow(block, BlockDetail, receipt=reach, warnings=facts.warnings)


async def _gather(call: Call, org_id: str, address: str) -> _AddressFacts:
    db, inside = call.db, cleared_org(call.caller.credential) == org_id
    # Read the unblocking first. Intel delists before it answers, so if this shows the answer,
    # the listings that are read next show the delisting too.
    unblocked = await blocks.unblocking(db, org_id, address)
    near, marked_org = await blocks.latest(db, org_id, address), org_id if inside else None
    cut_from = [each for each in near if _is_cut_out(address, each)]
    listings = await intel.listings_around(db, address, marked_org)
    if "/" in address:
        listings += await _listed_parts(call, org_id, address, marked_org)
    return _AddressFacts(
        org_id,
        address,
        [each for each in near if each not in cut_from],
        [each.value for each in cut_from],
        listings,
        (await exemptions(db, org_id, [address], call.now))[address],
        unblocked,
    )


def _is_cut_out(address: str, block: StoredBlock) -> bool:
    if block.status != "active" or block.pieces is None or block.value == address:
        return False
    return not RangeSet.of(block.pieces).overlaps(address)


async def _listed_parts(
    call: Call, org_id: str, value: str, marked_org: str | None
) -> list[intel.Listing]:
    parts = await intel.listings_within(call.db, value, marked_org)
    exempt = await exemptions(call.db, org_id, [each.value for each in parts], call.now)
    return [e for e in parts if not any(each.kind in _CUT_FROM_LISTS for each in exempt[e.value])]


async def _cut_out(db: Queries, block: StoredBlock) -> list[str]:
    found = (await cuts.within(db, block.org_id, [block.value]))[block.value]
    return [
        f"Cut out, because {because}: {_some(values)}."
        for kind, because in _CUT_BECAUSE.items()
        if (values := [each.value for each in found if each.kind == kind])
    ]


def _some(values: list[str]) -> str:
    more = len(values) - _MOST_NAMED
    return ", ".join(values[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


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
