"""Prometheus metrics. Under `serve`, workers keep their counts in files that any one can sum."""

import os
from collections.abc import Callable, Iterable
from functools import cache

import msgspec
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, values
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.002, 0.01, 0.05, 0.25, 1, 5)


class Gauge(msgspec.Struct):
    """A value that is read at the time of the scrape."""

    name: str
    meaning: str
    value: float
    owner: str | None = None


class _Readings(Collector):
    def __init__(self, gauges: list[Gauge]) -> None:
        self._gauges = gauges

    def collect(self) -> Iterable[Metric]:
        families: dict[str, GaugeMetricFamily] = {}
        for gauge in self._gauges:
            family = GaugeMetricFamily(f"vedette_{gauge.name}", gauge.meaning, labels=["owner"])
            labels = [gauge.owner] if gauge.owner else []
            families.setdefault(gauge.name, family).add_metric(labels, float(gauge.value))
        return families.values()


class Metrics:
    def __init__(self) -> None:
        # The library chose when it was imported, which was before `serve` made the folder.
        values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        self._requests = self.counter("requests", "Requests answered", "method", "route", "status")
        self._seconds = Histogram(
            "vedette_request_seconds",
            "Time to answer",
            ["method", "route"],
            buckets=_BUCKETS,
            registry=self._registry,
        )

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"vedette_{name}", meaning, labels, registry=self._registry)

    def observer(self, method: str, route: str) -> Callable[[int, float], None]:
        @cache
        def series(status: int) -> tuple[Counter, Histogram]:
            return self._requests.labels(method, route, status), self._seconds.labels(method, route)

        def observe(status: int, seconds: float) -> None:
            requests, durations = series(status)
            requests.inc()
            durations.observe(seconds)

        return observe

    def render(self, gauges: list[Gauge]) -> bytes:
        counts: Collector = self._registry
        if FOLDER_VARIABLE in os.environ:
            counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        return generate_latest(counts) + generate_latest(_Readings(gauges))
