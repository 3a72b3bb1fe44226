import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.people import LOGIN, credentials, verified
from tests.support.samples import PASSWORD, fresh, sign_up
from vedette_account.authentication.passwords import hashing

REGISTER = "/api/auth/register"
FORMS = {"composed": "ma\u00f1ana por favor", "decomposed": "man\u0303ana por favor"}
BREACHED = "seen in a breach"
DIGEST = hashlib.sha1(BREACHED.encode(), usedforsecurity=False).hexdigest().upper()


def form(password, **fields):
    return {"email": f"{fresh()}@example.com", "name": "N", "password": password} | fields


@pytest.mark.parametrize("stored", FORMS)
@pytest.mark.parametrize("normalised", [True, False])
def test_a_password_works_however_a_device_composes_it(world, guest, stored, normalised):
    user = sign_up(world, password=FORMS[stored])
    if not normalised:
        sql = "UPDATE users SET password_hash = %s WHERE id = %s"
        world.sql("account", sql, hashing._ARGON2.hash(FORMS[stored]), user.id)
    for typed in FORMS.values():
        assert guest.post(LOGIN, credentials(user, password=typed))["user"]["id"] == user.id
    guest.refused(401, "POST", LOGIN, credentials(user, password="manana por favor"))


def test_a_password_is_neither_common_nor_a_name_from_its_context(world, guest):
    admin = verified(world, name="Quillon Works")
    who = {"email": "zephyrine.q@example.com", "name": "Ottoline Marsh"}
    who["invitation"] = admin.account.post("/api/org/invitations", {"email": who["email"]})["token"]
    context = ("Ottoline-Marsh1", "zephyrine.q2026!", who["email"], "QuillonWorks", "vedette123")
    for weak in (*context, "iloveyou", "Sunshine2026!"):
        assert guest.refused(400, "POST", REGISTER, form(weak, **who))["code"] == "weak_password"
    user = sign_up(world, **who)
    change = {"currentPassword": PASSWORD, "newPassword": "quillon works 1"}
    user.account.refused(400, "POST", "/api/auth/change-password", change)
    user.account.post(
        "/api/auth/change-password", change | {"newPassword": "quillon works by night"}
    )


class Ranges(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(f"{'0' * 35}:1\r\n{DIGEST[5:]}:42\r\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def ranges():
    with ThreadingHTTPServer(("127.0.0.1", 0), Ranges) as server:
        server.asked, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_pwned_passwords_gets_only_a_prefix_and_its_outage_stops_nobody(make_world, ranges):
    url = f"http://127.0.0.1:{ranges.server_port}/range/"
    guest = make_world("account", pwned_passwords_url=url).account.using(None)
    assert "breach" in guest.refused(400, "POST", REGISTER, form(BREACHED))["error"]
    assert ranges.asked == [f"/range/{DIGEST[:5]}"]
    guest.post(REGISTER, form(PASSWORD))
    ranges.status = 503
    guest.post(REGISTER, form(BREACHED))
