"""The first page, the search and an address's story."""

import re
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP
from tests.support.samples import beat, brute_force, enrol, report, sign_in, submit, threat

pytestmark = pytest.mark.slow


def search(console, text):
    console.visit(f"#/search?q={quote(text)}")


def test_the_first_page_ticks_its_steps_and_then_leads_with_problems(console, fleet, apis):
    expect(console.page).to_have_url(re.compile("#/start$"))
    steps = console.main.get_by_role("list", name="First steps").get_by_role("listitem")
    expect(steps).to_contain_text(["To do"] * 3)
    assert console.links(steps) == ["#/add-host", "#/feeds", "#/members"]

    agent = enrol(fleet, hostname="web-1")
    beat(agent, enforcing=False, enforcementError=MARKUP)
    agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})
    apis["account"].using(fleet.token).post("/api/keys", {"name": "Firewall", "role": "feed"})
    console.press("Check again")

    expect(steps).to_contain_text(["1 host enrolled", "1 feed key made", "To do"])
    expect(console.main.get_by_role("heading", level=2).first).to_have_text("Needs attention")
    problems = console.rows("Needs attention")
    expect(problems.filter(has_text="not enforcing")).to_contain_text(MARKUP)
    assert {"#/approvals?status=pending", f"#/agents/{agent.id}"} <= {*console.links(problems)}


def test_a_search_finds_values_hosts_campaigns_and_a_paragraph(console, fleet, apis):
    enrol(fleet, hostname="heron-1.example.com")
    submit(apis["intel"], threat("heron-c2.example", "domain", metadata={"campaign": "Grey Heron"}))

    search(console, "heron")
    expect(console.rows("Hosts")).to_contain_text(["heron-1.example.com"])
    expect(console.rows("Campaigns")).to_contain_text(["Grey Heron"])
    expect(console.rows("Indicators")).to_contain_text(["heron-c2.example"])
    search(console, "heron-1.example.com")
    expect(console.rows("Hosts")).to_have_count(1)
    search(console, "It called 203.0.113[.]7,\nthen fetched hxxp://heron-c2[.]example/a.")
    found = console.rows("In the text")
    for value in ("203.0.113.7", "http://heron-c2.example/a"):
        expect(found.filter(has_text=value)).to_have_count(1)
    search(console, "no such thing")
    console.shows("Nothing matches")

    for typed, page in {
        "203.0.113[.]7": "address?value=203.0.113.7",
        "heron-c2[.]example": "lookup?value=heron-c2.example",
    }.items():
        search(console, typed)
        expect(console.page).to_have_url(f"{console.url}/#/{page}")


def test_an_address_is_explained_unblocked_blocked_and_allowed(console, fleet):
    address, agent = "203.0.113.40", enrol(fleet, hostname="web-1")
    enrol(fleet, hostname="web-2")
    report(agent, brute_force(address))
    made = {"value": address, "reason": "Guessing", "createdAt": datetime.now(UTC).isoformat()}
    agent.api.post(f"{agent.path}/blocks", {"blocks": [made]})
    console.visit(f"#/address?value={address}")
    console.shows(f"{address} is blocked by a host rule on web-1.")
    expect(console.rows("Events")).to_contain_text(["brute force"])

    console.press("Unblock")
    console.confirm("This ends 1 block, on 1 host.", "Unblock")
    console.shows(f"{address} is not blocked.")

    for verb, says, verdict in [
        ("Block", "on 2 hosts", "is blocked by fleet."),
        ("Allow", "Fleet ends 1 block of it, and lets it through on 2 hosts", "is not blocked."),
    ]:
        console.press(verb)
        console.page.get_by_role("textbox", name="Reason").fill(f"{verb} it")
        console.confirm(says, verb)
        console.shows(verdict)
    expect(console.rows("What spares it").first).to_contain_text("Allow it")
    assert [each["value"] for each in fleet.get("/api/allowlist")] == [address]


def test_a_trusted_organisation_allows_on_intel_too(operator, apis):
    address = "203.0.113.42"
    submit(apis["intel"], threat(address))
    operator.visit(f"#/address?value={address}")
    operator.press("Allow")
    operator.page.get_by_role("textbox", name="Reason").fill("Ours")
    operator.confirm("covers 1 known indicator", "Allow")
    for service in ("intel", "fleet"):
        assert address in [each["value"] for each in apis[service].get("/api/allowlist")]


