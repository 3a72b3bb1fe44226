"""A service's availability in a month."""

from typing import Literal

from vedette_schema.wire import Timestamp, Wire

OutageCause = Literal["unreported", "errors"]


class ServiceOutage(Wire):
    start: Timestamp
    end: Timestamp
    minutes: int
    cause: OutageCause


class ErrorBudget(Wire):
    """In minutes, for the whole month. `left` is negative once it is overspent."""

    allowed: float
    used: float
    left: float


class SlaReport(Wire):
    service: str
    month: str
    start: Timestamp
    end: Timestamp
    target: float
    availability: float | None  # a percentage; null until a minute has passed
    met: bool | None
    minutes: int
    requests: int
    failures: int
    error_budget: ErrorBudget
    outages: list[ServiceOutage]
