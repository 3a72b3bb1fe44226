"""Account's pages."""

import json
import re
import time
from pathlib import Path

import psycopg
import pyotp
import pytest
from playwright.sync_api import expect

from tests.support.api import soon
from tests.support.people import ME, mailed_token, mails_to
from tests.support.samples import PASSWORD, sign_up
from vedette_local.database import Server

pytestmark = pytest.mark.slow


def age_sessions(stack, user):
    passwords = json.loads((stack.dir / "secrets.json").read_text())["postgres"]
    url = Server("127.0.0.1", stack.port + 4, passwords).admin_url("vedette")
    with psycopg.connect(url, options="-c search_path=account") as connection:
        connection.execute(
            "UPDATE sessions SET proved_at = proved_at - interval '16 minutes' "
            "WHERE id IN (SELECT id FROM credentials WHERE user_id = %s)",
            [user.id],
        )


def open_reset(console, site, user):
    site.account.using(None).post("/api/auth/forgot-password", {"email": user.email})
    console.load(f"#/reset-password?token={mailed_token(site.mail, user.email)}")


def test_a_new_user_signs_up_turns_on_two_factor_and_resets_by_mail(console, stack):
    page, email, changed = console.page, "new@example.com", "the second long phrase"

    def sign_in(password, code):
        console.fill({"Email": email, "Password": password}, "Sign in")
        console.fill({"Code": code}, "Sign in")
        expect(console.menu).to_be_visible()
        # Chromium notes every refusal, even the one that only asks for the code.
        (note,) = console.errors
        assert re.search("/api/auth/login: .* status of 401", note)
        console.errors.clear()

    console.load("#/sign-up")
    expect(console.main).to_contain_text("You need an invitation")
    console.fill({"Name": "New", "Email": email, "Password": PASSWORD}, "Create account")
    console.shows("Verify your address")
    folder = Path(stack.env["VEDETTE_MAIL_DIR"])
    console.load(f"#/verify-email?token={mailed_token(folder, email, 'ver')}")
    expect(page.locator("#toasts")).to_contain_text("Your address is verified")
    console.menu.get_by_role("link", name="Profile").click()
    console.press("Set up two-factor")
    totp = pyotp.TOTP(page.locator("#totp-secret").inner_text())
    backup_code = console.main.locator("pre").inner_text().split()[0]
    console.fill({"Code": totp.now()}, "Turn on")
    console.shows("Turn off")
    console.press("Sign out")
    # The present code is spent, and the next is already good.
    sign_in(PASSWORD, totp.at(int(time.time()) + 30))
    console.press("Sign out")

    page.get_by_role("link", name="Forgotten password").click()
    expect(page.get_by_role("heading", name="Forgotten password")).to_be_visible()
    console.fill({"Email": email}, "Send the link")
    console.shows("a link is on its way")
    token = mailed_token(folder, email)
    text = "".join(mail.get_content() for mail in mails_to(folder, email))
    link = re.search(r"http\S+reset-password\S+", text)[0]
    assert link.startswith(f"{console.url}/#/")
    page.goto(link)
    console.fill({"New password": changed}, "Set password")
    sign_in(changed, backup_code)
    assert token not in page.url


def test_an_old_session_is_confirmed_and_the_typed_form_goes_through(console, admin, stack):
    console.sign_in(admin.email, PASSWORD)
    age_sessions(stack, admin)
    console.visit("#/keys")
    console.press("New key")
    console.page.get_by_role("combobox", name="Role").first.select_option("admin")
    console.fill({"Name": "Typed once"}, "Create")
    asking = console.page.get_by_role("dialog", name="Confirm that it is you")
    asking.get_by_role("button", name="Cancel").click()
    expect(console.page.get_by_role("alert")).to_contain_text("Nothing was done")
    assert admin.account.get("/api/keys") == []

    console.press("Create")
    console.fill({"Password": PASSWORD}, "Confirm")
    expect(console.rows("Keys")).to_have_text([re.compile("Typed once.*admin")])
    console.was_refused(403, 403)


def test_required_two_factor_stops_a_member_until_she_has_it(console, site, admin):
    admin.account.post("/api/org/invitations", {"email": "lax@example.com"})
    token = mailed_token(site.mail, "lax@example.com", "inv")
    member = sign_up(site, email="lax@example.com", invitation=token)
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/profile")
    console.press("Set up two-factor")
    totp = pyotp.TOTP(console.page.locator("#totp-secret").inner_text())
    console.fill({"Code": totp.now()}, "Turn on")
    console.shows("Turn off")
    console.visit("#/security")
    console.press("Require two-factor")
    console.confirm("without a second factor: 1 of 2", "Require")
    console.shows("Stop requiring")
    console.press("Sign out")
    expect(console.menu).to_have_count(0)

    console.load("#/agents")
    console.fill({"Email": member.email, "Password": PASSWORD}, "Sign in")
    console.press("Set up an app")
    expect(console.menu).to_have_count(0)
    totp = pyotp.TOTP(console.page.locator("#totp-secret").inner_text())
    console.fill({"Code": totp.now()}, "Turn on")
    console.shows("No agents")
    # Fleet may have refused her until it heard of the factor.
    console.errors[:] = [note for note in console.errors if "status of 403" not in note]


