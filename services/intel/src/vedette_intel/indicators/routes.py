from vedette_intel.indicators.lookup import Lookups
from vedette_runtime.web.call import Call
from vedette_runtime.web.routing import Routes
from vedette_schema.intel import Lookup

routes = Routes("Indicators")


@routes.get("/api/iocs/{value:path}", allow="feed", rate="lookup", community=True)
async def look_up(call: Call, value: str, lookups: Lookups) -> Lookup:
    """Look up a value in any spelling, or an id. An unknown value has the status `unknown`."""
    return await lookups.look_up(await lookups.resolve(value), call.trusted)
