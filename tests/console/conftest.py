"""A real Chromium, and a real `vedette up` for each file."""

from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from tests.support.api import Api
from tests.support.console import FLAGS, Console
from tests.support.people import verify
from tests.support.proxy import program
from tests.support.samples import PASSWORD, sign_up
from tests.support.stack import running_stack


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
