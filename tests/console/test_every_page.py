"""Checks that visit every page."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.samples import act, enrol, report, submit, threat

pytestmark = pytest.mark.slow


RUN_AXE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""


# The lists whose items have a page of their own.
DETAILED = {"#/indicators", "#/campaigns", "#/agents", "#/policies", "#/blocks"}


@pytest.fixture(scope="module")
def axe():
    if not (file := os.environ.get("VEDETTE_TEST_AXE")):
        pytest.skip("VEDETTE_TEST_AXE does not name axe.min.js")
    return Path(file).read_text()


@pytest.fixture(scope="module")
def filled(stack, apis):
    """The demo, and what it leaves out: an approval, an exposure and an allowlist entry."""
    demo = stack.vedette("demo")
    assert demo.returncode == 0, demo.stderr
    intel, fleet = apis["intel"], apis["fleet"]
    agent = enrol(fleet)
    approval = agent.api.post(f"{agent.path}/approvals", {"action": "isolate_host"})
    act(agent, approvalId=approval["id"])
    report(agent, {"type": "dns_query", "severity": "low", "details": {"domain": "late.example"}})
    submit(intel, threat("late.example", "domain"))
    intel.post("/api/allowlist", {"value": "192.0.2.200", "reason": "Ours"})
    soon(lambda: fleet.total("/api/exposures") > 0)


def test_axe_finds_nothing_serious_on_any_page_in_either_theme(axe, filled, operator):
    page, found = operator.page, {}
    # Evaluated, because the policy would rightly refuse a script element.
    page.evaluate(axe)

    def check(address):
        operator.visit(address)
        expect(operator.main.get_by_role("alert")).to_have_count(0)
        for theme in ("dark", "light"):
            page.emulate_media(color_scheme=theme, reduced_motion="reduce")
            expect(page.locator("html")).to_have_attribute("data-theme", theme)
            if violations := page.evaluate(RUN_AXE):
                found[address, theme] = violations

    details = {}
    for address in operator.links(operator.menu):
        check(address)
        for link in operator.links(operator.main):
            if link.startswith(f"{address}/"):
                details.setdefault(address, link)
    assert details.keys() >= DETAILED
    for address in details.values():
        check(address)
    operator.press("Sign out")
    expect(operator.menu).to_have_count(0)
    for address in ("#/", "#/sso", "#/sign-up", "#/forgot-password", "#/reset-password"):
        check(address)

    assert found == {}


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
