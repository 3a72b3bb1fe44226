import asyncio

from vedette_intel.bouncers import decisions, polling, store
from vedette_intel.feed.folding import Folder
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.marked.audiences import FEEDS, reader
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Options, Routes
from vedette_schema.wire import Wire, encode

routes = Routes("Bouncers")
_CROWDSEC = Options(produces=decisions.JSON, key_header="x-api-key", refuse=decisions.refusal)


class StreamQuery(Wire):
    startup: bool = False


class AddressQuery(Wire):
    ip: str


@routes.get("/v1/decisions/stream", allow="feed", rate="feed", **_CROWDSEC)
async def stream_decisions(call: Call, query: StreamQuery, folder: Folder) -> Reply:
    """Give a CrowdSec bouncer the bans to add and to lift since it last asked.

    The cursor is kept per key and client address. HEAD does not move it.
    """
    key_id, now = call.caller.credential.id, call.now
    db, state = await folder.level_for(call)
    cursor = await store.cursor(call.db, key_id, call.address)
    bans = await store.bans(db, polling.owed(cursor, now, startup=query.startup), now)
    answer = await asyncio.to_thread(decisions.stream, bans)
    if call.method != "HEAD":
        await store.move(call.db, key_id, call.address, state.at, now)
    return answer.reply({"accept-encoding": call.headers.get("accept-encoding", "")})


@routes.get("/v1/decisions", allow="feed", rate="lookup", **_CROWDSEC)
async def find_decisions(call: Call, query: AddressQuery, lookups: Lookups) -> Reply:
    """Give a CrowdSec bouncer the ban on one address, or `null`."""
    asked = await lookups.resolve(query.ip, "ip")
    if asked.type != "ip" or asked.is_range:
        raise Invalid("ip: is not one IP address")
    found = await lookups.look_up(asked, trusted=False, db=reader(call, FEEDS))
    # The address, and not a range around it, which may have protected parts.
    return Reply(encode([decisions.decision(asked.value)] if found.listed else None))
