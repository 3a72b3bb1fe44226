import asyncio

from vedette_intel.feeds.bouncers import decisions, polls, profiles, ranges, store
from vedette_intel.feeds.changes.compactor import ChangeCompactor
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import FEEDS, reader
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.replies import Reply
from vedette_runtime.web.routing import Options, Routes
from vedette_schema.wire import Wire, encode

routes = Routes("Bouncers")
_CROWDSEC = Options(produces=decisions.JSON, key_header="x-api-key", refuse=decisions.refusal)


class StreamQuery(Wire):
    startup: bool = False
    scopes: str = ""


class AddressQuery(Wire):
    ip: str


@routes.get("/v1/decisions/stream", allow="feed", rate="lookup", **_CROWDSEC)
async def stream_decisions(call: Call, query: StreamQuery, compactor: ChangeCompactor) -> Reply:
    """Give a CrowdSec bouncer the bans to add and to lift since it last asked.

    The cursor is kept per key, client address and kind of bouncer. HEAD does not move it. An
    answer with the whole list also counts in the rate class `feed`.
    """
    key_id, now = call.caller.credential.id, call.now
    profile = profiles.profile_of(call.headers.get("user-agent", ""), query.scopes)
    origin = f"{call.address} {profile.name}"
    cursor = await store.cursor(call.db, key_id, origin)
    plan = polls.plan(profile, cursor, now, startup=query.startup)
    if plan.everything:
        for allowance in call.runtime.gate.allowances(call.who, call.address, "feed", {}):
            call.runtime.meter.charge(allowance)
    queue = call.runtime.builds if plan.everything else call.runtime.queries
    async with call.while_connected(), queue.place(call.tenant):
        db, state = await compactor.catch_up_for(call)
        bans = await store.bans(db, plan, now)
        if not profile.takes_ranges:
            bans = await ranges.expand(db, key_id, bans, now)
        answer = await asyncio.to_thread(decisions.stream, bans, profile.ban)
    if call.method != "HEAD":
        await store.move(call.db, key_id, origin, state.at, now)
    return answer.reply({"accept-encoding": call.headers.get("accept-encoding", "")})


@routes.get("/v1/decisions", allow="feed", rate="lookup", **_CROWDSEC)
async def find_decisions(call: Call, query: AddressQuery, lookups: Lookups) -> Reply:
    """Give a CrowdSec bouncer the ban on one address, or `null`."""
    asked = await lookups.resolve(query.ip, "ip")
    if asked.type != "ip" or asked.is_range:
        raise Invalid("ip: is not one IP address")
    found = await lookups.look_up(asked, trusted=False, db=reader(call, FEEDS))
    # Ban the address itself. A listed range around it may have protected parts.
    ban = decisions.decision(asked.value, decisions.duration_of(profiles.ORDINARY.ban))
    return Reply(encode([ban] if found.listed else None))


@routes.post("/v1/usage-metrics", allow="feed", rate="write", status=201, **_CROWDSEC)
async def discard_usage_metrics() -> Reply:
    """Take a CrowdSec bouncer's usage figures, so that it logs no error. Nothing is kept."""
    return Reply(b"{}", status=201)
