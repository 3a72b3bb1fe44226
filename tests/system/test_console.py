"""The console in a real Chromium, against a real `vedette up`."""

import json
import os
import re
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import psycopg
import pyotp
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.api import Api, soon, soon_passes
from tests.support.people import ME, SETUP, VERIFY, mailed_token, mails_to, verify
from tests.support.proxy import program
from tests.support.samples import PASSWORD, act, brute_force, enrol, report, sign_up, submit, threat
from tests.support.stack import running_stack
from vedette_local.database import Server

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)

FLAGS = [
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`${event.violatedDirective} refused ${event.blockedURI}`))"""
# Our listener comes after the console's, so the old page has gone by the time that it runs.
NAVIGATE = """(hash) => location.hash === hash || new Promise((done) => {
    addEventListener("hashchange", () => done(), { once: true });
    location.hash = hash;
})"""
RUN_AXE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""
MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'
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
# The lists whose items have a page of their own.
DETAILED = {"#/indicators", "#/campaigns", "#/agents", "#/policies", "#/blocks"}


class Console:
    def __init__(self, page, url):
        self.page = page
        self.url = url
        self.main = page.get_by_role("main")
        self.menu = page.get_by_role("navigation", name="Pages")
        self.errors = []
        page.add_init_script(REPORT_VIOLATIONS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        if message.type == "error":
            self.errors.append(f"{message.location['url']}: {message.text}")

    def load(self, address=""):
        self.page.goto(f"{self.url}/{address}")

    def visit(self, address):
        self.page.evaluate(NAVIGATE, address)
        expect(self.page.locator(".loading")).to_have_count(0)

    def fill(self, fields, button):
        for label, value in fields.items():
            self.page.get_by_role("textbox", name=label, exact=True).fill(value)
        self.press(button)

    def press(self, button):
        self.page.get_by_role("button", name=button, exact=True).click()

    def shows(self, text):
        expect(self.main.get_by_text(text).first).to_be_visible()

    def confirm(self, says, button):
        dialog = self.page.get_by_role("dialog")
        expect(dialog).to_contain_text(says)
        dialog.get_by_role("button", name=button, exact=True).click()
        expect(dialog).to_have_count(0)

    def rows(self, table):
        return self.main.get_by_role("group", name=table, exact=True).locator("tbody tr")

    def follows(self, change, check):
        """`check(timeout)` comes to hold after `change()`, by the stream alone."""
        expect(self.main.get_by_text("Live", exact=True)).to_be_visible()
        # Connecting reloads once, and that must be over. The page also polls, after 15 s, so
        # its clock then stops short of that.
        self.page.wait_for_timeout(2000)
        now, steps = self.page.evaluate("Date.now()") / 1000, iter([2, 4, 6])
        self.page.clock.set_fixed_time(now)
        change()

        def arrives():
            self.page.clock.set_fixed_time(now + next(steps, 8))
            check(2000)

        soon_passes(arrives)
        self.page.clock.set_system_time(now + 10)

    def sign_in(self, email, password):
        self.load()
        self.fill({"Email": email, "Password": password}, "Sign in")
        expect(self.menu).to_be_visible()

    def was_refused(self, *statuses):
        """Chromium notes every refusal as an error, even one that the console deals with."""
        assert [re.sub(r".*status of (\d+).*", r"\1", note) for note in self.errors] == [
            str(status) for status in statuses
        ]
        self.errors.clear()

    def links(self, within):
        return within.locator("a").evaluate_all("(all) => all.map((link) => link.hash)")


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def console(browser, stack):
    with browser.new_context() as context:
        console = Console(context.new_page(), stack.url("console"))
        yield console
        errors = list(console.errors)
    assert errors == []


@pytest.fixture
def operator(console, stack):
    console.sign_in(stack.env["VEDETTE_ADMIN_EMAIL"], stack.env["VEDETTE_ADMIN_PASSWORD"])
    return console


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Open, so that each test can sign up an organisation of its own."""
    with running_stack(tmp_path_factory.mktemp("stack"), "--open") as stack:
        yield stack


