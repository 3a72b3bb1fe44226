"""What the runtime remembers of requests: idempotency, rates, the audit log and its pages."""

import pytest

from tests.runtime.probe import local_key, probe_service
from tests.support.api import soon
from tests.support.samples import fresh, fresh_ip, together

NOTE = {"name": "note"}
AUDIT = "/api/audit-log"


@pytest.fixture
def admin(probe):
    """Of a new organisation, whose audit log is empty."""
    return probe.fleet.using(local_key(probe, "admin", fresh("org")))


@pytest.fixture
def moment(probe, monkeypatch):
    """A clock stopped at the start of a minute, so that no window ends by itself."""
    moment = [probe.clock.seconds() // 60 * 60 + 60]
    monkeypatch.setattr(probe.clock, "seconds", lambda: moment[0])
    return moment


def test_a_retry_gets_the_first_result_and_writes_nothing(admin):
    once = admin.with_headers(idempotency_key="a")
    first, second = once.send("POST", "/notes", NOTE), once.send("POST", "/notes", NOTE)
    assert (second.status_code, second.content) == (201, first.content)
    assert once.refused(409, "POST", "/notes", {"name": "other"})["code"] == "idempotency_conflict"
    assert admin.total(AUDIT) == 1


def test_an_idempotency_key_belongs_to_its_credential(probe, admin):
    once = admin.with_headers(idempotency_key="a")
    assert once.post("/notes", NOTE) != once.using(probe.token).post("/notes", NOTE)


def test_concurrent_twins_write_once(admin):
    once = admin.with_headers(idempotency_key="a")
    assert len(set(together(*[lambda: once.post("/notes", NOTE)] * 8))) == 1
    assert admin.total(AUDIT) == 1


def test_a_refused_write_leaves_no_audit_entry_and_frees_its_key(admin):
    once = admin.with_headers(idempotency_key="a")
    once.refused(400, "POST", "/notes", {"name": "refused"})
    once.post("/notes", NOTE)
    assert [entry["details"] for entry in admin.get(AUDIT)] == ["note"]


def test_an_idempotency_key_lasts_a_day(probe, admin):
    once = admin.with_headers(idempotency_key="a")
    first = once.post("/notes", NOTE)
    probe.clock.advance(hours=23, minutes=50)
    assert once.post("/notes", NOTE) == first
    probe.clock.advance(minutes=11)
    second = once.post("/notes", {"name": "other"})
    assert once.post("/notes", {"name": "other"}) == second != first


def test_an_overlong_idempotency_key_is_refused(admin):
    error = admin.with_headers(idempotency_key="a" * 256).refused(400, "POST", "/notes", NOTE)
    assert error["error"].startswith("Idempotency-Key: ")


def test_a_rate_counts_down_in_each_class_and_returns_with_the_next_minute(probe, moment):
    api = probe.fleet.using(local_key(probe, "viewer", rate_limit=2))
    moment[0] += 20
    answers = [api.send("GET", "/echo") for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert [each.headers["ratelimit-remaining"] for each in answers] == ["1", "0", "0"]
    names = ["ratelimit-limit", "ratelimit-reset", "retry-after"]
    assert [answers[2].headers[name] for name in names] == ["2", "40", "40"]
    assert "limit of 2" in answers[2].json()["error"]
    api.post("/echo")
    moment[0] += 40
    api.get("/echo")


def test_an_operator_has_no_rate(probe):
    assert "ratelimit-limit" not in probe.fleet.send("GET", "/echo").headers


@pytest.mark.usefixtures("moment")
def test_anonymous_callers_share_a_rate_within_a_64(probe):
    def left(address):
        api = probe.fleet.using(None).with_headers(x_forwarded_for=address)
        return int(api.send("GET", "/echo").headers["ratelimit-remaining"])

    addresses = ["2001:db8:1::1", "2001:db8:1::2", "2001:db8:2::1"]
    assert [left(address) for address in addresses] == [5999, 5998, 5999]


@pytest.mark.usefixtures("moment")
def test_two_workers_share_one_rate(probe):
    key = local_key(probe, "viewer", rate_limit=10_000)
    apis, sent = [probe.fleet.using(key), probe.start("fleet", probe_service()).using(key)], []

    def knows_of_all(api):
        sent.append(api.send("GET", "/echo"))
        return int(sent[-1].headers["ratelimit-remaining"]) == 10_000 - len(sent)

    for api in [*apis, apis[0]]:
        soon(lambda api=api: knows_of_all(api))


def test_a_bad_credential_is_never_anonymous_and_a_small_role_is_forbidden(probe):
    for token in ["junk", "key_" + "a" * 43]:
        probe.fleet.using(token).refused(401, "GET", "/echo")
    probe.fleet.using(None).refused(401, "GET", AUDIT)
    probe.fleet.using(local_key(probe, "analyst")).refused(403, "GET", AUDIT)


def test_an_audit_entry_names_its_caller_and_stays_in_its_organisation(probe, admin):
    probe.fleet.post("/notes", NOTE)
    admin.with_headers(x_forwarded_for="192.0.2.7").post("/notes", NOTE)
    [entry] = admin.get(AUDIT)
    assert (entry["action"], entry["resource"], entry["ip"]) == ("create", "notes", "192.0.2.7")
    assert entry["apiKey"] == f"{admin.token[:4]}...{admin.token[-4:]}"
    assert admin.get(AUDIT, since=entry["timestamp"]) == admin.get(AUDIT, action="delete") == []
    admin.refused(403, "GET", AUDIT, org_id="default")


def test_intel_counts_a_keys_reads_in_one_entry_a_minute(make_world, monkeypatch):
    world = make_world("intel")
    now = world.clock.seconds()
    monkeypatch.setattr(world.clock, "seconds", lambda: now)

    def counts():
        return [entry["count"] for entry in world.intel.get(AUDIT) if "iocs" in entry["resource"]]

    for expected in [[2], [4]]:
        world.intel.using(None).lookup(fresh_ip())
        world.intel.lookup(fresh_ip())
        world.intel.lookup(fresh_ip())
        soon(lambda expected=expected: counts() == expected)
    now += 60
    world.intel.lookup(fresh_ip())
    soon(lambda: counts() == [1, 4])


@pytest.mark.usefixtures("moment")
@pytest.mark.parametrize("only", [{}, {"action": "create"}], ids=["counted", "filtered"])
def test_pages_hold_every_row_once_newest_first_even_at_equal_times(admin, only):
    for name in "abcde":
        admin.post("/notes", {"name": name})
    pages = [admin.envelope("GET", AUDIT, page=page, limit=2, **only) for page in range(1, 5)]
    assert ["".join(row["details"] for row in p["data"]) for p in pages] == ["ed", "cb", "a", ""]
    for number, page in enumerate(pages, 1):
        assert page["pagination"] == {"total": 5, "page": number, "limit": 2, "pages": 3}


def test_a_limit_is_lowered_to_the_maximum_and_refused_below_one(admin):
    assert admin.envelope("GET", AUDIT, limit=10**12)["pagination"]["limit"] == 200
    for name, value in [("limit", 0), ("page", 0), ("page", 10**30), ("action", "eat")]:
        assert admin.refused(400, "GET", AUDIT, **{name: value})["error"].startswith(f"{name}: ")
