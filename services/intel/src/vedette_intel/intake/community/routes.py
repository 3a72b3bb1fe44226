from litestar import Router, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_intel.settings import IntelSettings
from vedette_runtime.access import store as access
from vedette_runtime.access import tokens
from vedette_runtime.audit import store as audit
from vedette_runtime.errors import Forbidden
from vedette_runtime.ids import new_id
from vedette_runtime.limits.addresses import client_network
from vedette_runtime.limits.meter import DAY, Allowance
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.intel import CommunityKey, NewCommunityKey
from vedette_schema.wire import Success


@post("/api/community/keys", guards=[requires("anyone")], opt={"rate": "write"})
async def create_community_key(
    call: NamedDependency[Call],
    data: JSONBody[NewCommunityKey],
    settings: NamedDependency[IntelSettings],
) -> Success[CommunityKey]:
    """Get a reporter key of the lowest trust, with no account."""
    if settings.community != "open":
        raise Forbidden("This deployment gives out no community keys.", "community_closed")
    holder, most = f"community keys {client_network(call.address)}", settings.community_keys_per_day
    async with call.db.transaction() as tx:
        await call.runtime.meter.charge_exactly(tx, Allowance(holder, most, "keys a day", DAY))
        # Each key gets its own organisation, so that unrelated holders share nothing private.
        token, key = tokens.mint(
            "community", org_id=new_id("community"), role="reporter", name=data.name, now=tx.now
        )
        await access.save_credentials(tx, [key])
        audit.record(tx, audit.Actor.holding(key, call.address), "create", "community/keys", key.id)
    return success(CommunityKey(key.id, token, "reporter", "community"))


router = Router("/", tags=["Community"], route_handlers=[create_community_key])
