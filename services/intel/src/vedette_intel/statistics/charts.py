"""Totals and charts. A period runs from the start of the hour in which it begins."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from typing import get_args

from vedette_intel.reference.attack import technique
from vedette_intel.reference.places import country_name
from vedette_intel.statistics import store
from vedette_intel.statistics.rollups import hour
from vedette_runtime.db.queries import Queries
from vedette_schema import statistics as wire
from vedette_schema.indicators import IndicatorType
from vedette_schema.intel import CATEGORIES, Category
from vedette_schema.wire import SEVERITIES, Timestamp

_HOURS: Mapping[wire.Period, int] = {"24h": 24, "7d": 7 * 24, "30d": 30 * 24, "90d": 90 * 24}
_STEP: Mapping[wire.Granularity, int] = {"hour": 1, "day": 24, "week": 7 * 24}
_FIRST_MONDAY = 4 * 24  # 1970 began on a Thursday


def _first_hour(period: wire.Period, now: Timestamp) -> int:
    return hour(now) - _HOURS[period]


async def stats(db: Queries, now: Timestamp) -> wire.Stats:
    by_type = dict.fromkeys(get_args(IndicatorType), 0) | await store.counters(db, "type")
    day = await store.hourly(db, _first_hour("24h", now), None, None)
    categories = await store.ranking(db, "category", _first_hour("24h", now))
    top = next((known for each in categories for known in CATEGORIES if known == each), None)
    return wire.Stats(
        total_iocs=sum(by_type.values()),
        active_iocs=await db.total("status", "active"),
        listed_iocs=await db.total("listed"),
        total_sightings=await db.total("sightings"),
        total_sources=await store.count_sources(db),
        by_type=by_type,
        by_category={**dict.fromkeys(CATEGORIES, 0), **await store.counters(db, "category")},
        last_day=wire.LastDay(sum(b.created for b in day), sum(b.sightings for b in day), top),
        updated_at=now,
    )


async def timeseries(
    db: Queries,
    granularity: wire.Granularity,
    period: wire.Period,
    kind: IndicatorType | None,
    category: Category | None,
    now: Timestamp,
) -> wire.Timeseries:
    first, step = _first_hour(period, now), _STEP[granularity]
    start = first - (first - _FIRST_MONDAY) % step
    series = [wire.Point(Timestamp.of(at * 3600), 0, 0) for at in range(start, hour(now) + 1, step)]
    for bucket in await store.hourly(db, first, kind, category):
        point = series[min((bucket.hour - start) // step, len(series) - 1)]
        point.new_iocs += bucket.created
        point.sightings += bucket.sightings
    return wire.Timeseries(granularity, period, series)


async def geo(
    db: Queries, period: wire.Period, kind: IndicatorType | None, limit: int, now: Timestamp
) -> wire.Geo:
    counts = await store.ranking(db, "country", _first_hour(period, now), kind=kind)
    total = sum(counts.values())
    countries = [
        wire.Country(code, country_name(code), count, round(100 * count / total, 1))
        for code, count in list(counts.items())[:limit]
    ]
    return wire.Geo(period, countries, total)


async def heatmap(db: Queries, period: wire.Period, now: Timestamp) -> wire.Heatmap:
    counts = await store.ranking(db, "technique", _first_hour(period, now))
    largest, cells = max(counts.values(), default=1), []
    tactics: Counter[str] = Counter()
    for each, count in counts.items():
        known, quarter = technique(each), (4 * count - 1) // largest
        cells.append(wire.HeatmapCell(each, known.name, known.tactic, count, SEVERITIES[quarter]))
        tactics[known.tactic] += count
    return wire.Heatmap(period, cells, dict(tactics.most_common()))


async def trends(db: Queries, days: float, least: float, now: Timestamp) -> wire.Trends:
    span = max(round(days * 24), 1)
    middle = hour(now) - span
    current = await store.ranking(db, "category", middle + 1)
    previous = await store.ranking(db, "category", middle - span + 1, middle)
    found = [_trend(each, current.get(each, 0), previous.get(each, 0), days) for each in CATEGORIES]
    moving = [each for each in found if each.change_percent and abs(each.change_percent) >= least]
    busiest = await store.emerging_indicators(db, now - timedelta(days), now - timedelta(1))
    emerging = [
        wire.EmergingThreat(
            indicator=each.value,
            type=each.type,
            first_seen=each.first_seen,
            velocity="rapid" if each.recent >= 50 else "fast" if each.recent >= 15 else "steady",
            sightings_last_day=each.recent,
        )
        for each in busiest
    ]
    moving.sort(key=lambda each: -abs(each.change_percent))
    return wire.Trends(int(days) if days == int(days) else days, moving, emerging)


def _trend(category: Category, current: int, previous: int, days: float) -> wire.Trend:
    change = round(100 * (current - previous) / previous, 1) if previous else 100.0 * bool(current)
    moved = "rose" if change > 0 else "fell"
    return wire.Trend(
        category=category,
        direction="increasing" if change > 0 else "decreasing",
        change_percent=change,
        current_rate=round(current / days, 2),
        previous_rate=round(previous / days, 2),
        description=f"Sightings of {category} {moved} from {previous:,} to {current:,}.",
    )
