import json
import socket

import pytest
from standardwebhooks import Webhook

from tests.support.api import soon
from tests.support.receivers import receiving
from tests.support.samples import brute_force, enrol, fresh, fresh_ip, report, sign_up
from tests.support.world import new_world
from vedette_domain.outbound import permits
from vedette_fleet.delivery.channels.sender import pause_after

LOOPBACK = {"channel_private_ranges": "127.0.0.1/32"}


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture(scope="module")
def pair(cluster, tmp_path_factory):
    with new_world(cluster, tmp_path_factory.mktemp("channels"), "fleet", **LOOPBACK) as world:
        world.start("fleet")
        yield world


def channel(fleet, org, url, **fields):
    form = {"name": fresh(), "url": url, "events": ["threats_reported"], "org_id": org}
    return fleet.post("/api/channels", form | fields)


def attack(fleet, org, **fields):
    report(enrol(fleet, org_id=org, **fields), brute_force(fresh_ip()))


def log(fleet, made, **query):
    return fleet.get(f"/api/channels/{made['id']}/deliveries", **query)


def first_error(fleet, made):
    soon(lambda: any(each["error"] for each in log(fleet, made)))
    return log(fleet, made)[0]["error"]


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "10.1.2.3", "169.254.1.1", "0.0.0.0", "::1", "::ffff:10.0.0.1", "fe80::1%lo"],
)
def test_the_guard_refuses_private_addresses(address):
    assert not permits(address, ("192.168.0.0/16",))


def test_the_guard_permits_public_addresses_and_allowed_ranges():
    assert permits("203.0.113.9", ())
    assert permits("::ffff:10.0.0.1", ("fc00::/7", "10.0.0.0/8"))


def test_pauses_double_up_to_a_ceiling():
    assert [pause_after(n).seconds for n in (1, 2, 3, 500)] == [5, 10, 20, 900]


