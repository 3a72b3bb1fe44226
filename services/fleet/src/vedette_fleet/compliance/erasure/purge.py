"""Erases an organisation in short transactions. If it is cut off, a repeat does the rest."""

from collections import Counter

from vedette_fleet.compliance.erasure import store
from vedette_fleet.enforcement.blocklist import store as blocks
from vedette_fleet.enforcement.policies import store as policies
from vedette_fleet.records.versions import store as versions
from vedette_fleet.telemetry.agents import enrolment
from vedette_fleet.telemetry.exposures import store as exposures
from vedette_fleet.telemetry.installers import store as installers
from vedette_fleet.telemetry.threats import summary
from vedette_runtime.access import store as access
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_schema.events import OrganisationErased

_REPORTED = ("agents", "threats", "sign_ins", "blocks", "policies")


async def erase(call: Call, org_id: str) -> str:
    """Erase the organisation's data, and return a summary of how much was deleted."""
    async with call.db.transaction() as tx:
        # Agents, and the tokens that could add more, go first, so that no more events arrive.
        await access.delete_credentials(tx, await installers.ids(tx, org_id))
        agents = await store.agent_ids(tx, org_id)
        await enrolment.remove(tx, agents, final=True)
        call.audit(tx, "delete", "orgs", f"{org_id}: all its data on fleet", org_id)
        tx.emit(OrganisationErased(org_id))
    async with call.db.transaction() as tx:
        # This has its own transaction to avoid a deadlock: the job that publishes these rows locks
        # one of them first and the blocks second.
        await store.delete_spared(tx, org_id)
    erased = Counter(agents=len(agents))
    for table in store.EVENT_TABLES:
        while count := await _erase_some_events(call, table, org_id):
            erased[table] += count
    async with call.db.transaction() as tx:
        await summary.forget_counts(tx, org_id)
        await exposures.lock(tx)
        await store.delete_receipts_and_exposures(tx, org_id)
    async with call.db.transaction() as tx:
        erased["policies"] = await policies.erase(tx, org_id)
    async with call.db.transaction() as tx:
        erased["blocks"] = await _erase_the_rest(tx, org_id)
    return ", ".join(f"{name.replace('_', '-')} {erased[name]}" for name in _REPORTED)


async def _erase_some_events(call: Call, table: store.EventTable, org_id: str) -> int:
    async with call.db.transaction() as tx:
        await summary.forget_counts(tx, org_id)
        await exposures.lock(tx)
        return await store.delete_some_events(tx, table, org_id)


async def _erase_the_rest(tx: Transaction, org_id: str) -> int:
    await blocks.lock(tx, org_id)
    if (await versions.bundle_for(tx, org_id, inside=True)).org_id:
        # Force a full update, as the rows that a delta would be made from are about to be deleted.
        await versions.new_org_version(tx, org_id, recut=True)
    return await store.delete_the_rest(tx, org_id)
