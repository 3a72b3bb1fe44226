"""CrowdSec's bouncer protocol."""

import gzip
import shutil
import subprocess
from ipaddress import ip_network

import pytest

from tests.support.api import soon
from tests.support.samples import submit, threat

STREAM = "/v1/decisions/stream"
ADDRESS, RANGE = "203.0.113.5", "198.51.100.0/29"
FIREWALL, TRAEFIK = "crowdsec-firewall-bouncer/v0.0.34", "Crowdsec-Bouncer-Traefik-Plugin/1.X.X"


@pytest.fixture
def lapi(make_world):
    return make_world("intel")


def poll(api, **query):
    answer = api.using(None).with_headers(X_Api_Key=api.token).envelope("GET", STREAM, **query)
    return tuple({each["value"] for each in answer[part]} for part in ("new", "deleted"))


def addresses(*ranges):
    return {str(address) for each in ranges for address in ip_network(each)}


def retract(intel, value):
    intel.post("/api/retractions", {"value": value, "reason": "a mistake"})


def allow(intel, value):
    return intel.post("/api/allowlist", {"value": value, "reason": "ours"})


@pytest.mark.parametrize("path", [STREAM, "/v1/decisions"])
@pytest.mark.parametrize("headers", [{}, {"X_Api_Key": "wrong"}])
def test_a_bad_or_missing_key_is_403(world, path, headers):
    answer = world.intel.using(None).with_headers(**headers).send("GET", path)
    assert (answer.status_code, list(answer.json())) == (403, ["message"])


def test_changes_are_repeated_for_a_minute_and_a_new_bouncer_gets_everything(lapi):
    intel = lapi.intel
    submit(intel, threat(ADDRESS), threat(RANGE), threat("evil.example", "domain"))
    submit(intel, threat("203.0.113.6", severity="low"))
    new = intel.envelope("GET", STREAM, startup="true")["new"]
    assert {each["value"]: each["scope"] for each in new} == {ADDRESS: "Ip", RANGE: "Range"}
    assert {(each["type"], each["duration"]) for each in new} == {("ban", "4h0m0s")}
    lapi.clock.advance(minutes=2)
    assert poll(intel) == (set(), set())
    retract(intel, ADDRESS)
    assert poll(intel) == poll(intel) == (set(), {ADDRESS})
    lapi.clock.advance(minutes=2)
    assert poll(intel) == (set(), set())
    elsewhere = intel.with_headers(X_Forwarded_For="192.0.2.7")
    assert poll(elsewhere) == poll(intel, startup="true") == ({RANGE}, {ADDRESS})


def test_replicas_share_the_cursor_and_head_leaves_it(lapi):
    intel, replica = lapi.intel, lapi.start("intel")
    poll(intel)
    submit(intel, threat(ADDRESS))
    lapi.clock.advance(minutes=5)
    assert intel.status("HEAD", STREAM) == 200
    assert poll(replica) == ({ADDRESS}, set())
    assert poll(intel) == (set(), set())


def test_a_ban_is_renewed_in_time_for_both_bouncers_behind_one_address(lapi):
    intel = lapi.intel
    submit(intel, threat(ADDRESS, severity="critical"))
    poll(intel)
    renewed = []
    for _ in range(6):
        lapi.clock.advance(minutes=30)
        renewed += poll(intel)[0]
    assert ADDRESS in renewed
    ((second,),) = lapi.sql("intel", "SELECT number FROM indicators")
    lapi.clock.advance(seconds=(second + 2 - lapi.clock.seconds()) % 3600)
    assert poll(intel) == poll(intel) == ({ADDRESS}, set())


def test_a_bouncer_follows_every_change_of_a_cut(lapi):
    intel, held = lapi.intel, set()

    def follow():
        lapi.clock.advance(minutes=2)
        new, deleted = poll(intel)
        assert not new & deleted
        held.difference_update(deleted)
        held.update(new)
        assert held == set(intel.blocklist())
        return {int(address) % 8 for each in held for address in ip_network(each)}

    submit(intel, threat(RANGE), threat("198.51.100.0"), threat("198.51.100.2/31"))
    assert follow() == set(range(8))
    first = allow(intel, "198.51.100.1")
    assert follow() == set(range(8)) - {1}
    allow(intel, "198.51.100.6")
    assert follow() == set(range(8)) - {1, 6}
    retract(intel, "198.51.100.0")  # it stays, as a piece
    assert follow() == set(range(8)) - {1, 6}
    intel.delete(f"/api/allowlist/{first['id']}")
    assert follow() == set(range(8)) - {6}
    retract(intel, RANGE)
    assert follow() == {2, 3}


@pytest.mark.parametrize("program", [FIREWALL, TRAEFIK])
def test_a_bouncer_that_knows_no_ranges_holds_exactly_the_listed_addresses(lapi, program):
    intel, held = lapi.intel.with_headers(User_Agent=program), set()

    def as_kept(values):
        if program == FIREWALL:
            return {value.partition("/")[0] for value in values}
        return {value for value in values if "/" not in value}

    def follow():
        lapi.clock.advance(minutes=5)
        new, deleted = poll(intel)
        assert not new & deleted
        held.difference_update(as_kept(deleted))
        held.update(as_kept(new))
        assert held == addresses(*intel.blocklist())

    inner = ["198.51.100.0", "198.51.100.5", "198.51.100.6", "198.51.100.2/31"]
    submit(intel, *map(threat, [RANGE, *inner, "2001:db8::/126"]))
    follow()
    for value in ("198.51.100.5", "198.51.100.2/31", "2001:db8::/126"):
        retract(intel, value)
        follow()
    entry = allow(intel, "198.51.100.1")
    follow()
    intel.delete(f"/api/allowlist/{entry['id']}")
    follow()
    retract(intel, RANGE)
    follow()
    assert held == {"198.51.100.0", "198.51.100.6"}


