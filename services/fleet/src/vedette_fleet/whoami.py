"""Tells a client whose credential it holds, also while account is down."""

from litestar import Router, get
from litestar.di import NamedDependency

from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.fleet import Whoami
from vedette_schema.wire import Success, narrow


@get("/api/whoami", guards=[requires("viewer")], opt={"rate": "lookup"})
async def whoami(call: NamedDependency[Call]) -> Success[Whoami]:
    """Show the name, role and organisation of your credential."""
    return success(narrow(call.caller.credential, Whoami))


router = Router("/", tags=["Credential"], route_handlers=[whoami])
