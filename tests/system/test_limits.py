"""Each limit, filled and then far exceeded: accepted, and then refused by name.

The cheap ones run at their defaults. The rest are lowered by their setting.
"""

import gzip
import json
from contextlib import ExitStack
from functools import partial

import pytest

from tests.support.samples import PASSWORD, brute_force, enrol, fresh, fresh_group, fresh_ip, threat
from tests.support.world import new_world, service_named
from vedette_runtime.settings import load

KIB, MIB = 1024, 1024 * 1024
FAR = 10
# The setting's service, its default, and what it is lowered to here.
SETTINGS = {
    "max_import_bytes": ("intel", 4096 * MIB, 50_000),
    "max_document_bytes": ("intel", 32 * MIB, 2000),
    "lookups_per_minute": ("intel", 12_000, 40),
    "writes_per_minute": ("intel", 3000, 30),
    "lists_per_minute": ("intel", 600, 20),
    "feeds_per_minute": ("intel", 300, 10),
    "requests_per_minute": ("fleet", 6000, 30),
    "agent_requests_per_minute": ("fleet", 300, 8),
    "stored_bytes_per_day": ("fleet", 64 * MIB, 200_000),
    "signups_per_hour": ("account", 20, 2),
    "max_keys": ("account", 200, 3),
    "max_channels": ("fleet", 200, 3),
    "max_members": ("account", 10_000, 3),
    "max_policies": ("fleet", 10_000, 3),
    "max_allowlist_entries": ("fleet", 10_000, 3),
    "max_manual_blocks": ("fleet", 100_000, 3),
    "max_host_blocks": ("fleet", 250_000, 3),
    "max_evidence_reports": ("fleet", 10_000, 3),
    "max_imports": ("intel", 250_000, 3),
    "max_subscriptions": ("intel", 1000, 3),
    "max_overrides": ("intel", 10_000, 3),
    "max_detection_rules": ("intel", 50_000, 3),
    "max_streams_per_credential": ("fleet", 20, 3),
    "max_streams": ("fleet", 20_000, 5),
}
LOW = {name: lowered for name, (_, _, lowered) in SETTINGS.items()}


@pytest.fixture(scope="module")
def low(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("limits"), **LOW) as world:
        yield world


def assert_names(answer, status, limit):
    assert answer.status_code == status, answer.text
    assert str(limit) in answer.json()["error"].replace(",", "").split(), answer.text


def from_afar(api):
    return api.using(None).with_headers(X_Forwarded_For=f"2001:db8:{fresh_group()}::1")


def keyed(world, service, role):
    return getattr(world, service).using(world.key(role, org_id=fresh("org")))


def community(world):
    guest = from_afar(world.intel)
    return guest.using(guest.post("/api/community/keys")["key"])


def untrusted(world):
    token = sign_up_from(from_afar(world.account)).json()["data"]["token"]
    return world.intel.using(token)


def sign_up_from(guest):
    form = {"email": f"{fresh()}@example.com", "name": "N", "password": PASSWORD}
    return guest.send("POST", "/api/auth/register", form)


# Sizes: each function sends one request of the size that it is given.


def padded(body, size):
    return json.dumps(body).ljust(size)


def json_body(world, size):
    return world.intel.send("POST", "/api/threats", padded({"threats": [threat()]}, size))


def import_body(world, size, pack=bytes):
    file = pack(fresh_ip().ljust(size, "\n").encode())
    return world.intel.send("POST", "/api/import", file, name="sizes")


def document(world, size):
    return world.intel.send("POST", "/api/import", padded([{"ip": fresh_ip()}], size), name="sizes")


def metadata(intel, value):
    return intel.send("POST", "/api/threats", {"threats": [threat(metadata=value)]})


def object_bytes(world, size, sender=lambda world: world.intel):
    return metadata(sender(world), {"a": "x" * (size - len('{"a":""}'))})


def object_levels(world, size):
    return metadata(world.intel, json.loads('{"a":' * size + "1" + "}" * size))


def events(world, size):
    path = f"{enrol(world.fleet, org_id=fresh('org')).path}/events"
    return world.fleet.send("POST", path, {"events": [brute_force(fresh_ip())] * size})


def policy(world, **fields):
    body = {"name": fresh(), "rules": [], "org_id": fresh("org")} | fields
    return world.fleet.send("POST", "/api/policy", body)


def rules(world, size):
    rule = {"type": "block_ip", "enabled": True}
    return policy(world, rules=[rule | {"config": {"trigger": fresh()}} for _ in range(size)])


