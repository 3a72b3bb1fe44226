from litestar import Router, get
from litestar.di import NamedDependency

from vedette_intel.feeds.exceptions import covered
from vedette_intel.indicators.marked.visibility import FEEDS, reader
from vedette_intel.indicators.protection.cache import ProtectionCache
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.responses import success
from vedette_schema.feeds import ListException
from vedette_schema.wire import Success


@get("/api/feeds/exceptions", guards=[requires("feed")], opt={"rate": "feed"})
async def list_exceptions(
    call: NamedDependency[Call], protection_cache: NamedDependency[ProtectionCache]
) -> Success[list[ListException]]:
    """List digests of the protected domains, URLs and mailboxes under a blocklist's entries.

    Protected addresses are not here, since they are cut out of the listed ranges.
    """
    protection = await protection_cache.for_reading()
    return success(await covered.exceptions(reader(call, FEEDS), protection, call.now))


router = Router("/", tags=["Blocklists"], route_handlers=[list_exceptions])
