"""Driving the console in Chromium."""

import re

from playwright.sync_api import expect

from tests.support.api import soon_passes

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


MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'


def _finds_session_ended(message):
    """Any request may be under way when a session ends. Only a refused sign-in is an error."""
    with_session = not re.search(
        r"/api/auth/(login|passkey-login|sso/finish)", message.location["url"]
    )
    return with_session and "status of 401" in message.text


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
        if message.type == "error" and not _finds_session_ended(message):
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
