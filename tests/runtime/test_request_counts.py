import os
import random

import pytest
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, values
from prometheus_client.parser import text_string_to_metric_families

from vedette_runtime.telemetry.request_counts import RequestCounts

ROUTES = [("GET", "/api/iocs/{value}"), ("POST", "/api/threats"), ("GET", "/schema/openapi.json")]
BUCKETS = (0.002, 0.01, 0.05, 0.25, 1, 5)


def samples(collector):
    return {
        (family.type, sample.name, *sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(generate_latest(collector).decode())
        for sample in family.samples
        if not sample.name.endswith("_created")
    }


@pytest.mark.parametrize("process_ids", [[], [1], [1, 2, 1]])
def test_the_workers_report_what_the_prometheus_library_would(tmp_path, monkeypatch, process_ids):
    monkeypatch.setattr(values, "ValueClass", values.MutexValue)
    dice, library, labels = random.Random(1), CollectorRegistry(), ["method", "route"]
    requests = Counter("vedette_requests", "", [*labels, "status"], registry=library)
    times = Histogram("vedette_request_seconds", "", labels, buckets=BUCKETS, registry=library)

    for process_id in process_ids or [0]:
        monkeypatch.setattr(os, "getpid", lambda process_id=process_id: process_id)
        counts = RequestCounts(str(tmp_path) if process_ids else None)
        counts.observer("GET", "/never/asked")
        observers = {route: counts.observer(*route) for route in ROUTES}
        for _ in range(200):
            route, status = dice.choice(ROUTES), dice.choice([200, 304, 429, 503])
            seconds = dice.choice([0, *BUCKETS, 10 ** dice.uniform(-4, 2)])
            observers[route](status, seconds)
            requests.labels(*route, status).inc()
            times.labels(*route).observe(seconds)

    assert samples(counts) == pytest.approx(samples(library))
