from vedette_fleet.compliance.erasure import purge
from vedette_runtime.errors import Conflict, Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.wire import Message, Wire

routes = Routes("Organisations")


class ErasureQuery(Wire, forbid_unknown_fields=True):
    confirm: str


@routes.delete("/api/orgs/{org_id}/data", allow="operator", rate="write")
async def erase_organisation(call: Call, org_id: str, query: ErasureQuery) -> Message:
    """Erase an organisation's agents, events, blocks, policies and all else that was made here.

    `confirm` repeats its id. The audit log and signed evidence stay. It is safe to repeat.
    """
    if query.confirm != org_id:
        raise Invalid("confirm: must repeat the organisation's id")
    if org_id in ("default", call.caller.org.id):
        raise Conflict("The default organisation and your own cannot be erased.")
    return Message(f"Erased the data of {org_id} on fleet: {await purge.erase(call, org_id)}.")
