"""What all pages share: the menu, roles and signing out."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.console import MARKUP, Console
from tests.support.people import join, key_of, verify
from tests.support.samples import PASSWORD, brute_force, enrol, report, sign_up, submit, threat

pytestmark = pytest.mark.slow


class Outage:
    """Between the browser and one service: it is down, or it hangs, until `end`."""

    def __init__(self, console, url, how):
        self.console, self.on = console, True
        fail = {"down": lambda route: route.abort(), "hung": lambda route: None}[how]
        console.page.context.route(
            f"{url}/**", lambda route: fail(route) if self.on else route.continue_()
        )

    def end(self):
        self.on = False

    def forgive(self):
        self.console.errors[:] = [note for note in self.console.errors if "net::" not in note]


def leave_out(console, stack, service):
    with stack.client("console", "") as files:
        config = files.get("/config.json").json()
    del config[service]
    console.page.route("**/config.json", lambda route: route.fulfill(json=config))


def entry(console, name):
    return console.menu.get_by_role("link", name=name, exact=True)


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
    expect(operator.main.get_by_role("definition").filter(has_text=MARKUP)).to_have_count(2)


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
        console.shows("You have the viewer role. Ask an admin of your organisation.")
    console.visit("#/policies")
    expect(console.page.get_by_role("button", name="New policy")).to_have_count(0)


@pytest.mark.parametrize(("absent", "its_page"), [("intel", "#/overview"), ("fleet", "#/agents")])
def test_a_service_that_is_not_deployed_has_no_pages(console, stack, absent, its_page):
    leave_out(console, stack, absent)
    console.sign_in(stack.env["VEDETTE_ADMIN_EMAIL"], stack.env["VEDETTE_ADMIN_PASSWORD"])

    offered = console.links(console.menu)
    assert {"#/overview", "#/agents"} - {*offered} == {its_page}
    console.visit(its_page)
    console.shows("There is no such page")


def test_menus_and_buttons_follow_a_change_of_role_or_trust(console, site, admin):
    member = join(site, admin.account, "admin")
    console.sign_in(member.email, PASSWORD)
    console.visit("#/blocks")
    button = console.main.get_by_role("button", name="New block")
    expect(button).to_be_visible()
    expect(entry(console, "Import")).to_have_count(0)

    site.account.patch(f"/api/orgs/{admin.org_id}", {"trusted": True})
    expect(entry(console, "Import")).to_be_visible()
    admin.account.patch(f"/api/org/members/{member.id}", {"role": "viewer"})

    expect(entry(console, "Members")).to_have_count(0)
    expect(console.page.get_by_role("banner")).to_contain_text(", viewer")
    expect(console.page.locator(".loading")).to_have_count(0)
    expect(button).to_have_count(0)


def test_a_half_typed_form_outlasts_what_changes_no_right(console, site):
    user = sign_up(site)
    console.sign_in(user.email, PASSWORD)
    console.visit("#/profile")
    console.shows("Verify your address")
    typed = console.main.get_by_label("New password")
    typed.fill("half of a")

    verify(site, user.account)

    expect(console.main).not_to_contain_text("Verify your address")
    expect(typed).to_have_value("half of a")
    expect(typed).to_be_focused()


@pytest.mark.parametrize("how", ["down", "hung"])
def test_signing_out_waits_for_no_service_and_revokes_later(console, stack, admin, how):
    console.sign_in(admin.email, PASSWORD)
    other = Console(console.page.context.new_page(), console.url)
    other.load("#/agents")
    expect(other.menu).to_be_visible()
    outage = Outage(console, stack.url("account"), how)

    console.press("Sign out")
    for tab in (console, other):
        expect(tab.menu).to_have_count(0)
        tab.shows("has not yet confirmed")
    other.page.close()
    console.page.reload()
    console.shows("has not yet confirmed")
    expect(console.menu).to_have_count(0)
    assert admin.account.total("/api/auth/sessions") == 2

    outage.end()
    expect(console.main.get_by_text("has not yet confirmed")).to_be_hidden()
    assert admin.account.total("/api/auth/sessions") == 1
    assert console.page.evaluate("Object.keys(localStorage)") == ["vedette.lastInput"]
    outage.forgive()


@pytest.mark.parametrize("how", ["down", "hung"])
def test_a_reload_without_account_keeps_the_last_known_role(console, stack, admin, how):
    console.sign_in(admin.email, PASSWORD)
    offered = console.links(console.menu)
    outage = Outage(console, stack.url("account"), how)

    console.page.reload()

    console.shows("account service does not answer")
    assert console.links(console.menu) == offered
    assert "#/members" in offered
    assert "#/organisations" not in offered
    outage.forgive()


def test_a_role_that_was_never_heard_is_a_viewers_until_account_is_back(console, stack, admin):
    console.load()
    outage = Outage(console, stack.url("account"), "down")
    console.page.evaluate("(token) => localStorage.setItem('vedette.token', token)", admin.token)
    console.page.reload()
    console.shows("you see the pages of a viewer")
    expect(entry(console, "Members")).to_have_count(0)

    outage.end()
    expect(entry(console, "Members")).to_be_visible()
    expect(console.main).not_to_contain_text("you see the pages of")
    outage.forgive()


def test_without_account_fleet_tells_a_keys_role(console, stack, apis, admin):
    key = key_of(admin.account, "viewer")
    for service, path in (("intel", "/api/stats"), ("fleet", "/api/whoami")):
        soon(lambda api=apis[service], path=path: api.using(key).send("GET", path).is_success)
    leave_out(console, stack, "account")
    console.load("#/agents")
    console.fill({"API key": key}, "Sign in")

    expect(console.page.get_by_role("banner")).to_contain_text(", viewer")
    expect(entry(console, "Agents")).to_be_visible()
    expect(entry(console, "Allowlist")).to_have_count(0)


def test_the_slash_key_leads_to_the_search_box(operator):
    operator.visit("#/profile")
    operator.main.get_by_label("New password").press_sequentially("a/b")
    expect(operator.main.get_by_label("New password")).to_have_value("a/b")

    operator.main.get_by_role("heading", level=1).focus()
    operator.page.keyboard.type("/198.51.100.0/24\n")

    expect(operator.page).to_have_url(re.compile(r"#/search\?q=198\.51\.100\.0%2F24$"))


def test_a_phone_has_a_menu_button(operator):
    operator.page.set_viewport_size({"width": 390, "height": 800})
    expect(entry(operator, "Profile")).to_be_hidden()
    operator.press("Menu")
    expect(operator.page.get_by_role("button", name="Sign out")).to_be_visible()
    entry(operator, "Profile").click()

    expect(operator.main.get_by_role("heading", name="Profile")).to_be_focused()
    expect(entry(operator, "Profile")).to_be_hidden()


def test_the_focus_stays_in_a_list_that_is_reloaded(console, admin):
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/profile")
    console.main.get_by_role("button", name="End", exact=True).press("Enter")

    expect(console.rows("Sessions")).to_have_count(1)
    expect(console.main.locator("section :focus")).to_contain_text("this one")


def test_an_error_calls_a_field_by_its_label(console, admin):
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/profile")
    console.fill({"Current password": PASSWORD, "New password": "long " * 500}, "Change password")

    expect(console.main.get_by_role("alert")).to_contain_text("New password")
    expect(console.main.get_by_role("alert")).not_to_contain_text("newPassword")
    expect(console.main.get_by_label("New password")).to_be_focused()
    console.was_refused(400)


def test_nothing_of_one_user_is_left_for_the_next(operator, apis):
    held, made = [], apis["intel"].post("/api/import", "203.0.113.93", name="A secret report")
    operator.visit("#/imports")
    operator.page.route(f"**/api/imports/{made['id']}*", lambda route: held.append(route))
    operator.main.get_by_role("button", name="Undo").first.click()
    soon(lambda: operator.page.evaluate("true") and held)
    answer = held[0].fetch()  # while the session still holds
    operator.press("Sign out")
    held[0].fulfill(response=answer)

    expect(operator.page.locator("#toasts")).to_have_text("You have signed out.")
    expect(operator.page.get_by_role("dialog")).to_have_count(0)
    assert operator.page.url.endswith("/#/")
