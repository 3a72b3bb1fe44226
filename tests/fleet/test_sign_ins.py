"""Sign-ins clear failures and make an address known, unless they look like a break-in."""

import pytest

from tests.support.api import soon
from tests.support.mirrors import UpdateMirror, held
from tests.support.samples import (
    ago,
    beat,
    block_rule,
    enrol,
    fresh_ip,
    mistype,
    report,
    sign_in,
    submit,
    threat,
)


def active(fleet):
    return [block["value"] for block in fleet.get("/api/blocks", status="active")]


def is_known(fleet, address):
    return "known" in [each["kind"] for each in fleet.get("/api/why", value=address)["exemptions"]]


def unvouching(fleet):
    beat(agent := enrol(fleet), vouches=False)
    return agent


def test_a_success_clears_that_users_failures_on_every_host_and_no_others(fleet):
    block_rule(fleet, threshold=4)
    hosts, address = [unvouching(fleet) for _ in range(3)], fresh_ip()
    report(hosts[0], mistype(address, "root"))
    for failed_on, signed_in_on in zip(hosts, hosts[1:] + hosts[:1], strict=True):
        report(failed_on, mistype(address), mistype(address))
        report(signed_in_on, sign_in(address))
    report(hosts[1], mistype(address), mistype(address))
    assert (active(fleet), is_known(fleet, address)) == ([], False)
    report(hosts[2], mistype(address))
    assert active(fleet) == [address]


def test_a_success_clears_only_what_came_before_it_however_they_arrive(world, fleet):
    block_rule(fleet, threshold=5)
    agent, address, now = unvouching(fleet), fresh_ip(), ago(world, seconds=1)
    failure = mistype(address, timestamp=now)
    report(agent, failure, failure, sign_in(address, timestamp=now), failure, failure)
    report(enrol(fleet), *[mistype(address, timestamp=ago(world, minutes=1))] * 2)
    report(agent, failure, failure)
    assert active(fleet) == []
    report(agent, failure)
    assert active(fleet) == [address]


def test_sign_ins_are_in_no_threat_list_count_or_alert(fleet):
    alert = {"type": "alert_threshold", "config": {"countPerHour": 1}}
    fleet.post("/api/policy", {"name": "Alert", "rules": [alert]})
    agent, event = enrol(fleet), sign_in(fresh_ip(), eventId="one", severity="critical")
    with fleet.stream(types="threats_reported,alert_triggered,policy_created") as stream:
        answers = [report(agent, event, event), report(agent, event)]
        fleet.post("/api/policy", {"name": "Marker", "rules": []})
        assert [frame.name for frame in stream.until("policy_created")] == ["policy_created"]
    assert [each["received"] for each in answers] == [2, 1]
    assert len({each for answer in answers for each in answer["eventIds"]}) == 1
    assert fleet.total("/api/threats") == fleet.get("/api/threats/summary")["total"] == 0
    assert fleet.get("/api/threats/feed")["events"] == []
    assert fleet.get(agent.path)["recentThreats"] == 0


def test_a_sign_in_that_names_no_address_is_refused(fleet):
    agent = enrol(fleet)
    for event in (sign_in(None), sign_in("somewhere"), sign_in(fresh_ip(), user=None)):
        refusal = agent.api.refused(400, "POST", f"{agent.path}/events", {"events": [event]})
        assert refusal["error"].startswith("events[0].details")


def test_a_known_address_needs_ten_times_the_threshold_on_one_host(fleet):
    block_rule(fleet)
    one, other, address = enrol(fleet), enrol(fleet), fresh_ip()
    report(one, sign_in(address))
    for agent in (one, other):
        report(agent, *[mistype(address, "root")] * 29)
    (withheld,) = fleet.get("/api/blocks")
    assert (withheld["status"], one.hostname in withheld["outcome"]) == ("withheld", True)
    report(other, mistype(address, "root"))
    assert address in held(one)


def test_only_ssh_makes_an_address_known_and_only_for_30_days(make_world):
    world = make_world("fleet")
    agent, by_ssh, by_mail, mirror = enrol(world.fleet), fresh_ip(), fresh_ip(), UpdateMirror()

    def agents_know():
        mirror.sync(world.fleet)
        return mirror.spared["known"]

    report(agent, sign_in(by_ssh, timestamp=ago(world, days=29)), sign_in(by_mail, service="imap"))
    assert [is_known(world.fleet, each) for each in (by_ssh, by_mail)] == [True, False]
    soon(lambda: agents_know() == {by_ssh})
    world.clock.advance(days=1)
    assert not is_known(world.fleet, by_ssh)
    soon(lambda: agents_know() == set())


def test_a_host_that_stops_vouching_takes_its_word_back(fleet):
    agent, address = enrol(fleet), fresh_ip()
    report(agent, sign_in(address))
    beat(agent, vouches=False)
    assert not is_known(fleet, address)


@pytest.mark.parametrize("listing", ["2001:db8:51::5", "2001:db8:52::4/126"])
def test_a_known_address_that_intel_lists_is_spared_and_exposed_until_blocked_by_hand(
    world, fleet, listing
):
    agent, outsider, mirror = enrol(fleet), enrol(world.fleet), UpdateMirror()
    address = listing.replace("4/126", "5")

    def served():
        world.settle()
        mirror.sync(agent.api)
        assert mirror.held == held(agent)
        return {each for each in mirror.held if each.startswith(listing[:12])}

    report(agent, sign_in(address))
    assert served() == set()
    submit(world.intel, threat(listing))
    rest = {"2001:db8:52::4", "2001:db8:52::6/127"} if "/" in listing else set()
    assert served() == rest
    assert listing in held(outsider)
    (exposure,) = fleet.get("/api/exposures")
    assert (exposure["value"], exposure["hosts"][0]["agentId"]) == (listing, agent.id)

    report(agent, sign_in(address))
    assert fleet.get("/api/threats") == []
    block = fleet.post("/api/blocks", {"value": address, "reason": "Stolen"})
    assert served() == rest | {address}
    assert fleet.delete(f"/api/blocks/{block['id']}")["warnings"] == []
    assert served() == rest

    beat(agent, vouches=False)
    soon(lambda: served() == {listing})