@pytest.mark.slow
def test_the_smallest_ranges_are_expanded_and_one_that_is_crowded_out_is_still_lifted(lapi):
    intel, large, wide = (
        lapi.intel.with_headers(User_Agent=TRAEFIK),
        "2001:db8::/113",
        "2001:db8:1::/48",
    )
    submit(intel, threat(large), threat(wide))
    assert poll(intel)[0] == {large, wide} | addresses(large)
    submit(intel, threat(RANGE))
    assert poll(intel, startup="true")[0] == {large, wide, RANGE} | addresses(RANGE)
    retract(intel, large)
    retract(intel, wide)
    assert poll(intel)[1] == {large, wide} | addresses(large)


def test_marked_ranges_are_expanded_only_for_those_who_see_them(make_world):
    world = make_world("account", "intel")
    intel = world.intel.with_headers(User_Agent=FIREWALL)
    plain = intel.using(world.key("feed"))
    world.settle()
    submit(intel, threat(RANGE, tlp="amber"))
    assert poll(intel) == ({RANGE} | addresses(RANGE), set())
    assert poll(plain) == (set(), set())
    retract(intel, RANGE)
    assert poll(intel) == (set(), {RANGE} | addresses(RANGE))
    assert poll(plain) == (set(), set())


def test_kinds_of_bouncer_on_one_host_have_a_cursor_each(lapi):
    firewall, traefik = (lapi.intel.with_headers(User_Agent=each) for each in (FIREWALL, TRAEFIK))
    assert poll(firewall) == poll(traefik) == (set(), set())
    submit(lapi.intel, threat(ADDRESS))
    lapi.clock.advance(minutes=5)
    assert poll(firewall) == poll(traefik) == ({ADDRESS}, set())


def test_polls_go_on_when_a_keys_rate_for_whole_lists_is_used_up(make_world):
    world = make_world("account", "intel", feeds_per_minute=2)
    bouncer = world.intel.using(world.key("feed"))
    world.settle()
    world.begin_window(60)
    assert [bouncer.status("GET", STREAM, startup="true") for _ in range(3)] == [200, 200, 429]
    assert [bouncer.status("GET", STREAM) for _ in range(5)] == [200] * 5


def test_usage_metrics_are_taken(world):
    bouncer = world.intel.using(None).with_headers(X_Api_Key=world.token, Content_Encoding="gzip")
    figures = gzip.compress(b'{"remediation_components": []}')
    assert bouncer.status("POST", "/v1/usage-metrics", figures) == 201


@pytest.mark.parametrize("visitor", ["10.0.0.1", "127.0.0.1", "::1", "::ffff:192.0.2.1", "fe80::1"])
def test_no_visitors_address_is_an_error_which_traefik_would_take_for_a_ban(world, visitor):
    assert world.intel.send("GET", "/v1/decisions", ip=visitor).text == "null"


def test_one_address_is_answered_with_its_ban_or_null(lapi):
    intel = lapi.intel
    submit(intel, threat(RANGE))
    allow(intel, "198.51.100.1")
    (ban,) = intel.envelope("GET", "/v1/decisions", ip="198.51.100.2")
    assert (ban["scope"], ban["value"]) == ("Ip", "198.51.100.2")
    for clean in ("198.51.100.1", ADDRESS):
        assert intel.send("GET", "/v1/decisions", ip=clean).text == "null"
    for bad in ("", "evil.example", RANGE, "\0"):
        assert intel.status("GET", "/v1/decisions", ip=bad) == 400


@pytest.mark.slow
def test_the_real_bouncer_sees_an_entry_arrive_and_leave(lapi, tmp_path):
    if not (program := shutil.which("crowdsec-custom-bouncer")):
        pytest.skip("crowdsec-custom-bouncer is not installed")
    calls, script, config = (tmp_path / name for name in ("calls", "note.sh", "bouncer.yaml"))
    calls.touch()
    script.write_text(f'#!/bin/sh\necho "$1 $2" >> "{calls}"\n')
    script.chmod(0o700)
    config.write_text(
        f"bin_path: {script}\napi_url: {lapi.workers['intel'][0].url}/\napi_key: {lapi.token}\n"
        f"piddir: {tmp_path}\nlog_dir: {tmp_path}\nlog_mode: stdout\nlog_level: info\n"
        "update_frequency: 200ms\ndaemonize: false\nprometheus: {enabled: false}\n"
    )
    submit(lapi.intel, threat(RANGE))
    with subprocess.Popen([program, "-c", config], env={}) as bouncer:
        try:
            soon(lambda: f"add {RANGE}" in calls.read_text())
            submit(lapi.intel, threat(ADDRESS))
            soon(lambda: f"add {ADDRESS}" in calls.read_text())
            retract(lapi.intel, ADDRESS)
            soon(lambda: f"del {ADDRESS}" in calls.read_text())
        finally:
            bouncer.kill()


def test_a_list_that_is_encoded_in_parts_is_whole(lapi):
    values = {f"2001:db8:b::{number:x}:1" for number in range(1, 2002)}
    lapi.intel.post("/api/import", "\n".join(values), confidence=1, severity="critical")
    assert poll(lapi.intel, startup="true") == (values, set())
