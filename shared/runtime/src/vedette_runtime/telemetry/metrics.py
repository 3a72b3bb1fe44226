"""Prometheus metrics. Under `serve`, workers keep their counts in files that any one can sum."""

import os
from collections.abc import Callable, Iterable

import msgspec
from prometheus_client import CollectorRegistry, Counter, generate_latest, values
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from vedette_runtime.telemetry.request_counts import RequestCounts

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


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
        self._requests = RequestCounts(os.environ.get(FOLDER_VARIABLE))

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"vedette_{name}", meaning, labels, registry=self._registry)

    def observer(self, method: str, route: str) -> Callable[[int, float], None]:
        return self._requests.observer(method, route)

    def render(self, gauges: list[Gauge]) -> bytes:
        counts: Collector = self._registry
        if FOLDER_VARIABLE in os.environ:
            counts = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        return b"".join(map(generate_latest, (self._requests, counts, _Readings(gauges))))
