"""No field of any request can make a large row, and no page is more than a few megabytes."""

import json
import re
from pathlib import Path

import pytest
from msgspec import inspect

from tests.support.routes import routes_of
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report, submit, threat
from tests.support.world import SERVICES, new_world, service_named
from vedette_client import Vedette
from vedette_domain.page_size import FULL_BYTES, MAX_BYTES
from vedette_runtime.settings import variables

KIB = 1024
HUGE = 900 * KIB  # nearly all that a body may hold
LARGEST_ROW = 100 * KIB
LARGE = {"sourceIp": "203.0.113.9", "text": "x" * 63 * KIB}

IP, HASH = "203.0.113.7", "ab" * 32
ENTRY = {"value": IP, "reason": "A reason"}
HOST = {"hostname": "h", "os": "linux", "version": "1", "ip": IP, "tags": ["a"]}
ACTION = {"id": "a", "action": "kill_process", "status": "done", "at": "2026-01-01"}
RULES = [{"type": "custom", "config": {}}]
# For each type of body with a field that its type does not bound: a sound one, with those fields.
BODIES = {
    "NewOrg": {"name": "N", "id": "sizes"},
    "ThreatBatch": {"threats": [threat(IP, metadata={})]},
    "TrapReport": {
        "trapId": "t",
        "attackerIp": IP,
        "honeypotType": "ssh",
        "interactions": [{"action": "command", "data": {}}],
        "credentials": [{"username": "u", "password": "p"}],
        "payloads": [HASH],
    },
    "NewSighting": {"value": IP, "source": "s", "context": {}},
    "NewSubscription": {"header": {"name": "n", "value": "v"}},
    "SubscriptionChange": {"header": {"name": "n", "value": "v"}},
    "LookupBatch": {"values": [IP]},
    "NewAllowlistEntry": ENTRY,
    "NewAnnotations": {"value": IP, "note": "A note"},
    "NewOverride": ENTRY,
    "Retraction": ENTRY,
    "RuleText": {"name": "N", "content": "rule always { condition: true }"},
    "Registration": HOST,
    "Heartbeat": {
        "policyError": "e",
        "host": {
            "addresses": [IP],
            "neverBlock": [IP],
            "enforcementError": "e",
            "watchError": "e",
            "problems": ["e"],
            "capabilities": {"logs": ["e"], "rules": {}},
        },
    },
    "NewInstaller": {"tags": ["a"]},
    "Retagging": {"tags": ["a"]},
    "EventBatch": {"events": [brute_force(IP)]},
    "NewPolicy": {"name": "N", "rules": RULES, "tags": ["a"]},
    "Overrides": {"rules": RULES},
    "NewBlock": ENTRY | {"duration": "1h"},
    "UnblockRequest": {"value": IP},
    "HostBlocks": {"blocks": [ENTRY | {"createdAt": "2026-01-01"}]},
    "NewAllowance": ENTRY,
    "ApprovalRequest": {"action": "kill_process", "details": {}},
    "ActionReports": {"actions": [ACTION | {"reason": "r", "details": {}}]},
    "NewChannel": {"name": "N", "events": ["agent_online"]},
}


def unbounded(info, place=()):
    """The places of the strings, lists and objects whose types set no greatest length."""
    match info:
        case inspect.Metadata():
            yield from unbounded(info.type, place)
        case inspect.UnionType():
            for each in info.types:
                yield from unbounded(each, place)
        case inspect.StructType():
            for field in info.fields:
                yield from unbounded(field.type, (*place, field.encode_name))
        case inspect.CollectionType():
            if info.max_length is None:
                yield place
            yield from unbounded(info.item_type, (*place, 0))
        case inspect.StrType(max_length=None) | inspect.DictType() | inspect.AnyType():
            yield place


FIELDS = [
    pytest.param(name, route, place, id=f"{name} {route.path} {'.'.join(map(str, place))}")
    for name in SERVICES
    for route in routes_of(name)
    if route.body
    for place in unbounded(inspect.type_info(route.body))
]


