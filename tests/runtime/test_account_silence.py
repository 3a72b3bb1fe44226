"""What intel and fleet allow while they do not hear from account."""

from functools import partial

import pytest

from tests.runtime.probe import local_key
from tests.support.api import soon, soon_passes
from tests.support.samples import brute_force, enrol, fresh_ip, report, sign_up
from vedette_domain.account_copy.replica import AccountReplica

AUDIT = "/api/audit-log"


@pytest.fixture
def make_world(make_world):
    return partial(make_world, account_silence_seconds="")  # the default


def cut_off(world):
    world.bus.stop()
    for workers in world.workers.values():
        for worker in workers:
            soon(lambda worker=worker: worker.runtime.bus.state == "disconnected")
    share(world)


def share(world):
    """As each worker does every few seconds."""
    for worker in world.workers["fleet"]:
        worker.run(worker.runtime.directory.silence.share())


def is_served(api):
    return api.status("GET", AUDIT) == 200


def out_of_touch(api):
    error = api.refused(503, "GET", AUDIT)
    assert error["code"] == "account_unreachable"
    assert "no word from account for over 900 s" in error["error"]


def test_accounts_credentials_get_503_and_protection_goes_on(make_world):
    world = make_world()
    session, feed, agent = sign_up(world).token, world.key("feed"), enrol(world.fleet)
    doomed = world.account.post("/api/keys", {"name": "doomed", "role": "admin"})
    own = {name: local_key(world, "admin", service=name) for name in ("intel", "fleet")}
    world.settle()
    world.clock.advance(hours=1)  # account is quiet, but well
    for service in (world.intel, world.fleet):
        soon(partial(is_served, service))
    with world.fleet.stream() as stream:
        cut_off(world)
        world.account.delete(f"/api/keys/{doomed['id']}")
        world.clock.advance(minutes=13)
        world.fleet.using(session).get(AUDIT)
        world.clock.advance(minutes=2)
        stream.next("END")
    for name, key in own.items():
        service = getattr(world, name)
        for token in (world.token, session, doomed["key"]):
            out_of_touch(service.using(token))
        service.using(key).get(AUDIT)
    assert world.intel.using(feed).blocklist() == []
    agent.api.post(f"{agent.path}/heartbeat")

    world.bus.start()
    for service in (world.intel, world.fleet):
        soon(partial(is_served, service.using(session)))
        service.using(doomed["key"]).refused(401, "GET", AUDIT)


def test_neither_a_restart_nor_a_clock_set_back_buys_more_time(make_world, monkeypatch):
    # A periodic round that began before a jump of the clock would store the old time after it.
    monkeypatch.setattr("vedette_domain.account_copy.directory._SHARE_SECONDS", 3600)
    world = make_world("account", "fleet")
    world.fleet.get(AUDIT)
    cut_off(world)
    world.clock.advance(minutes=5)
    world.clock.step(hours=-1)
    share(world)
    world.stop("fleet")
    world.clock.advance(minutes=8)
    replicas = [world.start("fleet"), world.start("fleet")]
    for fleet in replicas:
        fleet.get(AUDIT)
    world.clock.advance(minutes=2)
    for fleet in replicas:
        out_of_touch(fleet)

    world.stop("fleet")
    world.sql("fleet", "UPDATE account_silence SET seconds = 0")
    world.clock.step(hours=-1)  # so nobody can tell for how long fleet was stopped
    out_of_touch(world.start("fleet"))


def test_a_worker_without_nats_relies_on_one_that_has_it(make_world):
    world = make_world("account", "fleet")
    alone = world.start("fleet", nats_url="")
    world.clock.advance(hours=1)
    soon(partial(is_served, world.fleet))

    def told():  # a periodic round that began before the clock's jump can undo one sharing
        share(world)
        alone.get(AUDIT)

    soon_passes(told)


@pytest.mark.parametrize("with_bus", [False, True])
def test_a_service_with_no_account_goes_on_and_adopts_organisations(make_world, with_bus):
    world = make_world("fleet", with_bus=with_bus)
    world.clock.advance(days=1)
    enrol(world.fleet, org_id="branch")
    assert world.sql("fleet", "SELECT trusted FROM organisations WHERE id = 'branch'") == [(True,)]


def test_an_organisation_that_is_not_known_yet_is_untrusted(make_world):
    world = make_world()
    cut_off(world)
    org = sign_up(world).account.get("/api/org")["id"]
    attacker = fresh_ip()
    for _ in range(2):  # as sensors, they would list it
        report(enrol(world.fleet, org_id=org), brute_force(attacker))
    key = local_key(world, "reporter", org, service="intel")
    a_range = {"threats": [{"type": "ip", "value": "203.0.113.0/28", "source": "test"}]}
    assert (
        world.intel.using(key).refused(403, "POST", "/api/threats", a_range)["code"] == "untrusted"
    )
    world.bus.start()
    world.settle()
    assert world.intel.blocklist() == []


def test_a_revocation_that_fails_is_never_parked(make_world, monkeypatch):
    world = make_world("account", "fleet")
    keys = [world.account.post("/api/keys", {"name": "doomed", "role": "admin"}) for _ in range(2)]
    world.settle()

    async def fail(*_):
        raise RuntimeError("cannot digest it")

    apply = AccountReplica.apply

    async def fail_at_revocations(self, tx, events):
        revokes = any(event.NAME == "credentials_revoked" for event in events)
        await (fail if revokes else apply)(self, tx, events)

    monkeypatch.setattr(AccountReplica, "apply", fail_at_revocations)
    world.account.delete(f"/api/keys/{keys[0]['id']}")
    soon(lambda: world.fleet.using(keys[0]["key"]).refused(401, "GET", AUDIT))

    monkeypatch.setattr(AccountReplica, "apply", fail)  # so that no snapshot can stand in
    world.account.delete(f"/api/keys/{keys[1]['id']}")
    soon(lambda: world.sql("fleet", "SELECT seq FROM positions WHERE owner = 'account'") == [(-1,)])
    world.clock.advance(minutes=16)
    out_of_touch(world.fleet.using(keys[1]["key"]))
    monkeypatch.undo()
    soon(lambda: world.fleet.using(keys[1]["key"]).refused(401, "GET", AUDIT))
    assert world.sql("fleet", "SELECT * FROM parked") == []