def blocked(world, fleet, agent, address):
    fleet.post("/api/blocks", {"value": address, "reason": "By hand"})


def blocked_on_a_host(world, fleet, agent, address):
    block = {"value": address, "reason": "A rule", "createdAt": ago(world, seconds=1)}
    agent.api.post(f"{agent.path}/blocks", {"blocks": [block]})


def listed(world, fleet, agent, address):
    submit(world.intel, threat(address))
    world.settle()


def past_ten_with_no_policy(world, fleet, agent, address):
    report(agent, *[mistype(address)] * 10)


def past_a_host_rule(world, fleet, agent, address):
    block_rule(fleet, scope="host")
    report(agent, *[mistype(address)] * 3)


@pytest.mark.parametrize(
    ("prepare", "cause"),
    [
        (blocked, "blocked"),
        (blocked_on_a_host, "blocked"),
        (listed, "lists"),
        (past_ten_with_no_policy, "failed 10 times"),
        (past_a_host_rule, "past a threshold"),
    ],
)
def test_a_success_that_looks_like_a_break_in_is_critical(world, fleet, prepare, cause):
    agent, address = enrol(fleet), fresh_ip()
    prepare(world, fleet, agent, address)
    for _ in range(2):
        report(agent, sign_in(address, eventId="one"))
    (event,) = fleet.get("/api/threats", severity="critical")
    assert (event["type"], event["details"]["sourceIp"]) == ("suspicious_sign_in", address)
    assert cause in event["details"]["cause"]
    assert not is_known(fleet, address)


def test_a_right_guess_in_the_same_batch_does_not_save_an_attacker(fleet):
    block_rule(fleet)
    address = fresh_ip()
    report(enrol(fleet), *[mistype(address)] * 3, sign_in(address))
    assert active(fleet) == [address]
    assert fleet.total("/api/threats", severity="critical") == 1


def test_a_right_guess_is_found_out_when_its_failures_arrive_late(world, fleet):
    block_rule(fleet)
    broken_into, late, address = enrol(fleet), enrol(fleet), fresh_ip()
    report(broken_into, sign_in(address, timestamp=ago(world, seconds=20)))
    assert is_known(fleet, address)
    report(late, *[mistype(address, timestamp=ago(world, seconds=30))] * 40)
    (event,) = fleet.get("/api/threats", severity="critical")
    assert (event["agentId"], active(fleet), is_known(fleet, address)) == (
        broken_into.id,
        [address],
        False,
    )
    assert event in fleet.get("/api/threats/feed")["events"]


def test_a_sign_in_that_arrives_late_undoes_what_a_known_address_was_spared(world, fleet):
    block_rule(fleet)
    address = fresh_ip()
    report(enrol(fleet), *[mistype(address, "root")] * 10)
    assert active(fleet) == [address]
    report(enrol(fleet), sign_in(address, timestamp=ago(world, minutes=20)))
    world.settle()
    assert (active(fleet), world.intel.lookup(address)["status"]) == ([], "expired")


@pytest.mark.parametrize(
    ("vouches", "user", "lifted"),
    [(True, "root", True), (False, "alice", True), (False, "root", False)],
)
def test_a_success_among_failures_spares_its_user_though_it_arrives_last(
    world, fleet, vouches, user, lifted
):
    block_rule(fleet)
    beat(late := enrol(fleet), vouches=vouches)
    address, times = fresh_ip(), [ago(world, seconds=n) for n in (3, 2, 1)]
    report(enrol(fleet), *(mistype(address, user, timestamp=at) for at in times[::2] * 2))
    assert active(fleet) == [address]
    report(late, sign_in(address, timestamp=times[1]))
    assert (active(fleet) == [], fleet.total("/api/threats", severity="critical")) == (lifted, 0)


def test_a_late_sign_in_is_judged_by_how_things_stood_then(world, fleet):
    block_rule(fleet, scope="host")
    agent, during, after, before = enrol(fleet), fresh_ip(), fresh_ip(), fresh_ip()
    times = {"createdAt": ago(world, minutes=30), "expiresAt": ago(world, minutes=20)}
    blocks = [{"value": each, "reason": "A rule"} | times for each in (during, after)]
    agent.api.post(f"{agent.path}/blocks", {"blocks": blocks})
    soon(lambda: active(fleet) == [])
    report(agent, *[mistype(after, timestamp=ago(world, minutes=31))] * 3)
    listed(world, fleet, agent, before)
    for address, minutes in [(during, 25), (after, 10), (before, 10)]:
        report(agent, sign_in(address, timestamp=ago(world, minutes=minutes)))
    assert [is_known(fleet, each) for each in (during, after, before)] == [False, True, True]


def test_a_stale_mail_password_raises_no_alarm_for_others_behind_the_address(fleet):
    agent, carrier = enrol(fleet), fresh_ip()
    stale = mistype(carrier, details={"sourceIp": carrier, "service": "imap", "user": "alice"})
    report(agent, *[stale] * 30, *(sign_in(carrier, user, "imap") for user in ("bob", "alice")))
    alarms = fleet.get("/api/threats", type="suspicious_sign_in")
    assert [each["details"]["user"] for each in alarms] == ["alice"]
