"""What channels are told, and when."""

import json
from datetime import timedelta

import pytest

from tests.fleet.test_marked import contact, tell
from tests.support.api import soon
from tests.support.receivers import receiving
from tests.support.samples import (
    act,
    beat,
    block_rule,
    brute_force,
    enrol,
    fresh,
    fresh_ip,
    report,
    sign_in,
)
from tests.support.world import new_world
from vedette_fleet.delivery.channels import messages, pacing
from vedette_schema.wire import EPOCH, Timestamp

CONSOLE = "https://soc.example/#"
NOW = Timestamp.parse("2026-01-01")


@pytest.fixture(scope="module")
def world(cluster, tmp_path_factory):
    settings = {"channel_private_ranges": "127.0.0.1/32", "portal_url": "https://soc.example/"}
    settings["MANAGER_HEARTBEAT_TIMEOUT_MS"] = 300
    folder = tmp_path_factory.mktemp("notices")
    with new_world(cluster, folder, "account", "fleet", **settings) as world:
        yield world


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


@pytest.fixture
def listen(fleet, receiver):
    """Subscribes a webhook. The result waits for one message of each type, and returns them."""

    def listen(*events):
        fleet.post("/api/channels", {"name": "hook", "url": receiver.url, "events": events})

        def told():
            soon(lambda: len(receiver.got) >= len(events))
            got = {(sent := json.loads(each.body))["type"]: sent for each in receiver.got}
            return [(got[name]["text"], got[name]["link"].removeprefix(CONSOLE)) for name in events]

        return told

    return listen


def host_block(agent, value):
    block = {"value": value, "reason": "5 failures", "createdAt": "2026-01-01"}
    agent.api.post(f"{agent.path}/blocks", {"blocks": [block]})


def test_an_attack_names_the_host_the_address_and_the_cause(fleet, listen):
    alert = {"type": "alert_threshold", "config": {"countPerHour": 3}}
    rules = [*block_rule(fleet)["rules"], alert]
    fleet.post("/api/policy", {"name": "p", "rules": rules})
    told = listen("threats_reported", "block_created", "alert_triggered", "host_blocks_changed")
    agent, address = enrol(fleet, hostname="web-1"), fresh_ip()
    report(agent, *[brute_force(address)] * 3)
    (block,) = fleet.get("/api/blocks")
    host_block(agent, address)
    threats, blocked, alerted, by_host = told()
    assert threats == (
        "web-1 reported 3 threats, of severity up to high. "
        f"Its latest of that severity is brute force from {address}.",
        f"/threats?agentId={agent.id}",
    )
    assert blocked[0].startswith(f"{address} was blocked on all hosts ")
    assert blocked[0].endswith(f"after it attacked web-1. Cause: {block['reason']}.")
    assert blocked[1] == f"/blocks/{block['id']}"
    assert alerted[0].endswith(f"The commonest is brute force from {address} on web-1.")
    assert by_host[0] == f"web-1 blocked {address} with no end. Cause: 5 failures."
    assert fleet.get(f"/api{by_host[1]}")["scope"] == "host"


def test_break_ins_actions_and_exposures(world, fleet, listen):
    told = listen("suspicious_sign_in", "action_reported", "exposure_found")
    agent, address, domain = enrol(fleet, hostname="web-1"), fresh_ip(), f"{fresh()}.example"
    report(agent, contact(domain=domain))
    tell(world, None, domain, "domain")
    fleet.post("/api/blocks", {"value": address, "reason": "r"})
    world.clock.advance(seconds=10)
    report(agent, sign_in(address, user="root\u202e"))
    act(agent, action="kill_process", status="failed", reason="Gone", details={"pid": 7})
    assert told() == [
        (
            f'A suspicious sign-in to web-1 succeeded from {address} over ssh as "root\\u202e". '
            "Cause: The address is blocked.",
            f"/threats?type=suspicious_sign_in&agentId={agent.id}",
        ),
        ("web-1 was to kill a process (pid 7), and it failed. Cause: Gone.", "/actions"),
        (
            f"Events on web-1 mention 1 known indicator: {domain.lower().replace('.', '[.]')}.",
            "/exposures",
        ),
    ]


def test_a_simulated_block_is_not_announced(fleet, listen, receiver):
    block_rule(fleet, threshold=1, simulate=True)
    told, real = listen("block_created"), fresh_ip()
    report(enrol(fleet), brute_force(fresh_ip()))
    assert [each["simulated"] for each in fleet.get("/api/blocks", simulated=True)] == [True]
    fleet.post("/api/blocks", {"value": real, "reason": "r"})
    assert told()[0][0].startswith(f"{real} was blocked")
    assert len(receiver.got) == 1


