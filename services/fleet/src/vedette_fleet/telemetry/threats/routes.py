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
from vedette_runtime.web.paging import InOrg, Limit, PagedInOrg
from vedette_runtime.web.routing import Routes
from vedette_schema.fleet import (
    EventBatch,
    Received,
    SummaryPeriod,
    ThreatEvent,
    ThreatFeed,
    ThreatSummary,
)
from vedette_schema.wire import Collection, Severity, Timestamp, narrow

routes = Routes("Threat events")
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


class FeedQuery(InOrg):
    cursor: str | None = None
    limit: Limit = 200


@routes.post("/api/agents/{agent_id}/events", allow="agent", rate="write", idempotent=True)
async def report_events(
    call: Call, agent_id: str, body: EventBatch, settings: FleetSettings
) -> Received:
    """Store a batch of an agent's events, whole or not at all."""
    if len(body.events) > settings.max_events:
        raise Invalid(f"events: holds more than the limit of {settings.max_events}")
    agent = await lookup.find(call.db, call, agent_id)
    org = await call.runtime.directory.organisation(agent.org_id)
    limit = ObjectLimit.of(settings, trusted=org.trusted)

    async def take(tx: Transaction) -> Received:
        call.charge_storage(tx, agent.id)
        return await intake.take(tx, agent, org, body.events, limit)

    return await call.once(Received, take)


@routes.get("/api/threats", allow="viewer", rate="list")
async def list_threats(call: Call, query: ThreatQuery) -> Collection[ThreatEvent]:
    """List events by their own time, newest first. `indicator` asks which hosts saw a value.

    A range finds its addresses too, and a domain its subdomains and the URLs on it.
    """
    filters = narrow(query, threats.Filters, mentions=None, attackers=None)
    if query.indicator:
        covered = await matcher.covered_by(call.db, any_indicator(query.indicator, "indicator"))
        filters.mentions = [each.id for each in covered]
        filters.attackers = [each.value for each in covered if each.value]
    marked_org = cleared_org(call.caller.credential)
    return await threats.page(call.db, call.scope(query.org_id), marked_org, filters, query.window)


@routes.get("/api/threats/summary", allow="viewer", rate="list")
async def summarise_threats(call: Call, query: SummaryQuery) -> ThreatSummary:
    """Count a period's events, with the ten busiest agents and attackers."""
    org_id = call.scope(query.org_id)
    async with call.db.transaction() as tx:
        return await summary.summarise(tx, org_id, query.period)


@routes.get("/api/threats/feed", allow="viewer", rate="feed")
async def threat_feed(call: Call, query: FeedQuery) -> ThreatFeed:
    """Give every event exactly once, in order of receipt, up to 1,000 at a time."""
    limit = min(query.limit, _MAX_FEED_LIMIT)
    marked_org = cleared_org(call.caller.credential)
    async with call.db.transaction() as tx:
        return await siem_feed.feed(tx, call.scope(query.org_id), marked_org, query.cursor, limit)