@pytest.fixture(scope="module")
def apis(stack):
    with ExitStack() as clients:
        yield {
            name: Api(clients.enter_context(stack.client(name, "")), stack.token)
            for name in ("intel", "fleet", "account")
        }


@pytest.fixture
def fleet(console, apis):
    """Fleet for the admin of a new organisation, who is signed in to the console."""
    admin = sign_up(SimpleNamespace(**apis))
    console.sign_in(admin.email, PASSWORD)
    return apis["fleet"].using(admin.token)


@pytest.fixture
def site(stack, apis):
    """What the helpers for people need of a world."""
    return SimpleNamespace(**apis, mail=Path(stack.env["VEDETTE_MAIL_DIR"]))


@pytest.fixture
def admin(site):
    """The verified admin of a new organisation."""
    user = sign_up(site)
    verify(site, user.account)
    return user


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


def beat(agent, bundle=None, **host):
    agent.api.post(f"{agent.path}/heartbeat", {"bundleVersion": bundle, "host": host})


def block_on_host(agent, address):
    made = {"value": address, "reason": "Guessing", "createdAt": datetime.now(UTC).isoformat()}
    agent.api.post(f"{agent.path}/blocks", {"blocks": [made | {"policyVersion": "v7"}]})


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
    expect(console.page.locator("#toasts")).to_contain_text(f"on its way to {user.email}")
    console.press("Sign out")
    expect(console.menu).to_have_count(0)

    console.load(f"#/verify-email?token={mailed_token(site.mail, user.email, 'ver', 2)}")
    console.fill({"Email": user.email, "Password": PASSWORD}, "Sign in")
    expect(console.page).to_have_url(re.compile("#/overview$"))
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
    user.account.post(VERIFY, {"totpCode": pyotp.TOTP(user.account.post(SETUP)["secret"]).now()})
    open_reset(console, site, user)
    console.shows("never verified")
    console.page.get_by_role("radio", name=f"{answer}:").check()
    console.fill({"New password": changed}, "Set password")
    console.fill({"Email": user.email, "Password": changed}, "Sign in")
    console.menu.get_by_role("link", name="Profile").click()

    assert (user.org_id in console.main.locator(".facts").inner_text()) == stays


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


def test_an_import_is_previewed_listed_and_allowlisted(operator, apis):
    file = {"name": "list.txt", "mimeType": "text/plain", "buffer": b"203.0.113.70\n203.0.113.71\n"}
    operator.visit("#/import")
    operator.page.get_by_label("File", exact=True).set_input_files(file)
    operator.shows("Already known")
    assert "203.0.113.70" not in apis["intel"].blocklist()
    operator.press("Import")
    operator.shows("Imported 2 indicators")
    assert "203.0.113.70" in apis["intel"].blocklist()

    operator.visit("#/indicators")
    operator.fill({"Paste anything": "203.0.113[.]70"}, "Look up")
    operator.press("Allowlist")
    operator.fill({"Reason": "Our own scanner"}, "Add to allowlist")
    operator.shows("allowlisted")
    assert {"203.0.113.70", "203.0.113.71"} & {*apis["intel"].blocklist()} == {"203.0.113.71"}


def test_a_public_suffix_is_allowlisted_only_once_its_effect_is_confirmed(operator, apis):
    intel, url = apis["intel"], "http://a.example.me.uk/x"
    submit(intel, threat("a.example.me.uk", "domain"))
    intel.post("/api/sightings", {"value": url, "source": "helpdesk", "type": "false-positive"})
    operator.visit(f"#/lookup?value={quote(url, safe='')}")
    operator.shows("Listed as a part of a.example.me.uk")
    expect(operator.rows("False positives")).to_contain_text("helpdesk")

    operator.visit("#/allowlist")
    operator.press("New entry")
    fields = {"Address, range, domain, URL or hash": "me.uk", "Reason": "Ours"}
    operator.fill(fields, "Add to allowlist")
    expect(operator.page.get_by_role("dialog", name="Never block this")).to_have_count(0)
    assert intel.lookup(url)["listed"]
    expect(operator.page.get_by_role("button", name="Cancel")).to_be_focused()
    operator.confirm("would unlist 1 entry", "Allowlist all of it")
    assert not intel.lookup(url)["listed"]
    (note,) = operator.errors
    assert "400" in note
    operator.errors.clear()


