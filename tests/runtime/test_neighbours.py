"""One organisation's costly work holds up no other's, and ends when its client has gone."""

import http.client
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import psycopg
import pytest

from tests.support.api import soon
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report
from tests.support.world import new_world
from vedette_intel.intake.imports.importer import Importer
from vedette_intel.intake.imports.readers import documents
from vedette_runtime.limits import downloads

UPDATE = "/api/feeds/agent-update"


@pytest.fixture(scope="module")
def shared(cluster, tmp_path_factory):
    settings = {"channel_private_ranges": "127.0.0.1/32", "max_full_downloads": 1}
    settings["database_connections"] = 10
    with new_world(cluster, tmp_path_factory.mktemp("neighbours"), **settings) as world:
        yield world


@pytest.fixture
def noisy(shared):
    """The admin key of a new, trusted organisation."""
    org = shared.account.post("/api/orgs", {"name": fresh(), "tier": "enterprise", "trusted": True})
    key = shared.key("admin", org_id=org["id"])
    shared.settle()
    return key


@contextmanager
def locked(world, service, table):
    with psycopg.connect(world.databases[service]) as blocker:
        blocker.execute(f"LOCK {service}.{table}")
        yield


def waiting_for_a_lock(world, service):
    query = "SELECT count(*) FROM pg_locks WHERE NOT granted AND database = "
    query += "(SELECT oid FROM pg_database WHERE datname = current_database())"
    return world.sql(service, query)[0][0]


