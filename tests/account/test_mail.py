"""Against a real SMTP server, with STARTTLS and authentication."""

import ssl
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.api import soon
from tests.support.backends import reserved_ports
from tests.support.people import FORGOT, RESET, all_mail_sent, parse, tokens_in
from tests.support.samples import PASSWORD, sign_up
from vedette_local import certificates


class Inbox(list):
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("gone"):
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.append(parse(envelope.content))
        return "250 OK"


@pytest.fixture
def post(make_world, tmp_path):
    files = certificates.issue(tmp_path / "tls", ["127.0.0.1"])
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(files.file, files.key_file)

    def authenticate(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"vedette", b"sesame"))

    @contextmanager
    def server(secure=True):
        inbox = Inbox()
        options = {"tls_context": tls, "require_starttls": True, "auth_required": True}
        controller = Controller(
            inbox, "127.0.0.1", port, authenticator=authenticate, **(options if secure else {})
        )
        controller.start()
        try:
            yield inbox
        finally:
            controller.stop()

    def verified():
        with server() as inbox:
            user = sign_up(world)
            all_mail_sent(world)
        user.account.post("/api/auth/verify-email", {"token": tokens_in(inbox, "ver")[0]})
        return user

    with reserved_ports() as port:
        world = make_world(
            "account",
            smtp_host="127.0.0.1",
            smtp_port=port,
            smtp_username="vedette",
            smtp_password="sesame",
            smtp_ca=files.authority_file,
        )
        guest = world.account.using(None)
        yield SimpleNamespace(world=world, server=server, guest=guest, verified=verified)


def failed_once(world):
    query = "SELECT tries > 0 AND due_at < %s + interval '40 s' FROM outbox"
    soon(lambda: world.sql("account", query, world.clock.now()) == [(True,)])


def test_mail_asked_for_while_the_server_is_down_goes_out_when_it_is_back(post):
    user = post.verified()
    known, unknown = (
        post.guest.post(FORGOT, {"email": to}) for to in (user.email, "no@example.com")
    )
    assert known == unknown
    failed_once(post.world)
    with post.server() as inbox:
        all_mail_sent(post.world)
    assert [mail["To"] for mail in inbox] == [user.email]
    post.guest.post(RESET, {"token": tokens_in(inbox, "rst")[0], "newPassword": "something new"})


def test_a_server_without_starttls_gets_nothing(post):
    user = post.verified()
    with post.server(secure=False) as inbox:
        post.guest.post(FORGOT, {"email": user.email})
        failed_once(post.world)
    assert inbox == []


def test_a_refused_address_is_dropped_and_does_not_hold_up_the_rest(post):
    with post.server() as inbox:
        for address in ("gone@example.com", "here@example.com"):
            sign_up(post.world, email=address)
        all_mail_sent(post.world)
    assert [mail["To"] for mail in inbox] == ["here@example.com"]


def test_a_new_password_cancels_reset_mail_that_is_still_queued(post):
    user = post.verified()
    post.guest.post(FORGOT, {"email": user.email})
    failed_once(post.world)
    change = {"currentPassword": PASSWORD, "newPassword": "something new"}
    user.account.post("/api/auth/change-password", change)
    assert post.world.sql("account", "SELECT kind FROM outbox") == [("password changed",)]
    assert post.world.sql("account", "TABLE reset_tokens") == []