def test_what_people_decide(fleet, listen):
    told = listen("approval_decided", "action_ordered", "block_lifted", "agent_retagged")
    agent = enrol(fleet, hostname="web-1")
    asked = agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})
    fleet.post(f"/api/approvals/{asked['id']}", {"approve": False, "reason": "A drill"})
    act(agent)
    fleet.post(f"/api/actions/{fleet.get('/api/actions')[0]['id']}/undo")
    block = fleet.post("/api/blocks", {"value": "198.51.100.16/28", "reason": "r"})
    fleet.delete(f"/api/blocks/{block['id']}")
    fleet.patch(agent.path, {"tags": ["web"]})
    decided, ordered, lifted, retagged = (text for text, _ in told())
    assert decided == "The request of web-1 to isolate itself was denied. Cause: A drill."
    assert ordered == "web-1 was ordered to undo its action to isolate itself."
    assert lifted.startswith("The block of 198.51.100.16/28 on all hosts was lifted.")
    assert retagged == "web-1 now has the tags web."


def test_nothing_names_a_marked_entry(world, fleet, org, listen, receiver):
    told = listen(
        *("suspicious_sign_in", "threats_reported", "host_blocks_changed"),
        *("approval_requested", "action_reported"),
    )
    agent, address = enrol(fleet, hostname="web-1"), fresh_ip()
    tell(world, org, address)
    report(agent, sign_in(address))
    host_block(agent, address)
    about = {"action": "block_ip", "trigger": "blocklist_hit", "details": {"ip": address}}
    agent.api.post(f"{agent.path}/approvals", about)
    act(agent, **about, status="failed", reason=address)
    assert told()[0][0] == "A suspicious sign-in to web-1 succeeded."
    assert not [each for each in receiver.got if address.encode() in each.body]


def test_an_agent_that_falls_silent(fleet, listen):
    told, agent = listen("agent_offline"), enrol(fleet, hostname="web-1", ip="192.0.2.4")
    beat(agent)
    ((text, page),) = told()
    assert text.startswith("web-1 (192.0.2.4) went offline: it has been silent since ")
    assert page == f"/agents/{agent.id}"


def test_a_digest_that_fails_is_sent_again_whole(world, fleet, receiver):
    form = {"name": "s", "type": "slack", "url": receiver.url, "events": ["block_created"]}
    log, receiver.status = (
        f"/api/channels/{fleet.post('/api/channels', form)['id']}/deliveries",
        503,
    )
    values = [
        fleet.post("/api/blocks", {"value": fresh_ip(), "reason": "r"})["value"] for _ in range(5)
    ]

    def all_five(field, value):
        world.clock.advance(seconds=5)
        return [each[field] for each in fleet.get(log)] == [value] * 5

    soon(lambda: all_five("error", "The receiver answered 503."))
    receiver.status = 204
    soon(lambda: all_five("status", "delivered"))
    (text,) = [json.loads(each.body)["text"] for each in receiver.got if each.status == 204]
    assert text.startswith("5 events: block created (5).")
    assert all(value in text for value in values)


def test_a_flood_does_not_bury_a_rare_event():
    flood = [messages.Item("", "block_created", "&" * 200, None, NOW)] * 5000
    rare = messages.Item("", "agent_offline", "web-1 went offline.", None, NOW)
    text = json.loads(messages.for_slack([*flood, rare]))["text"]
    assert text.startswith("5,001 events: agent offline (1), block created (5,000).")
    assert "web-1 went offline." in text
    assert "And 4,997 more." in text
    assert len(text) < 4000


def test_the_quiet_grows_in_a_storm_and_urgent_events_cut_it_short():
    now, sent_at, until, quiets = NOW, EPOCH, EPOCH, []
    for _ in range(8):
        now = pacing.due("block_created", now, sent_at, until)
        sent_at, until = now, pacing.quiet_after(now, sent_at, until)
        quiets.append((until - now).seconds)
    assert quiets == [10, 20, 40, 80, 160, 320, 600, 600]
    assert pacing.due("suspicious_sign_in", now, sent_at, until) == now + timedelta(minutes=1)
    calm = until + timedelta(minutes=10)
    assert pacing.due("block_created", calm, sent_at, until) == calm
    assert pacing.quiet_after(calm, sent_at, until) == calm + timedelta(seconds=10)