@contextmanager
def unanswered(api, method, path, body=b""):
    """A request whose client hangs up at the end of the block."""
    url = api.client.base_url
    head = f"{method} {path} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {api.token}\r\n"
    with socket.create_connection((url.host, url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        yield


def test_slow_queries_take_only_their_organisations_share_of_the_connections(shared, noisy):
    intel = shared.intel.using(noisy)
    with ThreadPoolExecutor(20) as pool, locked(shared, "intel", "imports"):
        slow = [pool.submit(intel.status, "GET", "/api/imports") for _ in range(20)]
        soon(lambda: waiting_for_a_lock(shared, "intel") >= 2)
        assert shared.intel.get("/api/iocs") is not None
        assert intel.lookup(fresh_ip())["status"] == "unknown"
        assert waiting_for_a_lock(shared, "intel") == 2
    assert {each.result() for each in slow} == {200}


def test_counting_what_a_wide_allowlist_entry_would_unlist_is_such_a_query(shared, noisy):
    fleet, form = shared.fleet.using(noisy), {"value": "co.uk", "reason": "a slip"}
    queries = shared.runtime("fleet").queries
    with ThreadPoolExecutor(20) as pool, locked(shared, "fleet", "marked_entries"):
        slow = [pool.submit(fleet.status, "POST", "/api/allowlist", form) for _ in range(20)]
        soon(lambda: any(not queries.has_room(org) for org in queries.holders))
        assert shared.fleet.get("/api/channels") is not None
    assert {each.result() for each in slow} == {400}


def test_a_query_is_cancelled_when_its_client_hangs_up(shared, noisy):
    with locked(shared, "intel", "imports"):
        with unanswered(shared.intel.using(noisy), "GET", "/api/imports"):
            soon(lambda: waiting_for_a_lock(shared, "intel") == 1)
        soon(lambda: waiting_for_a_lock(shared, "intel") == 0)


def test_an_organisation_builds_one_blocklist_at_a_time(shared, noisy):
    intel, builds = shared.intel.using(noisy), shared.runtime("intel").builds
    with ThreadPoolExecutor(13) as pool, locked(shared, "intel", "indicators"):
        pulls = [pool.submit(intel.blocklist, limit=limit) for limit in range(1, 13)]
        soon(lambda: len(builds.holders) == 1)
        assert builds.has_room("default")
        pulls.append(pool.submit(shared.intel.blocklist, limit=13))
        soon(lambda: len(builds.holders) == 2)
    assert all(isinstance(each.result(), list) for each in pulls)


@pytest.mark.slow
def test_stalled_downloads_of_many_lists_are_cut_off_oldest_first(shared, noisy, monkeypatch):
    monkeypatch.setattr(downloads, "_MOST_BYTES", 0)
    urls = (f"http://h{n}.example.net/{'x' * 1900}" for n in range(8000))
    shared.intel.post("/api/import", "\n".join(urls))
    url = shared.intel.client.base_url

    def unread(token, limit):
        connection = http.client.HTTPConnection(url.host, url.port, timeout=30)
        stack.enter_context(closing(connection))
        headers = {"Authorization": f"Bearer {token}"}
        connection.request("GET", f"/api/feeds/url-blocklist?limit={limit}", headers=headers)
        return stack.enter_context(connection.getresponse())

    with ExitStack() as stack:
        ours = unread(shared.intel.token, 8000)
        oldest, *others = (unread(noisy, limit) for limit in (7999, 7998, 7997, 7996, 7996))
        with pytest.raises(http.client.IncompleteRead):
            oldest.read()
        counts = [each.read().count(b"http://") for each in (ours, *others)]
    assert counts == [8000, 7998, 7997, 7996, 7996]


def test_stalled_full_updates_turn_away_only_their_own_organisation(shared, noisy):
    fleet, builds = shared.fleet.using(noisy), shared.runtime("fleet").builds
    with ThreadPoolExecutor(2) as pool, locked(shared, "fleet", "rules"):
        stalled = pool.submit(fleet.get, UPDATE)
        soon(lambda: len(builds.holders) == 1)
        fleet.refused(429, "GET", UPDATE)
        ours = pool.submit(shared.fleet.get, UPDATE)
    assert (stalled.result()["full"], ours.result()["full"]) == (True, True)


def test_webhooks_that_hang_delay_no_other_organisation(shared, noisy):
    def attacked(fleet, listener, channels):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        form = {"url": url, "events": ["threats_reported"]}
        made = [fleet.post("/api/channels", form | {"name": fresh()}) for _ in range(channels)]
        report(enrol(fleet), brute_force(fresh_ip()))
        listener.settimeout(30)
        return [f"/api/channels/{each['id']}/deliveries" for each in made]

    fleet = shared.fleet.using(noisy)
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        socket.create_server(("127.0.0.1", 0)) as ours,
    ):
        logs = attacked(fleet, silent, 8)
        hanging = [silent.accept()[0] for _ in range(4)]
        attacked(shared.fleet, ours, 1)
        ours.accept()[0].close()
        theirs = [each for log in logs for each in fleet.get(log)]
        assert sorted(each["attempts"] for each in theirs) == [0] * 4 + [1] * 4
        assert {each["error"] for each in theirs} == {None}
        for connection in hanging:
            connection.close()


def test_an_import_stops_being_read_when_its_client_hangs_up(shared, noisy, monkeypatch):
    began, ended, read = threading.Event(), threading.Event(), documents.read

    def endless(*arguments):
        kind, items = read(*arguments)

        def for_ever(item):
            began.set()
            try:
                while True:
                    yield item
            finally:
                ended.set()

        return kind, for_ever(next(items))

    monkeypatch.setattr(documents, "read", endless)
    queue = shared.runtime("intel").part(Importer).queue
    with unanswered(shared.intel.using(noisy), "POST", "/api/import", b"[{},{},{}]"):
        assert began.wait(30)
        assert shared.intel.post("/api/import", fresh_ip())["new"] == 1
    assert ended.wait(30)
    soon(lambda: not queue.holders)


def test_a_document_of_too_many_values_is_refused_before_it_is_parsed(shared):
    body = b"[" + b"{}," * (documents.MAX_VALUES // 2) + b"{"
    refusal = shared.intel.refused(400, "POST", "/api/import", body)
    assert "more than 2,000,000 values" in refusal["error"]
