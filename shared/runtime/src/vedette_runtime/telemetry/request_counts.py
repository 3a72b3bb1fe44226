"""Counts and times requests by route, in memory that every worker can read.

The Prometheus library's own shared counters would take a twentieth of a lookup.
"""

import mmap
import os
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate
from math import inf
from pathlib import Path
from urllib.parse import quote, unquote

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

_BUCKETS = (0.002, 0.01, 0.05, 0.25, 1, 5, inf)
# A route's cells: one for each bucket, then the sum of seconds, and one at each status.
_SECONDS = len(_BUCKETS)
_STATUSES = range(100, 600)
_EMPTY = bytes(8 * _STATUSES.stop)


class RequestCounts(Collector):
    def __init__(self, folder: str | None) -> None:
        """Workers that share a folder report their sum, which includes those that have ended."""
        self._folder = Path(folder) if folder else None
        self._own: dict[str, memoryview[float]] = {}

    def observer(self, method: str, route: str) -> Callable[[int, float], None]:
        name = f"{method} {route}"
        cells = self._own[name] = self._own.get(name) or self._allocate(name)

        def observe(status: int, seconds: float) -> None:
            cells[status] += 1
            cells[bisect_left(_BUCKETS, seconds)] += 1
            cells[_SECONDS] += seconds

        return observe

    def collect(self) -> Iterable[Metric]:
        labels = ["method", "route"]
        requests = CounterMetricFamily(
            "vedette_requests", "Requests answered", labels=[*labels, "status"]
        )
        seconds = HistogramMetricFamily("vedette_request_seconds", "Time to answer", labels=labels)
        by_name: defaultdict[str, list[Sequence[float]]] = defaultdict(list)
        for name, cells in self._of_all_workers():
            if any(cells[:_SECONDS]):
                by_name[name].append(cells)
        for name, workers in sorted(by_name.items()):
            route, sums = name.split(" "), list(map(sum, zip(*workers, strict=True)))
            for status in filter(sums.__getitem__, _STATUSES):
                requests.add_metric([*route, str(status)], sums[status])
            buckets = zip(map(floatToGoString, _BUCKETS), accumulate(sums), strict=False)
            seconds.add_metric(route, list(buckets), sums[_SECONDS])
        return requests, seconds

    def _allocate(self, name: str) -> "memoryview[float]":
        if not self._folder:
            return memoryview(bytearray(_EMPTY)).cast("d")
        # Appending keeps the counts of an ended worker that had the same process id.
        with (self._folder / f"{quote(name, safe='')}.{os.getpid()}.requests").open("a+b") as file:
            file.truncate(len(_EMPTY))
            return memoryview(mmap.mmap(file.fileno(), 0)).cast("d")

    def _of_all_workers(self) -> Iterator[tuple[str, Sequence[float]]]:
        if not self._folder:
            yield from self._own.items()
            return
        for path in self._folder.glob("*.requests"):
            yield unquote(path.name.rsplit(".", 2)[0]), array("d", path.read_bytes())
