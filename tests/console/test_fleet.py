"""Agents, threats, blocks and responses."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP
from tests.support.samples import act, brute_force, enrol, report, submit, threat

pytestmark = pytest.mark.slow


AILING = {
    "enforcing": False,
    "enforcementError": "No nft.",
    "watching": True,
    "watchError": MARKUP,
    "problems": ["The disk is full."],
    "addresses": ["198.51.100.7"],
    "neverBlock": ["192.0.2.0/28"],
    "vouches": False,
}


def beat(agent, bundle=None, **host):
    agent.api.post(f"{agent.path}/heartbeat", {"bundleVersion": bundle, "host": host})


def block_on_host(agent, address):
    made = {"value": address, "reason": "Guessing", "createdAt": datetime.now(UTC).isoformat()}
    agent.api.post(f"{agent.path}/blocks", {"blocks": [made | {"policyVersion": "v7"}]})


def test_an_agents_event_appears_live(operator, apis):
    agent = enrol(apis["fleet"])
    operator.visit("#/threats")
    expect(operator.main.get_by_text("Live", exact=True)).to_be_visible()
    report(agent, brute_force("203.0.113.80"))
    operator.shows("203.0.113.80")

    later = operator.main.get_by_text("203.0.113.81").first
    operator.follows(
        lambda: report(agent, brute_force("203.0.113.81")),
        lambda timeout: expect(later).to_be_visible(timeout=timeout),
    )


def test_a_receipt_counts_only_the_agents_that_enforce(console, fleet):
    address = "203.0.113.100"
    block = fleet.post("/api/blocks", {"value": address, "reason": "Guessing"})
    version = block["receipt"]["version"]
    beat(enrol(fleet, hostname="sound"), version, enforcing=True)
    beat(enrol(fleet, hostname="broken"), version, enforcing=False, enforcementError="No nft.")
    beat(enrol(fleet, hostname="lenient"), version, enforcing=True, neverBlock=[address])
    beat(enrol(fleet, hostname="slow"), enforcing=True)
    console.visit(f"#/blocks/{block['id']}")

    console.shows("Blocked on 1 of 4 agents.")
    for state, row in {
        "Enforced": "sound.*has confirmed",
        "Not enforcing": "broken.*No nft",
        "Spared": "lenient.*never to block",
        "Waiting": "slow.*not confirmed",
    }.items():
        expect(console.rows(state)).to_have_text([re.compile(row)])
        expect(console.main.get_by_role("heading", name=f"{state}: 1")).to_be_visible()


def test_a_hosts_block_is_shown_live_and_lifted_with_fleets(console, fleet):
    address, agent = "203.0.113.101", enrol(fleet, hostname="web-1")
    fleet.post("/api/blocks", {"value": address, "reason": "By hand"})
    console.visit("#/blocks")
    rows = console.rows("Blocks")
    expect(rows).to_contain_text(["All hosts"])
    console.follows(
        lambda: block_on_host(agent, address),
        lambda timeout: expect(rows).to_have_count(2, timeout=timeout),
    )

    console.main.get_by_label("Scope").select_option("One host")
    console.press("Filter")
    expect(rows).to_have_text([re.compile("active.*Only web-1")])
    rows.get_by_role("link", name="Receipt").click()
    expect(console.main.locator(".facts")).to_contain_text(re.compile("Only web-1.*Policyv7"))
    console.press(f"Lift {address}")
    console.confirm("ends fleet's block and every host's own", "Lift")
    console.shows("Lifted on 0 of 1 agent.")
    assert [block["status"] for block in fleet.get("/api/blocks")] == ["lifted", "lifted"]


def test_a_very_wide_range_is_blocked_once_confirmed_and_shows_what_is_cut_out(console, fleet):
    console.visit("#/blocks")
    console.press("New block")
    console.fill({"Address or range": "8.0.0.0/8", "Reason": "A flood"}, "Block")
    console.confirm("is a very wide range", "Block all of it")
    expect(console.main).to_contain_text(re.compile("Cut out, because it is protected.*8.8.8.8"))
    (note,) = console.errors
    assert "400" in note
    console.errors.clear()
    console.press("Lift 8.0.0.0/8")
    console.confirm("ends the block of the range", "Lift")
    soon(lambda: fleet.total("/api/blocks", status="lifted") == 1)


def test_unblocking_elsewhere_ends_a_hosts_block_live(console, fleet):
    block_on_host(enrol(fleet), "203.0.113.102")
    console.visit("#/blocks")
    console.follows(
        lambda: fleet.post("/api/unblock", {"value": "203.0.113.102"}),
        lambda timeout: expect(console.rows("Blocks")).to_contain_text("lifted", timeout=timeout),
    )


def test_lifting_says_when_others_still_list_the_address(console, fleet, apis):
    address, agent = "203.0.113.103", enrol(fleet)
    apis["intel"].post("/api/pins", {"value": address, "reason": "Known bad"})
    soon(lambda: fleet.get("/api/why", value=address)["listed"])
    path = f"/blocks/{fleet.post('/api/blocks', {'value': address, 'reason': 'Too'})['id']}"
    console.visit("#/blocks")
    console.press(f"Lift {address}")
    console.confirm("If others still list it", "Lift")
    expect(console.page.locator("#toasts")).to_contain_text("Intel lists it too")

    beat(agent, fleet.get(f"/api{path}")["receipt"]["version"], enforcing=True)
    console.visit(f"#{path}")
    console.shows("Lifted on 0 of 1 agent.")
    expect(console.rows("Not in effect")).to_contain_text("still drops the address")


def test_agents_show_whether_they_enforce_and_watch(console, fleet):
    enrol(fleet, hostname="quiet")
    beat(enrol(fleet, hostname="sound"), enforcing=True, watching=True)
    beat(enrol(fleet, hostname="blind"), enforcing=True, watching=False)
    broken = enrol(fleet, hostname="broken")
    beat(broken, **AILING)
    console.visit("#/agents")

    for name, alarms, assurances in (
        ("quiet", [], []),
        ("sound", [], ["enforcing", "watching"]),
        ("blind", ["not watching"], ["enforcing"]),
        ("broken", ["not enforcing"], ["watching"]),
    ):
        row = console.rows("Agents").filter(has_text=name)
        expect(row.locator(".good", has_text="ing")).to_have_text(assurances)
        expect(row.locator(".bad", has_text="ing")).to_have_text(alarms)
    expect(console.rows("Agents").filter(has_text="quiet")).to_contain_text("not reported")

    console.visit(f"#/agents/{broken.id}")
    expect(console.main.get_by_role("alert")).to_have_text("It is not enforcing blocks. No nft.")
    for text in (MARKUP, "The disk is full.", "198.51.100.7", "192.0.2.0/28", "vouches for nobody"):
        console.shows(text)
    console.press("Remove")
    console.confirm("Removal is final", "Remove")
    expect(console.rows("Agents")).to_have_count(3)


def test_a_later_event_under_a_listed_domain_is_an_exposure(console, fleet, apis):
    submit(apis["intel"], threat("early.example", "domain"))
    details = {"domain": "www.early.example"}
    report(enrol(fleet), {"type": "dns_query", "severity": "low", "details": details})
    console.visit("#/exposures")

    expect(console.rows("Exposures")).to_contain_text(["early.example"])
    console.shows("before the listing or after it")
    console.rows("Exposures").get_by_role("link", name="events that mention").click()
    console.shows("www.early.example")


def test_an_action_shows_its_result_and_is_renewed_and_undone(apis, operator):
    agent = enrol(apis["fleet"])
    rules = {"sigma": {"loaded": 7, "skipped": {MARKUP: 2}}}
    beat(agent, capabilities={"actions": ["isolate_host"], "logs": [MARKUP], "rules": rules})
    approval = agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})
    act(agent, approvalId=approval["id"], reason=MARKUP, endsAt="2999-01-01")
    operator.visit(f"#/approvals?agentId={agent.id}")
    expect(operator.rows("Approvals")).to_contain_text(MARKUP)
    for address, verb in [
        (f"#/actions?agentId={agent.id}", "Renew"),
        (f"#/agents/{agent.id}", "Undo"),
    ]:
        operator.visit(address)
        operator.press(f"{verb} isolate_host on {agent.hostname}")
        operator.confirm(agent.hostname, verb)
        operator.shows(f"An order to {verb.lower()} it waits")
    operator.shows(f"2 skipped: {MARKUP}")
    assert [each["kind"] for each in agent.api.post(f"{agent.path}/heartbeat")["orders"]] == [
        "undo"
    ]
