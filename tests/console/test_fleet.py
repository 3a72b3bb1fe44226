"""Hosts, threats, blocks, responses and channels."""

import base64
import hmac
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP
from tests.support.receivers import receiving
from tests.support.samples import act, brute_force, enrol, report, submit, threat
from tests.support.stack import running_stack
from vedette_client.install_line import one_line
from vedette_fleet.delivery.stream.event_types import EVENT_TYPES
from vedette_local import certificates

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


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Channels of a trusted organisation may point at this machine."""
    environment = {"VEDETTE_CHANNEL_PRIVATE_RANGES": "127.0.0.1"}
    with running_stack(tmp_path_factory.mktemp("stack"), "--open", environment=environment) as made:
        yield made


def beat(agent, bundle=None, **host):
    agent.api.post(f"{agent.path}/heartbeat", {"bundleVersion": bundle, "host": host})


def block_on_host(agent, address, reason="Guessing"):
    made = {"value": address, "reason": reason, "createdAt": datetime.now(UTC).isoformat()}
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
    expect(console.main.locator(".facts")).to_contain_text(re.compile("Only web-1.*Policy v7"))
    console.press(f"Lift {address}")
    console.confirm("This ends 2 blocks, on 1 host.", "Lift")
    console.shows("Lifted on 0 of 1 agent.")
    assert [block["status"] for block in fleet.get("/api/blocks")] == ["lifted", "lifted"]


def test_a_very_wide_range_is_blocked_once_confirmed_and_shows_what_is_cut_out(console, fleet):
    enrol(fleet)
    console.visit("#/blocks")
    console.press("New block")
    console.page.get_by_label("Address or range").fill("8.0.0.0/8")
    expect(console.page.get_by_role("dialog")).to_contain_text("16,777,216 addresses on 1 host.")
    console.fill({"Reason": "A flood"}, "Block")
    console.confirm("is a very wide range", "Block all of it")
    expect(console.main).to_contain_text(re.compile("Cut out, because it is protected.*8.8.8.8"))
    (note,) = console.errors
    assert "400" in note
    console.errors.clear()
    console.press("Lift 8.0.0.0/8")
    console.confirm("This ends 1 block, on 1 host.", "Lift")
    soon(lambda: fleet.total("/api/blocks", status="lifted") == 1)


def test_lifting_a_subscribers_range_counts_the_addresses_in_it(console, fleet):
    network = "2001:db8:5:6::/64"
    for value in ("2001:db8:5:6::1", "2001:db8:5:6::2", "2001:db8:5:6::3", network):
        fleet.post("/api/blocks", {"value": value, "reason": "Guessing"})
    console.visit("#/blocks")
    console.press(f"Lift {network}")
    console.confirm("This ends 4 blocks", "Lift")
    assert fleet.total("/api/blocks", status="lifted") == 4


def test_an_operators_tables_fit_a_laptop_and_reasons_are_in_words(operator, apis):
    host = {"hostname": "web-frontend-01.eu-west.example.com", "os": "Debian GNU/Linux 12"}
    agent = enrol(apis["fleet"], **host, tags=["production", "web"])
    beat(agent, enforcing=False, watching=False)
    block_on_host(agent, "2001:db8:1234:5678::/64", "5 or more brute_force events within 1h")
    operator.page.set_viewport_size({"width": 1280, "height": 800})
    for name, text in {
        "Agents": "not enforcing",
        "Blocks": "5 or more “Failed sign-in” events within 1h",
    }.items():
        operator.visit(f"#/{name.lower()}")
        table = operator.main.get_by_role("group", name=name, exact=True)
        expect(table).to_contain_text(text)
        assert table.evaluate("(box) => box.scrollWidth - box.clientWidth") == 0, name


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
    block_on_host(broken, "203.0.113.104")
    report(broken, brute_force("203.0.113.104"), brute_force("203.0.113.105"))
    console.press("Remove")
    console.confirm(re.compile("Removal is final.*1 of its own.*its 2 events"), "Remove")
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
        operator.press(f"{verb} isolate the host on {agent.hostname}")
        operator.confirm(agent.hostname, verb)
        operator.shows(f"An order to {verb.lower()} it waits")
    operator.shows(f"2 skipped: {MARKUP}")
    assert [each["kind"] for each in agent.api.post(f"{agent.path}/heartbeat")["orders"]] == [
        "undo"
    ]


def make_installer(console, fields):
    console.fill(fields, "Make the installer")
    line = console.main.locator("pre").text_content()
    return line, re.search(r"Bearer (\S+)'", line)[1]


def test_a_host_is_added_with_the_commands_line_and_appears_live(console, fleet, stack):
    console.visit("#/agents")
    console.main.get_by_role("link", name="Add a host").last.click()
    starter = console.main.get_by_role("link", name="Publish the starter policy")
    expect(starter).to_have_attribute("href", "#/policies/new?starter=1")
    enrol(fleet, hostname="earlier")
    console.main.get_by_label("The line works for").select_option("1 hour")
    line, token = make_installer(console, {"Tags, with commas between (optional)": "web, eu"})
    assert line == f" {one_line(stack.url('fleet'), token, None)}"
    (made,) = fleet.get("/api/installers")
    life = datetime.fromisoformat(made["expiresAt"]) - datetime.fromisoformat(made["createdAt"])
    assert (sorted(made["tags"]), life.total_seconds()) == (["eu", "web"], 3600)

    console.follows(
        lambda: beat(enrol(fleet.using(token), hostname="fresh")),
        lambda timeout: expect(console.rows("New hosts")).to_have_text(
            [re.compile("fresh.*online.*web")], timeout=timeout
        ),
    )
    console.rows("Installers").get_by_role("button", name="Revoke").click()
    console.confirm("The hosts that it added stay", "Revoke")
    console.shows("No installer is in force.")
    expect(console.main.locator("pre")).to_have_count(0)
    assert fleet.get("/api/installers") == []


def test_an_installer_needs_tls_and_brings_a_private_authority_along(
    console, fleet, stack, tmp_path
):
    trust = certificates.trust(certificates.issue(tmp_path, ["::1"]))
    console.page.route("**/trust.json", lambda route: route.fulfill(json=trust))
    console.visit("#/add-host")
    address = "Fleet's address, as hosts reach it"
    console.fill({address: "http://fleet.example"}, "Make the installer")
    console.shows("must begin with https://")
    assert fleet.get("/api/installers") == []

    line, token = make_installer(console, {address: "https://[::1]:8443/"})
    assert line == f" {one_line('https://[::1]:8443', token, trust['pin'])}"
    with stack.client("fleet", token) as client:
        assert trust["authority"].splitlines()[1] in client.get("/api/installer").text


def test_editing_tags_foretells_the_policy_that_fleet_then_gives(console, fleet):
    rules = [{"type": "block_ip", "config": {"trigger": "brute_force"}}]
    fleet.post("/api/policy", {"name": "Everyone", "rules": rules})
    web = fleet.post("/api/policy", {"name": "Web", "rules": rules, "tags": ["web"]})
    agent = enrol(fleet)
    enrol(fleet)
    beat(agent, capabilities={"actions": ["kill_process"], "detects": ["brute_force"]})
    console.visit(f"#/agents/{agent.id}")
    expect(console.main).to_contain_text(
        re.compile("watches.*Failed sign-in.*may do.*Kill a process")
    )
    console.press("Edit tags")
    expect(console.page.get_by_role("dialog")).to_contain_text("gets the policy Everyone")
    console.page.get_by_label("Tags, with commas between").fill("eu, web")
    console.confirm("gets the policy Web", "Save")
    assert fleet.get(f"/api/policy/agent/{agent.id}")["policyId"] == web["id"]
    console.visit("#/agents?tag=web")
    expect(console.rows("Agents")).to_contain_text([agent.hostname])
    expect(console.rows("Agents")).to_have_count(1)


def test_the_summary_follows_the_filters_and_events_are_in_words(console, fleet):
    loud, quiet = "203.0.113.110", "2001:db8::7"
    low = brute_force(quiet, severity="low", type="port_scan")
    report(enrol(fleet), brute_force(loud), brute_force(loud), low)
    console.visit("#/threats")
    total = console.main.locator(".figures dd").first
    expect(total).to_have_text("3")
    console.main.get_by_label("Type").select_option("Port scan")
    console.press("Filter")
    expect(total).to_have_text("1")
    expect(console.main).not_to_contain_text(loud)
    rows = console.rows("Threat events")
    expect(rows).to_have_text([re.compile(f"Port scan.*Source address{quiet}")])
    assert "#/address?value=2001%3Adb8%3A%3A7" in console.links(rows)


def test_fleets_own_allowlist_entry_is_seen_and_ended(console, fleet):
    enrol(fleet)
    fleet.post("/api/allowlist", {"value": "203.0.113.111", "reason": "The office"})
    console.visit("#/blocks")
    console.main.get_by_role("link", name="Fleet's allowlist").click()
    expect(console.rows("Entries")).to_contain_text(["The office"])
    console.press("End 203.0.113.111")
    console.confirm("can be blocked again on 1 host", "End")
    console.shows("Fleet has no entries of its own.")
    assert fleet.get("/api/allowlist") == []


def test_a_request_for_approval_is_a_sentence_and_is_decided(console, fleet):
    agent = enrol(fleet, hostname="web-2")
    details = {"pid": 42, "executable": "/opt/miner", "commandLine": MARKUP}
    agent.api.post(f"{agent.path}/approvals", {"action": "kill_process", "details": details})
    console.visit("#/approvals")
    console.press("Approve kill a process on web-2")
    console.confirm(f"Kill process 42, /opt/minerCommand line{MARKUP}", "Approve")
    assert [each["status"] for each in fleet.get("/api/approvals")] == ["approved"]


def test_a_channel_is_added_tested_delivered_to_and_removed(operator, apis):
    page, fleet = operator.page, apis["fleet"]
    operator.visit("#/channels")
    operator.press("New channel")
    page.get_by_text("More events").click()
    offered = page.get_by_role("checkbox").evaluate_all("(all) => all.map((box) => box.name)")
    assert set(offered) == EVENT_TYPES - {"connected", "resync"}
    page.get_by_label("A block is made for all hosts").check()
    with receiving() as receiver:
        operator.fill({"Name": "on-call", "Webhook's URL": f"{receiver.url}/hook"}, "Add")
        secret = page.get_by_role("dialog").locator("pre").text_content()
        operator.press("Done")

        receiver.status = 500
        operator.press("Test on-call")
        expect(page.locator("#toasts")).to_contain_text(re.compile("on-call failed.*500"))
        expect(operator.rows("Channels")).to_contain_text("failing")
        receiver.status = 204
        operator.press("Test on-call")
        expect(page.locator("#toasts")).to_contain_text("accepted a test message")
        expect(operator.rows("Channels")).to_contain_text("no failures")
        sent = receiver.got[0]
        signed = "{webhook-id}.{webhook-timestamp}.".format(**sent.headers).encode() + sent.body
        digest = hmac.digest(base64.b64decode(secret.removeprefix("whsec_")), signed, "sha256")
        assert base64.b64encode(digest).decode() in sent.headers["webhook-signature"]

        (channel,) = fleet.get("/api/channels")
        fleet.post("/api/blocks", {"value": "203.0.113.112", "reason": "Guessing"})
        soon(lambda: fleet.total(f"/api/channels/{channel['id']}/deliveries", status="delivered"))
        operator.rows("Channels").get_by_role("link", name="on-call").click()
        expect(operator.rows("Deliveries").filter(has_text="203.0.113.112")).to_contain_text(
            "delivered"
        )
    operator.press("Remove on-call")
    operator.confirm(re.compile(r"its log of [1-9]\d* message"), "Remove")
    operator.shows("Nobody is told of anything yet.")
    assert fleet.get("/api/channels") == []
