"""What all pages share: the menu, roles and signing out."""

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP
from tests.support.samples import PASSWORD, brute_force, enrol, report, submit, threat

pytestmark = pytest.mark.slow


def test_markup_stays_text(operator, apis):
    agent = enrol(apis["fleet"], hostname=MARKUP)
    report(agent, brute_force("203.0.113.90"))
    submit(apis["intel"], threat("203.0.113.91", metadata={"campaign": MARKUP, "note": MARKUP}))
    (campaign,) = soon(lambda: apis["intel"].lookup("203.0.113.91")["campaigns"])

    for address in (
        *("#/agents", f"#/agents/{agent.id}", "#/threats"),
        *("#/campaigns", f"#/campaigns/{campaign}", "#/lookup?value=203.0.113.91"),
    ):
        operator.visit(address)
        operator.shows(MARKUP)
        expect(operator.main.locator("img, b")).to_have_count(0)
    expect(operator.main.get_by_role("row", name=f"note {MARKUP}")).to_be_visible()


def test_a_viewer_sees_no_admin_page(console, apis):
    who = {"email": "viewer@example.com", "name": "Viewer", "password": PASSWORD}
    invited = apis["account"].post("/api/org/invitations", who | {"role": "viewer"})
    apis["account"].using(None).post("/api/auth/register", who | {"invitation": invited["token"]})
    console.sign_in(who["email"], PASSWORD)

    offered = console.links(console.menu)
    assert {"#/overview", "#/agents", "#/profile"} <= {*offered}
    for address in ("#/members", "#/keys", "#/security", "#/import"):
        assert address not in offered
        console.visit(address)
        console.shows("your role may not use it")
    console.visit("#/policies")
    expect(console.page.get_by_role("button", name="New policy")).to_have_count(0)


@pytest.mark.parametrize(("absent", "its_page"), [("intel", "#/overview"), ("fleet", "#/agents")])
def test_a_service_that_is_not_deployed_has_no_pages(console, stack, absent, its_page):
    with stack.client("console", "") as files:
        config = files.get("/config.json").json()
    del config[absent]
    console.page.route("**/config.json", lambda route: route.fulfill(json=config))
    console.sign_in(stack.env["VEDETTE_ADMIN_EMAIL"], stack.env["VEDETTE_ADMIN_PASSWORD"])

    offered = console.links(console.menu)
    assert {"#/overview", "#/agents"} - {*offered} == {its_page}
    console.visit(its_page)
    console.shows("There is no such page")