def test_an_operator_acts_on_the_organisation_that_is_shown(operator, apis):
    address, fleet, page = "203.0.113.43", apis["fleet"], operator.page
    org_id = apis["account"].post("/api/orgs", {"name": "Customer B"})["id"]
    block = {"value": address, "reason": "Guessing", "org_id": org_id}
    soon(lambda: fleet.send("POST", "/api/blocks", block).is_success)
    operator.visit(f"#/blocks?value={address}")
    operator.rows("Blocks").get_by_role("link", name=address, exact=True).click()
    operator.shows(f"{address} is blocked by fleet.")

    operator.visit(f"#/address?value={address}")
    operator.shows(f"{address} is not blocked.")
    operator.main.get_by_label("Organisation").select_option("Customer B")
    for before, verb in [
        ("blocked by fleet", "Unblock"),
        ("not blocked", "Block"),
        ("blocked by fleet", "Allow"),
    ]:
        operator.shows(f"{address} is {before}.")
        operator.press(verb)
        if verb != "Unblock":
            page.get_by_role("textbox", name="Reason").fill("Theirs")
        operator.confirm("Organisation: Customer B", verb)
    assert [each["org_id"] for each in fleet.get("/api/allowlist", value=address)] == [org_id]
    assert address not in [each["value"] for each in apis["intel"].get("/api/allowlist")]

    operator.visit("#/add-host")
    operator.main.get_by_label("Organisation").select_option("Customer B")
    starter = operator.main.get_by_role("link", name="Publish the starter policy")
    expect(starter).to_have_attribute("href", f"#/policies/new?starter=1&org_id={org_id}")


@pytest.mark.parametrize(("status", "address"), [(429, "203.0.113.44"), (503, "203.0.113.45")])
def test_allowing_asks_first_when_intel_cannot_check(operator, apis, stack, status, address):
    headers = {"Access-Control-Allow-Origin": operator.url}
    operator.page.route(
        f"{stack.url('intel')}/api/allowlist",
        lambda route: route.fulfill(status=status, headers=headers, json={"error": "Busy."}),
    )
    operator.visit(f"#/address?value={address}")
    operator.press("Allow")
    operator.page.get_by_role("textbox", name="Reason").fill("Ours")
    operator.page.keyboard.press("Enter")
    expect(operator.page.get_by_role("dialog")).to_have_text([re.compile("Intel cannot say")])
    assert apis["fleet"].get("/api/allowlist", value=address) == []
    operator.confirm("TLP-marked", "Allow and disclose")
    assert len(apis["fleet"].get("/api/allowlist", value=address)) == 1
    operator.was_refused(status, status)


def test_a_search_finds_imports_by_name_and_source(operator, apis):
    apis["intel"].post("/api/import", b"203.0.113.46", name="Gamaredon.txt", source="partner-x")
    apis["intel"].post("/api/import", b"203.0.113.47", name="other.txt")
    for word in ("gamaredon", "partner-x"):
        search(operator, word)
        expect(operator.rows("Imports")).to_have_text([re.compile("Gamaredon")])


def test_unblocking_says_what_stays(console, fleet, apis):
    address, agent = "198.51.100.41", enrol(fleet)
    report(agent, sign_in(address), brute_force(address))
    fleet.post("/api/blocks", {"value": "198.51.100.32/28", "reason": "A bad network"})
    submit(apis["intel"], threat(address, source="a-partner"))
    soon(lambda: fleet.total("/api/exposures"))
    console.visit(f"#/address?value={address}")
    expect(console.rows(f"Evidence on {address}").filter(has_text="a-partner")).to_have_count(1)
    for table in ("Sign-ins", "Exposures"):
        expect(console.rows(table)).to_contain_text([agent.hostname])

    # The range spares the address that signed in, but not its neighbour.
    console.visit(f"#/address?value={(address := '198.51.100.42')}")
    console.press("Unblock")
    console.confirm("It leaves 1 block of a wider range", "Unblock")
    expect(console.page.locator("#toasts")).to_contain_text(f"Ended 0 blocks. {address} is still")


@pytest.mark.parametrize("away", ["down", "not deployed"])
@pytest.mark.parametrize(
    ("service", "verdict"), [("intel", "is not blocked"), ("fleet", "is not on intel's list")]
)
def test_the_pages_work_without_a_service(operator, stack, service, verdict, away):
    if away == "down":
        operator.page.route(f"{stack.url(service)}/**", lambda route: route.abort())
    else:
        with stack.client("console", "") as files:
            config = files.get("/config.json").json() | {service: None}
        operator.page.route("**/config.json", lambda route: route.fulfill(json=config))
    operator.page.reload()

    operator.shows("Invite a colleague")
    down = operator.rows("Needs attention").filter(has_text="service down")
    expect(down.get_by_role("link")).to_have_text([service] if away == "down" else [])
    search(operator, "203.0.113[.]60")
    operator.shows(f"203.0.113.60 {verdict}.")
    expect(operator.page.locator(".loading")).to_have_count(0)
    operator.errors[:] = [each for each in operator.errors if "net::ERR_FAILED" not in each]