def inflated(value, place):
    if place:
        copy = value.copy()
        copy[place[0]] = inflated(value[place[0]], place[1:])
        return copy
    if isinstance(value, list):
        return value * (HUGE // (len(json.dumps(value[0])) + 2))
    return {"text": "x" * HUGE} if isinstance(value, dict) else "x" * HUGE


def largest_row(world, service):
    tables = world.sql(service, "SELECT tablename FROM pg_tables WHERE schemaname = %s", service)
    sizes = (f"SELECT octet_length(t::text) AS size FROM {table} t" for (table,) in tables)
    return world.sql(service, f"SELECT max(size) FROM ({' UNION ALL '.join(sizes)}) sizes")[0][0]


@pytest.fixture(scope="module")
def small(cluster, tmp_path_factory):
    """Holds only what the oversized requests left in it."""
    with new_world(cluster, tmp_path_factory.mktemp("small"), with_bus=False) as world:
        world.grant_operator("intel")
        world.grant_operator("fleet")
        yield world


@pytest.mark.slow
@pytest.mark.parametrize(("service", "route", "place"), FIELDS)
def test_a_huge_field_is_refused_by_name_or_stored_small(small, service, route, place):
    own_url = f"http://localhost:{small.workers['intel'][0].port}/absent"
    body = BODIES[route.body.__name__] | ({"url": own_url} if _takes_url(route) else {})
    path = route.path.format(agent_id=enrol(small.fleet).id, family="yara", id="any")

    answer = getattr(small, service).send(route.method, path, inflated(body, place))

    if not answer.is_success:
        assert answer.status_code in (400, 413), answer.text
        assert next(key for key in reversed(place) if key) in answer.json()["error"]
    assert len(answer.content) < LARGEST_ROW
    assert largest_row(small, service) < LARGEST_ROW


def _takes_url(route):
    return "url" in route.body.__struct_fields__


def test_every_field_without_a_bound_is_tried():
    for _, route, place in (each.values for each in FIELDS):
        assert len(json.dumps(inflated(BODIES[route.body.__name__], place))) > HUGE / 2


def test_the_manual_states_every_limit_on_what_is_stored():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
    stated = set(re.findall(r"VEDETTE_MAX_\w+", page))
    known = {each for name in SERVICES for each, _ in variables(service_named(name).settings)}
    about_load = re.compile("CONNECTIONS|STREAMS|DOWNLOADS")
    assert stated == {name for name in known if "_MAX_" in name and not about_load.search(name)}


def fetched(api, path, **query):
    answer = api.send("GET", path, **query)
    assert answer.status_code == 200, answer.text
    assert len(answer.content) < MAX_BYTES + 64 * KIB
    return answer.json()


def followed(api, path, name, limit):
    """The pages of a feed."""
    pages = [fetched(api, path, limit=limit)["data"]]
    while pages[-1]["hasMore"]:
        pages.append(fetched(api, path, limit=limit, cursor=pages[-1]["nextCursor"])["data"])
    return [page[name] for page in pages]


@pytest.mark.slow
def test_large_metadata_is_shortened_in_a_long_page_and_whole_in_the_feed(make_world):
    intel, values = make_world("intel").intel, [fresh_ip() for _ in range(150)]
    for start in range(0, len(values), 15):
        submit(intel, *(threat(each, metadata=LARGE) for each in values[start : start + 15]))
    submit(intel, threat(metadata={"a": 1}))

    newest, *rest = (each["metadata"] for each in fetched(intel, "/api/iocs", limit=200)["data"])
    assert newest == {"a": 1}
    assert rest == [{"sourceIp": LARGE["sourceIp"], "truncated": True}] * 150
    assert [each["metadata"] for each in fetched(intel, "/api/iocs", page=2)["data"]] == [
        LARGE
    ] * 50
    looked_up = intel.post("/api/iocs/lookup", {"values": values[:1] * 1000})
    assert len(json.dumps(looked_up)) < FULL_BYTES
    assert intel.lookup(values[0])["metadata"] == LARGE

    first, second = followed(intel, "/api/feeds/iocs", "iocs", 5000)
    assert len(first) == 100
    assert sorted(e["value"] for e in first + second if e["metadata"] == LARGE) == sorted(values)


@pytest.mark.slow
def test_a_taxii_page_of_long_urls_ends_early_and_loses_none(make_world):
    intel = make_world("intel").intel
    urls = [f"http://{fresh()}.example/".ljust(8000, "x") for _ in range(600)]
    for start in range(0, len(urls), 100):
        submit(intel, *(threat(each, "url") for each in urls[start : start + 100]))

    path = "/taxii2/vedette/collections/listed/objects/"
    pages = [fetched(intel, path)]
    while pages[-1]["more"]:
        pages.append(fetched(intel, path, next=pages[-1]["next"]))
    assert sorted(each["name"] for page in pages for each in page["objects"]) == sorted(urls)


@pytest.fixture(scope="module")
def large(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("large"), "fleet") as world:
        yield world


@pytest.mark.slow
def test_large_details_are_shortened_in_a_long_page_and_whole_in_the_feed(large):
    agent = enrol(large.fleet)
    for _ in range(10):
        report(agent, *[brute_force(IP, details=LARGE)] * 15)

    listed = fetched(large.fleet, "/api/threats", limit=200)["data"]
    assert [each["details"].keys() for each in listed] == [{"sourceIp", "truncated"}] * 150
    first, second = followed(large.fleet, "/api/threats/feed", "events", 1000)
    whole = [each["id"] for each in first + second if each["details"] == LARGE]
    assert sorted(whole) == sorted(each["id"] for each in listed)


@pytest.mark.slow
def test_policies_stored_before_the_limit_are_listed_whole_on_shorter_pages(large):
    form = {"name": "N", "rules": [], "org_id": "wordy"}
    ids = [large.fleet.post("/api/policy", form)["id"] for _ in range(10)]
    rules = [{"type": "custom", "config": {"condition": "x" * 60_000}, "enabled": True}] * 16
    large.sql("fleet", "UPDATE policies SET rules = %s WHERE id <> %s", json.dumps(rules), ids[-1])

    pages = [fetched(large.fleet, "/api/policy", org_id="wordy", page=n) for n in (1, 2, 3)]
    assert pages[0]["pagination"] == {"total": 10, "page": 1, "limit": 4, "pages": 3}
    listed = [(each["id"], each["rules"]) for page in pages for each in page["data"]]
    assert listed == [(ids[-1], []), *((each, rules) for each in reversed(ids[:-1]))]
    assert fetched(large.fleet, "/api/policy", org_id="other")["pagination"]["limit"] == 50


@pytest.mark.slow
def test_a_page_that_cannot_be_shortened_names_the_length_that_fits(large):
    tags = [chr(0x1F600 + number) * 255 for number in range(64)]
    large.sql("fleet", "UPDATE organisations SET machine_limit = 200")
    for _ in range(140):
        enrol(large.fleet, tags=tags)

    refusal = large.fleet.refused(400, "GET", "/api/agents", limit=200)
    assert refusal["code"] == "page_too_large"
    fits = int(re.search(r"no more than (\d+)", refusal["error"])[1])
    assert len(fetched(large.fleet, "/api/agents", limit=fits)["data"]) == fits
    unpaged = fetched(large.fleet, "/api/agents")
    assert len(unpaged["data"]) == unpaged["pagination"]["limit"] == fits
    assert unpaged["pagination"]["pages"] == 2


@pytest.mark.slow
def test_the_client_gets_all_of_a_hosts_blocks_over_several_pages(large):
    agent, now = enrol(large.fleet, org_id="blocking"), str(large.clock.now())
    values = [fresh_ip() for _ in range(1001)]
    for start in range(0, len(values), 500):
        blocks = [ENTRY | {"value": each, "createdAt": now} for each in values[start : start + 500]]
        agent.api.post(f"{agent.path}/blocks", {"blocks": blocks})

    assert len(agent.api.get(f"{agent.path}/blocks")) == 1000
    with Vedette(fleet_url=large.workers["fleet"][0].url, token=agent.agentKey) as vedette:
        assert sorted(each.value for each in vedette.fleet.host_blocks(agent.id)) == sorted(values)