def test_two_workers_send_each_event_of_the_organisation_once(pair, org, receiver, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", receiver.url)  # a proxy would be sent the whole URL
    attack(pair.fleet, org, hostname="too-early")
    made = channel(pair.fleet, org, f"{receiver.url}/hook?token=hush")
    attack(pair.fleet, fresh("org"), hostname="stranger")
    hosts = [f"web-{n}" for n in range(6)]
    for host in hosts:
        attack(pair.fleet, org, hostname=host)
    soon(lambda: len(log(pair.fleet, made, status="delivered")) == len(hosts))

    sent = [Webhook(made["secret"]).verify(each.body, each.headers) for each in receiver.got]
    assert sorted(each["data"]["hostname"] for each in sent) == hosts
    assert {each.path for each in receiver.got} == {"/hook?token=hush"}
    shown = str(pair.fleet.get("/api/channels", org_id=org) + pair.fleet.get("/api/audit-log"))
    assert made["secret"] not in shown
    assert "hush" not in shown
    pair.fleet.delete(f"/api/channels/{made['id']}")
    assert pair.fleet.total("/api/channels", org_id=org) == 0


def test_an_alert_reaches_its_channel_once_with_its_text_escaped(pair, org, receiver):
    named = channel(pair.fleet, org, receiver.url, name="soc", type="slack", events=[])
    both = channel(pair.fleet, org, receiver.url, name="all", events=["alert_triggered"])
    config = {"countPerHour": 1, "notifyChannels": ["soc", "all", "pager"]}
    rules = [{"type": "alert_threshold", "config": config}]
    policy = pair.fleet.post("/api/policy", {"name": "p", "org_id": org, "rules": rules})
    (warning,) = policy["warnings"]
    assert '"pager"' in warning
    attack(pair.fleet, org, hostname="<!channel> & co")
    for made in (named, both):
        soon(lambda made=made: [each["status"] for each in log(pair.fleet, made)] == ["delivered"])
    (slack,) = [each for each in receiver.got if "webhook-id" not in each.headers]
    assert "The last came from &lt;!channel&gt; &amp; co." in json.loads(slack.body)["text"]


def test_a_redirect_is_not_followed(pair, org, receiver):
    receiver.status = 307
    made = channel(pair.fleet, org, receiver.url)
    attack(pair.fleet, org)
    assert "307" in first_error(pair.fleet, made)
    (listed,) = pair.fleet.get("/api/channels", org_id=org)
    assert "307" in listed["error"]
    assert listed["failingSince"]
    pair.fleet.delete(f"/api/channels/{made['id']}")
    assert {each.path for each in receiver.got} == {"/"}


def test_a_receiver_that_was_down_gets_it_after_a_restart(make_world, org, receiver):
    world, receiver.status = make_world("fleet", **LOOPBACK), 503
    made = channel(world.fleet, org, f"http://localhost:{receiver.server_port}")
    attack(world.fleet, org)
    assert "503" in first_error(world.fleet, made)
    world.stop()
    receiver.status = 204
    world.clock.advance(minutes=2)
    world.start("fleet")
    world.start("fleet")
    soon(lambda: log(world.fleet, made)[0]["status"] == "delivered")

    first, last = receiver.got[0], receiver.got[-1]
    assert [each.status for each in receiver.got].count(204) == 1
    assert first.headers["webhook-id"] == last.headers["webhook-id"]
    assert first.headers["webhook-signature"] != last.headers["webhook-signature"]
    assert last.headers["Host"] == f"localhost:{receiver.server_port}"
    assert Webhook(made["secret"]).verify(last.body, last.headers)["type"] == "threats_reported"


def test_refusals_and_giving_up(make_world, org, receiver):
    world = make_world("fleet", max_channels=1)
    fleet, by_name = world.fleet, f"http://localhost:{receiver.server_port}"

    def refused(status, **fields):
        form = {"name": "new", "url": by_name, "org_id": org} | fields
        return fleet.refused(status, "POST", "/api/channels", form)["error"]

    assert "private range" in refused(400, url=receiver.url)
    for url in ("ftp://localhost", "http://", "http://localhost:99999", "http://a:b@localhost"):
        assert refused(400, url=url).startswith("url:")
    assert refused(400, events=["connected"]).startswith("events:")
    made = channel(fleet, org, by_name)
    refused(409, name=made["name"])
    assert "limit of 1" in refused(400)

    attack(fleet, org)
    assert "private range" in first_error(fleet, made)
    world.clock.advance(days=1)
    soon(lambda: log(fleet, made)[0]["status"] == "failed")
    assert receiver.got == []


def test_a_private_range_is_open_only_while_the_organisation_is_trusted(make_world, receiver):
    world = make_world("account", "fleet", **LOOPBACK)
    user = sign_up(world)
    fleet, org = world.fleet.using(user.token), user.org_id

    def trust(trusted):
        world.account.patch(f"/api/orgs/{org}", {"trusted": trusted})
        world.settle()

    form = {"name": "soc", "url": receiver.url, "org_id": org}
    for maker in (fleet, world.fleet):
        assert "trusts" in maker.refused(400, "POST", "/api/channels", form)["error"]
    by_name = channel(fleet, org, f"http://localhost:{receiver.server_port}")
    attack(fleet, org)
    assert "trusts" in first_error(fleet, by_name)
    fleet.delete(f"/api/channels/{by_name['id']}")

    trust(True)
    made = soon(lambda: channel(fleet, org, receiver.url))
    attack(fleet, org)
    soon(lambda: len(log(fleet, made, status="delivered")) == 1)

    trust(False)
    soon(lambda: fleet.refused(400, "POST", "/api/channels", form | {"name": fresh()}))
    attack(fleet, org)
    assert "trusts" in first_error(fleet, made)
    assert len(receiver.got) == 1


def test_an_airgap_stops_even_the_channels_made_before_it(make_world, org, receiver):
    world, by_name = make_world("fleet", **LOOPBACK), f"http://localhost:{receiver.server_port}"
    earlier = channel(world.fleet, org, by_name)
    world.stop()
    fleet = world.start("fleet", airgap=1, airgap_ranges="127.0.0.1")
    for url in (by_name, "http://127.0.0.2"):
        refusal = fleet.refused(400, "POST", "/api/channels", {"name": fresh(), "url": url})
        assert "VEDETTE_AIRGAP" in refusal["error"]
    allowed = channel(fleet, org, receiver.url)
    attack(fleet, org)
    assert "VEDETTE_AIRGAP" in first_error(fleet, earlier)
    soon(lambda: log(fleet, allowed)[0]["status"] == "delivered")
    assert len(receiver.got) == 1


def test_a_delivery_is_retried_after_the_clock_is_set_back(make_world, org, receiver):
    world, receiver.status = make_world("fleet", **LOOPBACK), 503
    made = channel(world.fleet, org, f"http://localhost:{receiver.server_port}")
    attack(world.fleet, org)
    assert "503" in first_error(world.fleet, made)
    world.stop()
    world.sql("fleet", "UPDATE channels SET busy_until = %s", world.clock.now())  # a dead worker's
    receiver.status = 204
    world.clock.step(days=-30)
    world.start("fleet")

    def delivered():
        world.clock.advance(minutes=1)  # `soon` gives up within a day of these
        return log(world.fleet, made)[0]["status"] == "delivered"

    soon(delivered)


def test_a_worker_that_is_told_to_stop_still_records_the_delivery_under_way(make_world, org):
    world = make_world("fleet", **LOOPBACK)
    runtime = world.runtime("fleet")

    async def stop_soon(tx):
        runtime.stop_soon()

    with socket.create_server(("127.0.0.1", 0)) as slow:
        slow.settimeout(30)
        made = channel(world.fleet, org, f"http://127.0.0.1:{slow.getsockname()[1]}")
        attack(world.fleet, org)
        with slow.accept()[0] as connection:
            connection.recv(1)
            world.transact("fleet", stop_soon)
            connection.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")
            soon(lambda: log(world.fleet, made)[0]["status"] == "delivered")
    assert log(world.fleet, made)[0]["attempts"] == 1
