"""The console as it is deployed: over TLS behind the shipped nginx, with mail through Postfix."""

import base64
import hashlib
import re
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.sync_api import expect, sync_playwright

from tests.support.api import soon
from tests.support.console import FLAGS, Console
from tests.support.postfix import postfix
from tests.support.proxy import BEHIND_NGINX, PORTS, program, replicas_of, running_proxy
from tests.support.samples import PASSWORD
from tests.support.stack import running_stack

pytestmark = pytest.mark.slow

HOST = "vedette.example"
ORIGIN = f"https://{HOST}"
COLLEAGUE = "soc-colleague@example.org"


@pytest.fixture(scope="module")
def mail():
    """It refuses any mail that does not come after STARTTLS."""
    with postfix() as server:
        yield server


@pytest.fixture(scope="module")
def stack(tmp_path_factory, mail):
    settings = {f"VEDETTE_{name.upper()}": str(value) for name, value in mail.settings.items()}
    settings |= BEHIND_NGINX | {"VEDETTE_CORS_ORIGINS": ORIGIN, "VEDETTE_PORTAL_URL": ORIGIN}
    with running_stack(tmp_path_factory.mktemp("stack"), environment=settings) as stack:
        yield stack


@pytest.fixture(scope="module")
def proxy(stack, tmp_path_factory):
    with running_proxy(tmp_path_factory.mktemp("proxy"), replicas_of(stack)) as proxy:
        yield proxy


def key_hash(certificate):
    key = x509.load_pem_x509_certificate(certificate.read_bytes()).public_key()
    info = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(hashlib.sha256(info).digest()).decode()


@pytest.fixture(scope="module")
def browser(proxy):
    """It finds nginx at the shipped ports, so config.json and the policy are used unchanged."""
    ports = PORTS | {"console": 443}
    rules = [f"MAP {HOST}:{ports[name]} {urlsplit(url).netloc}" for name, url in proxy.urls.items()]
    flags = [flag.replace("=MAP *", f"={', '.join(rules)}, MAP *") for flag in FLAGS]
    # Despite its name, this trusts one key and no other.
    trusted = f"--ignore-certificate-errors-spki-list={key_hash(proxy.folder / 'tls/server.pem')}"
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*flags, trusted])


def test_an_admin_watches_the_stream_and_a_colleague_joins_by_mail(browser, stack, mail):
    admin, colleague = (Console(browser.new_page(), ORIGIN) for _ in range(2))

    admin.sign_in(stack.env["VEDETTE_ADMIN_EMAIL"], stack.env["VEDETTE_ADMIN_PASSWORD"])
    admin.visit("#/threats")
    expect(admin.main.get_by_text("Live", exact=True)).to_be_visible()
    admin.visit("#/indicators")
    expect(admin.main.get_by_role("alert")).to_have_count(0)
    admin.visit("#/members")
    admin.press("Invite")
    admin.fill({"Email": COLLEAGUE}, "Send")
    admin.confirm("A mail is on its way", "Done")

    soon(lambda: mail.inbox(COLLEAGUE))
    [link] = re.findall(r"https?://\S+", mail.inbox(COLLEAGUE)[0].get_content())
    assert link.startswith(f"{ORIGIN}/#/sign-up?")
    answer = colleague.page.goto(link)
    colleague.fill({"Name": "Noor", "Email": COLLEAGUE, "Password": PASSWORD}, "Create account")
    expect(colleague.menu).to_be_visible()

    admin.page.reload()
    expect(admin.rows("Members").filter(has_text=COLLEAGUE)).to_contain_text("Noor")
    assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert admin.errors + colleague.errors == []
