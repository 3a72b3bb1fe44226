"""The routes that operators' tools call, on each real service."""

import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.runtime.probe import local_key, probe_service
from tests.support.routes import FOREIGN
from tests.support.world import SERVICES

each_service = pytest.mark.parametrize("name", SERVICES)


@each_service
def test_anyone_may_ask_for_health_and_readiness(world, name):
    api = getattr(world, name).using(None)
    assert api.get("/health")["service"] == name
    ready = api.get("/ready")
    assert (ready["database"], ready["bus"]) == ("up", "connected")
    assert ("account" in [each["owner"] for each in ready["followers"]]) == (name != "account")


@each_service
def test_metrics_count_requests_by_route(world, name):
    api = getattr(world, name)

    def counted():
        labels = {"method": "GET", "route": "/health", "status": "200"}
        families = text_string_to_metric_families(api.send("GET", "/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name.endswith("_total") and s.labels == labels)

    before = counted()
    api.get("/health")
    assert counted() == before + 1


def test_the_metrics_token_opens_metrics_and_nothing_else(probe):
    scraper = probe.start("fleet", probe_service(), metrics_token="scrape").using("scrape")
    assert scraper.status("GET", "/metrics") == 200
    scraper.refused(401, "GET", "/api/audit-log")
    scraper.using(None).refused(401, "GET", "/metrics")
    scraper.using("wrong").refused(401, "GET", "/metrics")
    scraper.using(local_key(probe, "admin")).refused(403, "GET", "/metrics")


@each_service
def test_the_openapi_document_is_whole_and_true_about_authentication(world, name):
    api = getattr(world, name).using(None)
    answer = api.send("GET", "/schema/openapi.json")
    document, ids = answer.json(), []
    assert document["openapi"] == "3.1.0"
    for kind, key in re.findall(r'"\$ref":"#/components/(\w+)/([^"]+)"', answer.text):
        assert key in document["components"][kind]
        assert re.fullmatch(r"[\w.-]+", key)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            ids.append(operation["operationId"])
            assert operation["summary"], path
            in_path = [each["name"] for each in operation["parameters"] if each["in"] == "path"]
            assert in_path == re.findall(r"\{(\w+)\}", path)
            address = re.sub(r"\{\w+\}", "x", path)
            if path.startswith(FOREIGN):
                refused = api.send(method, address)
                assert refused.status_code == (401 if "401" in operation["responses"] else 403)
                described = operation["responses"][str(refused.status_code)]["content"]
                assert list(described) == [refused.headers["content-type"]]
            elif {} not in operation["security"]:
                api.refused(401, method, address)
    assert "list_audit_entries" in ids
    assert len(ids) == len(set(ids))
