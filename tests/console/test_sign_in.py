"""Single sign-on against a real Glewlwyd, and passkeys in Chromium's virtual authenticator."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import Api, soon
from tests.support.console import FLAGS, Console
from tests.support.glewlwyd import running_glewlwyd
from tests.support.people import LOGIN, ME, credentials, join, verify
from tests.support.proxy import program
from tests.support.samples import PASSWORD, fresh, sign_up
from tests.support.stack import running_stack

pytestmark = pytest.mark.slow

SSO = "/api/org/sso"
ROLES = [{"group": "staff", "role": "viewer"}, {"group": "soc", "role": "analyst"}]
AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


@pytest.fixture(scope="module")
def browser():
    """A passkey needs a host name, so this browser also knows localhost."""
    flags = [flag.replace("=MAP *", "=MAP localhost 127.0.0.1, MAP *") for flag in FLAGS]
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture(scope="module")
def glewlwyd(tmp_path_factory):
    with running_glewlwyd(tmp_path_factory.mktemp("glewlwyd")) as provider:
        yield provider


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("stack"), {"VEDETTE_SSO_PRIVATE_RANGES": "127.0.0.1"}
    with running_stack(folder, "--open", environment=settings) as stack:
        yield stack


@pytest.fixture(scope="module")
def site(stack):
    """Account as the operator sees it, and the mail that it sends."""
    with stack.client("account", "") as client:
        mail = Path(stack.env["VEDETTE_MAIL_DIR"])
        yield SimpleNamespace(account=Api(client, stack.token), mail=mail)


@pytest.fixture
def console(browser, stack):
    with browser.new_context() as context:
        console = Console(context.new_page(), stack.url("console"))
        yield console
        errors = own_errors(console)
    assert errors == []


@pytest.fixture
def admin(site):
    """Of a new organisation. It is trusted, or it could not reach a provider on loopback."""
    admin = sign_up(site)
    verify(site, admin.account)
    site.account.patch(f"/api/orgs/{admin.org_id}", {"trusted": True})
    soon(lambda: admin.account.get(ME)["trusted"])
    return admin


def own_errors(console):
    """Without what Glewlwyd's page logs: a refused profile_list, and a language that it lacks."""
    return [note for note in console.errors if not re.search("/profile_list|/locales/", note)]


def was_refused(console, path, status):
    """Chromium notes every refusal, even one that only asks for more proof."""
    (note,) = own_errors(console)
    assert re.search(f"{path}: .* status of {status}", note)
    console.errors.clear()


def set_up_sso(account, glewlwyd, **options):
    client = fresh("vedette")
    secret = glewlwyd.add_client(client, account.get(SSO)["redirectUri"])
    form = {"issuer": glewlwyd.issuer, "clientId": client, "clientSecret": secret, "roles": ROLES}
    return account.put(SSO, form | options)


def person(glewlwyd, *groups):
    email = f"{fresh('person')}@example.com"
    glewlwyd.add_user(email, *groups)
    return email


def sign_in_at_provider(console, glewlwyd, email):
    page = console.page
    page.get_by_role("textbox", name="Login").fill(email)
    assert page.url.startswith(glewlwyd.url)
    console.fill({"Password": glewlwyd.password}, "OK")
    for scope in ("email", "profile"):
        page.get_by_role("checkbox", name=scope).check()
    console.press("Grant access")
    expect(page.get_by_role("heading", name="Connection to")).to_be_visible()
    return_from_provider(console)


def return_from_provider(console):
    console.page.get_by_role("button", name="Continue").click()
    console.page.wait_for_url(f"{console.url}/**")


def begin_sso(console, org_id):
    console.load()
    console.page.get_by_role("link", name="Single sign-on").click()
    console.fill({"Organisation": org_id}, "Continue")


def is_signed_in(console, email):
    console.menu.get_by_role("link", name="Profile").click()
    console.shows(email)


def sign_out(console):
    console.press("Sign out")
    expect(console.menu).to_be_hidden()


def members(admin):
    return {each["email"]: each["role"] for each in admin.account.get("/api/org/members")}


