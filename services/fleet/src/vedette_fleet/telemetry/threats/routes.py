from litestar import Router, get, post
from litestar.di import NamedDependency
from litestar.params import FromPath, JSONBody
from msgspec.structs import astuple

from vedette_domain.entitlements import charge_body
from vedette_domain.object_limits import ObjectLimit
from vedette_fleet.fields import any_indicator
from vedette_fleet.records.agents import lookup
from vedette_fleet.records.threats import store as threats
from vedette_fleet.settings import FleetSettings
from vedette_fleet.telemetry.exposures import matcher
from vedette_fleet.telemetry.threats import intake, siem_feed, summary
from vedette_fleet.visibility import cleared_org
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import InOrg, Limit, PagedInOrg
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.fleet import (
    EventBatch,
    Received,
    SummaryPeriod,
    ThreatEvent,
    ThreatFeed,
    ThreatSummary,
)
from vedette_schema.wire import Collection, Severity, Success, Timestamp, narrow

_MAX_FEED_LIMIT = 1000


class ThreatQuery(PagedInOrg):
    since: Timestamp | None = None
    until: Timestamp | None = None
    severity: Severity | None = None
    type: str | None = None
    agent_id: str | None = None
    indicator: str | None = None


class SummaryQuery(InOrg):
    period: SummaryPeriod = "24h"
    severity: Severity | None = None
    type: str | None = None
    agent_id: str | None = None
    indicator: str | None = None


class FeedQuery(InOrg):
    cursor: str | None = None
    limit: Limit = 200


@post(
    "/api/agents/{agent_id:str}/events",
    guards=[requires("agent")],
    opt={"rate": "write", "idempotent": True},
    status_code=200,
)
async def report_events(
    call: NamedDependency[Call],
    agent_id: FromPath[str],
    data: JSONBody[EventBatch],
    settings: NamedDependency[FleetSettings],
) -> Success[Received]:
    """Store a batch of an agent's events, whole or not at all."""
    if len(data.events) > settings.max_events:
        raise Invalid(f"events: holds more than the limit of {settings.max_events}")
    agent = await lookup.find(call.db, call, agent_id)
    org = await call.runtime.directory.organisation(agent.org_id)
    limit = ObjectLimit.of(settings, trusted=org.trusted)

    async def take(tx: Transaction) -> Received:
        charge_body(call, tx, agent.id)
        return await intake.take(tx, agent, org, data.events, limit)

    return success(await call.once(Received, take))


@get(
    "/api/threats",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(ThreatQuery)},
)
async def list_threats(
    call: NamedDependency[Call], params: NamedDependency[ThreatQuery]
) -> Collection[ThreatEvent]:
    """List events by their own time, newest first. `indicator` asks which hosts saw a value.

    A range finds its addresses too, and a domain its subdomains and the URLs on it.
    """
    filters = await _filters(call, params)
    marked_org = cleared_org(call.caller.credential)
    return await threats.page(
        call.db, call.scope(params.org_id), marked_org, filters, params.window
    )


@get(
    "/api/threats/summary",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(SummaryQuery)},
)
async def summarise_threats(
    call: NamedDependency[Call], params: NamedDependency[SummaryQuery]
) -> Success[ThreatSummary]:
    """Count a period's events, with the ten busiest agents and attackers.

    The filters are those of `GET /api/threats`.
    """
    org_id = call.scope(params.org_id)
    filters = await _filters(call, params, since=None, until=None)
    marked_org = cleared_org(call.caller.credential)
    async with call.db.transaction() as tx:
        if any(each is not None for each in astuple(filters)):
            return success(
                await summary.summarise_matching(tx, org_id, marked_org, params.period, filters)
            )
        return success(await summary.summarise(tx, org_id, params.period))


@get(
    "/api/threats/feed",
    guards=[requires("viewer")],
    opt={"rate": "feed"},
    dependencies={"params": provide_query(FeedQuery)},
)
async def threat_feed(
    call: NamedDependency[Call], params: NamedDependency[FeedQuery]
) -> Success[ThreatFeed]:
    """Give every event exactly once, in order of receipt, up to 1,000 at a time.

    `cursor=now` passes over the events that are stored already.
    """
    limit = min(params.limit, _MAX_FEED_LIMIT)
    marked_org = cleared_org(call.caller.credential)
    async with call.db.transaction() as tx:
        return success(
            await siem_feed.feed(tx, call.scope(params.org_id), marked_org, params.cursor, limit)
        )


async def _filters(
    call: Call, params: ThreatQuery | SummaryQuery, **times: None
) -> threats.Filters:
    filters = narrow(params, threats.Filters, mentions=None, attackers=None, **times)
    if params.indicator:
        covered = await matcher.covered_by(call.db, any_indicator(params.indicator, "indicator"))
        filters.mentions = [each.id for each in covered]
        filters.attackers = [each.value for each in covered if each.value]
    return filters


router = Router(
    "/",
    tags=["Threat events"],
    route_handlers=[report_events, list_threats, summarise_threats, threat_feed],
)
