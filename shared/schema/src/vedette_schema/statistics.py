"""Intel's totals and charts."""

from typing import Literal

from msgspec import field

from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import Category
from vedette_schema.wire import Severity, Timestamp, Wire

Period = Literal["24h", "7d", "30d", "90d"]
Granularity = Literal["hour", "day", "week"]


class LastDay(Wire):
    new_iocs: int
    new_sightings: int
    top_category: Category | None


class Stats(Wire, kw_only=True):
    total_iocs: int
    active_iocs: int
    listed_iocs: int
    total_sightings: int
    total_sources: int
    by_type: dict[str, int]
    by_category: dict[str, int]
    last_day: LastDay = field(name="last24h")
    updated_at: Timestamp


class Point(Wire):
    timestamp: Timestamp
    new_iocs: int
    sightings: int


class Timeseries(Wire):
    granularity: Granularity
    period: Period
    series: list[Point]


class Country(Wire):
    code: str
    name: str
    count: int
    percentage: float


class Geo(Wire):
    period: Period
    countries: list[Country]
    total: int


class Trend(Wire, kw_only=True):
    category: Category
    direction: Literal["increasing", "decreasing"]
    change_percent: float
    current_rate: float
    previous_rate: float
    description: str


class EmergingThreat(Wire, kw_only=True):
    indicator: str
    type: IndicatorType
    first_seen: Timestamp
    velocity: Literal["steady", "fast", "rapid"]
    sightings_last_day: int = field(name="sightingsLast24h")


class Trends(Wire):
    period_days: float
    trends: list[Trend]
    emerging_threats: list[EmergingThreat]


class HeatmapCell(Wire):
    id: str
    name: str
    tactic: str
    count: int
    intensity: Severity


class Heatmap(Wire):
    period: Period
    techniques: list[HeatmapCell]
    tactics: dict[str, int]
