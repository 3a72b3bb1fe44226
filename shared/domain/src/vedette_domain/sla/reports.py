"""Availability in a month, against the target."""

import calendar
from typing import cast

from vedette_domain.sla import store
from vedette_runtime.db.queries import Queries
from vedette_runtime.errors import NotFound
from vedette_schema.sla import ErrorBudget, OutageCause, ServiceOutage, SlaReport
from vedette_schema.wire import Timestamp


async def report(db: Queries, service: str, month: str, target: float, now: Timestamp) -> SlaReport:
    """The month's availability, over whole minutes since the service was installed."""
    year, number = map(int, month.split("-"))
    begins = calendar.timegm((year, number, 1, 0, 0, 0)) // 60
    ends = begins + calendar.monthrange(year, number)[1] * 24 * 60
    present = int(now.timestamp() // 60)
    first = max(begins, await store.installed(db) or present)
    if first >= ends or first > present:
        raise NotFound(f"month: {month} is before {service} was installed, or has not begun")
    end = min(ends, present)
    stretches = await store.stretches(db, first, end)
    lost, allowed = sum(each.lost for each in stretches), (ends - first) * (100 - target) / 100
    availability = round(100 * (1 - lost / (end - first)), 4) if stretches else None
    return SlaReport(
        service=service,
        month=month,
        start=_time(first),
        end=_time(end),
        target=target,
        availability=availability,
        met=None if availability is None else availability >= target,
        minutes=end - first,
        requests=sum(each.requests for each in stretches),
        failures=sum(each.failures for each in stretches),
        error_budget=ErrorBudget(round(allowed, 2), round(lost, 2), round(allowed - lost, 2)),
        outages=[_outage(each) for each in stretches if each.state != "up"],
    )


def _outage(run: store.Stretch) -> ServiceOutage:
    start, end = _time(run.first), _time(run.first + run.minutes)
    return ServiceOutage(start, end, run.minutes, cast(OutageCause, run.state))


def _time(minute: int) -> Timestamp:
    return Timestamp.of(minute * 60)
