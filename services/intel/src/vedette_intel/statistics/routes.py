from typing import Annotated, Literal

from msgspec import Meta

from vedette_intel.indicators.marked.visibility import reader
from vedette_intel.statistics import charts
from vedette_runtime.web.call import Call
from vedette_runtime.web.paging import Limit
from vedette_runtime.web.routing import Routes
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.statistics import Geo, Granularity, Heatmap, Period, Stats, Timeseries, Trends
from vedette_schema.wire import Wire

routes = Routes("Statistics")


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


@routes.get("/api/stats", allow="viewer", rate="list", community=True)
async def stats(call: Call) -> Stats:
    """Count indicators, sightings and sources. An indicator counts in each of its categories."""
    return await charts.stats(reader(call), call.now)


@routes.get("/api/query/timeseries", allow="viewer", rate="list", community=True)
async def timeseries(call: Call, query: TimeseriesQuery) -> Timeseries:
    """Count new indicators and sightings over time, oldest first, in UTC. Weeks start on Monday."""
    return await charts.timeseries(
        reader(call), query.granularity, query.period, query.type, query.category, call.now
    )


@routes.get("/api/query/geo", allow="viewer", rate="list", community=True)
async def geo(call: Call, query: GeoQuery) -> Geo:
    """Count sightings by country. `total` includes the countries beyond `limit`."""
    return await charts.geo(reader(call), query.period, query.type, query.limit, call.now)


@routes.get("/api/query/trends", allow="viewer", rate="list", community=True)
async def trends(call: Call, query: TrendsQuery) -> Trends:
    """Compare each category's sightings a day with the period before. Growth from none is 100."""
    return await charts.trends(reader(call), query.period_days, query.min_change, call.now)


@routes.get("/api/query/mitre-heatmap", allow="viewer", rate="list", community=True)
async def mitre_heatmap(call: Call, query: HeatmapQuery) -> Heatmap:
    """Count sightings by ATT&CK technique. `intensity` is the quarter of the largest count."""
    return await charts.heatmap(reader(call), query.period, call.now)