def policy_bytes(world, size):
    """Spread over rules that are each well within the limit of one."""
    customs = [{"type": "custom", "config": {"condition": ""}, "enabled": True} for _ in range(50)]
    padding = min(size, MIB // 2) - len(json.dumps(customs, separators=(",", ":")))
    for number, rule in enumerate(customs):
        rule["config"]["condition"] = "x" * len(range(number, padding, len(customs)))
    return policy(world, rules=customs)


def policy_tags(world, size):
    return policy(world, tags=[fresh() for _ in range(size)])


def agent_tags(world, size):
    path = enrol(world.fleet, org_id=fresh("org")).path
    return world.fleet.send("PATCH", path, {"tags": [fresh() for _ in range(size)]})


def indicator(world, size):
    url = f"http://{fresh()}.example/".ljust(size, "x")
    return world.intel.send("POST", "/api/threats", {"threats": [threat(url, "url")]})


def agent_bytes(world, size):
    agent = enrol(world.fleet, org_id=fresh("org"))
    body = padded({"events": [brute_force(fresh_ip())]}, min(size, MIB))
    return agent.api.send("POST", f"{agent.path}/events", body)


def community_bytes(world, size):
    body = padded({"threats": [threat()]}, min(size, MIB))
    return community(world).send("POST", "/api/threats", body)


SIZES = {
    "JSON body": (json_body, MIB, 413),
    "import": (import_body, LOW["max_import_bytes"], 413),
    "import, unpacked": (partial(import_body, pack=gzip.compress), LOW["max_import_bytes"], 413),
    "import of a whole document": (document, LOW["max_document_bytes"], 413),
    "free-form object": (object_bytes, 64 * KIB, 400),
    "free-form object, untrusted": (partial(object_bytes, sender=untrusted), 2 * KIB, 400),
    "free-form object's levels": (object_levels, 32, 400),
    "events in a batch": (events, 500, 400),
    "rules in a policy": (rules, 500, 400),
    "bytes of a policy": (policy_bytes, 256 * KIB, 400),
    "tags of a policy": (policy_tags, 64, 400),
    "tags of an agent": (agent_tags, 64, 400),
    "indicator": (indicator, 8192, 400),
    "stored bytes of an agent": (agent_bytes, LOW["stored_bytes_per_day"], 429),
    "stored bytes of a community key": (community_bytes, LOW["stored_bytes_per_day"], 429),
}

# Counts: each function makes a new caller, and returns the request that it will repeat.

CLASSES = {
    "lookups_per_minute": ("GET", "/api/iocs/203.0.113.1"),
    "writes_per_minute": ("POST", "/api/threats", {"threats": [threat()]}),
    "lists_per_minute": ("GET", "/api/iocs"),
    "feeds_per_minute": ("GET", "/api/feeds/ip-blocklist"),
}


def of_key(service, role, *request):
    return lambda world: partial(keyed(world, service, role).send, *request)


def of_caller(caller, *request):
    return lambda world: partial(caller(world).send, *request)


def anonymous(world):
    return from_afar(world.intel)


def community_tier(world):
    """Each request has a key of its own, so only a count for the organisation can refuse it."""
    admin = world.account.using(untrusted(world).token)
    keys = [admin.post("/api/keys", {"name": "n", "role": "feed"})["key"] for _ in range(2)]

    def lookup():
        keys.reverse()
        return world.intel.using(keys[0]).send(*CLASSES["lookups_per_minute"])

    return lookup


def agent_requests(world):
    agent = enrol(world.fleet, org_id=fresh("org"))
    return partial(agent.api.send, "GET", f"/api/policy/agent/{agent.id}")


def heartbeats_after_requests(world):
    agent = enrol(world.fleet, org_id=fresh("org"))
    for _ in range(LOW["agent_requests_per_minute"]):
        agent.api.get(f"/api/policy/agent/{agent.id}")
    return partial(agent.api.send, "POST", f"{agent.path}/heartbeat")


def gateway_for_an_agent(world):
    gateway = keyed(world, "fleet", "gateway")
    return partial(gateway.send, "POST", f"{enrol(gateway).path}/heartbeat")


def sign_ups(world):
    return partial(sign_up_from, from_afar(world.account))


def live_keys(world):
    body = {"name": "n", "role": "feed", "org_id": fresh("org")}
    return partial(world.account.send, "POST", "/api/keys", body)


def channels(world):
    body = {"url": "http://localhost", "org_id": fresh("org")}  # subscribed to nothing
    return lambda: world.fleet.send("POST", "/api/channels", body | {"name": fresh()})


def new_things(service, path, body):
    """As an operator, whose rate is not limited, of an organisation that has none yet."""

    def prepare(world):
        org = world.account.post("/api/orgs", {"name": "N", "tier": "pro", "trusted": True})
        api = getattr(world, service).using(world.key("operator", org_id=org["id"]))
        return lambda: api.send("POST", path, body(org["id"]))

    return prepare


def entry(org_id):
    return {"value": fresh_ip(), "reason": "A reason", "org_id": org_id}


def host_blocks(world):
    path = f"{enrol(world.fleet, org_id=fresh('org')).path}/blocks"
    block = {"reason": "A rule", "createdAt": str(world.clock.now())}
    return lambda: world.fleet.send("POST", path, {"blocks": [block | {"value": fresh_ip()}]})


def subscriptions(world):
    """To paths that intel itself does not have."""
    own = world.workers["intel"][0].url
    return lambda: world.intel.send("POST", "/api/subscriptions", {"url": f"{own}/{fresh()}"})


def detection_rules(world):
    rule = {"name": "A rule", "content": "rule always { condition: true }"}
    return lambda: world.intel.send("PUT", f"/api/rules/yara/{fresh()}", rule)


STORED = {
    "max_members": new_things(
        "account", "/api/org/invitations", lambda _: {"email": f"{fresh()}@example.com"}
    ),
    "max_policies": new_things(
        "fleet", "/api/policy", lambda org: {"name": "N", "rules": [], "org_id": org}
    ),
    "max_allowlist_entries": new_things("fleet", "/api/allowlist", entry),
    "max_manual_blocks": new_things("fleet", "/api/blocks", entry),
    "max_host_blocks": host_blocks,
    "max_evidence_reports": new_things(
        "fleet", "/api/evidence", lambda _: {"from": "2020-01-01", "to": "2999-01-01"}
    ),
    "max_imports": new_things("intel", "/api/import", lambda _: fresh_ip()),
    "max_subscriptions": subscriptions,
    "max_overrides": new_things("intel", "/api/allowlist", entry),
    "max_detection_rules": detection_rules,
}
COUNTS = {
    **{name: (prepare, LOW[name], 400) for name, prepare in STORED.items()},
    "pins": (new_things("intel", "/api/pins", entry), LOW["max_overrides"], 400),
    **{
        f"{name}, key": (of_key("intel", "analyst", *request), LOW[name], 429)
        for name, request in CLASSES.items()
    },
    **{
        f"{name}, {caller.__name__}": (of_caller(caller, *CLASSES[name]), LOW[name] // 10, 429)
        for name, caller in [
            ("lookups_per_minute", anonymous),
            ("writes_per_minute", community),
            ("lists_per_minute", anonymous),
            ("feeds_per_minute", anonymous),
        ]
    },
    "community-tier organisation": (community_tier, LOW["lookups_per_minute"] // 10, 429),
    "fleet": (of_key("fleet", "viewer", "GET", "/api/agents"), LOW["requests_per_minute"], 429),
    "account": (of_key("account", "admin", "GET", "/api/org"), LOW["requests_per_minute"], 429),
    "agent": (agent_requests, LOW["agent_requests_per_minute"], 429),
    "agent's heartbeats": (heartbeats_after_requests, LOW["agent_requests_per_minute"], 429),
    "gateway for an agent": (gateway_for_an_agent, LOW["agent_requests_per_minute"], 429),
    "sign-ups": (sign_ups, LOW["signups_per_hour"], 429),
    "live keys": (live_keys, LOW["max_keys"], 400),
    "channels": (channels, LOW["max_channels"], 400),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_lowered_limit_has_its_documented_default(name):
    service, default, _ = SETTINGS[name]
    required = {"VEDETTE_DATABASE_URL": "postgresql://unused", "VEDETTE_SECRET_KEY": "x" * 32}
    assert getattr(load(service_named(service).settings, required), name) == default


@pytest.mark.slow
@pytest.mark.parametrize("name", SIZES)
def test_a_size_may_reach_its_limit_and_no_more(low, name):
    send, limit, status = SIZES[name]
    full = send(low, limit)
    assert full.is_success, full.text
    for size in (limit + 1, limit * FAR):
        assert_names(send(low, size), status, limit)


@pytest.mark.slow
@pytest.mark.parametrize("name", COUNTS)
def test_a_count_may_reach_its_limit_and_no_more(low, name):
    prepare, limit, status = COUNTS[name]
    low.begin_window(3600)
    send = prepare(low)
    for _ in range(limit):
        answer = send()
        assert answer.is_success, answer.text
    for _ in range(limit * FAR):
        assert_names(send(), status, limit)


@pytest.mark.slow
@pytest.mark.parametrize("service", ["intel", "fleet"])
def test_a_full_allowlist_can_be_renewed_and_an_ended_entry_makes_room(low, service):
    api = keyed(low, service, "analyst")
    forms = [{"value": fresh_ip(), "reason": "A reason"} for _ in range(4)]
    first, *_ = [api.post("/api/allowlist", form) for form in forms[:3]]
    assert api.refused(400, "POST", "/api/allowlist", forms[3])["code"] == "limit_reached"
    api.post("/api/allowlist", forms[1])
    api.delete(f"/api/allowlist/{first['id']}")
    api.post("/api/allowlist", forms[3])


@pytest.mark.slow
def test_streams_are_limited_per_credential_per_gateway_and_per_worker(low):
    per_key, per_worker = LOW["max_streams_per_credential"], LOW["max_streams"]

    def fill(api, count, limit):
        for _ in range(count):
            stack.enter_context(api.stream())
        for _ in range(FAR):
            with api.client.stream("GET", "/api/events/stream", headers=api.headers) as answer:
                assert not answer.is_success
                answer.read()
            assert_names(answer, 429, limit)

    with ExitStack() as stack:
        fill(low.fleet, per_key, per_key)
        fill(low.fleet.using(low.key("operator")), per_worker - per_key, per_worker)
    org = low.account.post("/api/orgs", {"id": fresh(), "name": "N", "machineLimit": per_key + 1})
    # A worker of its own, on which none of the streams above lingers.
    gateway = low.start("fleet").using(low.key("gateway", org_id=org["id"]))
    with ExitStack() as stack:
        fill(gateway, per_key + 1, per_key + 1)
