from typing import Annotated, Literal

from litestar import Router, get
from litestar.di import NamedDependency
from msgspec import Meta

from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.statistics import charts
from vedette_runtime.web.call import Call
from vedette_runtime.web.guards import requires
from vedette_runtime.web.paging import Limit
from vedette_runtime.web.requests import provide_query
from vedette_runtime.web.responses import success
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.statistics import Geo, Granularity, Heatmap, Period, Stats, Timeseries, Trends
from vedette_schema.wire import Success, Wire


class TimeseriesQuery(Wire):
    granularity: Granularity = "day"
    period: Period = "30d"
    type: IndicatorType | None = None
    category: Category | None = None


class GeoQuery(Wire):
    type: IndicatorType | None = None
    period: Period = "30d"
    limit: Limit = 20


class TrendsQuery(Wire):
    period_days: Annotated[float, Meta(ge=0.04, le=3650)] = 7
    min_change: Annotated[float, Meta(ge=0, le=1e15)] = 10


class HeatmapQuery(Wire):
    period: Literal["7d", "30d", "90d"] = "30d"


@get("/api/stats", guards=[requires("viewer", community=True)], opt={"rate": "list"})
async def stats(call: NamedDependency[Call]) -> Success[Stats]:
    """Count indicators, sightings and sources. An indicator counts in each of its categories."""
    return success(await charts.stats(reader(call), call.now))


@get(
    "/api/query/timeseries",
    guards=[requires("viewer", community=True)],
    opt={"rate": "list"},
    dependencies={"params": provide_query(TimeseriesQuery)},
)
async def timeseries(
    call: NamedDependency[Call], params: NamedDependency[TimeseriesQuery]
) -> Success[Timeseries]:
    """Count new indicators and sightings over time, oldest first, in UTC. Weeks start on Monday."""
    return success(
        await charts.timeseries(
            reader(call), params.granularity, params.period, params.type, params.category, call.now
        )
    )


@get(
    "/api/query/geo",
    guards=[requires("viewer", community=True)],
    opt={"rate": "list"},
    dependencies={"params": provide_query(GeoQuery)},
)
async def geo(call: NamedDependency[Call], params: NamedDependency[GeoQuery]) -> Success[Geo]:
    """Count sightings by country. `total` includes the countries beyond `limit`."""
    return success(
        await charts.geo(reader(call), params.period, params.type, params.limit, call.now)
    )


@get(
    "/api/query/trends",
    guards=[requires("viewer", community=True)],
    opt={"rate": "list"},
    dependencies={"params": provide_query(TrendsQuery)},
)
async def trends(
    call: NamedDependency[Call], params: NamedDependency[TrendsQuery]
) -> Success[Trends]:
    """Compare each category's sightings a day with the period before. Growth from none is 100."""
    return success(
        await charts.trends(reader(call), params.period_days, params.min_change, call.now)
    )


@get(
    "/api/query/mitre-heatmap",
    guards=[requires("viewer", community=True)],
    opt={"rate": "list"},
    dependencies={"params": provide_query(HeatmapQuery)},
)
async def mitre_heatmap(
    call: NamedDependency[Call], params: NamedDependency[HeatmapQuery]
) -> Success[Heatmap]:
    """Count sightings by ATT&CK technique. `intensity` is the quarter of the largest count."""
    return success(await charts.heatmap(reader(call), params.period, call.now))


router = Router(
    "/", tags=["Statistics"], route_handlers=[stats, timeseries, geo, trends, mitre_heatmap]
)