def test_a_marked_value_is_allowlisted_only_once_its_disclosure_is_confirmed(operator, apis):
    intel, value = apis["intel"], "disclosed.example"
    submit(intel, threat(value, "domain", tlp="amber"))
    operator.visit("#/allowlist")
    operator.press("New entry")
    fields = {"Address, range, domain, URL or hash": value, "Reason": "Ours"}
    operator.fill(fields, "Add to allowlist")
    expect(operator.page.get_by_role("dialog", name="Never block this")).to_have_count(0)
    assert intel.lookup(value)["listed"]
    operator.confirm("TLP:AMBER", "Allowlist and disclose")
    assert not intel.lookup(value)["listed"]
    (note,) = operator.errors
    assert "409" in note
    operator.errors.clear()


def test_a_marked_import_is_undone_apart_from_another_file_of_its_name(operator, apis):
    def store(rows, **choices):
        operator.visit("#/indicators")
        operator.visit("#/import")
        for label, choice in choices.items():
            operator.main.get_by_role("combobox", name=label).select_option(choice)
        file = {"name": "iocs.csv", "mimeType": "text/csv", "buffer": b"ip,last_seen\n" + rows}
        operator.page.get_by_label("File", exact=True).set_input_files(file)
        operator.press("Import")
        operator.shows("Imported 1 indicator")

    store(b"203.0.113.72,2016-05-01\n", Count="now", TLP="amber")
    store(b"203.0.113.73,2016-05-01\n")
    expect(operator.main.locator(".facts")).to_contain_text("Too old to list1")
    store(b"203.0.113.73,2016-05-01\n", Count="now")
    operator.press("Undo")
    operator.confirm("takes 1 indicator off the lists", "Undo import")
    operator.shows("The import is undone")

    assert apis["intel"].get("/api/iocs/203.0.113.73")["status"] == "unknown"
    operator.visit("#/indicators")
    expect(operator.rows("Indicators").filter(has_text="203.0.113.72")).to_contain_text("TLP:AMBER")
    operator.visit("#/lookup?value=203.0.113.72")
    expect(operator.main.get_by_role("heading", name="203.0.113.72")).to_contain_text("TLP:AMBER")
    expect(operator.rows("Evidence")).to_contain_text("import iocs.csv")


def test_a_key_is_made_with_a_tlp_ceiling(operator):
    operator.visit("#/keys")
    operator.press("New key")
    operator.page.get_by_role("combobox", name="Sees up to TLP").select_option("green")
    operator.fill({"Name": "A partner"}, "Create")

    expect(operator.main.locator("tr", has_text="A partner")).to_contain_text("green")


def test_a_recipe_has_intels_address_and_the_key_filled_in(operator, stack):
    operator.visit("#/feeds?for=opnsense")
    operator.page.get_by_role("textbox", name="Feed key").fill("key_pasted")
    address = f"{stack.url('intel')}/api/feeds/ip-blocklist?comments=false&limit=150000"
    expect(operator.main.locator("pre")).to_have_text([address, "key_pasted"])


def test_a_policy_is_published(operator, apis):
    operator.visit("#/policies")
    operator.press("New policy")
    operator.fill({"Name": "Stop guessing"}, "Publish")

    expect(operator.main.get_by_role("heading", name="Stop guessing")).to_be_visible()
    assert "Stop guessing" in [policy["name"] for policy in apis["fleet"].get("/api/policy")]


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


def test_a_withdrawn_policy_gives_way_to_the_one_before(console, fleet):
    _, _, newest, canary = (
        fleet.post("/api/policy", {"name": name, "rules": [], "tags": tags})
        for name, tags in (("First", []), ("Second", []), ("Third", []), ("Canary", ["canary"]))
    )
    enrol(fleet, tags=["canary"])

    def marked(status):
        return console.rows("Policies").filter(has_text=status).get_by_role("link")

    console.visit("#/policies")
    expect(marked("in use")).to_have_text(["Canary", "Third"])
    console.follows(
        lambda: fleet.post(f"/api/policy/{canary['id']}/withdraw"),
        lambda timeout: expect(marked("withdrawn")).to_have_text(["Canary"], timeout=timeout),
    )

    console.visit(f"#/policies/{newest['id']}")
    expect(console.main.locator(".facts .badge")).to_have_text("in use")
    console.press("Withdraw")
    console.confirm("fall back to the next policy", "Withdraw")
    expect(console.main.locator(".facts .badge")).to_have_text("withdrawn")
    expect(console.main.get_by_role("button", name="Withdraw")).to_have_count(0)
    console.visit("#/policies")
    expect(marked("in use")).to_have_text(["Second"])