def test_an_admin_sets_up_sso_and_a_newcomer_gets_her_groups_role(console, glewlwyd, admin):
    page, email = console.page, person(glewlwyd, "canteen", "soc")
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/security")
    shown, client = admin.account.get(SSO), fresh("vedette")
    console.shows(shown["redirectUri"])
    secret = glewlwyd.add_client(client, shown["redirectUri"])
    console.fill({"Issuer": glewlwyd.issuer, "Client id": client}, "Add a group")
    page.get_by_role("combobox", name="Role", exact=True).select_option("analyst")
    console.fill({"Group": "soc", "Client secret": secret}, "Save")
    console.shows("Linked members: 0")
    sign_out(console)

    page.goto(shown["signInUrl"])
    console.press("Continue")
    sign_in_at_provider(console, glewlwyd, email)
    is_signed_in(console, email)
    assert "code=" not in page.url
    assert members(admin) == {admin.email: "admin", email: "analyst"}


def test_someone_whose_groups_have_no_role_is_told_so(console, glewlwyd, admin):
    set_up_sso(admin.account, glewlwyd)
    begin_sso(console, admin.org_id)
    sign_in_at_provider(console, glewlwyd, person(glewlwyd, "canteen"))
    console.shows("None of your groups has a role here")
    was_refused(console, "/sso/finish", 403)
    assert members(admin) == {admin.email: "admin"}


def test_a_member_links_with_her_password_once(console, glewlwyd, site, admin):
    member = join(site, admin.account, "viewer")
    glewlwyd.add_user(member.email, "staff")
    set_up_sso(admin.account, glewlwyd)
    begin_sso(console, admin.org_id)
    sign_in_at_provider(console, glewlwyd, member.email)
    expect(console.page.get_by_role("button", name="Link and sign in")).to_be_visible()
    was_refused(console, "/sso/finish", 401)

    console.fill({"Password": glewlwyd.password}, "Link and sign in")
    expect(console.main.get_by_role("alert")).to_contain_text("wrong")
    was_refused(console, "/sso/finish", 401)
    assert admin.account.get(SSO)["linkedMembers"] == 0

    console.fill({"Password": PASSWORD}, "Link and sign in")
    is_signed_in(console, member.email)
    assert admin.account.get(SSO)["linkedMembers"] == 1

    sign_out(console)
    begin_sso(console, admin.org_id)
    console.page.wait_for_url(f"{glewlwyd.url}/**")
    return_from_provider(console)
    is_signed_in(console, member.email)
    assert members(admin) == {admin.email: "admin", member.email: "viewer"}


def test_sso_only_refuses_a_password_but_not_the_operators(console, glewlwyd, stack, site):
    member, email = join(site, site.account, "viewer"), person(glewlwyd, "staff")
    set_up_sso(site.account, glewlwyd, only=True)
    console.load()
    console.fill({"Email": member.email, "Password": PASSWORD}, "Sign in")
    expect(console.page.get_by_text("Your organisation signs in by single sign-on")).to_be_visible()
    was_refused(console, LOGIN, 403)

    console.fill({"Organisation": member.org_id}, "Continue")
    sign_in_at_provider(console, glewlwyd, email)
    is_signed_in(console, email)
    sign_out(console)

    operator = stack.env["VEDETTE_ADMIN_EMAIL"]
    console.sign_in(operator, stack.env["VEDETTE_ADMIN_PASSWORD"])
    is_signed_in(console, operator)


def test_a_passkey_signs_in_alone_or_second_until_it_is_removed(console, site):
    page, user, anyone = console.page, sign_up(site), site.account.using(None)
    verify(site, user.account)
    console.url = console.url.replace("127.0.0.1", "localhost")
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    devtools.send("WebAuthn.addVirtualAuthenticator", {"options": AUTHENTICATOR})

    console.sign_in(user.email, PASSWORD)
    is_signed_in(console, user.email)
    console.press("Add a passkey")
    console.fill({"Name": "Laptop"}, "Add")
    console.confirm("Backup codes", "Done")
    expect(console.rows("Passkeys")).to_contain_text(["Laptop"])
    assert anyone.refused(401, "POST", LOGIN, credentials(user))["code"] == "totp_required"

    sign_out(console)
    console.press("Sign in with a passkey")
    is_signed_in(console, user.email)

    sign_out(console)
    console.fill({"Email": user.email, "Password": PASSWORD}, "Sign in")
    console.press("Use a passkey")
    is_signed_in(console, user.email)
    was_refused(console, LOGIN, 401)

    console.rows("Passkeys").get_by_role("button", name="Remove").click()
    console.confirm("Laptop", "Remove")
    console.shows("No passkeys yet")

    # The authenticator still holds it.
    sign_out(console)
    console.press("Sign in with a passkey")
    expect(console.main.get_by_role("alert")).to_contain_text("it was removed")
    was_refused(console, "/passkey-login", 401)
    console.sign_in(user.email, PASSWORD)
