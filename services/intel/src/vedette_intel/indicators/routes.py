from urllib.parse import unquote

from litestar import Router, get, post
from litestar.di import NamedDependency
from litestar.params import JSONBody

from vedette_intel.indicators import explanation
from vedette_intel.indicators.context.audience import Audience
from vedette_intel.indicators.lookup import Lookups
from vedette_intel.indicators.marked.visibility import Clearance, reader
from vedette_intel.indicators.search import store as matches
from vedette_intel.indicators.search.query import Search
from vedette_runtime.errors import Invalid
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Limit, Paged
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.intel import Ioc, Lookup, LookupBatch
from vedette_schema.search import IocFilter
from vedette_schema.wire import Collection, Positive, Success, Wire, narrow


class IocQuery(IocFilter):
    page: Positive = 1
    limit: Limit = 50
    exact: bool = False


class LookupQuery(Wire):
    explain: bool = False


@get(
    "/api/iocs",
    guards=[requires("viewer", community=True)],
    opt={"rate": "list"},
    dependencies={"params": provide_query(IocQuery)},
)
async def list_iocs(
    call: NamedDependency[Call],
    params: NamedDependency[IocQuery],
    lookups: NamedDependency[Lookups],
) -> Collection[Ioc]:
    """List indicators, the last to be created first. `since` selects those updated after it.

    Each has the verdict that its lookup gives. The filters go by its own evidence, without a cover.
    A search with over 1,000 matches may stop counting and sorting them, and then says `atLeast`.
    `exact` prevents that.
    """
    search, window = Search.of(call, params), narrow(params, Paged).window
    page = await matches.page(search, window, exact=params.exact)
    iocs = await lookups.as_rows(page.data, call.trusted, search.db)
    return Collection(True, iocs, page.pagination)


@get(
    "/api/iocs/{value:path}",
    guards=[requires("feed", community=True)],
    opt={"rate": "lookup", "hot": True},
    dependencies={"params": provide_query(LookupQuery)},
)
async def look_up(
    call: NamedDependency[Call],
    params: NamedDependency[LookupQuery],
    lookups: NamedDependency[Lookups],
) -> Success[Lookup]:
    """Look up a value in any spelling, or an id. An unknown value has the status `unknown`."""
    db = reader(call)
    indicator = await lookups.resolve(_value_in(call.raw_path), db=db)
    answer = await lookups.in_context(indicator, Audience.of(call), db)
    if params.explain:
        await lookups.add_marking(answer, db)
        reader_org = call.scope() if call.who else ""
        answer.explanation = await explanation.explain(
            db, answer, reader_org, Clearance.of(call), call.now
        )
    return success(answer)


@post(
    "/api/iocs/lookup",
    guards=[requires("feed", community=True)],
    opt={"rate": "lookup", "queued": True},
    status_code=200,
)
async def look_up_many(
    call: NamedDependency[Call], data: JSONBody[LookupBatch], lookups: NamedDependency[Lookups]
) -> Success[list[Lookup]]:
    """Look up as many as 1,000 values, and answer in their order."""
    db = reader(call)
    asked = [await lookups.resolve(text, f"values[{n}]", db) for n, text in enumerate(data.values)]
    return success(await lookups.all_in_context(asked, Audience.of(call), db))


def _value_in(raw_path: bytes) -> str:
    """From the raw path, because Litestar's parameter has lost a URL's double slashes."""
    try:
        return unquote(raw_path.partition(b"?")[0].lstrip(b"/").split(b"/", 2)[-1], errors="strict")
    except UnicodeError:
        raise Invalid("The path is not valid UTF-8.") from None


router = Router("/", tags=["Indicators"], route_handlers=[list_iocs, look_up, look_up_many])
