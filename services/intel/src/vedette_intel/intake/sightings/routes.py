from litestar import Router, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_domain.object_limits import object_limit
from vedette_intel.evidence.recorder import ReportRecorder
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import Clearance, ceiling_of, reader
from vedette_intel.indicators.sightings import store
from vedette_intel.intake import submissions
from vedette_intel.intake.sightings import false_positives
from vedette_intel.model import metadata, reputation
from vedette_intel.model.report import Report, Reporter
from vedette_runtime.db.transaction import Transaction
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.intel import NewSighting, Sighted, Sighting
from vedette_schema.markings import rank
from vedette_schema.wire import Collection, Success, not_after


class SightingQuery(Paged, kw_only=True):
    value: str


@post("/api/sightings", guards=[requires("reporter")], opt={"rate": "write", "idempotent": True})
async def sight(
    call: NamedDependency[Call],
    data: JSONBody[NewSighting],
    lookups: NamedDependency[Lookups],
    recorder: NamedDependency[ReportRecorder],
) -> Success[Sighted]:
    """Say that a value was seen. An unknown one is created. Sightings never list a value.

    One of the type `false-positive` changes no score, and shows in a lookup's explanation.
    Without `tlp`, one of a value that you know only through marked evidence takes its marking.
    """
    indicator, reporter = (
        await lookups.resolve(data.value, db=reader(call)),
        Reporter.of(call.caller),
    )
    submissions.require_trust_for_ranges(indicator, reporter, "value")
    report = Report(
        indicator=indicator,
        reporter=reporter,
        source=data.source,
        at=not_after(call.now, data.timestamp),
        weight=reputation.sighting_weight(reporter.trust),
        is_sighting=True,
        metadata=metadata.tidy({}, None, indicator.port),
        context=object_limit(call).check(data.context, "context"),
        tlp=rank(data.tlp) if data.tlp else await lookups.marking(indicator, reader(call)),
    )
    if data.type == "false-positive":
        return success(await false_positives.submit(call, report, lookups))

    async def record(tx: Transaction) -> Sighted:
        submissions.charge_storage(tx, call)
        outcome = await recorder.record(tx, [report], ceiling_of(call))
        (change,) = outcome.changes.values()
        call.audit(tx, "create", "sightings", indicator.value, marked=report.tlp > 0)
        return Sighted(
            outcome.sighting_ids[0],
            indicator.value,
            change.after.sightings,
            change.reputation_change(tx.now),
            submissions.warnings(outcome, reporter),
        )

    return success(await call.once(Sighted, record))


@get(
    "/api/sightings",
    guards=[requires("viewer")],
    opt={"rate": "list"},
    dependencies={"params": provide_query(SightingQuery)},
)
async def list_sightings(
    call: NamedDependency[Call],
    params: NamedDependency[SightingQuery],
    lookups: NamedDependency[Lookups],
) -> Collection[Sighting]:
    """List a value's sightings, newest first."""
    indicator = await lookups.resolve(params.value, db=reader(call))
    return await store.page(
        reader(call), indicator.value, call.scope(), Clearance.of(call), params.window
    )


router = Router("/", tags=["Sightings"], route_handlers=[sight, list_sightings])
