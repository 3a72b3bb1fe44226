import asyncio

from vedette_intel.indicators import explanation, store
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import Clearance, View, reader
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Paged
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category, Ioc, Lookup, LookupBatch, Status
from vedette_schema.wire import Collection, Percent, Timestamp, Wire, narrow

routes = Routes("Indicators")


class IocQuery(Paged):
    type: IndicatorType | None = None
    source: str | None = None
    min_reputation: Percent | None = None
    max_reputation: Percent | None = None
    status: Status | None = None
    category: Category | None = None
    campaign: str | None = None
    since: Timestamp | None = None


class LookupQuery(Wire):
    explain: bool = False


@routes.get("/api/iocs", allow="viewer", rate="list", community=True)
async def list_iocs(call: Call, query: IocQuery, lookups: Lookups) -> Collection[Ioc]:
    """List indicators, the last to be created first. `since` selects those updated after it.

    Each has the verdict that its lookup gives. The filters go by its own evidence, without a cover.
    """
    db = reader(call)
    page = await store.page(
        db, narrow(query, store.Filters), call.now, query.window, marked=isinstance(db, View)
    )
    iocs = await lookups.as_rows(page.data, call.trusted, db)
    return query.window.of(iocs, page.pagination.total)


@routes.get("/api/iocs/{value:path}", allow="feed", rate="lookup", community=True)
async def look_up(call: Call, value: str, query: LookupQuery, lookups: Lookups) -> Lookup:
    """Look up a value in any spelling, or an id. An unknown value has the status `unknown`."""
    db = reader(call)
    answer = await lookups.look_up(await lookups.resolve(value, db=db), call.trusted, db)
    if query.explain:
        reader_org = call.scope() if call.who else ""
        answer.explanation = await explanation.explain(
            db, answer, reader_org, Clearance.of(call), call.now
        )
    return answer


@routes.post("/api/iocs/lookup", allow="feed", rate="lookup", community=True, queued=True)
async def look_up_many(call: Call, body: LookupBatch, lookups: Lookups) -> list[Lookup]:
    """Look up as many as 1,000 values, and answer in their order."""
    db = reader(call)
    asked = [await lookups.resolve(text, f"values[{n}]", db) for n, text in enumerate(body.values)]
    return await asyncio.gather(*(lookups.look_up(each, call.trusted, db) for each in asked))
