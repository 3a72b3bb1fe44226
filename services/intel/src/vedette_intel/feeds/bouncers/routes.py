import asyncio

from litestar import Response, Router, get, post
from litestar.di import NamedDependency

from vedette_intel.feeds.bouncers import decisions, polls, profiles, ranges, store
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import FEEDS, reader
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.requests import provide_query
from vedette_schema.wire import Object, Wire


class StreamQuery(Wire):
    startup: bool = False
    scopes: str = ""


class AddressQuery(Wire):
    ip: str


@get(
    "/decisions/stream", opt={"rate": "lookup"}, dependencies={"params": provide_query(StreamQuery)}
)
async def stream_decisions(
    call: NamedDependency[Call],
    params: NamedDependency[StreamQuery],
    compactor: NamedDependency[ChangeCompactor],
) -> Response[Object]:
    """Give a CrowdSec bouncer the bans to add and to lift since it last asked.

    The cursor is kept per key, client address and kind of bouncer. HEAD does not move it. An
    answer with the whole list also counts in the rate class `feed`.
    """
    key_id, now = call.caller.credential.id, call.now
    profile = profiles.profile_of(call.headers.get("user-agent", ""), params.scopes)
    origin = f"{call.address} {profile.name}"
    cursor = await store.cursor(call.db, key_id, origin)
    plan = polls.plan(profile, cursor, now, startup=params.startup)
    if plan.everything:
        call.charge("feed", {})
    queue = call.runtime.builds if plan.everything else call.runtime.queries
    async with call.in_queue(queue):
        db, state = await compactor.catch_up_for(call)
        bans = await store.bans(db, plan, now)
        if not profile.takes_ranges:
            bans = await ranges.expand(db, key_id, bans, now)
        answer = await asyncio.to_thread(decisions.stream, bans, profile.ban)
    if call.method != "HEAD":
        await store.move(call.db, key_id, origin, state.at, now)
    return answer.response({"accept-encoding": call.headers.get("accept-encoding", "")})


@get("/decisions", opt={"rate": "lookup"}, dependencies={"params": provide_query(AddressQuery)})
async def find_decisions(
    call: NamedDependency[Call],
    params: NamedDependency[AddressQuery],
    lookups: NamedDependency[Lookups],
) -> list[decisions.Decision] | None:
    """Give a CrowdSec bouncer the ban on one address, or `null`."""
    asked = await lookups.resolve(params.ip, "ip")
    if asked.type != "ip" or asked.is_range:
        raise Invalid("ip: is not one IP address")
    found = await lookups.look_up(asked, trusted=False, db=reader(call, FEEDS))
    # Ban the address itself. A listed range around it may have protected parts.
    ban = decisions.decision(asked.value, decisions.duration_of(profiles.ORDINARY.ban))
    return [ban] if found.listed else None


@post("/usage-metrics", opt={"rate": "write"})
async def discard_usage_metrics() -> Object:
    """Take a CrowdSec bouncer's usage figures, so that it logs no error. Nothing is kept."""
    return {}


router = Router(
    "/v1",
    tags=["Bouncers"],
    guards=[requires("feed", key_header="x-api-key")],
    opt={"refusal": decisions.refusal, "any_query": True},
    route_handlers=[stream_decisions, find_decisions, discard_usage_metrics],
)
