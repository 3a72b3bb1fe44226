"""Checks that visit every page."""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.samples import act, brute_force, enrol, report, submit, threat
from tests.support.sources import follow, listing, serving
from vedette_schema import starter_rules

pytestmark = pytest.mark.slow


PAGES = Path(__file__).parents[2] / "deploy/console/pages"

LIST_PAGES = """async (folders) => (await Promise.all(
    folders.map((folder) => import(`/pages/${folder}/index.js`))
)).flatMap(({ pages }) => pages.map(({ path, open }) => ({ path, open })))"""

RUN_AXE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""

OVERFLOW = """() => [document.documentElement, ...document.querySelectorAll("dialog, .scrolls")]
    .filter((node) => node.scrollWidth > node.clientWidth)
    .map((node) => `${node.ariaLabel ?? "the page"} is ${node.scrollWidth} px wide`)"""

ATTACKER = "203.0.113.77"
QUERIES = {
    "/search": "?q=demo",
    "/address": f"?value={ATTACKER}",
    "/lookup": "?value=late.example",
}
# These act on a token, and lead on to another page.
PASSED_THROUGH = {"/verify-email", "/sso/finish"}


@pytest.fixture(scope="module")
def axe():
    if not (file := os.environ.get("VEDETTE_TEST_AXE")):
        pytest.skip("VEDETTE_TEST_AXE does not name axe.min.js")
    return Path(file).read_text()


@pytest.fixture(scope="module")
def filled(stack, apis):
    """The demo, and one of each thing that it leaves out."""
    demo = stack.vedette("demo")
    assert demo.returncode == 0, demo.stderr
    intel, fleet = apis["intel"], apis["fleet"]
    agent = enrol(fleet)
    approval = agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})
    act(agent, approvalId=approval["id"])
    report(agent, {"type": "dns_query", "severity": "low", "details": {"domain": "late.example"}})
    submit(intel, threat("late.example", "domain"))
    intel.post("/api/allowlist", {"value": "192.0.2.200", "reason": "Ours"})
    intel.put("/api/rules/yara/miner", {"name": "A miner", "content": "rule a { condition: true }"})
    intel.post("/api/pins", {"value": "203.0.113.78", "reason": "Known bad"})
    intel.post("/api/import", f"{ATTACKER}\n{'long-' * 11}name.example\n", source="partner")
    report(agent, brute_force(ATTACKER))
    fleet.post("/api/channels", {"name": "on-call", "url": "http://localhost"})
    now = datetime.now(UTC)
    period = {"from": now - timedelta(days=1), "to": now}
    fleet.post("/api/evidence", {name: moment.isoformat() for name, moment in period.items()})
    soon(lambda: fleet.total("/api/exposures") > 0)
    with serving(listing(1, 2)) as source:
        follow(intel, source.url, source="list")
        yield


def faults(page):
    """What is wrong with whatever is on the screen."""
    found = [f"alert: {text}" for text in page.get_by_role("alert").all_inner_texts()]
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        found += [f"{theme}: {violation}" for violation in page.evaluate(RUN_AXE)]
    laptop = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 844})
    found += [f"on a phone {overflow}" for overflow in page.evaluate(OVERFLOW)]
    page.set_viewport_size(laptop)
    return found


def test_every_page_passes_axe_in_either_theme_and_fits_a_phone(axe, filled, operator):
    page, found, links = operator.page, [], []
    # Evaluated, because the policy would rightly refuse a script element.
    page.evaluate(axe)
    listed = page.evaluate(LIST_PAGES, sorted(folder.name for folder in PAGES.iterdir()))
    listed = [each for each in listed if each["path"] not in PASSED_THROUGH]
    inside = [each["path"] for each in listed if not each["open"]]

    def check(address):
        operator.visit(address)
        found.extend(f"{address}: {fault}" for fault in faults(page))
        links.extend(link for link in operator.links(operator.main) if link[1:] not in inside)

    # Lists come first, because their links lead to the pages of single things.
    for path in sorted(inside, key=lambda path: ":" in path):
        pattern = re.compile("#" + re.sub(r":\w+", "[^/?]+", path))
        if ":" not in path:
            check(f"#{path}{QUERIES.get(path, '')}")
        elif link := next(filter(pattern.fullmatch, links), None):
            check(link)
        else:
            found.append(f"{path}: no page links to it")

    operator.visit("#/keys")
    operator.press("New key")
    found.extend(f"a dialog: {fault}" for fault in faults(page))
    operator.press("Cancel")
    operator.press("Sign out")
    expect(operator.menu).to_have_count(0)
    for path in ("/", *(each["path"] for each in listed if each["open"])):
        check(f"#{path}")

    assert not found, "\n".join(found)


def test_previews_pass_axe_in_either_theme_and_fit_a_phone(axe, filled, operator, apis):
    page, found = operator.page, []
    page.evaluate(axe)
    rules = msgspec.to_builtins(starter_rules.RULES)
    canary = apis["fleet"].post("/api/policy", {"name": "Next", "rules": rules, "tags": ["canary"]})

    def check(name, verb):
        expect(page.get_by_role("button", name=verb, exact=True)).to_be_enabled()
        found.extend(f"{name}: {fault}" for fault in faults(page))

    operator.visit(f"#/policies/new?from={canary['id']}")
    operator.main.get_by_label("Only agents with these tags").fill("")
    operator.press("Preview")
    check("a policy's preview", "Publish")

    operator.visit(f"#/policies/{canary['id']}")
    operator.press("Promote to all")
    check("the Promote dialog", "Promote")
    operator.press("Cancel")

    operator.visit("#/import")
    page.get_by_label("Or paste text").fill(f"{ATTACKER}\n{'long-' * 11}name.example\nnonsense\n")
    check("an import's preview", "Import")

    assert not found, "\n".join(found)


def test_the_api_page_calls_a_route_with_a_key(browser, world):
    page, errors = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(f"{world.workers['account'][0].url}/schema")
    page.get_by_role("button", name="Authorize").first.click()
    page.get_by_label("auth-bearer-value").fill(world.token)
    page.get_by_role("button", name="Apply credentials").first.click()
    page.get_by_role("button", name="Close").first.click()
    page.get_by_text("List all organisations.").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"id": "default"')
    page.close()
    assert errors == []