def test_a_policys_warnings_stay_until_they_are_dismissed(console, fleet):
    rules = [{"type": "block_ip", "config": {"trigger": "bruteforce", "treshold": 2}}]
    toasts = console.page.locator("#toasts")
    console.page.clock.install()
    console.visit("#/policies")
    console.press("New policy")
    console.fill({"Name": "Misspelt", "Rules": json.dumps(rules)}, "Publish")
    expect(console.main.get_by_role("heading", name="Misspelt")).to_be_visible()

    console.page.clock.fast_forward("01:00")
    expect(toasts).to_contain_text("threshold")
    expect(toasts).to_contain_text("brute_force")
    console.press("Dismiss")
    expect(toasts).to_be_empty()


def test_removing_an_allowlist_entry_removes_fleets_own_too(operator, apis, stack):
    value, fleet = "203.0.113.110", apis["fleet"]
    theirs = fleet.using(sign_up(SimpleNamespace(**apis)).token)
    theirs.post("/api/allowlist", {"value": value, "reason": "Theirs"})
    allowed = stack.vedette("allow", value, "--reason", "Office")
    assert allowed.returncode == 0, allowed.stderr
    assert fleet.total("/api/allowlist", value=value) == 2

    operator.visit("#/allowlist")
    row = operator.rows("Entries").filter(has_text=value)
    row.get_by_role("button", name="Remove").click()
    operator.confirm("fleet has an entry of its own", "Remove entry")
    assert [entry["reason"] for entry in fleet.get("/api/allowlist", value=value)] == ["Theirs"]
    soon(lambda: fleet.get("/api/why", value=value)["exemptions"] == [])


def test_removing_an_allowlist_entry_warns_if_fleet_does_not_answer(operator, apis, stack):
    apis["intel"].post("/api/allowlist", {"value": "203.0.113.111", "reason": "Office"})
    operator.page.route(f"{stack.url('fleet')}/api/allowlist?*", lambda route: route.abort())
    operator.visit("#/allowlist")
    operator.rows("Entries").filter(has_text="203.0.113.111").get_by_role("button").click()
    operator.confirm("203.0.113.111", "Remove entry")

    expect(operator.page.locator("#toasts")).to_contain_text("Fleet may still have an entry")
    (note,) = operator.errors
    assert "ERR_FAILED" in note
    operator.errors.clear()


def test_a_later_event_under_a_listed_domain_is_an_exposure(console, fleet, apis):
    submit(apis["intel"], threat("early.example", "domain"))
    details = {"domain": "www.early.example"}
    report(enrol(fleet), {"type": "dns_query", "severity": "low", "details": details})
    console.visit("#/exposures")

    expect(console.rows("Exposures")).to_contain_text(["early.example"])
    console.shows("before the listing or after it")
    console.rows("Exposures").get_by_role("link", name="events that mention").click()
    console.shows("www.early.example")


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


def test_an_indicator_is_never_a_link(operator, apis):
    url = "http://bad.example/login"
    submit(apis["intel"], threat(url, "url"))

    for address in ("#/indicators", f"#/lookup?value={quote(url, safe='')}"):
        operator.visit(address)
        operator.shows(url)
        expect(operator.main.locator("a", has_text=url)).to_have_count(0)
        expect(operator.main.locator("a:not([href^='#'])")).to_have_count(0)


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


@pytest.fixture(scope="module")
def axe():
    if not (file := os.environ.get("VEDETTE_TEST_AXE")):
        pytest.skip("VEDETTE_TEST_AXE does not name axe.min.js")
    return Path(file).read_text()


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
