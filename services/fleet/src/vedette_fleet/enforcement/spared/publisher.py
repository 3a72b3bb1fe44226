"""Publishes changes of spared addresses to the agents.

It is a periodic job, so that a burst of enrolments or sign-ins makes one version, not one each.
"""

from vedette_fleet.enforcement.blocklist import cuts
from vedette_fleet.enforcement.blocklist import lifecycle as block_lifecycle
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.spared import store
from vedette_fleet.records.attacks import store as attacks
from vedette_fleet.records.marked import store as marked
from vedette_fleet.records.versions import store as versions
from vedette_fleet.records.versions.announcements import announce
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import WithdrawalRequested
from vedette_schema.ip import is_public


async def publish(tx: Transaction) -> bool:
    await store.end_lapsed(tx)
    if (org_id := await store.an_org_with_unpublished(tx)) is None:
        return False
    await blocks.lock(tx, org_id)
    # Making the version takes a lock that also keeps intel's listings still until the commit, so
    # the holes are reviewed against lists that cannot change.
    at = await versions.new_org_version(tx, org_id, recut=False)
    changes = await store.publish(tx, org_id, at)
    addresses = {each.value for each in changes if each.kind != "never_block"}
    recut = await store.review_holes(tx, org_id, addresses)
    if addresses and await marked.covers_any(tx, org_id, list(addresses)):
        await versions.new_marked_version(tx, org_id, recut=True)
    if ours := list({each.value for each in changes if each.kind != "known" and not each.ended}):
        await _undo_within(tx, org_id, ours)
    await cuts.review(tx, org_id, list(addresses))
    await announce(tx, org_id, recut=recut)
    return True


async def _undo_within(tx: Transaction, org_id: str, ours: list[str]) -> None:
    """Lift rules' blocks and withdraw reports of addresses that a host now has or never blocks."""
    by_rule = [
        each
        for each in await blocks.active(tx, org_id, scope="fleet", overlapping=ours)
        if each.agent_id
    ]
    outcome = "One of the organisation's hosts has the address, or is set never to block it."
    await block_lifecycle.end(tx, org_id, by_rule, "lifted", outcome)
    reported = await attacks.attackers_within(tx, org_id, ours)
    await attacks.forget(tx, org_id, reported)
    for address in filter(is_public, reported):
        tx.emit(WithdrawalRequested(org_id, address, tx.now))