def test_a_page_that_is_open_gives_way_once_two_factor_is_required(console, admin, apis):
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/keys")
    apis["account"].patch(f"/api/orgs/{admin.org_id}", {"requireTwoFactor": True})
    soon(lambda: admin.account.get(ME)["needsTwoFactor"])
    console.visit("#/members")

    expect(console.page.get_by_role("heading", name="Set up two-factor")).to_be_visible()
    console.errors[:] = [note for note in console.errors if "status of 403" not in note]


def test_a_verification_link_is_sent_again_and_waits_for_a_sign_in(console, site):
    user = sign_up(site)
    mailed_token(site.mail, user.email, "ver")
    console.sign_in(user.email, PASSWORD)
    console.press("Send it again")
    expect(console.page.locator("#toasts")).to_contain_text(f"mail for {user.email}")
    console.press("Sign out")
    expect(console.menu).to_have_count(0)

    console.load(f"#/verify-email?token={mailed_token(site.mail, user.email, 'ver', 2)}")
    console.fill({"Email": user.email, "Password": PASSWORD}, "Sign in")
    expect(console.page).to_have_url(re.compile("#/start$"))
    expect(console.main).not_to_contain_text("Verify your address")
    assert user.account.get(ME)["emailVerified"]


def test_someone_with_an_account_moves_by_invitation(console, site, admin):
    mover = sign_up(site, name="Old Firm")
    admin.account.post("/api/org/invitations", {"email": mover.email, "role": "analyst"})
    console.load(f"#/sign-up?token={mailed_token(site.mail, mover.email, 'inv')}")
    console.page.get_by_role("link", name="Accept with your account").click()
    expect(console.page.get_by_role("heading", name="Sign in")).to_be_visible()
    console.fill({"Email": mover.email, "Password": PASSWORD}, "Sign in")
    console.shows("you leave Old Firm")
    console.press("Leave and join")

    expect(console.main.locator(".facts")).to_contain_text(re.compile(f"analyst.*{admin.org_id}"))
    assert "inv_" not in console.page.url


@pytest.mark.parametrize(("end", "left"), [(True, []), (False, ["Firewall"])])
def test_a_reset_lists_keys_and_ends_them_if_asked(console, site, admin, end, left):
    admin.account.post("/api/keys", {"name": "Firewall", "role": "feed"})
    open_reset(console, site, admin)
    expect(console.rows("Keys made with this account")).to_contain_text(["Firewall"])
    console.page.get_by_label("End these keys").set_checked(end)
    console.fill({"New password": "the second long phrase"}, "Set password")
    expect(console.page.get_by_role("heading", name="Sign in")).to_be_visible()

    keys = site.account.get("/api/keys", org_id=admin.org_id)
    assert [key["name"] for key in keys] == left


@pytest.mark.parametrize(("answer", "stays"), [("Yes", True), ("No", False)])
def test_a_reset_of_an_unverified_account_asks_who_made_it(console, site, answer, stays):
    user, changed = sign_up(site), "the second long phrase"
    user.account.post("/api/keys", {"name": "Firewall", "role": "feed"})
    open_reset(console, site, user)
    console.shows("never verified")
    console.page.get_by_role("radio", name=f"{answer}:").check()
    console.fill({"New password": changed}, "Set password")
    console.fill({"Email": user.email, "Password": changed}, "Sign in")
    console.menu.get_by_role("link", name="Profile").click()

    assert (user.org_id in console.main.locator(".facts").inner_text()) == stays
    assert site.account.total("/api/keys", org_id=user.org_id) == stays


def test_a_password_change_names_the_invitations_that_it_withdraws(console, admin):
    admin.account.post("/api/org/invitations", {"email": "waiting@example.com"})
    console.page.clock.install()
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/profile")
    fields = {"Current password": PASSWORD, "New password": "the second long phrase"}
    console.fill(fields, "Change password")
    expect(console.page.locator("#toasts")).to_contain_text("waiting@example.com")
    console.page.clock.fast_forward("01:00")
    expect(console.page.locator("#toasts")).to_contain_text("waiting@example.com")


def test_a_user_deletes_her_account(console, admin):
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/profile")
    console.press("Delete my account")
    console.fill({"Password": PASSWORD}, "Delete")

    expect(console.menu).to_have_count(0)
    soon(lambda: admin.account.send("GET", ME).status_code == 401)


def test_the_console_signs_out_when_left_without_input(console, admin):
    console.page.clock.install()
    console.sign_in(admin.email, PASSWORD)
    console.visit("#/keys")
    most_of_it = admin.idleSeconds * 750
    for _ in range(2):
        console.page.clock.fast_forward(most_of_it)
        console.page.keyboard.press("Shift")
    expect(console.menu).to_be_visible()
    assert admin.account.total("/api/auth/sessions") == 2

    console.page.clock.fast_forward(2 * most_of_it)
    console.shows("Your session has ended")
    soon(lambda: admin.account.total("/api/auth/sessions") == 1)


def test_a_key_is_made_with_a_tlp_ceiling(operator):
    operator.visit("#/keys")
    operator.press("New key")
    operator.page.get_by_role("combobox", name="Sees up to TLP").select_option("green")
    operator.fill({"Name": "A partner"}, "Create")

    expect(operator.main.locator("tr", has_text="A partner")).to_contain_text("green")
