"""Makes a new version for one organisation, and tells its agents to fetch it."""

from vedette_fleet.records.versions import store
from vedette_runtime.db.transaction import Transaction
from vedette_schema.events import Audience
from vedette_schema.fleet import BundleUpdated, MarkedBundleUpdated
from vedette_schema.versions import version
from vedette_schema.wire import Timestamp

_FETCHES_A_SECOND = 50
_LONGEST_SPREAD = 30


async def spread_seconds(tx: Transaction, org_id: str | None) -> float:
    """The time over which agents should spread their fetches. None counts every organisation's."""
    return min(await tx.total("agents", org_id) / _FETCHES_A_SECOND, _LONGEST_SPREAD)


async def announce(tx: Transaction, org_id: str, *, recut: bool) -> Timestamp:
    """Make and announce a version. `recut` forces a full update, for a change no delta can hold."""
    spread = await spread_seconds(tx, org_id)
    at = await store.new_org_version(tx, org_id, recut=recut)
    tx.emit(BundleUpdated(version(at), spread), Audience(org_id, agents=True))
    return at


async def announce_marked(tx: Transaction, org_id: str, *, recut: bool) -> Timestamp:
    """Like `announce`, but only for those who may see the organisation's marked entries."""
    spread = await spread_seconds(tx, org_id)
    at = await store.new_marked_version(tx, org_id, recut=recut)
    tx.emit(MarkedBundleUpdated(version(at), spread), Audience(org_id, agents=True))
    return at
