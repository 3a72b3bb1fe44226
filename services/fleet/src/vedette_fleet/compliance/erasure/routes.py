from litestar import Router, delete
from litestar.di import NamedDependency
from litestar.params import FromPath

from vedette_fleet.compliance.erasure import purge
from vedette_runtime.errors import Conflict, Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.wire import Message, Success, Wire


class ErasureQuery(Wire, forbid_unknown_fields=True):
    confirm: str


@delete(
    "/api/orgs/{org_id:str}/data",
    guards=[requires("operator")],
    opt={"rate": "write"},
    status_code=200,
    dependencies={"params": provide_query(ErasureQuery)},
)
async def erase_organisation(
    call: NamedDependency[Call], org_id: FromPath[str], params: NamedDependency[ErasureQuery]
) -> Success[Message]:
    """Erase an organisation's agents, events, blocks, policies and all else that was made here.

    `confirm` repeats its id. The audit log and signed evidence stay. It is safe to repeat.
    Intel then deletes its tags and notes, and the context that its imports brought.
    """
    if params.confirm != org_id:
        raise Invalid("confirm: must repeat the organisation's id")
    if org_id in ("default", call.caller.org.id):
        raise Conflict("The default organisation and your own cannot be erased.")
    return success(
        Message(f"Erased the data of {org_id} on fleet: {await purge.erase(call, org_id)}.")
    )


router = Router("/", tags=["Organisations"], route_handlers=[erase_organisation])
