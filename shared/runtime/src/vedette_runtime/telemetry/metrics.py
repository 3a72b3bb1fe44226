"""Prometheus metrics. Under `serve`, the library's multiprocess mode sums them over the workers.

The library chooses its mode when it is imported, so only a worker may import this module.
"""

import os
from collections.abc import Iterable
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

_SECONDS = "vedette_request_seconds"
_BUCKETS = (0.002, 0.01, 0.05, 0.25, 1, 5)
# Read at the time of the scrape: a name, its meaning, the value, and the owner that it is about.
Reading = tuple[str, str, float, str | None]


class _Scrape(Collector):
    def __init__(self, counts: Collector, readings: list[Reading]) -> None:
        self._counts = list(counts.collect())
        self._readings = readings

    def collect(self) -> Iterable[Metric]:
        # The histogram has counted each request already, which saves every request a write.
        requests = CounterMetricFamily("vedette_requests", "Requests answered")
        for sample in (each for family in self._counts for each in family.samples):
            if sample.name == f"{_SECONDS}_count":
                requests.add_sample("vedette_requests_total", sample.labels, sample.value)
        families: dict[str, GaugeMetricFamily] = {}
        for name, meaning, value, owner in self._readings:
            family = GaugeMetricFamily(f"vedette_{name}", meaning, labels=["owner"])
            families.setdefault(name, family).add_metric([owner] if owner else [], float(value))
        return [*self._counts, requests, *families.values()]


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        labels = ["method", "route", "status"]
        seconds = Histogram(_SECONDS, "Time to answer", labels, buckets=_BUCKETS, registry=registry)
        self._seconds = cache(seconds.labels)

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"vedette_{name}", meaning, labels, registry=self._registry)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._seconds(method, route, status).observe(seconds)

    def render(self, readings: list[Reading]) -> bytes:
        counts: Collector = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        return generate_latest(_Scrape(counts, readings))
